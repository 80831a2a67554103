// rust.c: Rust's standard library, which rustc joins to the program as IR.
// Its generic code is differentiated like the user's. Its allocator is known by name, and what only
// prints, panics or asks the system loses its body in the work module and gets a summary.
#include <llvm-c/DebugInfo.h>

#include "front/llvm/source.h"
#include "front/llvm/work.h"

#define SUMMARY_KEY "cotan-summary"

// By the start of the demangled name. The first row that matches decides.
static const struct {
  const char *prefix;
  ct_summary summary;
  bool is_generic;  // so the user's crate has its own instances
} hidden[] = {
    // A hash is a number like any other, but its arithmetic looks like that of addresses.
    {"core::hash::BuildHasher::hash_one", CT_OBSERVES, true},
    {"<core::hash::sip::Hasher<", CT_INERT, true},
    {"std::hash::random::RandomState::new", CT_OBSERVES, true},
    {"<std::hash::random::RandomState>::new", CT_OBSERVES, true},
    {"std::io::stdio::_print", CT_OBSERVES, false},
    {"std::io::stdio::_eprint", CT_OBSERVES, false},
    {"std::io::stdio::attempt_print_to_stderr", CT_OBSERVES, false},
    {"std::time::", CT_OBSERVES, false},
    {"<std::time::", CT_OBSERVES, false},
    {"std::sys::random::", CT_OBSERVES, false},
    {"std::panicking::", CT_OBSERVES, false},
    {"alloc::fmt::format::format_inner", CT_INERT, false},
    {"core::fmt::", CT_INERT, false},
    {"<core::fmt::", CT_INERT, false},
    {"<f64 as core::fmt::", CT_INERT, false},
    {"<f32 as core::fmt::", CT_INERT, false},
    {"std::io::", CT_INERT, false},
    {"<std::io::", CT_INERT, false},
    {"std::env::", CT_INERT, false},
    {"std::sys::thread_local::", CT_INERT, false},
    {"std::sys::sync::", CT_INERT, false},
    {"<std::sys::sync::", CT_INERT, false},
};

static LLVMValueRef unit_of(LLVMValueRef function) {
  enum { UNIT_OPERAND = 5 };
  LLVMMetadataRef source = LLVMGetSubprogram(function);
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
  return source ? LLVMGetOperand(LLVMMetadataAsValue(context, source), UNIT_OPERAND) : NULL;
}

// The library's units are named as in "library/std/src/lib.rs/@/std.cgu.0". Gives what follows
// the "@", or null for a function from elsewhere.
static const char *precompiled_unit(LLVMValueRef function) {
  LLVMValueRef unit = unit_of(function);
  LLVMMetadataRef file = unit ? LLVMDIScopeGetFile(LLVMValueAsMetadata(unit)) : NULL;
  unsigned length = 0, folder_length = 0;
  const char *name = file ? LLVMDIFileGetFilename(file, &length) : "";
  const char *mark = length ? memmem(name, length, "/@/", strlen("/@/")) : NULL;
  if (!mark) return NULL;
  const char *folder = LLVMDIFileGetDirectory(file, &folder_length);
  bool is_library = (folder_length > strlen("/rustc/") && ct_has_prefix(folder, "/rustc/")) ||
                    ct_has_prefix(name, "/rust/deps/") || ct_has_prefix(name, "/rustc/") ||
                    ct_has_prefix(name, "library/");
  return is_library ? mark + strlen("/@/") : NULL;
}

// A few lose their lines as the library is built, and `cotan cargo` gives lines to all others.
bool ct_is_precompiled_rust(LLVMValueRef function) {
  if (LLVMGetSubprogram(function)) return precompiled_unit(function);
  return !LLVMIsDeclaration(function) && ct_has_prefix(ct_name_of(function), "_RN");
}

bool ct_has_rust(LLVMModuleRef program) {
  CT_EACH_LLVM_FUNCTION(f, program) {
    if (ct_is_precompiled_rust(f)) return true;
  }
  return false;
}

void ct_spare_rust_library(LLVMModuleRef program, bool all_of_it) {
  static const char *const attributes[] = {"optnone", "noinline"};
  static const char *const opposites[] = {"alwaysinline", "optsize", "minsize"};
  CT_EACH_LLVM_FUNCTION(f, program) {
    const char *unit = LLVMIsDeclaration(f) ? NULL : precompiled_unit(f);
    if (!unit) continue;
    bool may_be_hot = ct_has_prefix(unit, "core.") || ct_has_prefix(unit, "alloc.") ||
                      ct_has_prefix(unit, "hashbrown.") ||
                      (ct_has_prefix(unit, "std.") && !strstr(ct_name_of(f), "backtrace") &&
                       !strstr(ct_name_of(f), "gimli"));
    if (may_be_hot && !all_of_it) continue;
    for (size_t i = 0; i < CT_COUNT(opposites); i++)
      LLVMRemoveEnumAttributeAtIndex(f, LLVMAttributeFunctionIndex,
                                     ct_attribute_kind(opposites[i]));
    for (size_t i = 0; i < CT_COUNT(attributes); i++)
      LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex,
                              LLVMCreateEnumAttribute(LLVMGetModuleContext(program),
                                                      ct_attribute_kind(attributes[i]), 0));
  }
}

const char *ct_unmangled_allocator(LLVMValueRef function) {
  const char *name = ct_name_of(function);
  const char *plain = ct_has_prefix(name, "_R") ? strstr(name, "__rust_") : NULL;
  return plain ? plain : name;
}

static bool is_allocator(LLVMValueRef function) {
  static const char *const names[] = {"__rust_alloc", "__rust_alloc_zeroed", "__rust_realloc",
                                      "__rust_dealloc"};
  for (size_t i = 0; i < CT_COUNT(names); i++)
    if (!strcmp(ct_unmangled_allocator(function), names[i])) return true;
  return false;
}

static ct_summary summary_by_name(ct_arena *arena, LLVMValueRef function) {
  bool is_precompiled = ct_is_precompiled_rust(function);
  if (!is_precompiled && !strstr(ct_name_of(function), "hash")) return CT_UNKNOWN;
  if (is_precompiled && LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                                    ct_attribute_kind("noreturn")))
    return CT_OBSERVES;
  const char *name = ct_llvm_display_name(arena, function);
  for (size_t i = 0; i < CT_COUNT(hidden); i++)
    if (ct_has_prefix(name, hidden[i].prefix) && (is_precompiled || hidden[i].is_generic))
      return hidden[i].summary;
  return CT_UNKNOWN;
}

// A debug build guards the library's unsafe functions with these. They compare the addresses of
// separate objects, which the analysis must not see done, and would double the code to derive.
static bool checks_preconditions(LLVMValueRef function) {
  static const char home[] = "ub_checks.rs";
  LLVMMetadataRef source = LLVMGetSubprogram(function);
  if (!source || !strstr(ct_name_of(function), "18precondition_check")) return false;
  unsigned length = 0;
  const char *file = LLVMDIFileGetFilename(LLVMDIScopeGetFile(source), &length);
  return memmem(file, length, home, strlen(home)) &&
         LLVMGetTypeKind(LLVMGetReturnType(LLVMGlobalGetValueType(function))) == LLVMVoidTypeKind;
}

static void make_empty(LLVMValueRef function) {
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
  LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
  ct_llvm_delete_body(function);
  LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(context, function, ""));
  LLVMBuildRetVoid(b);
  LLVMDisposeBuilder(b);
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          LLVMCreateEnumAttribute(context, ct_attribute_kind("alwaysinline"), 0));
}

void ct_hide_rust_library(const ct_llvm_job *job) {
  CT_EACH_LLVM_FUNCTION(f, job->work) {
    if (LLVMIsDeclaration(f)) continue;
    if (checks_preconditions(f)) make_empty(f);
    ct_summary summary = summary_by_name(job->arena, f);
    if (summary || is_allocator(f)) ct_llvm_delete_body(f);
    if (summary)
      LLVMAddTargetDependentFunctionAttr(f, SUMMARY_KEY, (char[]){(char)('0' + summary), 0});
  }
}

ct_summary ct_rust_summary(LLVMValueRef function) {
  LLVMAttributeRef found = LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                                         SUMMARY_KEY, strlen(SUMMARY_KEY));
  unsigned length = 0;
  return found ? (ct_summary)(*LLVMGetStringAttributeValue(found, &length) - '0') : CT_UNKNOWN;
}

int64_t ct_rust_slot(LLVMValueRef constant, LLVMValueRef function) {
  LLVMUseRef use = LLVMIsAConstantStruct(constant) ? LLVMGetFirstUse(constant) : NULL;
  LLVMValueRef table = use ? LLVMIsAGlobalVariable(LLVMGetUser(use)) : NULL;
  if (!table || !ct_has_prefix(ct_name_of(table), "vtable.")) return -1;
  LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(table));
  unsigned i = 0;
  while (LLVMGetOperand(constant, i) != function) i++;
  return (int64_t)LLVMOffsetOfElement(layout, LLVMTypeOf(constant), i);
}
