// arith.c: the ops of arith, math, index and ub that are not ours as they stand.
// All become straight-line code, so that they may be in a kernel.
#include <math.h>

#include "ir/parse/dialects/dialects.h"
#include "ir/signature.h"
#include "ir/words.h"

static void read_constant(ct_reader *r, ct_text_op *op) {
  ct_read_dictionary(r, &op->attributes);
  const ct_attribute *value = ct_add_attribute(r, op, "value", ct_read_attribute(r));
  if (!value->type) ct_complain(r, value->loc, "expected a number");
  CT_PUSH(r->arena, &op->result_types, value->type);
}

void ct_read_compare(ct_reader *r, ct_text_op *op) {
  ct_attribute *predicate = ct_add_new(r, op, "predicate", CT_ATTRIBUTE_INTEGER);
  const char *word = ct_sees(r, "\"") ? ct_read_string(r) : ct_read_word(r);
  int number = ct_find_word(
      op->spelling->variant == CT_OP_CMPI ? ct_int_predicate_words : ct_float_predicate_words,
      word);
  if (number < 0) ct_complain(r, predicate->loc, "%s has no predicate '%s'", op->name, word);
  predicate->magnitude = (unsigned)number;
  ct_read_format(r, op, "(? , ?) %* ! : T0B");
}

static void read_select(ct_reader *r, ct_text_op *op) {
  ct_read_format(r, op, "% , % , % : T12R");
  if (!ct_accept(r, ",")) return;
  op->operand_types.items[0] = op->result_types.items[0];
  op->operand_types.items[1] = op->operand_types.items[2] = op->result_types.items[0] =
      ct_read_type(r);
}

static void give_elements(ct_import *it, const ct_text_type *type, const ct_attribute *value) {
  ct_expect_kind(it->r, value, CT_ATTRIBUTE_ELEMENTS);
  if (!ct_same_type(type, value->type)) ct_reject(it, "needs a value of its own type");
  const ct_type *scalar = ct_scalar_in(type);
  ct_item item = ct_new_item(it, type);
  for (size_t i = 0; i < ct_part_count(type) && (ct_is_splat(value) || !type->plain); i++)
    item.parts[i] = i && ct_is_splat(value)
                        ? item.parts[0]
                        : ct_const_bits(&it->b, scalar, ct_element_in(it->r, value, i));
  if (type->plain) {
    ct_shape shape = ct_sizes_of(it, item);
    item.parts[0] = ct_is_splat(value) ? ct_filled(&it->b, item.parts[0], &shape)
                    : !type->count
                        ? ct_empty_tensor(&it->b, scalar, &shape)
                        : ct_constant_tensor(&it->b, type->plain, ct_data_in(it->r, value));
  }
  ct_give_item(it, item);
}

void ct_lower_constant(ct_import *it) {
  const ct_attribute *value = ct_optional(it, "value");
  const ct_text_type *type = ct_result_type(it, CT_TEXT_PLAIN | CT_TEXT_VECTOR);
  if (!value) ct_reject(it, "needs a value");
  if (type->element) {
    give_elements(it, type, value);
    return;
  }
  ct_op *op = ct_import_plainly(it, CT_OP_CONSTANT);
  ct_import_check(it, op);
  op->bits = ct_bits_in(it->r, value, type->plain);
}

static void lower_poison(ct_import *it) {
  ct_item item = ct_new_item(it, ct_result_type(it, CT_TEXT_VALUE));
  ct_type_vec parts = {0};
  ct_add_part_types(it->arena, &parts, item.type);
  ct_shape shape = {.rank = item.type->rank};
  for (unsigned i = 0; i < shape.rank; i++)
    shape.sizes[i] = ct_index(&it->b, item.type->dims[i] == CT_DYNAMIC ? 0 : item.type->dims[i]);
  CT_EACH(i, parts)
    item.parts[i] = parts.items[i]->kind == CT_TENSOR
                        ? ct_empty_tensor(&it->b, parts.items[i]->element, &shape)
                        : ct_poison(&it->b, parts.items[i]);
  ct_give_item(it, item.type->plain ? ct_item_of(it, item.parts[0]) : item);
}

static void lower_select(ct_import *it) {
  if (it->operands.len != 3 || it->operands.items[0].type->element) {
    ct_lower_elementwise(it, ct_lower_plainly);
  } else if (it->operands.items[1].type->plain) {
    ct_lower_plainly(it);
  } else {
    ct_value *condition = ct_take_scalar(it, &ct_i1);
    ct_item x = ct_take(it, CT_TEXT_VALUE), y = ct_take_typed(it, x.type);
    ct_item chosen = ct_new_item(it, x.type);
    for (size_t i = 0; i < ct_part_count(x.type); i++)
      chosen.parts[i] = ct_select(&it->b, condition, x.parts[i], y.parts[i]);
    ct_give_item(it, chosen);
  }
}

ct_value *ct_apply(const ct_import *it, ct_builder *b, ct_opcode code, ct_value *x, ct_value *y) {
  ct_op trial = {
      .code = code, .operands = {(ct_value *[]){x, y}, y ? 2 : 1, 0}, .results = {&x, 1, 0}};
  const char *fault = ct_op_fault(it->arena, &trial);
  if (fault) ct_reject(it, "uses %s, which %s", ct_ops[code].text, fault);
  return y ? ct_binary(b, code, x, y) : ct_unary(b, code, x);
}

ct_opcode ct_update_in(const ct_import *it, const ct_attribute *kind) {
  static const char *const words[] = {"addf", "addi", "andi",     "assign",  "maximumf", "maxnumf",
                                      "maxs", "maxu", "minimumf", "minnumf", "mins",     "minu",
                                      "mulf", "muli", "ori",      "xori",    NULL};
  static const ct_opcode codes[] = {CT_OP_ADDF,     CT_OP_ADDI,    CT_OP_ANDI,  CT_OP_COUNT,
                                    CT_OP_MAXIMUMF, CT_OP_MAXNUMF, CT_OP_MAXSI, CT_OP_MAXUI,
                                    CT_OP_MINIMUMF, CT_OP_MINNUMF, CT_OP_MINSI, CT_OP_MINUI,
                                    CT_OP_MULF,     CT_OP_MULI,    CT_OP_ORI,   CT_OP_XORI};
  if (!kind) ct_reject(it, "needs a kind");
  return codes[kind->kind == CT_ATTRIBUTE_INTEGER
                   ? ct_integer_in(it->r, kind, 0, CT_COUNT(codes) - 1)
                   : ct_word_in(it->r, kind, words)];
}

ct_value *ct_neutral(ct_import *it, ct_opcode code, const ct_type *type) {
  ct_builder *b = &it->b;
  if (code == CT_OP_COUNT || type->kind == CT_PTR) ct_reject(it, "cannot reduce in this way");
  for (ct_combiner combiner = CT_ADD; combiner <= CT_MIN; combiner++)
    if (code == ct_combining_op(combiner, type)) return ct_identity(b, combiner, type);
  if (type->kind == CT_FLOAT) return ct_constf(b, type, NAN);
  return ct_consti(b, type, code == CT_OP_ANDI || code == CT_OP_MINUI ? -1 : 0);
}

static ct_value *take_number(ct_import *it, ct_type_kind kind) {
  ct_value *x = ct_take(it, CT_TEXT_SCALAR).parts[0];
  if (x->type->kind != kind || x->type->bits > 128)
    ct_reject(it, "needs %s, not %s", kind == CT_INT ? "an integer of at most 128 bits" : "a float",
              x->type->text);
  return x;
}

static int variant(const ct_import *it) { return it->text->spelling->variant; }

static void lower_index_cast(ct_import *it) {
  const ct_type *type = ct_result_type(it, CT_TEXT_SCALAR)->plain;
  if (type->kind != CT_INT) ct_reject(it, "turns one integer into another");
  ct_give(it, ct_resize(&it->b, take_number(it, CT_INT), type, variant(it)));
}

// The quotient, moved by one away from zero where it is inexact and has the sign of `direction`.
static ct_value *rounded_div(ct_builder *b, ct_value *x, ct_value *y, int direction) {
  int64_t top, bottom;
  bool is_positive = ct_int_value(y, &bottom) && bottom > 0;
  if (is_positive && ct_int_value(x, &top))
    return ct_consti(b, x->type, (top / bottom) + (top % bottom * direction > 0 ? direction : 0));
  ct_value *zero = ct_zero(b, x->type), *quotient = ct_binary(b, CT_OP_DIVSI, x, y);
  ct_value *rest = ct_binary(b, CT_OP_REMSI, x, y);
  ct_value *moves = ct_compare(b, direction > 0 ? CT_SGT : CT_SLT, rest, zero);
  if (!is_positive) {
    ct_value *opposite = ct_compare(b, direction > 0 ? CT_SLT : CT_SGT, rest, zero);
    moves = ct_select(b, ct_compare(b, CT_SLT, y, zero), opposite, moves);
  }
  return ct_select(b, moves, ct_binary_imm(b, CT_OP_ADDI, quotient, direction), quotient);
}

ct_value *ct_floor_div(ct_builder *b, ct_value *x, ct_value *y) { return rounded_div(b, x, y, -1); }
ct_value *ct_ceil_div(ct_builder *b, ct_value *x, ct_value *y) { return rounded_div(b, x, y, 1); }

// Its variant is the direction, or 0 for an unsigned one that rounds up.
static void lower_rounded_div(ct_import *it) {
  ct_builder *b = &it->b;
  ct_value *x = take_number(it, CT_INT), *y = ct_take_scalar(it, x->type);
  if (variant(it)) {
    ct_give(it, rounded_div(b, x, y, variant(it)));
    return;
  }
  ct_value *rest = ct_binary(b, CT_OP_REMUI, x, y);
  ct_value *extra = ct_resize(b, ct_compare(b, CT_NE, rest, ct_zero(b, x->type)), x->type, false);
  ct_give(it, ct_binary(b, CT_OP_ADDI, ct_binary(b, CT_OP_DIVUI, x, y), extra));
}

static void lower_add_extended(ct_import *it) {
  ct_value *x = take_number(it, CT_INT);
  ct_value *sum = ct_binary(&it->b, CT_OP_ADDI, x, ct_take_scalar(it, x->type));
  ct_give(it, sum);
  ct_give(it, ct_compare(&it->b, CT_ULT, sum, x));
}

static void lower_mul_extended(ct_import *it) {
  ct_builder *b = &it->b;
  ct_value *x = take_number(it, CT_INT), *y = ct_take_scalar(it, x->type);
  const ct_type *type = x->type, *wide = ct_int_type(it->r->module, 2 * type->bits);
  x = ct_resize(b, x, wide, variant(it));
  ct_value *product = ct_binary(b, CT_OP_MULI, x, ct_resize(b, y, wide, variant(it)));
  ct_give(it, ct_extract_bits(b, product, 0, type));
  ct_give(it, ct_extract_bits(b, product, type->bits, type));
}

static void lower_absi(ct_import *it) {
  ct_value *x = take_number(it, CT_INT);
  ct_value *negated = ct_binary(&it->b, CT_OP_SUBI, ct_zero(&it->b, x->type), x);
  ct_give(it, ct_binary(&it->b, CT_OP_MAXSI, x, negated));
}

// Neighbouring fields of 1, 2, 4, ... bits are added.
static ct_value *count_ones(ct_builder *b, ct_value *x) {
  for (unsigned width = 1; width < x->type->bits; width *= 2) {
    ct_value *low = ct_const_bits(b, x->type, ct_mask(128) / (ct_mask(width) + 2));
    ct_value *upper = ct_binary(b, CT_OP_ANDI, ct_binary_imm(b, CT_OP_SHRUI, x, width), low);
    x = ct_binary(b, CT_OP_ADDI, ct_binary(b, CT_OP_ANDI, x, low), upper);
  }
  return x;
}

enum { ONES, LEADING_ZEROS, TRAILING_ZEROS };

static void lower_bit_count(ct_import *it) {
  ct_builder *b = &it->b;
  ct_value *x = take_number(it, CT_INT);
  for (unsigned shift = 1; variant(it) != ONES && shift < x->type->bits; shift *= 2) {
    ct_opcode smear = variant(it) == LEADING_ZEROS ? CT_OP_SHRUI : CT_OP_SHLI;
    x = ct_binary(b, CT_OP_ORI, x, ct_binary_imm(b, smear, x, shift));
  }
  ct_give(it, count_ones(b, variant(it) == ONES ? x : ct_not(b, x)));
}

// A negative power is zero, but for the bases 1 and -1.
static void lower_ipowi(ct_import *it) {
  ct_builder *b = &it->b;
  ct_value *base = take_number(it, CT_INT), *exponent = ct_take_scalar(it, base->type);
  ct_value *one = ct_consti(b, base->type, 1), *zero = ct_zero(b, base->type);
  ct_value *power = one, *square = base;
  for (unsigned bit = 0; bit + 1 < base->type->bits; bit++) {
    ct_value *is_set = ct_extract_bits(b, exponent, bit, &ct_i1);
    power = ct_select(b, is_set, ct_binary(b, CT_OP_MULI, power, square), power);
    square = ct_binary(b, CT_OP_MULI, square, square);
  }
  ct_value *is_unit = ct_compare(b, CT_EQ, base, one);
  is_unit =
      ct_binary(b, CT_OP_ORI, is_unit, ct_compare(b, CT_EQ, base, ct_consti(b, base->type, -1)));
  ct_value *inverse = ct_select(b, is_unit, power, zero);
  ct_give(it, ct_select(b, ct_compare(b, CT_SLT, exponent, zero), inverse, power));
}

// Doubles hold any exponent whose parity could matter.
static void lower_fpowi(ct_import *it) {
  ct_builder *b = &it->b;
  ct_value *x = take_number(it, CT_FLOAT), *n = take_number(it, CT_INT);
  const ct_type *type = x->type, *wide = type->bits < 64 ? &ct_f64 : type;
  if (ct_is_int(n, 2) || ct_is_int(n, 3)) {
    ct_value *square = ct_binary(b, CT_OP_MULF, x, x);
    ct_give(it, ct_is_int(n, 2) ? square : ct_binary(b, CT_OP_MULF, square, x));
    return;
  }
  x = ct_resize(b, x, wide, true);
  ct_value *power = ct_binary(b, CT_OP_POWF, x, ct_cast(b, CT_OP_SITOFP, n, wide));
  ct_give(it, ct_resize(b, power, type, true));
}

static void lower_rsqrt(ct_import *it) {
  ct_value *root = ct_unary(&it->b, CT_OP_SQRT, take_number(it, CT_FLOAT));
  ct_give(it, ct_binary(&it->b, CT_OP_DIVF, ct_constf(&it->b, root->type, 1), root));
}

static void lower_sincos(ct_import *it) {
  ct_value *x = take_number(it, CT_FLOAT);
  ct_give(it, ct_unary(&it->b, CT_OP_SIN, x));
  ct_give(it, ct_unary(&it->b, CT_OP_COS, x));
}

// As in PyTorch, a value that is at a bound keeps its whole derivative.
static void lower_clamp(ct_import *it) {
  ct_builder *b = &it->b;
  ct_value *x = take_number(it, CT_FLOAT), *least = ct_take_scalar(it, x->type);
  ct_value *most = ct_take_scalar(it, x->type);
  ct_value *exact = ct_binary(b, CT_OP_MAXIMUMF, ct_binary(b, CT_OP_MINIMUMF, x, most), least);
  x = ct_select(b, ct_compare(b, CT_F_OGT, x, most), most, x);
  x = ct_select(b, ct_compare(b, CT_F_OLT, x, least), least, x);
  ct_give(it, ct_binary(b, CT_OP_SURROGATE, exact, x));
}

// Its variant compares the magnitude with infinity.
static void lower_class_test(ct_import *it) {
  ct_value *size = ct_unary(&it->b, CT_OP_ABSF, take_number(it, CT_FLOAT));
  ct_give(it, ct_compare(&it->b, variant(it), size, ct_constf(&it->b, size->type, INFINITY)));
}

static void lower_isnormal(ct_import *it) {
  ct_builder *b = &it->b;
  ct_value *size = ct_unary(b, CT_OP_ABSF, take_number(it, CT_FLOAT));
  ct_bits infinity = ct_float_bits(size->type, INFINITY), least = infinity & -infinity;
  if (size->type == &ct_f80) least *= 3;  // it stores its leading one
  ct_value *is_large = ct_compare(b, CT_F_OGE, size, ct_const_bits(b, size->type, least));
  ct_value *is_finite = ct_compare(b, CT_F_OLT, size, ct_const_bits(b, size->type, infinity));
  ct_give(it, ct_binary(b, CT_OP_ANDI, is_large, is_finite));
}

static void lower_index_binary(ct_import *it) {
  ct_shape x = ct_take_indices(it, 2);
  ct_give(it, ct_binary(&it->b, (ct_opcode)variant(it), x.sizes[0], x.sizes[1]));
}

static void lower_index_compare(ct_import *it) {
  const ct_attribute *predicate = ct_optional(it, "pred");
  if (!predicate) ct_reject(it, "needs a predicate");
  ct_shape x = ct_take_indices(it, 2);
  ct_give(it, ct_compare(&it->b, ct_word_in(it->r, predicate, ct_int_predicate_words), x.sizes[0],
                         x.sizes[1]));
}

static void lower_index_constant(ct_import *it) {
  int64_t number = ct_required_number(it, "value", INT64_MIN, INT64_MAX);
  ct_give(it, ct_consti(&it->b, variant(it) ? &ct_i1 : &ct_i64, number));
}

#define EACH(name, lower, format, kind) \
  {name, lower, format, .variant = kind, .is_elementwise = true}
#define SAME "%* ! : T0R"
#define CAST "% ! : T0 to TR"
#define INDEX(name, code) {"index." name, lower_index_binary, "% , % {}", .variant = CT_OP_##code}

// clang-format off
const ct_spelling ct_arith_ops[] = {
    {"arith.constant", ct_lower_constant, .read = read_constant},
    {"arith.select", lower_select, .read = read_select, .variant = CT_OP_SELECT},
    {"ub.poison", lower_poison, .format = ": TR"},
    EACH("arith.index_cast",     lower_index_cast,   CAST, true),
    EACH("arith.index_castui",   lower_index_cast,   CAST, false),
    EACH("arith.floordivsi",     lower_rounded_div,  SAME, -1),
    EACH("arith.ceildivsi",      lower_rounded_div,  SAME, 1),
    EACH("arith.ceildivui",      lower_rounded_div,  SAME, 0),
    EACH("arith.addui_extended", lower_add_extended, "%* : T0R , TR", 0),
    EACH("arith.mulsi_extended", lower_mul_extended, "%* : T0RR", true),
    EACH("arith.mului_extended", lower_mul_extended, "%* : T0RR", false),
    EACH("math.absi",     lower_absi,       SAME, 0),
    EACH("math.ctpop",    lower_bit_count,  SAME, ONES),
    EACH("math.ctlz",     lower_bit_count,  SAME, LEADING_ZEROS),
    EACH("math.cttz",     lower_bit_count,  SAME, TRAILING_ZEROS),
    EACH("math.ipowi",    lower_ipowi,      SAME, 0),
    EACH("math.fpowi",    lower_fpowi,      "% , % ! : T0R , T1", 0),
    EACH("math.rsqrt",    lower_rsqrt,      SAME, 0),
    EACH("math.sincos",   lower_sincos,     "% ! : T0RR", 0),
    EACH("math.clampf",   lower_clamp,      "% to [%] ! : T01R", 0),
    EACH("math.isnan",    lower_class_test, "% ! : T0B", CT_F_UNO),
    EACH("math.isinf",    lower_class_test, "% ! : T0B", CT_F_OEQ),
    EACH("math.isfinite", lower_class_test, "% ! : T0B", CT_F_OLT),
    EACH("math.isnormal", lower_isnormal,   "% ! : T0B", 0),
    EACH("index.casts",     lower_index_cast,  CAST, true),
    EACH("index.castu",     lower_index_cast,  CAST, false),
    EACH("index.floordivs", lower_rounded_div, "% , % {}", -1),
    EACH("index.ceildivs",  lower_rounded_div, "% , % {}", 1),
    EACH("index.ceildivu",  lower_rounded_div, "% , % {}", 0),
    INDEX("add", ADDI),   INDEX("sub", SUBI),   INDEX("mul", MULI),   INDEX("divs", DIVSI),
    INDEX("divu", DIVUI), INDEX("rems", REMSI), INDEX("remu", REMUI), INDEX("maxs", MAXSI),
    INDEX("maxu", MAXUI), INDEX("mins", MINSI), INDEX("minu", MINUI), INDEX("shl", SHLI),
    INDEX("shrs", SHRSI), INDEX("shru", SHRUI), INDEX("and", ANDI),   INDEX("or", ORI),
    INDEX("xor", XORI),
    {"index.cmp", lower_index_compare, .format = "'pred (%) {}"},
    {"index.constant", lower_index_constant, .format = "{} #value"},
    {"index.bool.constant", lower_index_constant, "{} $value", .variant = true},
    {0},
};
// clang-format on
