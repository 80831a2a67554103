// Faults that end the link before any other is found, each under a macro of its own.
// REQUIRES: x86_64
// DEFINE: %{refused} = not %cotan_cc -O2 %s -o %t 2>&1
// RUN: %{refused} -DITSELF | FileCheck %s --check-prefix=ITSELF
// RUN: %{refused} -DTAPE | FileCheck %s --check-prefix=TAPE
// RUN: %{refused} -DLIKE | FileCheck %s --check-prefix=LIKE
// RUN: %{refused} -DPACKED | FileCheck %s --check-prefix=PACKED
// RUN: %{refused} -DSPACE | FileCheck %s --check-prefix=SPACE
// RUN: %{refused} -DJUMP | FileCheck %s --check-prefix=JUMP
// RUN: %{refused} -DBODILESS | FileCheck %s --check-prefix=BODILESS
// RUN: %{refused} -frounding-math | FileCheck %s --check-prefix=ROUNDING
// RUN: %{refused} -DNAME -shared -fPIC | FileCheck %s --check-prefix=NAME
#include <cotan/cotan.h>

static void *tape;
// ROUNDING: alone.c:[[#@LINE+1]]:{{.*}} arithmetic under -frounding-math, {{.*}}; write it in plain
static double cube(double x) { return x * x * x; }

#if defined(ITSELF)
static double f(double x) {
  double dx = 0;
  // ITSELF: alone.c:[[#@LINE+1]]:{{.*}} asks for its own derivative; give each order
  if (x > 1) cotan_grad(f, cotan_wrt(x - 1, &dx));
  return x * dx;
}
#elif defined(TAPE)
static double f(double x) {
  double dx = 0;
  // TAPE: alone.c:[[#@LINE+1]]:{{.*}} this tape may enter or leave {{.*}}; run both sweeps inside
  return cotan_vjp_begin(&tape, cube, cotan_wrt(x, &dx));
}
#elif defined(LIKE)
__attribute__((enzyme_function_like("cubed"))) static double alike(double x) { return cube(x); }
// LIKE: alone.c:[[#@LINE+1]]:{{.*}} 'alike' is declared to be like 'cubed', but no function
static double f(double x) { return alike(x); }
#elif defined(PACKED)
typedef struct {
  float x;
  int n;
} packed;
static double times(packed p) { return p.x * (float)p.n; }
// PACKED: alone.c:[[#@LINE+1]]:{{.*}} mixes floats and integers; pass that by address
static double times_forward(packed p, packed d) { return d.x * (float)p.n; }
COTAN_FORWARD_RULE(times, times_forward);
static double f(double x) { return times((packed){(float)x, 2}); }
#elif defined(SPACE)
// SPACE: alone.c:[[#@LINE+1]]:{{.*}} It uses pointers to another address space, {{.*}}; rewrite
static double f(double x) { return x * *(double __seg_gs *)tape; }
#elif defined(JUMP)
static double f(double x) {
  // JUMP: alone.c:[[#@LINE+1]]:{{.*}} It has assembly that jumps, {{.*}}; rewrite that part
  __asm__ goto("jmp %l0" : : : : out);
  return cube(x);
out:
  return x;
}
#elif defined(BODILESS)
typedef struct {
  double x, y;
} pair;
// BODILESS: alone.c:[[#@LINE+1]]:{{.*}} it takes a small struct, and has no body; compile its file
static double area(pair p) { return p.x * p.y; }
double area_forward(pair p, pair d);
COTAN_FORWARD_RULE(area, area_forward);
static double f(double x) { return area((pair){x, 2}); }
#else
// NAME: error: the program defines a name that starts with 'cotan_'; rename it
void cotan_fail(void) {}
static double f(double x) { return cube(x); }
#endif

int main(void) {
  double dx = 0;
  return (int)cotan_grad(f, cotan_wrt(2.0, &dx));
}
