// pointwise.c: operators that work element by element. f16 and bf16 are computed in f32.
#include <float.h>
#include <math.h>

#include "front/torch/node.h"

// An argument in the type that arithmetic on `dtype` is done in.
static ct_tensor *operand(ct_node *c, const char *name, ct_dtype dtype) {
  return ct_arg_as(c, name, ct_nn_wide(dtype));
}
static ct_tensor *nth(ct_node *c, size_t position, ct_dtype dtype) {
  return operand(c, ct_argument_name(c, position), dtype);
}
static ct_tensor *own(ct_node *c) { return nth(c, 0, c->dtype); }
static ct_dtype common(ct_node *c) {
  return ct_pt2_promoted(c, ct_argument_name(c, 0), ct_argument_name(c, 1));
}

static ct_tensor *unary(ct_nn *n, ct_node *c) { return ct_nn_unary(n, c->variant, own(c)); }

static ct_tensor *binary(ct_nn *n, ct_node *c) {
  ct_tensor *x = own(c);
  return ct_nn_binary(n, c->variant, x, nth(c, 1, c->dtype));
}

static ct_tensor *sum(ct_nn *n, ct_node *c) {
  ct_tensor *x = own(c);
  return ct_nn_binary(n, c->variant, x, ct_times_arg(c, nth(c, 1, c->dtype), "alpha"));
}

static ct_tensor *reversed_difference(ct_nn *n, ct_node *c) {
  ct_tensor *y = nth(c, 1, c->dtype);
  return subtract(n, y, ct_times_arg(c, own(c), "alpha"));
}

static ct_tensor *quotient(ct_nn *n, ct_node *c) {
  enum { EXACT, TRUNCATED, FLOORED };
  int rounding = ct_arg_choice(c, "rounding_mode", "none trunc floor");
  ct_tensor *x = own(c), *y = nth(c, 1, c->dtype);
  if (rounding == FLOORED) return ct_nn_binary(n, CT_NN_FLOOR_DIV, x, y);
  return rounding == EXACT ? divide(n, x, y) : ct_nn_unary(n, CT_NN_TRUNC, divide(n, x, y));
}

static ct_tensor *power(ct_nn *n, ct_node *c) {
  ct_tensor *x = own(c);
  double exponent = 2;
  if (c->variant || ct_arg_is_number(c, "exponent", &exponent)) {
    if (exponent == 2) return multiply(n, x, x);
    if (exponent == 3) return multiply(n, multiply(n, x, x), x);
    if (exponent == 0.5) return ct_nn_unary(n, CT_NN_SQRT, x);
    if (exponent == -0.5) return ct_nn_unary(n, CT_NN_RSQRT, x);
    if (exponent == -1 && ct_nn_is_float(x->dtype)) return ct_nn_unary(n, CT_NN_RECIPROCAL, x);
  }
  return ct_nn_binary(n, CT_NN_POW, x, nth(c, 1, c->dtype));
}

static ct_tensor *comparison(ct_nn *n, ct_node *c) {
  ct_dtype dtype = common(c);
  ct_tensor *x = ct_arg_as(c, ct_argument_name(c, 0), dtype);
  return ct_nn_binary(n, c->variant, x, ct_arg_as(c, ct_argument_name(c, 1), dtype));
}

static ct_tensor *logical(ct_nn *n, ct_node *c) {
  ct_tensor *x = nth(c, 0, CT_BOOL);
  if (c->variant == CT_NN_NOT) return ct_nn_unary(n, CT_NN_NOT, x);
  return ct_nn_binary(n, c->variant, x, nth(c, 1, CT_BOOL));
}

static ct_tensor *as_real(ct_nn *n, ct_tensor *x) {
  return ct_nn_is_float(x->dtype) ? x : ct_nn_cast(n, x, CT_F32);
}
static ct_tensor *is_nan(ct_nn *n, ct_tensor *x) { return ct_nn_binary(n, CT_NN_NE, x, x); }
static ct_tensor *magnitude(ct_nn *n, ct_tensor *x) { return ct_nn_unary(n, CT_NN_ABS, x); }
static ct_tensor *is_finite(ct_nn *n, ct_tensor *x) {
  return ct_nn_with(n, CT_NN_LT, magnitude(n, x), INFINITY);
}

static ct_tensor *test(ct_nn *n, ct_node *c) {
  return ct_nn_unary(n, c->variant, as_real(n, ct_self(c)));
}
static ct_tensor *finiteness(ct_nn *n, ct_node *c) { return is_finite(n, as_real(n, ct_self(c))); }
static ct_tensor *is_infinity(ct_nn *n, ct_node *c) {
  return ct_nn_with(n, CT_NN_EQ, as_real(n, ct_self(c)), c->variant < 0 ? -INFINITY : INFINITY);
}

static ct_tensor *is_close(ct_nn *n, ct_node *c) {
  ct_dtype dtype = ct_nn_is_float(common(c)) ? common(c) : CT_F32;
  ct_tensor *x = nth(c, 0, dtype), *y = nth(c, 1, dtype), *gap = magnitude(n, subtract(n, x, y));
  double relative = ct_arg_real(c, "rtol", 1e-5), absolute = ct_arg_real(c, "atol", 1e-8);
  ct_tensor *holds =
      ct_nn_binary(n, CT_NN_LE, gap, ct_nn_line(n, magnitude(n, y), relative, absolute));
  holds = ct_nn_binary(n, CT_NN_AND, holds, is_finite(n, gap));
  holds = ct_nn_binary(n, CT_NN_OR, holds, ct_nn_binary(n, CT_NN_EQ, x, y));
  if (!ct_arg_flag(c, "equal_nan", false)) return holds;
  x = is_nan(n, x);
  return ct_nn_binary(n, CT_NN_OR, holds, ct_nn_binary(n, CT_NN_AND, x, is_nan(n, y)));
}

static ct_tensor *where(ct_nn *n, ct_node *c) {
  ct_tensor *condition = ct_arg_as(c, "condition", CT_BOOL), *x = ct_arg_as(c, "self", c->dtype);
  return ct_nn_where(n, condition, x, ct_arg_as(c, "other", c->dtype));
}

static ct_tensor *masked_fill(ct_nn *n, ct_node *c) {
  ct_tensor *mask = ct_arg_as(c, "mask", CT_BOOL), *value = ct_arg_as(c, "value", c->dtype);
  return ct_nn_where(n, mask, value, ct_self(c));
}

// At a bound the derivative goes to `x`. A NaN on either side stays.
static ct_tensor *bounded(ct_nn *n, ct_tensor *x, ct_nn_function is_beyond, ct_tensor *bound) {
  if (!bound) return x;
  ct_tensor *gives_way = ct_nn_binary(n, is_beyond, x, bound);
  if (!ct_is(bound->value, CT_OP_SPLAT))
    gives_way = ct_nn_binary(n, CT_NN_OR, gives_way, is_nan(n, bound));
  return ct_nn_where(n, gives_way, bound, x);
}

static ct_tensor *clamp(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_arg_as(c, "self", c->dtype);
  x = bounded(n, x, CT_NN_LT, ct_arg_optional(c, "min", c->dtype));
  return bounded(n, x, CT_NN_GT, ct_arg_optional(c, "max", c->dtype));
}

static ct_tensor *hardtanh(ct_nn *n, ct_node *c) {
  double least = ct_arg_real(c, "min_val", -1), most = ct_arg_real(c, "max_val", 1);
  return ct_nn_with_two(n, CT_NN_HARDTANH, own(c), least, most);
}

static ct_tensor *relu6(ct_nn *n, ct_node *c) {
  return ct_nn_with_two(n, CT_NN_HARDTANH, own(c), 0, 6);
}

static ct_tensor *hardsigmoid(ct_nn *n, ct_node *c) {
  return times(n, ct_nn_with_two(n, CT_NN_HARDTANH, plus(n, own(c), 3), 0, 6), 1.0 / 6);
}

static ct_tensor *leaky_relu(ct_nn *n, ct_node *c) {
  double slope = ct_arg_real(c, "negative_slope", 0.01);
  return ct_nn_with(n, CT_NN_LEAKY_RELU, own(c), slope);
}

static ct_tensor *prelu(ct_nn *n, ct_node *c) {
  ct_tensor *x = own(c), *slope = operand(c, "weight", c->dtype);
  if (c->variant && rank_of(slope) == 1)
    slope = rank_of(x) > 1 ? ct_nn_along(n, slope, 1, rank_of(x)) : ct_nn_squeeze(n, slope, 1);
  return ct_nn_binary(n, CT_NN_LEAKY_RELU, x, slope);
}

static ct_tensor *elu(ct_nn *n, ct_node *c) {
  double alpha = ct_arg_real(c, "alpha", 1), scale = ct_arg_real(c, "scale", 1);
  double rate = c->variant ? 1 / alpha : ct_arg_real(c, "input_scale", 1);
  return times(n, ct_nn_with_two(n, CT_NN_ELU, own(c), alpha, rate), scale);
}

static ct_tensor *selu(ct_nn *n, ct_node *c) {
  return times(n, ct_nn_with_two(n, CT_NN_ELU, own(c), 1.6732632423543772, 1), 1.0507009873554805);
}

static ct_tensor *gelu(ct_nn *n, ct_node *c) {
  bool is_approximate = ct_arg_choice(c, "approximate", "none tanh");
  return ct_nn_unary(n, is_approximate ? CT_NN_GELU_TANH : CT_NN_GELU, own(c));
}

static ct_tensor *softplus(ct_nn *n, ct_node *c) {
  double beta = ct_arg_real(c, "beta", 1), limit = ct_arg_real(c, "threshold", 20);
  ct_tensor *x = own(c), *scaled = times(n, x, beta);
  ct_tensor *soft = times(n, ct_nn_unary(n, CT_NN_SOFTPLUS, scaled), 1 / beta);
  return ct_nn_where(n, ct_nn_with(n, CT_NN_GT, scaled, limit), x, soft);
}

static ct_tensor *log_sigmoid(ct_nn *n, ct_node *c) {
  return times(n, ct_nn_unary(n, CT_NN_SOFTPLUS, times(n, own(c), -1)), -1);
}

static ct_tensor *glu(ct_nn *n, ct_node *c) {
  ct_tensor *x = own(c);
  unsigned axis = ct_arg_axis(c, "dim", -1, rank_of(x));
  ct_value *half = ct_nn_floor_div(n, x->shape.sizes[axis], ct_nn_int(n, 2));
  ct_tensor *value = ct_nn_narrow(n, x, axis, ct_nn_int(n, 0), half);
  return multiply(n, value, ct_nn_unary(n, CT_NN_SIGMOID, ct_nn_narrow(n, x, axis, half, half)));
}

static ct_tensor *threshold(ct_nn *n, ct_node *c) {
  ct_tensor *x = own(c), *value = operand(c, "value", c->dtype);
  return ct_nn_where(n, ct_nn_binary(n, CT_NN_LE, x, operand(c, "threshold", c->dtype)), value, x);
}

static ct_tensor *shrink(ct_nn *n, ct_node *c) {
  double limit = ct_arg_real(c, "lambd", 0.5);
  ct_tensor *x = own(c), *is_small = ct_nn_with(n, CT_NN_LE, magnitude(n, x), limit);
  if (c->variant) x = subtract(n, x, times(n, ct_nn_unary(n, CT_NN_SIGN, x), limit));
  return unless(n, is_small, 0, x);
}

static ct_tensor *logit(ct_nn *n, ct_node *c) {
  double margin = ct_arg_real(c, "eps", -1);
  ct_tensor *x = own(c);
  if (margin >= 0) x = ct_nn_with_two(n, CT_NN_CLAMP, x, margin, 1 - margin);
  return ct_nn_unary(n, CT_NN_LOG, divide(n, x, one_minus(n, x)));
}

static ct_tensor *nan_to_num(ct_nn *n, ct_node *c) {
  static const double largest[] = {
      [CT_F16] = 65504, [CT_BF16] = 0x1.fep127, [CT_F32] = FLT_MAX, [CT_F64] = DBL_MAX};
  double most = largest[c->dtype], nan = ct_arg_real(c, "nan", 0);
  double above = ct_arg_real(c, "posinf", most), below = ct_arg_real(c, "neginf", -most);
  ct_tensor *x = own(c);
  if (!ct_nn_is_float(c->dtype)) return x;
  ct_tensor *y = unless(n, is_nan(n, x), nan, x);
  y = unless(n, ct_nn_with(n, CT_NN_EQ, x, INFINITY), above, y);
  return unless(n, ct_nn_with(n, CT_NN_EQ, x, -INFINITY), below, y);
}

static ct_tensor *rounded(ct_nn *n, ct_node *c) {
  double decimals = ct_arg_real(c, "decimals", 0), scale = pow(10, fabs(decimals));
  ct_tensor *x = own(c);
  if (decimals == 0) return ct_nn_unary(n, CT_NN_ROUND, x);
  x = ct_nn_unary(n, CT_NN_ROUND, ct_nn_with(n, decimals > 0 ? CT_NN_MUL : CT_NN_DIV, x, scale));
  return ct_nn_with(n, decimals > 0 ? CT_NN_DIV : CT_NN_MUL, x, scale);
}

static ct_tensor *fraction(ct_nn *n, ct_node *c) {
  ct_tensor *x = own(c);
  return subtract(n, x, ct_nn_unary(n, CT_NN_TRUNC, x));
}

static ct_tensor *angle_unit(ct_nn *n, ct_node *c) {
  return times(n, own(c), c->variant ? 180 / M_PI : M_PI / 180);
}

static ct_tensor *sinc(ct_nn *n, ct_node *c) {
  ct_tensor *angle = times(n, own(c), M_PI), *is_zero = ct_nn_with(n, CT_NN_EQ, angle, 0);
  return unless(n, is_zero, 1, divide(n, ct_nn_unary(n, CT_NN_SIN, angle), angle));
}

static ct_tensor *gamma_function(ct_nn *n, ct_node *c) {
  return (c->variant ? ct_nn_digamma : ct_nn_log_gamma)(n, own(c));
}

static ct_tensor *lerp(ct_nn *n, ct_node *c) {
  ct_tensor *x = own(c), *span = subtract(n, operand(c, "end", c->dtype), x);
  return add(n, x, multiply(n, span, operand(c, "weight", c->dtype)));
}

static ct_tensor *add_combined(ct_nn *n, ct_node *c) {
  ct_tensor *x = own(c), *y = ct_times_arg(c, operand(c, "tensor1", c->dtype), "value");
  return add(n, x, ct_nn_binary(n, c->variant, y, operand(c, "tensor2", c->dtype)));
}

// These drop a NaN, and at a tie the first operand gets all of the derivative.
static ct_tensor *extreme_number(ct_nn *n, ct_node *c) {
  ct_tensor *x = own(c), *y = nth(c, 1, c->dtype), *wins = ct_nn_binary(n, c->variant, x, y);
  return ct_nn_where(n, ct_nn_binary(n, CT_NN_OR, wins, is_nan(n, y)), x, y);
}

static ct_tensor *logaddexp(ct_nn *n, ct_node *c) {
  ct_tensor *x = own(c), *y = nth(c, 1, c->dtype), *top = ct_nn_binary(n, CT_NN_MAX, x, y);
  ct_tensor *gap = subtract(n, ct_nn_binary(n, CT_NN_MIN, x, y), top);
  ct_tensor *total = add(n, top, ct_nn_unary(n, CT_NN_LOG1P, ct_nn_unary(n, CT_NN_EXP, gap)));
  return ct_nn_where(n, ct_nn_unary(n, CT_NN_IS_INF, top), top, total);
}

static ct_tensor *xlogy(ct_nn *n, ct_node *c) {
  ct_tensor *x = own(c), *y = nth(c, 1, c->dtype), *is_zero = ct_nn_with(n, CT_NN_EQ, x, 0);
  ct_tensor *is_void = ct_nn_binary(n, CT_NN_AND, is_zero, ct_nn_with(n, CT_NN_LE, y, 0));
  return unless(n, is_void, 0, multiply(n, x, ct_nn_unary(n, CT_NN_LOG, y)));
}

static ct_tensor *hypotenuse(ct_nn *n, ct_node *c) {
  ct_tensor *x = nth(c, 0, CT_F64), *y = nth(c, 1, CT_F64), *square = multiply(n, x, x);
  return ct_nn_unary(n, CT_NN_SQRT, add(n, square, multiply(n, y, y)));
}

static ct_tensor *copy_sign(ct_nn *n, ct_node *c) {
  ct_tensor *x = own(c), *y = nth(c, 1, c->dtype);
  ct_shape shape = ct_nn_broadcast(n, &x->shape, &y->shape);
  ct_nn_require(n, ct_nn_is_float(x->dtype), "it needs floats");
  x = ct_nn_expand(n, x, &shape);
  y = ct_nn_expand(n, y, &shape);
  ct_nn_kernel k = ct_nn_open(n, &shape);
  ct_value *size = ct_nn_read(&k, x, k.index), *sign = ct_nn_read(&k, y, k.index);
  return ct_nn_close(&k, x->dtype, ct_binary(&k.b, CT_OP_COPYSIGN, size, sign));
}

static ct_tensor *step(ct_nn *n, ct_node *c) {
  ct_tensor *x = own(c), *at_zero = nth(c, 1, c->dtype);
  ct_tensor *elsewhere = ct_nn_cast(n, ct_nn_with(n, CT_NN_GT, x, 0), x->dtype);
  return ct_nn_where(n, ct_nn_with(n, CT_NN_EQ, x, 0), at_zero, elsewhere);
}

// clang-format off
const ct_operator ct_pointwise_operators[] = {
  {"add", sum, CT_NN_ADD},                 {"sub subtract", sum, CT_NN_SUB},
  {"rsub", reversed_difference},           {"mul multiply", binary, CT_NN_MUL},
  {"div divide true_divide", quotient},    {"floor_divide", binary, CT_NN_FLOOR_DIV},
  {"remainder", binary, CT_NN_MOD},        {"fmod", binary, CT_NN_REM},
  {"pow float_power", power},              {"square", power, true},
  {"maximum max.other", binary, CT_NN_MAX}, {"minimum min.other", binary, CT_NN_MIN},
  {"fmax", extreme_number, CT_NN_GE},      {"fmin", extreme_number, CT_NN_LE},
  {"atan2 arctan2", binary, CT_NN_ATAN2},  {"hypot", hypotenuse},
  {"logaddexp", logaddexp},                {"xlogy special_xlogy", xlogy},
  {"copysign", copy_sign},                 {"lerp", lerp},
  {"addcmul", add_combined, CT_NN_MUL},    {"addcdiv", add_combined, CT_NN_DIV},

  {"bitwise_and __and__", binary, CT_NN_AND},           {"logical_and", logical, CT_NN_AND},
  {"bitwise_or __or__", binary, CT_NN_OR},              {"logical_or", logical, CT_NN_OR},
  {"bitwise_xor __xor__", binary, CT_NN_XOR},           {"logical_xor", logical, CT_NN_XOR},
  {"bitwise_not", unary, CT_NN_NOT},                    {"logical_not", logical, CT_NN_NOT},
  {"bitwise_left_shift __lshift__", binary, CT_NN_SHL},
  {"bitwise_right_shift __rshift__", binary, CT_NN_SHR},
  {"eq", comparison, CT_NN_EQ},            {"ne not_equal", comparison, CT_NN_NE},
  {"lt less", comparison, CT_NN_LT},       {"le less_equal", comparison, CT_NN_LE},
  {"gt greater", comparison, CT_NN_GT},    {"ge greater_equal", comparison, CT_NN_GE},
  {"isnan", test, CT_NN_IS_NAN},           {"isinf", test, CT_NN_IS_INF},
  {"isposinf", is_infinity, 1},            {"isneginf", is_infinity, -1},
  {"isfinite", finiteness},                {"nan_to_num", nan_to_num},
  {"where", where},                        {"masked_fill", masked_fill},
  {"clamp clamp_min clamp_max clip", clamp}, {"isclose", is_close},

  {"neg negative", unary, CT_NN_NEG},      {"abs absolute", unary, CT_NN_ABS},
  {"sign sgn", unary, CT_NN_SIGN},         {"reciprocal", unary, CT_NN_RECIPROCAL},
  {"floor", unary, CT_NN_FLOOR},           {"ceil", unary, CT_NN_CEIL},
  {"trunc fix", unary, CT_NN_TRUNC},       {"round", rounded},
  {"frac", fraction},                      {"sinc special_sinc", sinc},
  {"sqrt", unary, CT_NN_SQRT},             {"rsqrt", unary, CT_NN_RSQRT},
  {"exp", unary, CT_NN_EXP},               {"exp2 special_exp2", unary, CT_NN_EXP2},
  {"expm1 special_expm1", unary, CT_NN_EXPM1}, {"log1p special_log1p", unary, CT_NN_LOG1P},
  {"log", unary, CT_NN_LOG},               {"logit special_logit", logit},
  {"log2", unary, CT_NN_LOG2},             {"log10", unary, CT_NN_LOG10},
  {"sin", unary, CT_NN_SIN},               {"asin arcsin", unary, CT_NN_ASIN},
  {"cos", unary, CT_NN_COS},               {"acos arccos", unary, CT_NN_ACOS},
  {"tan", unary, CT_NN_TAN},               {"atan arctan", unary, CT_NN_ATAN},
  {"sinh", unary, CT_NN_SINH},             {"asinh arcsinh", unary, CT_NN_ASINH},
  {"cosh", unary, CT_NN_COSH},             {"acosh arccosh", unary, CT_NN_ACOSH},
  {"tanh", unary, CT_NN_TANH},             {"atanh arctanh", unary, CT_NN_ATANH},
  {"erf special_erf", unary, CT_NN_ERF},   {"erfc special_erfc", unary, CT_NN_ERFC},
  {"lgamma special_gammaln", gamma_function},
  {"digamma special_digamma special_psi", gamma_function, true},
  {"deg2rad", angle_unit},                 {"rad2deg", angle_unit, true},

  {"relu", unary, CT_NN_RELU},             {"relu6", relu6},
  {"leaky_relu", leaky_relu},              {"hardtanh", hardtanh},
  {"prelu", prelu, true},                  {"_prelu_kernel", prelu},
  {"elu", elu},                            {"celu", elu, true},
  {"selu", selu},                          {"gelu", gelu},
  {"silu", unary, CT_NN_SILU},             {"mish", unary, CT_NN_MISH},
  {"hardswish", unary, CT_NN_HARDSWISH},   {"hardsigmoid", hardsigmoid},
  {"softplus", softplus},                  {"sigmoid special_expit", unary, CT_NN_SIGMOID},
  {"threshold", threshold},                {"log_sigmoid log_sigmoid_forward", log_sigmoid},
  {"hardshrink", shrink},                  {"softshrink", shrink, true},
  {"glu", glu},                            {"heaviside", step},
  {0},
};
// clang-format on
