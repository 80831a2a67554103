// engine.h: what the parts of the AD engine share while they serve one request.
//
// The engine changes the request's own copy of the code in place. Both modes first give values
// their shadows: twins for pointers, and in forward mode tangents for floats. Reverse mode then
// appends a reverse sweep. With several directions, each rule runs once for each lane.
#ifndef CT_AD_ENGINE_H
#define CT_AD_ENGINE_H

#include "ad/ad.h"
#include "analysis/demand.h"
#include "analysis/steps.h"

// A function that the request changes, as it was before.
typedef struct {
  ct_value_vec args, returned;
  ct_func *reverse;  // takes the tape and the seeds, and gives the adjoints
} ct_derived;

// What it costs to run a loop's iterations twice, next to a trip through memory for their tape.
typedef enum { CT_REPLAY_IS_FREE, CT_REPLAY_IS_CHEAP, CT_REPLAY_IS_COSTLY } ct_pace;

// A loop that may be replayed in place of being taped.
typedef struct {
  ct_steps steps;
  size_t carried;  // how many values it had before it got shadows
  bool *is_sum;    // for each of them
  ct_pace pace;
  int64_t first_count;   // of the iterations that show how large its tape is
  ct_value_vec places;   // the address and size of each extent
  ct_op *call, *driver;  // the loop as a call, and the `while` round that
  ct_block *plain;       // the callee with twins, but without a tape
  ct_value *handle, *state;
  ct_value *is_first_run;  // an operand of the call, if the loop prints
} ct_replay;

typedef struct {
  ct_module *module;
  ct_arena *arena;
  ct_memory memory;
  ct_demand demand;
  ct_status status;
  bool is_reverse, has_table;
  bool is_nested;    // its derivative is differentiated again
  bool keeps_tape;   // nothing on the tape may go before the request ends
  bool uses_tape;    // if only for the shadow of a local
  bool has_untyped;  // adjoints may travel in bytes whose type nothing reveals
  bool has_messages;
  unsigned width, lane;

  ct_map derived;           // by function
  ct_map originals;         // by block: the ops that it had before
  ct_map undone;            // the writes that the reverse sweep may take back
  ct_map forced;            // those that it must take back,
  ct_op_vec forced_writes;  // and the same as a list
  CT_VEC(ct_replay) replays;
  ct_map late_clears;  // the fills of shadows that no forward sweep reads
  ct_map tapes;        // by call: what its forward sweep left for its reverse sweep
  bool *sure;
  ct_value **shadows, **adjoints;  // by value, then lane
  ct_symbol_vec globals;           // those with shadows

  // In the function at hand: for each lane, the table and the twins of the globals.
  ct_value_vec environment;
  ct_value *redo_log;
  bool needs_redo;
  bool in_reverse_sweep;
  ct_op *turn;  // the latest one
} ct_ad;

#define CT_EACH_LANE(ad) for ((ad)->lane = 0; (ad)->lane < (ad)->width; (ad)->lane++)

static inline bool ct_active(const ct_ad *ad, const ct_value *v) {
  return ct_is_active(&ad->memory, v);
}
static inline bool ct_carries_adjoint(const ct_ad *ad, const ct_op *loop, size_t i) {
  return ct_active(ad, loop->results.items[i]) || ct_active(ad, ct_carried_arg(loop, i));
}
static inline unsigned ct_facts(const ct_ad *ad, const ct_value *v) {
  return ct_facts_of(&ad->memory, v);
}
static inline bool ct_has_shadow(const ct_ad *ad, const ct_value *v) {
  return ct_has_twin(&ad->memory, v) || (!ad->is_reverse && ct_active(ad, v));
}
static inline const ct_derived *ct_derived_callee(const ct_ad *ad, const ct_op *op) {
  return op->code == CT_OP_CALL ? ct_map_get(&ad->derived, (uintptr_t)op->symbol) : NULL;
}

// values.c: the lane's shadow and adjoint of a value, and helpers for all rules.
ct_value **ct_shadow_slot(const ct_ad *ad, const ct_value *v);
ct_value **ct_adjoint_slot(const ct_ad *ad, const ct_value *v);
// `v` where the builder stands: in a reverse sweep, recalled.
ct_value *ct_recalled(const ct_ad *ad, ct_builder *b, ct_value *v);
// For want of one, a pointer is its own shadow and any other has zero.
ct_value *ct_shadow(const ct_ad *ad, ct_builder *b, ct_value *v);
ct_value *ct_adjoint_or_zero(const ct_ad *ad, ct_builder *b, const ct_value *v);
// The sum of two derivatives of `v`, either of which may be null.
ct_value *ct_sum(const ct_ad *ad, ct_builder *b, const ct_value *v, ct_value *x, ct_value *y);
// The sum of two derivatives whose type nothing reveals. The program stops unless one is zero.
ct_value *ct_sum_untyped(ct_builder *b, ct_value *x, ct_value *y);
void ct_add_adjoint(const ct_ad *ad, ct_builder *b, const ct_value *v, ct_value *more);
ct_builder ct_rule_builder(const ct_ad *ad, ct_block *block, ct_op *before, const ct_loc *loc);
// Stack memory that is taken once for the sweep that the builder is in, however often that loops.
ct_value *ct_stack_slot(const ct_ad *ad, const ct_builder *b, int64_t bytes);
ct_value *ct_table(const ct_ad *ad, ct_builder *b);
ct_value *ct_global_twin(const ct_ad *ad, const ct_symbol *global);  // or null

// partials.c: `derivative` times the partial of an elementwise op by one operand.
ct_value *ct_apply_partial(const ct_ad *ad, ct_builder *b, const ct_op *op, size_t operand,
                           ct_value *derivative);

// places.c: reading and writing the shadow of one address, in whichever class of memory it lies.
typedef struct {
  ct_value *pointer, *twin;
  ct_value *is_real;  // the twin is not the pointer
  unsigned facts, group, align;
} ct_place;

ct_place ct_place_of(const ct_ad *ad, ct_builder *b, ct_value *pointer, unsigned align);
ct_place ct_place_after(ct_builder *b, ct_place place, ct_value *bytes, int64_t multiple_of);
ct_value *ct_read_shadow(const ct_ad *ad, ct_builder *b, ct_place from, const ct_type *type);
void ct_write_shadow(const ct_ad *ad, ct_builder *b, ct_place to, ct_value *value);
void ct_mirror(ct_builder *b, ct_place to, ct_value *integer);
// Reads and zeroes the adjoint of a piece, and adds to it. For a piece without a type, raw bits.
ct_value *ct_take_adjoint(const ct_ad *ad, ct_builder *b, ct_place from, const ct_piece *piece);
void ct_give_adjoint(const ct_ad *ad, ct_builder *b, ct_place to, ct_value *adjoint);
// Stops the program if `write` is about to lose derivatives for want of a shadow.
void ct_require_shadow(const ct_ad *ad, ct_op *write);

// The rules for one op and one lane. The first of each pair builds just after the op.
void ct_shadow_access(ct_ad *ad, ct_builder *b, ct_op *op);  // accesses.c
void ct_reverse_access(ct_ad *ad, ct_builder *b, const ct_op *op);
void ct_shadow_copy(ct_ad *ad, ct_builder *b, ct_op *op);  // copies.c
void ct_reverse_copy(ct_ad *ad, ct_builder *b, const ct_op *op);
ct_value *ct_shadow_bits(const ct_ad *ad, ct_builder *b, const ct_op *op);  // carriers.c
void ct_reverse_bits(const ct_ad *ad, ct_builder *b, const ct_op *op);
ct_value *ct_sum_bits(const ct_ad *ad, ct_builder *b, const ct_value *v, ct_value *x, ct_value *y);

// The rules for one op and all lanes.
void ct_shadow_lifetime(ct_ad *ad, ct_builder *b, ct_op *op);  // lifetimes.c
bool ct_shadow_goes_on_tape(const ct_ad *ad, unsigned facts);
bool ct_spares_stack(const ct_ad *ad,
                     const ct_op *op);  // a large local, with its shadow on the tape
void ct_apply_rule(ct_ad *ad, ct_builder *b, ct_op *call);  // rules.c
void ct_reverse_rule(ct_ad *ad, ct_builder *b, const ct_op *call);
void ct_undo_write(ct_ad *ad, ct_builder *b, ct_op *write);  // undo.c
void ct_force_undo(ct_ad *ad, ct_op *write);

// relax.c. The second is for one op, where values are exact from the need `exact` on.
void ct_relax(const ct_ad *ad);
void ct_relax_op(const ct_ad *ad, ct_op *op, ct_need exact);

// terms.c. The first gives whether it changed the code, which must then be analyzed again.
bool ct_choose_terms(ct_ad *ad);
bool ct_needs_sums(const ct_ad *ad, const ct_op *loop);

// refold.c. `back` is the reverse loop, complete.
void ct_refold(const ct_ad *ad, ct_op *loop, ct_op *back);
void ct_isolate_iterations(const ct_ad *ad, ct_op *loop);

// checkpoints.c. So does the first of these.
bool ct_choose_replays(ct_ad *ad);
void ct_mark_private_stores(const ct_ad *ad);

// replay.c
ct_replay *ct_replay_of(const ct_ad *ad, const ct_op *loop);  // null unless it is a driver
void ct_keep_plain_copy(ct_ad *ad, ct_func *func);
void ct_shadow_replay(ct_ad *ad, ct_replay *r);
void ct_reverse_replay(ct_ad *ad, ct_builder *b, const ct_replay *r);

// nesting.c: the first runs before the memory analysis, and the second after it.
void ct_enter_inner_requests(ct_ad *ad);
ct_status ct_check_inner_tapes(ct_ad *ad);

// teams.c
void ct_survey_teams(ct_ad *ad);
void ct_reverse_await(ct_builder *b, const ct_op *await);

// messages.c: the first runs before the analyses, and the second after them. The session is null
// for a request without messages.
ct_status ct_expose_messages(ct_ad *ad);
ct_status ct_erase_phantoms(const ct_ad *ad);
void ct_shadow_message(ct_ad *ad, ct_builder *b, ct_op *call);
void ct_reverse_message(const ct_ad *ad, ct_builder *b, const ct_op *event);
ct_value *ct_begin_messages(const ct_ad *ad, ct_builder *b);
void ct_turn_messages(const ct_ad *ad, ct_builder *b, ct_value *session);
void ct_end_messages(const ct_ad *ad, ct_builder *b, ct_value *session);

// The two drivers. Each takes the body of a function.
void ct_shadow_block(ct_ad *ad, ct_block *block);                  // forward.c
void ct_reverse_block(ct_ad *ad, ct_builder *b, ct_block *block);  // reverse.c

// signatures.c: differentiates every function of the request, and gives the root, whose operands
// and results are then those of the request.
void ct_derive_functions(ct_ad *ad);

#endif
