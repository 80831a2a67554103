// loops.h: kernels as loops on memory.
#ifndef CT_TENSOR_LOOPS_H
#define CT_TENSOR_LOOPS_H

#include "analysis/kernels.h"

// A tensor in memory.
typedef struct {
  ct_value *pointer;
  ct_shape shape;
} ct_array;

typedef const ct_array *ct_array_finder(void *context, const ct_value *tensor);

typedef struct ct_kernel_target ct_kernel_target;

typedef struct {
  ct_arena *arena, *lasting;  // the first is emptied after each kernel
  ct_array_finder *find;
  void *context;
  ct_map *functions;               // by the hash of their kernels
  const ct_kernel_target *target;  // null where kernels become plain loops
} ct_lowerer;

// A target with its own code for kernels. Unless it is the host, its copies are MEMCPY ops, and
// each of its buffers is an allocation of its own.
struct ct_kernel_target {
  // As ct_lower_kernel, but a SPLAT that is the kernel's `init` has not been written yet.
  void (*lower)(const ct_lowerer *l, ct_builder *b, const ct_op *kernel, const ct_array *result);
  void *context;
  bool is_host;
};

ct_value *ct_position_in(ct_builder *b, const ct_array *array, ct_value *const *indices);
// What an EXTRACT gives, whose mask and indices are `at`.
ct_value *ct_load_element(ct_builder *b, const ct_array *array, const ct_type *element,
                          ct_value *const *at);
// Runs the kernel on `result`, which holds its `init`. The body may read `result` only where it
// puts.
void ct_lower_kernel(const ct_lowerer *l, ct_builder *b, const ct_op *kernel,
                     const ct_array *result);
// Writes a SPLAT to `result`, by the target's code if there is a target.
void ct_fill_array(const ct_lowerer *l, ct_builder *b, ct_value *splat, const ct_array *result);

// share.c: one function for all equal kernels.
typedef struct {
  const ct_lowerer *l;
  ct_arena *arena;
  const ct_op *kernel;
  const ct_array *result;
  ct_mapping *values;  // for those that the kernel takes from outside
  unsigned group;
} ct_kernel_job;

// What the code assumes beyond the kernel's own text is in `facts`.
typedef struct {
  void (*build)(const ct_kernel_job *job, ct_builder *b, const void *context);
  const void *context;
  uint64_t facts[CT_MAX_RANK];
  ct_value *also_needed;  // from outside; may be null
} ct_kernel_code;

void ct_call_kernel(const ct_lowerer *l, ct_builder *b, const ct_op *kernel, const ct_array *result,
                    const ct_kernel_code *code);
// The array that an EXTRACT, a DIM or the PUT names, and the group of accesses to it.
ct_array ct_array_in(const ct_kernel_job *job, const ct_op *op);
unsigned ct_group_of(const ct_kernel_job *job, const ct_op *op);
unsigned ct_licences_of(const ct_op *op);  // that an op has by being in a kernel

#endif
