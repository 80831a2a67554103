// Each function fits a stack of 8 MB, but would not with its shadows there, or once for each call.
// RUN: %cotan_cc -O2 %s -o %t -lm && ulimit -s 8192 && %t
#include "../library/Inputs/gradient.h"

static double through(double *local, int count, const double *x, int n) {
  for (int i = 0; i < count; i++) local[i] = 1e-6 * i * x[i % n];
  return local[1000 * n + 1] * local[count - n];
}

NOINLINE static double half(const double *x, int n) {
  double local[400000];
  return through(local, 400000, x, n);
}

NOINLINE static double thrice(const double *x, int n) {
  return half(x, n) + half(x, n - 1) * half(x, n - 2);
}

NOINLINE static double fixed(const double *x, int n) {
  double local[700000];
  return through(local, 700000, x, n);
}

NOINLINE static double variable(const double *x, int n) {
  double local[n * 175000];
  return through(local, n * 175000, x, n);
}

DEFINE_CHECK(thrice)
DEFINE_CHECK(fixed)
DEFINE_CHECK(variable)

int main(void) {
  void (*const volatile checks[])(int) = {check_thrice, check_fixed, check_variable};
  for (int i = 0; i < 3; i++) checks[i](4);
  return check_done();
}
