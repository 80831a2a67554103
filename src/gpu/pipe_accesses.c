// pipe_accesses.c: what ops touch in memory, and which accesses may meet.
// Two addresses are apart if they lead back to different objects, or are in different groups.
#include "gpu/pipe_plan.h"

#include "analysis/memory.h"

enum { LDMATRIX_ROW = 16 };

static void add(const ct_plan *p, ct_access_vec *accesses, ct_op *op, size_t operand, int64_t size,
                bool writes) {
  ct_access access = {op, &op->operands.items[operand], size, writes, NULL};
  const ct_op *buffer = ct_shared_buffer(*access.place);
  CT_EACH(i, p->buffers) {
    if (p->buffers.items[i].op == buffer) access.buffer = &p->buffers.items[i];
  }
  CT_PUSH(p->arena, accesses, access);
}

static int64_t bytes_of(const ct_value_vec *values, size_t first) {
  return (int64_t)(values->len - first) * values->items[first]->type->size;
}

static void add_own_accesses(const ct_plan *p, ct_op *op, ct_access_vec *out) {
  unsigned effects = ct_own_effects(op) & (CT_READS | CT_WRITES | CT_ALLOCATES);
  switch (op->flags & CT_VOLATILE ? CT_OP_CALL : op->code) {
    case CT_OP_LOAD:
    case CT_OP_LOAD_WIDE: add(p, out, op, 0, bytes_of(&op->results, 0), false); return;
    case CT_OP_LDMATRIX: add(p, out, op, 0, LDMATRIX_ROW, false); return;
    case CT_OP_STORE_WIDE: add(p, out, op, 0, bytes_of(&op->operands, 1), true); return;
    case CT_OP_ATOMIC:
    case CT_OP_ACCUMULATE: add(p, out, op, 1, ct_operand(op, 0)->type->size, false); break;
    case CT_OP_STORE: break;
    case CT_OP_MEMCPY:
    case CT_OP_MEMMOVE:
    case CT_OP_ASYNC_COPY:
      add(p, out, op, 0, op->imm, true);
      add(p, out, op, 1, op->imm, false);
      return;
    case CT_OP_MEMSET: add(p, out, op, 0, 0, true); return;
    case CT_OP_SHARED:
    case CT_OP_BARRIER:
    case CT_OP_COMMIT:
    case CT_OP_WAIT:
    case CT_OP_FENCE: return;
    default:
      if (effects) CT_PUSH(p->arena, out, (ct_access){.op = op, .writes = effects != CT_READS});
      return;
  }
  add(p, out, op, 1, ct_operand(op, 0)->type->size, true);
}

void ct_add_accesses(const ct_plan *p, ct_op *op, ct_access_vec *accesses) {
  add_own_accesses(p, op, accesses);
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) ct_add_accesses(p, nested, accesses);
  }
}

// A pointer that a loop only advances stays in the object where it started.
static const ct_value *root_of(ct_value *pointer) {
  const ct_value *root = ct_base_of(pointer);
  const ct_op *loop = root->op ? NULL : root->owner->parent;
  if (!loop || loop->code != CT_OP_FOR ||
      ct_base_of(*ct_yielded(root->owner, root->index - 1)) != root)
    return root;
  return root_of(*ct_carried_init(loop, root->index - 1));
}

static bool is_argument(const ct_value *v) { return !v->op && v->owner == v->owner->func->body; }

// No other name that is older than `root` leads to it.
static bool is_fresh(const ct_value *root) {
  if (root->op) return ct_ops[root->op->code].effects & CT_ALLOCATES;
  return is_argument(root) && root->index < 64 && root->owner->func->restricted >> root->index & 1;
}

static bool are_apart(const ct_value *a, const ct_value *b) {
  bool a_is_global = ct_is(a, CT_OP_ADDRESS), b_is_global = ct_is(b, CT_OP_ADDRESS);
  if (a_is_global && b_is_global) return a->op->symbol != b->op->symbol;
  if ((a_is_global && a->op->symbol->is_constant) || (b_is_global && b->op->symbol->is_constant))
    return true;
  return a != b && ((is_fresh(a) && (is_fresh(b) || is_argument(b) || b_is_global)) ||
                    (is_fresh(b) && (is_argument(a) || a_is_global)));
}

bool ct_accesses_conflict(const ct_access *a, const ct_access *b) {
  if (!a->writes && !b->writes) return false;
  if (a->buffer && b->buffer) return a->buffer == b->buffer;
  if ((a->buffer && !a->buffer->escapes) || (b->buffer && !b->buffer->escapes)) return false;
  if (!a->place || !b->place) return true;
  if (a->op->group && b->op->group && a->op->group != b->op->group) return false;
  return !are_apart(root_of(*a->place), root_of(*b->place));
}

static bool holds(ct_arena *arena, ct_map *seen, const ct_op *op, ct_opcode code) {
  if (op->code == code) return true;
  const ct_block *first = op->code == CT_OP_CALL ? op->symbol->body : op->regions[0];
  if (first && op->code == CT_OP_CALL) {
    if (ct_map_get(seen, (uintptr_t)first)) return false;
    ct_map_put(arena, seen, (uintptr_t)first, op->symbol);
  }
  for (const ct_block *block = first; block;
       block = block == op->regions[0] ? op->regions[1] : block->next) {
    CT_EACH_OP(nested, block) {
      if (holds(arena, seen, nested, code)) return true;
    }
  }
  return false;
}

bool ct_holds(const ct_op *op, ct_opcode code) {
  return holds(ct_module_of(op)->scratch, &(ct_map){0}, op, code);
}

static void add_all_but_loop(ct_plan *p, const ct_block *block, ct_access_vec *out) {
  CT_EACH_OP(op, block) {
    if (op == p->loop) continue;
    add_own_accesses(p, op, out);
    CT_EACH_BLOCK(inner, op) add_all_but_loop(p, inner, out);
  }
}

// Walks away from the loop until it meets a barrier. Tells whether it went round another loop.
static bool survey(ct_plan *p, bool goes_back, ct_access_vec *out) {
  bool went_round = false, is_kernel = p->loop->block->func->gpu.is_kernel;
  for (const ct_op *from = p->loop; from; from = from->block->parent) {
    for (ct_op *op = goes_back ? from->prev : from->next; op;
         op = goes_back ? op->prev : op->next) {
      if (op->code == CT_OP_BARRIER) return went_round;
      ct_add_accesses(p, op, out);
    }
    if (!from->block->parent || !ct_is_loop(from->block->parent)) continue;
    add_all_but_loop(p, from->block, out);
    went_round = true;
  }
  if (!is_kernel) CT_PUSH(p->arena, out, (ct_access){.writes = true});
  return went_round;
}

static bool has_other_copies(const ct_plan *p, const ct_op *op) {
  if (op == p->loop) return false;
  if (!op->regions[0]) return ct_holds(op, CT_OP_ASYNC_COPY);
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) {
      if (has_other_copies(p, nested)) return true;
    }
  }
  return false;
}

void ct_survey_surroundings(ct_plan *p) {
  const ct_func *func = p->loop->block->func;
  p->repeats = survey(p, true, &p->before);
  survey(p, false, &p->after);
  bool has_copies = !func->gpu.is_kernel;
  CT_EACH_OP(op, func->body) {
    has_copies |= has_other_copies(p, op);
    if (op == p->loop || (op->regions[0] && ct_is_inside(op, p->loop->regions[0]->args.items[0])))
      break;
  }
  p->inherits_copies = has_copies && ct_holds(p->loop, CT_OP_WAIT);
}
