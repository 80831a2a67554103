// numbers.h: for each PTX type T, the lane that holds it, the C type in which it is computed, and
// get_T and put_T between the two. Both kinds of half are computed as floats.
#ifndef EMULATOR_NUMBERS_H
#define EMULATOR_NUMBERS_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#define INTEGER_TYPE(T, lane, value)                       \
  typedef lane lane_##T;                                   \
  typedef value value_##T;                                 \
  static inline value get_##T(lane x) { return (value)x; } \
  static inline lane put_##T(value x) { return (lane)x; }
INTEGER_TYPE(none, uint32_t, uint32_t)
INTEGER_TYPE(u8, uint32_t, uint8_t)
INTEGER_TYPE(u16, uint32_t, uint16_t)
INTEGER_TYPE(u32, uint32_t, uint32_t)
INTEGER_TYPE(u64, uint64_t, uint64_t)
INTEGER_TYPE(s8, uint32_t, int8_t)  // NOLINT(bugprone-signed-char-misuse,cert-str34-c): a number
INTEGER_TYPE(s16, uint32_t, int16_t)
INTEGER_TYPE(s32, uint32_t, int32_t)
INTEGER_TYPE(s64, uint64_t, int64_t)

typedef uint32_t lane_pred, value_pred, lane_f16, lane_bf16, lane_f32;
typedef uint64_t lane_f64;
typedef float value_f16, value_bf16, value_f32;
typedef double value_f64;

#define REINTERPRET(From, To, x) \
  ((union {                      \
     From from;                  \
     To to;                      \
   }){.from = (x)}               \
       .to)

static inline uint32_t get_pred(uint32_t x) { return x & 1; }
static inline uint32_t put_pred(uint32_t x) { return x & 1; }
static inline float get_f32(uint32_t x) { return REINTERPRET(uint32_t, float, x); }
static inline uint32_t put_f32(float x) { return REINTERPRET(float, uint32_t, x); }
static inline double get_f64(uint64_t x) { return REINTERPRET(uint64_t, double, x); }
static inline uint64_t put_f64(double x) { return REINTERPRET(double, uint64_t, x); }
static inline float get_f16(uint32_t x) { return REINTERPRET(uint16_t, _Float16, (uint16_t)x); }
static inline uint32_t put_f16(float x) { return REINTERPRET(_Float16, uint16_t, (_Float16)x); }
static inline float get_bf16(uint32_t x) { return get_f32(x << 16); }
static inline uint32_t put_bf16(float x) {
  uint32_t bits = put_f32(x);
  return isnan(x) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// Rounds to the float with an odd last bit, so that rounding again to a half is still right.
static inline float to_odd(double x) {
  float near = (float)x;
  uint32_t bits = put_f32(near);
  if ((double)near == x || isnan(x)) return near;
  return get_f32((fabs((double)near) > fabs(x) ? bits - 1 : bits) | 1);
}

#endif
