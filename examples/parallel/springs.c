// springs.c: a net of springs hangs from its four corners. Threads share the sum of its energy, and
// so the gradient of that, which gives the forces that let the net settle.
//
//   cotan cc -O2 -fopenmp springs.c -o springs -lm && ./springs
#include <cotan/cotan.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SIDE = 16, KNOTS = SIDE * SIDE, MOST_STEPS = 20000 };
static const double stiffness = 100, rest_length = 0.9, weight = 0.25;

typedef struct {
  double x, y, z;
} point;

static double spring(point a, point b) {
  double x = a.x - b.x, y = a.y - b.y, z = a.z - b.z;
  double stretch = sqrt((x * x) + (y * y) + (z * z)) - rest_length;
  return 0.5 * stiffness * stretch * stretch;
}

static double energy(const point *knots) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < KNOTS; i++) {
    sum += weight * knots[i].z;
    if (i % SIDE) sum += spring(knots[i], knots[i - 1]);
    if (i >= SIDE) sum += spring(knots[i], knots[i - SIDE]);
  }
  return sum;
}

static int is_corner(int i) { return i % SIDE % (SIDE - 1) == 0 && i / SIDE % (SIDE - 1) == 0; }

// One step of damped motion. Gives the size of the force.
static double move(double *position, double *velocity, double slope) {
  *velocity = (0.95 * *velocity) - (0.5 * slope / stiffness);
  *position += *velocity;
  return fabs(slope);
}

int main(void) {
  static point knots[KNOTS], velocities[KNOTS], slopes[KNOTS];
  for (int row = 0; row < SIDE; row++)
    for (int column = 0; column < SIDE; column++)
      knots[(row * SIDE) + column] = (point){column, row, 0};
  double value = 0, imbalance = INFINITY, load = 0;
  for (int step = 0; step < MOST_STEPS && imbalance > 1e-6; step++) {
    memset(slopes, 0, sizeof slopes);
    value = cotan_grad(energy, cotan_dup(knots, slopes));
    imbalance = load = 0;
    for (int i = 0; i < KNOTS; i++) {
      if (is_corner(i)) {
        load += slopes[i].z;
        continue;
      }
      imbalance += move(&knots[i].x, &velocities[i].x, slopes[i].x);
      imbalance += move(&knots[i].y, &velocities[i].y, slopes[i].y);
      imbalance += move(&knots[i].z, &velocities[i].z, slopes[i].z);
    }
  }
  printf("the energy is %.4f, and the middle sags by %.4f\n", value, -knots[(KNOTS + SIDE) / 2].z);
  printf("the net weighs %.4f, and its corners bear %.4f\n", KNOTS * weight, load);
  return imbalance > 1e-6;
}
