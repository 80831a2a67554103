// Lets 13 atoms settle, by going down the gradient of their energy. Any C compiler builds this:
//
//   cotan build cluster.c --arg 'positions:in[atoms,3]' --grad positions -o out
//   gcc relax.c -Iout -Lout -lcluster -lm -Wl,-rpath,out -o relax
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cluster.h"

enum { ATOMS = 13, COUNT = 3 * ATOMS };

static void must(cotan_status status) {
  if (status == COTAN_OK) return;
  (void)fprintf(stderr, "relax: %s\n", cluster_error());
  exit(1);
}

// One atom in the middle, and the others on a spiral round it.
static void scatter(double *positions) {
  for (size_t i = 1; i < ATOMS; i++) {
    double height = 1 - ((2 * (double)i) - 1) / (ATOMS - 1), radius = sqrt(1 - (height * height));
    positions[3 * i] = 1.1 * radius * cos(2.4 * (double)i);
    positions[(3 * i) + 1] = 1.1 * radius * sin(2.4 * (double)i);
    positions[(3 * i) + 2] = 1.1 * height;
  }
}

int main(void) {
  double positions[COUNT] = {0}, gradient[COUNT], energy = 0, force = INFINITY;
  cluster_instance *cluster = NULL;
  must(cluster_create(&cluster, NULL));
  scatter(positions);
  must(cluster_value(cluster, ATOMS, positions, &energy));
  printf("at the start, the energy is %.6f\n", energy);

  int steps = 0;
  for (; force > 1e-8 && steps < 100000; steps++) {
    must(cluster_grad(cluster, ATOMS, positions, 1.0, &energy, gradient));
    force = 0;
    for (int i = 0; i < COUNT; i++) force = hypot(force, gradient[i]);
    for (int i = 0; i < COUNT; i++) positions[i] -= fmin(1e-3, 0.01 / force) * gradient[i];
  }
  printf("after %d steps, the energy is %.6f and the force %.1e\n", steps, energy, force);
  cluster_destroy(cluster);
  return 0;
}
