// random.c: dropout and random numbers. Each number is a hash of the model's seed, the node and the
// element's position, so a derivative sees the numbers that its value saw. The seed is a weight,
// which each call raises by one. The numbers are not those of PyTorch's generator.
#include <math.h>

#include "front/torch/node.h"

// SplitMix64's output for the state `key`, `count` steps on.
static ct_value *hashed(ct_builder *b, ct_value *key, ct_value *count) {
  static const uint64_t step = 0x9e3779b97f4a7c15,
                        factors[] = {0xbf58476d1ce4e5b9, 0x94d049bb133111eb, 1};
  static const int shifts[] = {30, 27, 31};
  ct_value *x = ct_binary(b, CT_OP_ADDI, key, ct_binary_imm(b, CT_OP_MULI, count, (int64_t)step));
  for (size_t i = 0; i < CT_COUNT(shifts); i++) {
    x = ct_binary(b, CT_OP_XORI, x, ct_binary_imm(b, CT_OP_SHRUI, x, shifts[i]));
    x = ct_binary_imm(b, CT_OP_MULI, x, (int64_t)factors[i]);
  }
  return x;
}

// Uniform in [0, 1), on a grid that `dtype` holds exactly.
static ct_tensor *draw(ct_node *c, ct_dtype dtype, const ct_shape *shape) {
  static const int digits[] = {[CT_F16] = 11, [CT_BF16] = 8, [CT_F32] = 24, [CT_F64] = 53};
  ct_nn *n = c->importer->n;
  ct_nn_require(n, ct_nn_is_float(dtype), "it needs floats");
  ct_nn_require(n, !c->importer->loop_depth, "random numbers in a loop are not supported");
  ct_value *key = ct_extract(&n->b, ct_pt2_seed(c->importer), NULL);
  key = hashed(&n->b, key, ct_index(&n->b, 1));
  key = hashed(&n->b, key, ct_index(&n->b, (int64_t)++c->importer->draws));
  ct_tensor *positions = ct_positions_in(n, shape);
  ct_nn_kernel k = ct_nn_open(n, shape);
  ct_value *bits = hashed(&k.b, key, ct_nn_read(&k, positions, k.index));
  bits = ct_binary_imm(&k.b, CT_OP_SHRUI, bits, 64 - digits[dtype]);
  ct_dtype wide = ct_nn_wide(dtype);
  return times(n, ct_nn_close(&k, wide, ct_nn_convert(&k.b, bits, CT_I64, wide)),
               ldexp(1, -digits[dtype]));
}

static ct_tensor *dropped(ct_node *c, ct_tensor *x, double probability, const ct_shape *shape) {
  ct_nn *n = c->importer->n;
  ct_nn_require(n, probability >= 0 && probability <= 1, "it needs a probability");
  ct_tensor *keeps = ct_nn_with(n, CT_NN_GE, draw(c, CT_F32, shape), probability);
  if (c->result_count > 1) ct_also(c, keeps);
  ct_tensor *factor = ct_nn_cast(n, keeps, ct_nn_wide(x->dtype));
  return multiply(n, x, times(n, factor, probability < 1 ? 1 / (1 - probability) : 0));
}

ct_tensor *ct_pt2_dropout(ct_node *c, ct_tensor *x, double probability) {
  ct_node alone = *c;  // gets no mask as a result
  alone.result_count = 1;
  return probability == 0 ? x : dropped(&alone, x, probability, &x->shape);
}

static ct_tensor *dropout(ct_nn *n, ct_node *c) {
  ct_shape shape = ct_self(c)->shape;
  double probability = ct_arg_real(c, "p", 0.5);
  if (!ct_arg_flag(c, "train", true) || probability == 0) {
    ct_also(c, ct_nn_full(n, CT_BOOL, 1, &shape));
    return c->x;
  }
  for (unsigned axis = 2; c->variant && axis < shape.rank; axis++)
    shape.sizes[axis] = ct_nn_int(n, 1);
  return dropped(c, c->x, probability, &shape);
}

static ct_tensor *idle_dropout(ct_nn *n, ct_node *c) {
  ct_pt2_ignore(c, "p");
  ct_nn_require(n, !ct_arg_flag(c, "train", true), "it is supported only in evaluation mode");
  return ct_self(c);
}

static ct_tensor *bernoulli(ct_nn *n, ct_node *c) {
  ct_tensor *chance = ct_arg_optional(c, c->variant ? "self" : "p", CT_F32);
  if (!chance) chance = ct_nn_full(n, CT_F32, 0.5, NULL);
  return ct_nn_binary(n, CT_NN_LT, draw(c, CT_F32, &ct_self(c)->shape), chance);
}

static ct_tensor *uniform(ct_nn *n, ct_node *c) {
  ct_shape shape = ct_made_shape(c);
  double from = ct_arg_real(c, "from", 0), to = ct_arg_real(c, "to", 1);
  return plus(n, times(n, draw(c, c->dtype, &shape), to - from), from);
}

static ct_tensor *normal(ct_nn *n, ct_node *c) {  // by Box and Muller's transform
  ct_shape shape = ct_made_shape(c);
  ct_dtype wide = ct_nn_wide(c->dtype);
  ct_tensor *radius = ct_nn_unary(n, CT_NN_LOG, one_minus(n, draw(c, wide, &shape)));
  radius = ct_nn_unary(n, CT_NN_SQRT, times(n, radius, -2));
  ct_tensor *x =
      multiply(n, radius, ct_nn_unary(n, CT_NN_COS, times(n, draw(c, wide, &shape), 2 * M_PI)));
  x = ct_times_arg(c, x, "std");
  return detached(n, ct_argument(c, "mean") ? add(n, x, ct_arg_as(c, "mean", wide)) : x);
}

static ct_tensor *integers(ct_nn *n, ct_node *c) {
  ct_shape shape = ct_made_shape(c);
  ct_value *low = ct_arg_size(c, "low", ct_nn_int(n, 0));
  ct_tensor *span = size_as(n, ct_nn_sub(n, ct_need_size(c, "high"), low), CT_F64);
  ct_tensor *steps = ct_nn_cast(n, multiply(n, draw(c, CT_F64, &shape), span), CT_I64);
  return add(n, steps, size_as(n, low, CT_I64));
}

// clang-format off
const ct_operator ct_random_operators[] = {
  {"dropout", dropout, .sharing = CT_MAY_KEEP},   {"native_dropout", dropout},
  {"feature_dropout", dropout, true, CT_MAY_KEEP},
  {"alpha_dropout feature_alpha_dropout", idle_dropout, .sharing = CT_MAY_KEEP},
  {"bernoulli", bernoulli},                       {"bernoulli.default", bernoulli, true},
  {"rand rand_like uniform", uniform},            {"randint randint_like", integers},
  {"randn randn_like normal normal_functional", normal},
  {0},
};
// clang-format on
