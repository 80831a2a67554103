// post_ad.c: LLVM's share of the last stage: its whole per-file pipeline, once, on the program.
// `lto<O3>` would not do, since it expects rotated and unswitched loops. The level comes from the
// command lines recorded in the files, because many build systems link without -O. Functions
// compiled at -O0 carry `optnone`, so they stay as they are at any level.
#include "driver/post_ad.h"

#include <llvm-c/Core.h>
#include <llvm-c/Support.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

#include "driver/cycles.h"
#include "front/llvm/values.h"
#include "front/llvm/work.h"

typedef struct {
  int level;
  bool no_vectorize, no_slp, no_unroll;
} tuning;

ct_words ct_recorded_commands(ct_arena *arena, LLVMModuleRef module) {
  unsigned count = LLVMGetNamedMetadataNumOperands(module, "llvm.commandline");
  LLVMValueRef *nodes = CT_NEW_ARRAY(arena, LLVMValueRef, count);
  LLVMGetNamedMetadataOperands(module, "llvm.commandline", nodes);
  ct_words lines = {0};
  for (unsigned i = 0; i < count; i++) {
    unsigned length = 0;
    const char *line = LLVMGetMDString(LLVMGetOperand(nodes[i], 0), &length);
    if (line) CT_PUSH(arena, &lines, ct_copy_text(arena, line, length));
  }
  return lines;
}

// -Os and -Oz count as -O2: their functions carry `optsize` and `minsize`.
static int level_of(const char *flag) {
  if (!strcmp(flag, "-O0")) return 0;
  if (ct_is_one_of(flag, "-O -O1 -Og")) return 1;
  return ct_is_one_of(flag, "-O2 -Os -Oz") ? 2 : 3;
}

static tuning file_tuning(ct_words flags) {
  tuning t = {0};
  CT_EACH(i, flags) {
    const char *flag = flags.items[i];
    bool off = ct_has_prefix(flag, "-fno-");
    if (ct_has_prefix(flag, "-O")) t.level = level_of(flag);
    if (!ct_has_prefix(flag, "-f")) continue;
    const char *feature = flag + strlen(off ? "-fno-" : "-f");
    if (ct_is_one_of(feature, "vectorize tree-vectorize")) t.no_vectorize = off;
    if (ct_is_one_of(feature, "slp-vectorize tree-slp-vectorize")) t.no_slp = off;
    if (!strcmp(feature, "unroll-loops")) t.no_unroll = off;
  }
  return t;
}

// The highest level of any file. A feature is off if every file turned it off.
static tuning program_tuning(ct_arena *arena, LLVMModuleRef program) {
  ct_words lines = ct_recorded_commands(arena, program);
  if (!lines.len) return (tuning){.level = 2};
  tuning all = {0, true, true, true};
  CT_EACH(i, lines) {
    tuning file = file_tuning(ct_split_words(arena, lines.items[i]));
    if (file.level > all.level) all.level = file.level;
    all.no_vectorize &= file.no_vectorize;
    all.no_slp &= file.no_slp;
    all.no_unroll &= file.no_unroll;
  }
  return all;
}

bool ct_wants_vectors(ct_arena *arena, LLVMModuleRef program) {
  tuning t = program_tuning(arena, program);
  return t.level && !t.no_vectorize;
}

static bool any_function_has(LLVMModuleRef program, const char *attribute) {
  unsigned kind = ct_attribute_kind(attribute);
  for (LLVMValueRef f = LLVMGetFirstFunction(program); f; f = LLVMGetNextFunction(f))
    if (LLVMGetEnumAttributeAtIndex(f, LLVMAttributeFunctionIndex, kind)) return true;
  return false;
}

// Sanitizers run last, so that they see the derivatives. One that has run leaves a module flag.
static const char *pipeline_text(ct_arena *arena, LLVMModuleRef program, int level) {
  static const struct {
    const char *attribute, *passes;
  } sanitizers[] = {
      {"sanitize_address", "asan<use-after-scope>"},
      {"sanitize_hwaddress", "hwasan"},
      {"sanitize_memory", "msan<eager-checks>"},
      {"sanitize_thread", "tsan-module,function(tsan)"},
  };
  bool counts = LLVMGetNamedFunction(program, "llvm.instrprof.increment");
  const char *text = ct_format(arena, "%sdefault<O%d>", counts ? "instrprof," : "", level);
  for (size_t i = 0; i < CT_COUNT(sanitizers); i++) {
    const char *done = ct_format(arena, "no%s", sanitizers[i].attribute);
    if (any_function_has(program, sanitizers[i].attribute) &&
        !LLVMGetModuleFlag(program, done, strlen(done)))
      text = ct_format(arena, "%s,%s", text, sanitizers[i].passes);
  }
  return text;
}

static const char *first_attribute(ct_arena *arena, LLVMModuleRef program, const char *key) {
  for (LLVMValueRef f = LLVMGetFirstFunction(program); f; f = LLVMGetNextFunction(f)) {
    LLVMAttributeRef found =
        LLVMGetStringAttributeAtIndex(f, LLVMAttributeFunctionIndex, key, (unsigned)strlen(key));
    if (!found) continue;
    unsigned length = 0;
    const char *value = LLVMGetStringAttributeValue(found, &length);
    return ct_copy_text(arena, value, length);
  }
  return "";
}

LLVMTargetMachineRef ct_target_machine_create(LLVMModuleRef program) {
  LLVMInitializeNativeTarget();
  const char *triple = LLVMGetTarget(program);
  LLVMTargetRef target = NULL;
  if (LLVMGetTargetFromTriple(triple, &target, NULL)) return NULL;
  ct_arena *arena = ct_arena_create();
  // Each function names its own features. The processor here serves those that name none.
  LLVMTargetMachineRef machine =
      LLVMCreateTargetMachine(target, triple, first_attribute(arena, program, "target-cpu"), "",
                              LLVMCodeGenLevelAggressive, LLVMRelocPIC, LLVMCodeModelDefault);
  ct_arena_destroy(arena);
  return machine;
}

// `default<O2>` overrides the pass builder's switches for the vectorizers, but not LLVM's own.
// These last as long as the process, which is one link.
static void set_llvm_option(const char *option) {
  LLVMParseCommandLineOptions(2, (const char *[]){"cotan", option}, "");
}

static LLVMPassBuilderOptionsRef options_create(tuning t) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  bool full = t.level > 1;
  if (t.no_vectorize) set_llvm_option("-vectorize-loops=false");
  if (t.no_slp) set_llvm_option("-vectorize-slp=false");
  LLVMPassBuilderOptionsSetLoopUnrolling(options, full && !t.no_unroll);
  LLVMPassBuilderOptionsSetLoopInterleaving(options, full && !t.no_unroll);
  return options;
}

ct_status ct_optimize_program(LLVMModuleRef program, bool has_derivatives, ct_diag *diag) {
  tuning t = program_tuning(diag->arena, program);
  ct_spare_rust_library(program, !t.level);
  if (has_derivatives) t.level = t.level ? 3 : 1;
  LLVMTargetMachineRef machine = ct_target_machine_create(program);
  if (!machine) return ct_error(diag, NULL, "LLVM has no target '%s'", LLVMGetTarget(program));
  // LLVM 22 masks the tails of short loops, and a reduction by fmax then loses its last vector.
  if (has_derivatives) set_llvm_option("-vectorizer-min-trip-count=0");
  LLVMPassBuilderOptionsRef options = options_create(t);
  const char *passes = pipeline_text(diag->arena, program, t.level);
  LLVMConsumeError(LLVMRunPasses(program, "globaldce", machine, options));
  LLVMValueRef pins = has_derivatives ? ct_pin_cycles(program) : NULL;
  LLVMErrorRef error = LLVMRunPasses(program, passes, machine, options);
  if (pins) {
    LLVMDeleteGlobal(pins);
    LLVMConsumeError(LLVMRunPasses(program, "globaldce", machine, options));
  }
  LLVMDisposePassBuilderOptions(options);
  LLVMDisposeTargetMachine(machine);
  if (!error) return CT_OK;
  char *message = LLVMGetErrorMessage(error);
  ct_report(diag, true, NULL, "LLVM cannot run '%s': %s", passes, message);
  LLVMDisposeErrorMessage(message);
  return CT_FAILED;
}
