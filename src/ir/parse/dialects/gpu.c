// gpu.c: the ops of the gpu dialect that kernels run, and what memref's ops mean there.
#include "ir/parse/dialects/gpu.h"

#include <string.h>

enum { SHARED_ALIGNMENT = 16, WIDEST_WARP = 64, NARROWEST_WARP = 32 };
enum { GLOBAL_ID = CT_OP_COUNT, LANE_ID, SUBGROUP_ID, NUM_SUBGROUPS };

void ct_give_tokens(ct_import *it) {
  while (it->results.len < it->result_types.len) {
    ct_item token = ct_new_item(it, ct_result_type(it, CT_TEXT_SCALAR));
    if (token.type->plain != &ct_i1) ct_reject(it, "needs a token as result %zu", it->results.len);
    token.parts[0] = ct_zero(&it->b, &ct_i1);
    ct_give_item(it, token);
  }
}

void ct_expect_device(const ct_import *it) {
  if (!it->im->context.is_on_device) ct_reject(it, "must be in a gpu.launch or a gpu.module");
}

static ct_builder top_of_kernel(const ct_import *it) {
  const ct_func *kernel = it->im->context.kernel;
  if (!kernel) ct_reject(it, "can have workgroup memory only in a kernel; pass it as an argument");
  return (ct_builder){kernel->body, kernel->body->first, .loc = it->b.loc};
}

static ct_value *shared_in_kernel(ct_import *it, int64_t bytes) {
  ct_builder top = top_of_kernel(it);
  ct_value *buffer = ct_shared(&top, bytes, SHARED_ALIGNMENT);
  ct_import_check(it, buffer->op);
  return buffer;
}

// All uses of a global in one kernel are one buffer.
void ct_give_workgroup_memory(ct_import *it, const ct_text_type *type, const ct_symbol *global) {
  if (ct_part_count(type) > 1 || type->offset)
    ct_reject(it, "needs fixed sizes for workgroup memory");
  int64_t elements = type->count ? 1 : 0, span;
  for (unsigned i = 0; type->count && i < type->rank; i++) {
    if (type->strides[i] < 0 ||
        __builtin_mul_overflow(type->strides[i], type->dims[i] - 1, &span) || span > INT32_MAX)
      ct_reject(it, "is too large for workgroup memory");
    elements += span;
  }
  uintptr_t key = ct_hash_word((uintptr_t)it->im->context.kernel, (uintptr_t)global) | 1;
  ct_item item = ct_new_item(it, type);
  item.parts[0] = global ? ct_map_get(&it->im->shared_buffers, key) : NULL;
  if (!item.parts[0])
    item.parts[0] = shared_in_kernel(it, elements * ct_element_bytes(type->element));
  ct_map_put(it->arena, &it->im->shared_buffers, key, item.parts[0]);
  ct_give_item(it, item);
}

// The launches give its size later, to a constant that stands just ahead of the buffer.
static void lower_dynamic_memory(ct_import *it) {
  const ct_text_type *type = ct_result_type(it, CT_TEXT_MEMREF);
  ct_builder top = top_of_kernel(it);
  ct_op *size = ct_map_get(&it->im->shared_buffers, (uintptr_t)top.block->func);
  if (type->rank != 1 || type->element->plain != &ct_i8) ct_reject(it, "gives a row of i8");
  if (!size) {
    size = ct_index(&top, 0)->op;
    ct_shared(&top, 0, SHARED_ALIGNMENT);
    ct_map_put(it->arena, &it->im->shared_buffers, (uintptr_t)top.block->func, size);
  }
  ct_shape shape = {1, {ct_pin(&it->b, ct_result(size), NULL)}};
  ct_view view = ct_dense_view(&it->b, type->element, ct_result(size->next), &shape);
  ct_give_view(it, &view);
}

ct_value *ct_update_atomically(ct_import *it, ct_opcode code, ct_value *value, ct_value *address) {
  ct_combiner combiner = CT_SET;
  while (code != CT_OP_COUNT && combiner <= CT_MIN &&
         (combiner == CT_SET || code != ct_combining_op(combiner, value->type)))
    combiner++;
  if (combiner > CT_MIN)
    ct_reject(
        it, "in a kernel can only assign, add, multiply, or take a signed or NaN-keeping extreme");
  ct_value *old = ct_atomic(&it->b, combiner, value, address);
  ct_import_check(it, old->op);
  return old;
}

static ct_value *thread_number(ct_builder *b) {
  ct_value *number = ct_gpu_index(b, CT_OP_THREAD_ID, 2);
  for (unsigned axis = 2; axis--;) {
    number = ct_binary(b, CT_OP_MULI, number, ct_gpu_index(b, CT_OP_BLOCK_DIM, axis));
    number = ct_binary(b, CT_OP_ADDI, number, ct_gpu_index(b, CT_OP_THREAD_ID, axis));
  }
  return number;
}

static ct_value *thread_count(ct_builder *b) {
  ct_value *count = ct_gpu_index(b, CT_OP_BLOCK_DIM, 0);
  for (unsigned axis = 1; axis < 3; axis++)
    count = ct_binary(b, CT_OP_MULI, count, ct_gpu_index(b, CT_OP_BLOCK_DIM, axis));
  return count;
}

static ct_value *warp_index(ct_builder *b, int which) {
  ct_value *size = ct_gpu_index(b, CT_OP_WARP_SIZE, 0);
  if (which == CT_OP_WARP_SIZE) return size;
  if (which != NUM_SUBGROUPS)
    return ct_binary(b, which == LANE_ID ? CT_OP_REMUI : CT_OP_DIVUI, thread_number(b), size);
  ct_value *last = ct_binary_imm(b, CT_OP_SUBI, thread_count(b), 1);
  return ct_binary_imm(b, CT_OP_ADDI, ct_binary(b, CT_OP_DIVUI, last, size), 1);
}

static ct_value *wide(ct_builder *b, ct_value *x) { return ct_resize(b, x, &ct_i64, false); }

static void lower_warp_index(ct_import *it) {
  ct_expect_device(it);
  ct_give(it, wide(&it->b, warp_index(&it->b, it->text->spelling->variant)));
}

static void lower_index(ct_import *it) {
  static const char *const axes[] = {"x", "y", "z", NULL};
  const ct_attribute *dimension = ct_optional(it, "dimension");
  if (!dimension) ct_reject(it, "needs a dimension");
  unsigned axis = (unsigned)ct_word_in(it->r, dimension, axes);
  int code = it->text->spelling->variant;
  ct_builder *b = &it->b;
  ct_expect_device(it);
  ct_value *index =
      wide(b, ct_gpu_index(b, code == GLOBAL_ID ? CT_OP_THREAD_ID : (ct_opcode)code, axis));
  if (code == GLOBAL_ID) {
    ct_value *block = wide(b, ct_gpu_index(b, CT_OP_BLOCK_ID, axis));
    block = ct_binary_nsw(b, CT_OP_MULI, block, wide(b, ct_gpu_index(b, CT_OP_BLOCK_DIM, axis)));
    index = ct_binary_nsw(b, CT_OP_ADDI, block, index);
  }
  ct_give(it, index);
}

static void lower_barrier(ct_import *it) {
  ct_expect_device(it);
  ct_build(&it->b, CT_OP_BARRIER, 0, NULL);
}

static ct_value *shuffle(ct_import *it, ct_builder *b, ct_lane_mode mode, ct_value *value,
                         ct_value *n) {
  ct_value *moved = ct_shuffle(b, mode, value, n);
  ct_import_check(it, moved->op);
  return moved;
}

static void lower_shuffle(ct_import *it) {
  static const char *const modes[] = {"xor", "up", "down", "idx", NULL};
  static const ct_opcode sources[] = {CT_OP_XORI, CT_OP_SUBI, CT_OP_ADDI};
  const ct_attribute *word = ct_optional(it, "mode");
  if (!word) ct_reject(it, "needs a mode");
  ct_lane_mode mode = (ct_lane_mode)ct_word_in(it->r, word, modes);
  ct_builder *b = &it->b;
  ct_expect_device(it);
  ct_item own = ct_take(it, CT_TEXT_SCALAR | CT_TEXT_VECTOR), moved = ct_new_item(it, own.type);
  ct_value *n = ct_take_scalar(it, &ct_i32), *width = ct_take_scalar(it, &ct_i32);
  ct_value *source =
      mode == CT_LANE_AT ? n : ct_binary(b, sources[mode], warp_index(b, LANE_ID), n);
  ct_value *is_valid = ct_compare(b, CT_ULT, source, width);
  for (size_t i = 0; i < own.type->count; i++)
    moved.parts[i] = ct_select(b, is_valid, shuffle(it, b, mode, own.parts[i], n), own.parts[i]);
  ct_give_item(it, moved);
  ct_give(it, is_valid);
}

static ct_value *combine(ct_import *it, ct_builder *b, ct_value *x, ct_value *y) {
  static const char *const words[] = {"add",   "mul",      "minui",    "minsi", "minnumf",
                                      "maxui", "maxsi",    "maxnumf",  "and",   "or",
                                      "xor",   "minimumf", "maximumf", NULL};
  static const ct_opcode codes[] = {CT_OP_ADDI,    CT_OP_MULI,  CT_OP_MINUI, CT_OP_MINSI,
                                    CT_OP_MINNUMF, CT_OP_MAXUI, CT_OP_MAXSI, CT_OP_MAXNUMF,
                                    CT_OP_ANDI,    CT_OP_ORI,   CT_OP_XORI,  CT_OP_MINIMUMF,
                                    CT_OP_MAXIMUMF};
  const ct_attribute *word = ct_optional(it, "op");
  if (!word && !it->text->regions.len) ct_reject(it, "needs an operation");
  if (!word) {
    ct_text_type_vec types = ct_types_of(it, ct_items_of(it, 1, &x));
    return ct_inline_yielding(it, 0, b, ct_items_of(it, CT_VALUES(x, y)), "gpu.yield", &types)
        .items[0];
  }
  ct_opcode code = codes[ct_word_in(it->r, word, words)];
  if (x->type->kind == CT_FLOAT && code == CT_OP_ADDI) code = CT_OP_ADDF;
  if (x->type->kind == CT_FLOAT && code == CT_OP_MULI) code = CT_OP_MULF;
  return ct_apply(it, b, code, x, y);
}

// Among `size` lanes that are `stride` apart. Each gathers from ever farther lanes above it, as far
// as the block has any, so that the first ends with the whole.
static ct_value *reduce_lanes(ct_import *it, ct_value *value, int64_t size, int64_t stride) {
  ct_builder *b = &it->b;
  ct_value *lane = warp_index(b, LANE_ID), *number = thread_number(b),
           *warp = warp_index(b, CT_OP_WARP_SIZE);
  ct_value *above = ct_binary(b, CT_OP_SUBI, thread_count(b), number);
  above = ct_binary(b, CT_OP_MINUI, above, ct_binary(b, CT_OP_SUBI, warp, lane));
  ct_value *from_first = ct_binary_imm(b, CT_OP_ANDI, lane, (size - 1) * stride);
  for (int64_t n = stride; n < size * stride; n *= 2) {
    ct_value *distance = ct_consti(b, &ct_i32, n);
    ct_value *both = combine(it, b, value, shuffle(it, b, CT_LANE_DOWN, value, distance));
    value = ct_select(b, ct_compare(b, CT_ULT, distance, above), both, value);
  }
  return shuffle(it, b, CT_LANE_AT, value, ct_binary(b, CT_OP_SUBI, lane, from_first));
}

static int64_t power_of_two(const ct_import *it, const char *key, int64_t usual) {
  int64_t number = ct_optional(it, key) ? ct_required_number(it, key, 1, WIDEST_WARP) : usual;
  if (number & (number - 1)) ct_reject(it, "needs a power of two as its '%s'", key);
  return number;
}

static void lower_subgroup_reduce(ct_import *it) {
  ct_expect_device(it);
  ct_item own = ct_take(it, CT_TEXT_SCALAR | CT_TEXT_VECTOR), whole = ct_new_item(it, own.type);
  int64_t size = power_of_two(it, "cluster_size", WIDEST_WARP),
          stride = power_of_two(it, "cluster_stride", 1);
  for (size_t i = 0; i < own.type->count; i++)
    whole.parts[i] = reduce_lanes(it, own.parts[i], size, stride);
  ct_give_item(it, whole);
}

// Each warp leaves its part in shared memory, and every thread combines those.
static void lower_all_reduce(ct_import *it) {
  ct_builder *b = &it->b;
  ct_value *own = ct_take(it, CT_TEXT_SCALAR).parts[0];
  const ct_type *type = own->type;
  ct_value *parts =
      shared_in_kernel(it, (int64_t)ct_stride(type) * CT_MAX_THREADS / NARROWEST_WARP);
  ct_value *part = reduce_lanes(it, own, WIDEST_WARP, 1), *lane = warp_index(b, LANE_ID);
  ct_builder first = ct_when(b, ct_compare(b, CT_EQ, lane, ct_zero(b, &ct_i32)));
  ct_value *warp = wide(&first, warp_index(&first, SUBGROUP_ID));
  ct_store(&first, part, ct_element(&first, parts, warp, ct_stride(type)), 0);
  ct_build(b, CT_OP_BARRIER, 0, NULL);
  ct_value *start = ct_load(b, type, parts, 0);
  ct_op *loop = ct_for(b, wide(b, ct_binary_imm(b, CT_OP_SUBI, warp_index(b, NUM_SUBGROUPS), 1)));
  ct_builder each = ct_builder_in(loop->regions[0], b);
  ct_value *next = ct_binary_imm(&each, CT_OP_ADDI, each.block->args.items[0], 1);
  next = ct_load(&each, type, ct_element(&each, parts, next, ct_stride(type)), 0);
  next = combine(it, &each, ct_carry(loop, start), next);
  ct_build(&each, CT_OP_YIELD, CT_VALUES(next));
  ct_build(b, CT_OP_BARRIER, 0, NULL);
  ct_give(it, ct_result(loop));
}

static void read_shuffle(ct_reader *r, ct_text_op *op) {
  ct_read_format(r, op, "'mode % , % , % : T0R");
  CT_PUSH(r->arena, &op->result_types, ct_plain_type(r, &ct_i1));
}

static void read_all_reduce(ct_reader *r, ct_text_op *op) {
  ct_read_format(r, op, ct_sees(r, "%") ? "% ?uniform ^ F" : "'op % ?uniform ^ F");
}

static void read_subgroup_reduce(ct_reader *r, ct_text_op *op) {
  ct_read_format(r, op, "'op % ?uniform");
  if (ct_accept(r, "cluster"))
    ct_read_format(r, op, "( size = #cluster_size (? , stride = #cluster_stride ?) )");
  ct_read_signature(r, op);
}

#define BOUND "(? upper_bound #upper_bound ?) {}"
const ct_spelling ct_gpu_ops[] = {
    {"gpu.return", ct_lower_plainly, "{} %:", .variant = CT_OP_RETURN, .branches = true},
    {"gpu.thread_id", lower_index, "'dimension " BOUND, .variant = CT_OP_THREAD_ID},
    {"gpu.block_id", lower_index, "'dimension " BOUND, .variant = CT_OP_BLOCK_ID},
    {"gpu.block_dim", lower_index, "'dimension " BOUND, .variant = CT_OP_BLOCK_DIM},
    {"gpu.grid_dim", lower_index, "'dimension " BOUND, .variant = CT_OP_GRID_DIM},
    {"gpu.global_id", lower_index, "'dimension " BOUND, .variant = GLOBAL_ID},
    {"gpu.lane_id", lower_warp_index, BOUND, .variant = LANE_ID},
    {"gpu.subgroup_id", lower_warp_index, BOUND " : TR", .variant = SUBGROUP_ID},
    {"gpu.num_subgroups", lower_warp_index, BOUND " : TR", .variant = NUM_SUBGROUPS},
    {"gpu.subgroup_size", lower_warp_index, BOUND " : TR", .variant = CT_OP_WARP_SIZE},
    {"gpu.barrier", lower_barrier, .format = "(? memfence $address_spaces ?) {}"},
    {"gpu.shuffle", lower_shuffle, .read = read_shuffle},
    {"gpu.subgroup_reduce", lower_subgroup_reduce, .read = read_subgroup_reduce},
    {"gpu.all_reduce", lower_all_reduce, .read = read_all_reduce, .regions = 1},
    {"gpu.yield", .format = "{} %:"},
    {"gpu.dynamic_shared_memory", lower_dynamic_memory, .format = ": TR"},
    {0},
};
