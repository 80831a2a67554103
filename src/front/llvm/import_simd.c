// import_simd.c: the SIMD intrinsics of x86 and Arm that clang does not turn into plain IR.
// Each is a formula for one lane of its result.
#include "front/llvm/import.h"

typedef struct {
  ct_builder *b;
  ct_value_vec x[3];
  size_t lane;
} site;

static ct_value *at(const site *s, int operand) { return s->x[operand].items[s->lane]; }
static ct_value *number(const site *s, double value) {
  return ct_constf(s->b, at(s, 0)->type, value);
}

static ct_value *chosen(const site *s, int predicate) {
  return ct_select(s->b, ct_compare(s->b, predicate, at(s, 0), at(s, 1)), at(s, 0), at(s, 1));
}
static ct_value *larger(const site *s) { return chosen(s, CT_F_OGT); }
static ct_value *smaller(const site *s) { return chosen(s, CT_F_OLT); }

// Neighbours are paired within `block` lanes: first those of one operand, then of the other.
static ct_value *paired(const site *s, ct_opcode code, size_t block) {
  size_t half = block / 2, first = (s->lane / block * block) + (2 * (s->lane % half));
  ct_value_vec from = s->x[s->lane % block >= half];
  return ct_binary(s->b, code, from.items[first], from.items[first + 1]);
}
static ct_value *pair_sums(const site *s) {
  return paired(s, CT_OP_ADDF, 16 / at(s, 0)->type->size);
}
static ct_value *pair_differences(const site *s) {
  return paired(s, CT_OP_SUBF, 16 / at(s, 0)->type->size);
}
static ct_value *arm_pair_sums(const site *s) { return paired(s, CT_OP_ADDF, s->x[0].len); }

static ct_value *alternating(const site *s) {
  return ct_binary(s->b, s->lane % 2 ? CT_OP_ADDF : CT_OP_SUBF, at(s, 0), at(s, 1));
}

static ct_value *fused_alternating(const site *s) {
  ct_value *addend = s->lane % 2 ? at(s, 2) : ct_unary(s->b, CT_OP_NEGF, at(s, 2));
  return ct_compute(s->b, CT_OP_FMA, addend->type, 0, 0, CT_VALUES(at(s, 0), at(s, 1), addend));
}

static ct_value *blended(const site *s) {
  ct_value *mask =
      ct_reinterpret(s->b, at(s, 2), ct_int_type(s->b->block->func->module, at(s, 2)->type->bits));
  return ct_select(s->b, ct_compare(s->b, CT_SLT, mask, ct_zero(s->b, mask->type)), at(s, 1),
                   at(s, 0));
}

// One of `count` values, which is a power of two, by the low bits of `index`.
static ct_value *picked(const site *s, ct_value *const *values, size_t count, ct_value *index) {
  if (count == 1) return values[0];
  ct_value *low = picked(s, values, count / 2, index);
  ct_value *high = picked(s, values + (count / 2), count / 2, index);
  ct_value *bit = ct_binary_imm(s->b, CT_OP_ANDI, index, (int64_t)count / 2);
  return ct_select(s->b, ct_compare(s->b, CT_EQ, bit, ct_zero(s->b, bit->type)), low, high);
}
static ct_value *permuted(const site *s) { return picked(s, s->x[0].items, s->x[0].len, at(s, 1)); }

static ct_value *permuted_in_block(const site *s) {
  size_t block = 16 / at(s, 0)->type->size;
  ct_value *index = ct_binary_imm(s->b, CT_OP_SHRUI, at(s, 1), block == 2);
  return picked(s, s->x[0].items + (s->lane / block * block), block, index);
}

static ct_value *permuted_from_two(const site *s) {
  ct_value *first = permuted(s), *second = picked(s, s->x[2].items, s->x[2].len, at(s, 1));
  ct_value *which = ct_binary_imm(s->b, CT_OP_SHRUI, at(s, 1), __builtin_ctzl(s->x[0].len));
  return picked(s, (ct_value *[]){first, second}, 2, which);
}

// The high half of the control picks the products to add, and the low half the lanes that get that.
static ct_value *dot_product(const site *s) {
  size_t block = 16 / at(s, 0)->type->size, first = s->lane / block * block;
  unsigned control = (unsigned)s->x[2].items[0]->op->bits;
  ct_value *terms[4] = {0}, *zero = number(s, 0);
  if (!(control >> (s->lane - first) & 1)) return zero;
  for (size_t i = 0; i < block; i++)
    terms[i] = control >> (4 + i) & 1
                   ? ct_binary(s->b, CT_OP_MULF, s->x[0].items[first + i], s->x[1].items[first + i])
                   : zero;
  ct_value *low = ct_binary(s->b, CT_OP_ADDF, terms[0], terms[1]);
  return block == 2
             ? low
             : ct_binary(s->b, CT_OP_ADDF, low, ct_binary(s->b, CT_OP_ADDF, terms[2], terms[3]));
}

static ct_value *scaled(const site *s) {
  ct_value *factor = ct_unary(s->b, CT_OP_EXP2, ct_unary(s->b, CT_OP_FLOOR, at(s, 1)));
  return ct_binary(s->b, CT_OP_MULF, at(s, 0), factor);
}

static ct_value *narrowed(const site *s) {
  return s->lane < s->x[0].len ? ct_resize(s->b, at(s, 0), &ct_f32, true) : ct_zero(s->b, &ct_f32);
}

static ct_value *reciprocal(const site *s) {
  return ct_binary(s->b, CT_OP_DIVF, number(s, 1), at(s, 0));
}

static ct_value *reciprocal_root(const site *s) {
  ct_value *root = ct_unary(s->b, CT_OP_SQRT, at(s, 0));
  return ct_binary(s->b, CT_OP_DIVF, number(s, 1), root);
}

static ct_value *minus_product(const site *s, double from) {
  ct_value *product = ct_binary(s->b, CT_OP_MULF, at(s, 0), at(s, 1));
  return ct_binary(s->b, CT_OP_SUBF, number(s, from), product);
}
static ct_value *reciprocal_step(const site *s) { return minus_product(s, 2); }

static ct_value *root_step(const site *s) {
  ct_value *twice = minus_product(s, 3);
  return ct_binary(s->b, CT_OP_MULF, twice, number(s, 0.5));
}

static ct_value *tree(const site *s, ct_opcode code, size_t first, size_t count) {
  if (count == 1) return s->x[0].items[first];
  ct_value *low = tree(s, code, first, count / 2);
  return ct_binary(s->b, code, low, tree(s, code, first + (count / 2), count / 2));
}
static ct_value *total(const site *s) { return tree(s, CT_OP_ADDF, 0, s->x[0].len); }
static ct_value *largest(const site *s) { return tree(s, CT_OP_MAXIMUMF, 0, s->x[0].len); }
static ct_value *smallest(const site *s) { return tree(s, CT_OP_MINIMUMF, 0, s->x[0].len); }
static ct_value *maximum(const site *s) {
  return ct_binary(s->b, CT_OP_MAXIMUMF, at(s, 0), at(s, 1));
}
static ct_value *minimum(const site *s) {
  return ct_binary(s->b, CT_OP_MINIMUMF, at(s, 0), at(s, 1));
}
static ct_value *max_number(const site *s) {
  return ct_binary(s->b, CT_OP_MAXNUMF, at(s, 0), at(s, 1));
}
static ct_value *min_number(const site *s) {
  return ct_binary(s->b, CT_OP_MINNUMF, at(s, 0), at(s, 1));
}

enum { EXACT, FIRST_LANE, MODEL, CONSTANT };  // a model gives only the derivative

static const struct {
  const char *stem;  // what follows the name of the instruction set
  ct_value *(*compute)(const site *);
  int kind;
} intrinsics[] = {
    {"max.p", larger, EXACT},
    {"min.p", smaller, EXACT},
    {"max.s", larger, FIRST_LANE},
    {"min.s", smaller, FIRST_LANE},
    {"hadd.p", pair_sums, EXACT},
    {"hsub.p", pair_differences, EXACT},
    {"addsub.p", alternating, EXACT},
    {"vfmaddsub.p", fused_alternating, EXACT},
    {"blendvp", blended, EXACT},
    {"blendv.p", blended, EXACT},
    {"permvar.", permuted, EXACT},
    {"permps", permuted, EXACT},
    {"permd", permuted, EXACT},
    {"vpermilvar.p", permuted_in_block, EXACT},
    {"vpermi2var.", permuted_from_two, EXACT},
    {"dpp", dot_product, EXACT},
    {"dp.p", dot_product, EXACT},
    {"mask.scalef.p", scaled, MODEL},
    {"mask.getexp.p", NULL, CONSTANT},
    {"mask.cvtpd2ps.512", narrowed, EXACT},
    {"cvtpd2ps", narrowed, EXACT},
    {"cvt.pd2.ps", narrowed, EXACT},
    {"rcp.p", reciprocal, MODEL},
    {"rsqrt.p", reciprocal_root, MODEL},
    {"rcp14.p", reciprocal, MODEL},
    {"rsqrt14.p", reciprocal_root, MODEL},
    {"round.p", NULL, CONSTANT},
    {"movmsk.", NULL, CONSTANT},
    {"cmp.p", NULL, CONSTANT},
    {"mask.cmp.p", NULL, CONSTANT},
    {"comi", NULL, CONSTANT},
    {"ucomi", NULL, CONSTANT},
    {"vtest", NULL, CONSTANT},
    {"ptest", NULL, CONSTANT},
    {"cvtt", NULL, CONSTANT},
    {"cvtps2dq", NULL, CONSTANT},
    {"cvtpd2dq", NULL, CONSTANT},
    {"cvt.ps2dq", NULL, CONSTANT},
    {"cvt.pd2dq", NULL, CONSTANT},
    {"mask.cvtpd2dq", NULL, CONSTANT},
    {"mask.cvtps2dq", NULL, CONSTANT},
    {"mask.cvtt", NULL, CONSTANT},
    {"mask.rndscale.p", NULL, CONSTANT},
    {"faddp.", arm_pair_sums, EXACT},
    {"faddv.", total, EXACT},
    {"fmax.", maximum, EXACT},
    {"fmin.", minimum, EXACT},
    {"fmaxnm.", max_number, EXACT},
    {"fminnm.", min_number, EXACT},
    {"fmaxv.", largest, EXACT},
    {"fminv.", smallest, EXACT},
    {"frecpe.", reciprocal, MODEL},
    {"frsqrte.", reciprocal_root, MODEL},
    {"frecps.", reciprocal_step, MODEL},
    {"frsqrts.", root_step, MODEL},
    {"fcvtz", NULL, CONSTANT},
    {"fcvtn", NULL, CONSTANT},
};

// AVX-512 adds a lane mask or a rounding mode as the last integer operands. Only the defaults do.
static bool has_plain_controls(LLVMValueRef call, const char *name) {
  enum { CURRENT_ROUNDING = 4 };
  for (unsigned i = 0;
       strstr(name, "avx512") && !strstr(name, ".cmp.") && i < LLVMGetNumArgOperands(call); i++) {
    LLVMValueRef operand = LLVMGetOperand(call, i);
    if (LLVMGetTypeKind(LLVMTypeOf(operand)) != LLVMIntegerTypeKind ||
        (i == 1 && strstr(name, "rndscale")))
      continue;
    if (!LLVMIsAConstantInt(operand)) return false;
    bool is_rounding = LLVMGetIntTypeWidth(LLVMTypeOf(operand)) == 32;
    if (LLVMConstIntGetSExtValue(operand) != (is_rounding ? CURRENT_ROUNDING : -1)) return false;
  }
  return true;
}

bool ct_import_target_intrinsic(ct_importer *im, LLVMValueRef call, const char *name,
                                ct_value_vec *out) {
  if (!ct_has_prefix(name, "x86.") && !ct_has_prefix(name, "aarch64.neon.")) return false;
  const char *stem = strchr(strchr(name, '.') + 1, '.');
  size_t row = 0;
  while (stem && row < CT_COUNT(intrinsics) && !ct_has_prefix(stem + 1, intrinsics[row].stem))
    row++;
  if (!stem || row == CT_COUNT(intrinsics) || !has_plain_controls(call, name)) return false;
  int kind = intrinsics[row].kind;
  site s = {.b = &im->b};
  for (unsigned i = 0; i < 3 && i < LLVMGetNumArgOperands(call); i++)
    s.x[i] = ct_imported_operand(im, call, i);
  ct_append_values(
      im, out, kind >= MODEL ? ct_import_constant_call(im, call) : ct_zeros(im, LLVMTypeOf(call)));
  for (; kind != CONSTANT && s.lane < out->len; s.lane++) {
    ct_value *result = kind == FIRST_LANE && s.lane ? at(&s, 0) : intrinsics[row].compute(&s);
    out->items[s.lane] =
        kind == MODEL ? ct_binary(&im->b, CT_OP_SURROGATE, out->items[s.lane], result) : result;
  }
  return true;
}
