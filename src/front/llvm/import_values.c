// import_values.c: types as lists of leaves, and constants. A constant is made at each use.
#include <assert.h>

#include "front/llvm/aggregates.h"
#include "front/llvm/import.h"

enum { MOST_LEAVES = 4096 };

static const ct_type *scalar_type(ct_importer *im, LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
    case LLVMIntegerTypeKind: return ct_int_type(im->module, LLVMGetIntTypeWidth(type));
    case LLVMHalfTypeKind: return &ct_f16;
    case LLVMBFloatTypeKind: return &ct_bf16;
    case LLVMFloatTypeKind: return &ct_f32;
    case LLVMDoubleTypeKind: return &ct_f64;
    case LLVMX86_FP80TypeKind: return &ct_f80;
    case LLVMFP128TypeKind: return &ct_f128;
    case LLVMPointerTypeKind:
      if (LLVMGetPointerAddressSpace(type)) im->obstacle = "uses pointers to another address space";
      return &ct_ptr;
    case LLVMTokenTypeKind: im->obstacle = "is a coroutine"; return &ct_i8;
    default:
      im->obstacle = "uses a scalable vector, or another type of no fixed form";
      return &ct_i8;
  }
}

static void add_leaves(ct_importer *im, ct_leaf_vec *leaves, LLVMTypeRef type, int64_t offset) {
  int64_t parts = ct_count_members(type);
  if (parts < 0) CT_PUSH(im->arena, leaves, (ct_leaf){scalar_type(im, type), offset});
  if (parts > MOST_LEAVES) im->obstacle = "holds a very large array in one value";
  for (unsigned i = 0; i < parts && parts <= MOST_LEAVES; i++)
    add_leaves(im, leaves, ct_member_type(type, i),
               offset + (int64_t)ct_member_offset(im->layout, type, i));
}

ct_leaf_vec ct_leaves_in(ct_importer *im, LLVMTypeRef type) {
  ct_leaf_vec leaves = {0};
  add_leaves(im, &leaves, type, 0);
  return leaves;
}

ct_value_vec ct_one_value(ct_importer *im, ct_value *value) {
  ct_value **item = CT_NEW(im->arena, ct_value *);
  *item = value;
  return (ct_value_vec){item, 1, 1};
}

void ct_append_values(ct_importer *im, ct_value_vec *to, ct_value_vec more) {
  CT_EACH(i, more) CT_PUSH(im->arena, to, more.items[i]);
}

ct_value_vec ct_zeros(ct_importer *im, LLVMTypeRef type) {
  ct_value_vec zeros = {0};
  ct_leaf_vec leaves = ct_leaves_in(im, type);
  CT_EACH(i, leaves) CT_PUSH(im->arena, &zeros, ct_zero(&im->b, leaves.items[i].type));
  return zeros;
}

static ct_value *import_number(ct_importer *im, LLVMValueRef number) {
  const ct_type *type = scalar_type(im, LLVMTypeOf(number));
  uint64_t words[2];
  if (!ct_llvm_constant_bits(number, words))
    im->obstacle = "uses an integer constant of more than 128 bits";
  return ct_const_bits(&im->b, type, (ct_bits)words[1] << 64 | words[0]);
}

// What is undefined or poison becomes zero, which lets the importer drop each `freeze`.
static ct_value_vec import_constant(ct_importer *im, LLVMValueRef constant) {
  LLVMTypeRef type = LLVMTypeOf(constant);
  if (LLVMIsUndef(constant) || LLVMIsNull(constant)) return ct_zeros(im, type);
  if (LLVMIsAGlobalValue(constant))
    return ct_one_value(im, ct_address(&im->b, ct_symbol_for(im, constant)));
  ct_value_vec values = {0};
  if (LLVMIsAConstantExpr(constant)) {
    LLVMValueRef instruction = ct_llvm_as_instruction(constant);
    values = ct_import_instruction(im, instruction);
    LLVMDeleteInstruction(instruction);
  } else if (ct_count_members(type) >= 0) {
    for (unsigned i = 0; i < ct_count_members(type) && i < MOST_LEAVES; i++)
      ct_append_values(im, &values, import_constant(im, LLVMGetAggregateElement(constant, i)));
  } else if (LLVMIsAConstantInt(constant) || LLVMIsAConstantFP(constant)) {
    values = ct_one_value(im, import_number(im, constant));
  } else {
    im->obstacle = "takes the address of a label";
    values = ct_zeros(im, type);
  }
  return values;
}

ct_value_vec ct_imported(ct_importer *im, LLVMValueRef value) {
  if (LLVMIsAConstant(value)) return import_constant(im, value);
  const ct_value_vec *known = ct_map_get(&im->values, (uintptr_t)value);
  return known ? (ct_value_vec){known->items, known->len, known->len} : (ct_value_vec){0};
}

ct_value *ct_imported_scalar(ct_importer *im, LLVMValueRef value) {
  ct_value_vec leaves = ct_imported(im, value);
  assert(leaves.len);
  return leaves.items[0];
}
