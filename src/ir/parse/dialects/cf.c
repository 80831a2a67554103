// cf.c: branches between blocks, and assertions.
#include "ir/parse/dialects/dialects.h"

static int64_t read_target(ct_reader *r, ct_text_op *op) {
  size_t before = op->operands.len;
  CT_PUSH(r->arena, &op->targets, ct_read_name(r, '^'));
  if (ct_accept(r, "(")) {
    ct_read_typed_operands(r, op);
    ct_expect(r, ")");
  }
  return (int64_t)(op->operands.len - before);
}

static ct_attribute *start_segments(ct_reader *r, ct_text_op *op) {
  ct_attribute *sizes = ct_add_new(r, op, "operandSegmentSizes", CT_ATTRIBUTE_LIST);
  CT_PUSH(r->arena, &sizes->items, ct_new_integer(r, 1));
  return sizes;
}

static void read_br(ct_reader *r, ct_text_op *op) {
  read_target(r, op);
  ct_read_dictionary(r, &op->attributes);
}

static void read_cond_br(ct_reader *r, ct_text_op *op) {
  ct_attribute *sizes = start_segments(r, op);
  ct_read_operand(r, op);
  if (ct_accept(r, "weights")) ct_skip_brackets(r, NULL);
  for (int i = 0; i < 2; i++) {
    ct_expect(r, ",");
    CT_PUSH(r->arena, &sizes->items, ct_new_integer(r, read_target(r, op)));
  }
  ct_read_dictionary(r, &op->attributes);
}

static void read_switch(ct_reader *r, ct_text_op *op) {
  ct_attribute *sizes = start_segments(r, op);
  ct_attribute *values = ct_add_new(r, op, "case_values", CT_ATTRIBUTE_LIST);
  ct_attribute *counts = ct_add_new(r, op, "case_operand_segments", CT_ATTRIBUTE_LIST);
  ct_read_format(r, op, "% : T0 , [ default :");
  CT_PUSH(r->arena, &sizes->items, ct_new_integer(r, read_target(r, op)));
  while (ct_has_item(r, 1, "]")) {
    CT_PUSH(r->arena, &values->items, ct_new_integer(r, ct_read_integer(r)));
    ct_expect(r, ":");
    CT_PUSH(r->arena, &counts->items, ct_new_integer(r, read_target(r, op)));
  }
  ct_read_dictionary(r, &op->attributes);
}

typedef struct {
  ct_block *block;
  ct_value_vec args;
} edge;

static edge take_edge(ct_import *it, size_t target, size_t count) {
  const ct_text_block *block = ct_target(it, target);
  ct_name name = it->text->targets.items[target];
  if (count != block->args.len)
    ct_complain(it->r, name.loc, "%s takes %zu arguments", name.atom->text, block->args.len);
  ct_item_vec args = ct_take_some(it, count);
  ct_expect_types(it, "must take", args, &block->arg_types);
  return (edge){block->imported, ct_parts_of(it, args)};
}

static ct_op *branch(ct_builder *b, ct_value *condition, edge first, edge second) {
  ct_op *op = ct_build(b, condition ? CT_OP_COND_BR : CT_OP_BR, condition != NULL, &condition);
  op->targets[0] = first.block;
  op->targets[1] = second.block;
  CT_EACH(i, first.args) ct_add_operand(op, first.args.items[i]);
  CT_EACH(i, second.args) ct_add_operand(op, second.args.items[i]);
  return op;
}

static void expect_targets(const ct_import *it, size_t count) {
  if (it->text->targets.len != count) ct_reject(it, "needs %zu targets", count);
}

static void lower_br(ct_import *it) {
  expect_targets(it, 1);
  ct_import_facts(it, branch(&it->b, NULL, take_edge(it, 0, it->operands.len), (edge){0}));
}

static void lower_cond_br(ct_import *it) {
  expect_targets(it, 2);
  ct_value *condition = ct_take_scalar(it, &ct_i1);
  edge first = take_edge(it, 0, ct_segment(it, 1));
  ct_import_facts(it, branch(&it->b, condition, first, take_edge(it, 1, ct_operands_left(it))));
}

// Each case is tested in a block of its own.
static void lower_switch(ct_import *it) {
  ct_numbers values = ct_numbers_in(it, ct_optional(it, "case_values"));
  ct_numbers counts = ct_required_numbers(it, "case_operand_segments", values.len);
  expect_targets(it, 1 + values.len);
  ct_value *flag = ct_take(it, CT_TEXT_SCALAR).parts[0];
  if (flag->type->kind != CT_INT || flag->type->bits > 64) ct_reject(it, "needs an integer");
  edge otherwise = take_edge(it, 0, ct_segment(it, 1));
  ct_builder b = it->b;
  CT_EACH(i, values) {
    ct_block *next = ct_new_block(b.block->func);
    next->next = b.block->next;
    b.block->next = next;
    ct_value *matches = ct_compare(&b, CT_EQ, flag, ct_consti(&b, flag->type, values.items[i]));
    branch(&b, matches, take_edge(it, 1 + i, (size_t)counts.items[i]), (edge){.block = next});
    b = ct_builder_in(next, &b);
  }
  branch(&b, NULL, otherwise, (edge){0});
}

static void lower_assert(ct_import *it) {
  const char *message = ct_required(it, "msg", CT_ATTRIBUTE_STRING)->text;
  ct_fail_when(&it->b, ct_not(&it->b, ct_take_scalar(it, &ct_i1)), message);
}

const ct_spelling ct_cf_ops[] = {
    {"cf.br", lower_br, .read = read_br, .branches = true},
    {"cf.cond_br", lower_cond_br, .read = read_cond_br, .branches = true},
    {"cf.switch", lower_switch, .read = read_switch, .branches = true},
    {"cf.assert", lower_assert, .format = "% , $msg {}"},
    {0},
};
