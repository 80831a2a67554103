// entry.h: what a front end hands to `cotan build`: a function of scalars and tensors, and what its
// users call its inputs and outputs.
#ifndef CT_IR_ENTRY_H
#define CT_IR_ENTRY_H

#include "ir/tensor.h"

typedef struct ct_size_symbol ct_size_symbol;

// A size that the type does not tell: scale * symbol + offset, or any size if there is no symbol.
typedef struct {
  const ct_size_symbol *symbol;
  int64_t scale, offset;
} ct_size_rule;

struct ct_size_symbol {
  const char *name;
  int64_t least, most;
  char operation;            // zero, or one of + - * / if it is computed from
  ct_size_rule left, right;  // these, where one without a symbol is its offset
};

typedef struct ct_port {
  const char *name;  // as the user wrote it, so any text
  bool is_unsigned;
  ct_size_rule sizes[CT_MAX_RANK];
  const ct_size_symbol *gives;  // of an integer input whose value is a size
  bool is_built_in;             // the code relies on the value that this input was given

  // A weight is an input that the library keeps, and its callers do not pass.
  const void *weight;  // its dense elements, which need not be aligned
  bool is_trainable;
  CT_VEC(const char *) aliases;  // its other names, if it is tied
  size_t replaces;  // of an output that is the new value of an input: that input's position plus 1
} ct_port;

typedef CT_VEC(ct_port) ct_port_vec;

typedef struct {
  ct_func *func;
  ct_port_vec inputs, outputs;  // one for each parameter and result
} ct_entry;

#endif
