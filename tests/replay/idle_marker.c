// A cotan_checkpoint that cannot be honoured draws a warning, and the gradient is right.
// RUN: %cotan_cc -O2 %s -o %t -lm 2>&1 | FileCheck %s && %t
#include <cotan/cotan.h>

#include "check.h"

static double noisy(double *u, double rate, int steps) {
  // CHECK: idle_marker.c:[[@LINE+1]]:{{.*}}warning: no loop after this is checkpointed
  cotan_checkpoint(u, sizeof *u);
  for (int t = 0; t < steps; t++) {
    *u *= rate;
    srand((unsigned)t);
  }
  return *u;
}

int main(int argc, char **argv) {
  double u = 1, du = 0, d = 0;
  cotan_grad(noisy, cotan_dup(&u, &du), cotan_wrt(2.0, &d), argc + 2);
  check_close(argv[0], d, 12, TOL_EXACT);
  return check_done();
}
