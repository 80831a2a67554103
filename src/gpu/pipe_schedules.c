// pipe_schedules.c: the three schedules for loops that fill shared buffers and then compute on
// them. A fill is a write to such a buffer that depends on global memory and the index alone.
// Fills, and what they need, may run early. All else computes, in the last stage and in its old
// order. Asynchronous copies follow the barrier, since they go to the slot that the last round has
// read; so one barrier in each round is enough.
#include "gpu/pipe_plan.h"

// A step that serves two has the later of their roles.
typedef enum {
  COMPUTE,
  CONVERT,  // stands between a load and its store
  LOAD,     // from global memory, or needed for a load or a copy
  STORE,
  COPY,  // both loads and stores; or commits
} role;

struct ct_roles {
  role *of;         // by index
  unsigned *group;  // the k-group: how many mma come before it on the way to a sum
  unsigned groups;
  const ct_step *anchor;  // the barrier, or else the wait, that ends the fills
};

static bool is_overwritten(const ct_plan *p, const ct_access *read) {
  CT_EACH(i, p->steps) {
    CT_EACH(k, p->steps.items[i].accesses) {
      if (ct_accesses_conflict(read, &p->steps.items[i].accesses.items[k])) return true;
    }
  }
  return false;
}

// Why the step's own effects keep it from running early, or null.
static const char *hindrance(const ct_plan *p, const ct_step *step) {
  if (ct_effects(step->op) & CT_CONVERGES)
    return "it fills shared memory with what a warp computes";
  CT_EACH(i, step->accesses) {
    const ct_access *access = &step->accesses.items[i];
    if (access->writes && access->buffer && access->buffer->obstacle)
      return access->buffer->obstacle;
    if (access->writes != (access->buffer != NULL))
      return "what it writes to shared memory does not come from global memory alone";
    if (!access->writes && is_overwritten(p, access))
      return "it may store to the memory that it loads from";
  }
  return NULL;
}

static const char **find_hindrances(const ct_plan *p) {
  const char **found = CT_NEW_ARRAY(p->arena, const char *, p->steps.len);
  CT_EACH(i, p->steps) found[i] = hindrance(p, &p->steps.items[i]);
  for (bool changed = true; changed;) {
    changed = false;
    CT_EACH(i, p->steps) {
      for (size_t k = 0; !found[i] && k < p->steps.items[i].inputs.len; k++) {
        unsigned distance;
        const ct_step *source = ct_source(p, p->steps.items[i].inputs.items[k], &distance);
        if (source) found[i] = found[source->index];
        changed |= found[i] != NULL;
      }
    }
  }
  return found;
}

static bool has_access(const ct_step *step, const ct_buffer_plan *buffer, bool writes) {
  CT_EACH(i, step->accesses) {
    if (step->accesses.items[i].buffer == buffer && step->accesses.items[i].writes == writes)
      return true;
  }
  return false;
}

static void give_role(const ct_plan *p, ct_roles *r, const ct_step *step, role given) {
  if (r->of[step->index] >= given) return;
  r->of[step->index] = given;
  CT_EACH(i, step->inputs) {
    unsigned distance;
    const ct_step *source = ct_source(p, step->inputs.items[i], &distance);
    bool converts = source && (given == STORE || given == CONVERT) && !source->accesses.len;
    if (source) give_role(p, r, source, converts ? CONVERT : LOAD);
  }
}

// Gives why the buffer is not filled, or null.
static const char *find_fills(ct_plan *p, ct_roles *r, ct_buffer_plan *buffer,
                              const char **hindrances) {
  CT_EACH(i, p->steps) {
    if (hindrances[i] && has_access(&p->steps.items[i], buffer, true)) return hindrances[i];
  }
  buffer->is_filled = true;
  CT_EACH(i, p->steps) {
    const ct_step *step = &p->steps.items[i];
    if (has_access(step, buffer, true))
      give_role(p, r, step, has_access(step, NULL, false) ? COPY : STORE);
  }
  return NULL;
}

static void find_anchor(const ct_plan *p, ct_roles *r) {
  for (const ct_step *step = p->steps.items; step < p->steps.items + p->steps.len; step++) {
    bool has_barrier = r->anchor && r->anchor->op->code == CT_OP_BARRIER;
    if (step->op->code == CT_OP_COMMIT) r->of[step->index] = COPY;
    if (r->of[step->index] >= STORE) r->anchor = NULL;
    else if (step->op->code == CT_OP_WAIT || (step->op->code == CT_OP_BARRIER && !has_barrier))
      r->anchor = step;
  }
}

// An mma's group is its depth in its chain. Any other step goes with the first mma that needs it.
static void find_groups(const ct_plan *p, ct_roles *r) {
  unsigned *depth = CT_NEW_ARRAY(p->arena, unsigned, p->steps.len), distance;
  CT_EACH(i, p->steps) {
    const ct_step *step = &p->steps.items[i];
    CT_EACH(k, step->inputs) {
      const ct_step *source = ct_source(p, step->inputs.items[k], &distance);
      if (source && !distance && depth[source->index] > depth[i]) depth[i] = depth[source->index];
    }
    depth[i] += step->op->code == CT_OP_MMA;
    if (depth[i] > r->groups) r->groups = depth[i];
  }
  CT_EACH(i, p->steps)
    r->group[i] = (p->steps.items[i].op->code == CT_OP_MMA ? depth[i] : r->groups) - 1;
  for (size_t i = p->steps.len; i--;) {
    CT_EACH(k, p->steps.items[i].inputs) {
      const ct_step *source = ct_source(p, p->steps.items[i].inputs.items[k], &distance);
      if (source && !distance && r->group[i] < r->group[source->index])
        r->group[source->index] = r->group[i];
    }
  }
}

const char *ct_find_roles(ct_plan *p, ct_roles **roles) {
  ct_roles *r = *roles = CT_NEW(p->arena, ct_roles);
  r->of = CT_NEW_ARRAY(p->arena, role, p->steps.len);
  r->group = CT_NEW_ARRAY(p->arena, unsigned, p->steps.len);
  const char **hindrances = find_hindrances(p), *reason = NULL;
  CT_EACH(i, p->buffers) {
    ct_buffer_plan *buffer = &p->buffers.items[i];
    const char *fault = buffer->is_written ? find_fills(p, r, buffer, hindrances) : NULL;
    if (!reason) reason = fault;
  }
  bool loads = false, leaves_copies = false;
  CT_EACH(i, p->steps) {
    loads |= r->of[i] && has_access(&p->steps.items[i], NULL, false);
    leaves_copies |= p->steps.items[i].has_copies && r->of[i] != COPY;
  }
  if (!loads || leaves_copies)
    return reason ? reason : "it fills no shared buffer from global memory";
  find_anchor(p, r);
  find_groups(p, r);
  return NULL;
}

unsigned ct_k_groups(const ct_roles *roles) { return roles->groups; }

typedef struct {
  ct_plan *p;
  const ct_roles *r;
  unsigned last;
  bool *is_placed;
} scheduler;

static void place(scheduler *s, size_t i, unsigned stage) {
  if (s->is_placed[i] || s->p->steps.items[i].floats) return;
  s->is_placed[i] = true;
  ct_place(s->p, &s->p->steps.items[i], stage);
}

static void place_early(scheduler *s, role one, role other) {
  CT_EACH(i, s->p->steps) {
    if (s->r->of[i] == one || s->r->of[i] == other) place(s, i, 0);
  }
}

// A load-first loop loads once its stores have freed the registers.
static void place_plainly(scheduler *s, bool stores_first) {
  size_t loads_at = 0, copies_at = s->r->anchor ? s->r->anchor->index + 1 : 0;
  CT_EACH(i, s->p->steps) {
    if (s->r->of[i] == STORE && !stores_first) loads_at = i + 1;
  }
  for (size_t i = 0; i <= s->p->steps.len; i++) {
    if (i == loads_at) place_early(s, LOAD, LOAD);
    if (i == (copies_at > loads_at ? copies_at : loads_at)) place_early(s, COPY, COPY);
    role own = i < s->p->steps.len ? s->r->of[i] : LOAD;
    if (own == COMPUTE || (!stores_first && (own == CONVERT || own == STORE))) place(s, i, s->last);
  }
  place_early(s, CONVERT, STORE);
}

static bool is_fragment_load(const ct_plan *p, const ct_step *step) {
  unsigned distance;
  CT_EACH(i, step->inputs) {
    if (ct_source(p, step->inputs.items[i], &distance)) return false;
  }
  const ct_access *access = step->accesses.items;
  return step->accesses.len == 1 && !access->writes && access->buffer && access->buffer->is_filled;
}

static void place_fragment_loads(scheduler *s, unsigned group, unsigned stage) {
  CT_EACH(i, s->p->steps) {
    if (s->r->group[i] == group && is_fragment_load(s->p, &s->p->steps.items[i]))
      place(s, i, stage);
  }
}

// The copies go evenly among the mma that come before the wait.
typedef struct {
  ct_step_vec copies;
  size_t copied, products, multiplied;
} spread;

static void place_group(scheduler *s, unsigned group, spread *among) {
  CT_EACH(i, s->p->steps) {
    const ct_step *step = &s->p->steps.items[i];
    if (s->r->of[i] != COMPUTE || s->r->group[i] != group || step->op->code == CT_OP_BARRIER ||
        is_fragment_load(s->p, step))
      continue;
    among->multiplied += step->op->code == CT_OP_MMA;
    while (among->copied < among->copies.len &&
           among->copied * among->products < among->multiplied * among->copies.len)
      place(s, among->copies.items[among->copied++]->index, 0);
    place(s, i, s->last);
  }
}

static void place_for_tensor_cores(scheduler *s) {
  const ct_roles *r = s->r;
  spread among = {0};
  CT_EACH(i, s->p->steps) {
    ct_step *step = &s->p->steps.items[i];
    if (r->of[i] == COPY) CT_PUSH(s->p->arena, &among.copies, step);
    among.products += step->op->code == CT_OP_MMA && r->group[i] + 1 < r->groups;
  }
  place_early(s, LOAD, LOAD);
  for (unsigned group = 0; group + 1 < r->groups; group++) {
    place_fragment_loads(s, group + 1, s->last);
    place_group(s, group, &among);
  }
  place_early(s, CONVERT, STORE);
  CT_EACH(i, s->p->steps) {
    const ct_step *step = &s->p->steps.items[i];
    if (step->op->code == CT_OP_WAIT || step == r->anchor) place(s, i, s->last - 1);
  }
  place_fragment_loads(s, 0, s->last - 1);
  place_group(s, r->groups - 1, &among);
  CT_EACH(i, s->p->steps) place(s, i, s->last);
}

void ct_apply_schedule(ct_plan *p, const ct_roles *roles, ct_schedule schedule, unsigned depth) {
  scheduler s = {p, roles, depth - 1, CT_NEW_ARRAY(p->arena, bool, p->steps.len)};
  p->round.len = 0;
  if (schedule == CT_TENSOR_CORE) place_for_tensor_cores(&s);
  else place_plainly(&s, schedule == CT_STORE_FIRST);
}
