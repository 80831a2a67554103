// Derivatives are made only for the machine that cotan runs on.
// REQUIRES: x86_64
// RUN: not %cotan_cc --target=aarch64-linux-gnu -nostdlib -shared %s -o %t 2>&1 | FileCheck %s
// CHECK: error: cannot make derivatives for 'aarch64{{.*}}'; run cotan on a machine of that kind
double __enzyme_autodiff(void *, ...);

static double square(double x) { return x * x; }
double slope(double x) { return __enzyme_autodiff(square, x); }
