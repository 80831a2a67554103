// Exceptions that are thrown and caught inside a differentiated function.
// RUN: %cotan_cxx -O0 %s -o %t && %t
// RUN: %cotan_cxx -O2 %s -o %t && %t
#include <memory>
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

static double thrown_with_storage(const double *x, int n) {
  try {
    throw std::vector<double>{x[0] * x[1], x[n - 1]};
  } catch (const std::vector<double> &thrown) {
    return thrown[0] * thrown[1];
  }
}
DEFINE_CHECK(thrown_with_storage)

struct filter {
  virtual ~filter() = default;
  virtual double apply(double v) const { return checked_root(v); }
};

struct limiter : filter {
  double apply(double v) const override {
    if (v > 0.5) throw 3;
    return sin(v);
  }
};

static double through_virtual_calls(const double *x, int n) {
  std::unique_ptr<filter> filters[] = {std::make_unique<filter>(), std::make_unique<limiter>()};
  double sum = 0;
  for (int i = 0; i < n; i++) {
    try {
      sum += filters[i % 2]->apply(x[i]);
    } catch (const std::exception &) {
      sum *= x[i];
    } catch (int k) {
      sum += k * x[0];
    }
  }
  return sum;
}
DEFINE_CHECK(through_virtual_calls)

struct doubler {
  double &total;
  ~doubler() { total += sin(total); }
};

static double descend(const double *x, int depth, double &total) {
  doubler on_exit{total};
  total += x[depth] * total;
  if (!depth) throw std::out_of_range("bottom");
  try {
    return descend(x, depth - 1, total) * descend(x, 0, total);
  } catch (const std::domain_error &) {
    return 0;
  } catch (const std::logic_error &) {
    total *= x[depth];
    throw;
  }
}

static double through_recursion(const double *x, int n) {
  double total = 1;
  try {
    return descend(x, n - 1, total);
  } catch (const std::out_of_range &) {
    return total * total * (1 + std::uncaught_exceptions());
  }
}
DEFINE_CHECK(through_recursion)

int main() {
  check_through_virtual_calls(8);
  check_thrown_with_storage(3);
  check_through_recursion(4);
  check_with_fallback(8);
  check_carried_by_exception(8);
  return check_done();
}
