// Vector math leaves huge angles and errors to the C library, so errno is set as without it.
// That does not keep a loop from being counted, although its bound is an int in memory too.
// RUN: %cotan_cc -O2 -march=native %s -o %t -lm --cotan-print-after=prune 2>&1 | FileCheck %s
// RUN: %t
// CHECK-COUNT-3: lockstep
#include <errno.h>

#include "check.h"

enum { COUNT = 37, ODD_ONE = 35 };
extern int enzyme_const, enzyme_dup;
void __enzyme_autodiff(void *, ...);

#define SUM_OF(f)                                           \
  static double sum_of_##f(const double *x, const int *n) { \
    double sum = 0;                                         \
    for (int i = 0; i < *n; i++) sum += f(x[i]) * x[i];     \
    return sum;                                             \
  }
SUM_OF(sin)
SUM_OF(exp)
SUM_OF(sqrt)

static double x[COUNT], dx[COUNT];
int count = COUNT;

#define GRADIENT(f, odd_one)                                                          \
  do {                                                                                \
    for (int i = 0; i < COUNT; i++) x[i] = i == ODD_ONE ? (odd_one) : 0.5, dx[i] = 0; \
    errno = 0;                                                                        \
    __enzyme_autodiff((void *)sum_of_##f, enzyme_dup, x, dx, enzyme_const, &count);   \
  } while (0)

int main(void) {
  GRADIENT(sin, 1e22);
  check_close("huge angle", dx[ODD_ONE], 1e22 * 0.5232147853951389, TOL_EXACT);
  check_close("its neighbour", dx[ODD_ONE + 1], sin(0.5) + (0.5 * cos(0.5)), TOL_EXACT);
  GRADIENT(exp, 2);
  check_int("no error", errno, 0);
  check_close("exp", dx[ODD_ONE], 3 * exp(2), TOL_EXACT);
  GRADIENT(exp, 1000);
  check_int("overflow", errno, ERANGE);
  GRADIENT(sqrt, 4);
  check_int("no error", errno, 0);
  GRADIENT(sqrt, -1);
  check_int("negative root", errno, EDOM);
  return check_done();
}
