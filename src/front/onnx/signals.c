// signals.c: ONNX's Fourier transforms, windows and noise. A transform is computed in f64. Real and
// imaginary parts lie along the last axis.
#include "front/onnx/node.h"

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

static ct_nn_complex parts_of(ct_nn *n, ct_tensor *x) {
  unsigned last = ct_nn_axis(n, -1, x->shape.rank);
  bool is_complex = ct_is_int(x->shape.sizes[last], 2);
  ct_nn_require(n, is_complex || ct_is_int(x->shape.sizes[last], 1),
                "its last axis must have the fixed size 1 or 2");
  x = ct_nn_cast(n, x, CT_F64);
  ct_nn_complex z = {ct_nn_select(n, x, last, ct_nn_int(n, 0)), NULL};
  if (is_complex) z.imaginary = ct_nn_select(n, x, last, ct_nn_int(n, 1));
  return z;
}

static ct_tensor *joined(const node *o, ct_nn_complex z) {
  unsigned last = z.real->shape.rank;
  ct_tensor *parts[2] = {ct_nn_unsqueeze(o->n, z.real, 1U << last), NULL};
  if (z.imaginary) parts[1] = ct_nn_unsqueeze(o->n, z.imaginary, 1U << last);
  return ct_nn_cast(o->n, ct_nn_concat(o->n, z.imaginary ? 2 : 1, parts, last), input(o, 0)->dtype);
}

static ct_tensor *spectrum(const node *o, ct_nn_complex z, unsigned axis, ct_value *period,
                           bool is_one_sided) {
  ct_value *count = is_one_sided ? ct_nn_half_spectrum(o->n, period) : period;
  return joined(o, ct_nn_fourier(o->n, z, axis, period, count, -1));
}

static ct_tensor *fourier(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  ct_nn_complex z = parts_of(n, x);
  ct_onnx_ints given = ct_onnx_fixed_ints(o, 2, NULL);
  unsigned axis = given.len ? ct_nn_axis(n, given.items[0], x->shape.rank)
                            : axis_attribute(o, x, o->opset < 20 ? 1 : -2);
  bool inverts = int_attribute(o, "inverse", 0), is_one_sided = int_attribute(o, "onesided", 0);
  ct_nn_require(n, !inverts || is_one_sided,
                "of the inverse transforms, only the one-sided is supported");
  ct_nn_require(n, axis + 1 < x->shape.rank,
                "it cannot transform the axis of real and imaginary parts");
  ct_value *size = x->shape.sizes[axis], *period = inverts ? ct_nn_affine(n, size, 2, -2) : size;
  if (optional(o, 1)) period = ct_onnx_size(o, 1);
  if (!inverts) return spectrum(o, z, axis, period, is_one_sided);
  ct_tensor *y = ct_nn_real_signal(n, z, axis, period);
  return joined(o, (ct_nn_complex){divide(n, y, scalar_of(n, period, CT_F64)), NULL});
}

static ct_tensor *short_time_fourier(node *o) {
  ct_nn *n = o->n;
  // PyTorch's tracing exporter leaves out the last axis of a real signal.
  bool is_bare = input(o, 0)->shape.rank == 2;
  ct_nn_complex z =
      parts_of(n, is_bare ? ct_nn_unsqueeze(n, input(o, 0), 1U << 2) : ct_onnx_ranked(o, 0, 3));
  ct_value *step = ct_onnx_size(o, 1),
           *length = optional(o, 3) ? ct_onnx_size(o, 3) : ct_onnx_ranked(o, 2, 1)->shape.sizes[0];
  ct_tensor **parts[] = {&z.real, &z.imaginary};
  for (int i = 0; i < 2 && *parts[i]; i++) {
    *parts[i] = ct_nn_unfold(n, *parts[i], 1, length, step);
    if (optional(o, 2))
      *parts[i] = ct_nn_scale_shift(n, *parts[i], ct_onnx_ranked(o, 2, 1), NULL, CT_F64);
  }
  return spectrum(o, z, 2, length, int_attribute(o, "onesided", 1));
}

// clang-format off
const ct_onnx_operator ct_onnx_signals[] = {
  {"HannWindow", window, HANN}, {"HammingWindow", window, HAMMING},
  {"BlackmanWindow", window, BLACKMAN}, {"DFT", fourier, 0}, {"STFT", short_time_fourier, 0},
  {"RandomNormal", noise, false}, {"RandomNormalLike", noise, true},
  {NULL, NULL, 0},
};
// clang-format on
