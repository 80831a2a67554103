// Lambdas, templates, references and function pointers chosen at run time.
// RUN: %cotan_cxx -O1 -fsanitize=undefined -fno-sanitize-recover=all %s -o %t && %t
// RUN: %cotan_cxx -O0 %s -o %t && %t
// RUN: %cotan_cxx -O2 %s -o %t && %t
#include <cotan/cotan.h>

#include <vector>

#include "Inputs/expect.h"

template <class T>
static T cube(T x) {
  return x * x * x;
}

static double product(const std::vector<double> &v) noexcept { return v[0] * v[1]; }

int main(int argc, char ** /*argv*/) {
  double d[4] = {};
  EXPECT(cotan_grad([](double a, double b) { return a * b; }, cotan_wrt(2.0, &d[0]), 5), 10);
  auto square = [](double x) { return x * x; };
  cotan_grad(square, cotan_wrt(3.0, &d[1]));
  cotan_grad(cube<double>, cotan_wrt(2.0, &d[2]));
  cotan_grad(argc > 1 ? +square : cube<double>, cotan_wrt(3.0, &d[3]));
  EXPECT(d[0], 5);
  EXPECT(d[1], 6);
  EXPECT(d[2], 12);
  EXPECT(d[3], 27);

  const std::vector<double> v{2, 3};
  std::vector<double> dv(2);
  EXPECT(cotan_vjp(nullptr, product, *cotan_dup(&v, &dv)), 6);
  EXPECT(dv[0], 3);
  EXPECT(dv[1], 2);
}
