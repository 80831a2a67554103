// product.c: the questions of product.h.
#include "gpu/product.h"

enum { FEWEST_LINES = 8, LEAST_DEPTH = 4 };

ct_axes ct_list_axes(const ct_op *kernel, unsigned set) {
  ct_axes list = {0};
  CT_EACH_AXIS(axis, set) ct_push_axis(&list, axis, ct_operand(kernel, 1 + axis));
  return list;
}

bool ct_is_strided(const ct_op *access) {
  for (size_t i = 0; CT_AT_INDICES + i < access->operands.len; i++)
    if (ct_linear_form(access->block->parent, ct_index_of(access, i)).tangled) return false;
  return ct_is_int(ct_operand(access, CT_AT_MASK), -1);
}

// The last axis of a tensor that has more than one element, or -1.
static int last_long_index(const ct_op *access) {
  const ct_type *type = ct_accessed_tensor(access)->type;
  int last = (int)type->rank - 1;
  while (last >= 0 && type->dims[last] == 1) last--;
  return last;
}

static int fastest_axis(const ct_op *access) {
  int last = last_long_index(access), fastest = -1;
  if (last < 0) return -1;
  ct_linear form = ct_linear_form(access->block->parent, ct_index_of(access, (size_t)last));
  CT_EACH_AXIS(axis, form.axes) {
    if (form.slopes[axis] == 1 && fastest < 0) fastest = (int)axis;
  }
  return fastest;
}

static ct_value *without(const ct_op *kernel, ct_value *v, ct_opcode cast) {
  while (ct_is(v, cast) && ct_is_inside(kernel, v)) v = ct_operand(v->op, 0);
  return v;
}

static void group_axes(ct_product *p) {
  const ct_op *kernel = p->kernel, *put = ct_kernel_put(kernel);
  unsigned placed = ct_axes_of_place(put), first = ct_axes_in(kernel, p->factors[0]);
  unsigned second = ct_axes_in(kernel, p->factors[1]);
  p->groups[CT_ROWS] = placed & first & ~second;
  p->groups[CT_COLUMNS] = placed & second & ~first;
  p->groups[CT_BATCH] = placed & ~(first ^ second);
  p->groups[CT_DEPTH] = ct_long_axes(kernel) & ~placed;
}

static void choose_types(const ct_gpu *gpu, ct_product *p, const ct_type *type) {
  const ct_type *narrow = p->factors[0]->type;
  p->stored = p->sum = type->bits < 32 ? &ct_f32 : type;
  if (!gpu->has_tensor_cores || p->sum != &ct_f32) return;
  if (narrow->bits == 16 && narrow == p->factors[1]->type) p->stored = narrow;
  p->has_tensor_cores = p->stored != &ct_f32 || ct_module_of(p->kernel)->options.gpu.tf32;
}

static double guess_group(const ct_product *p, int group) {
  ct_axes list = ct_list_axes(p->kernel, p->groups[group]);
  return ct_guess_points(&list);
}

// Threads that are adjacent have adjacent columns, so the result should be dense along those.
bool ct_find_product(const ct_gpu *gpu, const ct_op *kernel, ct_product *out) {
  const ct_op *put = ct_kernel_put(kernel);
  const ct_value *value = without(kernel, ct_operand(put, 0), CT_OP_TRUNCF);
  bool multiplies =
      ct_is(value, CT_OP_MULF) ||
      (ct_is(value, CT_OP_MULI) && (value->type == &ct_i32 || value->type == &ct_i64));
  if (kernel->imm != CT_ADD || !multiplies || !ct_is_inside(kernel, value) ||
      value->type->bits > 64 || !ct_is_strided(put))
    return false;
  *out = (ct_product){kernel, .fastest = fastest_axis(put)};
  for (size_t first = 0; first < 2; first++) {
    for (size_t side = 0; side < 2; side++)
      out->factors[side] = without(kernel, ct_operand(value->op, side ^ first), CT_OP_EXTF);
    group_axes(out);
    if (out->fastest < 0 || !(out->groups[CT_ROWS] >> out->fastest & 1)) break;
  }
  choose_types(gpu, out, value->type);
  return guess_group(out, CT_ROWS) >= FEWEST_LINES &&
         guess_group(out, CT_COLUMNS) >= FEWEST_LINES && guess_group(out, CT_DEPTH) >= LEAST_DEPTH;
}

static bool has_whole_chunks(const ct_value *tensor, size_t axis, int64_t chunk) {
  const ct_value *size = ct_known_size(tensor, axis);
  int64_t factor = tensor->type->dims[axis];
  if (factor != CT_DYNAMIC) return factor % chunk == 0;
  return size && ct_is(size, CT_OP_MULI) && ct_int_value(ct_operand(size->op, 1), &factor) &&
         factor % chunk == 0;
}

int ct_chunked_axis(const ct_product *p, int side) {
  const ct_value *factor = p->factors[side];
  if (!ct_is(factor, CT_OP_EXTRACT) || !ct_is_inside(p->kernel, factor) ||
      factor->type != p->stored || !ct_is_strided(factor->op))
    return -1;
  int axis = fastest_axis(factor->op), last = last_long_index(factor->op);
  if (axis < 0 || (p->groups[CT_BATCH] >> axis & 1)) return -1;
  int64_t chunk = ct_chunk_elements(p);
  ct_linear form = ct_linear_form(p->kernel, ct_index_of(factor->op, (size_t)last));
  bool is_aligned = !form.has_rest && form.offset % chunk == 0;
  CT_EACH_AXIS(other, form.axes & ~(1U << axis)) is_aligned &= form.slopes[other] % chunk == 0;
  for (int i = 0; i < last; i++)
    is_aligned &= !(ct_axes_in(p->kernel, ct_index_of(factor->op, (size_t)i)) >> axis & 1);
  return is_aligned && has_whole_chunks(ct_operand(factor->op, 0), (size_t)last, chunk) ? axis : -1;
}

bool ct_chunks_agree(const ct_product *p, int first, int second) {
  if (first < 0 || second < 0) return false;
  return first == second || !(p->groups[CT_DEPTH] >> first & p->groups[CT_DEPTH] >> second & 1);
}
