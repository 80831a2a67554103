// Enzyme's spelling through wrappers, with structs by value, options, and exceptions about.
// REQUIRES: x86_64
// RUN: %cotan_cxx -O0 %s -o %t && %t
// RUN: %cotan_cxx -O1 -fsanitize=undefined %s -o %t && %t
// RUN: %cotan_cxx -O2 -g %s -o %t && %t
#include <vector>

#include "../api/Inputs/expect.h"

template <class R>
R __enzyme_autodiff(void *, ...);
template <class R, class... A>
R __enzyme_fwddiff(void *, A...);
template <class R>
R __enzyme_augmentfwd(void *, ...);
double __enzyme_reverse(void *, ...);
extern int enzyme_const, enzyme_dup, enzyme_dupv, enzyme_out, enzyme_width, enzyme_primal_return;

struct pair {
  double a, b;
};
struct triple {
  double a, b, c;
};
struct counted {
  float x;
  int n;
};

static double scaled(double k, const double *x) { return k * x[0] * x[1]; }
static double area(pair p) { return p.a * p.b; }
static double volume(triple t) { return t.a * t.b * t.c; }
static float times(counted c) { return c.x * c.x * static_cast<float>(c.n); }
static float cube(float x) { return x * x * x; }
static triple powers(double t) { return {t, t * t, t * t * t}; }

template <class F, class... A>
static double grad(F f, A &&...args) {
  return __enzyme_autodiff<double>(reinterpret_cast<void *>(+f), args...);
}

#define AT(f) reinterpret_cast<void *>(f)

static void wrappers() {
  const std::vector<double> x{2, 3};
  std::vector<double> dx(2);
  EXPECT(grad(scaled, enzyme_out, 5.0, enzyme_dup, x.data(), dx.data()), 6);
  EXPECT(dx[0], 15);
  EXPECT(grad([](double a, double b) { return a * b; }, enzyme_const, 7.0, 2.0), 7);
}

static void structs() {
  EXPECT(__enzyme_fwddiff<double>(AT(area), pair{2, 3}, pair{1, 10}), 23);
  EXPECT(__enzyme_autodiff<pair>(AT(area), pair{2, 3}).b, 2);
  EXPECT(__enzyme_autodiff<triple>(AT(volume), enzyme_out, triple{2, 3, 5}).b, 10);
  EXPECT(__enzyme_fwddiff<double>(AT(volume), triple{2, 3, 5}, triple{1, 0, 0}), 15);
  EXPECT(__enzyme_fwddiff<float>(AT(times), enzyme_dup, counted{3, 2}, counted{1, 0}), 12);
  EXPECT(__enzyme_autodiff<counted>(AT(times), counted{3, 2}).x, 12);
  EXPECT(__enzyme_fwddiff<triple>(AT(powers), 2.0, 1.0).c, 12);
  const triple seed{0, 1, 10};
  EXPECT(__enzyme_autodiff<double>(AT(powers), &seed, 2.0), 124);
}

static void options() {
  EXPECT(__enzyme_autodiff<float>(AT(cube), 2.0F), 12);
  EXPECT(__enzyme_autodiff<pair>(AT(cube), enzyme_primal_return, 2.0F).a, 8);
  const double x[] = {2, 3}, along[2][2] = {{1, 0}, {0, 1}};
  const pair lanes = __enzyme_fwddiff<pair>(AT(scaled), enzyme_width, 2, enzyme_const, 5.0,
                                            enzyme_dupv, sizeof along[0], x, along[0]);
  EXPECT(lanes.a, 15);
  EXPECT(lanes.b, 10);
}

struct tape_first {
  void *tape;
  float value;
};
struct tape_last {
  float value;
  void *tape;
};

static void sweeps() {
  const auto first = __enzyme_augmentfwd<tape_first>(AT(cube), 2.0F);
  const auto last = __enzyme_augmentfwd<tape_last>(AT(cube), 3.0F);
  EXPECT(first.value, 8);
  EXPECT(last.value, 27);
  EXPECT(__enzyme_reverse(AT(cube), 2.0F, 10.0F, first.tape), 120);
  EXPECT(__enzyme_reverse(AT(cube), 3.0F, last.tape), 27);
}

int main() {
  wrappers();
  structs();
  options();
  sweeps();
}
