// A sum that starts anew on the way forgets the terms before that, so they have no derivative.
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#include "../library/Inputs/gradient.h"

static double restarted(const double *x, int n) {
  double sum = 0;
  for (int k = 0; k < n; k++) {
    double scratch[n], term = 0;
    for (int i = 0; i < n; i++) scratch[i] = sin(x[i] * x[k]);
    for (int i = 0; i < n; i++) term += scratch[i] * scratch[n - 1 - i];
    if (k == n / 2) sum = x[0];
    sum += term;
  }
  return sum;
}

DEFINE_CHECK(restarted)

int main(void) {
  check_restarted(12);
  return check_done();
}
