// What is inlined from a header counts for the line that calls it.
#include <cotan/cotan.h>

#include <array>

extern "C" double cube(double x);
extern "C" double ramp(long i);

static double total(const std::array<double, 100> *x, long i) {
  const double weight = ramp(i);  // is: constant
  const double own = (*x)[i];     // is: active not saved
  return weight * cube(own);      // is: active
}

double slope(std::array<double, 100> *x, std::array<double, 100> *dx, long i) {
  double tangent = 0;  // is: unmarked
  cotan_jvp(&tangent, total, cotan_dup(x, dx), i);
  return tangent;
}
