// sampling.c: taking the pixels of images at any coordinates.
#include <math.h>

#include "front/nn/arithmetic.h"

typedef struct {
  ct_nn *n;
  ct_nn_filter filter;
  ct_nn_padding padding;
  bool aligns_corners, clips_cubic;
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
  if (s->padding != CT_PAD_EDGE || (s->filter == CT_CUBIC && !s->clips_cubic)) return x;
  if (s->filter != CT_CUBIC)  // so that there is no slope at the border itself
    return ct_nn_ternary(n, CT_NN_HARDTANH, x, ct_nn_full(n, x->dtype, 0, NULL),
                         scalar_of(n, ct_nn_affine(n, size, 1, -1), x->dtype));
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
  *indices = s->padding == CT_PAD_REFLECT ? reflected(s, index, size) : cut(n, index, size);
  if (s->padding != CT_PAD_CONSTANT) return weights;
  return multiply(n, weights, ct_nn_cast(n, ct_nn_binary(n, CT_NN_EQ, index, *indices), x->dtype));
}

static ct_tensor *checked_images(ct_nn *n, ct_tensor *x) {
  ct_nn_require(
      n, x->shape.rank >= 3 && x->shape.rank <= 2 + CT_MAX_SPATIAL && ct_nn_is_float(x->dtype),
      "it needs images of floats");
  return ct_nn_widen(n, x);
}

// From pixel coordinates [batch, points] for each axis, to [batch, channels, points]. The samples
// are [batch, points, the taps of each axis..., channels] before they are summed.
static ct_tensor *sample_at(const sampler *s, ct_tensor *x, ct_tensor *const *at) {
  ct_nn *n = s->n;
  unsigned rank = x->shape.rank, tap_axes = ((1U << rank) - 1) & ~3U;
  ct_tensor *indices[1 + CT_MAX_SPATIAL], *weights = ct_nn_full(n, x->dtype, 1, NULL);
  indices[0] = ct_nn_along(
      n, ct_nn_iota(n, ct_nn_same(n, x->shape.sizes[0], at[0]->shape.sizes[0])), 0, rank);
  for (unsigned i = 2; i < rank; i++) {
    ct_tensor *points = ct_nn_unsqueeze(n, at[i - 2], tap_axes);
    weights = multiply(n, weights, taps(s, points, i, x->shape.sizes[i], &indices[i - 1]));
  }
  ct_tensor *y = ct_nn_index(n, ct_nn_move_axis(n, x, 1, rank - 1), 0, rank - 1, indices);
  y = ct_nn_reduce(n, multiply(n, y, ct_nn_unsqueeze(n, weights, 1U << weights->shape.rank)),
                   CT_ADD, tap_axes, false);
  return ct_nn_transpose(n, y, 1, 2);
}

ct_tensor *ct_nn_grid_sample(ct_nn *n, ct_tensor *image, ct_tensor *grid, ct_nn_sampling how) {
  sampler s = {n, how.filter, how.padding, how.aligns_corners, how.clips_cubic};
  ct_tensor *x = checked_images(n, image), *at[CT_MAX_SPATIAL] = {NULL};
  unsigned rank = x->shape.rank, count = rank - 2;
  ct_nn_require(n, grid->shape.rank == rank, "its image and grid differ in rank");
  ct_tensor *points = ct_nn_flatten(n, ct_nn_cast(n, grid, x->dtype), 1, rank - 1);
  ct_shape shape = {2, {ct_nn_same(n, x->shape.sizes[0], grid->shape.sizes[0]), x->shape.sizes[1]}};
  ct_nn_push_all(n, &shape, &grid->shape, 1, rank - 1);
  (void)ct_nn_same(n, points->shape.sizes[2], ct_nn_int(n, count));
  for (unsigned i = 0; i < count; i++)
    at[i] = coordinate(&s, ct_nn_select(n, points, 2, ct_nn_int(n, count - 1 - i)),
                       x->shape.sizes[2 + i]);
  return ct_nn_cast(n, ct_nn_reshape(n, sample_at(&s, x, at), &shape), image->dtype);
}

static ct_tensor *steps_along(ct_nn *n, ct_value *count, unsigned axis, unsigned rank,
                              ct_dtype dtype) {
  return ct_nn_along(n, ct_nn_cast(n, ct_nn_iota(n, count), dtype), axis, rank);
}

// The terms of a region are [boxes, channels, rows, columns, samples and taps of each of those].
enum { REGION_RANK = 8, REGION_TERMS = 0xf0 };
typedef struct {
  ct_tensor *pixels, *weights, *is_sample;
} region_axis;

// Each box has its own number of samples in a cell. Gives the largest.
static ct_value *count_samples(ct_nn *n, int64_t asked, ct_tensor *cell, ct_tensor **own) {
  *own = asked > 0 ? ct_nn_full(n, cell->dtype, (double)asked, NULL)
                   : ct_nn_unary(n, CT_NN_CEIL, cell);
  if (asked > 0) return ct_nn_int(n, asked);
  ct_tensor *most =
      ct_nn_reduce(n, ct_nn_cast(n, *own, CT_I64), CT_MAX, (1U << REGION_RANK) - 1, false);
  return ct_nn_max(n, ct_nn_item(n, most, 0), ct_nn_int(n, 1));
}

static region_axis cross_regions(ct_nn *n, ct_tensor *boxes, const ct_nn_regions *how, unsigned i,
                                 ct_value *size) {
  ct_tensor *ends[2], *count;
  for (unsigned k = 0; k < 2; k++) {
    ends[k] =
        ct_nn_along(n, ct_nn_select(n, boxes, 1, ct_nn_int(n, (2 * k) + 1 - i)), 0, REGION_RANK);
    ends[k] = ct_nn_line(n, ends[k], how->scale, how->is_aligned ? -0.5 : 0);
  }
  ct_tensor *cell = subtract(n, ends[1], ends[0]);
  if (!how->is_aligned) cell = ct_nn_with(n, CT_NN_MAX, cell, 1);
  cell = divide(n, cell, scalar_of(n, how->sizes[i], cell->dtype));
  ct_value *most = count_samples(n, how->samples, cell, &count);
  ct_nn_check_shape(n, &(ct_shape){3, {boxes->shape.sizes[0], how->sizes[i], most}});
  ct_tensor *sample = steps_along(n, most, 4 + (2 * i), REGION_RANK, cell->dtype);
  region_axis r = {.is_sample = ct_nn_binary(n, CT_NN_LT, sample, count)};
  count = ct_nn_with(n, CT_NN_MAX, count, 1);
  ct_tensor *at = divide(n, ct_nn_with(n, CT_NN_ADD, sample, 0.5), count);
  at = add(n, at, steps_along(n, how->sizes[i], 2 + i, REGION_RANK, cell->dtype));
  at = add(n, ends[0], multiply(n, at, cell));
  ct_tensor *counts = ct_nn_binary(n, CT_NN_LE, at, scalar_of(n, size, at->dtype));
  counts = ct_nn_binary(n, CT_NN_AND, counts, ct_nn_with(n, CT_NN_GE, at, -1));
  counts = ct_nn_binary(n, CT_NN_AND, counts, r.is_sample);
  sampler s = {.n = n, .filter = CT_LINEAR, .padding = CT_PAD_EDGE};
  r.weights = taps(&s, cut(n, at, size), 5 + (2 * i), size, &r.pixels);
  r.weights = multiply(n, r.weights, ct_nn_cast(n, counts, at->dtype));
  if (!how->takes_maximum) r.weights = divide(n, r.weights, count);
  return r;
}

ct_tensor *ct_nn_roi_align(ct_nn *n, ct_tensor *images, ct_tensor *boxes, ct_tensor *owners,
                           const ct_nn_regions *how) {
  ct_tensor *x = checked_images(n, images), *indices[4];
  ct_nn_require(n, x->shape.rank == 4 && boxes->shape.rank == 2,
                "it needs plane images, and boxes");
  (void)ct_nn_same(n, boxes->shape.sizes[1], ct_nn_int(n, 4));
  boxes = ct_nn_cast(n, boxes, x->dtype);
  region_axis rows = cross_regions(n, boxes, how, 0, x->shape.sizes[2]);
  region_axis columns = cross_regions(n, boxes, how, 1, x->shape.sizes[3]);
  indices[0] = ct_nn_along(n, owners, 0, REGION_RANK);
  indices[1] = steps_along(n, x->shape.sizes[1], 1, REGION_RANK, CT_I64);
  indices[2] = rows.pixels;
  indices[3] = columns.pixels;
  ct_tensor *y =
      multiply(n, multiply(n, ct_nn_index(n, x, 0, 4, indices), rows.weights), columns.weights);
  if (how->takes_maximum) {
    ct_tensor *is_sample = ct_nn_binary(n, CT_NN_AND, rows.is_sample, columns.is_sample);
    y = ct_nn_where(n, is_sample, y, ct_nn_full(n, y->dtype, -INFINITY, NULL));
  }
  y = ct_nn_reduce(n, y, how->takes_maximum ? CT_MAX : CT_ADD, REGION_TERMS, false);
  if (how->takes_maximum)  // a box without samples
    y = ct_nn_where(n, ct_nn_with(n, CT_NN_EQ, y, -INFINITY), ct_nn_full(n, y->dtype, 0, NULL), y);
  return ct_nn_cast(n, y, images->dtype);
}

// Where each tap of each window lies along an axis, as [batch and groups, taps..., windows...].
static ct_tensor *tap_places(ct_nn *n, ct_tensor *offsets, const ct_nn_window_axis *w, unsigned i) {
  unsigned rank = offsets->shape.rank, far = 1 + i + (rank / 2);
  ct_tensor *at = steps_along(n, offsets->shape.sizes[far], far, rank, offsets->dtype);
  at = ct_nn_with(n, CT_NN_MUL, at, (double)w->stride);
  if (w->before) at = subtract(n, at, scalar_of(n, w->before, at->dtype));
  ct_tensor *tap = steps_along(n, offsets->shape.sizes[1 + i], 1 + i, rank, at->dtype);
  return add(n, add(n, at, ct_nn_with(n, CT_NN_MUL, tap, (double)w->dilation)), offsets);
}

// The samples of all taps become channels, and a convolution of single pixels sums them.
ct_tensor *ct_nn_deform_conv(ct_nn *n, ct_tensor *x, ct_tensor *weight, ct_tensor *bias,
                             const ct_nn_window *window, int64_t groups, ct_nn_deformation how) {
  ct_shape plain =
      ct_nn_conv(n, x, weight, NULL, window, groups)->shape;  // for its checks and sizes
  ct_tensor *wide = checked_images(n, x), *at[CT_MAX_SPATIAL] = {NULL};
  unsigned rank = plain.rank, count = rank - 2;
  ct_value *parts = ct_nn_int(n, how.groups), *taps = ct_nn_product(n, &weight->shape, 2, rank);
  ct_shape split = wide->shape, all = {0};
  split.sizes[1] = ct_nn_floor_div(n, split.sizes[1], parts);
  split.sizes[0] = ct_nn_mul(n, split.sizes[0], parts);
  ct_nn_push(n, &all, split.sizes[0]);
  ct_nn_push_all(n, &all, &weight->shape, 2, rank);
  ct_nn_push(n, &all, ct_nn_int(n, count));
  ct_nn_push_all(n, &all, &plain, 2, rank);
  ct_tensor *offsets = ct_nn_reshape(n, ct_nn_cast(n, how.offsets, wide->dtype), &all);
  for (unsigned i = 0; i < count; i++) {
    at[i] =
        tap_places(n, ct_nn_select(n, offsets, 1 + count, ct_nn_int(n, i)), &window->axes[i], i);
    at[i] = ct_nn_flatten(n, at[i], 1, at[i]->shape.rank);
  }
  sampler s = {.n = n, .filter = CT_LINEAR, .padding = CT_PAD_CONSTANT};
  ct_tensor *y = sample_at(&s, ct_nn_reshape(n, wide, &split), at);
  if (how.mask) {
    ct_shape row = {3, {split.sizes[0], ct_nn_int(n, 1), y->shape.sizes[2]}};
    y = multiply(n, y, ct_nn_reshape(n, ct_nn_cast(n, how.mask, y->dtype), &row));
  }
  ct_shape columns = {
      3,
      {plain.sizes[0], ct_nn_mul(n, x->shape.sizes[1], taps), ct_nn_product(n, &plain, 2, rank)}};
  y = ct_nn_reshape(n, ct_nn_cast(n, y, x->dtype), &columns);
  weight = ct_nn_unsqueeze(n, ct_nn_flatten(n, weight, 1, rank), 4);
  ct_nn_window single = {.axes = {{.stride = 1, .dilation = 1}}};
  return ct_nn_reshape(n, ct_nn_conv(n, y, weight, bias, &single, groups), &plain);
}

ct_tensor *ct_nn_affine_grid(ct_nn *n, ct_tensor *matrices, ct_shape shape, bool aligns) {
  ct_nn_require(n, matrices->shape.rank == 3, "it needs a batch of matrices");
  ct_tensor *theta = ct_nn_cast(n, matrices, CT_F64);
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
  return ct_nn_cast(n, y, matrices->dtype);
}
