// Messages from one rank to another.
// REQUIRES: mpi
// RUN: %cotan_cc -O2 %s -o %t -lm %mpi_flags && %mpirun 3 %t
#include <stddef.h>

#include "Inputs/ranks.h"

static double dot(const double *a, const double *b, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * sin(b[i]);
  return sum;
}

// The ends of the line talk to nobody, and keep what their buffers held.
static double pipeline(const double *x, int n) {
  double y[N];
  for (int i = 0; i < n; i++) y[i] = x[i] * x[0];
  MPI_Recv(y, n, MPI_DOUBLE, rank ? left : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < n; i++) y[i] *= x[i];
  MPI_Ssend(y, n, MPI_DOUBLE, right ? right : MPI_PROC_NULL, 0, WORLD);
  return dot(y, x, n);
}

static double ring(const double *x, int n) {
  double y[N];
  MPI_Sendrecv(x, n, MPI_DOUBLE, right, 1, y, n, MPI_DOUBLE, left, 1, WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < n; i++) y[i] *= x[i];
  MPI_Sendrecv_replace(y, n, MPI_DOUBLE, right, 1, left, 1, WORLD, MPI_STATUS_IGNORE);
  return dot(y, x, n);
}

// Equal tags, and waits in another order than the posts.
static double overlapped(const double *x, int n) {
  double first[4], second[4];
  MPI_Request requests[4];
  MPI_Irecv(first, 4, MPI_DOUBLE, left, 0, WORLD, requests);
  MPI_Irecv(second, 4, MPI_DOUBLE, left, 0, WORLD, requests + 1);
  MPI_Isend(x, 4, MPI_DOUBLE, right, 0, WORLD, requests + 2);
  MPI_Isend(x + 4, 4, MPI_DOUBLE, right, 0, WORLD, requests + 3);
  double own = dot(x, x, n);
  MPI_Wait(requests + 1, MPI_STATUS_IGNORE);
  own *= dot(second, x, 4);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  return own + dot(first, second, 4);
}

static double other_sends(const double *x, int n) {
  double y[4][3];
  MPI_Request requests[6];
  for (int i = 0; i < 3; i++) MPI_Irecv(y[i], 3, MPI_DOUBLE, left, i, WORLD, requests + i);
  MPI_Barrier(WORLD);
  MPI_Irsend(x, 3, MPI_DOUBLE, right, 0, WORLD, requests + 3);
  MPI_Ibsend(x + 3, 3, MPI_DOUBLE, right, 1, WORLD, requests + 4);
  MPI_Bsend(x + 6, 3, MPI_DOUBLE, right, 2, WORLD);
  MPI_Issend(x + n - 3, 3, MPI_DOUBLE, right, 3, WORLD, requests + 5);
  int is_early = 0;  // no rank has begun that receive before the barrier
  MPI_Test(requests + 5, &is_early, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
  MPI_Recv(y[3], 3, MPI_DOUBLE, left, 3, WORLD, MPI_STATUS_IGNORE);
  MPI_Waitall(6, requests, MPI_STATUSES_IGNORE);
  return (dot(y[0], y[1], 3) * dot(y[2], y[3], 3)) + is_early;
}

static double whichever(const double *x, int n) {
  double y[2][3], sum = 0;
  MPI_Request requests[2], sent;
  int which = 0, done = 0;
  MPI_Irecv(y[0], 3, MPI_DOUBLE, left, 0, WORLD, requests);
  MPI_Irecv(y[1], 3, MPI_DOUBLE, right, 1, WORLD, requests + 1);
  MPI_Isend(x + n - 3, 3, MPI_DOUBLE, left, 1, WORLD, &sent);
  MPI_Send(x, 3, MPI_DOUBLE, right, 0, WORLD);
  for (int i = 0; i < 2; i++) {
    MPI_Waitany(2, requests, &which, MPI_STATUS_IGNORE);
    sum += dot(y[which], x + which, 3);
  }
  while (!done) MPI_Test(&sent, &done, MPI_STATUS_IGNORE);
  return sum;
}

static MPI_Datatype scattered_type;  // the complex numbers 2 and 0

static double polling(const double *x, int n) {
  double y[3][4];
  MPI_Request receives[3], sends[3];
  int flag = 0, done = 0, which = 0;
  for (int i = 0; i < 3; i++)
    MPI_Isend(x + n - 6 - i, 1, scattered_type, right, i, WORLD, sends + i);
  while (!flag) MPI_Iprobe(left, 2, WORLD, &flag, MPI_STATUS_IGNORE);
  for (int i = 0; i < 3; i++)
    MPI_Irecv(y[i], 2, MPI_C_DOUBLE_COMPLEX, left, i, WORLD, receives + i);
  do MPI_Testany(3, receives, &which, &flag, MPI_STATUS_IGNORE);
  while (!flag);
  for (int indices[3]; done != MPI_UNDEFINED;)
    MPI_Waitsome(3, receives, &done, indices, MPI_STATUSES_IGNORE);
  do MPI_Testall(3, sends, &flag, MPI_STATUSES_IGNORE);
  while (!flag);
  return dot(y[0], y[1], 4) * dot(y[2], x, 4);
}

// Workers are in their reverse sweeps while the first rank still listens to anybody.
static double any_source(const double *x, int n) {
  double y[N], sum = 0;
  if (rank) {
    MPI_Recv(y, n, MPI_DOUBLE, 0, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < n; i++) y[i] *= x[i];
    MPI_Send(y, rank + 2, MPI_DOUBLE, 0, rank, WORLD);
    return 0;
  }
  for (int r = 1; r < ranks; r++) MPI_Send(x, n, MPI_DOUBLE, r, r, WORLD);
  for (int r = 1; r < ranks; r++) {
    MPI_Status status;
    int count = 0;
    MPI_Recv(y, n, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    sum += dot(y, x + status.MPI_SOURCE, count) * status.MPI_TAG;
  }
  return sum;
}

static double probed(const double *x, int n) {
  MPI_Request request;
  MPI_Status status;
  int count = 0;
  MPI_Isend(x, n - rank, MPI_DOUBLE, right, 5, WORLD, &request);
  MPI_Probe(MPI_ANY_SOURCE, 5, WORLD, &status);
  MPI_Get_count(&status, MPI_DOUBLE, &count);
  double *y = malloc(count * sizeof *y);
  MPI_Recv(y, count, MPI_DOUBLE, status.MPI_SOURCE, 5, WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  double sum = dot(y, x, count);
  free(y);
  return sum;
}

// Constants overwrite numbers with derivatives, and integers travel beside both.
static double constants(const double *x, int n) {
  const double fixed[2] = {2, 3};
  double y[3] = {x[0], x[1], x[2]};
  int count = 0, own = n - rank;
  MPI_Sendrecv(fixed, 2, MPI_DOUBLE, right, 0, y, 3, MPI_DOUBLE, left, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(&own, 1, MPI_INT, right, 0, &count, 1, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE);
  return dot(y, x, 3) * count;
}

static double column(const double *x, int n) {
  double grid[3][4];
  MPI_Datatype type, block;
  for (int i = 0; i < n; i++) grid[i / 4][i % 4] = x[i] * x[i];
  MPI_Type_vector(3, 1, 4, MPI_DOUBLE, &type);
  MPI_Type_create_subarray(2, (int[]){3, 4}, (int[]){3, 1}, (int[]){0, 2}, MPI_ORDER_C, MPI_DOUBLE,
                           &block);
  MPI_Type_commit(&type);
  MPI_Type_commit(&block);
  MPI_Sendrecv(grid, 1, block, right, 0, &grid[0][1], 1, type, left, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Type_free(&type);
  MPI_Type_free(&block);
  return dot(grid[0], x, 4) * dot(grid[1], grid[2], 4);
}

typedef struct {
  int kind;
  double position[2];
} particle;
static MPI_Datatype particle_type;

static double particles(const double *x, int n) {
  particle own[2] = {{rank, {x[0], x[1] * x[2]}}, {n, {x[3], x[4]}}}, other[2];
  MPI_Sendrecv(own, 2, particle_type, right, 0, other, 2, particle_type, left, 0, WORLD,
               MPI_STATUS_IGNORE);
  return (other[0].kind + 1) * dot(other[0].position, other[1].position, 2) * x[other[1].kind - 1];
}

static double workspace[N];
static double through(const double *x, double *buffer, int n) {
  MPI_Request request;
  MPI_Irecv(buffer, n, MPI_DOUBLE, left, 0, WORLD, &request);
  MPI_Send(x, n, MPI_DOUBLE, right, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return dot(buffer, x, n);
}
static double global(const double *x, int n) { return through(x, workspace, n); }

// The buffer has no shadow.
static double reverse_constant(const double *x, double *dx, int n) {
  double buffer[N];
  return cotan_grad(through, cotan_dup(x, dx), buffer, n);
}
static double forward_constant(const double *x, double *dx, int n) {
  double buffer[N], tangent = 0;
  cotan_jvp(&tangent, through, cotan_dup(x, dx), buffer, n);
  return tangent;
}

// clang-format off
#define ALL(X) \
  X(pipeline) X(ring) X(overlapped) X(whichever) X(any_source) X(probed) X(constants) \
  X(column) X(particles) X(global) X(other_sends) X(polling)
// clang-format on
ALL(DEFINE_CHECK)

int main(void) {
  static char outgoing[1 << 12];
  start();
  MPI_Buffer_attach(outgoing, sizeof outgoing);
  MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){0, offsetof(particle, position)},
                         (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &particle_type);
  MPI_Type_commit(&particle_type);
  MPI_Type_indexed(2, (int[]){1, 1}, (int[]){2, 0}, MPI_C_DOUBLE_COMPLEX, &scattered_type);
  MPI_Type_commit(&scattered_type);
  ALL(CALL_CHECK)
  check_ranks("constant", global, reverse_constant, forward_constant);
  return finish();
}
