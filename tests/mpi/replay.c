// Time steps with messages are replayed within the budget, and each message is sent once.
// REQUIRES: mpi
// RUN: %cotan_cc -O2 %s -o %t -lm %mpi_flags 2>&1 | count 0
// RUN: env COTAN_TAPE_BUDGET=512K %mpirun 3 %t
#include <malloc.h>
#include <string.h>

#include "Inputs/ranks.h"

enum { STEPS = 150 };
static int cells;  // differs among the ranks, so that their schedules do

static double *spread(const double *x, int n) {
  double *u = calloc(cells + 2, sizeof *u);
  for (int i = 1; i <= cells; i++) u[i] = x[i % n];
  return u;
}

static void advance(const double *u, double *next, double rate) {
  for (int i = 1; i <= cells; i++) next[i] = u[i] + (rate * sin(u[i - 1] - (2 * u[i]) + u[i + 1]));
}

static double finish_with(double *u, double *next) {
  double result = u[1] * u[cells];
  free(u);
  free(next);
  return result;
}

static double halos(const double *x, int n) {
  double *u = spread(x, n), *next = spread(x, n);
  for (int t = 0; t < STEPS; t++) {
    MPI_Request requests[4];
    MPI_Irecv(u, 1, MPI_DOUBLE, left, 0, WORLD, requests);
    MPI_Irecv(u + cells + 1, 1, MPI_DOUBLE, right, 1, WORLD, requests + 1);
    MPI_Isend(u + cells, 1, MPI_DOUBLE, right, 0, WORLD, requests + 2);
    MPI_Isend(u + 1, 1, MPI_DOUBLE, left, 1, WORLD, requests + 3);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    advance(u, next, 0.2 * x[0]);
    double *old = u;
    u = next, next = old;
  }
  return finish_with(u, next);
}

// The ranks agree on each step's length, and so on when to stop.
static double adaptive(const double *x, int n) {
  double *u = spread(x, n), *next = spread(x, n);
  const double end = 10.04;  // inside a step, since there is a kink where their number changes
  double now = 0;
  for (int is_last = 0; !is_last;) {
    double step = 0.1 / (1 + (u[2] * u[2]));
    MPI_Allreduce(MPI_IN_PLACE, &step, 1, MPI_DOUBLE, MPI_MIN, WORLD);
    is_last = now + step >= end;
    if (is_last) step = end - now;
    u[0] = u[3];
    MPI_Bcast(u, 1, MPI_DOUBLE, 0, WORLD);
    advance(u, next, step);
    memcpy(u + 1, next + 1, cells * sizeof *u);
    now += step;
  }
  return finish_with(u, next);
}

// A receive is open from each step to the next, and across the loop's ends.
static double ahead(const double *x, int n) {
  double *u = spread(x, n), *next = spread(x, n), halo = 0;
  MPI_Request request;
  MPI_Irecv(&halo, 1, MPI_DOUBLE, left, 0, WORLD, &request);
  for (int t = 0; t < STEPS; t++) {
    MPI_Send(u + cells, 1, MPI_DOUBLE, right, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    u[0] = halo;
    MPI_Irecv(&halo, 1, MPI_DOUBLE, left, 0, WORLD, &request);
    advance(u, next, 0.2);
    memcpy(u + 1, next + 1, cells * sizeof *u);
  }
  MPI_Send(u + 1, 1, MPI_DOUBLE, right, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return halo * finish_with(u, next);
}

// The first rank serves the others, in whatever order they ask.
static double served(const double *x, int n) {
  double *u = spread(x, n), *next = spread(x, n), passing[2];
  if (!rank) {
    for (int t = 0; t < STEPS * (ranks - 1); t++) {
      MPI_Status status;
      MPI_Recv(passing, 2, MPI_DOUBLE, MPI_ANY_SOURCE, 0, WORLD, &status);
      passing[0] *= sin(passing[1] * x[0]);
      MPI_Send(passing, 1, MPI_DOUBLE, status.MPI_SOURCE, 0, WORLD);
    }
  }
  for (int t = 0; rank && t < STEPS; t++) {
    MPI_Sendrecv(u + 1, 2, MPI_DOUBLE, 0, 0, u, 1, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    advance(u, next, 0.2);
    memcpy(u + 1, next + 1, cells * sizeof *u);
  }
  return finish_with(u, next);
}

#define ALL(X) X(halos) X(adaptive) X(ahead) X(served)
ALL(DEFINE_CHECK)

static double reserved_megabytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return (double)(heap.arena + heap.hblkhd) / (1 << 20);
}

// A message that was sent again would still be waiting, and a whole tape, of at least 9 MB for
// each loop, would be kept for reuse.
int main(void) {
  int is_waiting = 0;
  start();
  double before = reserved_megabytes();
  cells = rank == 1 ? 8000 : 10;
  ALL(CALL_CHECK)
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &is_waiting, MPI_STATUS_IGNORE);
  check_int("a message is left", is_waiting, 0);
  check_int("the tape is small", reserved_megabytes() - before < 8, 1);
  return finish();
}
