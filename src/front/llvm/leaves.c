// leaves.c: the kinds of the leaves of aggregates.h, and their places in memory.
#include "front/llvm/reader.h"

bool ct_leaf_is_float(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
    case LLVMHalfTypeKind:
    case LLVMBFloatTypeKind:
    case LLVMFloatTypeKind:
    case LLVMDoubleTypeKind:
    case LLVMX86_FP80TypeKind:
    case LLVMFP128TypeKind: return true;
    default: return false;
  }
}

bool ct_leaf_is_pointer(LLVMTypeRef type) { return LLVMGetTypeKind(type) == LLVMPointerTypeKind; }
bool ct_leaf_is_int(LLVMTypeRef type) { return LLVMGetTypeKind(type) == LLVMIntegerTypeKind; }
bool ct_leaf_is_word(LLVMTypeRef type) {
  return ct_leaf_is_int(type) && LLVMGetIntTypeWidth(type) == 64;
}

static void add_leaves(ct_reader *r, LLVMTypeRef type, uint64_t offset, ct_leaves *out) {
  int64_t members = ct_count_members(type);
  if (members < 0) CT_PUSH(r->arena, out, (ct_leaf){type, offset});
  for (unsigned i = 0; i < members; i++)
    add_leaves(r, ct_member_type(type, i), offset + ct_member_offset(r->layout, type, i), out);
}

ct_leaves ct_leaves_of(ct_reader *r, LLVMTypeRef type) {
  ct_leaves leaves = {0};
  add_leaves(r, type, 0, &leaves);
  return leaves;
}

LLVMValueRef ct_leaf_address(ct_reader *r, LLVMValueRef base, uint64_t offset) {
  if (!offset) return base;
  LLVMValueRef index = LLVMConstInt(LLVMInt64TypeInContext(r->context), offset, false);
  return LLVMBuildGEP2(r->builder, LLVMInt8TypeInContext(r->context), base, &index, 1, "");
}

// A word that the ABI made of two fields is aligned only as they are.
static LLVMValueRef aligned(LLVMValueRef access, LLVMTypeRef type) {
  if (ct_leaf_is_int(type)) LLVMSetAlignment(access, 1);
  return access;
}

LLVMValueRef ct_load_leaf(ct_reader *r, LLVMValueRef base, ct_leaf leaf) {
  LLVMValueRef address = ct_leaf_address(r, base, leaf.offset);
  return aligned(LLVMBuildLoad2(r->builder, leaf.type, address, ""), leaf.type);
}

void ct_store_leaf(ct_reader *r, LLVMValueRef base, uint64_t offset, LLVMValueRef value) {
  LLVMValueRef address = ct_leaf_address(r, base, offset);
  aligned(LLVMBuildStore(r->builder, value, address), LLVMTypeOf(value));
}

LLVMValueRef ct_leaf_slot(ct_reader *r, LLVMTypeRef type) {
  LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(r->builder));
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(function);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(r->context);
  LLVMPositionBuilder(builder, entry, LLVMGetFirstInstruction(entry));
  LLVMValueRef slot = LLVMBuildAlloca(builder, type, "");
  LLVMDisposeBuilder(builder);
  return slot;
}

LLVMValueRef ct_unit_seed(LLVMTypeRef type) {
  return ct_leaf_is_float(type) ? LLVMConstReal(type, 1) : LLVMConstNull(type);
}
