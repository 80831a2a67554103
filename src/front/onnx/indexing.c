// indexing.c: ONNX's operators that pick or place elements by their indices.
#include "front/onnx/node.h"

static ct_tensor *take(ct_nn *n, ct_tensor *x, unsigned axis, ct_tensor *indices) {
  return ct_nn_index(n, x, axis, 1, &indices);
}

static ct_tensor *gather(node *o) {
  return take(o->n, input(o, 0), axis_attribute(o, input(o, 0), 0), input(o, 1));
}

static ct_tensor *gather_elements(node *o) {
  return ct_nn_gather(o->n, input(o, 0), axis_attribute(o, input(o, 0), 0), input(o, 1));
}

static ct_combiner combiner_of(const node *o) {
  return (ct_combiner)CT_CHOICE(o, "reduction", "none", "add", "mul", "max", "min");
}

static ct_tensor *scatter_elements(node *o) {
  return ct_nn_scatter(o->n, input(o, 0), axis_attribute(o, input(o, 0), 0), input(o, 1),
                       input(o, 2), combiner_of(o));
}

// One tensor of indices for each batch axis, and then for each column of input 1. Gives their
// number.
static unsigned split_indices(const node *o, int64_t batch, ct_tensor **all) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0), *indices = input(o, 1);
  unsigned last = ct_nn_axis(n, -1, indices->shape.rank);
  int64_t depth = -1;
  (void)ct_int_value(indices->shape.sizes[last], &depth);
  ct_nn_require(n, batch >= 0 && batch <= last && depth > 0 && batch + depth <= x->shape.rank,
                "the last axis of its indices must have a fixed size that fits its data");
  for (unsigned i = 0; i < batch; i++)
    all[i] = ct_nn_along(
        n, ct_nn_iota(n, ct_nn_same(n, x->shape.sizes[i], indices->shape.sizes[i])), i, last);
  for (int64_t i = 0; i < depth; i++)
    all[batch + i] = ct_nn_select(n, indices, last, ct_nn_int(n, i));
  return (unsigned)(batch + depth);
}

static ct_tensor *gather_nd(node *o) {
  ct_tensor *all[CT_MAX_RANK];
  return ct_nn_index(o->n, input(o, 0), 0, split_indices(o, int_attribute(o, "batch_dims", 0), all),
                     all);
}

static ct_tensor *scatter_nd(node *o) {
  ct_tensor *all[CT_MAX_RANK];
  return ct_nn_index_put(o->n, input(o, 0), 0, split_indices(o, 0, all), all, input(o, 2),
                         combiner_of(o));
}

static ct_tensor *places_along(ct_nn *n, ct_tensor *x, unsigned axis) {
  return ct_nn_along(n, ct_nn_iota(n, x->shape.sizes[axis]), axis, x->shape.rank);
}

static ct_tensor *tensor_scatter(node *o) {
  ct_nn *n = o->n;
  ct_tensor *cache = input(o, 0), *update = ct_onnx_ranked(o, 1, cache->shape.rank);
  unsigned axis = axis_attribute(o, cache, -2);
  ct_tensor *places = places_along(n, update, axis);
  if (optional(o, 2)) places = add(n, places, ct_nn_along(n, input(o, 2), 0, cache->shape.rank));
  if (CT_CHOICE(o, "mode", "linear", "circular"))
    places = ct_nn_binary(n, CT_NN_MOD, places, scalar_of(n, cache->shape.sizes[axis], CT_I64));
  return ct_nn_scatter(n, cache, axis, ct_nn_expand(n, places, &update->shape), update, CT_SET);
}

static ct_tensor *one_hot(node *o) {
  ct_nn *n = o->n;
  unsigned axis = ct_nn_axis(n, int_attribute(o, "axis", -1), input(o, 0)->shape.rank + 1);
  ct_value *depth = ct_onnx_size(o, 1);
  ct_tensor *index = ct_nn_unsqueeze(n, ct_nn_cast(n, input(o, 0), CT_I64), 1U << axis);
  ct_tensor *wrapped = add(n, index, scalar_of(n, depth, CT_I64));
  index = ct_nn_where(n, ct_nn_with(n, CT_NN_LT, index, 0), wrapped, index);
  ct_tensor *is_hot = ct_nn_binary(n, CT_NN_EQ, index,
                                   ct_nn_along(n, ct_nn_iota(n, depth), axis, index->shape.rank));
  ct_tensor *off = ct_nn_select(n, ct_onnx_ranked(o, 2, 1), 0, ct_nn_int(n, 0));
  return ct_nn_where(n, is_hot, ct_nn_select(n, input(o, 2), 0, ct_nn_int(n, 1)), off);
}

static ct_tensor *top_k(node *o) {
  ct_tensor *x = input(o, 0);
  unsigned axis = axis_attribute(o, x, -1);
  ct_value *count = o->opset < 10 ? ct_nn_int(o->n, int_attribute(o, "k", -1)) : ct_onnx_size(o, 1);
  ct_tensor *indices = ct_nn_argsort(o->n, x, axis, int_attribute(o, "largest", 1), count);
  (void)int_attribute(o, "sorted", 1);
  output(o, 1, indices);
  return ct_nn_gather(o->n, x, axis, indices);
}

static ct_tensor *non_zero(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0), *rest = ct_nn_unsqueeze(n, ct_nn_nonzero(n, x), 1),
            *rows[CT_MAX_RANK];
  if (!x->shape.rank)
    return ct_nn_full(n, CT_I64, 0, &(ct_shape){2, {ct_nn_int(n, 0), rest->shape.sizes[1]}});
  for (unsigned i = x->shape.rank; i-- > 0;) {
    ct_tensor *size = scalar_of(n, ct_nn_max(n, x->shape.sizes[i], ct_nn_int(n, 1)), CT_I64);
    rows[i] = ct_nn_binary(n, CT_NN_REM, rest, size);
    rest = divide(n, rest, size);
  }
  return ct_nn_concat(n, x->shape.rank, rows, 0);
}

static ct_tensor *compress(node *o) {
  ct_tensor *x = input(o, 0);
  if (!CT_ATTRIBUTE(o, "axis", INT)) x = ct_nn_flatten(o->n, x, 0, x->shape.rank);
  return take(o->n, x, axis_attribute(o, x, 0), ct_nn_nonzero(o->n, ct_onnx_ranked(o, 1, 1)));
}

static ct_tensor *reverse_sequence(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  unsigned rank = x->shape.rank, time = ct_nn_axis(n, int_attribute(o, "time_axis", 0), rank);
  ct_tensor *lengths =
      ct_nn_along(n, input(o, 1), ct_nn_axis(n, int_attribute(o, "batch_axis", 1), rank), rank);
  ct_tensor *places = places_along(n, x, time),
            *mirrored = ct_nn_with(n, CT_NN_SUB, subtract(n, lengths, places), 1);
  places = ct_nn_where(n, ct_nn_with(n, CT_NN_GE, mirrored, 0), mirrored, places);
  return ct_nn_gather(n, x, time, ct_nn_expand(n, places, &x->shape));
}

// Of the log-probabilities `x`.
static ct_tensor *likelihood_loss(node *o, ct_tensor *x) {
  ct_nn *n = o->n;
  ct_tensor *target = ct_nn_cast(n, input(o, 1), CT_I64), *zero = ct_nn_full(n, x->dtype, 0, NULL);
  ct_tensor *counts = ct_nn_full(n, CT_BOOL, 1, &target->shape),
            *weight = ct_nn_full(n, x->dtype, 1, NULL);
  if (CT_ATTRIBUTE(o, "ignore_index", INT)) {
    counts = ct_nn_binary(n, CT_NN_NE, target,
                          scalar_of(n, ct_nn_int(n, int_attribute(o, "ignore_index", 0)), CT_I64));
    target = ct_nn_where(n, counts, target, ct_nn_full(n, CT_I64, 0, NULL));
  }
  if (optional(o, 2)) weight = take(n, ct_nn_widen(n, ct_onnx_ranked(o, 2, 1)), 0, target);
  ct_tensor *loss = ct_nn_squeeze(
      n, ct_nn_gather(n, x, ct_nn_axis(n, 1, x->shape.rank), ct_nn_unsqueeze(n, target, 2)), 2);
  loss = ct_nn_where(n, counts, multiply(n, ct_nn_unary(n, CT_NN_NEG, loss), weight), zero);
  enum { MEAN, SUM, NONE } reduction = CT_CHOICE(o, "reduction", "mean", "sum", "none");
  unsigned all = axes_from(0, loss);
  if (reduction != NONE) loss = ct_nn_reduce(n, loss, CT_ADD, all, false);
  if (reduction == MEAN)
    loss =
        divide(n, loss, ct_nn_reduce(n, ct_nn_where(n, counts, weight, zero), CT_ADD, all, false));
  return ct_nn_cast(n, loss, input(o, 0)->dtype);
}

static ct_tensor *negative_log_likelihood(node *o) {
  return likelihood_loss(o, ct_nn_widen(o->n, input(o, 0)));
}

static ct_tensor *cross_entropy(node *o) {
  ct_tensor *x = input(o, 0);
  unsigned classes = 1U << ct_nn_axis(o->n, 1, x->shape.rank);
  ct_tensor *logarithms = ct_nn_log_softmax(o->n, ct_nn_widen(o->n, x), classes);
  output(o, 1, ct_nn_cast(o->n, logarithms, x->dtype));
  return likelihood_loss(o, logarithms);
}

// clang-format off
const ct_onnx_operator ct_onnx_indexing[] = {
  {"Gather", gather, 0}, {"GatherElements", gather_elements, 0}, {"GatherND", gather_nd, 0},
  {"Scatter", scatter_elements, 0}, {"ScatterElements", scatter_elements, 0},
  {"ScatterND", scatter_nd, 0}, {"TensorScatter", tensor_scatter, 0}, {"OneHot", one_hot, 0},
  {"TopK", top_k, 0}, {"NonZero", non_zero, 0}, {"Compress", compress, 0},
  {"ReverseSequence", reverse_sequence, 0}, {"SoftmaxCrossEntropyLoss", cross_entropy, 0},
  {"NegativeLogLikelihoodLoss", negative_log_likelihood, 0},
  {NULL, NULL, 0},
};
// clang-format on
