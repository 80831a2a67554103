// The standard containers that are made of linked nodes.
// RUN: %cotan_cxx -O2 %s -o %t && %t
#include <list>
#include <map>
#include <set>
#include <unordered_map>

#include "Inputs/gradient.h"

static double in_map(const double *x, int n) {
  std::map<int, double> bins;
  for (int i = 0; i < n; i++) bins[i * 5 % 7] += x[i] * x[i];
  bins.erase(3);
  const std::map<int, double> copy = bins;
  double sum = 0;
  for (auto it = copy.rbegin(); it != copy.rend(); ++it) sum = 0.5 * sum + sin(it->second);
  return sum;
}
DEFINE_CHECK(in_map)

static double in_set(const double *x, int n) {
  std::set<double> values(x, x + n);
  values.erase(values.begin());
  double sum = *values.lower_bound(0.1);
  for (double v : values) sum = 0.5 * sum + v * v;
  return sum;
}
DEFINE_CHECK(in_set)

static double in_multimap(const double *x, int n) {
  std::multimap<int, double> groups;
  for (int i = 0; i < n; i++) groups.emplace(i % 3, exp(x[i]));
  groups.erase(0);
  double product = 1;
  for (auto [it, end] = groups.equal_range(1); it != end; ++it) product *= it->second;
  return product;
}
DEFINE_CHECK(in_multimap)

static double in_list(const double *x, int n) {
  std::list<double> a(x, x + n), b = {x[0] * x[1], 2};
  a.remove_if([](double v) { return v < -0.5; });
  a.sort();
  a.splice(std::next(a.begin()), b, b.begin());
  a.reverse();
  a.swap(b);
  double sum = a.front();
  for (double v : b) sum = 0.5 * sum + v * v;
  return sum;
}
DEFINE_CHECK(in_list)

static double in_unordered_map(const double *x, int n) {
  std::unordered_map<int, double> cells;
  for (int i = 0; i < 5 * n; i++) cells[i * i % 61] += sin(x[i % n]);
  cells.erase(4);
  cells.reserve(200);
  double sum = 0;
  for (const auto &[key, value] : cells) sum += 0.1 * key * value * value;
  return sum;
}
DEFINE_CHECK(in_unordered_map)

int main() {
  check_in_map(12);
  check_in_set(9);
  check_in_multimap(9);
  check_in_list(9);
  check_in_unordered_map(9);
  return check_done();
}
