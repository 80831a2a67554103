// Shared loops, with their schedules and clauses. Every region runs in parallel, or it would warn.
// REQUIRES: openmp
// RUN: %cotan_cc -O2 -fopenmp %s -o %t -lm 2>&1 | count 0 && %t
// RUN: env OMP_THREAD_LIMIT=2 KMP_WARNINGS=0 %t
#include "Inputs/teams.h"

#define PRAGMA(text) _Pragma(#text)
#define SCHEDULED(name, type, ...)                                         \
  static double name(const double *x, int n) {                             \
    double sum = 0;                                                        \
    PRAGMA(omp parallel for reduction(+ : sum) schedule(__VA_ARGS__))      \
    for (type i = 1; i < (type)n; i++) sum += sin(x[i] * x[0]) * x[i - 1]; \
    return sum;                                                            \
  }
SCHEDULED(dynamic, long, dynamic, 2)
SCHEDULED(guided, unsigned, guided)
SCHEDULED(at_run_time, size_t, runtime)

// The value shows which thread had which iteration.
static double owners(const double *x, int n) {
  double sum = 0;
#pragma omp parallel reduction(+ : sum)
  {
#pragma omp for schedule(static) nowait
    for (int i = 0; i < n; i++) sum += x[i] * x[i] * (omp_get_thread_num() + 1);
#pragma omp for schedule(static, 3)
    for (int i = n - 1; i > 0; i -= 2) sum += x[i] * x[0] * (omp_get_thread_num() + 1);
  }
  return sum;
}

static double collapsed(const double *x, int n) {
  double table[N][4], sum = 0;
#pragma omp parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 4; j++) table[i][j] = x[i] * x[j];
  for (int i = 0; i < n; i++) sum += table[i][i % 4] * table[i][1];
  return sum;
}

static double reductions(const double *x, int n) {
  double product = x[0], top = -1, bottom = x[1], bins[3] = {0};
#pragma omp parallel for reduction(* : product) reduction(max : top) reduction(min : bottom) \
    reduction(+ : bins[ : 3])
  for (int i = 0; i < n; i++) {
    product *= x[i];
    if (x[i] > top) top = x[i];
    bottom = fmin(bottom, x[i] * x[i]);
    bins[i % 3] += x[i];
  }
  return product + (top * bottom) + (bins[0] * bins[1] / bins[2]);
}

static double privates(const double *x, int n) {
  double scale = x[0] * x[1], row[2] = {x[2], x[3]}, own = 0, last = 0, sum = 0;
#pragma omp parallel for private(own) firstprivate(scale, row) lastprivate(last) reduction(+ : sum)
  for (int i = 0; i < n; i++) {
    own = scale * x[i];
    row[i % 2] += own;
    last = own * own;
    sum += row[0] * row[1];
  }
  return sum + last;
}

static double gathered(const double *x, int n) {
  int from[N], to[N];
  double y[N], sum = 0;
  for (int i = 0; i < n; i++) from[i] = i * i % 7, to[i] = i * 5 % n;
#pragma omp parallel for
  for (int i = 0; i < n; i++) y[to[i]] = x[from[i]] * x[i];
#pragma omp parallel for simd schedule(static, 1)
  for (int i = 0; i < n; i++) y[i] *= y[i] + x[0];
  for (int i = 0; i < n; i++) sum += y[i] * i;
  return sum;
}

static double clauses(const double *x, int n) {
  double sum = 0;
  for (int limit = 2; limit <= n; limit += n - 2) {
#pragma omp parallel for if (limit > 5) num_threads(4) proc_bind(close) reduction(+ : sum)
    for (int i = 0; i < limit; i++) sum += x[i] * x[1] * omp_get_num_threads();
  }
  return sum;
}

static double scratch(const double *x, int n) {
  double sum = 0;
#pragma omp parallel
  {
    double *powers = malloc(n * sizeof *powers);
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < n; i++) {
      for (int k = 0; k < n; k++) powers[k] = exp(-x[i] * x[k]);
      for (int k = 1; k < n; k++) sum += powers[k] * powers[k - 1];
    }
    free(powers);
  }
  return sum;
}

static double chain(const double *x, int depth) {
  return depth ? sin(chain(x, depth - 1)) * x[depth] : x[0];
}

static double recursive(const double *x, int n) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += chain(x, i % 6);
  return sum;
}

// clang-format off
#define ALL(X) \
  X(dynamic) X(guided) X(at_run_time) X(owners) X(collapsed) X(reductions) X(privates) \
  X(gathered) X(clauses) X(scratch) X(recursive)
// clang-format on
CHECK_TEAMS(ALL)
