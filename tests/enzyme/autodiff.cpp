// enzyme::autodiff, with every kind of mark and of result.
// RUN: %cotan_cxx -O0 %s -o %t && %t
// RUN: %cotan_cxx -O2 %s -o %t && %t
#include <array>
#include <enzyme/enzyme>
#include <vector>

#include "../api/Inputs/expect.h"

using enzyme::Active;
using enzyme::autodiff;
using enzyme::Const;
using enzyme::Duplicated;
using enzyme::get;

static double mix(double a, int n, float b) { return a * a * n * b; }
static double norm(const std::vector<double> &x) { return x[0] * x[0] + x[1] * x[1]; }
static void scale(double *x, double k) { *x *= k; }
static float area(float a, float b) { return a * b; }
static float volume(float a, double b, float c, float d) {
  return a * static_cast<float>(b) * c * d;
}
static int whole(double x) { return static_cast<int>(x); }
static std::array<double, 3> powers(const double &t) { return {t, t * t, t * t * t}; }
static double many(double a, double b, double c, double d, double e, double f, double g, double h,
                   double i, double j) {
  return a + b + c + d + e + f + g + h + i * j;
}

static void reverse() {
  const auto [adjoints, value] =
      autodiff<enzyme::ReverseWithPrimal>(mix, Active(3.0), Const(2), Active(5.0F));
  EXPECT(value, 90);
  EXPECT(get<0>(adjoints), 60);
  EXPECT(get<2>(adjoints), 18);
  EXPECT(get<1>(get<0>(autodiff<enzyme::Reverse>(area, Active(2.0F), Active(3.0F)))), 2);
  EXPECT(get<0>(get<0>(autodiff<enzyme::Reverse>([](double x) { return x * x; }, Active(4.0)))), 8);

  const Active<float> two(2);
  const auto sides = get<0>(autodiff<enzyme::Reverse>(volume, two, Active(3.0), Active(5.0F), two));
  EXPECT(get<1>(sides), 20);
  EXPECT(get<2>(sides), 12);

  const std::vector<double> x{1, 2};
  std::vector<double> dx(2);
  autodiff<enzyme::Reverse>(norm, Duplicated<const std::vector<double> &>(x, dx));
  EXPECT(dx[1], 4);
  autodiff<enzyme::Reverse, Const<double>>(norm, Duplicated<const std::vector<double> &>(x, dx));
  EXPECT(dx[1], 4);

  double y = 3, dy = 10;
  EXPECT(get<1>(get<0>(autodiff<enzyme::Reverse>(scale, Duplicated(&y, &dy), Active(2.0)))), 30);
  EXPECT(dy, 20);
  const Const<double> k(1);
  EXPECT(get<9>(get<0>(
             autodiff<enzyme::Reverse>(many, k, k, k, k, k, k, k, k, Const(7.0), Active(2.0)))),
         7);
}

static void forward() {
  const Duplicated<double> a(3, 1);
  const auto both = autodiff<enzyme::Forward, Duplicated<double>>(mix, a, Const(2), Const(5.0F));
  EXPECT(get<0>(both), 90);
  EXPECT(get<1>(both), 60);
  EXPECT(get<0>(autodiff<enzyme::Forward>(mix, a, Const(2), Duplicated(5.0F, 1.0F))), 78);
  EXPECT(get<0>(autodiff<enzyme::Forward, Const<double>>(mix, a, Const(2), Const(5.0F))), 90);
  EXPECT(get<0>(autodiff<enzyme::Forward>(whole, a)), 3);
  const double t = 2, dt = 1;
  EXPECT(get<0>(autodiff<enzyme::Forward>(powers, Duplicated<const double &>(t, dt)))[2], 12);
  double y = 3, dy = 1;
  autodiff<enzyme::Forward>(scale, enzyme::DuplicatedNoNeed(&y, &dy), a);
  EXPECT(dy, 6);
}

int main() {
  reverse();
  forward();
}
