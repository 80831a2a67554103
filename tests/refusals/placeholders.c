// A stub under the name of a BLAS routine is refused. A definition that computes is differentiated,
// and a stub that no derivative reaches is left alone.
// RUN: not %cotan_cc -O2 -DSTUB %s -o %t 2>&1 | FileCheck %s
// RUN: %cotan_cc -O2 %s -o %t && %t
#include <cotan/cotan.h>

#include "check.h"

static struct {
  const double *x, *y;
  int count;
} traced;

static double product(double a, double b) { return a * b; }

double cblas_ddot(int n, const double *x, int incx, const double *y, int incy) {
  double sum = 0;
  traced.x = x, traced.y = y;
#ifndef STUB
  for (long i = 0; i < n; i++) sum += product(x[i * incx], y[i * incy]);
#endif
  return sum;
}

void cblas_dscal(int n, double alpha, double *x, int incx) {
  (void)n, (void)alpha, (void)incx;
  *x = 0;
  traced.count++;
}

static double square(const double *x) {
  static double other[2];
  cblas_dscal(2, 3, other, 1);
  // CHECK-NOT: cblas_dscal
  // CHECK: placeholders.c:[[#@LINE+1]]:{{.*}} 'cblas_ddot'{{.*}} does no arithmetic; link a real BLAS
  return cblas_ddot(2, x, 1, x, 1);
}

int main(void) {
  double x[] = {1, 2}, dx[2] = {0};
  cotan_grad(square, cotan_dup(x, dx));
  check_array("gradient", dx, (double[]){2, 4}, 2, 0);
  check_close("calls", traced.count, 1, 0);
  return check_done();
}
