// Third derivatives by all eight orders of the two modes.
// RUN: %cotan_cc -O2 -DSUBJECT=in_registers %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -DSUBJECT=on_heap %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -DSUBJECT=in_workspace -DONE_ORDER %s -o %t -lm && %t
#include <cotan/cotan.h>

#include "Inputs/subjects.h"

// Defines the derivative of `f` by x[i] in each mode, as a function like `f`.
#define DIFFERENTIATE(f, i)                                         \
  static double f##_forward(const double *x, double *work, int n) { \
    double dx[N] = {[i] = 1}, tangent;                              \
    cotan_jvp(&tangent, f, cotan_dup(x, dx), work, n);              \
    return tangent;                                                 \
  }                                                                 \
  static double f##_reverse(const double *x, double *work, int n) { \
    double dx[N] = {0};                                             \
    cotan_grad(f, cotan_dup(x, dx), work, n);                       \
    return dx[i];                                                   \
  }

static double f(const double *x, double *work, int n) { return SUBJECT(x, work, n); }
DIFFERENTIATE(f, 1)
DIFFERENTIATE(f_reverse, 2)
DIFFERENTIATE(f_reverse_reverse, 1)
#ifndef ONE_ORDER
DIFFERENTIATE(f_forward, 2)
DIFFERENTIATE(f_forward_forward, 1)
DIFFERENTIATE(f_forward_reverse, 1)
DIFFERENTIATE(f_reverse_forward, 1)
#endif

#define CHECK(g) check_close(#g, g(x, work, N), want, TOL_EXACT)

int main(void) {
  double x[N] = {0.5, -1.5, 2, 0.75}, work[N], want = derivative(x, 3, (int[]){1, 2, 1});
#ifndef ONE_ORDER
  CHECK(f_forward_forward_forward);
  CHECK(f_forward_forward_reverse);
  CHECK(f_forward_reverse_forward);
  CHECK(f_forward_reverse_reverse);
  CHECK(f_reverse_forward_forward);
  CHECK(f_reverse_forward_reverse);
  CHECK(f_reverse_reverse_forward);
#endif
  CHECK(f_reverse_reverse_reverse);
  return check_done();
}
