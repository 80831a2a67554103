// Strings, streams and random numbers next to active values.
// RUN: %cotan_cxx -O2 %s -o %t && %t | FileCheck %s
#include <iomanip>
#include <iostream>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "Inputs/gradient.h"

struct Species {
  double mass;
  std::string name;
  double charge;
};

static double beside_strings(const double *x, int n) {
  std::vector<Species> all;
  for (int i = 0; i + 1 < n; i++) {
    all.push_back({x[i] * x[i], std::string(i % 2 ? 40 : 3, 'a') + std::to_string(i), x[i + 1]});
    all.back().name += "+";
  }
  Species copy = all[1];
  all[0] = copy;
  double sum = 0;
  for (const Species &s : all) sum += s.mass * s.charge * (s.name == "aaa2+" ? 3 : 1);
  return sum;
}
DEFINE_CHECK(beside_strings)

static double with_noise(const double *x, int n) {
  std::mt19937 engine(n);
  std::normal_distribution<double> normal(x[0], 1 + x[1] * x[1]);
  std::uniform_real_distribution<double> uniform(-1, 2 + x[2]);
  std::uniform_int_distribution<int> index(0, n - 1);
  double sum = 0;
  for (int i = 0; i < 10; i++) {
    sum += sin(normal(engine)) * x[index(engine)];
    sum += uniform(engine);
  }
  return sum;
}
DEFINE_CHECK(with_noise)

static double with_string_streams(const double *x, int n) {
  std::istringstream in("1.5 -2 0.25");
  std::ostringstream out;
  double sum = 0, weight = 0;
  for (int i = 0; i < n && in >> weight; i++) {
    sum += weight * x[i] * x[i];
    out << std::scientific << fabs(sum);
  }
  return sum * (double)out.str().size();
}
DEFINE_CHECK(with_string_streams)

static void chatty(double *x) {
  for (int i = 0; i < 2; i++) {
    *x *= *x;
    std::cout << "step " << i << ": " << std::setprecision(4) << *x << '\n';
  }
}

// CHECK:      step 0: 9
// CHECK-NEXT: step 1: 81
// CHECK-NEXT: slope 108
// CHECK-NOT:  {{.}}
int main() {
  double x = 3, dx = 1;
  __enzyme_autodiff((void *)chatty, enzyme_dup, &x, &dx);
  std::cout << "slope " << dx << '\n';
  check_beside_strings(5);
  check_with_noise(4);
  check_with_string_streams(3);
  return check_done();
}
