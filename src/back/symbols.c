// symbols.c: LLVM's functions and variables for ours.
// A symbol is its origin, or a function that we emit, or whatever the target knows by its name.
#include <string.h>

#include "back/emitter.h"
#include "base/text.h"

LLVMAttributeRef ct_plain_attribute(const ct_emitter *e, const char *name) {
  return LLVMCreateEnumAttribute(e->context, ct_attribute_kind(name), 0);
}

bool ct_is_emitted(const ct_symbol *symbol) { return symbol->body && !symbol->origin; }

static LLVMTypeRef *emit_types(ct_emitter *e, const ct_type_vec *types) {
  LLVMTypeRef *list = CT_NEW_ARRAY(e->arena, LLVMTypeRef, types->len);
  CT_EACH(i, *types) list[i] = ct_emit_type(e, types->items[i]);
  return list;
}

LLVMTypeRef ct_emit_signature(ct_emitter *e, const ct_type_vec *params,
                              const ct_type_vec *results) {
  LLVMTypeRef *parts = emit_types(e, results), result = LLVMVoidTypeInContext(e->context);
  if (results->len == 1) result = parts[0];
  if (results->len > 1)
    result = LLVMStructTypeInContext(e->context, parts, (unsigned)results->len, false);
  return LLVMFunctionType(result, emit_types(e, params), (unsigned)params->len, false);
}

bool ct_signature_fits(ct_arena *arena, LLVMTypeRef signature, size_t params, size_t results) {
  if (LLVMGetTypeKind(signature) != LLVMFunctionTypeKind) return false;
  unsigned count = LLVMCountParamTypes(signature);
  LLVMTypeRef *types = CT_NEW_ARRAY(arena, LLVMTypeRef, count);
  LLVMGetParamTypes(signature, types);
  size_t leaves = 0;
  for (unsigned i = 0; i < count; i++) leaves += ct_count_leaves(types[i], NULL);
  return (LLVMIsFunctionVarArg(signature) ? leaves <= params : leaves == params) &&
         ct_count_leaves(LLVMGetReturnType(signature), NULL) == results;
}

static LLVMValueRef find_named(const ct_emitter *e, const char *name) {
  LLVMValueRef found = LLVMGetNamedFunction(e->target, name);
  if (!found) found = LLVMGetNamedGlobal(e->target, name);
  if (!found) found = LLVMGetNamedGlobalAlias(e->target, name, strlen(name));
  return found ? found : LLVMGetNamedGlobalIFunc(e->target, name, strlen(name));
}

static bool is_inherited(LLVMAttributeRef attribute) {
  static const char *const names[] = {
      "uwtable",         "sanitize_address", "sanitize_hwaddress", "sanitize_memory",
      "sanitize_memtag", "sanitize_thread",  "sanitize_type",      "sanitize_numerical_stability"};
  if (LLVMIsStringAttribute(attribute)) return true;
  for (size_t i = 0; i < CT_COUNT(names); i++)
    if (LLVMGetEnumAttributeKind(attribute) == ct_attribute_kind(names[i])) return true;
  return false;
}

static void inherit_attributes(ct_emitter *e, LLVMValueRef function, LLVMValueRef like) {
  unsigned count = LLVMGetAttributeCountAtIndex(like, LLVMAttributeFunctionIndex);
  LLVMAttributeRef *attributes = CT_NEW_ARRAY(e->arena, LLVMAttributeRef, count);
  LLVMGetAttributesAtIndex(like, LLVMAttributeFunctionIndex, attributes);
  for (unsigned i = 0; i < count; i++)
    if (is_inherited(attributes[i]))
      LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attributes[i]);
}

static void mark_restricted(ct_emitter *e, LLVMValueRef function, uint64_t restricted) {
  size_t leaf = 0;
  for (unsigned i = 0; i < LLVMCountParams(function) && leaf < 64; i++) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(function, i));
    if ((restricted >> leaf & 1) && LLVMGetTypeKind(type) == LLVMPointerTypeKind)
      LLVMAddAttributeAtIndex(function, i + 1, ct_plain_attribute(e, "noalias"));
    leaf += ct_count_leaves(type, NULL);
  }
}

static bool can_define(ct_emitter *e, LLVMValueRef found, const ct_func *func) {
  if (!LLVMIsAFunction(found) || !LLVMIsDeclaration(found)) return false;
  LLVMTypeRef type = LLVMGlobalGetValueType(found);
  return !LLVMIsFunctionVarArg(type) &&
         ct_signature_fits(e->arena, type, func->params.len, func->results.len);
}

ct_status ct_declare_emitted(ct_emitter *e, const ct_func *func) {
  if (ct_has_prefix(func->name, "llvm."))
    return ct_error(e->module->diag, func->loc, "the name '%s' is LLVM's own; rename the function",
                    func->name);
  LLVMValueRef function = func->is_public ? find_named(e, func->name) : NULL;
  if (function && !can_define(e, function, func))
    return ct_error(e->module->diag, func->loc,
                    "the program already has another '%s'; rename one of the two", func->name);
  if (!function)
    function =
        LLVMAddFunction(e->target, func->name, ct_emit_signature(e, &func->params, &func->results));
  if (func->is_public)
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            ct_plain_attribute(e, "noinline"));
  else LLVMSetLinkage(function, LLVMInternalLinkage);
  LLVMValueRef like = func->like ? func->like : func->module->like;
  if (like) inherit_attributes(e, function, like);
  mark_restricted(e, function, func->restricted);
  if (func->stays_apart)
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            ct_plain_attribute(e, "noinline"));
  ct_map_put(e->arena, &e->emitted, (uintptr_t)func, function);
  return CT_OK;
}

LLVMValueRef ct_emit_data(LLVMModuleRef target, const ct_symbol *symbol) {
  LLVMContextRef context = LLVMGetModuleContext(target);
  LLVMTypeRef type = LLVMArrayType2(LLVMInt8TypeInContext(context), symbol->size);
  LLVMValueRef variable = LLVMAddGlobal(target, type, symbol->name);
  LLVMSetGlobalConstant(variable, symbol->is_constant);
  if (!symbol->data) return variable;
  LLVMSetInitializer(variable,
                     LLVMConstStringInContext2(context, symbol->data, symbol->size, true));
  LLVMSetLinkage(variable, LLVMInternalLinkage);
  LLVMSetAlignment(variable, 64);
  return variable;
}

LLVMValueRef ct_emit_symbol(ct_emitter *e, const ct_symbol *symbol) {
  if (symbol->origin) return symbol->origin;
  if (symbol->body) return ct_map_get(&e->emitted, (uintptr_t)symbol);
  LLVMValueRef found = find_named(e, symbol->name);
  if (found) return found;
  if (symbol->is_variable) return ct_emit_data(e->target, symbol);
  return LLVMAddFunction(e->target, symbol->name,
                         ct_emit_signature(e, &symbol->params, &symbol->results));
}

LLVMValueRef ct_call_named(ct_emitter *e, const char *name, LLVMTypeRef result, size_t count,
                           LLVMValueRef *args) {
  LLVMTypeRef *params = CT_NEW_ARRAY(e->arena, LLVMTypeRef, count);
  for (size_t i = 0; i < count; i++) params[i] = LLVMTypeOf(args[i]);
  LLVMTypeRef type = LLVMFunctionType(result, params, (unsigned)count, false);
  LLVMValueRef callee = find_named(e, name);
  if (!callee) callee = LLVMAddFunction(e->target, name, type);
  LLVMValueRef call = LLVMBuildCall2(e->builder, type, callee, args, (unsigned)count, "");
  if (LLVMIsAFunction(callee)) LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(callee));
  LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, ct_plain_attribute(e, "nounwind"));
  return call;
}

LLVMValueRef ct_call_intrinsic(ct_emitter *e, const char *name, LLVMTypeRef overload, size_t count,
                               LLVMValueRef *args) {
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  LLVMValueRef callee = LLVMGetIntrinsicDeclaration(e->target, id, &overload, overload != NULL);
  return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(callee), callee, args, (unsigned)count,
                        "");
}
