// tensor_checks.c: the checks of the ops on tensors.
#include "ir/signature.h"
#include "ir/tensor.h"

static bool are_indices(const ct_value_vec *values, size_t first, size_t count) {
  for (size_t i = first; i < values->len; i++)
    if (values->items[i]->type != &ct_i64) return false;
  return values->len == first + count;
}

static const char *sizes_fault(const ct_op *op, const ct_type *element) {
  const ct_type *type = ct_result(op)->type;
  if (element && element != type->element) return "cannot change the type of the elements";
  if (!are_indices(&op->operands, 1, type->rank)) return "needs an i64 size for each axis";
  for (unsigned i = 0; i < type->rank; i++)
    if (type->dims[i] != CT_DYNAMIC && !ct_is_int(ct_operand(op, 1 + i), type->dims[i]))
      return "needs the sizes that its type gives as constants";
  return NULL;
}

static const char *place_fault(const ct_op *op, const ct_type *tensor, const ct_value *element) {
  if (!are_indices(&op->operands, CT_AT_INDICES, tensor->rank))
    return "needs an i64 index for each axis";
  return element->type == tensor->element ? NULL : "needs the type of the tensor's elements";
}

static const char *kernel_fault(ct_arena *arena, const ct_op *op) {
  const ct_block *body = op->regions[0];
  size_t rank = op->operands.len - 1;
  if (rank > CT_MAX_RANK || !are_indices(&op->operands, 1, rank) ||
      !are_indices(&body->args, 0, rank))
    return "needs an i64 size and an i64 index for each axis of its box";
  if (op->imm < CT_SET || op->imm > CT_MIN) return "has no such combiner";
  if (op->imm != CT_SET && ct_result(op)->type->element == &ct_ptr)
    return "cannot combine pointers";
  if (!body->last || body->last->code != CT_OP_PUT) return "needs its region to end in cotan.put";
  for (const ct_op *inner = body->first; inner != body->last; inner = inner->next)
    if (ct_ops[inner->code].form > CT_FORM_CAST && inner->code != CT_OP_EXTRACT &&
        inner->code != CT_OP_DIM)
      return ct_format(arena, "cannot hold %s", ct_ops[inner->code].text);
  return NULL;
}

const char *ct_tensor_fault(ct_arena *arena, const ct_op *op) {
  const ct_type *first = ct_operand(op, 0)->type;
  const ct_op *kernel = op->block->parent;
  switch (op->code) {
    case CT_OP_DIM: return op->imm < 0 || op->imm >= first->rank ? "has no such axis" : NULL;
    case CT_OP_SPLAT: return sizes_fault(op, first);
    case CT_OP_RESHAPE: return sizes_fault(op, first->element);
    case CT_OP_TENSOR_AT: return sizes_fault(op, NULL);
    case CT_OP_EXTRACT: return place_fault(op, first, ct_result(op));
    case CT_OP_KERNEL: return kernel_fault(arena, op);
    case CT_OP_PUT:
      if (!kernel || kernel->code != CT_OP_KERNEL) return "can only end a kernel";
      // While a kernel is being read it has no result yet.
      return kernel->operands.len && ct_is_tensor(ct_operand(kernel, 0))
                 ? place_fault(op, ct_operand(kernel, 0)->type, ct_operand(op, 0))
                 : NULL;
    default: return NULL;
  }
}
