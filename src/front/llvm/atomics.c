// atomics.c: the atomic instructions of a worker, once LLVM has simplified it.
// Where they only add, their order does not matter, and those on floats become accumulations. If
// any looks at the memory, all become critical sections, and those that may hold floats plain code.
#include "front/llvm/parallel.h"

// The guard of a C++ static orders nothing that a derivative passes through.
bool ct_is_atomic(LLVMValueRef instruction) {
  LLVMValueRef i = instruction;
  if (LLVMIsAAtomicRMWInst(i) || LLVMIsAAtomicCmpXchgInst(i)) return true;
  if (!LLVMIsALoadInst(i) && !LLVMIsAStoreInst(i)) return false;
  return LLVMGetOrdering(i) != LLVMAtomicOrderingNotAtomic &&
         !ct_has_prefix(ct_name_of(LLVMGetOperand(i, 0)), "_ZGV");
}

static LLVMTypeKind kind_of(LLVMValueRef v) { return LLVMGetTypeKind(LLVMTypeOf(v)); }

static bool is_blind(LLVMValueRef atomic) {
  if (!LLVMIsAAtomicRMWInst(atomic) || LLVMGetFirstUse(atomic)) return false;
  LLVMAtomicRMWBinOp how = LLVMGetAtomicRMWBinOp(atomic);
  if (kind_of(atomic) == LLVMIntegerTypeKind) return how != LLVMAtomicRMWBinOpXchg;
  return (how == LLVMAtomicRMWBinOpFAdd || how == LLVMAtomicRMWBinOpFSub) &&
         (kind_of(atomic) == LLVMFloatTypeKind || kind_of(atomic) == LLVMDoubleTypeKind);
}

static LLVMValueRef call_named(const ct_llvm_job *job, LLVMBuilderRef b, const char *name,
                               LLVMValueRef *arguments, unsigned count) {
  LLVMValueRef callee = LLVMGetNamedFunction(job->work, name);
  return LLVMBuildCall2(b, LLVMGlobalGetValueType(callee), callee, arguments, count, "");
}

static void replace(LLVMValueRef atomic, LLVMValueRef result) {
  if (result) LLVMReplaceAllUsesWith(atomic, result);
  LLVMInstructionEraseFromParent(atomic);
}

static void accumulate(const ct_llvm_job *job, LLVMBuilderRef b, LLVMValueRef atomic) {
  LLVMValueRef arguments[] = {LLVMGetOperand(atomic, 0), LLVMGetOperand(atomic, 1)};
  if (LLVMGetAtomicRMWBinOp(atomic) == LLVMAtomicRMWBinOpFSub)
    arguments[1] = LLVMBuildFNeg(b, arguments[1], "");
  call_named(job, b, kind_of(atomic) == LLVMFloatTypeKind ? CT_ADDS "f32" : CT_ADDS "f64",
             arguments, 2);
  replace(atomic, NULL);
}

// Those on integers stay as they are.
static void update(LLVMBuilderRef b, LLVMValueRef atomic) {
  LLVMAtomicRMWBinOp how = LLVMGetAtomicRMWBinOp(atomic);
  if (kind_of(atomic) == LLVMIntegerTypeKind && how != LLVMAtomicRMWBinOpXchg) return;
  LLVMValueRef address = LLVMGetOperand(atomic, 0);
  LLVMValueRef x[] = {LLVMBuildLoad2(b, LLVMTypeOf(atomic), address, ""),
                      LLVMGetOperand(atomic, 1)};
  LLVMValueRef fresh = NULL;
  switch (how) {
    case LLVMAtomicRMWBinOpXchg: fresh = x[1]; break;
    case LLVMAtomicRMWBinOpFAdd: fresh = LLVMBuildFAdd(b, x[0], x[1], ""); break;
    case LLVMAtomicRMWBinOpFSub: fresh = LLVMBuildFSub(b, x[0], x[1], ""); break;
    case LLVMAtomicRMWBinOpFMax: fresh = ct_call_overloaded(b, "llvm.maxnum", x, 2); break;
    case LLVMAtomicRMWBinOpFMin: fresh = ct_call_overloaded(b, "llvm.minnum", x, 2); break;
    default: return;
  }
  LLVMBuildStore(b, fresh, address);
  replace(atomic, x[0]);
}

static bool is_found_by(LLVMValueRef value, LLVMValueRef exchange) {
  if (LLVMIsABitCastInst(value)) value = LLVMGetOperand(value, 0);
  return LLVMIsAExtractValueInst(value) && LLVMGetOperand(value, 0) == exchange;
}

// The load ahead of a loop that tries again with what it found, and writes nothing else; or null.
static LLVMValueRef first_try(LLVMValueRef exchange) {
  LLVMValueRef phi = LLVMGetOperand(exchange, 1);
  if (LLVMIsABitCastInst(phi)) phi = LLVMGetOperand(phi, 0);
  if (!LLVMIsAPHINode(phi) || LLVMCountIncoming(phi) != 2 ||
      LLVMGetInstructionParent(phi) != LLVMGetInstructionParent(exchange))
    return NULL;
  unsigned again = is_found_by(LLVMGetIncomingValue(phi, 1), exchange);
  LLVMValueRef load = LLVMGetIncomingValue(phi, !again);
  if (LLVMIsABitCastInst(load)) load = LLVMGetOperand(load, 0);
  if (!is_found_by(LLVMGetIncomingValue(phi, again), exchange) || !LLVMIsALoadInst(load) ||
      LLVMGetOperand(load, 0) != LLVMGetOperand(exchange, 0) ||
      LLVMGetInstructionParent(load) != LLVMGetIncomingBlock(phi, !again))
    return NULL;
  for (LLVMValueRef i = LLVMGetNextInstruction(load); i; i = LLVMGetNextInstruction(i))
    if (ct_llvm_may_write(i) && !ct_llvm_calls(i, CT_AWAITS)) return NULL;
  for (LLVMValueRef i = phi; i != exchange; i = LLVMGetNextInstruction(i))
    if (ct_llvm_may_write(i) && !ct_llvm_calls(i, CT_AWAITS)) return NULL;
  return load;
}

// A member keeps its turn, so its first try succeeds.
static void exchange(LLVMBuilderRef b, LLVMValueRef atomic) {
  LLVMValueRef address = LLVMGetOperand(atomic, 0), old = LLVMGetOperand(atomic, 1);
  LLVMValueRef fresh = LLVMGetOperand(atomic, 2);
  LLVMValueRef succeeds = LLVMConstAllOnes(LLVMStructGetTypeAtIndex(LLVMTypeOf(atomic), 1));
  if (!first_try(atomic)) {
    old = LLVMBuildLoad2(b, LLVMTypeOf(old), address, "");
    succeeds = LLVMBuildICmp(b, LLVMIntEQ, old, LLVMGetOperand(atomic, 1), "");
    fresh = LLVMBuildSelect(b, succeeds, fresh, old, "");
  }
  LLVMBuildStore(b, fresh, address);
  LLVMValueRef result = LLVMBuildInsertValue(b, LLVMGetPoison(LLVMTypeOf(atomic)), old, 0, "");
  replace(atomic, LLVMBuildInsertValue(b, result, succeeds, 1, ""));
}

static void await(const ct_llvm_job *job, LLVMBuilderRef b, bool enters) {
  LLVMValueRef flag =
      LLVMConstInt(LLVMInt32TypeInContext(LLVMGetModuleContext(job->work)), enters, false);
  call_named(job, b, CT_AWAITS, &flag, 1);
}

static void put_in_order(const ct_llvm_job *job, LLVMBuilderRef b, LLVMValueRef atomic) {
  LLVMValueRef next = LLVMGetNextInstruction(atomic);
  await(job, b, true);
  if (LLVMIsAAtomicRMWInst(atomic)) update(b, atomic);
  else if (LLVMIsAAtomicCmpXchgInst(atomic)) exchange(b, atomic);
  else LLVMSetOrdering(atomic, LLVMAtomicOrderingNotAtomic);
  LLVMPositionBuilderBefore(b, next);
  await(job, b, false);
}

// Loads come first, since an exchange asks whether anything writes after one.
void ct_lower_atomics(const ct_llvm_job *job, LLVMValueRef worker) {
  ct_llvm_values all = ct_instructions_of(job->arena, worker), atomics = {0};
  bool only_adds = true;
  for (int are_loads = 1; are_loads >= 0; are_loads--) {
    CT_EACH(i, all) {
      if (!ct_is_atomic(all.items[i]) || (LLVMIsALoadInst(all.items[i]) != NULL) != are_loads)
        continue;
      CT_PUSH(job->arena, &atomics, all.items[i]);
      only_adds &= is_blind(all.items[i]);
    }
  }
  LLVMBuilderRef b = LLVMCreateBuilderInContext(LLVMGetModuleContext(job->work));
  CT_EACH(i, atomics) {
    LLVMValueRef atomic = atomics.items[i];
    if (only_adds && kind_of(atomic) == LLVMIntegerTypeKind) continue;
    LLVMPositionBuilderBefore(b, atomic);
    call_named(job, b, CT_EXCLUDES, NULL, 0);
    if (only_adds) accumulate(job, b, atomic);
    else put_in_order(job, b, atomic);
  }
  LLVMDisposeBuilder(b);
}
