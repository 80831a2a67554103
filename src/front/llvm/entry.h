// entry.h: a function of source code or LLVM IR as an entry. The user says of each pointer which
// way its data goes and how much there is, and so it becomes a tensor.
#ifndef CT_FRONT_LLVM_ENTRY_H
#define CT_FRONT_LLVM_ENTRY_H

#include "front/llvm/front.h"
#include "ir/entry.h"

typedef CT_VEC(const char *) ct_texts;

typedef struct {
  const char *name;
  const ct_type *type;  // of a number, or of a pointer's elements; null if that is not known
  bool is_pointer, is_unsigned, is_const;
  bool is_reference;         // a Fortran scalar: a number, unless --arg makes it a pointer
  unsigned assumed_rank;     // of a Fortran array that goes by descriptor
  bool is_read, is_written;  // as --arg says
  unsigned rank;
  ct_size_rule sizes[CT_MAX_RANK];  // one without a symbol is its offset
  ct_size_symbol *symbol;           // if it is a number that an extent names
} ct_parameter;

typedef struct {
  ct_module *module;
  LLVMValueRef function;
  const char *display;
  const ct_loc *loc;
  CT_VEC(ct_parameter) parameters;
  CT_VEC(ct_size_symbol *) own_sizes;  // which only the extents of assumed-shape arrays name
  ct_parameter result;                 // without a type if there is none
} ct_source_entry;

// ---- parameters.c ----

// By its name in the source or in the object file. With none, it is `main` or the only public
// function other than `but`.
ct_status ct_find_source_function(ct_llvm_job *job, const char *name, const char *but,
                                  LLVMValueRef *out);
ct_status ct_read_parameters(ct_source_entry *e);

// ---- extents.c ----

// Takes the values of --arg, and the compiler's flags, whose -D may give a size.
ct_status ct_read_extents(ct_source_entry *e, ct_texts specs, ct_texts flags);
// The input and the axis whose extent is one of the entry's own sizes.
bool ct_find_own_size(const ct_source_entry *e, const ct_size_symbol *size, size_t *parameter,
                      unsigned *axis);

// ---- entry.c ----

// Has the function imported like one that a request names. This comes before ct_open_work, and the
// second step after ct_import_llvm.
void ct_request_entry(ct_llvm_job *job, const ct_source_entry *e);
void ct_wrap_entry(ct_llvm_job *job, const ct_source_entry *e, ct_entry *out);
// Moves the program's constructors to a new function, which then calls `init` unless that is null.
// Gives null if there is nothing to call.
LLVMValueRef ct_gather_set_up(ct_llvm_job *job, LLVMValueRef init, const char *name);

#endif
