// Each of these loops would tape over 150 MB. A budget of 4 MB holds, set at build or at run time.
// RUN: %cotan_cc -O2 --cotan-tape-budget=4M %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && env COTAN_TAPE_BUDGET=4M %t
// RUN: env COTAN_TAPE_BUDGET=lots not %t 2>&1 | FileCheck %s --check-prefix=RUNNING
// RUN: not %cotan_cc --cotan-tape-budget=12 %s -o %t -lm 2>&1 | FileCheck %s --check-prefix=LINKING
// RUNNING: error: COTAN_TAPE_BUDGET must be a whole number and K, M or G
// LINKING: error: the tape budget must be a whole number and K, M or G, such as 64M, not '12'
#include <cotan/cotan.h>
#include <string.h>

#include "check.h"

enum { N = 1000, STEPS = 20000 };

static double decay(double *u, double rate) {
  for (int t = 0; t < STEPS; t++)
    for (int i = 0; i < N; i++) u[i] *= 1 - rate;
  return u[7];
}

static double shuffled_decay(double *u, double rate) {
  cotan_checkpoint(u, N * sizeof *u);
  for (int t = 0; t < STEPS; t++)
    for (int i = 0; i < N; i++) u[i * 7 % N] *= 1 - rate;
  return u[7];
}

// Its snapshots are so large that replays must nest.
static double large_state(double rate, int n) {
  double *u = malloc(n * sizeof *u), *next = malloc(n * sizeof *next);
  for (int i = 0; i < n; i++) u[i] = next[i] = 1;
  for (int t = 0; t < STEPS / 4; t++) {
    for (int i = 0; i < n; i++) next[i] = u[i] * (1 - rate);
    double *swap = u;
    u = next;
    next = swap;
  }
  double result = u[7];
  free(u);
  free(next);
  return result;
}

static double until_small(double rate) {
  double u = 1;
  for (long t = 0; u > 0.5; t++) u *= 1 - rate;
  return u;
}

static double sum_of_terms(double a, int n) {
  double *scratch = malloc(n * sizeof *scratch), total = 0;
  for (int t = 0; t < STEPS; t++) {
    for (int i = 0; i < n; i++) scratch[i] = a * i;
    for (int i = 0; i < n; i++) total += scratch[i] * scratch[i];
  }
  free(scratch);
  return total;
}

static double peak_megabytes(void) {
  FILE *status = fopen("/proc/self/status", "r");
  char line[256];
  double kilobytes = NAN;
  while (status && fgets(line, sizeof line, status))
    if (!strncmp(line, "VmHWM:", 6)) kilobytes = strtod(line + 6, NULL);
  if (status) (void)fclose(status);
  return kilobytes / 1024;
}

int main(void) {
  static double u[N], du[N];
  for (int i = 0; i < N; i++) u[i] = 1;
  double d = 0, rate = 1e-5;
  cotan_grad(decay, cotan_dup(u, du), cotan_wrt(rate, &d));
  check_close("decay", d, -STEPS * pow(1 - rate, STEPS - 1), 1e-9);
  check_close("state", u[3], pow(1 - rate, STEPS), 1e-9);

  for (int i = 0; i < N; i++) u[i] = 1, du[i] = d = 0;
  cotan_grad(shuffled_decay, cotan_dup(u, du), cotan_wrt(rate, &d));
  check_close("shuffled_decay", d, -STEPS * pow(1 - rate, STEPS - 1), 1e-9);

  d = 0;
  cotan_grad(large_state, cotan_wrt(rate, &d), 16 * N);
  check_close("large_state", d, -0.25 * STEPS * pow(1 - rate, (0.25 * STEPS) - 1), 1e-9);

  d = 0, rate = 0x1p-24;
  double end = cotan_grad(until_small, cotan_wrt(rate, &d));
  check_close("until_small", d, -round(log(end) / log1p(-rate)) * end / (1 - rate), 1e-9);

  d = 0;
  cotan_grad(sum_of_terms, cotan_wrt(0.5, &d), N);
  check_close("sum_of_terms", d, (double)STEPS * (N - 1) * N * (2 * N - 1) / 6, 1e-9);

  if (!(peak_megabytes() < 10)) return printf("peak of %.1f MB\n", peak_megabytes()), 1;
  return check_done();
}
