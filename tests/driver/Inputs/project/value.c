// Asks for no derivative.
#include <stdio.h>

#include "sum.h"

int main(void) {
  const double x[] = {1, 2, 3};
  printf("value %g\n", sum_of_squares(x, 3));
  return 0;
}
