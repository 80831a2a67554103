/* Spread of a softened gravitating cloud after leapfrog steps, by its initial positions. */
#include "workload.h"

struct problem {
  int bodies, steps;
  const double *mass;
};

typedef struct {
  double x, y, z;
} vec;

static struct problem *setup(int scale, double **parameters, size_t *count) {
  struct problem *p = malloc(sizeof *p);
  *p = (struct problem){256, 50 * scale, NULL};
  p->mass = uniform_array(p->bodies, 0.001, 0.004);
  *count = 3 * (size_t)p->bodies;
  *parameters = uniform_array(*count, -1, 1);
  return p;
}

static vec pull_on(const struct problem *p, const vec *at, int i) {
  vec a = {0, 0, 0};
  for (int j = 0; j < p->bodies; j++) {
    vec d = {at[j].x - at[i].x, at[j].y - at[i].y, at[j].z - at[i].z};
    double r2 = d.x * d.x + d.y * d.y + d.z * d.z + 0.05;
    double w = p->mass[j] / (r2 * sqrt(r2));
    a = (vec){a.x + w * d.x, a.y + w * d.y, a.z + w * d.z};
  }
  return a;
}

static vec advanced(vec v, vec rate, double dt) {
  return (vec){v.x + dt * rate.x, v.y + dt * rate.y, v.z + dt * rate.z};
}

double objective(const struct problem *p, const double *start) {
  int n = p->bodies;
  double dt = 1.0 / p->steps, spread = 0;
  vec *at = malloc(n * sizeof *at), *velocity = calloc(n, sizeof *velocity);
  for (int i = 0; i < n; i++) at[i] = (vec){start[3 * i], start[3 * i + 1], start[3 * i + 2]};
  for (int t = 0; t < p->steps; t++) {
    for (int i = 0; i < n; i++) velocity[i] = advanced(velocity[i], pull_on(p, at, i), dt);
    for (int i = 0; i < n; i++) at[i] = advanced(at[i], velocity[i], dt);
  }
  for (int i = 0; i < n; i++) spread += at[i].x * at[i].x + at[i].y * at[i].y + at[i].z * at[i].z;
  free(at);
  free(velocity);
  return spread;
}
