// Second derivatives by each pair of modes, two directions wide at both levels.
// RUN: %cotan_cc -O2 -DSUBJECT=in_registers %s -o %t -lm && %t
// RUN: %cotan_cc -O0 -Wl,--lto-CGO0 -DSUBJECT=in_workspace %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -DSUBJECT=on_heap %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -DSUBJECT=in_global %s -o %t -lm && %t
// RUN: %cotan_cc -O0 -Wl,--lto-CGO0 -DSUBJECT=by_recursion %s -o %t -lm && %t
// RUN: %cotan_cc -O0 -Wl,--lto-CGO0 -DSUBJECT=in_union %s -o %t -lm && %t
#include <cotan/cotan.h>

#include "Inputs/subjects.h"

// Both set g[0..N) to the gradient, and g[N..2N) to twice that.
static void forward(const double *x, double *g, double *work) {
  for (int i = 0; i < N; i++) {
    double once[N] = {0}, twice[N] = {0}, tangents[2];
    once[i] = 1, twice[i] = 2;
    cotan_jvp_n(2, tangents, SUBJECT, cotan_dup(x, once, twice), work, N);
    g[i] = tangents[0], g[N + i] = tangents[1];
  }
}

static void reverse(const double *x, double *g, double *work) {
  const double seeds[] = {1, 2};
  memset(g, 0, sizeof *g * 2 * N);
  cotan_vjp_n(2, seeds, SUBJECT, cotan_dup(x, g, g + N), work, N);
}

static double x[N] = {0.5, -1.5, 2, 0.75};

static double hessian(int i, int j) { return derivative(x, 2, (int[]){i, j}); }

#define CHECK_OVER(inner)                                                                      \
  for (int i = 0; i < N; i++) {                                                                \
    double g[2 * N], work[N], dx[2][N] = {{0}}, dg[2][2 * N] = {{0}};                          \
    dx[0][i] = 1, dx[1][i] = 3;                                                                \
    cotan_jvp_n(2, NULL, inner, cotan_dup(x, dx[0], dx[1]), cotan_dup(g, dg[0], dg[1]), work); \
    for (int j = 0; j < N; j++) {                                                              \
      check_close("forward over " #inner, dg[0][j], hessian(i, j), TOL_EXACT);                 \
      check_close("forward over " #inner, dg[1][N + j], 6 * hessian(i, j), TOL_EXACT);         \
    }                                                                                          \
    memset(dx, 0, sizeof dx);                                                                  \
    memset(dg, 0, sizeof dg);                                                                  \
    dg[0][i] = 1, dg[1][N + i] = 3;                                                            \
    cotan_vjp_n(2, NULL, inner, cotan_dup(x, dx[0], dx[1]), cotan_dup(g, dg[0], dg[1]), work); \
    for (int j = 0; j < N; j++) {                                                              \
      check_close("reverse over " #inner, dx[0][j], hessian(i, j), TOL_EXACT);                 \
      check_close("reverse over " #inner, dx[1][j], 6 * hessian(i, j), TOL_EXACT);             \
      check_close("gradient by " #inner, g[j], derivative(x, 1, &j), TOL_EXACT);               \
    }                                                                                          \
  }

int main(void) {
  for (int point = 0; point < 2; point++) {
    CHECK_OVER(forward)
    CHECK_OVER(reverse)
    x[1] = 0;  // some adjoints are then zero, while their derivatives are not
  }
  return check_done();
}
