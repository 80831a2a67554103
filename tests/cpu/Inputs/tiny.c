/* A workload that takes no time, for the test of bench/peers. */
#include "../../../bench/workloads/workload.h"

struct problem {
  int count;
};

static struct problem *setup(int scale, double **parameters, size_t *count) {
  struct problem *p = malloc(sizeof *p);
  p->count = 20 * scale;
  *count = (size_t)p->count;
  *parameters = uniform_array(*count, -1, 1);
  return p;
}

double objective(const struct problem *p, const double *parameters) {
  double sum = 0;
  for (int i = 0; i < p->count; i++) sum += exp(parameters[i]);
  return log(sum);
}
