// requests.h: reading what a program asks for, in cotan.h's spelling and in Enzyme's.
#ifndef CT_FRONT_LLVM_REQUESTS_H
#define CT_FRONT_LLVM_REQUESTS_H

#include <llvm-c/Types.h>

#include "front/llvm/aggregates.h"
#include "ir/ir.h"

// The place that asked now calls `stub`, an external declaration. Its parameters are the operands
// of a DERIVATIVE op, and it returns that op's results as a literal struct, or void for none.
// `root` is a new external function that calls the user's. Both take and give scalars alone, and
// `root` too returns a literal struct or void.
typedef struct {
  LLVMValueRef stub, root;
  ct_request request;
  ct_llvm_values globals;  // one for each 'g'
  const ct_loc *loc;
  const char *display;  // of the user's function; null if that is known only at run time
} ct_llvm_request;

// What the user registered for a function or a global. The rules may be null.
typedef struct {
  LLVMValueRef subject;
  LLVMValueRef forward, augmented, reverse;
  bool is_inactive;
  const char *like;  // the library function whose derivative it has
} ct_llvm_rule;

typedef struct {
  CT_VEC(ct_llvm_request) requests;
  CT_VEC(ct_llvm_rule) rules;  // at most one for a subject
} ct_llvm_wishes;

// Rewrites each request, and removes the markers and registrations. Only the calls of
// __cotan_stop_* and of CT_ORDER_MARKER stay. A program without any is left as it is.
ct_status ct_read_wishes(LLVMModuleRef program, ct_diag *diag, ct_llvm_wishes *out);

#endif
