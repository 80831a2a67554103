// vector.c: the ops that make vectors and move their lanes. Most make no ops at all.
#include "ir/parse/dialects/vector.h"

#include <string.h>

#include "ir/words.h"

ct_position ct_lane_position(const ct_text_type *type, size_t lane) {
  ct_position position = {0};
  for (unsigned i = type->rank; i-- > 0; lane /= (size_t)type->dims[i])
    position.at[i] = (int64_t)lane % type->dims[i];
  return position;
}

size_t ct_lane_at(const ct_text_type *type, const ct_position *position) {
  int64_t lane = 0;
  for (unsigned i = 0; i < type->rank; i++) lane = (lane * type->dims[i]) + position->at[i];
  return (size_t)lane;
}

_Noreturn static void reject_result(const ct_import *it, const ct_text_type *type) {
  ct_reject(it, "does not give a %s", ct_spelled(it->arena, type));
}

ct_item ct_give_vector(ct_import *it, const ct_text_type *like) {
  ct_item result = ct_new_item(it, ct_result_type(it, CT_TEXT_VECTOR | CT_TEXT_SCALAR));
  if (ct_scalar_in(result.type) != ct_scalar_in(like)) reject_result(it, result.type);
  ct_give_item(it, result);
  return result;
}

ct_value **ct_outer_mask(const ct_import *it, size_t count) {
  const ct_item *mask = it->im->context.mask;
  if (mask && mask->type->count != count) ct_reject(it, "needs a mask of %zu elements", count);
  return mask ? mask->parts : NULL;
}

static ct_item take_vector(ct_import *it) { return ct_take(it, CT_TEXT_VECTOR); }
static ct_item take_lanes(ct_import *it) { return ct_take(it, CT_TEXT_VECTOR | CT_TEXT_SCALAR); }

static ct_item give_lanes(ct_import *it, const ct_text_type *like, size_t count) {
  ct_item result = ct_give_vector(it, like);
  if (result.type->count != count) reject_result(it, result.type);
  return result;
}

static void lower_broadcast(ct_import *it) {
  ct_item source = take_lanes(it), result = ct_give_vector(it, source.type);
  unsigned rank = source.type->rank, added = result.type->rank - rank;
  if (rank > result.type->rank) reject_result(it, result.type);
  for (unsigned i = 0; i < rank; i++)
    if (source.type->dims[i] != 1 && source.type->dims[i] != result.type->dims[added + i])
      reject_result(it, result.type);
  for (size_t lane = 0; lane < result.type->count; lane++) {
    ct_position p = ct_lane_position(result.type, lane);
    for (unsigned i = 0; i < rank; i++) p.at[i] = p.at[added + i] % source.type->dims[i];
    result.parts[lane] = source.parts[ct_lane_at(source.type, &p)];
  }
}

// Which piece of the vector its position names. A piece has `*length` lanes.
static ct_value *take_piece(ct_import *it, const ct_text_type *type, size_t *length) {
  ct_shape position = ct_take_mixed(it, "static_position");
  ct_value *piece = ct_index(&it->b, 0);
  if (position.rank > type->rank) ct_reject(it, "has too many indices");
  *length = type->count;
  for (unsigned i = 0; i < position.rank; i++) {
    piece = ct_binary_imm(&it->b, CT_OP_MULI, piece, type->dims[i]);
    piece = ct_binary(&it->b, CT_OP_ADDI, piece, position.sizes[i]);
    *length /= (size_t)type->dims[i];
  }
  return piece;
}

// `own` if the piece is number `k`, and else `other`.
static ct_value *if_piece(ct_builder *b, ct_value *piece, size_t k, ct_value *own,
                          ct_value *other) {
  int64_t number;
  if (ct_int_value(piece, &number)) return (size_t)number == k ? own : other;
  return ct_select(b, ct_compare(b, CT_EQ, piece, ct_index(b, (int64_t)k)), own, other);
}

static void lower_extract(ct_import *it) {
  size_t length;
  ct_item source = take_vector(it);
  ct_value *piece = take_piece(it, source.type, &length);
  ct_item result = give_lanes(it, source.type, length);
  for (size_t i = 0; i < source.type->count; i++) {
    ct_value **lane = &result.parts[i % length];
    *lane = *lane ? if_piece(&it->b, piece, i / length, source.parts[i], *lane) : source.parts[i];
  }
}

static void lower_insert(ct_import *it) {
  size_t length;
  ct_item part = take_lanes(it), whole = take_vector(it);
  ct_value *piece = take_piece(it, whole.type, &length);
  if (part.type->count != length || ct_scalar_in(part.type) != ct_scalar_in(whole.type))
    ct_reject(it, "cannot put a %s there", ct_spelled(it->arena, part.type));
  ct_item result = give_lanes(it, whole.type, whole.type->count);
  for (size_t i = 0; i < whole.type->count; i++)
    result.parts[i] = if_piece(&it->b, piece, i / length, part.parts[i % length], whole.parts[i]);
}

static void lower_from_elements(ct_import *it) {
  ct_item result = ct_give_vector(it, ct_result_type(it, CT_TEXT_VECTOR));
  for (size_t i = 0; i < result.type->count; i++)
    result.parts[i] = ct_take_scalar(it, ct_scalar_in(result.type));
}

static void lower_to_elements(ct_import *it) {
  ct_item source = take_vector(it);
  it->results = ct_items_of(it, source.type->count, source.parts);
}

// The lane of `whole` for a lane of `part`, whose axes are the last of the whole's.
static size_t lane_in_whole(const ct_import *it, const ct_text_type *whole,
                            const ct_text_type *part, size_t lane, ct_numbers offsets) {
  ct_position inside = ct_lane_position(part, lane), p = {0};
  if (part->rank > whole->rank || offsets.len > whole->rank) ct_reject(it, "has too many axes");
  for (unsigned i = 0, added = whole->rank - part->rank; i < whole->rank; i++) {
    uint64_t index = (i < offsets.len ? (uint64_t)offsets.items[i] : 0) +
                     (i < added ? 0 : (uint64_t)inside.at[i - added]);
    if (index >= (uint64_t)whole->dims[i]) ct_reject(it, "is out of bounds");
    p.at[i] = (int64_t)index;
  }
  return ct_lane_at(whole, &p);
}

static ct_numbers slice_offsets(const ct_import *it) {
  ct_numbers strides = ct_numbers_in(it, ct_optional(it, "strides"));
  CT_EACH(i, strides) {
    if (strides.items[i] != 1) ct_reject(it, "needs its strides to be 1");
  }
  return ct_numbers_in(it, ct_required(it, "offsets", CT_ATTRIBUTE_LIST));
}

static void lower_extract_slice(ct_import *it) {
  ct_item whole = take_vector(it), part = ct_give_vector(it, whole.type);
  ct_numbers offsets = slice_offsets(it);
  for (size_t i = 0; i < part.type->count; i++)
    part.parts[i] = whole.parts[lane_in_whole(it, whole.type, part.type, i, offsets)];
}

static void lower_insert_slice(ct_import *it) {
  ct_item part = take_vector(it), whole = take_vector(it),
          result = give_lanes(it, part.type, whole.type->count);
  ct_numbers offsets = slice_offsets(it);
  if (!ct_same_type(whole.type, result.type)) reject_result(it, result.type);
  for (size_t i = 0; i < whole.type->count; i++) result.parts[i] = whole.parts[i];
  for (size_t i = 0; i < part.type->count; i++)
    result.parts[lane_in_whole(it, whole.type, part.type, i, offsets)] = part.parts[i];
}

static void lower_shape_cast(ct_import *it) {
  ct_item source = take_vector(it), result = give_lanes(it, source.type, source.type->count);
  for (size_t i = 0; i < source.type->count; i++) result.parts[i] = source.parts[i];
}

static void lower_transpose(ct_import *it) {
  ct_item source = take_vector(it), result = give_lanes(it, source.type, source.type->count);
  ct_numbers order = ct_permutation_in(it, "permutation", source.type->rank);
  CT_EACH(i, order) {
    if (result.type->rank != order.len || result.type->dims[i] != source.type->dims[order.items[i]])
      reject_result(it, result.type);
  }
  for (size_t lane = 0; lane < source.type->count; lane++) {
    ct_position to = ct_lane_position(result.type, lane), from = {0};
    CT_EACH(i, order) from.at[order.items[i]] = to.at[i];
    result.parts[lane] = source.parts[ct_lane_at(source.type, &from)];
  }
}

static void lower_shuffle(ct_import *it) {
  ct_item x = take_vector(it), y = take_vector(it);
  ct_numbers rows = ct_numbers_in(it, ct_required(it, "mask", CT_ATTRIBUTE_LIST));
  int64_t dims[CT_MAX_RANK] = {(int64_t)rows.len};
  size_t length = 1;
  for (unsigned i = 1; i < x.type->rank; i++) length *= (size_t)(dims[i] = x.type->dims[i]);
  if (!rows.len || rows.len * length > CT_MAX_LANES || y.type->count % length ||
      ct_scalar_in(x.type) != ct_scalar_in(y.type))
    ct_reject(it, "needs two vectors of like rows, and from 1 to %d elements in all", CT_MAX_LANES);
  ct_item result = ct_new_item(it, ct_shaped_type(it->r->module, CT_TEXT_VECTOR, x.type->element,
                                                  x.type->rank ? x.type->rank : 1, dims));
  for (size_t i = 0; i < result.type->count; i++) {
    int64_t row = rows.items[i / length];
    if (row < -1 || row >= (int64_t)((x.type->count + y.type->count) / length))
      ct_reject(it, "is out of bounds");
    size_t lane = ((size_t)row * length) + (i % length);
    result.parts[i] = row < 0                ? ct_poison(&it->b, ct_scalar_in(x.type))
                      : lane < x.type->count ? x.parts[lane]
                                             : y.parts[lane - x.type->count];
  }
  ct_give_item(it, result);
}

static void lower_interleave(ct_import *it) {
  ct_item x = take_vector(it), y = ct_take_typed(it, x.type),
          result = give_lanes(it, x.type, 2 * x.type->count);
  for (size_t i = 0; i < result.type->count; i++) result.parts[i] = (i % 2 ? y : x).parts[i / 2];
}

static void lower_deinterleave(ct_import *it) {
  ct_item source = take_vector(it);
  for (size_t half = 0; half < 2; half++) {
    ct_item result = give_lanes(it, source.type, source.type->count / 2);
    for (size_t i = 0; i < result.type->count; i++) result.parts[i] = source.parts[(2 * i) + half];
  }
}

static void lower_bitcast(ct_import *it) {
  ct_builder *b = &it->b;
  ct_item source = take_vector(it), result = ct_give_vector(it, ct_result_type(it, CT_TEXT_VECTOR));
  const ct_type *from = ct_scalar_in(source.type), *to = ct_scalar_in(result.type);
  if (source.type->count * from->bits != result.type->count * to->bits ||
      (from->bits % to->bits && to->bits % from->bits))
    reject_result(it, result.type);
  const ct_type *wide = ct_int_type(it->r->module, from->bits > to->bits ? from->bits : to->bits);
  for (size_t i = 0; i < result.type->count; i++) {
    size_t first = i * to->bits / from->bits;
    ct_value *whole =
        from->bits == to->bits ? source.parts[i] : ct_deposit_bits(b, source.parts[first], 0, wide);
    for (unsigned shift = from->bits; shift < to->bits; shift += from->bits)
      whole =
          ct_binary(b, CT_OP_ORI, whole, ct_deposit_bits(b, source.parts[++first], shift, wide));
    result.parts[i] = from->bits <= to->bits
                          ? ct_reinterpret(b, whole, to)
                          : ct_extract_bits(b, whole, i * to->bits % from->bits, to);
  }
}

static void lower_step(ct_import *it) {
  ct_item result = ct_give_vector(it, it->r->index);
  for (size_t i = 0; i < result.type->count; i++) result.parts[i] = ct_index(&it->b, (int64_t)i);
}

static void lower_create_mask(ct_import *it) {
  ct_builder *b = &it->b;
  ct_item mask = ct_give_vector(it, ct_plain_type(it->r, &ct_i1));
  unsigned rank = mask.type->rank ? mask.type->rank : 1;
  ct_shape sizes =
      it->text->spelling->variant ? ct_take_mixed(it, "mask_dim_sizes") : ct_take_indices(it, rank);
  if (sizes.rank != rank) ct_reject(it, "needs a size for each axis");
  for (size_t lane = 0; lane < mask.type->count; lane++) {
    ct_position p = ct_lane_position(mask.type, lane);
    for (unsigned i = 0; i < rank; i++) {
      ct_value *inside = ct_compare(b, CT_SGT, sizes.sizes[i], ct_index(b, p.at[i]));
      mask.parts[lane] = i ? ct_binary(b, CT_OP_ANDI, mask.parts[lane], inside) : inside;
    }
  }
}

// The custom syntax leaves out the names of the inner op's results, and the yield of them.
static void read_mask(ct_reader *r, ct_text_op *op) {
  ct_read_format(r, op, "%* ^ : T (? -> R* ?)");
  ct_text_region *region = op->regions.items;
  ct_text_block *block = region->len ? region->items[0] : NULL;
  ct_text_op *last = block && block->ops.len ? block->ops.items[block->ops.len - 1] : NULL;
  if (!last || !strcmp(last->name, "vector.yield")) return;
  ct_text_op *yield = ct_new_text_op(r, op->loc, "vector.yield");
  last->results.len = 0;
  CT_EACH(i, op->result_types) {
    ct_name name = {.atom = CT_NEW(r->arena, ct_atom), .loc = op->loc};
    name.atom->text = "a masked result";
    CT_PUSH(r->arena, &yield->operands, name);
    CT_PUSH(r->arena, &yield->operand_types, NULL);
    name.number = 1;
    CT_PUSH(r->arena, &last->results, name);
  }
  CT_PUSH(r->arena, &block->ops, yield);
}

static void lower_mask(ct_import *it) {
  static const char *const maskable[] = {
      "vector.transfer_read", "vector.transfer_write",  "vector.gather",
      "vector.reduction",     "vector.multi_reduction", "vector.contract",
      "vector.outerproduct",  "vector.yield",           NULL};
  const ct_text_region *region = it->text->regions.items;
  for (size_t i = 0; region->len && i < region->items[0]->ops.len; i++)
    if (ct_find_word(maskable, region->items[0]->ops.items[i]->name) < 0)
      ct_reject(it, "cannot mask %s", region->items[0]->ops.items[i]->name);
  ct_item mask = take_vector(it);
  if (ct_scalar_in(mask.type) != &ct_i1) ct_reject(it, "needs a vector of i1");
  it->im->context.mask = &mask;
  ct_value_vec parts =
      ct_inline_yielding(it, 0, &it->b, (ct_item_vec){0}, "vector.yield", &it->result_types);
  it->im->context.mask = NULL;
  if (ct_operands_left(it)) {
    ct_item otherwise = ct_take_typed(it, ct_result_type(it, CT_TEXT_VECTOR));
    if (!ct_same_dims(otherwise.type, mask.type))
      ct_reject(it, "needs a mask of the shape of its result");
    for (size_t i = 0; i < mask.type->count; i++)
      parts.items[i] = ct_select(&it->b, mask.parts[i], parts.items[i], otherwise.parts[i]);
  }
  it->results = ct_regroup(it, &it->result_types, parts.items);
}

// Printing calls MLIR's runner utilities, as MLIR's own lowering does.
static void print(ct_import *it, const char *name, const char *signature, ct_value *value) {
  ct_func *func = ct_external_function(it, name, signature);
  func->summary = CT_OBSERVES;
  ct_call(&it->b, func, value != NULL, &value);
}

static void print_lanes(ct_import *it, const ct_text_type *type, unsigned axis, ct_value ***lane) {
  if (axis < type->rank) {
    for (int64_t i = 0; i < type->dims[axis]; i++) {
      print(it, i ? "printComma" : "printOpen", "v", NULL);
      print_lanes(it, type, axis + 1, lane);
    }
    print(it, "printClose", "v", NULL);
    return;
  }
  ct_value *x = *(*lane)++;
  const char *name = (type->element ? type->element : type)->name;
  if (x->type->bits > 64 || x->type == &ct_ptr) ct_reject(it, "cannot print %s", x->type->text);
  if (x->type == &ct_f64) print(it, "printF64", "vd", x);
  else if (x->type->kind == CT_FLOAT)
    print(it, "printF32", "vf", ct_resize(&it->b, x, &ct_f32, true));
  else
    print(it, *name == 'u' ? "printU64" : "printI64", "vn",
          ct_resize(&it->b, x, &ct_i64, *name != 'u' && x->type != &ct_i1));
}

static void lower_print(ct_import *it) {
  static const char *const marks[] = {"newline", "comma", "open", "close", "no_punctuation", NULL};
  static const char *const printers[] = {"printNewline", "printComma", "printOpen", "printClose"};
  const ct_attribute *mark = ct_optional(it, "punctuation"),
                     *text = ct_optional(it, "stringLiteral");
  size_t ending = mark ? (size_t)ct_word_in(it->r, mark, marks) : 0;
  if (text) {
    ct_symbol *string = ct_add_symbol(it->r->module, "string");
    string->is_variable = string->is_constant = true;
    string->data = ct_text_in(it->r, text);
    string->size = strlen(string->data) + 1;
    print(it, "printString", "vp", ct_address(&it->b, string));
    return;
  }
  if (ct_operands_left(it)) {
    ct_item value = take_lanes(it);
    print_lanes(it, value.type, 0, &value.parts);
  }
  if (ending < CT_COUNT(printers)) print(it, printers[ending], "v", NULL);
}

// clang-format off
const ct_spelling ct_vector_ops[] = {
    {"vector.broadcast", lower_broadcast, .format = "% : T0 to TR"},
    {"vector.splat", lower_broadcast, .format = "% : TR"},
    {"vector.extract", lower_extract, .format = "% [$static_position] : TR from T0"},
    {"vector.insert", lower_insert, .format = "% , % [$static_position] : T0 into T1R"},
    {"vector.from_elements", lower_from_elements, .format = "%* : TR"},
    {"vector.to_elements", lower_to_elements, .format = "% : T0"},
    {"vector.extract_strided_slice", lower_extract_slice, .format = "% : T0 to TR"},
    {"vector.insert_strided_slice", lower_insert_slice, .format = "% , % : T0 into T1R"},
    {"vector.shape_cast", lower_shape_cast, .format = "% : T0 to TR"},
    {"vector.transpose", lower_transpose, .format = "% , $permutation : T0 to TR"},
    {"vector.shuffle", lower_shuffle, .format = "% , % $mask : T0 , T1"},
    {"vector.interleave", lower_interleave, .format = "%* : T0 -> TR"},
    {"vector.deinterleave", lower_deinterleave, .format = "% : T0 -> TRR"},
    {"vector.bitcast", lower_bitcast, .format = "% : T0 to TR"},
    {"vector.step", lower_step, .format = ": TR"},
    {"vector.create_mask", lower_create_mask, .format = "%* : TR"},
    {"vector.constant_mask", lower_create_mask, "$mask_dim_sizes : TR", .variant = true},
    {"vector.mask", lower_mask, .read = read_mask, .regions = 1},
    {"vector.yield", .format = "{} %:"},
    {"vector.print", lower_print, .format = "%: (? str $stringLiteral ?) (? punctuation <punctuation> ?) {}"},
    {0},
};
// clang-format on
