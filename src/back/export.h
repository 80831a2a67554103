// export.h: the module as MLIR that other tools can lower, with no op or attribute of ours.
#ifndef CT_BACK_EXPORT_H
#define CT_BACK_EXPORT_H

#include <stdio.h>

#include "ir/declared.h"

// Takes a module whose derivatives are built and whose tensors are memory. Functions that MLIR text
// has declared keep that signature. Afterwards the module is only fit to be destroyed.
ct_status ct_export_mlir(ct_module *module, FILE *out);

// export_boundary.c. Whether the IR's signature of `func` will not do for the outside.
bool ct_needs_adapter(const ct_func *func);
// Writes the function `name` as it was declared, and the function that joins it to `func`, which
// has another name by now. The one of the two without a body calls the other.
ct_status ct_write_adapter(FILE *out, const ct_func *func, const char *name);

#endif
