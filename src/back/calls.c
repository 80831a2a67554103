// calls.c: calls, invokes, and the instructions that we carry without understanding them.
// The original call, or else the callee, is the model that fixes how leaves become arguments.
#include <string.h>

#include "back/emitter.h"

enum { CAUGHT_RESULTS = 3 };  // unwound, exception, selector

typedef struct {
  LLVMTypeRef type;
  LLVMValueRef callee;
  LLVMValueRef model;  // a call, an invoke or a function; it may be null
  ct_llvm_values args;
} call_site;

static bool is_call(LLVMValueRef value) {
  return value && (LLVMIsACallInst(value) || LLVMIsAInvokeInst(value));
}

static size_t own_results(const ct_op *op) {
  return op->results.len - (op->flags & CT_CATCHES ? CAUGHT_RESULTS : 0);
}

static LLVMValueRef message_constant(ct_emitter *e, const char *text) {
  uintptr_t key = ct_hash_text(text);
  LLVMValueRef known = ct_map_get(&e->messages, key);
  size_t length;
  if (known && *text && !strcmp(LLVMGetAsString(LLVMGetInitializer(known), &length), text))
    return known;
  LLVMValueRef fresh = LLVMBuildGlobalString(e->builder, text, "cotan.message");
  ct_map_put(e->arena, &e->messages, key, fresh);
  return fresh;
}

void ct_emit_failure(ct_emitter *e, const char *text) {
  LLVMValueRef message = message_constant(e, text);
  LLVMValueRef call =
      ct_call_named(e, "cotan_fail", LLVMVoidTypeInContext(e->context), 1, &message);
  LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, ct_plain_attribute(e, "noreturn"));
  LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, ct_plain_attribute(e, "cold"));
}

// What held of the original's values need not hold of a shadow's, or in code that was moved.
static bool describes_value(LLVMAttributeRef attribute) {
  static const char *const names[] = {
      "dereferenceable", "dereferenceable_or_null", "noundef", "nonnull", "range", "nofpclass"};
  for (size_t i = 0; i < CT_COUNT(names) && !LLVMIsStringAttribute(attribute); i++)
    if (LLVMGetEnumAttributeKind(attribute) == ct_attribute_kind(names[i])) return true;
  return false;
}

static void copy_attributes(ct_emitter *e, LLVMValueRef call, LLVMValueRef model, unsigned index) {
  bool is_site = is_call(model);
  unsigned count =
      (is_site ? LLVMGetCallSiteAttributeCount : LLVMGetAttributeCountAtIndex)(model, index);
  LLVMAttributeRef *attributes = CT_NEW_ARRAY(e->arena, LLVMAttributeRef, count);
  (is_site ? LLVMGetCallSiteAttributes : LLVMGetAttributesAtIndex)(model, index, attributes);
  for (unsigned i = 0; i < count; i++)
    if (!describes_value(attributes[i])) LLVMAddCallSiteAttribute(call, index, attributes[i]);
}

// A call, or an invoke if there is a `pad`. The builder goes on where it returns.
static LLVMValueRef build_call(ct_emitter *e, const call_site *site, LLVMBasicBlockRef pad) {
  unsigned count = (unsigned)site->args.len;
  LLVMValueRef call, *args = site->args.items, model = site->model;
  if (pad) {
    LLVMBasicBlockRef next = ct_append_block(e, "returned");
    call = LLVMBuildInvoke2(e->builder, site->type, site->callee, args, count, next, pad, "");
    LLVMPositionBuilderAtEnd(e->builder, next);
  } else {
    call = LLVMBuildCall2(e->builder, site->type, site->callee, args, count, "");
  }
  if (!model) return call;
  LLVMSetInstructionCallConv(
      call, is_call(model) ? LLVMGetInstructionCallConv(model) : LLVMGetFunctionCallConv(model));
  for (unsigned index = 0; index <= count; index++) copy_attributes(e, call, model, index);
  if (is_call(model)) copy_attributes(e, call, model, LLVMAttributeFunctionIndex);
  return call;
}

static LLVMValueRef personality_of(LLVMValueRef instruction) {
  return LLVMGetPersonalityFn(LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction)));
}

static void use_personality(ct_emitter *e, const ct_op *op, LLVMValueRef routine) {
  LLVMValueRef function = e->current.function;
  if (!LLVMHasPersonalityFn(function)) LLVMSetPersonalityFn(function, routine);
  if (LLVMGetPersonalityFn(function) != routine)
    e->status = ct_error(e->module->diag, op->loc,
                         "this derivative would handle the exceptions of two languages; compile "
                         "one of them without exceptions");
}

static LLVMValueRef pad_of(LLVMValueRef origin) {
  if (!origin || !LLVMIsAInvokeInst(origin)) return LLVMIsALandingPadInst(origin);
  LLVMValueRef pad = LLVMGetFirstInstruction(LLVMGetUnwindDest(origin));
  while (LLVMIsAPHINode(pad)) pad = LLVMGetNextInstruction(pad);
  return pad;
}

// Any language's routine can catch everything, so take one that the function or the program has.
static LLVMValueRef any_personality(const ct_emitter *e) {
  CT_EACH_NESTED(op, e->current.func->body) {
    if (op->origin && (pad_of(op->origin) || LLVMIsAResumeInst(op->origin)))
      return personality_of(op->origin);
  }
  const char name[] = "__gxx_personality_v0";
  LLVMValueRef rust = LLVMGetNamedFunction(e->target, "rust_eh_personality");
  if (rust && !LLVMGetNamedFunction(e->target, name)) return rust;
  LLVMTypeRef type = LLVMFunctionType(ct_emit_type(e, &ct_i32), NULL, 0, true);
  return LLVMGetOrInsertFunction(e->target, name, strlen(name), type);
}

static LLVMValueRef catch_all(ct_emitter *e, const ct_op *op) {
  LLVMTypeRef parts[] = {ct_emit_type(e, &ct_ptr), ct_emit_type(e, &ct_i32)};
  if (!LLVMHasPersonalityFn(e->current.function)) use_personality(e, op, any_personality(e));
  LLVMTypeRef type = LLVMStructTypeInContext(e->context, parts, 2, false);
  LLVMValueRef landing = LLVMBuildLandingPad(e->builder, type, NULL, 1, "");
  LLVMAddClause(landing, LLVMConstNull(parts[0]));
  return landing;
}

// It also catches what the original lets pass, since our code never resumes.
static LLVMValueRef catch_as_original(ct_emitter *e, const ct_op *op) {
  LLVMValueRef original = pad_of(op->origin);
  if (!original) return catch_all(e, op);
  use_personality(e, op, personality_of(original));
  LLVMValueRef landing = LLVMInstructionClone(original);
  LLVMInsertIntoBuilder(e->builder, landing);
  LLVMAddClause(landing, LLVMConstNull(ct_emit_type(e, &ct_ptr)));
  return landing;
}

// Gives the results of a catching call their values: those that it has now come from `from[0]`.
static void join_outcomes(ct_emitter *e, const ct_op *op, LLVMBasicBlockRef from[2]) {
  size_t unwound = own_results(op);
  CT_EACH(i, op->results) {
    const ct_value *result = op->results.items[i];
    LLVMTypeRef type = ct_emit_type(e, result->type);
    LLVMValueRef incoming[] = {LLVMGetPoison(type), LLVMGetPoison(type)};
    if (i == unwound) incoming[0] = LLVMConstNull(type);
    incoming[i >= unwound] = i == unwound ? LLVMConstAllOnes(type) : ct_emitted(e, result);
    e->values[result->id] = LLVMBuildPhi(e->builder, type, "");
    LLVMAddIncoming(ct_emitted(e, result), incoming, from, 2);
  }
}

static void call_and_catch(ct_emitter *e, const ct_op *op, const call_site *site) {
  LLVMBasicBlockRef pad = ct_append_block(e, "unwound");
  ct_value **results = op->results.items;
  ct_unpack(e, build_call(e, site, pad), &results);
  LLVMBasicBlockRef from[] = {LLVMGetInsertBlock(e->builder), pad};
  LLVMBasicBlockRef join = ct_append_block(e, "called");
  LLVMBuildBr(e->builder, join);
  LLVMPositionBuilderAtEnd(e->builder, pad);
  results++;
  ct_unpack(e, catch_as_original(e, op), &results);
  LLVMBuildBr(e->builder, join);
  LLVMPositionBuilderAtEnd(e->builder, join);
  join_outcomes(e, op, from);
}

// An exception that left a derivative would leave its tape and its shadows half done.
static LLVMBasicBlockRef guard_pad(ct_emitter *e, const ct_op *op) {
  if (!e->guard_routine || !e->current.func->is_public || op->code != CT_OP_CALL ||
      !ct_is_emitted(op->symbol))
    return NULL;
  LLVMBasicBlockRef here = LLVMGetInsertBlock(e->builder), pad = ct_append_block(e, "escaped");
  LLVMPositionBuilderAtEnd(e->builder, pad);
  LLVMValueRef exception = LLVMBuildExtractValue(e->builder, catch_all(e, op), 0, "");
  ct_call_named(e, "__cxa_begin_catch", ct_emit_type(e, &ct_ptr), 1, &exception);
  ct_call_named(e, "__cxa_end_catch", LLVMVoidTypeInContext(e->context), 0, NULL);
  ct_emit_failure(e, ct_located(e->arena, op->loc ? op->loc : e->current.func->loc, "error",
                                "an exception left a differentiated function; catch it inside, "
                                "and report the failure through a result"));
  LLVMBuildUnreachable(e->builder);
  LLVMPositionBuilderAtEnd(e->builder, here);
  return pad;
}

static void finish_call(ct_emitter *e, const ct_op *op, const call_site *site) {
  ct_value **results = op->results.items;
  if (op->flags & CT_CATCHES) call_and_catch(e, op, site);
  else ct_unpack(e, build_call(e, site, guard_pad(e, op)), &results);
}

static bool follows_original(const ct_op *op) {
  if (!op->symbol->origin || !is_call(op->origin)) return false;
  LLVMValueRef called = LLVMGetCalledValue(op->origin);
  if (LLVMIsAFunction(called) && called != op->symbol->origin) return false;
  size_t leaves = 0;
  for (unsigned i = 0; i < LLVMGetNumArgOperands(op->origin); i++)
    leaves += ct_count_leaves(LLVMTypeOf(LLVMGetOperand(op->origin, i)), NULL);
  return leaves == op->operands.len &&
         ct_count_leaves(LLVMTypeOf(op->origin), NULL) == own_results(op);
}

static void pack_as_original(ct_emitter *e, const ct_op *op, call_site *site) {
  LLVMValueRef *leaves = ct_emitted_list(e, &op->operands, 0).items;
  site->model = op->origin;
  site->type = LLVMGetCalledFunctionType(op->origin);
  for (unsigned i = 0; i < LLVMGetNumArgOperands(op->origin); i++)
    CT_PUSH(e->arena, &site->args,
            ct_join_leaves(e->builder, LLVMTypeOf(LLVMGetOperand(op->origin, i)), &leaves));
}

static LLVMTypeRef own_signature(ct_emitter *e, const ct_op *op) {
  ct_type_vec params = {0}, results = {0};
  CT_EACH(i, op->operands) CT_PUSH(e->arena, &params, ct_operand(op, i)->type);
  for (size_t i = 0; i < own_results(op); i++)
    CT_PUSH(e->arena, &results, op->results.items[i]->type);
  return ct_emit_signature(e, &params, &results);
}

static void pack_for_callee(ct_emitter *e, const ct_op *op, call_site *site) {
  site->type = LLVMGlobalGetValueType(site->callee);
  if (ct_signature_fits(e->arena, site->type, op->operands.len, own_results(op)))
    site->model = LLVMIsAFunction(site->callee);
  else site->type = own_signature(e, op);
  unsigned count = LLVMCountParamTypes(site->type);
  LLVMTypeRef *params = CT_NEW_ARRAY(e->arena, LLVMTypeRef, count);
  LLVMGetParamTypes(site->type, params);
  LLVMValueRef *leaves = ct_emitted_list(e, &op->operands, 0).items;
  const LLVMValueRef *end = leaves + op->operands.len;
  for (unsigned i = 0; i < count; i++)
    CT_PUSH(e->arena, &site->args, ct_join_leaves(e->builder, params[i], &leaves));
  while (leaves < end) CT_PUSH(e->arena, &site->args, *leaves++);
}

void ct_emit_call(ct_emitter *e, const ct_op *op) {
  call_site site = {.callee = ct_emit_symbol(e, op->symbol)};
  if (follows_original(op)) pack_as_original(e, op, &site);
  else pack_for_callee(e, op, &site);
  finish_call(e, op, &site);
}

static bool is_carried_as_it_is(LLVMValueRef instruction, int i) {
  LLVMValueRef operand = LLVMGetOperand(instruction, i);
  bool is_callee = is_call(instruction) && i + 1 == LLVMGetNumOperands(instruction);
  if (is_callee) return LLVMIsAFunction(operand) || LLVMIsAInlineAsm(operand);
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(operand));
  return kind == LLVMLabelTypeKind || kind == LLVMMetadataTypeKind;
}

// An immediate must stay one, even if it has come here through the tape.
static bool may_be_immediate(LLVMValueRef instruction, LLVMValueRef operand) {
  return LLVMIsAConstantInt(operand) && is_call(instruction) &&
         is_carried_as_it_is(instruction, LLVMGetNumOperands(instruction) - 1);
}

static ct_llvm_values foreign_operands(ct_emitter *e, const ct_op *op) {
  LLVMValueRef *leaves = ct_emitted_list(e, &op->operands, 0).items;
  ct_llvm_values operands = {0};
  CT_RESERVE(e->arena, &operands, (size_t)LLVMGetNumOperands(op->origin));
  for (int i = 0; i < LLVMGetNumOperands(op->origin); i++) {
    LLVMValueRef old = LLVMGetOperand(op->origin, i);
    LLVMValueRef fresh = is_carried_as_it_is(op->origin, i)
                             ? old
                             : ct_join_leaves(e->builder, LLVMTypeOf(old), &leaves);
    CT_PUSH(e->arena, &operands, may_be_immediate(op->origin, old) ? old : fresh);
  }
  return operands;
}

// Drops what was true only in the instruction's own function.
static LLVMValueRef clone_with(ct_emitter *e, LLVMValueRef original, ct_llvm_values operands) {
  static const char *const local_facts[] = {"alias.scope", "noalias", "llvm.access.group", "dbg"};
  LLVMValueRef clone = LLVMInstructionClone(original);
  CT_EACH(i, operands) LLVMSetOperand(clone, (unsigned)i, operands.items[i]);
  for (size_t i = 0; i < CT_COUNT(local_facts); i++)
    LLVMSetMetadata(clone, ct_metadata_kind(e, local_facts[i]), NULL);
  if (LLVMIsACallInst(clone)) LLVMSetTailCall(clone, false);
  LLVMInsertIntoBuilder(e->builder, clone);
  return clone;
}

void ct_emit_foreign(ct_emitter *e, const ct_op *op) {
  ct_llvm_values operands = foreign_operands(e, op);
  if (LLVMIsAInvokeInst(op->origin) || (op->flags & CT_CATCHES)) {
    call_site site = {LLVMGetCalledFunctionType(op->origin), operands.items[operands.len - 1],
                      op->origin, operands};
    site.args.len = LLVMGetNumArgOperands(op->origin);
    finish_call(e, op, &site);
    return;
  }
  ct_value **results = op->results.items;
  ct_unpack(e, clone_with(e, op->origin, operands), &results);
  if (!LLVMIsAResumeInst(op->origin)) return;
  use_personality(e, op, personality_of(op->origin));
  LLVMPositionBuilderAtEnd(e->builder, ct_append_block(e, "resumed"));
}
