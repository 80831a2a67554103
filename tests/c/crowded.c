// Code of a library's size: hundreds of pointers in one region, and a constant workspace that is
// accessed in so many places that its derivative is left unoptimized.
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#include <cotan/cotan.h>

#include "check.h"

#define FOUR(f, i) f(i) f((i) + 1) f((i) + 2) f((i) + 3)
#define TWENTY(f, i) \
  FOUR(f, i) FOUR(f, (i) + 4) FOUR(f, (i) + 8) FOUR(f, (i) + 12) FOUR(f, (i) + 16)
#define HUNDRED(f, i) \
  TWENTY(f, i) TWENTY(f, (i) + 20) TWENTY(f, (i) + 40) TWENTY(f, (i) + 60) TWENTY(f, (i) + 80)
#define ALL(f) HUNDRED(f, 0) HUNDRED(f, 100) HUNDRED(f, 200) HUNDRED(f, 300)
enum { COUNT = 400 };

// The two arrays become one region only after each has all its slots.
static double through_pointers(double x, int side) {
  double square = x * x, constant = 5, *volatile left[COUNT], *volatile right[COUNT];
#define POINT(i) left[i] = &constant, right[i] = &square;
  ALL(POINT)
  return *(side ? right : left)[7] * x;
}

static double through_workspace(double x, volatile double *work) {
  work[0] = x * x;
#define STEP(i) work[(i) + 1] = work[i] + x;
  ALL(STEP)
  return work[COUNT];
}

int main(void) {
  static double work[COUNT + 1];
  for (int side = 0; side < 2; side++) {
    double dx = 0;
    cotan_grad(through_pointers, cotan_wrt(3.0, &dx), side);
    check_close("pointers", dx, side ? 27 : 5, TOL_EXACT);
  }
  double dx = 0;
  cotan_grad(through_workspace, cotan_wrt(3.0, &dx), work);
  check_close("workspace", dx, 6 + COUNT, TOL_EXACT);
  return check_done();
}
