// Each comparison of floats takes the same branch inside a derivative as outside.
// RUN: %cotan_cc -O2 %s -o %t && %t
#include <cotan/cotan.h>

#include "check.h"

static double weighted(double x, double a, double b) {
  double sum = 0;
  if (a == b) sum += x;
  if (a != b) sum += 2 * x;
  if (a < b) sum += 4 * x;
  if (a <= b) sum += 8 * x;
  if (a > b) sum += 16 * x;
  if (a >= b) sum += 32 * x;
  if (isunordered(a, b)) sum += 64 * x;
  if (islessgreater(a, b)) sum += 128 * x;
  return sum;
}

int main(void) {
  const double values[] = {1, 2, NAN};
  for (int i = 0; i < 9; i++) {
    double a = values[i / 3], b = values[i % 3], dx = 0;
    double value = cotan_grad(weighted, cotan_wrt(1.0, &dx), a, b);
    check_close("value", value, weighted(1, a, b), TOL_EXACT);
    check_close("derivative", dx, weighted(1, a, b), TOL_EXACT);
  }
  return check_done();
}
