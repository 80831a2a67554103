// view.c: the constructors of view.h.
#include "ir/view.h"

// A tensor of at most so many scalars picks among them in a kernel, which fuses. A larger one is
// written to memory.
enum { MOST_PICKED = 16 };

ct_view ct_dense_view(ct_builder *b, const ct_text_type *element, ct_value *pointer,
                      const ct_shape *shape) {
  ct_view view = {element, pointer, ct_index(b, 0), *shape, {0}};
  for (unsigned i = shape->rank; i-- > 0;)
    view.strides[i] = i + 1 == shape->rank
                          ? ct_index(b, 1)
                          : ct_binary_nsw(b, CT_OP_MULI, view.strides[i + 1], shape->sizes[i + 1]);
  return view;
}

ct_view ct_unpack_view(ct_builder *b, const ct_text_type *type, ct_value *const *parts) {
  ct_view view = {.element = type->element, .pointer = *parts++, .shape.rank = type->rank};
  view.offset = type->offset == CT_UNTOLD ? *parts++ : ct_index(b, type->offset);
  for (unsigned i = 0; i < type->rank; i++)
    view.shape.sizes[i] = type->dims[i] == CT_DYNAMIC ? *parts++ : ct_index(b, type->dims[i]);
  for (unsigned i = 0; i < type->rank; i++)
    view.strides[i] = type->strides[i] == CT_UNTOLD ? *parts++ : ct_index(b, type->strides[i]);
  return view;
}

void ct_pack_view(const ct_view *view, const ct_text_type *type, ct_value **parts) {
  *parts++ = view->pointer;
  if (type->offset == CT_UNTOLD) *parts++ = view->offset;
  for (unsigned i = 0; i < type->rank; i++)
    if (type->dims[i] == CT_DYNAMIC) *parts++ = view->shape.sizes[i];
  for (unsigned i = 0; i < type->rank; i++)
    if (type->strides[i] == CT_UNTOLD) *parts++ = view->strides[i];
}

int64_t ct_element_bytes(const ct_text_type *element) {
  return (int64_t)element->count * ct_stride(ct_scalar_in(element));
}

ct_value *ct_dense_bytes(ct_builder *b, const ct_text_type *element, const ct_shape *shape) {
  ct_value *count = ct_element_count(b, shape);
  return ct_binary_imm(b, CT_OP_MULI, count, ct_element_bytes(element));
}

// Counted in floats, which do not wrap round.
ct_value *ct_is_too_large(ct_builder *b, const ct_shape *shape) {
  double most = 0x1p40;
  ct_value *count = NULL;
  for (unsigned i = 0; i < shape->rank; i++) {
    int64_t known;
    if (ct_int_value(shape->sizes[i], &known)) {
      if (known <= 0) return ct_consti(b, &ct_i1, 0);
      most /= (double)known;
      continue;
    }
    ct_value *size = ct_cast(b, CT_OP_SITOFP, shape->sizes[i], &ct_f64);
    count = count ? ct_binary(b, CT_OP_MULF, count, size) : size;
  }
  if (!count) return ct_consti(b, &ct_i1, most <= 1);
  return ct_compare(b, CT_F_OGE, count, ct_constf(b, &ct_f64, most));
}

// The outermost place on the way to `b` where both values are known.
static ct_builder hoisted(const ct_builder *b, const ct_value *x, const ct_value *y) {
  ct_builder place = *b;
  while (place.block->parent && place.block != ct_block_of(x) && place.block != ct_block_of(y)) {
    place.before = place.block->parent;
    place.block = place.before->block;
  }
  return place;
}

ct_value *ct_view_address(ct_builder *b, const ct_view *view, ct_value *const *indices) {
  ct_value *address = view->pointer;
  for (unsigned i = 0; i < view->shape.rank; i++) {
    int64_t scale = ct_element_bytes(view->element), stride, scaled;
    ct_value *index = indices[i];
    if (ct_int_value(view->strides[i], &stride) &&
        !__builtin_mul_overflow(scale, stride, &scaled)) {
      scale = scaled;
    } else {
      ct_builder place = hoisted(b, index, view->strides[i]);
      index = ct_binary_nsw(&place, CT_OP_MULI, index, view->strides[i]);
    }
    ct_builder place = hoisted(b, address, index);
    address = ct_element(&place, address, index, scale);
  }
  return address;
}

ct_value *ct_view_buffer(ct_builder *b, const ct_view *view) {
  ct_value *back = ct_binary(b, CT_OP_SUBI, ct_index(b, 0), view->offset);
  return ct_compute(b, CT_OP_OFFSET, &ct_ptr, ct_element_bytes(view->element), 0,
                    CT_VALUES(view->pointer, back));
}

ct_value *ct_reserve_tape(ct_builder *b, ct_value *bytes) {
  return ct_reserve(b, CT_OP_TAPE_ALLOC, bytes, 0);
}

// Makes room on both sides of the first element, since strides may be negative.
static ct_view new_strided_view(ct_builder *b, const ct_text_type *type, ct_view view,
                                ct_value *(*reserve)(ct_builder *, ct_value *)) {
  int64_t offset = type->offset == CT_UNTOLD ? 0 : type->offset;
  ct_value *before = ct_index(b, 0), *after = ct_index(b, 1);
  for (unsigned i = type->rank; i-- > 0;) {
    bool is_told = type->strides[i] != CT_UNTOLD, is_back = is_told && type->strides[i] < 0;
    view.strides[i] =
        is_told ? ct_index(b, type->strides[i]) : ct_binary(b, CT_OP_ADDI, before, after);
    ct_value *size = ct_binary_imm(b, CT_OP_MAXSI, view.shape.sizes[i], 1);
    ct_value *last = ct_binary_imm(b, CT_OP_SUBI, size, 1);
    ct_value *reach = ct_binary(b, CT_OP_MULI, last, view.strides[i]);
    if (is_back) before = ct_binary(b, CT_OP_SUBI, before, reach);
    else after = ct_binary(b, CT_OP_ADDI, after, reach);
  }
  view.offset = ct_index(b, offset);
  before = ct_binary(b, CT_OP_MAXSI, before, view.offset);
  int64_t bytes = ct_element_bytes(type->element);
  ct_value *count = ct_binary(b, CT_OP_ADDI, before, after);
  view.pointer =
      ct_element(b, reserve(b, ct_binary_imm(b, CT_OP_MULI, count, bytes)), before, bytes);
  return view;
}

bool ct_has_dense_layout(const ct_text_type *type) {
  int64_t stride = 1;
  for (unsigned i = type->rank; i-- > 0;) {
    if (type->strides[i] != CT_UNTOLD && type->strides[i] != stride) return false;
    stride =
        stride == CT_UNTOLD || type->dims[i] == CT_DYNAMIC ? CT_UNTOLD : stride * type->dims[i];
  }
  return !type->offset || type->offset == CT_UNTOLD;
}

ct_view ct_new_view(ct_builder *b, const ct_text_type *type, const ct_shape *shape,
                    ct_value *(*reserve)(ct_builder *, ct_value *)) {
  ct_fail_when(b, ct_is_too_large(b, shape), "this memref has too many elements");
  ct_view view = ct_dense_view(b, type->element, NULL, shape);
  if (!ct_has_dense_layout(type)) return new_strided_view(b, type, view, reserve);
  view.pointer = reserve(b, ct_dense_bytes(b, type->element, shape));
  return view;
}

void ct_copy_view(ct_builder *b, const ct_view *to, const ct_view *from) {
  const ct_type *type = ct_scalar_in(to->element);
  ct_nest nest = ct_open_parallel_box(b, &to->shape, ~0U);
  ct_value *source = ct_view_address(&nest.b, from, nest.index);
  ct_value *target = ct_view_address(&nest.b, to, nest.index);
  for (int64_t at = 0; at < ct_element_bytes(to->element); at += ct_stride(type)) {
    ct_value *value = ct_load(&nest.b, type, ct_field(&nest.b, source, at), 0);
    ct_store(&nest.b, value, ct_field(&nest.b, target, at), 0);
  }
  ct_close_nest(&nest, (ct_value_vec){0});
}

void ct_write_view(ct_builder *b, const ct_view *to, ct_value *tensor) {
  ct_nest nest = ct_open_parallel_box(b, &to->shape, ~0U);
  ct_value *value = ct_extract(&nest.b, tensor, nest.index);
  ct_store(&nest.b, value, ct_view_address(&nest.b, to, nest.index), 0);
  ct_close_nest(&nest, (ct_value_vec){0});
}

ct_value *ct_tensor_of_view(ct_builder *b, const ct_view *view) {
  ct_value *memory = ct_reserve_tape(b, ct_dense_bytes(b, view->element, &view->shape));
  ct_view copy = ct_dense_view(b, view->element, memory, &view->shape);
  ct_copy_view(b, &copy, view);
  return ct_tensor_at(b, memory, view->element->plain, &view->shape);
}

static size_t static_shape(ct_builder *b, const ct_type *type, ct_shape *shape) {
  size_t count = 1;
  shape->rank = type->rank;
  for (unsigned i = 0; i < type->rank; i++) {
    shape->sizes[i] = ct_index(b, type->dims[i]);
    count *= (size_t)type->dims[i];
  }
  return count;
}

static ct_value *picked(ct_builder *b, const ct_shape *shape, size_t count,
                        ct_value *const *scalars) {
  ct_kernel k = ct_open_kernel(b, shape);
  ct_value *position = ct_index(&k.b, 0), *value = scalars[0];
  for (unsigned i = 0; i < shape->rank; i++) {
    position = ct_binary(&k.b, CT_OP_MULI, position, shape->sizes[i]);
    position = ct_binary(&k.b, CT_OP_ADDI, position, k.index[i]);
  }
  for (size_t i = 1; i < count; i++) {
    ct_value *is_here = ct_compare(&k.b, CT_EQ, position, ct_index(&k.b, (int64_t)i));
    value = ct_select(&k.b, is_here, scalars[i], value);
  }
  return ct_close_map(&k, value);
}

static ct_func *packing_function(ct_module *module, const ct_type *type, size_t count,
                                 const ct_loc *loc) {
  ct_func *func = ct_add_symbol(module, "from_elements");
  func->summary = CT_COMPUTES;
  func->loc = loc;
  for (size_t i = 0; i < count; i++) CT_PUSH(module->arena, &func->params, type->element);
  CT_PUSH(module->arena, &func->results, type);
  ct_builder b = {.block = ct_add_body(func), .loc = loc};
  int64_t stride = ct_stride(type->element);
  ct_value *memory = ct_reserve_tape(&b, ct_index(&b, (int64_t)count * stride));
  CT_EACH(i, b.block->args)
    ct_store(&b, b.block->args.items[i], ct_field(&b, memory, (int64_t)i * stride), 0);
  ct_shape shape;
  static_shape(&b, type, &shape);
  ct_value *tensor = ct_tensor_at(&b, memory, type->element, &shape);
  ct_build(&b, CT_OP_RETURN, CT_VALUES(tensor));
  return func;
}

ct_value *ct_tensor_of_scalars(ct_builder *b, const ct_type *type, ct_value *const *scalars) {
  ct_shape shape;
  size_t count = static_shape(b, type, &shape);
  if (count <= 1) return ct_filled(b, count ? scalars[0] : ct_zero(b, type->element), &shape);
  if (count <= MOST_PICKED) return picked(b, &shape, count, scalars);
  ct_func *pack = packing_function(b->block->func->module, type, count, b->loc);
  return ct_result(ct_call(b, pack, count, scalars));
}

void ct_scalars_of_tensor(ct_builder *b, ct_value *tensor, ct_value **scalars) {
  const ct_type *type = tensor->type;
  ct_shape place;
  for (size_t i = 0, count = static_shape(b, type, &place); i < count; i++) {
    int64_t rest = (int64_t)i;
    for (unsigned axis = type->rank; axis-- > 0; rest /= type->dims[axis])
      place.sizes[axis] = ct_index(b, rest % type->dims[axis]);
    scalars[i] = ct_extract(b, tensor, place.sizes);
  }
}

ct_nest ct_open_nest(ct_builder *b, const ct_ranges *ranges, ct_value_vec inits) {
  ct_nest nest = {.b = *b, .rank = ranges->rank, .carried = inits};
  for (unsigned i = 0; i < nest.rank; i++) {
    ct_op *loop = ct_build(&nest.b, CT_OP_FOR,
                           CT_VALUES(ranges->lower[i], ranges->upper[i], ranges->step[i]));
    ct_block *body = ct_add_region(loop);
    nest.index[i] = ct_add_arg(body, &ct_i64);
    CT_EACH(k, inits) ct_carry(loop, nest.carried.items[k]);
    nest.carried = (ct_value_vec){body->args.items + 1, inits.len, 0};
    nest.b = ct_builder_in(body, b);
  }
  return nest;
}

static ct_ranges ranges_of(ct_builder *b, const ct_shape *box, unsigned axes) {
  ct_ranges ranges = {0};
  for (unsigned i = 0; i < box->rank; i++) {
    if (!(axes >> i & 1)) continue;
    ranges.lower[ranges.rank] = ct_index(b, 0);
    ranges.upper[ranges.rank] = box->sizes[i];
    ranges.step[ranges.rank++] = ct_index(b, 1);
  }
  return ranges;
}

ct_nest ct_open_box(ct_builder *b, const ct_shape *box) {
  ct_ranges ranges = ranges_of(b, box, ~0U);
  return ct_open_nest(b, &ranges, (ct_value_vec){0});
}

static ct_value *count_steps(ct_builder *b, const ct_ranges *ranges, unsigned i) {
  ct_value *span = ct_binary(b, CT_OP_SUBI, ranges->upper[i], ranges->lower[i]),
           *zero = ct_index(b, 0);
  ct_value *last =
      ct_binary(b, CT_OP_DIVUI, ct_binary_imm(b, CT_OP_SUBI, span, 1), ranges->step[i]);
  ct_value *is_empty = ct_compare(b, CT_SLE, ranges->upper[i], ranges->lower[i]);
  return ct_select(b, is_empty, zero, ct_binary_imm(b, CT_OP_ADDI, last, 1));
}

ct_nest ct_open_parallel(ct_builder *b, const ct_ranges *ranges, ct_value_vec inits) {
  if (!b->block->func->module->options.gpu.chip || !ranges->rank)
    return ct_open_nest(b, ranges, inits);
  ct_shape counts = {.rank = ranges->rank};
  for (unsigned i = 0; i < counts.rank; i++) counts.sizes[i] = count_steps(b, ranges, i);
  ct_ranges flat = ranges_of(b, &(ct_shape){1, {ct_element_count(b, &counts)}}, 1);
  ct_nest nest = ct_open_nest(b, &flat, inits);
  ct_value *number = nest.index[0];
  nest.whole = number->owner->parent;
  nest.whole->flags |= CT_THREADED;
  nest.rank = ranges->rank;
  for (unsigned i = nest.rank; i-- > 0;) {
    ct_value *steps = i ? ct_binary(&nest.b, CT_OP_REMUI, number, counts.sizes[i]) : number;
    if (i) number = ct_binary(&nest.b, CT_OP_DIVUI, number, counts.sizes[i]);
    steps = ct_binary(&nest.b, CT_OP_MULI, steps, ranges->step[i]);
    nest.index[i] = ct_binary(&nest.b, CT_OP_ADDI, ranges->lower[i], steps);
  }
  return nest;
}

ct_nest ct_open_parallel_box(ct_builder *b, const ct_shape *box, unsigned axes) {
  ct_ranges ranges = ranges_of(b, box, axes);
  return ct_open_parallel(b, &ranges, (ct_value_vec){0});
}

ct_value_vec ct_close_nest(ct_nest *nest, ct_value_vec next) {
  if (nest->whole) {
    ct_build(&nest->b, CT_OP_YIELD, next.len, next.items);
    return nest->whole->results;
  }
  for (unsigned i = nest->rank; i-- > 0;) {
    ct_builder b = ct_builder_in(nest->index[i]->owner, &nest->b);
    ct_build(&b, CT_OP_YIELD, next.len, next.items);
    next = b.block->parent->results;
  }
  return next;
}
