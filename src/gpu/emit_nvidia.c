// emit_nvidia.c: the ops of kernels as intrinsics of NVPTX.
#include "gpu/emit.h"

static void describe(ct_emitter *e, const ct_gpu *gpu, unsigned registers) {
  const unsigned *block = e->current.func->gpu.block;
  LLVMValueRef function = e->current.function;
  LLVMAddTargetDependentFunctionAttr(function, "target-cpu", gpu->chip);
  if (block[0])
    LLVMAddTargetDependentFunctionAttr(
        function, "nvvm.reqntid", ct_format(e->arena, "%u,%u,%u", block[0], block[1], block[2]));
  if (registers)
    LLVMAddTargetDependentFunctionAttr(function, "nvvm.maxnreg",
                                       ct_format(e->arena, "%u", registers));
}

// The instruction looks at five bits of n alone.
static LLVMValueRef shuffle(ct_emitter *e, ct_lane_mode mode, LLVMValueRef word, LLVMValueRef n) {
  static const char *const names[] = {
      [CT_LANE_XOR] = "bfly", [CT_LANE_UP] = "up", [CT_LANE_DOWN] = "down", [CT_LANE_AT] = "idx"};
  LLVMValueRef args[] = {ct_word32(e, -1), word, n, ct_word32(e, mode == CT_LANE_UP ? 0 : 31)};
  const char *name = ct_format(e->arena, "llvm.nvvm.shfl.sync.%s.i32", names[mode]);
  LLVMValueRef other = ct_call_intrinsic(e, name, NULL, CT_COUNT(args), args);
  LLVMValueRef is_near = LLVMBuildICmp(e->builder, LLVMIntULT, n, ct_word32(e, 32), "");
  return LLVMBuildSelect(e->builder, is_near, other, word, "");
}

static LLVMValueRef special_register(ct_emitter *e, const ct_op *op, const char *name) {
  name = ct_format(e->arena, "llvm.nvvm.read.ptx.sreg.%s.%c", name, "xyz"[op->imm]);
  return ct_call_intrinsic(e, name, NULL, 0, NULL);
}

// Only copies of 16 bytes can pass the first cache by.
static LLVMValueRef async_copy(ct_emitter *e, const ct_op *op) {
  bool is_whole = ct_is_int(ct_operand(op, 2), op->imm);
  LLVMValueRef args[] = {ct_in_space(e, ct_emitted_operand(e, op, 0), CT_SHARED_SPACE), NULL,
                         ct_emitted_operand(e, op, 2)};
  args[1] = ct_in_space(e, ct_emitted_operand(e, op, 1), CT_GLOBAL_SPACE);
  if (!is_whole) args[1] = LLVMBuildFreeze(e->builder, args[1], "");  // unused, it may be poison
  const char *name = ct_format(e->arena, "llvm.nvvm.cp.async.%s.shared.global.%d%s",
                               op->imm == 16 ? "cg" : "ca", (int)op->imm, is_whole ? "" : ".s");
  return ct_call_intrinsic(e, name, NULL, is_whole ? 2 : 3, args);
}

static LLVMValueRef load_matrices(ct_emitter *e, const ct_op *op) {
  LLVMValueRef row = ct_in_space(e, ct_emitted_operand(e, op, 0), CT_SHARED_SPACE);
  const char *name = ct_format(e->arena, "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x%zu%s.b16",
                               op->results.len, op->imm ? ".trans" : "");
  return ct_call_intrinsic(e, name, LLVMTypeOf(row), 1, &row);
}

static LLVMValueRef multiply_matrices(ct_emitter *e, const ct_op *op) {
  bool is_half = op->imm == CT_MMA_F16, has_half_sums = op->results.len == 2;
  int depth = (op->imm == CT_MMA_TF32 ? 8 : 16) / (ct_mma_factors(op) == 3 ? 2 : 1);
  const char *types = op->imm == CT_MMA_TF32 ? "tf32" : "bf16";
  if (is_half) types = has_half_sums ? "f16.f16" : "f32.f32";
  ct_llvm_values args = ct_emitted_list(e, &op->operands, 0);
  LLVMTypeRef pair = LLVMVectorType(ct_emit_type(e, &ct_f16), 2);
  for (size_t i = 0; is_half && i < (has_half_sums ? args.len : ct_mma_factors(op)); i++)
    args.items[i] = LLVMBuildBitCast(e->builder, args.items[i], pair, "");
  const char *name = ct_format(e->arena, "llvm.nvvm.mma.m16n8k%d.row.col.%s", depth, types);
  return ct_call_intrinsic(e, name, NULL, args.len, args.items);
}

// ptxas sees through any move. What it cannot know is that the launch's shared memory is under 2
// GB.
static LLVMValueRef pin(ct_emitter *e, const ct_op *op) {
  if (op->operands.len == 1) return ct_through_assembly(e, op, "mov.b32 $0, $1;", "=r,r");
  return ct_through_assembly(
      e, op,
      "{ .reg .b32 zero; mov.u32 zero, %dynamic_smem_size; "
      "shr.u32 zero, zero, 31; and.b32 zero, zero, $2; xor.b32 $0, $1, zero; }",
      "=r,r,r");
}

static LLVMValueRef call_for(ct_emitter *e, const ct_op *op) {
  LLVMValueRef count = ct_word32(e, op->code == CT_OP_WAIT && op->imm > 0 ? op->imm : 0);
  switch (op->code) {
    case CT_OP_THREAD_ID: return special_register(e, op, "tid");
    case CT_OP_BLOCK_ID: return special_register(e, op, "ctaid");
    case CT_OP_BLOCK_DIM: return special_register(e, op, "ntid");
    case CT_OP_GRID_DIM: return special_register(e, op, "nctaid");
    case CT_OP_BARRIER:
      return ct_call_intrinsic(e, "llvm.nvvm.barrier.cta.sync.aligned.all", NULL, 1, &count);
    case CT_OP_ASYNC_COPY: return async_copy(e, op);
    case CT_OP_COMMIT:
      return ct_call_intrinsic(e, "llvm.nvvm.cp.async.commit.group", NULL, 0, NULL);
    case CT_OP_WAIT: return ct_call_intrinsic(e, "llvm.nvvm.cp.async.wait.group", NULL, 1, &count);
    case CT_OP_LDMATRIX: return load_matrices(e, op);
    case CT_OP_MMA: return multiply_matrices(e, op);
    case CT_OP_PIN: return pin(e, op);
    default: return NULL;  // PTX has no fence for its scheduler
  }
}

static void emit(ct_emitter *e, const ct_op *op) {
  LLVMValueRef call = call_for(e, op);
  if (call) ct_give_results(e, op, call);
}

const ct_vendor ct_nvidia = {LLVMPTXKernelCallConv, "device", describe, shuffle, emit};
