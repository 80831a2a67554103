// What only the running program knows stops it, with the line.
// REQUIRES: mpi
// RUN: %cotan_cc -O2 %s -o %t %mpi_flags
// RUN: for case in PRODUCT BYTES INTEGERS OPEN MODES PAIRS BOTTOM GROUPS PROBE; do \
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

static double paired(double x) {
  struct {
    short value;
    int rank;
  } pair = {1, 2};
  // PAIRS: :[[#@LINE+1]]:{{.*}} error: a derivative cannot send MPI_SHORT_INT; use MPI_2INT
  MPI_Bcast(&pair, 1, MPI_SHORT_INT, 0, WORLD);
  return x * pair.rank;
}

static double by_address(double *x, MPI_Datatype absolute) {
  // BOTTOM: :[[#@LINE+1]]:{{.*}} error: {{.*}} through MPI_BOTTOM; name the buffer itself
  MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, WORLD);
  return *x * *x;
}

static double across(double x, MPI_Comm groups) {
  double all = 0;
  // GROUPS: :[[#@LINE+1]]:{{.*}} error: {{.*}} a collective on an intercommunicator
  MPI_Allreduce(&x, &all, 1, MPI_DOUBLE, MPI_SUM, groups);
  return all;
}

// PROBE: error: a differentiated function probed for a message; it must also receive it
static double only_probes(double x, int other) {
  MPI_Send(&x, 1, MPI_DOUBLE, other, 0, WORLD);
  MPI_Probe(other, 0, WORLD, MPI_STATUS_IGNORE);
  return x;
}

int main(int argc, char **argv) {
  int rank;
  double dx = 0, tangent;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  double x = 2;
  MPI_Aint address;
  MPI_Datatype absolute;
  MPI_Get_address(&x, &address);
  MPI_Type_create_hindexed_block(1, 1, &address, MPI_DOUBLE, &absolute);
  MPI_Type_commit(&absolute);
  MPI_Comm groups;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 1 - rank, 0, &groups);
  int as_bytes = !strcmp(argv[1], "BYTES");
  if (!strcmp(argv[1], "PRODUCT")) cotan_grad(product, cotan_wrt(2.0, &dx));
  else if (!strcmp(argv[1], "OPEN")) cotan_grad(left_open, cotan_wrt(2.0, &dx), &request);
  else if (!strcmp(argv[1], "PAIRS")) cotan_grad(paired, cotan_wrt(2.0, &dx));
  else if (!strcmp(argv[1], "BOTTOM")) cotan_grad(by_address, cotan_dup(&x, &dx), absolute);
  else if (!strcmp(argv[1], "GROUPS")) cotan_grad(across, cotan_wrt(2.0, &dx), groups);
  else if (!strcmp(argv[1], "PROBE")) cotan_grad(only_probes, cotan_wrt(2.0, &dx), 1 - rank);
  else if (strcmp(argv[1], "MODES") != 0)
    cotan_grad(broadcast, cotan_wrt(2.0, &dx), as_bytes ? 8 : 2, as_bytes ? MPI_BYTE : MPI_INT);
  else if (rank) cotan_grad(swapped, cotan_wrt(2.0, &dx), 0);
  else cotan_jvp(&tangent, swapped, cotan_wrt(2.0, &dx), 1);
  return MPI_Finalize();
}
