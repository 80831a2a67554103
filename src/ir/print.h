// print.h: IR as MLIR text. IR that fails the verifier is printed too, as well as it can be.
#ifndef CT_IR_PRINT_H
#define CT_IR_PRINT_H

#include <stdio.h>

#include "ir/ir.h"

void ct_print_module(FILE *out, const ct_module *module);
void ct_print_func(FILE *out, const ct_func *func);
// Without our own attributes, and with a failure as an assertion.
void ct_print_standard(FILE *out, const ct_symbol *symbol);
void ct_print_name(FILE *out, const char *name);  // of a symbol, with its sigil

#endif
