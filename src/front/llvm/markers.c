// markers.c: the names that mean something to us, and the calls that use them.
#include <ctype.h>
#include <string.h>

#include "front/llvm/reader.h"

static const ct_marker markers[] = {
    {"__cotan_forward", CT_COTAN_REQUEST, CT_FORWARD},
    {"__cotan_reverse", CT_COTAN_REQUEST, CT_REVERSE},
    {"__cotan_begin", CT_COTAN_REQUEST, CT_REVERSE_BEGIN},
    {"__cotan_end", CT_COTAN_REQUEST, CT_REVERSE_END},
    {"__cotan_dup", .kind = CT_COTAN_DUP},
    {"__cotan_scalar_", .kind = CT_COTAN_SCALAR},
    {"__cotan_global", .kind = CT_COTAN_GLOBAL},
    {"__cotan_fortran_jvp", CT_FORTRAN_REQUEST, CT_FORWARD},
    {"__cotan_fortran_grad", CT_FORTRAN_REQUEST, CT_REVERSE},
    {"__cotan_fortran_dup", .kind = CT_FORTRAN_DUP},
    {"__cotan_fortran_inactive", .kind = CT_FORTRAN_INACTIVE},
    {"__cotan_rust_forward", CT_RUST_REQUEST, CT_FORWARD},
    {"__cotan_rust_reverse", CT_RUST_REQUEST, CT_REVERSE},
    {"__cotan_rust_shadows", .kind = CT_RUST_SHADOWS},
    {"__enzyme_fwddiff", CT_ENZYME_REQUEST, CT_FORWARD},
    {"__enzyme_autodiff", CT_ENZYME_REQUEST, CT_REVERSE},
    {"__enzyme_augmentfwd", CT_ENZYME_REQUEST, CT_REVERSE_BEGIN},
    {"__enzyme_reverse", CT_ENZYME_REQUEST, CT_REVERSE_END},
    {"__enzyme_augmentsize", .kind = CT_ENZYME_TAPE_SIZE},
    {"__enzyme_virtualreverse", .kind = CT_ENZYME_HINT},
    {"__enzyme_iter", .kind = CT_ENZYME_ITERATIONS},
    {"__enzyme_ignore_derivatives", .kind = CT_ENZYME_STOP},
    {"__enzyme_integer", .kind = CT_ENZYME_HINT},
    {"__enzyme_float", .kind = CT_ENZYME_HINT},
    {"__enzyme_double", .kind = CT_ENZYME_HINT},
    {"__enzyme_pointer", .kind = CT_ENZYME_HINT},
    {"__enzyme_nofree", .kind = CT_ENZYME_HINT},
    {"__enzyme_", .kind = CT_ENZYME_UNKNOWN},
};

// A closed list, since enzyme_rate may well be a number of the user's.
static const char *const enzyme_words[] = {
    "const",
    "dup",
    "dupnoneed",
    "dupv",
    "dupnoneedv",
    "out",
    "width",
    "tape",
    "allocated",
    "primal_return",
    "const_return",
    "noret",
    "runtime_activity",
    "strong_zero",
    "dup_return",
    "active_return",
    "nofree",
    "interleave",
    "byref",
    "not_overwritten",
    "inactive_rand",
    "outnoneed",
    "vector",
    "scalar",
    "buffer",
};

ct_marker ct_marker_of_function(LLVMValueRef function) {
  const char *name = ct_name_of(function);
  for (size_t i = 0; i < CT_COUNT(markers); i++) {
    const char *at = strstr(name, markers[i].name);
    if (at && (at == name || LLVMIsDeclaration(function))) return markers[i];
  }
  return (ct_marker){0};
}

bool ct_is_sanitizer_check(LLVMValueRef user) {
  static const char mark[] = "nosanitize";
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(user));
  return LLVMIsAInstruction(user) &&
         LLVMGetMetadata(user, LLVMGetMDKindIDInContext(context, mark, sizeof mark - 1));
}

ct_marker ct_marker_of_call(LLVMValueRef value) {
  if (!ct_is_call(value) || !LLVMIsAFunction(LLVMGetCalledValue(value))) return (ct_marker){0};
  return ct_marker_of_function(LLVMGetCalledValue(value));
}

static const char *word_of_global(LLVMValueRef global) {
  static const char prefix[] = "enzyme_";
  const char *name = ct_name_of(global), *at = strstr(name, prefix);
  if (!at) return NULL;
  bool is_mangled = !strncmp(name, "_Z", 2) && isdigit((unsigned char)at[-1]);
  if (at != name && !is_mangled) return NULL;
  at += strlen(prefix);
  size_t length = strcspn(at, is_mangled ? "E." : ".");
  for (size_t i = 0; i < CT_COUNT(enzyme_words); i++)
    if (strlen(enzyme_words[i]) == length && !strncmp(at, enzyme_words[i], length))
      return enzyme_words[i];
  return NULL;
}

const char *ct_enzyme_word(LLVMValueRef value) {
  while (LLVMIsACastInst(value)) value = LLVMGetOperand(value, 0);
  if (LLVMIsALoadInst(value)) value = LLVMGetOperand(value, 0);
  return LLVMIsAGlobalVariable(value) ? word_of_global(value) : NULL;
}

ct_llvm_values ct_calls_of(ct_reader *r, LLVMValueRef callee) {
  ct_llvm_values calls = {0};
  for (LLVMUseRef use = LLVMGetFirstUse(callee); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (ct_is_call(user) && LLVMGetOperandUse(user, LLVMGetNumOperands(user) - 1) == use)
      CT_PUSH(r->arena, &calls, user);
  }
  return calls;
}

// The C API cannot take an edge out of a phi, so each is built anew.
static void forget_edge(ct_reader *r, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
  for (LLVMValueRef old = LLVMGetFirstInstruction(to), next; LLVMIsAPHINode(old); old = next) {
    next = LLVMGetNextInstruction(old);
    LLVMValueRef phi = LLVMGetPoison(LLVMTypeOf(old));
    LLVMPositionBuilderBefore(r->builder, old);
    if (LLVMCountIncoming(old) > 1) phi = LLVMBuildPhi(r->builder, LLVMTypeOf(old), "");
    for (unsigned i = 0; i < LLVMCountIncoming(old); i++) {
      LLVMValueRef value = LLVMGetIncomingValue(old, i);
      LLVMBasicBlockRef block = LLVMGetIncomingBlock(old, i);
      if (block != from) LLVMAddIncoming(phi, &value, &block, 1);
    }
    LLVMReplaceAllUsesWith(old, phi);
    LLVMInstructionEraseFromParent(old);
  }
}

void ct_replace_call(ct_reader *r, LLVMValueRef call, LLVMValueRef value) {
  if (LLVMGetFirstUse(call))
    LLVMReplaceAllUsesWith(call, value ? value : LLVMConstNull(LLVMTypeOf(call)));
  if (LLVMIsAInvokeInst(call)) {
    LLVMPositionBuilderBefore(r->builder, call);
    LLVMBuildBr(r->builder, LLVMGetNormalDest(call));
    forget_edge(r, LLVMGetInstructionParent(call), LLVMGetUnwindDest(call));
  }
  LLVMInstructionEraseFromParent(call);
}

LLVMAttributeRef ct_abi_attribute(LLVMValueRef model, int position, const char *name) {
  unsigned kind = ct_attribute_kind(name);
  unsigned index = (unsigned)(position + 1);
  return LLVMIsAFunction(model) ? LLVMGetEnumAttributeAtIndex(model, index, kind)
                                : LLVMGetCallSiteEnumAttribute(model, index, kind);
}

LLVMTypeRef ct_abi_type(LLVMValueRef model, unsigned position, const char *name) {
  LLVMAttributeRef attribute = ct_abi_attribute(model, (int)position, name);
  return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}
