// aggregates.c: walking the members of LLVM's types and values.
#include "front/llvm/aggregates.h"

static bool is_struct(LLVMTypeRef type) { return LLVMGetTypeKind(type) == LLVMStructTypeKind; }
static bool is_vector(LLVMTypeRef type) { return LLVMGetTypeKind(type) == LLVMVectorTypeKind; }

int64_t ct_count_members(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
    case LLVMVoidTypeKind:
    case LLVMLabelTypeKind:
    case LLVMMetadataTypeKind: return 0;
    case LLVMStructTypeKind: return LLVMCountStructElementTypes(type);
    case LLVMArrayTypeKind: return (int64_t)LLVMGetArrayLength2(type);
    case LLVMVectorTypeKind: return LLVMGetVectorSize(type);
    default: return -1;
  }
}

LLVMTypeRef ct_member_type(LLVMTypeRef type, unsigned i) {
  return is_struct(type) ? LLVMStructGetTypeAtIndex(type, i) : LLVMGetElementType(type);
}

uint64_t ct_member_offset(LLVMTargetDataRef layout, LLVMTypeRef type, unsigned i) {
  return is_struct(type) ? LLVMOffsetOfElement(layout, type, i)
                         : i * LLVMABISizeOfType(layout, LLVMGetElementType(type));
}

uint64_t ct_count_leaves(LLVMTypeRef type, bool (*counts)(LLVMTypeRef)) {
  int64_t members = ct_count_members(type);
  if (members < 0) return !counts || counts(type);
  if (members && !is_struct(type))
    return (uint64_t)members * ct_count_leaves(LLVMGetElementType(type), counts);
  uint64_t count = 0;
  for (unsigned i = 0; i < members; i++) count += ct_count_leaves(ct_member_type(type, i), counts);
  return count;
}

LLVMValueRef ct_coerce(LLVMBuilderRef builder, LLVMValueRef scalar, LLVMTypeRef type) {
  if (LLVMTypeOf(scalar) == type) return scalar;
  return LLVMBuildCast(builder, LLVMGetCastOpcode(scalar, false, type, false), scalar, type, "");
}

static LLVMValueRef lane(LLVMTypeRef vector, unsigned i) {
  return LLVMConstInt(LLVMInt64TypeInContext(LLVMGetTypeContext(vector)), i, false);
}

void ct_split_leaves(ct_arena *arena, LLVMBuilderRef builder, LLVMValueRef whole,
                     ct_llvm_values *out) {
  LLVMTypeRef type = LLVMTypeOf(whole);
  int64_t members = ct_count_members(type);
  if (members < 0) CT_PUSH(arena, out, whole);
  for (unsigned i = 0; i < members; i++) {
    LLVMValueRef member = is_vector(type)
                              ? LLVMBuildExtractElement(builder, whole, lane(type, i), "")
                              : LLVMBuildExtractValue(builder, whole, i, "");
    ct_split_leaves(arena, builder, member, out);
  }
}

LLVMValueRef ct_join_leaves(LLVMBuilderRef builder, LLVMTypeRef type, LLVMValueRef **next) {
  int64_t members = ct_count_members(type);
  if (members < 0) return ct_coerce(builder, *(*next)++, type);
  LLVMValueRef whole = members || !is_struct(type) ? LLVMGetPoison(type) : LLVMConstNull(type);
  for (unsigned i = 0; i < members; i++) {
    LLVMValueRef member = ct_join_leaves(builder, ct_member_type(type, i), next);
    whole = is_vector(type) ? LLVMBuildInsertElement(builder, whole, member, lane(type, i), "")
                            : LLVMBuildInsertValue(builder, whole, member, i, "");
  }
  return whole;
}
