// site.h: a kernel on tensors at the place where it runs, for the files that map it to the GPU.
#ifndef CT_GPU_SITE_H
#define CT_GPU_SITE_H

#include "analysis/affine.h"
#include "gpu/draft.h"
#include "tensor/loops.h"

typedef struct {
  ct_mapper *mapper;
  const ct_lowerer *lowerer;
  ct_builder *host;
  const ct_op *kernel, *put;
  const ct_array *result;
  ct_combiner combiner;
  const ct_type *element;
  const ct_type *sum;  // in which values are combined
  bool collides;       // points that differ on the axes of the place may still share it
  ct_value *start;     // of each element, if the result has not been filled with it; or null
} ct_site;

// One point of the kernel's box. Its body is copied there, as far as it is asked for.
typedef struct {
  const ct_site *site;
  ct_builder *b;
  ct_mapping values;
} ct_thread_point;

// site.c. `index` is by axis, in any width. Null entries are zero.
ct_thread_point ct_thread_point_at(const ct_site *s, ct_builder *b, ct_value *const *index);
ct_value *ct_evaluate(ct_thread_point *p, ct_value *value);
const ct_array *ct_array_of(const ct_site *s, const ct_op *access);  // an EXTRACT or the PUT
// Of the access in its array, in elements. It is an i32 where the array is known to be small.
ct_value *ct_evaluate_position(ct_thread_point *p, const ct_op *access);
// What the result should hold once `sum` has been put on `old`, which only a combiner looks at.
ct_value *ct_new_element(const ct_site *s, ct_builder *b, ct_value *old, ct_value *sum);
void ct_put_sum(const ct_site *s, ct_builder *b, ct_value *sum, ct_value *address);

// map_points.c: any kernel.
void ct_map_points(const ct_site *s);
// A set of axes in the order in which `access` moves along them, or with null all loads do.
ct_axes ct_axes_by_stride(const ct_site *s, const ct_op *access, unsigned axes);
// Room for `count` partial sums of each point of `outputs`, and a kernel that puts their totals.
typedef struct {
  ct_value *mark, *pointer, *count;
} ct_partial_sums;
ct_partial_sums ct_reserve_partial_sums(const ct_site *s, const ct_axes *outputs, ct_value *count);
void ct_put_partial_sums(const ct_site *s, const ct_axes *outputs, ct_partial_sums partial);

// map_products.c. False, with nothing built, unless tiles suit the kernel.
bool ct_map_product(const ct_site *s);

#endif
