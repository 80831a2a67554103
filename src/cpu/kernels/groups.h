// groups.h: kernels that are cut into tiles together.
//
// A group has dimensions, and each is one parallel axis of every member. A member reads of the
// others only what they gave in the same tile, so what nothing else reads needs no more memory than
// a tile's. So a product meets its epilogue, and the steps of a softmax, of a normalization or of a
// whole attention meet each other, in the cache of one core.
#ifndef CT_CPU_KERNELS_GROUPS_H
#define CT_CPU_KERNELS_GROUPS_H

#include "cpu/kernels/passes.h"
#include "cpu/kernels/product.h"

enum { CT_MOST_MEMBERS = 16 };

typedef struct {
  ct_op *kernel;
  const ct_survey *survey;
  ct_product product;
  bool is_product;
  int lanes;                   // its axis in vector lanes, or -1
  double cycles;               // for one vector
  unsigned axes[CT_MAX_RANK];  // by dimension
  size_t uses;                 // of its result
} ct_member;

// The dimensions are numbered as the axes of the first member.
typedef struct {
  unsigned count, dimensions;
  ct_member *members[CT_MOST_MEMBERS];
  ct_axis_order order;          // of the dimensions, the outermost first
  int64_t blocks[CT_MAX_RANK];  // the size of a tile along each; 0 where it is not cut
  double cycles;
  bool is_closed;  // something else has used one of its results
} ct_group;

typedef CT_VEC(ct_group *) ct_group_vec;

// groups.c. Each group can run where its last member is.
ct_group_vec ct_form_groups(const ct_tuner *t, const ct_map *uses, ct_block *block);
ct_group *ct_group_of_one(const ct_tuner *t, ct_op *kernel, size_t uses);
const ct_member *ct_giver_of(const ct_group *g, const ct_value *tensor);  // may be null
bool ct_is_used_outside(const ct_group *g, const ct_member *m);

// blocks.c: sets `order`, `blocks` and `cycles`.
void ct_choose_blocks(ct_group *g);

#endif
