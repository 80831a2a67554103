// build_gpu.c: the kernels of a library for a GPU. Each is compiled by itself, so worker processes
// share them out, and hand each binary back in a file.
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../../runtime/library/threads.h"
#include "driver/build.h"
#include "driver/records.h"
#include "driver/registers.h"
#include "gpu/host.h"
#include "ir/print.h"

enum { KERNELS_PER_WORKER = 4 };

typedef struct {
  const ct_job *job;
  ct_gpu_tools tools;
  ct_symbol_vec kernels;
  ct_gpu_binary *binaries;
} batch;

static ct_status compile_one(const batch *b, size_t i) {
  ct_func *kernel = b->kernels.items[i];
  double start = ct_seconds();
  CT_TRY(ct_compile_best_kernel(b->job->arena, kernel, &b->tools, &b->binaries[i]));
  ct_record_pass_part(kernel, "remat", start);
  if (ct_prints_after(&b->job->trace, "remat")) ct_print_func(b->job->trace.log, kernel);
  return CT_OK;
}

static const char *parcel_name(const batch *b, size_t i) {
  return ct_format(b->job->arena, "binary%zu", i);
}

// In a parcel, the record's pointers only tell which of its parts follow it.
static ct_status send_binary(const batch *b, size_t i) {
  const ct_gpu_binary *binary = &b->binaries[i];
  FILE *out = ct_create_file(b->job, parcel_name(b, i));
  if (!out) return CT_FAILED;
  (void)fwrite(binary, sizeof *binary, 1, out);
  if (binary->code) (void)fwrite(binary->code, 1, binary->code_bytes, out);
  if (binary->ptx) (void)fputs(binary->ptx, out);
  return ct_close_file(b->job, out, parcel_name(b, i));
}

static ct_status receive_binary(const batch *b, size_t i) {
  const char *path = ct_scratch_path(b->job, parcel_name(b, i));
  const char *parcel = ct_file_contents(b->job->arena, path, NULL);
  if (!parcel) return ct_error(b->job->diag, NULL, "cannot read '%s'", path);
  ct_gpu_binary *binary = memcpy(&b->binaries[i], parcel, sizeof *binary);
  if (binary->code) binary->code = parcel + sizeof *binary;
  if (binary->ptx) binary->ptx = parcel + sizeof *binary + binary->code_bytes;
  return CT_OK;
}

_Noreturn static void work(const batch *b, atomic_size_t *next) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  ct_status status = CT_OK;
  for (size_t i; status == CT_OK && (i = atomic_fetch_add(next, 1)) < b->kernels.len;)
    status = compile_one(b, i) == CT_OK ? send_binary(b, i) : CT_FAILED;
  if (status != CT_OK) atomic_store(next, b->kernels.len);
  ct_print_messages(b->job->diag);
  _exit(status != CT_OK);
}

static ct_status compile_in_workers(const batch *b, size_t count) {
  atomic_size_t *next =
      mmap(NULL, sizeof *next, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (next == MAP_FAILED) return ct_error(b->job->diag, NULL, "cannot start a process");
  pid_t *workers = CT_NEW_ARRAY(b->job->arena, pid_t, count);
  ct_print_messages(b->job->diag);
  for (size_t i = 0; i < count; i++)
    if (!(workers[i] = fork())) work(b, next);
  ct_status status = CT_OK;
  for (size_t i = 0; i < count; i++)
    if (workers[i] > 0 && ct_finish_tool(b->job, workers[i], "cannot compile the kernels") != CT_OK)
      status = CT_FAILED;
  munmap((void *)next, sizeof *next);
  for (size_t i = 0; status == CT_OK && i < b->kernels.len; i++) status = receive_binary(b, i);
  return status;
}

static ct_status compile_all(const batch *b) {
  size_t workers = b->job->options.threads ? b->job->options.threads : (size_t)cotan_count_cores();
  if (workers > b->kernels.len / KERNELS_PER_WORKER) workers = b->kernels.len / KERNELS_PER_WORKER;
  bool needs_ir = b->job->options.interprets || ct_emits(b->job, "mlir");  // of what ships
  if (workers > 1 && !needs_ir) return compile_in_workers(b, workers);
  CT_EACH(i, b->kernels) CT_TRY(compile_one(b, i));
  return CT_OK;
}

static ct_status emit_file(const batch *b, size_t i, const char *kind, const char *bytes,
                           size_t length) {
  const ct_job *job = b->job;
  if (!ct_emits(job, kind)) return CT_OK;
  const char *name = ct_format(job->arena, "out/%s.%s.%s", job->package.name,
                               ct_file_name(job->arena, b->kernels.items[i]->name), kind);
  FILE *out = ct_create_file(job, name);
  if (!out) return CT_FAILED;
  (void)fwrite(bytes, 1, length, out);
  return ct_close_file(job, out, name);
}

static ct_status emit_files(const batch *b, size_t i) {
  const ct_gpu_binary *binary = &b->binaries[i];
  if (binary->ptx) CT_TRY(emit_file(b, i, "ptx", binary->ptx, strlen(binary->ptx)));
  return emit_file(b, i, binary->ptx ? "cubin" : "hsaco", binary->code, binary->code_bytes);
}

static batch batch_for(const ct_job *job) {
  ct_symbol_vec kernels = ct_launched_kernels(job->arena, job->package.module);
  return (batch){job,
                 {job->scratch_folder, ct_find_ptxas(job->arena)},
                 kernels,
                 CT_NEW_ARRAY(job->arena, ct_gpu_binary, kernels.len)};
}

ct_status ct_choose_gpu_kernels(ct_job *job) {
  batch b = batch_for(job);
  return compile_all(&b);
}

ct_status ct_compile_gpu_code(ct_job *job) {
  ct_module *module = job->package.module;
  double start = ct_seconds();
  batch b = batch_for(job);
  if (!b.tools.ptxas && ct_emits(job, "cubin"))
    return ct_error(job->diag, NULL,
                    "--emit cubin needs ptxas; put it on the PATH, or name it in COTAN_PTXAS");
  CT_TRY(compile_all(&b));
  CT_TRY(ct_emit_text(job, "mlir", 0));
  CT_EACH(i, b.kernels) CT_TRY(emit_files(&b, i));
  ct_report_time(&job->trace, "GPU kernels", start);
  ct_lower_host(module, b.kernels, b.binaries);
  return ct_run_passes(module, "prune,simplify,dce,split-large", &job->trace);
}
