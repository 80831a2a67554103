// subjects.h: one function, written for each class of memory. -DSUBJECT=name picks one.
// Each gives the sum of x[i]^3 x[i + 1] over i < n - 1, and uses `work`, which requests mark
// constant.
#ifndef SUBJECTS_H
#define SUBJECTS_H

#include <string.h>

#include "check.h"

enum { N = 4 };

// NOLINTBEGIN(readability-non-const-parameter): they share one type
static inline double in_registers(const double *x, double *work, int n) {
  (void)work;
  double sum = 0;
  for (int i = 0; i + 1 < n; i++) sum += x[i] * x[i] * x[i] * x[i + 1];
  return sum;
}

static inline double in_workspace(const double *x, double *work, int n) {
  memcpy(work, x, n * sizeof *x);
  for (int round = 0; round < 2; round++)
    for (int i = 0; i < n; i++) work[i] *= x[i];
  double sum = 0;
  for (int i = 0; i + 1 < n; i++) sum += work[i] * x[i + 1];
  return sum;
}

static inline double on_heap(const double *x, double *work, int n) {
  (void)work;
  double *own = malloc(n * sizeof *own), sum = in_workspace(x, own, n);
  free(own);
  return sum;
}

static inline double in_global(const double *x, double *work, int n) {
  static _Thread_local double own[N];
  (void)work;
  return in_workspace(x, own, n);
}

static inline double by_recursion(const double *x, double *work, int n) {
  if (n < 2) return 0;
  if (n == 2) return in_workspace(x, work, 2);
  return by_recursion(x, work, n / 2 + 1) + by_recursion(x + n / 2, work, n - n / 2);
}

typedef union {
  double real;
  const double *link;
} cell;

static inline double in_union(const double *x, double *work, int n) {
  (void)work;
  cell cells[N];
  double sum = 0;
  for (int i = 0; i < n; i++) cells[i].link = &x[i];
  for (int i = 0; i < n; i++) cells[i].real = *cells[i].link * *cells[i].link * x[i];
  for (int i = 0; i + 1 < n; i++) sum += cells[i].real * x[i + 1];
  return sum;
}

// NOLINTEND(readability-non-const-parameter)

// The derivative of that sum by the `order` elements in `by`.
static inline double derivative(const double *x, int order, const int *by) {
  double sum = 0;
  for (int i = 0; i + 1 < N; i++) {
    int own = 3, next = 1;
    double factor = 1;
    for (int k = 0; k < order; k++) factor *= by[k] == i ? own-- : by[k] == i + 1 ? next-- : 0;
    if (factor != 0) sum += factor * pow(x[i], own) * pow(x[i + 1], next);
  }
  return sum;
}

#ifndef SUBJECT
#define SUBJECT in_workspace
#endif

#endif
