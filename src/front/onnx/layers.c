// layers.c: ONNX's convolutions, pools, normalizations and resizing.
#include <math.h>

#include "front/onnx/node.h"

enum { NOTSET, VALID, SAME_UPPER, SAME_LOWER };

static int padding_rule(const node *o) {
  return *ct_onnx_text(o, "auto_pad", "")
             ? CT_CHOICE(o, "auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
             : NOTSET;
}

static int64_t entry_of(const node *o, const char *name, size_t count, size_t i,
                        int64_t otherwise) {
  ct_onnx_ints list = ct_onnx_ints_attribute(o, name);
  ct_nn_require(
      o->n, !list.len || (list.len == count && list.items[i] >= 0 && list.items[i] <= INT32_MAX),
      "its attribute '%s' needs %zu sizes", name, count);
  return list.len ? list.items[i] : otherwise;
}

static void share_padding(ct_nn *n, ct_nn_window_axis *a, ct_value *total, bool odd_goes_last) {
  ct_value *half = ct_nn_floor_div(n, total, ct_nn_int(n, 2)), *rest = ct_nn_sub(n, total, half);
  a->before = odd_goes_last ? half : rest;
  a->after = odd_goes_last ? rest : half;
}

static ct_value *span_of(ct_nn *n, const ct_nn_window_axis *a, ct_tensor *weight, unsigned i) {
  ct_value *size = weight ? weight->shape.sizes[2 + i] : ct_nn_int(n, a->size);
  return ct_nn_affine(n, size, a->dilation, 1 - a->dilation);
}

// As the attributes have it, before `auto_pad`.
static ct_nn_window given_window(const node *o, ct_tensor *x) {
  unsigned count = x->shape.rank - 2;
  ct_nn_require(o->n, count >= 1 && count <= CT_MAX_SPATIAL,
                "its input must have a batch, channels and 1 to %d more axes", CT_MAX_SPATIAL);
  ct_nn_window w = {.rounds_up = int_attribute(o, "ceil_mode", 0) && padding_rule(o) == NOTSET};
  for (unsigned i = 0; i < count; i++) {
    ct_nn_window_axis *a = &w.axes[i];
    a->size = entry_of(o, "kernel_shape", count, i, 0);
    a->stride = entry_of(o, "strides", count, i, 1);
    a->dilation = entry_of(o, "dilations", count, i, 1);
    a->before = ct_nn_int(o->n, entry_of(o, "pads", (size_t)2 * count, i, 0));
    a->after = ct_nn_int(o->n, entry_of(o, "pads", (size_t)2 * count, count + i, 0));
  }
  return w;
}

ct_nn_window ct_onnx_window(const node *o, ct_tensor *x, ct_tensor *weight) {
  ct_nn *n = o->n;
  ct_nn_window w = given_window(o, x);
  int rule = padding_rule(o);
  ct_nn_require(n, !weight || weight->shape.rank == x->shape.rank,
                "its input and weight differ in rank");
  for (unsigned i = 0; rule >= SAME_UPPER && i + 2 < x->shape.rank; i++) {
    ct_nn_window_axis *a = &w.axes[i];
    ct_value *size = x->shape.sizes[2 + i],
             *count = ct_nn_ceil_div(n, size, ct_nn_int(n, a->stride));
    ct_value *span = span_of(n, a, weight, i),
             *reach = ct_nn_add(n, ct_nn_affine(n, count, a->stride, -a->stride), span);
    ct_value *total = ct_nn_sub(n, reach, size);
    share_padding(n, a, ct_nn_max(n, total, ct_nn_int(n, 0)), rule == SAME_UPPER);
  }
  return w;
}

static ct_tensor *conv(node *o) {
  ct_nn_window w = ct_onnx_window(o, input(o, 0), input(o, 1));
  return ct_nn_conv(o->n, input(o, 0), input(o, 1), optional(o, 2), &w,
                    int_attribute(o, "group", 1));
}

static ct_tensor *conv_transpose(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0), *weight = ct_onnx_ranked(o, 1, x->shape.rank);
  ct_nn_window w = given_window(o, x);
  int rule = padding_rule(o);
  for (unsigned i = 0, count = x->shape.rank - 2; i < count; i++) {
    ct_nn_window_axis *a = &w.axes[i];
    a->extra = entry_of(o, "output_padding", count, i, 0);
    int64_t fixed = entry_of(o, "output_shape", count, i, -1);
    if (fixed < 0 && rule < SAME_UPPER) continue;
    ct_value *stretched = ct_nn_affine(n, x->shape.sizes[2 + i], a->stride, 0);
    ct_value *whole =
        ct_nn_affine(n, ct_nn_add(n, stretched, span_of(n, a, weight, i)), 1, a->extra - a->stride);
    ct_value *total = ct_nn_sub(n, whole, fixed < 0 ? stretched : ct_nn_int(n, fixed));
    share_padding(n, a, ct_nn_max(n, total, ct_nn_int(n, 0)), rule == SAME_UPPER);
    a->after = ct_nn_sub(n, total, a->before);
  }
  return ct_nn_conv_transpose(n, x, weight, optional(o, 2), &w, int_attribute(o, "group", 1));
}

// ONNX counts positions in the whole tensor, and may do so with the spatial axes reversed.
static ct_tensor *max_pool(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0), *places;
  ct_nn_window w = ct_onnx_window(o, x, NULL);
  ct_tensor *y = ct_nn_max_pool(n, x, &w, &places);
  bool reverses = int_attribute(o, "storage_order", 0);
  if (!wants(o, 1)) return y;
  unsigned rank = x->shape.rank, order[CT_MAX_RANK] = {0, 1};
  ct_shape stored = x->shape;
  for (unsigned i = 2; i < rank; i++)
    stored.sizes[order[i] = reverses ? rank + 1 - i : i] = x->shape.sizes[i];
  ct_tensor *numbers = ct_nn_reshape(n, ct_nn_iota(n, ct_nn_product(n, &stored, 0, rank)), &stored);
  numbers = ct_nn_flatten(n, ct_nn_permute(n, numbers, order), 2, rank);
  output(
      o, 1,
      ct_nn_reshape(n, ct_nn_gather(n, numbers, 2, ct_nn_flatten(n, places, 2, rank)), &y->shape));
  return y;
}

// The indices count in the shape that the pool's own input would have.
static ct_tensor *max_unpool(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0), *places = ct_nn_flatten(n, input(o, 1), 0, input(o, 1)->shape.rank);
  ct_nn_window w = given_window(o, x);
  ct_shape shape = x->shape;
  for (unsigned i = 2; i < shape.rank; i++) {
    const ct_nn_window_axis *a = &w.axes[i - 2];
    ct_value *whole = ct_nn_affine(n, shape.sizes[i], a->stride, a->size - a->stride);
    shape.sizes[i] = ct_nn_sub(n, whole, ct_nn_add(n, a->before, a->after));
  }
  ct_nn_check_shape(n, &shape);
  ct_tensor *y = ct_nn_flatten(n, ct_nn_full(n, x->dtype, 0, &shape), 0, shape.rank);
  y = ct_nn_index_put(n, y, 0, 1, &places, ct_nn_flatten(n, x, 0, shape.rank), CT_SET);
  ct_shape wanted = optional(o, 2) ? ct_onnx_shape(o, 2) : shape;
  ct_value *before[CT_MAX_RANK] = {NULL}, *after[CT_MAX_RANK];
  ct_nn_require(n, wanted.rank == shape.rank, "it needs a size for each axis");
  for (unsigned i = 0; i < shape.rank; i++)
    after[i] = ct_nn_sub(n, wanted.sizes[i], shape.sizes[i]);
  return ct_nn_pad(n, ct_nn_reshape(n, y, &shape), before, after, CT_PAD_CONSTANT, NULL);
}

static ct_tensor *average_pool(node *o) {
  ct_nn_window w = ct_onnx_window(o, input(o, 0), NULL);
  return ct_nn_average_pool(o->n, input(o, 0), &w, int_attribute(o, "count_include_pad", 0));
}

static ct_tensor *lp_pool(node *o) {
  ct_nn *n = o->n;
  ct_nn_window w = ct_onnx_window(o, input(o, 0), NULL);
  double order = (double)int_attribute(o, "p", 2);
  ct_tensor *y =
      ct_nn_with(n, CT_NN_POW, ct_nn_unary(n, CT_NN_ABS, ct_nn_widen(n, input(o, 0))), order);
  y = ct_nn_unary(n, CT_NN_RELU, ct_nn_sum_pool(n, y, &w));
  return ct_nn_cast(n, ct_nn_with(n, CT_NN_POW, y, 1 / order), input(o, 0)->dtype);
}

static ct_tensor *global_average_pool(node *o) {
  return ct_nn_mean(o->n, input(o, 0), axes_from(2, input(o, 0)), true);
}

static ct_tensor *global_lp_pool(node *o) {
  return ct_nn_norm(o->n, input(o, 0), (double)int_attribute(o, "p", 2), axes_from(2, input(o, 0)),
                    true);
}

static ct_tensor *global_max_pool(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0),
            *flat = ct_nn_flatten(n, x, ct_nn_axis(n, 2, x->shape.rank), x->shape.rank);
  return ct_nn_unsqueeze(n, ct_nn_gather(n, flat, 2, ct_nn_arg_extreme(n, flat, CT_MAX, 2, false)),
                         axes_from(3, x));
}

static double epsilon_of(const node *o) { return real_attribute(o, "epsilon", 1e-5F); }

static ct_tensor *running(ct_nn *n, ct_tensor *old, ct_tensor *now, double momentum) {
  ct_tensor *kept = ct_nn_with(n, CT_NN_MUL, old, momentum);
  return add(n, kept, ct_nn_with(n, CT_NN_MUL, ct_nn_cast(n, now, old->dtype), 1 - momentum));
}

static ct_tensor *batch_norm(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0), *mean = input(o, 3), *variance = input(o, 4);
  double momentum = real_attribute(o, "momentum", 0.9F);
  ct_onnx_freeze(o->importer, mean);
  ct_onnx_freeze(o->importer, variance);
  if (int_attribute(o, "training_mode", 0)) {
    unsigned axes = axes_from(0, x) & ~2U;
    ct_nn_moments m = ct_nn_standardize(n, x, axes, 0, true);
    mean = ct_nn_squeeze(n, m.mean, axes);
    variance = ct_nn_squeeze(n, m.variance, axes);
    output(o, 1, running(n, input(o, 3), mean, momentum));
    output(o, 2, running(n, input(o, 4), variance, momentum));
  }
  return ct_nn_batch_norm(n, x, input(o, 1), input(o, 2), mean, variance, epsilon_of(o));
}

static ct_tensor *instance_norm(node *o) {
  ct_tensor *x = input(o, 0);
  return ct_nn_group_norm(o->n, x, x->shape.sizes[ct_nn_axis(o->n, 1, x->shape.rank)], input(o, 1),
                          input(o, 2), epsilon_of(o));
}

// Before opset 21 the scale and the bias have an element for each group.
static ct_tensor *group_norm(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0), *vectors[] = {ct_onnx_ranked(o, 1, 1), ct_onnx_ranked(o, 2, 1)};
  ct_value *groups = ct_nn_int(n, int_attribute(o, "num_groups", 0));
  for (unsigned i = 0; o->opset < 21 && i < 2; i++) {
    ct_value *size = vectors[i]->shape.sizes[0],
             *each = ct_nn_floor_div(n, x->shape.sizes[ct_nn_axis(n, 1, x->shape.rank)], size);
    vectors[i] = ct_nn_flatten(
        n, ct_nn_expand(n, ct_nn_unsqueeze(n, vectors[i], 2), &(ct_shape){2, {size, each}}), 0, 2);
  }
  return ct_nn_group_norm(n, x, groups, vectors[0], vectors[1], epsilon_of(o));
}

static ct_tensor *layer_norm(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  ct_nn_moments m =
      ct_nn_standardize(n, x, axes_from(axis_attribute(o, x, -1), x), epsilon_of(o), o->variant);
  if (wants(o, 1) && m.mean)
    output(o, 1, ct_nn_cast(n, m.mean, dtype_attribute(o, "stash_type", CT_F32)));
  if (wants(o, 2))
    output(o, 2, ct_nn_cast(n, m.inverse_deviation, dtype_attribute(o, "stash_type", CT_F32)));
  return ct_nn_scale_shift(n, m.normalized, input(o, 1), optional(o, 2), input(o, 1)->dtype);
}

static ct_tensor *mean_variance_norm(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  ct_onnx_ints axes = ct_onnx_ints_attribute(o, "axes");
  if (!axes.is_given) axes = (ct_onnx_ints){true, 3, (int64_t[]){0, 2, 3}};
  return ct_nn_cast(
      n, ct_nn_standardize(n, x, ct_onnx_axis_set(o, axes, x->shape.rank), 1e-18, true).normalized,
      x->dtype);
}

static ct_tensor *lp_norm(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  ct_tensor *norm =
      ct_nn_norm(n, x, (double)int_attribute(o, "p", 2), 1U << axis_attribute(o, x, -1), true);
  ct_tensor *is_zero = ct_nn_with(n, CT_NN_EQ, norm, 0);
  return divide(n, x, ct_nn_where(n, is_zero, ct_nn_full(n, x->dtype, 1, NULL), norm));
}

static ct_tensor *local_response_norm(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = ct_nn_widen(n, input(o, 0));
  int64_t size = int_attribute(o, "size", 0);
  ct_nn_require(n, size > 0 && x->shape.rank >= 2, "it needs channels, and a positive size");
  ct_nn_window w = {
      {{.size = size, .stride = 1, .dilation = 1}, {.size = 1, .stride = 1, .dilation = 1}}, false};
  share_padding(n, w.axes, ct_nn_int(n, size - 1), true);
  ct_tensor *squares = ct_nn_unsqueeze(n, ct_nn_flatten(n, multiply(n, x, x), 2, x->shape.rank), 2);
  ct_tensor *y = ct_nn_reshape(n, ct_nn_sum_pool(n, squares, &w), &x->shape);
  y = ct_nn_with(n, CT_NN_MUL, y, real_attribute(o, "alpha", 1e-4F) / (double)size);
  y = ct_nn_with(n, CT_NN_POW, ct_nn_with(n, CT_NN_ADD, y, real_attribute(o, "bias", 1)),
                 real_attribute(o, "beta", 0.75));
  return ct_nn_cast(n, divide(n, x, y), input(o, 0)->dtype);
}

// No generator is specified, so a seed does not tell which numbers its author meant.
static ct_tensor *dropout(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  ct_onnx_ints trains = ct_onnx_fixed_ints(o, 2, NULL);
  bool has_seed = CT_ATTRIBUTE(o, "seed", INT);
  double ratio = 0;
  (void)real_attribute(o, "ratio", 0);
  if (trains.len && trains.items[0]) {
    ct_onnx_reals given = ct_onnx_fixed_reals(o, 1);
    ratio = given.len ? given.items[0] : 0.5;
  }
  output(o, 1, ct_nn_full(n, o->opset < 10 ? x->dtype : CT_BOOL, 1, &x->shape));
  if (ratio == 0) return x;
  ct_nn_require(n, !has_seed,
                "cotan cannot repeat the numbers of its attribute 'seed'; without that, they "
                "follow from the weight '" CT_SEED_NAME "'");
  ct_tensor *keeps;
  x = ct_nn_dropout(n, ct_onnx_seed(o->importer), x, ratio, &x->shape, &keeps);
  output(o, 1, keeps);
  return x;
}

static ct_nn_resampling resampling_of(const node *o) {
  ct_nn_resampling how = {
      .filter = (ct_nn_filter)CT_CHOICE(o, "mode", "nearest", "linear", "cubic"),
      .alignment = CT_ASYMMETRIC,
      .rounding = CT_DOWN,
      .keeps_fraction = true};
  if (o->opset < 11) return how;
  how.alignment = (ct_nn_alignment)CT_CHOICE(o, "coordinate_transformation_mode", "half_pixel",
                                             "half_pixel_symmetric", "pytorch_half_pixel",
                                             "align_corners", "asymmetric", "tf_crop_and_resize");
  how.rounding = (ct_nn_rounding)CT_CHOICE(o, "nearest_mode", "round_prefer_floor",
                                           "round_prefer_ceil", "floor", "ceil");
  how.cubic_a = real_attribute(o, "cubic_coeff_a", -0.75);
  how.antialiases = int_attribute(o, "antialias", 0);
  how.excludes_outside = int_attribute(o, "exclude_outside", 0);
  how.outside = real_attribute(o, "extrapolation_value", 0);
  return how;
}

// The one scale that keeps the aspect ratio, or 0 if each axis has its own.
static double common_scale(const node *o, ct_onnx_ints axes, ct_value_vec sizes) {
  enum {
    STRETCH,
    NOT_LARGER,
    NOT_SMALLER
  } policy = CT_CHOICE(o, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");
  double scale = 0;
  for (size_t i = 0; policy != STRETCH && i < sizes.len; i++) {
    int64_t from, to;
    ct_nn_require(o->n,
                  ct_int_value(input(o, 0)->shape.sizes[axes.items[i]], &from) &&
                      ct_int_value(sizes.items[i], &to),
                  "to keep the aspect ratio, its sizes must be known when the model is compiled");
    double own = (double)to / (double)from;
    if (!i || (policy == NOT_LARGER ? own < scale : own > scale)) scale = own;
  }
  return scale;
}

static ct_value *scaled_size(ct_nn *n, ct_value *size, double scale, double offset) {
  ct_nn_require(n, scale > 0 && scale <= INT32_MAX, "its scale is out of range");
  if (scale == floor(scale)) return ct_nn_affine(n, size, (int64_t)scale, 0);
  ct_tensor *real = ct_nn_with(n, CT_NN_MUL, scalar_of(n, size, offset ? CT_F64 : CT_F32), scale);
  return ct_nn_item(n, ct_nn_cast(n, ct_nn_with(n, CT_NN_ADD, real, offset), CT_I64), 0);
}

static ct_tensor *resize(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  ct_nn_resampling how = resampling_of(o);
  ct_onnx_ints axes = ct_onnx_axes(o, CT_NO_INPUT, x->shape.rank);
  ct_onnx_reals scales = ct_onnx_fixed_reals(o, o->opset < 11 ? 1 : 2);
  ct_onnx_reals crop = ct_onnx_fixed_reals(o, how.alignment == CT_CROP ? 1 : CT_NO_INPUT);
  ct_value_vec sizes = ct_onnx_sizes(o, 3, NULL);
  ct_nn_require(n, scales.len + sizes.len == axes.len && !(scales.len && sizes.len),
                "it needs either a scale or a size for each axis");
  ct_nn_require(n, how.alignment != CT_CROP || crop.len == 2 * axes.len,
                "it needs a range for each axis");
  double common = common_scale(o, axes, sizes);
  CT_EACH(i, axes) {
    unsigned axis = (unsigned)axes.items[i];
    double scale = scales.len ? scales.items[i] : common;
    if (crop.len) how.start = crop.items[i], how.end = crop.items[axes.len + i];
    ct_value *size = sizes.len && !common
                         ? sizes.items[i]
                         : scaled_size(n, x->shape.sizes[axis], scale, common ? 0.5 : 0);
    x = ct_nn_resize(n, x, axis, size, scale, &how);
  }
  return x;
}

// clang-format off
const ct_onnx_operator ct_onnx_layers[] = {
  {"Conv", conv, 0}, {"ConvTranspose", conv_transpose, 0}, {"MaxPool", max_pool, 0},
  {"MaxUnpool", max_unpool, 0}, {"AveragePool", average_pool, 0}, {"LpPool", lp_pool, 0},
  {"GlobalAveragePool", global_average_pool, 0}, {"GlobalMaxPool", global_max_pool, 0},
  {"GlobalLpPool", global_lp_pool, 0}, {"BatchNormalization", batch_norm, 0},
  {"InstanceNormalization", instance_norm, 0}, {"GroupNormalization", group_norm, 0},
  {"LayerNormalization", layer_norm, true}, {"RMSNormalization", layer_norm, false},
  {"MeanVarianceNormalization", mean_variance_norm, 0}, {"LpNormalization", lp_norm, 0},
  {"LRN", local_response_norm, 0}, {"Dropout", dropout, 0},
  {"Resize", resize, 0}, {"Upsample", resize, 0},
  {NULL, NULL, 0},
};
// clang-format on
