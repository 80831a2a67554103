// plan.h: what the planner decides, and the step that carries it out.
#ifndef CT_AD_PLAN_H
#define CT_AD_PLAN_H

#include "ad/ad.h"

typedef struct {
  ct_value_vec saved, recomputed;
  ct_op *turn;  // null if both sweeps run in one call
} ct_plan;

// A reverse loop that holds its own forward sweep needs no tape for the values of its block.
static inline bool ct_is_own_reverse(const ct_block *block) {
  return block->parent && (block->parent->flags & CT_REFOLDED) && block->parent->reverses;
}

// Gives back, after each iteration of `loop`, what that took from the tape, if anything.
void ct_release_each_iteration(ct_op *loop);

// Builds the tapes, and replaces each RECALL.
void ct_build_tapes(ct_func *func, const ct_plan *plan);

#endif
