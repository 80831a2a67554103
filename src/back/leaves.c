// leaves.c: between our scalars and LLVM's types.
// An aggregate or a vector stands for its scalar leaves, depth first and in order.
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

// False for a scalar.
static bool has_parts(LLVMTypeRef type, unsigned *count) {
  switch (LLVMGetTypeKind(type)) {
    case LLVMStructTypeKind: *count = LLVMCountStructElementTypes(type); return true;
    case LLVMArrayTypeKind: *count = (unsigned)LLVMGetArrayLength2(type); return true;
    case LLVMVectorTypeKind: *count = LLVMGetVectorSize(type); return true;
    case LLVMVoidTypeKind:
    case LLVMTokenTypeKind:
    case LLVMLabelTypeKind:
    case LLVMMetadataTypeKind: *count = 0; return true;
    default: return false;
  }
}

static bool is_a(LLVMTypeRef type, LLVMTypeKind kind) { return LLVMGetTypeKind(type) == kind; }

static LLVMTypeRef part_type(LLVMTypeRef type, unsigned i) {
  return is_a(type, LLVMStructTypeKind) ? LLVMStructGetTypeAtIndex(type, i)
                                        : LLVMGetElementType(type);
}

static LLVMValueRef lane(const ct_emitter *e, unsigned i) {
  return LLVMConstInt(ct_emit_type(e, &ct_i64), i, false);
}

size_t ct_leaf_count(LLVMTypeRef type) {
  unsigned parts;
  if (!has_parts(type, &parts)) return 1;
  size_t count = 0;
  for (unsigned i = 0; i < parts; i++) count += ct_leaf_count(part_type(type, i));
  return count;
}

ct_llvm_values ct_emitted_list(ct_emitter *e, const ct_value_vec *values, size_t first) {
  ct_llvm_values list = {0};
  CT_RESERVE(e->arena, &list, values->len + 1);
  for (size_t i = first; i < values->len; i++)
    list.items[list.len++] = ct_emitted(e, values->items[i]);
  return list;
}

LLVMValueRef ct_coerce(ct_emitter *e, LLVMValueRef scalar, LLVMTypeRef type) {
  LLVMTypeRef from = LLVMTypeOf(scalar);
  if (from == type) return scalar;
  return LLVMBuildCast(e->builder, LLVMGetCastOpcode(scalar, false, type, false), scalar, type, "");
}

LLVMValueRef ct_pack(ct_emitter *e, LLVMTypeRef type, LLVMValueRef **leaves) {
  unsigned parts;
  if (!has_parts(type, &parts)) return ct_coerce(e, *(*leaves)++, type);
  LLVMValueRef whole = parts ? LLVMGetPoison(type) : LLVMConstNull(type);
  for (unsigned i = 0; i < parts; i++) {
    LLVMValueRef part = ct_pack(e, part_type(type, i), leaves);
    whole = is_a(type, LLVMVectorTypeKind)
                ? LLVMBuildInsertElement(e->builder, whole, part, lane(e, i), "")
                : LLVMBuildInsertValue(e->builder, whole, part, i, "");
  }
  return whole;
}

void ct_unpack(ct_emitter *e, LLVMValueRef whole, ct_value ***values) {
  LLVMTypeRef type = LLVMTypeOf(whole);
  unsigned parts;
  if (!has_parts(type, &parts)) {
    const ct_value *value = *(*values)++;
    e->values[value->id] = ct_coerce(e, whole, ct_emit_type(e, value->type));
    return;
  }
  for (unsigned i = 0; i < parts; i++) {
    LLVMValueRef part = is_a(type, LLVMVectorTypeKind)
                            ? LLVMBuildExtractElement(e->builder, whole, lane(e, i), "")
                            : LLVMBuildExtractValue(e->builder, whole, i, "");
    ct_unpack(e, part, values);
  }
}
