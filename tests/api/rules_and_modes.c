// A function with a rule for one mode has its body for the other. Rules take structs by value.
// The rules are ten times too steep, so that it shows where they are used.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cxx -O2 -x c++ %s -o %t && %t
#include <cotan/cotan.h>

#include "Inputs/expect.h"

static double cube(double x) { return x * x * x; }
static double cube_reverse(double x, double seed) { return 30 * x * x * seed; }
COTAN_REVERSE_RULE(cube, NULL, cube_reverse);

static double square(double x) { return x * x; }
static double square_forward(double x, double dx) { return 20 * x * dx; }
COTAN_FORWARD_RULE(square, square_forward);

static double both(const double *x, void *unused) {
  return (void)unused, cube(x[0]) + square(x[1]);
}

static void one_mode(void) {
  const double x[] = {2, 3}, ones[] = {1, 1};
  double gradient[2] = {0}, product[2], tangent;
  cotan_jvp(&tangent, both, cotan_dup(x, ones), NULL);
  EXPECT(tangent, 12 + 60);
  cotan_hvp(both, NULL, 2, x, ones, gradient, product);
  EXPECT(gradient[0], 120);
  EXPECT(gradient[1], 6);
  EXPECT(product[0], 120);
}

typedef struct {
  double a, b;
} pair;
typedef struct {
  const double *values;
  long count;
} span;

static pair turn(pair p) { return (pair){p.a * p.b, p.b}; }
static pair turn_forward(pair p, pair d) { return (pair){10 * (d.a * p.b + p.a * d.b), 10 * d.b}; }
static pair turn_reverse(pair p, pair seed) {
  return (pair){10 * seed.a * p.b, 10 * (seed.a * p.a + seed.b)};
}
COTAN_FORWARD_RULE(turn, turn_forward);
COTAN_REVERSE_RULE(turn, NULL, turn_reverse);

static double last(span s) { return s.values[s.count - 1]; }
static void last_reverse(span s, span ds, double seed) {
  ((double *)ds.values)[s.count - 1] += 10 * seed;
}
COTAN_REVERSE_RULE(last, NULL, last_reverse);

static double uses_turn(const double *x) {
  pair p = turn((pair){x[0], x[1]});
  return p.a + 100 * p.b;
}
static double uses_last(const double *x) { return last((span){x, 2}); }

static void by_value(void) {
  const double x[] = {2, 3}, along[] = {1, 0}, seeds[] = {1, 2};
  double dx[2] = {0}, other[2] = {0}, tangent;
  EXPECT(cotan_jvp(&tangent, uses_turn, cotan_dup(x, along)), 306);
  EXPECT(tangent, 30);
  cotan_grad(uses_turn, cotan_dup(x, dx));
  EXPECT(dx[0], 30);
  EXPECT(dx[1], 1020);
  cotan_vjp_n(2, seeds, uses_last, cotan_dup(x, dx, other));
  EXPECT(dx[1], 1030);
  EXPECT(other[1], 20);
}

// The rule gives only the tangent, so the function runs too. The rule must see what it overwrites.
static double take(double *x) {
  double before = *x;
  *x = 0;
  return before * before;
}
static double take_forward(const double *x, double *dx) {
  double tangent = 20 * *x * *dx;
  *dx = 0;
  return tangent;
}
COTAN_FORWARD_RULE(take, take_forward);

static void tangent_alone(void) {
  double x = 3, dx = 1, tangent;
  EXPECT(cotan_jvp(&tangent, take, cotan_dup(&x, &dx)), 9);
  EXPECT(tangent, 60);
  EXPECT(x, 0);
}

int main(void) {
  one_mode();
  by_value();
  tangent_alone();
}
