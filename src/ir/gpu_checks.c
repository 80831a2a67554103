// gpu_checks.c: the checks of the ops of gpu.h that their patterns in signature.c cannot make.
#include "ir/gpu.h"
#include "ir/signature.h"

enum { MOST_SHARED_BYTES = 1 << 24 };

static bool all_have(const ct_value_vec *values, size_t from, size_t to, const ct_type *type) {
  for (size_t i = from; i < to; i++)
    if (values->items[i]->type != type) return false;
  return true;
}

static const char *range_fault(ct_arena *arena, const ct_op *op, int least, int most) {
  if (op->imm >= least && op->imm <= most) return NULL;
  return ct_format(arena, "needs an 'imm' from %d to %d", least, most);
}

static const char *launch_fault(ct_arena *arena, const ct_op *op) {
  const ct_func *kernel = op->symbol;
  if (!kernel->gpu.is_kernel) return ct_format(arena, "needs a kernel, not @%s", kernel->name);
  if (kernel->results.len) return "needs a kernel without results";
  if (op->block->func->gpu.is_kernel) return "cannot be in a kernel";
  ct_value_vec arguments = {op->operands.items + CT_AT_ARGUMENTS,
                            op->operands.len - CT_AT_ARGUMENTS, 0};
  return ct_type_fault(arena, "must pass", &arguments, &kernel->params);
}

static const char *wide_fault(const ct_value_vec *values, size_t first) {
  const ct_type *type = values->items[first]->type;
  size_t bytes = (values->len - first) * type->size;
  if (!all_have(values, first, values->len, type)) return "needs values of one type";
  bool fits = type->bits == 8 * type->size && bytes <= 16 && !(bytes & (bytes - 1));
  return fits ? NULL : "needs 1, 2, 4, 8 or 16 bytes";
}

static const char *mma_fault(ct_arena *arena, const ct_op *op) {
  size_t sums = op->results.len, factors = op->operands.len - sums;
  const ct_type *type = sums == 2 && op->imm == CT_MMA_F16 ? &ct_i32 : &ct_f32;
  if (sums != (type == &ct_f32 ? 4 : 2) || !all_have(&op->results, 0, sums, type))
    return "gives four f32, or for f16 two i32";
  if ((factors != 6 && factors != 3) || !all_have(&op->operands, 0, factors, &ct_i32) ||
      !all_have(&op->operands, factors, op->operands.len, type))
    return "takes six or three i32, and then the types of its results";
  return range_fault(arena, op, CT_MMA_F16, CT_MMA_TF32);
}

const char *ct_gpu_fault(ct_arena *arena, const ct_op *op) {
  size_t results = op->results.len;
  switch (op->code) {
    case CT_OP_LAUNCH: return launch_fault(arena, op);
    case CT_OP_THREAD_ID:
    case CT_OP_BLOCK_ID:
    case CT_OP_BLOCK_DIM:
    case CT_OP_GRID_DIM: return range_fault(arena, op, 0, 2);
    case CT_OP_SHARED:
      if (!op->block->func->gpu.is_kernel || op->block != op->block->func->body)
        return "must stand directly in the body of a kernel";
      return range_fault(arena, op, 0, MOST_SHARED_BYTES);
    case CT_OP_SHUFFLE:
      if (ct_result(op)->type->bits > 64) return "takes at most 64 bits";
      return range_fault(arena, op, CT_LANE_XOR, CT_LANE_AT);
    case CT_OP_ATOMIC:
      if (ct_result(op)->type == &ct_ptr || ct_result(op)->type->bits > 64)
        return "needs a number of at most 64 bits";
      return range_fault(arena, op, CT_SET, CT_MIN);
    case CT_OP_LOAD_WIDE: return wide_fault(&op->results, 0);
    case CT_OP_STORE_WIDE: return wide_fault(&op->operands, 1);
    case CT_OP_ASYNC_COPY:
      return op->imm == 4 || op->imm == 8 || op->imm == 16 ? NULL : "copies 4, 8 or 16 bytes";
    case CT_OP_WAIT: return range_fault(arena, op, CT_OPEN_COUNT, CT_MAX_GROUPS);
    case CT_OP_LDMATRIX:
      if (results == 3 || results > 4 || !all_have(&op->results, 0, results, &ct_i32))
        return "gives 1, 2 or 4 i32";
      return range_fault(arena, op, 0, 1);
    case CT_OP_MMA: return mma_fault(arena, op);
    case CT_OP_PIN:
      if (op->operands.len == 1) return NULL;
      return op->operands.len == 2 && ct_operand(op, 1)->type->kind == CT_INT
                 ? NULL
                 : "takes a value and at most one integer";
    default: return NULL;
  }
}
