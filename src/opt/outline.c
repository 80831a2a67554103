// outline.c: move a loop to a function that runs any stretch of its iterations.
// Integer and address arithmetic from outside is copied along, so that the analyses still see how
// the loop's bounds and guards are related.
#include "opt/opt.h"

enum { DEEPEST_COPY = 6 };

typedef struct {
  ct_arena *arena;
  ct_builder top;  // of the new function
  ct_mapping inside;
  ct_value_vec operands;
} outliner;

static ct_value *add_parameter(outliner *o, ct_value *operand) {
  ct_func *func = o->top.block->func;
  CT_PUSH(o->arena, &o->operands, operand);
  CT_PUSH(func->module->arena, &func->params, operand->type);
  return ct_add_arg(o->top.block, operand->type);
}

static bool is_copied(const ct_op *op, int depth) {
  if (!op || ct_ops[op->code].form > CT_FORM_OFFSET) return false;
  CT_EACH(i, op->operands) {
    if (!depth || ct_operand(op, i)->type->kind == CT_FLOAT) return false;
  }
  return true;
}

static void bring_in(outliner *o, ct_value *v, int depth) {
  if (ct_mapped(&o->inside, v) != v) return;
  if (!is_copied(v->op, depth)) {
    ct_map_value(&o->inside, v, add_parameter(o, v));
    return;
  }
  CT_EACH(i, v->op->operands) bring_in(o, ct_operand(v->op, i), depth - 1);
  ct_clone(&o->top, v->op, &o->inside);
}

// Gives the number of iterations that ran, and whether the loop wants more.
static void limit_while(ct_builder *top, ct_op *loop, ct_value *count, ct_value *outcome[2]) {
  ct_op *end = loop->regions[0]->last;
  ct_builder b = ct_builder_before(end);
  ct_value *done = ct_binary_imm(&b, CT_OP_ADDI, ct_carry(loop, ct_index(top, 0)), 1),
           *again = ct_operand(end, 0);
  ct_carry(loop, ct_zero(top, &ct_i1));
  ct_add_operand(end, done);
  ct_add_operand(end, again);
  end->operands.items[0] = ct_binary(&b, CT_OP_ANDI, again, ct_compare(&b, CT_NE, done, count));
  for (size_t i = 0; i < 2; i++) outcome[i] = loop->results.items[loop->results.len - 2 + i];
}

static void limit_for(outliner *o, ct_op *loop, ct_value *first, ct_value *count) {
  ct_block *body = loop->regions[0];
  ct_mapping shifted = {.arena = o->arena};
  ct_builder b = ct_builder_before(body->first);
  ct_value *index = ct_compute(&b, CT_OP_ADDI, &ct_i64, 0, CT_NSW | CT_NUW,
                               CT_VALUES(first, body->args.items[0]));
  ct_map_value(&shifted, body->args.items[0], index);
  ct_remap(&shifted, body);
  index->op->operands.items[1] = body->args.items[0];
  loop->operands.items[0] = ct_index(&o->top, 0);
  loop->operands.items[1] = count;
  loop->operands.items[2] = ct_index(&o->top, 1);
}

static void fill_function(outliner *o, ct_op *loop, size_t carried) {
  ct_func *func = o->top.block->func;
  ct_value *first = func->body->args.items[0], *count = func->body->args.items[1],
           *outcome[2] = {count};
  CT_EACH_NESTED(op, loop->regions[0]) {
    CT_EACH(i, op->operands) {
      if (!ct_is_inside(loop, ct_operand(op, i))) bring_in(o, ct_operand(op, i), DEEPEST_COPY);
    }
  }
  ct_move(loop, func->body, NULL);
  loop->regions[0]->func = func;
  CT_EACH_NESTED(op, loop->regions[0]) {
    CT_EACH_BLOCK(inner, op) inner->func = func;
  }
  ct_remap(&o->inside, loop->regions[0]);
  o->top.before = loop;
  outcome[1] = ct_consti(&o->top, &ct_i1, 1);
  if (loop->code == CT_OP_FOR) limit_for(o, loop, first, count);
  else limit_while(&o->top, loop, count, outcome);
  o->top.before = NULL;
  ct_op *end = ct_build(&o->top, CT_OP_RETURN, carried, loop->results.items);
  for (size_t i = 0; i < 2; i++) ct_add_operand(end, outcome[i]);
  CT_EACH(i, end->operands) CT_PUSH(func->module->arena, &func->results, ct_operand(end, i)->type);
}

ct_op *ct_outline_loop(ct_arena *arena, ct_op *loop) {
  ct_func *caller = loop->block->func,
          *func = ct_add_symbol(caller->module, ct_format(arena, "%s.steps", caller->name));
  func->like = caller->like;
  func->display = caller->display;
  func->loc = loop->loc ? loop->loc : caller->loc;
  outliner o = {arena, {.block = ct_add_body(func), .loc = loop->loc}, {.arena = arena}, {0}};
  ct_builder b = ct_builder_before(loop);
  add_parameter(&o, ct_index(&b, 0));
  add_parameter(&o, loop->code == CT_OP_FOR ? ct_binary_imm(&b, CT_OP_MAXSI, ct_operand(loop, 1), 0)
                                            : ct_index(&b, -1));
  ct_op *once = ct_build(&b, CT_OP_WHILE, 0, NULL);
  ct_builder inside = ct_builder_in(ct_add_region(once), &b);
  size_t carried = loop->results.len;
  for (size_t i = 0; i < carried; i++) {
    *ct_carried_init(loop, i) = add_parameter(&o, ct_carry(once, *ct_carried_init(loop, i)));
    ct_value *used = loop->results.items[i];
    loop->results.items[i] = once->results.items[i];
    once->results.items[i] = used;
    loop->results.items[i]->op = loop;
    used->op = once;
  }
  fill_function(&o, loop, carried);
  ct_op *call = ct_call(&inside, func, o.operands.len, o.operands.items);
  ct_op *end = ct_build(&inside, CT_OP_CONDITION, CT_VALUES(ct_zero(&inside, &ct_i1)));
  for (size_t i = 0; i < carried; i++) ct_add_operand(end, call->results.items[i]);
  return call;
}
