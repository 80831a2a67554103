// Code without a body may use an active global by its name, unless it is the C library's.
// RUN: clang -DOUTSIDE -c %s -o %t.o
// RUN: not %cotan_cc -O2 %s %t.o -o %t 2>&1 | FileCheck %s
// RUN: %cotan_cc -O2 -DLIBRARY_ONLY %s %t.o -o %t && %t
#include <stdio.h>

#ifdef OUTSIDE
extern double state;
void square_state(void) { state *= state; }
#else
double state;
void square_state(void);
double __enzyme_autodiff(void *, ...);

static double f(double x) {
  state = x;
#ifdef LIBRARY_ONLY
  setbuf(stdout, NULL);
#else
  // CHECK: exported_global.c:[[@LINE+1]]:{{.*}} call to 'square_state': {{.*}} global 'state'
  square_state();
#endif
  return 3 * state;
}

int main(void) { return __enzyme_autodiff((void *)f, 2.0) != 3; }
#endif
