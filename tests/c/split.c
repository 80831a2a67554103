// Between the two sweeps, the inputs and the workspace change, and other requests run.
// RUN: %cotan_cc -O2 -DSUBJECT=in_registers %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -DSUBJECT=in_workspace %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -DSUBJECT=on_heap %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -DSUBJECT=in_global %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -DSUBJECT=by_recursion %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -DSUBJECT=in_union %s -o %t -lm && %t
// RUN: %cotan_cc -O1 -fsanitize=address -DSUBJECT=on_heap %s -o %t -lm && %t
// RUN: %cotan_cc -O1 -fsanitize=address -DSUBJECT=in_workspace %s -o %t -lm && %t
#include <cotan/cotan.h>

#include "Inputs/subjects.h"

static void check_gradient(const char *what, const double *got, const double *x, double seed) {
  for (int i = 0; i < N; i++) check_close(what, got[i], seed * derivative(x, 1, &i), TOL_EXACT);
}

int main(void) {
  const double points[3][N] = {{0.5, -1.5, 2, 0.75}, {1, 2, 3, 4}, {-1, 0.25, 1, 2}}, seed = 3;
  double x[N], work[N], dx[3][N] = {{0}};
  void *tapes[2];
  for (int k = 0; k < 2; k++) {
    memcpy(x, points[k], sizeof x);
    double value = cotan_vjp_begin(&tapes[k], SUBJECT, cotan_dup(x, dx[k]), work, N);
    check_close("value", value, derivative(x, 0, NULL), TOL_EXACT);
  }
  memcpy(x, points[2], sizeof x);
  cotan_grad(SUBJECT, cotan_dup(x, dx[2]), work, N);
  check_gradient("in between", dx[2], points[2], 1);
  for (int k = 0; k < 2; k++) {
    cotan_vjp_end(tapes[k], &seed, SUBJECT, cotan_dup(x, dx[k]), work, N);
    check_gradient("split", dx[k], points[k], seed);
  }
  check_array("x", x, points[2], N, 0);
  return check_done();
}
