// import.h: making IR of the tree of syntax.h.
//
// symbols.c declares what the module holds, body.c follows blocks and names, and facts.c reads
// attributes. lower.c has the ops of MLIR that are not one of ours as they stand.
#ifndef CT_IR_PARSE_IMPORT_H
#define CT_IR_PARSE_IMPORT_H

#include "ir/builder.h"
#include "ir/parse/syntax.h"

// A use of a name that is not in scope yet, and the value that stands in for it meanwhile.
typedef struct {
  ct_name name;
  ct_value *stand_in;
  bool any_scope;
} ct_early_use;

typedef struct {
  ct_op *op;
  const ct_attribute *label;
} ct_reversal;

typedef struct {
  ct_reader *r;
  ct_func *func;
  CT_VEC(ct_atom *) scope;
  CT_VEC(ct_early_use) early_uses;
  ct_map labels;
  CT_VEC(ct_reversal) reversals;
} ct_importer;

// One op on its way into the IR.
typedef struct {
  ct_importer *im;
  const ct_text_op *text;
  ct_builder b;
  ct_value_vec operands;
  ct_type_vec result_types;
  ct_value_vec results;  // what its names are to stand for
} ct_import;

ct_status ct_import_body(ct_importer *im, ct_func *func, const ct_text_op *text);
ct_status ct_import_scalars(ct_reader *r, ct_loc loc, const ct_text_type_vec *types,
                            ct_type_vec *out);
// The op's `i`th region, into `block`. Its arguments are new ones of `block`, unless `args` is
// given.
ct_status ct_import_region(ct_import *it, unsigned i, ct_block *block, const ct_value_vec *args);
// An op with the operands, result types and attributes of the text. Its results are the import's.
ct_op *ct_import_plainly(ct_import *it, ct_opcode code);
ct_status ct_import_check(const ct_import *it, const ct_op *op);

typedef ct_status ct_lowering(ct_import *it);
ct_lowering *ct_find_lowering(const char *name);  // null for an op that is read as it stands

// These complain of an attribute of another kind, and then give something harmless.
int64_t ct_integer_in(ct_reader *r, const ct_attribute *attribute, int64_t least, int64_t most);
const char *ct_text_in(ct_reader *r, const ct_attribute *attribute);  // lives as long as the module
int ct_word_in(ct_reader *r, const ct_attribute *attribute, const char *const *words);
ct_symbol *ct_symbol_in(ct_reader *r, const ct_attribute *attribute);
// Null, with a complaint, if the op has no such attribute.
const ct_attribute *ct_required(ct_reader *r, const ct_text_op *text, const char *key,
                                ct_attribute_kind kind);
void ct_import_facts(ct_import *it, ct_op *op);
void ct_link_reversals(ct_importer *im);

#endif
