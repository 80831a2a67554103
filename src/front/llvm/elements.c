// elements.c: what the caller's code shows of the memory that it passes.
// A function that only copies its arguments does not reveal their types, and adjoints cannot be
// added without them. The caller's variables often do, and so does indexing on either side.
#include <string.h>

#include "front/llvm/reader.h"

enum { MAX_DEPTH = 6, MAX_ELEMENT_BYTES = 1024 };

static LLVMTypeRef without_arrays(LLVMTypeRef type) {
  while (LLVMGetTypeKind(type) == LLVMArrayTypeKind) type = LLVMGetElementType(type);
  return type;
}

// LLVM's type for a union shows only one of its members.
static bool has_union(LLVMTypeRef type) {
  type = without_arrays(type);
  if (LLVMGetTypeKind(type) != LLVMStructTypeKind) return false;
  const char *name = LLVMGetStructName(type);
  bool found = !name || ct_has_prefix(name, "union.");
  for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
    found = found || has_union(LLVMStructGetTypeAtIndex(type, i));
  return found;
}

static LLVMTypeRef if_telling(LLVMTypeRef type) {
  bool tells = LLVMTypeIsSized(type) && ct_count_leaves(type, ct_leaf_is_float) && !has_union(type);
  return tells ? without_arrays(type) : NULL;
}

static LLVMTypeRef indexed_as(LLVMValueRef pointer) {
  for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAGetElementPtrInst(user) && if_telling(LLVMGetGEPSourceElementType(user)))
      return if_telling(LLVMGetGEPSourceElementType(user));
  }
  return NULL;
}

static LLVMTypeRef element_of(ct_reader *r, LLVMValueRef pointer, int depth);

// Only if the program has all the calls, and they agree.
static LLVMTypeRef element_from_callers(ct_reader *r, LLVMValueRef parameter, int depth) {
  LLVMValueRef function = LLVMGetParamParent(parameter);
  ct_llvm_values calls = ct_calls_of(r, function);
  size_t uses = 0;
  for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) uses++;
  if (LLVMGetLinkage(function) != LLVMInternalLinkage || uses != calls.len) return NULL;
  LLVMTypeRef found = NULL;
  CT_EACH(i, calls) {
    LLVMValueRef passed = ct_passed_as(calls.items[i], parameter);
    LLVMTypeRef type = passed ? element_of(r, passed, depth) : NULL;
    if (!type || (found && type != found)) return NULL;
    found = type;
  }
  return found;
}

static LLVMTypeRef local_indexed_as(LLVMValueRef local) {
  for (LLVMUseRef use = LLVMGetFirstUse(local); use; use = LLVMGetNextUse(use))
    if (LLVMIsALoadInst(LLVMGetUser(use)) && indexed_as(LLVMGetUser(use)))
      return indexed_as(LLVMGetUser(use));
  return NULL;
}

// A local that is set once, in a function that has not been simplified.
static LLVMTypeRef element_from_local(ct_reader *r, LLVMValueRef load, int depth) {
  ct_llvm_values sources = ct_sources_of(r, load);
  if (sources.len != 1) return NULL;
  LLVMTypeRef type = local_indexed_as(LLVMGetOperand(load, 0));
  return type ? type : element_of(r, sources.items[0], depth);
}

static LLVMTypeRef element_of(ct_reader *r, LLVMValueRef pointer, int depth) {
  pointer = ct_without_offsets(pointer, true);
  if (LLVMIsAAllocaInst(pointer)) return if_telling(LLVMGetAllocatedType(pointer));
  if (LLVMIsAGlobalVariable(pointer)) return if_telling(LLVMGlobalGetValueType(pointer));
  if (LLVMIsAConstant(pointer) || !depth--) return NULL;
  if (indexed_as(pointer)) return indexed_as(pointer);
  if (LLVMIsAArgument(pointer)) return element_from_callers(r, pointer, depth);
  if (LLVMIsALoadInst(pointer)) return element_from_local(r, pointer, depth);
  if (!LLVMIsAGetElementPtrInst(pointer)) return NULL;
  LLVMTypeRef stepped = without_arrays(LLVMGetGEPSourceElementType(pointer));
  return ct_leaf_is_float(stepped) ? stepped : NULL;
}

// How the function itself indexes its parameter, which clang keeps in a local.
static LLVMTypeRef element_from_callee(const ct_ask *ask, size_t position) {
  if (!LLVMIsAFunction(ask->function) || LLVMCountParams(ask->function) != ask->arguments.len)
    return NULL;
  LLVMValueRef parameter = LLVMGetParam(ask->function, (unsigned)position);
  LLVMUseRef use = LLVMGetFirstUse(parameter);
  LLVMValueRef store = use && !LLVMGetNextUse(use) ? LLVMIsAStoreInst(LLVMGetUser(use)) : NULL;
  LLVMValueRef local = store ? LLVMIsAAllocaInst(LLVMGetOperand(store, 1)) : NULL;
  return local ? local_indexed_as(local) : indexed_as(parameter);
}

const char *ct_spell_element(ct_reader *r, const ct_ask *ask, size_t position) {
  const ct_scalar *argument = &ask->arguments.items[position];
  if (argument->activity != 'd' || !ct_leaf_is_pointer(LLVMTypeOf(argument->value))) return "";
  LLVMTypeRef type = NULL;
  if (!ct_is_split(ask)) {  // the two calls of split mode might disagree
    type = element_of(r, argument->value, MAX_DEPTH);
    if (!type) type = element_of(r, argument->lanes.items[0], MAX_DEPTH);
  }
  if (!type) type = element_from_callee(ask, position);
  uint64_t size = type ? LLVMABISizeOfType(r->layout, type) : 0;
  if (!size || size > MAX_ELEMENT_BYTES) return "";
  char *letters = memset(CT_NEW_ARRAY(r->arena, char, size + 1), '.', size);
  ct_leaves leaves = ct_leaves_of(r, type);
  CT_EACH(i, leaves) {
    LLVMTypeKind kind = LLVMGetTypeKind(leaves.items[i].type);
    if (kind == LLVMFloatTypeKind) letters[leaves.items[i].offset] = 'f';
    if (kind == LLVMDoubleTypeKind) letters[leaves.items[i].offset] = 'd';
  }
  return letters;
}
