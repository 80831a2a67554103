// Computations of one thread on three words. They are compiled for the host and as PTX.
#include <stdint.h>

typedef uint64_t word;
typedef _Float16 half;
typedef half half2 __attribute__((vector_size(4)));
typedef int16_t short2 __attribute__((vector_size(4)));
typedef int8_t char4 __attribute__((vector_size(4)));
typedef float float4 __attribute__((vector_size(16)));
typedef __bf16 brain;

#define AS(T, w)   \
  ((union {        \
     word bits;    \
     T value;      \
   }){.bits = (w)} \
       .value)
#define PUT(T, x)                       \
  do {                                  \
    union {                             \
      word bits;                        \
      T value;                          \
    } u = {.bits = 0};                  \
    T v = (T)(x);                       \
    __builtin_memcpy(&u, &v, sizeof v); \
    *out++ = u.bits;                    \
  } while (0)
// NaNs have no fixed bits.
#define PUT_FLOAT(T, x)        \
  do {                         \
    T f = (T)(x);              \
    if (f != f) *out++ = 1234; \
    else PUT(T, f);            \
  } while (0)
#define APART static __attribute__((noinline))

#define INTEGERS(T, U, BITS)                                          \
  APART word *with_##T(word *out, T a, T b, T c) {                    \
    unsigned n = (unsigned)c % (BITS);                                \
    PUT(T, (word)a + (word)b);                                        \
    PUT(T, (word)a - (word)b);                                        \
    PUT(T, ((word)a * (word)b) + (word)c);                            \
    PUT(T, b && b != (T) - 1 ? a / b : 0);                            \
    PUT(T, c && c != (T) - 1 ? a % c : 0);                            \
    PUT(T, a / 7);                                                    \
    PUT(T, b % 1000);                                                 \
    PUT(T, (a & b) | (~a ^ c));                                       \
    PUT(T, (word)a << n);                                             \
    PUT(T, a >> n);                                                   \
    PUT(T, (U)a >> 3 & 31);                                           \
    PUT(T, (T)((word)a << 2) >> 5);                                   \
    PUT(T, a < b ? a : b);                                            \
    PUT(T, a > c ? a : c);                                            \
    PUT(T, a > 0 ? (word)a : -(word)a);                               \
    PUT(int, (a < b) + (2 * (a == c)) + (4 * (b >= c && a != 0)));    \
    PUT(T, __builtin_rotateleft##BITS((U)a, (U)n));                   \
    PUT(T, __builtin_bitreverse##BITS((U)a));                         \
    PUT(int, __builtin_popcountg((U)a));                              \
    PUT(int, __builtin_clzg((U)b, BITS));                             \
    PUT(int, __builtin_ctzg((U)c, BITS));                             \
    PUT(word, (unsigned __int128)a * (unsigned __int128)b >> (BITS)); \
    PUT(int64_t, a);                                                  \
    PUT(int8_t, a);                                                   \
    PUT(uint16_t, a);                                                 \
    PUT(float, a);                                                    \
    PUT(double, b);                                                   \
    PUT(half, (int16_t)a);                                            \
    PUT(T, __builtin_elementwise_add_sat(a, b));                      \
    return out;                                                       \
  }
INTEGERS(int8_t, uint8_t, 8)
INTEGERS(uint8_t, uint8_t, 8)
INTEGERS(int16_t, uint16_t, 16)
INTEGERS(uint16_t, uint16_t, 16)
INTEGERS(int32_t, uint32_t, 32)
INTEGERS(uint32_t, uint32_t, 32)
INTEGERS(int64_t, uint64_t, 64)
INTEGERS(uint64_t, uint64_t, 64)

#define COMPARISONS                                                                         \
  PUT(int, (a < b) + (2 * !(a <= c)) + (4 * (b == c)) + (8 * __builtin_isunordered(a, c))); \
  PUT(int, __builtin_islessgreater(a, b) + (2 * !(b > c)))
#define FLOATS(T)                                             \
  APART word *with_##T(word *out, T a, T b, T c) {            \
    PUT_FLOAT(T, a + b);                                      \
    PUT_FLOAT(T, a - c);                                      \
    PUT_FLOAT(T, a * b);                                      \
    PUT_FLOAT(T, a / b);                                      \
    PUT_FLOAT(T, -a);                                         \
    PUT_FLOAT(T, __builtin_elementwise_abs(b));               \
    PUT_FLOAT(T, __builtin_elementwise_copysign(a, c));       \
    PUT_FLOAT(T, __builtin_elementwise_sqrt(a));              \
    PUT_FLOAT(T, __builtin_elementwise_floor(a));             \
    PUT_FLOAT(T, __builtin_elementwise_ceil(b));              \
    PUT_FLOAT(T, __builtin_elementwise_trunc(c));             \
    PUT_FLOAT(T, __builtin_elementwise_roundeven(a));         \
    PUT_FLOAT(T, __builtin_elementwise_maximum(a, b));        \
    PUT_FLOAT(T, __builtin_elementwise_minimumnum(a, c) + 0); \
    COMPARISONS;                                              \
    PUT(int32_t, a > -3e4 && a < 3e4 ? a : 0);                \
    PUT(int64_t, b > -1e18 && b < 1e18 ? b : 0);              \
    PUT(uint8_t, c >= 0 && c < 255 ? c : 0);                  \
    PUT(uint64_t, a >= 0 && a < 1e19 ? a : 0);                \
    PUT_FLOAT(float, a);                                      \
    PUT_FLOAT(double, b);                                     \
    PUT_FLOAT(half, c);                                       \
    return out;                                               \
  }
FLOATS(half)
FLOATS(float)
FLOATS(double)

// Rounds to nearest even by hand, since the host's library may lack this conversion.
static uint16_t to_brain(float x) {
#ifdef __NVPTX__
  brain b = (brain)x;
  return __builtin_bit_cast(uint16_t, b);
#else
  uint32_t bits = __builtin_bit_cast(uint32_t, x), rest = bits & 0xffff;
  return (uint16_t)((bits >> 16) + (rest > 0x8000 || (rest == 0x8000 && bits >> 16 & 1)));
#endif
}

static word *with_vectors(word *out, word a, word b) {
  half2 h = (AS(half2, a) * AS(half2, b));
  PUT_FLOAT(half, h[0]);
  PUT_FLOAT(half, h[1]);
  PUT(short2, AS(half2, a) < AS(half2, b));
  PUT(short2, __builtin_elementwise_max(AS(short2, a), AS(short2, b)));
  PUT(char4, AS(char4, a) ^ (AS(char4, b) >> 1));
  PUT(char4, __builtin_shufflevector(AS(char4, a), AS(char4, b), 7, 0, 5, 2));
  PUT(word, __builtin_bswap64(a));
  unsigned __int128 sum =
      ((unsigned __int128)a << 64 | b) + ((unsigned __int128)b << 64 | a) - (a >> 1);
  PUT(word, sum);
  PUT(word, sum >> 64);
  PUT_FLOAT(float, __builtin_elementwise_fma(AS(float, a), AS(float, b), AS(float, a >> 32)));
  PUT_FLOAT(double, __builtin_elementwise_fma(AS(double, a), AS(double, b), 0.1));
  PUT(uint16_t, AS(float, a) == AS(float, a) ? to_brain(AS(float, a)) : 0);
  PUT_FLOAT(float, AS(brain, b));
  return out;
}

// Lanes part ways in loops, a switch and early exits, and index local and constant arrays.
static word wander(word a, word b) {
  static const int16_t steps[] = {3, -1, 4, -1, 5, -9, 2, 6};
  float4 cells[4] = {0};
  for (unsigned i = 0; i < a % 23; i++) {
    switch ((b >> i) % 7) {
      case 0: a += (word)steps[b % 8]; break;
      case 1: b = (b * 3) + 1; break;
      case 2: cells[i % 4] += (float)i; continue;
      case 3: b ^= a >> 7; break;
      case 4:
        if (b % 5 == 0) return b;
        break;
      case 5: a -= i; break;
      default: b >>= 1;
    }
    if (i > 40) break;
  }
  return a + b + (word)cells[b % 4][a % 4];
}

enum { RESULTS = 400 };

static void compute(const word *in, word *out) {
#define RUN(T) out = with_##T(out, AS(T, in[0]), AS(T, in[1]), AS(T, in[2]))
  RUN(int8_t), RUN(uint8_t), RUN(int16_t), RUN(uint16_t), RUN(int32_t), RUN(uint32_t);
  RUN(int64_t), RUN(uint64_t), RUN(half), RUN(float), RUN(double);
  out = with_vectors(out, in[0], in[1]);
  *out = wander(in[0], in[1]);
}

#ifdef __NVPTX__
__attribute__((nvptx_kernel)) void lanes(const word *in, word *out, long count) {
  long i = (__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x()) +
           __nvvm_read_ptx_sreg_tid_x();
  if (i < count) compute(in + (3 * i), out + (RESULTS * i));
}
#else
void lanes(const word *in, word *out, long count) {
  for (long i = 0; i < count; i++) compute(in + (3 * i), out + (RESULTS * i));
}
#endif
