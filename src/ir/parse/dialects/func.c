// func.c: modules, functions and calls, and the cotan ops that stand in for ops of MLIR.
#include <string.h>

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
  ct_text_type *type = ct_new_function_type(r);
  if (ct_sees_word(r)) ct_read_format(r, op, "'sym_visibility");
  ct_read_format(r, op, "@sym_name (");
  ct_attribute *facts = ct_add_new(r, op, "arg_attrs", CT_ATTRIBUTE_LIST);
  while (ct_has_item(r, entry->arg_types.len, ")")) read_parameter(r, entry, facts);
  type->parts = entry->arg_types;
  if (ct_accept(r, "->")) read_function_results(r, &type->results);
  ct_add_new(r, op, "function_type", CT_ATTRIBUTE_TYPE)->type = type;
  ct_read_format(r, op, "(? attributes {} ?)");
  if (ct_sees(r, "{") && !ct_sees(r, "{-#")) ct_read_region(r, op, entry);
}

static void read_module(ct_reader *r, ct_text_op *op) {
  if (ct_sees(r, "@")) ct_read_symbol(r);
  ct_read_format(r, op, "(? attributes {} ?)");
  ct_check_version(r, op);  // before a later version's syntax is met
  ct_read_format(r, op, "^");
}

// A function of the file may stand for one of libm, as after --convert-math-to-libm.
static ct_opcode math_op_for(const ct_func *func) {
  const ct_type *type = func->results.len == 1 ? func->results.items[0] : NULL;
  if (!func->declared || func->declared->names || (type != &ct_f64 && type != &ct_f32))
    return CT_OP_CALL;
  if (func->rule.forward || func->rule.reverse || func->summary != CT_UNKNOWN) return CT_OP_CALL;
  CT_EACH(i, func->params) {
    if (func->params.items[i] != type) return CT_OP_CALL;
  }
  for (ct_opcode code = 0; code < CT_OP_COUNT; code++) {
    const char *name = ct_ops[code].libm;
    if (name && func->params.len == 1 + ct_ops[code].form - CT_FORM_UNARY &&
        !strncmp(func->name, name, strlen(name)) &&
        !strcmp(func->name + strlen(name), type == &ct_f32 ? "f" : ""))
      return code;
  }
  return CT_OP_CALL;
}

static void recognize_math(ct_op *call) {
  if (call->flags || math_op_for(call->symbol) == CT_OP_CALL) return;
  call->code = math_op_for(call->symbol);
  call->symbol = NULL;
}

static void lower_call(ct_import *it) {
  ct_lower_plainly(it);
  recognize_math(it->b.before ? it->b.before->prev : it->b.block->last);
}

static size_t position_of(const ct_importer *im, const ct_func *func) {
  size_t i = 0;
  while (i < im->function_values.len && im->function_values.items[i] != func) i++;
  return i;
}

static void lower_constant(ct_import *it) {
  ct_func *func = ct_symbol_in(it->r, ct_required(it, "value", CT_ATTRIBUTE_SYMBOL));
  if (func->is_variable || !func->declared || !ct_result_type(it, CT_TEXT_SCALAR)->is_function)
    ct_reject(it, "needs a function");
  ct_give(it, ct_index(&it->b, (int64_t)position_of(it->im, func)));
}

void ct_find_function_values(ct_importer *im, const ct_text_op *text) {
  const ct_attribute *name = text->spelling->lower == lower_constant
                                 ? ct_find_attribute(&text->attributes, "value")
                                 : NULL;
  ct_func *func = name ? ct_symbol_in(im->r, name) : NULL;
  if (func && !func->is_variable && position_of(im, func) == im->function_values.len)
    CT_PUSH(im->r->arena, &im->function_values, func);
  CT_EACH(i, text->regions) {
    CT_EACH(k, text->regions.items[i]) {
      const ct_text_op_vec *ops = &text->regions.items[i].items[k]->ops;
      CT_EACH(n, *ops) ct_find_function_values(im, ops->items[n]);
    }
  }
}

static void read_indirect_call(ct_reader *r, ct_text_op *op) {
  ct_read_format(r, op, "% (%) :");
  ct_loc loc = ct_here(r);
  const ct_text_type *type = ct_read_type(r);
  if (!type->is_function || type->parts.len + 1 != op->operands.len)
    ct_complain(r, loc, "expected the type of a function of %zu arguments", op->operands.len - 1);
  CT_EACH(i, op->operands) op->operand_types.items[i] = i ? type->parts.items[i - 1] : type;
  op->result_types = type->results;
}

static bool are_same(const ct_text_type_vec *a, const ct_text_type_vec *b) {
  for (size_t i = 0; i < a->len && i < b->len; i++)
    if (!ct_same_type(a->items[i], b->items[i])) return false;
  return a->len == b->len;
}

// A row of `if`s, one for each function of that type, of which one replaces the results so far.
static void lower_indirect_call(ct_import *it) {
  ct_value *chosen = ct_take_scalar(it, &ct_i64);
  ct_item_vec items = ct_take_some(it, ct_operands_left(it));
  ct_text_type_vec params = ct_types_of(it, items);
  ct_value_vec args = ct_parts_of(it, items), results = {0};
  ct_value *is_missed = ct_consti(&it->b, &ct_i1, -1);
  ct_type_vec types = {0};
  CT_EACH(i, it->result_types) ct_add_part_types(it->arena, &types, it->result_types.items[i]);
  CT_EACH(i, types) CT_PUSH(it->arena, &results, ct_placeholder(&it->b, types.items[i]));
  CT_EACH(i, it->im->function_values) {
    ct_func *func = it->im->function_values.items[i];
    if (!func->declared || !are_same(&func->declared->type->parts, &params) ||
        !are_same(&func->declared->type->results, &it->result_types))
      continue;
    ct_expect_room(it, args.len + (3 * results.len));
    ct_value *is_it = ct_compare(&it->b, CT_EQ, chosen, ct_index(&it->b, (int64_t)i));
    is_missed = ct_binary(&it->b, CT_OP_ANDI, is_missed, ct_not(&it->b, is_it));
    ct_op *branch = ct_if(&it->b, is_it);
    ct_builder then = ct_builder_in(branch->regions[0], &it->b),
               otherwise = ct_builder_in(branch->regions[1], &it->b);
    ct_op *call = ct_call(&then, func, args.len, args.items);
    recognize_math(call);
    ct_build(&then, CT_OP_YIELD, call->results.len, call->results.items);
    ct_build(&otherwise, CT_OP_YIELD, results.len, results.items);
    CT_EACH(k, results) results.items[k] = ct_add_result(branch, types.items[k]);
  }
  ct_fail_when(&it->b, is_missed, "func.call_indirect is given no function of its type");
  it->results = ct_regroup(it, &it->result_types, results.items);
}

const ct_spelling ct_func_ops[] = {
    {"module", .read = read_module, .regions = CT_ANY_REGIONS},
    {"builtin.module", .read = read_module, .regions = CT_ANY_REGIONS},
    {"func.func", .read = read_function, .regions = CT_ANY_REGIONS},
    {"return", ct_lower_plainly, "{} %:", .variant = CT_OP_RETURN, .branches = true},
    {"call", lower_call, "@callee (%) F", .variant = CT_OP_CALL},
    {"func.call", lower_call, "@callee (%) F", .variant = CT_OP_CALL},
    {"constant", lower_constant, .format = "{} @value : TR"},
    {"func.constant", lower_constant, .format = "{} @value : TR"},
    {"call_indirect", lower_indirect_call, .read = read_indirect_call},
    {"func.call_indirect", lower_indirect_call, .read = read_indirect_call},
    {"ub.unreachable", ct_lower_plainly, "{}", .variant = CT_OP_UNREACHABLE, .branches = true},
    {"cotan.addressof", ct_lower_plainly, .variant = CT_OP_ADDRESS},
    {"cotan.getelementptr", ct_lower_plainly, .variant = CT_OP_OFFSET},
    {"cotan.unreachable", ct_lower_plainly, .variant = CT_OP_UNREACHABLE, .branches = true},
    {"cotan.return", ct_lower_plainly, .variant = CT_OP_RETURN, .branches = true},
    {"cotan.call", ct_lower_plainly, .variant = CT_OP_CALL},
    {0},
};
