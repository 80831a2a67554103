// run.h: a library at hand, and the tensors that `cotan run` and `cotan check` pass to it.
#ifndef CT_DRIVER_RUN_H
#define CT_DRIVER_RUN_H

#include "driver/build.h"

// Whether it was built before, compiled just now or is interpreted, it has a library's interface.
typedef struct {
  ct_job *job;
  const cotan_library *library;
  cotan_instance *instance;
  __typeof__(cotan_call) *call;
  __typeof__(cotan_output) *output;
  __typeof__(cotan_weight) *weight;
  __typeof__(cotan_error) *error;
  __typeof__(cotan_destroy) *destroy;
  __typeof__(cotan_set_threads) *set_threads;
} ct_loaded;

typedef CT_VEC(DLTensor *) ct_tensor_vec;

// ---- run_load.c ----

ct_status ct_load_library(ct_job *job, ct_loaded *out);
void ct_unload_library(ct_loaded *l);
const cotan_function *ct_find_function(const ct_loaded *l, ct_function_kind kind);  // or null
// The outputs stay in the instance until the next call.
ct_status ct_call_library(const ct_loaded *l, const cotan_function *f, ct_tensor_vec inputs);
// The ports of the inputs and then of the weights, and those of them that the command line asks a
// derivative by. If it asks for none at all, these are all that the library has.
const cotan_port *ct_variables(const ct_loaded *l, size_t *count);
ct_status ct_asked_variables(const ct_loaded *l, ct_function_kind kind, ct_positions *out);

// ---- run_values.c ----

size_t ct_tensor_count(const DLTensor *t);
size_t ct_tensor_bytes(const DLTensor *t);
double ct_element_of(const DLTensor *t, size_t i);
void ct_set_element(DLTensor *t, size_t i, double value);
DLTensor *ct_new_tensor(ct_arena *arena, DLDataType dtype, int rank, const int64_t *shape);
DLTensor *ct_copy_of_tensor(ct_arena *arena, const DLTensor *t);
double ct_random(uint64_t *state);  // from 0 to 1

// The inputs of "value". If `random` is not null, it makes up the floats that are missing.
ct_status ct_gather_inputs(const ct_loaded *l, uint64_t *random, ct_tensor_vec *out);
// Adds the inputs of `f` that have `role`, from the command line. One that it lacks is null.
ct_status ct_gather_further(const ct_loaded *l, const cotan_function *f, cotan_role role,
                            ct_words texts, ct_tensor_vec *inputs);
// Zeros in the shape that `port` has for these inputs, or null after an error.
DLTensor *ct_tensor_for(const ct_loaded *l, const cotan_port *port, ct_tensor_vec inputs);

#endif
