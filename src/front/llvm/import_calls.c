// import_calls.c: calls. One through a pointer becomes a chain of comparisons with the functions
// that it may reach, each called directly, and last the call itself, which may not be given
// derivatives.
#include <stdlib.h>

#include "front/llvm/import.h"
#include "front/llvm/parallel.h"

void ct_add_catch_results(const ct_importer *im, ct_op *op) {
  if (!im->catches) return;
  op->flags |= CT_CATCHES;
  ct_add_result(op, &ct_i1);
  ct_add_result(op, &ct_ptr);
  ct_add_result(op, &ct_i32);
}

static ct_value_vec never_unwinding(ct_importer *im, ct_value_vec results) {
  const ct_type *types[] = {&ct_i1, &ct_ptr, &ct_i32};
  results.cap = results.len;
  for (size_t i = 0; im->catches && i < CT_COUNT(types); i++)
    CT_PUSH(im->arena, &results, ct_zero(&im->b, types[i]));
  return results;
}

static ct_value_vec arguments_of(ct_importer *im, LLVMValueRef call, unsigned count) {
  ct_value_vec arguments = {0};
  for (unsigned i = 0; i < count; i++)
    ct_append_values(im, &arguments, ct_imported_operand(im, call, i));
  return arguments;
}

static ct_op *build_call(ct_importer *im, LLVMValueRef call, ct_func *callee,
                         ct_value_vec arguments) {
  ct_op *op = ct_call(&im->b, callee, arguments.len, arguments.items);
  op->origin = call;
  ct_add_catch_results(im, op);
  return op;
}

// Our symbols have one signature each, so a call that departs from it gets a declaration to itself.
static ct_func *declaration_for_call(ct_importer *im, LLVMValueRef call, const ct_func *callee,
                                     ct_value_vec arguments) {
  ct_func *own = ct_clone_declaration(callee, callee->name);
  ct_leaf_vec leaves = ct_leaves_in(im, LLVMTypeOf(call));
  own->params = own->results = (ct_type_vec){0};
  own->origin = callee->origin ? callee->origin : LLVMGetCalledValue(call);
  CT_EACH(i, arguments) CT_PUSH(im->module->arena, &own->params, arguments.items[i]->type);
  CT_EACH(i, leaves) CT_PUSH(im->module->arena, &own->results, leaves.items[i].type);
  return own;
}

ct_value_vec ct_import_constant_call(ct_importer *im, LLVMValueRef call) {
  ct_value_vec arguments = arguments_of(im, call, LLVMGetNumArgOperands(call));
  ct_func *callee = ct_symbol_for(im, LLVMGetCalledValue(call));
  callee->summary = CT_COMPUTES;
  return build_call(im, call, callee, arguments)->results;
}

static bool fits(ct_importer *im, LLVMValueRef call, const ct_func *callee,
                 ct_value_vec arguments) {
  ct_leaf_vec leaves = ct_leaves_in(im, LLVMTypeOf(call));
  if (leaves.len != callee->results.len || arguments.len != callee->params.len) return false;
  CT_EACH(i, leaves) {
    if (leaves.items[i].type != callee->results.items[i]) return false;
  }
  CT_EACH(i, arguments) {
    if (arguments.items[i]->type != callee->params.items[i]) return false;
  }
  return true;
}

static const char *refusal_of(const ct_importer *im, LLVMValueRef call) {
  LLVMAttributeRef found = LLVMGetCallSiteStringAttribute(
      call, LLVMAttributeFunctionIndex, CT_REFUSAL_ATTRIBUTE, strlen(CT_REFUSAL_ATTRIBUTE));
  unsigned length = 0;
  const char *text = found ? LLVMGetStringAttributeValue(found, &length) : NULL;
  return text ? ct_copy_text(im->module->arena, text, length) : NULL;
}

static ct_value_vec import_plain_call(ct_importer *im, LLVMValueRef call, LLVMValueRef function) {
  bool is_variadic = LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function));
  if (is_variadic && im->may_return && !LLVMIsDeclaration(function) &&
      !ct_rule_of(im->job, function) &&
      LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(function)) {
    ct_value_vec arguments = arguments_of(im, call, LLVMCountParams(function));
    CT_PUSH(im->arena, &arguments, ct_pack_further_arguments(im, call, LLVMCountParams(function)));
    return build_call(im, call, ct_variadic_for(im, function), arguments)->results;
  }
  ct_value_vec arguments = arguments_of(im, call, LLVMGetNumArgOperands(call));
  if (im->catches && ct_has_unwinding_form(im, function) &&
      fits(im, call, ct_symbol_for(im, function), arguments))
    return ct_call_unwinding_form(im, call, function, arguments);
  ct_func *callee = im->may_return ? ct_function_for(im, function) : ct_symbol_for(im, function);
  const char *refusal = refusal_of(im, call);
  if (!refusal && fits(im, call, callee, arguments))
    return build_call(im, call, callee, arguments)->results;
  callee = declaration_for_call(im, call, callee, arguments);
  callee->refusal = refusal;
  if (!LLVMIsDeclaration(function))
    callee->advice = "The call does not match its definition; include its prototype.";
  ct_op *op = build_call(im, call, callee, arguments);
  if (callee->summary == CT_PRODUCES) ct_explain_scan(im, call, function, op);
  return op->results;
}

bool ct_math_op_named(const char *name, size_t length, ct_opcode *out) {
  for (int code = 0; code < CT_OP_COUNT; code++) {
    const char *libm = ct_ops[code].libm;
    *out = (ct_opcode)code;
    if (libm && strlen(libm) == length && !strncmp(libm, name, length)) return true;
  }
  return false;
}

static unsigned arity_of(ct_opcode code) { return 1 + ct_ops[code].form - CT_FORM_UNARY; }

// The op that a function of the C library computes, if the call has that function's type.
static bool find_math_op(ct_importer *im, LLVMValueRef call, const char *name, ct_opcode *out) {
  static const char *const suffixes[] = {"", "f", "l", "f128"};
  ct_leaf_vec result = ct_leaves_in(im, LLVMTypeOf(call));
  if (result.len != 1 || result.items[0].type->kind != CT_FLOAT) return false;
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (LLVMTypeOf(LLVMGetOperand(call, i)) != LLVMTypeOf(call)) return false;
  for (size_t i = 0; i < CT_COUNT(suffixes); i++) {
    size_t length = strlen(name) - strlen(suffixes[i]);
    if (length > strlen(name) || strcmp(name + length, suffixes[i]) != 0) continue;
    if (ct_math_op_named(name, length, out)) return arity_of(*out) == LLVMGetNumArgOperands(call);
  }
  return false;
}

static const char *describe_intrinsic(const ct_importer *im, const char *name) {
  if (ct_has_prefix(name, "llvm.experimental.constrained."))
    return "arithmetic under -frounding-math, -ffp-model=strict or FENV_ACCESS";
  return ct_format(im->module->arena, "the intrinsic '%s'", name);
}

static bool import_known_call(ct_importer *im, LLVMValueRef call, LLVMValueRef function,
                              ct_value_vec *out) {
  const char *name = ct_name_of(function);
  ct_opcode code;
  if (ct_has_prefix(name, CT_COMPARE_PREFIX)) {
    *out = ct_import_lanes(im, call, CT_OP_CMPF, 2,
                           strtol(name + strlen(CT_COMPARE_PREFIX), NULL, 10), 0);
  } else if (ct_has_prefix(name, "__cotan_surrogate_")) {
    *out = ct_import_lanes(im, call, CT_OP_SURROGATE, 2, 0, 0);
  } else if (ct_has_prefix(name, "__cotan_stop_")) {
    ct_value *x = ct_imported_scalar(im, LLVMGetOperand(call, 0));
    *out = ct_one_value(im, ct_binary(&im->b, CT_OP_SURROGATE, x, ct_zero(&im->b, x->type)));
  } else if (find_math_op(im, call, name, &code)) {
    unsigned flags = ct_fast_math_of(call) | (ct_llvm_may_write(call) ? CT_ERRNO : 0);
    *out = ct_import_lanes(im, call, code, arity_of(code), 0, flags);
  } else if (ct_has_prefix(name, "llvm.")) {
    if (!ct_import_intrinsic(im, call, name + strlen("llvm."), out))
      *out = ct_import_foreign(im, call, describe_intrinsic(im, name))->results;
  } else {
    return false;
  }
  return true;
}

// The function runs as it is, and its result gets the derivative of the library function `like`.
static ct_value_vec import_like(ct_importer *im, LLVMValueRef call, LLVMValueRef function,
                                const char *like) {
  ct_value_vec results = {0}, model = {0};
  ct_append_values(im, &results, import_plain_call(im, call, function));
  LLVMValueRef modelled =
      LLVMGetNamedFunction(im->job->work, ct_format(im->arena, "cotan_model_%s", like));
  ct_opcode code;
  if (find_math_op(im, call, like, &code))
    model = ct_import_lanes(im, call, code, arity_of(code), 0, 0);
  else if (modelled && LLVMGlobalGetValueType(modelled) == LLVMGetCalledFunctionType(call))
    model = import_plain_call(im, call, modelled);
  if (model.len && model.items[0]->type->kind == CT_FLOAT) {
    results.items[0] = ct_binary(&im->b, CT_OP_SURROGATE, results.items[0], model.items[0]);
    return results;
  }
  ct_report(im->module->diag, true, im->b.loc,
            "'%s' is declared to be like '%s', but no function of the C math library has that name "
            "and type; name one that has, or give it a rule",
            ct_symbol_for(im, function)->display, like);
  im->obstacle = "calls a function with a wrong declaration";
  return results;
}

// The same address, spelled as a step from `argument`, so that its twin takes that step too.
static ct_value *found_within(ct_builder *b, ct_value *found, ct_value *argument) {
  ct_value *end = ct_reinterpret(b, found, &ct_i64), *null = ct_zero(b, &ct_ptr);
  ct_value *step = ct_binary(b, CT_OP_SUBI, end, ct_reinterpret(b, argument, &ct_i64));
  ct_value *moved = ct_compute(b, CT_OP_OFFSET, &ct_ptr, 1, 0, CT_VALUES(argument, step));
  return ct_select(b, ct_compare(b, CT_EQ, found, null), null, moved);
}

static void step_end_pointer(ct_builder *b, ct_value *place, ct_value *argument) {
  ct_builder inside = ct_when(b, ct_compare(b, CT_NE, place, ct_zero(b, &ct_ptr)));
  ct_store(&inside, found_within(&inside, ct_load(&inside, &ct_ptr, place, 0), argument), place, 0);
}

// A pointer that the library gives back must lead to the same object in our eyes too.
static ct_value_vec import_library_call(ct_importer *im, LLVMValueRef call, LLVMValueRef function) {
  const char *name = ct_name_of(function);
  ct_value_vec results = {0};
  ct_append_values(im, &results, import_plain_call(im, call, function));
  if (!ct_returns_argument(name) && !ct_points_into_argument(name) && !ct_sets_end_pointer(name))
    return results;
  ct_value_vec given = arguments_of(im, call, LLVMGetNumArgOperands(call));
  if (!given.len || given.items[0]->type != &ct_ptr) return results;
  if (ct_sets_end_pointer(name)) {
    if (given.len > 1 && given.items[1]->type == &ct_ptr)
      step_end_pointer(&im->b, given.items[1], given.items[0]);
  } else if (LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMPointerTypeKind) {
    results.items[0] = ct_returns_argument(name)
                           ? given.items[0]
                           : found_within(&im->b, results.items[0], given.items[0]);
  }
  return results;
}

static ct_value_vec import_direct_call(ct_importer *im, LLVMValueRef call, LLVMValueRef function) {
  const ct_llvm_rule *rule = ct_rule_of(im->job, function);
  if (rule && rule->like) return import_like(im, call, function, rule->like);
  if (rule || !LLVMIsDeclaration(function)) return import_plain_call(im, call, function);
  ct_value_vec results = {0};
  if (import_known_call(im, call, function, &results)) return never_unwinding(im, results);
  if (ct_import_memory_call(im, call, function, &results)) return never_unwinding(im, results);
  LLVMValueRef model = ct_model_of(im->arena, function);
  if (model && LLVMGlobalGetValueType(model) == LLVMGetCalledFunctionType(call))
    return import_plain_call(im, call, model);
  return import_library_call(im, call, function);
}

static ct_value_vec import_opaque_call(ct_importer *im, LLVMValueRef call, const char *text) {
  ct_op *op = ct_import_foreign(im, call, text);
  if (!LLVMIsAInlineAsm(LLVMGetCalledValue(call))) op->flags |= CT_CALLS;
  ct_add_catch_results(im, op);
  return op->results;
}

static size_t next_target(const ct_importer *im, LLVMValueRef call, size_t i,
                          LLVMValueRef previous) {
  for (; i < im->job->targets.len; i++) {
    const ct_llvm_target *target = &im->job->targets.items[i];
    if (im->may_return && target->is_reached && target->function != previous &&
        ct_may_call(call, target))
      break;
  }
  return i;
}

static void end_arm(ct_importer *im, ct_value_vec results) {
  ct_build(&im->b, CT_OP_YIELD, results.len, results.items);
  CT_EACH_OP(op, im->b.block)
    op->flags |= op->code == CT_OP_CALL || op->code == CT_OP_FOREIGN ? CT_SPECULATIVE : 0;
}

static ct_value_vec import_indirect_call(ct_importer *im, LLVMValueRef call, size_t i) {
  if (i == im->job->targets.len)
    return import_opaque_call(
        im, call, "a call through a pointer to a function that was not compiled by cotan");
  LLVMValueRef function = im->job->targets.items[i].function;
  ct_value *pointer = ct_imported_scalar(im, LLVMGetCalledValue(call));
  ct_value *is_it =
      ct_compare(&im->b, CT_EQ, pointer, ct_address(&im->b, ct_symbol_for(im, function)));
  ct_op *branch = ct_if(&im->b, is_it);
  im->b.block = branch->regions[0];
  ct_value_vec results = import_direct_call(im, call, function);
  CT_EACH(k, results) ct_add_result(branch, results.items[k]->type);
  end_arm(im, results);
  im->b.block = branch->regions[1];
  end_arm(im, import_indirect_call(im, call, next_target(im, call, i + 1, function)));
  im->b.block = branch->block;
  return branch->results;
}

ct_value_vec ct_import_call(ct_importer *im, LLVMValueRef call) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  if (LLVMIsAInlineAsm(callee)) return import_opaque_call(im, call, "inline assembly");
  if (!LLVMIsAFunction(callee))
    return import_indirect_call(im, call, next_target(im, call, 0, NULL));
  if (LLVMGetEnumAttributeAtIndex(callee, LLVMAttributeFunctionIndex,
                                  ct_attribute_kind("returns_twice")))
    im->obstacle = "calls setjmp";
  return import_direct_call(im, call, callee);
}
