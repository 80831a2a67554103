// CHECK_RANKS(f) checks `double f(const double *x, int n)`, whose result on each rank may depend on
// the inputs of all. The gradient is that of the sum of the results. The reference is a difference
// of plain calls, which MPI serves itself.
#ifndef RANKS_H
#define RANKS_H

#include <mpi.h>

#include "both_modes.h"
#include "check.h"

#define WORLD MPI_COMM_WORLD
enum { N = 12, MOST_RANKS = 4 };

static int rank, ranks, left, right;

static double total(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  return own;
}

static void check_ranks(const char *name, function *f, derivative *reverse, derivative *forward) {
  const double step = 1e-4;
  double x[N], dx[N] = {0}, direction[N], moved[N], slope = 0, claimed = 0;
  for (int i = 0; i < N; i++) {
    x[i] = 0.9 + (0.5 * sin((1.7 * i) + (0.6 * rank)));
    direction[i] = cos((2.3 * i) - rank) + 0.2;
  }
  for (int k = -2; k <= 2; k += 1 + (k == -1)) {
    for (int i = 0; i < N; i++) moved[i] = x[i] + (k * step * direction[i]);
    slope += (abs(k) == 1 ? 8 * k : -k / 2.0) * f(moved, N) / (12 * step);
    MPI_Barrier(WORLD);
  }
  double value = f(x, N);
  MPI_Barrier(WORLD);
  check_close(name, reverse(x, dx, N), value, TOL_EXACT);
  for (int i = 0; i < N; i++) claimed += dx[i] * direction[i];
  check_close(name, total(claimed), total(slope), TOL_FD);
  check_close(name, forward(x, direction, N), slope, TOL_FD);
  MPI_Barrier(WORLD);
}

static void start(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
  left = (rank + ranks - 1) % ranks;
  right = (rank + 1) % ranks;
}

static int finish(void) { return MPI_Finalize() || check_done(); }

#define CALL_CHECK(f) check_ranks(#f, f, reverse_##f, forward_##f);

#endif
