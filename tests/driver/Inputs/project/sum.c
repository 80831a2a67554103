#include "sum.h"

double sum_of_squares(const double *x, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += x[i] * x[i];
  return sum;
}
