// signals.c: ONNX's Fourier transforms, windows and noise. A transform is a matrix product in f64,
// so it takes quadratic time. Real and imaginary parts lie along the last axis.
#include <math.h>

#include "front/onnx/node.h"

static ct_tensor *counting(ct_nn *n, ct_value *count) {
  return ct_nn_cast(n, ct_nn_iota(n, count), CT_F64);
}

static ct_tensor *turns(ct_nn *n, ct_tensor *x, ct_value *period, double count) {
  return ct_nn_with(n, CT_NN_MUL, divide(n, x, scalar_of(n, period, CT_F64)), 2 * M_PI * count);
}

enum { HANN, HAMMING, BLACKMAN };

static ct_tensor *window(node *o) {
  static const double weights[][3] = {
      {0.5, -0.5, 0}, {25.0 / 46, -21.0 / 46, 0}, {0.42, -0.5, 0.08}};
  ct_tensor *y = ct_nn_cosine_window(o->n, ct_onnx_size(o, 0), int_attribute(o, "periodic", 1),
                                     weights[o->variant]);
  return ct_nn_cast(o->n, y, dtype_attribute(o, "output_datatype", CT_F32));
}

static ct_tensor *noise(node *o) {
  ct_nn *n = o->n;
  ct_onnx_ints sizes = ct_onnx_ints_attribute(o, o->variant ? NULL : "shape");
  ct_shape shape = o->variant ? input(o, 0)->shape : ct_nn_shape(n, sizes.len, sizes.items);
  ct_dtype dtype = dtype_attribute(o, "dtype", o->variant ? input(o, 0)->dtype : CT_F32);
  (void)real_attribute(o, "seed", 0);
  ct_tensor *y = ct_nn_normal(n, ct_onnx_seed(o->importer), dtype, &shape);
  y = ct_nn_line(n, y, real_attribute(o, "scale", 1), real_attribute(o, "mean", 0));
  return ct_nn_cast(n, y, dtype);
}

// Along the last axis but one, which has at most `period` elements.
static ct_tensor *transform(ct_nn *n, ct_tensor *x, ct_value *period, bool is_one_sided,
                            double sense) {
  ct_value *count =
      is_one_sided ? ct_nn_affine(n, ct_nn_floor_div(n, period, ct_nn_int(n, 2)), 1, 1) : period;
  unsigned last = x->shape.rank - 1;
  int64_t parts = 0;
  (void)ct_int_value(x->shape.sizes[last], &parts);
  ct_nn_require(n, parts == 1 || parts == 2, "its last axis must have the fixed size 1 or 2");
  ct_tensor *times = ct_nn_unsqueeze(n, counting(n, x->shape.sizes[last - 1]), 2),
            *steps = multiply(n, times, counting(n, count));
  ct_tensor *angles =
      turns(n, ct_nn_binary(n, CT_NN_REM, steps, scalar_of(n, period, CT_F64)), period, sense);
  ct_tensor *cosines = ct_nn_unary(n, CT_NN_COS, angles),
            *sines = ct_nn_unary(n, CT_NN_SIN, angles), *y[2];
  ct_tensor *real = ct_nn_select(n, x, last, ct_nn_int(n, 0));
  y[0] = ct_nn_matmul(n, real, cosines);
  y[1] = ct_nn_matmul(n, real, sines);
  if (parts == 2) {
    ct_tensor *imaginary = ct_nn_select(n, x, last, ct_nn_int(n, 1));
    y[0] = subtract(n, y[0], ct_nn_matmul(n, imaginary, sines));
    y[1] = add(n, y[1], ct_nn_matmul(n, imaginary, cosines));
  }
  for (unsigned i = 0; i < 2; i++) y[i] = ct_nn_unsqueeze(n, y[i], 1U << last);
  return ct_nn_concat(n, 2, y, last);
}

// From the first half of a spectrum. Each frequency but the two ends also stands for its mirror.
static ct_tensor *real_signal(ct_nn *n, ct_tensor *x, ct_value *period) {
  unsigned last = x->shape.rank - 1;
  ct_nn_require(n, ct_is_int(x->shape.sizes[last], 2), "its last axis must have the fixed size 2");
  ct_value *count = ct_nn_affine(n, ct_nn_floor_div(n, period, ct_nn_int(n, 2)), 1, 1);
  count = ct_nn_min(n, count, x->shape.sizes[last - 1]);
  x = ct_nn_narrow(n, x, last - 1, ct_nn_int(n, 0), count);
  ct_tensor *rates = counting(n, count), *length = scalar_of(n, period, CT_F64);
  ct_tensor *has_mirror = ct_nn_binary(n, CT_NN_REM, ct_nn_with(n, CT_NN_MUL, rates, 2), length);
  ct_tensor *shares = ct_nn_line(n, ct_nn_unary(n, CT_NN_SIGN, has_mirror), 1, 1);
  x = multiply(n, x, ct_nn_unsqueeze(n, divide(n, shares, length), 2));
  return ct_nn_narrow(n, transform(n, x, period, false, 1), last, ct_nn_int(n, 0), ct_nn_int(n, 1));
}

static ct_tensor *fourier(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = ct_nn_cast(n, input(o, 0), CT_F64);
  ct_onnx_ints given = ct_onnx_fixed_ints(o, 2, NULL);
  unsigned inner = ct_nn_axis(n, -2, x->shape.rank);
  unsigned axis = given.len ? ct_nn_axis(n, given.items[0], x->shape.rank)
                            : axis_attribute(o, x, o->opset < 20 ? 1 : -2);
  bool inverts = int_attribute(o, "inverse", 0), is_one_sided = int_attribute(o, "onesided", 0);
  ct_nn_require(n, !inverts || is_one_sided, "of the inverse transforms, only the one-sided is supported");
  ct_nn_require(n, axis <= inner, "it cannot transform the axis of real and imaginary parts");
  ct_value *size = x->shape.sizes[axis], *period = inverts ? ct_nn_affine(n, size, 2, -2) : size;
  if (optional(o, 1)) period = ct_onnx_size(o, 1);
  x = ct_nn_transpose(n, x, axis, inner);
  if (inverts) x = real_signal(n, x, period);
  else
    x = transform(n, ct_nn_narrow(n, x, inner, ct_nn_int(n, 0), ct_nn_min(n, size, period)), period,
                  is_one_sided, -1);
  return ct_nn_cast(n, ct_nn_transpose(n, x, axis, inner), input(o, 0)->dtype);
}

static ct_tensor *short_time_fourier(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = ct_nn_cast(n, ct_onnx_ranked(o, 0, 3), CT_F64);
  ct_value *step = ct_onnx_size(o, 1),
           *length = optional(o, 3) ? ct_onnx_size(o, 3) : ct_onnx_ranked(o, 2, 1)->shape.sizes[0];
  ct_value *count =
      ct_nn_affine(n, ct_nn_floor_div(n, ct_nn_sub(n, x->shape.sizes[1], length), step), 1, 1);
  ct_tensor *starts = ct_nn_unsqueeze(n, ct_nn_iota(n, count), 2);
  starts = multiply(n, starts, scalar_of(n, step, CT_I64));
  ct_tensor *places = add(n, starts, ct_nn_iota(n, length));
  x = ct_nn_index(n, x, 1, 1, &places);
  if (optional(o, 2)) x = ct_nn_scale_shift(n, x, ct_nn_along(n, input(o, 2), 0, 2), NULL, CT_F64);
  x = transform(n, x, length, int_attribute(o, "onesided", 1), -1);
  return ct_nn_cast(n, x, input(o, 0)->dtype);
}

// clang-format off
const ct_onnx_operator ct_onnx_signals[] = {
  {"HannWindow", window, HANN}, {"HammingWindow", window, HAMMING},
  {"BlackmanWindow", window, BLACKMAN}, {"DFT", fourier, 0}, {"STFT", short_time_fourier, 0},
  {"RandomNormal", noise, false}, {"RandomNormalLike", noise, true},
  {NULL, NULL, 0},
};
// clang-format on
