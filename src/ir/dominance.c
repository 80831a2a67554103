// dominance.c: dominators by the Semi-NCA method, without recursion.
// Each subtree of the dominator tree then gets an interval, so a query is two comparisons.
#include "ir/dominance.h"

typedef struct node node;
typedef CT_VEC(node *) node_vec;

struct node {
  size_t number;   // in depth-first preorder
  size_t semi;     // the number of its semidominator
  size_t lowest;   // the least `semi` on the way up to `ancestor`
  node *ancestor;  // in the depth-first tree, with paths compressed
  node *idom;
  node_vec predecessors;
  size_t start, size, used;  // its interval, and how much of that is handed out
};

typedef struct {
  node *from;
  ct_block *to;
} edge;

static node *node_of(const ct_dominance *dominance, const ct_block *block) {
  return ct_map_get(&dominance->nodes, (uintptr_t)block);
}

static void search(ct_arena *arena, ct_dominance *dominance, ct_block *entry, node_vec *nodes) {
  CT_VEC(edge) stack = {0};
  CT_PUSH(arena, &stack, (edge){NULL, entry});
  while (stack.len) {
    edge e = stack.items[--stack.len];
    node *n = node_of(dominance, e.to);
    if (!n) {
      n = CT_NEW(arena, node);
      n->number = n->semi = n->lowest = nodes->len;
      n->ancestor = n->idom = e.from;
      ct_map_put(arena, &dominance->nodes, (uintptr_t)e.to, n);
      CT_PUSH(arena, nodes, n);
      CT_PUSH(arena, &dominance->order, e.to);
      for (int i = 1; i >= 0; i--)
        if (e.to->last->targets[i]) CT_PUSH(arena, &stack, (edge){n, e.to->last->targets[i]});
    }
    if (e.from) CT_PUSH(arena, &n->predecessors, e.from);
  }
}

// The least semidominator among the ancestors of `n` that are numbered above `limit`.
static size_t lowest_above(ct_arena *arena, node_vec *path, node *n, size_t limit) {
  if (n->number <= limit) return n->number;
  for (node *up = n; up->ancestor->number > limit; up = up->ancestor) CT_PUSH(arena, path, up);
  while (path->len) {
    node *down = path->items[--path->len];
    if (down->ancestor->lowest < down->lowest) down->lowest = down->ancestor->lowest;
    down->ancestor = down->ancestor->ancestor;
  }
  return n->lowest;
}

static void find_idoms(ct_arena *arena, const node_vec *nodes) {
  node_vec path = {0};
  for (size_t i = nodes->len; i-- > 1;) {
    node *n = nodes->items[i];
    CT_EACH(k, n->predecessors) {
      size_t semi = lowest_above(arena, &path, n->predecessors.items[k], i);
      if (semi < n->semi) n->semi = n->lowest = semi;
    }
  }
  for (size_t i = 1; i < nodes->len; i++) {
    node *n = nodes->items[i];
    while (n->idom->number > n->semi) n->idom = n->idom->idom;
  }
}

static void give_intervals(const node_vec *nodes) {
  for (size_t i = nodes->len; i--;) {
    node *n = nodes->items[i];
    n->size++;
    if (n->idom) n->idom->size += n->size;
  }
  for (size_t i = 1; i < nodes->len; i++) {
    node *n = nodes->items[i];
    n->start = n->idom->start + 1 + n->idom->used;
    n->idom->used += n->size;
  }
}

ct_dominance ct_find_dominance(ct_arena *arena, const ct_func *func) {
  ct_dominance dominance = {0};
  node_vec nodes = {0};
  search(arena, &dominance, func->body, &nodes);
  find_idoms(arena, &nodes);
  give_intervals(&nodes);
  return dominance;
}

bool ct_is_reachable(const ct_dominance *dominance, const ct_block *block) {
  return node_of(dominance, block) != NULL;
}

bool ct_block_dominates(const ct_dominance *dominance, const ct_block *upper,
                        const ct_block *lower) {
  const node *a = node_of(dominance, upper), *b = node_of(dominance, lower);
  return a && b && a->start <= b->start && b->start < a->start + a->size;
}
