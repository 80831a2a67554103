/* Negative log marginal likelihood of a Gaussian process: a Cholesky factorization in place. */
#include "workload.h"

struct problem {
  int points, dim, batches;
  const double *inputs, *targets;
};

static struct problem *setup(int scale, double **parameters, size_t *count) {
  struct problem *p = malloc(sizeof *p);
  *p = (struct problem){400, 8, 2 * scale, NULL, NULL};
  p->inputs = uniform_array((size_t)p->batches * p->points * p->dim, -1, 1);
  p->targets = uniform_array((size_t)p->batches * p->points, -1, 1);
  *count = (size_t)p->dim + 1;
  *parameters = uniform_array(*count, 0.5, 1);
  return p;
}

static void cholesky(double *a, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) {
      double s = a[i * n + j];
      for (int k = 0; k < j; k++) s -= a[i * n + k] * a[j * n + k];
      a[i * n + j] = i == j ? sqrt(s) : s / a[j * n + j];
    }
}

double objective(const struct problem *p, const double *theta) {
  int n = p->points, dim = p->dim;
  double *factor = malloc((size_t)n * n * sizeof(double)), *z = malloc(n * sizeof(double));
  double loss = 0;
  for (int b = 0; b < p->batches; b++) {
    const double *x = p->inputs + b * n * dim, *y = p->targets + b * n;
    for (int i = 0; i < n; i++)
      for (int j = 0; j <= i; j++) {
        double distance = 0;
        for (int d = 0; d < dim; d++) {
          double gap = x[i * dim + d] - x[j * dim + d];
          distance += theta[d] * gap * gap;
        }
        factor[i * n + j] = exp(-distance) + (i == j ? theta[dim] : 0);
      }
    cholesky(factor, n);
    for (int i = 0; i < n; i++) {
      double s = y[i];
      for (int k = 0; k < i; k++) s -= factor[i * n + k] * z[k];
      z[i] = s / factor[i * n + i];
      loss += 0.5 * z[i] * z[i] + log(factor[i * n + i]);
    }
  }
  free(factor);
  free(z);
  return loss;
}
