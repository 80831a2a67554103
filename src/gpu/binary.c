// binary.c: from a kernel to its machine code. LLVM gives PTX, which ptxas assembles and reports
// on, or an object for AMD, which lld links and whose note has the registers.
#include "gpu/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/installed.h"
#include "gpu/draft.h"
#include "gpu/emit.h"

typedef struct {
  ct_arena *arena;
  ct_diag *diag;
  const ct_gpu *gpu;
  const ct_func *kernel;
  const ct_gpu_tools *tools;
  ct_gpu_binary *out;
} compilation;

static LLVMTargetMachineRef create_generator(const compilation *c, const char *triple) {
  LLVMInitializeNVPTXTargetInfo(), LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeNVPTXTarget(), LLVMInitializeAMDGPUTarget();
  LLVMInitializeNVPTXTargetMC(), LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeNVPTXAsmPrinter(), LLVMInitializeAMDGPUAsmPrinter();
  LLVMInitializeAMDGPUAsmParser();
  LLVMTargetRef target = NULL;
  if (LLVMGetTargetFromTriple(triple, &target, NULL)) return NULL;
  return LLVMCreateTargetMachine(target, triple, c->gpu->chip,
                                 c->gpu->vendor == CT_NVIDIA ? "+ptx78" : "",
                                 LLVMCodeGenLevelAggressive, LLVMRelocPIC, LLVMCodeModelDefault);
}

// Version 5 is the newest that ROCm 5 and 6.0 load.
static void ask_for_code_object(LLVMModuleRef module) {
  const char key[] = "amdhsa_code_object_version";
  LLVMValueRef version =
      LLVMConstInt(LLVMInt32TypeInContext(LLVMGetModuleContext(module)), 500, false);
  LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorError, key, sizeof key - 1,
                    LLVMValueAsMetadata(version));
}

static ct_status complain(const compilation *c, const char *who, const char *message) {
  return ct_error(c->diag, c->kernel->loc, "%s cannot compile the kernel '%s' for %s:\n%.1000s",
                  who, c->kernel->display, c->gpu->name, message);
}

static ct_status from_llvm(const compilation *c, bool has_failed, char **message) {
  ct_status status = has_failed ? complain(c, "LLVM", *message) : CT_OK;
  LLVMDisposeMessage(*message);
  *message = NULL;
  return status;
}

static ct_status generate(const compilation *c, LLVMTargetMachineRef generator,
                          LLVMModuleRef module) {
  char *message = NULL;
  CT_TRY(ct_emit_kernel(c->gpu, c->kernel, c->kernel->gpu.registers, module));
  CT_TRY(from_llvm(c, LLVMVerifyModule(module, LLVMReturnStatusAction, &message), &message));
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMPassBuilderOptionsSetLoopVectorization(options, false);
  LLVMPassBuilderOptionsSetLoopInterleaving(options, false);
  LLVMConsumeError(LLVMRunPasses(module, "default<O2>", generator, options));
  LLVMDisposePassBuilderOptions(options);
  bool is_nvidia = c->gpu->vendor == CT_NVIDIA;
  LLVMMemoryBufferRef code = NULL;
  CT_TRY(from_llvm(
      c,
      LLVMTargetMachineEmitToMemoryBuffer(
          generator, module, is_nvidia ? LLVMAssemblyFile : LLVMObjectFile, &message, &code),
      &message));
  size_t bytes = LLVMGetBufferSize(code);
  *(is_nvidia ? &c->out->ptx : &c->out->code) =
      ct_copy_text(c->arena, LLVMGetBufferStart(code), bytes);
  c->out->code_bytes = is_nvidia ? 0 : bytes;
  LLVMDisposeMemoryBuffer(code);
  return CT_OK;
}

static ct_status run_llvm(const compilation *c) {
  const char *triple = c->gpu->vendor == CT_NVIDIA ? "nvptx64-nvidia-cuda" : "amdgcn-amd-amdhsa";
  LLVMTargetMachineRef generator = create_generator(c, triple);
  if (!generator) return ct_error(c->diag, NULL, "LLVM has no target '%s'", triple);
  LLVMContextRef context = LLVMContextCreate();
  LLVMContextSetDiscardValueNames(context, true);
  LLVMModuleRef module = LLVMModuleCreateWithNameInContext("kernel", context);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(generator);
  LLVMSetTarget(module, triple);
  LLVMSetModuleDataLayout(module, layout);
  if (c->gpu->vendor == CT_AMD) ask_for_code_object(module);
  ct_status status = generate(c, generator, module);
  LLVMDisposeTargetData(layout);
  LLVMContextDispose(context);
  LLVMDisposeTargetMachine(generator);
  return status;
}

static const char *own_file(const compilation *c, const char *extension) {
  return ct_format(c->arena, "%s/kernel%ld.%s", c->tools->folder, (long)getpid(), extension);
}

static bool run_tool(const char *const *command, const char *log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC,
                                   0600);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t tool = 0;
  int status = 1;
  errno = posix_spawn(&tool, command[0], &actions, NULL, (char **)command, environ);
  posix_spawn_file_actions_destroy(&actions);
  return !errno && TEMP_FAILURE_RETRY(waitpid(tool, &status, 0)) == tool && !status;
}

// Runs a command that turns the file "in" into the binary "out", and gives what it printed.
static ct_status convert(const compilation *c, const char *const *command, const char *input,
                         size_t bytes, const char **printed) {
  const char *log = own_file(c, "log");
  FILE *file = fopen(own_file(c, "in"), "wbe");
  bool is_written = file && fwrite(input, 1, bytes, file) == bytes;
  if (!file || fclose(file) || !is_written)
    return ct_error(c->diag, NULL, "cannot write '%s': %s", own_file(c, "in"), strerror(errno));
  (void)remove(log);
  bool has_run = run_tool(command, log);
  const char *cause = strerror(errno);
  *printed = ct_file_contents(c->arena, log, NULL);
  c->out->code =
      has_run ? ct_file_contents(c->arena, own_file(c, "out"), &c->out->code_bytes) : NULL;
  if (c->out->code && *printed) return CT_OK;
  return complain(c, command[0], *printed && **printed ? *printed : cause);
}

// The number that stands just ahead of these words, or 0.
static unsigned number_before(const char *text, const char *words) {
  const char *end = strstr(text, words);
  while (end && end > text && end[-1] >= '0' && end[-1] <= '9') end--;
  return end ? (unsigned)strtoul(end, NULL, 10) : 0;
}

static ct_status assemble(const compilation *c) {
  const char *command[] = {
      c->tools->ptxas,   "-v", "-arch", c->gpu->chip, "-O3", "-o", own_file(c, "out"),
      own_file(c, "in"), NULL};
  const char *report = NULL;
  CT_TRY(convert(c, command, c->out->ptx, strlen(c->out->ptx), &report));
  c->out->usage.registers.vector = number_before(report, " registers");
  c->out->spills = (ct_spills){.vector = number_before(report, " bytes spill stores"),
                               .reloaded = number_before(report, " bytes spill loads")};
  c->out->is_measured = c->out->usage.registers.vector > 0;
  return CT_OK;
}

// The note is a map in MessagePack, where a number follows its key.
static unsigned noted(const ct_gpu_binary *binary, const char *key) {
  const char *found = memmem(binary->code, binary->code_bytes, key, strlen(key));
  const unsigned char *number = found ? (const unsigned char *)found + strlen(key) : NULL;
  if (!number || *number < 0x80) return number ? *number : 0;
  unsigned value = 0;
  for (unsigned i = 1; i <= 1U << (*number & 3); i++) value = value << 8 | number[i];
  return value;
}

static ct_status link_code_object(const compilation *c) {
  const char *command[] = {ct_llvm_tool(c->arena, "ld.lld"),
                           "--threads=1",
                           "-shared",
                           "-o",
                           own_file(c, "out"),
                           own_file(c, "in"),
                           NULL};
  const char *printed = NULL;
  ct_gpu_binary *out = c->out;
  CT_TRY(convert(c, command, out->code, out->code_bytes, &printed));
  unsigned accumulators = noted(out, ".agpr_count");
  out->usage.registers = (ct_registers){noted(out, ".vgpr_count") - accumulators,
                                        noted(out, ".sgpr_count"), accumulators};
  out->spills = (ct_spills){.vector = 4 * noted(out, ".vgpr_spill_count"),
                            .scalar = 4 * noted(out, ".sgpr_spill_count")};
  out->is_measured = true;
  return CT_OK;
}

ct_status ct_compile_gpu_kernel(ct_arena *arena, const ct_func *kernel, const ct_gpu_tools *tools,
                                ct_gpu_binary *out) {
  const compilation c = {arena, kernel->module->diag, ct_gpu_of(kernel->module), kernel, tools,
                         out};
  const unsigned *block = kernel->gpu.block;
  enum { USUAL_THREADS = 256 };  // where only the running program knows
  unsigned threads = block[0] ? block[0] * block[1] * block[2] : USUAL_THREADS;
  int64_t shared = ct_shared_bytes(kernel);
  *out = (ct_gpu_binary){.usage = {{0}, (unsigned)shared, threads}};
  if (shared > c.gpu->shared_per_block)
    return ct_error(c.diag, kernel->loc,
                    "the kernel '%s' needs %lld bytes of shared memory, and %s has %u; make its "
                    "buffers smaller",
                    kernel->display, (long long)shared, c.gpu->name, c.gpu->shared_per_block);
  CT_TRY(run_llvm(&c));
  if (c.gpu->vendor == CT_AMD) CT_TRY(link_code_object(&c));
  else if (tools->ptxas) CT_TRY(assemble(&c));
  if (out->is_measured) out->occupancy = ct_occupancy(c.gpu, out->usage);
  return CT_OK;
}

const char *ct_why_no_better(const ct_gpu_binary *trial, const ct_gpu_binary *best) {
  if (!trial->is_measured) return "it is not measured";
  unsigned spilled = ct_spilled_bytes(trial), before = ct_spilled_bytes(best);
  if (spilled > before) return "it spills more";
  if (trial->spills.vector > best->spills.vector) return "it spills more vector registers";
  if (trial->spills.scalar > best->spills.scalar) return "it spills more scalar registers";
  if (trial->spills.reloaded > best->spills.reloaded) return "it loads its spills more often";
  bool removes_spills = before && !spilled;
  if (trial->occupancy < best->occupancy && !(removes_spills && trial->occupancy))
    return "it loses occupancy";
  return spilled < before || trial->occupancy > best->occupancy ? NULL : "it gains nothing";
}

const char *ct_find_ptxas(ct_arena *arena) {
  const char *chosen = getenv("COTAN_PTXAS"), *path = getenv("PATH"), *home = getenv("CUDA_HOME");
  if (chosen) return *chosen ? chosen : NULL;
  char *folders = ct_format(arena, "%s:%s/bin", path ? path : "", home ? home : "/usr/local/cuda");
  for (const char *folder; (folder = strsep(&folders, ":"));) {
    const char *file = ct_format(arena, "%s/ptxas", folder);
    if (*folder && ct_is_file(file) && !access(file, X_OK)) return file;
  }
  return NULL;
}
