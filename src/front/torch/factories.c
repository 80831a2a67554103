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
  return detached(n, add(n, start, divide(n, span, scalar_of(n, gaps, CT_F64))));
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
  ct_nn_check_all(n, ct_nn_binary(n, CT_NN_LT, labels, scalar_of(n, classes.sizes[0], CT_I64)),
                  "a label is not below the number of classes");
  labels = ct_nn_unsqueeze(n, labels, 1U << rank_of(labels));
  return ct_nn_binary(n, CT_NN_EQ, labels, ct_nn_iota(n, classes.sizes[0]));
}

static ct_tensor *logspace(ct_nn *n, ct_node *c) {
  ct_tensor *base = ct_nn_full(n, CT_F64, ct_arg_real(c, "base", 10), NULL);
  return ct_nn_binary(n, CT_NN_POW, base, linspace(n, c));
}

static ct_tensor *frequencies(ct_nn *n, ct_node *c) {
  ct_value *length = ct_need_size(c, "n");
  ct_tensor *period = scalar_of(n, length, CT_F64);
  ct_tensor *k = ct_nn_iota(n, c->variant ? ct_nn_half_spectrum(n, length) : length);
  k = ct_nn_cast(n, k, CT_F64);
  ct_tensor *is_low = ct_nn_binary(n, CT_NN_LT, times(n, k, 2), period);
  if (!c->variant) k = ct_nn_where(n, is_low, k, subtract(n, k, period));
  return divide(n, k, ct_times_arg(c, period, "d"));
}

enum { HANN, HAMMING, BLACKMAN };

static ct_tensor *window(ct_nn *n, ct_node *c) {
  double weights[][3] = {{0.5, -0.5, 0}, {0.54, -0.46, 0}, {0.42, -0.5, 0.08}};
  weights[HAMMING][0] = ct_arg_real(c, "alpha", 0.54);
  weights[HAMMING][1] = -ct_arg_real(c, "beta", 0.46);
  ct_value *size = ct_need_size(c, "window_length");
  ct_tensor *y =
      ct_nn_cosine_window(n, size, ct_arg_flag(c, "periodic", true), weights[c->variant]);
  return unless(n, ct_nn_with(n, CT_NN_EQ, scalar_of(n, size, CT_I64), 1), 1, y);
}

// clang-format off
const ct_operator ct_factory_operators[] = {
  {"zeros zeros_like new_zeros zero", uniform, 0},
  {"empty empty_like new_empty empty_strided new_empty_strided empty_permuted", uniform, 0},
  {"ones ones_like new_ones", uniform, 1},
  {"full full_like new_full", full},   {"scalar_tensor", full, true},
  {"arange", arange},                  {"linspace", linspace},
  {"eye", eye},                        {"one_hot", one_hot},
  {"logspace", logspace},              {"hann_window", window, HANN},
  {"hamming_window", window, HAMMING}, {"blackman_window", window, BLACKMAN},
  {"fft_fftfreq", frequencies},        {"fft_rfftfreq", frequencies, true},
  {0},
};
// clang-format on
