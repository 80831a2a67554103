// The table of docs/semantics.md: derivatives at kinks and ties, and of branches not taken.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
// RUN: %cotan_cc -O3 -fno-math-errno -march=native %s -o %t -lm && %t
// RUN: %cotan_cc -O2 --cotan-no-pre-ad %s -o %t -lm && %t
#include <cotan/cotan.h>

#include "check.h"

static void check_same(const char *what, const char *how, double got, double want) {
  if (got == want || check_matches(got, want, TOL_EXACT)) return;
  printf("%s, %s: got %g, want %g\n", what, how, got, want);
  check_failures++;
}

// expression, the point (x, y), the derivatives by x and y
#define ROWS(X)                                                   \
  X(absolute, fabs(x), 0, 0, 0, 0)                                \
  X(greater, fmax(x, y), 1, 1, 0.5, 0.5)                          \
  X(lesser, fmin(x, y), 1, 1, 0.5, 0.5)                           \
  X(greater_single, fmaxf((float)x, (float)y), 1, 1, 0.5, 0.5)    \
  X(greater_than_zero, fmax(x, 0), 0, 0, 0.5, 0)                  \
  X(greater_of_nan, fmax(x, y), 1, NAN, 1, 0)                     \
  X(lesser_of_nan, fmin(x, y), NAN, 1, 0, 1)                      \
  X(relu, x > 0 ? x : 0, 0, 0, 0, 0)                              \
  X(first_of_tie, x >= y ? x : y, 1, 1, 1, 0)                     \
  X(second_of_tie, x > y ? x : y, 1, 1, 0, 1)                     \
  X(own_absolute, x < 0 ? -x : x, 0, 0, 1, 0)                     \
  X(own_absolute_below, x <= 0 ? 0 - x : x, 0, 0, -1, 0)          \
  X(sign, copysign(x, y), 0, -1, 0, 0)                            \
  X(step, floor(x) + ceil(x) + trunc(x) + round(y), 1, 0.5, 0, 0) \
  X(integer, (int)x, 1, 0, 0, 0)                                  \
  X(remainder_of, fmod(x, y), 6, 3, 1, -2)                        \
  X(zero_squared, pow(x, y), 0, 2, 0, 0)                          \
  X(zero_to_one, pow(x, y), 0, 1, 1, 0)                           \
  X(zero_to_zero, pow(x, y), 0, 0, 0, 0)                          \
  X(zero_to_half, pow(x, y), 0, 0.5, INFINITY, 0)                 \
  X(zero_to_fixed_half, pow(x, 0.5), 0, 0, INFINITY, 0)           \
  X(zero_to_fixed_power, pow(x, 1.5), 0, 0, 0, 0)                 \
  X(negative_cubed, pow(x, 3), -2, 0, 12, 0)                      \
  X(angle_of_origin, atan2(x, y), 0, 0, 0, 0)                     \
  X(angle_on_axis, atan2(x, y), 0, 2, 0.5, 0)                     \
  X(root, sqrt(x), 0, 0, INFINITY, 0)                             \
  X(logarithm, log(x), 0, 0, INFINITY, 0)                         \
  X(untaken_root, x > 0 ? sqrt(x) : y, 0, 1, 0, 1)                \
  X(untaken_quotient, x != 0 ? y * (y / x) : y, 0, 1, 0, 1)       \
  X(dropped_root, fmax(sqrt(x), y), 0, 1, 0, 1)                   \
  X(dropped_product, fmin(y * (1 / x), y), 0, 1, 0, 1)

#define DEFINE(name, expression, ...) \
  static double name(double x, double y) { return (void)y, (expression); }
ROWS(DEFINE)

#define DEFINE_CHECK(name, expression, at_x, at_y, by_x, by_y) \
  static void check_##name(void) {                             \
    double x = at_x, y = at_y, dx = 0, dy = 0, one = 1;        \
    cotan_grad(name, cotan_wrt(x, &dx), cotan_wrt(y, &dy));    \
    check_same(#name, "reverse by x", dx, by_x);               \
    check_same(#name, "reverse by y", dy, by_y);               \
    cotan_jvp(&dx, name, cotan_wrt(x, &one), y);               \
    cotan_jvp(&dy, name, x, cotan_wrt(y, &one));               \
    check_same(#name, "forward by x", dx, by_x);               \
    check_same(#name, "forward by y", dy, by_y);               \
  }
ROWS(DEFINE_CHECK)
#define CHECK(name, ...) check_##name();

// States that cannot be reached yet hold minus infinity, which a branch drops in the next step.
static double best_path(double x, int n) {
  double score[n];
  for (int s = 0; s < n; s++) score[s] = s ? -INFINITY : 1;
  for (int t = 1; t < n; t++)
    for (int s = n - 1; s > 0; s--)
      score[s] = x * (score[s] > score[s - 1] ? score[s] : score[s - 1]);
  return score[n - 1];
}

int main(void) {
  double slope = 0;
  cotan_grad(best_path, cotan_wrt(2.0, &slope), 4);
  check_same("best_path", "reverse", slope, 12);
  ROWS(CHECK)
  return check_done();
}
