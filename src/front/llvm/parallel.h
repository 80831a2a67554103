// parallel.h: OpenMP and MPI on the work module.
//
// The fork of a parallel region becomes a direct call of a *worker*: a function that takes the
// number of threads that is wanted, or zero, and then what the region captures. All that concerns
// the team is inlined there, as the markers of runtime/parallel/models/openmp.c. opt/teams.c goes
// on from there. A region that cannot be treated so stays an opaque call, which says why.
#ifndef CT_FRONT_LLVM_PARALLEL_H
#define CT_FRONT_LLVM_PARALLEL_H

#include "front/llvm/work.h"
#include "ir/parallel.h"

#define CT_REFUSAL_ATTRIBUTE "cotan-refusal"

#define CT_EACH_LLVM_USE(use, value) \
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; (use) = LLVMGetNextUse(use))

static inline bool ct_is_worker(LLVMValueRef function) {
  return ct_has_prefix(ct_name_of(function), CT_WORKER_PREFIX);
}
// The function that an instruction calls directly, or null.
static inline LLVMValueRef ct_callee_of(LLVMValueRef instruction) {
  return ct_is_call(instruction) ? LLVMIsAFunction(LLVMGetCalledValue(instruction)) : NULL;
}
static inline bool ct_llvm_calls(LLVMValueRef instruction, const char *prefix) {
  return ct_callee_of(instruction) && ct_has_prefix(ct_name_of(ct_callee_of(instruction)), prefix);
}

bool ct_is_support(LLVMValueRef code);  // reach.c: it is of the run time, and of no model

// parallel.c
ct_llvm_values ct_instructions_of(ct_arena *arena, LLVMValueRef function);
bool ct_uses_open_mpi(LLVMModuleRef program);
bool ct_uses_parallel_runtime(LLVMModuleRef program);
void ct_drop_mpi_models(LLVMModuleRef program);    // since another MPI has other handles
void ct_prepare_messages(const ct_llvm_job *job);  // has the program's MPI_Init do so
void ct_lower_team_marker(LLVMValueRef marker);    // as for a team of one

void ct_lower_forks(ct_llvm_job *job, LLVMValueRef function);  // forks.c; once for each function

// members.c. The first gives why the code of a region cannot become a worker, or null. It lists, as
// keys, the functions that must be inlined there.
const char *ct_survey_region(ct_llvm_job *job, LLVMValueRef body, ct_map *inlined);
void ct_inline_members(const ct_llvm_job *job, LLVMValueRef worker, const ct_map *inlined);

// atomics.c
bool ct_is_atomic(LLVMValueRef instruction);
void ct_lower_atomics(const ct_llvm_job *job, LLVMValueRef worker);

#endif
