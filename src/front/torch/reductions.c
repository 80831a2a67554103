// reductions.c: operators that work along axes: sums, extremes, norms, softmax, scans and sorting.
#include <math.h>

#include "front/torch/node.h"

static unsigned own_axes(ct_node *c) { return ct_arg_axes(c, "dim", rank_of(ct_self(c))); }
static bool keeps(ct_node *c) { return ct_arg_flag(c, "keepdim", false); }
static ct_tensor *own(ct_nn *n, ct_node *c) { return ct_nn_cast(n, ct_self(c), c->dtype); }

static ct_tensor *reduce(ct_nn *n, ct_node *c) {
  return ct_nn_reduce(n, own(n, c), c->variant, own_axes(c), keeps(c));
}

static ct_tensor *quantifier(ct_nn *n, ct_node *c) {
  unsigned axes = ct_argument(c, "dim") && !ct_arg_sizes(c, "dim").len ? 0 : own_axes(c);
  return ct_nn_reduce(n, ct_nn_cast(n, ct_self(c), CT_BOOL), c->variant, axes, keeps(c));
}

static ct_tensor *count_nonzero(ct_nn *n, ct_node *c) {
  return sum_over(n, ct_nn_cast(n, ct_nn_cast(n, ct_self(c), CT_BOOL), CT_I64), own_axes(c));
}

static ct_tensor *mean(ct_nn *n, ct_node *c) {
  return ct_nn_mean(n, own(n, c), own_axes(c), keeps(c));
}

static ct_tensor *without_nans(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_nn_widen(n, own(n, c)), *is_nan = ct_nn_binary(n, CT_NN_NE, x, x);
  ct_tensor *sum = ct_nn_reduce(n, unless(n, is_nan, 0, x), CT_ADD, own_axes(c), keeps(c));
  if (!c->variant) return sum;
  ct_tensor *counts = ct_nn_cast(n, ct_nn_unary(n, CT_NN_NOT, is_nan), x->dtype);
  return divide(n, sum, ct_nn_reduce(n, counts, CT_ADD, own_axes(c), keeps(c)));
}

enum { TAKES_ROOT = 1, GIVES_MEAN = 2 };

static ct_tensor *spread(ct_nn *n, ct_node *c) {
  double correction = ct_arg_real(c, "correction", ct_arg_flag(c, "unbiased", true));
  ct_tensor *x = ct_nn_widen(n, own(n, c));
  ct_tensor *variance = ct_nn_variance(n, x, own_axes(c), keeps(c), correction);
  if (c->variant & GIVES_MEAN) ct_also(c, ct_nn_mean(n, x, own_axes(c), keeps(c)));
  if (!(c->variant & TAKES_ROOT)) return variance;
  ct_tensor *is_zero = ct_nn_with(n, CT_NN_EQ, variance, 0);
  return unless(n, is_zero, 0, ct_nn_unary(n, CT_NN_SQRT, variance));
}

static ct_tensor *logsumexp(ct_nn *n, ct_node *c) {
  return ct_nn_logsumexp(n, own(n, c), own_axes(c), keeps(c));
}

static ct_tensor *norm(ct_nn *n, ct_node *c) {
  double order = ct_arg_real(c, c->variant ? "p" : "ord", 2);
  return ct_nn_norm(n, own(n, c), order, own_axes(c), keeps(c));
}

static ct_tensor *norm_of_either(ct_nn *n, ct_node *c) {
  ct_nn_require(n, !ct_argument(c, "ord") || __builtin_popcount(own_axes(c)) == 1,
                "of the norms of matrices, only Frobenius's is supported");
  return norm(n, c);
}

static ct_tensor *frobenius(ct_nn *n, ct_node *c) {
  ct_arg_choice(c, "ord", "fro");
  unsigned last_two = all_axes(ct_self(c)) & ~(all_axes(c->x) >> 2);
  return ct_nn_norm(n, own(n, c), 2, ct_argument(c, "dim") ? own_axes(c) : last_two, keeps(c));
}

static ct_tensor *arg_extreme(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_argument(c, "dim") ? with_axis(n, ct_self(c)) : flattened(n, ct_self(c));
  ct_pt2_ignore(c, "keepdim");
  unsigned axis = ct_arg_axis(c, "dim", 0, rank_of(x));
  return as_declared(n, c, ct_nn_arg_extreme(n, x, c->variant, axis, false));
}

// The first of the elements that tie gets all of the derivative.
static ct_tensor *extreme_and_index(ct_nn *n, ct_node *c) {
  ct_tensor *x = with_axis(n, ct_self(c));
  unsigned axis = ct_arg_axis(c, "dim", 0, rank_of(x));
  ct_tensor *indices = ct_nn_arg_extreme(n, x, c->variant, axis, false);
  ct_pt2_ignore(c, "keepdim");
  ct_also(c, as_declared(n, c, indices));
  return as_declared(n, c, ct_nn_gather(n, x, axis, indices));
}

static ct_tensor *both_extremes(ct_nn *n, ct_node *c) {
  ct_also(c, ct_nn_reduce(n, ct_self(c), CT_MAX, own_axes(c), keeps(c)));
  return ct_nn_reduce(n, c->x, CT_MIN, own_axes(c), keeps(c));
}

static ct_tensor *softmax(ct_nn *n, ct_node *c) {
  enum { PLAIN, LOGARITHM, SAFE };
  ct_pt2_ignore(c, "half_to_float");
  if (c->variant == SAFE) return ct_nn_safe_softmax(n, own(n, c), own_axes(c));
  return (c->variant ? ct_nn_log_softmax : ct_nn_softmax)(n, own(n, c), own_axes(c));
}

static ct_tensor *scan(ct_nn *n, ct_node *c) {
  ct_tensor *x = with_axis(n, own(n, c));
  x = ct_nn_cumulative(n, x, c->variant, ct_arg_axis(c, "dim", 0, rank_of(x)));
  return ct_nn_reshape(n, x, &c->x->shape);
}

// Of the elements that tie, the last is taken.
static ct_tensor *running_extreme(ct_nn *n, ct_node *c) {
  ct_tensor *x = with_axis(n, ct_self(c)), *fixed = detached(n, x);
  unsigned axis = ct_arg_axis(c, "dim", 0, rank_of(x));
  ct_tensor *leads = ct_nn_binary(n, CT_NN_EQ, x, ct_nn_cumulative(n, fixed, c->variant, axis));
  leads = ct_nn_binary(n, CT_NN_OR, leads, ct_nn_binary(n, CT_NN_NE, x, x));
  ct_tensor *places = ct_nn_along(n, ct_nn_iota(n, x->shape.sizes[axis]), axis, rank_of(x));
  places = ct_nn_cumulative(n, multiply(n, places, ct_nn_cast(n, leads, CT_I64)), CT_MAX, axis);
  ct_also(c, as_declared(n, c, places));
  return as_declared(n, c, ct_nn_gather(n, x, axis, places));
}

// The k-th smallest, or the lower median, which is NaN if any element is.
static ct_tensor *order_statistic(ct_nn *n, ct_node *c) {
  ct_tensor *x = with_axis(n, ct_self(c));
  unsigned axis = ct_arg_axis(c, "dim", -1, rank_of(x));
  ct_value *size = x->shape.sizes[axis], *one = ct_nn_int(n, 1);
  ct_value *k = c->variant ? ct_nn_ceil_div(n, size, ct_nn_int(n, 2)) : ct_need_size(c, "k");
  ct_tensor *order = ct_nn_argsort(n, x, axis, false, size);
  ct_tensor *place = ct_nn_narrow(n, order, axis, ct_nn_sub(n, k, one), one);
  if (c->variant) {
    ct_tensor *is_nan = ct_nn_binary(n, CT_NN_NE, x, x);
    ct_tensor *first = ct_nn_arg_extreme(n, ct_nn_cast(n, is_nan, CT_I32), CT_MAX, axis, false);
    place = ct_nn_where(n, ct_nn_reduce(n, is_nan, CT_MAX, 1U << axis, true), first, place);
  }
  ct_pt2_ignore(c, "keepdim");
  ct_also(c, as_declared(n, c, place));
  return as_declared(n, c, ct_nn_gather(n, x, axis, place));
}

static ct_tensor *sort(ct_nn *n, ct_node *c) {
  enum { SORT, ARGSORT, TOP };
  ct_tensor *x = with_axis(n, ct_self(c));
  unsigned axis = ct_arg_axis(c, "dim", -1, rank_of(x));
  bool descends =
      c->variant == TOP ? ct_arg_flag(c, "largest", true) : ct_arg_flag(c, "descending", false);
  ct_pt2_ignore(c, "stable");
  ct_pt2_ignore(c, "sorted");
  ct_tensor *order = ct_nn_argsort(n, x, axis, descends, ct_arg_size(c, "k", size_of(n, x, axis)));
  if (c->variant == ARGSORT) return as_declared(n, c, order);
  ct_also(c, as_declared(n, c, order));
  return as_declared(n, c, ct_nn_gather(n, x, axis, order));
}

// All elements that equal the median share its derivative.
static ct_tensor *median_of_all(ct_nn *n, ct_node *c) {
  ct_tensor *x = c->x = flattened(n, ct_self(c)), *middle = detached(n, order_statistic(n, c));
  if (!ct_nn_is_float(x->dtype)) return middle;
  ct_tensor *ties = ct_nn_binary(n, CT_NN_EQ, x, middle);
  ties = ct_nn_binary(n, CT_NN_OR, ties, ct_nn_unary(n, CT_NN_IS_NAN, x));
  x = ct_nn_widen(n, x);
  ct_tensor *sum = sum_over(n, unless(n, ct_nn_unary(n, CT_NN_NOT, ties), 0, x), 1);
  sum = divide(n, sum, sum_over(n, ct_nn_cast(n, ties, x->dtype), 1));
  return ct_nn_binary(n, CT_NN_SURROGATE, ct_nn_widen(n, middle), sum);
}

static ct_tensor *cosine_similarity(ct_nn *n, ct_node *c) {
  ct_tensor *both[2] = {ct_nn_widen(n, own(n, c))};
  both[1] = ct_arg_as(c, "x2", both[0]->dtype);
  ct_shape shape = ct_nn_broadcast(n, &both[0]->shape, &both[1]->shape);
  unsigned axes = 1U << ct_arg_axis(c, "dim", 1, shape.rank);
  for (int i = 0; i < 2; i++) {
    ct_tensor *x = ct_nn_expand(n, both[i], &shape), *length = ct_nn_norm(n, x, 2, axes, true);
    ct_tensor *floor = detached(n, ct_nn_with(n, CT_NN_MAX, length, ct_arg_real(c, "eps", 1e-8)));
    length = add(n, floor, subtract(n, length, detached(n, length)));  // autograd misses the floor
    both[i] = divide(n, x, length);
  }
  return sum_over(n, multiply(n, both[0], both[1]), axes);
}

static ct_tensor *distance(ct_nn *n, ct_node *c) {
  bool of_all_pairs = c->variant;
  ct_tensor *x = own(n, c), *y = ct_arg_as(c, "x2", c->dtype);
  ct_pt2_ignore(c, "compute_mode");
  if (of_all_pairs) {
    x = ct_nn_unsqueeze(n, x, 1U << ct_nn_axis(n, -1, rank_of(x)));
    y = ct_nn_unsqueeze(n, y, 1U << ct_nn_axis(n, -2, rank_of(y)));
  }
  ct_tensor *gap = subtract(n, x, y);
  if (!of_all_pairs) gap = plus(n, gap, ct_arg_real(c, "eps", 1e-6));
  return ct_nn_norm(n, gap, ct_arg_real(c, "p", 2), 1U << ct_nn_axis(n, -1, rank_of(gap)),
                    keeps(c));
}

// clang-format off
const ct_operator ct_reduction_operators[] = {
  {"sum", reduce, CT_ADD},                    {"prod", reduce, CT_MUL},
  {"amax max.default", reduce, CT_MAX},       {"amin min.default", reduce, CT_MIN},
  {"max.dim", extreme_and_index, CT_MAX},     {"min.dim", extreme_and_index, CT_MIN},
  {"argmax", arg_extreme, CT_MAX},            {"argmin", arg_extreme, CT_MIN},
  {"any", quantifier, CT_MAX},                {"all", quantifier, CT_MIN},
  {"aminmax", both_extremes},                 {"count_nonzero", count_nonzero},
  {"mean", mean},                             {"logsumexp special_logsumexp", logsumexp},
  {"var", spread},                            {"std", spread, TAKES_ROOT},
  {"var_mean", spread, GIVES_MEAN},           {"std_mean", spread, TAKES_ROOT | GIVES_MEAN},
  {"linalg_vector_norm", norm},               {"norm", norm, true},
  {"linalg_norm.default", norm_of_either},
  {"linalg_norm.ord_str linalg_matrix_norm.str_ord frobenius_norm", frobenius},
  {"softmax _softmax special_softmax", softmax},
  {"log_softmax _log_softmax special_log_softmax", softmax, 1},
  {"_safe_softmax", softmax, 2},
  {"cumsum", scan, CT_ADD},                   {"cumprod", scan, CT_MUL},
  {"sort", sort},   {"argsort", sort, 1},   {"topk", sort, 2},
  {"cummax", running_extreme, CT_MAX},        {"cummin", running_extreme, CT_MIN},
  {"kthvalue", order_statistic},              {"median.dim", order_statistic, true},
  {"median.default", median_of_all, true},
  {"nansum", without_nans},                   {"nanmean", without_nans, true},
  {"cosine_similarity", cosine_similarity},
  {"pairwise_distance", distance},            {"cdist _cdist_forward", distance, true},
  {0},
};
// clang-format on
