// Replayed loops give the gradient of forward mode and the effects of a plain call, on any budget.
// RUN: %cotan_cc -O2 %s -o %t -lm
// RUN: %t && env COTAN_TAPE_BUDGET=1K %t && env COTAN_TAPE_BUDGET=8K %t
// RUN: env COTAN_TAPE_BUDGET=100K %t
// RUN: %cotan_cc -O0 --cotan-tape-budget=4K %s -o %t -lm && %t
#include <cotan/cotan.h>
#include <string.h>

#include "check.h"

enum { N = 12 };
static double field[N];
static int ticks;

static double swapped_buffers(const double *x, double *state, int steps) {
  double *u = malloc(N * sizeof *u), *next = calloc(N, sizeof *next);
  memcpy(u, x, N * sizeof *u);
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < N - 1; i++) next[i] = u[i] + 0.1 * x[i] * (u[i - 1] - 2 * u[i] + u[i + 1]);
    double *swap = u;
    u = next;
    next = swap;
  }
  state[0] = u[3] * u[4];
  free(u);
  free(next);
  return state[0];
}

static double callers_state(const double *x, double *state, int steps) {
  cotan_checkpoint(state, N * sizeof *state);
  double start = state[1] * state[2];
  for (int t = 0; t < steps; t++)
    for (int i = 0; i < N; i++) state[i * 5 % N] += 0.01 * sin(x[i] * state[(i + 1) % N]);
  return start * state[0];
}

static double callers_state_without_extent(const double *x, double *state, int steps) {
  for (int t = 0; t < steps; t++)
    for (int i = 0; i < N; i++) state[i] += 0.01 * sin(x[i] * state[(i + 1) % N]);
  return state[0];
}

static double callers_state_in_part(const double *x, double *state, int steps) {
  for (int t = 0; t < steps; t++) {
    for (int i = 2; i < steps % N; i++) state[i] += 0.01 * sin(x[i] * state[(i + 3) % N]);
    if (steps > 9) state[0] *= 1 + 0.001 * state[2];
  }
  return state[0] * state[3];
}

static double callers_state_with_gaps(const double *x, double *state, int steps) {
  for (int t = 0; t < steps; t++)
    for (int i = t % 2; i < N; i += 2) state[i] += 0.01 * sin(x[i] * state[(i + 1) % N]);
  return state[0];
}

static double global_state(const double *x, double *state, int steps) {
  for (int i = 0; i < N; i++) field[i] = x[i];
  for (int t = 0; t < steps; t++) {
    ticks++;
    for (int i = 0; i < N; i++) field[i] += 0.01 * cos(field[(i + ticks) % N] * x[0]);
  }
  return state[0] = field[0] * field[5];
}

static double adaptive_steps(const double *x, const double *state, int steps) {
  double u[2] = {x[0], x[1]}, time = 0;
  while (time < 0.02 * steps) {
    double dt = 0.02 / (1 + u[0] * u[0]);
    for (int half = 0; half < 2 + (u[1] > 0); half++) {
      u[0] += dt * u[1] * x[2];
      u[1] -= dt * sin(u[0]);
    }
    time += dt;
  }
  return u[0] + state[0];
}

static double sum_with_scratch(const double *x, const double *state, int steps) {
  int n = N - (steps < 0);
  double *scratch = malloc(n * sizeof *scratch), total = 0;
  for (int i = 0; i < n; i++) scratch[i] = x[i];
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++) scratch[i] = sin(x[i] + 0.01 * t);
    for (int i = 1; i < n; i++) total += scratch[i] * scratch[i - 1] * state[i];
  }
  total *= scratch[2];
  free(scratch);
  return total;
}

static double half_filled_scratch(const double *x, const double *state, int steps) {
  double scratch[N] = {0}, total = state[0];
  for (int t = 0; t < steps; t++) {
    for (int i = t % 3; i < N; i++) scratch[i] = sin(x[i] + 0.01 * t);
    for (int i = 1; i < N; i++) total += scratch[i] * scratch[i - 1];
  }
  return total;
}

static double input_overwritten_later(const double *x, double *state, int steps) {
  double own[N], total = 0;
  for (int i = 0; i < N; i++) own[i] = x[i] * x[i];
  for (int t = 0; t < steps; t++)
    for (int i = 0; i < N; i++) total += sin(own[i] * state[i] + t);
  for (int i = 0; i < N; i++) own[i] = state[i] = total * x[i];
  return own[steps % N];
}

static double two_loops(const double *x, double *state, int steps) {
  double a[N], b[N];
  for (int i = 0; i < N; i++) a[i] = b[i] = x[i];
  for (int t = 0; t < steps; t++)
    for (int i = 0; i < N; i++) a[i] += 0.01 * sin(a[(i + 1) % N] * b[i]);
  for (int t = 0; t < steps; t++)
    for (int i = 0; i < N; i++) b[i] += 0.01 * sin(b[(i + 5) % N] * a[i]);
  return state[1] = b[0] * a[1];
}

NOINLINE static double nest(const double *v, int depth) {
  return depth ? sin(nest(v + 1, depth - 1) * v[0]) + nest(v + 1, depth / 2) : v[0];
}

static double calls_and_temporaries(const double *x, const double *state, int steps) {
  double carried = x[0];
  unsigned seed = 1;
  for (int t = 0; t < steps; t++) {
    seed = seed * 1664525 + 1013904223;
    int length = 3 + (int)(seed >> 30);
    double *v = malloc(length * sizeof *v);
    for (int i = 0; i < length; i++) v[i] = x[i] + 0.1 * carried;
    carried = 0.5 * carried + 0.1 * nest(v, length - 1);
    free(v);
    if (t == 290) break;
  }
  return carried * state[3];
}

static double flat_recurrence(const double *x, const double *state, int steps) {
  double u = x[0], total = 0;
  for (int t = 0; t < 40 * steps; t++) {
    u += 1e-3 * sin(u * x[t % N]);
    total += 1e-3 * u * u;
  }
  return total * state[0];
}

typedef struct {
  double x[N], state[N], dx[N], dstate[N];
} point;

static point fresh(void) {
  point p = {0};
  for (int i = 0; i < N; i++) p.x[i] = 0.3 + 0.05 * i, p.state[i] = 1 - 0.07 * i;
  ticks = 0;
  return p;
}

// The function's outputs are its result, and the state with these weights.
static double weight(int i) { return 0.5 + 0.1 * i; }

#define CHECK(f, steps)                                                                    \
  do {                                                                                     \
    point plain = fresh();                                                                 \
    double want = f(plain.x, plain.state, steps), last = field[1];                         \
    int counted = ticks;                                                                   \
    point p = fresh();                                                                     \
    for (int i = 0; i < N; i++) p.dstate[i] = weight(i);                                   \
    double got = cotan_grad(f, cotan_dup(p.x, p.dx), cotan_dup(p.state, p.dstate), steps); \
    check_close(#f, got, want, TOL_EXACT);                                                 \
    check_close(#f " global", field[1], last, TOL_EXACT);                                  \
    check_int(#f " ticks", ticks, counted);                                                \
    check_array(#f " state", p.state, plain.state, N, TOL_EXACT);                          \
    for (int k = 0; k < 2 * N; k++) {                                                      \
      point q = fresh();                                                                   \
      double tangent;                                                                      \
      *(k < N ? &q.dx[k] : &q.dstate[k - N]) = 1;                                          \
      cotan_jvp(&tangent, f, cotan_dup(q.x, q.dx), cotan_dup(q.state, q.dstate), steps);   \
      for (int i = 0; i < N; i++) tangent += weight(i) * q.dstate[i];                      \
      check_close(#f " gradient", k < N ? p.dx[k] : p.dstate[k - N], tangent, 1e-10);      \
    }                                                                                      \
  } while (0)

int main(void) {
  static const int counts[] = {0, 1, 2, 9, 10, 67, 300};
  for (size_t c = 0; c < sizeof counts / sizeof *counts; c++) {
    CHECK(swapped_buffers, counts[c]);
    CHECK(callers_state, counts[c]);
    CHECK(callers_state_without_extent, counts[c]);
    CHECK(callers_state_in_part, counts[c]);
    CHECK(callers_state_with_gaps, counts[c]);
    CHECK(global_state, counts[c]);
    CHECK(adaptive_steps, counts[c]);
    CHECK(sum_with_scratch, counts[c]);
    CHECK(half_filled_scratch, counts[c]);
    CHECK(input_overwritten_later, counts[c]);
    CHECK(two_loops, counts[c]);
    CHECK(calls_and_temporaries, counts[c]);
    CHECK(flat_recurrence, counts[c]);
  }
  return check_done();
}
