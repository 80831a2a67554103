// A global is constant, unless the request names it.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
// RUN: %cotan_cxx -O2 -x c++ %s -o %t && %t
#include <cotan/cotan.h>

#include "Inputs/expect.h"

static double weights[2] = {2, 3};
static double f(double x) { return weights[0] * x + weights[1] * weights[1]; }

int main(void) {
  double dweights[2] = {0}, dx = 0;
  cotan_global(&weights, &dweights);
  EXPECT(cotan_grad(f, 5.0), 19);
  cotan_grad(f, cotan_wrt(5.0, &dx));
  EXPECT(dweights[0], 5);
  EXPECT(dweights[1], 6);
  EXPECT(dx, 2);
  return 0;
}
