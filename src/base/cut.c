// cut.c: maximum flow by shortest augmenting paths, all those of one length at a time (Dinic).
#include "base/cut.h"

#include <string.h>

typedef struct {
  size_t to, next;  // edges are numbered from 2, and the reverse of edge e is e ^ 1
  double room;
} edge;

struct ct_network {
  ct_arena *arena;
  size_t node_count;
  size_t *first, *current, *level, *queue;  // a level of 0 means not reached
  CT_VEC(edge) edges;
};

ct_network *ct_new_network(ct_arena *arena, size_t node_count) {
  ct_network *n = CT_NEW(arena, ct_network);
  *n = (ct_network){.arena = arena,
                    .node_count = node_count,
                    .first = CT_NEW_ARRAY(arena, size_t, 4 * node_count)};
  n->current = n->first + node_count;
  n->level = n->current + node_count;
  n->queue = n->level + node_count;
  CT_RESERVE(arena, &n->edges, 4 * node_count);
  n->edges.len = 2;
  return n;
}

void ct_connect(ct_network *n, size_t from, size_t to, double capacity) {
  CT_PUSH(n->arena, &n->edges, (edge){to, n->first[from], capacity});
  n->first[from] = n->edges.len - 1;
  CT_PUSH(n->arena, &n->edges, (edge){from, n->first[to], 0});
  n->first[to] = n->edges.len - 1;
}

static bool find_levels(ct_network *n) {
  memset(n->level, 0, n->node_count * sizeof *n->level);
  size_t count = 1;
  n->queue[0] = CT_SOURCE;
  n->level[CT_SOURCE] = 1;
  for (size_t i = 0; i < count; i++) {
    for (size_t e = n->first[n->queue[i]]; e; e = n->edges.items[e].next) {
      const edge *out = &n->edges.items[e];
      if (out->room <= 0 || n->level[out->to]) continue;
      n->level[out->to] = n->level[n->queue[i]] + 1;
      n->queue[count++] = out->to;
    }
  }
  return n->level[CT_SINK] != 0;
}

static double push(ct_network *n, size_t node, double amount) {
  if (node == CT_SINK) return amount;
  for (size_t *e = &n->current[node]; *e; *e = n->edges.items[*e].next) {
    edge *out = &n->edges.items[*e];
    if (out->room <= 0 || n->level[out->to] != n->level[node] + 1) continue;
    double sent = push(n, out->to, amount < out->room ? amount : out->room);
    if (sent <= 0) continue;
    out->room -= sent;
    n->edges.items[*e ^ 1].room += sent;
    return sent;
  }
  return 0;
}

double ct_cut(ct_network *n) {
  double total = 0;
  while (find_levels(n)) {
    memcpy(n->current, n->first, n->node_count * sizeof *n->first);
    double sent;
    while ((sent = push(n, CT_SOURCE, CT_UNCUTTABLE)) > 0) total += sent;
  }
  return total;
}

bool ct_is_with_source(const ct_network *n, size_t node) { return n->level[node] != 0; }
