// lower.c: the ops of MLIR that say more than ours do, and become several of them or none.
#include <string.h>

#include "ir/parse/import.h"
#include "ir/signature.h"

static ct_status refuse(const ct_import *it, const char *fault) {
  return ct_refuse(it->im->r, it->text->loc, "%s %s", it->text->name, fault);
}

static void give(ct_import *it, ct_value *value) {
  it->results = (ct_value_vec){0};
  CT_PUSH(it->im->r->arena, &it->results, value);
}

static bool gives_one(const ct_import *it, ct_type_kind kind) {
  return it->result_types.len == 1 && it->result_types.items[0]->kind == kind;
}

static bool takes_one_int(const ct_import *it) {
  return it->operands.len == 1 && it->operands.items[0]->type->kind == CT_INT;
}

// What is wrong with `value` as a constant of `type`, or null.
static const char *constant_fault(const ct_attribute *value, const ct_type *type) {
  ct_bits most = ct_mask(type->bits);
  if (value->kind == CT_ATTRIBUTE_REAL)
    return type->kind == CT_FLOAT ? NULL : "expected an integer";
  if (value->kind != CT_ATTRIBUTE_INTEGER) return "expected a number";
  if (type->kind == CT_FLOAT && (!value->is_hex || value->is_negative))
    return "a float needs a decimal point, or its bits in hexadecimal";
  if (value->is_negative) most = type->bits > 128 ? 0 : (most >> 1) + 1;
  return value->magnitude > most ? "this number does not fit its type" : NULL;
}

static ct_status lower_constant(ct_import *it) {
  const ct_attribute *value = ct_find_attribute(&it->text->attributes, "value");
  ct_op *op = ct_import_plainly(it, CT_OP_CONSTANT);
  CT_TRY(ct_import_check(it, op));
  if (!value) return refuse(it, "needs a value");
  const ct_type *type = ct_result(op)->type;
  const char *fault = constant_fault(value, type);
  if (fault) return ct_refuse(it->im->r, value->loc, "%s", fault);
  if (value->kind == CT_ATTRIBUTE_REAL) op->bits = ct_float_bits(type, value->real);
  else op->bits = (value->is_negative ? -value->magnitude : value->magnitude) & ct_mask(type->bits);
  return CT_OK;
}

static ct_status lower_index_cast(ct_import *it) {
  if (!takes_one_int(it) || !gives_one(it, CT_INT))
    return refuse(it, "turns one integer into another");
  bool is_signed = !strcmp(it->text->name, "arith.index_cast");
  give(it, ct_resize(&it->b, it->operands.items[0], it->result_types.items[0], is_signed));
  return CT_OK;
}

static ct_status lower_alloca(ct_import *it) {
  const ct_attribute *element = ct_required(it->im->r, it->text, "elem_type", CT_ATTRIBUTE_TYPE);
  if (!element || !takes_one_int(it)) return refuse(it, "needs an integer count");
  ct_value *bytes = ct_resize(&it->b, it->operands.items[0], &ct_i64, false);
  if (element->type->size != 1)
    bytes = ct_binary_imm(&it->b, CT_OP_MULI, bytes, (int64_t)element->type->size);
  it->operands.items[0] = bytes;
  ct_op *op = ct_import_plainly(it, CT_OP_ALLOCA);
  if (!op->align && element->type->align > 1) op->align = (unsigned)element->type->align;
  return ct_import_check(it, op);
}

// Where a getelementptr has got to.
typedef struct {
  ct_value_vec operands;
  size_t used;
  const ct_text_type *type;  // of what the pointer points to
} descent;

// The index and scale of one step. Every step but the first goes into an array or a struct.
static ct_status next_step(ct_import *it, descent *d, const ct_attribute *raw, bool is_first,
                           ct_value **index, int64_t *scale) {
  int64_t number = ct_integer_in(it->im->r, raw, INT32_MIN, INT32_MAX);
  if (!is_first && d->type->kind == CT_TEXT_STRUCT) {
    if (number < 0 || (size_t)number >= d->type->parts.len)
      return refuse(it, "needs the number of a field");
    *index = ct_index(&it->b, (int64_t)d->type->offsets.items[number]);
    *scale = 1;
    d->type = d->type->parts.items[number];
    return CT_OK;
  }
  if (!is_first && d->type->kind != CT_TEXT_ARRAY) return refuse(it, "has too many indices");
  if (!is_first) d->type = d->type->parts.items[0];
  *scale = (int64_t)d->type->size;
  if (number != INT32_MIN) *index = ct_index(&it->b, number);
  else if (d->used == d->operands.len || d->operands.items[d->used]->type->kind != CT_INT)
    return refuse(it, "needs an integer for each index");
  else *index = ct_resize(&it->b, d->operands.items[d->used++], &ct_i64, true);
  return CT_OK;
}

static ct_status lower_getelementptr(ct_import *it) {
  ct_reader *r = it->im->r;
  const ct_attribute *element = ct_required(r, it->text, "elem_type", CT_ATTRIBUTE_TYPE);
  const ct_attribute *indices = ct_required(r, it->text, "rawConstantIndices", CT_ATTRIBUTE_LIST);
  if (!element || !indices || !it->operands.len || !gives_one(it, CT_PTR) ||
      it->operands.items[0]->type != &ct_ptr)
    return refuse(it, "takes and gives a pointer");
  descent d = {it->operands, 1, element->type};
  ct_value *pair[2] = {it->operands.items[0], NULL};
  CT_EACH(i, indices->items) {
    int64_t scale;
    CT_TRY(next_step(it, &d, indices->items.items[i], i == 0, &pair[1], &scale));
    ct_op *step = ct_build(&it->b, CT_OP_OFFSET, 2, pair);
    ct_import_facts(it, step);
    step->imm = scale;
    pair[0] = ct_add_result(step, &ct_ptr);
  }
  give(it, pair[0]);
  return d.used == d.operands.len ? CT_OK : refuse(it, "has more operands than indices");
}

static bool only_forwards(const ct_text_region *region, const ct_type_vec *types) {
  const ct_text_block *block = region->len == 1 ? region->items[0] : NULL;
  if (!block || block->ops.len != 1 || block->args.len != types->len) return false;
  const ct_text_op *yield = block->ops.items[0];
  if (yield->code != CT_OP_YIELD || yield->operands.len != types->len) return false;
  CT_EACH(i, *types) {
    if (yield->operands.items[i].atom != block->args.items[i].atom ||
        block->arg_types.items[i]->scalar != types->items[i])
      return false;
  }
  return true;
}

// Puts the `do` region under the loop's condition. The loop then carries its results as well.
static ct_status nest_do_region(ct_import *it, ct_op *loop) {
  ct_block *body = loop->regions[0];
  ct_op *end = body->last;
  ct_value_vec passed = {end->operands.items + 1, end->operands.len - 1, 0};
  const char *fault =
      ct_type_fault(it->im->r->arena, "needs its condition to pass", &passed, &it->result_types);
  if (fault) return refuse(it, fault);
  ct_builder b = ct_builder_before(end);
  ct_op *again = ct_if(&b, ct_operand(end, 0));
  CT_TRY(ct_import_region(it, 1, again->regions[0], &passed));
  b = ct_builder_in(again->regions[1], &b);
  ct_build(&b, CT_OP_YIELD, body->args.len, body->args.items);
  end->operands = (ct_value_vec){0};
  ct_add_operand(end, ct_operand(again, 0));
  CT_EACH(i, loop->results) ct_add_operand(end, ct_add_result(again, loop->results.items[i]->type));
  it->results = (ct_value_vec){0};
  b = ct_builder_before(loop);
  CT_EACH(i, passed) {
    ct_carry(loop, ct_poison(&b, passed.items[i]->type));
    ct_add_operand(end, passed.items[i]);
    CT_PUSH(it->im->r->arena, &it->results, loop->results.items[loop->results.len - 1]);
  }
  return ct_import_check(it, again);
}

static ct_status lower_while(ct_import *it) {
  ct_op *loop = ct_build(&it->b, CT_OP_WHILE, 0, NULL);
  ct_block *body = ct_add_region(loop);
  CT_EACH(i, it->operands) ct_carry(loop, it->operands.items[i]);
  it->results = loop->results;
  ct_import_facts(it, loop);
  CT_TRY(ct_import_region(it, 0, body, &body->args));
  if (!body->last || body->last->code != CT_OP_CONDITION)
    return refuse(it, "needs its first region to end in scf.condition");
  if (!ct_have_types(&loop->results, &it->result_types) ||
      !only_forwards(&it->text->regions[1], &it->result_types))
    CT_TRY(nest_do_region(it, loop));
  return ct_import_check(it, loop);
}

// Our letter for each of Enzyme's activities. `needed` takes whether each value itself is wanted.
static const char *activities_in(ct_import *it, const char *key, bool **needed) {
  static const char *const words[] = {
      "enzyme_active",      "enzyme_dup", "enzyme_const", "enzyme_activenoneed", "enzyme_dupnoneed",
      "enzyme_constnoneed", NULL};
  ct_reader *r = it->im->r;
  const ct_attribute *list = ct_required(r, it->text, key, CT_ATTRIBUTE_LIST);
  size_t count = list ? list->items.len : 0;
  char *letters = CT_NEW_ARRAY(r->module->arena, char, count + 1);
  *needed = CT_NEW_ARRAY(r->arena, bool, count);
  for (size_t i = 0; i < count; i++) {
    const ct_attribute *item = list->items.items[i];
    int activity =
        ct_word_in(r, item->items.len ? item->items.items[item->items.len - 1] : item, words);
    letters[i] = "adc"[activity % 3];
    (*needed)[i] = activity < 3;
  }
  return letters;
}

// Enzyme's op lacks those of the function's results that are not needed.
static ct_status give_needed(ct_import *it, const ct_op *op, const bool *needed) {
  ct_arena *arena = it->im->r->arena;
  size_t next = 0;
  CT_EACH(i, op->symbol->results) {
    if (needed[i]) CT_PUSH(arena, &it->results, op->results.items[next]);
    next++;
    if (op->request->results[i] == 'd') CT_PUSH(arena, &it->results, op->results.items[next++]);
  }
  while (next < op->results.len) CT_PUSH(arena, &it->results, op->results.items[next++]);
  const char *fault = ct_type_fault(arena, "is declared to give", &it->results, &it->result_types);
  return fault ? refuse(it, fault) : CT_OK;
}

static ct_status lower_enzyme(ct_import *it) {
  ct_reader *r = it->im->r;
  const ct_attribute *width = ct_find_attribute(&it->text->attributes, "width");
  if (width && width->magnitude != 1)
    return refuse(it, "is not supported yet with a width other than 1");
  ct_op *op = ct_build(&it->b, CT_OP_DERIVATIVE, it->operands.len, it->operands.items);
  ct_import_facts(it, op);
  if (!op->symbol) return refuse(it, "needs a function");
  bool *needed;
  ct_request *request = CT_NEW(r->module->arena, ct_request);
  request->mode = strcmp(it->text->name, "enzyme.fwddiff") ? CT_REVERSE : CT_FORWARD;
  request->width = 1;
  request->arguments = activities_in(it, "activity", &needed);
  request->results = activities_in(it, "ret_activity", &needed);
  op->request = request;
  ct_type_vec operands = {0}, results = {0};
  const char *fault = ct_request_types(r->arena, op->symbol, request, &operands, &results);
  if (fault) return refuse(it, fault);
  CT_EACH(i, results) ct_add_result(op, results.items[i]);
  CT_TRY(ct_import_check(it, op));
  return give_needed(it, op, needed);
}

ct_lowering *ct_find_lowering(const char *name) {
  static const struct {
    const char *name;
    ct_lowering *lower;
  } lowerings[] = {
      {"arith.constant", lower_constant},
      {"llvm.mlir.constant", lower_constant},
      {"arith.index_cast", lower_index_cast},
      {"arith.index_castui", lower_index_cast},
      {"llvm.alloca", lower_alloca},
      {"llvm.getelementptr", lower_getelementptr},
      {"enzyme.autodiff", lower_enzyme},
      {"enzyme.fwddiff", lower_enzyme},
      {"scf.while", lower_while},
  };
  for (size_t i = 0; i < CT_COUNT(lowerings); i++)
    if (!strcmp(name, lowerings[i].name)) return lowerings[i].lower;
  return NULL;
}
