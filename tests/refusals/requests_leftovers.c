// Faults that show only once every request has been read.
// RUN: not %cotan_cc -O2 %s -o %t 2>&1 | FileCheck %s
#include <cotan/cotan.h>

double __enzyme_autodiff(void *, ...);

static double product(double a, double b) { return a * b; }

int main(void) {
  double d = 0;
  void *tape = NULL;
  cotan_vjp_begin(&tape, product, cotan_wrt(2.0, &d), 3.0);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: no forward sweep makes the tape that this reverse sweep
  cotan_vjp_end(tape, NULL, product, 2.0, cotan_wrt(3.0, &d));
  // CHECK-DAG: :[[#@LINE+1]]:{{[0-9]+}}: error: '__enzyme_autodiff' is used as a value
  void *volatile kept = __enzyme_autodiff;
  return !kept;
}
