// front.h: the way from a linked program to our IR, and back.
//
// The code that requests reach is copied to a work module, where it can be simplified in ways that
// the program's own code must not be. Derivatives are emitted there too. The copies then go, and
// what is left joins the program, whose own functions it calls wherever nothing is active.
#ifndef CT_FRONT_LLVM_FRONT_H
#define CT_FRONT_LLVM_FRONT_H

#include <llvm-c/TargetMachine.h>

#include "front/llvm/requests.h"

// A function whose address is taken.
typedef struct {
  LLVMValueRef function;
  int64_t slot;     // its offset in a virtual table, or -1 if the address is taken elsewhere
  uint64_t fields;  // where structs may hold it, as fields.h gives that
  bool is_reached;
} ct_llvm_target;

typedef struct {
  LLVMModuleRef program, work;
  LLVMModuleRef runtime;  // for another architecture, or null; ct_open_work uses it up
  ct_diag *diag;
  ct_arena *arena;
  ct_llvm_wishes wishes;  // ct_open_work makes them refer to the work module
  CT_VEC(ct_llvm_target) targets;
  CT_VEC(const char *) own_names;  // of what we added to the program, and make internal at the end
  bool is_nested;                  // a request is reached from another
  bool is_parallel;                // the program has the run time of OpenMP and MPI
  bool has_messages;               // a request reaches a call of MPI
  ct_map without_forks;            // the functions whose parallel regions have been lowered
} ct_llvm_job;

ct_status ct_open_work(ct_llvm_job *job);  // work.c
// simplify.c. Unless it `optimizes`, it does only what the importer needs.
ct_status ct_simplify_work(ct_llvm_job *job, LLVMTargetMachineRef machine, bool optimizes);
ct_status ct_import_llvm(const ct_llvm_job *job, ct_module *module);  // import.c
// Either way, the work module is gone afterwards.
ct_status ct_close_work(ct_llvm_job *job);
void ct_abandon_work(ct_llvm_job *job);

// Gives the calls that only mean something to a derivative their plain meaning.
void ct_lower_markers(LLVMModuleRef program, ct_arena *arena);

#endif
