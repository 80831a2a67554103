// both_modes.h: DEFINE_CHECK(f) defines reverse_f and forward_f, for a function of an array.
#ifndef BOTH_MODES_H
#define BOTH_MODES_H

#include <cotan/cotan.h>

typedef double function(const double *x, int n);
typedef double derivative(const double *x, double *dx, int n);

#define DEFINE_CHECK(f)                                           \
  static double reverse_##f(const double *x, double *dx, int n) { \
    return cotan_grad(f, cotan_dup(x, dx), n);                    \
  }                                                               \
  static double forward_##f(const double *x, double *dx, int n) { \
    double tangent = 0;                                           \
    cotan_jvp(&tangent, f, cotan_dup(x, dx), n);                  \
    return tangent;                                               \
  }

#endif
