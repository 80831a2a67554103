// Tricks with the bits of floats that have exact derivatives.
// REQUIRES: x86_64
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#include <emmintrin.h>
#include <stdint.h>
#include <string.h>

#include "../library/Inputs/gradient.h"

static double shuffled_as_integers(const double *x, int n) {
  __m128d sum = _mm_setzero_pd();
  for (int i = 0; i < n; i += 2) {
    __m128d pair = _mm_loadu_pd(x + i);
    __m128d low = _mm_castsi128_pd(_mm_shuffle_epi32(_mm_castpd_si128(pair), 0x44));
    __m128d high = _mm_castps_pd(_mm_movehl_ps(_mm_castpd_ps(pair), _mm_castpd_ps(pair)));
    sum += low * high * pair;
  }
  return sum[0] * sum[1];
}
DEFINE_CHECK(shuffled_as_integers)

static double loaded_as_integers(const double *x, int n) {
  __m128d sum = _mm_setzero_pd();
  for (int i = 0; i < n; i += 2) {
    __m128i pair = _mm_loadu_si128((const __m128i *)(x + i));
    sum += _mm_castsi128_pd(_mm_shuffle_epi32(pair, 0x44)) *
           _mm_castsi128_pd(_mm_shuffle_epi32(pair, 0xee));
  }
  return sum[0] * sum[1];
}
DEFINE_CHECK(loaded_as_integers)

static double in_bits(uint64_t bits) {
  double x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

static double split_exponent(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    uint64_t bits;
    memcpy(&bits, x + i, sizeof bits);
    double significand = in_bits((bits & 0x800fffffffffffff) | 0x3fe0000000000000);
    double size = in_bits((bits & 0x000fffffffffffff) | 0x4010000000000000);
    sum += significand * size * (double)((int)(bits << 1 >> 53) - 1020);
  }
  return sum;
}
DEFINE_CHECK(split_exponent)

static double rounded_by_a_sum(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double whole = (3 * x[i] + 0x1.8p52) - 0x1.8p52;
    sum += (3 * x[i] - whole) * x[i];
  }
  return sum;
}
DEFINE_CHECK(rounded_by_a_sum)

int main(void) {
  check_shuffled_as_integers(6);
  check_loaded_as_integers(6);
  check_split_exponent(7);
  check_rounded_by_a_sum(7);
  return check_done();
}
