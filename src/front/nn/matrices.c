// matrices.c: linear systems, determinants and Cholesky's factor, all computed in f64.
//
// A factorization is a loop that no derivative passes. Derivatives come from a few products of its
// result with the matrix, which are exact to the second order, the highest that a model is asked
// for. So a gradient keeps no step of the loop. Only the determinant, which is smooth where the
// matrix has no inverse, is derived as it is computed.
#include <math.h>

#include "front/nn/arithmetic.h"
#include "front/nn/control.h"

static unsigned rows_of(ct_tensor *a) { return a->shape.rank - 2; }
static unsigned columns_of(ct_tensor *a) { return a->shape.rank - 1; }
static ct_value *order_of(ct_tensor *a) { return a->shape.sizes[rows_of(a)]; }

static ct_tensor *checked_square(ct_nn *n, ct_tensor *a) {
  ct_nn_require(n, a->shape.rank >= 2 && ct_nn_is_float(a->dtype), "it needs matrices of floats");
  ct_shape shape = a->shape;
  shape.sizes[rows_of(a)] = shape.sizes[columns_of(a)] =
      ct_nn_same(n, order_of(a), shape.sizes[columns_of(a)]);
  return ct_nn_reshape(n, ct_nn_cast(n, a, CT_F64), &shape);
}

static ct_tensor *turned(ct_nn *n, ct_tensor *a) {
  return ct_nn_transpose(n, a, rows_of(a), columns_of(a));
}

static ct_tensor *places(ct_nn *n, ct_tensor *a, unsigned axis) {
  return ct_nn_along(n, ct_nn_iota(n, a->shape.sizes[axis]), axis, a->shape.rank);
}

static ct_tensor *placed(ct_nn *n, ct_tensor *a, unsigned axis, ct_nn_function is, ct_value *k) {
  return ct_nn_binary(n, is, places(n, a, axis), scalar_of(n, k, CT_I64));
}

static ct_tensor *on_diagonal(ct_nn *n, ct_tensor *a) {
  ct_tensor *rows = places(n, a, rows_of(a));
  return ct_nn_binary(n, CT_NN_EQ, rows, places(n, a, columns_of(a)));
}

static ct_tensor *identity_like(ct_nn *n, ct_tensor *a) {
  return ct_nn_expand(n, ct_nn_cast(n, on_diagonal(n, a), a->dtype), &a->shape);
}

static ct_tensor *only_where(ct_nn *n, ct_tensor *holds, ct_tensor *x, double otherwise) {
  return ct_nn_where(n, holds, x, ct_nn_full(n, x->dtype, otherwise, NULL));
}

// These two keep both axes.
static ct_tensor *line_of(ct_nn *n, ct_tensor *a, unsigned axis, ct_value *k) {
  return ct_nn_slice(n, a, axis, (ct_nn_span){k, ct_nn_int(n, 1), ct_nn_int(n, 1)});
}
static ct_tensor *element_of(ct_nn *n, ct_tensor *a, ct_value *row, ct_value *column) {
  return line_of(n, line_of(n, a, rows_of(a), row), columns_of(a), column);
}

static ct_tensor *for_each_matrix(ct_nn *n, ct_tensor *x) {
  return ct_nn_squeeze(n, x, 3U << rows_of(x));
}

// Zero, with the derivative of `a`.
static ct_tensor *displacement(ct_nn *n, ct_tensor *a) {
  return ct_nn_binary(n, CT_NN_SURROGATE, ct_nn_full(n, a->dtype, 0, &a->shape), a);
}

// Exchanges line k of `*a` with the one from there on whose `size` is the largest. Gives the sign
// of that permutation.
static ct_tensor *bring_largest(ct_nn *n, ct_tensor **a, unsigned axis, ct_value *k,
                                ct_tensor *size) {
  size = only_where(n, placed(n, size, axis, CT_NN_GE, k), size, -1);
  ct_tensor *best = ct_nn_arg_extreme(n, size, CT_MAX, axis, false), *own = scalar_of(n, k, CT_I64);
  ct_tensor *from = places(n, *a, axis);
  from = ct_nn_where(n, ct_nn_binary(n, CT_NN_EQ, from, best), own, from);
  from = ct_nn_where(n, placed(n, *a, axis, CT_NN_EQ, k), best, from);
  ct_nn_kernel g = ct_nn_open(n, &(*a)->shape);
  ct_value *at[CT_MAX_RANK];
  for (unsigned i = 0; i < (*a)->shape.rank; i++) at[i] = g.index[i];
  at[axis] = ct_nn_read_broadcast(&g, from, (*a)->shape.rank);
  *a = ct_nn_close(&g, CT_F64, ct_nn_read(&g, *a, at));
  return ct_nn_line(n, ct_nn_cast(n, ct_nn_binary(n, CT_NN_EQ, best, own), CT_F64), 2, -1);
}

static ct_tensor *raise_pivot(ct_nn *n, ct_tensor **a, ct_value *k) {
  ct_tensor *size = ct_nn_unary(n, CT_NN_ABS, line_of(n, *a, columns_of(*a), k));
  return bring_largest(n, a, rows_of(*a), k, size);
}

// Scales row k so that its pivot is 1, and clears the rest of the pivot's column with it.
static ct_tensor *eliminated(ct_nn *n, ct_tensor *a, ct_value *k) {
  ct_tensor *pivot = element_of(n, a, k, k);
  pivot = only_where(n, ct_nn_with(n, CT_NN_NE, pivot, 0), pivot, 1);
  ct_tensor *row = divide(n, line_of(n, a, rows_of(a), k), pivot);
  ct_tensor *rest = subtract(n, a, multiply(n, line_of(n, a, columns_of(a), k), row));
  return ct_nn_where(n, placed(n, a, rows_of(a), CT_NN_EQ, k), row, rest);
}

// A step changes the matrix, and gives a tensor that the loop stacks.
typedef ct_tensor *step_rule(ct_nn *n, ct_tensor **a, ct_value *k);
typedef struct {
  ct_nn *n;
  step_rule *step;
} stepper;

static ct_tensor **take_step(const ct_nn_loop *l, ct_value *k, ct_tensor *const *carried,
                             ct_value **again) {
  const stepper *s = l->context;
  (void)again;
  ct_tensor **next = CT_NEW_ARRAY(s->n->arena, ct_tensor *, 2);
  next[0] = carried[0];
  next[1] = s->step(s->n, &next[0], k);
  return next;
}

static ct_tensor *run_steps(ct_nn *n, ct_tensor **a, ct_value *count, step_rule *step) {
  ct_nn_require(n, !ct_is_int(order_of(*a), 0), "it does not take matrices without rows");
  ct_tensor **last = ct_nn_repeat(n, &(ct_nn_loop){.count = count,
                                                   .carried_count = 1,
                                                   .stacked_count = 1,
                                                   .inits = a,
                                                   .body = take_step,
                                                   .context = &(stepper){n, step}});
  *a = last[0];
  return last[1];
}

// Of a stack with a row for each step: the number of the first step that failed, or 0.
static ct_tensor *first_fault(ct_nn *n, ct_tensor *is_sound) {
  ct_tensor *numbers = ct_nn_line(n, places(n, is_sound, 0), 1, 1);
  numbers = only_where(n, ct_nn_unary(n, CT_NN_NOT, is_sound), numbers, INT32_MAX);
  numbers = ct_nn_reduce(n, numbers, CT_MIN, 1, false);
  return only_where(n, ct_nn_with(n, CT_NN_LT, numbers, INT32_MAX), numbers, 0);
}

static ct_tensor *gauss_jordan_step(ct_nn *n, ct_tensor **a, ct_value *k) {
  ct_tensor *sign = raise_pivot(n, a, k), *pivot = multiply(n, sign, element_of(n, *a, k, k));
  *a = eliminated(n, *a, k);
  return pivot;
}

typedef struct {
  ct_tensor *inverse;  // NaN where there is none
  ct_tensor *pivots;   // a stack, whose product is the determinant
  ct_tensor *faults;
} inversion;

static inversion invert(ct_nn *n, ct_tensor *a) {
  ct_tensor *parts[] = {ct_nn_unary(n, CT_NN_DETACH, a), identity_like(n, a)};
  ct_tensor *both = ct_nn_concat(n, 2, parts, columns_of(a));
  ct_tensor *pivots = run_steps(n, &both, order_of(a), gauss_jordan_step);
  ct_tensor *faults = first_fault(n, ct_nn_with(n, CT_NN_NE, pivots, 0));
  ct_tensor *inverse = ct_nn_narrow(n, both, columns_of(a), order_of(a), order_of(a));
  inverse = only_where(n, ct_nn_with(n, CT_NN_EQ, faults, 0), inverse, NAN);
  return (inversion){inverse, pivots, for_each_matrix(n, faults)};
}

// Each round of refinement makes one more order of the derivative by `a` exact.
ct_tensor *ct_nn_solve(ct_nn *n, ct_tensor *a, ct_tensor *b, ct_tensor **faults) {
  ct_dtype dtype = a->dtype;
  a = checked_square(n, a);
  inversion found = invert(n, a);
  ct_tensor *sides = b ? ct_nn_cast(n, b, CT_F64) : identity_like(n, a);
  ct_nn_require(n, sides->shape.rank >= 2, "it needs a matrix of right-hand sides");
  ct_tensor *x = b ? ct_nn_matmul(n, found.inverse, sides) : found.inverse;
  for (int round = 0; round < 2; round++)
    x = add(n, x, ct_nn_matmul(n, found.inverse, subtract(n, sides, ct_nn_matmul(n, a, x))));
  *faults = found.faults;
  return ct_nn_cast(n, x, dtype);
}

// log det (I + E) = tr E - tr E^2 / 2 + ...
ct_tensor *ct_nn_log_determinant(ct_nn *n, ct_tensor *a, ct_tensor **sign) {
  ct_dtype dtype = a->dtype;
  a = checked_square(n, a);
  inversion found = invert(n, a);
  ct_tensor *pivots = for_each_matrix(n, found.pivots);
  *sign =
      ct_nn_cast(n, ct_nn_reduce(n, ct_nn_unary(n, CT_NN_SIGN, pivots), CT_MUL, 1, false), dtype);
  ct_tensor *logs = ct_nn_unary(n, CT_NN_LOG, ct_nn_unary(n, CT_NN_ABS, pivots));
  ct_tensor *e = ct_nn_matmul(n, found.inverse, displacement(n, a));
  ct_tensor *series = ct_nn_with(n, CT_NN_MUL, turned(n, e), -0.5);
  series = multiply(n, e, add(n, series, identity_like(n, a)));
  series = ct_nn_reduce(n, series, CT_ADD, 3U << rows_of(a), false);
  logs = ct_nn_reduce(n, logs, CT_ADD, 1, false);
  return ct_nn_cast(n, ct_nn_binary(n, CT_NN_SURROGATE, logs, series), dtype);
}

// The pivot is the largest element left, so it is zero only if they all are.
static ct_tensor *determinant_step(ct_nn *n, ct_tensor **a, ct_value *k) {
  ct_tensor *size = ct_nn_unary(n, CT_NN_ABS, ct_nn_unary(n, CT_NN_DETACH, *a));
  size = only_where(n, placed(n, size, rows_of(size), CT_NN_GE, k), size, 0);
  size = ct_nn_reduce(n, size, CT_MAX, 1U << rows_of(size), true);
  ct_tensor *sign = bring_largest(n, a, columns_of(size), k, size);
  return multiply(n, sign, gauss_jordan_step(n, a, k));
}

// The last two rows need no division, so two orders of derivatives are exact at any rank. A smaller
// matrix first gets such rows, from the identity.
ct_tensor *ct_nn_determinant(ct_nn *n, ct_tensor *a) {
  ct_dtype dtype = a->dtype;
  a = checked_square(n, a);
  ct_value *order = order_of(a), *size = ct_nn_max(n, order, ct_nn_int(n, 2));
  if (size != order) {
    a = ct_nn_cut_or_pad(n, ct_nn_cut_or_pad(n, a, rows_of(a), size), columns_of(a), size);
    ct_tensor *is_own = placed(n, a, rows_of(a), CT_NN_LT, order);
    a = ct_nn_where(n, is_own, a, identity_like(n, a));
  }
  ct_value *i = ct_nn_affine(n, size, 1, -2), *j = ct_nn_affine(n, size, 1, -1);
  ct_tensor *product = ct_nn_reduce(n, run_steps(n, &a, i, determinant_step), CT_MUL, 1, false);
  ct_tensor *down = element_of(n, a, i, i), *up = element_of(n, a, j, i);
  down = multiply(n, down, element_of(n, a, j, j));
  up = multiply(n, up, element_of(n, a, i, j));
  return ct_nn_cast(n, for_each_matrix(n, multiply(n, product, subtract(n, down, up))), dtype);
}

static ct_tensor *cholesky_step(ct_nn *n, ct_tensor **a, ct_value *k) {
  ct_tensor *root = ct_nn_unary(n, CT_NN_SQRT, element_of(n, *a, k, k));
  ct_tensor *column = divide(n, line_of(n, *a, columns_of(*a), k), root);
  column = only_where(n, placed(n, column, rows_of(column), CT_NN_GE, k), column, 0);
  *a = subtract(n, *a, multiply(n, column, turned(n, column)));
  return ct_nn_squeeze(n, column, 1U << columns_of(column));
}

// The lower triangular F with F + F^T = e, for a symmetric e.
static ct_tensor *lower_half(ct_nn *n, ct_tensor *e) {
  e = ct_nn_where(n, on_diagonal(n, e), ct_nn_with(n, CT_NN_MUL, e, 0.5), e);
  return ct_nn_triangle(n, e, false, ct_nn_int(n, 0));
}

// The factor of L (I + E) L^T is L (I + F), where F + F^T = E - F F^T.
ct_tensor *ct_nn_cholesky(ct_nn *n, ct_tensor *a, ct_tensor **faults) {
  ct_dtype dtype = a->dtype;
  a = checked_square(n, a);
  ct_tensor *rest = ct_nn_unary(n, CT_NN_DETACH, a);
  ct_tensor *l =
      ct_nn_move_axis(n, run_steps(n, &rest, order_of(a), cholesky_step), 0, columns_of(a));
  ct_tensor *roots = only_where(n, on_diagonal(n, l), l, 0);
  roots =
      ct_nn_move_axis(n, ct_nn_reduce(n, roots, CT_ADD, 1U << columns_of(l), false), rows_of(l), 0);
  *faults = first_fault(n, ct_nn_with(n, CT_NN_GT, roots, 0));
  ct_tensor *inverse = invert(n, l).inverse, *e = displacement(n, a);
  e = ct_nn_with(n, CT_NN_MUL, add(n, e, turned(n, e)), 0.5);
  e = ct_nn_matmul(n, inverse, e);
  e = ct_nn_matmul(n, e, turned(n, inverse));
  ct_tensor *f = lower_half(n, e);
  f = lower_half(n, subtract(n, e, ct_nn_matmul(n, f, turned(n, f))));
  return ct_nn_cast(n, ct_nn_binary(n, CT_NN_SURROGATE, l, ct_nn_matmul(n, l, f)), dtype);
}
