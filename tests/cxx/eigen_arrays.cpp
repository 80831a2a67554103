// Eigen's own packet math, which works on bits, against closed forms.
// REQUIRES: eigen
// RUN: %cotan_cxx -O2 %s -o %t && %t
// RUN: %cotan_cxx -O2 -march=native %s -o %t && %t
#include <eigen3/Eigen/Core>

#include "check.h"

void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);

enum { N = 16, FUNCTIONS = 6 };

template <typename T>
static void apply(const T *x, T *y) {
  Eigen::Map<const Eigen::Array<T, N, 1>> in(x);
  Eigen::Map<Eigen::Array<T, N, FUNCTIONS>> out(y);
  out.col(0) = in.exp();
  out.col(1) = in.log();
  out.col(2) = (-in).sin();
  out.col(3) = in.sqrt();
  out.col(4) = in.tanh();
  out.col(5) = in - in.floor();
}

template <typename T>
static void check(const char *what, double tolerance) {
  T x[N], y[N * FUNCTIONS], ones[N], tangents[N * FUNCTIONS], seeds[N * FUNCTIONS],
      gradient[N] = {};
  for (int i = 0; i < N; i++) x[i] = T(0.07 + 0.21 * i), ones[i] = 1;
  for (int i = 0; i < N * FUNCTIONS; i++) seeds[i] = T(1 + i / N);
  __enzyme_fwddiff((void *)apply<T>, x, ones, y, tangents);
  __enzyme_autodiff((void *)apply<T>, x, gradient, y, seeds);
  for (int i = 0; i < N; i++) {
    double v = x[i], sum = 0;
    double slopes[] = {exp(v), 1 / v, -cos(v), 0.5 / sqrt(v), 1 - tanh(v) * tanh(v), 1};
    for (int k = 0; k < FUNCTIONS; k++) {
      check_close(what, tangents[k * N + i], slopes[k], tolerance);
      sum += (k + 1) * slopes[k];
    }
    check_close(what, gradient[i], sum, tolerance);
  }
}

int main() {
  check<float>("float", TOL_FLOAT);
  check<double>("double", TOL_EXACT);
  return check_done();
}
