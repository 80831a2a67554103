double energy(int n, const double *x, double stiffness) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += stiffness * x[i] * x[i] * x[i];
  return sum;
}
