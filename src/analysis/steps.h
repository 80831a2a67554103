// steps.h: outer loops whose iterations can be run again from a snapshot, in place of a tape.
#ifndef CT_ANALYSIS_STEPS_H
#define CT_ANALYSIS_STEPS_H

#include "analysis/footprint.h"

// Memory that a snapshot holds.
typedef struct {
  ct_op *source;              // an allocation, a marker, or a write in the loop; or else
  ct_symbol *global;          // this
  bool is_visible;            // to the caller, who must find it as the function left it
  bool is_scratch;            // each iteration overwrites it before reading it
  ct_value *address, *bytes;  // of a write, as these loose ops compute them
  ct_block *code;
} ct_extent;

typedef struct {
  ct_op *loop;
  CT_VEC(ct_extent) extents;
  bool is_overwritten;   // an extent is written after the loop
  ct_op_vec taken_back;  // later writes that must be undone before the loop runs again
  ct_op_vec prints;
} ct_steps;

// Whether `loop`, which stands in the root and in no other loop, can be run again.
bool ct_find_steps(const ct_memory *m, ct_op *loop, ct_steps *out);

// coverage.c: completes the extent of a write, if that can be known before the loop.
bool ct_find_coverage(ct_arena *arena, const ct_op *loop, ct_extent *extent);

// overwrites.c: the writes after `loop` that may touch what one of `accesses` in it touches.
typedef struct {
  ct_op *write;
  const ct_region *region;  // of the access
  bool can_undo, ends_life;
} ct_threat;
typedef CT_VEC(ct_threat) ct_threat_vec;

ct_threat_vec ct_later_writes(const ct_memory *m, const ct_op *loop, ct_op_vec accesses);

#endif
