// Exceptions that are thrown and caught inside a differentiated function.
// RUN: %cotan_cxx -O0 %s -o %t && %t
// RUN: %cotan_cxx -O2 %s -o %t && %t
#include <stdexcept>
#include <vector>

#include "../library/Inputs/gradient.h"

static NOINLINE double checked_root(double v) {
  if (v < 0) throw std::domain_error("negative");
  return sqrt(v);
}

static double with_fallback(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    try {
      std::vector<double> pair{x[i], x[i] * x[i]};
      sum += pair[1];
      sum += checked_root(pair[0]) * pair.at(i % 3);
    } catch (const std::domain_error &) {
      sum *= x[i];
    } catch (...) {
      sum += sin(x[i]);
    }
  }
  return sum;
}
DEFINE_CHECK(with_fallback)

struct overshoot {
  int step;
  double amount;
};

static NOINLINE void advance(double &state, double by, int step) {
  state += by * state;
  if (by < 0) throw overshoot{step, state * by};
}

static double carried_by_exception(const double *x, int n) {
  double state = 1;
  for (int i = 0; i < n; i++) {
    try {
      advance(state, x[i], i);
    } catch (const overshoot &e) {
      state += e.amount * e.step;
    }
  }
  return state;
}
DEFINE_CHECK(carried_by_exception)

int main() {
  check_with_fallback(8);
  check_carried_by_exception(8);
  return check_done();
}
