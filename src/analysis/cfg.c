// cfg.c: a depth-first order, dominators by iteration over it, and loops from back edges.
#include "analysis/cfg.h"

ct_value **ct_edge_values(const ct_op *branch, int which) {
  size_t first = (branch->code == CT_OP_COND_BR) + (which ? branch->targets[0]->args.len : 0);
  return first < branch->operands.len ? &branch->operands.items[first] : NULL;
}

static ct_node *visit(ct_arena *arena, ct_map *seen, ct_node_vec *postorder, ct_block *block) {
  ct_node *node = ct_map_get(seen, (uintptr_t)block);
  if (node) return node;
  node = CT_NEW(arena, ct_node);
  node->block = block;
  ct_map_put(arena, seen, (uintptr_t)block, node);
  for (int i = 1; i >= 0; i--) {
    if (!block->last->targets[i]) continue;
    node->successors[i] = visit(arena, seen, postorder, block->last->targets[i]);
    CT_PUSH(arena, &node->successors[i]->predecessors, node);
  }
  CT_PUSH(arena, postorder, node);
  return node;
}

bool ct_dominates(const ct_node *a, const ct_node *b) {
  while (b->order > a->order) b = b->dominator;
  return a == b;
}

ct_node *ct_common_dominator(ct_node *a, ct_node *b) {
  while (a != b) {
    if (a->order > b->order) a = a->dominator;
    else b = b->dominator;
  }
  return a;
}

static bool refine_dominator(ct_node *node) {
  ct_node *found = NULL;
  CT_EACH(i, node->predecessors) {
    ct_node *from = node->predecessors.items[i];
    if (from->order && !from->dominator) continue;
    found = found ? ct_common_dominator(found, from) : from;
  }
  bool changed = found != node->dominator;
  node->dominator = found;
  return changed;
}

bool ct_in_loop(const ct_node *node, const ct_node *header) {
  const ct_node *loop = node->loop;
  while (loop && loop != header) loop = loop->outer_loop;
  return loop != NULL;
}

// Walks back from a latch. Inner loops were found first, and join as a whole.
static void claim(ct_node *node, ct_node *header) {
  if (ct_in_loop(node, header)) return;
  if (node->loop) {
    node = node->loop;
    while (node->outer_loop) node = node->outer_loop;
    node->outer_loop = header;
  } else {
    node->loop = header;
  }
  CT_EACH(i, node->predecessors) claim(node->predecessors.items[i], header);
}

static void find_loop(ct_node *header) {
  CT_EACH(i, header->predecessors) {
    if (!ct_dominates(header, header->predecessors.items[i])) continue;
    header->loop = header;
    claim(header->predecessors.items[i], header);
  }
}

ct_node_vec ct_analyze_cfg(ct_arena *arena, ct_func *func) {
  ct_map seen = {0};
  ct_node_vec postorder = {0}, nodes = {0};
  visit(arena, &seen, &postorder, func->body);
  CT_EACH(i, postorder) {
    CT_PUSH(arena, &nodes, postorder.items[postorder.len - 1 - i]);
    nodes.items[i]->order = i;
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t i = 1; i < nodes.len; i++) changed |= refine_dominator(nodes.items[i]);
  }
  CT_EACH(i, postorder) find_loop(postorder.items[i]);
  return nodes;
}
