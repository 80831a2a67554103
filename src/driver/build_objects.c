// build_objects.c: LLVM's share of a build, from the emitted program to one object file.
//
// A large graph is cut into shards, which processes of their own optimize and compile. Each has a
// copy of the program, and keeps the bodies of only its own kernels. The cut depends on the program
// alone, so that the bytes do not change with the number of processors.
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../../runtime/library/threads.h"
#include "driver/build.h"
#include "driver/post_ad.h"
#include "front/llvm/work.h"

enum { SHARD_INSTRUCTIONS = 5000, MOST_SHARDS = 16, LARGEST_COPIED_CONSTANT = 4096 };

typedef struct {
  LLVMValueRef symbol;
  size_t shard;
} shared_symbol;

typedef struct {
  CT_VEC(shared_symbol) symbols;
  size_t count;
} shards;

static ct_status optimize(const ct_job *job) {
  if (!job->options.is_debug) return ct_optimize_program(job->llvm.program, true, job->diag);
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMConsumeError(
      LLVMRunPasses(job->llvm.program, "globaldce,default<O0>", job->generator, options));
  LLVMDisposePassBuilderOptions(options);
  return CT_OK;
}

static ct_status write_object(const ct_job *job, const char *name) {
  LLVMMemoryBufferRef object = NULL;
  char *message = NULL;
  if (LLVMTargetMachineEmitToMemoryBuffer(job->generator, job->llvm.program, LLVMObjectFile,
                                          &message, &object)) {
    ct_report(job->diag, true, NULL, "LLVM cannot generate the code: %s", message);
    LLVMDisposeMessage(message);
    return CT_FAILED;
  }
  FILE *out = ct_create_file(job, name);
  if (out) (void)fwrite(LLVMGetBufferStart(object), 1, LLVMGetBufferSize(object), out);
  LLVMDisposeMemoryBuffer(object);
  return out ? ct_close_file(job, out, name) : CT_FAILED;
}

static ct_status compile(const ct_job *job, const char *name, size_t shard) {
  double start = ct_seconds();
  CT_TRY(optimize(job));
  ct_report_time(&job->trace, "llvm-post-ad", start);
  CT_TRY(ct_emit_text(job, "ll", shard));
  start = ct_seconds();
  CT_TRY(write_object(job, name));
  ct_report_time(&job->trace, "machine code", start);
  return CT_OK;
}

static size_t count_instructions(LLVMValueRef function) {
  size_t count = 0;
  CT_EACH_LLVM_BLOCK(block, function) { CT_EACH_LLVM_INSTRUCTION(i, block) count++; }
  return count;
}

// Source code may compare the addresses of functions, which copies would not share.
static shards plan_shards(const ct_job *job) {
  const ct_module *module = job->package.module;
  shards s = {0};
  size_t total = 0, loads[MOST_SHARDS] = {0};
  CT_EACH(i, module->symbols) {
    const ct_func *func = module->symbols.items[i];
    LLVMValueRef kernel = func->stays_apart && !job->has_source
                              ? LLVMGetNamedFunction(job->llvm.program, func->name)
                              : NULL;
    if (!kernel) continue;
    CT_PUSH(job->arena, &s.symbols, (shared_symbol){kernel, 0});
    total += count_instructions(kernel);
  }
  s.count =
      total / SHARD_INSTRUCTIONS < MOST_SHARDS ? 1 + (total / SHARD_INSTRUCTIONS) : MOST_SHARDS;
  CT_EACH(i, s.symbols) {
    size_t *lightest = &s.symbols.items[i].shard;
    for (size_t k = 1; k < s.count; k++)
      if (loads[k] < loads[*lightest]) *lightest = k;
    loads[*lightest] += count_instructions(s.symbols.items[i].symbol);
  }
  return s;
}

// Variables go to the first shard. All that is shared gets the library's prefix.
static void share(const ct_job *job, shards *s) {
  LLVMModuleRef program = job->llvm.program;
  for (LLVMValueRef g = LLVMGetFirstGlobal(program); g; g = LLVMGetNextGlobal(g)) {
    if (LLVMGetLinkage(g) != LLVMInternalLinkage) continue;
    uint64_t size = LLVMABISizeOfType(LLVMGetModuleDataLayout(program), LLVMGlobalGetValueType(g));
    if (!LLVMIsGlobalConstant(g) || size > LARGEST_COPIED_CONSTANT)
      CT_PUSH(job->arena, &s->symbols, (shared_symbol){g, 0});
  }
  CT_EACH(i, s->symbols) {
    LLVMValueRef symbol = s->symbols.items[i].symbol;
    const char *name = ct_format(job->arena, "%s.%s", job->package.prefix, ct_name_of(symbol));
    LLVMSetValueName2(symbol, name, strlen(name));
    LLVMSetLinkage(symbol, LLVMExternalLinkage);
    LLVMSetVisibility(symbol, LLVMHiddenVisibility);
  }
}

_Noreturn static void compile_shard(const ct_job *job, const shards *s, size_t shard,
                                    const char *name) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  CT_EACH(i, s->symbols) {
    if (s->symbols.items[i].shard == shard) continue;
    ct_llvm_delete_body(s->symbols.items[i].symbol);
    LLVMSetVisibility(s->symbols.items[i].symbol, LLVMHiddenVisibility);
  }
  const char *only_first[] = {"llvm.global_dtors",
                              ct_format(job->arena, "%s_code_", job->package.prefix)};
  for (size_t i = 0; shard && i < CT_COUNT(only_first); i++) {
    LLVMValueRef global = LLVMGetNamedGlobal(job->llvm.program, only_first[i]);
    if (global) LLVMDeleteGlobal(global);
  }
  ct_status status = compile(job, name, shard);
  ct_print_messages(job->diag);
  _exit(status != CT_OK);
}

ct_status ct_write_kernels(const ct_job *job) {
  shards s = plan_shards(job);
  if (s.count == 1) return compile(job, "kernels.o", 0);
  share(job, &s);
  ct_print_messages(job->diag);
  ct_words join = {0};
  CT_ADD_WORDS(job->arena, &join, CT_LLVM_BIN "/ld.lld", "-r", "-o", "kernels.o");
  pid_t workers[MOST_SHARDS] = {0};
  size_t at_once = job->options.threads ? job->options.threads : (size_t)cotan_count_cores();
  for (size_t started = 0, finished = 0; finished < s.count;) {
    if (started == s.count || started - finished == at_once) {
      CT_TRY(ct_finish_tool(job, workers[finished++], "cannot compile a part of the kernels"));
      continue;
    }
    const char *name = ct_format(job->arena, "kernels%zu.o", started);
    CT_PUSH(job->arena, &join, name);
    if ((workers[started] = fork()) < 0) return ct_error(job->diag, NULL, "cannot start a process");
    if (!workers[started]) compile_shard(job, &s, started, name);
    started++;
  }
  return ct_finish_tool(job, ct_start_tool(job, join, job->scratch_folder),
                        "cannot join the kernels");
}
