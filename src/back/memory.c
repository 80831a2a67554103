// memory.c: addresses, accesses, the stack and the tape.
#include "analysis/loops.h"
#include "back/emitter.h"

enum { DEFAULT_ALIGN = 16, VOLATILE_OPERAND = 3 };

static LLVMValueRef word(const ct_emitter *e, uint64_t value) {
  return LLVMConstInt(ct_emit_type(e, &ct_i64), value, false);
}

static LLVMTypeRef element_of_size(const ct_emitter *e, uint64_t size) {
  if (size <= 8 && !(size & (size - 1))) return LLVMIntTypeInContext(e->context, 8 * size);
  return LLVMArrayType2(ct_emit_type(e, &ct_i8), size);
}

static LLVMValueRef offset(ct_emitter *e, const ct_op *op, LLVMValueRef base, LLVMValueRef index) {
  if (!op->imm) return base;
  LLVMGEPNoWrapFlags flags = op->flags & CT_INBOUNDS ? LLVMGEPFlagInBounds : 0;
  if ((op->flags & CT_NUW) && op->imm > 0) flags |= LLVMGEPFlagNUW;
  // No LLVM type has a negative size, or one of 2^61 bytes.
  bool is_size = op->imm > 0 && op->imm <= UINT32_MAX;
  if (!is_size)
    index = (flags ? LLVMBuildNSWMul : LLVMBuildMul)(e->builder, index, word(e, op->imm), "");
  LLVMTypeRef element = element_of_size(e, is_size ? op->imm : 1);
  return LLVMBuildGEPWithNoWrapFlags(e->builder, element, base, &index, 1, "", flags);
}

static void keep_ordering(LLVMValueRef access, LLVMValueRef origin) {
  if (LLVMGetOrdering(origin) == LLVMAtomicOrderingNotAtomic) return;
  LLVMSetOrdering(access, LLVMGetOrdering(origin));
  LLVMSetAtomicSyncScopeID(access, LLVMGetAtomicSyncScopeID(origin));
  LLVMSetAlignment(access, LLVMGetAlignment(origin));
  LLVMSetVolatile(access, LLVMGetVolatile(origin));
}

static LLVMValueRef described(ct_emitter *e, const ct_op *op, LLVMValueRef access) {
  if (op->align) LLVMSetAlignment(access, op->align);
  LLVMSetVolatile(access, (op->flags & CT_VOLATILE) != 0);
  ct_mark_alias_set(e, access, op->group);
  if (op->code == CT_OP_ACCUMULATE || !op->origin ||
      LLVMGetInstructionOpcode(op->origin) != LLVMGetInstructionOpcode(access))
    return access;
  unsigned tbaa = ct_metadata_kind(e, "tbaa");
  LLVMSetMetadata(access, tbaa, LLVMGetMetadata(op->origin, tbaa));
  if (op->flags & CT_VOLATILE) keep_ordering(access, op->origin);
  return access;
}

static LLVMValueRef load(ct_emitter *e, const ct_op *op, LLVMValueRef address) {
  LLVMTypeRef type = ct_emit_type(e, ct_accessed_type(op));
  return described(e, op, LLVMBuildLoad2(e->builder, type, address, ""));
}

// LLVM 22 may vectorize a load under a condition, and then merge it into the select that follows,
// even across a store. A freeze keeps the two apart.
static LLVMValueRef kept_in_place(ct_emitter *e, const ct_op *op, LLVMValueRef address) {
  LLVMValueRef value = load(e, op, address);
  const ct_op *top = op;
  while (top->block->parent && top->block->parent->code == CT_OP_IF) top = top->block->parent;
  bool is_exposed = top->code == CT_OP_IF && top->block->parent && (ct_effects(top) & CT_WRITES) &&
                    !ct_has_loop(top->block);
  return is_exposed ? LLVMBuildFreeze(e->builder, value, "") : value;
}

static LLVMValueRef store(ct_emitter *e, const ct_op *op, LLVMValueRef value,
                          LLVMValueRef address) {
  if (op->code == CT_OP_ACCUMULATE)
    value = ct_licensed(LLVMBuildFAdd(e->builder, load(e, op, address), value, ""), op->flags);
  return described(e, op, LLVMBuildStore(e->builder, value, address));
}

// A copy touches two places, so one group cannot describe it.
static LLVMValueRef copy_or_fill(ct_emitter *e, const ct_op *op, const LLVMValueRef *x) {
  LLVMValueRef call;
  if (op->code == CT_OP_MEMCPY) call = LLVMBuildMemCpy(e->builder, x[0], 1, x[1], 1, x[2]);
  else if (op->code == CT_OP_MEMMOVE) call = LLVMBuildMemMove(e->builder, x[0], 1, x[1], 1, x[2]);
  else call = LLVMBuildMemSet(e->builder, x[0], x[1], x[2], 1);
  if (op->code == CT_OP_MEMSET) ct_mark_alias_set(e, call, op->group);
  if (op->flags & CT_VOLATILE)
    LLVMSetOperand(call, VOLATILE_OPERAND, LLVMConstAllOnes(ct_emit_type(e, &ct_i1)));
  return call;
}

// The user's `alloca(16)` in a loop gives fresh memory each time round, and so does a volatile one.
static bool was_dynamic(const ct_op *op) {
  if (op->flags & CT_VOLATILE) return true;
  if (!op->block->parent || !op->origin || !LLVMIsAAllocaInst(op->origin)) return false;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(op->origin);
  return block != LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(block));
}

LLVMValueRef ct_fixed_slot(ct_emitter *e, uint64_t bytes, unsigned align) {
  LLVMBuilderRef top = LLVMCreateBuilderInContext(e->context);
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(e->current.function);
  LLVMPositionBuilder(top, entry, LLVMGetFirstInstruction(entry));
  LLVMValueRef slot = LLVMBuildAlloca(top, LLVMArrayType2(ct_emit_type(e, &ct_i8), bytes), "");
  LLVMDisposeBuilder(top);
  LLVMSetAlignment(slot, align);
  return slot;
}

static LLVMValueRef reserve_stack(ct_emitter *e, const ct_op *op, LLVMValueRef bytes) {
  int64_t size;
  unsigned align = op->align ? op->align : DEFAULT_ALIGN;
  if (ct_int_value(ct_operand(op, 0), &size) && size >= 0 && !was_dynamic(op))
    return ct_fixed_slot(e, size, align);
  LLVMValueRef slot = LLVMBuildArrayAlloca(e->builder, ct_emit_type(e, &ct_i8), bytes, "");
  LLVMSetAlignment(slot, align);
  return slot;
}

// Released memory comes back with other types and groups. The fence costs no instruction, and keeps
// the accesses of its two lives apart once the run-time calls are inlined.
static LLVMValueRef release_tape(ct_emitter *e, LLVMValueRef mark) {
  ct_call_named(e, "cotan_tape_release", LLVMVoidTypeInContext(e->context), 1, &mark);
  return LLVMBuildFence(e->builder, LLVMAtomicOrderingSequentiallyConsistent, true, "");
}

static LLVMValueRef defer_free(ct_emitter *e, const ct_op *op, ct_llvm_values x) {
  LLVMValueRef args[] = {ct_emit_symbol(e, op->symbol), x.items[0], word(e, 0), word(e, 0)};
  for (size_t i = 1; i < x.len; i++)
    args[i + 1] = ct_coerce(e->builder, x.items[i], ct_emit_type(e, &ct_i64));
  return ct_call_named(e, "cotan_tape_defer", LLVMVoidTypeInContext(e->context), 4, args);
}

LLVMValueRef ct_emit_prefetch(ct_emitter *e, LLVMValueRef address, unsigned cache_level) {
  enum { READS = 0, NEAREST = 3, IS_DATA = 1 };
  LLVMTypeRef i32 = ct_emit_type(e, &ct_i32);
  LLVMValueRef args[] = {address, LLVMConstInt(i32, READS, false),
                         LLVMConstInt(i32, NEAREST + 1 - cache_level, false),
                         LLVMConstInt(i32, IS_DATA, false)};
  return ct_call_intrinsic(e, "llvm.prefetch", LLVMTypeOf(address), CT_COUNT(args), args);
}

LLVMValueRef ct_emit_memory(ct_emitter *e, const ct_op *op) {
  ct_llvm_values operands = ct_emitted_list(e, &op->operands, 0);
  LLVMValueRef *x = operands.items;
  LLVMTypeRef pointer = ct_emit_type(e, &ct_ptr);
  switch (op->code) {
    case CT_OP_OFFSET: return offset(e, op, x[0], x[1]);
    case CT_OP_LOAD: return kept_in_place(e, op, x[0]);
    case CT_OP_STORE:
    case CT_OP_ACCUMULATE: return store(e, op, x[0], x[1]);
    case CT_OP_PREFETCH: return ct_emit_prefetch(e, x[0], 2);
    case CT_OP_ALLOCA: return reserve_stack(e, op, x[0]);
    case CT_OP_STACK_SAVE: return ct_call_intrinsic(e, "llvm.stacksave", pointer, 0, NULL);
    case CT_OP_STACK_RESTORE: return ct_call_intrinsic(e, "llvm.stackrestore", pointer, 1, x);
    case CT_OP_TAPE_ALLOC:
      return ct_call_named(e, "cotan_tape_alloc", pointer, 2,
                           (LLVMValueRef[]){x[0], word(e, op->align ? op->align : DEFAULT_ALIGN)});
    case CT_OP_TAPE_MARK: return ct_call_named(e, "cotan_tape_mark", pointer, 0, NULL);
    case CT_OP_TAPE_RELEASE: return release_tape(e, x[0]);
    case CT_OP_FREE: return defer_free(e, op, operands);
    default: return copy_or_fill(e, op, x);
  }
}
