// slices.c: follow operands, carried values and enclosing tests backwards.
#include "cpu/slices.h"

#include "analysis/memory.h"

static bool is_new(ct_slice *s, void *member) {
  if (ct_in_slice(s, member)) return false;
  ct_map_put(s->arena, &s->members, (uintptr_t)member, member);
  return true;
}

static void add_op(ct_slice *s, ct_op *op) {
  for (; op != s->loop && is_new(s, op); op = op->block->parent) {
    size_t count = op->operands.len - (ct_is_loop(op) ? op->results.len : 0);
    for (size_t i = 0; i < count; i++) ct_add_to_slice(s, ct_operand(op, i));
    if (op->code == CT_OP_WHILE) ct_add_to_slice(s, ct_operand(op->regions[0]->last, 0));
  }
}

void ct_add_to_slice(ct_slice *s, ct_value *value) {
  if (!ct_is_inside(s->loop, value) || !is_new(s, value)) return;
  ct_op *op = value->op ? value->op : value->owner->parent;
  size_t skipped = !value->op && op->code == CT_OP_FOR;
  add_op(s, op);
  if (value->index < skipped) return;
  if (ct_is_loop(op)) ct_add_to_slice(s, *ct_carried_init(op, value->index - skipped));
  CT_EACH_BLOCK(inner, op) {
    if (!ct_is_dead_end(inner)) ct_add_to_slice(s, *ct_yielded(inner, value->index - skipped));
  }
}

static bool is_written(const ct_shapes *shapes, unsigned group) {
  CT_EACH_LIVE(op, shapes->loop->regions[0]) {
    const ct_value *to = ct_written_address(op);
    if (op->code == CT_OP_ACCUMULATE && (shapes->loop->flags & CT_INDEPENDENT)) continue;
    if (to && !ct_is_own(shapes, to) && (!group || !op->group || op->group == group)) return true;
  }
  return false;
}

// A test that ends the program may be all that keeps a load in bounds.
bool ct_can_run_ahead(const ct_slice *s, const ct_shapes *shapes) {
  CT_EACH_NESTED(op, s->loop->regions[0]) {
    if (op->code == CT_OP_UNREACHABLE) return false;
    if (!ct_in_slice(s, op) || !(ct_ops[op->code].effects & ~(unsigned)CT_TRAPS)) continue;
    if (op->code != CT_OP_LOAD || ct_is_own(shapes, ct_operand(op, 0)) ||
        is_written(shapes, op->group))
      return false;
  }
  return true;
}

void ct_strip_effects(ct_op *copy) {
  CT_EACH_NESTED(op, copy->regions[0]) {
    op->flags &= ~(unsigned)CT_ERRNO;
    if (ct_own_effects(op) & CT_WRITES) ct_erase(op);
  }
}
