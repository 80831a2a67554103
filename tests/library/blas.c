// BLAS in both precisions and spellings, with every layout, transposition and sign of increment,
// and with factors of 0 and 1. The reference is the installed library.
// REQUIRES: blas
// RUN: %cotan_cc -O2 %s -o %t -lblas -lm && %t
#include <cblas.h>

#include "Inputs/gradient.h"

enum { M = 2, N = 3, K = 4, LEAD = 5, SIZE = 20, INPUTS = 3 * SIZE + 2 };

static struct {
  int layout, transpose_a, transpose_b, incx, incy;
  double alpha, beta;
} call;

static int option(int transpose) { return transpose ? CblasTrans : CblasNoTrans; }
static const char *letter(int transpose) { return transpose ? "t" : "N"; }

#define T double
#define NAME(name) name##_double
#define CBLAS(name) cblas_d##name
#define FORTRAN(name) d##name##_
#include "Inputs/blas_calls.inc"

#define T float
#define NAME(name) name##_float
#define CBLAS(name) cblas_s##name
#define FORTRAN(name) s##name##_
#include "Inputs/blas_calls.inc"

DEFINE_CHECK(cblas_double)
DEFINE_CHECK(fortran_double)
DEFINE_CHECK_AGAINST(cblas_float, cblas_double, TOL_FLOAT)
DEFINE_CHECK_AGAINST(fortran_float, fortran_double, TOL_FLOAT)

// BLAS lets the operands of a zero factor hold anything.
static double ignores_nan(const double *x, int n) {
  double y[2] = {NAN, INFINITY}, junk[2] = {NAN, NAN}, zero[2] = {0 * x[0], 0};
  cblas_dgemv(CblasColMajor, CblasNoTrans, 2, 2, 1, x, 2, x + n - 2, 1, 0, y, 1);
  cblas_daxpy(2, 0, junk, 1, y, 1);
  return y[0] * y[1] + cblas_dnrm2(2, zero, 1);
}
DEFINE_CHECK(ignores_nan)

static double huge_norm(const double *x, int n) {
  double y[MAX_INPUTS];
  for (int i = 0; i < n; i++) y[i] = 1e200 * x[i];
  return cblas_dnrm2(n, y, 1) / 1e200;
}
DEFINE_CHECK(huge_norm)

int main(void) {
  const int increments[] = {1, 2, -1, -3, 1};
  const double factors[] = {0.75, 0, 1};
  for (int i = 0; i < 8 * 9; i++) {
    call.layout = i & 1 ? CblasRowMajor : CblasColMajor;
    call.transpose_a = i & 2;
    call.transpose_b = i & 4;
    call.incx = increments[i % 5];
    call.incy = increments[i / 5 % 5];
    call.alpha = factors[i % 3];
    call.beta = factors[i / 3 % 3];
    check_cblas_double(INPUTS);
    check_fortran_double(INPUTS);
    check_cblas_float(INPUTS);
    check_fortran_float(INPUTS);
  }
  check_ignores_nan(6);
  check_huge_norm(3);
  return check_done();
}
