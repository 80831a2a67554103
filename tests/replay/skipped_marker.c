// A cotan_checkpoint counts only if it runs whenever the loop writes through its pointer.
// RUN: %cotan_cc -O2 %s -o %t -lm 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: env COTAN_TAPE_BUDGET=1K %t
#include <cotan/cotan.h>
#include <string.h>

#include "check.h"

enum { N = 8, STEPS = 200 };

static void run(double *u, int n, double rate) {
  for (int t = 0; t < STEPS; t++)
    for (int i = 0; i < n; i++) u[i * 3 % n] += rate * sin(u[(i + 1) % n]);
}

static double sometimes(double *u, int n, double rate) {
  // CHECK: skipped_marker.c:[[@LINE+1]]:{{.*}}warning: no loop after this is checkpointed
  if (n > 100) cotan_checkpoint(u, n * sizeof *u);
  run(u, n, rate);
  return u[0];
}

static double where_needed(double *given, int n, double rate) {
  double *u = given;
  if (n % 2) u = memcpy(malloc(n * sizeof *u), given, n * sizeof *u);
  else cotan_checkpoint(given, n * sizeof *u);
  run(u, n, rate);
  double first = u[0];
  if (u != given) free(u);
  return first;
}

#define CHECK(f, n)                                                                  \
  do {                                                                               \
    double u[N] = {1}, v[N] = {1}, du[N] = {0}, dv[N] = {0}, got = 0, one = 1, want; \
    cotan_grad(f, cotan_dup(u, du), n, cotan_wrt(0.01, &got));                       \
    cotan_jvp(&want, f, cotan_dup(v, dv), n, cotan_wrt(0.01, &one));                 \
    check_close(#f, got, want, TOL_EXACT);                                           \
    check_array(#f " state", u, v, N, TOL_EXACT);                                    \
  } while (0)

int main(void) {
  for (volatile int n = N - 1; n <= N; n++) {
    CHECK(sometimes, n);
    CHECK(where_needed, n);
  }
  return check_done();
}
