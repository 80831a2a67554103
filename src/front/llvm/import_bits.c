// import_bits.c: the tricks that SIMD code and math libraries play with the bits of floats.
// Each is imported as what it means, so that the derivative need not follow single bits.
#include "front/llvm/import.h"

enum { DEEPEST_SEARCH = 6 };

typedef struct {
  ct_value *whole;
  unsigned shift;
} slice;

static ct_value *cut_slice(ct_importer *im, ct_value *whole, unsigned shift, const ct_type *type) {
  const ct_value_vec *parts = ct_map_get(&im->parts, (uintptr_t)whole);
  if (parts && parts->items[0]->type->bits == type->bits)
    return ct_reinterpret(&im->b, parts->items[shift / type->bits], type);
  ct_value *bits = ct_reinterpret(&im->b, whole, ct_int_type(im->module, whole->type->bits));
  ct_value *part = ct_extract_bits(&im->b, bits, shift, type);
  slice *noted = CT_NEW(im->arena, slice);
  *noted = (slice){whole, shift};
  ct_map_put(im->arena, &im->slices, (uintptr_t)part, noted);
  return part;
}

// The value that `parts` were all cut from, if they are still in order.
static ct_value *common_whole(const ct_importer *im, ct_value_vec parts) {
  ct_value *whole = NULL;
  CT_EACH(i, parts) {
    const slice *s = ct_map_get(&im->slices, (uintptr_t)parts.items[i]);
    if (!s || (i && s->whole != whole) || s->shift != i * parts.items[i]->type->bits) return NULL;
    whole = s->whole;
  }
  return whole;
}

// `type`, from bit `start` of the lanes laid end to end.
static ct_value *gather_bits(ct_importer *im, ct_value_vec lanes, unsigned start,
                             const ct_type *type) {
  ct_builder *b = &im->b;
  unsigned each = lanes.items[0]->type->bits;
  const ct_type *lane_bits = ct_int_type(im->module, each),
                *own_bits = ct_int_type(im->module, type->bits);
  ct_value *whole = ct_zero(b, own_bits);
  for (unsigned lane = start / each; lane * each < start + type->bits; lane++) {
    ct_value *part = ct_reinterpret(b, lanes.items[lane], lane_bits);
    part = lane * each < start ? ct_extract_bits(b, part, start - (lane * each), own_bits)
                               : ct_deposit_bits(b, part, (lane * each) - start, own_bits);
    whole = ct_binary(b, CT_OP_ORI, whole, part);
  }
  return ct_reinterpret(b, whole, type);
}

// LLVM loads a vector as the type that it is shuffled in. Neighbouring lanes are loaded again.
static ct_value *load_together(ct_importer *im, ct_value_vec parts, const ct_type *type) {
  LLVMValueRef load = ct_map_get(&im->vector_loads, (uintptr_t)parts.items[0]);
  ct_value_vec lanes = load ? ct_imported(im, load) : (ct_value_vec){0};
  for (size_t i = 0; lanes.items && i + parts.len <= lanes.len; i++) {
    if (memcmp((void *)(lanes.items + i), (void *)parts.items, parts.len * sizeof(ct_value *)) != 0)
      continue;
    ct_op *first = parts.items[0]->op;
    ct_builder b = ct_builder_before(first);
    unsigned align = first->align ? first->align : ct_stride(parts.items[0]->type);
    if (i % parts.len == 0) align = LLVMGetAlignment(load);
    return ct_load(&b, type, ct_operand(first, 0), align < ct_stride(type) ? align : 0);
  }
  return NULL;
}

static ct_value *join_parts(ct_importer *im, ct_value_vec parts, const ct_type *type) {
  ct_value *whole = common_whole(im, parts);
  if (whole && whole->type->bits == type->bits) return ct_reinterpret(&im->b, whole, type);
  whole = load_together(im, parts, type);
  if (whole) return whole;
  whole = gather_bits(im, parts, 0, type);
  ct_value_vec *noted = CT_NEW(im->arena, ct_value_vec);
  *noted = parts;
  if (ct_is(whole, CT_OP_ORI) || ct_is(whole, CT_OP_BITCAST))
    ct_map_put(im->arena, &im->parts, (uintptr_t)whole, noted);
  return whole;
}

// Shuffles often see doubles as pairs of floats, or the reverse. A cast back finds the old lanes.
static ct_value *recast_lane(ct_importer *im, ct_value_vec lanes, unsigned start,
                             const ct_type *type) {
  unsigned each = lanes.items[0]->type->bits, count = type->bits / each;
  ct_value **first = lanes.items + (start / each);
  if (each == type->bits) return ct_reinterpret(&im->b, *first, type);
  if (each % type->bits == 0) return cut_slice(im, *first, start % each, type);
  if (type->bits % each == 0) return join_parts(im, (ct_value_vec){first, count, count}, type);
  return gather_bits(im, lanes, start, type);
}

ct_value_vec ct_import_bitcast(ct_importer *im, LLVMValueRef cast) {
  ct_value_vec lanes = ct_imported_operand(im, cast, 0), results = {0};
  ct_leaf_vec leaves = ct_leaves_in(im, LLVMTypeOf(cast));
  for (unsigned i = 0; i < leaves.len && !im->obstacle; i++)
    CT_PUSH(im->arena, &results,
            recast_lane(im, lanes, i * leaves.items[i].type->bits, leaves.items[i].type));
  return results;
}

static ct_bits significand_of(const ct_type *type) {
  return ct_float_bits(type, 2) - ct_float_bits(type, 1) - 1;
}

static ct_value *held_constant(ct_builder *b, ct_value *x) {
  return ct_binary(b, CT_OP_SURROGATE, x, ct_zero(b, x->type));
}

static bool comes_from_float(const ct_value *bits, int depth) {
  if (ct_is(bits, CT_OP_BITCAST)) return ct_operand(bits->op, 0)->type->kind == CT_FLOAT;
  bool blends = ct_is(bits, CT_OP_SELECT) || ct_is(bits, CT_OP_ANDI) || ct_is(bits, CT_OP_ORI);
  for (size_t i = 0; blends && depth && i < bits->op->operands.len; i++)
    if (comes_from_float(ct_operand(bits->op, i), depth - 1)) return true;
  return false;
}

static bool lacks_significand(const ct_value *bits, const ct_type *type) {
  if (ct_is(bits, CT_OP_CONSTANT)) return !(bits->op->bits & significand_of(type));
  int64_t shift;
  return ct_is(bits, CT_OP_SHLI) && ct_int_value(ct_operand(bits->op, 1), &shift) &&
         shift < type->bits && shift > 0 && !(significand_of(type) >> shift);
}

// The bits whose significand `kept | exponent` gives another exponent; or null.
static ct_value *rescaled_bits(const ct_value *kept, const ct_value *exponent, const ct_type *type,
                               bool becomes_float) {
  if (!ct_is(kept, CT_OP_ANDI) || !lacks_significand(exponent, type)) return NULL;
  ct_value *bits = ct_operand(kept->op, 0), *mask = ct_operand(kept->op, 1);
  if (!ct_is(mask, CT_OP_CONSTANT) ||
      (mask->op->bits & ct_mask(type->bits - 1)) != significand_of(type))
    return NULL;
  bool is_telling =
      ct_is(exponent, CT_OP_CONSTANT) && (exponent->op->bits == ct_float_bits(type, 1) ||
                                          exponent->op->bits == ct_float_bits(type, 0.5));
  if (comes_from_float(bits, DEEPEST_SEARCH)) return bits;
  return (is_telling || becomes_float) && ct_is(bits, CT_OP_LOAD) ? bits : NULL;
}

// The signed power of two that multiplies the significand. Subnormal numbers share the least one.
static ct_value *scale_of(ct_builder *b, ct_value *bits, const ct_type *type) {
  int64_t least = (int64_t)significand_of(type) + 1, rest = (int64_t)ct_mask(type->bits - 1);
  ct_value *exponent = ct_binary_imm(b, CT_OP_ANDI, bits, rest & -least);
  ct_value *sign = ct_binary_imm(b, CT_OP_ANDI, bits, ~rest);
  ct_value *scale = ct_binary(b, CT_OP_ORI, sign, ct_binary_imm(b, CT_OP_MAXUI, exponent, least));
  return held_constant(b, ct_reinterpret(b, scale, type));
}

static ct_value *explain_rescaling(ct_builder *b, ct_value *result, bool becomes_float) {
  if (!ct_is(result, CT_OP_ORI) || (result->type != &ct_i32 && result->type != &ct_i64))
    return result;
  const ct_type *type = result->type == &ct_i32 ? &ct_f32 : &ct_f64;
  ct_value *x = ct_operand(result->op, 0), *y = ct_operand(result->op, 1);
  ct_value *bits = rescaled_bits(x, y, type, becomes_float);
  if (!bits) bits = rescaled_bits(y, x, type, becomes_float);
  if (!bits) return result;
  ct_value *from = scale_of(b, bits, type), *to = scale_of(b, result, type);
  ct_value *significand = ct_binary(b, CT_OP_DIVF, ct_reinterpret(b, bits, type), from);
  ct_value *model = ct_binary(b, CT_OP_MULF, significand, to);
  return ct_reinterpret(b, ct_binary(b, CT_OP_SURROGATE, ct_reinterpret(b, result, type), model),
                        result->type);
}

ct_value_vec ct_import_or(ct_importer *im, LLVMValueRef instruction) {
  ct_value_vec lanes = ct_import_lanes(im, instruction, CT_OP_ORI, 2, 0, 0);
  LLVMUseRef use = LLVMGetFirstUse(instruction);
  bool becomes_float = use && LLVMIsABitCastInst(LLVMGetUser(use));
  CT_EACH(i, lanes) lanes.items[i] = explain_rescaling(&im->b, lanes.items[i], becomes_float);
  return lanes;
}

// A constant that a sum adds, if sums of that size have no fraction; or 0.
static double rounding_addend(const ct_value *sum) {
  bool is_fused = ct_is(sum, CT_OP_FMA) || ct_is(sum, CT_OP_FMULADD);
  double addend;
  if ((!is_fused && !ct_is(sum, CT_OP_ADDF)) || sum->type->bits > 64 ||
      !ct_float_value(ct_operand(sum->op, is_fused ? 2 : 1), &addend))
    return 0;
  double unit = (double)(significand_of(sum->type) + 1), size = addend < 0 ? -addend : addend;
  return size == unit || size == 1.5 * unit ? addend : 0;
}

static bool takes_away(ct_importer *im, LLVMValueRef user, double addend) {
  LLVMOpcode code = LLVMGetInstructionOpcode(user);
  if (code != LLVMFAdd && code != LLVMFSub) return false;
  for (unsigned i = 0; i < 2; i++) {
    LLVMValueRef operand = LLVMGetOperand(user, i);
    if (LLVMIsAConstant(operand) &&
        ct_is_float(ct_imported_scalar(im, operand), code == LLVMFAdd ? -addend : addend))
      return true;
  }
  return false;
}

// `(x + 0x1p52) - 0x1p52` rounds x to an integer, so its derivative is zero and not one.
ct_value_vec ct_mark_rounding(ct_importer *im, LLVMValueRef instruction, ct_value_vec results) {
  double addend = results.len ? rounding_addend(results.items[0]) : 0;
  LLVMUseRef use = addend != 0 ? LLVMGetFirstUse(instruction) : NULL;
  while (use && !takes_away(im, LLVMGetUser(use), addend)) use = LLVMGetNextUse(use);
  if (!use) return results;
  ct_value_vec marked = {0};
  CT_EACH(i, results) {
    ct_value *lane = results.items[i];
    CT_PUSH(im->arena, &marked,
            rounding_addend(lane) == addend ? held_constant(&im->b, lane) : lane);
  }
  return marked;
}
