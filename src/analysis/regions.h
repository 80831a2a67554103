// regions.h: what the steps of the memory analysis share.
#ifndef CT_ANALYSIS_REGIONS_H
#define CT_ANALYSIS_REGIONS_H

#include "analysis/memory.h"

ct_region *ct_find(ct_region *region);
ct_region *ct_new_region(ct_memory *m);
void ct_add_facts(ct_memory *m, ct_region *region, unsigned facts);
// Makes the two share a region. If `to` is to follow `from`, it takes its offsets and doubts too.
void ct_link(ct_memory *m, ct_pointer *to, ct_pointer from, bool follows);
// The slot that covers this access, made if need be. It moves when the next one is made.
ct_slot *ct_add_slot(ct_memory *m, ct_region *region, ct_span at, const ct_type *type);
void ct_thin_slots(ct_memory *m, ct_region *region);
// Where, counted from `start`, the slot lies whole within `length` bytes.
ct_span ct_slot_within(const ct_slot *slot, ct_span start, int64_t length);
// The same for a pointer of which those bytes have only a part. It may start ahead of them.
ct_span ct_pointer_cut(const ct_slot *slot, ct_span start, int64_t length);
bool ct_bears_adjoint(const ct_slot *slot);  // a float, or part of one
ct_summary ct_summary_of(const ct_op *call_or_foreign);
bool ct_is_opaque(const ct_op *op);  // a call or instruction that we do not see into

typedef CT_VEC(ct_region *) ct_region_vec;
ct_region_vec ct_regions_reached(const ct_memory *m, const ct_op *op);  // through its operands

bool ct_is_exposed_region(const ct_region *region);  // pointers without a twin may lead to it
bool ct_is_written_by(const ct_memory *m, const ct_slot *slot, const ct_op *write);
void ct_spread_plants(ct_memory *m);

// What activity.c has found of each value and region: an input reaches it; it reaches an output.
enum { CT_VARIES = 1, CT_USEFUL = 2 };
typedef struct {
  const ct_memory *m;
  const unsigned char *states;  // by node
} ct_flows;

static inline unsigned ct_value_node(const ct_memory *m, const ct_value *v) {
  return v->id - m->first_id;
}
static inline unsigned ct_region_node(const ct_memory *m, ct_region *region) {
  return m->id_count + ct_find(region)->index;
}
static inline bool ct_value_is(const ct_flows *f, const ct_value *v, unsigned state) {
  return (f->states[ct_value_node(f->m, v)] & state) == state;
}
static inline bool ct_region_is(const ct_flows *f, ct_region *region, unsigned state) {
  return region && (f->states[ct_region_node(f->m, region)] & state) == state;
}
bool ct_leads_to(const ct_flows *f, ct_region *region, unsigned state);  // or is so itself

typedef struct {
  ct_map refusals;       // by op: why
  const ct_op *suspect;  // a write of floats that may or may not be read back
} ct_detours;
ct_detours ct_find_detours(const ct_flows *flows);
const char *ct_blind_spot(const ct_flows *flows, const ct_op *op);   // why it is refused, or null
const char *ct_object_to_message(const ct_op *op, bool is_reverse);  // the same
// refusals.c. If it `has_cut` speculative code, it has reported nothing yet.
ct_status ct_refuse_lost_derivatives(ct_memory *m, const ct_flows *flows, const ct_detours *detours,
                                     bool *has_cut);

void ct_find_regions(ct_memory *m);
// True if it has changed the code, so that the regions must be found again.
bool ct_drop_disguises(const ct_memory *m);
// If it has cut speculative code or found new plants, all that is known so far `is_stale`.
ct_status ct_find_activity(ct_memory *m, bool *is_stale);
void ct_classify_regions(ct_memory *m);

#endif
