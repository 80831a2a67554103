// ties.c: keep the rule for ties where kernels go to the scalar engine.
// That engine sees a maximum over an axis as a chain of maxima of two, and would halve a tie's
// share at each step. So its copy of the code takes the derivative from the mean of the elements
// that tie.
#include "ad/graph.h"
#include "opt/opt.h"

static bool is_float_extremum(const ct_op *op) {
  return op->code == CT_OP_KERNEL && (op->imm == CT_MAX || op->imm == CT_MIN) &&
         ct_holds_floats(ct_result(op)->type);
}

static bool reaches_extremum(ct_arena *arena, ct_map *seen, ct_func *func) {
  if (!func->body || ct_map_get(seen, (uintptr_t)func)) return false;
  ct_map_put(arena, seen, (uintptr_t)func, func);
  CT_EACH_NESTED(op, func->body) {
    if (is_float_extremum(op)) return true;
    if (op->code == CT_OP_CALL && reaches_extremum(arena, seen, op->symbol)) return true;
  }
  return false;
}

static void be_own_tangent(ct_sweep *s, ct_value *v) {
  ct_set_varying(s, v);
  ct_set_derivative(s, v, v);
}

// The kernel's tangent is that mean of the tangents, so along the elements it is their own mean.
static ct_value *with_even_ties(ct_arena *arena, ct_builder *b, ct_op *kernel) {
  ct_prepare_kernel(kernel);
  ct_sweep s = {.arena = arena, .derivatives = &(ct_map){0}};
  ct_value *element = ct_operand(ct_kernel_put(kernel), 0);
  be_own_tangent(&s, ct_kernel_init(kernel));
  be_own_tangent(&s, ct_is_inside(kernel, element) ? ct_operand(element->op, 0) : element);
  ct_value *mean = ct_kernel_tangent(&s, b, kernel), *extreme = ct_result(kernel);
  ct_shape shape = ct_shape_of(b, extreme);
  ct_kernel k = ct_open_kernel(b, &shape);
  ct_value *value = ct_extract(&k.b, extreme, k.index);
  value = ct_binary(&k.b, CT_OP_SURROGATE, value, ct_extract(&k.b, mean, k.index));
  return ct_cast_tensor(b, ct_close_map(&k, value), extreme->type);
}

static void rewrite(ct_arena *arena, ct_map *copies, ct_func *func) {
  ct_mapping replaced = {.arena = arena};
  CT_EACH_NESTED(op, func->body) {
    CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(&replaced, ct_operand(op, i));
    if (op->code == CT_OP_CALL) op->symbol = ct_sharing_ties(arena, copies, op->symbol);
    if (!is_float_extremum(op)) continue;
    ct_remap(&replaced, op->regions[0]);
    ct_builder b = ct_builder_before(op->next);
    ct_map_value(&replaced, ct_result(op), with_even_ties(arena, &b, op));
    op = b.before->prev;
    if (op->regions[0]) op = op->regions[0]->last;  // the walk goes on after what was just made
  }
}

ct_func *ct_sharing_ties(ct_arena *arena, ct_map *copies, ct_func *func) {
  ct_func *copy = ct_map_get(copies, (uintptr_t)func);
  if (copy) return copy;
  copy = reaches_extremum(arena, &(ct_map){0}, func) ? ct_clone_function(arena, func) : func;
  ct_map_put(arena, copies, (uintptr_t)func, copy);
  if (copy == func) return func;
  ct_map_put(arena, copies, (uintptr_t)copy, copy);
  rewrite(arena, copies, copy);
  return copy;
}
