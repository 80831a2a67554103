// emit.h: our IR as LLVM's.
#ifndef CT_BACK_EMIT_H
#define CT_BACK_EMIT_H

#include <llvm-c/Types.h>

#include "ir/ir.h"

typedef enum {
  CT_NO_LINES,
  CT_LINES_FOR_MESSAGES,  // locations in the IR, and nothing in the output
  CT_LINE_TABLES,
} ct_line_detail;

// Adds to `target` a function for each of ours that has a body and no origin. A public one defines
// the declaration of its name, if there is one; any other is internal. Takes structured IR without
// RECALL, TURN or DERIVATIVE. Every origin belongs to `target`, which has no debug information.
ct_status ct_emit_llvm(ct_module *module, LLVMModuleRef target, ct_line_detail lines);
// A new global for a variable, with its data if it has any.
LLVMValueRef ct_emit_data(LLVMModuleRef target, const ct_symbol *symbol);

#endif
