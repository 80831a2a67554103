// Arguments that are `restrict` may overlap where they are only read, and then so do their shadows.
// RUN: %cotan_cc -O3 -march=native %s -o %t -lm && %t
#include <cotan/cotan.h>

#include "check.h"

enum { N = 19 };

static double pairs(const double *restrict x, const double *restrict y, int n) {
  double sum = 0;
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++) sum += sin(x[i] * y[k]);
  return sum;
}

int main(void) {
  for (volatile int n = 1; n <= N; n++) {
    double x[N], dx[N] = {0}, want[N] = {0};
    for (int i = 0; i < n; i++) x[i] = 0.3 + 0.1 * i;
    for (int k = 0; k < n; k++)
      for (int i = 0; i < n; i++) want[k] += 2 * x[i] * cos(x[i] * x[k]);
    cotan_grad(pairs, cotan_dup(x, dx), cotan_dup(x, dx), n);
    check_array("pairs", dx, want, n, TOL_EXACT);
  }
  return check_done();
}
