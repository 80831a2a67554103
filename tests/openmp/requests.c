// Regions under the other kinds of request, and in time steps that are replayed.
// REQUIRES: openmp
// RUN: %cotan_cc -O2 -fopenmp %s -o %t -lm 2>&1 | count 0 && env COTAN_TAPE_BUDGET=1M %t
#include <cotan/cotan.h>
#include <malloc.h>
#include <omp.h>

#include "check.h"

enum { N = 9, CELLS = 2000, STEPS = 400 };

// It is x[0]^2 times the sum of the squares.
static double quartic(const double *x, int n) {
  double y[N], sum = 0;
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < n; i++) y[i] = x[0] * x[i];
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += y[n - 1 - i] * y[n - 1 - i];
  }
  return sum;
}

static const double x[N] = {0.5, 2, -1, 3, 0.25, 1, -2, 4, 1.5};
static double gradient[N], first_row[N];  // of the Hessian

static void solve_by_hand(void) {
  double squares = 0;
  for (int i = 0; i < N; i++) squares += x[i] * x[i];
  for (int i = 0; i < N; i++) gradient[i] = 2 * x[0] * x[0] * x[i], first_row[i] = 4 * x[0] * x[i];
  gradient[0] += 2 * x[0] * squares;
  first_row[0] = (2 * squares) + (10 * x[0] * x[0]);
}

static double first_slope(const double *at, int n) {
  double slopes[N] = {0};
  cotan_grad(quartic, cotan_dup(at, slopes), n);
  return slopes[0];
}

static void check_second_derivatives(int n) {
  double row[N] = {0}, direction[N] = {[3] = 1}, entry = 0;
  cotan_grad(first_slope, cotan_dup(x, row), n);
  check_array("reverse over reverse", row, first_row, N, TOL_EXACT);
  cotan_jvp(&entry, first_slope, cotan_dup(x, direction), n);
  check_close("forward over reverse", entry, first_row[3], TOL_EXACT);
}

static void check_wide(int n) {
  double one[N] = {0}, other[N] = {0}, seeds[] = {1, -3};
  cotan_vjp_n(2, seeds, quartic, cotan_dup(x, one, other), n);
  for (int i = 0; i < N; i++) other[i] /= -3;
  check_array("first lane", one, gradient, N, TOL_EXACT);
  check_array("second lane", other, gradient, N, TOL_EXACT);
}

// The reverse sweep has the team of the forward sweep, whatever the program has set since.
static void check_split(int n) {
  double dx[N] = {0};
  void *tape = NULL;
  cotan_vjp_begin(&tape, quartic, cotan_dup(x, dx), n);
  omp_set_num_threads(omp_get_max_threads() + 1);
  cotan_vjp_end(tape, NULL, quartic, cotan_dup(x, dx), n);
  check_array("split", dx, gradient, N, TOL_EXACT);
}

static void check_in_each_thread(int n) {
  double dx[2][N] = {{0}};
#pragma omp parallel for
  for (int k = 0; k < 2; k++) cotan_grad(quartic, cotan_dup(x, dx[k]), n);
  for (int k = 0; k < 2; k++) check_array("in each thread", dx[k], gradient, N, TOL_EXACT);
}

static void decay(const double *u, double *next, double rate, int cells) {
#pragma omp for
  for (int i = 0; i < cells; i++) next[i] = (1 - rate) * u[i ? i - 1 : cells - 1];
}

#define DEFINE_STEPS(name, outside, inside)                                \
  static double name(double rate, int cells) {                             \
    double *a = malloc(cells * sizeof *a), *b = malloc(cells * sizeof *b); \
    for (int i = 0; i < cells; i++) a[i] = 1;                              \
    outside for (int t = 0; t < STEPS; t++) {                              \
      inside decay(t % 2 ? b : a, t % 2 ? a : b, rate, cells);             \
    }                                                                      \
    double result = a[7];                                                  \
    free(a);                                                               \
    free(b);                                                               \
    return result;                                                         \
  }
DEFINE_STEPS(region_in_loop, , _Pragma("omp parallel"))
DEFINE_STEPS(loop_in_region, _Pragma("omp parallel"), )

static double reserved_megabytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return (double)(heap.arena + heap.hblkhd) / (1 << 20);
}

// Each would tape over 6 MB, which stays reserved.
static void check_replays(int cells) {
  double slopes[2] = {0}, rate = 1e-3, before = reserved_megabytes();
  cotan_grad(region_in_loop, cotan_wrt(rate, slopes), cells);
  cotan_grad(loop_in_region, cotan_wrt(rate, slopes + 1), cells);
  for (int k = 0; k < 2; k++)
    check_close("replay", slopes[k], -STEPS * pow(1 - rate, STEPS - 1), TOL_EXACT);
  check_int("the tape is small", reserved_megabytes() - before < 3, 1);
}

int main(int argc, char **argv) {
  (void)argv;
  solve_by_hand();
  for (int threads = 2; threads <= 3; threads++) {
    omp_set_num_threads(threads);
    check_second_derivatives(N * argc);
    check_wide(N * argc);
    check_in_each_thread(N * argc);
    check_replays(CELLS * argc);
    check_split(N * argc);
  }
  return check_done();
}
