// Elements that are only copied take their type from how the function indexes its arguments.
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#include <cotan/cotan.h>
#include <string.h>

#include "check.h"

static void shift(const double *from, double *to) { memcpy(to + 1, from + 1, 3 * sizeof *to); }

int main(void) {
  double x[4] = {0}, y[4], dx[] = {1, 2, 3, 4}, dy[] = {0, 10, 20, 30};
  double *volatile hidden[] = {x, dx, y, dy};
  cotan_grad(shift, cotan_dup(hidden[0], hidden[1]), cotan_dup(hidden[2], hidden[3]));
  check_array("dx", dx, (double[]){1, 12, 23, 34}, 4, 0);

  void *tape;
  cotan_vjp_begin(&tape, shift, cotan_dup(hidden[0], hidden[1]), cotan_dup(hidden[2], hidden[3]));
  dy[3] = 100;
  cotan_vjp_end(tape, NULL, shift, cotan_dup(hidden[0], hidden[1]),
                cotan_dup(hidden[2], hidden[3]));
  check_array("split", dx, (double[]){1, 12, 23, 134}, 4, 0);
  return check_done();
}
