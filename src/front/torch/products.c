// products.c: products of matrices, and attention. Operands take the dtype of the result, which is
// all that autocast needs.
#include <math.h>

#include "front/torch/node.h"

enum { MOST_GROUPS = 1024 };

static ct_tensor *nth(ct_node *c, size_t position) {
  return ct_arg_as(c, ct_argument_name(c, position), c->dtype);
}

static ct_tensor *matmul(ct_nn *n, ct_node *c) {
  ct_tensor *x = nth(c, 0);
  return ct_nn_matmul(n, x, nth(c, 1));
}

static ct_tensor *linear(ct_nn *n, ct_node *c) {
  ct_tensor *x = nth(c, 0), *weight = ct_arg_as(c, "weight", c->dtype);
  ct_tensor *bias = ct_arg_optional(c, "bias", c->dtype);
  if (rank_of(weight) != 1) return ct_nn_linear(n, x, weight, bias);
  return bias ? add(n, ct_nn_matmul(n, x, weight), bias) : ct_nn_matmul(n, x, weight);
}

// With beta=0 a NaN in the first operand is dropped.
static ct_tensor *add_product(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_nn_widen(n, nth(c, 1)),
            *product = ct_nn_matmul(n, x, ct_nn_widen(n, nth(c, 2)));
  double beta;
  if (c->variant) product = sum_over(n, product, 1);
  product = ct_times_arg(c, product, "alpha");
  if (ct_arg_is_number(c, "beta", &beta) && beta == 0) return product;
  return add(n, product, ct_times_arg(c, ct_nn_widen(n, nth(c, 0)), "beta"));
}

static ct_tensor *outer(ct_nn *n, ct_node *c) {
  ct_tensor *column = ct_nn_unsqueeze(n, nth(c, 0), 2);
  return multiply(n, column, nth(c, 1));
}

static ct_tensor *inner(ct_nn *n, ct_node *c) {
  ct_tensor *x = nth(c, 0), *y = nth(c, 1);
  if (!rank_of(x) || !rank_of(y)) return multiply(n, x, y);
  ct_shape shape = ct_result_shape(c);
  return ct_nn_reshape(n, ct_nn_linear(n, x, ct_nn_flatten(n, y, 0, rank_of(y) - 1), NULL), &shape);
}

// The rows up to each offset meet one matrix, as in a mixture of experts. Later ones give zeros.
static ct_tensor *grouped_product(ct_nn *n, ct_node *c) {
  ct_tensor *x = nth(c, 0), *matrices = nth(c, 1);
  ct_pt2_ignore(c, "out_dtype");
  if (!ct_argument(c, "offs")) return ct_nn_matmul(n, x, matrices);
  ct_tensor *ends = ct_arg_as(c, "offs", CT_I64);
  int64_t count = ct_nn_count(n, ends);
  ct_nn_require(n, rank_of(x) == 2 && rank_of(matrices) == 3 && count <= MOST_GROUPS,
                "it needs rows, and a matrix for each of at most %d groups", MOST_GROUPS);
  ct_shape shape = {2, {x->shape.sizes[0], matrices->shape.sizes[2]}};
  ct_tensor *y = ct_nn_full(n, x->dtype, 0, &shape);
  ct_value *start = ct_nn_int(n, 0), *one = ct_nn_int(n, 1);
  for (int64_t i = 0; i < count; i++) {
    ct_value *end = ct_nn_item(n, ends, i), *size = ct_nn_sub(n, end, start);
    ct_tensor *rows = ct_nn_narrow(n, x, 0, start, size);
    rows = ct_nn_matmul(n, rows, ct_nn_select(n, matrices, 0, ct_nn_int(n, i)));
    y = ct_nn_set_slice(n, y, 0, (ct_nn_span){start, size, one}, rows);
    start = end;
  }
  return y;
}

static ct_tensor *bilinear(ct_nn *n, ct_node *c) {
  ct_tensor *pair[2] = {nth(c, 0), NULL};
  pair[1] = nth(c, 2);
  pair[0] = ct_nn_einsum(n, "...i,oij->...oj", 2, pair);
  pair[1] = nth(c, 1);
  ct_tensor *y = ct_nn_einsum(n, "...oj,...j->...o", 2, pair);
  return ct_argument(c, "bias") ? add(n, y, ct_arg_as(c, "bias", c->dtype)) : y;
}

static ct_tensor *trilinear(ct_nn *n, ct_node *c) {
  static const char *const missing[] = {"expand1", "expand2", "expand3"};
  ct_tensor *product = NULL;
  for (size_t i = 0; i < CT_COUNT(missing); i++) {
    ct_tensor *x = nth(c, i);
    size_t rank = rank_of(x) + ct_arg_sizes(c, missing[i]).len;
    ct_nn_require(n, rank <= CT_MAX_RANK, "it needs too many axes");
    if (rank > rank_of(x)) x = ct_nn_unsqueeze(n, x, ct_arg_axes(c, missing[i], (unsigned)rank));
    product = product ? multiply(n, product, x) : x;
  }
  ct_pt2_ignore(c, "unroll_dim");
  bool sums = ct_arg_sizes(c, "sumdim").len;
  return sums ? sum_over(n, product, ct_arg_axes(c, "sumdim", rank_of(product))) : product;
}

static ct_tensor *einsum(ct_nn *n, ct_node *c) {
  ct_tensor_vec operands = ct_arg_tensors(c, "tensors");
  CT_EACH(i, operands) operands.items[i] = ct_nn_cast(n, operands.items[i], c->dtype);
  ct_pt2_ignore(c, "path");
  const char *equation = ct_pt2_need_text(n, ct_argument(c, "equation"), "as_string");
  return ct_nn_einsum(n, ct_shown(n->arena, equation), operands.len, operands.items);
}

static ct_tensor *tensordot(ct_nn *n, ct_node *c) {
  ct_tensor *pair[2] = {nth(c, 0), NULL};
  pair[1] = nth(c, 1);
  ct_value_vec left = ct_arg_sizes(c, "dims_self"), right = ct_arg_sizes(c, "dims_other");
  ct_nn_require(n, left.len == right.len, "it needs as many axes of each operand");
  char first[CT_MAX_RANK + 1] = "", second[CT_MAX_RANK + 1] = "";
  for (unsigned i = 0; i < rank_of(pair[0]); i++) first[i] = (char)('A' + i);
  for (unsigned i = 0; i < rank_of(pair[1]); i++) second[i] = (char)('a' + i);
  CT_EACH(i, left) {
    second[ct_nn_axis(n, ct_pt2_known(n, right.items[i]), rank_of(pair[1]))] =
        first[ct_nn_axis(n, ct_pt2_known(n, left.items[i]), rank_of(pair[0]))];
  }
  return ct_nn_einsum(n, ct_format(n->arena, "%s,%s", first, second), 2, pair);
}

static ct_tensor *dot_along(ct_nn *n, ct_node *c) {
  ct_tensor *x = nth(c, 0), *terms = multiply(n, x, nth(c, 1));
  return sum_over(n, terms, 1U << ct_arg_axis(c, "dim", -1, rank_of(terms)));
}

static ct_tensor *cross(ct_nn *n, ct_node *c) {
  ct_tensor *x = nth(c, 0), *y = nth(c, 1), *parts[3];
  int64_t usual = c->variant ? 0 : -1;
  while (c->variant && !ct_argument(c, "dim") && !ct_is_int(size_of(n, x, usual), 3)) usual++;
  unsigned axis = ct_arg_axis(c, "dim", usual, rank_of(x));
  ct_nn_require(n, rank_of(x) == rank_of(y), "it needs operands with as many axes");
  ct_value *one = ct_nn_int(n, 1);
  ct_tensor *xs[3], *ys[3];
  for (int i = 0; i < 3; i++) {
    xs[i] = ct_nn_narrow(n, x, axis, ct_nn_int(n, i), one);
    ys[i] = ct_nn_narrow(n, y, axis, ct_nn_int(n, i), one);
  }
  for (int i = 0; i < 3; i++) {
    ct_tensor *forward = multiply(n, xs[(i + 1) % 3], ys[(i + 2) % 3]);
    parts[i] = subtract(n, forward, multiply(n, xs[(i + 2) % 3], ys[(i + 1) % 3]));
  }
  return ct_nn_concat(n, 3, parts, axis);
}

static ct_tensor *trace(ct_nn *n, ct_node *c) {
  ct_tensor *x = nth(c, 0);
  ct_value *zero = ct_nn_int(n, 0);
  return sum_over(n, ct_nn_triangle(n, ct_nn_triangle(n, x, true, zero), false, zero), 3);
}

// In grouped-query attention, several heads of the query share one of these.
static ct_tensor *for_each_head(ct_nn *n, ct_node *c, const char *name, ct_tensor *query) {
  ct_tensor *x = ct_nn_widen(n, ct_arg_as(c, name, c->dtype));
  if (!ct_arg_flag(c, "enable_gqa", c->variant) || size_of(n, x, -3) == size_of(n, query, -3))
    return x;
  ct_value *group = ct_nn_floor_div(n, size_of(n, query, -3), size_of(n, x, -3));
  return ct_repeat_each(n, x, rank_of(x) - 3, group);
}

static ct_tensor *only_where(ct_nn *n, ct_tensor *allowed, ct_tensor *scores) {
  return ct_nn_where(n, allowed, scores, ct_nn_full(n, scores->dtype, -INFINITY, NULL));
}

static ct_tensor *attention(ct_nn *n, ct_node *c) {
  ct_tensor *query = ct_nn_widen(n, nth(c, 0)), *key = for_each_head(n, c, "key", query);
  ct_tensor *value = for_each_head(n, c, "value", query);
  ct_tensor *scale = ct_arg_optional(c, "scale", query->dtype);
  if (!scale)
    scale = ct_nn_unary(n, CT_NN_RSQRT, scalar_of(n, size_of(n, query, -1), query->dtype));
  key = ct_nn_transpose(n, key, ct_nn_axis(n, -2, rank_of(key)), rank_of(key) - 1);
  ct_tensor *scores = multiply(n, ct_nn_matmul(n, query, key), scale);
  if (ct_arg_flag(c, "is_causal", false)) {
    ct_shape square = {2, {size_of(n, scores, -2), size_of(n, scores, -1)}};
    ct_tensor *all = ct_nn_full(n, CT_BOOL, 1, &square);
    scores = only_where(n, ct_nn_triangle(n, all, false, ct_nn_int(n, 0)), scores);
  }
  ct_tensor *mask = ct_argument(c, "attn_mask") ? ct_arg_tensor(c, "attn_mask") : NULL;
  if (mask && mask->dtype == CT_BOOL) scores = only_where(n, mask, scores);
  else if (mask) scores = add(n, scores, ct_nn_cast(n, mask, scores->dtype));
  unsigned last = ct_nn_axis(n, -1, rank_of(scores));
  ct_tensor *weights = (mask ? ct_nn_safe_softmax : ct_nn_softmax)(n, scores, 1U << last);
  return ct_nn_matmul(n, ct_pt2_dropout(c, weights, ct_arg_real(c, "dropout_p", 0)), value);
}

// clang-format off
const ct_operator ct_product_operators[] = {
  {"matmul linalg_matmul mm bmm mv dot vdot", matmul},
  {"linear", linear},                       {"bilinear", bilinear},
  {"addmm addmv baddbmm", add_product},     {"addbmm", add_product, true},
  {"outer ger", outer},                     {"linalg_vecdot", dot_along},
  {"einsum", einsum},                       {"tensordot", tensordot},
  {"linalg_cross", cross},                  {"cross", cross, true},
  {"inner", inner},
  {"_grouped_mm transformers.grouped_mm_fallback.default", grouped_product},
  {"trace", trace},                         {"_trilinear", trilinear},
  {"scaled_dot_product_attention", attention},
  {"_scaled_dot_product_flash_attention_for_cpu", attention, true},
  {0},
};
// clang-format on
