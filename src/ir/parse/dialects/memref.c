// memref.c: buffers and their views. A view is address arithmetic, so it aliases in a shadow just
// as it does in the original.
#include "ir/parse/dialects/dialects.h"

enum { MALLOC_ALIGNMENT = 16 };

static void read_global(ct_reader *r, ct_text_op *op) {
  if (ct_sees(r, "\"")) ct_read_format(r, op, "'sym_visibility");
  ct_read_format(r, op, "?constant @sym_name : &type");
  const ct_text_type *type = ct_find_attribute(&op->attributes, "type")->type;
  ct_attribute *value =
      ct_accept(r, "=") ? ct_add_new(r, op, "initial_value", CT_ATTRIBUTE_UNIT) : NULL;
  if (value && ct_sees_elements(r)) ct_read_elements(r, value, type);
  else if (value) ct_expect(r, "uninitialized");
  ct_read_dictionary(r, &op->attributes);
}

static void read_transpose(ct_reader *r, ct_text_op *op) {
  ct_read_operand(r, op);
  ct_attribute *permutation = ct_add_new(r, op, "permutation", CT_ATTRIBUTE_MAP);
  permutation->map = ct_read_map(r);
  ct_read_format(r, op, ": T to TR");
}

static ct_value *reserve_heap(ct_builder *b, ct_value *bytes) {
  ct_op *op = ct_build(b, CT_OP_ALLOCATE, CT_VALUES(bytes));
  op->symbol = ct_lookup(b->block->func->module, "malloc");
  op->align = MALLOC_ALIGNMENT;
  ct_value *memory = ct_add_result(op, &ct_ptr);
  ct_value *is_wanted = ct_compare(b, CT_NE, bytes, ct_index(b, 0));
  ct_value *is_null = ct_compare(b, CT_EQ, memory, ct_zero(b, &ct_ptr));
  ct_fail_when(b, ct_binary(b, CT_OP_ANDI, is_null, is_wanted), "out of memory for this memref");
  return memory;
}

static ct_value *reserve_stack(ct_builder *b, ct_value *bytes) {
  return ct_reserve(b, CT_OP_ALLOCA, bytes, 0);
}

static ct_value *grow_stack(ct_builder *b, ct_value *bytes) {
  ct_value *memory = reserve_stack(b, bytes);
  memory->op->flags |= CT_VOLATILE;
  return memory;
}

ct_view ct_allocate_view(ct_import *it, const ct_text_type *type, const ct_shape *shape) {
  ct_external_function(it, "malloc", "pn");
  return ct_new_view(&it->b, type, shape, reserve_heap);
}

void ct_free_view(ct_import *it, ct_builder *b, const ct_view *view) {
  ct_value *buffer = ct_view_buffer(b, view);
  ct_build(b, CT_OP_FREE, CT_VALUES(buffer))->symbol = ct_external_function(it, "free", "vp");
}

static void lower_alloc(ct_import *it) {
  const ct_text_type *type = ct_result_type(it, CT_TEXT_MEMREF);
  bool is_local = it->text->spelling->variant;
  if (type->is_shared && it->im->context.is_on_device) {
    ct_give_workgroup_memory(it, type, NULL);
    return;
  }
  ct_shape shape = ct_take_sizes(it, type);
  for (unsigned i = 0; type->has_layout && i <= type->rank; i++)
    if ((i < type->rank ? type->strides[i] : type->offset) < 0)
      ct_reject(it, "needs a layout whose strides and offset are numbers, and not negative");
  bool is_kept = it->im->context.keeps_locals;
  if (is_local && is_kept && it->b.block->func != it->im->func)
    ct_reject(it,
              "is not supported in a region whose blocks pass memrefs on; move it to the start of "
              "the function, or use memref.alloc");
  ct_view view = is_local ? ct_new_view(&it->b, type, &shape, is_kept ? grow_stack : reserve_stack)
                          : ct_allocate_view(it, type, &shape);
  ct_give_view(it, &view);
}

static void lower_alloca(ct_import *it) {
  it->im->context.keeps_locals &= it->b.block != it->im->func->body;
  lower_alloc(it);
  const ct_block *block = it->b.block;
  while (block->parent && !ct_is_loop(block->parent)) block = ct_outer(block);
  if (block->parent && !it->im->context.keeps_locals)
    CT_PUSH(it->arena, &it->im->locals,
            (ct_local){block->parent, it->text->loc, it->operands.len > 0});
}

// What memref.alloca takes in the body of a loop lasts for one iteration.
static void give_back_stack(ct_op *loop) {
  ct_block *body = loop->regions[0];
  if (body->first->code == CT_OP_STACK_SAVE && body->last->prev->code == CT_OP_STACK_RESTORE)
    return;
  ct_builder first = ct_builder_before(body->first), last = ct_builder_before(body->last);
  ct_value *height = ct_add_result(ct_build(&first, CT_OP_STACK_SAVE, 0, NULL), &ct_ptr);
  ct_build(&last, CT_OP_STACK_RESTORE, CT_VALUES(height));
}

// Looks through views, and through so many choices.
static bool is_local_to(const ct_op *loop, const ct_value *pointer, unsigned choices) {
  while (ct_is(pointer, CT_OP_OFFSET)) pointer = ct_operand(pointer->op, 0);
  if (pointer->type != &ct_ptr || !ct_is_inside(loop, pointer)) return false;
  for (size_t i = 0; choices && i < 2; i++) {
    ct_value **source = ct_is(pointer, CT_OP_SELECT) ? &pointer->op->operands.items[1 + i]
                        : ct_is(pointer, CT_OP_IF)
                            ? ct_yielded(pointer->op->regions[i], pointer->index)
                            : NULL;
    if (source && is_local_to(loop, *source, choices - 1)) return true;
  }
  return ct_is(pointer, CT_OP_ALLOCA) && !(pointer->op->flags & CT_VOLATILE);
}

// MLIR leaves a local undefined after its iteration, though its own lowering happens to keep it.
void ct_end_locals(ct_importer *im) {
  enum { MOST_CHOICES = 8 };
  CT_EACH(i, im->locals) {
    ct_local local = im->locals.items[i];
    CT_EACH(k, local.loop->results) {
      if (is_local_to(local.loop, *ct_yielded(local.loop->regions[0], k), MOST_CHOICES))
        ct_complain(
            im->r, local.loc,
            "stack memory lasts for one iteration, but this loop hands some on; use memref.alloc");
    }
    if (local.is_dynamic) give_back_stack(local.loop);
  }
  im->locals.len = 0;
}

static void lower_dealloc(ct_import *it) {
  ct_view view = ct_take_view(it);
  if (!it->operands.items[0].type->is_shared || !it->im->context.is_on_device)
    ct_free_view(it, &it->b, &view);
}

static void lower_realloc(ct_import *it) {
  const ct_text_type *type = ct_result_type(it, CT_TEXT_MEMREF);
  ct_view old = ct_take_view(it);
  if (type->rank != 1 || old.shape.rank != 1 || type->has_layout ||
      !ct_same_type(type->element, old.element))
    ct_reject(it, "takes and gives a dense memref of one axis");
  ct_shape shape = ct_take_sizes(it, type);
  ct_view fresh = ct_allocate_view(it, type, &shape), common = fresh;
  common.shape.sizes[0] = ct_binary(&it->b, CT_OP_MINSI, shape.sizes[0], old.shape.sizes[0]);
  ct_copy_view(&it->b, &common, &old);
  ct_free_view(it, &it->b, &old);
  ct_give_view(it, &fresh);
}

static void lower_alloca_scope(ct_import *it) {
  ct_value *height = ct_add_result(ct_build(&it->b, CT_OP_STACK_SAVE, 0, NULL), &ct_ptr);
  it->im->context.keeps_locals = false;
  ct_value_vec values = ct_inline_yielding(it, 0, &it->b, (ct_item_vec){0},
                                           "memref.alloca_scope.return", &it->result_types);
  ct_build(&it->b, CT_OP_STACK_RESTORE, CT_VALUES(height));
  it->results = ct_regroup(it, &it->result_types, values.items);
}

static void lower_get_global(ct_import *it) {
  ct_symbol *global = ct_symbol_in(it->r, ct_required(it, "name", CT_ATTRIBUTE_SYMBOL));
  if (!global->is_variable || !global->declared) ct_reject(it, "needs a memref.global");
  if (global->declared->type->is_shared && it->im->context.is_on_device) {
    ct_give_workgroup_memory(it, global->declared->type, global);
    return;
  }
  ct_item item = ct_new_item(it, global->declared->type);
  item.parts[0] = ct_address(&it->b, global);
  ct_give_item(it, item);
}

// The address of one element, and its type.
static ct_value *take_place(ct_import *it, const ct_text_type **element) {
  ct_view view = ct_take_view(it);
  *element = view.element;
  return ct_view_address(&it->b, &view, ct_take_subscripts(it, view.shape.rank).sizes);
}

static ct_value *lane_address(ct_import *it, ct_value *address, const ct_text_type *type,
                              size_t lane) {
  return ct_field(&it->b, address, (int64_t)lane * ct_stride(ct_scalar_in(type)));
}

static ct_item load(ct_import *it, const ct_text_type *type, ct_value *address) {
  ct_item item = ct_new_item(it, type);
  for (size_t i = 0; i < type->count; i++)
    item.parts[i] = ct_load(&it->b, ct_scalar_in(type), lane_address(it, address, type, i), 0);
  return item;
}

static void store(ct_import *it, ct_item item, const ct_text_type *type, ct_value *address) {
  ct_expect_types(it, "must store", (ct_item_vec){&item, 1, 0}, &(ct_text_type_vec){&type, 1, 0});
  for (size_t i = 0; i < type->count; i++)
    ct_store(&it->b, item.parts[i], lane_address(it, address, type, i), 0);
}

void ct_lower_load(ct_import *it) {
  const ct_text_type *type;
  ct_value *address = take_place(it, &type);
  ct_give_item(it, load(it, type, address));
}

void ct_lower_store(ct_import *it) {
  const ct_text_type *type;
  ct_item value = ct_take(it, CT_TEXT_VALUE);
  ct_value *address = take_place(it, &type);
  store(it, value, type, address);
}

// Outside kernels an atomic update is a plain one, and the loops round it run in order on the host.
static void note_plain_update(ct_import *it) {
  if (it->im->context.is_on_device)
    ct_reject(it, "is not supported in a kernel; use memref.atomic_rmw");
  ct_note_host_atomic(it->im, it->b.block, it->text);
}

static void lower_atomic_rmw(ct_import *it) {
  const ct_text_type *type;
  ct_opcode code = ct_update_in(it, ct_optional(it, "kind"));
  ct_item value = ct_take(it, CT_TEXT_SCALAR);
  ct_value *address = take_place(it, &type);
  if (it->im->context.is_on_device) {
    ct_expect_types(it, "must take", (ct_item_vec){&value, 1, 0}, &(ct_text_type_vec){&type, 1, 0});
    ct_give(it, ct_update_atomically(it, code, value.parts[0], address));
    return;
  }
  note_plain_update(it);
  ct_item old = load(it, type, address);
  if (code != CT_OP_COUNT)
    value = ct_item_of(it, ct_apply(it, &it->b, code, old.parts[0], value.parts[0]));
  store(it, value, type, address);
  ct_give_item(it, old);
}

// MLIR's own lowering gives the old value, and its manual the new one.
static void lower_generic_atomic_rmw(ct_import *it) {
  const ct_text_type *type;
  ct_value *address = take_place(it, &type);
  note_plain_update(it);
  ct_give_item(it, load(it, type, address));
  ct_item_vec old = ct_regroup(it, &(ct_text_type_vec){&type, 1, 0}, it->results.items[0].parts);
  ct_value_vec fresh = ct_inline_yielding(it, 0, &it->b, old, "memref.atomic_yield",
                                          &(ct_text_type_vec){&type, 1, 0});
  store(it, (ct_item){type, fresh.items}, type, address);
}

static void lower_copy(ct_import *it) {
  ct_view from = ct_take_view(it), to = ct_take_view(it);
  if (!ct_same_type(from.element, to.element)) ct_reject(it, "needs one type of elements");
  to.shape = ct_agree_shapes(it, to.shape, &from.shape);
  ct_copy_view(&it->b, &to, &from);
}

static void lower_subview(ct_import *it) {
  ct_builder *b = &it->b;
  ct_view view = ct_take_view(it);
  ct_slice slice = ct_take_slice(it, &view.shape, ct_result_type(it, CT_TEXT_MEMREF));
  view.pointer = ct_view_address(b, &view, slice.offsets.sizes);
  for (unsigned i = 0, kept = 0; i < view.shape.rank; i++) {
    ct_value *skipped = ct_binary_nsw(b, CT_OP_MULI, slice.offsets.sizes[i], view.strides[i]);
    view.offset = ct_binary_nsw(b, CT_OP_ADDI, view.offset, skipped);
    view.strides[kept] = ct_binary_nsw(b, CT_OP_MULI, view.strides[i], slice.strides.sizes[i]);
    kept += !(slice.dropped >> i & 1);
  }
  view.shape = ct_kept(&slice, &slice.sizes);
  ct_give_view(it, &view);
}

static void lower_reinterpret_cast(ct_import *it) {
  ct_view view = ct_take_view(it);
  ct_shape offset = ct_take_mixed(it, "static_offsets");
  view.shape = ct_take_mixed(it, "static_sizes");
  ct_shape strides = ct_take_mixed(it, "static_strides");
  if (offset.rank != 1 || strides.rank != view.shape.rank)
    ct_reject(it, "needs one offset, and a stride for each size");
  ct_value *shift = ct_binary(&it->b, CT_OP_SUBI, offset.sizes[0], view.offset);
  view.pointer = ct_element(&it->b, view.pointer, shift, ct_element_bytes(view.element));
  view.offset = offset.sizes[0];
  for (unsigned i = 0; i < strides.rank; i++) view.strides[i] = strides.sizes[i];
  ct_give_view(it, &view);
}

static void lower_view(ct_import *it) {
  const ct_text_type *type = ct_result_type(it, CT_TEXT_MEMREF);
  ct_view bytes = ct_take_view(it);
  if (bytes.element->plain != &ct_i8 || bytes.shape.rank != 1) ct_reject(it, "needs a row of i8");
  ct_value *start = ct_view_address(&it->b, &bytes, ct_take_indices(it, 1).sizes);
  ct_shape shape = ct_take_sizes(it, type);
  ct_view view = ct_dense_view(&it->b, type->element, start, &shape);
  ct_give_view(it, &view);
}

static void lower_reshape(ct_import *it) {
  ct_view old = ct_take_view(it);
  if (it->operands.items[0].type->has_layout) ct_reject(it, "needs a dense memref");
  ct_shape shape = ct_take_shape_operand(it, &old.shape);
  ct_view view = ct_dense_view(&it->b, old.element, old.pointer, &shape);
  ct_give_view(it, &view);
}

static void lower_transpose(ct_import *it) {
  const ct_affine_map *map = ct_required(it, "permutation", CT_ATTRIBUTE_MAP)->map;
  ct_view old = ct_take_view(it), view = old;
  unsigned seen = 0;
  for (size_t i = 0; map->inputs == old.shape.rank && i < map->results.len && i < map->inputs;
       i++) {
    int64_t axis = ct_sole_input(&map->results.items[i]);
    if (axis < 0) break;
    seen |= 1U << axis;
    view.shape.sizes[i] = old.shape.sizes[axis];
    view.strides[i] = old.strides[axis];
  }
  if (seen != ct_mask(old.shape.rank)) ct_reject(it, "needs a permutation of its axes");
  ct_give_view(it, &view);
}

// A group's stride is that of its last axis that is longer than 1.
static void lower_collapse_shape(ct_import *it) {
  ct_builder *b = &it->b;
  ct_view old = ct_take_view(it), view = old;
  const ct_text_type *type = ct_result_type(it, CT_TEXT_MEMREF);
  ct_numbers groups = ct_groups_in(it, type->rank, old.shape.rank);
  view.shape = ct_collapsed(b, &old.shape, groups);
  for (unsigned i = 0; i < view.shape.rank; i++) {
    view.strides[i] = old.strides[groups.items[i]];
    for (int64_t axis = groups.items[i] + 1; axis < groups.items[i + 1]; axis++) {
      ct_value *is_single = ct_compare(b, CT_EQ, old.shape.sizes[axis], ct_index(b, 1));
      view.strides[i] = ct_select(b, is_single, view.strides[i], old.strides[axis]);
    }
  }
  ct_give_view(it, &view);
}

static void lower_expand_shape(ct_import *it) {
  ct_view old = ct_take_view(it), view = old;
  view.shape = ct_take_mixed(it, "static_output_shape");
  ct_numbers groups = ct_groups_in(it, old.shape.rank, view.shape.rank);
  ct_shape collapsed = ct_collapsed(&it->b, &view.shape, groups);
  ct_agree_shapes(it, old.shape, &collapsed);
  for (unsigned i = 0; i < view.shape.rank; i++) view.strides[i] = ct_index(&it->b, 1);
  for (unsigned i = 0; i < old.shape.rank; i++) {
    ct_value *stride = old.strides[i];
    for (int64_t axis = groups.items[i + 1]; axis-- > groups.items[i];) {
      view.strides[axis] = stride;
      stride = ct_binary_nsw(&it->b, CT_OP_MULI, stride, view.shape.sizes[axis]);
    }
  }
  ct_give_view(it, &view);
}

static void lower_extract_metadata(ct_import *it) {
  ct_view view = ct_take_view(it);
  ct_view buffer =
      ct_dense_view(&it->b, view.element, ct_view_buffer(&it->b, &view), &(ct_shape){0});
  ct_give_view(it, &buffer);
  ct_give(it, view.offset);
  for (unsigned i = 0; i < view.shape.rank; i++) ct_give(it, view.shape.sizes[i]);
  for (unsigned i = 0; i < view.shape.rank; i++) ct_give(it, view.strides[i]);
}

static void lower_extract_pointer(ct_import *it) {
  ct_view view = ct_take_view(it);
  ct_give(it, ct_reinterpret(&it->b, ct_view_buffer(&it->b, &view), &ct_i64));
}

// A promise that we do not need. Older text gives it no result.
static void lower_promise(ct_import *it) {
  it->results = ct_take_some(it, it->operands.len);
  if (it->text->is_generic && !it->result_types.len) it->results.len = 0;
}

// clang-format off
const ct_spelling ct_memref_ops[] = {
    {"memref.global", .read = read_global},
    {"memref.get_global", lower_get_global, .format = "@name : TR {}"},
    {"memref.alloc", lower_alloc, .format = "(%) (? [%] ?) : TR"},
    {"memref.alloca", lower_alloca, "(%) (? [%] ?) : TR", .variant = true},
    {"memref.dealloc", lower_dealloc, .format = "% : T0"},
    {"memref.realloc", lower_realloc, .format = "% (? (%) ?) : T0 to TR"},
    {"memref.alloca_scope", lower_alloca_scope, "(? -> R* ?) ^ {}", .regions = 1},
    {"memref.alloca_scope.return", .format = "{} %:"},
    {"memref.load", ct_lower_load, .format = "% [%] : T0"},
    {"memref.store", ct_lower_store, .format = "% , % [%] : T1"},
    {"memref.atomic_rmw", lower_atomic_rmw, .format = "'kind % , % [%] : ( T0 , T1 ) -> TR"},
    {"memref.generic_atomic_rmw", lower_generic_atomic_rmw, "% [%] : T0 ^ {}", .regions = 1},
    {"memref.atomic_yield", .format = "% : T0"},
    {"memref.copy", lower_copy, .format = "% , % : T0 to T1"},
    {"memref.dim", ct_lower_dim, .format = "{} % , % : T0"},
    {"memref.rank", ct_lower_rank, .format = "% : T0"},
    {"memref.cast", ct_lower_cast, .format = "% : T0 to TR"},
    {"memref.memory_space_cast", ct_lower_cast, .format = "% : T0 to TR"},
    {"memref.subview", lower_subview, .format = "% " CT_SLICE " : T0 to TR"},
    {"memref.reinterpret_cast", lower_reinterpret_cast,
     .format = "% to offset : [$static_offsets] , sizes : [$static_sizes] , strides : [$static_strides] : T0 to TR"},
    {"memref.view", lower_view, .format = "% [%] [%] : T0 to TR"},
    {"memref.reshape", lower_reshape, .format = "% (%) F"},
    {"memref.transpose", lower_transpose, .read = read_transpose},
    {"memref.collapse_shape", lower_collapse_shape, .format = "% $reassociation : T0 into TR"},
    {"memref.expand_shape", lower_expand_shape,
     .format = "% $reassociation output_shape [$static_output_shape] : T0 into TR"},
    {"memref.extract_strided_metadata", lower_extract_metadata, .format = "% : T0 -> R* {}"},
    {"memref.extract_aligned_pointer_as_index", lower_extract_pointer, .format = "% : T0 -> TR {}"},
    {"memref.assume_alignment", lower_promise, .format = "% , #alignment : T0"},
    {"memref.distinct_objects", lower_promise, .format = "%: {}"},
    {0},
};
// clang-format on
