// lockstep.c: sums, delays, and the ops that work on vectors.
#include "analysis/lockstep.h"

static bool has(const ct_map *set, const ct_value *v) { return ct_map_get(set, (uintptr_t)v); }

static size_t count_uses(const ct_map *set, const ct_op *op) {
  size_t count = 0;
  CT_EACH(i, op->operands) count += has(set, ct_operand(op, i));
  return count;
}

// Whether `op` gives one of the partial sums plus something that depends on none of them.
static bool continues_sum(const ct_map *sums, const ct_op *op) {
  size_t uses = count_uses(sums, op);
  if (op->code == CT_OP_SELECT) return uses == 2;
  if (uses != 1 || !(op->flags & CT_REASSOC)) return false;
  if (op->code == CT_OP_SUBF) return has(sums, ct_operand(op, 0));
  if (ct_ops[op->code].form == CT_FORM_TERNARY) return has(sums, ct_operand(op, 2));
  return op->code == CT_OP_ADDF;
}

static bool follow_sum(ct_arena *arena, ct_map *sums, const ct_block *block) {
  for (const ct_op *op = block->first; op != block->last; op = op->next) {
    if (count_uses(sums, op)) {
      if (!continues_sum(sums, op)) return false;
      ct_map_put(arena, sums, (uintptr_t)ct_result(op), ct_result(op));
    }
    if (!op->regions[0]) continue;
    if (op->code != CT_OP_IF) return false;
    CT_EACH_BLOCK(arm, op) {
      if (ct_is_dead_end(arm) || !follow_sum(arena, sums, arm)) return false;
    }
    CT_EACH(i, op->results) {
      bool is_sum = has(sums, *ct_yielded(op->regions[0], i));
      if (is_sum != has(sums, *ct_yielded(op->regions[1], i))) return false;
      if (is_sum) ct_map_put(arena, sums, (uintptr_t)op->results.items[i], op->results.items[i]);
    }
  }
  return true;
}

bool ct_carries_sum(ct_arena *arena, const ct_op *loop, size_t i) {
  const ct_block *body = loop->regions[0];
  ct_value *arg = ct_carried_arg(loop, i);
  ct_map sums = {0};
  ct_map_put(arena, &sums, (uintptr_t)arg, arg);
  return arg->type->kind == CT_FLOAT && follow_sum(arena, &sums, body) &&
         count_uses(&sums, body->last) == 1 && has(&sums, *ct_yielded(body, i));
}

// A delay of a delay must come after it in the loop's list, so that there is no cycle.
static bool carries_delay(const ct_op *loop, size_t i) {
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

bool ct_calls_libm(const ct_op *op) {
  switch (op->code) {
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

static bool fits_lane(const ct_type *type) {
  if (type->kind == CT_FLOAT) return type == &ct_f32 || type == &ct_f64;
  return type->bits == 1 || (type->bits == 8 * type->size && 8 % type->size == 0);
}

static bool works_on_vectors(const ct_op *op) {
  if ((op->flags & (CT_VOLATILE | CT_ERRNO)) || ct_calls_libm(op)) return false;
  CT_EACH(i, op->operands) {
    if (!fits_lane(ct_operand(op, i)->type)) return false;
  }
  CT_EACH(i, op->results) {
    if (!fits_lane(op->results.items[i]->type)) return false;
  }
  int64_t divisor;
  switch (ct_ops[op->code].form) {
    case CT_FORM_LOAD:
    case CT_FORM_STORE: return ct_accessed_type(op) != &ct_i1;
    case CT_FORM_INT_BINARY:
      return !ct_own_effects(op) || (ct_int_value(ct_operand(op, 1), &divisor) && divisor > 0);
    case CT_FORM_YIELD: return op->code == CT_OP_YIELD;
    case CT_FORM_GENERIC: return false;
    default: return !ct_own_effects(op) && !ct_is_loop(op);
  }
}

bool ct_has_vector_form(ct_arena *arena, const ct_op *loop) {
  if (loop->code != CT_OP_FOR || ct_operand(loop, 1)->type != &ct_i64 ||
      !ct_is_int(ct_operand(loop, 0), 0) || !ct_is_int(ct_operand(loop, 2), 1))
    return false;
  CT_EACH_NESTED(op, loop->regions[0]) {
    if (!works_on_vectors(op)) return false;
  }
  CT_EACH(i, loop->results) {
    if (!ct_carries_sum(arena, loop, i) && !carries_delay(loop, i)) return false;
  }
  return true;
}
