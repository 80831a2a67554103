// Reverse and forward mode, with each kind of argument.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
// RUN: %cotan_cxx -O2 -x c++ %s -o %t && %t
#include <cotan/cotan.h>

#include "Inputs/expect.h"

static double scaled_squares(const double *x, int count, double scale) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += x[i] * x[i];
  return scale * sum;
}

static float cube(float x) { return x * x * x; }
static long double long_square(long double x) { return x * x; }
static void square(const double *x, double *y) { *y = *x * *x; }
static double half_stopped(double x) { return x * cotan_stop_gradient(x); }

static void reverse_mode(void) {
  const double x[] = {1, 2, 3}, seed = 10;
  double dx[3] = {0}, dscale = 0;
  EXPECT(cotan_grad(scaled_squares, cotan_dup(x, dx), 3, cotan_wrt(2.0, &dscale)), 28);
  EXPECT(dx[2], 12);
  EXPECT(dscale, 14);
  cotan_vjp(&seed, scaled_squares, x, 3, cotan_wrt(2.0, &dscale));
  EXPECT(dx[2], 12);
  EXPECT(dscale, 154);
}

static void forward_mode(void) {
  const double x[] = {1, 2, 3}, dx[] = {0, 1, 0}, dscale = 1;
  double tangent = 99;
  EXPECT(cotan_jvp(&tangent, scaled_squares, cotan_dup(x, dx), 3, cotan_wrt(2.0, &dscale)), 28);
  EXPECT(tangent, 8 + 14);
}

static void output_in_memory(void) {
  double x = 3, dx = 0, y = 0, dy = 2;
  cotan_grad(square, cotan_dup(&x, &dx), cotan_dup(&y, &dy));
  EXPECT(y, 9);
  EXPECT(dx, 12);
  EXPECT(dy, 0);
  cotan_jvp(NULL, square, cotan_dup(&x, &dx), cotan_dup(&y, &dy));
  EXPECT(dy, 72);
}

static void other_precisions(void) {
  float narrow = 0;
  long double wide = 0;
  EXPECT(cotan_grad(cube, cotan_wrt(2.0F, &narrow)), 8);
  EXPECT(narrow, 12);
  EXPECT(cotan_grad(long_square, cotan_wrt(3.0L, &wide)), 9);
  EXPECT(wide, 6);
}

static void stop_gradient(void) {
  double dx = 0;
  EXPECT(cotan_grad(half_stopped, cotan_wrt(3.0, &dx)), 9);
  EXPECT(dx, 3);
  EXPECT(half_stopped(4), 16);
}

int main(void) {
  reverse_mode();
  forward_mode();
  output_in_memory();
  other_precisions();
  stop_gradient();
  return 0;
}
