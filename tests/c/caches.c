// A global that may hand a value from one call to the next gets a warning. Scratch space does not,
// nor does a table that is only read.
// RUN: %cotan_cc -O0 %s -o %t -lm 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: %cotan_cc -O2 %s -o %t -lm 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: %t
#include <cotan/cotan.h>

#include "check.h"

static double key = -1, cache, scratch[8];

static double cached(double x) {
  if (x != key) key = x, cache = exp(x);
  // CHECK: caches.c:[[@LINE+1]]:{{[0-9]+}}: warning: the global 'cache' is written with values that
  return cache * x;
}

static double with_scratch(double x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) scratch[i] = x * i;
  for (int i = 0; i < n; i++) sum += scratch[n - 1 - i] * x;
  return sum;
}

double weights[] = {2, 3, 4};

static double with_table(double x, double *work, int n) {
  for (int i = 0; i < n; i++) work[i] = x * weights[i];
  return work[0] * work[n - 1];
}

int main(void) {
  double first = 0, second = 0, dx = 0;
  cotan_grad(cached, cotan_wrt(1.0, &first));
  cotan_grad(cached, cotan_wrt(1.0, &second));
  check_close("computed", first, 2 * exp(1), TOL_EXACT);
  check_close("from the cache", second, exp(1), TOL_EXACT);
  cotan_grad(with_scratch, cotan_wrt(1.0, &dx), 3);
  check_close("scratch", dx, 6, TOL_EXACT);
  double work[3], slope = 0, *volatile table = weights;
  cotan_grad(with_table, cotan_wrt(1.0, &slope), work, 3);
  check_close("table", slope, 2 * table[0] * table[2], TOL_EXACT);
  return check_done();
}
