// The two sweeps as separate calls, with two tapes alive that end in the order they began.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
// RUN: %cotan_cxx -O2 -x c++ %s -o %t && %t
#include <cotan/cotan.h>

#include "Inputs/expect.h"

static double power(const double *x, int exponent) {
  double product = 1;
  for (int i = 0; i < exponent; i++) product *= *x;
  return product;
}

int main(void) {
  const double x = 2, seed = 10;
  double dx = 0;
  void *first = NULL, *second = NULL;
  EXPECT(cotan_vjp_begin(&first, power, cotan_dup(&x, &dx), 3), 8);
  EXPECT(cotan_vjp_begin(&second, power, cotan_dup(&x, &dx), 5), 32);
  EXPECT(dx, 0);
  cotan_vjp_end(first, &seed, power, cotan_dup(&x, &dx), 3);
  EXPECT(dx, 120);
  cotan_vjp_end(second, NULL, power, cotan_dup(&x, &dx), 5);
  EXPECT(dx, 120 + 80);
  return 0;
}
