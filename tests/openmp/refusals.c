// What a region may not do is an error with its line, and a region without derivatives may do it.
// REQUIRES: openmp
// RUN: not %cotan_cc -O2 -fopenmp %s -o %t 2>&1 | FileCheck %s --implicit-check-not=error:
#include <cotan/cotan.h>
#include <omp.h>
#include <pthread.h>

static double tasks(double *x) {
  // CHECK-DAG: refusals.c:[[#@LINE+1]]:{{.*}} error: {{.*}} it uses tasks; use a parallel loop
#pragma omp parallel
#pragma omp single
#pragma omp task
  x[0] *= x[1];
  return x[0];
}

static double lone_task(double *x) {
  // CHECK-DAG: refusals.c:[[#@LINE+1]]:{{.*}} error: {{.*}} this construct of OpenMP
#pragma omp task
  x[0] *= x[1];
#pragma omp taskwait
  return x[0];
}

static double own;
#pragma omp threadprivate(own)

static double thread_private(double *x) {
  // CHECK-DAG: refusals.c:[[#@LINE+1]]:{{.*}} error: {{.*}} a threadprivate or thread-local variable
#pragma omp parallel
  own = x[0];
  return own;
}

static double cancelled(double *x) {
  // CHECK-DAG: refusals.c:[[#@LINE+1]]:{{.*}} error: {{.*}} it uses cancellation
#pragma omp parallel
#pragma omp for
  for (int i = 0; i < 2; i++) {
    x[i] *= x[i];
#pragma omp cancel for if (x[i] > 1)
  }
  return x[0];
}

static double wavefront(double *x) {
  // CHECK-DAG: refusals.c:[[#@LINE+1]]:{{.*}} error: {{.*}} an ordered loop with dependences
#pragma omp parallel for ordered(1)
  for (int i = 1; i < 2; i++) {
#pragma omp ordered depend(sink : i - 1)
    x[i] *= x[i - 1];
#pragma omp ordered depend(source)
  }
  return x[1];
}

static double league(double *x) {
  // CHECK-DAG: refusals.c:[[#@LINE+1]]:{{.*}} error: {{.*}} this construct of OpenMP
#pragma omp teams distribute
  for (int i = 0; i < 2; i++) x[i] *= x[i];
  return x[1];
}

static double read_write_lock(double *x, pthread_rwlock_t *lock) {
  // CHECK-DAG: refusals.c:[[#@LINE+1]]:{{.*}} error: {{.*}} a way to synchronize that cotan cannot
#pragma omp parallel
  {
    pthread_rwlock_wrlock(lock);
    x[0] = (x[0] * x[1]) + omp_get_thread_num();
    pthread_rwlock_unlock(lock);
  }
  return x[0];
}

static double depth(int n) { return n ? depth(n - 1) * depth(n / 2) : omp_get_thread_num(); }

static double recursive(double *x, int n) {
  // CHECK-DAG: refusals.c:[[#@LINE+1]]:{{.*}} error: {{.*}} in a function that is recursive
#pragma omp parallel
  x[omp_get_thread_num()] *= depth(n);
  return x[0];
}

static short place(short offset) { return (short)(offset + omp_get_thread_num()); }

static double indirect(double *x, short (*find)(short)) {
  // CHECK-DAG: refusals.c:[[#@LINE+1]]:{{.*}} error: {{.*}} through a pointer; call that directly
#pragma omp parallel
  x[find(0)] *= 2;
  return x[0];
}

static double ancestor(double *x) {
  // CHECK-DAG: refusals.c:[[#@LINE+1]]:{{.*}} error: {{.*}} the threads of outer teams; pass their
#pragma omp parallel
  x[omp_get_ancestor_thread_num(1)] *= 2;
  return x[0];
}

// Nothing here is Open MPI's, so this call gets no model although its signature fits.
int MPI_Wait(void *, void *);

static double other_mpi(double *x) {
  // CHECK-DAG: refusals.c:[[#@LINE+1]]:{{.*}} error: {{.*}} only through the calls of Open MPI
  MPI_Wait(x, x);
  return x[0];
}

static double constant_tasks(double *x) {
  int count = 0;
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < 3; i++) {
#pragma omp task shared(count)
#pragma omp atomic
    count++;
  }
  return x[0] * count;
}

int main(void) {
  double x[2] = {1, 2}, dx[2] = {0};
  cotan_grad(tasks, cotan_dup(x, dx));
  cotan_grad(lone_task, cotan_dup(x, dx));
  cotan_grad(thread_private, cotan_dup(x, dx));
  cotan_grad(cancelled, cotan_dup(x, dx));
  cotan_grad(wavefront, cotan_dup(x, dx));
  cotan_grad(league, cotan_dup(x, dx));
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  cotan_grad(read_write_lock, cotan_dup(x, dx), &lock);
  short (*volatile find)(short) = place;
  cotan_grad(recursive, cotan_dup(x, dx), 3);
  cotan_grad(indirect, cotan_dup(x, dx), find);
  cotan_grad(ancestor, cotan_dup(x, dx));
  cotan_grad(other_mpi, cotan_dup(x, dx));
  cotan_grad(constant_tasks, cotan_dup(x, dx));
}
