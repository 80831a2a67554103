// vision.c: convolutions, pools and resampling. A row's variant is its number of spatial axes.
#include "front/torch/node.h"

enum { AXES = 7, TRANSPOSED = 8, SAME_OR_VALID = 16, BICUBIC = 32 };

static unsigned spatial_rank(const ct_node *c) { return c->variant & AXES; }

// These operators also take a single item, without the axis of the batch.
static ct_tensor *batched(ct_nn *n, ct_tensor *x, unsigned spatial) {
  ct_nn_require(
      n, spatial <= CT_MAX_SPATIAL && (rank_of(x) == spatial + 1 || rank_of(x) == spatial + 2),
      "its input has the wrong number of axes");
  return rank_of(x) == spatial + 2 ? x : ct_nn_unsqueeze(n, x, 1);
}

static ct_tensor *like_input(ct_nn *n, ct_node *c, ct_tensor *y) {
  return rank_of(y) == rank_of(c->x) ? y : ct_nn_squeeze(n, y, 1);
}

static int64_t modest(ct_node *c, const char *name, size_t axis, int64_t absent) {
  int64_t number = ct_arg_int_at(c, name, axis, absent);
  ct_nn_require(c->importer->n, number >= 0 && number < INT32_MAX, "its '%s' is out of range",
                name);
  return number;
}

static ct_nn_window window_of(ct_nn *n, ct_node *c, unsigned spatial, bool is_pool,
                              bool is_padded) {
  ct_nn_window window = {.rounds_up = ct_arg_flag(c, "ceil_mode", false)};
  for (unsigned i = 0; i < spatial; i++) {
    ct_nn_window_axis *a = &window.axes[i];
    a->size = modest(c, "kernel_size", i, 1);
    a->stride = modest(c, "stride", i, is_pool ? a->size : 1);
    a->dilation = modest(c, "dilation", i, 1);
    a->extra = modest(c, "output_padding", i, 0);
    a->before = a->after = ct_nn_int(n, is_padded ? modest(c, "padding", i, 0) : 0);
  }
  return window;
}

static ct_tensor *convolution(ct_nn *n, ct_node *c) {
  ct_tensor *weight = ct_arg_as(c, "weight", c->dtype),
            *bias = ct_arg_optional(c, "bias", c->dtype);
  unsigned spatial = rank_of(weight) - 2;
  ct_tensor *x = batched(n, ct_nn_cast(n, ct_self(c), c->dtype), spatial);
  ct_nn_window window = window_of(n, c, spatial, false, !(c->variant & SAME_OR_VALID));
  bool keeps_size = (c->variant & SAME_OR_VALID) && ct_arg_choice(c, "padding", "valid same");
  for (unsigned i = 0; keeps_size && i < spatial; i++) {
    ct_nn_window_axis *a = &window.axes[i];
    ct_value *reach = ct_nn_affine(n, weight->shape.sizes[2 + i], a->dilation, -a->dilation);
    a->before = ct_nn_floor_div(n, reach, ct_nn_int(n, 2));
    a->after = ct_nn_sub(n, reach, a->before);
  }
  bool is_transposed = ct_arg_flag(c, "transposed", c->variant & TRANSPOSED);
  int64_t groups = ct_arg_int(c, "groups", 1);
  return like_input(
      n, c,
      (is_transposed ? ct_nn_conv_transpose : ct_nn_conv)(n, x, weight, bias, &window, groups));
}

static ct_tensor *max_pool(ct_nn *n, ct_node *c) {
  ct_tensor *x = batched(n, ct_self(c), spatial_rank(c)), *indices;
  ct_nn_window window = window_of(n, c, spatial_rank(c), true, true);
  ct_tensor *y = ct_nn_max_pool(n, x, &window, &indices);
  ct_also(c, like_input(n, c, indices));
  return like_input(n, c, y);
}

static ct_tensor *average_pool(ct_nn *n, ct_node *c) {
  ct_tensor *x = batched(n, ct_self(c), spatial_rank(c));
  ct_nn_window window = window_of(n, c, spatial_rank(c), true, true);
  bool counts_padding = ct_arg_flag(c, "count_include_pad", true);
  double divisor = ct_arg_real(c, "divisor_override", 0);
  return like_input(n, c,
                    divisor != 0 ? ct_nn_with(n, CT_NN_DIV, ct_nn_sum_pool(n, x, &window), divisor)
                                 : ct_nn_average_pool(n, x, &window, counts_padding));
}

static ct_shape resized_shape(ct_nn *n, ct_node *c) {
  ct_shape shape = ct_result_shape(c);
  ct_pt2_ignore(c, "output_size");
  ct_nn_require(n, shape.rank == rank_of(ct_self(c)) && shape.rank > spatial_rank(c),
                "its input has the wrong number of axes");
  return shape;
}

static ct_tensor *adaptive_average(ct_nn *n, ct_node *c) {
  ct_shape shape = resized_shape(n, c);
  ct_tensor *x = ct_nn_widen(n, c->x);
  unsigned whole = 0;
  for (unsigned axis = shape.rank - spatial_rank(c); axis < shape.rank; axis++) {
    if (ct_is_int(shape.sizes[axis], 1)) whole |= 1U << axis;
    else x = ct_nn_adaptive_average(n, x, axis, shape.sizes[axis]);
  }
  return whole ? ct_nn_mean(n, x, whole, true) : x;
}

// Element [i, j] is the j-th place of window i. A short window repeats its last place.
static ct_tensor *window_places(ct_nn *n, ct_value *from, ct_value *to) {
  ct_value *longest = ct_nn_affine(n, ct_nn_ceil_div(n, from, to), 1, 1);
  ct_nn_kernel k = ct_nn_open(n, &(ct_shape){2, {to, ct_nn_min(n, longest, from)}});
  ct_value *scaled = ct_binary(&k.b, CT_OP_MULI, k.index[0], from);
  ct_value *place =
      ct_binary(&k.b, CT_OP_ADDI, ct_binary(&k.b, CT_OP_DIVSI, scaled, to), k.index[1]);
  ct_value *last = ct_binary_imm(&k.b, CT_OP_SUBI, ct_binary(&k.b, CT_OP_ADDI, scaled, from), 1);
  last = ct_binary(&k.b, CT_OP_DIVSI, last, to);
  return ct_nn_close(&k, CT_I64, ct_binary(&k.b, CT_OP_MINSI, place, last));
}

// The last axis goes first, so that the first maximum in row-major order wins.
static ct_tensor *adaptive_max(ct_nn *n, ct_node *c) {
  ct_shape shape = resized_shape(n, c), spatial = {0};
  unsigned first = shape.rank - spatial_rank(c);
  ct_nn_push_all(n, &spatial, &c->x->shape, first, shape.rank);
  ct_tensor *both[2] = {c->x, ct_nn_expand(n, ct_nn_positions(n, &spatial), &c->x->shape)};
  for (unsigned axis = shape.rank; axis-- > first;) {
    ct_tensor *places = window_places(n, c->x->shape.sizes[axis], shape.sizes[axis]), *best = NULL;
    for (int i = 0; i < 2; i++) {
      ct_tensor *windows = ct_nn_index(n, both[i], axis, 1, &places);
      if (!i) best = ct_nn_arg_extreme(n, windows, CT_MAX, axis + 1, false);
      both[i] = ct_nn_squeeze(n, ct_nn_gather(n, windows, axis + 1, best), 2U << axis);
    }
  }
  ct_also(c, both[1]);
  return both[0];
}

static double scale_of(ct_node *c, unsigned axis) {
  static const char *const names[] = {"scales_d", "scales_h", "scales_w"};
  const json_t *factors = ct_argument(c, "scale_factors");
  if (factors) {
    const json_t *factor = json_array_get(ct_get(factors, "as_floats"), axis);
    ct_nn_require(c->importer->n, json_is_number(factor), "it needs constant scale factors");
    return json_number_value(factor);
  }
  return ct_arg_real(c, spatial_rank(c) == 1 ? "scales" : names[3 - spatial_rank(c) + axis], 0);
}

static ct_tensor *resample(ct_nn *n, ct_node *c, ct_nn_resampling how) {
  ct_shape shape = resized_shape(n, c);
  ct_tensor *x = ct_nn_widen(n, c->x);
  bool aligns = ct_arg_flag(c, "align_corners", false);
  if (aligns) how.alignment = CT_ALIGN_CORNERS;
  for (unsigned i = 0, axis = shape.rank - spatial_rank(c); axis < shape.rank; i++, axis++) {
    double scale = scale_of(c, i);
    if (shape.sizes[axis] != x->shape.sizes[axis] || (scale != 0 && how.filter == CT_CUBIC))
      x = ct_nn_resize(n, x, axis, shape.sizes[axis], aligns ? 0 : scale, &how);
  }
  return x;
}

static ct_tensor *nearest(ct_nn *n, ct_node *c) {
  return resample(n, c, (ct_nn_resampling){.alignment = CT_ASYMMETRIC, .rounding = CT_DOWN});
}
static ct_tensor *nearest_exact(ct_nn *n, ct_node *c) {
  return resample(n, c, (ct_nn_resampling){.rounding = CT_HALF_UP});
}
static ct_tensor *linear(ct_nn *n, ct_node *c) {
  return resample(n, c, (ct_nn_resampling){.filter = CT_LINEAR});
}
static ct_tensor *cubic(ct_nn *n, ct_node *c) {
  return resample(n, c, (ct_nn_resampling){.filter = CT_CUBIC, .cubic_a = -0.75});
}

static ct_tensor *antialiased(ct_nn *n, ct_node *c) {
  ct_nn_resampling how = {.filter = c->variant & BICUBIC ? CT_CUBIC : CT_LINEAR, .cubic_a = -0.5};
  how.antialiases = how.excludes_outside = true;
  ct_nn_require(n, !ct_arg_flag(c, "align_corners", false), "align_corners is not supported");
  return resample(n, c, how);
}

// The box of all patches of an image: batch, channel, place in the patch, and place of the patch.
static ct_shape patch_box(ct_nn *n, const ct_shape *image, const ct_nn_window *window) {
  ct_shape box = {6, {image->sizes[0], image->sizes[1]}};
  for (unsigned i = 0; i < 2; i++) {
    const ct_nn_window_axis *a = &window->axes[i];
    ct_value *margin = ct_nn_affine(n, a->before, 2, a->stride - 1 - (a->dilation * (a->size - 1)));
    ct_value *room = ct_nn_add(n, image->sizes[2 + i], margin);
    box.sizes[2 + i] = ct_nn_int(n, a->size);
    box.sizes[4 + i] = ct_nn_floor_div(n, room, ct_nn_int(n, a->stride));
  }
  ct_nn_check_shape(n, &box);
  return box;
}

// Gives whether the pixel is in the image.
static ct_value *pixel_of(ct_nn_kernel *k, const ct_shape *image, const ct_nn_window *window,
                          ct_value *at[4]) {
  ct_value *is_inside = ct_consti(&k->b, &ct_i1, 1);
  for (unsigned i = 0; i < 2; i++) {
    const ct_nn_window_axis *a = &window->axes[i];
    ct_value *corner = ct_nn_affine(k->n, a->before, -1, 0);
    corner = ct_nn_step(k, k->index[4 + i], ct_nn_int(k->n, a->stride), corner);
    at[i] = k->index[i];
    at[2 + i] = ct_nn_step(k, k->index[2 + i], ct_nn_int(k->n, a->dilation), corner);
    is_inside =
        ct_binary(&k->b, CT_OP_ANDI, is_inside, ct_nn_within(k, at[2 + i], image->sizes[2 + i]));
  }
  return is_inside;
}

static ct_tensor *to_patches(ct_nn *n, ct_node *c) {
  ct_tensor *x = batched(n, ct_self(c), 2);
  ct_nn_window window = window_of(n, c, 2, false, true);
  ct_shape box = patch_box(n, &x->shape, &window), shape = ct_result_shape(c);
  ct_nn_kernel k = ct_nn_open(n, &box);
  ct_value *at[4], *is_inside = pixel_of(&k, &x->shape, &window, at);
  return ct_nn_reshape(n, ct_nn_close(&k, x->dtype, ct_extract_if(&k.b, is_inside, x->value, at)),
                       &shape);
}

static ct_tensor *from_patches(ct_nn *n, ct_node *c) {
  ct_shape shape = ct_result_shape(c);
  ct_tensor *image = batched(n, ct_nn_full(n, ct_nn_wide(ct_self(c)->dtype), 0, &shape), 2);
  ct_nn_window window = window_of(n, c, 2, false, true);
  ct_shape box = patch_box(n, &image->shape, &window);
  ct_tensor *patches = ct_nn_reshape(n, ct_nn_widen(n, c->x), &box);
  ct_pt2_ignore(c, "output_size");
  ct_nn_kernel k = ct_nn_open(n, &box);
  ct_value *at[4], *is_inside = pixel_of(&k, &image->shape, &window, at);
  image = ct_nn_close_into(&k, image, CT_ADD, is_inside, ct_nn_read(&k, patches, k.index), at);
  return ct_nn_reshape(n, image, &shape);
}

static ct_tensor *grid_sample(ct_nn *n, ct_node *c) {
  static const ct_nn_filter filters[] = {CT_LINEAR, CT_NEAREST, CT_CUBIC};
  static const ct_nn_padding paddings[] = {CT_PAD_CONSTANT, CT_PAD_EDGE, CT_PAD_REFLECT};
  int64_t mode = modest(c, "interpolation_mode", 0, 0), padding = modest(c, "padding_mode", 0, 0);
  ct_nn_require(n, mode < 3 && padding < 3, "its mode is not supported");
  ct_nn_sampling how = {filters[mode], paddings[padding], ct_arg_flag(c, "align_corners", false)};
  return ct_nn_grid_sample(n, ct_self(c), ct_arg_tensor(c, "grid"), how);
}

static ct_tensor *affine_grid(ct_nn *n, ct_node *c) {
  ct_value_vec sizes = ct_arg_sizes(c, "size");
  ct_shape shape = {0};
  CT_EACH(i, sizes) {
    ct_nn_push(n, &shape, sizes.items[i]);
    if (i > 1)
      ct_nn_check(n, ct_nn_holds(n, sizes.items[i], CT_NE, ct_nn_int(n, 1)),
                  "a grid with an axis of size 1 is not supported");
  }
  return ct_nn_affine_grid(n, ct_self(c), shape, ct_arg_flag(c, "align_corners", false));
}

// Where windows overlap, an index may occur twice. The last element wins, and it alone has a
// derivative. Autograd gives one to each.
static ct_tensor *max_unpool(ct_nn *n, ct_node *c) {
  ct_shape shape = resized_shape(n, c);
  unsigned first = shape.rank - spatial_rank(c);
  ct_tensor *indices = ct_without_negatives(n, ct_arg_tensor(c, "indices"));
  ct_pt2_ignore(c, NULL);
  indices = ct_nn_flatten(n, ct_nn_expand(n, indices, &c->x->shape), first, shape.rank);
  ct_tensor *x = ct_nn_flatten(n, c->x, first, shape.rank);
  ct_tensor *y = ct_nn_flatten(n, ct_nn_full(n, x->dtype, 0, &shape), first, shape.rank);
  return ct_nn_reshape(n, ct_nn_scatter(n, y, first, indices, x, CT_SET), &shape);
}

// clang-format off
const ct_operator ct_vision_operators[] = {
  {"convolution conv1d conv2d conv3d", convolution},
  {"conv1d.padding conv2d.padding conv3d.padding", convolution, SAME_OR_VALID},
  {"conv_transpose1d conv_transpose2d conv_transpose3d", convolution, TRANSPOSED},
  {"max_pool1d max_pool1d_with_indices", max_pool, 1},     {"avg_pool1d", average_pool, 1},
  {"max_pool2d max_pool2d_with_indices", max_pool, 2},     {"avg_pool2d", average_pool, 2},
  {"max_pool3d max_pool3d_with_indices", max_pool, 3},     {"avg_pool3d", average_pool, 3},
  {"adaptive_avg_pool1d", adaptive_average, 1},
  {"adaptive_avg_pool2d _adaptive_avg_pool2d", adaptive_average, 2},
  {"adaptive_avg_pool3d _adaptive_avg_pool3d", adaptive_average, 3},
  {"adaptive_max_pool1d", adaptive_max, 1},   {"upsample_linear1d", linear, 1},
  {"adaptive_max_pool2d", adaptive_max, 2},   {"upsample_bilinear2d", linear, 2},
  {"adaptive_max_pool3d", adaptive_max, 3},   {"upsample_trilinear3d", linear, 3},
  {"upsample_nearest1d", nearest, 1},         {"_upsample_nearest_exact1d", nearest_exact, 1},
  {"upsample_nearest2d", nearest, 2},         {"_upsample_nearest_exact2d", nearest_exact, 2},
  {"upsample_nearest3d", nearest, 3},         {"_upsample_nearest_exact3d", nearest_exact, 3},
  {"upsample_bicubic2d", cubic, 2},           {"grid_sampler grid_sampler_2d grid_sampler_3d", grid_sample},
  {"max_unpool2d", max_unpool, 2},            {"max_unpool3d", max_unpool, 3},
  {"affine_grid_generator", affine_grid},
  {"_upsample_bilinear2d_aa", antialiased, 2}, {"_upsample_bicubic2d_aa", antialiased, 2 | BICUBIC},
  {"im2col", to_patches},                     {"col2im", from_patches},
  {0},
};
// clang-format on
