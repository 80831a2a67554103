// vector_arithmetic.c: the ops that combine lanes. They do so in row-major order.
#include "ir/parse/dialects/vector.h"

static ct_opcode combining_op(const ct_import *it, const ct_type *type) {
  static const char *const words[] = {"add",   "mul",      "minui",    "minsi", "minnumf",
                                      "maxui", "maxsi",    "maxnumf",  "and",   "or",
                                      "xor",   "maximumf", "minimumf", NULL};
  static const ct_opcode codes[] = {CT_OP_ADDI,    CT_OP_MULI,  CT_OP_MINUI, CT_OP_MINSI,
                                    CT_OP_MINNUMF, CT_OP_MAXUI, CT_OP_MAXSI, CT_OP_MAXNUMF,
                                    CT_OP_ANDI,    CT_OP_ORI,   CT_OP_XORI,  CT_OP_MAXIMUMF,
                                    CT_OP_MINIMUMF};
  const ct_attribute *kind = ct_optional(it, "kind");
  int word = kind ? ct_word_in(it->r, kind, words) : 0;
  return word < 2 ? ct_combining_op(word ? CT_MUL : CT_ADD, type) : codes[word];
}

// `*sum` may be null at first, and so may `mask`.
static void combine(ct_import *it, ct_value **sum, ct_value *term, ct_value *mask) {
  ct_opcode code = combining_op(it, term->type);
  if (!*sum && mask) *sum = ct_neutral(it, code, term->type);
  ct_value *next = *sum ? ct_apply(it, &it->b, code, *sum, term) : term;
  *sum = mask ? ct_select(&it->b, mask, next, *sum) : next;
}

// A result that starts as the next operand.
static ct_item give_accumulator(ct_import *it) {
  ct_item start = ct_take(it, CT_TEXT_VECTOR | CT_TEXT_SCALAR),
          result = ct_new_item(it, start.type);
  for (size_t i = 0; i < start.type->count; i++) result.parts[i] = start.parts[i];
  ct_give_item(it, result);
  return result;
}

static void lower_reduction(ct_import *it) {
  ct_item source = ct_take(it, CT_TEXT_VECTOR);
  ct_value **mask = ct_outer_mask(it, source.type->count);
  ct_value *sum = ct_operands_left(it) ? ct_take_scalar(it, ct_scalar_in(source.type)) : NULL;
  for (size_t i = 0; i < source.type->count; i++)
    combine(it, &sum, source.parts[i], mask ? mask[i] : NULL);
  ct_give(it, sum);
}

// The lane of `reduced` for a lane of `source`, which has `axes` as well.
static size_t reduced_lane(const ct_import *it, const ct_text_type *source, size_t lane,
                           unsigned axes, const ct_text_type *reduced) {
  ct_position p = ct_lane_position(source, lane);
  unsigned kept = 0;
  bool fits = ct_scalar_in(source) == ct_scalar_in(reduced);
  for (unsigned i = 0; i < source->rank; i++) {
    if (axes >> i & 1) continue;
    fits = fits && kept < reduced->rank && reduced->dims[kept] == source->dims[i];
    p.at[kept++] = p.at[i];
  }
  if (!fits || kept != reduced->rank)
    ct_reject(it, "cannot reduce to %s", ct_spelled(it->arena, reduced));
  return ct_lane_at(reduced, &p);
}

static void lower_multi_reduction(ct_import *it) {
  ct_item source = ct_take(it, CT_TEXT_VECTOR), result = give_accumulator(it);
  unsigned axes = ct_required_axes(it, "reduction_dims", source.type->rank);
  ct_value **mask = ct_outer_mask(it, source.type->count);
  for (size_t i = 0; i < source.type->count; i++)
    combine(it, &result.parts[reduced_lane(it, source.type, i, axes, result.type)], source.parts[i],
            mask ? mask[i] : NULL);
}

// As in MLIR's own lowering, an inclusive scan ignores its initial value, and the second result is
// the last row of the first.
static void lower_scan(ct_import *it) {
  ct_item source = ct_take(it, CT_TEXT_VECTOR), result = ct_new_item(it, source.type);
  ct_give_item(it, result);
  ct_item last = give_accumulator(it);
  unsigned axis =
      (unsigned)ct_required_number(it, "reduction_dim", 0, (int64_t)source.type->rank - 1);
  bool is_inclusive = ct_required_number(it, "inclusive", 0, 1);
  for (size_t lane = 0; lane < source.type->count; lane++) {
    ct_value **sum = &last.parts[reduced_lane(it, source.type, lane, 1U << axis, last.type)];
    ct_position p = ct_lane_position(source.type, lane);
    if (is_inclusive && !p.at[axis]) *sum = NULL;
    p.at[axis] -= !is_inclusive;
    if (p.at[axis] >= 0) combine(it, sum, source.parts[ct_lane_at(source.type, &p)], NULL);
    result.parts[lane] = *sum;
  }
}

// The box of a contraction, as a vector's type that may be of any size.
static const ct_text_type *box_of(ct_import *it, const ct_affine_map *maps[3]) {
  const ct_attribute_vec *list = &ct_required(it, "indexing_maps", CT_ATTRIBUTE_LIST)->items;
  int64_t dims[CT_MAX_RANK] = {0};
  if (list->len != 3) ct_reject(it, "needs three maps");
  for (size_t i = 0; i < 3; i++) {
    const ct_text_type *type = it->operands.items[i].type;
    ct_expect_kind(it->r, list->items[i], CT_ATTRIBUTE_MAP);
    maps[i] = list->items[i]->map;
    bool fits = maps[i]->inputs == maps[0]->inputs && maps[i]->inputs <= CT_MAX_RANK &&
                maps[i]->results.len == type->rank;
    for (unsigned axis = 0; fits && axis < type->rank; axis++) {
      int64_t loop = ct_sole_input(&maps[i]->results.items[axis]);
      fits = loop >= 0 && (!dims[loop] || dims[loop] == type->dims[axis]);
      if (fits) dims[loop] = type->dims[axis];
    }
    if (!fits) ct_reject(it, "has a map that does not fit operand %zu", i);
  }
  const ct_text_type *box =
      ct_shaped_type(it->r->module, CT_TEXT_VECTOR, it->r->index, (unsigned)maps[0]->inputs, dims);
  if (!box->count) ct_reject(it, "has a loop that no operand uses");
  return box;
}

static ct_value **mapped_lane(ct_item item, const ct_affine_map *map, const ct_position *point) {
  ct_position p = {0};
  CT_EACH(i, map->results) p.at[i] = point->at[ct_sole_input(&map->results.items[i])];
  return &item.parts[ct_lane_at(item.type, &p)];
}

static ct_value *product(ct_import *it, ct_value *x, ct_value *y, const ct_type *type) {
  ct_value *factors[] = {x, y};
  for (size_t i = 0; i < 2; i++) {
    const ct_type *own = factors[i]->type;
    if (own != type && (own->kind != type->kind || own->bits >= type->bits))
      ct_reject(it, "cannot widen %s to %s", own->text, type->text);
    factors[i] = ct_resize(&it->b, factors[i], type, true);
  }
  return ct_apply(it, &it->b, ct_combining_op(CT_MUL, type), factors[0], factors[1]);
}

static void lower_contract(ct_import *it) {
  ct_item x = ct_take(it, CT_TEXT_VECTOR), y = ct_take(it, CT_TEXT_VECTOR),
          result = give_accumulator(it);
  const ct_affine_map *maps[3];
  const ct_text_type *box = box_of(it, maps);
  ct_expect_room(it, 2 * box->count);
  ct_value **mask = ct_outer_mask(it, box->count);
  for (size_t i = 0; i < box->count; i++) {
    ct_position point = ct_lane_position(box, i);
    ct_value *term = product(it, *mapped_lane(x, maps[0], &point), *mapped_lane(y, maps[1], &point),
                             ct_scalar_in(result.type));
    combine(it, mapped_lane(result, maps[2], &point), term, mask ? mask[i] : NULL);
  }
}

// A product that is added to an accumulator is not rounded first.
static void lower_outerproduct(ct_import *it) {
  ct_item x = ct_take(it, CT_TEXT_VECTOR), y = ct_take(it, CT_TEXT_VECTOR | CT_TEXT_SCALAR);
  const ct_type *scalar = ct_scalar_in(x.type);
  int64_t dims[] = {(int64_t)x.type->count, (int64_t)y.type->count};
  if (x.type->rank != 1 || y.type->rank > 1 || ct_scalar_in(y.type) != scalar ||
      dims[0] * dims[1] > CT_MAX_LANES)
    ct_reject(it, "needs rows of one type, whose product has at most %d elements", CT_MAX_LANES);
  ct_item result = ct_new_item(
      it, ct_shaped_type(it->r->module, CT_TEXT_VECTOR, x.type->element, 1 + y.type->rank, dims));
  ct_value **start = ct_operands_left(it) ? ct_take_typed(it, result.type).parts : NULL;
  ct_value **mask = ct_outer_mask(it, result.type->count);
  for (size_t i = 0; i < result.type->count; i++) {
    ct_value *left = x.parts[i / y.type->count], *right = y.parts[i % y.type->count];
    ct_value *sum = start ? start[i] : NULL;
    if (sum && combining_op(it, scalar) == CT_OP_ADDF)
      sum = ct_compute(&it->b, CT_OP_FMULADD, scalar, 0, 0, CT_VALUES(left, right, sum));
    else combine(it, &sum, product(it, left, right, scalar), NULL);
    result.parts[i] = mask && start ? ct_select(&it->b, mask[i], sum, start[i]) : sum;
  }
  ct_give_item(it, result);
}

static void read_contract(ct_reader *r, ct_text_op *op) {
  const ct_attribute *traits = ct_read_attribute(r);
  CT_EACH(i, traits->items) CT_PUSH(r->arena, &op->attributes, traits->items.items[i]);
  ct_read_format(r, op, "% , % , % : T0 , T1 into T2R");
}

// clang-format off
const ct_spelling ct_vector_arithmetic_ops[] = {
    {"vector.fma", ct_lower_plainly, "%* : T0R", .variant = CT_OP_FMULADD, .is_elementwise = true},
    {"vector.reduction", lower_reduction, .format = "<kind> , % (? , % ?) ! : T0 into TR"},
    {"vector.multi_reduction", lower_multi_reduction, .format = "<kind> , % , % {} $reduction_dims : T0 to T1R"},
    {"vector.scan", lower_scan, .format = "<kind> , % , % : T0R , T1R"},
    {"vector.contract", lower_contract, .read = read_contract},
    {"vector.outerproduct", lower_outerproduct, .format = "% , % (? , % ?) : T0 , T1"},
    {0},
};
// clang-format on
