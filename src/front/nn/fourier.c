// fourier.c: discrete Fourier transforms, as products of matrices. A long one of constant length
// is split into two shorter ones, as Cooley and Tukey did.
#include <math.h>

#include "front/nn/arithmetic.h"

enum { LONGEST_WHOLE = 512, LARGEST_FACTOR = 4096 };

ct_nn_complex ct_nn_complex_product(ct_nn *n, ct_nn_product_rule *product, ct_nn_complex x,
                                    ct_nn_complex y) {
  ct_nn_complex z = {product(n, x.real, y.real), NULL};
  if (y.imaginary) z.imaginary = product(n, x.real, y.imaginary);
  if (!x.imaginary) return z;
  ct_tensor *across = product(n, x.imaginary, y.real);
  if (!y.imaginary) return (ct_nn_complex){z.real, across};
  z.real = subtract(n, z.real, product(n, x.imaginary, y.imaginary));
  z.imaginary = add(n, z.imaginary, across);
  return z;
}

static ct_nn_complex moved(ct_nn *n, ct_nn_complex z, unsigned from, unsigned to) {
  z.real = ct_nn_move_axis(n, z.real, from, to);
  if (z.imaginary) z.imaginary = ct_nn_move_axis(n, z.imaginary, from, to);
  return z;
}

static ct_nn_complex reshaped(ct_nn *n, ct_nn_complex z, const ct_shape *shape) {
  z.real = ct_nn_reshape(n, z.real, shape);
  if (z.imaginary) z.imaginary = ct_nn_reshape(n, z.imaginary, shape);
  return z;
}

static ct_nn_complex resized(ct_nn *n, ct_nn_complex z, unsigned axis, ct_value *size) {
  z.real = ct_nn_cut_or_pad(n, z.real, axis, size);
  if (z.imaginary) z.imaginary = ct_nn_cut_or_pad(n, z.imaginary, axis, size);
  return z;
}

static ct_tensor *counting(ct_nn *n, ct_value *count) {
  return ct_nn_cast(n, ct_nn_iota(n, count), CT_F64);
}

// exp(sense 2 pi i row column / period)
static ct_nn_complex roots(ct_nn *n, ct_value *rows, ct_value *columns, ct_value *period, int sense,
                           ct_dtype dtype) {
  ct_tensor *steps = ct_nn_unsqueeze(n, counting(n, rows), 2);
  ct_tensor *whole = scalar_of(n, period, CT_F64);
  steps = ct_nn_binary(n, CT_NN_REM, multiply(n, steps, counting(n, columns)), whole);
  ct_tensor *angles = ct_nn_with(n, CT_NN_MUL, divide(n, steps, whole), 2 * M_PI * sense);
  ct_tensor *cosines = ct_nn_cast(n, ct_nn_unary(n, CT_NN_COS, angles), dtype);
  ct_tensor *is_real = ct_nn_with(n, CT_NN_EQ, ct_nn_with(n, CT_NN_REM, angles, M_PI), 0);
  ct_tensor *sines = ct_nn_unary(n, CT_NN_SIN, angles);
  sines = ct_nn_where(n, is_real, ct_nn_full(n, CT_F64, 0, NULL), sines);
  return (ct_nn_complex){cosines, ct_nn_cast(n, sines, dtype)};
}

// The largest one up to the square root, or 1 where the transform should stay whole.
static int64_t factor_of(const ct_value *period) {
  int64_t length, best = 1;
  if (!ct_int_value(period, &length) || length <= LONGEST_WHOLE) return 1;
  for (int64_t k = 2; k <= LARGEST_FACTOR && k * k <= length; k++) best = length % k ? best : k;
  return best;
}

// Along the last axis, which has at most `period` elements.
static ct_nn_complex transform(ct_nn *n, ct_nn_complex z, ct_value *period, ct_value *count,
                               int sense) {
  ct_dtype dtype = z.real->dtype;
  ct_shape flat = z.real->shape, square = flat;
  unsigned last = flat.rank - 1;
  int64_t factor = flat.rank + 1 < CT_MAX_RANK ? factor_of(period) : 1;
  if (factor == 1)
    return ct_nn_complex_product(n, ct_nn_matmul, z,
                                 roots(n, flat.sizes[last], count, period, sense, dtype));
  ct_value *rows = ct_nn_int(n, factor), *columns = ct_nn_floor_div(n, period, rows);
  flat.sizes[last] = period;
  square.sizes[last] = rows;
  ct_nn_push(n, &square, columns);
  z = moved(n, reshaped(n, resized(n, z, last, period), &square), last, last + 1);
  z = transform(n, z, rows, rows, sense);
  z = ct_nn_complex_product(n, multiply, z, roots(n, columns, rows, period, sense, dtype));
  z = transform(n, moved(n, z, last, last + 1), columns, columns, sense);
  return resized(n, reshaped(n, moved(n, z, last, last + 1), &flat), last, count);
}

ct_value *ct_nn_half_spectrum(ct_nn *n, ct_value *period) {
  return ct_nn_affine(n, ct_nn_floor_div(n, period, ct_nn_int(n, 2)), 1, 1);
}

ct_nn_complex ct_nn_fourier(ct_nn *n, ct_nn_complex z, unsigned axis, ct_value *period,
                            ct_value *count, int sense) {
  unsigned last = z.real->shape.rank - 1;
  ct_nn_check(n, ct_nn_holds(n, period, CT_SGT, ct_nn_int(n, 0)), "it needs a positive length");
  ct_nn_check_shape(n, &(ct_shape){1, {period}});
  z = resized(n, z, axis, ct_nn_min(n, z.real->shape.sizes[axis], period));
  return moved(n, transform(n, moved(n, z, axis, last), period, count, sense), last, axis);
}

// Each frequency but the two ends also stands for its mirror.
ct_tensor *ct_nn_real_signal(ct_nn *n, ct_nn_complex z, unsigned axis, ct_value *period) {
  ct_value *count = ct_nn_min(n, ct_nn_half_spectrum(n, period), z.real->shape.sizes[axis]);
  ct_tensor *doubled = ct_nn_with(n, CT_NN_MUL, counting(n, count), 2);
  ct_tensor *has_mirror = ct_nn_binary(n, CT_NN_REM, doubled, scalar_of(n, period, CT_F64));
  ct_tensor *shares = ct_nn_line(n, ct_nn_unary(n, CT_NN_SIGN, has_mirror), 1, 1);
  shares = ct_nn_along(n, ct_nn_cast(n, shares, z.real->dtype), axis, z.real->shape.rank);
  z = ct_nn_complex_product(n, multiply, resized(n, z, axis, count), (ct_nn_complex){shares, NULL});
  return ct_nn_fourier(n, z, axis, period, period, 1).real;
}
