// A masked load stays ahead of the store that follows it, although its only user is a select on the
// same mask. The reverse of a store has that shape, in the tail of a loop and under a condition.
// RUN: %cotan_cc -O2 -march=native --cotan-strict %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -march=native %s -o %t -lm && %t
#include <cotan/cotan.h>

#include "check.h"

static double filled(double a, int n) {
  double v[64], sum = 0;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) v[j] = a;
    for (int j = 0; j < n; j++) sum += v[j] * v[j];
  }
  return sin(sum / (n * n));
}

static void take(double *restrict from, double *restrict to, const char *restrict wanted, double k,
                 int n) {
  for (int i = 0; i < n; i++) {
    double taken = k;
    if (wanted[i]) taken = from[i], from[i] = 0;
    to[i] = taken;
  }
}

static void check_take(void) {
  enum { N = 67 };
  double from[N], to[N], d_from[N], d_to[N], dk = 2;
  char wanted[N];
  volatile int n = N;
  for (int i = 0; i < N; i++) from[i] = d_from[i] = i, wanted[i] = (char)(i % 3);
  cotan_jvp(NULL, take, cotan_dup(from, d_from), cotan_dup(to, d_to), wanted, cotan_wrt(2.0, &dk),
            n);
  for (int i = 0; i < N; i++) {
    check_close("taken", to[i], i % 3 ? i : 2, 0);
    check_close("its tangent", d_to[i], i % 3 ? i : 2, 0);
  }
}

int main(void) {
  for (volatile int n = 1; n < 20; n++) {
    double da = 0;
    cotan_grad(filled, cotan_wrt(0.5, &da), n);
    check_close("da", da, cos(0.25), TOL_EXACT);
  }
  check_take();
  return check_done();
}
