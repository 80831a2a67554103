// The derivatives of Bessel functions satisfy Bessel's equation, and the derivative of that.
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#include "check.h"

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

enum { COUNT = 6 };
static const int degrees[COUNT] = {0, 1, 3, 0, 1, 2};

static double bessel(int which, double x) {
  const double all[COUNT] = {j0(x), j1(x), jn(3, x), y0(x), y1(x), yn(2, x)};
  return all[which];
}
static double first(int which, double x) { return __enzyme_autodiff(bessel, which, x); }
static double second(int which, double x) { return __enzyme_fwddiff(first, which, x, 1.0); }
static double third(int which, double x) { return __enzyme_autodiff(second, which, x); }
static double single(double x) { return j0f((float)x); }

int main(void) {
  const double x = 1.7;
  for (int i = 0; i < COUNT; i++) {
    double gap = (x * x) - (degrees[i] * degrees[i]);
    double f = bessel(i, x), f1 = first(i, x), f2 = second(i, x), f3 = third(i, x);
    check_close("equation", (x * x * f2) + (x * f1) + (gap * f), 0, TOL_EXACT);
    check_close("derived", (x * x * f3) + (3 * x * f2) + ((gap + 1) * f1) + (2 * x * f), 0,
                TOL_EXACT);
  }
  check_close("j0", first(0, x), -j1(x), TOL_EXACT);
  check_close("y0", first(3, x), -y1(x), TOL_EXACT);
  check_close("j0f", __enzyme_autodiff(single, x), -j1(x), TOL_FLOAT);
  return check_done();
}
