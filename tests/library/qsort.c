// Derivatives travel with the elements that qsort moves and bsearch finds.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#define _GNU_SOURCE 1
#include "Inputs/gradient.h"

typedef struct {
  int key;
  float weight;
  double value;
} entry;

static int ascending(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static int by_key(const void *a, const void *b) {
  return ((const entry *)a)->key - ((const entry *)b)->key;
}

static int by_distance(const void *a, const void *b, void *center) {
  double x = fabs(**(const double *const *)a - *(double *)center);
  double y = fabs(**(const double *const *)b - *(double *)center);
  return ascending(&x, &y);
}

static double ranks(const double *x, int n) {
  double y[MAX_INPUTS], sum = 0;
  for (int i = 0; i < n; i++) y[i] = x[i] * x[i];
  qsort(y, n, sizeof *y, ascending);
  for (int i = 0; i < n; i++) sum += (i + 1) * y[i];
  return sum;
}
DEFINE_CHECK(ranks)

static double records(const double *x, int n) {
  entry table[MAX_INPUTS], wanted = {.key = 3};
  for (int i = 0; i < n; i++) table[i] = (entry){i * 5 % n, (float)i, sin(x[i])};
  qsort(table, n, sizeof *table, by_key);
  const entry *found = bsearch(&wanted, table, n, sizeof *table, by_key);
  double sum = found ? found->value * found->value : 0;
  for (int i = 0; i < n; i++) sum += table[i].value * table[i].weight * i;
  return sum;
}
DEFINE_CHECK(records)

static double nearest(const double *x, int n) {
  const double *order[MAX_INPUTS];
  double center = x[0] * x[1];
  for (int i = 0; i < n; i++) order[i] = &x[i];
  qsort_r((void *)order, n, sizeof *order, by_distance, &center);
  return *order[0] * *order[1] - center * *order[2];
}
DEFINE_CHECK(nearest)

int main(void) {
  check_ranks(9);
  check_records(7);
  check_nearest(6);
  return check_done();
}
