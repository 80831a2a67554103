// import_symbols.c: what is known of each function and global, apart from its body.
#include "front/llvm/import.h"

static bool leaks_address(LLVMValueRef address) {
  for (LLVMUseRef use = LLVMGetFirstUse(address); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsALoadInst(user) || LLVMIsAICmpInst(user) || LLVMIsAMemIntrinsic(user)) continue;
    if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != address) continue;
    bool moves = LLVMIsAGetElementPtrInst(user) || LLVMIsAIntrinsicInst(user) ||
                 (LLVMIsAConstantExpr(user) && LLVMGetConstOpcode(user) == LLVMGetElementPtr);
    if (!moves || leaks_address(user)) return true;
  }
  return false;
}

// The run time of teams forks too, and joins any program that uses MPI.
static bool is_called_by_user(LLVMValueRef function) {
  for (LLVMUseRef use = function ? LLVMGetFirstUse(function) : NULL; use;
       use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMIsAInstruction(LLVMGetUser(use));
    if (!user || !ct_has_prefix(ct_name_of(LLVMGetBasicBlockParent(LLVMGetInstructionParent(user))),
                                "cotan_"))
      return true;
  }
  return false;
}

static bool starts_threads(LLVMModuleRef program) {
  static const char *const starters[] = {
      "pthread_create",
      "thrd_create",
      "__kmpc_fork_call",
      "__kmpc_fork_call_if",
      "__kmpc_fork_teams",
      "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE"};
  for (size_t i = 0; i < CT_COUNT(starters); i++)
    if (is_called_by_user(LLVMGetNamedFunction(program, starters[i]))) return true;
  return false;
}

static bool names_stream_buffer(LLVMValueRef constant) {
  if (LLVMIsAFunction(constant))
    return ct_has_prefix(ct_name_of(constant), "_ZNSt15basic_streambuf");
  for (int i = 0; !LLVMIsAGlobalValue(constant) && i < LLVMGetNumOperands(constant); i++)
    if (names_stream_buffer(LLVMGetOperand(constant, (unsigned)i))) return true;
  return false;
}

// The virtual table of a class of the user's that is derived from std::streambuf.
static bool is_called_back(LLVMValueRef global) {
  const char *name = ct_name_of(global);
  return ct_has_prefix(name, "_ZTV") && !ct_has_prefix(name, "_ZTVSt") &&
         !ct_has_prefix(name, "_ZTVNSt") && LLVMGetInitializer(global) &&
         names_stream_buffer(LLVMGetInitializer(global));
}

// Only the program has all the uses of a global, and its true linkage.
static void describe_variable(ct_importer *im, ct_symbol *symbol, LLVMValueRef global) {
  LLVMValueRef original = LLVMGetNamedGlobal(im->job->program, ct_name_of(global));
  LLVMTypeRef type = LLVMGlobalGetValueType(global);
  symbol->is_variable = true;
  symbol->is_constant = LLVMIsGlobalConstant(global);
  if (!original) return;
  if (is_called_back(original))
    symbol->advice = "The library calls its virtual functions itself; keep those values elsewhere";
  LLVMLinkage linkage = LLVMGetLinkage(original);
  symbol->is_exported = !symbol->is_constant && ct_is_exposed(im, original);
  symbol->escapes =
      (linkage != LLVMInternalLinkage && linkage != LLVMPrivateLinkage) || leaks_address(original);
  bool has_parts =
      LLVMGetTypeKind(type) == LLVMArrayTypeKind || LLVMGetTypeKind(type) == LLVMStructTypeKind;
  symbol->is_divided = has_parts && !symbol->is_constant && !LLVMIsThreadLocal(original) &&
                       starts_threads(im->job->program);
  if (LLVMTypeIsSized(type)) symbol->size = LLVMABISizeOfType(im->layout, type);
}

static const char *features_of(ct_arena *arena, LLVMValueRef function) {
  static const char key[] = "target-features";
  LLVMAttributeRef found =
      LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, sizeof key - 1);
  unsigned length = 0;
  const char *text = found ? LLVMGetStringAttributeValue(found, &length) : NULL;
  return text ? ct_copy_text(arena, text, length) : NULL;
}

static void describe_signature(ct_importer *im, ct_func *func, LLVMValueRef function) {
  ct_arena *arena = im->module->arena;
  const char *obstacle = im->obstacle;
  for (unsigned i = 0; i < LLVMCountParams(function); i++) {
    size_t position = func->params.len;
    ct_leaf_vec leaves = ct_leaves_in(im, LLVMTypeOf(LLVMGetParam(function, i)));
    CT_EACH(k, leaves) CT_PUSH(arena, &func->params, leaves.items[k].type);
    if (position < 64 && LLVMGetEnumAttributeAtIndex(function, i + 1, ct_attribute_kind("noalias")))
      func->restricted |= (uint64_t)1 << position;
  }
  ct_leaf_vec leaves = ct_leaves_in(im, LLVMGetReturnType(LLVMGlobalGetValueType(function)));
  CT_EACH(k, leaves) CT_PUSH(arena, &func->results, leaves.items[k].type);
  LLVMAttributeRef sret = LLVMCountParams(function)
                              ? LLVMGetEnumAttributeAtIndex(function, 1, ct_attribute_kind("sret"))
                              : NULL;
  if (sret)
    func->returned_bytes = (unsigned)LLVMABISizeOfType(im->layout, LLVMGetTypeAttributeValue(sret));
  func->like = function;
  func->features = features_of(arena, function);
  func->is_library = LLVMIsDeclaration(function) && ct_is_library_function(function);
  if (ct_is_placeholder(function))
    func->advice = "What the program defines under this name does no arithmetic; link a real BLAS.";
  im->obstacle = obstacle;
}

static bool only_reads(LLVMValueRef function) {
  const uint64_t write_bits =
      0xaaaaaaaaaaaaaaaa;  // each kind of memory has a bit to read, then one to write
  LLVMAttributeRef memory = LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                                        ct_attribute_kind("memory"));
  return memory && !(LLVMGetEnumAttributeValue(memory) & write_bits);
}

static bool takes_pointer(const ct_func *func) {
  CT_EACH(i, func->params) {
    if (func->params.items[i] == &ct_ptr) return true;
  }
  return false;
}

static ct_summary summary_of(const ct_func *func, LLVMValueRef function, const ct_llvm_rule *rule) {
  if (rule && (rule->is_inactive || rule->like))
    return only_reads(function) ? CT_OBSERVES : CT_INERT;
  if (rule || !LLVMIsDeclaration(function)) return CT_UNKNOWN;
  if (ct_has_prefix(func->name, "cotan_real_"))
    return takes_pointer(func) ? CT_PRODUCES : CT_OBSERVES;
  if (ct_rust_summary(function)) return ct_rust_summary(function);
  return ct_library_summary(ct_name_of(function));
}

static ct_symbol *new_symbol(ct_importer *im, LLVMValueRef global) {
  ct_arena *arena = im->module->arena;
  ct_symbol *symbol = ct_add_symbol(im->module, ct_llvm_name(arena, global));
  symbol->display = ct_llvm_display_name(arena, global);
  symbol->loc = ct_llvm_location(arena, global);
  if (LLVMIsAFunction(global)) describe_signature(im, symbol, global);
  else describe_variable(im, symbol, global);
  return symbol;
}

ct_symbol *ct_symbol_for(ct_importer *im, LLVMValueRef global) {
  ct_symbol *symbol = ct_map_get(&im->symbols, (uintptr_t)global);
  if (symbol) return symbol;
  symbol = new_symbol(im, global);
  symbol->origin = global;
  ct_map_put(im->arena, &im->symbols, (uintptr_t)global, symbol);
  const ct_llvm_rule *rule = ct_rule_of(im->job, global);
  symbol->is_inactive = (rule && rule->is_inactive) || ct_has_prefix(symbol->name, "cotan_real_");
  if (!symbol->is_variable) symbol->summary = summary_of(symbol, global, rule);
  symbol->only_prints = symbol->summary == CT_OBSERVES && ct_only_prints(ct_name_of(global));
  return symbol;
}

static void queue(ct_importer *im, ct_func *func, LLVMValueRef function) {
  ct_map_put(im->arena, &im->queued, (uintptr_t)func, function);
  if (!LLVMIsDeclaration(function)) CT_PUSH(im->arena, &im->pending, func);
}

ct_func *ct_function_for(ct_importer *im, LLVMValueRef function) {
  if (!function) return NULL;
  ct_func *func = ct_symbol_for(im, function);
  const ct_llvm_rule *rule = ct_rule_of(im->job, function);
  if (ct_map_get(&im->queued, (uintptr_t)func) || (rule && (rule->is_inactive || rule->like)))
    return func;
  if (LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function))) return func;
  queue(im, func, function);
  if (!rule) return func;
  func->rule.forward = ct_function_for(im, rule->forward);
  func->rule.augmented = ct_function_for(im, rule->augmented);
  func->rule.reverse = ct_function_for(im, rule->reverse);
  return func;
}

ct_func *ct_variadic_for(ct_importer *im, LLVMValueRef function) {
  ct_func *func = ct_map_get(&im->variadics, (uintptr_t)function);
  if (func) return func;
  func = new_symbol(im, function);
  CT_PUSH(im->module->arena, &func->params, &ct_ptr);
  ct_map_put(im->arena, &im->variadics, (uintptr_t)function, func);
  queue(im, func, function);
  return func;
}

ct_func *ct_unwinding_form_of(ct_importer *im, LLVMValueRef function) {
  ct_func *func = ct_map_get(&im->unwinding_forms, (uintptr_t)function);
  if (func) return func;
  func = new_symbol(im, function);
  CT_PUSH(im->module->arena, &func->results, &ct_i1);
  CT_PUSH(im->module->arena, &func->results, &ct_ptr);
  ct_map_put(im->arena, &im->unwinding_forms, (uintptr_t)function, func);
  queue(im, func, function);
  return func;
}
