// Collectives, in place too, and then with two directions at once and with the sweeps apart.
// REQUIRES: mpi
// RUN: %cotan_cc -O2 %s -o %t -lm %mpi_flags && %mpirun 1 %t && %mpirun 4 %t
#include "Inputs/ranks.h"

static double mix(const double *y, const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += sin(y[i]) * x[i] * (rank + 1);
  return sum;
}

static double broadcast(const double *x, int n) {
  double y[N];
  int size = 0;
  MPI_Comm_size(WORLD, &size);
  for (int i = 0; i < n; i++) y[i] = x[i] * x[i];
  MPI_Bcast(y, n, MPI_DOUBLE, size - 1, WORLD);
  MPI_Barrier(WORLD);
  return mix(y, x, n);
}

static double reduce(const double *x, int n) {
  double y[N];
  MPI_Reduce(x, rank ? NULL : y, n, MPI_DOUBLE, MPI_SUM, 0, WORLD);
  return rank ? x[0] : mix(y, x, n);
}

static double reduce_in_place(const double *x, int n) {
  double y[N];
  for (int i = 0; i < n; i++) y[i] = x[i] * x[1];
  MPI_Reduce(rank ? y : MPI_IN_PLACE, y, n, MPI_DOUBLE, MPI_MIN, 0, WORLD);
  return mix(y, x, n);
}

static double allreduce(const double *x, int n) {
  double y[N], norm = mix(x, x, n);
  MPI_Allreduce(x, y, n, MPI_DOUBLE, MPI_MAX, WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &norm, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  return mix(y, x, n) / norm;
}

static double gather(const double *x, int n) {
  double y[N] = {0}, z[N] = {x[0] * x[1], x[2], x[3]};
  MPI_Gather(x + n - 3, 3, MPI_DOUBLE, y, 3, MPI_DOUBLE, ranks - 1, WORLD);
  if (rank) MPI_Gather(z, 3, MPI_DOUBLE, NULL, 0, MPI_DATATYPE_NULL, 0, WORLD);
  else MPI_Gather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, z, 3, MPI_DOUBLE, 0, WORLD);
  return mix(y, x, n) + mix(z, x, n);
}

static double scatter(const double *x, int n) {
  double y[3], z[N];
  for (int i = 0; i < n; i++) z[i] = x[i] * x[i];
  MPI_Scatter(x, 3, MPI_DOUBLE, y, 3, MPI_DOUBLE, ranks - 1, WORLD);
  MPI_Scatter(z, 2, MPI_DOUBLE, rank ? z : MPI_IN_PLACE, 2, MPI_DOUBLE, 0, WORLD);
  return mix(y, x, 3) * mix(z, x, n);
}

static double allgather(const double *x, int n) {
  double y[N] = {0}, z[N];
  for (int i = 0; i < n; i++) z[i] = x[i] * x[0];
  MPI_Allgather(x, 3, MPI_DOUBLE, y, 3, MPI_DOUBLE, WORLD);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, z, 2, MPI_DOUBLE, WORLD);
  return mix(y, z, n);
}

static MPI_Comm half;

// Other calls and operations are welcome on constants.
static double in_groups(const double *x, int n) {
  int own[MOST_RANKS] = {1, 2, 3, 4}, found[MOST_RANKS];
  double factor = 1.5, sum = 0, part = mix(x, x, n);
  MPI_Alltoall(own, 1, MPI_INT, found, 1, MPI_INT, WORLD);
  MPI_Allreduce(&factor, &sum, 1, MPI_DOUBLE, MPI_PROD, WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &part, 1, MPI_DOUBLE, MPI_SUM, half);
  return sum * found[0] * sin(part);
}

static float largest(float x) {
  float top = 0;
  MPI_Allreduce(&x, &top, 1, MPI_FLOAT, MPI_MAX, WORLD);
  return rank ? 0 : top * top;
}

static void check_ties(void) {
  float dx = 0;
  cotan_grad(largest, cotan_wrt(3.0F, &dx));
  check_close("ties", dx, 6.0 / ranks, TOL_FLOAT);
}

static double both(const double *x, int n) {
  double y[N];
  MPI_Sendrecv(x, n, MPI_DOUBLE, right, 0, y, n, MPI_DOUBLE, left, 0, WORLD, MPI_STATUS_IGNORE);
  return allreduce(y, n) * allgather(x, n);
}

// clang-format off
#define ALL(X) \
  X(broadcast) X(reduce) X(reduce_in_place) X(allreduce) X(gather) X(scatter) X(allgather) \
  X(in_groups) X(both)
// clang-format on
ALL(DEFINE_CHECK)

static double reverse_wide(const double *x, double *dx, int n) {
  double other[N] = {0}, seeds[2] = {-2, 1};
  double value = cotan_vjp_n(2, seeds, both, cotan_dup(x, other, dx), n);
  for (int i = 0; i < n; i++) check_close("lanes", other[i], -2 * dx[i], TOL_EXACT);
  return value;
}

static double forward_wide(const double *x, double *dx, int n) {
  double other[N] = {1, 2, 3}, tangents[2] = {0};
  cotan_jvp_n(2, tangents, both, cotan_dup(x, other, dx), n);
  return tangents[1];
}

static double reverse_split(const double *x, double *dx, int n) {
  void *tape = NULL;
  double value = cotan_vjp_begin(&tape, both, cotan_dup(x, dx), n), other[N] = {0};
  reverse_both(x, other, n);
  cotan_vjp_end(tape, NULL, both, cotan_dup(x, dx), n);
  return value;
}

int main(void) {
  start();
  MPI_Comm_split(WORLD, rank % 2, -rank, &half);
  ALL(CALL_CHECK)
  check_ranks("wide", both, reverse_wide, forward_wide);
  check_ranks("split", both, reverse_split, forward_both);
  check_ties();
  return finish();
}
