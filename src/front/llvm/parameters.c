// parameters.c: the entry among the user's functions, and the types of what it takes and gives.
// LLVM's pointers have no types. Debug information has them, and without it the accesses show them.
#include "base/suggest.h"
#include "front/llvm/entry.h"
#include "front/llvm/reader.h"
#include "front/llvm/work.h"

static bool is_called(ct_arena *arena, LLVMValueRef function, const char *name) {
  const char *display = ct_llvm_display_name(arena, function);
  size_t length = strlen(name);
  if (ct_llvm_is_fortran(function) && !strncasecmp(display, name, length))
    return !display[length] || !strcmp(display + length, "_");
  return !strcmp(ct_name_of(function), name) ||
         (!strncmp(display, name, length) && (!display[length] || display[length] == '('));
}

static const char *suggest_function(const ct_llvm_job *job, const char *name) {
  ct_guess guess = {.word = name};
  CT_EACH_LLVM_FUNCTION(f, job->program) {
    const char *display = LLVMIsDeclaration(f) ? NULL : ct_llvm_display_name(job->arena, f);
    if (display) ct_consider(&guess, ct_copy_text(job->arena, display, strcspn(display, "(")));
  }
  return ct_suggestion(job->arena, &guess, "; it must not be static or inline");
}

ct_status ct_find_source_function(ct_llvm_job *job, const char *name, const char *but,
                                  LLVMValueRef *out) {
  const char *found = "";
  size_t count = 0;
  LLVMValueRef exact = LLVMGetNamedFunction(job->program, name ? name : "main");
  if (exact && !LLVMIsDeclaration(exact)) return *out = exact, CT_OK;
  CT_EACH_LLVM_FUNCTION(f, job->program) {
    if (LLVMIsDeclaration(f) || (but && is_called(job->arena, f, but))) continue;
    if (name ? !is_called(job->arena, f, name) : LLVMGetLinkage(f) != LLVMExternalLinkage) continue;
    if (count++ < 8)
      found = ct_format(job->arena, "%s%s%s", found, *found ? ", " : "",
                        name ? ct_name_of(f) : ct_llvm_display_name(job->arena, f));
    *out = f;
  }
  if (count == 1) return CT_OK;
  if (count)
    return ct_error(job->diag, NULL, "name one of these functions with --entry: %s%s", found,
                    count > 8 ? ", ..." : "");
  if (!name)
    return ct_error(job->diag, NULL,
                    "the source code defines no public function; name one with --entry");
  return ct_error(job->diag, NULL, "the source code defines no function '%s'%s", name,
                  suggest_function(job, name));
}

static const ct_type *number_type(ct_module *module, LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
    case LLVMHalfTypeKind: return &ct_f16;
    case LLVMBFloatTypeKind: return &ct_bf16;
    case LLVMFloatTypeKind: return &ct_f32;
    case LLVMDoubleTypeKind: return &ct_f64;
    case LLVMIntegerTypeKind: return ct_int_type(module, LLVMGetIntTypeWidth(type));
    default: return NULL;
  }
}

static const ct_type *declared_type(ct_module *module, ct_llvm_declared d) {
  if (d.kind == 'f')
    return d.bits == 16 ? &ct_f16 : d.bits == 32 ? &ct_f32 : d.bits == 64 ? &ct_f64 : NULL;
  if (d.kind == 'V') return &ct_bf16;
  if (d.kind == 'b') return &ct_i1;
  return d.kind ? ct_int_type(module, d.bits) : NULL;
}

typedef struct {
  ct_module *module;
  ct_map seen;
  const ct_type *type;
  bool disagrees;
} accesses;

static void note_access(accesses *a, LLVMTypeRef accessed) {
  if (LLVMGetTypeKind(accessed) == LLVMVectorTypeKind) accessed = LLVMGetElementType(accessed);
  const ct_type *type = number_type(a->module, accessed);
  a->disagrees |= !type || (a->type && a->type != type);
  a->type = type;
}

static void follow(accesses *a, LLVMValueRef pointer);

static void follow_through_local(accesses *a, LLVMValueRef local) {
  for (LLVMUseRef use = LLVMIsAAllocaInst(local) ? LLVMGetFirstUse(local) : NULL; use;
       use = LLVMGetNextUse(use))
    if (LLVMIsALoadInst(LLVMGetUser(use))) follow(a, LLVMGetUser(use));
}

static void follow_into_call(accesses *a, LLVMValueRef call, LLVMValueRef pointer) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  for (unsigned i = 0;
       LLVMIsAFunction(callee) && i < LLVMCountParams(callee) && i < LLVMGetNumArgOperands(call);
       i++)
    if (LLVMGetOperand(call, i) == pointer) follow(a, LLVMGetParam(callee, i));
}

static void follow(accesses *a, LLVMValueRef pointer) {
  if (ct_map_get(&a->seen, (uintptr_t)pointer)) return;
  ct_map_put(a->module->arena, &a->seen, (uintptr_t)pointer, pointer);
  for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsALoadInst(user)) note_access(a, LLVMTypeOf(user));
    else if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) == pointer)
      follow_through_local(a, LLVMGetOperand(user, 1));
    else if (LLVMIsAStoreInst(user)) note_access(a, LLVMTypeOf(LLVMGetOperand(user, 0)));
    else if (ct_is_call(user)) follow_into_call(a, user, pointer);
    else if (LLVMIsAGetElementPtrInst(user) || LLVMIsAPHINode(user) || LLVMIsASelectInst(user))
      follow(a, user);
  }
}

static bool describe_dummy(ct_source_entry *e, ct_llvm_declared d, ct_parameter *p) {
  p->type = declared_type(e->module, d);
  if (d.kind == 'b' && d.bits > 8) p->type = ct_int_type(e->module, d.bits);
  p->is_reference = p->is_pointer && !d.rank;
  p->is_pointer = d.rank > 0;
  p->assumed_rank = d.has_descriptor ? d.rank : 0;
  return p->type;
}

// Position 0 is the result. False if it is not one number or one pointer, in the source too.
static bool describe(ct_source_entry *e, unsigned position, LLVMTypeRef type, ct_parameter *p) {
  ct_llvm_declared d = {0};
  bool is_declared = ct_llvm_declared_type(e->function, position, &d);
  p->is_pointer = LLVMGetTypeKind(type) == LLVMPointerTypeKind;
  if (ct_llvm_is_fortran(e->function)) return describe_dummy(e, d, p);
  p->is_const = d.is_const;
  p->is_unsigned = is_declared
                       ? d.kind == 'u'
                       : ct_abi_attribute(e->function, (int)position - 1, "zeroext") != NULL;
  if (!p->is_pointer) {
    p->type = number_type(e->module, type);
    return p->type && (!is_declared || (!d.is_pointer && declared_type(e->module, d) == p->type));
  }
  if (!position || ct_abi_type(e->function, position - 1, "byval") ||
      (is_declared && !d.is_pointer))
    return false;
  accesses a = {.module = e->module};
  if (!is_declared) follow(&a, LLVMGetParam(e->function, position - 1));
  p->type = is_declared ? declared_type(e->module, d) : a.disagrees ? NULL : a.type;
  return true;
}

static ct_status refuse(const ct_source_entry *e, const char *what) {
  return ct_error(e->module->diag, e->loc,
                  "'%s' %s; give it a wrapper that takes numbers of up to 64 bits and pointers to "
                  "them, and returns one number or nothing",
                  e->display, what);
}

// clang drops the names of values unless it is asked, but debug information still has them.
static const char *parameter_name(ct_arena *arena, LLVMValueRef function, unsigned i) {
  LLVMValueRef param = LLVMGetParam(function, i);
  if (*ct_name_of(param)) return ct_llvm_name(arena, param);
  size_t length = 0;
  const char *declared = ct_llvm_declared_name(function, 1 + i, &length);
  return declared ? ct_copy_text(arena, declared, length) : ct_format(arena, "arg%u", i);
}

ct_status ct_read_parameters(ct_source_entry *e) {
  ct_arena *arena = e->module->arena;
  LLVMTypeRef type = LLVMGlobalGetValueType(e->function), result = LLVMGetReturnType(type);
  unsigned count = LLVMCountParams(e->function);
  e->display = ct_llvm_display_name(arena, e->function);
  e->loc = ct_llvm_location(arena, e->function);
  if (LLVMIsFunctionVarArg(type)) return refuse(e, "is variadic");
  if ((count && ct_abi_type(e->function, 0, "sret")) ||
      (ct_llvm_is_fortran(e->function) && ct_llvm_returns_in_memory(e->function)) ||
      (LLVMGetTypeKind(result) != LLVMVoidTypeKind && !describe(e, 0, result, &e->result)))
    return refuse(e, "returns something other than a plain number");
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef param = LLVMGetParam(e->function, i);
    ct_parameter p = {.name = parameter_name(arena, e->function, i)};
    if (!describe(e, 1 + i, LLVMTypeOf(param), &p))
      return refuse(e,
                    ct_format(arena, "takes '%.*s', which is neither a plain number nor a pointer",
                              (int)strcspn(p.name, "."), p.name));
    CT_PUSH(arena, &e->parameters, p);
  }
  return CT_OK;
}
