// work.c: make the work module, and join what was emitted there to the program.
// The two modules refer to each other's symbols by name, so all of them need one.
#include "front/llvm/work.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/Linker.h>

#include "base/runtime_bitcode.h"
#include "front/llvm/fortran/fortran.h"
#include "front/llvm/parallel.h"

static ct_llvm_values all_symbols(ct_arena *arena, LLVMModuleRef module) {
  ct_llvm_values all = {0};
  for (LLVMValueRef a = LLVMGetFirstGlobalAlias(module); a; a = LLVMGetNextGlobalAlias(a))
    CT_PUSH(arena, &all, a);
  for (LLVMValueRef f = LLVMGetFirstGlobalIFunc(module); f; f = LLVMGetNextGlobalIFunc(f))
    CT_PUSH(arena, &all, f);
  for (LLVMValueRef g = LLVMGetFirstGlobal(module); g; g = LLVMGetNextGlobal(g))
    CT_PUSH(arena, &all, g);
  CT_EACH_LLVM_FUNCTION(f, module) CT_PUSH(arena, &all, f);
  return all;
}

static LLVMValueRef namesake(LLVMModuleRef module, LLVMValueRef symbol) {
  if (!symbol) return NULL;
  const char *name = ct_name_of(symbol);
  LLVMValueRef found = LLVMGetNamedFunction(module, name);
  if (!found) found = LLVMGetNamedGlobal(module, name);
  if (!found) found = LLVMGetNamedGlobalAlias(module, name, strlen(name));
  return found ? found : LLVMGetNamedGlobalIFunc(module, name, strlen(name));
}

// The bytes serve if `runtime` is null.
static ct_status add_runtime(ct_llvm_job *job, LLVMModuleRef runtime, const unsigned char *bytes,
                             size_t size) {
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRange((const char *)bytes, size, "runtime", false);
  bool failed =
      !runtime && LLVMParseBitcodeInContext2(LLVMGetModuleContext(job->program), buffer, &runtime);
  LLVMDisposeMemoryBuffer(buffer);
  if (failed)
    return ct_error(job->diag, NULL, "cotan's own run-time support is damaged; rebuild cotan");
  if (strncmp(LLVMGetTarget(runtime), LLVMGetTarget(job->program),
              strcspn(LLVMGetTarget(runtime), "-") + 1) != 0) {
    LLVMDisposeModule(runtime);
    return ct_error(job->diag, NULL,
                    "cannot make derivatives for '%s'; run cotan on a machine of that kind",
                    LLVMGetTarget(job->program));
  }
  LLVMSetTarget(runtime, LLVMGetTarget(job->program));
  CT_EACH_LLVM_FUNCTION(f, runtime) {
    if (!LLVMIsDeclaration(f) && !ct_has_local_linkage(f))
      CT_PUSH(job->arena, &job->own_names, ct_llvm_name(job->arena, f));
  }
  if (!LLVMLinkModules2(job->program, runtime)) return CT_OK;
  return ct_error(job->diag, NULL,
                  "the program defines a name that starts with 'cotan_'; rename it");
}

static void move_wishes(ct_llvm_job *job) {
  CT_EACH(i, job->wishes.requests) {
    ct_llvm_request *r = &job->wishes.requests.items[i];
    CT_PUSH(job->arena, &job->own_names, ct_llvm_name(job->arena, r->stub));
    CT_PUSH(job->arena, &job->own_names, ct_llvm_name(job->arena, r->root));
    r->stub = namesake(job->work, r->stub);
    r->root = namesake(job->work, r->root);
    CT_EACH(k, r->globals) r->globals.items[k] = namesake(job->work, r->globals.items[k]);
  }
  CT_EACH(i, job->wishes.rules) {
    ct_llvm_rule *r = &job->wishes.rules.items[i];
    LLVMValueRef *parts[] = {&r->subject, &r->forward, &r->augmented, &r->reverse};
    for (size_t k = 0; k < CT_COUNT(parts); k++) *parts[k] = namesake(job->work, *parts[k]);
  }
}

// A constant keeps its value, for folding. Any other variable is only a name here.
static void detach_data(LLVMValueRef symbol) {
  if (LLVMIsAGlobalAlias(symbol)) LLVMReplaceAllUsesWith(symbol, LLVMAliasGetAliasee(symbol));
  if (!LLVMIsAGlobalVariable(symbol)) {
    ct_llvm_delete_body(symbol);
  } else if (ct_has_prefix(ct_name_of(symbol), "llvm.")) {
    LLVMDeleteGlobal(symbol);
  } else if (!LLVMIsDeclaration(symbol)) {
    LLVMSetComdat(symbol, NULL);
    if (LLVMGetLinkage(symbol) == LLVMWeakAnyLinkage) LLVMSetGlobalConstant(symbol, false);
    LLVMSetLinkage(symbol, LLVMAvailableExternallyLinkage);
  }
}

// clang never says this of a definition. Only LLVM's passes do.
static ct_llvm_values optimized_functions(const ct_llvm_job *job) {
  ct_llvm_values found = {0};
  CT_EACH_LLVM_FUNCTION(f, job->program) {
    if (!LLVMIsDeclaration(f) && !ct_is_precompiled_rust(f) &&
        LLVMGetEnumAttributeAtIndex(f, LLVMAttributeFunctionIndex, ct_attribute_kind("nofree")))
      CT_PUSH(job->arena, &found, f);
  }
  return found;
}

static void warn_if_reached(const ct_llvm_job *job, ct_llvm_values optimized,
                            const ct_map *reached) {
  CT_EACH(i, optimized) {
    LLVMValueRef f = optimized.items[i];
    if (!ct_map_get(reached, (uintptr_t)namesake(job->work, f))) continue;
    ct_report(job->diag, false, ct_llvm_location(job->arena, f),
              "'%s' was optimized before the link, which can lose derivatives; compile its file "
              "with `cotan cc`, or with cotan's plugin and without -flto",
              ct_llvm_display_name(job->arena, f));
    return;
  }
}

ct_status ct_open_work(ct_llvm_job *job) {
  ct_llvm_values optimized = optimized_functions(job);
  bool has_open_mpi = ct_uses_open_mpi(job->program);
  job->is_parallel = !job->runtime && ct_uses_parallel_runtime(job->program);
  CT_TRY(add_runtime(job, job->runtime, ct_runtime_bitcode, ct_runtime_bitcode_size));
  if (job->is_parallel)
    CT_TRY(add_runtime(job, NULL, ct_parallel_bitcode, ct_parallel_bitcode_size));
  if (job->is_parallel && !has_open_mpi) ct_drop_mpi_models(job->program);
  if (ct_uses_flang_runtime(job->program)) {
    CT_TRY(add_runtime(job, NULL, ct_fortran_bitcode, ct_fortran_bitcode_size));
    ct_define_flang_walks(job);
  }
  ct_llvm_values symbols = all_symbols(job->arena, job->program);
  CT_EACH(i, symbols) {
    if (!*ct_name_of(symbols.items[i]))
      LLVMSetValueName2(symbols.items[i], "unnamed", strlen("unnamed"));
  }
  job->work = LLVMCloneModule(job->program);
  LLVMSetModuleInlineAsm2(job->work, "", 0);
  symbols = all_symbols(job->arena, job->work);
  CT_EACH(i, symbols) {
    if (!LLVMIsAFunction(symbols.items[i])) detach_data(symbols.items[i]);
  }
  move_wishes(job);
  ct_drop_placeholders(job);
  ct_model_flang_calls(job);
  ct_hide_rust_library(job);
  ct_map reached = ct_find_reached(job);
  warn_if_reached(job, optimized, &reached);
  if (job->has_messages) ct_prepare_messages(job);
  symbols = all_symbols(job->arena, job->work);
  CT_EACH(i, symbols) {
    LLVMValueRef symbol = symbols.items[i];
    bool stays = LLVMIsAFunction(symbol) ? ct_map_get(&reached, (uintptr_t)symbol) != NULL
                                         : LLVMIsGlobalConstant(symbol);
    if (!stays && !LLVMIsDeclaration(symbol)) ct_llvm_delete_body(symbol);
    if (!stays || !LLVMIsAFunction(symbol) || LLVMIsDeclaration(symbol)) continue;
    ct_lower_computed_gotos(symbol);
    LLVMValueRef original = namesake(job->program, symbol);  // whose tables of labels both use
    if (original) ct_lower_computed_gotos(original);
  }
  return CT_OK;
}

void ct_abandon_work(ct_llvm_job *job) {
  if (job->work) LLVMDisposeModule(job->work);
  job->work = NULL;
}

static void drop_copies(const ct_llvm_job *job) {
  ct_llvm_values symbols = all_symbols(job->arena, job->work);
  CT_EACH(i, symbols) {
    LLVMValueRef original =
        ct_has_local_linkage(symbols.items[i]) ? NULL : namesake(job->program, symbols.items[i]);
    if (original && !LLVMIsDeclaration(original)) ct_llvm_delete_body(symbols.items[i]);
  }
}

typedef struct {
  LLVMValueRef symbol;
  LLVMLinkage linkage;
} local_symbol;

ct_status ct_close_work(ct_llvm_job *job) {
  drop_copies(job);
  CT_VEC(local_symbol) locals = {0};
  ct_llvm_values symbols = all_symbols(job->arena, job->program);
  CT_EACH(i, symbols) {
    if (!ct_has_local_linkage(symbols.items[i])) continue;
    CT_PUSH(job->arena, &locals,
            (local_symbol){symbols.items[i], LLVMGetLinkage(symbols.items[i])});
    LLVMSetLinkage(symbols.items[i], LLVMExternalLinkage);
  }
  bool failed = LLVMLinkModules2(job->program, job->work);
  job->work = NULL;
  CT_EACH(i, locals) LLVMSetLinkage(locals.items[i].symbol, locals.items[i].linkage);
  if (failed)
    return ct_error(job->diag, NULL,
                    "cannot join the derivatives to the program; please report this");
  CT_EACH(i, job->own_names) {
    LLVMValueRef f = LLVMGetNamedFunction(job->program, job->own_names.items[i]);
    if (f && !LLVMIsDeclaration(f)) LLVMSetLinkage(f, LLVMInternalLinkage);
  }
  return CT_OK;
}

static void lower_identity(LLVMValueRef marker) {
  LLVMGlobalClearMetadata(marker);  // flang describes a declaration in a way that no body may have
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(marker));
  LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(context, marker, ""));
  if (LLVMGetReturnType(LLVMGlobalGetValueType(marker)) == LLVMVoidTypeInContext(context))
    LLVMBuildRetVoid(b);
  else LLVMBuildRet(b, LLVMGetParam(marker, 0));
  LLVMDisposeBuilder(b);
  LLVMSetLinkage(marker, LLVMInternalLinkage);
  LLVMAddAttributeAtIndex(marker, LLVMAttributeFunctionIndex,
                          LLVMCreateEnumAttribute(context, ct_attribute_kind("alwaysinline"), 0));
}

static void lower_real(LLVMModuleRef program, LLVMValueRef marker, const char *name) {
  LLVMValueRef real = LLVMGetNamedFunction(program, name);
  if (!real) real = LLVMGetNamedGlobal(program, name);
  if (real && !ct_has_local_linkage(real)) {
    LLVMReplaceAllUsesWith(marker, real);
    return;
  }
  if (real) LLVMSetValueName2(real, "local", strlen("local"));
  LLVMSetValueName2(marker, name, strlen(name));
}

void ct_lower_markers(LLVMModuleRef program, ct_arena *arena) {
  CT_EACH_LLVM_FUNCTION(f, program) {
    const char *name = ct_name_of(f);
    if (!LLVMIsDeclaration(f)) continue;
    if (ct_is_identity_marker(f) || ct_has_prefix(name, "__cotan_extent")) lower_identity(f);
    else if (ct_has_prefix(name, "cotan_omp_")) ct_lower_team_marker(f);
    else if (ct_has_prefix(name, "cotan_real_"))
      lower_real(program, f, ct_llvm_name(arena, f) + strlen("cotan_real_"));
  }
}
