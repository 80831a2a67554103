// lockstep.c: sums, delays, and the math that needs a call.
#include "analysis/lockstep.h"

#include <math.h>

typedef struct {
  ct_arena *arena;
  unsigned licences;
  ct_map partial_sums;
} follower;

static bool has(const follower *f, const ct_value *v) {
  return ct_map_get(&f->partial_sums, (uintptr_t)v);
}

static void add(follower *f, ct_value *v) {
  ct_map_put(f->arena, &f->partial_sums, (uintptr_t)v, v);
}

static size_t count_uses(const follower *f, const ct_op *op) {
  size_t count = 0;
  CT_EACH(i, op->operands) count += has(f, ct_operand(op, i));
  return count;
}

// Whether `op` gives one of the partial sums plus something that depends on none of them.
static bool continues_sum(const follower *f, const ct_op *op) {
  size_t uses = count_uses(f, op);
  if (op->code == CT_OP_SELECT) return uses == 2;
  if (uses != 1 || (f->licences & ~op->flags)) return false;
  if (op->code == CT_OP_SUBF) return has(f, ct_operand(op, 0));
  if (ct_ops[op->code].form == CT_FORM_TERNARY) return has(f, ct_operand(op, 2));
  return op->code == CT_OP_ADDF;
}

static bool follow_block(follower *f, const ct_block *block);

// Each result must be a partial sum on all ways to it, or on none.
static bool follow_regions(follower *f, const ct_op *op) {
  for (size_t i = 0; ct_is_loop(op) && i < op->results.len; i++)
    if (has(f, *ct_carried_init(op, i))) add(f, ct_carried_arg(op, i));
  CT_EACH_BLOCK(inner, op) {
    if (!follow_block(f, inner)) return false;
  }
  CT_EACH(i, op->results) {
    bool seen[2] = {false, false};
    if (ct_is_loop(op)) seen[has(f, ct_carried_arg(op, i))] = true;
    CT_EACH_BLOCK(inner, op) {
      if (!ct_is_dead_end(inner)) seen[has(f, *ct_yielded(inner, i))] = true;
    }
    if (seen[0] && seen[1]) return false;
    if (seen[1]) add(f, op->results.items[i]);
  }
  return true;
}

static bool follow_block(follower *f, const ct_block *block) {
  for (const ct_op *op = block->first; op != block->last; op = op->next) {
    if (op->regions[0]) {
      if (!follow_regions(f, op)) return false;
    } else if (count_uses(f, op)) {
      if (!continues_sum(f, op)) return false;
      add(f, ct_result(op));
    }
  }
  return true;
}

bool ct_carries_sum(ct_arena *arena, const ct_op *loop, size_t i, unsigned licences) {
  const ct_block *body = loop->regions[0];
  follower f = {.arena = arena, .licences = licences};
  add(&f, ct_carried_arg(loop, i));
  return ct_carried_arg(loop, i)->type->kind == CT_FLOAT && follow_block(&f, body) &&
         count_uses(&f, body->last) == 1 && has(&f, *ct_yielded(body, i));
}

// A delay of a delay must come after it in the loop's list, so that there is no cycle.
bool ct_carries_delay(const ct_op *loop, size_t i) {
  const ct_block *body = loop->regions[0];
  const ct_value *source = *ct_yielded(body, i);
  for (size_t at = i; !source->op && source->owner == body && source->index;) {
    if (source->index > at) return false;
    at = source->index - 1;
    source = *ct_yielded(body, at);
  }
  if (!source->op || source->op->block != body) return true;
  for (const ct_op *op = body->first; op != source->op->next; op = ct_walk_next(body, op)) {
    CT_EACH(k, op->operands) {
      if (ct_operand(op, k) == ct_carried_arg(loop, i)) return false;
    }
  }
  return true;
}

const ct_op *ct_carries_extreme(const ct_op *loop, size_t i) {
  const ct_value *next = *ct_yielded(loop->regions[0], i), *arg = ct_carried_arg(loop, i);
  if (!ct_is(next, CT_OP_MAXIMUMF) && !ct_is(next, CT_OP_MINIMUMF)) return NULL;
  size_t uses = 0;
  CT_EACH_NESTED(op, loop->regions[0]) {
    CT_EACH(k, op->operands) uses += ct_operand(op, k) == arg || ct_operand(op, k) == next;
  }
  return uses == 2 && ct_operand(next->op, 0) == arg ? next->op : NULL;
}

bool ct_calls_libm(const ct_op *op) {
  double y;
  switch (op->code) {
    case CT_OP_POWF:  // LLVM makes products and roots of the others
      return !(op->flags & CT_AFN) || !ct_float_value(ct_operand(op, 1), &y) ||
             2 * y != floor(2 * y);
    case CT_OP_MINNUMF:
    case CT_OP_MAXNUMF:
    case CT_OP_FMA:
    case CT_OP_ABSF:
    case CT_OP_COPYSIGN:
    case CT_OP_FLOOR:
    case CT_OP_CEIL:
    case CT_OP_TRUNC:
    case CT_OP_ROUND:
    case CT_OP_ROUNDEVEN:
    case CT_OP_SQRT: return false;
    default: return ct_ops[op->code].libm != NULL;
  }
}
