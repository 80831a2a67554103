// pipe_plan.h: the plan for one loop, which the files pipe_*.c fill in and then carry out.
//
// Each op of the body is a step. A pipelined loop runs in rounds: in round r, a step of stage s
// works on iteration r - s, and the steps of a round run in one fixed order. Pure steps that depend
// on the index alone float: they have no stage, and are computed again wherever they are needed.
// Planning changes no IR, so a plan may be given up at any point. Those that can fail give the
// reason, worded to follow "this loop is not pipelined:", or else null.
#ifndef CT_GPU_PIPE_PLAN_H
#define CT_GPU_PIPE_PLAN_H

#include "ir/gpu.h"

typedef struct {
  ct_op *op;
  ct_value **place;  // its operand that is the address; null if it may touch anything
  int64_t size;      // or 0 if that is not known
  bool writes;
  struct ct_buffer_plan *buffer;  // that the address leads into
} ct_access;
typedef CT_VEC(ct_access) ct_access_vec;

// A shared buffer. Iteration i uses the slot i % slots.
typedef struct ct_buffer_plan {
  ct_op *op;
  bool escapes;          // its address is used for more than accesses
  const char *obstacle;  // to giving iterations slots of their own, or null
  bool is_written, is_read_later;
  bool is_filled;  // by the schedule, with what comes from global memory
  unsigned slots;
} ct_buffer_plan;

typedef struct ct_step {
  ct_op *op;
  size_t index;            // in the body
  size_t barriers_before;  // in the body
  ct_value_vec inputs;     // the loop's own values that it uses, also in its regions
  ct_access_vec accesses;
  const struct ct_step *wait;  // that ends its asynchronous copies
  bool floats, has_copies;
  bool is_speculated;  // in a predicated loop, it runs as it is for iterations past the end

  unsigned stage;
  size_t position;  // in a round
  size_t gap;       // the barriers ahead of it in a round
} ct_step;
typedef CT_VEC(ct_step *) ct_step_vec;

// A barrier must run between two points: one of an iteration, and one `distance` iterations later.
// At the entry, the second is of iteration `distance`; at the exit, the first is so far from the
// last.
typedef struct {
  enum { CT_WITHIN, CT_AT_ENTRY, CT_AT_EXIT, CT_ACROSS } kind;
  size_t from, to;  // the barriers that the iteration would have passed, were all there
  unsigned distance;
} ct_need;

typedef struct {
  ct_arena *arena;
  ct_op *loop;
  CT_VEC(ct_step) steps;
  ct_map step_of;  // by op
  size_t barriers;
  CT_VEC(ct_buffer_plan) buffers;
  ct_access_vec before, after;  // outside the loop, and not behind a barrier
  bool repeats;                 // it may run again with no barrier between
  bool inherits_copies;         // some may be in flight when it starts

  ct_step_vec round;
  unsigned last_stage;
  bool is_predicated;

  CT_VEC(ct_need) needs;
  // Whether each barrier stays: in each round of the prologue, in the kernel, and in each round of
  // the epilogue. Two more follow, for the entry and the exit.
  bool *keeps_barrier;
} ct_plan;

// pipe_steps.c
const char *ct_list_steps(ct_plan *p);
// The step that makes `value`, `*distance` iterations earlier; null if no placed step does.
ct_step *ct_source(const ct_plan *p, const ct_value *value, unsigned *distance);
void ct_place(ct_plan *p, ct_step *step, unsigned stage);  // at the end of the round
void ct_place_as_given(ct_plan *p);
// Whether `x` comes before `y` of the iteration `distance` later.
static inline bool ct_precedes(const ct_step *x, const ct_step *y, unsigned distance) {
  return x->stage == y->stage + distance ? x->position < y->position
                                         : x->stage < y->stage + distance;
}
const char *ct_step_name(const ct_plan *p, const ct_step *step);

// pipe_accesses.c
void ct_add_accesses(const ct_plan *p, ct_op *op, ct_access_vec *accesses);  // also in its regions
bool ct_accesses_conflict(const ct_access *a, const ct_access *b);
bool ct_holds(const ct_op *op, ct_opcode code);  // is one, or has one in a region or a callee
void ct_survey_surroundings(ct_plan *p);

// pipe_buffers.c
void ct_find_buffers(ct_plan *p);
void ct_judge_buffers(ct_plan *p);
// Gives the kernel's shared bytes. With `spares`, a filled buffer gets two slots at least.
int64_t ct_count_slots(ct_plan *p, bool spares);
void ct_find_speculation(ct_plan *p);
void ct_multiply_buffers(ct_plan *p, ct_value *count);  // of iterations, known ahead of the loop

// pipe_coverage.c: whether the loop's writes to `buffer` provably reach all that it reads there.
bool ct_overwrites_what_it_reads(const ct_plan *p, const ct_buffer_plan *buffer);

// pipe_schedules.c
typedef struct ct_roles ct_roles;
const char *ct_find_roles(ct_plan *p, ct_roles **roles);
unsigned ct_k_groups(const ct_roles *roles);
void ct_apply_schedule(ct_plan *p, const ct_roles *roles, ct_schedule schedule, unsigned depth);

// pipe_dependences.c
const char *ct_check_dependences(ct_plan *p);  // and finds the needs
// The groups that `wait` leaves in flight, if so many iterations commit, from its own on.
int64_t ct_groups_in_flight(const ct_plan *p, const ct_step *wait, unsigned iterations);

// pipe_barriers.c
bool ct_is_met(const ct_plan *p, const ct_need *need);  // with all barriers
void ct_choose_barriers(ct_plan *p);
static inline size_t ct_barrier_sites(const ct_plan *p) {  // without the entry and the exit
  return ((2 * (size_t)p->last_stage) + 1) * p->barriers;
}

// pipe_expand.c
void ct_expand_pipeline(ct_plan *p);

#endif
