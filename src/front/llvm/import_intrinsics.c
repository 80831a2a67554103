// import_intrinsics.c: LLVM's intrinsics that are the same on every target.
#include "front/llvm/import.h"

// Whether `name` is one of the words, or one of them and a suffix of types.
static bool is_among(const char *name, const char *words) {
  for (size_t length; *words; words += length + (words[length] == ' ')) {
    length = strcspn(words, " ");
    if (!strncmp(name, words, length) && (!name[length] || name[length] == '.')) return true;
  }
  return false;
}

static const struct {
  const char *names, *reduction;
  ct_opcode code;
} same_ops[] = {
    {"fmuladd", "", CT_OP_FMULADD},
    {"minnum minimumnum", "fmin", CT_OP_MINNUMF},
    {"maxnum maximumnum", "fmax", CT_OP_MAXNUMF},
    {"minimum", "fminimum", CT_OP_MINIMUMF},
    {"maximum", "fmaximum", CT_OP_MAXIMUMF},
    {"smin", "smin", CT_OP_MINSI},
    {"smax", "smax", CT_OP_MAXSI},
    {"umin", "umin", CT_OP_MINUI},
    {"umax", "umax", CT_OP_MAXUI},
    {"", "fadd", CT_OP_ADDF},
    {"", "fmul", CT_OP_MULF},
    {"", "add", CT_OP_ADDI},
    {"", "mul", CT_OP_MULI},
    {"", "and", CT_OP_ANDI},
    {"", "or", CT_OP_ORI},
    {"", "xor", CT_OP_XORI},
};

// A formula for one lane. `x` holds that lane of each operand.
typedef ct_value *formula(ct_builder *b, ct_value *const *x);

static ct_value *absolute(ct_builder *b, ct_value *const *x) {
  return ct_binary(b, CT_OP_MAXSI, x[0], ct_binary(b, CT_OP_SUBI, ct_zero(b, x[0]->type), x[0]));
}

static ct_value *floored_difference(ct_builder *b, ct_value *const *x) {
  return ct_binary(b, CT_OP_SUBI, ct_binary(b, CT_OP_MAXUI, x[0], x[1]), x[1]);
}

// The bits of `high` and `low` side by side, from `amount` bits into the first.
static ct_value *funnel(ct_builder *b, ct_value *high, ct_value *low, int64_t amount) {
  int64_t bits = high->type->bits;
  if (amount == 0 || amount == bits) return amount ? low : high;
  high = ct_binary_imm(b, CT_OP_SHLI, high, amount);
  return ct_binary(b, CT_OP_ORI, high, ct_binary_imm(b, CT_OP_SHRUI, low, bits - amount));
}

// Null for an amount that is not constant. Any other may be two floats changing places.
static ct_value *funnel_left(ct_builder *b, ct_value *const *x) {
  int64_t amount;
  return ct_int_value(x[2], &amount) && amount >= 0
             ? funnel(b, x[0], x[1], amount % x[0]->type->bits)
             : NULL;
}

static ct_value *bytes_reversed(ct_builder *b, ct_value *const *x) {
  const ct_type *type = x[0]->type;
  ct_value *all = ct_zero(b, type);
  for (unsigned at = 0; at < type->bits; at += 8) {
    ct_value *byte = ct_extract_bits(b, x[0], at, &ct_i8);
    all = ct_binary(b, CT_OP_ORI, ct_deposit_bits(b, byte, type->bits - 8 - at, type), all);
  }
  return all;
}

static ct_value *masked_address(ct_builder *b, ct_value *const *x) {
  return ct_reinterpret(b, ct_binary(b, CT_OP_ANDI, ct_reinterpret(b, x[0], &ct_i64), x[1]),
                        &ct_ptr);
}

// In the order of LLVM's own expansion, so that it rounds alike.
static ct_value *power_of(ct_builder *b, ct_value *x, uint64_t n) {
  ct_value *power = ct_constf(b, x->type, 1);
  for (; n; n /= 2) {
    if (n % 2) power = ct_binary(b, CT_OP_MULF, power, x);
    if (n > 1) x = ct_binary(b, CT_OP_MULF, x, x);
  }
  return power;
}

static ct_value *integer_power(ct_builder *b, ct_value *const *x) {
  int64_t n;
  if (!ct_int_value(x[1], &n))
    return ct_binary(b, CT_OP_POWF, x[0], ct_cast(b, CT_OP_SITOFP, x[1], x[0]->type));
  ct_value *power = power_of(b, x[0], (uint64_t)(n < 0 ? -n : n));
  return n < 0 ? ct_binary(b, CT_OP_DIVF, ct_constf(b, power->type, 1), power) : power;
}

// In two steps, since one power of two may overflow where the result does not.
static ct_value *scaled(ct_builder *b, ct_value *const *x) {
  ct_value *half = ct_binary_imm(b, CT_OP_SHRSI, x[1], 1),
           *parts[] = {half, ct_binary(b, CT_OP_SUBI, x[1], half)}, *y = x[0];
  for (int i = 0; i < 2; i++)
    y = ct_binary(b, CT_OP_MULF, y,
                  ct_unary(b, CT_OP_EXP2, ct_cast(b, CT_OP_SITOFP, parts[i], y->type)));
  return y;
}

static ct_value *power_of_ten(ct_builder *b, ct_value *const *x) {
  return ct_binary(b, CT_OP_POWF, ct_constf(b, x[0]->type, 10), x[0]);
}

static ct_value *first_operand(ct_builder *b, ct_value *const *x) { return (void)b, x[0]; }

static const struct {
  const char *names;
  formula *compute;
  bool is_model;  // the intrinsic itself gives the value, and the formula only its derivative
} formulas[] = {
    {"bswap", bytes_reversed, false},
    {"abs", absolute, false},
    {"usub.sat", floored_difference, false},
    {"fshl", funnel_left, false},
    {"ptrmask", masked_address, false},
    {"powi", integer_power, false},
    {"ldexp", scaled, true},
    {"exp10", power_of_ten, true},
    {"modf canonicalize arithmetic.fence", first_operand, true},
};

static bool import_formula(ct_importer *im, LLVMValueRef call, formula *compute, bool is_model,
                           ct_value_vec *out) {
  ct_value_vec operands[3] = {{0}};
  // pow rounds otherwise than the products that powi stands for.
  is_model |= compute == integer_power && !LLVMIsAConstantInt(LLVMGetOperand(call, 1));
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    operands[i] = ct_imported_operand(im, call, i);
  if (is_model) ct_append_values(im, out, ct_import_constant_call(im, call));
  CT_EACH(lane, operands[0]) {
    ct_value *x[3] = {0};
    for (unsigned i = 0; i < 3 && operands[i].len; i++)
      x[i] = operands[i].items[operands[i].len > 1 ? lane : 0];
    ct_value *result = compute(&im->b, x);
    if (!result) return false;
    if (is_model) out->items[lane] = ct_binary(&im->b, CT_OP_SURROGATE, out->items[lane], result);
    else CT_PUSH(im->arena, out, result);
  }
  return true;
}

static ct_value_vec import_frexp(ct_importer *im, LLVMValueRef call) {
  ct_value_vec x = ct_imported_operand(im, call, 0), results = {0};
  ct_append_values(im, &results, ct_import_constant_call(im, call));
  CT_EACH(lane, x) {
    ct_value *exponent = results.items[x.len + lane];
    ct_value *down = ct_binary(&im->b, CT_OP_SUBI, ct_zero(&im->b, exponent->type), exponent);
    results.items[lane] = ct_binary(&im->b, CT_OP_SURROGATE, results.items[lane],
                                    scaled(&im->b, (ct_value *[]){x.items[lane], down}));
  }
  return results;
}

static ct_value_vec import_sincos(ct_importer *im, LLVMValueRef call) {
  ct_value_vec x = ct_imported_operand(im, call, 0), results = {0};
  for (size_t i = 0; i < 2 * x.len; i++)
    CT_PUSH(im->arena, &results,
            ct_unary(&im->b, i < x.len ? CT_OP_SIN : CT_OP_COS, x.items[i % x.len]));
  return results;
}

static ct_value_vec import_reduction(ct_importer *im, LLVMValueRef call, ct_opcode code) {
  ct_value_vec all = ct_imported_operand(im, call, 0);
  for (unsigned i = 1; i < LLVMGetNumArgOperands(call); i++)
    ct_append_values(im, &all, ct_imported_operand(im, call, i));
  ct_value *total = all.items[0];
  for (size_t i = 1; i < all.len; i++)
    total = ct_compute(&im->b, code, total->type, 0, ct_fast_math_of(call),
                       CT_VALUES(total, all.items[i]));
  return ct_one_value(im, total);
}

static bool import_arithmetic(ct_importer *im, LLVMValueRef call, const char *name,
                              ct_value_vec *out) {
  ct_opcode code;
  bool is_known = ct_math_op_named(name, strcspn(name, "."), &code);
  for (size_t i = 0; !is_known && i < CT_COUNT(same_ops); i++) {
    code = same_ops[i].code;
    is_known = is_among(name, same_ops[i].names);
    if (!ct_has_prefix(name, "vector.reduce.") ||
        !is_among(name + strlen("vector.reduce."), same_ops[i].reduction))
      continue;
    *out = import_reduction(im, call, code);
    return true;
  }
  if (is_known)
    *out = ct_import_lanes(im, call, code, LLVMGetNumArgOperands(call), 0, ct_fast_math_of(call));
  for (size_t i = 0; !is_known && i < CT_COUNT(formulas); i++)
    if (is_among(name, formulas[i].names))
      return import_formula(im, call, formulas[i].compute, formulas[i].is_model, out);
  return is_known;
}

static unsigned alignment_of(LLVMValueRef call, unsigned i) {
  LLVMAttributeRef aligned = LLVMGetCallSiteEnumAttribute(call, i + 1, ct_attribute_kind("align"));
  return aligned ? (unsigned)LLVMGetEnumAttributeValue(aligned) : 1;
}

static void import_copy(ct_importer *im, LLVMValueRef call, ct_opcode code) {
  ct_value *to = ct_imported_scalar(im, LLVMGetOperand(call, 0)),
           *from = ct_imported_scalar(im, LLVMGetOperand(call, 1));
  bool has_length = LLVMGetNumArgOperands(call) > 2;
  ct_value *bytes = has_length ? ct_imported_scalar(im, LLVMGetOperand(call, 2))
                               : ct_index(&im->b, ct_va_list_size(im));
  bytes = ct_resize(&im->b, bytes, &ct_i64, false);
  ct_op *op = ct_build(&im->b, code, CT_VALUES(to, from, bytes));
  op->align = code != CT_OP_MEMSET && alignment_of(call, 1) < alignment_of(call, 0)
                  ? alignment_of(call, 1)
                  : alignment_of(call, 0);
}

static bool import_effect(ct_importer *im, LLVMValueRef call, const char *name, ct_value_vec *out) {
  if (is_among(name, "memcpy va_copy")) import_copy(im, call, CT_OP_MEMCPY);
  else if (is_among(name, "memmove")) import_copy(im, call, CT_OP_MEMMOVE);
  else if (is_among(name, "memset")) import_copy(im, call, CT_OP_MEMSET);
  else if (is_among(name, "va_start"))
    ct_import_va_start(im, ct_imported_scalar(im, LLVMGetOperand(call, 0)));
  else if (is_among(name, "stacksave"))
    *out = ct_one_value(im, ct_add_result(ct_build(&im->b, CT_OP_STACK_SAVE, 0, NULL), &ct_ptr));
  else if (is_among(name, "stackrestore"))
    ct_build(&im->b, CT_OP_STACK_RESTORE, 1, ct_imported_operand(im, call, 0).items);
  else return false;
  return true;
}

static ct_value_vec import_type_number(ct_importer *im, LLVMValueRef call) {
  ct_op *op = ct_import_foreign(im, call, "the test of an exception's type");
  op->bits = CT_OBSERVES;
  return op->results;
}

static const char hints[] =
    "lifetime assume experimental.noalias.scope.decl invariant.start invariant.end var.annotation "
    "prefetch "
    "sideeffect donothing fake.use va_end instrprof pseudoprobe";
static const char identities[] =
    "threadlocal.address launder.invariant.group strip.invariant.group ptr.annotation annotation "
    "ssa.copy";
static const char steps[] =
    "rint nearbyint lrint llrint lround llround is.fpclass fptosi.sat fptoui.sat";

// Each run of its scope finds a small array of floats as if filled with poison, so it carries
// nothing from one iteration to the next, however little of it is used.
static void begin_life(ct_importer *im, LLVMValueRef call) {
  enum { LARGEST_ARRAY = 4096 };
  LLVMValueRef object = LLVMGetOperand(call, 0);
  if (!LLVMIsAAllocaInst(object) ||
      LLVMGetInstructionParent(object) == LLVMGetInstructionParent(call))
    return;
  LLVMTypeRef type = LLVMGetAllocatedType(object);
  int64_t bytes = (int64_t)LLVMABISizeOfType(im->layout, type);
  while (LLVMGetTypeKind(type) == LLVMArrayTypeKind) type = LLVMGetElementType(type);
  if (bytes > LARGEST_ARRAY ||
      (LLVMGetTypeKind(type) != LLVMFloatTypeKind && LLVMGetTypeKind(type) != LLVMDoubleTypeKind))
    return;
  ct_value *address = ct_imported_scalar(im, object), *nothing = ct_poison(&im->b, &ct_i8);
  ct_build(&im->b, CT_OP_MEMSET, CT_VALUES(address, nothing, ct_index(&im->b, bytes)));
}

bool ct_import_intrinsic(ct_importer *im, LLVMValueRef call, const char *name, ct_value_vec *out) {
  if (is_among(name, "lifetime.start")) begin_life(im, call);
  if (is_among(name, hints)) *out = ct_zeros(im, LLVMTypeOf(call));
  else if (is_among(name, identities)) *out = ct_imported_operand(im, call, 0);
  else if (is_among(name, steps)) *out = ct_import_constant_call(im, call);
  else if (is_among(name, "eh.typeid.for")) *out = import_type_number(im, call);
  else if (is_among(name, "frexp")) *out = import_frexp(im, call);
  else if (is_among(name, "sincos")) *out = import_sincos(im, call);
  else
    return import_effect(im, call, name, out) || import_arithmetic(im, call, name, out) ||
           ct_import_masked_access(im, call, name, out) ||
           ct_import_target_intrinsic(im, call, name, out);
  return true;
}
