// streams.h: the accesses of a counted loop to shared memory, sorted by how their addresses move.
#ifndef CT_CPU_STREAMS_H
#define CT_CPU_STREAMS_H

#include "analysis/loops.h"
#include "analysis/shapes.h"
#include "ir/builder.h"

enum { CT_LOADS = 1, CT_STORES = 2, CT_ADDS = 4 };  // the last in an order that is free

typedef struct {
  ct_op *op;
  int64_t offset;
} ct_access;

// Accesses of one group whose addresses differ by constants, or one that is not affine.
typedef struct {
  CT_VEC(ct_access) accesses;  // in the order of the loop's body
  ct_affine form;
  bool is_affine, is_guarded;  // the second, if any access is inside a region
  bool is_apart;               // it adds, and is known to miss the streams that only load
  unsigned group, kinds;
  int64_t low, high;  // the bytes that one iteration touches, as offsets
} ct_stream;

typedef CT_VEC(ct_stream) ct_streams;

ct_streams ct_find_streams(const ct_shapes *shapes);
// Whether the lanes' addresses are `form->stride` apart, wherever inner loops have got to.
bool ct_walks_evenly(const ct_shapes *shapes, ct_value *address, ct_affine *form);
// Where offset 0 of a stream of this form is in the first iteration.
ct_value *ct_stream_base(ct_builder *b, const ct_affine *form);
// An address that may lie outside any object.
ct_value *ct_displace(ct_builder *b, ct_value *base, ct_value *index, int64_t scale);

// How many pairs of streams must be found apart at run time, for iterations to meet only where they
// all load or all add. Negative if that would not be enough.
int ct_count_overlap_tests(ct_streams streams);
// `so_far`, and that those pairs are apart in a loop of `count` iterations.
ct_value *ct_test_overlaps(ct_builder *b, ct_streams streams, ct_value *count, ct_value *so_far);

// places.c: rewrites the accesses of an affine stream, in a loop whose iterations meet only so, and
// which runs at least `ct_least_trips` times. `is_turned` if the loop has been turned round since.
void ct_rewrite_stream(ct_arena *arena, ct_op *loop, ct_stream s, bool is_turned);
int64_t ct_least_trips(const ct_stream *s);
// Spells an address that walks evenly in the way that the emitter knows.
void ct_respell_address(const ct_shapes *shapes, ct_op *access);

#endif
