// mlir.h: a function of MLIR text as the entry of a library.
#ifndef CT_FRONT_MLIR_MLIR_H
#define CT_FRONT_MLIR_MLIR_H

#include "ir/entry.h"

// The function `name`; or if that is null, `main` or else the only public one. Null if there is
// none.
ct_func *ct_find_entry(const ct_module *module, const char *name);
// For the end of the message that there is none of this name; may be empty.
const char *ct_suggest_entry(const ct_module *module, const char *name);

// That function of a module that ct_parse has read, as one of scalars and tensors. Memrefs and
// vectors become tensors, and a memref that may be written also gives an output that replaces it.
ct_status ct_mlir_entry(ct_module *module, const char *name, ct_entry *out);

// For each parameter of `func`, whether memory that it points to may be written or freed.
bool *ct_written_parameters(ct_arena *arena, const ct_func *func);

#endif
