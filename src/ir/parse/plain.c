// plain.c: the ops that are ours as they stand. Each is checked as it is made, so its faults come
// with a caret. Those that only pass values on take the parts of memrefs and vectors too.
#include "ir/parse/import.h"
#include "ir/signature.h"

static bool passes_values(ct_opcode code) {
  return ct_ops[code].form == CT_FORM_CALL || ct_ops[code].form >= CT_FORM_IF;
}

ct_op *ct_import_plainly(ct_import *it, ct_opcode code) {
  unsigned kinds = passes_values(code) ? CT_TEXT_VALUE : CT_TEXT_PLAIN;
  ct_op *op =
      ct_insert(it->b.block, it->b.before, code, it->b.loc);  // ct_build trusts its operands
  while (ct_operands_left(it)) ct_take(it, kinds);
  ct_value_vec operands = ct_parts_of(it, it->operands);
  CT_EACH(i, operands) ct_add_operand(op, operands.items[i]);
  ct_type_vec results = {0};
  CT_EACH(i, it->result_types) {
    if (!(it->result_types.items[i]->kind & kinds))
      ct_reject(it, "cannot give a memref or a vector");
    ct_add_part_types(it->arena, &results, it->result_types.items[i]);
  }
  CT_EACH(i, results) ct_add_result(op, results.items[i]);
  it->results = ct_regroup(it, &it->result_types, op->results.items);
  ct_import_facts(it, op);
  return op;
}

void ct_import_check(const ct_import *it, const ct_op *op) {
  const char *fault = ct_op_fault(it->arena, op);
  if (fault) ct_reject(it, "%s", fault);
}

static bool all_plain(ct_item_vec items) {
  CT_EACH(i, items) {
    if (!items.items[i].type->plain) return false;
  }
  return true;
}

// The IR's own checks see only the parts, which memrefs of different types may have in common.
static void check_wholes(const ct_import *it, const char *verb, ct_item_vec items,
                         const ct_text_type_vec *types) {
  if (!types) return;
  bool is_plain = all_plain(items);
  CT_EACH(i, *types) is_plain &= types->items[i]->plain != NULL;
  if (!is_plain) ct_expect_types(it, verb, items, types);
}

static void check_passed(const ct_import *it, const ct_op *op) {
  const struct ct_context *context = &it->im->context;
  if (op->code == CT_OP_RETURN && op->block->func != it->im->func) ct_reject(it, "cannot be here");
  if (op->code == CT_OP_RETURN) check_wholes(it, "must take", it->operands, context->returned);
  if (op->code == CT_OP_YIELD) check_wholes(it, "must take", it->operands, context->yielded);
  if (op->code == CT_OP_FOR && it->operands.len >= 3)
    check_wholes(it, "must start with",
                 (ct_item_vec){it->operands.items + 3, it->operands.len - 3, 0}, &it->result_types);
  if (op->code != CT_OP_CALL || !op->symbol || !op->symbol->declared) return;
  check_wholes(it, "must take", it->operands, &op->symbol->declared->type->parts);
  check_wholes(it, "must give", it->results, &op->symbol->declared->type->results);
}

void ct_lower_plainly(ct_import *it) {
  ct_op *op = ct_import_plainly(it, (ct_opcode)it->text->spelling->variant);
  check_passed(it, op);
  it->im->context.yielded = &it->result_types;
  if (op->code == CT_OP_FOR) it->im->context.keeps_locals = false;
  CT_EACH(i, it->text->regions) {
    ct_block *block = ct_add_region(op);
    ct_import_region(it, i, block, NULL);
    if (!block->last || !(ct_ops[block->last->code].effects & CT_CONTROL))
      ct_insert(block, NULL, CT_OP_YIELD, op->loc);
  }
  ct_import_check(it, op);
}
