// sampling.c: ONNX's operators that take or place pixels by their coordinates.
#include "front/onnx/node.h"

static ct_tensor *grid_sample(node *o) {
  static const ct_nn_filter filters[] = {CT_LINEAR, CT_LINEAR, CT_CUBIC, CT_CUBIC, CT_NEAREST};
  ct_nn_sampling how = {
      filters[CT_CHOICE(o, "mode", "linear", "bilinear", "cubic", "bicubic", "nearest")],
      (ct_nn_padding)CT_CHOICE(o, "padding_mode", "zeros", "reflection", "border"),
      int_attribute(o, "align_corners", 0), .clips_cubic = true};
  return ct_nn_grid_sample(o->n, input(o, 0), input(o, 1), how);
}

static ct_tensor *affine_grid(node *o) {
  ct_shape shape = ct_onnx_shape(o, 1);
  return ct_nn_affine_grid(o->n, input(o, 0), shape, int_attribute(o, "align_corners", 0));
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
