// A cache gets its warning also on the heap behind a global, and beside a field that is always
// written. Scratch space on the heap gets none.
// RUN: %cotan_cxx -O2 %s -o %t 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: %t
#include <cotan/cotan.h>

#include <cstdlib>
#include <vector>

#include "check.h"

static std::vector<double> pair, scratch;
static double key = -1, *heap;
static struct {
  int calls;
  double key, value;
} counted;

static double in_vector(double x) {
  if (pair[0] != x) pair[0] = x, pair[1] = exp(x);
  // CHECK-DAG: warning: the global 'pair' is written with values that
  return pair[1] * x;
}

static double on_heap(double x) {
  if (!heap) heap = static_cast<double *>(malloc(sizeof *heap));
  if (x != key) key = x, *heap = exp(x);
  // CHECK-DAG: caches.cpp:[[@LINE+1]]:{{[0-9]+}}: warning: the global 'heap'
  return *heap * x;
}

static double beside_count(double x) {
  counted.calls++;
  if (x != counted.key) counted.key = x, counted.value = exp(x);
  // CHECK-DAG: caches.cpp:[[@LINE+1]]:{{[0-9]+}}: warning: the global 'counted'
  return counted.value * x;
}

static double with_scratch(double x, int n) {
  double sum = 0;
  scratch.resize(n);
  for (int i = 0; i < n; i++) scratch[i] = x * i;
  for (int i = 0; i < n; i++) sum += scratch[n - 1 - i] * x;
  return sum;
}

template <double (*f)(double)>
static void check_cached(const char *name) {
  for (int times = 2; times; times--) {
    double slope = 0;
    cotan_grad(f, cotan_wrt(1.0, &slope));
    check_close(name, slope, times * exp(1), TOL_EXACT);
  }
}

int main() {
  pair.assign(2, -1);
  check_cached<in_vector>("in a vector");
  check_cached<on_heap>("on the heap");
  check_cached<beside_count>("beside a count");
  for (int n = 3; n < 5; n++) {
    double slope = 0;
    cotan_grad(with_scratch, cotan_wrt(1.0, &slope), n);
    check_close("scratch", slope, n * (n - 1), TOL_EXACT);
  }
  return check_done();
}
