// dce.c: erase the operations, results and carried values that nothing observes.
// Takes structured IR and keeps it so. Marking starts from the effects, so values that only feed
// each other round a loop go too.
#include "opt/opt.h"

typedef struct {
  ct_arena *arena;
  ct_map live;  // of ops and values alike
  ct_value_vec worklist;
  ct_map private_writes;  // by group, a vector of those that no live load has seen yet
} marker;

static bool is_live(const marker *m, const void *thing) {
  return ct_map_get(&m->live, (uintptr_t)thing) != NULL;
}

static bool mark(marker *m, void *thing) {
  if (is_live(m, thing)) return false;
  ct_map_put(m->arena, &m->live, (uintptr_t)thing, thing);
  return true;
}

static void mark_value(marker *m, ct_value *value) {
  if (mark(m, value)) CT_PUSH(m->arena, &m->worklist, value);
}

static void mark_op(marker *m, ct_op *op) {
  for (; op && mark(m, op); op = op->block->parent) {
    size_t count = op->operands.len - (ct_is_loop(op) ? op->results.len : 0);
    for (size_t i = 0; i < count; i++) mark_value(m, ct_operand(op, i));
    for (size_t i = 0; op->code == CT_OP_KERNEL && i < op->regions[0]->last->operands.len; i++)
      mark_value(m, ct_operand(op->regions[0]->last, i));
    if (op->code == CT_OP_WHILE) mark_value(m, ct_operand(op->regions[0]->last, 0));
  }
}

static void mark_result(marker *m, ct_op *op, size_t i) {
  mark_op(m, op);
  if (op->code == CT_OP_KERNEL) return;
  if (ct_is_loop(op)) mark_value(m, *ct_carried_init(op, i));
  CT_EACH_BLOCK(inner, op) {
    if (!ct_is_dead_end(inner)) mark_value(m, *ct_yielded(inner, i));
  }
}

static void put_off(marker *m, ct_op *write) {
  ct_op_vec *writes = ct_map_get(&m->private_writes, write->group);
  if (!writes)
    ct_map_put(m->arena, &m->private_writes, write->group, writes = CT_NEW(m->arena, ct_op_vec));
  CT_PUSH(m->arena, writes, write);
}

static void mark_writes(marker *m, unsigned group) {
  ct_op_vec *writes = ct_map_get(&m->private_writes, group);
  while (writes && writes->len) mark_op(m, writes->items[--writes->len]);
}

static void follow(marker *m, const ct_value *value) {
  if (ct_is(value, CT_OP_LOAD) && value->op->group) mark_writes(m, value->op->group);
  if (value->op) {
    mark_result(m, value->op, value->index);
    return;
  }
  ct_op *loop = value->owner->parent;
  if (!loop || loop->code == CT_OP_KERNEL) return;
  size_t skipped = loop->code == CT_OP_FOR;
  if (value->index < skipped) mark_op(m, loop);
  else mark_value(m, loop->results.items[value->index - skipped]);
}

// Keeps of the last `results.len` values of `list` those whose result is live.
static void compact(const marker *m, ct_value_vec *list, ct_value_vec results, bool renumber) {
  size_t first = list->len - results.len, kept = first;
  CT_EACH(i, results) {
    if (!is_live(m, results.items[i])) continue;
    list->items[kept] = list->items[first + i];
    if (renumber) list->items[kept]->index = (unsigned)kept;
    kept++;
  }
  list->len = kept;
}

static void sweep(const marker *m, ct_block *block) {
  for (ct_op *op = block->first; op != block->last; op = op->next) {
    if (!is_live(m, op)) {
      ct_erase(op);
      continue;
    }
    CT_EACH_BLOCK(inner, op) {
      sweep(m, inner);
      if (!ct_is_dead_end(inner) && op->code != CT_OP_KERNEL)
        compact(m, &inner->last->operands, op->results, false);
    }
    if (ct_is_loop(op)) {
      compact(m, &op->operands, op->results, false);
      compact(m, &op->regions[0]->args, op->results, true);
    }
    if (op->regions[0]) compact(m, &op->results, op->results, true);
  }
}

ct_status ct_dce(ct_func *func) {
  if (func->body->next) return CT_OK;
  marker m = {.arena = func->module->scratch};
  CT_EACH_NESTED(op, func->body) {
    if ((op->flags & CT_PRIVATE) && op->group) put_off(&m, op);
    else if ((ct_own_effects(op) & CT_WRITES) || op->code == CT_OP_RETURN) mark_op(&m, op);
  }
  while (m.worklist.len) follow(&m, m.worklist.items[--m.worklist.len]);
  sweep(&m, func->body);
  return CT_OK;
}
