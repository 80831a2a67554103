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

static ct_tensor *deform_conv(node *o) {
  ct_tensor *x = input(o, 0), *weight = input(o, 1);
  ct_nn_window w = ct_onnx_window(o, x, weight);
  ct_nn_deformation how = {input(o, 2), optional(o, 4), int_attribute(o, "offset_group", 1)};
  return ct_nn_deform_conv(o->n, x, weight, optional(o, 3), &w, int_attribute(o, "group", 1), how);
}

static ct_tensor *roi_align(node *o) {
  ct_nn_regions how = {.scale = real_attribute(o, "spatial_scale", 1),
                       .samples = int_attribute(o, "sampling_ratio", 0),
                       .takes_maximum = CT_CHOICE(o, "mode", "avg", "max")};
  how.is_aligned = o->opset >= 16 && !CT_CHOICE(o, "coordinate_transformation_mode", "half_pixel",
                                                "output_half_pixel");
  how.sizes[0] = ct_nn_int(o->n, int_attribute(o, "output_height", 1));
  how.sizes[1] = ct_nn_int(o->n, int_attribute(o, "output_width", 1));
  return ct_nn_roi_align(o->n, input(o, 0), input(o, 1), ct_onnx_ranked(o, 2, 1), &how);
}

// With the low corner first. They come as a center and a size, or as any two opposite corners.
static ct_tensor *ordered_corners(node *o, ct_tensor *boxes) {
  ct_nn *n = o->n;
  ct_value *two = ct_nn_int(n, 2);
  ct_tensor *p = ct_nn_narrow(n, boxes, 2, ct_nn_int(n, 0), two),
            *q = ct_nn_narrow(n, boxes, 2, two, two);
  bool has_centers = int_attribute(o, "center_point_box", 0);
  if (has_centers) q = ct_nn_with(n, CT_NN_MUL, q, 0.5);
  ct_tensor *low = ct_nn_binary(n, has_centers ? CT_NN_SUB : CT_NN_MIN, p, q);
  ct_tensor *high = ct_nn_binary(n, has_centers ? CT_NN_ADD : CT_NN_MAX, p, q);
  return ct_nn_concat(n, 2, (ct_tensor *[]){low, high}, 2);
}

// Gives a row for each pick: its image, its class and its box.
static ct_tensor *non_max_suppression(node *o) {
  ct_nn *n = o->n;
  ct_tensor *boxes = ct_nn_unsqueeze(n, ordered_corners(o, ct_onnx_ranked(o, 0, 3)), 2);
  ct_tensor *scores = ct_onnx_ranked(o, 1, 3), *competes = ct_nn_full(n, CT_BOOL, 1, NULL);
  if (optional(o, 4)) competes = ct_nn_binary(n, CT_NN_GT, scores, input(o, 4));
  ct_tensor *limit = optional(o, 3) ? input(o, 3) : ct_nn_full(n, CT_F32, 0, NULL);
  ct_value *most = optional(o, 2) ? ct_onnx_size(o, 2) : ct_nn_int(n, 0);
  ct_tensor *picks = ct_nn_suppress(n, boxes, scores, competes, limit, most), *columns[3];
  ct_tensor *found = ct_nn_nonzero(n, ct_nn_with(n, CT_NN_GE, picks, 0));
  for (unsigned i = 0; i < 3; i++) {
    ct_tensor *all = i < 2 ? ct_nn_along(n, ct_nn_iota(n, picks->shape.sizes[i]), i, 3) : picks;
    all = ct_nn_flatten(n, ct_nn_expand(n, all, &picks->shape), 0, 3);
    columns[i] = ct_nn_unsqueeze(n, ct_nn_index(n, all, 0, 1, &found), 2);
  }
  return ct_nn_concat(n, 3, columns, 1);
}

const ct_onnx_operator ct_onnx_sampling[] = {{"GridSample", grid_sample, 0},
                                             {"AffineGrid", affine_grid, 0},
                                             {"Col2Im", col2im, 0},
                                             {"DeformConv", deform_conv, 0},
                                             {"RoiAlign", roi_align, 0},
                                             {"NonMaxSuppression", non_max_suppression, 0},
                                             {NULL, NULL, 0}};
