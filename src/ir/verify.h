// verify.h: the check that a module is well formed.
#ifndef CT_IR_VERIFY_H
#define CT_IR_VERIFY_H

#include "ir/ir.h"

// Reports the first fault to the module's diagnostics. It leaves the scratch arena alone.
ct_status ct_verify(ct_module *module);
// Fails at any op that only stands for a part of a derivative which is yet to be built.
ct_status ct_verify_resolved(const ct_module *module);

#endif
