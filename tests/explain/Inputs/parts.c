double cube(double x) {
  return x * x * x;  // is: active
}

double ramp(long i) {
  return 0.5 * (double)i;  // is: constant
}
