// LLVM copies a union as the member that it has seen, whichever one is in use.
// RUN: %cotan_cc -O2 %s -o %t && %t
#include <cotan/cotan.h>
#include <string.h>

#include "check.h"

typedef struct {
  long is_number;
  union {
    double number;
    const double *address;
  };
} cell;

static double value_of(const cell *c) { return c->is_number ? c->number : *c->address; }

static double product(const cell *cells, int n) {
  double total = 1;
  for (int i = 0; i < n; i++) total *= value_of(&cells[i]);
  return total;
}

// `held` is only ever assigned one member, and takes the other from a copy.
#define SHIFT(name, assignment)                                                   \
  static double name(const double *x, int n) {                                    \
    cell *cells = malloc(2 * sizeof *cells * (size_t)n), held;                    \
    for (int i = 0; i < n; i++)                                                   \
      cells[i] = i % 2 ? (cell){1, .number = x[i]} : (cell){0, .address = &x[i]}; \
    for (int i = 0; i < n; i++) {                                                 \
      memcpy(&held, &cells[i], sizeof held);                                      \
      if (x[i] < 0) assignment;                                                   \
      memcpy(&cells[n + i], &held, sizeof held);                                  \
    }                                                                             \
    double total = product(cells + n, n);                                         \
    free(cells);                                                                  \
    return total;                                                                 \
  }
SHIFT(as_pointer, (held.is_number = 0, held.address = x))
SHIFT(as_number, (held.is_number = 1, held.number = x[0] + x[1]))

#define CHECK_BOTH(f)                                                        \
  do {                                                                       \
    double gradient[4] = {0}, want[4], tangent = 0;                          \
    fd_gradient(f, x, n, want);                                              \
    cotan_grad(f, cotan_dup(x, gradient), n);                                \
    check_array(#f, gradient, want, n, TOL_FD);                              \
    cotan_jvp(&tangent, f, cotan_dup(x, ones), n);                           \
    check_close(#f, tangent, want[0] + want[1] + want[2] + want[3], TOL_FD); \
  } while (0)

int main(int argc, char **argv) {
  double x[] = {2, 3, -1, 5}, ones[] = {1, 1, 1, 1};
  int n = argc + (argv[0] ? 3 : 0);
  CHECK_BOTH(as_pointer);
  CHECK_BOTH(as_number);
  return check_done();
}
