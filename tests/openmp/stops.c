// What only the running program knows stops it, and a region that gives up its threads says so.
// REQUIRES: openmp
// RUN: %cotan_cc -O2 -fopenmp %s -o %t 2>&1 | FileCheck %s
// RUN: %t right
// RUN: for case in HELD ORPHAN; do not %t $case 2>&1 | FileCheck %s --check-prefix=$case || exit; done
// RUN: not %cotan_cc -O2 -fopenmp -DSPIN %s -o %t 2>&1 | FileCheck %s --check-prefix=SPIN
#include <cotan/cotan.h>
#include <omp.h>
#include <string.h>

#include "check.h"

static double in_workspace(const double *x, double *workspace, int n) {
  // CHECK: stops.c:[[#@LINE+1]]:{{.*}} warning: {{.*}} runs on one thread, since it uses a constant
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < n; i++) workspace[i] = x[i] * x[0];
  return workspace[0] + workspace[n - 1];
}

// HELD: error: cannot differentiate a thread that holds a lock across a barrier
static double handed_over(double x, omp_lock_t *lock) {
  double y = 0;
#pragma omp parallel num_threads(2)
  {
    int own = omp_get_thread_num();
    if (own) omp_set_lock(lock);
#pragma omp barrier
    if (!own) omp_set_lock(lock);
    y = own ? x : y * x;
    omp_unset_lock(lock);
  }
  return y;
}

static double share(double *x) {
  // ORPHAN: stops.c:[[#@LINE+1]]:{{.*}} error: this shares work with the threads of a parallel region
#pragma omp for nowait
  for (int i = 0; i < 2; i++) x[i] *= x[i];
  return 0;
}

#ifdef SPIN
double spins(double *x) {
  int is_ready = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
    x[0] *= x[1];
    __atomic_store_n(&is_ready, 1, __ATOMIC_RELEASE);
  } else {
    // SPIN: stops.c:[[#@LINE+1]]:{{.*}} error: cannot differentiate a thread that spins
    while (!__atomic_load_n(&is_ready, __ATOMIC_ACQUIRE)) continue;
    x[1] *= x[0];
  }
  return x[1];
}
#define share spins
#endif

int main(int argc, char **argv) {
  double x[] = {2, 3}, dx[2] = {0}, workspace[2];
  omp_lock_t lock;
  omp_init_lock(&lock);
  if (!strcmp(argv[argc - 1], "HELD")) cotan_grad(handed_over, cotan_wrt(x[0], dx), &lock);
  if (!strcmp(argv[argc - 1], "ORPHAN")) {
#pragma omp parallel num_threads(2)
    cotan_grad(share, cotan_dup(x, dx));
  }
  cotan_grad(in_workspace, cotan_dup(x, dx), workspace, 2);
  check_array("one thread", dx, (double[]){7, 2}, 2, TOL_EXACT);
  return check_done();
}
