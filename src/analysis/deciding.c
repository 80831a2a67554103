// deciding.c: a float that is also used as a value is taken to be continuous where it is compared.
#include "analysis/deciding.h"

static void add(ct_arena *arena, ct_map *found, ct_op_vec *worklist, const ct_value *v) {
  ct_op *op = v->op;
  if (!op && v->owner->parent && ct_is_loop(v->owner->parent)) op = v->owner->parent;
  if (!op || ct_map_get(found, (uintptr_t)op)) return;
  ct_map_put(arena, found, (uintptr_t)op, op);
  CT_PUSH(arena, worklist, op);
}

ct_map ct_find_deciding(ct_arena *arena, const ct_block *body) {
  ct_map used = {0}, found = {0};
  ct_op_vec worklist = {0};
  CT_EACH_NESTED(op, body) {
    for (size_t i = 0; op->code != CT_OP_CMPF && i < op->operands.len; i++)
      ct_map_put(arena, &used, (uintptr_t)ct_operand(op, i), op);
  }
  CT_EACH_NESTED(op, body) {
    for (size_t i = 0; op->code == CT_OP_CMPF && i < op->operands.len; i++)
      if (!ct_map_get(&used, (uintptr_t)ct_operand(op, i)))
        add(arena, &found, &worklist, ct_operand(op, i));
  }
  while (worklist.len) {
    const ct_op *op = worklist.items[--worklist.len];
    CT_EACH(i, op->operands) add(arena, &found, &worklist, ct_operand(op, i));
    CT_EACH_BLOCK(inner, op) {
      CT_EACH(i, inner->last->operands) add(arena, &found, &worklist, ct_operand(inner->last, i));
    }
  }
  return found;
}
