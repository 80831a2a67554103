// prepare.h: the pass that computes once what is the same in every call of a library.
#ifndef CT_PACKAGE_PREPARE_H
#define CT_PACKAGE_PREPARE_H

#include "ir/ir.h"

// If there is anything to prepare, it adds a body and a variable that holds its cotan_preparation.
#define CT_PREPARE_NAME "cotan.prepare"
#define CT_PREPARATION_NAME "cotan.preparation"

ct_status ct_prepare(ct_module *module);

#endif
