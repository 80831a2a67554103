// shapes.c: ONNX's operators that make tensors, or only move their elements.
#include "front/nn/scalars.h"
#include "front/onnx/node.h"

static ct_tensor *identity(node *o) {
  o->outputs[0] = o->inputs[0];
  return NULL;
}

static ct_tensor *vector_of(ct_nn *n, ct_dtype dtype, size_t count, const void *data) {
  return ct_nn_constant(n, dtype, &(ct_shape){1, {ct_nn_int(n, (int64_t)count)}}, data);
}

static ct_tensor *constant(node *o) {
  const Onnx__AttributeProto *a = CT_ATTRIBUTE(o, "value", TENSOR);
  if (a) return ct_onnx_constant(o->importer, a->t);
  a = CT_ATTRIBUTE(o, "value_float", FLOAT);
  if (a) return ct_nn_constant(o->n, CT_F32, NULL, &a->f);
  a = CT_ATTRIBUTE(o, "value_int", INT);
  if (a) return ct_nn_constant(o->n, CT_I64, NULL, &a->i);
  a = CT_ATTRIBUTE(o, "value_floats", FLOATS);
  if (a) return vector_of(o->n, CT_F32, a->n_floats, a->floats);
  a = CT_ATTRIBUTE(o, "value_ints", INTS);
  ct_nn_require(o->n, a, "only dense constants of numbers are supported");
  return vector_of(o->n, CT_I64, a->n_ints, a->ints);
}

static ct_tensor *constant_of_shape(node *o) {
  ct_nn *n = o->n;
  const Onnx__AttributeProto *a = CT_ATTRIBUTE(o, "value", TENSOR);
  ct_tensor *value = a ? ct_onnx_constant(o->importer, a->t) : ct_nn_full(n, CT_F32, 0, NULL);
  ct_shape shape = ct_onnx_shape(o, 0);
  ct_nn_check_shape(n, &shape);
  return ct_nn_filled(n, value->dtype, ct_nn_item(n, value, 0), &shape);
}

static ct_tensor *range(node *o) {
  ct_nn *n = o->n;
  ct_tensor *start = ct_nn_reshape(n, input(o, 0), &(ct_shape){0}),
            *step = ct_nn_reshape(n, input(o, 2), &(ct_shape){0});
  ct_value *count, *zero = ct_nn_int(n, 0);
  if (ct_nn_is_float(start->dtype)) {
    ct_tensor *steps = ct_nn_unary(n, CT_NN_CEIL, divide(n, subtract(n, input(o, 1), start), step));
    count = ct_nn_item(n, ct_nn_cast(n, steps, CT_I64), 0);
  } else {
    ct_value *delta = ct_onnx_size(o, 2), *end = ct_onnx_size(o, 1),
             *distance = ct_nn_sub(n, end, ct_onnx_size(o, 0));
    ct_value *sign = ct_nn_int(n, 1);
    sign = ct_nn_choose(n, ct_nn_holds(n, delta, CT_SGT, zero), sign, ct_nn_affine(n, sign, -1, 0));
    distance = ct_nn_mul(n, distance, sign);
    count = ct_nn_ceil_div(n, distance, ct_nn_mul(n, delta, sign));
  }
  ct_tensor *index = ct_nn_cast(n, ct_nn_iota(n, ct_nn_max(n, count, zero)), start->dtype);
  return add(n, multiply(n, index, step), start);
}

static ct_tensor *eye_like(node *o) {
  ct_tensor *x = ct_onnx_ranked(o, 0, 2),
            *ones = ct_nn_full(o->n, dtype_attribute(o, "dtype", x->dtype), 1, &x->shape);
  ct_value *offset = ct_nn_int(o->n, int_attribute(o, "k", 0));
  return ct_nn_triangle(o->n, ct_nn_triangle(o->n, ones, true, offset), false, offset);
}

static ct_tensor *trilu(node *o) {
  ct_value *offset = optional(o, 1) ? ct_onnx_size(o, 1) : ct_nn_int(o->n, 0);
  return ct_nn_triangle(o->n, input(o, 0), int_attribute(o, "upper", 1), offset);
}

static int64_t clamped_axis(int64_t axis, int64_t rank) {
  if (axis < 0) return axis < -rank ? 0 : axis + rank;
  return axis > rank ? rank : axis;
}

static ct_tensor *shape_of(node *o) {
  const ct_shape *shape = &input(o, 0)->shape;
  int64_t start = clamped_axis(int_attribute(o, "start", 0), shape->rank),
          end = clamped_axis(int_attribute(o, "end", shape->rank), shape->rank);
  return ct_nn_list(o->n, end > start ? (size_t)(end - start) : 0, shape->sizes + start);
}

static ct_tensor *size_of(node *o) {
  const ct_shape *shape = &input(o, 0)->shape;
  return scalar_of(o->n, ct_nn_product(o->n, shape, 0, shape->rank), CT_I64);
}

// A 0 copies the size that the input has. Where a computed size might be 0, the program checks that
// this changes nothing, so that the size stays the same value.
static ct_tensor *reshape(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  ct_shape shape = ct_onnx_shape(o, 1);
  bool copies = !int_attribute(o, "allowzero", 0);
  for (unsigned i = 0; copies && i < shape.rank && i < x->shape.rank; i++) {
    ct_value *zero = ct_nn_int(n, 0), *size = shape.sizes[i], *own = x->shape.sizes[i];
    if (size == own) continue;
    if (size == zero || ct_nn_range_of(n, size).least < 0) {
      shape.sizes[i] = ct_nn_choose(n, ct_nn_holds(n, size, CT_EQ, zero), own, size);
      continue;
    }
    ct_value *is_set = ct_nn_holds(n, size, CT_NE, zero);
    ct_nn_check(n, ct_nn_either(n, is_set, ct_nn_holds(n, own, CT_EQ, zero)),
                "a computed size is 0, which is supported only with allowzero");
  }
  return ct_nn_reshape(n, x, &shape);
}

static ct_tensor *flatten(node *o) {
  ct_tensor *x = input(o, 0);
  unsigned rank = x->shape.rank,
           axis = int_attribute(o, "axis", 1) == rank ? rank : axis_attribute(o, x, 1);
  return ct_nn_flatten(o->n, ct_nn_flatten(o->n, x, axis, rank), 0, axis);
}

static ct_tensor *squeeze(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  ct_onnx_ints given = ct_onnx_fixed_ints(o, 1, "axes");
  unsigned axes = ct_onnx_axis_set(o, given, x->shape.rank);
  for (unsigned i = 0; !given.is_given && i < x->shape.rank; i++) {
    if (ct_is_int(x->shape.sizes[i], 1)) axes |= 1U << i;
    else
      ct_nn_check(n, ct_nn_holds(n, x->shape.sizes[i], CT_NE, ct_nn_int(n, 1)),
                  "a size that the model leaves open is 1, so it must name its axes");
  }
  return ct_nn_squeeze(n, x, axes);
}

static ct_tensor *unsqueeze(node *o) {
  ct_tensor *x = input(o, 0);
  size_t rank = x->shape.rank + ct_onnx_fixed_ints(o, 1, "axes").len;
  ct_nn_require(o->n, rank <= CT_MAX_RANK, "it needs more than %d axes", CT_MAX_RANK);
  if (rank == x->shape.rank) return x;
  return ct_nn_unsqueeze(o->n, x,
                         ct_onnx_axis_set(o, ct_onnx_axes(o, 1, (unsigned)rank), (unsigned)rank));
}

static ct_tensor *transpose(node *o) {
  ct_tensor *x = input(o, 0);
  ct_onnx_ints perm = ct_onnx_ints_attribute(o, "perm");
  unsigned order[CT_MAX_RANK], rank = x->shape.rank;
  ct_nn_require(o->n, !perm.is_given || perm.len == rank, "its axes are no permutation");
  for (unsigned i = 0; i < rank; i++)
    order[i] = perm.is_given ? ct_nn_axis(o->n, perm.items[i], rank) : rank - 1 - i;
  return ct_nn_permute(o->n, x, order);
}

static ct_tensor *expand(node *o) {
  ct_shape shape = ct_onnx_shape(o, 1);
  shape = ct_nn_broadcast(o->n, &shape, &input(o, 0)->shape);
  return ct_nn_expand(o->n, input(o, 0), &shape);
}

static ct_tensor *tile(node *o) {
  ct_shape repeats = ct_onnx_shape(o, 1);
  return ct_nn_tile(o->n, ct_onnx_ranked(o, 0, repeats.rank), repeats.sizes);
}

static ct_tensor *concat(node *o) {
  return ct_nn_concat(o->n, o->input_count, ct_onnx_all_inputs(o),
                      axis_attribute(o, input(o, 0), 1));
}

static ct_tensor *split(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  unsigned axis = axis_attribute(o, x, 0);
  int64_t count = (int64_t)o->output_count;
  ct_value_vec sizes = ct_onnx_sizes(o, 1, "split");
  ct_nn_require(n,
                int_attribute(o, "num_outputs", count) == count &&
                    (!sizes.len || sizes.len == o->output_count),
                "its parts do not match its outputs");
  ct_value *whole = x->shape.sizes[axis], *start = ct_nn_int(n, 0),
           *each = ct_nn_ceil_div(n, whole, ct_nn_int(n, count));
  for (size_t i = 0; i < o->output_count; i++) {
    ct_value *size = sizes.len ? sizes.items[i] : ct_nn_min(n, each, ct_nn_sub(n, whole, start));
    output(o, i, ct_nn_narrow(n, x, axis, start, size));
    start = ct_nn_add(n, start, size);
  }
  (void)ct_nn_same(n, start, whole);
  return NULL;
}

static ct_tensor *slice(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  ct_value_vec starts = ct_onnx_sizes(o, 1, "starts"), ends = ct_onnx_sizes(o, 2, "ends"),
               steps = ct_onnx_sizes(o, 4, NULL);
  ct_onnx_ints axes = ct_onnx_axes(o, 3, x->shape.rank);
  ct_nn_require(n,
                ends.len == starts.len && (!steps.len || steps.len == starts.len) &&
                    (axes.is_given ? axes.len == starts.len : axes.len >= starts.len),
                "its starts, ends, axes and steps differ in length");
  CT_EACH(i, starts) {
    unsigned axis = (unsigned)axes.items[i];
    ct_value *size = x->shape.sizes[axis], *start = starts.items[i];
    // Unlike in Python, a start before the axis is its first element also when the slice runs
    // backward.
    if (steps.len && ct_nn_range_of(n, steps.items[i]).least < 0 &&
        ct_nn_range_of(n, start).least < -1)
      start = ct_nn_max(n, start, ct_nn_affine(n, size, -1, 0));
    x = ct_nn_slice(
        n, x, axis,
        ct_nn_span_of(n, size, start, ends.items[i], steps.len ? steps.items[i] : NULL));
  }
  return x;
}

static ct_tensor *pad(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0), *fill = optional(o, 2);
  ct_value_vec pads = ct_onnx_sizes(o, 1, "pads");
  ct_onnx_ints axes = ct_onnx_axes(o, 3, x->shape.rank);
  ct_value *before[CT_MAX_RANK] = {NULL}, *after[CT_MAX_RANK] = {NULL};
  ct_nn_require(n, pads.len == 2 * axes.len, "it needs two amounts for each axis");
  CT_EACH(i, axes)
    before[axes.items[i]] = pads.items[i], after[axes.items[i]] = pads.items[axes.len + i];
  if (o->opset < 11) fill = ct_nn_full(n, x->dtype, real_attribute(o, "value", 0), NULL);
  if (fill && !ct_nn_count(n, fill)) fill = NULL;
  ct_nn_padding mode = (ct_nn_padding)CT_CHOICE(o, "mode", "constant", "reflect", "edge", "wrap");
  if (mode != CT_PAD_CONSTANT) x = ct_nn_crop(n, x, before, after);
  return ct_nn_pad(n, x, before, after, mode, fill);
}

static ct_tensor *center_crop_pad(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0);
  ct_shape shape = ct_onnx_shape(o, 1);
  ct_onnx_ints axes = ct_onnx_axes(o, CT_NO_INPUT, x->shape.rank);
  ct_value *before[CT_MAX_RANK] = {NULL}, *after[CT_MAX_RANK] = {NULL}, *two = ct_nn_int(n, 2);
  ct_nn_require(n, shape.rank == axes.len, "it needs a size for each axis");
  CT_EACH(i, axes) {
    int64_t axis = axes.items[i];
    ct_value *growth = ct_nn_sub(n, shape.sizes[i], x->shape.sizes[axis]);
    before[axis] = ct_nn_compute(n, CT_OP_DIVSI, &ct_i64, 0, CT_VALUES(growth, two));
    after[axis] = ct_nn_sub(n, growth, before[axis]);
  }
  return ct_nn_pad(n, x, before, after, CT_PAD_CONSTANT, NULL);
}

static ct_tensor *depth_to_space(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = ct_onnx_ranked(o, 0, 4);
  ct_value *const *s = x->shape.sizes, *block = ct_nn_int(n, int_attribute(o, "blocksize", 0));
  ct_value *depth = ct_nn_floor_div(n, ct_nn_floor_div(n, s[1], block), block);
  if (CT_CHOICE(o, "mode", "DCR", "CRD"))
    x = ct_nn_permute(n,
                      ct_nn_reshape(n, x, &(ct_shape){6, {s[0], depth, block, block, s[2], s[3]}}),
                      (unsigned[]){0, 1, 4, 2, 5, 3});
  else
    x = ct_nn_permute(n,
                      ct_nn_reshape(n, x, &(ct_shape){6, {s[0], block, block, depth, s[2], s[3]}}),
                      (unsigned[]){0, 3, 4, 1, 5, 2});
  return ct_nn_flatten(n, ct_nn_flatten(n, x, 4, 6), 2, 4);
}

static ct_tensor *space_to_depth(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = ct_onnx_ranked(o, 0, 4);
  ct_value *const *s = x->shape.sizes, *block = ct_nn_int(n, int_attribute(o, "blocksize", 0));
  ct_value *height = ct_nn_floor_div(n, s[2], block), *width = ct_nn_floor_div(n, s[3], block);
  x = ct_nn_reshape(n, x, &(ct_shape){6, {s[0], s[1], height, block, width, block}});
  return ct_nn_flatten(n, ct_nn_permute(n, x, (unsigned[]){0, 3, 5, 1, 2, 4}), 1, 4);
}

// clang-format off
const ct_onnx_operator ct_onnx_shapes[] = {
  {"Identity", identity, 0}, {"Constant", constant, 0}, {"ConstantOfShape", constant_of_shape, 0},
  {"Range", range, 0}, {"EyeLike", eye_like, 0}, {"Trilu", trilu, 0}, {"Shape", shape_of, 0},
  {"Size", size_of, 0}, {"Reshape", reshape, 0}, {"Flatten", flatten, 0}, {"Squeeze", squeeze, 0},
  {"Unsqueeze", unsqueeze, 0}, {"Transpose", transpose, 0}, {"Expand", expand, 0},
  {"Tile", tile, 0}, {"Concat", concat, 0}, {"Split", split, 0}, {"Slice", slice, 0},
  {"Pad", pad, 0}, {"CenterCropPad", center_crop_pad, 0},
  {"DepthToSpace", depth_to_space, 0}, {"SpaceToDepth", space_to_depth, 0},
  {NULL, NULL, 0},
};
// clang-format on
