// A recursive call reads what its caller wrote. LLVM 22 at O3 would pass it the value from before,
// in the function or in its tangent.
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#include <cotan/cotan.h>

#include "check.h"

NOINLINE static double square_on(double *to, const double *from, int more) {
  *to = *from * *from;
  return more ? sqrt(square_on(to, from, more - 1)) : *to;
}

static double square(double *x, int more) { return square_on(x, x + more - 2, more); }

int main(int argc, char **argv) {
  (void)argv;
  double x = 3, dx = 1, tangent = 0;
  check_close("value", cotan_jvp(&tangent, square, cotan_dup(&x, &dx), argc + 1), 9, TOL_EXACT);
  check_close("tangent", tangent, 6, TOL_EXACT);
  x = 3;
  check_close("plain call", square(&x, argc + 1), 9, TOL_EXACT);
  return check_done();
}
