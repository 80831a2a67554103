/* Log-likelihood of a Gaussian mixture with full covariances: a sum over independent points.
 * With -fopenmp, threads share them. */
#include "workload.h"

struct problem {
  int dim, components, points;
  const double *data;
};

/* Per component: a log weight, a mean, and the packed rows of a triangular precision factor. */
static int stride(int dim) { return 1 + dim + dim * (dim + 1) / 2; }

static struct problem *setup(int scale, double **parameters, size_t *count) {
  struct problem *p = malloc(sizeof *p);
  *p = (struct problem){32, 16, 2000 * scale, NULL};
  p->data = uniform_array((size_t)p->points * p->dim, -1, 1);
  *count = (size_t)p->components * stride(p->dim);
  *parameters = uniform_array(*count, -0.2, 0.2);
  return p;
}

static double log_sum_exp(const double *v, int n) {
  double top = v[0], sum = 0;
  for (int i = 1; i < n; i++) top = v[i] > top ? v[i] : top;
  for (int i = 0; i < n; i++) sum += exp(v[i] - top);
  return top + log(sum);
}

double objective(const struct problem *p, const double *parameters) {
  int dim = p->dim;
  double total = 0;
#pragma omp parallel
  {
    double *centred = malloc(dim * sizeof(double));
    double *score = malloc(p->components * sizeof(double));
#pragma omp for reduction(+ : total)
    for (int n = 0; n < p->points; n++) {
      for (int k = 0; k < p->components; k++) {
        const double *own = parameters + k * stride(dim), *row = own + 1 + dim;
        for (int i = 0; i < dim; i++) centred[i] = p->data[n * dim + i] - own[1 + i];
        double s = own[0];
        for (int i = 0; i < dim; row += ++i) {
          double z = (1 + row[i] * row[i]) * centred[i];
          for (int j = 0; j < i; j++) z += row[j] * centred[j];
          s -= 0.5 * z * z;
        }
        score[k] = s;
      }
      total += log_sum_exp(score, p->components);
    }
    free(centred);
    free(score);
  }
  return total / p->points;
}
