// Ways for threads to meet in the shadows.
// REQUIRES: openmp
// RUN: %cotan_cc -O2 -fopenmp %s -o %t -lm 2>&1 | count 0 && %t
#include <string.h>

#include "Inputs/teams.h"

static double stencil(const double *x, int n) {
  double *u = malloc(n * sizeof *u), *next = calloc(n, sizeof *next), sum = 0;
  memcpy(u, x, n * sizeof *u);
  for (int t = 0; t < n; t++) {
#pragma omp parallel for
    for (int i = 1; i < n - 1; i++) next[i] = u[i] + (0.2 * x[0] * (sin(u[i - 1]) - u[i + 1]));
    double *old = u;
    u = next, next = old;
  }
  for (int i = 0; i < n; i++) sum += u[i] * u[i];
  free(u);
  free(next);
  return sum;
}

// Threads read the cells between those that they write.
static double red_black(const double *x, int n) {
  double u[N];
  memcpy(u, x, sizeof u);
#pragma omp parallel
  for (int sweep = 0; sweep < n / 2; sweep++) {
#pragma omp for
    for (int i = 1 + (sweep % 2); i < n - 1; i += 2) u[i] = sin(u[i - 1] * u[i + 1]) + (0.1 * u[i]);
  }
  return u[5] * u[12] * u[20];
}

typedef struct {
  double position, force;
  float mass;
} body;

// They read one field of all elements, and write another of their own.
static double bodies(const double *x, int n) {
  body *b = malloc(n * sizeof *b);
  double sum = 0;
  for (int i = 0; i < n; i++) b[i] = (body){x[i], 0, (float)i};
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    double force = 0;
    for (int j = 0; j < n; j++) force += b[j].mass * sin(b[i].position - b[j].position);
    b[i].force = force;
  }
  for (int i = 0; i < n; i++) sum += b[i].force * b[i].force / 1000;
  free(b);
  return sum;
}

// All read the pivot's row, and each writes its own rows of the same matrix.
static double elimination(const double *x, int n) {
  enum { SIDE = 8 };
  double *a = malloc(SIDE * SIDE * sizeof *a);
  int side = n / 3;
  for (int i = 0; i < side * side; i++) a[i] = x[i * i % n] + (i % (side + 1) ? 0 : 4);
  for (int k = 0; k + 1 < side; k++) {
#pragma omp parallel for
    for (int i = k + 1; i < side; i++) {
      double factor = a[(i * side) + k] / a[(k * side) + k];
      for (int j = k + 1; j < side; j++) a[(i * side) + j] -= factor * a[(k * side) + j];
    }
  }
  double last = a[(side * side) - 1];
  free(a);
  return last;
}

static double rows(const double *x, int n) {
  double *a[N], *b[N], sum = 0;
  for (int i = 0; i < n; i++) {
    a[i] = malloc(4 * sizeof **a), b[i] = calloc(4, sizeof **b);
    for (int k = 0; k < 4; k++) a[i][k] = x[i] * x[k];
  }
#pragma omp parallel for
  for (int i = 1; i < n - 1; i++)
    for (int k = 0; k < 4; k++) b[i][k] += a[i - 1][k] * a[i + 1][3 - k];
  for (int i = 0; i < n; i++) sum += b[i][i % 4], free(a[i]), free(b[i]);
  return sum;
}

// All copy from one place.
static double copies(const double *x, int n) {
  double y[N][16], sum = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    memcpy(y[i], x + (i % 3), (n - 7) * sizeof *x);
    y[i][i % 16] *= x[i];
  }
  for (int i = 0; i < n; i++) sum += y[i][i % 16] * y[i][3];
  return sum;
}

static double weight;
static NOINLINE double weighed(double v) { return sin(weight * v); }
static NOINLINE double squared(double v) { return weight * v * v; }
double (*kinds[])(double) = {weighed, squared};

static double through_pointers(const double *x, int n) {
  double sum = 0;
  weight = x[0] * x[1];
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += kinds[i % 2](x[i]);
  return sum;
}

// Each has a part of one workspace, and tapes loops of its own lengths.
static double workspaces(const double *x, int n) {
  double *all = malloc(omp_get_max_threads() * n * sizeof *all), sum = 0;
#pragma omp parallel for reduction(+ : sum) schedule(dynamic)
  for (int i = 0; i < n; i++) {
    double *own = all + (omp_get_thread_num() * n), state = x[i];
    for (int k = 0; k < n; k++) own[k] = x[k] * x[i];
    for (int k = i + 1; k != 1; k = k % 2 ? (3 * k) + 1 : k / 2) state = sin(state + own[k % n]);
    sum += state;
  }
  free(all);
  return sum;
}

// Atomic additions on both sides of each pair, and the result feeds the next step.
static double pair_forces(const double *x, int n) {
  double p[N], f[N];
  memcpy(p, x, sizeof p);
  for (int t = 0; t < n / 4; t++) {
    memset(f, 0, sizeof f);
#pragma omp parallel for schedule(static, 1)
    for (int i = 0; i < n; i++) {
      for (int j = 0; j < i; j++) {
        double pull = 0.01 * sin(p[i] - p[j]);
#pragma omp atomic
        f[i] -= pull;
#pragma omp atomic
        f[j] += pull;
      }
    }
    for (int i = 0; i < n; i++) p[i] += f[i];
  }
  return p[0] * p[9] * p[22];
}

typedef struct {
  double value, weight;
} choice;
#pragma omp declare reduction(best:choice : omp_out =                              \
                                  omp_in.value > omp_out.value ? omp_in : omp_out) \
    initializer(omp_priv = {-1, 0})

static double declared(const double *x, int n) {
  choice top = {-1, 0};
#pragma omp parallel for reduction(best : top)
  for (int i = 1; i < n; i++)
    if (x[i] * x[0] > top.value) top = (choice){x[i] * x[0], x[i - 1]};
  return top.value * top.weight;
}

// clang-format off
#define ALL(X) \
  X(stencil) X(red_black) X(bodies) X(rows) X(elimination) X(copies) X(through_pointers) \
  X(workspaces) X(pair_forces) X(declared)
// clang-format on
CHECK_TEAMS(ALL)
