// Copies whose code does not say what they move.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
// RUN: { %t 0.5 2>&1 || true; } | FileCheck %s
// CHECK: error: cannot add two derivatives in memory of unknown type
#include <string.h>

#include "../library/Inputs/gradient.h"

typedef struct {
  float weight;
  int count;
  const double *source;
  double value;
} record;

static NOINLINE void copy_bytes(void *to, const void *from, size_t size) {
  for (size_t i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[i];
}

static double copied_by_bytes(const double *x, int n) {
  record a[3], b[3];
  for (int i = 0; i < 3; i++) a[i] = (record){0.5F, i + 1, x + i, x[i] * x[n - 1]};
  copy_bytes(b, a, (size_t)(n - 1) * sizeof *a);
  double sum = 0;
  for (int i = 0; i < 3; i++) sum += b[i].weight * b[i].count * sin(*b[i].source) * b[i].value;
  return sum + a[1].value;
}
DEFINE_CHECK(copied_by_bytes)

static double swapped_by_bytes(const double *x, int n) {
  double a[] = {x[0] * x[1], x[1]}, b[] = {x[2], x[0]};
  double before = a[0] * b[0];
  for (int i = 0; i < 4 * n; i++) {
    char kept = ((char *)a)[i];
    ((char *)a)[i] = ((char *)b)[i];
    ((char *)b)[i] = kept;
  }
  return before + a[0] * sin(b[0]) + a[1] * b[1] * b[1];
}
DEFINE_CHECK(swapped_by_bytes)

static double input_by_bytes(const double *x, int n) {
  double copy[MAX_INPUTS];
  copy_bytes(copy, x, (size_t)n * sizeof *x);
  return copy[0] * copy[n - 1] * x[0];
}
DEFINE_CHECK(input_by_bytes)

static void copy_doubles(const double *x, double *y, size_t n) { memcpy(y, x, n * sizeof *x); }
static void copy_floats(const float *x, float *y) { memcpy(y, x, 2 * sizeof *x); }

// Nothing says what these two move, so they can hand derivatives on but not add them.
static void check_whole_arguments(double earlier) {
  double x[] = {1, 2, 3}, y[3], dx[] = {earlier, 0, 0}, dy[] = {4, 5, 6};
  __enzyme_autodiff((void *)copy_doubles, x, dx, y, dy, (size_t)3);
  check_array("dx", dx, (double[]){4, 5, 6}, 3, 0);
  check_array("dy", dy, (double[]){0, 0, 0}, 3, 0);
  float u[] = {1, 2}, v[2], du[] = {0, 0}, dv[] = {4, 5};
  __enzyme_autodiff((void *)copy_floats, u, du, v, dv);
  check_array("du", (double[]){du[0], du[1]}, (double[]){4, 5}, 2, 0);
}

int main(int argc, char **argv) {
  check_copied_by_bytes(4);
  check_swapped_by_bytes(4);
  check_input_by_bytes(3);
  check_whole_arguments(argc > 1 ? atof(argv[1]) : 0);
  return check_done();
}
