// sampling.c: taking the pixels of images at any coordinates.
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

// The samples are [batch, points, the taps of each axis..., channels] before they are summed.
ct_tensor *ct_nn_grid_sample(ct_nn *n, ct_tensor *image, ct_tensor *grid, ct_nn_sampling how) {
  sampler s = {n, how.filter, how.padding, how.aligns_corners, how.clips_cubic};
  ct_tensor *x = ct_nn_widen(n, image), *indices[1 + CT_MAX_SPATIAL];
  unsigned rank = x->shape.rank, count = rank - 2, tap_axes = ((1U << rank) - 1) & ~3U;
  ct_nn_require(n, count >= 1 && count <= CT_MAX_SPATIAL && ct_nn_is_float(x->dtype),
                "it needs images of floats");
  ct_nn_require(n, grid->shape.rank == rank, "its image and grid differ in rank");
  ct_tensor *points = ct_nn_flatten(n, ct_nn_cast(n, grid, x->dtype), 1, rank - 1);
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
  return ct_nn_cast(n, ct_nn_reshape(n, ct_nn_transpose(n, y, 1, 2), &shape), image->dtype);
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
