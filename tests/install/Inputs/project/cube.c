double cube(double x) { return x * x * x; }
double box(const double *sides) { return sides[0] * sides[1] * sides[2]; }
