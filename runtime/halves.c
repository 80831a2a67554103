// halves.c: the conversions of 16-bit floats that LLVM calls where the processor has none. A built
// library has its own, since not every system's libgcc does. They get LLVM's names only there.
#include <string.h>

#include "runtime.h"

// Rounds to nearest, and ties to even.
static uint16_t narrow(double x, int fraction_bits) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  int bias = (1 << (14 - fraction_bits)) - 1, exponent = (int)(bits >> 52 & 0x7ff) - 1023 + bias;
  uint64_t sign = bits >> 48 & 0x8000, infinity = 0x7fff >> fraction_bits << fraction_bits;
  uint64_t significand = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
  if (x != x) return (uint16_t)(sign | infinity | 1U << (fraction_bits - 1));
  int dropped = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > 53) return (uint16_t)sign;
  uint64_t half = 1ULL << (dropped - 1), is_odd = significand >> dropped & 1;
  uint64_t magnitude = ((significand + half - 1 + is_odd) >> dropped) +
                       ((uint64_t)(exponent < 1 ? 0 : exponent - 1) << fraction_bits);
  return (uint16_t)(sign | (magnitude < infinity ? magnitude : infinity));
}

// Both kinds travel in the same register, so one type serves.
static _Float16 as_half(uint16_t bits) {
  _Float16 half;
  memcpy(&half, &bits, sizeof half);
  return half;
}

_Float16 cotan_truncsfhf2(float x) { return as_half(narrow(x, 10)); }
_Float16 cotan_truncdfhf2(double x) { return as_half(narrow(x, 10)); }
_Float16 cotan_truncsfbf2(float x) { return as_half(narrow(x, 7)); }
_Float16 cotan_truncdfbf2(double x) { return as_half(narrow(x, 7)); }

float cotan_extendhfsf2(_Float16 x) {
  uint16_t half;
  memcpy(&half, &x, sizeof half);
  uint32_t bits = (uint32_t)(half & 0x7fff) << 13;
  bits += (half & 0x7c00) == 0x7c00 ? 224U << 23 : 112U << 23;
  float wide;
  memcpy(&wide, &bits, sizeof wide);
  if (!(half & 0x7c00)) wide = (float)(half & 0x3ff) * 0x1p-24F;
  return half & 0x8000 ? -wide : wide;
}

double cotan_extendhfdf2(_Float16 x) { return cotan_extendhfsf2(x); }
