// cotan.h: derivatives of C and C++ functions. Build with `cotan cc` or `cotan c++`.
//
//   double x[3] = {1, 2, 3}, dx[3] = {0}, dscale = 0;
//   double value = cotan_grad(f, cotan_dup(x, dx), 3, cotan_wrt(2.0, &dscale));
//
// A request is a call of `f` that the compiler checks like any other. Arguments marked with
// cotan_dup or cotan_wrt are differentiated, and all others are constant. `f` is a function, a
// function pointer or a lambda without captures. Names that end in an underscore are private.
#ifndef COTAN_COTAN_H
#define COTAN_COTAN_H

#include <stdlib.h>

#include "detail.h"

// ---- Requests. Each returns the value of f(...). ----

// Reverse mode: adds the gradient to the shadows. A floating-point result is seeded with 1, and an
// output in memory with what its shadow holds.
#define cotan_grad(f, ...) cotan_vjp_n(1, COTAN_NONE_, f, __VA_ARGS__)

// Reverse mode, with the result seeded by `*seed`.
#define cotan_vjp(seed, f, ...) cotan_vjp_n(1, seed, f, __VA_ARGS__)

// Forward mode: the shadows hold a direction. The result's derivative along it goes to `*tangent`,
// unless that is NULL, and the derivative of an output in memory goes to its shadow.
#define cotan_jvp(tangent, f, ...) cotan_jvp_n(1, tangent, f, __VA_ARGS__)

// `width` derivatives in one pass. It is a constant, at most 16.
#define cotan_vjp_n(width, seeds, f, ...) \
  COTAN_REQUEST_(__cotan_reverse, width, seeds, f, __VA_ARGS__)
#define cotan_jvp_n(width, tangents, f, ...) \
  COTAN_REQUEST_(__cotan_forward, width, tangents, f, __VA_ARGS__)

// Reverse mode in two calls. The first runs `f` and sets `*tape`, a `void *`. The second takes the
// same arguments, adds to the shadows, frees the tape and returns nothing.
#define cotan_vjp_begin(tape, f, ...) COTAN_BEGIN_(tape, f, __VA_ARGS__)
#define cotan_vjp_end(tape, seed, f, ...) COTAN_END_(tape, seed, f, __VA_ARGS__)

// ---- Marks. Write the first two directly as arguments of a request. ----

// A pointer, then its shadow, or `width` shadows. For a C++ reference: *cotan_dup(&v, &dv).
#define cotan_dup(pointer, ...)                \
  (COTAN_CHECK_SHADOWS_(pointer, __VA_ARGS__), \
   (COTAN_POINTER_TYPE_(pointer))__cotan_dup((void *)(pointer), __VA_ARGS__))

// A number passed by value, then the address of its shadow, or of `width` shadows in a row.
#define cotan_wrt(x, shadow)                                           \
  (COTAN_CHECK_(COTAN_SAME_TARGET_((COTAN_VALUE_TYPE_(x) *)0, shadow), \
                "a shadow must point to the type of its value"),       \
   COTAN_FOR_TYPE_(x, __cotan_scalar_)(x, (COTAN_VALUE_TYPE_(x) *)(shadow)))

// The address of a global, then of its shadows. It is a statement, just before the request.
#define cotan_global(address, ...) \
  (COTAN_CHECK_SHADOWS_(address, __VA_ARGS__), __cotan_global((void *)(address), __VA_ARGS__))

// The value of `x`, with a derivative of zero.
#define cotan_stop_gradient(x) COTAN_FOR_TYPE_(x, __cotan_stop_)(x)

// A statement ahead of a time-stepping loop, in the differentiated code: the loop's state includes
// these bytes. Only memory that the caller provides needs it. docs/memory.md says more.
#define cotan_checkpoint(pointer, bytes) __cotan_extent(pointer, bytes)

// ---- Rules, written at file scope. docs/c.md gives their signatures. ----

#define COTAN_FORWARD_RULE(f, rule)  \
  COTAN_CHECK_FORWARD_RULE_(f, rule) \
  COTAN_REGISTER_(forward_rule, (void *)(f), (void *)(rule))

// `augmented` is the rule's forward sweep. If it is NULL, `f` itself runs.
#define COTAN_REVERSE_RULE(f, augmented, reverse)  \
  COTAN_CHECK_REVERSE_RULE_(f, augmented, reverse) \
  COTAN_REGISTER_(reverse_rule, (void *)(f), (void *)(augmented), (void *)(reverse))

// A function or a global that carries no derivative.
#define COTAN_INACTIVE(name) COTAN_REGISTER_(inactive, (void *)&(name))

// ---- Whole matrices and second derivatives. `context` is constant. ----

typedef double cotan_scalar_function(const double *x, void *context);
typedef void cotan_vector_function(const double *x, double *y, void *context);

COTAN_INLINE_ void cotan_clear_(double *values, size_t count) {
  for (size_t i = 0; i < count; i++) values[i] = 0;
}

// Sets the `m` values y = f(x), and jacobian[i * n + j] to the derivative of y[i] by x[j].
// It runs `f` once for each column or for each row, whichever are fewer. Returns 0, or -1 if there
// is no memory for m + n numbers.
COTAN_INLINE_ int cotan_jacobian(cotan_vector_function *f, void *context, size_t n, const double *x,
                                 size_t m, double *y, double *jacobian) {
  double *dx = (double *)calloc(n + m + 1, sizeof(double));
  if (!dx) return -1;
  double *dy = dx + n;
  if (!n || !m) f(x, y, context);
  for (size_t j = 0; n <= m && j < n; j++) {
    cotan_clear_(dx, n + m);
    dx[j] = 1;
    cotan_jvp(COTAN_NONE_, f, cotan_dup(x, dx), cotan_dup(y, dy), context);
    for (size_t i = 0; i < m; i++) jacobian[i * n + j] = dy[i];
  }
  for (size_t i = 0; n > m && i < m; i++) {
    cotan_clear_(dx, n + m);
    dy[i] = 1;
    cotan_grad(f, cotan_dup(x, dx), cotan_dup(y, dy), context);
    for (size_t j = 0; j < n; j++) jacobian[i * n + j] = dx[j];
  }
  free(dx);
  return 0;
}

static __inline__ double cotan_add_gradient_(cotan_scalar_function *f, const double *x,
                                             double *gradient, void *context) {
  return cotan_grad(f, cotan_dup(x, gradient), context);
}

// Returns f(x), and sets `gradient` to its gradient and `product` to its Hessian times `v`.
// All four arrays have `n` numbers.
COTAN_INLINE_ double cotan_hvp(cotan_scalar_function *f, void *context, size_t n, const double *x,
                               const double *v, double *gradient, double *product) {
  cotan_clear_(gradient, n);
  cotan_clear_(product, n);
  return cotan_jvp(COTAN_NONE_, cotan_add_gradient_, f, cotan_dup(x, v),
                   cotan_dup(gradient, product), context);
}

#endif
