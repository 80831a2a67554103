// Copies whose code does not say what they move.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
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

// Only the callers say what these two move.
static void copy_gradient(double *x, double *dx, double *y, double *dy) {
  __enzyme_autodiff((void *)copy_doubles, x, dx, y, dy, (size_t)3);
}

static void check_whole_arguments(void) {
  double x[] = {1, 2, 3}, y[3], dx[] = {0.5, 0, 0}, dy[] = {4, 5, 6};
  copy_gradient(x, dx, y, dy);
  check_array("dx", dx, (double[]){4.5, 5, 6}, 3, 0);
  check_array("dy", dy, (double[]){0, 0, 0}, 3, 0);
  float u[] = {1, 2}, v[2], du[] = {1, 2}, dv[] = {4, 5};
  __enzyme_autodiff((void *)copy_floats, u, du, v, dv);
  check_array("du", (double[]){du[0], du[1]}, (double[]){5, 7}, 2, 0);
}

typedef struct {
  double position;
  float mass;
  int id;
  double charge;
} particle;

static void move(const particle *in, particle *out) {
  *out = *in;
  out->position *= 2;
}

static void check_untouched_fields(void) {
  particle in = {1, 2, 7, 3}, out, d_in = {1, 1, 0, 1}, d_out = {10, 20, 0, 30};
  __enzyme_autodiff((void *)move, &in, &d_in, &out, &d_out);
  check_array("d_in", (double[]){d_in.position, d_in.mass, d_in.charge}, (double[]){21, 21, 31}, 3,
              0);
}

int main(void) {
  check_copied_by_bytes(4);
  check_swapped_by_bytes(4);
  check_input_by_bytes(3);
  check_whole_arguments();
  check_untouched_fields();
  return check_done();
}
