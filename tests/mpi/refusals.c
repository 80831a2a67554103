// Other calls on numbers with derivatives are errors, even where only another rank uses the
// numbers.
// REQUIRES: mpi
// RUN: not %cotan_cc -O2 %s -o %t %mpi_flags 2>&1 | FileCheck %s
#include <cotan/cotan.h>
#include <mpi.h>

#define WORLD MPI_COMM_WORLD

static double others(double *x, const int *counts) {
  double y[4];
  MPI_Request request;
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} error: {{.*}}'MPI_Alltoall'{{.*}} only through the calls of Open
  MPI_Alltoall(x, 1, MPI_DOUBLE, y, 1, MPI_DOUBLE, WORLD);
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} error: {{.*}}'MPI_Iallreduce'
  MPI_Iallreduce(x, y + 1, 1, MPI_DOUBLE, MPI_SUM, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return y[0] * y[1] * counts[0];
}

static double only_gives(double *x) {
  double square = x[0] * x[0];
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} error: {{.*}}'MPI_Gatherv'
  MPI_Gatherv(&square, 1, MPI_DOUBLE, NULL, NULL, NULL, MPI_DOUBLE, 0, WORLD);
  return x[0];
}

static double hidden(double *x) {
  double squares[] = {x[0] * x[0], x[1] * x[1]}, cubes[] = {squares[0] * x[0], squares[1] * x[1]};
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} error: {{.*}} its datatype hides them
  MPI_Send(squares, sizeof squares, MPI_BYTE, 0, 0, WORLD);
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} error: {{.*}} its datatype hides them
  MPI_Send(cubes, 2, MPI_UINT64_T, 0, 0, WORLD);
  return x[0];
}

// The window may hold what another rank has computed.
static double fetched(double *x, MPI_Win window) {
  double remote = 0;
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} error: cannot differentiate a function that calls 'MPI_Get'
  MPI_Get(&remote, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, window);
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} error: cannot differentiate a function that calls 'MPI_Win_fence'
  MPI_Win_fence(0, window);
  return remote * x[0];
}

static double persistent(double *x, MPI_Request *request) {
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} error: cannot differentiate a function that calls 'MPI_Start'
  MPI_Start(request);
  return x[0];
}

void mpi_recv_f08_(double *);

static double from_fortran_2008(double *x) {
  double arrived = 0;
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} error: cannot differentiate a function that calls 'mpi_recv_f08_'
  mpi_recv_f08_(&arrived);
  return x[0] * arrived;
}

static double summed(double x) {
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} error: cannot differentiate the derivative of this MPI call again
  MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  return x * x;
}

static double slope(double x) {
  double dx = 0;
  cotan_grad(summed, cotan_wrt(x, &dx));
  return dx;
}

int main(void) {
  double x[4] = {0}, dx[4] = {0};
  int counts[4] = {0};
  MPI_Request request = MPI_REQUEST_NULL;
  cotan_grad(others, cotan_dup(x, dx), counts);
  cotan_grad(only_gives, cotan_dup(x, dx));
  cotan_grad(hidden, cotan_dup(x, dx));
  cotan_grad(fetched, cotan_dup(x, dx), MPI_WIN_NULL);
  cotan_grad(persistent, cotan_dup(x, dx), &request);
  cotan_grad(from_fortran_2008, cotan_dup(x, dx));
  cotan_grad(slope, cotan_wrt(1.0, dx));
}
