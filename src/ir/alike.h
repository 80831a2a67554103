// alike.h: finding code that is the same as earlier code, but for the names of its own values.
#ifndef CT_IR_ALIKE_H
#define CT_IR_ALIKE_H

#include "ir/ir.h"

// Start from {arena}.
typedef struct {
  ct_arena *arena;
  ct_map seen;
  uint64_t hash;  // of the ops that were new; for those that only compute it has no address in it
} ct_alike;

// The first op or function like this one that the table was shown, which may be this one.
ct_op *ct_first_op_like(ct_alike *t, ct_op *op);
ct_func *ct_first_function_like(ct_alike *t, ct_func *func);

#endif
