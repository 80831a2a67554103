// ASan runs after differentiation, and so finds a shadow that is too short.
// RUN: cotan cc -O2 -g -fsanitize=address %s -o %t
// RUN: %t
// RUN: not %t short 2>&1 | FileCheck %s
// CHECK: AddressSanitizer: heap-buffer-overflow
#include <cotan/cotan.h>
#include <stdlib.h>

static double product(const double *x) { return x[0] * x[1]; }

int main(int argc, char **argv) {
  (void)argv;
  const double x[] = {2, 3};
  double *volatile dx = calloc(argc > 1 ? 1 : 2, sizeof(double));
  cotan_grad(product, cotan_dup(x, dx));
  int wrong = dx[0] != 3;
  free(dx);
  return wrong;
}
