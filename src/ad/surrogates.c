// surrogates.c: once a function has been derived for the last time, a surrogate is its first
// operand. What only served the derivative is then dead, and a kernel that is left to copy a tensor
// is that tensor.
#include "ad/graph.h"

// The tensor that `kernel` only copies, or null.
static ct_value *copied_by(ct_op *kernel) {
  const ct_op *put = ct_kernel_put(kernel), *read = ct_operand(put, 0)->op;
  if (kernel->imm != CT_SET || !ct_is_map(kernel) || !read || read->code != CT_OP_EXTRACT ||
      !ct_is_int(ct_operand(read, CT_AT_MASK), -1) || !ct_same_place(read, put))
    return NULL;
  ct_value *source = ct_operand(read, 0);
  if (source->type != ct_result(kernel)->type) return NULL;
  for (unsigned i = 0; i < source->type->rank; i++) {
    const ct_value *size = ct_known_size(ct_result(kernel), i);
    if (!size || !ct_is_size_of(size, source, i)) return NULL;
  }
  return source;
}

static void drop_in(ct_mapping *replaced, ct_block *block) {
  CT_EACH_OP(op, block) {
    CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(replaced, ct_operand(op, i));
    CT_EACH_BLOCK(inner, op) drop_in(replaced, inner);
    ct_value *same = op->code == CT_OP_KERNEL ? copied_by(op) : NULL;
    if (op->code == CT_OP_SURROGATE) same = ct_operand(op, 0);
    if (same) ct_map_value(replaced, ct_result(op), same);
  }
}

void ct_drop_surrogates(ct_arena *arena, ct_func *func) {
  drop_in(&(ct_mapping){.arena = arena}, func->body);
}
