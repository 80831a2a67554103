// norms.c: the normalization layers, and the running statistics that two of them keep.
#include <float.h>

#include "front/torch/node.h"

static ct_tensor *wide_argument(ct_node *c, const char *name) {
  return ct_arg_optional(c, name, ct_nn_wide(c->dtype));
}

static ct_tensor *own(ct_nn *n, ct_node *c) {
  return ct_nn_cast(n, ct_self(c), ct_nn_wide(c->dtype));
}

static ct_tensor *per_channel(ct_nn *n, ct_node *c, ct_tensor *normalized) {
  ct_tensor *scale = wide_argument(c, "weight"), *bias = wide_argument(c, "bias");
  if (scale) scale = ct_nn_along(n, scale, 1, rank_of(normalized));
  if (bias) bias = ct_nn_along(n, bias, 1, rank_of(normalized));
  return ct_nn_scale_shift(n, normalized, scale, bias, c->dtype);
}

enum { UPDATES, GIVES_UPDATES, NEVER_TRAINS, PER_INSTANCE };

static void keep_running(ct_nn *n, ct_node *c, const char *name, ct_tensor *observed) {
  ct_tensor *old = wide_argument(c, name);
  double momentum = ct_arg_real(c, "momentum", 0.1);
  if (!old) return;
  observed = times(n, flattened(n, ct_nn_mean(n, observed, 1, true)), momentum);
  ct_tensor *next = detached(n, add(n, observed, times(n, old, 1 - momentum)));
  if (c->variant == GIVES_UPDATES) ct_also(c, next);
  else ct_pt2_assign(c->importer, ct_pt2_variable_of(c->scope, ct_argument(c, name)), next, false);
}

static ct_tensor *by_running_statistics(ct_nn *n, ct_node *c, double epsilon) {
  ct_dtype wide = ct_nn_wide(c->dtype);
  ct_tensor *mean = ct_arg_as(c, "running_mean", wide),
            *variance = ct_arg_as(c, "running_var", wide);
  ct_tensor *scale = wide_argument(c, "weight"), *bias = wide_argument(c, "bias");
  ct_pt2_ignore(c, "momentum");
  ct_tensor *y = ct_nn_batch_norm(n, own(n, c), scale, bias, mean, variance, epsilon);
  return ct_first_of(c, (ct_tensor_vec){(ct_tensor *[]){y, NULL, NULL, mean, variance}, 5, 5});
}

static ct_tensor *batch_norm(ct_nn *n, ct_node *c) {
  double epsilon = ct_arg_real(c, "eps", 1e-5);
  bool is_per_instance = c->variant == PER_INSTANCE;
  ct_nn_require(n, rank_of(ct_self(c)) > 1, "it needs an axis of channels");
  if (!ct_arg_flag(c, is_per_instance ? "use_input_stats" : "training", false))
    return by_running_statistics(n, c, epsilon);
  ct_tensor *x = own(n, c);
  ct_nn_moments m =
      ct_nn_standardize(n, x, all_axes(x) & (is_per_instance ? ~3U : ~2U), epsilon, true);
  ct_also(c, detached(n, flattened(n, m.mean)));
  ct_also(c, detached(n, flattened(n, m.inverse_deviation)));
  ct_value *count = ct_nn_product(n, &x->shape, 2, rank_of(x));
  if (!is_per_instance) count = ct_nn_mul(n, count, x->shape.sizes[0]);
  ct_nn_check(n, ct_nn_holds(n, count, CT_NE, ct_nn_int(n, 1)),
              "in training it needs more than one value for each channel");
  ct_tensor *samples = scalar_of(n, count, x->dtype);
  keep_running(n, c, "running_mean", m.mean);
  keep_running(n, c, "running_var",
               multiply(n, m.variance, divide(n, samples, plus(n, samples, -1))));
  return per_channel(n, c, m.normalized);
}

static ct_tensor *layer_norm(ct_nn *n, ct_node *c) {
  bool centers = !c->variant;
  ct_tensor *x = own(n, c);
  size_t count = ct_arg_sizes(c, "normalized_shape").len;
  ct_nn_require(n, count <= rank_of(x), "it normalizes more axes than there are");
  double epsilon = ct_arg_real(c, "eps",
                               centers              ? 1e-5
                               : x->dtype == CT_F64 ? DBL_EPSILON
                                                    : FLT_EPSILON);
  ct_nn_moments m =
      ct_nn_standardize(n, x, all_axes(x) & ~(all_axes(x) >> count), epsilon, centers);
  if (centers) ct_also(c, detached(n, m.mean));
  ct_also(c, detached(n, m.inverse_deviation));
  ct_tensor *scale = wide_argument(c, "weight");
  return ct_nn_scale_shift(n, m.normalized, scale, wide_argument(c, "bias"), c->dtype);
}

static ct_tensor *group_norm(ct_nn *n, ct_node *c) {
  ct_value *groups = ct_need_size(c, c->variant ? "group" : "num_groups");
  ct_tensor *x = own(n, c), *scale = wide_argument(c, "weight"), *bias = wide_argument(c, "bias");
  ct_pt2_ignore(c, "N");
  ct_pt2_ignore(c, "C");
  ct_pt2_ignore(c, "HxW");
  return ct_nn_group_norm(n, x, groups, scale, bias, ct_arg_real(c, "eps", 1e-5));
}

static ct_tensor *weight_norm(ct_nn *n, ct_node *c) {
  ct_tensor *v = own(n, c), *g = ct_arg_as(c, "g", v->dtype);
  unsigned kept = ct_arg_int(c, "dim", 0) == -1 ? 0 : 1U << ct_arg_axis(c, "dim", 0, rank_of(v));
  return multiply(n, v, divide(n, g, ct_nn_norm(n, v, 2, all_axes(v) & ~kept, true)));
}

// clang-format off
const ct_operator ct_norm_operators[] = {
  {"batch_norm native_batch_norm _native_batch_norm_legit", batch_norm, UPDATES},
  {"_native_batch_norm_legit_functional", batch_norm, GIVES_UPDATES},
  {"_native_batch_norm_legit_no_training _batch_norm_no_update", batch_norm, NEVER_TRAINS},
  {"instance_norm", batch_norm, PER_INSTANCE},
  {"layer_norm native_layer_norm", layer_norm},   {"rms_norm _fused_rms_norm", layer_norm, true},
  {"group_norm", group_norm},                     {"native_group_norm", group_norm, true},
  {"_weight_norm _weight_norm_interface", weight_norm},
  {0},
};
// clang-format on
