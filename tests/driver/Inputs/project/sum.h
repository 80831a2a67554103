#ifndef SUM_H
#define SUM_H
double sum_of_squares(const double *x, int count);
#endif
