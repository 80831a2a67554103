// roles.c: give each carried value the cheapest role that fits it.
#include "analysis/lockstep.h"
#include "cpu/candidate.h"

// Adds what depends on carried value `i` to `chain`. False unless that is plain arithmetic, outside
// all branches and inner loops.
static bool follow_chain(const ct_candidate *c, size_t i, ct_map *chain) {
  const ct_block *body = c->loop->regions[0];
  ct_map_put(c->arena, chain, (uintptr_t)ct_carried_arg(c->loop, i), chain);
  for (const ct_op *op = body->first; op != body->last; op = ct_walk_next(body, op)) {
    bool follows = false;
    CT_EACH(k, op->operands) follows |= ct_map_get(chain, (uintptr_t)ct_operand(op, k)) != NULL;
    if (!follows) continue;
    if (op->block != body || op->regions[0] || ct_own_effects(op)) return false;
    ct_map_put(c->arena, chain, (uintptr_t)ct_result(op), chain);
  }
  return true;
}

static bool can_trail(const ct_candidate *c, size_t i) {
  ct_map chain = {0};
  if (!follow_chain(c, i, &chain)) return false;
  CT_EACH(k, c->loop->results) {
    if (c->roles[k] != CT_TRAILS &&
        ct_map_get(&chain, (uintptr_t)*ct_yielded(c->loop->regions[0], k)))
      return false;
  }
  return true;
}

static bool needs_no_floats(const ct_candidate *c, size_t i) {
  ct_slice slice = {.arena = c->arena, .loop = c->loop};
  ct_add_to_slice(&slice, ct_carried_arg(c->loop, i));
  CT_EACH_NESTED(op, c->loop->regions[0]) {
    if (ct_in_slice(&slice, op) && op->results.len && ct_result(op)->type->kind == CT_FLOAT)
      return false;
  }
  return true;
}

static ct_role first_choice(const ct_candidate *c, size_t i) {
  if (ct_carries_sum(c->arena, c->loop, i, CT_REASSOC)) return CT_SUM;
  if (ct_carries_delay(c->loop, i)) return CT_DELAY;
  return needs_no_floats(c, i) ? CT_LEADS : CT_TRAILS;
}

// Gives whether a role changed.
static bool lead_if_need_be(ct_candidate *c, size_t i) {
  ct_value *arg = ct_carried_arg(c->loop, i);
  bool must = ct_in_slice(&c->leading, arg) || c->roles[i] == CT_LEADS ||
              (c->roles[i] == CT_TRAILS && !can_trail(c, i));
  if (!must || (c->roles[i] == CT_LEADS && ct_in_slice(&c->leading, arg))) return false;
  c->roles[i] = CT_LEADS;
  ct_add_to_slice(&c->leading, arg);
  return true;
}

bool ct_assign_roles(ct_candidate *c) {
  c->roles = CT_NEW_ARRAY(c->arena, ct_role, c->loop->results.len);
  c->leading = (ct_slice){.arena = c->arena, .loop = c->loop};
  CT_EACH(i, c->loop->results) c->roles[i] = first_choice(c, i);
  for (bool changed = true; changed;) {
    changed = false;
    CT_EACH(i, c->loop->results) changed |= lead_if_need_be(c, i);
  }
  CT_EACH(i, c->loop->results) {
    if (c->roles[i] == CT_TRAILS) follow_chain(c, i, &c->trailing);
  }
  c->has_scalar_parts = c->trailing.len || c->leading.members.len;
  return !c->leading.members.len || ct_can_run_ahead(&c->leading, &c->shapes);
}
