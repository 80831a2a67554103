// Custom rules and inactive functions. No rule gives the true derivative, so a lost one shows.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
// RUN: %cotan_cxx -O2 -x c++ %s -o %t && %t
#include <cotan/cotan.h>

#include "Inputs/expect.h"

static double rounded(double x) { return floor(x); }
static double rounded_forward(double x, double dx) { return x * dx; }
static double rounded_reverse(double x, double seed) { return x * seed; }
COTAN_FORWARD_RULE(rounded, rounded_forward);
COTAN_REVERSE_RULE(rounded, NULL, rounded_reverse);

static void square(double *x) { *x *= *x; }
static void *square_augmented(double *x, const double *dx) {
  (void)dx;
  double *before = (double *)malloc(sizeof *before);
  *before = *x;
  square(x);
  return before;
}
static void square_reverse(const double *x, double *dx, void *tape) {
  (void)x;
  *dx *= 100 * *(double *)tape;
  free(tape);
}
COTAN_REVERSE_RULE(square, square_augmented, square_reverse);

static double frozen(double x) { return x * x; }
COTAN_INACTIVE(frozen);

static double uses_rounded(double x) { return 2 * rounded(x); }
static double uses_frozen(double x) { return x * frozen(x); }
static double uses_square(double x) {
  square(&x);
  return x;
}

int main(void) {
  const double one = 1;
  double d[4] = {0};
  EXPECT(cotan_jvp(&d[0], uses_rounded, cotan_wrt(3.5, &one)), 6);
  EXPECT(cotan_grad(uses_rounded, cotan_wrt(3.5, &d[1])), 6);
  EXPECT(cotan_grad(uses_square, cotan_wrt(3.0, &d[2])), 9);
  EXPECT(cotan_grad(uses_frozen, cotan_wrt(3.0, &d[3])), 27);
  EXPECT(d[0], 7);
  EXPECT(d[1], 7);
  EXPECT(d[2], 300);
  EXPECT(d[3], 9);
  return 0;
}
