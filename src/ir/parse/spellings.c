// spellings.c: which ops are known. Each row of the op table is, with the syntax of its form; the
// dialects add theirs, and replace those for which MLIR's op says more than ours.
#include <string.h>

#include "ir/parse/dialects/dialects.h"

static const char *const form_formats[CT_FORM_BRANCH + 1] = {
    [CT_FORM_NULLARY] = ": TR",          [CT_FORM_ADDRESS] = "@global_name : TR",
    [CT_FORM_INT_BINARY] = "%* ! : T0R", [CT_FORM_UNARY] = "%* ! : T0R",
    [CT_FORM_BINARY] = "%* ! : T0R",     [CT_FORM_TERNARY] = "%* ! : T0R",
    [CT_FORM_CAST] = "% ! : T0 to TR",   [CT_FORM_CALL] = "@callee (%) F",
    [CT_FORM_YIELD] = "{} %:",           [CT_FORM_CONDITION] = "( % ) {} %:",
};

static ct_spelling own_spelling(ct_opcode code) {
  const ct_op_info *info = &ct_ops[code];
  return (ct_spelling){
      info->text,
      ct_lower_plainly,
      strncmp(info->text, "cotan.", 6) ? form_formats[info->form] : NULL,
      info->form == CT_FORM_COMPARE ? ct_read_compare : NULL,
      .variant = (int)code,
      .regions = code == CT_OP_KERNEL,
      .is_elementwise = info->form >= CT_FORM_INT_BINARY && info->form <= CT_FORM_CAST,
      .branches = info->effects & CT_CONTROL};
}

#define AS_ADDRESS(name) ct_##name##_ops,

void ct_learn_spellings(ct_reader *r) {
  static const ct_spelling *const dialects[] = {CT_DIALECTS(AS_ADDRESS)};
  ct_spelling *own = CT_NEW_ARRAY(r->arena, ct_spelling, CT_OP_COUNT);
  for (ct_opcode code = 0; code < CT_OP_COUNT; code++) {
    own[code] = own_spelling(code);
    ct_intern(r, own[code].name)->op = &own[code];
  }
  for (size_t i = 0; i < CT_COUNT(dialects); i++)
    for (const ct_spelling *op = dialects[i]; op->name; op++) ct_intern(r, op->name)->op = op;
  ct_text_type *index = CT_NEW(r->module->arena, ct_text_type);
  *index = *ct_plain_type(r, &ct_i64);
  index->name = "index";
  r->index = index;
}
