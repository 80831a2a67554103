// LLVM keeps this union in a double, and converts its bits when they are an integer.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#include <cotan/cotan.h>

#include "check.h"

typedef struct {
  int is_real;
  union {
    double real;
    long whole;
  } as;
} variant;

static double f(const double *x, int n) {
  variant u = {1, {x[0]}};
  double sum = 0;
  for (int i = 0; i < n; i++) {
    variant old = u;
    u.is_real = x[i] > 0;
    if (u.is_real) u.as.real = x[i] * x[0];
    else u.as.whole = i;
    sum += x[i] * (old.is_real ? old.as.real : (double)old.as.whole);
  }
  return sum;
}

// The integer is zero here, which has the bits of a float that one might well choose.
static double with_zero(const double *x, int n) {
  variant u = {x[n - 1] > 0, {.whole = 0}};
  if (u.is_real) u.as.real = x[0] * x[1];
  double product = sin(x[2]);
  return product * (u.is_real ? u.as.real : 0.5 * (double)u.as.whole);
}

int main(void) {
  double x[] = {0.5, -1, 2, 3}, dx[4] = {0}, want[4];
  fd_gradient(f, x, 4, want);
  cotan_grad(f, cotan_dup(x, dx), 4);
  check_array("dx", dx, want, 4, TOL_FD);
  double dz[4] = {0};
  fd_gradient(with_zero, x, 4, want);
  cotan_grad(with_zero, cotan_dup(x, dz), 4);
  check_array("dz", dz, want, 4, TOL_FD);
  return check_done();
}
