// Barriers, and the constructs that let one thread through at a time.
// REQUIRES: openmp
// RUN: %cotan_cc -O2 -fopenmp %s -o %t -lm 2>&1 | count 0 && %t
#include "Inputs/teams.h"

static double atomic_sums(const double *x, int n) {
  double sum = 0, bins[4] = {0};
  int count = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    sum += x[i] * x[0];
#pragma omp atomic
    bins[(int)(x[i] * 3) % 4] -= x[i] * x[i];
#pragma omp atomic
    count++;
  }
  return (sum * bins[1]) + (bins[2] * bins[3] / count);
}

static double atomic_updates(const double *x, int n) {
  double product = 1, kept[N], flag = 0, sum = 0;
  int used = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    int slot;
#pragma omp atomic
    product *= x[i];
#pragma omp atomic capture
    slot = used++;
    kept[slot] = x[i] * x[i];
    if (i == 7) {
#pragma omp atomic write
      flag = x[i] * x[2];
    }
  }
  for (int i = 0; i < used; i++) sum += sin(kept[i]);
  return (product * flag) + sum;
}

static double critical(const double *x, int n) {
  double product = 1, best = 0;
#pragma omp parallel
  {
    double own = 0;
#pragma omp for
    for (int i = 0; i < n; i++) {
      own = fmax(own, x[i] * x[3]);
#pragma omp critical(product)
      product *= x[i] + x[0];
    }
#pragma omp critical
    if (own > best) best = own;
  }
  return log(product) * best;
}

static double locked(const double *x, int n) {
  double sum = 0;
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    omp_set_lock(&lock);
    sum += x[i] * x[1];
    omp_unset_lock(&lock);
  }
  omp_destroy_lock(&lock);
  return sum;
}

static double ordered(const double *x, int n) {
  double state = 0;
#pragma omp parallel for ordered schedule(dynamic)
  for (int i = 0; i < n; i++) {
    double term = exp(-x[i]);
#pragma omp ordered
    state = sin(state) + term;
  }
  return state;
}

static double neighbours(const double *x, int n) {
  double slots[8] = {0}, results[8] = {0}, sum = 0;
#pragma omp parallel
  {
    int own = omp_get_thread_num(), all = omp_get_num_threads();
    double value = x[own], history[n];
    for (int round = 0; round < n / 2; round++) {
      history[round] = slots[own] = value * x[round];
#pragma omp barrier
      value = sin(slots[(own + 1) % all]) + (0.3 * history[round / 2]);
#pragma omp barrier
    }
    results[own] = value;
  }
  for (int i = 0; i < 8; i++) sum += results[i] * (i + 1);
  return sum;
}

static double one_thread(const double *x, int n) {
  double shared = 0, first = 0, second = 0, sum = 0;
#pragma omp parallel
  {
    double copied = 0;
#pragma omp single
    shared = x[0] * x[1];
#pragma omp single copyprivate(copied)
    copied = shared * x[2];
#pragma omp master
    shared += x[4];
#pragma omp sections
    {
#pragma omp section
      first = copied * x[5];
#pragma omp section
      second = cos(copied);
    }
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += x[i] * (first + second + shared) * copied;
  }
  return sum;
}

static NOINLINE void smooth(const double *from, double *to, int n) {
#pragma omp for
  for (int i = 0; i < n; i++) to[i] = (0.6 * from[i]) + (0.2 * sin(from[(i + 1) % n]));
}

// The loop's end is decided by what the threads share, and its work is shared out in a callee.
static double until_small(const double *x, int n) {
  double a[N], b[N], norm = 0;
  for (int i = 0; i < n; i++) a[i] = x[i];
#pragma omp parallel
  {
    double *from = a, *to = b;
    do {
      smooth(from, to, n);
#pragma omp single
      norm = 0;
#pragma omp for reduction(+ : norm)
      for (int i = 0; i < n; i++) norm += to[i] * to[i];
      double *old = from;
      from = to, to = old;
    } while (norm > 0.5);
  }
  smooth(a, b, n);
  return norm + b[3];
}

static double row(const double *x, int n, double scale) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += sin(x[i] * scale);
  return sum;
}

static double nested(const double *x, int n) {
  double sum = row(x, n, x[0]);
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += row(x, i, x[i]);
  return sum;
}

// clang-format off
#define ALL(X) \
  X(atomic_sums) X(atomic_updates) X(critical) X(locked) X(ordered) X(neighbours) \
  X(one_thread) X(until_small) X(nested)
// clang-format on
CHECK_TEAMS(ALL)
