// func.c: modules, functions and calls, and the cotan ops that stand in for ops of MLIR.
#include "ir/parse/dialects/dialects.h"

static void read_parameter(ct_reader *r, ct_text_block *entry, ct_attribute *facts) {
  if (ct_sees(r, "%")) {
    CT_PUSH(r->arena, &entry->args, ct_read_name(r, '%'));
    ct_expect(r, ":");
  }
  CT_PUSH(r->module->arena, &entry->arg_types, ct_read_type(r));
  ct_attribute *own = ct_new_attribute(r, CT_ATTRIBUTE_LIST);
  ct_read_dictionary(r, &own->items);
  CT_PUSH(r->arena, &facts->items, own);
  ct_skip_location(r);
}

static void read_function_results(ct_reader *r, ct_text_type_vec *types) {
  ct_attribute_vec ignored = {0};
  if (!ct_accept(r, "(")) {
    CT_PUSH(r->module->arena, types, ct_read_type(r));
    return;
  }
  while (ct_has_item(r, types->len, ")")) {
    CT_PUSH(r->module->arena, types, ct_read_type(r));
    ct_read_dictionary(r, &ignored);
  }
}

static void read_function(ct_reader *r, ct_text_op *op) {
  ct_text_block *entry = CT_NEW(r->arena, ct_text_block);
  ct_text_type *type = CT_NEW(r->module->arena, ct_text_type);
  if (ct_sees_word(r)) ct_read_format(r, op, "'sym_visibility");
  ct_read_format(r, op, "@sym_name (");
  ct_attribute *facts = ct_add_new(r, op, "arg_attrs", CT_ATTRIBUTE_LIST);
  while (ct_has_item(r, entry->arg_types.len, ")")) read_parameter(r, entry, facts);
  *type = (ct_text_type){.kind = CT_TEXT_FUNCTION, .parts = entry->arg_types};
  if (ct_accept(r, "->")) read_function_results(r, &type->results);
  ct_add_new(r, op, "function_type", CT_ATTRIBUTE_TYPE)->type = type;
  ct_read_format(r, op, "(? attributes {} ?)");
  if (ct_sees(r, "{") && !ct_sees(r, "{-#")) ct_read_region(r, op, entry);
}

static void read_module(ct_reader *r, ct_text_op *op) {
  if (ct_sees(r, "@")) ct_read_symbol(r);
  ct_read_format(r, op, "(? attributes {} ?) ^");
}

const ct_spelling ct_func_ops[] = {
    {"module", .read = read_module, .regions = CT_ANY_REGIONS},
    {"builtin.module", .read = read_module, .regions = CT_ANY_REGIONS},
    {"func.func", .read = read_function, .regions = CT_ANY_REGIONS},
    {"return", ct_lower_plainly, "{} %:", .variant = CT_OP_RETURN, .branches = true},
    {"call", ct_lower_plainly, "@callee (%) F", .variant = CT_OP_CALL},
    {"ub.unreachable", ct_lower_plainly, "{}", .variant = CT_OP_UNREACHABLE, .branches = true},
    {"cotan.addressof", ct_lower_plainly, .variant = CT_OP_ADDRESS},
    {"cotan.getelementptr", ct_lower_plainly, .variant = CT_OP_OFFSET},
    {"cotan.unreachable", ct_lower_plainly, .variant = CT_OP_UNREACHABLE, .branches = true},
    {"cotan.return", ct_lower_plainly, .variant = CT_OP_RETURN, .branches = true},
    {"cotan.call", ct_lower_plainly, .variant = CT_OP_CALL},
    {0},
};
