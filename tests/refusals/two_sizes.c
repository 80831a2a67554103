// Nested derivatives keep the types of zeros, so bytes that are read in two ways have no one type.
// RUN: %cotan_cc -O1 -Wl,--lto-CGO0 %s -o %t -lm
// RUN: not %t 2>&1 | FileCheck %s
// CHECK: cannot nest derivatives of memory that is read as floats of two sizes at once; give
#include <cotan/cotan.h>

typedef union {
  double wide;
  float narrow;
} number;

static double either(double x, volatile number *work, int is_wide) {
  if (is_wide) work->wide = x;
  else work->narrow = (float)x;
  double wide = work->wide, narrow = work->narrow;
  return is_wide ? wide * wide : narrow * narrow;
}

static double slope(double x, int is_wide) {
  number work = {0};
  double dx = 0;
  cotan_grad(either, cotan_wrt(x, &dx), &work, is_wide);
  return dx;
}

int main(int argc, char **argv) {
  (void)argv;
  double curvature = 0;
  cotan_grad(slope, cotan_wrt(3.0, &curvature), argc);
  return 0;
}
