// What shows only at run time ends the program with status 1, a place, the cause and a way out.
// RUN: %cotan_cc -O2 %s -o %t -lm
// RUN: not %t own 2>&1 | FileCheck %s --check-prefix=OWN
// RUN: not %t unset 2>&1 | FileCheck %s --check-prefix=UNSET
// RUN: not %t pointer 2>&1 | FileCheck %s --check-prefix=POINTER
// RUN: not %t maybe 2>&1 | FileCheck %s --check-prefix=MAYBE
// RUN: not %t mask 2>&1 | FileCheck %s --check-prefix=MASK
// RUN: not %t load 2>&1 | FileCheck %s --check-prefix=LOAD
// RUN: not %t tangent 2>&1 | FileCheck %s --check-prefix=LOAD
// RUN: not %t shadows 2>&1 | FileCheck %s --check-prefix=SHADOWS
// RUN: not %t tape 2>&1 | FileCheck %s --check-prefix=TAPE
// RUN: not %t bytes 2>&1 | FileCheck %s --check-prefix=BYTES
// RUN: not %t huge 2>&1 | FileCheck %s --check-prefix=HUGE
// RUN: (ulimit -v 3000000 && not %t half) 2>&1 | FileCheck %s --check-prefix=HALF
#include <cotan/cotan.h>
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  double *out;
} holder;
typedef float unary(float);

static double square(const double *x) { return *x * *x; }

// UNSET: cotan: {{.*}}run_time.c:[[#@LINE+1]]:{{.*}} has no shadow: {{.*}} a buffer of its own
static void fill(holder *h, double x) { *h->out = x * x; }

// POINTER: run_time.c:[[#@LINE+1]]:{{.*}} not compiled by cotan; write it in plain code
static float apply(unary *f, float x) { return f(x); }

static float in_assembly(float x) {
  // MAYBE: run_time.c:[[#@LINE+1]]:{{.*}} inline assembly; write it in plain code
  __asm__ volatile("nop" : "+m"(x));
  return x;
}

static double masked(double x, uint64_t mask) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof x);
  // MASK: run_time.c:[[#@LINE+1]]:{{.*}} on the bits of a floating-point number; use floating-point
  bits ^= mask;
  memcpy(&x, &bits, sizeof x);
  return x;
}

// Nothing here reads the input as a float.
static double fast_root(const double *x) {
  uint64_t bits;
  double root;
  memcpy(&bits, x, sizeof bits);
  bits = 0x5fe6eb50c7b537a9 - (bits >> 1);
  // LOAD: run_time.c:{{.*}} on the bits of a floating-point number; use floating-point
  memcpy(&root, &bits, sizeof bits);
  return root;
}

// BYTES: run_time.c:[[#@LINE+1]]:{{.*}} cannot add two derivatives in memory of unknown type: {{.*}} of its own type
static void copy(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); }

// HUGE: cotan: error: out of memory for the tape of a derivative. {{.*}} lower COTAN_TAPE_BUDGET
static double iterate(double x, size_t count) {
  for (size_t i = 0; i < count; i++) x *= x;
  return x;
}

static double *spread(double x, size_t bytes) {
  // HALF: run_time.c:[[#@LINE+1]]:{{.*}} out of memory for the shadow of this allocation; it needs
  double *room = malloc(bytes);
  if (room) *room = x;
  return room;
}

int main(int argc, char **argv) {
  const char *fault = argv[argc - 1];
  double x = 3, dx = 1, y = 0, dy = 1, *volatile hidden[] = {&x, &dx};
  float slope = 0;
  void *tape = NULL;
  holder h = {&y}, dh = {NULL};
  unary *volatile foreign = (unary *)dlsym(dlopen("libm.so.6", RTLD_NOW), "sinf");
  unary *volatile own = in_assembly;
  volatile uint64_t mask = (uint64_t)1 << 52, huge = (uint64_t)1 << 56, bytes = sizeof x;
  // OWN: run_time.c:[[#@LINE+1]]:{{.*}} argument 1 {{.*}} is its own shadow; give it a separate one
  if (!strcmp(fault, "own")) cotan_grad(square, cotan_dup(&x, hidden[argc - 2]));
  if (!strcmp(fault, "unset")) cotan_grad(fill, cotan_dup(&h, &dh), cotan_wrt(x, &dx));
  if (!strcmp(fault, "pointer")) cotan_grad(apply, foreign, cotan_wrt(1.0F, &slope));
  if (!strcmp(fault, "maybe")) cotan_grad(apply, own, cotan_wrt(1.0F, &slope));
  if (!strcmp(fault, "mask")) cotan_grad(masked, cotan_wrt(x, &dx), mask);
  if (!strcmp(fault, "load")) cotan_grad(fast_root, cotan_dup(&x, &dx));
  if (!strcmp(fault, "tangent")) cotan_jvp(&y, fast_root, cotan_dup(&x, &dx));
  void *all[] = {&y, &dy, &x, &dx}, **volatile raw = all;
  if (!strcmp(fault, "bytes"))
    cotan_grad(copy, cotan_dup(raw[0], raw[1]), cotan_dup(raw[2], raw[3]), bytes);
  double *room = NULL;
  if (!strcmp(fault, "half")) hidden[0] = cotan_jvp(&room, spread, cotan_wrt(x, &dx), huge >> 25);
  hidden[1] = room;
  if (!strcmp(fault, "huge")) cotan_vjp_begin(&tape, iterate, cotan_wrt(x, &dx), huge);
  if (!strcmp(fault, "huge")) cotan_vjp_end(tape, NULL, iterate, cotan_wrt(x, &dx), huge);
  // SHADOWS: run_time.c:[[#@LINE+1]]:{{.*}} must be given the same shadows as the forward sweep
  if (!strcmp(fault, "shadows")) cotan_vjp_begin(&tape, square, cotan_dup(&x, &dx));
  // TAPE: run_time.c:[[#@LINE+1]]:{{.*}} was given no tape; pass the one that the forward sweep
  cotan_vjp_end(tape, NULL, square, cotan_dup(&x, &dy));
}
