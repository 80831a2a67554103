// pipe_dependences.c: whether a schedule keeps the meaning of its loop.
// Values, accesses that may meet, and commits must keep their order. An asynchronous copy lasts
// until its wait. Where the body has a barrier between two such accesses, they may be of different
// threads, so the pipeline needs one between them too; it need not be the same one.
#include "analysis/loops.h"
#include "gpu/pipe_plan.h"

enum { NEVER = 2 * CT_MAX_STAGES };  // a distance that no schedule can undercut

static const char *overtakes(const ct_plan *p, const ct_step *later, const ct_step *earlier,
                             const char *why) {
  return ct_format(p->arena, "%s would run before %s, %s", ct_step_name(p, later),
                   ct_step_name(p, earlier), why);
}

static const char *check_values(const ct_plan *p, const ct_step *step) {
  CT_EACH(i, step->inputs) {
    unsigned distance;
    const ct_step *source = ct_source(p, step->inputs.items[i], &distance);
    if (source && !ct_precedes(source, step, distance))
      return overtakes(p, step, source, "whose result it needs");
  }
  return NULL;
}

static bool may_stop_program(const ct_step *step) {
  CT_EACH(i, step->accesses) {
    if (!step->accesses.items[i].place && step->accesses.items[i].writes) return true;
  }
  return false;
}

// What else must stay after `x`, than accesses to its memory.
static const char *check_order(const ct_plan *p, const ct_step *x, const ct_step *y) {
  if (ct_precedes(x, y, x->index >= y->index)) return NULL;
  if (x->has_copies && y->op->code == CT_OP_COMMIT && x->index < y->index)
    return overtakes(p, y, x, "which it commits");
  if (x->op->code == CT_OP_COMMIT && y->op->code == CT_OP_COMMIT)
    return overtakes(p, y, x, "but groups keep their order");
  if (x->op->code == CT_OP_COMMIT && y->op->code == CT_OP_WAIT)
    return overtakes(p, y, x, "whose group it waits for");
  if (may_stop_program(x) && (ct_effects(y->op) & CT_TRAPS))
    return overtakes(p, y, x, "which may guard it");
  return NULL;
}

// The least distance from `least` on at which one thread's accesses overlap.
static unsigned overlap_distance(const ct_plan *p, const ct_access *a, const ct_access *b,
                                 unsigned least) {
  ct_affine x, y;
  int64_t step = 0;
  if (p->barriers || !a->size || !b->size || !ct_affine_form(p->loop, *a->place, &x) ||
      !ct_affine_form(p->loop, *b->place, &y) || !ct_same_terms(&x, &y) || x.stride != y.stride ||
      (x.stride && !ct_int_value(ct_operand(p->loop, 2), &step)) ||
      __builtin_mul_overflow(x.stride, step, &step))
    return least;
  for (; least < NEVER; least++) {
    __int128 ahead = (__int128)y.offset - x.offset + ((__int128)step * least);
    if (ahead < a->size && -ahead < b->size) break;
  }
  return least;
}

static size_t point(const ct_plan *p, const ct_step *step) {
  return (step->stage * p->barriers) + step->gap;
}

// Gives false if it is new and cannot be met.
static bool add_need(ct_plan *p, ct_need need) {
  CT_EACH(i, p->needs) {
    const ct_need *old = &p->needs.items[i];
    if (old->kind == need.kind && old->from == need.from && old->to == need.to &&
        old->distance == need.distance)
      return true;
  }
  CT_PUSH(p->arena, &p->needs, need);
  return ct_is_met(p, &need);
}

static const ct_step *end_of(const ct_step *step, const ct_access *access) {
  return access->op->code == CT_OP_ASYNC_COPY ? step->wait : step;
}

// The least distance at which the body has a barrier between them.
static unsigned barrier_distance(const ct_plan *p, const ct_step *x, const ct_step *y) {
  if (x->barriers_before < y->barriers_before) return 0;
  return x->barriers_before < p->barriers || y->barriers_before ? 1 : 2;
}

static const char *check_pair(ct_plan *p, const ct_step *x, const ct_access *a, const ct_step *y,
                              const ct_access *b) {
  const ct_step *end = end_of(x, a);
  unsigned slots = a->buffer && a->buffer == b->buffer ? a->buffer->slots : 1;
  unsigned distance = end->index >= y->index ? slots : 0;
  if (slots == 1) distance = overlap_distance(p, a, b, distance);
  if (!ct_precedes(end, y, distance)) {
    if (distance && a->buffer && a->buffer->obstacle) return a->buffer->obstacle;
    return overtakes(p, y, end, end == x ? "which may touch the same memory" : "which ends a copy");
  }
  if (!p->barriers) return NULL;
  distance = barrier_distance(p, end, y);
  if (distance && slots > 1) distance = slots;
  if (add_need(p, (ct_need){CT_WITHIN, point(p, end), point(p, y), distance})) return NULL;
  return ct_format(p->arena, "no barrier would be left between %s and %s", ct_step_name(p, end),
                   ct_step_name(p, y));
}

static const char *check_memory(ct_plan *p, const ct_step *x, const ct_step *y) {
  CT_EACH(i, x->accesses) {
    CT_EACH(k, y->accesses) {
      const ct_access *a = &x->accesses.items[i], *b = &y->accesses.items[k];
      const char *fault = ct_accesses_conflict(a, b) ? check_pair(p, x, a, y, b) : NULL;
      if (fault) return fault;
    }
  }
  return NULL;
}

static bool meets_any(const ct_access *access, const ct_access_vec *others) {
  CT_EACH(i, *others) {
    if (ct_accesses_conflict(access, &others->items[i])) return true;
  }
  return false;
}

static bool meets_earlier_run(const ct_plan *p, const ct_access *access) {
  for (size_t i = 0; p->repeats && i < p->steps.len; i++)
    if (meets_any(access, &p->steps.items[i].accesses)) return true;
  return false;
}

// The barriers at the entry and the exit can meet any of these.
static void add_outer_needs(ct_plan *p, const ct_step *step, const ct_access *access) {
  const ct_step *end = end_of(step, access);
  if (p->inherits_copies || meets_earlier_run(p, access))
    add_need(p, (ct_need){CT_AT_ENTRY, 0, point(p, step), 0});
  if (meets_any(access, &p->before))
    add_need(p, (ct_need){CT_AT_ENTRY, 0, point(p, step), !step->barriers_before});
  if (!meets_any(access, &p->after)) return;
  add_need(p, (ct_need){CT_AT_EXIT, point(p, end), 0, end->barriers_before == p->barriers});
  if (!p->is_predicated || step->stage == p->last_stage || !access->buffer) return;
  // It may also run for iterations past the end.
  size_t last = end == step ? step->gap : p->barriers;
  add_need(p, (ct_need){CT_AT_EXIT, (p->last_stage * p->barriers) + last, 0, 0});
}

const char *ct_check_dependences(ct_plan *p) {
  const char *fault = NULL;
  p->needs.len = 0;
  for (size_t i = 0; !fault && i < p->round.len; i++) fault = check_values(p, p->round.items[i]);
  for (size_t i = 0; !fault && i < p->round.len; i++) {
    const ct_step *x = p->round.items[i];
    if (!x->accesses.len && x->op->code != CT_OP_COMMIT) continue;
    for (size_t k = 0; !fault && k < p->round.len; k++) {
      fault = check_order(p, x, p->round.items[k]);
      if (!fault) fault = check_memory(p, x, p->round.items[k]);
    }
    for (size_t k = 0; p->barriers && k < x->accesses.len; k++)
      add_outer_needs(p, x, &x->accesses.items[k]);
  }
  if (p->barriers && p->after.len && (p->before.len || p->inherits_copies))
    add_need(p, (ct_need){.kind = CT_ACROSS});
  return fault;
}

// Commits keep their order, so these are the ones that have overtaken the wait.
int64_t ct_groups_in_flight(const ct_plan *p, const ct_step *wait, unsigned iterations) {
  int64_t count = 0;
  if (wait->op->imm != CT_OPEN_COUNT) return wait->op->imm;
  CT_EACH(i, p->round) {
    const ct_step *commit = p->round.items[i];
    if (commit->op->code != CT_OP_COMMIT) continue;
    for (unsigned k = commit->index < wait->index; k < iterations; k++)
      count += !ct_precedes(wait, commit, k);
  }
  return count < CT_MAX_GROUPS ? count : CT_MAX_GROUPS;
}
