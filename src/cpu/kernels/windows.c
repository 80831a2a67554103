// windows.c: the loops and copies of windows.h.
#include "cpu/kernels/windows.h"

#include "cpu/kernels/indices.h"

static ct_value *size_from(ct_builder *b, ct_value *size, ct_value *start, int64_t block) {
  int64_t known;
  if (block == 1 || (ct_int_value(size, &known) && known % block == 0)) return ct_index(b, block);
  return ct_binary_imm(b, CT_OP_MINSI, ct_binary_nsw(b, CT_OP_SUBI, size, start), block);
}

ct_op *ct_open_blocks(ct_builder *b, const ct_op *kernel, const ct_axis_order *order,
                      const int64_t *blocks, ct_window *w) {
  ct_value *counts[CT_MAX_RANK] = {0}, *total = NULL;
  for (unsigned i = 0; i < order->count; i++) {
    unsigned axis = order->of[i];
    if (!blocks[axis]) continue;
    counts[i] = ct_parts_of(b, ct_operand(kernel, 1 + axis), blocks[axis]);
    total = total ? ct_binary_nsw(b, CT_OP_MULI, total, counts[i]) : counts[i];
  }
  if (!total) return NULL;
  ct_op *loop = ct_for(b, total);
  ct_builder in = ct_builder_in(loop->regions[0], b);
  ct_value *rest = in.block->args.items[0];
  for (unsigned i = order->count; i-- > 0;) {
    unsigned axis = order->of[i];
    if (!counts[i]) continue;
    w->numbers[axis] = counts[i] == total ? rest : ct_binary(&in, CT_OP_REMUI, rest, counts[i]);
    rest = ct_binary(&in, CT_OP_DIVUI, rest, counts[i]);
    w->starts[axis] = ct_scaled(&in, w->numbers[axis], blocks[axis]);
    w->sizes[axis] = size_from(&in, ct_operand(kernel, 1 + axis), w->starts[axis], blocks[axis]);
  }
  return loop;
}

static void localize(const ct_op *original, ct_op *copy, const ct_part *p) {
  const ct_op *kernel = original->block->parent;
  CT_EACH_AXIS(i, p->local) {
    unsigned axis = (unsigned)__builtin_ctz(ct_linear_form(kernel, ct_index_of(original, i)).axes);
    copy->operands.items[CT_AT_INDICES + i] = copy->block->args.items[axis];
  }
}

ct_op *ct_copy_window(ct_arena *arena, ct_builder *b, const ct_op *kernel, const ct_window *w,
                      const ct_part *init, const ct_map *parts, const ct_packing *packing) {
  ct_shape box = ct_kernel_box(kernel);
  ct_mapping values = {.arena = arena};
  for (unsigned i = 0; i < box.rank; i++) box.sizes[i] = w->sizes[i] ? w->sizes[i] : box.sizes[i];
  ct_kernel k = ct_open_kernel(b, &box);
  for (unsigned i = 0; i < box.rank; i++)
    ct_map_value(
        &values, kernel->regions[0]->args.items[i],
        w->starts[i] ? ct_binary_nsw(&k.b, CT_OP_ADDI, k.index[i], w->starts[i]) : k.index[i]);
  CT_EACH_OP(op, kernel->regions[0]) {
    ct_op *copy = ct_clone(&k.b, op, &values);
    const ct_part *p =
        parts && op->code == CT_OP_EXTRACT ? ct_map_get(parts, (uintptr_t)ct_operand(op, 0)) : NULL;
    if (p) copy->operands.items[0] = p->tensor;
    if (p || op->code == CT_OP_PUT) localize(op, copy, p ? p : init);
    if (!packing || !packing->panel || op != packing->in_panel->op) continue;
    unsigned axis = (unsigned)ct_axis_of(kernel, ct_operand(op, 0));
    ct_map_value(&values, packing->panel, w->numbers[axis]);
    ct_map_value(&values, packing->in_panel, k.index[axis]);
  }
  k.op->operands.items[0] = init->tensor;
  k.op->imm = kernel->imm;
  ct_add_result(k.op, init->tensor->type);
  return k.op;
}
