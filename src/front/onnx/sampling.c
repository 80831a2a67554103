// sampling.c: ONNX's operators that take or place pixels by their coordinates.
#include "front/onnx/node.h"

enum { ZEROS, BORDER, REFLECTION };

typedef struct {
  ct_nn *n;
  ct_nn_filter filter;
  int padding;
  bool aligns_corners;
} sampler;

static ct_tensor *cut(ct_nn *n, ct_tensor *x, ct_value *size) {
  ct_tensor *zero = ct_nn_full(n, x->dtype, 0, NULL);
  return ct_nn_ternary(n, CT_NN_CLAMP, x, zero,
                       scalar_of(n, ct_nn_affine(n, size, 1, -1), x->dtype));
}

// From [-1, 1] to pixels.
static ct_tensor *coordinate(const sampler *s, ct_tensor *grid, ct_value *size) {
  ct_nn *n = s->n;
  ct_tensor *extent = scalar_of(n, ct_nn_affine(n, size, 1, -s->aligns_corners), grid->dtype);
  ct_tensor *x = ct_nn_line(n, multiply(n, ct_nn_line(n, grid, 1, 1), extent), 0.5,
                            s->aligns_corners ? 0 : -0.5);
  if (s->padding != BORDER || s->filter != CT_CUBIC) return x;
  ct_tensor *is_outside = ct_nn_with(n, CT_NN_GT, ct_nn_unary(n, CT_NN_ABS, grid), 1);
  return ct_nn_where(n, is_outside, cut(n, x, size), x);
}

static ct_tensor *reflected(const sampler *s, ct_tensor *index, ct_value *size) {
  ct_nn *n = s->n;
  ct_value *period = ct_nn_affine(n, size, 2, s->aligns_corners ? -2 : 0);
  period = ct_nn_max(n, period, ct_nn_int(n, 1));
  index = ct_nn_binary(n, CT_NN_MOD, index, scalar_of(n, period, CT_I64));
  ct_tensor *mirrored =
      subtract(n, scalar_of(n, ct_nn_affine(n, period, 1, s->aligns_corners - 1), CT_I64), index);
  return ct_nn_binary(n, CT_NN_MIN, index, mirrored);
}

// The pixels near `x` go along its `axis`, which has size 1. Gives their weights.
static ct_tensor *taps(const sampler *s, ct_tensor *x, unsigned axis, ct_value *size,
                       ct_tensor **indices) {
  ct_nn *n = s->n;
  ct_tensor *steps =
      ct_nn_along(n, ct_nn_iota(n, ct_nn_int(n, 1 << s->filter)), axis, x->shape.rank);
  steps = ct_nn_line(n, ct_nn_cast(n, steps, x->dtype), 1, -(s->filter == CT_CUBIC));
  ct_tensor *base = ct_nn_unary(n, s->filter == CT_NEAREST ? CT_NN_ROUND : CT_NN_FLOOR, x),
            *pixels = add(n, base, steps);
  ct_tensor *weights = ct_nn_full(n, x->dtype, 1, NULL), *offset = subtract(n, x, pixels);
  if (s->filter == CT_LINEAR)
    weights = ct_nn_line(n, multiply(n, offset, ct_nn_line(n, steps, 2, -1)), 1, 1);
  if (s->filter == CT_CUBIC)
    weights = ct_nn_cubic_weights(n, ct_nn_unary(n, CT_NN_ABS, offset), -0.75);
  ct_tensor *index = ct_nn_cast(n, pixels, CT_I64);
  *indices = s->padding == REFLECTION ? reflected(s, index, size) : cut(n, index, size);
  if (s->padding != ZEROS) return weights;
  return multiply(n, weights, ct_nn_cast(n, ct_nn_binary(n, CT_NN_EQ, index, *indices), x->dtype));
}

// The samples are [batch, points, the taps of each axis..., channels] before they are summed.
static ct_tensor *grid_sample(node *o) {
  static const ct_nn_filter filters[] = {CT_LINEAR, CT_LINEAR, CT_CUBIC, CT_CUBIC, CT_NEAREST};
  ct_nn *n = o->n;
  sampler s = {n,
               filters[CT_CHOICE(o, "mode", "linear", "bilinear", "cubic", "bicubic", "nearest")],
               CT_CHOICE(o, "padding_mode", "zeros", "border", "reflection"),
               int_attribute(o, "align_corners", 0)};
  ct_tensor *x = ct_nn_widen(n, input(o, 0)), *indices[1 + CT_MAX_SPATIAL];
  unsigned rank = x->shape.rank, count = rank - 2, tap_axes = axes_from(2, x);
  ct_nn_require(n, count >= 1 && count <= CT_MAX_SPATIAL && ct_nn_is_float(x->dtype),
                "it needs images of floats");
  ct_tensor *grid = ct_nn_cast(n, ct_onnx_ranked(o, 1, rank), x->dtype),
            *points = ct_nn_flatten(n, grid, 1, rank - 1);
  ct_shape shape = {2, {ct_nn_same(n, x->shape.sizes[0], grid->shape.sizes[0]), x->shape.sizes[1]}};
  ct_nn_push_all(n, &shape, &grid->shape, 1, rank - 1);
  (void)ct_nn_same(n, points->shape.sizes[2], ct_nn_int(n, count));
  indices[0] = ct_nn_along(n, ct_nn_iota(n, shape.sizes[0]), 0, rank);
  ct_tensor *weights = ct_nn_full(n, x->dtype, 1, NULL);
  for (unsigned i = 0; i < count; i++) {
    ct_tensor *at =
        ct_nn_unsqueeze(n, ct_nn_select(n, points, 2, ct_nn_int(n, count - 1 - i)), tap_axes);
    ct_value *size = x->shape.sizes[2 + i];
    weights =
        multiply(n, weights, taps(&s, coordinate(&s, at, size), 2 + i, size, &indices[1 + i]));
  }
  ct_tensor *y = ct_nn_index(n, ct_nn_move_axis(n, x, 1, rank - 1), 0, 1 + count, indices);
  y = ct_nn_reduce(n, multiply(n, y, ct_nn_unsqueeze(n, weights, 1U << weights->shape.rank)),
                   CT_ADD, tap_axes, false);
  return ct_nn_cast(n, ct_nn_reshape(n, ct_nn_transpose(n, y, 1, 2), &shape), input(o, 0)->dtype);
}

static ct_tensor *affine_grid(node *o) {
  ct_nn *n = o->n;
  ct_tensor *theta = ct_nn_cast(n, ct_onnx_ranked(o, 0, 3), CT_F64);
  ct_shape shape = ct_onnx_shape(o, 1);
  bool aligns = int_attribute(o, "align_corners", 0);
  ct_nn_require(n, shape.rank == 4 || shape.rank == 5, "it makes grids of 2 or 3 axes");
  unsigned count = shape.rank - 2, spatial = (2U << count) - 2;
  ct_nn_check_shape(n, &shape);
  ct_tensor *y = ct_nn_unsqueeze(n, ct_nn_select(n, theta, 2, ct_nn_int(n, count)), spatial);
  for (unsigned i = 0; i < count; i++) {
    ct_value *size = shape.sizes[2 + i], *extent = ct_nn_affine(n, size, 1, -aligns);
    ct_tensor *at = ct_nn_line(n, ct_nn_cast(n, ct_nn_iota(n, size), CT_F64), 2, !aligns);
    at = ct_nn_line(n, divide(n, at, scalar_of(n, ct_nn_max(n, extent, ct_nn_int(n, 1)), CT_F64)),
                    1, -1);
    ct_tensor *column =
        ct_nn_unsqueeze(n, ct_nn_select(n, theta, 2, ct_nn_int(n, count - 1 - i)), spatial);
    y = add(n, y, multiply(n, column, ct_nn_along(n, at, 1 + i, shape.rank)));
  }
  return ct_nn_cast(n, y, input(o, 0)->dtype);
}

// It is the transposed convolution whose weight picks one place in the block for each column.
static ct_tensor *col2im(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = ct_onnx_ranked(o, 0, 3);
  ct_shape image = ct_onnx_shape(o, 1), block = ct_onnx_shape(o, 2);
  ct_nn_require(n, image.rank == block.rank, "its image and block differ in rank");
  ct_nn_check_shape(n, &block);
  ct_value *area = ct_nn_product(n, &block, 0, block.rank), *one = ct_nn_int(n, 1);
  ct_shape result = {2, {x->shape.sizes[0], ct_nn_floor_div(n, x->shape.sizes[1], area)}},
           picks = {2, {area, one}};
  ct_shape columns = {2, {ct_nn_product(n, &result, 0, 2), area}};
  ct_nn_push_all(n, &result, &image, 0, image.rank);
  ct_nn_push_all(n, &picks, &block, 0, block.rank);
  ct_nn_check_shape(n, &result);
  ct_tensor *places = ct_nn_iota(n, area),
            *weight = ct_nn_binary(n, CT_NN_EQ, ct_nn_unsqueeze(n, places, 2), places);
  weight = ct_nn_reshape(n, ct_nn_cast(n, weight, x->dtype), &picks);
  ct_nn_window w = ct_onnx_window(o, ct_nn_full(n, x->dtype, 0, &result), weight);
  for (unsigned i = 0; i < image.rank; i++) {
    ct_nn_window_axis *a = &w.axes[i];
    ct_value *room = ct_nn_add(n, image.sizes[i], ct_nn_add(n, a->before, a->after));
    room = ct_nn_sub(n, room, ct_nn_affine(n, block.sizes[i], a->dilation, 1 - a->dilation));
    ct_value *last = ct_nn_floor_div(n, room, ct_nn_int(n, a->stride));
    ct_nn_push(n, &columns, ct_nn_affine(n, last, 1, 1));
    a->after = ct_nn_add(n, ct_nn_sub(n, a->after, room), ct_nn_affine(n, last, a->stride, 0));
  }
  ct_nn_check_shape(n, &columns);
  return ct_nn_reshape(
      n, ct_nn_conv_transpose(n, ct_nn_reshape(n, x, &columns), weight, NULL, &w, 1), &result);
}

const ct_onnx_operator ct_onnx_sampling[] = {{"GridSample", grid_sample, 0},
                                             {"AffineGrid", affine_grid, 0},
                                             {"Col2Im", col2im, 0},
                                             {NULL, NULL, 0}};
