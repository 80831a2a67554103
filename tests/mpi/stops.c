// What only the running program knows stops it, with the line.
// REQUIRES: mpi
// RUN: %cotan_cc -O2 %s -o %t %mpi_flags
// RUN: for case in PRODUCT BYTES INTEGERS OPEN MODES; do \
// RUN:   not %mpirun 2 %t $case 2>&1 | FileCheck %s --check-prefix=$case || exit; done
#include <cotan/cotan.h>
#include <mpi.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

static double product(double x) {
  double all = 0;
  // PRODUCT: :[[#@LINE+1]]:{{.*}} error: this reduction has no derivative; use MPI_SUM
  MPI_Allreduce(&x, &all, 1, MPI_DOUBLE, MPI_PROD, WORLD);
  return all;
}

static double broadcast(double x, int count, MPI_Datatype type) {
  // BYTES: :[[#@LINE+2]]:{{.*}} error: this buffer carries derivatives, and its datatype hides them
  // INTEGERS: :[[#@LINE+1]]:{{.*}} error: this buffer carries derivatives, and its datatype hides them
  MPI_Bcast(&x, count, type, 0, WORLD);
  return x * x;
}

static double left_open(double x, MPI_Request *request) {
  static double later;
  // OPEN: :[[#@LINE+1]]:{{.*}} error: the request of this call is still open
  MPI_Irecv(&later, 1, MPI_DOUBLE, 0, 0, WORLD, request);
  return x;
}

static double swapped(double x, int other) {
  double y[4] = {x};
  // MODES: :[[#@LINE+1]]:{{.*}} error: this message comes from a derivative of another mode or width
  MPI_Sendrecv(y, 1, MPI_DOUBLE, other, 0, y + 1, 3, MPI_DOUBLE, other, 0, WORLD,
               MPI_STATUS_IGNORE);
  return y[1];
}

int main(int argc, char **argv) {
  int rank;
  double dx = 0, tangent;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  int as_bytes = !strcmp(argv[1], "BYTES");
  if (!strcmp(argv[1], "PRODUCT")) cotan_grad(product, cotan_wrt(2.0, &dx));
  else if (!strcmp(argv[1], "OPEN")) cotan_grad(left_open, cotan_wrt(2.0, &dx), &request);
  else if (strcmp(argv[1], "MODES") != 0)
    cotan_grad(broadcast, cotan_wrt(2.0, &dx), as_bytes ? 8 : 2, as_bytes ? MPI_BYTE : MPI_INT);
  else if (rank) cotan_grad(swapped, cotan_wrt(2.0, &dx), 0);
  else cotan_jvp(&tangent, swapped, cotan_wrt(2.0, &dx), 1);
  return MPI_Finalize();
}
