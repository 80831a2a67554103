// harness.h: runs generated programs and prints what they did, for judge.py to compare.
// A program maps its memory and one scalar to new memory and a result. Each line of output is a
// seed, a name and numbers. Each program runs in a process of its own, so a crash names its seed.
//   -DREFERENCE  prints finite differences, with `single` widened to double and branches traced
//   -DPLAIN      only calls the programs
//   otherwise    also differentiates them in both modes
#ifndef HARNESS_H
#define HARNESS_H

#include <complex.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

// Every array holds at least n elements, and n is at most CAPACITY.
enum { CAPACITY = 72, MEMORY = 2 * CAPACITY, VALUES = MEMORY + 1 };

static uint64_t trace;  // a hash of the branches taken

#ifdef REFERENCE
typedef double single;

static double margin = 1;  // how close any comparison came to going the other way

static inline int traced_less(double a, double b) {
  trace = trace * 1099511628211U + 1 + (a < b);
  margin = fmin(margin, fabs(a - b));
  return a < b;
}
static inline double traced_abs(double a) { return traced_less(a, 0) ? -a : a; }
static inline double traced_max(double a, double b) { return traced_less(a, b) ? b : a; }
static inline double traced_min(double a, double b) { return traced_less(a, b) ? a : b; }
static inline int traced_whole(double a) {
  traced_less(a, round(a));
  trace += (uint64_t)a;
  return (int)a;
}
#define WHOLE traced_whole
#define LESS traced_less
#define NOT_AT_LEAST traced_less
#define UNEQUAL_AT_MOST traced_less
#define ABS traced_abs
#define MAX traced_max
#define MIN traced_min
#define SINGLE(f) f
#else
typedef float single;
#define WHOLE (int)
#define LESS(a, b) ((a) < (b))
#define NOT_AT_LEAST(a, b) (!((a) >= (b)))
#define UNEQUAL_AT_MOST(a, b) ((a) != (b) && (a) <= (b))
#define ABS fabs
#define MAX fmax
#define MIN fmin
#define SINGLE(name) name##f
#endif

typedef struct {
  int index;
  single weight;
  double value;
  double *array;
  char flag;
  double pair[2];
} record;

typedef struct {
  int is_real;
  union {
    double real;
    long whole;
  } as;
} variant;

typedef struct cell {
  struct cell *next;
  double value;
} cell;

// x and y point into one active memory, and may overlap. c and w are marked constant.
typedef struct {
  double *x, *y, *c, *w, a;
  int n;
} arguments;

typedef double function(double *x, double *y, const double *c, double *w, double a, int n);

typedef struct {
  long seed;
  int n, y_offset;
  double *global;
  function *plain, *subject;  // the second is what is differentiated: the first, or its slope
  double (*forward)(const arguments *p, double *dx, double *dy, double da);
  double (*reverse)(const arguments *p, double *dx, double *dy);
} program;

static unsigned counter;    // a hash of the side effects, in order
static double last_result;  // requests do not return it

static inline int ascending(const void *a, const void *b) {
  return LESS(*(const double *)a, *(const double *)b) ? -1 : 1;
}

#if defined(REFERENCE) || defined(PLAIN)
#define CHECKPOINT(array)
#define PROGRAM(seed, n, y_offset, kind, subject) \
  static const program program##seed = {seed, n, y_offset, global##seed, f##seed};
#else
#include <cotan/cotan.h>

#define CHECKPOINT(array) cotan_checkpoint(array, n * sizeof(double))

extern int enzyme_dup, enzyme_const, enzyme_out;
double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

#define FORWARD(f) static double forward_##f(const arguments *p, double *dx, double *dy, double da)
#define REVERSE(f) static double reverse_##f(const arguments *p, double *dx, double *dy)
#define POINTERS enzyme_dup, p->x, dx, enzyme_dup, p->y, dy, enzyme_const, p->c, enzyme_const, p->w
#define MARKED(da) cotan_dup(p->x, dx), cotan_dup(p->y, dy), p->c, p->w, cotan_wrt(p->a, da), p->n

#define ONE_FORWARD(f)                                                                      \
  FORWARD(f) {                                                                              \
    return __enzyme_fwddiff((void *)f, POINTERS, enzyme_dup, p->a, da, enzyme_const, p->n); \
  }
#define ONE_REVERSE(f)                                                                   \
  REVERSE(f) {                                                                           \
    return __enzyme_autodiff((void *)f, POINTERS, enzyme_out, p->a, enzyme_const, p->n); \
  }

// The second lane is the one that counts. The first starts from the point itself.
#define TWO_LANES(request, second, results, f)                                                     \
  double other[MEMORY], lanes[] = {0.3, second}, results[] = {0.7, 1};                             \
  memcpy(other, p->x, sizeof other);                                                               \
  request(2, results, f, cotan_dup(p->x, other, dx), cotan_dup(p->y, other + (dy - dx), dy), p->c, \
          p->w, cotan_wrt(p->a, lanes), p->n)

// Between the sweeps of split mode, the caller may do as it likes with the arguments.
static inline void negate(const arguments *p) {
  for (int i = 0; i < MEMORY; i++) p->x[i] = -p->x[i];
  for (int i = 0; i < CAPACITY; i++) p->c[i] = -p->c[i], p->w[i] = -p->w[i];
}

// Defines f_slope, which does what f does but returns a sum of its derivatives.
#define SLOPE(f, request)                                                                      \
  static double f##_slope(double *x, double *y, const double *c, double *w, double a, int n) { \
    double dx[MEMORY], *dy = dx + (y - x), da = 0.5, sum = 0;                                  \
    const arguments in = {x, y, (double *)c, w, a, n}, *p = &in;                               \
    for (int i = 0; i < MEMORY; i++) dx[i] = 0.1 * (i % 5 - 2);                                \
    request;                                                                                   \
    for (int i = 0; i < MEMORY; i++) sum += dx[i] / (1 + i % 7);                               \
    return sum + da;                                                                           \
  }

// The kinds of request. Each defines the two derivatives.
#define ORDINARY(f) ONE_FORWARD(f) ONE_REVERSE(f)
#define WIDE(f)                              \
  FORWARD(f) {                               \
    TWO_LANES(cotan_jvp_n, da, tangents, f); \
    return tangents[1];                      \
  }                                          \
  REVERSE(f) {                               \
    TWO_LANES(cotan_vjp_n, 0, seeds, f);     \
    return lanes[1];                         \
  }
#define SPLIT(f)                               \
  ONE_FORWARD(f) REVERSE(f) {                  \
    void *tape;                                \
    double da = 0;                             \
    cotan_vjp_begin(&tape, f, MARKED(&da));    \
    negate(p);                                 \
    cotan_vjp_end(tape, NULL, f, MARKED(&da)); \
    negate(p);                                 \
    return da;                                 \
  }
#define OVER_FORWARD(f) SLOPE(f, cotan_jvp(&sum, f, MARKED(&da))) ORDINARY(f##_slope)
#define OVER_REVERSE(f) SLOPE(f, cotan_grad(f, MARKED(&da))) ORDINARY(f##_slope)

#define PROGRAM(seed, n, y_offset, kind, subject)      \
  kind(f##seed) static const program program##seed = { \
      seed, n, y_offset, global##seed, f##seed, subject, forward_##subject, reverse_##subject};
#endif

// The same numbers in (-1, 1) for one seed and stream.
static void fill(double *values, int count, const program *p, unsigned stream) {
  uint64_t state = (uint64_t)p->seed * 16 + stream;
  for (int i = 0; i < count; i++) {
    state = (state ^ state >> 29) * 6364136223846793005U + 1442695040888963407U;
    state = (state ^ state >> 31) * 6364136223846793005U + 1;
    values[i] = (double)(state >> 11) * 0x1p-52 - 1;
  }
}

enum { POINT, DIRECTION, WEIGHT, CONSTANTS, WORKSPACE, GLOBAL };

static void print(const program *p, const char *name, const double *values, int count) {
  printf("%ld %s", p->seed, name);
  for (int i = 0; i < count; i++) printf(" %.17g", values[i]);
  printf("\n");
}

// Resets all state, and moves the inputs by `step` along the direction.
static arguments prepare(const program *p, double step) {
  static double memory[MEMORY], constants[CAPACITY], workspace[CAPACITY];
  double point[VALUES], direction[VALUES];
  fill(point, VALUES, p, POINT);
  fill(direction, VALUES, p, DIRECTION);
  fill(constants, CAPACITY, p, CONSTANTS);
  fill(workspace, CAPACITY, p, WORKSPACE);
  fill(p->global, CAPACITY, p, GLOBAL);
  for (int i = 0; i < MEMORY; i++) memory[i] = point[i] + step * direction[i];
  counter = 0;
  srand(1);
  last_result = 0;
  double a = point[MEMORY] + step * direction[MEMORY];
  return (arguments){memory, memory + p->y_offset, constants, workspace, a, p->n};
}

static double call(function *f, const arguments *in) {
  return f(in->x, in->y, in->c, in->w, in->a, in->n);
}

// Lines of one name add up to one list.
static void print_effects(const program *p, const char *name, const arguments *in) {
  print(p, name, in->x, MEMORY);
  print(p, name, in->c, CAPACITY);
  print(p, name, in->w, CAPACITY);
  print(p, name, p->global, CAPACITY);
  print(p, name, (double[]){last_result, counter, rand()}, 3);
}

// Fourth-order central differences. Returns whether all samples took the expected branches.
static int differences(const program *p, function *f, double h, uint64_t expected, double *slope) {
  const double offset[] = {-2, -1, 1, 2}, weight[] = {1, -8, 8, -1};
  for (int k = 0; k < 4; k++) {
    arguments in = prepare(p, offset[k] * h);
    trace = 0;
    slope[MEMORY] += weight[k] * call(f, &in) / (12 * h);
    for (int i = 0; i < MEMORY; i++) slope[i] += weight[k] * in.x[i] / (12 * h);
    if (trace != expected) return 0;
  }
  return 1;
}

// Prints two estimates, whose distance bounds their error, or none if a kink is too close.
static int estimate(const program *p, function *f, int halvings, uint64_t expected) {
  double h = ldexp(1, -halvings), coarse[VALUES] = {0}, fine[VALUES] = {0};
  if (!differences(p, f, h, expected, coarse) || !differences(p, f, h / 2, expected, fine))
    return 0;
  print(p, "coarse", coarse, VALUES);
  print(p, "fine", fine, VALUES);
  return 1;
}

enum { FEWEST_HALVINGS = 14, MOST_HALVINGS = 20 };

#ifdef REFERENCE
static void examine(const program *p) {
  const uint64_t expected = trace;
  print(p, "margin", &margin, 1);
  for (int halvings = FEWEST_HALVINGS; halvings <= MOST_HALVINGS; halvings += 3)
    if (estimate(p, p->plain, halvings, expected)) return;
}
#else
static void examine(const program *p) {
  if (!p->reverse) return;
  if (p->subject != p->plain) estimate(p, p->subject, MOST_HALVINGS, 0);  // clang has no slope
  double shadow[VALUES];
  fill(shadow, VALUES, p, DIRECTION);
  print(p, "direction", shadow, VALUES);
  arguments in = prepare(p, 0);
  shadow[MEMORY] = p->forward(&in, shadow, shadow + p->y_offset, shadow[MEMORY]);
  print(p, "tangent", shadow, VALUES);
  print_effects(p, "forward", &in);

  fill(shadow, MEMORY, p, WEIGHT);
  shadow[MEMORY] = 1;
  print(p, "weight", shadow, VALUES);
  in = prepare(p, 0);
  shadow[MEMORY] = p->reverse(&in, shadow, shadow + p->y_offset);
  print(p, "gradient", shadow, VALUES);
  print_effects(p, "reverse", &in);
}
#endif

static void run(const program *p) {
  alarm(10);
  arguments in = prepare(p, 0);
  call(p->plain, &in);
  print_effects(p, "plain", &in);
  examine(p);
}

static int run_all(const program *const *programs) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  for (; *programs; programs++) {
    pid_t child = fork();
    if (child == 0) {
      run(*programs);
      exit(0);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0) return 1;
    double code = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    print(*programs, "status", &code, 1);
  }
  return 0;
}

// The plain calls are the oracle, so LLVM leaves them alone. Their derivatives are still optimized.
// This also undoes -fno-math-errno and -ffp-contract=off.
#ifndef OPTIMIZE_PLAIN
#pragma clang optimize off
#endif

#endif
