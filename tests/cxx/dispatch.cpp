// The arm of a virtual call for foreign functions does not make objects tracked.
// RUN: %cotan_cxx -O2 %s -o %t --cotan-print-after=memory 2>&1 | FileCheck %s && %t
// CHECK: memory of
// CHECK-NOT: tracked
#include "../library/Inputs/gradient.h"

struct layer {
  virtual ~layer() = default;
  virtual double apply(double x) const = 0;
};

struct scale : layer {
  const double *factor;
  explicit scale(const double *f) : factor(f) {}
  double apply(double x) const override { return *factor * x; }
};

struct bend : layer {
  const double *shift;
  explicit bend(const double *s) : shift(s) {}
  double apply(double x) const override { return sin(x + *shift); }
};

static double network(const double *x, int n) {
  layer *layers[MAX_INPUTS];
  for (int i = 0; i < n; i++) layers[i] = i % 2 ? (layer *)new scale(x + i) : new bend(x + i);
  double y = 1;
  for (int i = 0; i < n; i++) y = layers[i]->apply(y);
  for (int i = 0; i < n; i++) delete layers[i];
  return y;
}
DEFINE_CHECK(network)

int main() {
  check_network(5);
  return check_done();
}
