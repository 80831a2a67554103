// factories.c: operators that make tensors out of numbers. The file has their shapes and dtypes.
#include "front/torch/node.h"

ct_shape ct_made_shape(ct_node *c) {
  ct_pt2_ignore(c, "size");
  return ct_result_shape(c);
}

static ct_tensor *uniform(ct_nn *n, ct_node *c) {
  ct_shape shape = ct_made_shape(c);
  ct_pt2_ignore(c, "stride");
  ct_pt2_ignore(c, "physical_layout");
  return ct_nn_full(n, c->dtype, c->variant, &shape);
}

static ct_tensor *full(ct_nn *n, ct_node *c) {
  ct_shape shape = ct_made_shape(c);
  return ct_nn_expand(n, ct_arg_as(c, c->variant ? "s" : "fill_value", c->dtype), &shape);
}

static ct_tensor *arange(ct_nn *n, ct_node *c) {
  ct_shape shape = ct_result_shape(c);
  ct_nn_require(n, shape.rank == 1, "it gives a vector");
  ct_dtype exact = ct_nn_is_float(c->dtype) ? CT_F64 : CT_I64;
  ct_tensor *x = ct_nn_iota(n, shape.sizes[0]);
  double start = 0;
  ct_pt2_ignore(c, "end");
  x = ct_times_arg(c, ct_nn_cast(n, x, exact), "step");
  if (!ct_argument(c, "start") || (ct_arg_is_number(c, "start", &start) && start == 0)) return x;
  return add(n, x, ct_arg_as(c, "start", exact));
}

static ct_tensor *linspace(ct_nn *n, ct_node *c) {
  ct_value *steps = ct_need_size(c, "steps");
  ct_nn_check_shape(n, &(ct_shape){1, {steps}});
  ct_tensor *start = ct_arg_as(c, "start", CT_F64);
  ct_tensor *span = subtract(n, ct_arg_as(c, "end", CT_F64), start);
  span = multiply(n, span, ct_nn_cast(n, ct_nn_iota(n, steps), CT_F64));
  ct_value *gaps = ct_nn_affine(n, steps, 1, -1);
  gaps = ct_nn_max(n, gaps, ct_nn_int(n, 1));
  return detached(n, add(n, start, divide(n, span, size_as(n, gaps, CT_F64))));
}

static ct_tensor *eye(ct_nn *n, ct_node *c) {
  ct_value *rows = ct_need_size(c, "n");
  ct_shape shape = {2, {rows, ct_arg_size(c, "m", rows)}};
  ct_nn_check_shape(n, &shape);
  ct_nn_kernel k = ct_nn_open(n, &shape);
  return ct_nn_close(&k, CT_BOOL, ct_compare(&k.b, CT_EQ, k.index[0], k.index[1]));
}

static ct_tensor *one_hot(ct_nn *n, ct_node *c) {
  ct_tensor *labels = ct_without_negatives(n, ct_arg_as(c, "self", CT_I64));
  ct_shape classes = {1, {ct_need_size(c, "num_classes")}};
  ct_nn_check_shape(n, &classes);
  ct_nn_check_all(n, ct_nn_binary(n, CT_NN_LT, labels, size_as(n, classes.sizes[0], CT_I64)),
                  "a label is not below the number of classes");
  labels = ct_nn_unsqueeze(n, labels, 1U << rank_of(labels));
  return ct_nn_binary(n, CT_NN_EQ, labels, ct_nn_iota(n, classes.sizes[0]));
}

ct_tensor *ct_positions_in(ct_nn *n, const ct_shape *shape) {
  ct_nn_kernel k = ct_nn_open(n, shape);
  ct_value *position = ct_index(&k.b, 0);
  for (unsigned i = 0; i < shape->rank; i++)
    position = ct_nn_step(&k, position, shape->sizes[i], k.index[i]);
  return ct_nn_close(&k, CT_I64, position);
}

// clang-format off
const ct_operator ct_factory_operators[] = {
  {"zeros zeros_like new_zeros zero", uniform, 0},
  {"empty empty_like new_empty empty_strided new_empty_strided empty_permuted", uniform, 0},
  {"ones ones_like new_ones", uniform, 1},
  {"full full_like new_full", full},   {"scalar_tensor", full, true},
  {"arange", arange},                  {"linspace", linspace},
  {"eye", eye},                        {"one_hot", one_hot},
  {0},
};
// clang-format on
