// trampolines.c: internal procedures that are passed as arguments.
// flang writes a few instructions on the stack, which call the procedure with the address of its
// host's variables. We keep the procedure and that address beside them, as plain data. A call
// through a pointer looks there first, and so reaches the procedure in a way that a derivative can
// follow.
#include "front/llvm/fortran/descriptors.h"
#include "front/llvm/fortran/fortran.h"

enum { CODE_WORDS = 6, PROCEDURE_OFFSET = 8 * CODE_WORDS, HOST_OFFSET = PROCEDURE_OFFSET + 8 };

static LLVMTypeRef pointer_type(const ct_reader *r) {
  return LLVMPointerTypeInContext(r->context, 0);
}

static void add_attribute(LLVMValueRef function, int position, const char *name, uint64_t value) {
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
  LLVMAddAttributeAtIndex(function, (unsigned)position,
                          LLVMCreateEnumAttribute(context, ct_attribute_kind(name), value));
}

static LLVMBuilderRef builder_create_for(LLVMValueRef function) {
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
  LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
  LLVMSetLinkage(function, LLVMInternalLinkage);
  LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(context, function, ""));
  return b;
}

// The instructions are still written, for code that cotan did not compile.
static LLVMValueRef writer_for(ct_reader *r, LLVMValueRef init) {
  enum { WRITES_ARGUMENTS = 2 };
  LLVMTypeRef params[] = {pointer_type(r), pointer_type(r)};
  LLVMValueRef writer = LLVMAddFunction(r->module, "cotan_opaque_trampoline",
                                        LLVMFunctionType(LLVMTypeOf(init), params, 2, false));
  add_attribute(writer, LLVMAttributeFunctionIndex, "memory", WRITES_ARGUMENTS);
  add_attribute(writer, LLVMAttributeFunctionIndex, "nounwind", 0);
  add_attribute(writer, LLVMAttributeFunctionIndex, "willreturn", 0);
  add_attribute(writer, 1, "captures", 0);
  add_attribute(writer, 2, "readnone", 0);
  LLVMBuilderRef b = builder_create_for(writer);
  LLVMValueRef args[] = {LLVMGetParam(writer, 0), LLVMGetOperand(init, 1), LLVMGetParam(writer, 1)};
  LLVMBuildCall2(b, LLVMGetCalledFunctionType(init), LLVMGetCalledValue(init), args, 3, "");
  LLVMBuildRetVoid(b);
  LLVMDisposeBuilder(b);
  return writer;
}

static void label(ct_reader *r, LLVMValueRef init) {
  enum { CODE_ALIGNMENT = 16 };
  LLVMValueRef old = LLVMIsAAllocaInst(LLVMGetOperand(init, 0)), host = LLVMGetOperand(init, 2);
  LLVMValueRef procedure = LLVMIsAFunction(LLVMGetOperand(init, 1));
  if (!old || !procedure) return;
  LLVMTypeRef parts[] = {LLVMArrayType2(LLVMInt64TypeInContext(r->context), CODE_WORDS),
                         pointer_type(r), pointer_type(r)};
  LLVMPositionBuilderBefore(r->builder, init);
  LLVMValueRef memory = ct_leaf_slot(r, LLVMStructTypeInContext(r->context, parts, 3, false));
  LLVMSetAlignment(memory, CODE_ALIGNMENT);
  LLVMReplaceAllUsesWith(old, memory);
  LLVMValueRef writer = writer_for(r, init), args[] = {memory, host};
  LLVMBuildCall2(r->builder, LLVMGlobalGetValueType(writer), writer, args, 2, "");
  ct_store_leaf(r, memory, PROCEDURE_OFFSET, procedure);
  ct_store_leaf(r, memory, HOST_OFFSET, host);
  LLVMInstructionEraseFromParent(init);
}

static ct_llvm_values calls_by_name(ct_reader *r, const char *name) {
  LLVMValueRef function = LLVMGetNamedFunction(r->module, name);
  return function ? ct_calls_of(r, function) : (ct_llvm_values){0};
}

// On x86-64 and on Arm, a trampoline is called at its own address.
void ct_label_trampolines(ct_reader *r) {
  ct_llvm_values calls = calls_by_name(r, "llvm.init.trampoline");
  CT_EACH(i, calls) label(r, calls.items[i]);
  calls = calls_by_name(r, "llvm.adjust.trampoline");
  CT_EACH(i, calls) ct_replace_call(r, calls.items[i], LLVMGetOperand(calls.items[i], 0));
}

LLVMValueRef ct_procedure_behind(LLVMValueRef value) {
  LLVMValueRef stored = ct_sole_write_to(value, PROCEDURE_OFFSET).value;
  return stored && LLVMIsAFunction(stored) ? stored : value;
}

// Whether it takes what a call of `type` passes, and then the host's variables.
static bool fits(ct_reader *r, LLVMValueRef procedure, LLVMTypeRef type) {
  unsigned count = LLVMCountParamTypes(type);
  LLVMTypeRef *params = CT_NEW_ARRAY(r->arena, LLVMTypeRef, count + 1);
  LLVMGetParamTypes(type, params);
  params[count] = pointer_type(r);
  return !LLVMIsFunctionVarArg(type) &&
         LLVMGlobalGetValueType(procedure) ==
             LLVMFunctionType(LLVMGetReturnType(type), params, count + 1, false);
}

static void call_and_return(LLVMBuilderRef b, LLVMTypeRef type, LLVMValueRef callee,
                            LLVMValueRef *args) {
  unsigned count = LLVMCountParamTypes(type);
  LLVMValueRef call = LLVMBuildCall2(b, type, callee, args, count, "");
  if (LLVMIsAFunction(callee))
    LLVMAddCallSiteAttribute(call, count, ct_abi_attribute(callee, (int)count - 1, "nest"));
  if (ct_count_members(LLVMTypeOf(call))) LLVMBuildRet(b, call);
  else LLVMBuildRetVoid(b);
}

// It takes the arguments, and then the pointer. The bytes that follow a plain function are
// readable.
static LLVMValueRef build_dispatcher(ct_reader *r, LLVMTypeRef type, ct_llvm_values procedures) {
  LLVMTypeRef own = LLVMGlobalGetValueType(procedures.items[0]);
  LLVMValueRef dispatcher = LLVMAddFunction(r->module, "cotan.call", own);
  unsigned count = LLVMCountParamTypes(type);
  LLVMValueRef *args = CT_NEW_ARRAY(r->arena, LLVMValueRef, count + 1);
  LLVMGetParams(dispatcher, args);
  ct_reader inside = *r;
  LLVMBuilderRef b = inside.builder = builder_create_for(dispatcher);
  LLVMValueRef pointer = args[count];
  LLVMValueRef found = ct_load_leaf(&inside, pointer, (ct_leaf){pointer_type(r), PROCEDURE_OFFSET});
  LLVMSetAlignment(found, 1);
  CT_EACH(i, procedures) {
    LLVMBasicBlockRef hit = LLVMAppendBasicBlockInContext(r->context, dispatcher, "");
    LLVMBasicBlockRef miss = LLVMAppendBasicBlockInContext(r->context, dispatcher, "");
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntEQ, found, procedures.items[i], ""), hit, miss);
    LLVMPositionBuilderAtEnd(b, hit);
    args[count] = ct_load_leaf(&inside, pointer, (ct_leaf){pointer_type(r), HOST_OFFSET});
    call_and_return(b, own, procedures.items[i], args);
    LLVMPositionBuilderAtEnd(b, miss);
  }
  call_and_return(b, type, pointer, args);
  LLVMDisposeBuilder(b);
  return dispatcher;
}

static void bypass(ct_reader *r, LLVMValueRef call, ct_llvm_values all) {
  LLVMTypeRef type = LLVMGetCalledFunctionType(call);
  ct_llvm_values procedures = {0}, args = {0};
  CT_EACH(i, all) {
    if (fits(r, all.items[i], type)) CT_PUSH(r->arena, &procedures, all.items[i]);
  }
  for (int i = 0; i < LLVMGetNumOperands(call); i++) {
    if (ct_abi_type(call, (unsigned)i, "byval") || ct_abi_type(call, (unsigned)i, "sret")) return;
    CT_PUSH(r->arena, &args, LLVMGetOperand(call, (unsigned)i));
  }
  if (!procedures.len) return;
  LLVMValueRef dispatcher = build_dispatcher(r, type, procedures);
  LLVMPositionBuilderBefore(r->builder, call);
  LLVMValueRef routed = LLVMBuildCall2(r->builder, LLVMGlobalGetValueType(dispatcher), dispatcher,
                                       args.items, (unsigned)args.len, "");
  ct_replace_call(r, call, routed);
  if (ct_llvm_inline(routed)) LLVMDeleteFunction(dispatcher);
}

static bool is_passed_with_host(LLVMValueRef f) {
  if (!LLVMCountParams(f) || !ct_abi_attribute(f, (int)LLVMCountParams(f) - 1, "nest"))
    return false;
  for (LLVMUseRef use = LLVMGetFirstUse(f); use; use = LLVMGetNextUse(use))
    if (LLVMIsAStoreInst(LLVMGetUser(use))) return true;
  return false;
}

void ct_bypass_trampolines(ct_reader *r) {
  ct_llvm_values procedures = {0}, indirect = {0};
  CT_EACH_LLVM_FUNCTION(f, r->module) {
    if (is_passed_with_host(f)) CT_PUSH(r->arena, &procedures, f);
  }
  if (!procedures.len) return;
  CT_EACH_LLVM_FUNCTION(f, r->module) {
    ct_llvm_values calls = ct_calls_in(r, f);
    CT_EACH(i, calls) {
      LLVMValueRef callee = LLVMGetCalledValue(calls.items[i]);
      if (LLVMIsACallInst(calls.items[i]) && !LLVMIsAConstant(callee) && !LLVMIsAInlineAsm(callee))
        CT_PUSH(r->arena, &indirect, calls.items[i]);
    }
  }
  CT_EACH(i, indirect) bypass(r, indirect.items[i], procedures);
}
