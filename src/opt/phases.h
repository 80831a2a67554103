// phases.h: what the parts of the pass `teams` share.
#ifndef CT_OPT_PHASES_H
#define CT_OPT_PHASES_H

#include "ir/parallel.h"
#include "opt/opt.h"

static inline bool ct_is_barrier(const ct_op *op) {
  return ct_calls(op, CT_TEAM_BARRIER) || ct_calls(op, CT_FIRST);
}

// phases.c
bool ct_holds_barrier(const ct_op *op);  // in its regions
void ct_split_at_barriers(ct_op *team);

// privates.c
// Gives false if the address may be kept somewhere. Otherwise `found` holds all that derive from
// it.
bool ct_follow_address(ct_arena *arena, const ct_block *block, ct_value *address, ct_map *found);
bool ct_uses_any(const ct_op *op, const ct_map *values);  // it, or an op in its regions
// Memory from the heap that lasts to the end of the builder's block.
ct_value *ct_allocate_for_block(ct_builder *b, ct_value *bytes, unsigned align);
void ct_prepare_privates(ct_op *team);

#endif
