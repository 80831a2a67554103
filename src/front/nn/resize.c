// resize.c: resampling along one axis. Small tables say which elements of the source each element
// of the result takes, and with what weights; one kernel then applies them.
#include <math.h>

#include "front/nn/operators.h"

typedef struct {
  ct_nn *n;
  const ct_nn_resampling *how;
  ct_value *from, *to;                 // the sizes
  ct_tensor *source, *result, *scale;  // the same and their ratio, as f64 scalars
} resampler;

static ct_tensor *real(ct_nn *n, ct_value *size) {
  return ct_nn_cast(n, ct_nn_filled(n, CT_I64, size, NULL), CT_F64);
}

static ct_tensor *unless_single(const resampler *r, ct_tensor *x, ct_tensor *single) {
  return ct_nn_where(r->n, ct_nn_with(r->n, CT_NN_GT, r->result, 1), x, single);
}

static ct_tensor *corner_coordinates(const resampler *r, ct_tensor *index) {
  ct_nn *n = r->n;
  bool crops = r->how->alignment == CT_CROP;
  double start = crops ? r->how->start : 0, end = crops ? r->how->end : 1;
  ct_tensor *last = ct_nn_line(n, r->source, 1, -1),
            *x = ct_nn_with(n, CT_NN_MUL, index, end - start);
  x = ct_nn_binary(n, CT_NN_MUL, x, last);
  x = ct_nn_binary(n, CT_NN_DIV, x, ct_nn_line(n, r->result, 1, -1));
  x = ct_nn_binary(n, CT_NN_ADD, x, ct_nn_line(n, last, start, 0));
  return unless_single(r, x, ct_nn_line(n, last, crops ? (start + end) / 2 : 0, 0));
}

// Where each element of the result lies in the source.
static ct_tensor *coordinates(const resampler *r) {
  ct_nn *n = r->n;
  ct_nn_alignment alignment = r->how->alignment;
  ct_tensor *index = ct_nn_cast(n, ct_nn_iota(n, r->to), CT_F64);
  if (alignment == CT_ALIGN_CORNERS || alignment == CT_CROP) return corner_coordinates(r, index);
  if (alignment == CT_ASYMMETRIC) return ct_nn_binary(n, CT_NN_DIV, index, r->scale);
  ct_tensor *x =
      ct_nn_line(n, ct_nn_binary(n, CT_NN_DIV, ct_nn_line(n, index, 1, 0.5), r->scale), 1, -0.5);
  if (alignment == CT_HALF_PIXEL_UNLESS_SINGLE)
    return unless_single(r, x, ct_nn_full(n, CT_F64, 0, NULL));
  if (alignment == CT_HALF_PIXEL) return x;
  ct_tensor *spare =
      ct_nn_binary(n, CT_NN_SUB, r->source, ct_nn_binary(n, CT_NN_DIV, r->result, r->scale));
  return ct_nn_binary(n, CT_NN_ADD, x, ct_nn_line(n, spare, 0.5, 0));
}

static ct_tensor *clamped(const resampler *r, ct_tensor *x) {
  ct_nn *n = r->n;
  ct_tensor *index = ct_nn_with(n, CT_NN_MAX, ct_nn_cast(n, x, CT_I64), 0);
  struct ct_tensor *y = CT_NEW(n->arena, struct ct_tensor);
  *y = *ct_nn_binary(n, CT_NN_MIN, index,
                     ct_nn_filled(n, CT_I64, ct_nn_affine(n, r->from, 1, -1), NULL));
  y->below = r->from;
  return y;
}

static ct_tensor *is_inside(const resampler *r, ct_tensor *x) {
  ct_tensor *is_above = ct_nn_with(r->n, CT_NN_GE, x, 0);
  return ct_nn_binary(r->n, CT_NN_AND, is_above,
                      ct_nn_binary(r->n, CT_NN_LE, x, ct_nn_line(r->n, r->source, 1, -1)));
}

static ct_tensor *nearest(const resampler *r, ct_tensor *x, unsigned axis, ct_tensor *at) {
  static const double shifts[] = {
      [CT_HALF_DOWN] = -0.5, [CT_HALF_UP] = 0.5, [CT_DOWN] = 0, [CT_UP] = 0};
  ct_nn_rounding rounding = r->how->rounding;
  ct_nn_function whole = rounding == CT_HALF_DOWN || rounding == CT_UP ? CT_NN_CEIL : CT_NN_FLOOR;
  ct_tensor *index =
      clamped(r, ct_nn_unary(r->n, whole, ct_nn_line(r->n, at, 1, shifts[rounding])));
  return ct_nn_index(r->n, x, axis, 1, &index);
}

static ct_tensor *cubic(ct_nn *n, ct_tensor *x, const double c[4]) {
  ct_tensor *y = ct_nn_line(n, x, c[0], c[1]);
  for (unsigned i = 2; i < 4; i++)
    y = ct_nn_with(n, CT_NN_ADD, ct_nn_binary(n, CT_NN_MUL, y, x), c[i]);
  return y;
}

ct_tensor *ct_nn_cubic_weights(ct_nn *n, ct_tensor *distance, double a) {
  ct_tensor *near = cubic(n, distance, (double[]){a + 2, -(a + 3), 0, 1});
  ct_tensor *far =
      cubic(n, ct_nn_with(n, CT_NN_MIN, distance, 2), (double[]){a, -5 * a, 8 * a, -4 * a});
  return ct_nn_where(n, ct_nn_with(n, CT_NN_LE, distance, 1), near, far);
}

static ct_tensor *weighted_sum(ct_nn *n, ct_tensor *x, unsigned axis, ct_tensor *indices,
                               ct_tensor *weights) {
  ct_shape box = x->shape;
  unsigned rank = box.rank;
  box.sizes[axis] = indices->shape.sizes[0];
  ct_nn_push(n, &box, indices->shape.sizes[1]);
  ct_nn_kernel k = ct_nn_open(n, &box);
  ct_value *entry[] = {k.index[axis], k.index[rank]}, *at[CT_MAX_RANK];
  for (unsigned i = 0; i < rank; i++)
    at[i] = i == axis ? ct_nn_read(&k, indices, entry) : k.index[i];
  ct_value *weight = ct_nn_read(&k, weights, entry);
  ct_value *product = ct_binary(&k.b, CT_OP_MULF, ct_nn_read(&k, x, at), weight);
  return ct_nn_close_reduction(&k, x->dtype, CT_ADD, 1U << rank, product);
}

static ct_tensor *interpolate(const resampler *r, ct_tensor *x, unsigned axis, ct_tensor *at) {
  ct_nn *n = r->n;
  ct_nn_require(n, ct_nn_is_float(x->dtype), "it cannot interpolate %s",
                ct_nn_dtype_name(x->dtype));
  ct_tensor *density =
      r->how->antialiases ? ct_nn_with(n, CT_NN_MIN, r->scale, 1) : ct_nn_full(n, CT_F64, 1, NULL);
  ct_tensor *reach = ct_nn_full(n, CT_F64, r->how->filter == CT_LINEAR ? 1 : 2, NULL);
  reach =
      ct_nn_with(n, CT_NN_MIN,
                 ct_nn_unary(n, CT_NN_CEIL, ct_nn_binary(n, CT_NN_DIV, reach, density)), INT32_MAX);
  ct_value *count = ct_nn_affine(n, ct_nn_item(n, ct_nn_cast(n, reach, CT_I64), 0), 2, 0);
  at = ct_nn_unsqueeze(n, at, 2);
  ct_tensor *first = ct_nn_line(n, ct_nn_unary(n, CT_NN_FLOOR, at), 1, 1);
  first = ct_nn_binary(n, CT_NN_SUB, first, reach);
  ct_tensor *taps = ct_nn_binary(n, CT_NN_ADD, first, ct_nn_cast(n, ct_nn_iota(n, count), CT_F64));
  ct_tensor *distance = ct_nn_unary(n, CT_NN_ABS, ct_nn_binary(n, CT_NN_SUB, taps, at));
  distance = ct_nn_binary(n, CT_NN_MUL, distance, density);
  ct_tensor *weights = r->how->filter == CT_LINEAR
                           ? ct_nn_unary(n, CT_NN_RELU, ct_nn_line(n, distance, -1, 1))
                           : ct_nn_cubic_weights(n, distance, r->how->cubic_a);
  if (r->how->excludes_outside)
    weights = ct_nn_binary(n, CT_NN_MUL, weights, ct_nn_cast(n, is_inside(r, taps), CT_F64));
  if (r->how->excludes_outside || r->how->antialiases)
    weights = ct_nn_binary(n, CT_NN_DIV, weights, ct_nn_reduce(n, weights, CT_ADD, 2, true));
  ct_tensor *wide = ct_nn_widen(n, x), *indices = clamped(r, taps);
  return ct_nn_cast(n, weighted_sum(n, wide, axis, indices, ct_nn_cast(n, weights, wide->dtype)),
                    x->dtype);
}

ct_tensor *ct_nn_resize(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *size, double scale,
                        const ct_nn_resampling *how) {
  resampler r = {.n = n, .how = how, .from = x->shape.sizes[axis], .to = ct_nn_settle(n, size)};
  bool crops = how->alignment == CT_CROP;
  if (r.from == r.to && (scale == 0 || scale == 1) &&
      (!crops || (how->start == 0 && how->end == 1)))
    return x;
  ct_nn_require(n, scale >= 0 && isfinite(scale), "its scale is out of range");
  ct_nn_check(n, ct_nn_holds(n, r.from, CT_SGT, ct_nn_int(n, 0)),
              "an empty axis cannot be resized");
  ct_shape shape = x->shape;
  shape.sizes[axis] = r.to;
  ct_nn_check_shape(n, &shape);
  r.source = real(n, r.from);
  r.result = real(n, r.to);
  if (scale && how->keeps_fraction && how->alignment != CT_HALF_PIXEL_SYMMETRIC)
    r.result = ct_nn_line(n, r.source, scale, 0);
  r.scale =
      scale ? ct_nn_full(n, CT_F64, scale, NULL) : ct_nn_binary(n, CT_NN_DIV, r.result, r.source);
  ct_tensor *at = coordinates(&r),
            *y = (how->filter == CT_NEAREST ? nearest : interpolate)(&r, x, axis, at);
  if (!crops) return y;
  ct_tensor *stays = ct_nn_along(n, is_inside(&r, at), axis, shape.rank);
  return ct_nn_where(n, stays, y, ct_nn_full(n, x->dtype, how->outside, NULL));
}
