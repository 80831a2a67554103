// privates.c: keep the memory that a member has to itself away from barriers where that can be
// done. What lives within one phase is the loop's own, which the rules for sums and collisions rely
// on.
#include "analysis/footprint.h"
#include "opt/phases.h"

enum { LEAST_ALIGNMENT = 16, DEEPEST_CALL = 4 };

typedef struct {
  ct_arena *arena;
  ct_map *found;
} follower;

static bool has(const ct_map *values, const ct_value *v) {
  return ct_map_get(values, (uintptr_t)v);
}

static void pass_on(void *context, ct_value *from, ct_value *to) {
  const follower *f = context;
  if (has(f->found, from)) ct_map_put(f->arena, f->found, (uintptr_t)to, to);
}

static bool follow_in(follower *f, const ct_block *block, int depth);

static bool keeps_nothing(follower *f, const ct_op *op, size_t operand, int depth) {
  if (ct_ops[op->code].form == CT_FORM_STORE) return operand == 1;
  if (ct_enters(op)) return depth && follow_in(f, op->symbol->body, depth - 1);
  return op->code != CT_OP_CALL && op->code != CT_OP_FOREIGN && op->code != CT_OP_PTRTOINT &&
         op->code != CT_OP_DERIVATIVE;
}

static bool follow_in(follower *f, const ct_block *block, int depth) {
  for (size_t known = 0; known != f->found->len;) {
    known = f->found->len;
    CT_EACH_LIVE(op, block) {
      ct_each_move(op, pass_on, f);
      if (op->code == CT_OP_OFFSET) pass_on(f, ct_operand(op, 0), ct_result(op));
      CT_EACH(i, op->operands) {
        if (has(f->found, ct_operand(op, i)) && !keeps_nothing(f, op, i, depth)) return false;
      }
    }
  }
  return true;
}

bool ct_follow_address(ct_arena *arena, const ct_block *block, ct_value *address, ct_map *found) {
  ct_map_put(arena, found, (uintptr_t)address, address);
  return follow_in(&(follower){arena, found}, block, DEEPEST_CALL);
}

bool ct_uses_any(const ct_op *op, const ct_map *values) {
  CT_EACH(i, op->operands) {
    if (has(values, ct_operand(op, i))) return true;
  }
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) {
      if (ct_uses_any(nested, values)) return true;
    }
  }
  return false;
}

ct_value *ct_allocate_for_block(ct_builder *b, ct_value *bytes, unsigned align) {
  if (align < LEAST_ALIGNMENT) align = LEAST_ALIGNMENT;
  ct_value *alignment = ct_index(b, align);
  ct_value *memory = ct_call_runtime(b, "memalign", &ct_ptr, CT_VALUES(alignment, bytes));
  memory->op->code = CT_OP_ALLOCATE;
  memory->op->imm = 1;
  memory->op->align = align;
  ct_builder end = ct_builder_before(b->block->last);
  ct_call_runtime(&end, "free", NULL, CT_VALUES(memory));
  b->block->last->prev->code = CT_OP_FREE;
  return memory;
}

static bool computes_address(const ct_op *op) {
  return ct_ops[op->code].form <= CT_FORM_OFFSET && !ct_own_effects(op) &&
         ct_result(op)->type->kind != CT_FLOAT;
}

// The one free that `op` is, or that it guards; or null.
static const ct_op *free_in(const ct_op *op) {
  const ct_op *found = op->code == CT_OP_FREE ? op : NULL;
  if (op->code != CT_OP_IF || op->results.len) return found;
  CT_EACH_BLOCK(arm, op) {
    CT_EACH_OP(nested, arm) {
      if (nested->code == CT_OP_FREE && !found) found = nested;
      else if (nested->code != CT_OP_YIELD && !computes_address(nested)) return NULL;
    }
  }
  return found;
}

static bool frees_idle_memory(const ct_op *team, const ct_op *barrier, const ct_op *op) {
  const ct_op *allocation = free_in(op) ? ct_allocation_of(ct_operand(free_in(op), 0)) : NULL;
  ct_map derived = {0};
  if (!allocation || !ct_is_inside(team, ct_result(allocation)) ||
      !ct_follow_address(ct_module_of(op)->scratch, team->regions[0], ct_result(allocation),
                         &derived))
    return false;
  for (const ct_op *between = barrier->next; between != op; between = between->next)
    if (ct_uses_any(between, &derived)) return false;
  return true;
}

static void free_earlier(const ct_op *team, ct_op *barrier) {
  ct_arena *arena = ct_module_of(team)->scratch;
  ct_map later = {0};
  CT_EACH(i, barrier->results)
    ct_map_put(arena, &later, (uintptr_t)barrier->results.items[i], barrier);
  for (ct_op *op = barrier->next, *next; op; op = next) {
    next = op->next;
    if (!ct_uses_any(op, &later) && (computes_address(op) || frees_idle_memory(team, barrier, op)))
      ct_move(op, barrier->block, barrier);
    else
      CT_EACH(i, op->results) ct_map_put(arena, &later, (uintptr_t)op->results.items[i], op);
  }
}

// The code after a check that may end the program is no branch for the barriers in it.
static void flatten_check(ct_op *check, ct_mapping *replaced) {
  ct_block *arm = check->regions[ct_is_dead_end(check->regions[0])];
  while (arm->first != arm->last) ct_move(arm->last->prev, check->block, check->next);
  CT_EACH(i, check->results) ct_map_value(replaced, check->results.items[i], *ct_yielded(arm, i));
  check->results.len = arm->last->operands.len = 0;
}

static void prepare_block(const ct_op *team, ct_block *block, ct_mapping *replaced) {
  CT_EACH_OP(op, block) {
    ct_builder b = ct_builder_before(op);
    bool is_holder = ct_holds_barrier(op);
    if (is_holder && op->code == CT_OP_IF &&
        ct_is_dead_end(op->regions[0]) != ct_is_dead_end(op->regions[1]))
      flatten_check(op, replaced);
    else if (is_holder)
      CT_EACH_BLOCK(inner, op) prepare_block(team, inner, replaced);
    bool grows = op->code == CT_OP_ALLOCA && !ct_is(ct_size_of(op), CT_OP_CONSTANT);
    if (grows)
      ct_map_value(replaced, ct_result(op), ct_allocate_for_block(&b, ct_size_of(op), op->align));
    if (grows || op->code == CT_OP_STACK_RESTORE) ct_erase(op);
  }
}

static void free_all_earlier(const ct_op *team, const ct_block *block) {
  CT_EACH_OP_BACKWARD(op, block) {
    if (ct_is_barrier(op)) free_earlier(team, op);
    if (ct_holds_barrier(op))
      CT_EACH_BLOCK(inner, op) free_all_earlier(team, inner);
  }
}

void ct_prepare_privates(ct_op *team) {
  ct_mapping replaced = {.arena = ct_module_of(team)->scratch};
  prepare_block(team, team->regions[0], &replaced);
  ct_remap(&replaced, team->regions[0]);
  ct_remap(&replaced, team->regions[0]);  // the result of a check may be an array that has moved
  free_all_earlier(team, team->regions[0]);
}
