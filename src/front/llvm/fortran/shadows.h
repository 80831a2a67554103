// shadows.h: from the variables of cotan_dup to the twins of what a call is given.
// A pointer into such a variable gets the same place in its shadow. What only holds one, be it a
// descriptor, a common block or the variables of a host, gets a zeroed *room* as its shadow, in
// which just that part is filled in. runtime/fortran/models/requests.c has the run-time side.
#ifndef CT_FRONT_LLVM_FORTRAN_SHADOWS_H
#define CT_FRONT_LLVM_FORTRAN_SHADOWS_H

#include "front/llvm/fortran/designators.h"
#include "front/llvm/reader.h"

typedef struct {
  LLVMValueRef mark;    // the call of cotan_dup
  ct_designator data;   // of its variable
  LLVMValueRef shadow;  // laid out as the variable is
  bool is_in_room, is_used;
} ct_pair;

typedef struct {
  ct_reader *r;
  const ct_loc *loc;
  CT_VEC(ct_pair) pairs;
  ct_map rooms;  // by local or global
  ct_llvm_values allocated;
} ct_shadows;

// All three build code where the reader's builder stands.
ct_status ct_open_shadows(ct_shadows *s, ct_llvm_values marks, ct_ask *ask);
// The twin of `pointer`, or null if it is constant. `descriptor` is the one it came from, or null.
LLVMValueRef ct_twin_of(ct_shadows *s, LLVMValueRef pointer, LLVMValueRef descriptor);
ct_status ct_close_shadows(ct_shadows *s, const ct_ask *ask);

// overlaps.c: checks that stop the program if a variable of a pair would count as constant.
// `between` are the instructions from the request to its call.
void ct_guard_reads(ct_shadows *s, ct_llvm_values between, LLVMValueRef call);
// `descriptor` is the one that `pointer` came from, and `dummy` the callee's parameter; or null.
void ct_guard_argument(ct_shadows *s, LLVMValueRef pointer, LLVMValueRef descriptor,
                       LLVMValueRef dummy, bool has_twin);
void ct_guard_globals(ct_shadows *s, LLVMValueRef function);

// Of a local or global whose size is fixed; else null.
LLVMTypeRef ct_type_of_object(LLVMValueRef root);
// Calls cotan_fortran_NAME, which gives a pointer.
LLVMValueRef ct_call_helper(ct_reader *r, const char *name, LLVMValueRef *args, size_t count);
#define CT_CALL_HELPER(r, name, ...)                     \
  ct_call_helper(r, name, (LLVMValueRef[]){__VA_ARGS__}, \
                 sizeof((LLVMValueRef[]){__VA_ARGS__}) / sizeof(LLVMValueRef))
LLVMValueRef ct_message_at(ct_reader *r, const ct_loc *loc, const char *text);  // for a helper
LLVMValueRef ct_word(ct_reader *r, uint64_t value);

#endif
