// A test that ends the program sees the sum that the source computes, though nothing else needs it.
// RUN: %cotan_cc -O3 -march=native %s -o %t -lm && %t
#include <cotan/cotan.h>

#include "check.h"

enum { N = 1000 };

static double guarded(const double *x, int n, double zero) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[i];
  if (sum != zero) abort();
  return x[1] * x[2];
}

// In order, the sum is exactly zero. In any other, the ones do not all vanish.
int main(int argc, char **argv) {
  double x[N], dx[N] = {0};
  for (int i = 0; i < N; i++) x[i] = 1;
  x[0] = 1e18, x[N - 1] = -1e18;
  cotan_grad(guarded, cotan_dup(x, dx), N + argc - 1, argc - 1.0);
  check_array(argv[0], dx, (double[]){0, 1, 1, 0}, 4, 0);
  return check_done();
}
