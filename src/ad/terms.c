// terms.c: choose the loops whose iterations are reversed one by one, each right after a second
// run.
//
// Their derivatives meet only in sums. What they read from outside is still there when the reverse
// sweep comes by, and what they write there they never read. A buffer that each iteration fills
// before reading it is first made the iteration's own. refold.c has the rule for such a loop.
#include <stdlib.h>

#include "ad/engine.h"
#include "analysis/loops.h"
#include "analysis/sums.h"
#include "ir/parallel.h"

enum { FEWEST_TERMS = 8, FEWEST_FLAT_TERMS = 256 };

typedef struct {
  ct_ad *ad;
  ct_op *loop;
  ct_footprint footprint;
  ct_op_vec scratch, outputs;
  ct_op_vec overwritten;  // loads whose memory is written after the loop
} candidate;

static bool has_only_sums(const ct_ad *ad, const ct_op *loop) {
  CT_EACH(i, loop->results) {
    if (ct_carries_adjoint(ad, loop, i) && !ct_is_sum(ad->arena, loop, i, &(ct_op_vec){0}))
      return false;
  }
  return true;
}

static bool points_into(const ct_memory *m, const ct_value *v, const ct_region *region) {
  return v && v->type == &ct_ptr && ct_region_of(m, v) == region;
}

// By memory that is written; the bytes of an integer value are a region too.
static bool is_pointed_at(const ct_memory *m, const ct_region *region) {
  bool *is_memory = CT_NEW_ARRAY(m->arena, bool, m->regions.len);
  CT_EACH(f, m->funcs) {
    CT_EACH_LIVE(op, m->funcs.items[f]->body) {
      const ct_value *to = ct_written_address(op);
      if (to && ct_region_of(m, to)) is_memory[ct_region_of(m, to)->index] = true;
    }
  }
  CT_EACH(i, m->regions) {
    if (!is_memory[i]) continue;
    CT_EACH(k, m->regions.items[i]->slots) {
      const ct_region *target = m->regions.items[i]->slots.items[k].target.region;
      while (target && target->merged) target = target->merged;
      if (target == region) return true;
    }
  }
  return false;
}

static bool is_within(const ct_op *op, const ct_op *loop) {
  return ct_encloses(loop->regions[0], op->block);
}

// Inside the loop its addresses only lead to accesses, and outside nothing reads it.
static bool may_use(const candidate *c, const ct_op *op, ct_value *pointer,
                    const ct_op *allocation) {
  bool is_address = pointer == ct_read_address(op) || pointer == ct_written_address(op);
  if (is_within(op, c->loop))
    return (is_address || op->code == CT_OP_OFFSET) && ct_allocation_of(pointer) == allocation &&
           ct_is_start(&c->ad->memory, ct_base_of(pointer));
  return op != c->loop && pointer != ct_read_address(op) && op->code != CT_OP_CALL &&
         op->code != CT_OP_FOREIGN;
}

static bool can_be_private(const candidate *c, const ct_op *allocation) {
  const ct_memory *m = &c->ad->memory;
  const ct_region *region = ct_region_of(m, ct_result(allocation));
  if ((region->facts & (CT_VISIBLE | CT_REACHABLE)) || !ct_is_scratch(&c->footprint, allocation) ||
      is_pointed_at(m, region))
    return false;
  CT_EACH(f, m->funcs) {
    CT_EACH_LIVE(op, m->funcs.items[f]->body) {
      CT_EACH(i, op->operands) {
        if (points_into(m, ct_operand(op, i), region) &&
            !may_use(c, op, ct_operand(op, i), allocation))
          return false;
      }
    }
  }
  return true;
}

static bool is_private(const candidate *c, const ct_value *pointer) {
  const ct_memory *m = &c->ad->memory;
  CT_EACH(i, c->scratch) {
    if (points_into(m, pointer, ct_region_of(m, ct_result(c->scratch.items[i])))) return true;
  }
  return !(ct_marks_of(&c->footprint, pointer) & CT_IS_OUTER) &&
         !(ct_facts_of(m, pointer) & (CT_VISIBLE | CT_REACHABLE));
}

static bool note_write(candidate *c, ct_op *write) {
  ct_value *to = ct_written_address(write);
  if (is_private(c, to)) return true;
  ct_op *allocation = ct_allocation_of(to);
  if (allocation && !is_within(allocation, c->loop) && is_within(write, c->loop) &&
      can_be_private(c, allocation)) {
    CT_PUSH(c->ad->arena, &c->scratch, allocation);
    return true;
  }
  CT_PUSH(c->ad->arena, &c->outputs, write);
  if (ct_map_get(&c->ad->undone, (uintptr_t)write)) return false;  // that would need its tape
  if (write->code != CT_OP_STORE || !is_within(write, c->loop)) return false;
  return ct_accessed_type(write)->kind == CT_FLOAT || !(ct_facts(c->ad, to) & CT_SHADOWED);
}

static bool is_in_teams_alone(const ct_op *op) {
  for (const ct_block *block = op->block; block->parent; block = ct_outer(block))
    if (ct_is_loop(block->parent) && !(block->parent->flags & CT_TEAM)) return false;
  return true;
}

static bool can_run_again(candidate *c) {
  if (!ct_find_footprint(&c->ad->memory, c->loop, &c->footprint) || c->footprint.has_messages)
    return false;
  bool is_in_root = c->loop->block->func == c->ad->memory.funcs.items[0];
  bool is_outermost = is_in_root && !ct_is_in_loop(c->loop);
  if (c->footprint.callees.len && !(is_in_root && is_in_teams_alone(c->loop))) return false;
  ct_op_vec accesses = c->footprint.accesses;
  CT_EACH(i, accesses) {
    if (ct_written_address(accesses.items[i]) && !note_write(c, accesses.items[i])) return false;
  }
  CT_EACH(i, accesses) {
    const ct_value *from = ct_read_address(accesses.items[i]);
    if (!from || (accesses.items[i]->flags & CT_STABLE) || is_private(c, from)) continue;
    if (!is_outermost || !(accesses.items[i]->flags & CT_RESTORABLE) ||
        !is_within(accesses.items[i], c->loop))
      return false;
    CT_PUSH(c->ad->arena, &c->overwritten, accesses.items[i]);
  }
  return true;
}

static bool has_state(const ct_ad *ad, const ct_op *loop) {
  CT_EACH(i, loop->results) {
    const ct_value *arg = ct_carried_arg(loop, i);
    if (arg->type->kind == CT_FLOAT && ct_need_of(ad->demand, arg) &&
        !ct_is_sum(ad->arena, loop, i, &(ct_op_vec){0}))
      return true;
  }
  return false;
}

// Whether an iteration would tape more than a few numbers.
static bool has_large_tape(const candidate *c) {
  if (c->scratch.len || c->footprint.lifetimes.len || c->footprint.callees.len) return true;
  CT_EACH_LIVE(op, c->loop->regions[0]) {
    if (ct_is_loop(op) && has_state(c->ad, op)) return true;
    const ct_op *home = op;
    while (!ct_is_loop(home->block->parent)) home = home->block->parent;
    if (home->block->parent != c->loop && ct_is_slow(op) && ct_active(c->ad, ct_result(op)))
      return true;
  }
  return false;
}

static bool is_worth_it(const candidate *c) {
  int64_t count = INT64_MAX;
  ct_int_value(ct_operand(c->loop, 1), &count);
  if (has_large_tape(c)) return count >= FEWEST_TERMS;
  if (count < (ct_has_loop(c->loop->regions[0]) ? FEWEST_TERMS : FEWEST_FLAT_TERMS)) return false;
  return !c->outputs.len && !ct_needs_sums(c->ad, c->loop);  // the first run falls away
}

bool ct_needs_sums(const ct_ad *ad, const ct_op *loop) {
  CT_EACH(i, loop->results) {
    if (ct_active(ad, loop->results.items[i]) && ct_need_of(ad->demand, loop->results.items[i]))
      return true;
  }
  return false;
}

static bool is_active_loop(const ct_ad *ad, const ct_op *loop) {
  CT_EACH_LIVE(op, loop->regions[0]) {
    if (op->results.len && ct_active(ad, ct_result(op))) return true;
  }
  return false;
}

// An address in the old object, as one in the new, for `user`.
static ct_value *moved(ct_builder *b, const ct_value *pointer, ct_value *object) {
  if (!ct_is(pointer, CT_OP_OFFSET)) return object;
  ct_value *base = moved(b, ct_operand(pointer->op, 0), object);
  return ct_compute(b, CT_OP_OFFSET, &ct_ptr, pointer->op->imm, pointer->op->flags,
                    CT_VALUES(base, ct_operand(pointer->op, 1)));
}

static void make_private(const candidate *c, const ct_op *allocation) {
  const ct_memory *m = &c->ad->memory;
  ct_block *body = c->loop->regions[0];
  ct_builder top = ct_builder_before(body->first);
  ct_value *object =
      ct_reserve(&top, CT_OP_TAPE_ALLOC, ct_in_scope(ct_size_of(allocation), c->loop->block),
                 allocation->align);
  CT_EACH_LIVE(op, body) {
    CT_EACH(i, op->operands) {
      const ct_value *v = ct_operand(op, i);
      if (!points_into(m, v, ct_region_of(m, ct_result(allocation))) ||
          (ct_is(v, CT_OP_OFFSET) && ct_is_inside(c->loop, v)))
        continue;
      ct_builder b = ct_builder_before(op);
      op->operands.items[i] = moved(&b, v, object);
    }
  }
}

// Two stores that might meet must be reversed in order.
static bool has_own_elements(const candidate *c) {
  ct_affine first, address;
  CT_EACH(i, c->outputs) {
    const ct_op *store = c->outputs.items[i];
    if (!ct_affine_form(c->loop, ct_operand(store, 1), &address)) return false;
    if (!i) first = address;
    if (!ct_same_terms(&first, &address) || address.stride != first.stride ||
        address.offset < first.offset)
      return false;
    if (address.offset - first.offset + ct_accessed_type(store)->size > llabs(address.stride))
      return false;
  }
  return true;
}

typedef CT_VEC(candidate) candidate_vec;

static void search(ct_ad *ad, ct_block *block, candidate_vec *found) {
  if (ct_is_dead_end(block)) return;
  CT_EACH_OP(op, block) {
    candidate c = {.ad = ad, .loop = op};
    if (op->code == CT_OP_FOR && !(op->flags & CT_TEAM) && is_active_loop(ad, op) &&
        has_only_sums(ad, op) && can_run_again(&c) && is_worth_it(&c)) {
      CT_PUSH(ad->arena, found, c);
      continue;
    }
    CT_EACH_BLOCK(inner, op) search(ad, inner, found);
  }
}

bool ct_choose_terms(ct_ad *ad) {
  candidate_vec found = {0};
  CT_EACH(i, ad->memory.funcs) search(ad, ad->memory.funcs.items[i]->body, &found);
  CT_EACH(i, found) {
    const candidate *c = &found.items[i];
    ct_threat_vec threats = c->overwritten.len
                                ? ct_later_writes(&ad->memory, c->loop, c->overwritten)
                                : (ct_threat_vec){0};
    CT_EACH(k, threats) ct_force_undo(ad, threats.items[k].write);
  }
  bool changed = false;
  CT_EACH(i, found) {
    const candidate *c = &found.items[i];
    c->loop->flags |=
        CT_REFOLDED | (has_own_elements(c) && !c->footprint.callees.len && !c->footprint.prints.len
                           ? CT_INDEPENDENT
                           : 0);
    CT_EACH(k, c->footprint.prints) c->footprint.prints.items[k]->flags |= CT_ONCE;
    CT_EACH(k, c->outputs) c->outputs.items[k]->flags |= CT_ONCE;
    CT_EACH(k, c->scratch) make_private(c, c->scratch.items[k]);
    changed |= c->scratch.len > 0;
  }
  return changed;
}
