// A Hessian-vector product of Rosenbrock's function.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
// RUN: %cotan_cxx -O2 -x c++ %s -o %t && %t
#include <cotan/cotan.h>

#include "Inputs/expect.h"

static double rosenbrock(const double *x, void *context) {
  double valley = x[1] - x[0] * x[0];
  return (1 - x[0]) * (1 - x[0]) + *(const double *)context * valley * valley;
}

int main(void) {
  const double x[] = {2, 3}, v[] = {1, 10};
  double steepness = 100, gradient[] = {99, 99}, product[] = {99, 99};
  EXPECT(cotan_hvp(rosenbrock, &steepness, 2, x, v, gradient, product), 101);
  EXPECT(gradient[0], 802);
  EXPECT(gradient[1], -200);
  EXPECT(product[0], 3602 * v[0] - 800 * v[1]);
  EXPECT(product[1], -800 * v[0] + 200 * v[1]);
  return 0;
}
