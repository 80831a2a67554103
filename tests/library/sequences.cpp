// The standard containers that are made of arrays, and algorithms on them.
// RUN: %cotan_cxx -O2 %s -o %t && %t
#include <algorithm>
#include <deque>
#include <numeric>
#include <valarray>
#include <vector>

#include "Inputs/gradient.h"

static double in_deque(const double *x, int n) {
  std::deque<double> window;
  for (int i = 0; i < 150; i++) {
    window.push_back(x[i % n] * x[(i + 1) % n]);
    if (i % 3 == 0) window.push_front(sin(window.back()));
    if (i % 5 == 4) window.pop_back();
  }
  return std::accumulate(window.begin(), window.end(), 0.0,
                         [](double sum, double v) { return 0.95 * sum + v; });
}
DEFINE_CHECK(in_deque)

static double in_ragged_rows(const double *x, int n) {
  std::vector<std::vector<double>> rows;
  for (int i = 1; i <= n; i++) rows.emplace_back(x, x + i);
  rows[1].insert(rows[1].begin(), x[0] * x[2]);
  rows[2] = rows.back();
  rows.erase(rows.begin());
  double sum = 0;
  for (const auto &row : rows) sum += std::inner_product(row.begin(), row.end(), row.rbegin(), 0.0);
  return sum;
}
DEFINE_CHECK(in_ragged_rows)

static double sorted(const double *x, int n) {
  std::vector<double> v(x, x + n);
  std::sort(v.begin(), v.end());
  std::rotate(v.begin(), v.begin() + 3, v.end());
  std::partial_sum(v.begin(), v.end(), v.begin());
  std::sort(v.begin(), v.end(), std::greater<>());
  return v[1] * v[n / 2] + *std::min_element(v.begin(), v.end());
}
DEFINE_CHECK(sorted)

static double in_valarray(const double *x, int n) {
  std::valarray<double> v(x, n);
  std::valarray<double> w = std::exp(-v * v) + v.cshift(1);
  w[std::slice(0, n / 2, 2)] *= std::valarray<double>(v[std::slice(1, n / 2, 2)]);
  return w.sum() * w.max();
}
DEFINE_CHECK(in_valarray)

int main() {
  check_in_deque(7);
  check_in_ragged_rows(6);
  check_sorted(20);
  check_in_valarray(8);
  return check_done();
}
