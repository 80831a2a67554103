// values.h: short ways to walk LLVM's IR, and to ask about its values.
#ifndef CT_FRONT_LLVM_VALUES_H
#define CT_FRONT_LLVM_VALUES_H

#include <llvm-c/Core.h>

#include "base/text.h"

#define CT_EACH_LLVM_FUNCTION(f, module) \
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; (f) = LLVMGetNextFunction(f))
#define CT_EACH_LLVM_BLOCK(block, f)                               \
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(f); block; \
       (block) = LLVMGetNextBasicBlock(block))
#define CT_EACH_LLVM_INSTRUCTION(i, block) \
  for (LLVMValueRef i = LLVMGetFirstInstruction(block); i; (i) = LLVMGetNextInstruction(i))

// It lasts until the value is renamed or erased.
static inline const char *ct_name_of(LLVMValueRef value) {
  size_t length = 0;
  return LLVMGetValueName2(value, &length);
}

static inline bool ct_is_call(LLVMValueRef v) { return LLVMIsACallInst(v) || LLVMIsAInvokeInst(v); }

static inline unsigned ct_attribute_kind(const char *name) {
  return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

static inline bool ct_has_local_linkage(LLVMValueRef symbol) {
  return LLVMGetLinkage(symbol) == LLVMInternalLinkage ||
         LLVMGetLinkage(symbol) == LLVMPrivateLinkage;
}

// For an intrinsic whose one open type is that of its first argument.
static inline LLVMValueRef ct_call_overloaded(LLVMBuilderRef b, const char *name,
                                              LLVMValueRef *args, unsigned count) {
  LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(b)));
  LLVMTypeRef type = LLVMTypeOf(args[0]);
  LLVMValueRef callee =
      LLVMGetIntrinsicDeclaration(module, LLVMLookupIntrinsicID(name, strlen(name)), &type, 1);
  return LLVMBuildCall2(b, LLVMGlobalGetValueType(callee), callee, args, count, "");
}

#endif
