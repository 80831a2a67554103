// A long chain of early exits is cut into lengths, so that the derivative grows in proportion.
// RUN: %cotan_cc -O0 %s -o %t -lm --cotan-print-after=structure 2>&1 | FileCheck %s
// RUN: %t
// CHECK: func.func private @chain
// CHECK-NOT: {{^ {40} }}
#include "../library/Inputs/gradient.h"

#define STEP(k)                        \
  s = sin(s * x[(k) % 4] + (k) * 0.1); \
  if (n == (k)) return s * x[0]
#define FOUR(k)  \
  STEP(k);       \
  STEP((k) + 1); \
  STEP((k) + 2); \
  STEP((k) + 3)
#define TWELVE(k) \
  FOUR(k);        \
  FOUR((k) + 4);  \
  FOUR((k) + 8)

static double chain(const double *x, int n) {
  double s = 1;
  TWELVE(0);
  TWELVE(12);
  TWELVE(24);
  return s;
}

DEFINE_CHECK(chain)

int main(void) {
  for (int n = 4; n < 44; n++) check_chain(n);
  return check_done();
}
