// Each "is:" says what its line must be, and "not" what it must not. A number is its tape bytes.
#include <cotan/cotan.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double squared(double x) {
  return x * x;  // is: active
}

// drand48() keeps this loop from being replayed, so all of it is taped.
static double chain(double x, double k, long n) {
  double rate = sqrt(k);          // is: constant 0
  for (long i = 0; i < n; i++) {  // is: constant unbounded not checkpointed
    if (drand48() < 0) abort();   // is: constant not saved
    x = sin(x * rate);            // is: active saved 8
  }
  return squared(x);  // is: active not saved
}

static double sum(const double *x, long n) {
  double total = 0;
  for (long i = 0; i < n; i++) {
    double d = x[i] - 1;  // is: active recomputed 0
    total += d * d;       // is: active not saved
  }
  return total;
}

static double diffuse(double *u, long n, double rate, long steps) {
  cotan_checkpoint(u, n * sizeof *u);
  for (long t = 0; t < steps; t++)              // is: constant checkpointed
    for (long i = 1; i < n; i++)                // is: constant checkpointed
      u[i] += rate * (u[i - 1] - u[i]) * u[i];  // is: active checkpointed saved
  return u[n - 1];                              // is: active not checkpointed
}

int main(int argc, char **argv) {
  long n = argc > 1 ? strtol(argv[1], NULL, 10) : 4;  // is: unmarked
  double dx = 0, x[4] = {1, 2, 3, 4}, shadow[4] = {0};
  cotan_grad(chain, cotan_wrt(0.5, &dx), 2.0 + argc, n);
  cotan_grad(sum, cotan_dup(x, shadow), argc + 1L);
  cotan_grad(diffuse, cotan_dup(x, shadow), argc + 1L, cotan_wrt(0.1, &dx), argc + 9L);
  printf("%g %g\n", dx, shadow[0]);  // is: unmarked
}
