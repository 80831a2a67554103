// signals.c: ONNX's Fourier transforms and windows. A transform is a matrix product in f64, so it
// takes quadratic time. Real and imaginary parts lie along the last axis.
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
  ct_nn *n = o->n;
  ct_value *size = ct_onnx_size(o, 0),
           *period = ct_nn_affine(n, size, 1, int_attribute(o, "periodic", 1) ? 0 : -1);
  ct_tensor *y = ct_nn_full(n, CT_F64, 0, NULL), *places = counting(n, size);
  for (int i = 0; i < 3; i++)
    y = add(n, y,
            ct_nn_with(n, CT_NN_MUL, ct_nn_unary(n, CT_NN_COS, turns(n, places, period, i)),
                       weights[o->variant][i]));
  return ct_nn_cast(n, y, dtype_attribute(o, "output_datatype", CT_F32));
}

// Along the last axis but one, which has at most `period` elements.
static ct_tensor *transform(ct_nn *n, ct_tensor *x, ct_value *period, bool is_one_sided) {
  ct_value *count =
      is_one_sided ? ct_nn_affine(n, ct_nn_floor_div(n, period, ct_nn_int(n, 2)), 1, 1) : period;
  unsigned last = x->shape.rank - 1;
  int64_t parts = 0;
  (void)ct_int_value(x->shape.sizes[last], &parts);
  ct_nn_require(n, parts == 1 || parts == 2, "its last axis must have the fixed size 1 or 2");
  ct_tensor *times = ct_nn_unsqueeze(n, counting(n, x->shape.sizes[last - 1]), 2),
            *steps = multiply(n, times, counting(n, count));
  ct_tensor *angles =
      turns(n, ct_nn_binary(n, CT_NN_REM, steps, scalar_of(n, period, CT_F64)), period, -1);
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

static ct_tensor *fourier(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = ct_nn_cast(n, input(o, 0), CT_F64);
  ct_onnx_ints given = ct_onnx_fixed_ints(o, 2, NULL);
  unsigned inner = ct_nn_axis(n, -2, x->shape.rank);
  unsigned axis = given.len ? ct_nn_axis(n, given.items[0], x->shape.rank)
                            : axis_attribute(o, x, o->opset < 20 ? 1 : -2);
  ct_nn_require(n, !int_attribute(o, "inverse", 0), "the inverse transform is not supported");
  ct_nn_require(n, axis <= inner, "it cannot transform the axis of real and imaginary parts");
  ct_value *size = x->shape.sizes[axis], *period = optional(o, 1) ? ct_onnx_size(o, 1) : size,
           *zero = ct_nn_int(n, 0);
  x = ct_nn_transpose(n, x, axis, inner);
  x = transform(n, ct_nn_narrow(n, x, inner, zero, ct_nn_min(n, size, period)), period,
                int_attribute(o, "onesided", 0));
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
  x = transform(n, x, length, int_attribute(o, "onesided", 1));
  return ct_nn_cast(n, x, input(o, 0)->dtype);
}

// clang-format off
const ct_onnx_operator ct_onnx_signals[] = {
  {"HannWindow", window, HANN}, {"HammingWindow", window, HAMMING},
  {"BlackmanWindow", window, BLACKMAN}, {"DFT", fourier, 0}, {"STFT", short_time_fourier, 0},
  {NULL, NULL, 0},
};
// clang-format on
