// pipeline.h: the passes, and the one driver that runs, verifies, times and dumps them.
#ifndef CT_DRIVER_PIPELINE_H
#define CT_DRIVER_PIPELINE_H

#include <llvm-c/Types.h>
#include <stdio.h>

#include "ir/ir.h"

typedef struct {
  const char *print_after;  // names of passes with commas between, or "all"; may be null
  bool time_passes;
  bool verify_each;
  FILE *log;  // takes the dumps and the times
} ct_trace;

// Runs the passes named in `names`, with commas between, on a module of our own IR.
// "default" stands for all of them, as a build runs them.
ct_status ct_run_passes(ct_module *module, const char *names, const ct_trace *trace);

// Runs all three stages on a whole program, with the settings of the environment's COTAN_
// variables.
ct_status ct_link_time(LLVMModuleRef program, ct_diag *diag);

// One line for each row of the pipeline: its stage, its name and its job.
void ct_list_passes(FILE *out);

#endif
