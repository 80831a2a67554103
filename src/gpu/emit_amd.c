// emit_amd.c: the ops of kernels as intrinsics of AMDGPU.
#include <llvm-c/Target.h>
#include <string.h>

#include "gpu/draft.h"
#include "gpu/emit.h"
#include "gpu/pressure.h"

// Where the hidden arguments have the sizes of the grid, as i32, and of a block, as i16.
enum { GRID_SIZES = 0, BLOCK_SIZES = 12 };

// Accumulators count against the same limit, which is then told in halves.
static void describe(ct_emitter *e, const ct_gpu *gpu, unsigned registers) {
  const unsigned *block = e->current.func->gpu.block, threads = block[0] * block[1] * block[2];
  LLVMValueRef function = e->current.function;
  LLVMAddTargetDependentFunctionAttr(function, "target-cpu", gpu->chip);
  LLVMAddTargetDependentFunctionAttr(function, "uniform-work-group-size", "true");
  LLVMAddTargetDependentFunctionAttr(
      function, "amdgpu-flat-work-group-size",
      ct_format(e->arena, "%u,%u", threads ? threads : 1, threads ? threads : CT_MAX_THREADS));
  LLVMSetVisibility(function, LLVMProtectedVisibility);
  if (gpu->accumulators == CT_POOLED_ACCUMULATORS) registers /= 2;
  if (registers)
    LLVMAddTargetDependentFunctionAttr(function, "amdgpu-num-vgpr",
                                       ct_format(e->arena, "%u", registers));
}

static unsigned wave_size(const ct_emitter *e) { return ct_warp_size(e->module->options.gpu.chip); }

static LLVMValueRef own_lane(ct_emitter *e) {
  LLVMValueRef args[] = {ct_word32(e, -1), ct_word32(e, 0)};
  args[1] = ct_call_intrinsic(e, "llvm.amdgcn.mbcnt.lo", NULL, 2, args);
  return wave_size(e) == 32 ? args[1] : ct_call_intrinsic(e, "llvm.amdgcn.mbcnt.hi", NULL, 2, args);
}

static LLVMValueRef shuffle(ct_emitter *e, ct_lane_mode mode, LLVMValueRef word, LLVMValueRef n) {
  static const LLVMOpcode codes[] = {
      [CT_LANE_XOR] = LLVMXor, [CT_LANE_UP] = LLVMSub, [CT_LANE_DOWN] = LLVMAdd};
  LLVMBuilderRef b = e->builder;
  LLVMValueRef own = own_lane(e);
  LLVMValueRef other = mode == CT_LANE_AT ? n : LLVMBuildBinOp(b, codes[mode], own, n, "");
  LLVMValueRef exists = LLVMBuildICmp(b, LLVMIntULT, other, ct_word32(e, wave_size(e)), "");
  other = LLVMBuildSelect(b, exists, other, own, "");
  LLVMValueRef args[] = {LLVMBuildShl(b, other, ct_word32(e, 2), ""), word};
  return ct_call_intrinsic(e, "llvm.amdgcn.ds.bpermute", NULL, 2, args);
}

static LLVMValueRef id_of(ct_emitter *e, const ct_op *op, const char *what) {
  const char *name = ct_format(e->arena, "llvm.amdgcn.%s.id.%c", what, "xyz"[op->imm]);
  return ct_call_intrinsic(e, name, NULL, 0, NULL);
}

static LLVMValueRef hidden_size(ct_emitter *e, const ct_op *op, int64_t first,
                                const ct_type *type) {
  LLVMValueRef hidden = ct_call_intrinsic(e, "llvm.amdgcn.implicitarg.ptr", NULL, 0, NULL);
  LLVMValueRef offset = ct_word32(e, first + (op->imm * type->size));
  LLVMValueRef address = LLVMBuildGEP2(e->builder, ct_emit_type(e, &ct_i8), hidden, &offset, 1, "");
  LLVMValueRef size = LLVMBuildLoad2(e->builder, ct_emit_type(e, type), address, "");
  return LLVMBuildZExtOrBitCast(e->builder, size, ct_emit_type(e, &ct_i32), "");
}

// The instruction only makes threads wait. The fences order their memory.
static LLVMValueRef barrier(ct_emitter *e) {
  unsigned scope = LLVMGetSyncScopeID(e->context, "workgroup", strlen("workgroup"));
  LLVMBuildFenceSyncScope(e->builder, LLVMAtomicOrderingRelease, scope, "");
  ct_call_intrinsic(e, "llvm.amdgcn.s.barrier", NULL, 0, NULL);
  return LLVMBuildFenceSyncScope(e->builder, LLVMAtomicOrderingAcquire, scope, "");
}

// Arguments lie one after the other, each at its own alignment.
static int64_t place_of(const ct_emitter *e, const ct_value *argument) {
  LLVMTargetDataRef layout = LLVMGetModuleDataLayout(e->target);
  unsigned long long end = 0, start = 0;
  for (unsigned i = 0; i <= argument->index; i++) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(e->current.function, i));
    unsigned align = LLVMABIAlignmentOfType(layout, type);
    start = (end + align - 1) / align * align;
    end = start + LLVMABISizeOfType(layout, type);
  }
  return (int64_t)start;
}

// LLVM takes it for the same zero only between two fences, where it can then join the loads.
static LLVMValueRef hidden_zero(ct_emitter *e, const ct_op *pin) {
  const ct_op *fence = pin->prev;
  while (fence && fence->code != CT_OP_FENCE) fence = fence->prev;
  const char *text = ct_format(e->arena, "; %d", fence ? (int)fence->imm : 0);
  LLVMValueRef zero =
      ct_assemble_word(e, pin, ct_word32(e, 0), text, pin->operands.len > 1 ? "=s,0,r" : "=s,0");
  return ct_call_intrinsic(e, "llvm.amdgcn.readfirstlane", LLVMTypeOf(zero), 1, &zero);
}

static LLVMValueRef reload(ct_emitter *e, const ct_op *pin) {
  LLVMValueRef address = ct_call_intrinsic(e, "llvm.amdgcn.kernarg.segment.ptr", NULL, 0, NULL);
  LLVMValueRef offsets[] = {
      LLVMBuildZExt(e->builder, hidden_zero(e, pin), ct_emit_type(e, &ct_i64), ""),
      ct_word32(e, place_of(e, ct_operand(pin, 0)))};
  for (size_t i = 0; i < CT_COUNT(offsets); i++)
    address = LLVMBuildGEP2(e->builder, ct_emit_type(e, &ct_i8), address, &offsets[i], 1, "");
  return LLVMBuildLoad2(e->builder, ct_emit_type(e, ct_result(pin)->type), address, "");
}

static LLVMValueRef pin(ct_emitter *e, const ct_op *op) {
  if (ct_is_reload(ct_gpu_of(e->module), op)) return reload(e, op);
  return ct_through_assembly(e, op, "", op->operands.len > 1 ? "=v,0,r" : "=v,0");
}

static LLVMValueRef call_for(ct_emitter *e, const ct_op *op) {
  LLVMValueRef nothing_crosses = ct_word32(e, 0);
  switch (op->code) {
    case CT_OP_THREAD_ID: return id_of(e, op, "workitem");
    case CT_OP_BLOCK_ID: return id_of(e, op, "workgroup");
    case CT_OP_BLOCK_DIM: return hidden_size(e, op, BLOCK_SIZES, &ct_i16);
    case CT_OP_GRID_DIM: return hidden_size(e, op, GRID_SIZES, &ct_i32);
    case CT_OP_BARRIER: return barrier(e);
    case CT_OP_PIN: return pin(e, op);
    case CT_OP_FENCE:
      return ct_call_intrinsic(e, "llvm.amdgcn.sched.barrier", NULL, 1, &nothing_crosses);
    default: return NULL;  // no copy is ever in flight
  }
}

static void emit(ct_emitter *e, const ct_op *op) {
  LLVMValueRef call = call_for(e, op);
  if (call) ct_give_results(e, op, call);
}

const ct_vendor ct_amd = {LLVMAMDGPUKERNELCallConv, "agent", describe, shuffle, emit};
