// sizes.c: the sizes of tensors and memrefs, and the checks that they agree.
// MLIR leaves a mismatch of dynamic sizes undefined; here it stops the program. Each dynamic size
// is one value, made where its tensor is, so a pair of them is checked once however many ops need
// it.
#include "ir/parse/import.h"

static ct_builder just_after(const ct_value *value, const ct_loc *loc) {
  ct_block *block = ct_block_of(value);
  return (ct_builder){block, value->op ? value->op->next : block->first, .loc = loc};
}

static ct_value **dynamic_sizes(const ct_import *it, ct_value *tensor) {
  ct_value *source = tensor, **sizes;
  while (!(sizes = ct_map_get(&it->im->sizes, (uintptr_t)source)) && ct_is(source, CT_OP_KERNEL))
    source = ct_kernel_init(source->op);
  if (!sizes) {
    ct_builder b = just_after(source, it->b.loc);
    sizes = CT_NEW_ARRAY(it->arena, ct_value *, source->type->rank);
    for (unsigned i = 0; i < source->type->rank; i++)
      if (source->type->dims[i] == CT_DYNAMIC) sizes[i] = ct_dim(&b, source, i);
    ct_map_put(it->arena, &it->im->sizes, (uintptr_t)source, (void *)sizes);
  }
  ct_map_put(it->arena, &it->im->sizes, (uintptr_t)tensor, (void *)sizes);
  return sizes;
}

ct_shape ct_sizes_of(ct_import *it, ct_item item) {
  const ct_text_type *type = item.type;
  if (type->kind == CT_TEXT_MEMREF) return ct_unpack_view(&it->b, type, item.parts).shape;
  ct_shape shape = {.rank = type->rank};
  for (unsigned i = 0; i < shape.rank; i++)
    shape.sizes[i] = type->dims[i] == CT_DYNAMIC ? dynamic_sizes(it, item.parts[0])[i]
                                                 : ct_index(&it->b, type->dims[i]);
  return shape;
}

void ct_require(ct_import *it, ct_value *condition, const char *fault) {
  if (ct_is_int(condition, -1)) return;
  if (ct_is_int(condition, 0) && it->b.block == it->im->func->body) ct_reject(it, "%s", fault);
  ct_fail_when(&it->b, ct_not(&it->b, condition),
               ct_format(it->arena, "%s %s", it->text->name, fault));
}

// Equal constants are different values. Zero is for one too large to name.
static uint32_t name_of(const ct_value *size) {
  int64_t number;
  if (!ct_int_value(size, &number)) return (2 * size->id) + 2;
  return number >= 0 && number <= INT32_MAX ? (2 * (uint32_t)number) + 1 : 0;
}

ct_value *ct_agree(ct_import *it, ct_value *a, ct_value *b) {
  int64_t x, y;
  ct_value *known = ct_is(b, CT_OP_CONSTANT) ? b : a;
  if (a == b) return a;
  if (ct_int_value(a, &x) && ct_int_value(b, &y)) {
    if (x != y)
      ct_require(it, ct_consti(&it->b, &ct_i1, 0),
                 ct_format(it->arena, "needs the sizes %lld and %lld to be equal", (long long)x,
                           (long long)y));
    return a;
  }
  uintptr_t pair = name_of(a) && name_of(b) ? (uintptr_t)name_of(a) << 32 | name_of(b) : 0;
  const ct_block *checked = pair ? ct_map_get(&it->im->agreements, pair) : NULL;
  if (checked && ct_encloses(checked, it->b.block)) return known;
  if (pair) ct_map_put(it->arena, &it->im->agreements, pair, it->b.block);
  ct_fail_when(&it->b, ct_compare(&it->b, CT_NE, a, b),
               ct_format(it->arena, "%s has sizes that do not agree", it->text->name));
  return known;
}

ct_shape ct_agree_shapes(ct_import *it, ct_shape a, const ct_shape *b) {
  if (a.rank != b->rank) ct_reject(it, "needs the ranks %u and %u to be equal", a.rank, b->rank);
  for (unsigned i = 0; i < a.rank; i++) a.sizes[i] = ct_agree(it, a.sizes[i], b->sizes[i]);
  return a;
}

static bool is_compatible(const ct_text_type *a, const ct_text_type *b) {
  return a->kind == b->kind && (a->kind & CT_TEXT_STORED) && a->rank == b->rank &&
         ct_same_type(a->element, b->element);
}

ct_item ct_conform_item(ct_import *it, ct_item item, const ct_text_type *type) {
  if (ct_same_type(item.type, type)) return (ct_item){type, item.parts};
  if (!is_compatible(item.type, type))
    ct_reject(it, "gives %s, not %s", ct_spelled(it->arena, item.type),
              ct_spelled(it->arena, type));
  ct_shape shape = ct_sizes_of(it, item);
  for (unsigned i = 0; i < shape.rank; i++)
    if (type->dims[i] != CT_DYNAMIC) {
      ct_value *told = ct_index(&it->b, type->dims[i]);
      ct_agree(it, shape.sizes[i], told);
      shape.sizes[i] = told;
    }
  ct_item result = ct_new_item(it, type);
  if (type->kind == CT_TEXT_MEMREF) {
    ct_view view = ct_unpack_view(&it->b, item.type, item.parts);
    for (unsigned i = 0; i < shape.rank; i++) {
      if (type->strides[i] == CT_UNTOLD) continue;
      ct_value *is_short = ct_compare(&it->b, CT_SLE, shape.sizes[i], ct_index(&it->b, 1));
      ct_value *fits =
          ct_compare(&it->b, CT_EQ, view.strides[i], ct_index(&it->b, type->strides[i]));
      if (!ct_is_int(fits, -1))
        ct_require(it, ct_binary(&it->b, CT_OP_ORI, is_short, fits), "cannot change a stride");
    }
    ct_pack_view(&view, type, result.parts);
    return result;
  }
  ct_value *operands[1 + CT_MAX_RANK] = {item.parts[0]};
  for (unsigned i = 0; i < shape.rank; i++) operands[1 + i] = shape.sizes[i];
  result.parts[0] = ct_compute(&it->b, CT_OP_RESHAPE, type->plain, 0, 0, 1 + shape.rank, operands);
  return result;
}
