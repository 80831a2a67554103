// Regions over C++'s containers, lambdas and complex numbers.
// REQUIRES: openmp
// RUN: %cotan_cxx -O2 -fopenmp %s -o %t 2>&1 | count 0 && %t
#include <complex>
#include <mutex>
#include <numeric>
#include <vector>

#include "Inputs/teams.h"

template <class F>
static void for_each(int n, F body) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) body(i);
}

static double lambdas(const double *x, int n) {
  std::vector<double> u(x, x + n), next(n);
  double rate = x[0] * x[1];
  for (int t = 0; t < n / 4; t++) {
    for_each(n, [&](int i) { next[i] = std::sin(rate * u[(i + 1) % n]) + u[i]; });
    u.swap(next);
  }
  return std::inner_product(u.begin(), u.end(), x, 0.0);
}

static double iterators(const double *x, int n) {
  std::vector<double> u(x, x + n);
  std::complex<double> sum = 0;
#pragma omp declare reduction(+ : std::complex<double> : omp_out += omp_in)
#pragma omp parallel for reduction(+ : sum)
  for (double &v : u) sum += std::polar(v *= x[0], x[1]);
  return std::abs(sum) * u[3];
}

static double gathered(const double *x, int n) {
  std::vector<double> all, first(x, x + 3);
  std::mutex lock;
#pragma omp parallel firstprivate(first)
  {
    std::vector<double> own;
#pragma omp for nowait
    for (int i = 0; i < n; i++) own.push_back(x[i] * first[i % 3]);
    const std::lock_guard<std::mutex> guard(lock);
    all.insert(all.end(), own.begin(), own.end());
  }
  return std::inner_product(all.begin(), all.end(), all.begin(), 0.0);
}

#define ALL(X) X(lambdas) X(iterators) X(gathered)
CHECK_TEAMS(ALL)
