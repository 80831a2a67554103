// reductions.c: reductions and scans along axes, and the normalizations that are made of them.
#include <math.h>

#include "front/nn/operators.h"

enum { SCAN_RADIX = 16 };

static void require_floats(ct_nn *n, ct_tensor *x) {
  ct_nn_require(n, ct_nn_is_float(x->dtype), "it does not take %s", ct_nn_dtype_name(x->dtype));
}

// Kernels take integers as signed. Flipping the top bit gives unsigned ones the same order.
static ct_value *in_signed_order(ct_builder *b, ct_value *x, ct_dtype dtype) {
  if (!ct_nn_is_unsigned(dtype)) return x;
  return ct_binary(b, CT_OP_XORI, x, ct_const_bits(b, x->type, (ct_bits)1 << (x->type->bits - 1)));
}

static ct_tensor *reordered(ct_nn *n, ct_tensor *x, ct_combiner combiner) {
  if (combiner < CT_MAX || !ct_nn_is_unsigned(x->dtype)) return x;
  ct_nn_kernel k = ct_nn_open(n, &x->shape);
  return ct_nn_close(&k, x->dtype, in_signed_order(&k.b, ct_nn_read(&k, x, k.index), x->dtype));
}

static ct_tensor *combinable(ct_nn *n, ct_tensor *x, ct_combiner combiner) {
  return reordered(n, ct_nn_cast(n, x, x->dtype == CT_BOOL ? CT_I32 : ct_nn_wide(x->dtype)),
                   combiner);
}

ct_tensor *ct_nn_reduce(ct_nn *n, ct_tensor *x, ct_combiner combiner, unsigned axes, bool keeps) {
  if (!axes) return x;
  ct_tensor *terms = combinable(n, x, combiner);
  ct_nn_kernel k = ct_nn_open(n, &x->shape);
  ct_tensor *y =
      ct_nn_close_reduction(&k, terms->dtype, combiner, axes, ct_nn_read(&k, terms, k.index));
  if (x->dtype == CT_BOOL) y = ct_nn_with(n, CT_NN_GT, y, 0);
  else y = ct_nn_cast(n, reordered(n, y, combiner), x->dtype);
  return keeps ? ct_nn_unsqueeze(n, y, axes) : y;
}

static ct_tensor *count_of(ct_nn *n, ct_tensor *x, unsigned axes) {
  ct_value *count = ct_nn_int(n, 1);
  for (unsigned i = 0; i < x->shape.rank; i++)
    if (axes >> i & 1) count = ct_nn_mul(n, count, x->shape.sizes[i]);
  return ct_nn_cast(n, ct_nn_filled(n, CT_I64, count, NULL), x->dtype);
}

ct_tensor *ct_nn_mean(ct_nn *n, ct_tensor *x, unsigned axes, bool keeps) {
  ct_tensor *wide = ct_nn_cast(n, x, ct_nn_is_float(x->dtype) ? ct_nn_wide(x->dtype) : CT_I64);
  ct_tensor *sum = ct_nn_reduce(n, wide, CT_ADD, axes, keeps);
  return ct_nn_cast(n, ct_nn_binary(n, CT_NN_DIV, sum, count_of(n, wide, axes)), x->dtype);
}

static ct_tensor *squared(ct_nn *n, ct_tensor *x) { return ct_nn_with(n, CT_NN_POW, x, 2); }

ct_tensor *ct_nn_variance(ct_nn *n, ct_tensor *x, unsigned axes, bool keeps, double correction) {
  require_floats(n, x);
  ct_tensor *wide = ct_nn_widen(n, x);
  ct_tensor *centered = ct_nn_binary(n, CT_NN_SUB, wide, ct_nn_mean(n, wide, axes, true));
  ct_tensor *sum = ct_nn_reduce(n, squared(n, centered), CT_ADD, axes, keeps);
  ct_tensor *freedom = ct_nn_with(n, CT_NN_SUB, count_of(n, wide, axes), correction);
  return ct_nn_cast(n, ct_nn_binary(n, CT_NN_DIV, sum, ct_nn_unary(n, CT_NN_RELU, freedom)),
                    x->dtype);
}

ct_tensor *ct_nn_norm(ct_nn *n, ct_tensor *x, double order, unsigned axes, bool keeps) {
  ct_tensor *y = ct_nn_cast(n, x, ct_nn_is_float(x->dtype) ? ct_nn_wide(x->dtype) : CT_F64);
  if (order == 0) y = ct_nn_cast(n, ct_nn_cast(n, y, CT_BOOL), y->dtype);
  else if (order != 2) y = ct_nn_unary(n, CT_NN_ABS, y);
  if (isinf(order))
    return ct_nn_cast(n, ct_nn_reduce(n, y, order > 0 ? CT_MAX : CT_MIN, axes, keeps), x->dtype);
  if (order == 0 || order == 1)
    return ct_nn_cast(n, ct_nn_reduce(n, y, CT_ADD, axes, keeps), x->dtype);
  y = ct_nn_reduce(n, ct_nn_with(n, CT_NN_POW, y, order), CT_ADD, axes, keeps);
  y = ct_nn_unary(n, CT_NN_RELU, y);  // the derivative at the origin is zero
  return ct_nn_cast(n, ct_nn_with(n, CT_NN_POW, y, 1 / order), x->dtype);
}

static ct_tensor *fixed_maximum(ct_nn *n, ct_tensor *x, unsigned axes) {
  require_floats(n, x);
  return ct_nn_unary(n, CT_NN_DETACH, ct_nn_reduce(n, x, CT_MAX, axes, true));
}

static ct_tensor *log_of_sum(ct_nn *n, ct_tensor *exponents, unsigned axes) {
  return ct_nn_unary(n, CT_NN_LOG,
                     ct_nn_reduce(n, ct_nn_unary(n, CT_NN_EXP, exponents), CT_ADD, axes, true));
}

ct_tensor *ct_nn_logsumexp(ct_nn *n, ct_tensor *x, unsigned axes, bool keeps) {
  ct_tensor *wide = ct_nn_widen(n, x), *top = fixed_maximum(n, wide, axes);
  ct_tensor *is_infinite = ct_nn_unary(n, CT_NN_IS_INF, top);
  top = ct_nn_where(n, is_infinite, ct_nn_full(n, top->dtype, 0, NULL), top);
  ct_tensor *y =
      ct_nn_binary(n, CT_NN_ADD, log_of_sum(n, ct_nn_binary(n, CT_NN_SUB, wide, top), axes), top);
  return ct_nn_cast(n, keeps ? y : ct_nn_squeeze(n, y, axes), x->dtype);
}

static ct_tensor *replaced(ct_nn *n, ct_tensor *x, double old, double fresh) {
  ct_tensor *is_old = ct_nn_with(n, CT_NN_EQ, x, old);
  return ct_nn_where(n, is_old, ct_nn_full(n, x->dtype, fresh, NULL), x);
}

// Rows of -inf are seen to in their maximum and their sum, which are small.
static ct_tensor *softmax(ct_nn *n, ct_tensor *x, unsigned axes, bool is_safe) {
  ct_tensor *wide = ct_nn_widen(n, x), *top = fixed_maximum(n, wide, axes);
  if (is_safe) top = replaced(n, top, -INFINITY, 0);
  ct_tensor *weights = ct_nn_unary(n, CT_NN_EXP, ct_nn_binary(n, CT_NN_SUB, wide, top));
  ct_tensor *sum = ct_nn_reduce(n, weights, CT_ADD, axes, true);
  if (is_safe) sum = replaced(n, sum, 0, 1);
  return ct_nn_scale_shift(n, weights, ct_nn_unary(n, CT_NN_RECIPROCAL, sum), NULL, x->dtype);
}

ct_tensor *ct_nn_softmax(ct_nn *n, ct_tensor *x, unsigned axes) {
  return softmax(n, x, axes, false);
}

ct_tensor *ct_nn_safe_softmax(ct_nn *n, ct_tensor *x, unsigned axes) {
  return softmax(n, x, axes, true);
}

ct_tensor *ct_nn_log_softmax(ct_nn *n, ct_tensor *x, unsigned axes) {
  ct_tensor *wide = ct_nn_widen(n, x);
  ct_tensor *shifted = ct_nn_binary(n, CT_NN_SUB, wide, fixed_maximum(n, wide, axes));
  return ct_nn_cast(n, ct_nn_binary(n, CT_NN_SUB, shifted, log_of_sum(n, shifted, axes)), x->dtype);
}

ct_tensor *ct_nn_arg_extreme(ct_nn *n, ct_tensor *x, ct_combiner combiner, unsigned axis,
                             bool takes_last) {
  ct_value *size = x->shape.sizes[axis];
  ct_nn_check(n, ct_nn_holds(n, size, CT_SGT, ct_nn_int(n, 0)), "an empty axis has no extreme");
  x = ct_nn_widen(n, x);
  ct_tensor *is_extreme =
      ct_nn_binary(n, CT_NN_EQ, x, ct_nn_reduce(n, x, combiner, 1U << axis, true));
  if (ct_nn_is_float(x->dtype))
    is_extreme = ct_nn_binary(n, CT_NN_OR, is_extreme, ct_nn_unary(n, CT_NN_IS_NAN, x));
  ct_nn_kernel k = ct_nn_open(n, &x->shape);
  ct_value *worst = takes_last ? ct_nn_int(n, 0) : ct_nn_affine(n, size, 1, -1);
  ct_value *index = ct_select(&k.b, ct_nn_read(&k, is_extreme, k.index), k.index[axis], worst);
  ct_tensor *y = ct_nn_close_reduction(&k, CT_I64, takes_last ? CT_MAX : CT_MIN, 1U << axis, index);
  return ct_nn_unsqueeze(n, y, 1U << axis);
}

// Combines each element with those that are 1, 2, ... strides before it.
static ct_tensor *scan_round(ct_nn *n, ct_tensor *x, ct_combiner combiner, unsigned axis,
                             int64_t stride) {
  ct_shape box = x->shape;
  ct_value *at[CT_MAX_RANK], *size = box.sizes[axis];
  ct_value *terms = ct_nn_ceil_div(n, size, ct_nn_int(n, stride));
  ct_nn_push(n, &box, ct_nn_min(n, terms, ct_nn_int(n, SCAN_RADIX)));
  ct_tensor *init =
      ct_nn_filled(n, x->dtype, ct_identity(&n->b, combiner, ct_nn_type(x->dtype)), &x->shape);
  ct_nn_kernel k = ct_nn_open(n, &box);
  for (unsigned i = 0; i < x->shape.rank; i++) at[i] = k.index[i];
  at[axis] = ct_nn_step(&k, k.index[x->shape.rank], ct_nn_int(n, -stride), at[axis]);
  ct_value *mask = ct_nn_within(&k, at[axis], size);
  return ct_nn_close_into(&k, init, combiner, mask, ct_extract_if(&k.b, mask, x->value, at),
                          k.index);
}

ct_tensor *ct_nn_cumulative(ct_nn *n, ct_tensor *x, ct_combiner combiner, unsigned axis) {
  ct_tensor *y = combinable(n, x, combiner);
  int64_t most = ct_nn_range_of(n, x->shape.sizes[axis]).most;
  for (int64_t stride = 1; stride < most && stride < INT64_C(1) << 44; stride *= SCAN_RADIX)
    y = scan_round(n, y, combiner, axis, stride);
  return ct_nn_cast(n, reordered(n, y, combiner), x->dtype);
}

static ct_tensor *inverse_deviation(ct_nn *n, ct_tensor *variance, double epsilon) {
  return ct_nn_unary(n, CT_NN_RSQRT, ct_nn_with(n, CT_NN_ADD, variance, epsilon));
}

ct_nn_moments ct_nn_standardize(ct_nn *n, ct_tensor *x, unsigned axes, double epsilon,
                                bool centers) {
  require_floats(n, x);
  x = ct_nn_widen(n, x);
  ct_nn_moments m = {.mean = centers ? ct_nn_mean(n, x, axes, true) : NULL};
  if (centers) x = ct_nn_binary(n, CT_NN_SUB, x, m.mean);
  m.variance = ct_nn_mean(n, squared(n, x), axes, true);
  m.inverse_deviation = inverse_deviation(n, m.variance, epsilon);
  m.normalized = ct_nn_binary(n, CT_NN_MUL, x, m.inverse_deviation);
  return m;
}

ct_tensor *ct_nn_scale_shift(ct_nn *n, ct_tensor *x, ct_tensor *scale, ct_tensor *bias,
                             ct_dtype dtype) {
  x = ct_nn_widen(n, x);
  if (scale) x = ct_nn_binary(n, CT_NN_MUL, x, ct_nn_cast(n, scale, x->dtype));
  if (bias) x = ct_nn_binary(n, CT_NN_ADD, x, ct_nn_cast(n, bias, x->dtype));
  return ct_nn_cast(n, x, dtype);
}

static ct_tensor *per_channel(ct_nn *n, ct_tensor *vector, ct_tensor *x) {
  if (!vector) return NULL;
  vector = ct_nn_along(n, ct_nn_cast(n, vector, ct_nn_wide(x->dtype)), 1, x->shape.rank);
  (void)ct_nn_same(n, vector->shape.sizes[1], x->shape.sizes[1]);
  return vector;
}

ct_tensor *ct_nn_batch_norm(ct_nn *n, ct_tensor *x, ct_tensor *scale, ct_tensor *bias,
                            ct_tensor *mean, ct_tensor *variance, double epsilon) {
  require_floats(n, x);
  ct_tensor *gain = inverse_deviation(n, per_channel(n, variance, x), epsilon);
  if (scale) gain = ct_nn_binary(n, CT_NN_MUL, gain, per_channel(n, scale, x));
  ct_tensor *shift = ct_nn_binary(n, CT_NN_MUL, per_channel(n, mean, x), gain);
  shift = bias ? ct_nn_binary(n, CT_NN_SUB, per_channel(n, bias, x), shift)
               : ct_nn_unary(n, CT_NN_NEG, shift);
  return ct_nn_scale_shift(n, x, gain, shift, x->dtype);
}

ct_tensor *ct_nn_group_norm(ct_nn *n, ct_tensor *x, ct_value *groups, ct_tensor *scale,
                            ct_tensor *bias, double epsilon) {
  ct_nn_require(n, x->shape.rank >= 2, "its input has no channels");
  ct_shape split = {2, {x->shape.sizes[0], groups}};
  ct_nn_push(n, &split, ct_nn_floor_div(n, x->shape.sizes[1], groups));
  ct_nn_push_all(n, &split, &x->shape, 2, x->shape.rank);
  ct_tensor *y =
      ct_nn_standardize(n, ct_nn_reshape(n, x, &split), (1U << split.rank) - 4, epsilon, true)
          .normalized;
  y = ct_nn_reshape(n, y, &x->shape);
  scale = per_channel(n, scale, x);
  return ct_nn_scale_shift(n, y, scale, per_channel(n, bias, x), x->dtype);
}
