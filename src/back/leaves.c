// leaves.c: between our scalars and LLVM's types.
#include "back/emitter.h"

static LLVMTypeRef scalar_type(const ct_emitter *e, const ct_type *type) {
  if (type->kind == CT_INT) return LLVMIntTypeInContext(e->context, type->bits);
  if (type->kind == CT_PTR) return LLVMPointerTypeInContext(e->context, 0);
  if (type == &ct_f16) return LLVMHalfTypeInContext(e->context);
  if (type == &ct_bf16) return LLVMBFloatTypeInContext(e->context);
  if (type == &ct_f32) return LLVMFloatTypeInContext(e->context);
  if (type == &ct_f64) return LLVMDoubleTypeInContext(e->context);
  return type == &ct_f80 ? LLVMX86FP80TypeInContext(e->context)
                         : LLVMFP128TypeInContext(e->context);
}

LLVMTypeRef ct_emit_type(const ct_emitter *e, const ct_type *type) {
  return e->width ? LLVMVectorType(scalar_type(e, type), e->width) : scalar_type(e, type);
}

ct_llvm_values ct_emitted_list(ct_emitter *e, const ct_value_vec *values, size_t first) {
  ct_llvm_values list = {0};
  CT_RESERVE(e->arena, &list, values->len + 1);
  for (size_t i = first; i < values->len; i++)
    list.items[list.len++] = ct_emitted(e, values->items[i]);
  return list;
}

void ct_unpack(ct_emitter *e, LLVMValueRef whole, ct_value ***values) {
  ct_llvm_values leaves = {0};
  ct_split_leaves(e->arena, e->builder, whole, &leaves);
  CT_EACH(i, leaves) {
    const ct_value *value = *(*values)++;
    e->values[value->id] = ct_coerce(e->builder, leaves.items[i], ct_emit_type(e, value->type));
  }
}
