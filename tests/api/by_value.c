// Structs as arguments and results, which the ABI splits, packs or passes through memory.
// REQUIRES: x86_64
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -g %s -o %t -lm && %t
// RUN: %cotan_cxx -O2 -x c++ %s -o %t && %t
#include <cotan/cotan.h>

#include "Inputs/expect.h"

typedef struct {
  float x, y, z;
} small;
typedef struct {
  double v[3];
} large;

static float volume(small s) { return s.x * s.y * s.z; }
static double large_volume(large s) { return s.v[0] * s.v[1] * s.v[2]; }

static small powers(float t) {
  const small s = {t, t * t, t * t * t};
  return s;
}

static large large_powers(double t) {
  const large s = {{t, t * t, t * t * t}};
  return s;
}

static void arguments(void) {
  small s = {2, 3, 5}, ds = {0, 0, 0};
  EXPECT(cotan_grad(volume, *cotan_dup(&s, &ds)), 30);
  EXPECT(ds.y, 10);
  EXPECT(ds.z, 6);
  large l = {{2, 3, 5}}, dl = {{0, 0, 0}};
  EXPECT(cotan_grad(large_volume, *cotan_dup(&l, &dl)), 30);
  EXPECT(dl.v[0], 15);
}

static void results(void) {
  const float directions[] = {1, 10};
  small tangents[2];
  EXPECT(cotan_jvp_n(2, tangents, powers, cotan_wrt(2.0F, directions)).z, 8);
  EXPECT(tangents[0].z, 12);
  EXPECT(tangents[1].y, 40);
  const large seed = {{0, 1, 10}};
  double dt = 0;
  EXPECT(cotan_vjp(&seed, large_powers, cotan_wrt(2.0, &dt)).v[2], 8);
  EXPECT(dt, 124);
}

static double square(double x) { return x * x; }

static double seeded(const double *seed) {
  double dx = 0;
  cotan_vjp(seed, square, cotan_wrt(3.0, &dx));
  return dx;
}

int main(void) {
  arguments();
  results();
  const double seed = 2;
  EXPECT(seeded(&seed), 12);
  EXPECT(seeded(NULL), 6);
  return 0;
}
