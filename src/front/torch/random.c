// random.c: dropout and random numbers, which are not those of PyTorch's generator.
#include "front/torch/node.h"

static ct_tensor *draw(ct_node *c, ct_dtype dtype, const ct_shape *shape) {
  return ct_nn_uniform(c->importer->n, ct_pt2_seed(c->importer), dtype, shape);
}

static ct_tensor *dropped(ct_node *c, ct_tensor *x, double probability, const ct_shape *shape) {
  ct_tensor *keeps;
  x = ct_nn_dropout(c->importer->n, ct_pt2_seed(c->importer), x, probability, shape, &keeps);
  if (c->result_count > 1) ct_also(c, keeps);
  return x;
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

static ct_tensor *normal(ct_nn *n, ct_node *c) {
  ct_shape shape = ct_made_shape(c);
  ct_dtype wide = ct_nn_wide(c->dtype);
  ct_tensor *x = ct_nn_normal(n, ct_pt2_seed(c->importer), wide, &shape);
  x = ct_times_arg(c, x, "std");
  return detached(n, ct_argument(c, "mean") ? add(n, x, ct_arg_as(c, "mean", wide)) : x);
}

// Half a step above the grid, the result is never zero, so a Gumbel softmax may take its logarithm.
static ct_tensor *exponential(ct_nn *n, ct_node *c) {
  ct_tensor *chance = plus(n, ct_nn_cast(n, draw(c, CT_F32, &ct_self(c)->shape), CT_F64), 0x1p-25);
  return times(n, ct_nn_unary(n, CT_NN_LOG, chance), -1 / ct_arg_real(c, "lambd", 1));
}

static ct_tensor *integers(ct_nn *n, ct_node *c) {
  ct_shape shape = ct_made_shape(c);
  ct_value *low = ct_arg_size(c, "low", ct_nn_int(n, 0));
  ct_tensor *span = scalar_of(n, ct_nn_sub(n, ct_need_size(c, "high"), low), CT_F64);
  ct_tensor *steps = ct_nn_cast(n, multiply(n, draw(c, CT_F64, &shape), span), CT_I64);
  return add(n, steps, scalar_of(n, low, CT_I64));
}

static ct_tensor *permutation(ct_nn *n, ct_node *c) {
  ct_shape shape = {1, {ct_need_size(c, "n")}};
  ct_nn_check_shape(n, &shape);
  return ct_nn_argsort(n, draw(c, CT_F64, &shape), 0, false, shape.sizes[0]);
}

// clang-format off
const ct_operator ct_random_operators[] = {
  {"dropout", dropout, .sharing = CT_MAY_KEEP},   {"native_dropout", dropout},
  {"feature_dropout", dropout, true, CT_MAY_KEEP},
  {"alpha_dropout feature_alpha_dropout", idle_dropout, .sharing = CT_MAY_KEEP},
  {"bernoulli", bernoulli},                       {"bernoulli.default", bernoulli, true},
  {"rand rand_like uniform", uniform},            {"randint randint_like", integers},
  {"randn randn_like normal normal_functional", normal},   {"randperm", permutation},
  {"exponential", exponential},
  {0},
};
// clang-format on
