// exposure.c: which variables of the program code without a body can get at, if given nothing.
// It may know a variable's name or have been told its address, or call back a function that uses
// it.
#include "front/llvm/import.h"

typedef struct {
  const ct_importer *im;
  ct_map seen;
} search;

static bool is_visible(const search *s, LLVMValueRef symbol) {
  LLVMLinkage linkage = LLVMGetLinkage(symbol);
  if (linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage) return false;
  CT_EACH(i, s->im->job->own_names) {
    if (!strcmp(s->im->job->own_names.items[i], ct_name_of(symbol))) return false;
  }
  return strcmp(ct_name_of(symbol), "main") != 0 && !ct_has_prefix(ct_name_of(symbol), "llvm.");
}

static bool is_exposed(search *s, LLVMValueRef value, bool is_function);

static bool use_exposes(search *s, LLVMValueRef user, LLVMValueRef value, bool is_function) {
  if (LLVMIsAGlobalVariable(user) && ct_has_prefix(ct_name_of(user), "llvm.")) return false;
  if (LLVMIsAGlobalVariable(user) && is_function) return true;
  if (LLVMIsAConstant(user)) return !LLVMIsAFunction(user) && is_exposed(s, user, is_function);
  LLVMValueRef callee = ct_is_call(user) ? LLVMGetCalledValue(user) : NULL;
  bool is_foreign = callee && LLVMIsAFunction(callee) && LLVMIsDeclaration(callee);
  if (is_foreign && !strcmp(ct_name_of(callee), "__cxa_atexit")) return false;
  if (is_function && callee != value) return true;
  if (is_foreign && !ct_is_library_function(callee) && is_visible(s, callee)) return true;
  return is_exposed(s, LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)), true);
}

static bool is_exposed(search *s, LLVMValueRef value, bool is_function) {
  if (ct_map_get(&s->seen, (uintptr_t)value)) return false;
  ct_map_put(s->im->arena, &s->seen, (uintptr_t)value, value);
  if (LLVMIsAGlobalValue(value) && is_visible(s, value)) return true;
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
    if (use_exposes(s, LLVMGetUser(use), value, is_function)) return true;
  return false;
}

bool ct_is_exposed(const ct_importer *im, LLVMValueRef variable) {
  return is_exposed(&(search){.im = im}, variable, false);
}
