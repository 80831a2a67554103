// emit.c: a kernel as LLVM's IR. src/back does what CPUs have too, and each vendor's file its own.
// Pointers are generic ones, and LLVM infers their spaces from where they come from.
#include "gpu/emit.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  ct_emitter e;
  const ct_gpu *gpu;
  const ct_vendor *vendor;
  ct_op_vec failures;
  LLVMValueRef shared;
  int64_t shared_used;
} kernel_emitter;

const char *ct_kernel_name(ct_arena *arena, const ct_func *kernel) {
  char *name = ct_format(arena, "cotan_%s", kernel->name);
  for (char *c = name; *c; c++)
    if (!isalnum((unsigned char)*c)) *c = '_';
  return name;
}

ct_op_vec ct_failures_of(ct_arena *arena, const ct_func *kernel) {
  ct_op_vec failures = {0};
  CT_EACH_NESTED(op, kernel->body) {
    if (op->code == CT_OP_FAIL) CT_PUSH(arena, &failures, op);
  }
  return failures;
}

LLVMValueRef ct_in_space(const ct_emitter *e, LLVMValueRef pointer, unsigned space) {
  return LLVMBuildPointerCast(e->builder, pointer, LLVMPointerTypeInContext(e->context, space), "");
}

void ct_give_results(ct_emitter *e, const ct_op *op, LLVMValueRef whole) {
  bool has_parts = LLVMGetTypeKind(LLVMTypeOf(whole)) == LLVMStructTypeKind;
  CT_EACH(i, op->results) {
    const ct_value *result = op->results.items[i];
    LLVMValueRef part =
        has_parts ? LLVMBuildExtractValue(e->builder, whole, (unsigned)i, "") : whole;
    e->values[result->id] = LLVMBuildBitCast(e->builder, part, ct_emit_type(e, result->type), "");
  }
}

typedef LLVMValueRef word_changer(ct_emitter *e, const void *context, LLVMValueRef word);

// Applies `change` to each 32 bits of a value.
static LLVMValueRef by_words(ct_emitter *e, const ct_value *value, word_changer *change,
                             const void *context) {
  LLVMBuilderRef b = e->builder;
  unsigned bits = value->type->kind == CT_PTR ? 64 : value->type->bits, count = (bits + 31) / 32;
  LLVMTypeRef own = LLVMIntTypeInContext(e->context, bits);
  LLVMTypeRef padded = LLVMIntTypeInContext(e->context, 32 * count);
  LLVMValueRef x = ct_emitted(e, value);
  x = (value->type->kind == CT_PTR ? LLVMBuildPtrToInt : LLVMBuildBitCast)(b, x, own, "");
  x = LLVMBuildBitCast(b, LLVMBuildZExtOrBitCast(b, x, padded, ""),
                       LLVMVectorType(ct_emit_type(e, &ct_i32), count), "");
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef word = change(e, context, LLVMBuildExtractElement(b, x, ct_word32(e, i), ""));
    x = LLVMBuildInsertElement(b, x, word, ct_word32(e, i), "");
  }
  x = LLVMBuildTruncOrBitCast(b, LLVMBuildBitCast(b, x, padded, ""), own, "");
  return (value->type->kind == CT_PTR ? LLVMBuildIntToPtr : LLVMBuildBitCast)(
      b, x, ct_emit_type(e, value->type), "");
}

static LLVMValueRef shuffle_word(ct_emitter *e, const void *context, LLVMValueRef word) {
  const ct_op *op = context;
  return ((kernel_emitter *)e)
      ->vendor->shuffle(e, (ct_lane_mode)op->imm, word, ct_emitted_operand(e, op, 1));
}

LLVMValueRef ct_assemble_word(ct_emitter *e, const ct_op *pin, LLVMValueRef word, const char *text,
                              const char *constraints) {
  unsigned count = (unsigned)pin->operands.len;
  LLVMTypeRef i32 = ct_emit_type(e, &ct_i32), params[] = {i32, i32};
  LLVMTypeRef type = LLVMFunctionType(i32, params, count, false);
  LLVMValueRef code = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints),
                                       pin->imm != 0, false, LLVMInlineAsmDialectATT, false);
  LLVMValueRef args[] = {word, NULL};
  if (count > 1)
    args[1] = LLVMBuildIntCast2(e->builder, ct_emitted_operand(e, pin, 1), i32, false, "");
  LLVMValueRef call = LLVMBuildCall2(e->builder, type, code, args, count, "");
  static const char *const promises[] = {"nounwind", "willreturn", "memory"};  // of none
  for (size_t i = 0; !pin->imm && i < CT_COUNT(promises); i++)
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, ct_plain_attribute(e, promises[i]));
  return call;
}

typedef struct {
  const ct_op *pin;
  const char *text, *constraints;
} assembly;

static LLVMValueRef assemble_word(ct_emitter *e, const void *context, LLVMValueRef word) {
  const assembly *a = context;
  return ct_assemble_word(e, a->pin, word, a->text, a->constraints);
}

LLVMValueRef ct_through_assembly(ct_emitter *e, const ct_op *op, const char *text,
                                 const char *constraints) {
  return by_words(e, ct_operand(op, 0), assemble_word, &(assembly){op, text, constraints});
}

static LLVMValueRef shared_buffer(kernel_emitter *k, const ct_op *op) {
  ct_emitter *e = &k->e;
  int64_t align = op->align ? op->align : 16, start = (k->shared_used + align - 1) / align * align;
  LLVMValueRef offset = ct_word32(e, start);
  k->shared_used = start + op->imm;
  if (align > LLVMGetAlignment(k->shared)) LLVMSetAlignment(k->shared, (unsigned)align);
  return ct_in_space(
      e, LLVMBuildGEP2(e->builder, ct_emit_type(e, &ct_i8), k->shared, &offset, 1, ""), 0);
}

static unsigned scope_of(const kernel_emitter *k) {
  return LLVMGetSyncScopeID(k->e.context, k->vendor->device_scope, strlen(k->vendor->device_scope));
}

// No instruction multiplies, so this tries until no other thread has come between.
static LLVMValueRef atomic_product(kernel_emitter *k, LLVMValueRef address, LLVMValueRef factor,
                                   const ct_type *type) {
  ct_emitter *e = &k->e;
  LLVMBuilderRef b = e->builder;
  LLVMTypeRef bits = LLVMIntTypeInContext(e->context, type->bits);
  LLVMBasicBlockRef from[] = {LLVMGetInsertBlock(b), ct_append_block(e, "attempt")};
  LLVMBuildBr(b, from[1]);
  LLVMPositionBuilderAtEnd(b, from[1]);
  LLVMValueRef guess = LLVMBuildPhi(b, bits, ""),
               old = LLVMBuildBitCast(b, guess, LLVMTypeOf(factor), "");
  LLVMValueRef product =
      (type->kind == CT_FLOAT ? LLVMBuildFMul : LLVMBuildMul)(b, old, factor, "");
  LLVMValueRef outcome = LLVMBuildAtomicCmpXchgSyncScope(
      b, address, guess, LLVMBuildBitCast(b, product, bits, ""), LLVMAtomicOrderingMonotonic,
      LLVMAtomicOrderingMonotonic, scope_of(k));
  LLVMValueRef found[] = {LLVMConstNull(bits), LLVMBuildExtractValue(b, outcome, 0, "")};
  LLVMAddIncoming(guess, found, from, 2);
  LLVMBasicBlockRef done = ct_append_block(e, "multiplied");
  LLVMBuildCondBr(b, LLVMBuildExtractValue(b, outcome, 1, ""), done, from[1]);
  LLVMPositionBuilderAtEnd(b, done);
  return old;
}

// An i1 lies in a byte, and as a signed number its true is the lesser.
static LLVMValueRef atomic(kernel_emitter *k, const ct_op *op, ct_combiner combiner) {
  static const LLVMAtomicRMWBinOp codes[][3] = {
      [CT_SET] = {LLVMAtomicRMWBinOpXchg, LLVMAtomicRMWBinOpXchg, LLVMAtomicRMWBinOpXchg},
      [CT_ADD] = {LLVMAtomicRMWBinOpAdd, LLVMAtomicRMWBinOpFAdd, LLVMAtomicRMWBinOpXor},
      [CT_MUL] = {[2] = LLVMAtomicRMWBinOpAnd},
      [CT_MAX] = {LLVMAtomicRMWBinOpMax, LLVMAtomicRMWBinOpFMaximum, LLVMAtomicRMWBinOpAnd},
      [CT_MIN] = {LLVMAtomicRMWBinOpMin, LLVMAtomicRMWBinOpFMinimum, LLVMAtomicRMWBinOpOr}};
  ct_emitter *e = &k->e;
  const ct_type *type = ct_operand(op, 0)->type;
  LLVMValueRef value = ct_emitted_operand(e, op, 0), address = ct_emitted_operand(e, op, 1);
  if (combiner == CT_MUL && type != &ct_i1) return atomic_product(k, address, value, type);
  if (type == &ct_i1) value = LLVMBuildZExt(e->builder, value, ct_emit_type(e, &ct_i8), "");
  LLVMValueRef old = LLVMBuildAtomicRMWSyncScope(
      e->builder, codes[combiner][type == &ct_i1 ? 2 : type->kind == CT_FLOAT], address, value,
      LLVMAtomicOrderingMonotonic, scope_of(k));
  return LLVMBuildTruncOrBitCast(e->builder, old, ct_emit_type(e, type), "");
}

static LLVMValueRef aligned(ct_emitter *e, const ct_op *op, LLVMValueRef access, size_t bytes) {
  LLVMSetAlignment(access, (unsigned)bytes);
  ct_mark_alias_set(e, access, op->group);
  return access;
}

static LLVMValueRef load_if(ct_emitter *e, const ct_op *op, LLVMTypeRef type, size_t bytes) {
  LLVMBuilderRef b = e->builder;
  LLVMValueRef address = ct_emitted_operand(e, op, 0);
  if (ct_is_int(ct_operand(op, 1), -1))
    return aligned(e, op, LLVMBuildLoad2(b, type, address, ""), bytes);
  LLVMBasicBlockRef from[] = {LLVMGetInsertBlock(b), ct_append_block(e, "load")};
  LLVMBasicBlockRef join = ct_append_block(e, "loaded");
  LLVMBuildCondBr(b, ct_emitted_operand(e, op, 1), from[1], join);
  LLVMPositionBuilderAtEnd(b, from[1]);
  LLVMValueRef values[] = {LLVMConstNull(type),
                           aligned(e, op, LLVMBuildLoad2(b, type, address, ""), bytes)};
  LLVMBuildBr(b, join);
  LLVMPositionBuilderAtEnd(b, join);
  LLVMValueRef phi = LLVMBuildPhi(b, type, "");
  LLVMAddIncoming(phi, values, from, 2);
  return phi;
}

static void load_wide(ct_emitter *e, const ct_op *op) {
  const ct_type *type = ct_result(op)->type;
  size_t count = op->results.len;
  LLVMTypeRef whole = LLVMVectorType(ct_emit_type(e, type), (unsigned)count);
  LLVMValueRef loaded = load_if(e, op, whole, count * type->size);
  CT_EACH(i, op->results)
    e->values[op->results.items[i]->id] =
        LLVMBuildExtractElement(e->builder, loaded, ct_word32(e, (int64_t)i), "");
}

static void store_wide(ct_emitter *e, const ct_op *op) {
  const ct_type *type = ct_operand(op, 1)->type;
  size_t count = op->operands.len - 1;
  LLVMValueRef whole = LLVMGetPoison(LLVMVectorType(ct_emit_type(e, type), (unsigned)count));
  for (size_t i = 0; i < count; i++)
    whole = LLVMBuildInsertElement(e->builder, whole, ct_emitted_operand(e, op, 1 + i),
                                   ct_word32(e, (int64_t)i), "");
  aligned(e, op, LLVMBuildStore(e->builder, whole, ct_emitted_operand(e, op, 0)),
          count * type->size);
}

// The greatest number wins, so that the message does not depend on timing.
static void fail(kernel_emitter *k, const ct_op *op) {
  ct_emitter *e = &k->e;
  size_t number = 0;
  while (k->failures.items[number] != op) number++;
  LLVMBuildAtomicRMWSyncScope(
      e->builder, LLVMAtomicRMWBinOpUMax, LLVMGetLastParam(e->current.function),
      ct_word32(e, (int64_t)number + 1), LLVMAtomicOrderingMonotonic, scope_of(k));
  LLVMBuildRetVoid(e->builder);
  LLVMPositionBuilderAtEnd(e->builder, ct_append_block(e, "failed"));
}

static LLVMValueRef local_slot(ct_emitter *e, const ct_op *op) {
  uint64_t bytes = (uint64_t)ct_operand(op, 0)->op->bits;
  return ct_in_space(e, ct_fixed_slot(e, bytes, op->align ? op->align : 16), 0);
}

static bool emit_op(ct_emitter *e, const ct_op *op) {
  kernel_emitter *k = (kernel_emitter *)e;
  LLVMValueRef value = NULL;
  switch (op->code) {
    case CT_OP_WARP_SIZE: value = ct_word32(e, k->gpu->wave_size); break;
    case CT_OP_SHARED: value = shared_buffer(k, op); break;
    case CT_OP_SHUFFLE: value = by_words(e, ct_operand(op, 0), shuffle_word, op); break;
    case CT_OP_ATOMIC: value = atomic(k, op, (ct_combiner)op->imm); break;
    case CT_OP_ALLOCA: value = local_slot(e, op); break;
    case CT_OP_STACK_SAVE: value = LLVMConstNull(ct_emit_type(e, &ct_ptr)); break;
    case CT_OP_STACK_RESTORE: break;  // all slots are fixed
    case CT_OP_LOAD_WIDE: load_wide(e, op); break;
    case CT_OP_STORE_WIDE: store_wide(e, op); break;
    case CT_OP_FAIL: fail(k, op); break;
    default:
      if (op->code < CT_OP_THREAD_ID || op->code > CT_OP_FENCE) return false;
      k->vendor->emit(e, op);
  }
  if (value) e->values[ct_result(op)->id] = value;
  return true;
}

static LLVMValueRef declare(kernel_emitter *k, const ct_func *kernel) {
  ct_emitter *e = &k->e;
  size_t count = kernel->params.len + (k->failures.len > 0);
  LLVMTypeRef *types = CT_NEW_ARRAY(e->arena, LLVMTypeRef, count);
  for (size_t i = 0; i < count; i++) {
    const ct_type *type = i < kernel->params.len ? kernel->params.items[i] : &ct_ptr;
    types[i] = type == &ct_ptr ? LLVMPointerTypeInContext(e->context, CT_GLOBAL_SPACE)
                               : ct_emit_type(e, type == &ct_i1 ? &ct_i8 : type);
  }
  LLVMTypeRef type =
      LLVMFunctionType(LLVMVoidTypeInContext(e->context), types, (unsigned)count, false);
  LLVMValueRef function = LLVMAddFunction(e->target, ct_kernel_name(e->arena, kernel), type);
  LLVMSetFunctionCallConv(function, k->vendor->calling_convention);
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, ct_plain_attribute(e, "nounwind"));
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          ct_plain_attribute(e, "convergent"));
  for (unsigned i = 0; i < kernel->params.len && i < 64; i++)
    if ((kernel->restricted >> i & 1) && kernel->params.items[i] == &ct_ptr)
      LLVMAddAttributeAtIndex(function, i + 1, ct_plain_attribute(e, "noalias"));
  return function;
}

// NVIDIA gives more than 48 KB only to a launch that asks for it.
static LLVMValueRef declare_shared(const kernel_emitter *k, const ct_func *kernel) {
  int64_t bytes = k->gpu->vendor == CT_NVIDIA ? 0 : ct_shared_bytes(kernel);
  LLVMTypeRef type = LLVMArrayType2(ct_emit_type(&k->e, &ct_i8), (uint64_t)bytes);
  LLVMValueRef shared =
      LLVMAddGlobalInAddressSpace(k->e.target, type, "shared_memory", CT_SHARED_SPACE);
  LLVMSetAlignment(shared, 16);
  if (bytes) LLVMSetInitializer(shared, LLVMGetPoison(type));
  if (bytes) LLVMSetLinkage(shared, LLVMInternalLinkage);
  return shared;
}

static void define(kernel_emitter *k, const ct_func *kernel, unsigned registers) {
  ct_emitter *e = &k->e;
  e->current.func = kernel;
  e->current.function = declare(k, kernel);
  k->shared = declare_shared(k, kernel);
  k->vendor->describe(e, k->gpu, registers);
  LLVMPositionBuilderAtEnd(e->builder, ct_append_block(e, "entry"));
  ct_plan_alias_sets(e);
  CT_EACH(i, kernel->body->args) {
    const ct_value *arg = kernel->body->args.items[i];
    LLVMValueRef given = LLVMGetParam(e->current.function, (unsigned)i);
    e->values[arg->id] =
        arg->type == &ct_ptr
            ? ct_in_space(e, given, 0)
            : LLVMBuildTruncOrBitCast(e->builder, given, ct_emit_type(e, arg->type), "");
  }
  ct_emit_body(e);
}

// The table of values is for the whole module, so only the pages that are touched should cost.
ct_status ct_emit_kernel(const ct_gpu *gpu, const ct_func *kernel, unsigned registers,
                         LLVMModuleRef target) {
  ct_module *module = kernel->module;
  kernel_emitter k = {{.module = module, .target = target, .special = emit_op},
                      gpu,
                      gpu->vendor == CT_NVIDIA ? &ct_nvidia : &ct_amd,
                      .shared = NULL};
  ct_emitter *e = &k.e;
  e->values = (LLVMValueRef *)calloc(module->value_count + 1, sizeof(LLVMValueRef));
  if (!e->values) return ct_error(module->diag, NULL, "there is no memory to compile a kernel");
  e->arena = ct_arena_create();
  e->context = LLVMGetModuleContext(target);
  e->builder = LLVMCreateBuilderInContext(e->context);
  k.failures = ct_failures_of(e->arena, kernel);
  define(&k, kernel, registers);
  LLVMDisposeBuilder(e->builder);
  ct_arena_destroy(e->arena);
  free((void *)e->values);
  return e->status;
}
