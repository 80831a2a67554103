// A matrix that two loops fill belongs to its term. One that they fill in part carries state.
// RUN: %cotan_cc -O2 -march=native --cotan-print-after=differentiate %s -o %t -lm 2>%t.ir && %t
// RUN: FileCheck %s < %t.ir
// CHECK-LABEL: func.func private @whole.root.{{[0-9]+}}(
// CHECK: cotan.independent
// CHECK-LABEL: func.func private @short_rows.root.{{[0-9]+}}(
// CHECK-NOT: cotan.independent
#include "check.h"

enum { ROWS = 3, COLUMNS = 4, TERMS = 40 };
extern int enzyme_const, enzyme_dup;
void __enzyme_autodiff(void *, ...);

#define OBJECTIVE(name, filled, width)                                                 \
  static double name(const double *x, int rows, int columns, int terms) {              \
    double *a = calloc((size_t)rows * columns, sizeof *a), sum = 0;                    \
    for (int t = 0; t < terms; t++) {                                                  \
      for (int i = 0; i < rows; i++)                                                   \
        for (int j = 0; j < (filled); j++) a[i * (width) + j] = x[i] * x[j] / (1 + t); \
      for (int k = 1; k < rows * columns; k++) a[k] = (a[k] + a[k - 1] * x[0]) / 2;    \
      for (int k = 0; k < rows * columns; k++) sum += a[k] * a[k];                     \
    }                                                                                  \
    free(a);                                                                           \
    return sum;                                                                        \
  }                                                                                    \
  static double plain_##name(const double *x, int n) { return name(x, ROWS, n, TERMS); }
OBJECTIVE(whole, columns, columns)
OBJECTIVE(short_rows, rows, columns)
OBJECTIVE(overlapping_rows, columns, rows)

#define COMPARE(name)                                                          \
  do {                                                                         \
    double got[COLUMNS] = {0}, want[COLUMNS];                                  \
    __enzyme_autodiff((void *)name, enzyme_dup, x, got, rows, columns, terms); \
    fd_gradient(plain_##name, x, COLUMNS, want);                               \
    check_array(#name, got, want, COLUMNS, TOL_FD);                            \
  } while (0)

int main(void) {
  volatile int rows = ROWS, columns = COLUMNS, terms = TERMS;
  const double x[COLUMNS] = {0.9, -0.4, 0.7, 1.1};
  COMPARE(whole);
  COMPARE(short_rows);
  COMPARE(overlapping_rows);
  return check_done();
}
