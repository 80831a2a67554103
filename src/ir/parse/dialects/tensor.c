// tensor.c: the tensor dialect, as kernels.
#include "ir/parse/dialects/structured.h"

ct_value *ct_empty_tensor(ct_builder *b, const ct_type *element, const ct_shape *shape) {
  return ct_filled(b, ct_poison(b, element), shape);
}

static const ct_text_type *result_type(const ct_import *it) {
  return ct_result_type(it, CT_TEXT_TENSOR);
}

static void lower_empty(ct_import *it) {
  ct_shape shape = ct_take_sizes(it, result_type(it));
  ct_give(it, ct_empty_tensor(&it->b, ct_scalar_in(result_type(it)), &shape));
}

static void lower_splat(ct_import *it) {
  ct_value *element = ct_take(it, CT_TEXT_SCALAR).parts[0];
  ct_shape shape = ct_take_sizes(it, result_type(it));
  ct_give(it, ct_filled(&it->b, element, &shape));
}

static void lower_from_elements(ct_import *it) {
  const ct_text_type *type = result_type(it);
  ct_value_vec scalars = {0};
  for (unsigned i = 0; i < type->rank; i++)
    if (type->dims[i] == CT_DYNAMIC) ct_reject(it, "needs a type that tells its sizes");
  while (scalars.len < type->count)
    CT_PUSH(it->arena, &scalars, ct_take_scalar(it, ct_scalar_in(type)));
  ct_give(it, ct_tensor_of_scalars(&it->b, type->plain, scalars.items));
}

static void lower_extract(ct_import *it) {
  ct_item tensor = ct_take(it, CT_TEXT_TENSOR);
  ct_give(it, ct_extract(&it->b, tensor.parts[0], ct_take_indices(it, tensor.type->rank).sizes));
}

static void expect_elements(const ct_import *it, const ct_text_type *a, const ct_text_type *b) {
  if (ct_scalar_in(a) != ct_scalar_in(b)) ct_reject(it, "needs elements of one type");
}

static void lower_insert(ct_import *it) {
  ct_item value = ct_take(it, CT_TEXT_SCALAR), tensor = ct_take(it, CT_TEXT_TENSOR);
  ct_shape place = ct_take_indices(it, tensor.type->rank);
  expect_elements(it, value.type, tensor.type);
  ct_kernel k = ct_open_kernel(&it->b, &(ct_shape){0});
  ct_give(it, ct_close_kernel(&k, tensor.parts[0], CT_SET, NULL, value.parts[0], place.sizes));
}

// Where the kernel's point of the slice is in the whole.
static ct_shape place_in_whole(ct_kernel *k, const ct_slice *slice) {
  ct_shape place = slice->offsets;
  for (unsigned i = 0, kept = 0; i < place.rank; i++) {
    if (slice->dropped >> i & 1) continue;
    ct_value *moved = ct_binary_nsw(&k->b, CT_OP_MULI, k->index[kept++], slice->strides.sizes[i]);
    place.sizes[i] = ct_binary_nsw(&k->b, CT_OP_ADDI, moved, place.sizes[i]);
  }
  return place;
}

static void lower_extract_slice(ct_import *it) {
  ct_item whole = ct_take(it, CT_TEXT_TENSOR);
  ct_shape sizes = ct_sizes_of(it, whole);
  ct_slice slice = ct_take_slice(it, &sizes, result_type(it));
  ct_shape box = ct_kept(&slice, &slice.sizes);
  ct_kernel k = ct_open_kernel(&it->b, &box);
  ct_give(it, ct_close_map(&k, ct_extract(&k.b, whole.parts[0], place_in_whole(&k, &slice).sizes)));
}

static ct_value *insert(ct_builder *b, ct_value *part, const ct_shape *box, ct_value *whole,
                        const ct_slice *slice) {
  ct_kernel k = ct_open_kernel(b, box);
  ct_value *value = ct_extract(&k.b, part, k.index);
  return ct_close_kernel(&k, whole, CT_SET, NULL, value, place_in_whole(&k, slice).sizes);
}

// `destination`, if it is not null, takes the place of the op's own.
ct_value *ct_insert_slice(ct_import *it, ct_item *destination) {
  ct_item part = ct_take(it, CT_TEXT_TENSOR), whole = ct_take(it, CT_TEXT_TENSOR);
  expect_elements(it, part.type, whole.type);
  ct_shape sizes = ct_sizes_of(it, whole);
  ct_slice slice = ct_take_slice(it, &sizes, part.type);
  ct_shape box = ct_kept(&slice, &slice.sizes);
  box = ct_agree_shapes(it, ct_sizes_of(it, part), &box);
  return insert(&it->b, part.parts[0], &box, (destination ? destination : &whole)->parts[0],
                &slice);
}

static void lower_insert_slice(ct_import *it) { ct_give(it, ct_insert_slice(it, NULL)); }

static void lower_concat(ct_import *it) {
  ct_builder *b = &it->b;
  const ct_text_type *type = result_type(it);
  unsigned axis = (unsigned)ct_required_number(it, "dim", 0, (int64_t)type->rank - 1);
  ct_shape *shapes = CT_NEW_ARRAY(it->arena, ct_shape, it->operands.len), whole = {0};
  ct_value *length = ct_index(b, 0);
  do {
    ct_item part = ct_take(it, CT_TEXT_TENSOR);
    expect_elements(it, part.type, type);
    if (part.type->rank != type->rank) ct_reject(it, "needs tensors of one rank");
    ct_shape own = shapes[it->taken - 1] = ct_sizes_of(it, part);
    length = ct_binary_nsw(b, CT_OP_ADDI, length, own.sizes[axis]);
    whole.sizes[axis] = own.sizes[axis] = length;
    whole = whole.rank ? ct_agree_shapes(it, whole, &own) : own;
  } while (ct_operands_left(it));
  ct_slice slice = {.offsets.rank = type->rank};
  for (unsigned i = 0; i < type->rank; i++) {
    slice.offsets.sizes[i] = ct_index(b, 0);
    slice.strides.sizes[i] = ct_index(b, 1);
  }
  ct_value *result = ct_empty_tensor(b, ct_scalar_in(type), &whole);
  CT_EACH(i, it->operands) {
    result = insert(b, it->operands.items[i].parts[0], &shapes[i], result, &slice);
    slice.offsets.sizes[axis] =
        ct_binary_nsw(b, CT_OP_ADDI, slice.offsets.sizes[axis], shapes[i].sizes[axis]);
  }
  ct_give(it, result);
}

static void lower_collapse_shape(ct_import *it) {
  ct_item source = ct_take(it, CT_TEXT_TENSOR);
  ct_shape old = ct_sizes_of(it, source);
  ct_shape shape = ct_collapsed(&it->b, &old, ct_groups_in(it, result_type(it)->rank, old.rank));
  if (!shape.rank) ct_agree(it, ct_element_count(&it->b, &old), ct_index(&it->b, 1));
  ct_give(it, ct_reshape(&it->b, source.parts[0], &shape));
}

static void lower_expand_shape(ct_import *it) {
  ct_item source = ct_take(it, CT_TEXT_TENSOR);
  ct_shape shape = ct_take_mixed(it, "static_output_shape");
  ct_shape collapsed =
      ct_collapsed(&it->b, &shape, ct_groups_in(it, source.type->rank, shape.rank));
  if (!collapsed.rank) ct_agree(it, ct_element_count(&it->b, &shape), ct_index(&it->b, 1));
  ct_agree_shapes(it, ct_sizes_of(it, source), &collapsed);
  ct_give(it, ct_reshape(&it->b, source.parts[0], &shape));
}

static void lower_reshape(ct_import *it) {
  ct_item source = ct_take(it, CT_TEXT_TENSOR);
  ct_shape old = ct_sizes_of(it, source), shape = ct_take_shape_operand(it, &old);
  ct_give(it, ct_reshape(&it->b, source.parts[0], &shape));
}

// A structured op that has only an output.
static ct_structured open_generator(ct_import *it, const ct_shape *shape) {
  ct_structured s = {0};
  const ct_shape *around = it->im->context.iteration;
  CT_PUSH(it->arena, &s.operands,
          ct_item_of(it, ct_empty_tensor(&it->b, ct_scalar_in(result_type(it)), shape)));
  ct_add_map(it, &s, ct_identity_map(it->r, shape->rank));
  ct_open_structured(it, &s);
  it->im->context.iteration = around;
  return s;
}

static ct_value_vec generated(ct_import *it, const ct_structured *s, ct_builder *b) {
  const ct_text_type *element = result_type(it)->element;
  return ct_inline_yielding(it, 0, b, ct_items_of(it, s->index.rank, s->index.sizes),
                            "tensor.yield", &(ct_text_type_vec){&element, 1, 0});
}

static void lower_generate(ct_import *it) {
  ct_shape shape = ct_take_sizes(it, result_type(it));
  ct_structured s = open_generator(it, &shape);
  ct_close_structured(it, &s, generated(it, &s, &s.b));
}

// The region runs only for the padding. Unless that could be noticed, it is a select.
static ct_value *padded_element(ct_import *it, ct_structured *s, ct_value *inside,
                                ct_value *element) {
  ct_op *branch = ct_if(&s->b, inside);
  ct_builder arm = ct_builder_in(branch->regions[1], &s->b);
  ct_value *padding = generated(it, s, &arm).items[0];
  bool is_idle = !ct_effects(branch);
  CT_EACH_OP(op, arm.block) is_idle &= !op->regions[0];
  if (is_idle) {
    while (arm.block->first) ct_move(arm.block->first, s->b.block, branch);
    ct_erase(branch);
    return ct_select(&s->b, inside, element, padding);
  }
  ct_build(&arm, CT_OP_YIELD, CT_VALUES(padding));
  arm = ct_builder_in(branch->regions[0], &s->b);
  ct_build(&arm, CT_OP_YIELD, CT_VALUES(element));
  return ct_add_result(branch, element->type);
}

static void lower_pad(ct_import *it) {
  ct_item source = ct_take(it, CT_TEXT_TENSOR);
  ct_shape low = ct_take_mixed(it, "static_low"), high = ct_take_mixed(it, "static_high");
  ct_shape sizes = ct_sizes_of(it, source), shape = sizes, place = sizes;
  expect_elements(it, source.type, result_type(it));
  if (low.rank != sizes.rank || high.rank != sizes.rank)
    ct_reject(it, "needs two paddings for each axis");
  for (unsigned i = 0; i < shape.rank; i++)
    shape.sizes[i] = ct_binary_nsw(&it->b, CT_OP_ADDI, sizes.sizes[i],
                                   ct_binary_nsw(&it->b, CT_OP_ADDI, low.sizes[i], high.sizes[i]));
  ct_structured s = open_generator(it, &shape);
  ct_value *inside = ct_consti(&s.b, &ct_i1, 1);
  for (unsigned i = 0; i < shape.rank; i++) {
    place.sizes[i] = ct_binary_nsw(&s.b, CT_OP_SUBI, s.index.sizes[i], low.sizes[i]);
    if (ct_is_int(low.sizes[i], 0) && ct_is_int(high.sizes[i], 0)) continue;
    inside = ct_binary(&s.b, CT_OP_ANDI, inside,
                       ct_compare(&s.b, CT_ULT, place.sizes[i], sizes.sizes[i]));
  }
  ct_value *value =
      padded_element(it, &s, inside, ct_extract_if(&s.b, inside, source.parts[0], place.sizes));
  ct_close_structured(it, &s, (ct_value_vec){&value, 1, 0});
}

// For a gather or a scatter: where the kernel's point of `listed` is in `whole`. The last axis of
// `indices` has the coordinates along the axes under `key`, which `listed` may keep with size 1.
static ct_shape listed_place(ct_import *it, ct_kernel *k, const char *key,
                             const ct_text_type *listed, ct_item indices, unsigned rank) {
  unsigned axes = ct_required_axes(it, key, rank), count = (unsigned)__builtin_popcount(axes);
  unsigned next = indices.type->rank - 1;
  bool keeps = listed->rank == next + rank;
  if (!indices.type->rank || indices.type->dims[next] != count ||
      ct_scalar_in(indices.type)->kind != CT_INT || (!keeps && listed->rank != next + rank - count))
    ct_reject(it, "has operands whose shapes do not match its '%s'", key);
  ct_shape place = {.rank = rank}, row;
  for (unsigned i = 0; i < next; i++) row.sizes[i] = k->index[i];
  for (unsigned i = 0, column = 0; i < rank; i++) {
    if (axes >> i & 1) {
      row.sizes[indices.type->rank - 1] = ct_index(&k->b, column++);
      place.sizes[i] =
          ct_resize(&k->b, ct_extract(&k->b, indices.parts[0], row.sizes), &ct_i64, true);
      next += keeps;
    } else {
      place.sizes[i] = k->index[next++];
    }
  }
  return place;
}

static void lower_gather(ct_import *it) {
  ct_item source = ct_take(it, CT_TEXT_TENSOR), indices = ct_take(it, CT_TEXT_TENSOR);
  const ct_text_type *type = result_type(it);
  ct_shape box = ct_sizes_of(it, indices), sizes = ct_sizes_of(it, source);
  unsigned axes = ct_required_axes(it, "gather_dims", sizes.rank);
  if (!box.rank--) ct_reject(it, "needs indices that have an axis");
  bool keeps = type->rank == box.rank + sizes.rank;
  for (unsigned i = 0; i < sizes.rank && box.rank < type->rank; i++)
    if (keeps || !(axes >> i & 1))
      box.sizes[box.rank++] = axes >> i & 1 ? ct_index(&it->b, 1) : sizes.sizes[i];
  ct_kernel k = ct_open_kernel(&it->b, &box);
  ct_shape place = listed_place(it, &k, "gather_dims", type, indices, sizes.rank);
  ct_give(it, ct_close_map(&k, ct_extract(&k.b, source.parts[0], place.sizes)));
}

static void lower_scatter(ct_import *it) {
  ct_item source = ct_take(it, CT_TEXT_TENSOR), whole = ct_take(it, CT_TEXT_TENSOR);
  ct_item indices = ct_take(it, CT_TEXT_TENSOR);
  ct_required(it, "unique", CT_ATTRIBUTE_UNIT);
  expect_elements(it, source.type, whole.type);
  ct_shape box = ct_sizes_of(it, source);
  ct_kernel k = ct_open_kernel(&it->b, &box);
  ct_shape place = listed_place(it, &k, "scatter_dims", source.type, indices, whole.type->rank);
  ct_give(it, ct_close_kernel(&k, whole.parts[0], CT_SET, NULL,
                              ct_extract(&k.b, source.parts[0], k.index), place.sizes));
}

static void lower_bitcast(ct_import *it) {
  ct_value *x = ct_take(it, CT_TEXT_SCALAR).parts[0];
  const ct_type *type = ct_result_type(it, CT_TEXT_SCALAR)->plain;
  if (type->bits != x->type->bits)
    ct_reject(it, "cannot turn %s into %s", x->type->text, type->text);
  ct_give(it, ct_reinterpret(&it->b, x, type));
}

// clang-format off
const ct_spelling ct_tensor_ops[] = {
    {"tensor.empty", lower_empty, .format = "(%) : TR"},
    {"tensor.splat", lower_splat, .format = "% (? [%] ?) : TR"},
    {"tensor.from_elements", lower_from_elements, .format = "%* : TR"},
    {"tensor.generate", lower_generate, "%* ^ : TR", .regions = 1},
    {"tensor.yield", .format = "% : T0"},
    {"tensor.extract", lower_extract, .format = "% [%] : T0"},
    {"tensor.insert", lower_insert, .format = "% into % [%] : T1R"},
    {"tensor.extract_slice", lower_extract_slice, .format = "% " CT_SLICE " : T0 to TR"},
    {"tensor.insert_slice", lower_insert_slice, .format = "% into % " CT_SLICE " : T0 into T1R"},
    {"tensor.parallel_insert_slice", .format = "% into % " CT_SLICE " : T0 into T1"},
    {"tensor.concat", lower_concat, .format = "dim ( #dim ) %* F"},
    {"tensor.pad", lower_pad, "% ?nofold low [$static_low] high [$static_high] ^ : T0 to TR", .regions = 1},
    {"tensor.gather", lower_gather, .format = "% [%] gather_dims ( $gather_dims ) ?unique F"},
    {"tensor.scatter", lower_scatter, .format = "% into % [%] scatter_dims ( $scatter_dims ) ?unique F"},
    {"tensor.collapse_shape", lower_collapse_shape, .format = "% $reassociation : T0 into TR"},
    {"tensor.expand_shape", lower_expand_shape,
     .format = "% $reassociation output_shape [$static_output_shape] : T0 into TR"},
    {"tensor.reshape", lower_reshape, .format = "% (%) F"},
    {"tensor.cast", ct_lower_cast, .format = "% : T0 to TR"},
    {"tensor.bitcast", lower_bitcast, "% : T0 to TR", .is_elementwise = true},
    {"tensor.dim", ct_lower_dim, .format = "{} % , % : T0"},
    {"tensor.rank", ct_lower_rank, .format = "% : T0"},
    {0},
};
// clang-format on
