// A call through a field reaches what may be in that field, however it came there, and no more.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -DPADDED %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm --cotan-print-after=import 2>&1 | FileCheck %s
// RUN: %t
#include <cotan/cotan.h>
#include <stdlib.h>

#include "check.h"

typedef double unary(double);
static double square(double x) { return x * x; }
static double cube(double x) { return x * x * x; }

// Each case has a struct of its own, of a size that no other has.
#define TABLE(name, size)  \
  typedef struct {         \
    unary *first, *second; \
    char rest[size];       \
  } name
#define SLOPE(f, table, want)                            \
  do {                                                   \
    double dx = 0, tangent = 0, one = 1;                 \
    cotan_grad(f, table, cotan_wrt(2.0, &dx));           \
    cotan_jvp(&tangent, f, table, cotan_wrt(2.0, &one)); \
    check_close(#f, dx, want, TOL_EXACT);                \
    check_close(#f, tangent, want, TOL_EXACT);           \
  } while (0)

TABLE(closed, 1);
// CHECK-LABEL: func.func {{.*}}@only_second
// CHECK-NOT:     @square
// CHECK:         call @cube
// CHECK-NOT:     @square
// CHECK:         return
static double only_second(const closed *t, double x) { return t->second(x); }
static double either(const closed *t, double x) { return t->rest[0] ? t->first(x) : t->second(x); }

TABLE(moved, 2);
static double after_move(const moved *t, double x) { return t->second(x); }

TABLE(swapped, 3);
static void swap(unary **a, unary **b) {
  unary *held = *a;
  *a = *b;
  *b = held;
}
static double after_swap(const swapped *t, double x) { return t->second(x); }

#ifdef PADDED
TABLE(global, 4);
#else
TABLE(global, 8);
#endif
static global shared = {square, cube, {0}};
static double after_global_move(const global *t, double x) { return t->second(x); }

TABLE(base, 5);
TABLE(derived, 6);
static double as_base(const void *t, double x) { return ((const base *)t)->second(x); }

// Nothing in the program has this callback's type.
typedef struct {
  void (*project)(double *, int, short);
} options;
static double optional(const options *o, double x) {
  if (o->project) o->project(&x, 1, 2);
  return x * x;
}

int main(void) {
  closed original = {square, cube, {0}}, copy = {0};
  copy.first = original.first, copy.second = original.second;
  SLOPE(only_second, &copy, 12);
  SLOPE(either, &copy, 12);
  copy.rest[0] = 1;
  SLOPE(either, &copy, 4);

  moved m = {square, cube, {0}};
  m.second = m.first;
  moved *kept = malloc(sizeof m);
  if (!kept) return 1;
  *kept = m;
  SLOPE(after_move, kept, 4);
  free(kept);

  swapped s = {square, cube, {0}};
  swap(&s.first, &s.second);
  SLOPE(after_swap, &s, 4);

  shared.second = shared.first;
  SLOPE(after_global_move, &shared, 4);

  derived d = {square, cube, {0}};
  SLOPE(as_base, &d, 12);

  options none = {0};
  SLOPE(optional, &none, 4);
  return check_done();
}
