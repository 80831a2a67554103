// Structs that move along a vector keep their types, and so stay out of the run-time table.
// RUN: %cotan_cxx -O2 %s -o %t --cotan-print-after=memory 2>&1 | FileCheck %s && %t
// CHECK: memory of
// CHECK-NOT: tracked
#include <vector>

#include "../library/Inputs/gradient.h"

struct particle {
  double position[3], velocity[3], mass;
  int id;
  const double *stiffness;
};

static double after_erasing(const double *x, int n) {
  std::vector<particle> all;
  for (int i = 0; i < n; i++) all.push_back({{x[i], 1, 2}, {0, x[0], 0}, 1, i, x + n - 1});
  all.erase(all.begin() + 1);
  double sum = 0;
  for (const particle &p : all) sum += p.position[0] * p.velocity[1] * *p.stiffness * p.id;
  return sum;
}
DEFINE_CHECK(after_erasing)

int main() {
  check_after_erasing(7);
  return check_done();
}
