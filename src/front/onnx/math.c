// math.c: ONNX's elementwise operators, reductions and matrix products.
#include <math.h>

#include "front/onnx/node.h"

static ct_tensor *unary(node *o) {
  return ct_nn_unary(o->n, (ct_nn_function)o->variant, input(o, 0));
}

static ct_tensor *binary(node *o) {
  ct_nn_same_dtype(o->n, input(o, 0), input(o, 1));
  return ct_nn_binary(o->n, (ct_nn_function)o->variant, input(o, 0), input(o, 1));
}

static ct_tensor *variadic(node *o) {
  ct_tensor *y = input(o, 0);
  for (size_t i = 1; i < o->input_count; i++)
    y = ct_nn_binary(o->n, (ct_nn_function)o->variant, y, input(o, i));
  return y;
}

static ct_tensor *mean(node *o) {
  return ct_nn_with(o->n, CT_NN_DIV, variadic(o), (double)o->input_count);
}

static ct_tensor *modulo(node *o) {
  o->variant = int_attribute(o, "fmod", 0) ? CT_NN_REM : CT_NN_MOD;
  return binary(o);
}

static ct_tensor *bit_shift(node *o) {
  o->variant = CT_CHOICE(o, "direction", "LEFT", "RIGHT") ? CT_NN_SHR : CT_NN_SHL;
  return binary(o);
}

static ct_tensor *power(node *o) {
  ct_tensor *x = input(o, 0), *y = input(o, 1);
  bool is_mixed = !ct_nn_is_float(x->dtype) && ct_nn_is_float(y->dtype);
  ct_tensor *base = ct_nn_cast(o->n, x, is_mixed ? CT_F64 : ct_nn_wide(x->dtype));
  return ct_nn_cast(o->n, ct_nn_binary(o->n, CT_NN_POW, base, ct_nn_cast(o->n, y, base->dtype)),
                    x->dtype);
}

static ct_tensor *clip(node *o) {
  ct_tensor *x = input(o, 0), *least = optional(o, 1), *most = optional(o, 2);
  if (o->opset < 11)
    return ct_nn_with_two(o->n, CT_NN_CLAMP, x, real_attribute(o, "min", -INFINITY),
                          real_attribute(o, "max", INFINITY));
  if (!least) least = ct_nn_full(o->n, x->dtype, -INFINITY, NULL);
  return ct_nn_ternary(o->n, CT_NN_CLAMP, x, least,
                       most ? most : ct_nn_full(o->n, x->dtype, INFINITY, NULL));
}

static ct_tensor *is_inf(node *o) {
  ct_tensor *x = input(o, 0);
  bool below = int_attribute(o, "detect_negative", 1),
       above = int_attribute(o, "detect_positive", 1);
  if (below && above) return ct_nn_unary(o->n, CT_NN_IS_INF, x);
  if (!below && !above) return ct_nn_full(o->n, CT_BOOL, 0, &x->shape);
  return ct_nn_with(o->n, CT_NN_EQ, x, below ? -INFINITY : INFINITY);
}

static ct_tensor *where(node *o) {
  return ct_nn_where(o->n, input(o, 0), input(o, 1), input(o, 2));
}
static ct_tensor *cast(node *o) {
  return ct_nn_cast(o->n, input(o, 0), ct_onnx_dtype(o->n, int_attribute(o, "to", 0)));
}
static ct_tensor *cast_like(node *o) { return ct_nn_cast(o->n, input(o, 0), input(o, 1)->dtype); }

static ct_tensor *bit_cast(node *o) {
  ct_tensor *x = input(o, 0);
  ct_dtype to = ct_onnx_dtype(o->n, int_attribute(o, "to", 0));
  ct_nn_require(o->n, ct_nn_type(to)->size == ct_nn_type(x->dtype)->size,
                "its types differ in width");
  if (to == x->dtype || ct_nn_type(to)->size == 1) return ct_nn_cast(o->n, x, to);
  ct_nn_kernel k = ct_nn_open(o->n, &x->shape);
  return ct_nn_close(&k, to, ct_reinterpret(&k.b, ct_nn_read(&k, x, k.index), ct_nn_type(to)));
}

static ct_tensor *leaky_relu(node *o) {
  return ct_nn_with(o->n, CT_NN_LEAKY_RELU, input(o, 0), real_attribute(o, "alpha", 0.01F));
}

static ct_tensor *elu(node *o) {
  double alpha = real_attribute(o, "alpha", 1);
  return ct_nn_with_two(o->n, CT_NN_ELU, input(o, 0), alpha, o->variant ? 1 / alpha : 1);
}

static ct_tensor *selu(node *o) {
  ct_tensor *y = ct_nn_with_two(o->n, CT_NN_ELU, input(o, 0),
                                real_attribute(o, "alpha", 1.6732632423543772), 1);
  return ct_nn_with(o->n, CT_NN_MUL, y, real_attribute(o, "gamma", 1.0507009873554805));
}

static ct_tensor *hard_sigmoid(node *o) {
  return ct_nn_with_two(o->n, CT_NN_HARDSIGMOID, input(o, 0), real_attribute(o, "alpha", 0.2F),
                        real_attribute(o, "beta", 0.5));
}

static ct_tensor *gelu(node *o) {
  return ct_nn_unary(o->n,
                     CT_CHOICE(o, "approximate", "none", "tanh") ? CT_NN_GELU_TANH : CT_NN_GELU,
                     input(o, 0));
}

static ct_tensor *swish(node *o) {
  ct_tensor *x = input(o, 0),
            *scaled = ct_nn_with(o->n, CT_NN_MUL, x, real_attribute(o, "alpha", 1));
  return multiply(o->n, x, ct_nn_unary(o->n, CT_NN_SIGMOID, scaled));
}

static ct_tensor *zero_unless(ct_nn *n, ct_tensor *holds, ct_tensor *x) {
  return ct_nn_where(n, holds, x, ct_nn_full(n, x->dtype, 0, NULL));
}

static ct_tensor *thresholded_relu(node *o) {
  return zero_unless(o->n, ct_nn_with(o->n, CT_NN_GT, input(o, 0), real_attribute(o, "alpha", 1)),
                     input(o, 0));
}

static ct_tensor *shrink(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0), *real = ct_nn_is_float(x->dtype) ? x : ct_nn_cast(n, x, CT_F64);
  ct_tensor *pull =
      ct_nn_with(n, CT_NN_MUL, ct_nn_unary(n, CT_NN_SIGN, real), real_attribute(o, "bias", 0));
  ct_tensor *stays =
      ct_nn_with(n, CT_NN_GT, ct_nn_unary(n, CT_NN_ABS, real), real_attribute(o, "lambd", 0.5));
  return ct_nn_cast(n, zero_unless(n, stays, subtract(n, real, pull)), x->dtype);
}

enum { MEAN = CT_MIN + 1, L1, L2, SUM_SQUARE, LOG_SUM, LOG_SUM_EXP };

static ct_tensor *reduce(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  unsigned axes = ct_onnx_axis_set(o, ct_onnx_fixed_ints(o, 1, "axes"), x->shape.rank);
  bool keeps = int_attribute(o, "keepdims", 1);
  if (!int_attribute(o, "noop_with_empty_axes", 0) && !axes) axes = axes_from(0, x);
  switch (o->variant) {
    case MEAN: return ct_nn_mean(n, x, axes, keeps);
    case L1: return ct_nn_reduce(n, ct_nn_unary(n, CT_NN_ABS, x), CT_ADD, axes, keeps);
    case L2: return ct_nn_norm(n, x, 2, axes, keeps);
    case SUM_SQUARE: return ct_nn_reduce(n, multiply(n, x, x), CT_ADD, axes, keeps);
    case LOG_SUM: return ct_nn_unary(n, CT_NN_LOG, ct_nn_reduce(n, x, CT_ADD, axes, keeps));
    case LOG_SUM_EXP: return ct_nn_logsumexp(n, x, axes, keeps);
    default: return ct_nn_reduce(n, x, (ct_combiner)o->variant, axes, keeps);
  }
}

static ct_tensor *arg_extreme(node *o) {
  unsigned axis = axis_attribute(o, input(o, 0), 0);
  ct_tensor *y = ct_nn_arg_extreme(o->n, input(o, 0), (ct_combiner)o->variant, axis,
                                   int_attribute(o, "select_last_index", 0));
  return int_attribute(o, "keepdims", 1) ? y : ct_nn_squeeze(o->n, y, 1U << axis);
}

static ct_tensor *cumulative(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  ct_onnx_ints axes = ct_onnx_fixed_ints(o, 1, NULL);
  ct_nn_require(n, axes.len == 1, "it needs one axis");
  unsigned axis = ct_nn_axis(n, axes.items[0], x->shape.rank);
  bool reverses = int_attribute(o, "reverse", 0);
  if (reverses) x = ct_nn_flip(n, x, axis);
  if (int_attribute(o, "exclusive", 0)) {
    ct_value *before[CT_MAX_RANK] = {NULL}, *after[CT_MAX_RANK] = {NULL};
    before[axis] = ct_nn_int(n, 1);
    after[axis] = ct_nn_int(n, -1);
    x = ct_nn_pad(n, x, before, after, CT_PAD_CONSTANT,
                  ct_nn_full(n, x->dtype, o->variant == CT_MUL, NULL));
  }
  x = ct_nn_cumulative(n, x, (ct_combiner)o->variant, axis);
  return reverses ? ct_nn_flip(n, x, axis) : x;
}

enum { SOFTMAX, LOG_SOFTMAX, HARDMAX };

// Before opset 13 these work on all the axes from `axis` on.
static ct_tensor *softmax(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  unsigned axis = axis_attribute(o, x, o->opset < 13 ? 1 : -1),
           axes = o->opset < 13 ? axes_from(axis, x) : 1U << axis;
  if (o->variant != HARDMAX)
    return (o->variant == SOFTMAX ? ct_nn_softmax : ct_nn_log_softmax)(n, x, axes);
  ct_tensor *flat = o->opset < 13 ? ct_nn_flatten(n, x, axis, x->shape.rank) : x;
  ct_tensor *places =
      ct_nn_along(n, ct_nn_iota(n, flat->shape.sizes[axis]), axis, flat->shape.rank);
  ct_tensor *is_first =
      ct_nn_binary(n, CT_NN_EQ, places, ct_nn_arg_extreme(n, flat, CT_MAX, axis, false));
  return ct_nn_reshape(n, ct_nn_cast(n, is_first, x->dtype), &x->shape);
}

static ct_tensor *matmul(node *o) { return ct_nn_matmul(o->n, input(o, 0), input(o, 1)); }

static ct_tensor *scaled(ct_nn *n, ct_tensor *x, double factor) {
  if (factor == 1) return x;
  ct_nn_require(n, ct_nn_is_float(x->dtype) || factor == trunc(factor),
                "it scales integers by a fraction");
  return ct_nn_with(n, CT_NN_MUL, x, factor);
}

static ct_tensor *gemm(node *o) {
  ct_nn *n = o->n;
  ct_tensor *a = ct_nn_widen(n, ct_onnx_ranked(o, 0, 2)), *c = ct_nn_widen(n, optional(o, 2));
  ct_tensor *b = ct_nn_widen(n, ct_onnx_ranked(o, 1, 2));
  if (int_attribute(o, "transA", 0)) a = ct_nn_transpose(n, a, 0, 1);
  ct_tensor *y =
      int_attribute(o, "transB", 0) ? ct_nn_linear(n, a, b, NULL) : ct_nn_matmul(n, a, b);
  double beta = real_attribute(o, "beta", 1);
  y = scaled(n, y, real_attribute(o, "alpha", 1));
  if (c && beta != 0) y = add(n, y, ct_nn_expand(n, scaled(n, c, beta), &y->shape));
  return ct_nn_cast(n, y, input(o, 0)->dtype);
}

static ct_tensor *einsum(node *o) {
  return ct_nn_einsum(o->n, ct_onnx_text(o, "equation", ""), o->input_count, ct_onnx_all_inputs(o));
}

static ct_tensor *determinant(node *o) { return ct_nn_determinant(o->n, input(o, 0)); }

#define UNARY(name, id) {name, unary, CT_NN_##id}
#define BINARY(name, id) {name, binary, CT_NN_##id}
// clang-format off
const ct_onnx_operator ct_onnx_math[] = {
  UNARY("Abs", ABS), UNARY("Acos", ACOS), UNARY("Acosh", ACOSH), UNARY("Asin", ASIN),
  UNARY("Asinh", ASINH), UNARY("Atan", ATAN), UNARY("Atanh", ATANH), UNARY("BitwiseNot", NOT),
  UNARY("Ceil", CEIL), UNARY("Cos", COS), UNARY("Cosh", COSH), UNARY("Erf", ERF), UNARY("Exp", EXP),
  UNARY("Floor", FLOOR), UNARY("HardSwish", HARDSWISH), UNARY("IsNaN", IS_NAN), UNARY("Log", LOG),
  UNARY("Mish", MISH), UNARY("Neg", NEG), UNARY("Not", NOT), UNARY("Reciprocal", RECIPROCAL),
  UNARY("Relu", RELU), UNARY("Round", ROUND), UNARY("Sigmoid", SIGMOID), UNARY("Sign", SIGN),
  UNARY("Sin", SIN), UNARY("Sinh", SINH), UNARY("Softplus", SOFTPLUS), UNARY("Softsign", SOFTSIGN),
  UNARY("Sqrt", SQRT), UNARY("Tan", TAN), UNARY("Tanh", TANH),
  BINARY("Add", ADD), BINARY("And", AND), BINARY("BitwiseAnd", AND), BINARY("BitwiseOr", OR),
  BINARY("BitwiseXor", XOR), BINARY("Div", DIV), BINARY("Equal", EQ), BINARY("Greater", GT),
  BINARY("GreaterOrEqual", GE), BINARY("Less", LT), BINARY("LessOrEqual", LE), BINARY("Mul", MUL),
  BINARY("Or", OR), BINARY("PRelu", LEAKY_RELU), BINARY("Sub", SUB), BINARY("Xor", XOR),
  {"Max", variadic, CT_NN_MAX}, {"Min", variadic, CT_NN_MIN}, {"Sum", variadic, CT_NN_ADD},
  {"Mean", mean, CT_NN_ADD}, {"Mod", modulo, 0}, {"BitShift", bit_shift, 0}, {"Pow", power, 0},
  {"Clip", clip, 0}, {"IsInf", is_inf, 0}, {"Where", where, 0},
  {"Cast", cast, 0}, {"CastLike", cast_like, 0}, {"BitCast", bit_cast, 0},
  {"LeakyRelu", leaky_relu, 0}, {"Elu", elu, false}, {"Celu", elu, true}, {"Selu", selu, 0},
  {"HardSigmoid", hard_sigmoid, 0}, {"Gelu", gelu, 0}, {"Swish", swish, 0},
  {"ThresholdedRelu", thresholded_relu, 0}, {"Shrink", shrink, 0},
  {"ReduceSum", reduce, CT_ADD}, {"ReduceProd", reduce, CT_MUL}, {"ReduceMax", reduce, CT_MAX},
  {"ReduceMin", reduce, CT_MIN}, {"ReduceMean", reduce, MEAN}, {"ReduceL1", reduce, L1},
  {"ReduceL2", reduce, L2}, {"ReduceSumSquare", reduce, SUM_SQUARE},
  {"ReduceLogSum", reduce, LOG_SUM}, {"ReduceLogSumExp", reduce, LOG_SUM_EXP},
  {"ArgMax", arg_extreme, CT_MAX}, {"ArgMin", arg_extreme, CT_MIN},
  {"CumSum", cumulative, CT_ADD}, {"CumProd", cumulative, CT_MUL},
  {"Softmax", softmax, SOFTMAX}, {"LogSoftmax", softmax, LOG_SOFTMAX}, {"Hardmax", softmax, HARDMAX},
  {"MatMul", matmul, 0}, {"Gemm", gemm, 0}, {"Einsum", einsum, 0}, {"Det", determinant, 0},
  {NULL, NULL, 0},
};
// clang-format on
