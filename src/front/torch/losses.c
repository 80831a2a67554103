// losses.c: the loss functions, for models that compute their own.
#include "front/torch/node.h"

enum { NONE, MEAN, SUM };

static ct_tensor *wide(ct_node *c, const char *name) {
  return ct_arg_as(c, name, ct_nn_wide(c->dtype));
}

static ct_tensor *weighted(ct_nn *n, ct_node *c, ct_tensor *losses) {
  return ct_argument(c, "weight") ? multiply(n, losses, wide(c, "weight")) : losses;
}

static ct_tensor *reduced(ct_nn *n, ct_node *c, ct_tensor *losses) {
  int64_t how = ct_arg_int(c, "reduction", MEAN);
  if (how == NONE) return losses;
  return how == MEAN ? ct_nn_mean(n, losses, all_axes(losses), false)
                     : sum_over(n, losses, all_axes(losses));
}

static ct_tensor *error_of(ct_nn *n, ct_node *c) {
  ct_tensor *x = wide(c, "self");
  return subtract(n, x, wide(c, "target"));
}

static ct_tensor *squared_error(ct_nn *n, ct_node *c) {
  ct_tensor *error = error_of(n, c);
  return reduced(n, c, multiply(n, error, error));
}

static ct_tensor *absolute_error(ct_nn *n, ct_node *c) {
  enum { PLAIN, SMOOTH, HUBER };
  double knee = c->variant == PLAIN ? 0 : ct_arg_real(c, c->variant == HUBER ? "delta" : "beta", 1);
  ct_tensor *size = ct_nn_unary(n, CT_NN_ABS, error_of(n, c));
  if (knee == 0) return reduced(n, c, size);
  ct_tensor *is_near = ct_nn_with(n, CT_NN_LT, size, knee);
  ct_tensor *near = times(n, multiply(n, size, size), 0.5 / knee);
  size = ct_nn_where(n, is_near, near, plus(n, size, -0.5 * knee));
  return reduced(n, c, times(n, size, c->variant == HUBER ? knee : 1));
}

// PyTorch cuts the logarithms at -100, and the derivative's denominator at 1e-12.
static ct_tensor *binary_entropy(ct_nn *n, ct_node *c) {
  ct_tensor *p = wide(c, "self"), *target = wide(c, "target"), *fixed = detached(n, p);
  ct_tensor *yes = ct_nn_with(n, CT_NN_MAX, ct_nn_unary(n, CT_NN_LOG, fixed), -100);
  ct_tensor *no = ct_nn_with(n, CT_NN_MAX, ct_nn_unary(n, CT_NN_LOG1P, times(n, fixed, -1)), -100);
  ct_tensor *loss = multiply(n, plus(n, target, -1), no);
  loss = subtract(n, loss, multiply(n, target, yes));
  ct_tensor *room = ct_nn_with(n, CT_NN_MAX, multiply(n, fixed, one_minus(n, fixed)), 1e-12);
  ct_tensor *slope = detached(n, divide(n, subtract(n, fixed, target), room));
  loss = add(n, loss, multiply(n, slope, subtract(n, p, fixed)));
  return reduced(n, c, weighted(n, c, loss));
}

static ct_tensor *binary_entropy_of_logits(ct_nn *n, ct_node *c) {
  ct_tensor *x = wide(c, "self"), *target = wide(c, "target");
  ct_tensor *miss = ct_nn_unary(n, CT_NN_SOFTPLUS, times(n, x, -1));
  if (ct_argument(c, "pos_weight"))
    miss = multiply(n, miss, plus(n, multiply(n, plus(n, wide(c, "pos_weight"), -1), target), 1));
  return reduced(n, c, weighted(n, c, add(n, miss, multiply(n, one_minus(n, target), x))));
}

static ct_tensor *divergence(ct_nn *n, ct_node *c) {
  ct_tensor *x = wide(c, "self"), *target = wide(c, "target");
  bool is_logarithm = ct_arg_flag(c, "log_target", false);
  ct_tensor *chance = is_logarithm ? ct_nn_unary(n, CT_NN_EXP, target) : target;
  if (!is_logarithm) {
    ct_tensor *is_zero = ct_nn_with(n, CT_NN_EQ, target, 0);
    target = unless(n, is_zero, 0, ct_nn_unary(n, CT_NN_LOG, target));
  }
  return reduced(n, c, multiply(n, chance, subtract(n, target, x)));
}

static ct_tensor *by_class(ct_nn *n, ct_node *c, ct_tensor *x, unsigned axis) {
  if (!ct_argument(c, "weight")) return x;
  return multiply(n, x, ct_nn_along(n, wide(c, "weight"), axis, rank_of(x)));
}

static ct_tensor *smoothed(ct_nn *n, ct_tensor *exact, ct_tensor *logs, unsigned axis,
                           double share) {
  if (share == 0) return exact;
  exact = times(n, exact, 1 - share);
  return add(n, exact, times(n, ct_nn_mean(n, logs, 1U << axis, false), share));
}

static ct_tensor *entropy(ct_nn *n, ct_node *c) {
  ct_tensor *logs = wide(c, "self"), *target = ct_arg_tensor(c, "target");
  unsigned axis = ct_nn_axis(n, rank_of(logs) > 1, rank_of(logs));
  if (c->variant) logs = ct_nn_log_softmax(n, logs, 1U << axis);
  logs = by_class(n, c, times(n, logs, -1), axis);
  double share = ct_arg_real(c, "label_smoothing", 0),
         ignored = ct_arg_real(c, "ignore_index", -100);
  if (ct_nn_is_float(target->dtype)) {
    ct_tensor *terms = multiply(n, logs, ct_nn_cast(n, target, logs->dtype));
    return reduced(n, c, smoothed(n, sum_over(n, terms, 1U << axis), logs, axis, share));
  }
  target = ct_nn_cast(n, target, CT_I64);
  ct_tensor *is_ignored = ct_nn_with(n, CT_NN_EQ, target, ignored);
  target = ct_without_negatives(n, unless(n, is_ignored, 0, target));
  ct_tensor *losses = ct_nn_gather(n, logs, axis, ct_nn_unsqueeze(n, target, 1U << axis));
  losses = unless(n, is_ignored, 0,
                  smoothed(n, ct_nn_squeeze(n, losses, 1U << axis), logs, axis, share));
  if (ct_arg_int(c, "reduction", MEAN) != MEAN) return reduced(n, c, losses);
  ct_tensor *weights = ct_argument(c, "weight") ? ct_nn_index(n, wide(c, "weight"), 0, 1, &target)
                                                : ct_nn_full(n, logs->dtype, 1, NULL);
  weights = sum_over(n, unless(n, is_ignored, 0, weights), all_axes(target));
  return divide(n, sum_over(n, losses, all_axes(losses)), weights);
}

// clang-format off
const ct_operator ct_loss_operators[] = {
  {"mse_loss", squared_error},                 {"l1_loss", absolute_error},
  {"smooth_l1_loss", absolute_error, 1},       {"huber_loss", absolute_error, 2},
  {"binary_cross_entropy", binary_entropy},    {"kl_div", divergence},
  {"binary_cross_entropy_with_logits", binary_entropy_of_logits},
  {"nll_loss nll_loss2d nll_loss_nd nll_loss_forward nll_loss2d_forward", entropy},
  {"cross_entropy_loss", entropy, true},
  {0},
};
// clang-format on
