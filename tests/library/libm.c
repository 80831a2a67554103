// Every math function in three precisions: the library's own value, both modes and second order.
// DEFINE: %{table} =
// DEFINE: %{build} = %cotan_cc -O2 -DTABLE=%{table} %s -o %t -lm
// DEFINE: %{check} = %{build} && %t && %{build} -DSINGLE && %t && %{build} -DEXTENDED && %t
// REDEFINE: %{table} = BUILT_IN
// RUN: %{check}
// REDEFINE: %{table} = MODELED
// RUN: %{check}
// REDEFINE: %{table} = COMPLEX
// RUN: %{check}
#ifndef TABLE
#define TABLE BUILT_IN
#endif
#include "Inputs/precision.h"

#define F(name) SUFFIXED(name)
#define LGAMMA_R REENTRANT(lgamma)
#define POWI SUFFIXED(__builtin_powi)
DEFINE_EVALUATOR(evaluate, TABLE)

extern int enzyme_dup, enzyme_const;
void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);

static const double tolerance = sizeof(T) == sizeof(float) ? TOL_FLOAT : TOL_FD;
static const T direction[INPUTS] = {0.5, -0.75, 0.25, 1}, weight[OUTPUTS] = {1, -0.625};

// Fourth-order differences of the weighted outputs: by input i, `shift` along the direction.
static long double slope(int row, const T *x, int i, long double shift) {
  const long double h = 1.0L / 4096, offset[] = {-2, -1, 1, 2}, factor[] = {1, -8, 8, -1};
  long double sum = 0, moved[INPUTS], y[OUTPUTS];
  for (int k = 0; k < 4; k++) {
    for (int j = 0; j < INPUTS; j++) moved[j] = x[j] + shift * direction[j];
    moved[i] += offset[k] * h;
    exact(row, moved, y);
    sum += factor[k] * (weight[0] * y[0] + weight[1] * y[1]);
  }
  return sum / (12 * h);
}

static long double curvature(int row, const T *x, int i) {
  const long double h = 1.0L / 1024;
  long double near = slope(row, x, i, h) - slope(row, x, i, -h);
  long double far = slope(row, x, i, 2 * h) - slope(row, x, i, -2 * h);
  return (8 * near - far) / (12 * h);
}

static void check_value(int row, const T *x, const T *got) {
  T want[OUTPUTS];
  evaluate(row, x, want);
  check_int(rows[row].text, got[0] == want[0] && got[1] == want[1], 1);
}

static void gradient(int row, const T *x, T *dx, T *y) {
  T dy[OUTPUTS] = {weight[0], weight[1]};
  __enzyme_autodiff((void *)evaluate, enzyme_const, row, enzyme_dup, x, dx, enzyme_dup, y, dy);
}

static void gradient_alone(int row, const T *x, T *dx) {
  T y[OUTPUTS] = {0};
  gradient(row, x, dx, y);
}

static void check_reverse(int row, const T *x) {
  T dx[INPUTS] = {0}, y[OUTPUTS] = {0};
  gradient(row, x, dx, y);
  check_value(row, x, y);
  for (int i = 0; i < INPUTS; i++)
    check_close(rows[row].text, dx[i], (double)slope(row, x, i, 0), tolerance);
}

static void check_forward(int row, const T *x) {
  T y[OUTPUTS] = {0}, dy[OUTPUTS] = {0};
  __enzyme_fwddiff((void *)evaluate, enzyme_const, row, enzyme_dup, x, direction, enzyme_dup, y,
                   dy);
  check_value(row, x, y);
  long double want = 0, got = weight[0] * dy[0] + weight[1] * dy[1];
  for (int i = 0; i < INPUTS; i++) want += slope(row, x, i, 0) * direction[i];
  check_close(rows[row].text, (double)got, (double)want, tolerance);
}

static void check_second_order(int row, const T *x) {
  T dx[INPUTS] = {0}, ddx[INPUTS] = {0};
  __enzyme_fwddiff((void *)gradient_alone, enzyme_const, row, enzyme_dup, x, direction, enzyme_dup,
                   dx, ddx);
  for (int i = 0; i < INPUTS; i++)
    check_close(rows[row].text, ddx[i], (double)curvature(row, x, i), tolerance);
}

int main(void) {
  for (int row = 0; row < ROWS; row++) {
    T x[INPUTS];
    for (int i = 0; i < INPUTS; i++) x[i] = (T)rows[row].point[i];
    check_reverse(row, x);
    check_forward(row, x);
    check_second_order(row, x);
  }
  return check_done();
}
