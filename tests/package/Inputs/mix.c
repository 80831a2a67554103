// Sets y[i] = x[i] * w[n - 1 - i], and returns the sum of the squares of those.
double mix(long n, const double *x, const double *w, double *y) {
  double sum = 0;
  for (long i = 0; i < n; i++) {
    y[i] = x[i] * w[n - 1 - i];
    sum += y[i] * y[i];
  }
  return sum;
}
