// Split reverse mode inside a function that is differentiated in its turn, in both modes.
// RUN: %cotan_cc -O0 %s -o %t && %t
// RUN: %cotan_cc -O2 %s -o %t && %t
#include <cotan/cotan.h>

#include "Inputs/expect.h"

static double power(double x, int n) {
  double product = 1;
  for (int i = 0; i < n; i++) product *= x;
  return product;
}

// The sum of x^n n x^(n - 1) over two exponents, whose tapes live at the same time.
static double seeded_by_value(double x, int n) {
  void *tapes[2];
  double values[2], dx = 0;
  for (int i = 0; i < 2; i++)
    values[i] = cotan_vjp_begin(&tapes[i], power, cotan_wrt(x, &dx), n + i);
  for (int i = 0; i < 2; i++) cotan_vjp_end(tapes[i], &values[i], power, cotan_wrt(x, &dx), n + i);
  return dx;
}

int main(void) {
  const double one = 1;
  double forward = 0, reverse = 0;
  EXPECT(seeded_by_value(2, 2), 2 * 8 + 3 * 32);
  EXPECT(cotan_jvp(&forward, seeded_by_value, cotan_wrt(2.0, &one), 2), 112);
  EXPECT(cotan_grad(seeded_by_value, cotan_wrt(2.0, &reverse), 2), 112);
  EXPECT(forward, 6 * 4 + 15 * 16);
  EXPECT(reverse, 6 * 4 + 15 * 16);
}
