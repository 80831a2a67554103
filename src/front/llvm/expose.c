// expose.c: making the function and the markers of each request visible as SSA values.
// It inlines wrappers and runs SROA, which neither folds floats nor merges calls.
#include <llvm-c/Error.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

#include "front/llvm/bridge.h"
#include "front/llvm/reader.h"

enum { MAX_WRAPPERS = 8, MAX_ROUNDS = 128, MAX_MARKER_DEPTH = 3, MAX_STEPS = 16 };

static LLVMValueRef function_of(LLVMValueRef instruction) {
  return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

// The local variable in which clang puts an argument together again.
static LLVMValueRef home_of(LLVMValueRef parameter) {
  LLVMUseRef use = LLVMGetFirstUse(parameter);
  if (!use || LLVMGetNextUse(use) || !LLVMIsAStoreInst(LLVMGetUser(use))) return NULL;
  LLVMValueRef address = LLVMGetOperand(LLVMGetUser(use), 1);
  while (LLVMIsAGetElementPtrInst(address)) address = LLVMGetOperand(address, 0);
  return LLVMIsAAllocaInst(address);
}

// A literal struct is the ABI's own, and hides the user's fields.
static bool may_hold_floats(LLVMTypeRef type) {
  if (LLVMGetTypeKind(type) == LLVMStructTypeKind && LLVMIsLiteralStruct(type)) return true;
  return ct_count_leaves(type, ct_leaf_is_float) > 0;
}

const ct_param_piece *ct_param_pieces(ct_reader *r, LLVMValueRef function) {
  ct_param_piece *pieces = ct_map_get(&r->pieces, (uintptr_t)function);
  if (pieces) return pieces;
  pieces = CT_NEW_ARRAY(r->arena, ct_param_piece, LLVMCountParams(function) + 1);
  LLVMValueRef previous = NULL;
  for (unsigned i = 0; i < LLVMCountParams(function); i++) {
    LLVMValueRef home = home_of(LLVMGetParam(function, i));
    pieces[i].continues = home && home == previous;
    pieces[i].packs_floats = home && may_hold_floats(LLVMGetAllocatedType(home));
    previous = home;
  }
  ct_map_put(r->arena, &r->pieces, (uintptr_t)function, pieces);
  return pieces;
}

// What a function returns, if that is one constant. Lambdas convert so.
static LLVMValueRef constant_returned(LLVMValueRef function) {
  if (!LLVMIsAFunction(function) || LLVMGetLinkage(function) == LLVMWeakAnyLinkage) return NULL;
  LLVMValueRef found = NULL;
  for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b)) {
    LLVMValueRef last = LLVMGetBasicBlockTerminator(b);
    if (!LLVMIsAReturnInst(last)) continue;
    if (found || !LLVMGetNumOperands(last)) return NULL;
    found = LLVMGetOperand(last, 0);
  }
  return LLVMIsAConstant(found);
}

static LLVMValueRef same_value(LLVMValueRef value) {
  if (LLVMIsAGlobalAlias(value)) return LLVMAliasGetAliasee(value);
  if (LLVMIsAConstantStruct(value) || LLVMIsAConstantArray(value)) return LLVMGetOperand(value, 0);
  if (ct_is_call(value)) return constant_returned(LLVMGetCalledValue(value));
  if (!LLVMIsALoadInst(value)) return NULL;
  LLVMValueRef global = LLVMIsAGlobalVariable(LLVMGetOperand(value, 0));
  return global && LLVMIsGlobalConstant(global) ? LLVMGetInitializer(global) : NULL;
}

LLVMValueRef ct_resolve_function(LLVMValueRef value) {
  LLVMValueRef at = value;
  for (int step = 0; at && step < MAX_STEPS; step++, at = same_value(at))
    if (LLVMIsAFunction(at)) return at;
  return value;
}

static bool comes_from_parameter(LLVMValueRef value) {
  while (LLVMIsALoadInst(value) || LLVMIsACastInst(value) || LLVMIsAGetElementPtrInst(value))
    value = LLVMGetOperand(value, 0);
  return LLVMIsAArgument(value);
}

static bool receives_enzyme_word(ct_reader *r, LLVMValueRef function, int depth) {
  ct_llvm_values calls = ct_calls_of(r, function);
  CT_EACH(i, calls) {
    for (unsigned k = 0; k < LLVMGetNumArgOperands(calls.items[i]); k++)
      if (ct_enzyme_word(LLVMGetOperand(calls.items[i], k))) return true;
    if (depth && receives_enzyme_word(r, function_of(calls.items[i]), depth - 1)) return true;
  }
  return false;
}

static bool needs_its_caller(ct_reader *r, LLVMValueRef call) {
  ct_marker_kind kind = ct_marker_of_call(call).kind;
  if (kind != CT_COTAN_REQUEST && kind != CT_ENZYME_REQUEST) return false;
  unsigned position = ct_abi_type(call, 0, "sret") != NULL;
  if (position >= LLVMGetNumArgOperands(call)) return false;
  if (comes_from_parameter(LLVMGetOperand(call, position))) return true;
  return kind == CT_ENZYME_REQUEST && receives_enzyme_word(r, function_of(call), MAX_MARKER_DEPTH);
}

static bool has(LLVMValueRef function, const char *attribute) {
  return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                     ct_attribute_kind(attribute));
}

// One that must be inlined is followed further, since it is not recursive.
static bool is_wrapper(ct_reader *r, LLVMValueRef function, int round) {
  CT_EACH(i, r->out->rules) {
    const ct_llvm_rule *rule = &r->out->rules.items[i];
    if (function == rule->subject || function == rule->forward || function == rule->augmented ||
        function == rule->reverse)
      return false;
  }
  if (has(function, "alwaysinline")) return round < MAX_ROUNDS;
  if (round >= MAX_WRAPPERS) return false;
  for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
    for (LLVMValueRef v = LLVMGetFirstInstruction(b); v; v = LLVMGetNextInstruction(v))
      if (needs_its_caller(r, v)) return true;
  return false;
}

static bool is_discardable(LLVMValueRef function) {
  LLVMLinkage linkage = LLVMGetLinkage(function);
  return linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage ||
         linkage == LLVMLinkOnceODRLinkage || linkage == LLVMAvailableExternallyLinkage;
}

static bool dissolve(ct_reader *r, LLVMValueRef wrapper) {
  ct_llvm_values calls = ct_calls_of(r, wrapper);
  bool changed = false;
  CT_EACH(i, calls) {
    LLVMValueRef call = calls.items[i];
    bool fits = LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(wrapper);
    if (fits && function_of(call) != wrapper) changed |= ct_llvm_inline(call);
  }
  ct_llvm_drop_dead_constants(wrapper);
  if (!LLVMGetFirstUse(wrapper) && is_discardable(wrapper)) {
    LLVMDeleteFunction(wrapper);
    return true;
  }
  return changed;
}

static bool only_checks_address(LLVMValueRef user) {
  bool looks = LLVMIsAPtrToIntInst(user) || LLVMIsAICmpInst(user) || LLVMIsAIntrinsicInst(user);
  return looks && ct_is_sanitizer_check(user);
}

// A sanitizer's checks keep a local in memory. They pass as well on a spare one of the same kind.
static bool divert_checks(ct_reader *r, LLVMValueRef local) {
  ct_llvm_values checks = {0};
  bool has_other_use = false;
  for (LLVMUseRef use = LLVMGetFirstUse(local); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (only_checks_address(user) && LLVMGetOperand(user, 0) == local)
      CT_PUSH(r->arena, &checks, user);
    else has_other_use = true;
  }
  if (!checks.len || !has_other_use) return false;
  LLVMValueRef spare = LLVMInstructionClone(local);
  LLVMPositionBuilderBefore(r->builder, local);
  LLVMInsertIntoBuilder(r->builder, spare);
  CT_EACH(i, checks) LLVMSetOperand(checks.items[i], 0, spare);
  return true;
}

static bool divert_all_checks(ct_reader *r, LLVMValueRef function) {
  bool changed = false;
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(function);
  for (LLVMValueRef v = LLVMGetFirstInstruction(entry); v; v = LLVMGetNextInstruction(v))
    if (LLVMIsAAllocaInst(v) && LLVMGetTypeKind(LLVMGetAllocatedType(v)) != LLVMArrayTypeKind)
      changed |= divert_checks(r, v);
  return changed;
}

static void promote_locals(ct_reader *r, LLVMValueRef function) {
  ct_param_pieces(r, function);  // SROA removes what they are read from
  if (has(function, "optnone")) {
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                   ct_attribute_kind("optnone"));
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                   ct_attribute_kind("noinline"));
  }
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  do {
    LLVMErrorRef error = LLVMRunPassesOnFunction(function, "sroa<preserve-cfg>", NULL, options);
    if (error) LLVMConsumeError(error);
  } while (divert_all_checks(r, function));
  LLVMDisposePassBuilderOptions(options);
}

static ct_llvm_values find_holders(ct_reader *r) {
  ct_map holds = {0};
  for (LLVMValueRef f = LLVMGetFirstFunction(r->module); f; f = LLVMGetNextFunction(f)) {
    if (!ct_marker_of_function(f).kind) continue;
    ct_llvm_values calls = ct_calls_of(r, f);
    CT_EACH(i, calls) ct_map_put(r->arena, &holds, (uintptr_t)function_of(calls.items[i]), f);
  }
  ct_llvm_values holders = {0};
  for (LLVMValueRef f = LLVMGetFirstFunction(r->module); f; f = LLVMGetNextFunction(f))
    if (ct_map_get(&holds, (uintptr_t)f)) CT_PUSH(r->arena, &holders, f);
  return holders;
}

ct_llvm_values ct_expose_requests(ct_reader *r) {
  for (int round = 0;; round++) {
    ct_llvm_values holders = find_holders(r);
    CT_EACH(i, holders) promote_locals(r, holders.items[i]);
    bool changed = false;
    CT_EACH(i, holders) {
      if (is_wrapper(r, holders.items[i], round)) changed |= dissolve(r, holders.items[i]);
    }
    if (!changed) return holders;
  }
}
