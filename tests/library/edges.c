// Kinks and ties as PyTorch has them, branch cuts, and the ends of the range, against closed forms.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#include <complex.h>
#include <float.h>

#include "check.h"

extern int enzyme_dup, enzyme_const;
void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);

#define EULER 0.5772156649015328606065120900824024L
#define Z __builtin_complex(a, b)

// X(expression, a, b, derivative by a, derivative by b)
// clang-format off
#define EDGES(X) \
  X(fabs(a), 0, 0, 0, 0) \
  X(fabsf((float)a), 0, 0, 0, 0) \
  X((double)fabsl(a), 0, 0, 0, 0) \
  X(copysign(a, b), 0, -1, 0, 0) \
  X(fmax(a, b), 2, 2, 0.5, 0.5) \
  X(fmin(a, b), 2, 2, 0.5, 0.5) \
  X(fmaxf((float)a, (float)b), 2, 2, 0.5, 0.5) \
  X(fmax(a, b), 2, NAN, 1, 0) \
  X(fmin(a, b), NAN, 2, 0, 1) \
  X(fdim(a, b), 2, 2, 0, 0) \
  X(floor(a) + round(b), 2, 0.5, 0, 0) \
  X(pow(0, b), 0, 0, 0, 0) \
  X(pow(a, b), 0, 0, 0, 0) \
  X(pow(a, b), 0, 1, 1, 0) \
  X(pow(a, b), 0, 2.5, 0, 0) \
  X(pow(a, b), 1, 0, 0, 0) \
  X(__builtin_powi(a, (int)b), 0, 0, 0, 0) \
  X(__builtin_powi(a, (int)b), 0, 1, 1, 0) \
  X(hypot(a, b), 0, 0, 0, 0) \
  X(cabs(Z), 0, 0, 0, 0) \
  X(carg(Z), 0, 0, 0, 0) \
  X(creal(cpow(Z, 1)), 0, 0, 1, 0) \
  X(creal(cpow(Z, 2.5)), 0, 0, 0, 0) \
  X(hypot(a, b), 3e300, -4e300, 0.6, -0.8) \
  X(hypot(a, b), 3e-300, 4e-300, 0.6, 0.8) \
  X(hypot(a, b), 3 * DBL_TRUE_MIN, 4 * DBL_TRUE_MIN, 0.6, 0.8) \
  X(cabs(Z), 1.2e308, 0.9e308, 0.8, 0.6) \
  X(lgamma(a), 1, 0, -EULER, 0) \
  X(lgamma(a), 1e-200, 0, -1e200, 0) \
  X(lgamma(a), 1e300, 0, 690.7755278982137, 0) \
  X(tgamma(a), 2, 0, 1 - EULER, 0) \
  X(ldexp(a, -1000), 3, 0, 0x1p-1000, 0) \
  X(creal(clog(Z)), 3e200, 4e200, 1.2e-201, 1.6e-201) \
  X(creal(1 / Z), 1e150, 0, -1e-300, 0) \
  X(creal(ctanh(Z)), 1000, 0, 0, 0) \
  X(creal(casinh(Z)), -1e200, 0, 1e-200, 0) \
  X(creal(catan(Z)), 1e100, 0, 1e-200, 0) \
  X(cimag(csqrt(Z)), -4, 0.0, -0.25, 0) \
  X(cimag(csqrt(Z)), -4, -0.0, 0.25, 0) \
  X(cimag(casin(Z)), 1.25, 0.0, 4.0 / 3, 0) \
  X(cimag(casin(Z)), 1.25, -0.0, -4.0 / 3, 0)
// clang-format on

#define AS_ROW(expression, a, b, by_a, by_b) {#expression, {a, b}, {(double)(by_a), by_b}},
static const struct {
  const char *text;
  double point[2], want[2];
} rows[] = {EDGES(AS_ROW)};

#define AS_BRANCH(expression, ...) \
  if (row-- == 0) *y = (expression);
static void evaluate(int row, const double *x, double *y) {
  double a = x[0], b = x[1];
  EDGES(AS_BRANCH)
}

// Relative to the size of the gradient, however small that is.
static void check_gradient(int row, const double *got) {
  const double *want = rows[row].want;
  double size = fabs(want[0]) + fabs(want[1]);
  if (size == 0) size = 1;
  for (int i = 0; i < 2; i++) check_close(rows[row].text, got[i] / size, want[i] / size, TOL_EXACT);
}

static void check_row(int row) {
  const double *x = rows[row].point;
  double y, seed = 1, reverse[2] = {0}, forward[2] = {0};
  __enzyme_autodiff((void *)evaluate, enzyme_const, row, enzyme_dup, x, reverse, enzyme_dup, &y,
                    &seed);
  check_gradient(row, reverse);
  for (int i = 0; i < 2; i++) {
    double dx[2] = {i == 0, i == 1};
    __enzyme_fwddiff((void *)evaluate, enzyme_const, row, enzyme_dup, x, dx, enzyme_dup, &y,
                     &forward[i]);
  }
  check_gradient(row, forward);
}

static void extended(long double *x) { *x = lgammal(*x) + log10l(*x) + exp2l(*x); }

static void check_extended_keeps_its_digits(void) {
  long double x = 1, dx = 1, want = -EULER + 1 / logl(10) + 2 * logl(2);
  __enzyme_autodiff((void *)extended, enzyme_dup, &x, &dx);
  check_close("long double error in ulps", (double)((dx - want) / LDBL_EPSILON), 0, 16);
}

int main(void) {
  for (int row = 0; row < (int)(sizeof rows / sizeof *rows); row++) check_row(row);
  check_extended_keeps_its_digits();
  return check_done();
}
