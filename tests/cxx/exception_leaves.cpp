// An exception that leaves a differentiated function stops the program with a message.
// RUN: %cotan_cxx -O2 %s -o %t && { %t 2>&1 || true; } | FileCheck %s
// CHECK: slope 0.25
// CHECK: error: an exception left a differentiated function
// CHECK-NOT: slope
#include <cmath>
#include <cstdio>
#include <initializer_list>

double __enzyme_autodiff(void *, ...);

static double root(double x) {
  if (x < 0) throw x;
  return std::sqrt(x);
}

int main() {
  for (double x : {4.0, -4.0}) {
    try {
      std::printf("slope %g\n", __enzyme_autodiff((void *)root, x));
      (void)std::fflush(stdout);
    } catch (double) {
      std::puts("caught");
    }
  }
}
