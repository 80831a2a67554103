// pipe_barriers.c: which barriers stay. Each round of the prologue and of the epilogue starts with
// all those of the body, as does the kernel, and there is one more at the entry and at the exit.
// They go one at a time, the kernel's first, as long as every need is met for every trip count.
// Beyond a few rounds of the kernel, a longer loop brings no new case.
#include "gpu/pipe_plan.h"

// Among the barriers of a run of `count` iterations, whether one from `from` up to `to` is kept.
static bool keeps_any(const ct_plan *p, size_t count, size_t from, size_t to) {
  size_t last = p->last_stage;
  for (size_t at = from; at < to; at++) {
    size_t round = at / p->barriers, row = round < last ? round : last;
    if (!p->is_predicated && round >= count) row = last + 1 + round - count;
    if (p->keeps_barrier[(row * p->barriers) + (at % p->barriers)]) return true;
  }
  return false;
}

// In a predicated loop, iterations past the end count too.
static bool is_met_within(const ct_plan *p, const ct_need *need, size_t count) {
  size_t rounds = count + p->last_stage, each = p->barriers;
  for (size_t i = 0; i + need->distance < (p->is_predicated ? rounds : count); i++) {
    size_t to = ((i + need->distance) * each) + need->to;
    if (to <= rounds * each && !keeps_any(p, count, (i * each) + need->from, to)) return false;
  }
  return true;
}

static bool is_met_for(const ct_plan *p, const ct_need *need, size_t count) {
  if (need->kind == CT_WITHIN) return is_met_within(p, need, count);
  const bool *outer = p->keeps_barrier + ct_barrier_sites(p);
  bool enters = need->kind != CT_AT_EXIT, leaves = need->kind != CT_AT_ENTRY;
  if (need->distance >= count || (enters && outer[0]) || (leaves && outer[1])) return true;
  size_t from = enters ? 0 : ((count - 1 - need->distance) * p->barriers) + need->from;
  size_t to =
      leaves ? (count + p->last_stage) * p->barriers : (need->distance * p->barriers) + need->to;
  return keeps_any(p, count, from, to);
}

static bool is_always_met(const ct_plan *p, const ct_need *need) {
  size_t least = p->is_predicated || !p->last_stage ? 1 : p->last_stage;
  for (size_t count = (2 * (size_t)p->last_stage) + need->distance + 2; count >= least; count--)
    if (!is_met_for(p, need, count)) return false;
  return true;
}

static bool *all_barriers(const ct_plan *p) {
  bool *keeps = CT_NEW_ARRAY(p->arena, bool, ct_barrier_sites(p) + 2);
  for (size_t i = 0; i < ct_barrier_sites(p) + 2; i++) keeps[i] = true;
  return keeps;
}

bool ct_is_met(const ct_plan *p, const ct_need *need) {
  ct_plan with_all = *p;
  with_all.keeps_barrier = all_barriers(p);
  return is_always_met(&with_all, need);
}

static void drop_if_needless(ct_plan *p, size_t site) {
  if (!p->keeps_barrier[site]) return;
  p->keeps_barrier[site] = false;
  for (size_t i = 0; !p->keeps_barrier[site] && i < p->needs.len; i++)
    p->keeps_barrier[site] = !is_always_met(p, &p->needs.items[i]);
}

void ct_choose_barriers(ct_plan *p) {
  size_t kernel = p->last_stage * p->barriers, sites = ct_barrier_sites(p);
  p->keeps_barrier = all_barriers(p);
  for (size_t i = p->barriers; i--;) drop_if_needless(p, kernel + i);
  for (size_t i = sites; i--;) drop_if_needless(p, i);
  drop_if_needless(p, sites + 1);
  drop_if_needless(p, sites);
}
