// inline.c: put a copy of a callee's ops in the place of a call. Takes structured IR.
#include "ir/parallel.h"
#include "opt/opt.h"

static const ct_loc *called_from(ct_arena *arena, const ct_loc *loc, const ct_loc *call) {
  if (!loc || !call) return loc ? loc : call;
  ct_loc *copy = CT_NEW(arena, ct_loc);
  *copy = *loc;
  copy->caller = called_from(arena, loc->caller, call);
  return copy;
}

static void inherit(ct_op *op, const ct_op *call) {
  op->flags |= call->flags & CT_SPECULATIVE;
  bool may_be_blamed = op->code == CT_OP_CALL || op->code == CT_OP_FOREIGN;
  if (may_be_blamed || ct_module_of(op)->diag->journal)
    op->loc = called_from(ct_module_of(op)->arena, op->loc, call->loc);
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) inherit(nested, call);
  }
}

// Iterations that may run at once need a slot each.
static bool is_fixed_alloca(const ct_op *op, const ct_op *call) {
  for (const ct_op *outer = call->block->parent; outer; outer = outer->block->parent)
    if (outer->flags & CT_THREADED) return false;
  return op->code == CT_OP_ALLOCA && ct_is(ct_operand(op, 0), CT_OP_CONSTANT) && !op->block->parent;
}

void ct_inline_call(ct_op *call, ct_op *before, ct_mapping *replaced) {
  const ct_block *body = call->symbol->body;
  ct_mapping values = {.arena = replaced->arena};
  CT_EACH(i, body->args) ct_map_value(&values, body->args.items[i], ct_operand(call, i));
  bool grows_stack = false;
  CT_EACH_NESTED(op, body) grows_stack |= op->code == CT_OP_ALLOCA && !is_fixed_alloca(op, call);
  ct_builder b = ct_builder_before(before),
             top = ct_builder_before(ct_stack_home(call->block)->first);
  ct_value *stack = NULL;
  if (grows_stack) stack = ct_add_result(ct_build(&b, CT_OP_STACK_SAVE, 0, NULL), &ct_ptr);
  for (ct_op *op = body->first; op != body->last; op = op->next) {
    if (is_fixed_alloca(op, call)) ct_clone(&top, ct_operand(op, 0)->op, &values);
    inherit(ct_clone(is_fixed_alloca(op, call) ? &top : &b, op, &values), call);
  }
  if (stack) ct_build(&b, CT_OP_STACK_RESTORE, CT_VALUES(stack));
  for (size_t i = 0; body->last && i < call->results.len; i++) {
    ct_map_value(replaced, call->results.items[i], ct_mapped(&values, ct_operand(body->last, i)));
  }
  ct_erase(call);
}
