// purity.c: which ops may run a second time, for their derivative. Failing a check again does no
// harm. Bit casts count as impure, since a float may leave in an integer, where graph.h cannot
// follow it.
#include "ad/graph.h"

static bool is_repeatable_block(ct_arena *arena, ct_map *known, const ct_block *block) {
  CT_EACH_OP(op, block) {
    if (!ct_is_repeatable(arena, known, op)) return false;
  }
  return true;
}

static bool is_repeatable_func(ct_arena *arena, ct_map *known, ct_func *func) {
  if (func->rule.forward || func->rule.reverse) return false;
  if (func->summary == CT_COMPUTES) return true;
  if (!func->body || func->body->next) return false;
  const bool *answer = ct_map_get(known, (uintptr_t)func);
  if (answer) return *answer;
  bool *fresh = CT_NEW(arena, bool);  // false while it is open, and so for a recursive one
  ct_map_put(arena, known, (uintptr_t)func, fresh);
  return *fresh = is_repeatable_block(arena, known, func->body);
}

bool ct_is_repeatable(ct_arena *arena, ct_map *known, const ct_op *op) {
  CT_EACH_BLOCK(inner, op) {
    if (!is_repeatable_block(arena, known, inner)) return false;
  }
  switch (op->code) {
    case CT_OP_FAIL:
    case CT_OP_TURN:
    case CT_OP_TENSOR_AT: return true;
    case CT_OP_ELEMENTS: return false;
    case CT_OP_BITCAST: return ct_operand(op, 0)->type->kind != CT_FLOAT;
    case CT_OP_CALL:
    case CT_OP_DERIVATIVE: return is_repeatable_func(arena, known, op->symbol);
    default: return !(ct_own_effects(op) & (CT_READS | CT_WRITES | CT_ALLOCATES));
  }
}
