// parse.h: MLIR text as IR. docs/ir.md says what is read.
#ifndef CT_IR_PARSE_H
#define CT_IR_PARSE_H

#include "ir/ir.h"

// Adds the symbols of `text` to `module`, and verifies it. `file` names the text in locations.
// After a failure the module is only fit to be destroyed.
ct_status ct_parse(ct_module *module, const char *file, const char *text, size_t length);

#endif
