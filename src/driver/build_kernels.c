// build_kernels.c: from a package's bodies to an object file, with the runtime and the user's code.
#include <llvm-c/BitReader.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Target.h>

#include "back/emit.h"
#include "base/runtime_bitcode.h"
#include "driver/build.h"
#include "driver/records.h"
#include "front/llvm/work.h"
#include "ir/print.h"
#include "package/prepare.h"

#define HOST_ENTRANCE "cotan_host_use"
#define FIELD(name) (offsetof(cotan_code, name) / sizeof(void *))

bool ct_emits(const ct_job *job, const char *kind) {
  CT_EACH(i, job->options.emitted) {
    if (!strcmp(job->options.emitted.items[i], kind)) return true;
  }
  return false;
}

ct_status ct_emit_text(const ct_job *job, const char *kind, size_t shard) {
  if (!ct_emits(job, kind)) return CT_OK;
  const char *number = shard ? ct_format(job->arena, ".%zu", shard) : "";
  const char *name = ct_format(job->arena, "out/%s%s.%s", job->package.name, number, kind);
  FILE *out = ct_create_file(job, name);
  if (!out) return CT_FAILED;
  if (!strcmp(kind, "mlir")) {
    ct_print_module(out, job->package.module);
  } else {
    char *text = LLVMPrintModuleToString(job->llvm.program);
    (void)fputs(text, out);
    LLVMDisposeMessage(text);
  }
  return ct_close_file(job, out, name);
}

ct_status ct_start_llvm(ct_job *job) {
  LLVMInitializeX86TargetInfo(), LLVMInitializeAArch64TargetInfo();
  LLVMInitializeX86Target(), LLVMInitializeAArch64Target();
  LLVMInitializeX86TargetMC(), LLVMInitializeAArch64TargetMC();
  LLVMInitializeX86AsmPrinter(), LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeX86AsmParser(), LLVMInitializeAArch64AsmParser();
  LLVMTargetRef target = NULL;
  if (LLVMGetTargetFromTriple(job->machine.triple, &target, NULL))
    return ct_error(job->diag, NULL, "LLVM has no target '%s'", job->machine.triple);
  job->context = LLVMContextCreate();
  job->generator = LLVMCreateTargetMachine(
      target, job->machine.triple, job->machine.baseline, "",
      job->options.is_debug ? LLVMCodeGenLevelNone : LLVMCodeGenLevelAggressive, LLVMRelocPIC,
      LLVMCodeModelDefault);
  ct_llvm_use_init_arrays(job->generator);
  return CT_OK;
}

void ct_aim_module(const ct_job *job, LLVMModuleRef module) {
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(job->generator);
  LLVMSetTarget(module, job->machine.triple);
  LLVMSetModuleDataLayout(module, layout);
  LLVMDisposeTargetData(layout);
}

void ct_aim_function(const ct_job *job, LLVMValueRef function) {
  LLVMAddTargetDependentFunctionAttr(function, "target-cpu", job->machine.baseline);
  LLVMAddTargetDependentFunctionAttr(function, "tune-cpu", job->machine.tuning);
  LLVMAddTargetDependentFunctionAttr(function, "target-features", job->machine.features);
}

static void start_program(ct_job *job) {
  LLVMModuleRef program = LLVMModuleCreateWithNameInContext(job->package.prefix, job->context);
  ct_aim_module(job, program);
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(job->context), NULL, 0, false);
  LLVMValueRef like = job->package.module->like = LLVMAddFunction(program, "cotan.like", type);
  ct_aim_function(job, like);
  LLVMAddAttributeAtIndex(like, LLVMAttributeFunctionIndex,
                          LLVMCreateEnumAttribute(job->context, ct_attribute_kind("uwtable"), 2));
  job->llvm.program = program;
}

static const char *const entrances[] = {"cotan_workspace_run", "cotan_workspace_close"};
static const char *const conversions[] = {"truncsfhf2", "truncdfhf2",  "truncsfbf2",
                                          "truncdfbf2", "extendhfsf2", "extendhfdf2"};

static bool has_halves(const ct_module *module) {
  CT_EACH(i, module->symbols) {
    if (!module->symbols.items[i]->body) continue;
    CT_EACH_NESTED(op, module->symbols.items[i]->body) {
      const ct_type *type = op->results.len ? ct_result(op)->type : NULL;
      if (type == &ct_f16 || type == &ct_bf16) return true;
    }
  }
  return false;
}

// Only the functions that the kernels call are read and linked.
static ct_status add_runtime(ct_job *job, bool with_conversions) {
  LLVMModuleRef runtime = NULL;
  if (job->machine.is_foreign) CT_TRY(ct_compile_runtime(job, false, &runtime));
  else if (LLVMGetBitcodeModuleInContext2(
               job->context,
               LLVMCreateMemoryBufferWithMemoryRange((const char *)ct_runtime_bitcode,
                                                     ct_runtime_bitcode_size, "runtime", false),
               &runtime))
    return ct_error(job->diag, NULL, "cotan's own run-time support is damaged; rebuild cotan");
  LLVMSetTarget(runtime, job->machine.triple);
  CT_EACH_LLVM_FUNCTION(f, runtime) {
    const char *name = ct_name_of(f);
    bool is_needed = ct_has_prefix(name, "cotan_workspace_") || !strcmp(name, HOST_ENTRANCE) ||
                     (with_conversions &&
                      (ct_has_prefix(name, "cotan_trunc") || ct_has_prefix(name, "cotan_extend")));
    if (!LLVMIsDeclaration(f) && !ct_has_local_linkage(f) && !is_needed)
      LLVMSetLinkage(f, LLVMLinkOnceODRLinkage);
  }
  if (!LLVMLinkModules2(job->llvm.program, runtime)) return CT_OK;
  return ct_error(job->diag, NULL, "the input defines a name that starts with 'cotan_'; rename it");
}

static void internalize(LLVMValueRef symbol) {
  if (LLVMIsDeclaration(symbol) || ct_has_prefix(ct_name_of(symbol), "llvm.") ||
      LLVMGetLinkage(symbol) == LLVMAvailableExternallyLinkage)
    return;
  if (!LLVMIsAGlobalAlias(symbol)) LLVMSetComdat(symbol, NULL);
  if (!ct_has_local_linkage(symbol)) LLVMSetLinkage(symbol, LLVMInternalLinkage);
}

// Code generation calls these by LLVM's names, after the optimizer has dropped what is unused.
static void keep_conversions(const ct_job *job) {
  LLVMValueRef kept[CT_COUNT(conversions)];
  for (size_t i = 0; i < CT_COUNT(conversions); i++) {
    const char *name = ct_format(job->arena, "__%s", conversions[i]);
    kept[i] =
        LLVMGetNamedFunction(job->llvm.program, ct_format(job->arena, "cotan_%s", conversions[i]));
    LLVMSetValueName2(kept[i], name, strlen(name));
  }
  LLVMValueRef list = LLVMConstArray2(LLVMTypeOf(kept[0]), kept, CT_COUNT(kept));
  LLVMValueRef old = LLVMGetNamedGlobal(job->llvm.program, "llvm.compiler.used");
  if (old) LLVMDeleteGlobal(old);
  LLVMValueRef used = LLVMAddGlobal(job->llvm.program, LLVMTypeOf(list), "llvm.compiler.used");
  LLVMSetInitializer(used, list);
  LLVMSetLinkage(used, LLVMAppendingLinkage);
  LLVMSetSection(used, "llvm.metadata");
}

static bool uses_host(const ct_module *module) {
  CT_EACH(i, module->symbols) {
    if (ct_has_prefix(module->symbols.items[i]->name, "cotan_host_")) return true;
  }
  return false;
}

// All other symbols become local, so that two libraries never meet in a link.
static void export_code(const ct_job *job) {
  const ct_package *p = &job->package;
  LLVMModuleRef program = job->llvm.program;
  CT_EACH_LLVM_FUNCTION(f, program) internalize(f);
  for (LLVMValueRef g = LLVMGetFirstGlobal(program); g; g = LLVMGetNextGlobal(g)) internalize(g);
  for (LLVMValueRef a = LLVMGetFirstGlobalAlias(program); a; a = LLVMGetNextGlobalAlias(a))
    internalize(a);
  const char *names[sizeof(cotan_code) / sizeof(void *)] = {entrances[0], entrances[1],
                                                            CT_SET_UP_NAME};
  if (p->may_pause) names[FIELD(resume)] = ct_resumer_name(p->bodies[CT_GRAD]);
  if (uses_host(p->module)) names[FIELD(use_host)] = HOST_ENTRANCE;
  names[FIELD(prepare)] = CT_PREPARE_NAME;
  for (size_t i = 0; i < p->library.function_count; i++)
    names[FIELD(bodies) + i] = p->bodies[i]->name;
  LLVMTypeRef pointer = LLVMPointerTypeInContext(job->context, 0);
  LLVMValueRef fields[CT_COUNT(names)];
  for (size_t i = 0; i < CT_COUNT(names); i++) {
    fields[i] = names[i] ? LLVMGetNamedFunction(program, names[i]) : NULL;
    if (!fields[i]) fields[i] = LLVMConstNull(pointer);
  }
  const ct_symbol *preparation = ct_lookup(p->module, CT_PREPARATION_NAME);
  if (preparation) fields[FIELD(preparation)] = ct_emit_data(program, preparation);
  LLVMValueRef table = LLVMConstArray2(pointer, fields, CT_COUNT(fields));
  LLVMValueRef code =
      LLVMAddGlobal(program, LLVMTypeOf(table), ct_format(job->arena, "%s_code_", p->prefix));
  LLVMSetInitializer(code, table);
  LLVMSetGlobalConstant(code, true);
}

// Gives the places at the starts of the lines without their folders.
static const char *without_folders(ct_arena *arena, const char *text) {
  const char *kept = "";
  for (size_t length = 0; *text; text += length) {
    length = strcspn(text, "\n") + (strchr(text, '\n') != NULL);
    const char *end = strstr(text, *kept ? ": note: " : ": error: "), *start = text;
    for (const char *c = text; end && end < text + length && c < end; c++)
      if (*c == '/') start = c + 1;
    kept = ct_format(arena, "%s%.*s", kept, (int)(text + length - start), start);
  }
  return kept;
}

// A library is the same from whichever folder it is built, and tells nothing of that machine.
static void shorten_messages(const ct_job *job) {
  LLVMModuleRef program = job->llvm.program;
  for (LLVMValueRef old = LLVMGetFirstGlobal(program), next; old; old = next) {
    next = LLVMGetNextGlobal(old);
    LLVMValueRef bytes = LLVMGetInitializer(old);
    if (!ct_has_prefix(ct_name_of(old), "cotan.message") || !bytes ||
        !LLVMIsAConstantDataArray(bytes))
      continue;
    const char *text = without_folders(job->arena, LLVMGetAsString(bytes, &(size_t){0}));
    bytes = LLVMConstStringInContext2(job->context, text, strlen(text), false);
    LLVMValueRef fresh = LLVMAddGlobal(program, LLVMTypeOf(bytes), "cotan.text");
    LLVMSetInitializer(fresh, bytes);
    LLVMSetGlobalConstant(fresh, true);
    LLVMSetLinkage(fresh, LLVMPrivateLinkage);
    LLVMSetUnnamedAddress(fresh, LLVMGlobalUnnamedAddr);
    LLVMSetAlignment(fresh, 1);
    LLVMReplaceAllUsesWith(old, fresh);
    LLVMDeleteGlobal(old);
  }
}

static void recycle_memory(const ct_job *job) {
  LLVMValueRef pair[] = {LLVMGetNamedFunction(job->llvm.program, "malloc"),
                         LLVMGetNamedFunction(job->llvm.program, "free")};
  for (size_t i = 0; i < CT_COUNT(pair); i++)
    if (!pair[i] || !LLVMIsDeclaration(pair[i])) return;
  for (size_t i = 0; i < CT_COUNT(pair); i++) {
    const char *name = ct_format(job->arena, "cotan_recycled_%s", ct_name_of(pair[i]));
    LLVMSetValueName2(pair[i], name, strlen(name));
  }
}

static ct_status emit(ct_job *job) {
  ct_module *module = job->package.module;
  ct_line_detail lines = job->options.is_debug ? CT_LINE_TABLES : CT_NO_LINES;
  bool with_conversions = has_halves(module);
  if (job->has_source) {
    LLVMStripModuleDebugInfo(job->llvm.work);
    CT_TRY(ct_emit_llvm(module, job->llvm.work, lines));
    CT_TRY(ct_close_work(&job->llvm));
    ct_lower_markers(job->llvm.program, job->arena);
    if (!job->options.is_debug) LLVMStripModuleDebugInfo(job->llvm.program);
  } else {
    CT_TRY(ct_emit_llvm(module, job->llvm.program, lines));
    if (!job->options.is_debug) recycle_memory(job);
    CT_TRY(add_runtime(job, with_conversions));
  }
  if (with_conversions) keep_conversions(job);
  if ((job->options.verb & (CT_BUILD | CT_EXPLAIN)) && !job->options.is_debug)
    shorten_messages(job);
  export_code(job);
  return ct_verify_llvm(job->diag, job->llvm.program,
                        "the step 'emit' made invalid IR; this is a bug in cotan");
}

ct_status ct_compile_kernels(ct_job *job) {
  ct_trace trace = job->trace;
  trace.has_host = true;
  if (job->options.is_debug)
    trace.skipped = "fuse,winograd,layouts,tile,prepare,merge,vectorize,vector-math";
  job->package.module->options.no_vectors |= job->options.is_debug;
  if (!job->has_source) start_program(job);
  ct_show_progress(job, "deriving and optimizing");
  CT_TRY(ct_run_passes(job->package.module, "default", &trace));
  CT_TRY(job->machine.gpu ? ct_compile_gpu_code(job) : ct_emit_text(job, "mlir", 0));
  double start = ct_seconds();
  CT_TRY(emit(job));
  ct_report_time(&job->trace, "emit", start);
  ct_record_llvm_step(job->diag, job->llvm.program, "emit", start);
  return ct_write_kernels(job);
}
