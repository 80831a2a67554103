// nvgpu.c: asynchronous copies and tensor cores. Each row of a fragment's vector is one register.
#include "ir/parse/dialects/gpu.h"

enum { REGISTER_BITS = 32, MMA_ROWS = 16, MMA_COLUMNS = 8 };

static ct_value *take_address(ct_import *it, const ct_text_type **element) {
  ct_view view = ct_take_view(it);
  const ct_text_type *type = it->operands.items[it->taken - 1].type;
  if (type->rank && type->strides[type->rank - 1] != 1) ct_reject(it, "needs rows without gaps");
  *element = view.element;
  return ct_view_address(&it->b, &view, ct_take_indices(it, view.shape.rank).sizes);
}

// The generic syntax has the destination first, and the custom one the source.
static void lower_copy(ct_import *it) {
  const ct_text_type *element, *other;
  ct_expect_device(it);
  ct_value *first = take_address(it, &element), *second = take_address(it, &other), *size = NULL;
  int64_t each = ct_element_bytes(element), count = ct_required_number(it, "dstElements", 1, 16);
  if (!ct_same_type(element, other)) ct_reject(it, "needs one type of elements");
  if (ct_operands_left(it)) {
    ct_value *elements = ct_resize(&it->b, ct_take_scalar(it, &ct_i64), &ct_i32, false);
    size = ct_binary_imm(&it->b, CT_OP_MULI, elements, each);
  }
  bool is_generic = it->text->is_generic;
  ct_import_check(it, ct_async_copy(&it->b, is_generic ? first : second,
                                    is_generic ? second : first, count * each, size));
  ct_give_tokens(it);
}

static void lower_commit(ct_import *it) {
  ct_expect_device(it);
  ct_take_some(it, ct_operands_left(it));
  ct_build(&it->b, CT_OP_COMMIT, 0, NULL);
  ct_give_tokens(it);
}

static void lower_wait(ct_import *it) {
  ct_expect_device(it);
  ct_take(it, CT_TEXT_SCALAR);
  bool is_given = ct_optional(it, "numGroups") != NULL;
  ct_wait(&it->b, is_given ? ct_required_number(it, "numGroups", 0, CT_MAX_GROUPS) : CT_OPEN_COUNT);
}

static size_t registers_in(const ct_import *it, const ct_text_type *type) {
  if (type->kind != CT_TEXT_VECTOR || type->rank != 2 ||
      type->dims[1] * ct_scalar_in(type)->bits != REGISTER_BITS)
    ct_reject(it, "needs a vector with 32 bits in each row, not %s", ct_spelled(it->arena, type));
  return (size_t)type->dims[0];
}

static void give_unpacked(ct_import *it, const ct_text_type *type, const ct_value_vec *words) {
  const ct_type *scalar = ct_scalar_in(type);
  size_t each = type->count / words->len;
  ct_item item = ct_new_item(it, type);
  for (size_t i = 0; i < type->count; i++)
    item.parts[i] = ct_extract_bits(&it->b, words->items[i / each],
                                    (unsigned)(i % each) * scalar->bits, scalar);
  ct_give_item(it, item);
}

// The register that give_unpacked has taken `part` from at this bit, or null.
static ct_value *origin_of(ct_value *part, int64_t shift) {
  if (ct_is(part, CT_OP_BITCAST)) part = ct_operand(part->op, 0);
  if (!ct_is(part, CT_OP_TRUNCI) || ct_operand(part->op, 0)->type != &ct_i32) return NULL;
  part = ct_operand(part->op, 0);
  if (!shift) return part;
  bool is_shifted = ct_is(part, CT_OP_SHRUI) && ct_is_int(ct_operand(part->op, 1), shift);
  return is_shifted ? ct_operand(part->op, 0) : NULL;
}

static ct_value *pack(ct_builder *b, ct_value *const *parts) {
  unsigned bits = parts[0]->type->bits;
  if (bits == REGISTER_BITS) return ct_reinterpret(b, parts[0], &ct_i32);
  ct_value *word = origin_of(parts[0], 0);
  if (word && word == origin_of(parts[1], bits)) return word;
  word = ct_deposit_bits(b, parts[0], 0, &ct_i32);
  return ct_binary(b, CT_OP_ORI, word, ct_deposit_bits(b, parts[1], bits, &ct_i32));
}

static ct_value_vec packed(ct_import *it, ct_item item, size_t registers) {
  ct_value_vec words = {0};
  if (registers_in(it, item.type) != registers)
    ct_reject(it, "needs %zu rows in place of %s", registers, ct_spelled(it->arena, item.type));
  for (size_t i = 0; i < registers; i++)
    CT_PUSH(it->arena, &words, pack(&it->b, item.parts + (i * (size_t)item.type->dims[1])));
  return words;
}

static void lower_ldmatrix(ct_import *it) {
  const ct_text_type *element, *type = ct_result_type(it, CT_TEXT_VECTOR);
  size_t count = registers_in(it, type);
  bool transposes = ct_required_number(it, "transpose", 0, 1);
  ct_expect_device(it);
  ct_value *row = take_address(it, &element);
  if ((size_t)ct_required_number(it, "numTiles", 1, 4) != count)
    ct_reject(it, "gives one row for each tile");
  if (transposes && ct_scalar_in(type)->bits != 16)
    ct_reject(it, "transposes only 16-bit elements");
  ct_op *op = ct_ldmatrix(&it->b, row, count, transposes);
  ct_import_check(it, op);
  give_unpacked(it, type, &op->results);
}

static ct_mma_kind kind_of(const ct_import *it, const ct_type *a, const ct_type *b,
                           const ct_type *c) {
  if (a == &ct_f32 && !ct_optional(it, "tf32Enabled")) ct_reject(it, "of f32 needs 'tf32Enabled'");
  if (a != b || (a != &ct_f16 && a != &ct_bf16 && a != &ct_f32) ||
      (c != &ct_f32 && (a != &ct_f16 || c != &ct_f16)))
    ct_reject(it, "multiplies f16, bf16 or tf32 into f32, or f16 into f16");
  if (a == &ct_f32) return CT_MMA_TF32;
  return a == &ct_f16 ? CT_MMA_F16 : CT_MMA_BF16;
}

static void lower_mma(ct_import *it) {
  ct_expect_device(it);
  ct_item a = ct_take(it, CT_TEXT_VECTOR), b = ct_take(it, CT_TEXT_VECTOR),
          c = ct_take(it, CT_TEXT_VECTOR);
  ct_mma_kind kind = kind_of(it, ct_scalar_in(a.type), ct_scalar_in(b.type), ct_scalar_in(c.type));
  const int64_t *shape = ct_required_numbers(it, "mmaShape", 3).items;
  int64_t least = kind == CT_MMA_TF32 ? 4 : 8;
  if (shape[0] != MMA_ROWS || shape[1] != MMA_COLUMNS ||
      (shape[2] != least && shape[2] != 2 * least))
    ct_reject(it, "needs the shape [16, 8, %d] or [16, 8, %d]", 2 * (int)least, (int)least);
  if (c.type->count != 4) ct_reject(it, "needs four sums in each thread");
  size_t steps = (size_t)(shape[2] / least);
  ct_value_vec left = packed(it, a, 2 * steps), right = packed(it, b, steps);
  bool is_packed = ct_scalar_in(c.type) == &ct_f16;
  ct_op *op = ct_mma(&it->b, kind, left, right,
                     is_packed ? packed(it, c, 2) : (ct_value_vec){c.parts, 4, 0});
  if (is_packed) give_unpacked(it, c.type, &op->results);
  else ct_give_item(it, (ct_item){c.type, op->results.items});
}

static void read_with_token(ct_reader *r, ct_text_op *op) {
  ct_read_format(r, op, op->spelling->format);
  CT_PUSH(r->arena, &op->result_types, ct_token_type(r, "!nvgpu.device.async.token"));
}

const ct_spelling ct_nvgpu_ops[] = {
    {"nvgpu.device_async_copy", lower_copy, "% [%] , % [%] , #dstElements (? , % ?) : T0 to T2",
     .read = read_with_token},
    {"nvgpu.device_async_create_group", lower_commit, "%* {}", .read = read_with_token},
    {"nvgpu.device_async_wait", lower_wait, .format = "% {}"},
    {"nvgpu.ldmatrix", lower_ldmatrix, .format = "% [%] : T0 -> TR"},
    {"nvgpu.mma.sync", lower_mma, .format = "(%) F"},
    {0},
};
