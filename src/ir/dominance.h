// dominance.h: which blocks of a function's body lie on every path to which others.
#ifndef CT_IR_DOMINANCE_H
#define CT_IR_DOMINANCE_H

#include "ir/ir.h"

typedef struct {
  ct_block_vec order;  // the reachable blocks, each after those that dominate it
  ct_map nodes;
} ct_dominance;

// Every block of `func` must end in an op whose targets are blocks of `func`.
ct_dominance ct_find_dominance(ct_arena *arena, const ct_func *func);
bool ct_is_reachable(const ct_dominance *dominance, const ct_block *block);
// A block dominates itself. False if either is not reachable.
bool ct_block_dominates(const ct_dominance *dominance, const ct_block *upper,
                        const ct_block *lower);

#endif
