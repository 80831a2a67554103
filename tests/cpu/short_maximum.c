// A short loop that takes a maximum keeps its last elements, also where it is not unrolled.
// RUN: %cotan_cc -O2 -march=native -fno-unroll-loops --cotan-strict %s -o %t -lm && %t
#include <cotan/cotan.h>

#include "check.h"

static double scaled(double x, double start) {
  double most = -3;
  for (int i = 0; i < 7; i++) most = fmax(most, start + i);
  return most * x;
}

int main(void) {
  volatile double start = 1;
  double dx = 0;
  cotan_grad(scaled, cotan_wrt(2.0, &dx), start);
  check_close("dx", dx, 7, 0);
  return check_done();
}
