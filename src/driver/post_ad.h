// post_ad.h: LLVM's share of the last stage.
#ifndef CT_DRIVER_POST_AD_H
#define CT_DRIVER_POST_AD_H

#include <llvm-c/TargetMachine.h>

#include "base/diag.h"
#include "driver/process.h"

// Optimizes as the files' own flags ask, then runs the sanitizers that they ask for.
ct_status ct_optimize_program(LLVMModuleRef program, bool has_derivatives, ct_diag *diag);

// False if every file was compiled with -O0, or every file with -fno-vectorize.
bool ct_wants_vectors(ct_arena *arena, LLVMModuleRef program);

// The machine that the program's functions were compiled for, or null if LLVM lacks that target.
// The caller ends it with LLVMDisposeTargetMachine.
LLVMTargetMachineRef ct_target_machine_create(LLVMModuleRef program);

// The command lines recorded in the files that the module was joined from.
ct_words ct_recorded_commands(ct_arena *arena, LLVMModuleRef module);

#endif
