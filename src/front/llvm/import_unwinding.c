// import_unwinding.c: calls whose exceptions differentiated code catches.
// An exception cannot pass through a derivative, which must finish its tape. So the callee gets a
// second form, which catches everything and returns it in two more results. The caller raises that
// again only to learn which of its handlers applies.
#include "front/llvm/import.h"

static bool never_unwinds(LLVMValueRef function) {
  return LLVMIsAFunction(function) &&
         LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                     ct_attribute_kind("nounwind"));
}

bool ct_unwinds_out(LLVMValueRef instruction) {
  if (!LLVMIsACallInst(instruction)) return LLVMIsAResumeInst(instruction);
  LLVMValueRef callee = LLVMGetCalledValue(instruction);
  return !LLVMIsAInlineAsm(callee) && !never_unwinds(callee) &&
         !LLVMGetCallSiteEnumAttribute(instruction, LLVMAttributeFunctionIndex,
                                       ct_attribute_kind("nounwind"));
}

bool ct_has_unwinding_form(const ct_importer *im, LLVMValueRef function) {
  return !LLVMIsDeclaration(function) && !never_unwinds(function) &&
         !ct_rule_of(im->job, function) && !LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function));
}

static LLVMValueRef pad_with_clauses(LLVMValueRef call) {
  if (!LLVMIsAInvokeInst(call)) return NULL;
  LLVMValueRef pad = LLVMGetFirstInstruction(LLVMGetUnwindDest(call));
  while (LLVMIsAPHINode(pad)) pad = LLVMGetNextInstruction(pad);
  return LLVMGetNumClauses(pad) ? pad : NULL;
}

static ct_value *selector_for(ct_importer *im, LLVMValueRef pad, ct_value *unwound,
                              ct_value *exception) {
  ct_value *none = ct_zero(&im->b, &ct_i32);
  if (!pad) return none;
  ct_op *branch = ct_if(&im->b, unwound);
  ct_builder raising = ct_builder_in(branch->regions[0], &im->b);
  ct_builder otherwise = ct_builder_in(branch->regions[1], &im->b);
  ct_op *raise = ct_call(&raising, ct_library_function(im, "_Unwind_RaiseException", "ip"),
                         CT_VALUES(exception));
  raise->origin = pad;
  ct_add_catch_results(im, raise);
  ct_build(&raising, CT_OP_YIELD, 1, &raise->results.items[raise->results.len - 1]);
  ct_build(&otherwise, CT_OP_YIELD, 1, &none);
  return ct_add_result(branch, &ct_i32);
}

ct_value_vec ct_call_unwinding_form(ct_importer *im, LLVMValueRef call, LLVMValueRef function,
                                    ct_value_vec arguments) {
  ct_op *op = ct_call(&im->b, ct_unwinding_form_of(im, function), arguments.len, arguments.items);
  ct_value_vec results = {0};
  ct_append_values(im, &results, op->results);
  ct_value **outcome = op->results.items + op->results.len - 2;
  ct_value *selector = selector_for(im, pad_with_clauses(call), outcome[0], outcome[1]);
  CT_PUSH(im->arena, &results, selector);
  return results;
}

void ct_return_exception(ct_builder *b, ct_value *exception) {
  const ct_func *func = b->block->func;
  ct_op *end = ct_build(b, CT_OP_RETURN, 0, NULL);
  ct_builder ahead = ct_builder_before(end);
  for (size_t i = 0; i + 2 < func->results.len; i++)
    ct_add_operand(end, ct_zero(&ahead, func->results.items[i]));
  ct_add_operand(end, ct_consti(&ahead, &ct_i1, -1));
  ct_add_operand(end, exception);
}
