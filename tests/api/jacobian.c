// Jacobians, by columns when they are tall and by rows when they are wide.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
// RUN: %cotan_cxx -O2 -x c++ %s -o %t && %t
#include <cotan/cotan.h>

#include "Inputs/expect.h"

static void tall(const double *x, double *y, void *context) {
  y[0] = x[0] * x[1];
  y[1] = sin(x[0]);
  y[2] = *(const double *)context * x[1];
}

static void wide(const double *x, double *y, void *context) {
  (void)context;
  y[0] = x[0] * x[1] * x[2];
  y[1] = exp(x[2]);
}

int main(void) {
  const double x[] = {2, 3, 4};
  const double of_tall[] = {3, 2, cos(2), 0, 0, 7}, of_wide[] = {12, 8, 6, 0, 0, exp(4)};
  double scale = 7, y[3], jacobian[6];
  EXPECT(cotan_jacobian(tall, &scale, 2, x, 3, y, jacobian), 0);
  EXPECT(y[2], 21);
  for (int i = 0; i < 6; i++) EXPECT(jacobian[i], of_tall[i]);
  EXPECT(cotan_jacobian(wide, NULL, 3, x, 2, y, jacobian), 0);
  EXPECT(y[0], 24);
  for (int i = 0; i < 6; i++) EXPECT(jacobian[i], of_wide[i]);
  return 0;
}
