// cfg.h: the order, dominators and natural loops of a function that is made of basic blocks.
#ifndef CT_ANALYSIS_CFG_H
#define CT_ANALYSIS_CFG_H

#include "ir/ir.h"

typedef struct ct_node ct_node;
typedef CT_VEC(ct_node *) ct_node_vec;

struct ct_node {
  ct_block *block;
  size_t order;
  ct_node *successors[2];
  ct_node_vec predecessors;  // one for each edge
  ct_node *dominator;
  ct_node *loop;        // the header of the innermost loop that holds it; itself, for a header
  ct_node *outer_loop;  // for a header: that of the next loop out
};

// The blocks that can be reached, in reverse postorder.
ct_node_vec ct_analyze_cfg(ct_arena *arena, ct_func *func);

bool ct_dominates(const ct_node *a, const ct_node *b);
ct_node *ct_common_dominator(ct_node *a, ct_node *b);
bool ct_in_loop(const ct_node *node, const ct_node *header);

// The values that a branch passes to its target number `which`.
ct_value **ct_edge_values(const ct_op *branch, int which);

#endif
