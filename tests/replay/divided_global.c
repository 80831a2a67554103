// A replay leaves alone the parts of a global that other threads are using.
// RUN: %cotan_cc -O2 -pthread --cotan-print-after=differentiate %s -o %t -lm 2>%t.ir
// RUN: FileCheck %s --implicit-check-not=warning < %t.ir
// RUN: env COTAN_TAPE_BUDGET=1K %t
// CHECK: call @cotan_steps_create
// CHECK-NOT: call @cotan_steps_create
#include <cotan/cotan.h>
#include <pthread.h>

#include "check.h"

enum { N = 64, THREADS = 2, STEPS = 20000 };
static double work[THREADS][N], found[THREADS][2];

static inline __attribute__((always_inline)) double run(double *u, double rate) {
  for (int i = 0; i < N; i++) u[i] = 0.01 * i;
  for (int t = 0; t < STEPS; t++)
    for (int i = 0; i < N; i++) u[i * 3 % N] += 1e-4 * rate * u[(i + 1) % N] * (1 - u[i]);
  return u[5];
}

static double unmarked(double rate, long thread) { return run(work[thread], rate); }

static double marked(double rate, long thread) {
  double *u = work[thread];
  cotan_checkpoint(u, N * sizeof *u);
  return run(u, rate);
}

static void *differentiate(void *slot) {
  double *d = slot;
  long thread = (double (*)[2])slot - found;
  cotan_grad(unmarked, cotan_wrt(1.0, &d[0]), thread);
  cotan_grad(marked, cotan_wrt(1.0, &d[1]), thread);
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS];
  double one = 1, want;
  cotan_jvp(&want, unmarked, cotan_wrt(1.0, &one), 0);
  for (int i = 0; i < THREADS; i++)
    if (pthread_create(&threads[i], NULL, differentiate, found[i])) return 1;
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
    check_array("thread", found[i], (double[]){want, want}, 2, 1e-10);
  }
  return check_done();
}
