// library.h: what is known of the functions of the C and C++ libraries, by their names.
#ifndef CT_FRONT_LLVM_LIBRARY_H
#define CT_FRONT_LLVM_LIBRARY_H

#include "ir/ir.h"

ct_summary ct_library_summary(const char *name);
bool ct_only_prints(const char *name);
bool ct_is_blas_product(const char *name);  // a routine of any BLAS that must multiply

// What the pointer that it gives has to do with its first argument.
bool ct_returns_argument(const char *name);
bool ct_points_into_argument(const char *name);  // unless it is null
bool ct_sets_end_pointer(const char *name);      // the same, through its second argument
bool ct_returns_new_object(const char *name);

// How text or bytes move between the buffers, strings, streams and files that it is given.
typedef enum {
  CT_KEEPS_TEXT,
  CT_FILLS_FIRST,    // from the other arguments
  CT_FILLS_BY_LIST,  // the same, and the last is a va_list
  CT_EMPTIES_FIRST,  // into the other arguments, or into its result
  CT_PARSES_FIRST,   // the same, as numbers
  CT_READS_LAST,     // numbers, into the first
} ct_text_role;
ct_text_role ct_text_role_of(const char *name);
bool ct_is_standard_stream(const char *name);  // of a global

#endif
