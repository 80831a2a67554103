// gamma.c: the logarithm of the gamma function and its derivative, in f64. A negative argument is
// reflected, a small one climbs by Gamma(x + 1) = x Gamma(x), and Stirling's series does the rest.
#include <math.h>

#include "front/nn/arithmetic.h"

enum { CLIMB = 10 };  // from there on, the series is exact to rounding

typedef struct {
  ct_tensor *x, *is_negative, *angle;  // the angle is pi x, less whole half turns
  ct_tensor *low, *climbs, *high;      // the positive argument, before and after it climbs
} argument;

static argument argument_of(ct_nn *n, ct_tensor *x) {
  argument a = {.x = ct_nn_cast(n, x, CT_F64)};
  a.is_negative = ct_nn_with(n, CT_NN_LT, a.x, 0);
  a.angle = ct_nn_with(n, CT_NN_MUL, subtract(n, a.x, ct_nn_unary(n, CT_NN_ROUND, a.x)), M_PI);
  a.low = ct_nn_where(n, a.is_negative, ct_nn_line(n, a.x, -1, 1), a.x);
  a.climbs = ct_nn_with(n, CT_NN_LT, a.low, CLIMB);
  a.high = ct_nn_where(n, a.climbs, ct_nn_with(n, CT_NN_ADD, a.low, CLIMB), a.low);
  return a;
}

// The sum of B(2k) / (2k z^(2k - 1)), and with `is_integrated` each term also over 2k - 1.
static ct_tensor *series(ct_nn *n, ct_tensor *z, bool is_integrated) {
  static const double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                     5.0 / 66, -691.0 / 2730, 7.0 / 6};
  ct_tensor *r = ct_nn_unary(n, CT_NN_RECIPROCAL, z), *square = multiply(n, r, r);
  ct_tensor *sum = ct_nn_full(n, CT_F64, 0, NULL);
  for (int k = CT_COUNT(bernoulli); k > 0; k--) {
    double weight = bernoulli[k - 1] / (2 * k) / (is_integrated ? (2 * k) - 1 : 1);
    sum = ct_nn_with(n, CT_NN_ADD, multiply(n, sum, square), weight);
  }
  return multiply(n, sum, r);
}

static ct_tensor *log_of(ct_nn *n, ct_tensor *x) { return ct_nn_unary(n, CT_NN_LOG, x); }

ct_tensor *ct_nn_log_gamma(ct_nn *n, ct_tensor *x) {
  argument a = argument_of(n, x);
  ct_tensor *y = ct_nn_with(n, CT_NN_SUB, log_of(n, a.high), 1), *steps = a.low;
  y = multiply(n, y, ct_nn_with(n, CT_NN_SUB, a.high, 0.5));
  y = add(n, y, ct_nn_with(n, CT_NN_ADD, series(n, a.high, true), (log(2 * M_PI) - 1) / 2));
  for (int i = 1; i < CLIMB; i++) steps = multiply(n, steps, ct_nn_with(n, CT_NN_ADD, a.low, i));
  y = ct_nn_where(n, a.climbs, subtract(n, y, log_of(n, steps)), y);
  ct_tensor *sine = ct_nn_unary(n, CT_NN_ABS, ct_nn_unary(n, CT_NN_SIN, a.angle));
  ct_tensor *reflected = ct_nn_line(n, add(n, log_of(n, sine), y), -1, log(M_PI));
  return ct_nn_cast(n, ct_nn_where(n, a.is_negative, reflected, y), x->dtype);
}

ct_tensor *ct_nn_digamma(ct_nn *n, ct_tensor *x) {
  argument a = argument_of(n, x);
  ct_tensor *y = divide(n, ct_nn_with(n, CT_NN_ADD, series(n, a.high, false), 0.5), a.high);
  ct_tensor *lower = y = subtract(n, log_of(n, a.high), y);
  for (int i = 0; i < CLIMB; i++)
    lower =
        subtract(n, lower, ct_nn_unary(n, CT_NN_RECIPROCAL, ct_nn_with(n, CT_NN_ADD, a.low, i)));
  y = ct_nn_where(n, a.climbs, lower, y);
  ct_tensor *pole = ct_nn_unary(n, CT_NN_RECIPROCAL, ct_nn_unary(n, CT_NN_TAN, a.angle));
  ct_tensor *is_pole = ct_nn_with(n, CT_NN_EQ, a.angle, 0);
  pole = ct_nn_where(n, is_pole, ct_nn_full(n, CT_F64, NAN, NULL), pole);
  ct_tensor *reflected = subtract(n, y, ct_nn_with(n, CT_NN_MUL, pole, M_PI));
  return ct_nn_cast(n, ct_nn_where(n, a.is_negative, reflected, y), x->dtype);
}
