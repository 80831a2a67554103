// designators.h: the way from a variable to the memory that a pointer leads to, as the source wrote
// it: `a%w(i)` is a field, a load and an index. flang's temporary descriptors are looked through.
// Two pointers can then be compared although each has its own instructions.
#ifndef CT_FRONT_LLVM_FORTRAN_DESIGNATORS_H
#define CT_FRONT_LLVM_FORTRAN_DESIGNATORS_H

#include "front/llvm/fortran/descriptors.h"

enum { CT_MAX_STEPS = 12 };

typedef struct {
  enum { CT_STEP_LOAD, CT_STEP_FIELD, CT_STEP_INDEX } kind;
  bool varies;
  int64_t offset;
  uint64_t size;  // of the struct in which it is taken, if the code shows that
} ct_step;

typedef struct {
  LLVMValueRef root;  // a local, a global, a dummy argument, or a value that hides its origin
  unsigned count;
  ct_step steps[CT_MAX_STEPS];
  uint64_t size;  // for the next step
} ct_designator;

// `arm` picks the first or second of a choice between two pointers, and -1 neither.
ct_designator ct_designate(LLVMModuleRef module, LLVMValueRef pointer, int arm);
ct_designator ct_designate_loaded(LLVMModuleRef module, LLVMValueRef address, int64_t offset,
                                  int arm);

// How many steps may be the same in both; -1 if the roots differ. `*surely` says if they must be.
int ct_shared_steps(const ct_designator *a, const ct_designator *b, bool *surely);
unsigned ct_count_loads(const ct_designator *d, unsigned from);
// The sum of the offsets from step `from` up to the next load; -1 if it varies.
int64_t ct_offset_after(const ct_designator *d, unsigned from);

#endif
