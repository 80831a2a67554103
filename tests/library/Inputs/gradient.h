// gradient.h: check a function `double f(const double *x, int n)` in both modes, from C or C++.
#ifndef GRADIENT_H
#define GRADIENT_H

#include "check.h"

extern int enzyme_dup, enzyme_const;
void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);

enum { MAX_INPUTS = 64 };

typedef struct {
  double value, gradient[MAX_INPUTS];  // from reverse mode
  double forward_value, slope;         // from forward mode
} derivatives;

static inline double spread(int i) { return sin(1.7 * i + 0.4) + 0.01 * i; }
static inline double heading(int i) { return cos(2.3 * i + 0.1); }

static inline void compare_derivatives(const char *what, const derivatives *got,
                                       double (*reference)(const double *, int), const double *x,
                                       int n, double tolerance) {
  double want[MAX_INPUTS], slope = 0;
  fd_gradient(reference, x, n, want);
  for (int i = 0; i < n; i++) slope += want[i] * heading(i);
  check_close(what, got->value, reference(x, n), tolerance);
  check_close(what, got->forward_value, reference(x, n), tolerance);
  check_array(what, got->gradient, want, n, tolerance);
  check_close(what, got->slope, slope, tolerance);
}

// Defines check_f(n), which compares f's value and derivatives at a fixed point with the value and
// the finite differences of `reference`.
#define DEFINE_CHECK_AGAINST(f, reference, tolerance)                                             \
  static void f##_into(const double *x, int n, double *y) { *y = f(x, n); }                       \
  static void check_##f(int n) {                                                                  \
    double x[MAX_INPUTS], direction[MAX_INPUTS], seed = 1;                                        \
    derivatives got = {0, {0}, 0, 0};                                                             \
    for (int i = 0; i < n; i++) x[i] = spread(i), direction[i] = heading(i);                      \
    __enzyme_autodiff((void *)f##_into, enzyme_dup, x, got.gradient, enzyme_const, n, enzyme_dup, \
                      &got.value, &seed);                                                         \
    __enzyme_fwddiff((void *)f##_into, enzyme_dup, x, direction, enzyme_const, n, enzyme_dup,     \
                     &got.forward_value, &got.slope);                                             \
    compare_derivatives(#f, &got, reference, x, n, tolerance);                                    \
  }

#define DEFINE_CHECK(f) DEFINE_CHECK_AGAINST(f, f, TOL_FD)

#endif
