// stamp.h: the version of the IR that an object file holds.
// An object outlives the cotan that made it, and its IR has our markers and registrations, whose
// meaning only the link knows. IR without a stamp, as from plain clang, is of version 1.
#ifndef CT_DRIVER_STAMP_H
#define CT_DRIVER_STAMP_H

#include <llvm-c/Types.h>

#include "base/diag.h"

enum { CT_OBJECT_VERSION = 1 };

void ct_stamp(LLVMModuleRef file);
ct_status ct_check_stamps(LLVMModuleRef program, ct_diag *diag);  // of all the files that it joins

#endif
