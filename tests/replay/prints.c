// A loop that runs again prints only the first time.
// RUN: %cotan_cc -O2 --cotan-tape-budget=1K --cotan-print-after=differentiate %s -o %t -lm 2>%t.ir
// RUN: FileCheck %s --check-prefix=IR < %t.ir
// RUN: %t > %t.out && FileCheck %s < %t.out --match-full-lines --implicit-check-not=step --implicit-check-not=term
// IR-DAG: @decay.{{.*}}.steps(
// IR-DAG: cotan.refolded
#include <cotan/cotan.h>

#include "check.h"

// CHECK: step 0: 0.99
// CHECK: step 400: 0.02
// CHECK: step 800: 0.00
static double decay(double rate, int steps) {
  double u = 1;
  for (int t = 0; t < steps; t++) {
    for (int half = 0; half < steps / 500; half++) u *= 1 - rate;
    if (t % 400 == 0) printf("step %d: %.2f\n", t, u);
  }
  return u;
}

// CHECK: term 0
// CHECK: term 500
static double powers(double x, int terms) {
  double sum = 0;
  for (int t = 0; t < terms; t++) {
    double power = 1;
    for (int i = 0; i < terms / 250; i++) power *= x;
    if (t % 500 == 0) printf("term %d\n", t);
    sum += power;
  }
  return sum;
}

int main(int argc, char **argv) {
  double d = 0;
  cotan_grad(decay, cotan_wrt(0.005, &d), 999 + argc);
  check_close(argv[0], d, -2000 * pow(0.995, 1999), 1e-10);
  d = 0;
  cotan_grad(powers, cotan_wrt(2.0, &d), 999 + argc);
  check_close("powers", d, 32000, TOL_EXACT);
  return check_done();
}
