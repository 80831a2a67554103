/* Misfit of a 2-D heat equation against a target field, by conductivity: time stepping in place. */
#include "workload.h"

struct problem {
  int side, steps;
  const double *initial, *target;
};

static struct problem *setup(int scale, double **parameters, size_t *count) {
  struct problem *p = malloc(sizeof *p);
  *p = (struct problem){128, 1000 * scale, NULL, NULL};
  *count = (size_t)p->side * p->side;
  p->initial = uniform_array(*count, 0, 1);
  p->target = uniform_array(*count, 0, 1);
  *parameters = uniform_array(*count, 0.001, 0.01);
  return p;
}

double objective(const struct problem *p, const double *conductivity) {
  int n = p->side;
  size_t bytes = (size_t)n * n * sizeof(double);
  double *u = malloc(bytes), *next = malloc(bytes);
  memcpy(u, p->initial, bytes);
  memcpy(next, p->initial, bytes);
  for (int t = 0; t < p->steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        int c = i * n + j;
        double laplacian = u[c - 1] + u[c + 1] + u[c - n] + u[c + n] - 4 * u[c];
        next[c] = u[c] + conductivity[c] * laplacian;
      }
    double *swap = u;
    u = next;
    next = swap;
  }
  double misfit = 0;
  for (int c = 0; c < n * n; c++) misfit += (u[c] - p->target[c]) * (u[c] - p->target[c]);
  free(u);
  free(next);
  return misfit;
}
