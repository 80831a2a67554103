// Duplicated pointers that are their own shadows, or that point to globals.
// RUN: %cotan_cc -O2 %s -o %t 2>&1 | FileCheck %s
// RUN: %t
#include <cotan/cotan.h>

#include "Inputs/expect.h"

static double weights[] = {2, 3, 5};
static double product(const double *a, const double *b) { return *a * *b; }
static double times_last(const double *w) { return w[0] * weights[2]; }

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
}
