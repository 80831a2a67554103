#include <cotan/cotan.h>
#include <stdio.h>

double cube(double x);

int main(void) {
  double slope = 0;
  cotan_grad(cube, cotan_wrt(2.0, &slope));
  printf("slope %g\n", slope);
}
