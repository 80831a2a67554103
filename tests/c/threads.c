// Threads each ask for gradients, and finish tapes that the main thread began. None leaks its tape.
// RUN: %cotan_cc -O2 -pthread -DSUBJECT=in_workspace %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -pthread -DSUBJECT=on_heap %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -pthread -DSUBJECT=in_global %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -pthread -fsanitize=address -DSUBJECT=by_recursion %s -o %t -lm && %t
#include <cotan/cotan.h>
#include <pthread.h>

#include "Inputs/subjects.h"

enum { THREADS = 4, ROUNDS = 2000 };

typedef struct {
  double x[N], dx[N], work[N];
  void *tape;
  pthread_t thread;
} job;

static void *run(void *argument) {
  job *j = argument;
  for (int round = 1; round < ROUNDS; round++)
    cotan_grad(SUBJECT, cotan_dup(j->x, j->dx), j->work, N);
  cotan_vjp_end(j->tape, NULL, SUBJECT, cotan_dup(j->x, j->dx), j->work, N);
  return NULL;
}

int main(void) {
  job jobs[THREADS];
  for (job *j = jobs; j < jobs + THREADS; j++) {
    *j = (job){.x = {0.5, -1.5, (double)(j - jobs), 0.75}};
    cotan_vjp_begin(&j->tape, SUBJECT, cotan_dup(j->x, j->dx), j->work, N);
    if (pthread_create(&j->thread, NULL, run, j)) return 1;
  }
  for (job *j = jobs; j < jobs + THREADS; j++) {
    if (pthread_join(j->thread, NULL)) return 1;
    for (int i = 0; i < N; i++)
      check_close("dx", j->dx[i], ROUNDS * derivative(j->x, 1, &i), TOL_EXACT);
  }
  return check_done();
}
