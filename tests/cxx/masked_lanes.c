// SIMD loads, stores and shuffles whose lanes are chosen at run time.
// REQUIRES: avx2
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#include <immintrin.h>

#include "../library/Inputs/gradient.h"

// The function that asks for the derivative is compiled without these features.
__attribute__((target("avx2,fma"))) static double with_lanes(const double *x, int n) {
  __m256i mask = _mm256_cmpgt_epi64(_mm256_set1_epi64x(n - 5), _mm256_set_epi64x(3, 2, 1, 0));
  __m256d tail = _mm256_maskload_pd(x + 5, mask);
  __m256d picked = _mm256_i32gather_pd(x, _mm_set_epi32(n - 1, 0, 3, n - 3), 8);
  double out[] = {1, 1, 1, 1};
  _mm256_maskstore_pd(out, mask, _mm256_fmadd_pd(tail, picked, _mm256_permutevar_pd(picked, mask)));
  __m128d dot = _mm_dp_pd(_mm_loadu_pd(out), _mm_loadu_pd(out + 2), 0x31);
  return dot[0] * _mm256_round_pd(3 * picked, _MM_FROUND_TO_ZERO)[1];
}
DEFINE_CHECK(with_lanes)

int main(void) {
  check_with_lanes(8);
  return check_done();
}
