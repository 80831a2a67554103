// The harness of loops.py. Each kernel is a template, so that dual numbers give its derivative
// without cotan. What it writes for its caller must come out bit for bit.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH = 2000, MARGIN = 20 };

template <class T>
struct dual {
  T value;
  double slope;
  dual(T v = 0, double s = 0) : value(v), slope(s) {}
  friend dual operator+(dual a, dual b) { return {a.value + b.value, a.slope + b.slope}; }
  friend dual operator-(dual a, dual b) { return {a.value - b.value, a.slope - b.slope}; }
  friend dual operator*(dual a, dual b) {
    return {a.value * b.value, (a.slope * b.value) + (a.value * b.slope)};
  }
  friend dual operator/(dual a, dual b) {
    return {a.value / b.value, (a.slope - (b.slope * a.value / b.value)) / b.value};
  }
  friend bool operator<(dual a, dual b) { return a.value < b.value; }
  friend dual sin(dual a) { return {sin(a.value), cos((double)a.value) * a.slope}; }
  friend dual exp(dual a) { return {exp(a.value), exp((double)a.value) * a.slope}; }
  friend dual log(dual a) { return {log(a.value), a.slope / a.value}; }
  friend dual sqrt(dual a) { return {sqrt(a.value), a.slope / (2 * sqrt((double)a.value))}; }
};

template <class R>
static R square(R a) {
  return a * a;
}

static inline float draw(uint64_t *state) {
  *state ^= *state << 13;
  *state ^= *state >> 7;
  *state ^= *state << 17;
  return (float)(*state & 0xffff) / 65536;
}

extern int enzyme_const, enzyme_dup;
void __enzyme_autodiff(void *, ...);
template <class T>
T __enzyme_fwddiff(void *, ...);

template <class R>
using kernel = R(const R *x, R *y, const int *picks, int n, int m);

static uint64_t random_state = 1;
static int failures;

static double uniform() {
  random_state = (random_state * 6364136223846793005U) + 1442695040888963407U;
  return ((double)(random_state >> 11) / 4503599627370496.0) - 1;
}

// The two arrays of a kernel, end to end.
template <class R>
struct arrays {
  R all[2 * LENGTH];
  R *x() { return all + MARGIN; }
  R *y() { return all + LENGTH + MARGIN; }
};

template <class T>
struct trial {
  int seed, n, m, picks[LENGTH];
  arrays<T> start, direction, weights, expected, values, shadows;
  arrays<dual<T>> duals;
  double slope, weighted, size;

  __attribute__((noinline)) void prepare(kernel<dual<T>> *oracle) {
    for (int &pick : picks) pick = (int)(6 + (5 * uniform()));
    for (int i = 0; i < 2 * LENGTH; i++) {
      start.all[i] = (T)uniform();
      direction.all[i] = (T)uniform();
      weights.all[i] = (T)uniform();
      duals.all[i] = {start.all[i], direction.all[i]};
    }
    weighted = slope = oracle(duals.x(), duals.y(), picks, n, m).slope;
    size = 1 + fabs(slope);
    for (int i = 0; i < 2 * LENGTH; i++) {
      expected.all[i] = duals.all[i].value;
      weighted += weights.all[i] * duals.all[i].slope;
      size = fmax(size, fabs(duals.all[i].slope));
    }
  }

  void fail(const char *what) const {
    printf("seed %d, n = %d, m = %d: %s\n", seed, n, m, what);
    failures++;
  }

  bool is_near(double got, double want) const {
    return fabs(got - want) <= size * (sizeof(T) == 4 ? 1e-3 : 1e-11);
  }

  __attribute__((noinline)) void judge_forward(double found) const {
    bool is_right = is_near(found, slope);
    for (int i = 0; i < 2 * LENGTH; i++) is_right &= is_near(shadows.all[i], duals.all[i].slope);
    if (!is_right) fail("wrong tangents");
    if (memcmp(&values, &expected, sizeof values) != 0) fail("forward mode wrote other values");
  }

  __attribute__((noinline)) void judge_reverse() const {
    double found = 0;
    for (int i = 0; i < 2 * LENGTH; i++) found += (double)shadows.all[i] * direction.all[i];
    if (!is_near(found, weighted)) fail("wrong adjoints");
    if (memcmp(&values, &expected, sizeof values) != 0) fail("reverse mode wrote other values");
  }
};

template <class T, kernel<T> *plain>
__attribute__((noinline)) static void check(int seed, kernel<dual<T>> *oracle) {
  static const int sizes[][2] = {{0, 0},  {1, 3},  {2, 1},  {7, 2},   {8, 5},  {19, 9},
                                 {32, 0}, {33, 4}, {64, 1}, {77, 11}, {300, 2}};
  static trial<T> t;
  for (const auto &size : sizes) {
    t.seed = seed;
    t.n = size[0];
    t.m = size[1];
    t.prepare(oracle);
    t.values = t.start;
    t.shadows = t.direction;
    t.judge_forward(__enzyme_fwddiff<T>((void *)plain, enzyme_dup, t.values.x(), t.shadows.x(),
                                        enzyme_dup, t.values.y(), t.shadows.y(), enzyme_const,
                                        t.picks, t.n, t.m));
    t.values = t.start;
    t.shadows = t.weights;
    __enzyme_autodiff((void *)plain, enzyme_dup, t.values.x(), t.shadows.x(), enzyme_dup,
                      t.values.y(), t.shadows.y(), enzyme_const, t.picks, t.n, t.m);
    t.judge_reverse();
  }
}
