double energy(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[i] * x[i];
  return sum;
}

double spring(const double *position, double stiffness) {
  return stiffness * *position * *position;
}
