// Doubles that the function only moves as 32-bit words, and compares as integers.
// RUN: %cotan_cc -O2 %s -o %t && %t
#include <stdint.h>

#include "check.h"

typedef uint32_t __attribute__((may_alias)) word;

static void copy_unless_marked(const void *from, void *to, int count) {
  const word *in = from;
  word *out = to;
  for (int i = 0; i < count; i++)
    if (in[i] != UINT32_MAX) out[i] = in[i];
}

void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);

int main(void) {
  double x[] = {1.1, 3.3}, y[2], seed[] = {0.3, 0.7}, tangent[2] = {0}, adjoint[2] = {0};
  __enzyme_fwddiff((void *)copy_unless_marked, x, seed, y, tangent, 4);
  check_array("tangent", tangent, seed, 2, 0);
  __enzyme_autodiff((void *)copy_unless_marked, x, adjoint, y, tangent, 4);
  check_array("adjoint", adjoint, seed, 2, 0);
  return check_done();
}
