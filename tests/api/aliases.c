// Duplicated pointers that are their own shadows, point to globals, or are passed as constants too.
// RUN: %cotan_cc -O2 %s -o %t 2>&1 | FileCheck %s
// RUN: %t
#include <cotan/cotan.h>

#include "Inputs/expect.h"

static double weights[] = {2, 3, 5};
static double product(const double *a, const double *b) { return *a * *b; }
static double times_last(const double *w) { return w[0] * weights[2]; }

static double sweep(const double *in, double *out, double k) {
  for (int i = 1; i < 3; i++) out[i] = k * in[i - 1];
  return out[2];
}

int main(int argc, char **argv) {
  double a = 2, b = 3, da = 0, db = 0, d[3] = {0};
  cotan_grad(product, cotan_dup(&a, &da), cotan_dup(&b, argv[argc - 1] ? &b : &db));
  EXPECT(da, 3);
  EXPECT(b, 3);
  // CHECK-NOT: warning
  cotan_grad(times_last, cotan_dup(weights, d));
  EXPECT(d[0], 5);
  EXPECT(d[2], 2);
  // CHECK: aliases.c:[[#@LINE+1]]:3: warning: 'times_last' is given a pointer into the global
  cotan_grad(times_last, cotan_dup(weights + 1, d + 1));
  EXPECT(d[1], 5);

  double u[3] = {1}, du[3] = {0}, dk = 0;
  // CHECK-NOT: warning
  cotan_grad(product, cotan_dup(&b, &db), &b);
  EXPECT(db, 3);
  cotan_grad(sweep, cotan_dup(u, du), cotan_dup(u, du), cotan_wrt(3.0, &dk));
  EXPECT(dk, 6);
  // CHECK: aliases.c:[[#@LINE+1]]:3: warning: 'sweep' is given one pointer both with a shadow and
  cotan_grad(sweep, u, cotan_dup(u, du), cotan_wrt(3.0, &dk));
}
