// relax.c: take the liberties that are allowed where only the derivative depends on a value: sums
// may be reordered, and math may be vectorized. Take them away from decisions that are made twice.
#include "ad/engine.h"
#include "analysis/sums.h"

static void relax_sums(const ct_ad *ad, const ct_op *loop, ct_need exact) {
  CT_EACH(i, loop->results) {
    ct_op_vec additions = {0};
    if (ct_need_of(ad->demand, ct_carried_arg(loop, i)) >= exact ||
        ct_need_of(ad->demand, loop->results.items[i]) >= exact)
      continue;
    if (!ct_is_sum(ad->arena, loop, i, &additions)) continue;
    CT_EACH(k, additions) additions.items[k]->flags |= CT_REASSOC | CT_NSZ | CT_CONTRACT;
  }
}

void ct_relax_op(const ct_ad *ad, ct_op *op, ct_need exact) {
  if (ad->module->options.strict) return;
  if (ct_is_loop(op)) relax_sums(ad, op, exact);
  if (ct_ops[op->code].libm && op->code != CT_OP_SQRT &&
      ct_need_of(ad->demand, ct_result(op)) < exact)
    op->flags |= CT_AFN;
}

// Another copy of the code must take the same branches, however LLVM optimizes each.
static void pin_decisions(const ct_ad *ad, const ct_block *block, ct_map *seen) {
  if (ct_map_get(seen, (uintptr_t)block)) return;
  ct_map_put(ad->arena, seen, (uintptr_t)block, seen);
  CT_EACH_LIVE(op, block) {
    if (ct_enters(op)) pin_decisions(ad, op->symbol->body, seen);
    if (op->results.len && ct_need_of(ad->demand, ct_result(op)) == CT_FOR_DECISION)
      op->flags &= ~(unsigned)(CT_REASSOC | CT_ARCP | CT_CONTRACT | CT_AFN);
  }
}

void ct_relax(const ct_ad *ad) {
  const ct_memory *m = &ad->memory;
  ct_map pinned = {0};
  CT_EACH(i, m->stretches) pin_decisions(ad, m->stretches.items[i]->body, &pinned);
  CT_EACH(i, m->funcs) {
    CT_EACH_LIVE(op, m->funcs.items[i]->body) {
      if (op->flags & CT_REFOLDED) pin_decisions(ad, op->regions[0], &pinned);
      ct_relax_op(ad, op, CT_FOR_CALLER);
    }
  }
}
