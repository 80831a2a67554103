// Switches, computed gotos and variadic functions.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#include <stdarg.h>

#include "../library/Inputs/gradient.h"

static double switched(const double *x, int n) {
  double y = 1;
  for (int i = 0; i < n; i++) {
    switch (i % 5) {
      case 0: y *= x[i];  // falls through
      case 1: y += sin(x[i]); break;
      case 3: continue;
      case 4:
        if (i > 8) return y * y;
        break;
      default: y /= 2 + x[i];
    }
    y += 0.1 * y * x[i];
  }
  return y;
}
DEFINE_CHECK(switched)

static double threaded(const double *x, int n) {
  static const void *const steps[] = {&&add, &&multiply, &&bend};
  double y = 1;
  int i = -1;
next:
  if (++i == n) return y;
  goto *steps[i % 3];
add:
  y += x[i];
  goto next;
multiply:
  y *= x[i];
  goto *(i % 2 ? &&bend : &&next);
bend:
  y = sin(y + x[i]);
  goto next;
}
DEFINE_CHECK(threaded)

static double weighted(const char *format, ...) {
  va_list list;
  va_start(list, format);
  double y = 1;
  for (; *format; format++) {
    if (*format == 'd') y = y * va_arg(list, double) + 1;
    if (*format == 'i') y *= va_arg(list, int);
    if (*format == 'p') y += sin(*va_arg(list, const double *));
    if (*format == 'L') y *= (double)va_arg(list, long double);
  }
  va_end(list);
  return y;
}

static double variadic(const double *x, int n) {
  return weighted("didpL", x[0], n, x[1], x + 2, (long double)x[3]) *
         weighted("dddddddddd", x[0], x[1], x[2], x[3], x[0], x[1], x[2], x[3], 0.5, x[1]);
}
DEFINE_CHECK(variadic)

int main(void) {
  check_switched(12);
  check_threaded(9);
  check_variadic(4);
  return check_done();
}
