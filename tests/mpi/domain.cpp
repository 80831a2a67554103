// MPI as applications use it: behind classes, with threads, in groups, and with long messages.
// REQUIRES: mpi, openmp
// RUN: %cotan_cxx -O2 -fopenmp -DOMPI_SKIP_MPICXX %s -o %t %mpi_flags 2>&1 | count 0
// RUN: env OMP_NUM_THREADS=2 %mpirun 3 %t
#include <memory>
#include <vector>

#include "Inputs/ranks.h"

struct channel {
  virtual ~channel() = default;
  virtual void start(const std::vector<double> &) {}
  virtual void finish() {}
  std::vector<double> arrived;
  MPI_Request requests[2];
};

// Its messages are too long to leave before they are received.
struct halo : channel {
  NOINLINE void start(const std::vector<double> &u) override {
    arrived.resize(u.size());
    MPI_Irecv(arrived.data(), (int)u.size(), MPI_DOUBLE, left, 0, WORLD, requests);
    MPI_Isend(u.data(), (int)u.size(), MPI_DOUBLE, right, 0, WORLD, requests + 1);
  }
  NOINLINE void finish() override { MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); }
};

// No derivative may call this one, and none does.
struct persistent : channel {
  void finish() override { MPI_Startall(0, nullptr); }
};

static bool is_persistent;

static double hybrid(const double *x, int n) {
  std::vector<double> u(2000 * n);
  std::unique_ptr<channel> c(is_persistent ? (channel *)new persistent : new halo);
  for (size_t i = 0; i < u.size(); i++) u[i] = x[i % n];
  for (int t = 0; t < n / 6; t++) {
    c->start(u);
    c->finish();
#pragma omp parallel for
    for (size_t i = 0; i < u.size(); i++) u[i] = sin(u[i] + c->arrived[u.size() - 1 - i]);
  }
  return u[5] * u.back();
}

static MPI_Comm some;  // null on the first rank

static double outsider(const double *x, int n) {
  double sum = x[0] * x[n - 1];
  int place = 0;
  if (some != MPI_COMM_NULL) MPI_Comm_rank(some, &place);
  if (some != MPI_COMM_NULL) MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, some);
  return sin(sum) * (place + 1);
}

static double tree(double own, int step) {
  double other = 1;
  if (step >= ranks) return own;
  if (rank & step) return MPI_Send(&own, 1, MPI_DOUBLE, rank - step, 0, WORLD), 0;
  if (rank + step < ranks)
    MPI_Recv(&other, 1, MPI_DOUBLE, rank + step, 0, WORLD, MPI_STATUS_IGNORE);
  return sin(tree(own * other, 2 * step)) + own;
}
static double recursive(const double *x, int n) { return tree(x[0] * x[n - 1], 1); }

#define ALL(X) X(hybrid) X(outsider) X(recursive)
ALL(DEFINE_CHECK)

int main(int argc, char **) {
  is_persistent = argc > 1;
  start();
  MPI_Comm_split(WORLD, rank ? 0 : MPI_UNDEFINED, 0, &some);
  ALL(CALL_CHECK)
  return finish();
}
