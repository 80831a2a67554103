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

// kernel_rules.c. The first prepares a kernel for the others, and may put one more ahead of it.
void ct_prepare_kernel(ct_op *kernel);
ct_value *ct_kernel_tangent(const ct_sweep *s, ct_builder *b, const ct_op *kernel);
void ct_kernel_adjoints(ct_sweep *s, ct_builder *b, const ct_op *kernel);

// ties.c: `func`, or a copy of it in whose kernels the scalar engine shares ties equally.
ct_func *ct_sharing_ties(ct_arena *arena, ct_map *copies, ct_func *func);

// purity.c: whether running `op` again gives the same, and does nothing else.
bool ct_is_repeatable(ct_arena *arena, ct_map *known, const ct_op *op);

// in_memory.c: replaces a request on tensors by one on pointers, and gives what stands for its
// results.
ct_value_vec ct_request_in_memory(ct_arena *arena, ct_op *request, bool is_pure);

// graph.c: the same by the rules above. False, and nothing is changed, if the code needs memory.
bool ct_derive_graph(ct_arena *arena, ct_op *request, ct_value_vec *results);

// surrogates.c: for a function that no request reaches. It leaves dead code.
void ct_drop_surrogates(ct_arena *arena, ct_func *func);

// partials.c: `derivative` times the partial of an elementwise op by one operand.
ct_value *ct_times_partial(ct_builder *b, const ct_op *op, size_t operand, ct_value *derivative,
                           bool guards_products);

#endif
