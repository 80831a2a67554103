// -ffast-math changes derivatives by rounding alone. A branch not taken still adds nothing, though
// the flag lets LLVM assume that no infinity arises in it.
// RUN: %cotan_cc -O2 -ffast-math %s -o %t -lm && %t
// RUN: %cotan_cc -O3 -ffast-math -march=native %s -o %t -lm && %t
#include <cotan/cotan.h>
#include <stdint.h>
#include <string.h>

#include "check.h"

enum { N = 37 };

static double smooth(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double y = 1.5 + x[i];
    sum += pow(y, 3) / sqrt(y) + exp(x[i]) * exp(x[n - 1 - i]) + pow(y, i % 4) + pow(y, 2.5);
    sum += sin(y) / cos(x[i] / 2) + log(y * y) + pow(y, 1.0 / 3) + sqrt(y * y) + hypot(y, 2);
  }
  return sum / n;
}

static double guarded(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    sum += x[i] > 0 ? sqrt(x[i]) : x[i];
    sum += x[i] > 0 ? x[i] * log(x[i]) : 0;
    sum += x[i] > 0 ? x[n - 1] * (x[n - 1] / x[i]) : 0;
  }
  return sum;
}

// The flag also folds isfinite away.
static void check_finite(const char *what, const double *values) {
  for (int i = 0; i < N; i++) {
    uint64_t bits;
    memcpy(&bits, &values[i], sizeof bits);
    volatile uint64_t hidden = bits;
    check_int(what, (hidden >> 52 & 0x7ff) == 0x7ff, 0);
  }
}

#define CHECK(f)                                              \
  do {                                                        \
    double dx[N] = {0}, tangents[N];                          \
    cotan_grad(f, cotan_dup(x, dx), N);                       \
    for (int i = 0; i < N; i++) {                             \
      double direction[N] = {0};                              \
      direction[i] = 1;                                       \
      cotan_jvp(&tangents[i], f, cotan_dup(x, direction), N); \
    }                                                         \
    check_finite(#f ", reverse", dx);                         \
    check_finite(#f ", forward", tangents);                   \
    check_array(#f ", reverse", dx, want, N, TOL_FD);         \
    check_array(#f ", forward", tangents, want, N, TOL_FD);   \
  } while (0)

int main(void) {
  double x[N], want[N];
  for (int i = 0; i < N; i++) x[i] = sin(i);
  fd_gradient(smooth, x, N, want);
  CHECK(smooth);

  for (int i = 0; i < N; i++) x[i] = i % 3 - 1;
  x[N - 1] = 0;
  for (int i = 0; i < N; i++) want[i] = x[i] > 0 ? 1.5 : 1;
  CHECK(guarded);
  return check_done();
}
