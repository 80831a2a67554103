#include <cotan/cotan.h>

#include <cstdlib>

extern "C" double cube(double x);

int main() {
  double slope = 0;
  cotan_grad(cube, cotan_wrt(3.0, &slope));
  return slope == 27 ? EXIT_SUCCESS : EXIT_FAILURE;
}
