// labels.c: turn computed gotos into switches. The address of a label becomes its block's number,
// which is the same in every copy of the function.
#include "front/llvm/work.h"

static LLVMValueRef number_of(LLVMBasicBlockRef block, LLVMTypeRef type) {
  uint64_t number = 0;
  for (; block; block = LLVMGetPreviousBasicBlock(block)) number++;
  return LLVMConstInt(type, number, false);
}

static bool repeats_successor(LLVMValueRef jump, unsigned i) {
  for (unsigned k = 0; k < i; k++)
    if (LLVMGetSuccessor(jump, k) == LLVMGetSuccessor(jump, i)) return true;
  return false;
}

// Phis count edges, so a repeated successor keeps its edge, under a number that no label has.
static void lower_jump(LLVMValueRef function, LLVMValueRef jump) {
  LLVMValueRef address = LLVMGetOperand(jump, 0);
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(address));
  LLVMTypeRef type = LLVMInt64TypeInContext(context);
  LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderBefore(b, jump);
  LLVMValueRef choice = LLVMBuildSwitch(b, LLVMBuildPtrToInt(b, address, type, ""),
                                        LLVMGetSuccessor(jump, 0), LLVMGetNumSuccessors(jump));
  for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++) {
    LLVMBasicBlockRef to = LLVMGetSuccessor(jump, i);
    LLVMValueRef number = number_of(to, type);
    LLVMReplaceAllUsesWith(LLVMBlockAddress(function, to),
                           LLVMConstIntToPtr(number, LLVMPointerTypeInContext(context, 0)));
    if (repeats_successor(jump, i)) number = LLVMConstInt(type, -(uint64_t)i, true);
    if (i) LLVMAddCase(choice, number, to);
  }
  LLVMDisposeBuilder(b);
  LLVMInstructionEraseFromParent(jump);
}

void ct_lower_computed_gotos(LLVMValueRef function) {
  CT_EACH_LLVM_BLOCK(block, function) {
    LLVMValueRef end = LLVMGetBasicBlockTerminator(block);
    if (LLVMIsAIndirectBrInst(end) && LLVMGetNumSuccessors(end)) lower_jump(function, end);
  }
}
