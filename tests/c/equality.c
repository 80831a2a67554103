// Where p == 2, an optimizer may write 2 for p. The derivative by p must survive that.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
// RUN: %cotan_cc -O3 -ffast-math %s -o %t -lm && %t
// RUN: %cotan_cc -O2 --cotan-no-pre-ad %s -o %t -lm && %t
#include <cotan/cotan.h>

#include "check.h"

static double equal(double x, double p) { return p == 2.0 ? x * p * p : pow(x, p); }
static double unequal(double x, double p) {
  if (p != 2.0) return pow(x, p);
  return x * p * p;
}
static double between(double x, double p) { return p >= 2.0 && p <= 2.0 ? x * p * p : pow(x, p); }
static double neither(double x, double p) {
  if (p < 2.0) return sin(x * p);
  if (p > 2.0) return cos(x * p);
  return x * p * p;
}
static double chosen(double x, double p) { return x * p * (p == 2.0 ? p : 2.0); }
static double each_other(double x, double p) { return p == x - 1 ? x * p * p : x * (x - 1) * p; }
static double single(double x, double p) {
  float narrow = (float)p;
  return narrow == 2.0f ? x * narrow * narrow : pow(x, p);
}
static double whole(double x, double p) { return p == (int)p ? x * p * p : pow(x, p); }
static double in_loop(double x, double p) {
  for (int i = 0; i < (int)p; i++) x = p == 2.0 ? x * p : sin(x);
  return x;
}
static double assumed(double x, double p) {
  if (p != 2.0) abort();
  return x * p * p;
}

// Each function is x p^2 at (3, 2).
#define CHECK(f)                                              \
  do {                                                        \
    double dx = 0, dp = 0, one = 1, tangent = 0;              \
    cotan_grad(f, cotan_wrt(x, &dx), cotan_wrt(p, &dp));      \
    cotan_jvp(&tangent, f, x, cotan_wrt(p, &one));            \
    check_close(#f " by x", dx, 4, TOL_EXACT);                \
    check_close(#f " by p", dp, 12, TOL_EXACT);               \
    check_close(#f " by p, forward", tangent, 12, TOL_EXACT); \
  } while (0)

int main(void) {
  const double x = 3, p = 2;
  CHECK(equal);
  CHECK(unequal);
  CHECK(between);
  CHECK(neither);
  CHECK(chosen);
  CHECK(each_other);
  CHECK(single);
  CHECK(whole);
  CHECK(in_loop);
  CHECK(assumed);
  return check_done();
}
