// What the compiler's type checks cannot see in cotan.h's requests is refused at the link.
// REQUIRES: x86_64
// RUN: not %cotan_cc -O0 %s -o %t 2>&1 | FileCheck %s
// RUN: not %cotan_cc -O2 %s -o %t 2>&1 | FileCheck %s
#include <cotan/cotan.h>

typedef struct {
  double a, b;
} pair;
typedef struct {
  float a;
  int n;
  float b;
} mixed;

static double weight, dweight;
static double square(const double *x) { return weight * *x * *x; }
static double cube(double x) { return x * x * x; }
static pair both(double x) { return (pair){x, x}; }
static mixed mix(float x) { return (mixed){x, 1, x}; }
static float unmix(mixed m) { return m.a * m.b; }

static void marks(double x, double dx) {
  // CHECK-DAG: :[[#@LINE+1]]:{{[0-9]+}}: error: this cotan_dup is not an argument of a request
  square(cotan_dup(&x, &dx));
  // CHECK-DAG: :[[#@LINE+1]]:{{[0-9]+}}: error: this cotan_wrt is not an argument of a request
  cotan_grad(cube, 2 * cotan_wrt(x, &dx));
  // CHECK-DAG: :[[#@LINE+1]]:3: error: argument 1 of 'square' needs as many shadows as the width
  cotan_jvp_n(2, NULL, square, cotan_dup(&x, &dx));
  // CHECK-DAG: :[[#@LINE+1]]:3: error: the width of a request must be a positive constant
  ((double (*)(double))__cotan_forward(cube, 0, NULL))(x);
}

static void structs(double x, double dx) {
  // CHECK-DAG: :[[#@LINE+1]]:3: error: 'both' returns several numbers; give their seeds
  cotan_grad(both, cotan_wrt(x, &dx));
  mixed m[2] = {0};
  // CHECK-DAG: :[[#@LINE+1]]:3: error: 'mix' returns a small struct whose size cannot be told
  cotan_jvp_n(2, m, mix, 1.0F);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: argument 1 of 'unmix' is a small struct that mixes floats
  cotan_grad(unmix, *cotan_dup(&m[0], &m[1]));
}

static void globals(double x, double dx) {
  // CHECK-DAG: :[[#@LINE+1]]:3: error: cotan_global needs the address of a whole global variable
  cotan_global(&x, &dx);
  // CHECK-DAG: :[[#@LINE+1]]:14: error: this cotan_global does not always run before its request
  if (x > 0) cotan_global(&weight, &dweight);
  cotan_grad(square, &x);
  cotan_global(&weight, &dweight);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: this global is already named for the request
  cotan_global(&weight, &dweight);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: the global 'weight' needs as many shadows as the width
  cotan_vjp_n(2, NULL, square, &x);
  // CHECK-DAG: :[[#@LINE+1]]:3: error: no request follows this cotan_global
  cotan_global(&weight, &dweight);
}

int main(void) {
  marks(1, 0);
  structs(1, 0);
  globals(1, 0);
}
