// loops.h: kernels as loops on memory.
#ifndef CT_TENSOR_LOOPS_H
#define CT_TENSOR_LOOPS_H

#include "analysis/kernels.h"
#include "tensor/contraction.h"

// A tensor in memory.
typedef struct {
  ct_value *pointer;
  ct_shape shape;
} ct_array;

typedef const ct_array *ct_array_finder(void *context, const ct_value *tensor);

typedef struct ct_offloader ct_offloader;

typedef struct {
  ct_arena *arena, *lasting;  // the first is emptied after each kernel
  ct_array_finder *find;
  void *context;
  ct_contractor *contract;        // may be null
  ct_map functions;               // by the hash of their kernels
  const ct_offloader *offloader;  // null where kernels become loops
} ct_lowerer;

// A target that runs kernels elsewhere than on the host. Its copies are MEMCPY ops, and each
// of its buffers is an allocation of its own.
struct ct_offloader {
  // As ct_lower_kernel, but a SPLAT that is the kernel's `init` has not been written yet.
  void (*lower)(const ct_lowerer *l, ct_builder *b, const ct_op *kernel, const ct_array *result);
  void *context;
};

ct_value *ct_address_in(ct_builder *b, const ct_array *array, const ct_type *element,
                        ct_value *const *indices);
// What an EXTRACT gives, whose mask and indices are `at`.
ct_value *ct_load_element(ct_builder *b, const ct_array *array, const ct_type *element,
                          ct_value *const *at);
// Runs the kernel on `result`, which holds its `init`. Equal kernels become calls of one function.
// The body may read `result` only where it puts.
void ct_lower_kernel(ct_lowerer *l, ct_builder *b, const ct_op *kernel, const ct_array *result);

// contraction.c. `values` stand for those that the kernel takes from outside.
bool ct_find_contraction(const ct_lowerer *l, ct_builder *b, const ct_op *kernel,
                         const ct_array *result, const ct_mapping *values, ct_contraction *c);

#endif
