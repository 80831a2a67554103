// Hints in Enzyme's spelling, pointers that are their own shadows or globals, and function
// pointers.
// RUN: %cotan_cc -O0 %s -o %t && %t
// RUN: %cotan_cc -O2 -mllvm -enzyme-inline=1 %s -o %t && %t
#include "../api/Inputs/expect.h"

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);
int __enzyme_iter(int, int);
double __enzyme_ignore_derivatives(double);
extern int enzyme_runtime_activity, enzyme_active_return;

static double half_frozen(double x) { return x * __enzyme_ignore_derivatives(x * x); }

// x squared by itself, x cubed inside a derivative, and so on.
static double growing(double x) {
  double product = 1;
  for (int i = 0; i < __enzyme_iter(2, 1); i++) product *= x;
  return product;
}
static double growing_slope(double x) { return __enzyme_autodiff(growing, x); }

static void hints(void) {
  EXPECT(half_frozen(3), 27);
  EXPECT(__enzyme_autodiff(half_frozen, enzyme_active_return, 3.0), 9);
  EXPECT(growing(2), 4);
  EXPECT(growing_slope(2), 12);
  EXPECT(__enzyme_fwddiff(growing_slope, 2.0, 1.0), 48);
}

static double dot(const double *a, const double *b) { return a[0] * b[0] + a[1] * b[1]; }
static double squares(const double *x, double *work) {
  work[0] = x[0] * x[1];
  return work[0] * work[0];
}
static void dot_gradient(double *a, double *da, double *b, double *db) {
  __enzyme_autodiff(dot, a, da, b, db);
}

static void own_shadows(int never) {
  double a[] = {1, 2}, b[] = {3, 4}, da[2] = {0}, db[2] = {0}, work[1];
  dot_gradient(a, da, b, b);
  dot_gradient(a, da, b, db);
  EXPECT(da[1], 8);
  EXPECT(db[1], 2);
  EXPECT(b[1], 4);
  EXPECT(__enzyme_fwddiff(dot, a, never ? da : a, b, db), 5);
  double *volatile hidden = work;
  __enzyme_autodiff(squares, enzyme_runtime_activity, a, db, work, hidden);
  EXPECT(db[0], 1 + 8);
  EXPECT(work[0], 2);
}

static double weights[] = {2, 3};
static double by_both_names(const double *w) { return w[0] * weights[1]; }

static void globals(void) {
  double d[2] = {0};
  __enzyme_autodiff(by_both_names, weights, d);
  EXPECT(d[0], 3);
  EXPECT(d[1], 2);
}

static double twice(double x) { return 2 * x; }
static double square(double x) { return x * x; }
static double (*current)(double);

static void pointers(void) {
  const struct {
    double slope;
    double (*function)(double);
  } table[] = {{2, twice}, {6, square}};
  for (int i = 0; i < 2; i++) {
    EXPECT(__enzyme_autodiff(table[i].function, 3.0), table[i].slope);
    current = table[i].function;
    EXPECT(__enzyme_fwddiff(current, 3.0, 1.0), table[i].slope);
  }
}

int main(int argc, char **argv) {
  hints();
  own_shadows(!argv[argc - 1]);
  globals();
  pointers();
}
