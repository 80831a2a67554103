// quantized.c: ONNX's operators on integers that stand for reals. Rounding passes on no derivative.
#include "front/onnx/node.h"

// A scale or a zero point, for the whole of `x` or along one axis.
static ct_tensor *spread(ct_nn *n, ct_tensor *p, ct_tensor *x, int64_t axis) {
  if (!p || p->shape.rank != 1) return p;
  if (ct_is_int(p->shape.sizes[0], 1)) return ct_nn_squeeze(n, p, 1);
  return ct_nn_along(n, p, ct_nn_axis(n, axis, x->shape.rank), x->shape.rank);
}

// The same as the attributes say, which may be by blocks.
static ct_tensor *parameter(const node *o, ct_tensor *p) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  int64_t block = int_attribute(o, "block_size", 0), axis = int_attribute(o, "axis", 1);
  if (!p || !block) return spread(n, p, x, axis);
  unsigned own = ct_nn_axis(n, axis, x->shape.rank);
  ct_tensor *blocks = ct_nn_with(n, CT_NN_DIV, ct_nn_iota(n, x->shape.sizes[own]), (double)block);
  return ct_nn_index(n, p, own, 1, &blocks);
}

static ct_tensor *centered(ct_nn *n, ct_tensor *x, ct_tensor *zero) {
  x = ct_nn_cast(n, x, CT_I32);
  return zero ? subtract(n, x, ct_nn_cast(n, zero, CT_I32)) : x;
}

// The cast saturates.
static ct_tensor *rounded(ct_nn *n, ct_tensor *x, ct_tensor *zero, ct_dtype dtype) {
  x = ct_nn_widen(n, ct_nn_unary(n, CT_NN_ROUND, x));
  return ct_nn_cast(n, zero ? add(n, x, ct_nn_cast(n, zero, x->dtype)) : x, dtype);
}

static ct_tensor *quantize(node *o) {
  ct_nn *n = o->n;
  ct_tensor *scale = parameter(o, input(o, 1)), *zero = parameter(o, optional(o, 2));
  scale = ct_nn_cast(n, scale, dtype_attribute(o, "precision", scale->dtype));
  ct_tensor *steps = divide(n, ct_nn_cast(n, input(o, 0), scale->dtype), scale);
  return rounded(n, steps, zero, dtype_attribute(o, "output_dtype", zero ? zero->dtype : CT_U8));
}

static ct_tensor *dequantize(node *o) {
  ct_nn *n = o->n;
  ct_tensor *scale = parameter(o, input(o, 1)),
            *steps = centered(n, input(o, 0), parameter(o, optional(o, 2)));
  return ct_nn_scale_shift(n, ct_nn_cast(n, steps, CT_F32), scale, NULL,
                           dtype_attribute(o, "output_dtype", scale->dtype));
}

static ct_tensor *quantize_dynamically(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0),
            *least =
                ct_nn_with(n, CT_NN_MIN, ct_nn_reduce(n, x, CT_MIN, axes_from(0, x), false), 0);
  ct_tensor *most = ct_nn_with(n, CT_NN_MAX, ct_nn_reduce(n, x, CT_MAX, axes_from(0, x), false), 0);
  ct_tensor *scale = ct_nn_with(n, CT_NN_DIV, subtract(n, most, least), UINT8_MAX),
            *is_flat = ct_nn_with(n, CT_NN_EQ, scale, 0);
  scale = ct_nn_where(n, is_flat, ct_nn_full(n, x->dtype, 1, NULL), scale);
  ct_tensor *zero = rounded(n, divide(n, ct_nn_unary(n, CT_NN_NEG, least), scale), NULL, CT_U8);
  output(o, 1, scale);
  output(o, 2, zero);
  return rounded(n, divide(n, x, scale), zero, CT_U8);
}

enum { MATMUL, CONV };

// The inputs are at `at`: the left operand, its zero point, the right operand and its zero point.
static ct_tensor *exact_product(const node *o, const size_t at[4], ct_tensor *bias) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, at[0]), *y = input(o, at[2]);
  x = centered(n, x, spread(n, optional(o, at[1]), x, o->variant == CONV ? 1 : -2));
  y = centered(n, y, spread(n, optional(o, at[3]), y, o->variant == CONV ? 0 : -1));
  if (o->variant == MATMUL) return ct_nn_matmul(n, x, y);
  ct_nn_window w = ct_onnx_window(o, x, y);
  return ct_nn_conv(n, x, y, bias, &w, int_attribute(o, "group", 1));
}

static ct_tensor *integer_product(node *o) {
  return exact_product(o, (size_t[]){0, 2, 1, 3}, NULL);
}

static ct_tensor *linear_product(node *o) {
  enum { LEFT_SCALE = 1, RIGHT_SCALE = 4, SCALE = 6, ZERO = 7, BIAS = 8 };
  ct_nn *n = o->n;
  ct_nn_require(n, o->variant == CONV || input(o, ZERO)->dtype == CT_U8,
                "only uint8 results are supported, since ONNX's definitions disagree on the "
                "overflow of others");
  ct_tensor *y = ct_nn_cast(n, exact_product(o, (size_t[]){0, 2, 3, 5}, optional(o, BIAS)), CT_F64);
  ct_tensor *scale = spread(n, input(o, LEFT_SCALE), y, -2),
            *zero = spread(n, input(o, ZERO), y, -2);
  scale = multiply(n, scale, spread(n, input(o, RIGHT_SCALE), y, o->variant == CONV ? 1 : -1));
  scale = divide(n, scale, spread(n, input(o, SCALE), y, -2));
  return rounded(n, ct_nn_scale_shift(n, y, scale, NULL, CT_F64), zero, zero->dtype);
}

// clang-format off
const ct_onnx_operator ct_onnx_quantized[] = {
  {"QuantizeLinear", quantize, 0}, {"DequantizeLinear", dequantize, 0},
  {"DynamicQuantizeLinear", quantize_dynamically, 0},
  {"MatMulInteger", integer_product, MATMUL}, {"ConvInteger", integer_product, CONV},
  {"QLinearMatMul", linear_product, MATMUL}, {"QLinearConv", linear_product, CONV},
  {NULL, NULL, 0},
};
// clang-format on
