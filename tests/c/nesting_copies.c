// Second derivatives through copies in tracked memory, also where the first ones are zero.
// RUN: %cotan_cc -O1 -Wl,--lto-CGO0 %s -o %t -lm && %t
#include <cotan/cotan.h>
#include <string.h>

#include "check.h"

typedef struct {
  double *array;
  union {
    double real;
    long whole;
  } as;
} record;

NOINLINE static void copy(record *to, const record *from, int n) {
  for (int i = 0; i < n; i++) to[i] = from[i];
}

// Gives x[0] x[1] as it was, and moves x[1] to x[0]. The pointer in the record merges the regions
// of the outer request, so only the inner one knows that the move is of doubles.
static double product(double *x, int n) {
  record first[2] = {{x, {.real = x[0]}}, {x, {.whole = n}}}, second[2];
  copy(second, first, n + 1);
  memmove(second[n].array, x + 1, n * sizeof *x);
  return second[n - 1].as.real * x[0] * (double)second[n].as.whole;
}

static double slope(double *x, int n) {
  double dx[2] = {0};
  cotan_grad(product, cotan_dup(x, dx), n);
  return dx[0] + (2 * dx[1]);  // x[1] + 2 x[0]
}

int main(int argc, char **argv) {
  (void)argv;
  for (int point = 0; point < 2; point++) {
    double x[] = {point, point * 3.0}, dx[] = {0.25, 0.5}, tangent;
    cotan_grad(slope, cotan_dup(x, dx), argc);
    check_array("reverse", dx, (double[]){2, 1.75}, 2, TOL_EXACT);
    x[0] = point, dx[0] = 1, dx[1] = 10;
    cotan_jvp(&tangent, slope, cotan_dup(x, dx), argc);
    check_close("forward", tangent, 12, TOL_EXACT);
  }
  return check_done();
}
