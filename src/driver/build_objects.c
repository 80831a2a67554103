// build_objects.c: LLVM's share of a build, from the emitted program to one object file.
//
// A large graph is cut into shards, which processes of their own optimize and compile. Each has a
// copy of the program, and keeps the bodies of only its own kernels. The cut depends on the program
// alone, so that the bytes do not change with the number of processors.
#include <errno.h>
#include <fcntl.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "../../runtime/library/threads.h"
#include "driver/build.h"
#include "driver/post_ad.h"
#include "driver/records.h"
#include "front/llvm/work.h"

enum { SHARD_INSTRUCTIONS = 2500, RUNTIME_INSTRUCTIONS = 500, MOST_SHARDS = 16 };
enum { LARGEST_COPIED_CONSTANT = 4096 };

typedef struct {
  LLVMValueRef symbol;
  size_t shard, size;
} shared_symbol;

typedef struct {
  CT_VEC(shared_symbol) symbols;
  size_t count, started;
  pid_t workers[MOST_SHARDS];
  struct pollfd pipes[MOST_SHARDS];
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
  ct_record_llvm_step(job->diag, job->llvm.program, "llvm-post-ad", start);
  CT_TRY(ct_emit_text(job, "ll", shard));
  start = ct_seconds();
  CT_TRY(write_object(job, name));
  ct_report_time(&job->trace, "machine code", start);
  ct_record_llvm_step(job->diag, NULL, "machine code", start);
  return CT_OK;
}

static size_t count_instructions(LLVMValueRef function) {
  size_t count = 0;
  CT_EACH_LLVM_BLOCK(block, function) { CT_EACH_LLVM_INSTRUCTION(i, block) count++; }
  return count;
}

static int by_size(const void *a, const void *b) {
  const shared_symbol *x = a, *y = b;
  if (x->size != y->size) return x->size < y->size ? 1 : -1;
  return strcmp(ct_name_of(x->symbol), ct_name_of(y->symbol));
}

// Each kernel goes to the lightest shard, the largest first. Their number suits two, four or more
// processors. Source code may compare the addresses of functions, which copies would not share.
static shards plan_shards(const ct_job *job) {
  const ct_module *module = job->package.module;
  shards s = {.count = 1};
  size_t total = 0, loads[MOST_SHARDS] = {RUNTIME_INSTRUCTIONS};
  for (size_t i = 0; !job->has_source && i < module->symbols.len; i++) {
    const ct_func *func = module->symbols.items[i];
    LLVMValueRef kernel = func->body ? LLVMGetNamedFunction(job->llvm.program, func->name) : NULL;
    size_t size = kernel ? count_instructions(kernel) : 0;
    if (kernel && func->stays_apart)
      CT_PUSH(job->arena, &s.symbols, (shared_symbol){kernel, 0, size});
    *(func->stays_apart ? &total : loads) += size;
  }
  while (s.count < MOST_SHARDS && s.count < s.symbols.len && total > s.count * SHARD_INSTRUCTIONS)
    s.count *= 2;
  if (s.count > 1) qsort(s.symbols.items, s.symbols.len, sizeof *s.symbols.items, by_size);
  CT_EACH(i, s.symbols) {
    size_t *lightest = &s.symbols.items[i].shard;
    for (size_t k = 1; k < s.count; k++)
      if (loads[k] < loads[*lightest]) *lightest = k;
    loads[*lightest] += s.symbols.items[i].size;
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
      CT_PUSH(job->arena, &s->symbols, (shared_symbol){g, 0, 0});
  }
  CT_EACH(i, s->symbols) {
    LLVMValueRef symbol = s->symbols.items[i].symbol;
    const char *name = ct_format(job->arena, "%s.%s", job->package.prefix, ct_name_of(symbol));
    LLVMSetValueName2(symbol, name, strlen(name));
    LLVMSetLinkage(symbol, LLVMExternalLinkage);
    LLVMSetVisibility(symbol, LLVMHiddenVisibility);
  }
}

static const char *shard_name(const ct_job *job, size_t shard) {
  return ct_format(job->arena, "kernels%zu.o", shard);
}

static ct_status compile_next_shard(const ct_job *job, const void *plan) {
  const shards *s = plan;
  size_t shard = s->started;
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
  return compile(job, shard_name(job, shard), shard);
}

// A worker holds the other end of its pipe, so that closes when it ends.
static ct_status start_worker(const ct_job *job, shards *s) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC)) return ct_error(job->diag, NULL, "cannot make a pipe");
  s->workers[s->started] = ct_start_helper(job, compile_next_shard, s);
  close(ends[1]);
  s->pipes[s->started] = (struct pollfd){.fd = ends[0]};
  return s->workers[s->started++] < 0 ? CT_FAILED : CT_OK;
}

static ct_status finish_any_worker(const ct_job *job, shards *s) {
  size_t i = 0;
  bool is_known = TEMP_FAILURE_RETRY(poll(s->pipes, s->started, -1)) > 0;
  while (s->pipes[i].fd < 0 || (is_known && !s->pipes[i].revents)) i++;
  close(s->pipes[i].fd);
  s->pipes[i].fd = -1;
  return ct_finish_tool(job, s->workers[i], "cannot compile a part of the kernels");
}

ct_status ct_write_kernels(const ct_job *job) {
  shards s = plan_shards(job);
  ct_show_progress(job, "compiling kernels");
  if (s.count == 1) return compile(job, "kernels.o", 0);
  share(job, &s);
  ct_words join = {0};
  CT_ADD_WORDS(job->arena, &join, ct_llvm_tool(job->arena, "ld.lld"), "--threads=1", "-r", "-o",
               "kernels.o");
  size_t at_once = job->options.threads ? job->options.threads : (size_t)cotan_count_cores();
  for (size_t finished = 0; finished < s.count; finished++) {
    CT_PUSH(job->arena, &join, shard_name(job, finished));
    ct_show_progress(job,
                     ct_format(job->arena, "compiling kernels, %zu%%", 100 * finished / s.count));
    while (s.started < s.count && s.started - finished < at_once) CT_TRY(start_worker(job, &s));
    CT_TRY(finish_any_worker(job, &s));
  }
  return ct_finish_tool(job, ct_start_tool(job, join, job->scratch_folder),
                        "cannot join the kernels");
}
