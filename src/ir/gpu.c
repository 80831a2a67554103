// gpu.c: the constructors and queries of gpu.h.
#include "ir/gpu.h"

#include <string.h>

bool ct_is_amd(const char *chip) { return chip && !strncmp(chip, "gfx", 3); }

unsigned ct_warp_size(const char *chip) { return ct_is_amd(chip) && chip[3] == '9' ? 64 : 32; }

static void add_operands(ct_op *op, size_t count, ct_value *const *values) {
  for (size_t i = 0; i < count; i++) ct_add_operand(op, values[i]);
}

static ct_op *with_results(ct_op *op, int64_t imm, const ct_type *type, size_t count) {
  op->imm = imm;
  while (count--) ct_add_result(op, type);
  return op;
}

ct_op *ct_launch(ct_builder *b, ct_func *kernel, ct_value *const grid[3], ct_value *const block[3],
                 size_t count, ct_value *const *arguments) {
  ct_value *sizes[3];
  for (int i = 0; i < 3; i++) sizes[i] = block ? block[i] : ct_index(b, kernel->gpu.block[i]);
  ct_op *op = ct_build(b, CT_OP_LAUNCH, 3, grid);
  op->symbol = kernel;
  add_operands(op, 3, sizes);
  add_operands(op, count, arguments);
  return op;
}

ct_value *ct_gpu_index(ct_builder *b, ct_opcode code, unsigned axis) {
  unsigned known = code == CT_OP_BLOCK_DIM ? b->block->func->gpu.block[axis] : 0;
  if (known) return ct_consti(b, &ct_i32, known);
  return ct_result(with_results(ct_build(b, code, 0, NULL), axis, &ct_i32, 1));
}

ct_value *ct_shared(ct_builder *b, int64_t bytes, unsigned align) {
  ct_op *op = with_results(ct_build(b, CT_OP_SHARED, 0, NULL), bytes, &ct_ptr, 1);
  op->align = align;
  return ct_result(op);
}

ct_op *ct_shared_buffer(const ct_value *pointer) {
  while (ct_is(pointer, CT_OP_OFFSET)) pointer = ct_operand(pointer->op, 0);
  return ct_is(pointer, CT_OP_SHARED) ? pointer->op : NULL;
}

int64_t ct_shared_bytes(const ct_func *kernel) {
  int64_t bytes = 0;
  CT_EACH_OP(op, kernel->body) {
    int64_t align = op->align ? op->align : 16;
    if (op->code == CT_OP_SHARED) bytes = (bytes + align - 1) / align * align + op->imm;
  }
  return bytes;
}

ct_value *ct_shuffle(ct_builder *b, ct_lane_mode mode, ct_value *value, ct_value *n) {
  ct_op *op = ct_build(b, CT_OP_SHUFFLE, CT_VALUES(value, n));
  return ct_result(with_results(op, mode, value->type, 1));
}

ct_value *ct_atomic(ct_builder *b, ct_combiner combiner, ct_value *value, ct_value *pointer) {
  ct_op *op = ct_build(b, CT_OP_ATOMIC, CT_VALUES(value, pointer));
  op->group = b->group;
  return ct_result(with_results(op, combiner, value->type, 1));
}

ct_op *ct_load_wide(ct_builder *b, const ct_type *type, size_t count, ct_value *pointer,
                    ct_value *mask) {
  if (!mask) mask = ct_consti(b, &ct_i1, 1);
  ct_op *op = ct_build(b, CT_OP_LOAD_WIDE, CT_VALUES(pointer, mask));
  op->group = b->group;
  return with_results(op, 0, type, count);
}

ct_op *ct_store_wide(ct_builder *b, ct_value *pointer, size_t count, ct_value *const *values) {
  ct_op *op = ct_build(b, CT_OP_STORE_WIDE, CT_VALUES(pointer));
  op->group = b->group;
  add_operands(op, count, values);
  return op;
}

ct_op *ct_async_copy(ct_builder *b, ct_value *to, ct_value *from, int64_t bytes, ct_value *n) {
  if (!n) n = ct_consti(b, &ct_i32, bytes);
  return with_results(ct_build(b, CT_OP_ASYNC_COPY, CT_VALUES(to, from, n)), bytes, NULL, 0);
}

ct_op *ct_wait(ct_builder *b, int64_t count) {
  return with_results(ct_build(b, CT_OP_WAIT, 0, NULL), count, NULL, 0);
}

ct_op *ct_ldmatrix(ct_builder *b, ct_value *row, size_t count, bool transposes) {
  return with_results(ct_build(b, CT_OP_LDMATRIX, CT_VALUES(row)), transposes, &ct_i32, count);
}

ct_op *ct_mma(ct_builder *b, ct_mma_kind kind, ct_value_vec a, ct_value_vec bs, ct_value_vec c) {
  ct_op *op = ct_build(b, CT_OP_MMA, a.len, a.items);
  add_operands(op, bs.len, bs.items);
  add_operands(op, c.len, c.items);
  return with_results(op, kind, c.items[0]->type, c.len);
}

ct_value *ct_pin(ct_builder *b, ct_value *value, ct_value *varying) {
  ct_op *op = ct_build(b, CT_OP_PIN, CT_VALUES(value));
  if (varying) ct_add_operand(op, varying);
  return ct_add_result(op, value->type);
}
