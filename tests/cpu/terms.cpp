// A sum of terms gets lanes although its buffers are a std::vector and an array that is half used,
// its points are short arrays, and it adds in an inner loop.
// RUN: %cotan_cxx -O2 -march=native %s -o %t --cotan-print-after=prune 2>&1 | FileCheck %s
// RUN: %t
// CHECK: cotan.tape_release
// CHECK-NEXT: scf.yield
// CHECK-NEXT: lockstep{{.*}}independent
#include <vector>

#include "check.h"

enum { POINTS = 45, CENTRES = 9, SPACE = 3, ROOM = 20 };
extern int enzyme_const, enzyme_dup;
void __enzyme_autodiff(void *, ...);

static double points[POINTS * SPACE];
static volatile int point_count = POINTS;

static double spread(const double *centres, int count, const double *data, int length) {
  std::vector<double> nearness(count);
  double sum = 0;
  for (int i = 0; i < length; i++) {
    for (int k = 0; k < count; k++) {
      double gap[SPACE], squared = 0;
      for (int d = 0; d < SPACE; d++) gap[d] = data[(i * SPACE) + d] - centres[(k * SPACE) + d];
      for (double side : gap) squared += side * side;
      nearness[k] = 1 / (1 + squared);
    }
    double product = 1, products[ROOM];
    for (int k = 0; k < count; k++) products[k] = product *= 1 + nearness[k];
    for (int k = 0; k < count; k++) sum += products[k] / product;
  }
  return sum;
}

static double plain(const double *x, int n) { return spread(x, n / SPACE, points, POINTS); }

int main() {
  double x[CENTRES * SPACE], got[CENTRES * SPACE] = {}, want[CENTRES * SPACE];
  static volatile int centre_count = CENTRES;
  for (int i = 0; i < POINTS * SPACE; i++) points[i] = 3 * sin(i);
  for (int i = 0; i < CENTRES * SPACE; i++) x[i] = 3 * cos(i);
  __enzyme_autodiff((void *)spread, enzyme_dup, x, got, enzyme_const, (int)centre_count,
                    enzyme_const, points, enzyme_const, (int)point_count);
  fd_gradient(plain, x, CENTRES * SPACE, want);
  check_array("gradient", got, want, CENTRES * SPACE, TOL_FD);
  return check_done();
}
