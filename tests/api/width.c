// Several directions in one pass.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
// RUN: %cotan_cxx -O2 -x c++ %s -o %t && %t
#include <cotan/cotan.h>

#include "Inputs/expect.h"

static double f(const double *x, double p) { return p * x[0] * x[1]; }

int main(void) {
  const double x[] = {2, 3}, along_0[] = {1, 0}, along_1[] = {0, 1}, dp[] = {0, 1};
  double tangents[2] = {0};
  EXPECT(cotan_jvp_n(2, tangents, f, cotan_dup(x, along_0, along_1), cotan_wrt(5.0, dp)), 30);
  EXPECT(tangents[0], 15);
  EXPECT(tangents[1], 10 + 6);

  const double seeds[] = {1, -2};
  double dx[2][2] = {{0}}, adjoints[2] = {0};
  cotan_vjp_n(2, seeds, f, cotan_dup(x, dx[0], dx[1]), cotan_wrt(5.0, adjoints));
  EXPECT(dx[0][0], 15);
  EXPECT(dx[1][1], -20);
  EXPECT(adjoints[0], 6);
  EXPECT(adjoints[1], -12);
  return 0;
}
