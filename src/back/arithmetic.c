// arithmetic.c: the ops that only compute. Each is an instruction, an intrinsic or a call to libm.
#include <string.h>

#include "back/emitter.h"
#include "base/text.h"

// clang-format off
static const unsigned instructions[CT_OP_COUNT] = {
    [CT_OP_ADDI] = LLVMAdd,          [CT_OP_SUBI] = LLVMSub,          [CT_OP_MULI] = LLVMMul,
    [CT_OP_DIVSI] = LLVMSDiv,        [CT_OP_DIVUI] = LLVMUDiv,        [CT_OP_REMSI] = LLVMSRem,
    [CT_OP_REMUI] = LLVMURem,        [CT_OP_ANDI] = LLVMAnd,          [CT_OP_ORI] = LLVMOr,
    [CT_OP_XORI] = LLVMXor,          [CT_OP_SHLI] = LLVMShl,          [CT_OP_SHRSI] = LLVMAShr,
    [CT_OP_SHRUI] = LLVMLShr,        [CT_OP_EXTSI] = LLVMSExt,        [CT_OP_EXTUI] = LLVMZExt,
    [CT_OP_TRUNCI] = LLVMTrunc,      [CT_OP_SITOFP] = LLVMSIToFP,     [CT_OP_UITOFP] = LLVMUIToFP,
    [CT_OP_FPTOSI] = LLVMFPToSI,     [CT_OP_FPTOUI] = LLVMFPToUI,     [CT_OP_BITCAST] = LLVMBitCast,
    [CT_OP_PTRTOINT] = LLVMPtrToInt, [CT_OP_INTTOPTR] = LLVMIntToPtr, [CT_OP_EXTF] = LLVMFPExt,
    [CT_OP_TRUNCF] = LLVMFPTrunc,    [CT_OP_ADDF] = LLVMFAdd,         [CT_OP_SUBF] = LLVMFSub,
    [CT_OP_MULF] = LLVMFMul,         [CT_OP_DIVF] = LLVMFDiv,         [CT_OP_REMF] = LLVMFRem,
};

// Any other intrinsic has the name of its libm function.
static const char *const intrinsics[CT_OP_COUNT] = {
    [CT_OP_MINSI] = "llvm.smin",       [CT_OP_MAXSI] = "llvm.smax",
    [CT_OP_MINUI] = "llvm.umin",       [CT_OP_MAXUI] = "llvm.umax",
    [CT_OP_MINNUMF] = "llvm.minnum",   [CT_OP_MAXNUMF] = "llvm.maxnum",
    [CT_OP_MINIMUMF] = "llvm.minimum", [CT_OP_MAXIMUMF] = "llvm.maximum",
    [CT_OP_FMULADD] = "llvm.fmuladd",
};

static const LLVMIntPredicate int_predicates[] = {
    [CT_EQ] = LLVMIntEQ,   [CT_NE] = LLVMIntNE,   [CT_SLT] = LLVMIntSLT, [CT_SLE] = LLVMIntSLE,
    [CT_SGT] = LLVMIntSGT, [CT_SGE] = LLVMIntSGE, [CT_ULT] = LLVMIntULT, [CT_ULE] = LLVMIntULE,
    [CT_UGT] = LLVMIntUGT, [CT_UGE] = LLVMIntUGE,
};

static const LLVMRealPredicate float_predicates[] = {
    [CT_F_FALSE] = LLVMRealPredicateFalse, [CT_F_TRUE] = LLVMRealPredicateTrue,
    [CT_F_OEQ] = LLVMRealOEQ, [CT_F_OGT] = LLVMRealOGT, [CT_F_OGE] = LLVMRealOGE,
    [CT_F_OLT] = LLVMRealOLT, [CT_F_OLE] = LLVMRealOLE, [CT_F_ONE] = LLVMRealONE,
    [CT_F_UEQ] = LLVMRealUEQ, [CT_F_UGT] = LLVMRealUGT, [CT_F_UGE] = LLVMRealUGE,
    [CT_F_ULT] = LLVMRealULT, [CT_F_ULE] = LLVMRealULE, [CT_F_UNE] = LLVMRealUNE,
    [CT_F_ORD] = LLVMRealORD, [CT_F_UNO] = LLVMRealUNO,
};
// clang-format on

LLVMValueRef ct_licensed(LLVMValueRef value, unsigned flags) {
  if (LLVMIsAInstruction(value) && LLVMCanValueUseFastMathFlags(value))
    LLVMSetFastMathFlags(value, flags & CT_FAST_MATH);
  return value;
}

static LLVMValueRef with_flags(LLVMValueRef value, unsigned flags) {
  switch (LLVMGetInstructionOpcode(value)) {
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMShl:
    case LLVMTrunc:
      LLVMSetNSW(value, (flags & CT_NSW) != 0);
      LLVMSetNUW(value, (flags & CT_NUW) != 0);
      return value;
    case LLVMZExt: LLVMSetNNeg(value, (flags & CT_NSW) != 0); return value;
    default: return ct_licensed(value, flags);
  }
}

static LLVMValueRef constant(ct_emitter *e, const ct_op *op) {
  const uint64_t words[] = {(uint64_t)op->bits, (uint64_t)(op->bits >> 64)};
  LLVMTypeRef type = ct_emit_type(e, ct_result(op)->type);
  return ct_result(op)->type->kind == CT_INT ? LLVMConstIntOfArbitraryPrecision(type, 2, words)
                                             : LLVMConstFPFromBits(type, words);
}

static const char *libm_suffix(const ct_emitter *e, const ct_type *type) {
  if (type->bits <= 32) return "f";
  if (type == &ct_f64) return "";
  bool is_x86 = ct_has_prefix(LLVMGetTarget(e->target), "x86");
  return type == &ct_f128 && is_x86 ? "f128" : "l";
}

// A static function or variable of the user's may have the name of a libm function.
static void free_name(ct_emitter *e, const char *name) {
  LLVMValueRef holder = LLVMGetNamedFunction(e->target, name);
  if (!holder) holder = LLVMGetNamedGlobal(e->target, name);
  if (!holder || LLVMGetLinkage(holder) != LLVMInternalLinkage) return;
  const char *other = ct_format(e->arena, "%s.local", name);
  LLVMSetValueName2(holder, other, strlen(other));
}

static LLVMValueRef call_libm(ct_emitter *e, const ct_op *op, ct_llvm_values x) {
  const ct_type *type = ct_result(op)->type;
  LLVMTypeRef wide = ct_emit_type(e, type->bits < 32 ? &ct_f32 : type);
  CT_EACH(i, x) x.items[i] = ct_coerce(e->builder, x.items[i], wide);
  const char *name = ct_format(e->arena, "%s%s", ct_ops[op->code].libm, libm_suffix(e, type));
  free_name(e, name);
  LLVMValueRef call = ct_licensed(ct_call_named(e, name, wide, x.len, x.items), op->flags);
  LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, ct_plain_attribute(e, "willreturn"));
  if (!(op->flags & CT_ERRNO))  // `memory` with the value zero is memory(none)
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, ct_plain_attribute(e, "memory"));
  return ct_coerce(e->builder, call, ct_emit_type(e, type));
}

static LLVMValueRef call_math(ct_emitter *e, const ct_op *op, ct_llvm_values x) {
  const char *name = intrinsics[op->code];
  if (!name) name = ct_format(e->arena, "llvm.%s", ct_ops[op->code].libm);
  if (!LLVMLookupIntrinsicID(name, strlen(name))) return call_libm(e, op, x);
  return ct_licensed(ct_call_intrinsic(e, name, LLVMTypeOf(x.items[0]), x.len, x.items), op->flags);
}

// The product may not promise to be finite, or LLVM could drop the guard.
static LLVMValueRef scale(ct_emitter *e, const ct_op *op, LLVMValueRef a, LLVMValueRef b) {
  LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(a));
  LLVMValueRef is_zero = LLVMBuildFCmp(e->builder, LLVMRealOEQ, a, zero, "");
  LLVMValueRef product = LLVMBuildFMul(e->builder, a, b, "");
  ct_licensed(product, op->flags & ~(unsigned)(CT_NNAN | CT_NINF));
  return LLVMBuildSelect(e->builder, is_zero, zero, product, "");
}

static LLVMValueRef from_tables(ct_emitter *e, const ct_op *op, ct_llvm_values x) {
  LLVMOpcode code = instructions[op->code];
  if ((op->flags & CT_ERRNO) && ct_ops[op->code].libm) return call_libm(e, op, x);
  if (!code) return call_math(e, op, x);
  if (x.len == 2)
    return with_flags(LLVMBuildBinOp(e->builder, code, x.items[0], x.items[1], ""), op->flags);
  LLVMTypeRef type = ct_emit_type(e, ct_result(op)->type);
  if (type == LLVMTypeOf(x.items[0])) return x.items[0];
  return with_flags(LLVMBuildCast(e->builder, code, x.items[0], type, ""), op->flags);
}

LLVMValueRef ct_emit_arithmetic(ct_emitter *e, const ct_op *op) {
  LLVMBuilderRef b = e->builder;
  LLVMTypeRef type = ct_emit_type(e, ct_result(op)->type);
  ct_llvm_values operands = ct_emitted_list(e, &op->operands, 0);
  LLVMValueRef *x = operands.items;
  switch (op->code) {
    case CT_OP_CONSTANT: return constant(e, op);
    case CT_OP_POISON: return LLVMGetPoison(type);
    case CT_OP_NULL: return LLVMConstNull(type);
    case CT_OP_ADDRESS: return ct_coerce(e->builder, ct_emit_symbol(e, op->symbol), type);
    case CT_OP_CMPI: return LLVMBuildICmp(b, int_predicates[op->imm], x[0], x[1], "");
    case CT_OP_CMPF:
      return ct_licensed(LLVMBuildFCmp(b, float_predicates[op->imm], x[0], x[1], ""), op->flags);
    case CT_OP_SELECT: return ct_licensed(LLVMBuildSelect(b, x[0], x[1], x[2], ""), op->flags);
    case CT_OP_NEGF: return ct_licensed(LLVMBuildFNeg(b, x[0], ""), op->flags);
    case CT_OP_SCALE: return scale(e, op, x[0], x[1]);
    case CT_OP_SURROGATE: return x[0];
    // A test for overlap may look at an address that is poison where the loop does not use it.
    case CT_OP_PTRTOINT: return LLVMBuildFreeze(b, from_tables(e, op, operands), "");
    default: return from_tables(e, op, operands);
  }
}
