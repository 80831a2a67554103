// ops.c: ops, blocks and regions in text. There is one custom syntax for each form of the op table,
// and it fills in the same operands, types and attributes as the generic syntax of that op.
#include <string.h>

#include "ir/parse/syntax.h"
#include "ir/words.h"

typedef void syntax(ct_reader *r, ct_text_op *op);

static ct_text_op *read_op(ct_reader *r);

static ct_attribute *add_attribute(ct_reader *r, ct_text_op *op, const char *key,
                                   ct_attribute *value) {
  value->key = key;
  CT_PUSH(r->arena, &op->attributes, value);
  return value;
}

static ct_attribute *add_new(ct_reader *r, ct_text_op *op, const char *key,
                             ct_attribute_kind kind) {
  return add_attribute(r, op, key, ct_new_attribute(r, kind));
}

static void read_keyword(ct_reader *r, ct_text_op *op, const char *word, const char *key) {
  if (ct_accept(r, word)) add_new(r, op, key, CT_ATTRIBUTE_UNIT);
}

static void read_symbol(ct_reader *r, ct_text_op *op, const char *key, ct_attribute_kind kind) {
  ct_attribute *symbol = add_new(r, op, key, kind);
  symbol->text = ct_read_symbol(r);
}

static void read_type_attribute(ct_reader *r, ct_text_op *op, const char *key) {
  ct_attribute *attribute = add_new(r, op, key, CT_ATTRIBUTE_TYPE);
  attribute->type = ct_read_type(r);
}

static void skip_location(ct_reader *r) {
  if (ct_accept(r, "loc")) ct_skip_brackets(r, NULL);
}

static void read_operand(ct_reader *r, ct_text_op *op) {
  ct_name name = ct_read_name(r, '%');
  if (ct_accept(r, "#")) name.number = (unsigned)ct_read_count(r, INT32_MAX);
  CT_PUSH(r->arena, &op->operands, name);
}

static void read_operands(ct_reader *r, ct_text_op *op) {
  if (!ct_sees(r, "%")) return;
  do read_operand(r, op);
  while (ct_accept(r, ","));
}

static void read_operand_list(ct_reader *r, ct_text_op *op) {
  ct_expect(r, "(");
  for (size_t n = 0; ct_has_item(r, n, ")"); n++) read_operand(r, op);
}

static void read_typed_operands(ct_reader *r, ct_text_op *op) {
  if (!ct_sees(r, "%")) return;
  read_operands(r, op);
  ct_expect(r, ":");
  ct_read_types(r, &op->operand_types);
}

static void read_condition(ct_reader *r, ct_text_op *op) {
  read_operand(r, op);
  CT_PUSH(r->arena, &op->operand_types, ct_scalar_text_type(r, &ct_i1));
}

// The attributes, and the colon that leads to the types.
static void read_to_types(ct_reader *r, ct_text_op *op) {
  ct_read_dictionary(r, &op->attributes);
  ct_expect(r, ":");
}

static void read_signature(ct_reader *r, ct_text_op *op) {
  read_to_types(r, op);
  if (!ct_sees(r, "(")) ct_expected(r, "'('");
  ct_read_result_types(r, &op->operand_types);
  ct_expect(r, "->");
  ct_read_result_types(r, &op->result_types);
}

static void read_label(ct_reader *r, ct_text_block *block) {
  block->label = ct_read_name(r, '^');
  for (bool open = ct_accept(r, "("); open && ct_has_item(r, block->args.len, ")");) {
    CT_PUSH(r->arena, &block->args, ct_read_name(r, '%'));
    ct_expect(r, ":");
    CT_PUSH(r->arena, &block->arg_types, ct_read_type(r));
    skip_location(r);
  }
  ct_expect(r, ":");
}

// `entry` holds the arguments that the op's own syntax has declared, or is null.
static void read_region(ct_reader *r, ct_text_op *op, ct_text_block *entry) {
  if (op->region_count >= CT_COUNT(op->regions)) {
    ct_complain(r, ct_here(r), "no op has this many regions");
    return;
  }
  ct_text_region *region = &op->regions[op->region_count++];
  ct_descend(r);
  ct_expect(r, "{");
  if (entry && (entry->args.len || !ct_sees(r, "^"))) CT_PUSH(r->arena, region, entry);
  while (!r->failed && !ct_accept(r, "}")) {
    if (!region->len || ct_sees(r, "^")) CT_PUSH(r->arena, region, CT_NEW(r->arena, ct_text_block));
    ct_text_block *block = region->items[region->len - 1];
    if (ct_sees(r, "^")) read_label(r, block);
    else if (r->at == r->end) ct_expected(r, "'}'");
    else CT_PUSH(r->arena, &block->ops, read_op(r));
  }
  r->depth--;
}

static void read_generic(ct_reader *r, ct_text_op *op) {
  read_operand_list(r, op);
  for (bool open = ct_accept(r, "["); open && ct_has_item(r, op->targets.len, "]");)
    CT_PUSH(r->arena, &op->targets, ct_read_name(r, '^'));
  if (ct_accept(r, "<")) {
    ct_read_dictionary(r, &op->attributes);
    ct_expect(r, ">");
  }
  for (bool open = ct_accept(r, "("); open && ct_has_item(r, op->region_count, ")");)
    read_region(r, op, NULL);
  read_signature(r, op);
}

static void read_constant(ct_reader *r, ct_text_op *op) {
  ct_read_dictionary(r, &op->attributes);
  const ct_attribute *value = add_attribute(r, op, "value", ct_read_attribute(r));
  if (value->type) CT_PUSH(r->arena, &op->result_types, value->type);
  else ct_complain(r, value->loc, "expected a number");
}

static void read_nullary(ct_reader *r, ct_text_op *op) {
  read_to_types(r, op);
  CT_PUSH(r->arena, &op->result_types, ct_read_type(r));
}

static void read_llvm_constant(ct_reader *r, ct_text_op *op) {
  ct_expect(r, "(");
  add_attribute(r, op, "value", ct_read_attribute(r));
  ct_expect(r, ")");
  read_nullary(r, op);
}

static void read_address(ct_reader *r, ct_text_op *op) {
  read_symbol(r, op, "global_name", CT_ATTRIBUTE_SYMBOL);
  read_nullary(r, op);
}

static void read_flags(ct_reader *r, ct_text_op *op, const char *word, const char *key) {
  if (!ct_accept(r, word)) return;
  if (!ct_sees(r, "<")) ct_expected(r, "'<'");
  ct_skip_brackets(r, &add_new(r, op, key, CT_ATTRIBUTE_LIST)->items);
}

// The operands and flags of an op that names one type for them all, and that type.
static const ct_text_type *read_uniform(ct_reader *r, ct_text_op *op) {
  read_operands(r, op);
  ct_accept(r, "exact");
  ct_accept(r, "nneg");
  read_flags(r, op, "overflow", "overflowFlags");
  read_flags(r, op, "fastmath", "fastmath");
  read_to_types(r, op);
  const ct_text_type *type = ct_read_type(r);
  while (op->operand_types.len < op->operands.len) CT_PUSH(r->arena, &op->operand_types, type);
  return type;
}

static void read_arithmetic(ct_reader *r, ct_text_op *op) {
  if (!ct_sees(r, "(")) {
    CT_PUSH(r->arena, &op->result_types, read_uniform(r, op));
    return;
  }
  read_operand_list(r, op);  // as LLVM's intrinsics have it
  read_signature(r, op);
}

static void read_compare(ct_reader *r, ct_text_op *op) {
  ct_attribute *predicate = add_new(r, op, "predicate", CT_ATTRIBUTE_INTEGER);
  const char *word = ct_sees(r, "\"") ? ct_read_string(r) : ct_read_word(r);
  int number = ct_find_word(
      op->code == CT_OP_CMPI ? ct_int_predicate_words : ct_float_predicate_words, word);
  if (number < 0) ct_complain(r, predicate->loc, "%s has no predicate '%s'", op->name, word);
  predicate->magnitude = (unsigned)number;
  ct_accept(r, ",");
  read_uniform(r, op);
  CT_PUSH(r->arena, &op->result_types, ct_scalar_text_type(r, &ct_i1));
}

static void read_select(ct_reader *r, ct_text_op *op) {
  read_condition(r, op);
  ct_expect(r, ",");
  CT_PUSH(r->arena, &op->result_types, read_uniform(r, op));
}

static void read_cast(ct_reader *r, ct_text_op *op) {
  read_uniform(r, op);
  ct_expect(r, "to");
  CT_PUSH(r->arena, &op->result_types, ct_read_type(r));
}

static void read_offset(ct_reader *r, ct_text_op *op) {
  do read_keyword(r, op, "inbounds", "cotan.inbounds");
  while (ct_accept(r, "nusw") || ct_accept(r, "nuw") || ct_accept(r, "|"));
  read_operand(r, op);
  ct_attribute *indices = add_new(r, op, "rawConstantIndices", CT_ATTRIBUTE_LIST);
  for (ct_expect(r, "["); ct_has_item(r, indices->items.len, "]");) {
    ct_attribute *index = ct_new_attribute(r, CT_ATTRIBUTE_INTEGER);
    CT_PUSH(r->arena, &indices->items, index);
    if (!ct_sees(r, "%")) {
      ct_read_number(r, index);
      continue;
    }
    read_operand(r, op);
    index->is_negative = true;  // INT32_MIN stands for the next operand
    index->magnitude = 1U << 31;
  }
  read_signature(r, op);
  ct_expect(r, ",");
  read_type_attribute(r, op, "elem_type");
}

static void read_access(ct_reader *r, ct_text_op *op) {
  read_keyword(r, op, "volatile", "volatile_");
  read_operands(r, op);
  read_keyword(r, op, "atomic", "ordering");
  if (ct_find_attribute(&op->attributes, "ordering"))
    ct_complain(r, op->loc, "atomic accesses are not supported");
  ct_accept(r, "invariant");
  read_to_types(r, op);
  ct_read_types(r, &op->operand_types);
  if (ct_accept(r, "->")) ct_read_result_types(r, &op->result_types);
}

static void read_alloca(ct_reader *r, ct_text_op *op) {
  read_operand(r, op);
  ct_expect(r, "x");
  read_type_attribute(r, op, "elem_type");
  read_signature(r, op);
}

static void read_call(ct_reader *r, ct_text_op *op) {
  read_symbol(r, op, "callee", CT_ATTRIBUTE_SYMBOL);
  read_operand_list(r, op);
  read_signature(r, op);
}

static void read_if(ct_reader *r, ct_text_op *op) {
  read_condition(r, op);
  if (ct_accept(r, "->")) ct_read_result_types(r, &op->result_types);
  read_region(r, op, NULL);
  if (ct_accept(r, "else")) read_region(r, op, NULL);
  op->region_count = 2;
  ct_read_dictionary(r, &op->attributes);
}

static void read_carried(ct_reader *r, ct_text_op *op, ct_text_block *entry) {
  ct_expect(r, "(");
  for (size_t n = 0; ct_has_item(r, n, ")"); n++) {
    CT_PUSH(r->arena, &entry->args, ct_read_name(r, '%'));
    ct_expect(r, "=");
    read_operand(r, op);
  }
}

static void read_for(ct_reader *r, ct_text_op *op) {
  static const char *const leads[] = {"=", "to", "step"};
  ct_text_block *entry = CT_NEW(r->arena, ct_text_block);
  read_keyword(r, op, "unsigned", "unsignedCmp");
  CT_PUSH(r->arena, &entry->args, ct_read_name(r, '%'));
  for (size_t i = 0; i < CT_COUNT(leads); i++) {
    ct_expect(r, leads[i]);
    read_operand(r, op);
  }
  if (ct_accept(r, "iter_args")) {
    read_carried(r, op, entry);
    ct_expect(r, "->");
    ct_read_result_types(r, &op->result_types);
  }
  const ct_text_type *index = ct_accept(r, ":") ? ct_read_type(r) : ct_scalar_text_type(r, &ct_i64);
  CT_PUSH(r->arena, &entry->arg_types, index);
  for (size_t i = 0; i < CT_COUNT(leads); i++) CT_PUSH(r->arena, &op->operand_types, index);
  CT_EACH(i, op->result_types) {
    CT_PUSH(r->arena, &op->operand_types, op->result_types.items[i]);
    CT_PUSH(r->arena, &entry->arg_types, op->result_types.items[i]);
  }
  read_region(r, op, entry);
  ct_read_dictionary(r, &op->attributes);
}

static void read_named_attributes(ct_reader *r, ct_text_op *op) {
  if (ct_accept(r, "attributes")) ct_read_dictionary(r, &op->attributes);
}

static void read_while(ct_reader *r, ct_text_op *op) {
  ct_text_block *entry = CT_NEW(r->arena, ct_text_block);
  if (ct_sees(r, "(")) read_carried(r, op, entry);
  read_signature(r, op);
  entry->arg_types = op->operand_types;
  read_region(r, op, entry);
  ct_expect(r, "do");
  read_region(r, op, NULL);
  read_named_attributes(r, op);
}

static void read_exit(ct_reader *r, ct_text_op *op) {
  if (op->code == CT_OP_CONDITION) {
    ct_expect(r, "(");
    read_condition(r, op);
    ct_expect(r, ")");
  }
  ct_read_dictionary(r, &op->attributes);
  read_typed_operands(r, op);
}

static void read_target(ct_reader *r, ct_text_op *op) {
  CT_PUSH(r->arena, &op->targets, ct_read_name(r, '^'));
  size_t before = op->operands.len;
  if (ct_accept(r, "(")) {
    read_typed_operands(r, op);
    ct_expect(r, ")");
  }
  if (op->targets.len == 1)
    add_new(r, op, "firstTargetOperands", CT_ATTRIBUTE_INTEGER)->magnitude =
        op->operands.len - before;
}

static void read_branch(ct_reader *r, ct_text_op *op) {
  if (op->code == CT_OP_COND_BR) {
    read_condition(r, op);
    if (ct_accept(r, "weights")) ct_skip_brackets(r, NULL);
    ct_expect(r, ",");
    read_target(r, op);
    ct_expect(r, ",");
  }
  read_target(r, op);
  ct_read_dictionary(r, &op->attributes);
}

static void read_parameter(ct_reader *r, ct_text_block *entry, ct_attribute *facts) {
  if (ct_sees(r, "%")) {
    CT_PUSH(r->arena, &entry->args, ct_read_name(r, '%'));
    ct_expect(r, ":");
  }
  CT_PUSH(r->arena, &entry->arg_types, ct_read_type(r));
  ct_attribute *own = ct_new_attribute(r, CT_ATTRIBUTE_LIST);
  ct_read_dictionary(r, &own->items);
  CT_PUSH(r->arena, &facts->items, own);
  skip_location(r);
}

static void read_function_results(ct_reader *r, ct_text_type_vec *types) {
  ct_attribute_vec ignored = {0};
  if (!ct_accept(r, "(")) {
    CT_PUSH(r->arena, types, ct_read_type(r));
    return;
  }
  while (ct_has_item(r, types->len, ")")) {
    CT_PUSH(r->arena, types, ct_read_type(r));
    ct_read_dictionary(r, &ignored);
  }
}

static void read_function(ct_reader *r, ct_text_op *op) {
  ct_text_block *entry = CT_NEW(r->arena, ct_text_block);
  ct_text_type *type = CT_NEW(r->arena, ct_text_type);
  if (ct_sees(r, "private") || ct_sees(r, "public") || ct_sees(r, "nested"))
    add_new(r, op, "sym_visibility", CT_ATTRIBUTE_STRING)->text = ct_read_word(r);
  read_symbol(r, op, "sym_name", CT_ATTRIBUTE_STRING);
  ct_attribute *facts = add_new(r, op, "arg_attrs", CT_ATTRIBUTE_LIST);
  for (ct_expect(r, "("); ct_has_item(r, entry->arg_types.len, ")");)
    read_parameter(r, entry, facts);
  *type = (ct_text_type){.kind = CT_TEXT_FUNCTION, .parts = entry->arg_types};
  if (ct_accept(r, "->")) read_function_results(r, &type->results);
  add_new(r, op, "function_type", CT_ATTRIBUTE_TYPE)->type = type;
  read_named_attributes(r, op);
  if (ct_sees(r, "{")) read_region(r, op, entry);
}

static void read_global(ct_reader *r, ct_text_op *op) {
  while (ct_sees_word(r) && !ct_sees(r, "constant")) ct_read_word(r);  // linkage and the like
  read_keyword(r, op, "constant", "constant");
  read_symbol(r, op, "sym_name", CT_ATTRIBUTE_STRING);
  ct_expect(r, "(");
  if (!ct_sees(r, ")")) add_attribute(r, op, "value", ct_read_attribute(r));
  ct_expect(r, ")");
  read_to_types(r, op);
  read_type_attribute(r, op, "global_type");
  if (ct_sees(r, "{")) read_region(r, op, NULL);
}

static void read_module(ct_reader *r, ct_text_op *op) {
  if (ct_sees(r, "@")) ct_read_symbol(r);
  read_named_attributes(r, op);
  read_region(r, op, NULL);
}

static syntax *const form_syntaxes[] = {
    [CT_FORM_CONSTANT] = read_constant,
    [CT_FORM_NULLARY] = read_nullary,
    [CT_FORM_ADDRESS] = read_address,
    [CT_FORM_INT_BINARY] = read_arithmetic,
    [CT_FORM_UNARY] = read_arithmetic,
    [CT_FORM_BINARY] = read_arithmetic,
    [CT_FORM_TERNARY] = read_arithmetic,
    [CT_FORM_COMPARE] = read_compare,
    [CT_FORM_SELECT] = read_select,
    [CT_FORM_CAST] = read_cast,
    [CT_FORM_OFFSET] = read_offset,
    [CT_FORM_LOAD] = read_access,
    [CT_FORM_STORE] = read_access,
    [CT_FORM_ALLOCA] = read_alloca,
    [CT_FORM_CALL] = read_call,
    [CT_FORM_IF] = read_if,
    [CT_FORM_FOR] = read_for,
    [CT_FORM_WHILE] = read_while,
    [CT_FORM_YIELD] = read_exit,
    [CT_FORM_CONDITION] = read_exit,
    [CT_FORM_BRANCH] = read_branch,
};

// Names and syntaxes that the op table does not give.
static const struct {
  const char *name;
  ct_opcode code;
  syntax *read;
} spellings[] = {
    {"module", CT_OP_COUNT, read_module},
    {"builtin.module", CT_OP_COUNT, read_module},
    {"func.func", CT_OP_COUNT, read_function},
    {"llvm.mlir.global", CT_OP_COUNT, read_global},
    {"arith.index_cast", CT_OP_COUNT, read_cast},
    {"arith.index_castui", CT_OP_COUNT, read_cast},
    {"enzyme.autodiff", CT_OP_COUNT, read_call},
    {"enzyme.fwddiff", CT_OP_COUNT, read_call},
    {"return", CT_OP_RETURN, read_exit},
    {"call", CT_OP_CALL, read_call},
    {"llvm.icmp", CT_OP_CMPI, read_compare},
    {"llvm.mlir.constant", CT_OP_CONSTANT, read_llvm_constant},
    {"llvm.mlir.undef", CT_OP_POISON, read_nullary},
    {"llvm.intr.stacksave", CT_OP_STACK_SAVE, read_nullary},
    {"llvm.intr.stackrestore", CT_OP_STACK_RESTORE, read_access},
    {"cotan.addressof", CT_OP_ADDRESS, NULL},
    {"cotan.getelementptr", CT_OP_OFFSET, NULL},
    {"cotan.unreachable", CT_OP_UNREACHABLE, NULL},
    {"cotan.return", CT_OP_RETURN, NULL},
    {"cotan.call", CT_OP_CALL, NULL},
};

// Sets the op's code from its name, and gives its custom syntax if it has one.
static syntax *recognize(ct_reader *r, ct_text_op *op) {
  for (size_t i = 0; i < CT_COUNT(spellings); i++) {
    op->code = spellings[i].code;
    if (!strcmp(op->name, spellings[i].name)) return spellings[i].read;
  }
  for (op->code = 0; op->code < CT_OP_COUNT; op->code++)
    if (!strcmp(op->name, ct_ops[op->code].text)) return form_syntaxes[ct_ops[op->code].form];
  ct_refuse_unsupported(r, op->loc, op->name);
  ct_complain(r, op->loc, "unknown op '%s'", op->name);
  return NULL;
}

static void read_results(ct_reader *r, ct_text_op *op) {
  do {
    ct_name name = ct_read_name(r, '%');
    name.number = ct_accept(r, ":") ? (unsigned)ct_read_count(r, INT32_MAX) : 1;
    CT_PUSH(r->arena, &op->results, name);
  } while (ct_accept(r, ","));
  ct_expect(r, "=");
}

static ct_text_op *read_op(ct_reader *r) {
  ct_text_op *op = CT_NEW(r->arena, ct_text_op);
  if (ct_sees(r, "%")) read_results(r, op);
  op->loc = ct_here(r);
  bool is_generic = ct_sees(r, "\"");
  if (!is_generic && !ct_sees_word(r)) ct_expected(r, "an op");
  op->name = is_generic ? ct_read_string(r) : ct_read_word(r);
  syntax *custom = recognize(r, op);
  if (is_generic) read_generic(r, op);
  else if (custom) custom(r, op);
  else ct_complain(r, op->loc, "%s has only the generic syntax: \"%s\"(...)", op->name, op->name);
  skip_location(r);
  return op;
}

static void read_alias(ct_reader *r) {
  bool is_type = ct_sees(r, "!");
  ct_atom *atom = ct_read_name(r, is_type ? '!' : '#').atom;
  ct_expect(r, "=");
  if (is_type) atom->type = ct_read_type(r);
  else atom->attribute = ct_read_attribute(r);
}

ct_text_op_vec ct_read_file(ct_reader *r) {
  ct_text_op_vec ops = {0};
  while (r->at < r->end) {
    if (ct_sees(r, "!") || ct_sees(r, "#")) read_alias(r);
    else CT_PUSH(r->arena, &ops, read_op(r));
  }
  return ops;
}
