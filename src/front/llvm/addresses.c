// addresses.c: pointers that LLVM has come to carry as integers.
// Rust's allocations come in a Result whose error has a size in that place, so the address of each
// Vec is chosen among integers. As a pointer again, it shows its object and its distance from its
// end.
#include "front/llvm/work.h"

static bool is_address(LLVMValueRef value, int depth) {
  if (LLVMIsAPtrToIntInst(value) || LLVMIsAConstantInt(value) || LLVMIsUndef(value)) return true;
  if (!depth || !LLVMIsAPHINode(value)) return false;
  for (unsigned i = 0; i < LLVMCountIncoming(value); i++)
    if (!is_address(LLVMGetIncomingValue(value, i), depth - 1)) return false;
  return true;
}

static bool becomes_pointer(LLVMValueRef value) {
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
    if (LLVMIsAIntToPtrInst(LLVMGetUser(use))) return true;
  }
  return false;
}

static LLVMValueRef as_pointer(LLVMBuilderRef b, LLVMValueRef value) {
  LLVMTypeRef type = LLVMPointerTypeInContext(LLVMGetTypeContext(LLVMTypeOf(value)), 0);
  if (LLVMIsAPtrToIntInst(value)) return LLVMGetOperand(value, 0);
  if (!LLVMIsAPHINode(value)) return LLVMConstIntToPtr(value, type);
  LLVMPositionBuilderBefore(b, value);
  LLVMValueRef choice = LLVMBuildPhi(b, type, "");
  for (unsigned i = 0; i < LLVMCountIncoming(value); i++) {
    LLVMBasicBlockRef from = LLVMGetIncomingBlock(value, i);
    unsigned first = 0;  // a block that comes twice must give one value
    while (LLVMGetIncomingBlock(value, first) != from) first++;
    LLVMValueRef pointer = first < i ? LLVMGetIncomingValue(choice, first)
                                     : as_pointer(b, LLVMGetIncomingValue(value, i));
    LLVMAddIncoming(choice, &pointer, &from, 1);
  }
  return choice;
}

static void retype(LLVMBuilderRef b, LLVMValueRef choice) {
  LLVMValueRef pointer = as_pointer(b, choice), next = choice;
  while (LLVMIsAPHINode(next) || LLVMIsALandingPadInst(next)) next = LLVMGetNextInstruction(next);
  LLVMPositionBuilderBefore(b, next);
  LLVMReplaceAllUsesWith(choice, LLVMBuildPtrToInt(b, pointer, LLVMTypeOf(choice), ""));
}

bool ct_retype_addresses(LLVMValueRef function) {
  enum { DEEPEST = 3 };
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
  LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
  bool has_changed = false;
  CT_EACH_LLVM_BLOCK(block, function) {
    CT_EACH_LLVM_INSTRUCTION(i, block) {
      if (!LLVMIsAPHINode(i) || LLVMTypeOf(i) != LLVMInt64TypeInContext(context) ||
          !becomes_pointer(i) || !is_address(i, DEEPEST))
        continue;
      retype(b, i);
      has_changed = true;
    }
  }
  LLVMDisposeBuilder(b);
  return has_changed;
}
