// Sums are reordered and math is approximated only where nothing but the derivative can tell.
// RUN: %cotan_cc -O3 -march=native -fno-math-errno %s -o %t -lm && %t
#include "check.h"

extern int enzyme_const, enzyme_dup, enzyme_dupnoneed;
void __enzyme_autodiff(void *, ...);

enum { N = 64 };

NOINLINE static void stored(const double *x, double *out, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += exp(x[i]) * x[n + i];
  *out = sum;
}

// In order, the sum is exactly zero. In any other, the ones do not all vanish.
static double branches(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[n + i];
  return (sum > 0.5 ? 5 * x[0] : 3 * x[0]) + floor(sum) * x[1];
}

// Every term is at its kink, where the derivative of `fabs` is zero.
static double misfit(const double *p, const double *y, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double e = exp(*p * i);
    sum += fabs(e - y[i]) + (e > y[i] ? e : y[i]);
  }
  return sum;
}

static void read_back(const double *x, double *out, int n) {
  out[0] = x[0];
  for (int i = 1; i < n; i++) out[i] = out[i - 1] * x[1];
}

int main(int argc, char **argv) {
  int n = N + argc - 1;
  double x[2 * N], dx[2 * N] = {0}, out[N], dout[N] = {1}, want;
  for (int i = 0; i < N; i++) x[i] = 1 + 0.001 * i, x[N + i] = 1;
  x[N] = 1e17, x[2 * N - 1] = -1e17;
  stored(x, &want, n);
  __enzyme_autodiff((void *)stored, x, dx, out, dout, n);
  check_close(argv[0], out[0], want, 0);

  dx[0] = dx[1] = 0;
  __enzyme_autodiff((void *)branches, x, dx, n);
  check_array("branches", dx, (double[]){3, 0}, 2, 0);

  dx[0] = dx[1] = 0, dout[N - 1] = 1;
  __enzyme_autodiff((void *)read_back, x, dx, enzyme_dupnoneed, out, dout, n);
  check_array("read_back", dx, (double[]){pow(x[1], N - 1), (N - 1) * pow(x[1], N - 2)}, 2,
              TOL_EXACT);

  volatile double rate = 0.0137;
  double p = rate, dp = 0;
  for (int i = 0; i < n; i++) out[i] = exp(rate * i);
  __enzyme_autodiff((void *)misfit, &p, &dp, enzyme_const, out, n);
  check_close("misfit", dp, 0, 0);
  return check_done();
}
