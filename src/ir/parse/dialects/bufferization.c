// bufferization.c: between tensors and memrefs. A tensor never changes, so each crossing is a copy.
#include "ir/parse/dialects/dialects.h"

ct_value *ct_as_tensor(ct_import *it, ct_item item) {
  if (item.type->plain) return item.parts[0];
  if (!item.type->element->plain) ct_reject(it, "cannot make a tensor of vectors");
  ct_view view = ct_unpack_view(&it->b, item.type, item.parts);
  return ct_tensor_of_view(&it->b, &view);
}

void ct_give_output(ct_import *it, ct_item output, ct_value *tensor) {
  ct_item source = ct_item_of(it, tensor);
  if (output.type->plain) {
    ct_give_item(it, ct_conform_item(it, source, output.type));
    return;
  }
  ct_view view = ct_unpack_view(&it->b, output.type, output.parts);
  if (view.element->plain != tensor->type->element) ct_reject(it, "needs elements of one type");
  view.shape = ct_agree_shapes(it, ct_sizes_of(it, source), &view.shape);
  ct_write_view(&it->b, &view, tensor);
}

static void lower_to_tensor(ct_import *it) {
  ct_give(it, ct_as_tensor(it, ct_take(it, CT_TEXT_MEMREF)));
}

static ct_shape shape_for(ct_import *it, ct_item source, const ct_text_type *type) {
  if (type->rank != source.type->rank || !ct_same_type(type->element, source.type->element))
    ct_reject(it, "does not give a %s", ct_spelled(it->arena, type));
  return ct_sizes_of(it, source);
}

// Nobody owns this buffer, so it lives on the tape.
static void lower_to_buffer(ct_import *it) {
  const ct_text_type *type = ct_result_type(it, CT_TEXT_MEMREF);
  ct_item tensor = ct_take(it, CT_TEXT_TENSOR);
  ct_shape shape = shape_for(it, tensor, type);
  ct_view view = ct_new_view(&it->b, type, &shape, ct_reserve_tape);
  ct_write_view(&it->b, &view, tensor.parts[0]);
  ct_give_view(it, &view);
}

static void lower_clone(ct_import *it) {
  const ct_text_type *type = ct_result_type(it, CT_TEXT_MEMREF);
  ct_item source = ct_take(it, CT_TEXT_MEMREF);
  ct_shape shape = shape_for(it, source, type);
  ct_view from = ct_unpack_view(&it->b, source.type, source.parts),
          to = ct_allocate_view(it, type, &shape);
  ct_copy_view(&it->b, &to, &from);
  ct_give_view(it, &to);
}

static void lower_alloc_tensor(ct_import *it) {
  const ct_text_type *type = ct_result_type(it, CT_TEXT_TENSOR);
  if (ct_segment(it, 1)) {
    ct_give_item(it, ct_take(it, CT_TEXT_TENSOR));
  } else {
    ct_shape shape = ct_take_sizes(it, type);
    ct_give(it, ct_empty_tensor(&it->b, ct_scalar_in(type), &shape));
  }
  ct_take_some(it, ct_segment(it, 2));
}

static void lower_dealloc_tensor(ct_import *it) { ct_take(it, CT_TEXT_TENSOR); }

static void lower_materialize(ct_import *it) {
  ct_value *source = ct_take(it, CT_TEXT_TENSOR).parts[0];
  ct_give_output(it, ct_take(it, CT_TEXT_STORED), source);
}

// Each buffer is freed once if one of its conditions holds, unless it is retained. Then its
// ownership is the result.
static void lower_dealloc(ct_import *it) {
  ct_builder *b = &it->b;
  size_t count = ct_segment(it, 0), all = count + ct_segment(it, 2);
  ct_view *views = CT_NEW_ARRAY(it->arena, ct_view, all);
  ct_value **owned = CT_NEW_ARRAY(it->arena, ct_value *, all),
           **buffers = CT_NEW_ARRAY(it->arena, ct_value *, all);
  ct_expect_room(it, (uint64_t)all * all);
  for (size_t i = 0; i < count; i++) views[i] = ct_take_view(it);
  for (size_t i = 0; i < all; i++)
    owned[i] = i < count ? ct_take_scalar(it, &ct_i1) : ct_zero(b, &ct_i1);
  for (size_t i = count; i < all; i++) views[i] = ct_take_view(it);
  for (size_t i = 0; i < all; i++) buffers[i] = ct_view_buffer(b, &views[i]);
  for (size_t i = 0; i < count; i++) {
    ct_value *frees = owned[i];
    for (size_t k = i + 1; k < all; k++) {
      ct_value *same = ct_compare(b, CT_EQ, buffers[i], buffers[k]);
      owned[k] = ct_binary(b, CT_OP_ORI, owned[k], ct_binary(b, CT_OP_ANDI, same, owned[i]));
      frees = ct_binary(b, CT_OP_ANDI, frees, ct_not(b, same));
    }
    owned[i] = frees;
  }
  for (size_t i = 0; i < count; i++) {
    ct_builder guarded = ct_when(b, owned[i]);
    ct_free_view(it, &guarded, &views[i]);
  }
  it->results = ct_items_of(it, all - count, owned + count);
}

// clang-format off
const ct_spelling ct_bufferization_ops[] = {
    {"bufferization.to_tensor", lower_to_tensor, .format = "% ?restrict ?writable : T0 (? to TR ?)"},
    {"bufferization.to_buffer", lower_to_buffer, .format = "% ?read_only : T0 to TR"},
    {"bufferization.to_memref", lower_to_buffer, .format = "% ?read_only : T0 to TR"},
    {"bufferization.clone", lower_clone, .format = "% : T0 to TR"},
    {"bufferization.alloc_tensor", lower_alloc_tensor,
     .format = "(%) (? copy (%) ?) (? size_hint = % ?) : TR"},
    {"bufferization.dealloc_tensor", lower_dealloc_tensor, .format = "% : T0"},
    {"bufferization.materialize_in_destination", lower_materialize, .format = "% in ?restrict ?writable % F"},
    {"bufferization.dealloc", lower_dealloc, .format = "(? ( %: ) if (%) ?) (? retain ( %: ) ?) {}"},
    {0},
};
// clang-format on
