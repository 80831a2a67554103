// refold.c: the rule for a loop that terms.c chose.
// Its body moves into its reverse loop, ahead of the body's own reverse sweep, so the tape of an
// iteration lasts no longer than that. A copy stays behind for the loop's results and effects, and
// whatever of it nothing needs is erased later.
#include "ad/engine.h"
#include "analysis/sums.h"

static bool has_plain_accesses(const ct_block *block) {
  CT_EACH_NESTED(op, block) {
    bool is_plain = op->code == CT_OP_LOAD || op->code == CT_OP_STORE || op->code == CT_OP_MEMSET;
    if (is_plain ? !op->group : (ct_own_effects(op) & CT_READS) && !ct_is_dead_end(op->block))
      return false;
  }
  return true;
}

// The copy's own memory gets groups of its own, so that its writes can go when its loads do.
void ct_isolate_iterations(const ct_ad *ad, ct_op *loop) {
  ct_block *body = loop->regions[0];
  ct_map fresh = {0};
  if (!has_plain_accesses(body)) return;
  CT_EACH_NESTED(op, body) {
    if (!ct_written_address(op) || (op->flags & CT_ONCE) || ct_map_get(&fresh, op->group)) continue;
    unsigned *group = CT_NEW(ad->arena, unsigned);
    *group = ++ad->module->group_count;
    ct_map_put(ad->arena, &fresh, op->group, group);
  }
  CT_EACH_NESTED(op, body) {
    const unsigned *group = op->group ? ct_map_get(&fresh, op->group) : NULL;
    if (group) op->group = *group;
    if (group && ct_written_address(op)) op->flags |= CT_PRIVATE;
  }
}

static void leave_copy(const ct_ad *ad, ct_op *loop, ct_block *to, ct_op *before) {
  ct_block *body = loop->regions[0];
  ct_mapping copies = {.arena = ad->arena};
  ct_builder b = ct_builder_before(body->first);
  for (ct_op *op = body->first, *next; op != body->last; op = next) {
    b.before = next = op->next;
    ct_clone(&b, op, &copies);
    ct_move(op, to, before);
  }
  CT_EACH(i, body->last->operands)
    body->last->operands.items[i] = ct_mapped(&copies, ct_operand(body->last, i));
  CT_EACH_NESTED(op, body) {
    if (op->flags & CT_UNDO) ct_erase(op);
  }
}

// The first run had the effects, and passed the tests that would have ended the program.
static void silence(const ct_ad *ad, ct_builder *top, ct_op *op, ct_mapping *recalled) {
  op->flags &= ~(unsigned)CT_ERRNO;
  ct_relax_op(ad, op, CT_FOR_DECISION);
  if (op->code == CT_OP_IF && ct_is_dead_end(op->regions[0]) != ct_is_dead_end(op->regions[1]))
    op->operands.items[0] = ct_consti(top, &ct_i1, ct_is_dead_end(op->regions[1]));
  CT_EACH(i, op->operands) {
    ct_value *v = ct_operand(op, i);
    if (ct_encloses(top->block, ct_block_of(v))) continue;
    if (ct_mapped(recalled, v) == v) ct_map_value(recalled, v, ct_recalled(ad, top, v));
    op->operands.items[i] = ct_mapped(recalled, v);
  }
  if (op->flags & CT_ONCE) ct_erase(op);
}

static bool carries_only_sums(const ct_ad *ad, const ct_op *loop) {
  CT_EACH(i, loop->results) {
    if (!ct_is_sum(ad->arena, loop, i, &(ct_op_vec){0})) return false;
  }
  return true;
}

void ct_refold(const ct_ad *ad, ct_op *loop, ct_op *back) {
  ct_block *body = back->regions[0];
  ct_op *reverse_sweep = body->first;
  leave_copy(ad, loop, body, reverse_sweep);
  ct_isolate_iterations(ad, loop);
  ct_builder top = ct_builder_before(body->first);
  ct_mapping recalled = {.arena = ad->arena};
  ct_op *anchor = ct_index(&top, 0)->op;  // stays, whichever ops go
  for (ct_op *op = top.before; op != reverse_sweep; op = ct_walk_next(body, op)) {
    top.before = anchor;
    silence(ad, &top, op, &recalled);
  }
  back->flags |= loop->flags & (CT_REFOLDED | CT_INDEPENDENT);
  if (back->flags & CT_INDEPENDENT) back->flags |= CT_ANY_ORDER;
  if (!carries_only_sums(ad, loop)) loop->flags &= ~(unsigned)CT_INDEPENDENT;
}
