// ops.c: ops, blocks and regions in text, and the pieces that custom syntaxes are made of.
#include <string.h>

#include "ir/parse/syntax.h"

static ct_text_op *read_op(ct_reader *r);

ct_attribute *ct_add_attribute(ct_reader *r, ct_text_op *op, const char *key, ct_attribute *value) {
  value->key = key;
  CT_PUSH(r->arena, &op->attributes, value);
  return value;
}

ct_attribute *ct_add_new(ct_reader *r, ct_text_op *op, const char *key, ct_attribute_kind kind) {
  return ct_add_attribute(r, op, key, ct_new_attribute(r, kind));
}

void ct_read_keyword(ct_reader *r, ct_text_op *op, const char *word, const char *key) {
  if (ct_accept(r, word)) ct_add_new(r, op, key, CT_ATTRIBUTE_UNIT);
}

void ct_skip_location(ct_reader *r) {
  if (ct_accept(r, "loc")) ct_skip_brackets(r, NULL);
}

void ct_read_operand(ct_reader *r, ct_text_op *op) {
  ct_name name = ct_read_name(r, '%');
  if (ct_accept(r, "#")) name.number = (unsigned)ct_read_count(r, INT32_MAX);
  CT_PUSH(r->arena, &op->operands, name);
  CT_PUSH(r->arena, &op->operand_types, NULL);
}

size_t ct_read_operands(ct_reader *r, ct_text_op *op) {
  size_t before = op->operands.len;
  if (!ct_sees(r, "%")) return 0;
  do ct_read_operand(r, op);
  while (ct_accept(r, ","));
  return op->operands.len - before;
}

// `types` are those of the last `count` operands.
static void assign_types(ct_reader *r, ct_text_op *op, size_t count,
                         const ct_text_type_vec *types) {
  if (types->len != count)
    ct_complain(r, op->loc, "%s has %zu operands, but types for %zu", op->name, count, types->len);
  CT_EACH(i, *types) op->operand_types.items[op->operands.len - count + i] = types->items[i];
}

size_t ct_read_typed_operands(ct_reader *r, ct_text_op *op) {
  ct_text_type_vec types = {0};
  size_t count = ct_read_operands(r, op);
  if (!count) return 0;
  ct_expect(r, ":");
  ct_read_types(r, &types);
  assign_types(r, op, count, &types);
  return count;
}

size_t ct_read_operand_list(ct_reader *r, ct_text_op *op, const char *open, const char *close) {
  size_t count = 0;
  for (ct_expect(r, open); ct_has_item(r, count, close); count++) ct_read_operand(r, op);
  return count;
}

size_t ct_read_mixed_list(ct_reader *r, ct_text_op *op, const char *key, const char *close) {
  ct_attribute *list = ct_add_new(r, op, key, CT_ATTRIBUTE_LIST);
  size_t before = op->operands.len;
  while (ct_has_item(r, list->items.len, close)) {
    ct_loc loc = ct_here(r);
    bool is_value = ct_sees(r, "%");
    if (is_value) ct_read_operand(r, op);
    CT_PUSH(r->arena, &list->items, ct_new_integer(r, is_value ? CT_UNTOLD : ct_read_integer(r)));
    list->items.items[list->items.len - 1]->loc = loc;
  }
  return op->operands.len - before;
}

size_t ct_read_carried(ct_reader *r, ct_text_op *op, ct_text_block *entry) {
  size_t count = 0;
  for (ct_expect(r, "("); ct_has_item(r, count, ")"); count++) {
    CT_PUSH(r->arena, &entry->args, ct_read_name(r, '%'));
    ct_expect(r, "=");
    ct_read_operand(r, op);
  }
  return count;
}

void ct_read_signature(ct_reader *r, ct_text_op *op) {
  ct_read_dictionary(r, &op->attributes);
  ct_expect(r, ":");
  ct_loc loc = ct_here(r);
  const ct_text_type *type = ct_read_type(r);
  if (!type->is_function) ct_complain(r, loc, "expected '('");
  assign_types(r, op, op->operands.len, &type->parts);
  op->result_types = type->results;
}

static void read_label(ct_reader *r, ct_text_block *block) {
  block->label = ct_read_name(r, '^');
  for (bool open = ct_accept(r, "("); open && ct_has_item(r, block->args.len, ")");) {
    CT_PUSH(r->arena, &block->args, ct_read_name(r, '%'));
    ct_expect(r, ":");
    CT_PUSH(r->arena, &block->arg_types, ct_read_type(r));
    ct_skip_location(r);
  }
  ct_expect(r, ":");
}

void ct_read_region(ct_reader *r, ct_text_op *op, ct_text_block *entry) {
  ct_text_region region = {0};
  ct_descend(r);
  ct_expect(r, "{");
  if (entry && (entry->args.len || !ct_sees(r, "^"))) CT_PUSH(r->arena, &region, entry);
  while (!ct_accept(r, "}")) {
    if (!region.len || ct_sees(r, "^")) CT_PUSH(r->arena, &region, CT_NEW(r->arena, ct_text_block));
    ct_text_block *block = region.items[region.len - 1];
    if (ct_sees(r, "^")) read_label(r, block);
    else if (ct_is_at_end(r)) ct_expected(r, "'}'");
    else CT_PUSH(r->arena, &block->ops, read_op(r));
  }
  CT_PUSH(r->arena, &op->regions, region);
  r->depth--;
}

static void read_generic(ct_reader *r, ct_text_op *op) {
  op->is_generic = true;
  ct_read_operand_list(r, op, "(", ")");
  for (bool open = ct_accept(r, "["); open && ct_has_item(r, op->targets.len, "]");)
    CT_PUSH(r->arena, &op->targets, ct_read_name(r, '^'));
  if (ct_accept(r, "<")) {
    ct_read_dictionary(r, &op->attributes);
    ct_expect(r, ">");
  }
  for (bool open = ct_accept(r, "("); open && ct_has_item(r, op->regions.len, ")");)
    ct_read_region(r, op, NULL);
  ct_read_signature(r, op);
}

ct_text_op *ct_new_text_op(ct_reader *r, ct_loc loc, const char *name) {
  ct_text_op *op = CT_NEW(r->arena, ct_text_op);
  *op = (ct_text_op){.name = name, .spelling = ct_intern(r, name)->op, .loc = loc};
  if (!op->spelling) ct_complain(r, loc, "unknown op '%s'", name);
  return op;
}

static ct_name_vec read_results(ct_reader *r) {
  ct_name_vec names = {0};
  if (!ct_sees(r, "%")) return names;
  do {
    ct_name name = ct_read_name(r, '%');
    name.number = ct_accept(r, ":") ? (unsigned)ct_read_count(r, INT32_MAX) : 1;
    CT_PUSH(r->arena, &names, name);
  } while (ct_accept(r, ","));
  ct_expect(r, "=");
  return names;
}

static ct_text_op *read_op(ct_reader *r) {
  ct_name_vec results = read_results(r);
  ct_loc loc = ct_here(r);
  bool is_generic = ct_sees(r, "\"");
  if (!is_generic && !ct_sees_word(r)) ct_expected(r, "an op");
  ct_text_op *op = ct_new_text_op(r, loc, is_generic ? ct_read_string(r) : ct_read_word(r));
  op->results = results;
  if (is_generic) read_generic(r, op);
  else if (op->spelling->read) op->spelling->read(r, op);
  else if (op->spelling->format) ct_read_format(r, op, op->spelling->format);
  else ct_complain(r, loc, "%s has only the generic syntax: \"%s\"(...)", op->name, op->name);
  ct_skip_location(r);
  return op;
}

static void read_alias(ct_reader *r) {
  bool is_type = ct_sees(r, "!");
  ct_name name = ct_read_name(r, is_type ? '!' : '#');
  if (strchr(name.atom->text, '.')) ct_complain(r, name.loc, "the name of an alias has no '.'");
  ct_expect(r, "=");
  if (is_type) name.atom->type = ct_read_type(r);
  else name.atom->attribute = ct_read_attribute(r);
}

ct_text_op_vec ct_read_file(ct_reader *r) {
  ct_text_op_vec ops = {0};
  while (!ct_is_at_end(r)) {
    if (ct_sees(r, "!") || ct_sees(r, "#")) read_alias(r);
    else if (ct_accept(r, "{-#")) ct_read_resources(r);
    else CT_PUSH(r->arena, &ops, read_op(r));
  }
  return ops;
}
