// Memory that is written back, and memory that needs the table.
#include <cotan/cotan.h>

static double sweep(double *x, long n) {
  double total = 0;
  for (long i = 0; i < n; i++) {
    for (long k = 0; k < n; k++) total += x[k] * x[k];  // is: active recomputed not undone
    x[i] = 0.5;                                         // is: active undone saved
  }
  return total;
}

static double through(const double *x, double *work, long i) {
  work[i] = x[0];            // is: active tracked
  const double own = x[1];   // is: active not tracked
  return own * work[i ^ 1];  // is: active tracked
}

void gradients(double *x, double *dx, double *work, long n) {
  cotan_grad(sweep, cotan_dup(x, dx), n);
  cotan_grad(through, cotan_dup(x, dx), work, n);
}
