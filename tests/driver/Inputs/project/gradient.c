// Asks for the derivative of a function in another file.
#include <cotan/cotan.h>
#include <stdio.h>

#include "sum.h"

int main(void) {
  const double x[] = {1, 2, 3};
  double dx[3] = {0};
  double value = cotan_grad(sum_of_squares, cotan_dup(x, dx), 3);
  printf("value %g gradient %g %g %g\n", value, dx[0], dx[1], dx[2]);
  return 0;
}
