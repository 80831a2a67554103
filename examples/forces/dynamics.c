// dynamics.c: move atoms by the forces of the energy in model.py, which are minus its gradient.
// Verlet's steps keep the total energy only if the forces are right.
//
//   python model.py energy.pt2 && cotan build energy.pt2 --grad positions -o out
//   cc dynamics.c -Iout -Lout -lenergy -Wl,-rpath,out -o dynamics && ./dynamics
#include <stdio.h>
#include <stdlib.h>

#include "energy.h"

enum { ATOMS = 12, COORDINATES = 3 * ATOMS, STEPS = 4000, REPORTS = 4 };
static const double step = 1e-3;

typedef struct {
  double positions[COORDINATES], velocities[COORDINATES], gradient[COORDINATES], potential;
} atoms;

static void check(cotan_status status) {
  if (status == COTAN_OK) return;
  (void)fprintf(stderr, "dynamics: %s\n", energy_error());
  exit(1);
}

static void find_forces(energy_instance *model, atoms *a) {
  check(energy_grad(model, ATOMS, a->positions, 1.0, &a->potential, a->gradient));
}

static void kick(atoms *a) {
  for (int i = 0; i < COORDINATES; i++) a->velocities[i] -= step / 2 * a->gradient[i];
}

static double kinetic_energy(const atoms *a) {
  double sum = 0;
  for (int i = 0; i < COORDINATES; i++) sum += a->velocities[i] * a->velocities[i] / 2;
  return sum;
}

int main(void) {
  static atoms a;
  energy_instance *model;
  check(energy_create(&model, NULL));
  for (int i = 0; i < COORDINATES; i++) a.positions[i] = ((i * i * 37 % 101) - 50) / 50.0;
  find_forces(model, &a);
  double start = a.potential, drift = 0;
  for (int t = 1; t <= STEPS; t++) {
    kick(&a);
    for (int i = 0; i < COORDINATES; i++) a.positions[i] += step * a.velocities[i];
    find_forces(model, &a);
    kick(&a);
    double gain = a.potential + kinetic_energy(&a) - start;
    if (gain * gain > drift * drift) drift = gain;
    if (t % (STEPS / REPORTS) == 0)
      printf("time %g: potential %.5f, kinetic %.5f\n", t * step, a.potential, kinetic_energy(&a));
  }
  printf("the total changed by at most %.6f\n", drift < 0 ? -drift : drift);
  energy_destroy(model);
  return 0;
}
