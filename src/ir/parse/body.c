// body.c: the blocks, ops and names of one function.
// A block may use a value of a block that is written later. Such a use gets a stand-in, which is
// replaced at the end. Each op is checked as it is made, so its faults come with a caret.
#include <string.h>

#include "ir/parse/import.h"
#include "ir/signature.h"

ct_status ct_import_scalars(ct_reader *r, ct_loc loc, const ct_text_type_vec *types,
                            ct_type_vec *out) {
  CT_EACH(i, *types) {
    if (!types->items[i]->scalar)
      return ct_refuse(r, loc, "a value must be an integer, a float or a pointer");
    CT_PUSH(r->arena, out, types->items[i]->scalar);
  }
  return CT_OK;
}

static ct_status define(ct_importer *im, ct_name name, ct_value_vec values) {
  if (name.atom->in_scope)
    return ct_refuse(im->r, name.loc, "%s is defined twice", name.atom->text);
  name.atom->in_scope = true;
  name.atom->func = im->func;
  name.atom->values = values;
  CT_PUSH(im->r->arena, &im->scope, name.atom);
  return CT_OK;
}

static void close_scope(ct_importer *im, size_t height) {
  while (im->scope.len > height) im->scope.items[--im->scope.len]->in_scope = false;
}

static ct_status look_up(ct_reader *r, ct_name name, const ct_type *type, ct_value **value) {
  const ct_atom *atom = name.atom;
  if (name.number >= atom->values.len)
    return ct_refuse(r, name.loc, "%s has no result %u", atom->text, name.number);
  *value = atom->values.items[name.number];
  if ((*value)->type == type) return CT_OK;
  return ct_refuse(r, name.loc, "%s is %s, but is used as %s", atom->text, (*value)->type->text,
                   type->text);
}

static ct_status import_operands(ct_import *it) {
  ct_reader *r = it->im->r;
  const ct_text_op *text = it->text;
  ct_type_vec types = {0};
  CT_TRY(ct_import_scalars(r, text->loc, &text->operand_types, &types));
  if (types.len != text->operands.len)
    return ct_refuse(r, text->loc, "%s has %zu operands, but types for %zu", text->name,
                     text->operands.len, types.len);
  CT_EACH(i, types) {
    ct_name name = text->operands.items[i];
    ct_value *value;
    if (name.atom->in_scope) {
      CT_TRY(look_up(r, name, types.items[i], &value));
    } else {
      value = CT_NEW(r->arena, ct_value);
      value->type = types.items[i];
      CT_PUSH(r->arena, &it->im->early_uses,
              (ct_early_use){name, value, text->code == CT_OP_RECALL});
    }
    CT_PUSH(r->arena, &it->operands, value);
  }
  return CT_OK;
}

static bool is_stand_in(const ct_value *value) { return !value->op && !value->owner; }

// An op that lowers to nothing may give a stand-in. Names get a copy, so stand-ins never chain.
static void copy_stand_ins(ct_import *it) {
  CT_EACH(i, it->results) {
    ct_value *value = it->results.items[i];
    if (!is_stand_in(value)) continue;
    ct_value *always = ct_consti(&it->b, &ct_i1, 1);
    ct_op *copy = ct_build(&it->b, CT_OP_SELECT, CT_VALUES(always, value, value));
    it->results.items[i] = ct_add_result(copy, value->type);
  }
}

static ct_status define_results(ct_import *it) {
  const ct_text_op *text = it->text;
  size_t named = 0;
  CT_EACH(i, text->results) named += text->results.items[i].number;
  if (text->results.len && named != it->results.len)
    return ct_refuse(it->im->r, text->results.items[0].loc, "%s has %zu results, not %zu",
                     text->name, it->results.len, named);
  copy_stand_ins(it);
  named = 0;
  CT_EACH(i, text->results) {
    ct_name name = text->results.items[i];
    CT_TRY(define(it->im, name,
                  (ct_value_vec){name.number ? it->results.items + named : NULL, name.number, 0}));
    named += name.number;
  }
  return CT_OK;
}

ct_op *ct_import_plainly(ct_import *it, ct_opcode code) {
  ct_op *op = ct_insert(it->b.block, NULL, code, it->b.loc);  // ct_build trusts its operands
  CT_EACH(i, it->operands) ct_add_operand(op, it->operands.items[i]);
  CT_EACH(i, it->result_types) ct_add_result(op, it->result_types.items[i]);
  it->results = op->results;
  ct_import_facts(it, op);
  return op;
}

ct_status ct_import_check(const ct_import *it, const ct_op *op) {
  ct_reader *r = it->im->r;
  const char *fault = r->failed ? NULL : ct_op_fault(r->arena, op);
  if (fault) ct_complain(r, it->text->loc, "%s %s", it->text->name, fault);
  return r->failed ? CT_FAILED : CT_OK;
}

// The IR keeps one list of operands for both targets, so it cannot see a wrong split of them.
static ct_status check_split(const ct_import *it, const ct_op *op) {
  const ct_attribute_vec *attributes = &it->text->attributes;
  const ct_attribute *first = ct_find_attribute(attributes, "firstTargetOperands");
  const ct_attribute *sizes = ct_find_attribute(attributes, "operandSegmentSizes");
  if (sizes && sizes->items.len == 3) first = sizes->items.items[1];
  if (!first || !op->targets[0] || first->magnitude == op->targets[0]->args.len) return CT_OK;
  ct_name target = it->text->targets.items[0];
  return ct_refuse(it->im->r, target.loc, "%s takes %zu arguments", target.atom->text,
                   op->targets[0]->args.len);
}

static ct_status import_as_it_stands(ct_import *it) {
  const ct_text_op *text = it->text;
  ct_reader *r = it->im->r;
  if (text->code == CT_OP_COUNT)
    return ct_refuse(r, text->loc, "%s cannot be inside a function", text->name);
  ct_op *op = ct_import_plainly(it, text->code);
  CT_EACH(i, text->targets) {
    ct_name target = text->targets.items[i];
    if (i == CT_COUNT(op->targets)) return ct_refuse(r, target.loc, "no op has this many targets");
    if (!target.atom->in_scope)
      return ct_refuse(r, target.loc, "%s is not defined", target.atom->text);
    op->targets[i] = target.atom->block;
  }
  CT_TRY(check_split(it, op));
  for (unsigned i = 0; i < text->region_count; i++) {
    ct_block *block = ct_add_region(op);
    CT_TRY(ct_import_region(it, i, block, NULL));
    if (!block->last || !(ct_ops[block->last->code].effects & CT_CONTROL))
      ct_insert(block, NULL, CT_OP_YIELD, op->loc);
  }
  return ct_import_check(it, op);
}

static ct_status import_op(ct_importer *im, ct_block *block, const ct_text_op *text) {
  ct_loc *loc = CT_NEW(im->r->module->arena, ct_loc);
  *loc = text->loc;
  ct_import it = {.im = im, .text = text, .b = {.block = block, .loc = loc}};
  CT_TRY(import_operands(&it));
  CT_TRY(ct_import_scalars(im->r, text->loc, &text->result_types, &it.result_types));
  ct_lowering *lower = ct_find_lowering(text->name);
  if (lower && (text->targets.len || text->region_count != (text->code == CT_OP_WHILE ? 2 : 0)))
    return ct_refuse(im->r, text->loc, "%s has the wrong number of regions or targets", text->name);
  CT_TRY(lower ? lower(&it) : import_as_it_stands(&it));
  return im->r->failed ? CT_FAILED : define_results(&it);
}

// What follows cotan.unreachable is only there for MLIR's sake.
static ct_status import_ops(ct_importer *im, ct_block *block, const ct_text_block *text) {
  CT_EACH(i, text->ops) {
    CT_TRY(import_op(im, block, text->ops.items[i]));
    if (!strcmp(text->ops.items[i]->name, "cotan.unreachable")) break;
  }
  return CT_OK;
}

static ct_status import_args(ct_importer *im, ct_loc loc, ct_block *block,
                             const ct_text_block *text, const ct_value_vec *given) {
  ct_type_vec types = {0};
  CT_TRY(ct_import_scalars(im->r, loc, &text->arg_types, &types));
  if (types.len != text->args.len)
    return ct_refuse(im->r, loc, "each argument needs one name and one type");
  const char *fault = given ? ct_type_fault(im->r->arena, "the region takes", given, &types) : NULL;
  if (fault) return ct_refuse(im->r, loc, "%s", fault);
  CT_EACH(i, types) {
    ct_value_vec one = {0};
    CT_PUSH(im->r->arena, &one, given ? given->items[i] : ct_add_arg(block, types.items[i]));
    CT_TRY(define(im, text->args.items[i], one));
  }
  return CT_OK;
}

ct_status ct_import_region(ct_import *it, unsigned i, ct_block *block, const ct_value_vec *args) {
  const ct_text_region *region = &it->text->regions[i];
  size_t height = it->im->scope.len;
  if (!region->len) return CT_OK;
  if (region->len > 1)
    return ct_refuse(it->im->r, region->items[1]->label.loc, "a region of %s has one block",
                     it->text->name);
  CT_TRY(import_args(it->im, it->text->loc, block, region->items[0], args));
  CT_TRY(import_ops(it->im, block, region->items[0]));
  close_scope(it->im, height);
  return CT_OK;
}

static ct_status replace_stand_ins(ct_importer *im) {
  ct_mapping mapping = {.arena = im->r->arena};
  CT_EACH(i, im->early_uses) {
    ct_early_use use = im->early_uses.items[i];
    const ct_atom *atom = use.name.atom;
    ct_value *value;
    if (atom->func != im->func)
      return ct_refuse(im->r, use.name.loc, "%s is not defined", atom->text);
    if (!atom->in_scope && !use.any_scope)
      return ct_refuse(im->r, use.name.loc, "%s is not visible outside its region", atom->text);
    CT_TRY(look_up(im->r, use.name, use.stand_in->type, &value));
    if (is_stand_in(value)) return ct_refuse(im->r, use.name.loc, "%s is not defined", atom->text);
    ct_map_value(&mapping, use.stand_in, value);
  }
  for (ct_block *block = im->func->body; block; block = block->next) ct_remap(&mapping, block);
  im->early_uses.len = 0;
  return CT_OK;
}

ct_status ct_import_body(ct_importer *im, ct_func *func, const ct_text_op *text) {
  const ct_text_region *region = &text->regions[0];
  ct_block **link = &func->body;
  im->func = func;
  CT_EACH(i, *region) {
    ct_name label = region->items[i]->label;
    *link = ct_new_block(func);
    if (label.atom) CT_TRY(define(im, label, (ct_value_vec){0}));
    if (label.atom) label.atom->block = *link;
    CT_TRY(import_args(im, label.atom ? label.loc : text->loc, *link, region->items[i], NULL));
    link = &(*link)->next;
  }
  ct_block *block = func->body;
  for (size_t i = 0; i < region->len; i++, block = block->next)
    CT_TRY(import_ops(im, block, region->items[i]));
  CT_TRY(replace_stand_ins(im));
  close_scope(im, 0);
  return CT_OK;
}
