// build.h: what `cotan build`, `cotan run` and `cotan check` share.
#ifndef CT_DRIVER_BUILD_H
#define CT_DRIVER_BUILD_H

#include <sys/types.h>

#include "driver/gpu_options.h"
#include "driver/pipeline.h"
#include "driver/usage.h"
#include "front/llvm/front.h"
#include "front/source.h"
#include "package/machine.h"
#include "package/package.h"

#define CT_FORTRAN_EXTENSIONS ".f .for .f90 .f95 .f03 .f08 .F .F90 .F95 .F03 .F08"

typedef struct {
  ct_verb verb;
  ct_words files, arguments, compile_flags, link_flags, emitted, weights;
  ct_words by[CT_KINDS];
  const char *folder, *entry, *name, *init, *target, *wrapper_level, *results_folder;
  ct_words inputs, seeds, tangents;
  bool is_static, embeds_weights, is_debug, interprets, wants_value_alone;
  unsigned long repeats, threads;
  ct_pipeline_words pipeline;
  const char *remat;
  unsigned long max_registers, occupancy;
  ct_gpu_options gpu;
  bool wants_json;
  ct_words program_flags, program_words;  // for `cotan cc`; the second are still to be split
} ct_options;

typedef struct {
  ct_options options;
  ct_diag *diag;
  ct_arena *arena;
  ct_trace trace;
  const char *scratch_folder;
  ct_machine_choice machine;
  ct_given_vec given;
  ct_package package;

  LLVMContextRef context;
  LLVMTargetMachineRef generator;
  ct_llvm_job llvm;  // its program is the user's source code, or starts empty
  bool has_source, has_cxx, has_fortran;
} ct_job;

// ---- build_options.c ----

// ---- build_shell.c ----

// Runs `work` in a child process with a scratch folder, which goes whatever happens. If all went
// well, the files that it left in the subfolder "out" then move to `destination`, if there is one.
int ct_supervise(ct_job *job, int (*work)(ct_job *), const char *destination);
const char *ct_scratch_path(const ct_job *job, const char *name);
FILE *ct_create_file(const ct_job *job,
                     const char *name);  // in the scratch folder; null on failure
ct_status ct_close_file(const ct_job *job, FILE *file, const char *name);
ct_status ct_map_file(ct_diag *diag, const char *path, const void **bytes, size_t *length);
// The tool's own messages go to standard error.
pid_t ct_start_tool(const ct_job *job, ct_words command, const char *folder);
// The same for a copy of this process, which ends after `work`.
pid_t ct_start_helper(const ct_job *job, ct_status (*work)(const ct_job *, const void *),
                      const void *argument);
ct_status ct_finish_tool(const ct_job *job, pid_t tool, const char *failure);
void ct_print_messages(ct_diag *diag);

// ---- build_progress.c ----

void ct_show_progress(const ct_job *job, const char *step);
void ct_clear_progress(void);

// ---- build_input.c ----

bool ct_is_source_code(const char *path);
ct_status ct_read_given(const ct_job *job, ct_words texts, ct_given_vec *out);
// Imports the files, and describes the library and builds its bodies.
ct_status ct_make_package(ct_job *job);
void ct_close_job(ct_job *job);

// ---- build_source.c ----

ct_words ct_clang_for(const ct_job *job);            // with the target's baseline
const char *ct_advice_on_target(const ct_job *job);  // for the end of a message
ct_words ct_link_command_for(const ct_job *job, const char *output, ct_words objects);
#define CT_CANNOT_LINK "cannot link the code; name the libraries that it needs with -l"
ct_status ct_import_source(ct_job *job);
// Joins IR that was compiled earlier to the program, and disposes of its buffer.
ct_status ct_join_ir(ct_job *job, const char *path, LLVMMemoryBufferRef ir);
ct_status ct_compile_runtime(ct_job *job, bool with_models, LLVMModuleRef *out);

// ---- build_archives.c ----

bool ct_is_archive(const char *path);
ct_status ct_join_object(ct_job *job, const char *path);
// Takes what the program lacks from the archives among the inputs, and from those of -l.
ct_status ct_join_archives(ct_job *job);

// ---- build_kernels.c ----

// Writes "kernels.o", with the cotan_code PREFIX_code_. No global symbol lacks the prefix.
ct_status ct_compile_kernels(ct_job *job);
ct_status ct_start_llvm(ct_job *job);
void ct_aim_module(const ct_job *job, LLVMModuleRef module);
void ct_aim_function(const ct_job *job, LLVMValueRef function);  // at the job's processor
#define CT_SET_UP_NAME "cotan.set_up"  // of the program's function for that, if it has one

bool ct_emits(const ct_job *job, const char *kind);
ct_status ct_emit_text(const ct_job *job, const char *kind, size_t shard);  // if --emit asks
ct_status ct_write_kernels(const ct_job *job);                              // build_objects.c

ct_status ct_write_prepared(ct_job *job);  // build_prepared.c

// ---- run_load.c ----

cotan_tables *ct_tables_of(const ct_job *job);  // for the wrapper that is in cotan; without code
ct_status ct_load_kernels(ct_job *job, const cotan_code **out);  // from "kernels.o"

// ---- build_gpu.c ----

// Compiles the GPU's kernels, and leaves a module for the host alone, which holds their binaries.
ct_status ct_compile_gpu_code(ct_job *job);
// Only as far as to leave each kernel's IR as it would ship, for the interpreter.
ct_status ct_choose_gpu_kernels(ct_job *job);

// ---- The commands ----

int ct_build_library(ct_job *job);
int ct_run_library(ct_job *job);
int ct_check_library(ct_job *job);
int ct_explain(ct_job *job);  // which supervises itself

#endif
