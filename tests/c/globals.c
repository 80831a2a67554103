// Derivatives by globals: in both modes, with a width, through a pointer that the caller holds, of
// a global that is overwritten, and nested.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#include <cotan/cotan.h>

#include "check.h"

typedef struct {
  int count;
  double rate;
  double *weights;
} settings;

static double rate = 3, state = 2, weights[] = {5, 7};
static settings model = {2, 3, weights};

static double decay(double x) { return rate * rate * x; }
static double through(const double *p) { return *p * rate; }
static double step(double x) { return state *= state * x; }
static double weighted(double x) {
  double sum = 0;
  for (int i = 0; i < model.count; i++) sum += model.rate * model.weights[i] * x;
  return sum;
}

static double slope(double x) {
  double dx = 0;
  cotan_grad(decay, cotan_wrt(x, &dx));
  return dx;
}

static double by_rate(double x) {
  double d = 0;
  cotan_global(&rate, &d);
  cotan_grad(decay, x);
  return d;
}

static void check_modes(void) {
  double d[] = {1, 2}, tangents[2];
  cotan_global(&rate, &d[0], &d[1]);
  cotan_jvp_n(2, tangents, decay, 5.0);
  check_array("forward", tangents, (double[]){30, 60}, 2, TOL_EXACT);
  check_close("reverse", by_rate(5), 30, TOL_EXACT);

  void *tape;
  cotan_global(&rate, &d[0]);
  cotan_vjp_begin(&tape, decay, 5.0);
  cotan_global(&rate, &d[0]);
  cotan_vjp_end(tape, NULL, decay, 5.0);
  check_close("split", d[0], 1 + 30, TOL_EXACT);
}

static void check_nested(void) {
  double d = 0, dx = 0;
  cotan_global(&rate, &d);
  cotan_grad(slope, 5.0);
  check_close("named outside", d, 6, TOL_EXACT);
  cotan_grad(by_rate, cotan_wrt(5.0, &dx));
  check_close("named inside", dx, 6, TOL_EXACT);
  d = 0;
  cotan_global(&rate, &d);
  cotan_grad(by_rate, 5.0);
  check_close("named twice", d, 10, TOL_EXACT);
}

static void check_memory(void) {
  double d = 0, dx = 0;
  cotan_global(&rate, &d);
  cotan_grad(through, cotan_dup(&rate, &d));
  check_close("also an argument", d, 6, TOL_EXACT);

  d = 10;
  cotan_global(&state, &d);
  cotan_grad(step, cotan_wrt(5.0, &dx));
  check_array("overwritten", (double[]){state, d, dx}, (double[]){20, 220, 44}, 3, TOL_EXACT);

  double dweights[2] = {0};
  settings dmodel = {.weights = dweights};
  cotan_global(&model, &dmodel);
  cotan_grad(weighted, 2.0);
  check_close("a field", dmodel.rate, 24, TOL_EXACT);
  check_array("behind a field", dweights, (double[]){6, 6}, 2, TOL_EXACT);
}

int main(void) {
  check_modes();
  check_nested();
  check_memory();
  return check_done();
}
