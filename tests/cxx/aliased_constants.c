// Constant pointers that lead to one object: what goes in through one comes out through the other.
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#include <string.h>

#include "check.h"

extern int enzyme_dup, enzyme_const;
void __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

typedef struct context {
  const double *parameters;
  double *buffer;
  struct context *partner;
} context;

static context shared, *current;

static double product(const context *c) { return c->parameters[0] * c->parameters[1]; }

static double by_two_arguments(const double *x, context *a, context *b) {
  a->parameters = x;
  return product(b);
}

static double by_a_global_pointer(const double *x, context *a, context *b) {
  a->parameters = x;
  return product(current);
}

static double from_a_global(const double *x, context *a, context *b) {
  shared.parameters = x;
  return product(b);
}

static double round_a_cycle(const double *x, context *a, context *b) {
  double local[] = {x[0] * x[1], 1};
  a->parameters = local;
  return product(a->partner->partner);
}

static double cleared_by_an_alias(const double *x, context *a, context *b) {
  a->buffer[0] = x[0] * x[0];
  memset(b->buffer, 0, sizeof *x);
  return a->buffer[0] + x[0] * x[1];
}

#define CHECK_SLOPE(f)                                                                             \
  do {                                                                                             \
    double x[] = {2, 3}, dx[] = {0, 0}, along[] = {1, 0};                                          \
    __enzyme_autodiff((void *)f, enzyme_dup, x, dx, enzyme_const, &shared, enzyme_const, &shared); \
    check_close(#f, dx[0], 3, 0);                                                                  \
    check_close(#f,                                                                                \
                __enzyme_fwddiff((void *)f, enzyme_dup, x, along, enzyme_const, &shared,           \
                                 enzyme_const, &shared),                                           \
                3, 0);                                                                             \
  } while (0)

int main(void) {
  static double buffer[1];
  static context other = {.partner = &shared};
  shared = (context){NULL, buffer, &other};
  current = &shared;
  CHECK_SLOPE(by_two_arguments);
  CHECK_SLOPE(by_a_global_pointer);
  CHECK_SLOPE(from_a_global);
  CHECK_SLOPE(round_a_cycle);
  CHECK_SLOPE(cleared_by_an_alias);
  return check_done();
}
