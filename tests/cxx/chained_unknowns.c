// Instructions without a rule are refused even where no float is seen to pass through them.
// REQUIRES: x86_64
// RUN: not %cotan_cc -O2 -mssse3 %s -o %t 2>&1 | FileCheck %s
#include <immintrin.h>
#include <stdatomic.h>

void __enzyme_autodiff(void *, ...);

static double shuffled_twice(const double *x, const __m128i *order) {
  // CHECK-DAG: unknowns.c:[[@LINE+1]]:{{.*}} cannot differentiate the intrinsic {{.*}}pshuf
  __m128i bytes = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)x), order[0]);
  return _mm_castsi128_pd(_mm_shuffle_epi8(bytes, order[1]))[0];
}

static double stepped(const double *x, const __m128i *order) {
  _Atomic(const double *) next = x;
  // CHECK-DAG: unknowns.c:[[@LINE+1]]:{{.*}} cannot differentiate an atomic update
  atomic_fetch_add(&next, 1);
  return *next;
}

int main(void) {
  double x[2] = {0}, dx[2] = {0};
  __m128i order[2] = {0}, shadow[2] = {0};
  __enzyme_autodiff((void *)shuffled_twice, x, dx, order, shadow);
  __enzyme_autodiff((void *)stepped, x, dx, order, shadow);
}
