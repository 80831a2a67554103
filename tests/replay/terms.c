// Sums that are reversed term by term agree with forward mode, in one call, split, and nested.
// RUN: %cotan_cc -O2 --cotan-print-after=differentiate %s -o %t -lm 2>%t.ir && %t
// RUN: FileCheck %s < %t.ir
// RUN: %cotan_cc -O3 -march=native -fno-math-errno %s -o %t -lm && env COTAN_TAPE_BUDGET=1K %t
// CHECK-COUNT-6: cotan.refolded
#include <cotan/cotan.h>
#include <stdbool.h>

#include "check.h"

enum { N = 6, TERMS = 203 };

static double scratch_buffers(const double *x, double *out, int terms, int n) {
  double *gap = malloc(n * sizeof *gap), *score = calloc(n, sizeof *score), total = 0;
  for (int t = 0; t < terms; t++) {
    for (int k = 0; k < n; k++) {
      for (int i = 0; i < n; i++) gap[i] = x[i] - sin(t + i * k);
      score[k] = 0;
      for (int i = 1; i < n; i++) score[k] -= gap[i] * gap[i - 1] * x[k];
    }
    double top = score[0], sum = 0;
    for (int k = 1; k < n; k++) top = score[k] > top ? score[k] : top;
    for (int k = 0; k < n; k++) sum += exp(score[k] - top);
    total += top + log(sum);
  }
  free(gap);
  free(score);
  return *out = total * total / terms / 1000;
}

static double drawn_paths(const double *x, const double *out, int terms, int n) {
  unsigned seed = 7;
  double price = 0;
  for (int t = 0; t < terms; t++) {
    double spot = 1;
    for (int i = 0; i < n; i++) {
      seed = seed * 1664525 + 1013904223;
      spot *= exp(x[i] * sqrt(spot) * ((seed >> 8) * 0x1p-24 - 0.5));
    }
    if (spot > 1) price += spot - 1;
  }
  return price + out[0];
}

static double residuals(const double *x, double *restrict out, int terms, int n) {
  for (int t = 0; t < terms; t++) {
    double u = 0.01 * t;
    for (int i = 0; i < n; i++) u += 0.1 * sin(u * x[i]);
    if (!(u < 100)) abort();
    out[t] = u;
  }
  return 0;
}

// Only the last store to each place counts.
static double colliding_stores(const double *x, double *restrict out, int terms, int n) {
  for (int t = 0; t < terms; t++) {
    double u = 0.01 * t;
    for (int i = 0; i < n; i++) u += 0.1 * sin(u * x[i]);
    out[t * t % 7] = u;
  }
  return 0;
}

NOINLINE static double chain(const double *v, int depth) {
  return depth ? sin(chain(v + 1, depth - 1) * v[0]) + chain(v + 1, depth / 2) : v[0];
}

static double temporaries_and_calls(const double *x, const double *out, int terms, int n) {
  double total = out[1];
  for (int t = 0; t < terms; t++) {
    double v[1 + t % n];
    for (int i = 0; i <= t % n; i++) v[i] = x[i] * cos(t);
    total += chain(v, t % n);
  }
  return total;
}

// The input changes after the loop, and must be put back before its iterations run again.
static double input_changes(const double *x, double *out, int terms, int n) {
  double total = 0;
  for (int t = 0; t < terms; t++) {
    double u = 0.01 * t;
    for (int i = 0; i < n; i++) u += 0.1 * sin(u * x[i] * out[i]);
    total += u;
  }
  return out[2] = total;
}

static double nearest(const double *x, const double *out, int terms, int n) {
  double total = 0;
  for (int t = 0; t < terms; t++) {
    double best = INFINITY;
    for (int k = 0; k < n; k++) {
      double distance = x[0] * out[k];
      for (int i = 0; i < n; i++) distance += (x[i] * x[k] - sin(t + i * k)) * (x[i] - cos(t));
      best = distance < best ? distance : best;
    }
    total += best * best;
  }
  return total;
}

typedef struct {
  double x[N], out[TERMS], dx[N], dout[TERMS];
} point;

static double weight(int i) { return 0.5 + 0.01 * i; }

static point fresh(bool is_seeded) {
  point p = {0};
  for (int i = 0; i < N; i++) p.x[i] = 0.25 + i / 16.0;
  for (int i = 0; i < TERMS; i++) p.out[i] = 1 - i / 1024.0, p.dout[i] = is_seeded * weight(i);
  return p;
}

#define ARGUMENTS(p) cotan_dup((p).x, (p).dx), cotan_dup((p).out, (p).dout), terms, n
#define DEFINE_CHECK(f)                                                                      \
  static void gradient_of_##f(const double *x, double *dx, int terms, int n) {               \
    double out[TERMS], dout[TERMS];                                                          \
    for (int i = 0; i < TERMS; i++) out[i] = 1 - i / 1024.0, dout[i] = weight(i);            \
    cotan_grad(f, cotan_dup(x, dx), cotan_dup(out, dout), terms, n);                         \
  }                                                                                          \
  static void check_##f(int terms, int n) {                                                  \
    point plain = fresh(false), joint = fresh(true), split = fresh(true);                    \
    double want = f(plain.x, plain.out, terms, n), tangent;                                  \
    check_close(#f, cotan_grad(f, ARGUMENTS(joint)), want, 0);                               \
    check_array(#f " out", joint.out, plain.out, TERMS, 0);                                  \
    void *tape;                                                                              \
    cotan_vjp_begin(&tape, f, ARGUMENTS(split));                                             \
    cotan_vjp_end(tape, &(double){1}, f, ARGUMENTS(split));                                  \
    check_array(#f " split", split.dx, joint.dx, N, 1e-11);                                  \
    for (int k = 0; k < N; k++) {                                                            \
      point q = fresh(false);                                                                \
      q.dx[k] = 1;                                                                           \
      cotan_jvp(&tangent, f, ARGUMENTS(q));                                                  \
      for (int i = 0; i < TERMS; i++) tangent += weight(i) * q.dout[i];                      \
      check_close(#f " gradient", joint.dx[k], tangent, 1e-11);                              \
    }                                                                                        \
    double g[N] = {0}, column[N] = {0}, row[N] = {0}, e[N] = {0, 1}, seed[N] = {0, 1};       \
    cotan_jvp(NULL, gradient_of_##f, cotan_dup(plain.x, e), cotan_dup(g, column), terms, n); \
    check_array(#f " nested gradient", g, joint.dx, N, 1e-11);                               \
    cotan_grad(gradient_of_##f, cotan_dup(plain.x, row), cotan_dup(g, seed), terms, n);      \
    check_array(#f " Hessian", row, column, N, 1e-10);                                       \
  }

DEFINE_CHECK(scratch_buffers)
DEFINE_CHECK(drawn_paths)
DEFINE_CHECK(residuals)
DEFINE_CHECK(colliding_stores)
DEFINE_CHECK(temporaries_and_calls)
DEFINE_CHECK(input_changes)
DEFINE_CHECK(nearest)

int main(int argc, char **argv) {
  (void)argv;
  for (int terms = argc; terms <= TERMS; terms += 101) {
    check_scratch_buffers(terms, N + 1 - argc);
    check_drawn_paths(terms, N + 1 - argc);
    check_residuals(terms, N + 1 - argc);
    check_colliding_stores(terms, N + 1 - argc);
    check_temporaries_and_calls(terms, N + 1 - argc);
    check_nearest(terms, N + 1 - argc);
    check_input_changes(terms, N + 1 - argc);
  }
  return check_done();
}
