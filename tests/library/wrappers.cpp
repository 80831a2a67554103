// Active values inside the standard library's pointers, sums, products and closures.
// RUN: %cotan_cxx -O2 %s -o %t && %t
#include <functional>
#include <memory>
#include <optional>
#include <tuple>
#include <variant>
#include <vector>

#include "Inputs/gradient.h"

struct Link {
  double value;
  std::shared_ptr<Link> next;
};

static double in_shared_ptr(const double *x, int n) {
  std::shared_ptr<Link> head;
  for (int i = 0; i < n; i++) head = std::make_shared<Link>(Link{sin(x[i]), head});
  std::weak_ptr<Link> second = head->next;
  second.lock()->value *= x[0];
  double sum = 0;
  for (; head; head = head->next) sum = 0.5 * sum + head->value;
  return sum;
}
DEFINE_CHECK(in_shared_ptr)

static double in_variant(const double *x, int n) {
  std::vector<std::variant<long, double>> cells(n);
  for (int i = 0; i < n; i++) cells[i] = x[i] * x[i];
  for (long i = 0; i < n; i += 3) cells[i] = i;
  double sum = 0;
  for (const auto &cell : cells) sum += x[0] * std::visit([](auto v) { return (double)v; }, cell);
  return sum;
}
DEFINE_CHECK(in_variant)

static NOINLINE std::optional<double> root(double v) {
  if (v < 0) return std::nullopt;
  return sqrt(v);
}

static double in_optional(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += root(x[i]).value_or(x[0] * x[i]);
  return sum;
}
DEFINE_CHECK(in_optional)

static NOINLINE std::tuple<double, int, double> moments(const double *x, int n) {
  std::tuple<double, int, double> m;
  auto &[sum, count, squares] = m;
  for (; count < n; count++) sum += x[count], squares += x[count] * x[count];
  return m;
}

static double in_tuple(const double *x, int n) {
  return std::apply(
      [](double sum, int count, double squares) { return squares - sum * sum / count; },
      moments(x, n));
}
DEFINE_CHECK(in_tuple)

static double in_function(const double *x, int n) {
  std::function<double(double)> f = [scale = x[0]](double v) { return scale * v; };
  for (int i = 1; i < n; i++) f = [f, shift = x[i]](double v) { return sin(f(v) + shift); };
  return f(x[1]) + f(0.5);
}
DEFINE_CHECK(in_function)

int main() {
  check_in_shared_ptr(5);
  check_in_variant(7);
  check_in_optional(6);
  check_in_tuple(5);
  check_in_function(4);
  return check_done();
}
