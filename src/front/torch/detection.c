// detection.c: torchvision's operators on boxes, and its deformable convolution.
#include "front/torch/node.h"

// The boxes get no derivative, as in torchvision.
static ct_tensor *roi_align(ct_nn *n, ct_node *c) {
  ct_tensor *rois = detached(n, ct_arg_tensor(c, "rois"));
  ct_nn_require(n, rank_of(rois) == 2, "it needs a row for each box");
  ct_nn_regions how = {.scale = ct_arg_real(c, "spatial_scale", 1),
                       .samples = ct_arg_int(c, "sampling_ratio", 0),
                       .is_aligned = ct_arg_flag(c, "aligned", false)};
  how.sizes[0] = ct_need_size(c, "pooled_height");
  how.sizes[1] = ct_need_size(c, "pooled_width");
  ct_tensor *owners = ct_nn_cast(n, ct_nn_select(n, rois, 1, ct_nn_int(n, 0)), CT_I64);
  ct_tensor *boxes = ct_nn_narrow(n, rois, 1, ct_nn_int(n, 1), ct_nn_int(n, 4));
  return ct_nn_roi_align(n, ct_self(c), boxes, ct_without_negatives(n, owners), &how);
}

static ct_tensor *nms(ct_nn *n, ct_node *c) {
  ct_tensor *scores = ct_arg_tensor(c, "scores"), *limit = ct_arg_as(c, "iou_threshold", CT_F64);
  ct_nn_require(n, rank_of(scores) == 1, "it needs a score for each box");
  return ct_nn_suppress(n, ct_self(c), scores, ct_nn_full(n, CT_BOOL, 1, NULL), limit,
                        scores->shape.sizes[0]);
}

static ct_tensor *deform_conv(ct_nn *n, ct_node *c) {
  static const char *const names[2][3] = {{"stride_h", "pad_h", "dilation_h"},
                                          {"stride_w", "pad_w", "dilation_w"}};
  ct_nn_window window = {0};
  for (int i = 0; i < 2; i++) {
    window.axes[i].stride = ct_arg_int(c, names[i][0], 1);
    window.axes[i].before = window.axes[i].after = ct_need_size(c, names[i][1]);
    window.axes[i].dilation = ct_arg_int(c, names[i][2], 1);
  }
  ct_nn_deformation how = {.offsets = ct_arg_tensor(c, "offset"),
                           .groups = ct_arg_int(c, "offset_groups", 1)};
  if (ct_arg_flag(c, "use_mask", false)) how.mask = ct_arg_tensor(c, "mask");
  ct_pt2_ignore(c, "mask");
  ct_tensor *weight = ct_arg_tensor(c, "weight"), *bias = ct_arg_optional(c, "bias", c->dtype);
  return ct_nn_deform_conv(n, ct_self(c), weight, bias, &window, ct_arg_int(c, "groups", 1), how);
}

const ct_operator ct_detection_operators[] = {
    {"torchvision.roi_align.default", roi_align},
    {"torchvision.nms.default", nms},
    {"torchvision.deform_conv2d.default", deform_conv},
    {0},
};
