// leaves.c: vectors, arrays and structs as lists of scalars, in registers and in memory.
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

static bool is_struct(LLVMTypeRef type) { return LLVMGetTypeKind(type) == LLVMStructTypeKind; }
static bool is_vector(LLVMTypeRef type) { return LLVMGetTypeKind(type) == LLVMVectorTypeKind; }
static bool is_array(LLVMTypeRef type) { return LLVMGetTypeKind(type) == LLVMArrayTypeKind; }

static bool is_leaf(LLVMTypeRef type) {
  return !is_struct(type) && !is_vector(type) && !is_array(type) &&
         LLVMGetTypeKind(type) != LLVMVoidTypeKind;
}

static unsigned part_count(LLVMTypeRef type) {
  if (is_struct(type)) return LLVMCountStructElementTypes(type);
  if (is_vector(type)) return LLVMGetVectorSize(type);
  return is_array(type) ? (unsigned)LLVMGetArrayLength2(type) : 0;
}

static LLVMTypeRef part_type(LLVMTypeRef type, unsigned i) {
  return is_struct(type) ? LLVMStructGetTypeAtIndex(type, i) : LLVMGetElementType(type);
}

uint64_t ct_count_leaves(LLVMTypeRef type, bool (*counts)(LLVMTypeRef)) {
  if (is_leaf(type)) return !counts || counts(type);
  if (is_array(type)) return part_count(type) * ct_count_leaves(part_type(type, 0), counts);
  uint64_t count = 0;
  for (unsigned i = 0; i < part_count(type); i++)
    count += ct_count_leaves(part_type(type, i), counts);
  return count;
}

static void add_leaves(ct_reader *r, LLVMTypeRef type, uint64_t offset, ct_leaves *out) {
  if (is_leaf(type)) CT_PUSH(r->arena, out, (ct_leaf){type, offset});
  for (unsigned i = 0; i < part_count(type); i++) {
    LLVMTypeRef part = part_type(type, i);
    uint64_t within = is_struct(type) ? LLVMOffsetOfElement(r->layout, type, i)
                                      : i * LLVMABISizeOfType(r->layout, part);
    add_leaves(r, part, offset + within, out);
  }
}

ct_leaves ct_leaves_of(ct_reader *r, LLVMTypeRef type) {
  ct_leaves leaves = {0};
  add_leaves(r, type, 0, &leaves);
  return leaves;
}

static LLVMValueRef index_of(ct_reader *r, uint64_t i) {
  return LLVMConstInt(LLVMInt64TypeInContext(r->context), i, false);
}

void ct_split_leaves(ct_reader *r, LLVMValueRef value, ct_llvm_values *out) {
  LLVMTypeRef type = LLVMTypeOf(value);
  if (is_leaf(type)) CT_PUSH(r->arena, out, value);
  for (unsigned i = 0; i < part_count(type); i++) {
    LLVMValueRef part = is_vector(type)
                            ? LLVMBuildExtractElement(r->builder, value, index_of(r, i), "")
                            : LLVMBuildExtractValue(r->builder, value, i, "");
    ct_split_leaves(r, part, out);
  }
}

LLVMValueRef ct_join_leaves(ct_reader *r, LLVMTypeRef type, LLVMValueRef **next) {
  if (is_leaf(type)) return *(*next)++;
  LLVMValueRef whole = LLVMGetPoison(type);
  for (unsigned i = 0; i < part_count(type); i++) {
    LLVMValueRef part = ct_join_leaves(r, part_type(type, i), next);
    whole = is_vector(type) ? LLVMBuildInsertElement(r->builder, whole, part, index_of(r, i), "")
                            : LLVMBuildInsertValue(r->builder, whole, part, i, "");
  }
  return whole;
}

LLVMValueRef ct_leaf_address(ct_reader *r, LLVMValueRef base, uint64_t offset) {
  if (!offset) return base;
  LLVMValueRef index = index_of(r, offset);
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
