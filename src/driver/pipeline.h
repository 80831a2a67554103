// pipeline.h: the passes, and the one driver that runs, verifies, times and dumps them.
#ifndef CT_DRIVER_PIPELINE_H
#define CT_DRIVER_PIPELINE_H

#include <llvm-c/Types.h>
#include <stdio.h>

#include "ir/ir.h"

typedef struct {
  // Names of passes with commas between, or "all"; may be null. The name "memory" asks for the
  // results of the memory analysis.
  const char *print_after;
  bool time_passes;
  bool verify_each;
  FILE *log;            // takes the dumps and the times
  const char *skipped;  // names of the passes that "default" leaves out; may be null
  bool has_host;  // the code is for a compiled library, which has threads and prepared weights
} ct_trace;

// Fails if `print_after` has a name that is not in the pipeline.
ct_status ct_check_trace(const ct_trace *trace, ct_diag *diag);

// For the steps on LLVM's IR, so that they are dumped and timed as passes are.
bool ct_prints_after(const ct_trace *trace, const char *name);
double ct_seconds(void);
void ct_report_time(const ct_trace *trace, const char *name, double start);  // if it is asked for

// Runs the passes named in `names`, with commas between, on a module of our own IR.
// "default" stands for all of them, as a build runs them.
ct_status ct_run_passes(ct_module *module, const char *names, const ct_trace *trace);

// Runs all three stages on a whole program, with the settings of the environment's COTAN_
// variables.
ct_status ct_link_time(LLVMModuleRef program, ct_diag *diag);

// Those settings.
ct_trace ct_trace_from_environment(void);
ct_status ct_read_settings(ct_module *module);

// If LLVM finds a fault in the module, reports `failure` and that fault.
ct_status ct_verify_llvm(ct_diag *diag, LLVMModuleRef module, const char *failure);

// One line for each row of the pipeline: its stage, its name and its job.
void ct_list_passes(FILE *out);
const char *ct_job_of_pass(const char *name);  // null for a step that is not in the table

#endif
