// ThreadSanitizer finds no race in reverse sweeps whose threads share adjoints in each of the ways.
// It does find one that a rule plants there, and that rule shows that two threads run at once.
// REQUIRES: openmp
// RUN: %cotan_cc -O2 -g -fopenmp -fsanitize=thread %s -o %t -lm 2>&1 | count 0
// RUN: env TSAN_OPTIONS=ignore_noninstrumented_modules=1 %t
// RUN: env TSAN_OPTIONS=ignore_noninstrumented_modules=1 not %t plant 2>&1 | FileCheck %s
#include <cotan/cotan.h>
#include <omp.h>
#include <stdatomic.h>
#include <unistd.h>

#include "check.h"

enum { N = 64, MOST_NAPS = 60000 };

// Private sums for x[0] and the neighbours, atomic additions through the table, and neither for y.
static double shared(const double *x, const int *table, int n) {
  double y[N], sum = 0;
#pragma omp parallel for
  for (int i = 1; i < n; i++) y[i] = x[0] * x[i - 1] * x[i];
#pragma omp parallel for reduction(+ : sum)
  for (int i = 1; i < n; i++) sum += y[i] + x[table[i]];
  return sum;
}

static void check_shared(void) {
  double x[N], dx[N] = {0}, wanted[N] = {0};
  int table[N];
  for (int i = 0; i < N; i++) x[i] = sin(i + 1), table[i] = i % 3;
  for (int i = 1; i < N; i++) {
    wanted[0] += x[i - 1] * x[i];
    wanted[i - 1] += x[0] * x[i];
    wanted[i] += x[0] * x[i - 1];
    wanted[table[i]] += 1;
  }
  cotan_grad(shared, cotan_dup(x, dx), table, N);
  check_array("shared", dx, wanted, N, TOL_EXACT);
}

static int plants, planted;
static atomic_int present, met;

static NOINLINE double square(double x) { return x * x; }

// Relaxed atomics order nothing, so they hide no race.
static double square_reverse(double x, double seed) {
  atomic_fetch_add_explicit(&present, 1, memory_order_relaxed);
  for (int nap = 0; nap < MOST_NAPS; nap++) {
    if (atomic_load_explicit(&present, memory_order_relaxed) == 2) break;
    usleep(1000);
  }
  atomic_fetch_add_explicit(&met, atomic_load_explicit(&present, memory_order_relaxed),
                            memory_order_relaxed);
  // CHECK: ThreadSanitizer: data race
  // CHECK: races.c:[[#@LINE+1]]
  if (plants) planted += 1;
  return 2 * x * seed;
}
COTAN_REVERSE_RULE(square, NULL, square_reverse);

static double squares(const double *x, int n) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(2)
  for (int i = 0; i < n; i++) sum += square(x[i]);
  return sum;
}

int main(int argc, char **argv) {
  (void)argv;
  plants = argc > 1;
  for (int threads = 2; threads <= 4; threads++) {
    omp_set_num_threads(threads);
    check_shared();
  }
  double x[] = {3, 5}, dx[2] = {0};
  cotan_grad(squares, cotan_dup(x, dx), 2);
  check_array("squares", dx, (double[]){6, 10}, 2, TOL_EXACT);
  check_int("each thread met the other", met, 4);
  return check_done() + (planted < 0);
}
