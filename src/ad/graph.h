// graph.h: derivatives of straight-line code on tensors, as more such code.
//
// Values never change, so there are no shadows and no tape: the reverse sweep simply uses the
// forward sweep's tensors. The scalar ops, in kernels and between them, take their partials from
// the one table. Whatever has no rule here goes to the engine of engine.h, on memory.
#ifndef CT_AD_GRAPH_H
#define CT_AD_GRAPH_H

#include "analysis/kernels.h"

// One direction's tangents or adjoints. A value that has none has zero.
typedef struct {
  ct_arena *arena;
  ct_map active;
  ct_map *derivatives;
  bool guards_products;
} ct_sweep;

static inline bool ct_varies(const ct_sweep *s, const ct_value *v) {
  return ct_map_get(&s->active, (uintptr_t)v);
}
static inline void ct_set_varying(ct_sweep *s, ct_value *v) {
  ct_map_put(s->arena, &s->active, (uintptr_t)v, v);
}
static inline ct_value *ct_derivative_of(const ct_sweep *s, const ct_value *v) {
  return ct_map_get(s->derivatives, (uintptr_t)v);
}
static inline void ct_set_derivative(ct_sweep *s, const ct_value *v, ct_value *derivative) {
  ct_map_put(s->arena, s->derivatives, (uintptr_t)v, derivative);
}
static inline bool ct_holds_floats(const ct_type *type) {
  return (type->element ? type->element : type)->kind == CT_FLOAT;
}

// graph_rules.c
bool ct_has_graph_rule(const ct_op *op);
bool ct_passes_on(const ct_sweep *s, const ct_op *op);  // whether its float results vary
ct_value *ct_derivative_or_zero(const ct_sweep *s, ct_builder *b, ct_value *v);
void ct_add_derivative(ct_sweep *s, ct_builder *b, ct_value *v, ct_value *more);
void ct_require_shape(ct_builder *b, ct_value *tensor, const ct_shape *shape);
void ct_push_tangent(ct_sweep *s, ct_builder *b, const ct_op *op);
void ct_pull_adjoint(ct_sweep *s, ct_builder *b, const ct_op *op);

// kernel_rules.c
// For the last op of `b`, a kernel that adds: its result, summed in f32 if it is of 16-bit floats.
ct_value *ct_widen_sum(ct_builder *b, ct_value *sum);
void ct_prepare_kernel(ct_op *kernel);  // for the next two; it may put one more ahead of it
ct_value *ct_kernel_tangent(const ct_sweep *s, ct_builder *b, const ct_op *kernel);
void ct_kernel_adjoints(ct_sweep *s, ct_builder *b, const ct_op *kernel);

// ties.c: `func`, or a copy of it in whose kernels the scalar engine shares ties equally.
ct_func *ct_sharing_ties(ct_arena *arena, ct_map *copies, ct_func *func);

// purity.c: whether running `op` again gives the same, and does nothing else.
bool ct_is_repeatable(ct_arena *arena, ct_map *known, const ct_op *op);

// in_memory.c: replaces a request on tensors by one on pointers, and gives what stands for its
// results.
ct_value_vec ct_request_in_memory(ct_arena *arena, ct_op *request, bool is_pure);

// graph.c: a request that ct_is_graph accepts, by the rules above.
typedef struct {
  ct_arena *arena;
  const ct_request *request;
  const ct_func *func;
  ct_builder b;
  ct_sweep sweep;
  ct_map *lanes;
  ct_op_vec varying;  // in the block at hand
  ct_value_vec args, returned;
} ct_deriver;

// The forward sweep and the reverse sweep, each ahead of its request. They add to `results`.
ct_deriver *ct_begin_graph(ct_arena *arena, ct_op *request, ct_value_vec *results);
void ct_end_graph(ct_deriver *d, ct_op *request, ct_value_vec *results);
// Copies a block, notes what varies there, and gives the operands of its last op.
ct_value_vec ct_copy_body(ct_deriver *d, const ct_block *body, ct_value_vec args);
void ct_sweep_back(ct_deriver *d);  // over the ops so noted

// graph_control.c: the adjoint of a branch or a counted loop that holds products, for one seed.
bool ct_has_control_rule(const ct_op *op);
void ct_pull_control(ct_deriver *d, ct_op *op);

// recompute.c: after each TURN, computes again those earlier tensors that are not worth keeping.
// It erases the TURNs, and leaves dead code.
void ct_recompute_tensors(ct_arena *arena, ct_func *func);

// surrogates.c: for a function that no request reaches. It leaves dead code.
void ct_drop_surrogates(ct_arena *arena, ct_func *func);

// partials.c: `derivative` times the partial of an elementwise op by one operand.
ct_value *ct_times_partial(ct_builder *b, const ct_op *op, size_t operand, ct_value *derivative,
                           bool guards_products);

#endif
