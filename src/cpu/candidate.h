// candidate.h: what the files of the vectorizer know of a loop whose iterations might share
// vectors.
#ifndef CT_CPU_CANDIDATE_H
#define CT_CPU_CANDIDATE_H

#include "cpu/slices.h"
#include "cpu/streams.h"

// How a carried value gets from one iteration to the next.
typedef enum {
  CT_SUM,    // it does not: each lane has a part
  CT_DELAY,  // from lane to lane
  CT_LEADS,  // in a scalar loop that runs first, as the state of a random number generator can
  CT_TRAILS  // in a scalar loop that runs last, as a maximum can, or a sum whose order is fixed
} ct_role;

typedef struct {
  ct_arena *arena;
  ct_op *loop;
  ct_shapes shapes;
  ct_streams streams;
  ct_role *roles;
  ct_slice leading;
  ct_map trailing;  // the values that depend on those that trail
  bool has_scalar_parts;
  unsigned lanes;
  double scalar_cost, vector_cost;  // cycles for each iteration
} ct_candidate;

// roles.c: false if a carried value has none.
bool ct_assign_roles(ct_candidate *c);
static inline bool ct_trails(const ct_candidate *c, const ct_value *v) {
  return ct_map_get(&c->trailing, (uintptr_t)v);
}

// costs.c: fills in both costs. `inner_costs` has a double for each inner loop that would get lanes
// if this one did not.
void ct_estimate(ct_candidate *c, const ct_map *inner_costs);
// The fewest iterations for which one pass in lanes is the faster.
int64_t ct_break_even(const ct_candidate *c);

// strips.c: replaces the loop by code that chooses as it runs between two copies. The first carries
// only sums and delays, and is meant for lanes.
void ct_split_into_strips(const ct_candidate *c, ct_op *copies[2]);

// copies.c: writes the copies into memory that an iteration allocates as loops.
void ct_spell_out_copies(ct_op *loop);

// rows.c: the inner loop that makes the lanes gather the same row again and again; or null.
ct_op *ct_find_repeater(const ct_shapes *shapes, const ct_op *load);
// Gathers each such row once, into the lanes' own memory.
void ct_keep_rows(const ct_shapes *shapes, ct_op *loop);

#endif
