// The formulas in the math models, checked without the compiler. A first run records each
// surrogate. A second, at a moved point, lets each change by as much as its model does. If the
// models have the right derivatives of every order, that gives the function at the moved point.
// DEFINE: %{cc} = clang -I %root/tests/support -DCOTAN_REAL_PREFIX=
// DEFINE: %{build} = %{cc} %s %t.o -o %t -lm
// RUN: %{cc} -c %root/runtime/models/libm.c -o %t.o
// RUN: %{build} && %t && %{build} -DSINGLE && %t && %{build} -DEXTENDED && %t
#define TABLE(X) MODELED(X) COMPLEX(X)
#include "Inputs/precision.h"

#include "../../runtime/models/model.h"

#if defined(SINGLE)
#define SUPPORT(name) MODEL(name##sc3)
#elif !defined(EXTENDED)
#define SUPPORT(name) MODEL(name##dc3)
#elif LDBL_MANT_DIG == 64
#define SUPPORT(name) MODEL(name##xc3)
#else
#define SUPPORT(name) MODEL(name##tc3)
#endif

// A model has the type of its library function.
#define F(name)                                              \
  (({                                                        \
    extern __typeof__(SUFFIXED(name)) MODEL(SUFFIXED(name)); \
    MODEL(SUFFIXED(name));                                   \
  }))
#define LGAMMA_R MODEL(REENTRANT(lgamma))
#define POWI MODEL(SUFFIXED(powi))
#undef MULTIPLY
#undef DIVIDE
#define MULTIPLY(z, w) SUPPORT(__mul)(__real__(z), __imag__(z), __real__(w), __imag__(w))
#define DIVIDE(z, w) SUPPORT(__div)(__real__(z), __imag__(z), __real__(w), __imag__(w))

T LGAMMA_R(T x, int *sign);
T POWI(T x, int n);
_Complex T SUPPORT(__mul)(T a, T b, T c, T d);
_Complex T SUPPORT(__div)(T a, T b, T c, T d);

DEFINE_EVALUATOR(evaluate, TABLE)

static struct {
  long double value[64], model[64];
  int count, replaying;
} record;

long double __cotan_surrogate_long(long double value, long double model) {
  int i = record.count++;
  if (record.replaying) return record.value[i] + (model - record.model[i]);
  record.model[i] = model;
  return record.value[i] = value;
}

double __cotan_surrogate_f64(double value, double model) {
  return (double)__cotan_surrogate_long(value, model);
}

float __cotan_surrogate_f32(float value, float model) {
  return (float)__cotan_surrogate_long(value, model);
}

static void check_row(int row) {
  const T step[INPUTS] = {0.0625, -0.046875, 0.03125, 0.078125};
  T x[INPUTS], y[OUTPUTS];
  long double moved[INPUTS], want[OUTPUTS];
  for (int i = 0; i < INPUTS; i++) x[i] = (T)rows[row].point[i];
  record.count = record.replaying = 0;
  evaluate(row, x, y);
  for (int i = 0; i < INPUTS; i++) moved[i] = x[i] += step[i];
  record.count = 0;
  record.replaying = 1;
  evaluate(row, x, y);
  exact(row, moved, want);
  for (int i = 0; i < OUTPUTS; i++) {
    double error = (double)((y[i] - want[i]) / fmaxl(1, fabsl(want[i])) / EPSILON);
    check_close(rows[row].text, error, 0, 256);
  }
}

int main(void) {
  for (int row = 0; row < ROWS; row++) check_row(row);
  return check_done();
}
