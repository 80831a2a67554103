// fixed.c: the question of fixed.h, by a search with a stack of its own, since graphs are deep.
#include "analysis/fixed.h"

#include "analysis/kernels.h"

static bool is_storable(const ct_type *type) {
  for (unsigned i = 0; i < type->rank; i++)
    if (type->dims[i] == CT_DYNAMIC) return false;
  return type != &ct_ptr && type->element != &ct_ptr;
}

static bool is_source(const ct_op *op) {
  return op->code == CT_OP_TENSOR_AT && ((op->flags & CT_FIXED) || ct_constant_data(ct_result(op)));
}

static bool only_computes(const ct_op *op) {
  CT_EACH(i, op->results) {
    if (!is_storable(op->results.items[i]->type)) return false;
  }
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) {
      if (!only_computes(nested)) return false;
    }
  }
  ct_form form = ct_ops[op->code].form;
  if (op->code == CT_OP_TENSOR_AT) return is_source(op);
  if (form == CT_FORM_TENSOR) return !(ct_own_effects(op) & CT_WRITES);
  return (form <= CT_FORM_CAST && !(op->flags & CT_ERRNO)) || form == CT_FORM_IF ||
         form == CT_FORM_FOR || op->code == CT_OP_YIELD;
}

static void answer(ct_fixed *f, ct_op *op, bool is_fixed) {
  ct_map_put(f->arena, &f->answers, (uintptr_t)op, is_fixed ? (void *)op : (void *)f);
}

// Answers for `op`, or pushes the ops that must be answered for first.
static void examine(ct_fixed *f, ct_op *op, ct_op_vec *stack) {
  bool is_fixed = only_computes(op);
  ct_value_vec inputs = is_fixed && !is_source(op) ? ct_inputs_of(f->arena, op) : (ct_value_vec){0};
  size_t height = stack->len;
  for (size_t i = 0; is_fixed && i < inputs.len; i++) {
    ct_op *from = inputs.items[i]->op;
    const void *known = from ? ct_map_get(&f->answers, (uintptr_t)from) : f;
    if (!known) CT_PUSH(f->arena, stack, from);
    is_fixed = known != f;
  }
  if (!is_fixed) stack->len = height;
  if (stack->len == height) answer(f, op, is_fixed);
}

bool ct_is_fixed(ct_fixed *f, const ct_value *v) {
  if (!v->op) return false;
  ct_op_vec stack = {0};
  if (!ct_map_get(&f->answers, (uintptr_t)v->op)) CT_PUSH(f->arena, &stack, v->op);
  while (stack.len) {
    ct_op *op = stack.items[stack.len - 1];
    if (ct_map_get(&f->answers, (uintptr_t)op)) stack.len--;
    else examine(f, op, &stack);
  }
  return ct_map_get(&f->answers, (uintptr_t)v->op) == v->op;
}
