// records.h: the time and the IR of each step, for a journal. Without one, these do nothing.
// The step began at `start`, as ct_seconds gave it. Parts with one name make up one step.
#ifndef CT_DRIVER_RECORDS_H
#define CT_DRIVER_RECORDS_H

#include <llvm-c/Types.h>

#include "ir/ir.h"

void ct_record_pass(const ct_module *module, const char *name, double start);
void ct_record_pass_part(const ct_func *func, const char *name, double start);
// A part of a step on LLVM's IR. The module is null where the step leaves none.
void ct_record_llvm_step(ct_diag *diag, LLVMModuleRef module, const char *name, double start);

#endif
