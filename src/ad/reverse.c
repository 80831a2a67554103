// reverse.c: build the reverse sweep of a block: its ops backwards, each handing adjoints from its
// results to its operands. A branch becomes the same branch, and a loop a counted loop. What a
// region adds to the adjoints of values from outside leaves it as further results.
#include <stdlib.h>

#include "ad/engine.h"
#include "analysis/loops.h"
#include "ir/bits.h"
#include "ir/parallel.h"

// The active values that `op` uses in its regions but does not define, with their adjoints set
// aside.
typedef struct {
  ct_value_vec values, adjoints;
} outsiders;

static void note_outsiders(const ct_ad *ad, const ct_op *op, const ct_op *user, ct_map *seen,
                           outsiders *found) {
  CT_EACH(i, user->operands) {
    ct_value *v = ct_operand(user, i);
    if (!ct_active(ad, v) || ct_map_get(seen, (uintptr_t)v) || ct_is_inside(op, v)) continue;
    ct_map_put(ad->arena, seen, (uintptr_t)v, v);
    CT_PUSH(ad->arena, &found->values, v);
  }
}

static outsiders set_aside(ct_ad *ad, const ct_op *op, bool with_operands) {
  outsiders found = {0};
  ct_map seen = {0};
  if (with_operands) note_outsiders(ad, op, op, &seen, &found);
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_LIVE(user, inner) note_outsiders(ad, op, user, &seen, &found);
  }
  CT_EACH(i, found.values) {
    CT_EACH_LANE(ad) {
      CT_PUSH(ad->arena, &found.adjoints, *ct_adjoint_slot(ad, found.values.items[i]));
      *ct_adjoint_slot(ad, found.values.items[i]) = NULL;
    }
  }
  return found;
}

// What has been added to them since, by value and then lane.
static ct_value **collect(ct_ad *ad, const outsiders *o) {
  ct_value **added = CT_NEW_ARRAY(ad->arena, ct_value *, o->adjoints.len);
  CT_EACH(i, o->values) {
    CT_EACH_LANE(ad) {
      added[(i * ad->width) + ad->lane] = *ct_adjoint_slot(ad, o->values.items[i]);
      *ct_adjoint_slot(ad, o->values.items[i]) = NULL;
    }
  }
  return added;
}

static void join_arms(ct_ad *ad, ct_builder *b, ct_op *back, outsiders o, ct_value **added[2]) {
  ct_builder ahead = ct_builder_before(back);
  CT_EACH(i, o.adjoints) {
    const ct_value *v = o.values.items[i / ad->width];
    ct_value *total = added[0][i] || added[1][i] ? ct_add_result(back, v->type) : NULL;
    for (int arm = 0; total && arm < 2; arm++)
      ct_add_operand(back->regions[arm]->last,
                     added[arm][i] ? added[arm][i] : ct_zero(&ahead, v->type));
    ad->lane = (unsigned)(i % ad->width);
    *ct_adjoint_slot(ad, v) = ct_sum(ad, b, v, o.adjoints.items[i], total);
  }
}

static void reverse_if(ct_ad *ad, ct_builder *b, ct_op *op) {
  outsiders o = set_aside(ad, op, false);
  bool has_choice = !ct_is_dead_end(op->regions[0]) && !ct_is_dead_end(op->regions[1]);
  ct_op *back = ct_if(b, has_choice ? ct_recalled(ad, b, ct_operand(op, 0))
                                    : ct_consti(b, &ct_i1, ct_is_dead_end(op->regions[1])));
  back->reverses = op;
  ct_value **added[2];
  for (int arm = 0; arm < 2; arm++) {
    ct_builder inside = ct_builder_in(back->regions[arm], b);
    for (size_t i = 0; i < op->results.len && !ct_is_dead_end(op->regions[arm]); i++) {
      if (!ct_active(ad, op->results.items[i])) continue;
      CT_EACH_LANE(ad)
        ct_add_adjoint(ad, &inside, *ct_yielded(op->regions[arm], i),
                       *ct_adjoint_slot(ad, op->results.items[i]));
    }
    ct_reverse_block(ad, &inside, op->regions[arm]);
    ct_build(&inside, CT_OP_YIELD, 0, NULL);
    added[arm] = collect(ad, &o);
  }
  join_arms(ad, b, back, o, added);
}

static ct_value *trip_count(ct_op *loop) {
  if (loop->code == CT_OP_FOR) return ct_operand(loop, 1);
  ct_builder ahead = ct_builder_before(loop), inside = ct_builder_before(loop->regions[0]->last);
  ct_value *done = ct_carry(loop, ct_index(&ahead, 0));
  ct_add_operand(loop->regions[0]->last, ct_binary_imm(&inside, CT_OP_ADDI, done, 1));
  return loop->results.items[loop->results.len - 1];
}

static bool has_own_element(const ct_op *loop, const ct_op *store) {
  ct_affine address;
  if (store->code != CT_OP_STORE || !ct_affine_form(loop, ct_operand(store, 1), &address))
    return false;
  return llabs(address.stride) >= ct_accessed_type(store)->size;
}

// Whether the iterations of an innermost loop meet in memory only where they read.
static bool has_independent_iterations(const ct_ad *ad, const ct_op *loop) {
  const ct_op_vec *ops = ct_map_get(&ad->originals, (uintptr_t)loop->regions[0]);
  if (loop->code != CT_OP_FOR) return false;
  CT_EACH(i, *ops) {
    const ct_op *op = ops->items[i];
    if (op->regions[0] && (ct_effects(op) & ~(unsigned)CT_TRAPS)) return false;
    if (!(ct_own_effects(op) & CT_WRITES) || (op->flags & CT_ERRNO)) continue;
    if (!op->group || !has_own_element(loop, op)) return false;
    CT_EACH(k, *ops) {
      const ct_op *other = ops->items[k];
      if (other->group == op->group &&
          ct_operand(other, other->operands.len - 1) != ct_operand(op, 1))
        return false;
    }
  }
  return true;
}

// Carries the adjoints of the loop's own values round `back`, and gives their next values.
static ct_value_vec reverse_iteration(ct_ad *ad, ct_builder *inside, ct_op *loop, ct_op *back) {
  ct_builder ahead = ct_builder_before(back);
  ct_value_vec next = {0};
  CT_EACH(i, loop->results) {
    if (!ct_carries_adjoint(ad, loop, i)) continue;
    CT_EACH_LANE(ad) {
      ct_value *arg = ct_carry(back, ct_adjoint_or_zero(ad, &ahead, loop->results.items[i]));
      ct_add_adjoint(ad, inside, *ct_yielded(loop->regions[0], i), arg);
    }
  }
  ct_reverse_block(ad, inside, loop->regions[0]);
  CT_EACH(i, loop->results) {
    if (!ct_carries_adjoint(ad, loop, i)) continue;
    CT_EACH_LANE(ad)
      CT_PUSH(ad->arena, &next, ct_adjoint_or_zero(ad, inside, ct_carried_arg(loop, i)));
  }
  return next;
}

static void reverse_loop(ct_ad *ad, ct_builder *b, ct_op *loop) {
  outsiders o = set_aside(ad, loop, false);
  ct_op *back = ct_for(b, ct_recalled(ad, b, trip_count(loop)));
  back->reverses = loop;
  back->flags |= loop->flags & (CT_THREADED | CT_TEAM);
  ct_builder ahead = ct_builder_before(back), inside = ct_builder_in(back->regions[0], b);
  ct_value_vec next = reverse_iteration(ad, &inside, loop, back);
  bool is_unordered = has_independent_iterations(ad, loop);
  CT_EACH(i, next) is_unordered &= next.items[i] == ct_carried_arg(back, i);
  if (is_unordered) back->flags |= CT_ANY_ORDER;
  if (loop->flags & CT_TEAM) back->bits = loop->bits == is_unordered;
  ct_value **added = collect(ad, &o);
  CT_EACH(i, o.adjoints) {
    const ct_value *v = o.values.items[i / ad->width];
    ad->lane = (unsigned)(i % ad->width);
    *ct_adjoint_slot(ad, v) = o.adjoints.items[i];
    if (!added[i]) continue;
    ct_value *so_far = ct_carry(back, ct_adjoint_or_zero(ad, &ahead, v));
    CT_PUSH(ad->arena, &next, ct_sum(ad, &inside, v, so_far, added[i]));
    *ct_adjoint_slot(ad, v) = back->results.items[back->results.len - 1];
  }
  ct_build(&inside, CT_OP_YIELD, next.len, next.items);
  size_t position = 0;
  CT_EACH(i, loop->results) {
    if (!ct_carries_adjoint(ad, loop, i)) continue;
    CT_EACH_LANE(ad)
      ct_add_adjoint(ad, b, *ct_carried_init(loop, i), back->results.items[position++]);
  }
  if (loop->flags & CT_REFOLDED) ct_refold(ad, loop, back);
}

static void reverse_call(ct_ad *ad, ct_builder *b, const ct_op *call, const ct_derived *callee) {
  ct_value_vec operands = {0};
  CT_PUSH(ad->arena, &operands, ct_recalled(ad, b, call->results.items[call->results.len - 1]));
  if (!ad->is_nested) ct_call_runtime(b, "cotan_tape_prefetch", NULL, 1, operands.items);
  CT_EACH(i, callee->returned) {
    if (!ct_active(ad, callee->returned.items[i])) continue;
    CT_EACH_LANE(ad)
      CT_PUSH(ad->arena, &operands, ct_adjoint_or_zero(ad, b, call->results.items[i]));
  }
  ct_value **adjoint = ct_call(b, callee->reverse, operands.len, operands.items)->results.items;
  CT_EACH(i, callee->args) {
    if (!ct_active(ad, callee->args.items[i])) continue;
    CT_EACH_LANE(ad) ct_add_adjoint(ad, b, ct_operand(call, i), *adjoint++);
  }
}

static void reverse_pure(ct_ad *ad, ct_builder *b, const ct_op *op) {
  ct_value *adjoint = *ct_adjoint_slot(ad, ct_result(op));
  if (!adjoint) return;
  if (ct_bit_role_of(op)) {
    ct_reverse_bits(ad, b, op);
    return;
  }
  CT_EACH(i, op->operands) {
    if (!ct_active(ad, ct_operand(op, i))) continue;
    ct_value *part = NULL;
    if (op->code == CT_OP_SELECT) {
      ct_value *condition = ct_recalled(ad, b, ct_operand(op, 0)),
               *zero = ct_zero(b, adjoint->type);
      part = ct_select(b, condition, i == 1 ? adjoint : zero, i == 1 ? zero : adjoint);
    } else if (ct_flows_to_result(op, i)) {
      part = ct_apply_partial(ad, b, op, i, adjoint);
    }
    ct_add_adjoint(ad, b, ct_operand(op, i), part);
  }
}

static void reverse_lane(ct_ad *ad, ct_builder *b, const ct_op *op) {
  ct_form form = ct_ops[op->code].form;
  if (form == CT_FORM_LOAD || form == CT_FORM_STORE) ct_reverse_access(ad, b, op);
  else if (form == CT_FORM_COPY || form == CT_FORM_FILL) ct_reverse_copy(ad, b, op);
  else if (op->results.len == 1 && ct_active(ad, ct_result(op))) reverse_pure(ad, b, op);
}

// The arm of an `if` on `*test` in which alone `adjoint` may differ from zero, or -1.
static int live_arm(const ct_value *adjoint, ct_value **test) {
  if (!ct_is(adjoint, CT_OP_SELECT)) return -1;
  *test = ct_operand(adjoint->op, 0);
  if (ct_is_float(ct_operand(adjoint->op, 2), 0)) return 0;
  return ct_is_float(ct_operand(adjoint->op, 1), 0) ? 1 : -1;
}

static bool only_computes(const ct_op *op) {
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_LIVE(nested, inner) {
      if ((ct_own_effects(nested) & (CT_WRITES | CT_ALLOCATES)) && !(nested->flags & CT_ERRNO))
        return false;
    }
  }
  return true;
}

// Loops that only compute a value need no reverse sweep where a select dropped that value, as in
// the search for a nearest point.
static int chosen_arm(ct_ad *ad, const ct_op *op, ct_value **test) {
  if (!ct_is_loop(op) && !ct_has_loop(op->regions[0]) && !ct_has_loop(op->regions[1])) return -1;
  const ct_value *sole = NULL;
  CT_EACH(i, op->results) {
    if (!ct_active(ad, op->results.items[i])) continue;
    CT_EACH_LANE(ad) {
      const ct_value *adjoint = *ct_adjoint_slot(ad, op->results.items[i]);
      if (adjoint && sole) return -1;
      if (adjoint) sole = adjoint;
    }
  }
  return sole && only_computes(op) ? live_arm(sole, test) : -1;
}

static void reverse_regions(ct_ad *ad, ct_builder *b, ct_op *op) {
  if (op->code == CT_OP_IF) reverse_if(ad, b, op);
  else if (ct_replay_of(ad, op)) ct_reverse_replay(ad, b, ct_replay_of(ad, op));
  else reverse_loop(ad, b, op);
}

static void reverse_if_chosen(ct_ad *ad, ct_builder *b, ct_op *op) {
  ct_value *test = NULL;
  int chosen = chosen_arm(ad, op, &test);
  if (chosen < 0) {
    reverse_regions(ad, b, op);
    return;
  }
  outsiders o = set_aside(ad, op, true);
  ct_op *guard = ct_if(b, test);
  ct_value **added[2];
  for (int arm = 0; arm < 2; arm++) {
    ct_builder inside = ct_builder_in(guard->regions[arm], b);
    CT_EACH(i, op->results) {
      if (arm != chosen || !ct_active(ad, op->results.items[i])) continue;
      CT_EACH_LANE(ad) {
        ct_value **adjoint = ct_adjoint_slot(ad, op->results.items[i]);
        if (*adjoint) *adjoint = ct_operand((*adjoint)->op, 1 + (size_t)arm);
      }
    }
    if (arm == chosen) reverse_regions(ad, &inside, op);
    ct_build(&inside, CT_OP_YIELD, 0, NULL);
    added[arm] = collect(ad, &o);
  }
  join_arms(ad, b, guard, o, added);
}

static void reverse_op(ct_ad *ad, ct_builder *b, ct_op *op) {
  b->loc = op->loc;
  if (op->regions[0]) reverse_if_chosen(ad, b, op);
  else if (ct_has_rule(op)) ct_reverse_rule(ad, b, op);
  else if (ct_calls(op, CT_AWAITS)) ct_reverse_await(b, op);
  else if (ct_calls(op, CT_EVENT)) ct_reverse_message(ad, b, op);
  else if (ct_derived_callee(ad, op)) reverse_call(ad, b, op, ct_derived_callee(ad, op));
  else
    CT_EACH_LANE(ad) reverse_lane(ad, b, op);
  if (ct_map_get(&ad->undone, (uintptr_t)op)) ct_undo_write(ad, b, op);
}

void ct_reverse_block(ct_ad *ad, ct_builder *b, ct_block *block) {
  const ct_op_vec *ops = ct_map_get(&ad->originals, (uintptr_t)block);
  for (size_t i = ops ? ops->len : 0; i-- > 0;) reverse_op(ad, b, ops->items[i]);
}
