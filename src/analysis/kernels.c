// kernels.c: the questions of kernels.h.
#include "analysis/kernels.h"

enum { DEEPEST_INDEX = 12 };

int ct_axis_of(const ct_op *kernel, const ct_value *v) {
  return !v->op && v->owner == kernel->regions[0] ? (int)v->index : -1;
}

static unsigned axes_in(const ct_op *kernel, const ct_value *v, int depth) {
  if (ct_block_of(v) != kernel->regions[0]) return 0;
  if (!v->op) return 1U << v->index;
  unsigned axes = depth ? 0 : ~0U;
  for (size_t i = 0; depth && i < v->op->operands.len; i++)
    axes |= axes_in(kernel, ct_operand(v->op, i), depth - 1);
  return axes;
}

unsigned ct_axes_in(const ct_op *kernel, const ct_value *v) {
  return axes_in(kernel, v, DEEPEST_INDEX);
}

bool ct_is_map(const ct_op *kernel) {
  const ct_op *put = ct_kernel_put(kernel);
  const ct_value *init = ct_kernel_init(kernel);
  unsigned placed = 0;
  for (unsigned i = 0; i < init->type->rank; i++) {
    const ct_value *index = ct_operand(put, CT_AT_INDICES + i);
    int axis = ct_axis_of(kernel, index);
    if (axis < 0 && init->type->dims[i] == 1 && ct_is_int(index, 0)) continue;
    if (axis < 0 || (placed >> axis & 1) ||
        !ct_is_size_of(ct_operand(kernel, 1 + (size_t)axis), init, i))
      return false;
    placed |= 1U << axis;
  }
  for (size_t axis = 0; axis + 1 < kernel->operands.len; axis++)
    if (!(placed >> axis & 1) && !ct_is_int(ct_operand(kernel, 1 + axis), 1)) return false;
  return ct_is_int(ct_operand(put, CT_AT_MASK), -1);
}

bool ct_same_place(const ct_op *a, const ct_op *b) {
  for (size_t i = CT_AT_INDICES; a->operands.len == b->operands.len && i < a->operands.len; i++)
    if (ct_operand(a, i) != ct_operand(b, i)) return false;
  return a->operands.len == b->operands.len;
}

bool ct_keeps_shape(const ct_op *loop, size_t slot) {
  const ct_value *arg = ct_carried_arg(loop, slot), *next = *ct_yielded(loop->regions[0], slot);
  while (next->op && (next->op->code == CT_OP_KERNEL ||
                      (ct_is_loop(next->op) && ct_keeps_shape(next->op, next->index))))
    next = next->op->code == CT_OP_KERNEL ? ct_kernel_init(next->op)
                                          : *ct_carried_init(next->op, next->index);
  for (unsigned i = 0; next != arg && i < arg->type->rank; i++) {
    const ct_value *size = ct_known_size(next, i);
    if (arg->type->dims[i] == CT_DYNAMIC &&
        !(size &&
          (ct_is_size_of(size, arg, i) || ct_is_size_of(size, *ct_carried_init(loop, slot), i))))
      return false;
  }
  return true;
}

static void add_inputs(ct_arena *arena, const ct_op *op, const ct_op *user, ct_map *seen,
                       ct_value_vec *inputs) {
  CT_EACH(i, user->operands) {
    ct_value *v = ct_operand(user, i);
    if (ct_is_inside(op, v) || ct_map_get(seen, (uintptr_t)v)) continue;
    ct_map_put(arena, seen, (uintptr_t)v, v);
    CT_PUSH(arena, inputs, v);
  }
}

ct_value_vec ct_inputs_of(ct_arena *arena, const ct_op *op) {
  ct_value_vec inputs = {0};
  ct_map seen = {0};
  add_inputs(arena, op, op, &seen, &inputs);
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_NESTED(user, inner) add_inputs(arena, op, user, &seen, &inputs);
  }
  return inputs;
}

ct_map ct_count_tensor_uses(ct_arena *arena, const ct_block *block) {
  ct_map uses = {0};
  CT_EACH_NESTED(op, block) {
    CT_EACH(i, op->operands) {
      uintptr_t key = (uintptr_t)ct_operand(op, i);
      if (!ct_is_tensor(ct_operand(op, i))) continue;
      if (!ct_map_get(&uses, key)) ct_map_put(arena, &uses, key, CT_NEW(arena, size_t));
      ++*(size_t *)ct_map_get(&uses, key);
    }
  }
  return uses;
}

bool ct_has_tensor_type(const ct_type_vec *types) {
  CT_EACH(i, *types) {
    if (types->items[i]->kind == CT_TENSOR) return true;
  }
  return false;
}

bool ct_has_tensors(const ct_func *func) {
  if (ct_has_tensor_type(&func->params) || ct_has_tensor_type(&func->results)) return true;
  for (const ct_block *block = func->body; block; block = block->next) {
    CT_EACH_NESTED(op, block) {
      CT_EACH(i, op->results) {
        if (ct_is_tensor(op->results.items[i])) return true;
      }
    }
  }
  return false;
}
