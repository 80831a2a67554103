// declared.c: making, comparing and spelling the types of declared.h.
#include "ir/declared.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_ALIGN = 16 };

const ct_text_type *ct_text_type_of(ct_module *module, const ct_type *plain) {
  if (plain->kind == CT_TENSOR)
    return ct_shaped_type(module, CT_TEXT_TENSOR, ct_text_type_of(module, plain->element),
                          plain->rank, plain->dims);
  ct_text_type *type = CT_NEW(module->arena, ct_text_type);
  *type = (ct_text_type){.kind = CT_TEXT_SCALAR, .plain = plain, .name = plain->text, .count = 1};
  type->align = ct_stride(plain) < MAX_ALIGN ? ct_stride(plain) : MAX_ALIGN;
  type->size = (plain->size + type->align - 1) / type->align * type->align;
  return type;
}

static void add_dense_strides(ct_arena *arena, ct_text_type *type) {
  int64_t stride = 1;
  type->strides = CT_NEW_ARRAY(arena, int64_t, type->rank);
  for (unsigned i = type->rank; i-- > 0;) {
    type->strides[i] = stride;
    if (type->dims[i] == CT_DYNAMIC) stride = CT_UNTOLD;
    else if (stride != CT_UNTOLD) stride *= type->dims[i];
  }
}

ct_text_type *ct_shaped_type(ct_module *module, ct_text_type_kind kind, const ct_text_type *element,
                             unsigned rank, const int64_t *dims) {
  ct_text_type *type = CT_NEW(module->arena, ct_text_type);
  *type = (ct_text_type){.kind = kind, .element = element, .rank = rank, .count = 1};
  type->dims = CT_NEW_ARRAY(module->arena, int64_t, rank);
  for (unsigned i = 0; i < rank; i++) {
    type->dims[i] = dims[i];
    if (dims[i] != CT_DYNAMIC) type->count *= (size_t)dims[i];
  }
  type->align = element->align;
  type->size = type->count * element->count * ct_stride(ct_scalar_in(element));
  if (kind == CT_TEXT_TENSOR) type->plain = ct_tensor_type(module, element->plain, rank, dims);
  if (kind == CT_TEXT_MEMREF) add_dense_strides(module->arena, type);
  return type;
}

const ct_type *ct_scalar_in(const ct_text_type *type) {
  return type->element ? ct_scalar_in(type->element) : type->plain;
}

size_t ct_part_count(const ct_text_type *type) {
  if (type->kind != CT_TEXT_MEMREF) return type->kind == CT_TEXT_VECTOR ? type->count : 1;
  size_t count = 1 + (type->offset == CT_UNTOLD);
  for (unsigned i = 0; i < type->rank; i++)
    count += (size_t)(type->dims[i] == CT_DYNAMIC) + (type->strides[i] == CT_UNTOLD);
  return count;
}

void ct_add_part_types(ct_arena *arena, ct_type_vec *types, const ct_text_type *type) {
  for (size_t i = 0, count = ct_part_count(type); i < count; i++) {
    if (type->kind == CT_TEXT_MEMREF) CT_PUSH(arena, types, i ? &ct_i64 : &ct_ptr);
    else CT_PUSH(arena, types, type->plain ? type->plain : type->element->plain);
  }
}

bool ct_same_dims(const ct_text_type *a, const ct_text_type *b) {
  return a->rank == b->rank && (!a->rank || !memcmp(a->dims, b->dims, a->rank * sizeof *a->dims));
}

bool ct_same_type(const ct_text_type *a, const ct_text_type *b) {
  if (a->kind != b->kind || !(a->kind & CT_TEXT_VALUE)) return false;
  if (a->plain) return a->plain == b->plain;
  if (!ct_same_dims(a, b) || !ct_same_type(a->element, b->element)) return false;
  return a->kind == CT_TEXT_VECTOR ||
         (a->offset == b->offset && !memcmp(a->strides, b->strides, a->rank * sizeof *a->strides));
}

static const char *number(ct_arena *arena, int64_t value, int64_t untold) {
  return value == untold ? "?" : ct_format(arena, "%" PRId64, value);
}

static const char *layout(ct_arena *arena, const ct_text_type *type) {
  const char *strides = "";
  for (unsigned i = 0; i < type->rank; i++)
    strides = ct_format(arena, "%s%s%s", strides, i ? ", " : "",
                        number(arena, type->strides[i], CT_UNTOLD));
  return ct_format(arena, ", strided<[%s]%s%s>", strides, type->offset ? ", offset: " : "",
                   type->offset ? number(arena, type->offset, CT_UNTOLD) : "");
}

const char *ct_spelled(ct_arena *arena, const ct_text_type *type) {
  if (!type->element) return type->name ? type->name : "an aggregate";
  const char *text = type->kind == CT_TEXT_TENSOR   ? "tensor<"
                     : type->kind == CT_TEXT_MEMREF ? "memref<"
                                                    : "vector<";
  for (unsigned i = 0; i < type->rank; i++)
    text = ct_format(arena, "%s%sx", text, number(arena, type->dims[i], CT_DYNAMIC));
  return ct_format(arena, "%s%s%s>", text, ct_spelled(arena, type->element),
                   type->has_layout ? layout(arena, type) : "");
}
