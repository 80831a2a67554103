// arithmetic.c: the ops that only compute. Poison arises and spreads as it does in LLVM, but for
// the floating-point licences, which are ignored. Math ops call the C function of their row.
#include <dlfcn.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "interp/machine.h"

static bool is_long_double(const ct_type *type) {
  return type == (LDBL_MANT_DIG == 64 ? &ct_f80 : &ct_f128) && LDBL_MANT_DIG >= 64;
}

bool ct_can_compute(const ct_type *type) {
  if (type->kind == CT_FLOAT) return type->bits <= 64 || is_long_double(type);
  return type->bits <= 128;
}

long double ct_real_of(const ct_type *type, ct_datum datum) {
  long double wide = 0;
  if (is_long_double(type)) {
    memcpy(&wide, &datum.bits, type->size);
    return wide;
  }
  double real = 0;
  ct_op constant = {.code = CT_OP_CONSTANT, .bits = datum.bits};
  (void)ct_float_value(&(ct_value){.type = type, .op = &constant}, &real);
  return real;
}

ct_datum ct_real_datum(const ct_type *type, long double real) {
  ct_datum datum = {0};
  if (is_long_double(type)) memcpy(&datum.bits, &real, type->size);
  else datum.bits = ct_float_bits(type, type == &ct_f32 ? (float)real : (double)real);
  return datum;
}

__int128 ct_signed_of(const ct_type *type, ct_datum datum) {
  unsigned spare = 128 - type->bits;
  return (__int128)(datum.bits << spare) >> spare;
}

static ct_datum int_datum(const ct_type *type, ct_bits bits) {
  return (ct_datum){bits & ct_mask(type->bits), 0};
}

// An integer operand, read both ways.
typedef struct {
  ct_bits u;
  __int128 s;
} integer;

static integer integer_of(const ct_type *type, ct_datum datum) {
  return (integer){datum.bits, ct_signed_of(type, datum)};
}

// Whether `result` is the exact one, read as signed if `flag` is CT_NSW and else as unsigned.
static bool is_exact(ct_opcode code, unsigned flag, integer x, integer y, integer result) {
  integer exact;
  bool s_over, u_over;
  switch (code) {
    case CT_OP_ADDI:
      s_over = __builtin_add_overflow(x.s, y.s, &exact.s);
      u_over = __builtin_add_overflow(x.u, y.u, &exact.u);
      break;
    case CT_OP_SUBI:
      s_over = __builtin_sub_overflow(x.s, y.s, &exact.s);
      u_over = __builtin_sub_overflow(x.u, y.u, &exact.u);
      break;
    case CT_OP_MULI:
      s_over = __builtin_mul_overflow(x.s, y.s, &exact.s);
      u_over = __builtin_mul_overflow(x.u, y.u, &exact.u);
      break;
    case CT_OP_SHLI: return flag == CT_NSW ? result.s >> y.u == x.s : result.u >> y.u == x.u;
    case CT_OP_TRUNCI: return flag == CT_NSW ? result.s == x.s : result.u == x.u;
    default: return true;
  }
  return flag == CT_NSW ? !s_over && exact.s == result.s : !u_over && exact.u == result.u;
}

static ct_datum unless_wrapped(const ct_op *op, integer x, integer y, ct_bits bits) {
  const ct_type *type = ct_result(op)->type;
  ct_datum datum = int_datum(type, bits);
  for (unsigned flag = CT_NSW; flag <= CT_NUW; flag <<= 1)
    if ((op->flags & flag) && !is_exact(op->code, flag, x, y, integer_of(type, datum)))
      return ct_poisoned(type);
  return datum;
}

static ct_bits int_binary(ct_opcode code, integer x, integer y) {
  switch (code) {
    case CT_OP_ADDI: return x.u + y.u;
    case CT_OP_SUBI: return x.u - y.u;
    case CT_OP_MULI: return x.u * y.u;
    case CT_OP_DIVSI: return (ct_bits)(x.s / y.s);
    case CT_OP_DIVUI: return x.u / y.u;
    case CT_OP_REMSI: return (ct_bits)(x.s % y.s);
    case CT_OP_REMUI: return x.u % y.u;
    case CT_OP_ANDI: return x.u & y.u;
    case CT_OP_ORI: return x.u | y.u;
    case CT_OP_XORI: return x.u ^ y.u;
    case CT_OP_SHLI: return x.u << y.u;
    case CT_OP_SHRSI: return (ct_bits)(x.s >> y.u);
    case CT_OP_SHRUI: return x.u >> y.u;
    case CT_OP_MINSI: return x.s < y.s ? x.u : y.u;
    case CT_OP_MAXSI: return x.s > y.s ? x.u : y.u;
    case CT_OP_MINUI: return x.u < y.u ? x.u : y.u;
    default: return x.u > y.u ? x.u : y.u;
  }
}

static ct_datum run_int_binary(const ct_op *op, const ct_datum *operands) {
  const ct_type *type = ct_result(op)->type;
  integer x = integer_of(type, operands[0]), y = integer_of(type, operands[1]);
  bool shifts = op->code == CT_OP_SHLI || op->code == CT_OP_SHRSI || op->code == CT_OP_SHRUI;
  if (shifts && y.u >= type->bits) return ct_poisoned(type);
  return unless_wrapped(op, x, y, int_binary(op->code, x, y));
}

static ct_status check_division(ct_machine *m, const ct_op *op, const ct_datum *x) {
  unsigned bits = ct_result(op)->type->bits;
  bool is_signed = op->code == CT_OP_DIVSI || op->code == CT_OP_REMSI;
  if (x[1].poison || !x[1].bits)
    return ct_trap(m, op, "division by %s", x[1].poison ? "poison" : "zero");
  if (is_signed && x[1].bits == ct_mask(bits) && x[0].bits == (ct_bits)1 << (bits - 1) &&
      !x[0].poison)
    return ct_trap(m, op, "signed division overflows");
  return CT_OK;
}

static bool compare_ints(int64_t predicate, integer x, integer y) {
  const bool outcomes[] = {x.u == y.u,
                           x.u != y.u,
                           x.s<y.s, x.s <= y.s, x.s> y.s,
                           x.s >= y.s,
                           x.u<y.u, x.u <= y.u, x.u> y.u,
                           x.u >= y.u};
  return outcomes[predicate];
}

// The unordered predicates repeat the ordered ones, from CT_F_UEQ on.
static bool compare_reals(int64_t predicate, long double x, long double y) {
  if (isunordered(x, y)) return predicate >= CT_F_UEQ;
  if (predicate >= CT_F_UNO) return predicate == CT_F_TRUE;
  const bool outcomes[] = {false, x == y, x > y, x >= y, x < y, x <= y, x != y, true};
  return outcomes[predicate >= CT_F_UEQ ? predicate - CT_F_UEQ + CT_F_OEQ : predicate];
}

static ct_datum run_compare(const ct_op *op, const ct_datum *x) {
  const ct_type *type = ct_operand(op, 0)->type;
  if (op->code == CT_OP_CMPI)
    return (ct_datum){compare_ints(op->imm, integer_of(type, x[0]), integer_of(type, x[1])), 0};
  return (ct_datum){compare_reals(op->imm, ct_real_of(type, x[0]), ct_real_of(type, x[1])), 0};
}

static ct_datum real_to_int(const ct_type *type, long double real, bool is_signed) {
  long double whole = truncl(real), limit = ldexpl(1, (int)type->bits - is_signed);
  if (!(whole < limit && whole >= (is_signed ? -limit : 0))) return ct_poisoned(type);
  return int_datum(type, is_signed ? (ct_bits)(__int128)whole : (ct_bits)whole);
}

// Straight to the target's precision, so that it is rounded once.
static ct_datum int_to_real(const ct_type *type, ct_bits magnitude, bool is_negative) {
  long double real = (long double)magnitude;
  if (type->bits <= 64) real = type == &ct_f32 ? (float)magnitude : (double)magnitude;
  return ct_real_datum(type, is_negative ? -real : real);
}

static ct_datum run_cast(const ct_op *op, ct_datum datum) {
  const ct_type *from = ct_operand(op, 0)->type, *to = ct_result(op)->type;
  integer x = integer_of(from, datum);
  switch (op->code) {
    case CT_OP_EXTSI: return int_datum(to, (ct_bits)x.s);
    case CT_OP_SITOFP: return int_to_real(to, x.s < 0 ? -(ct_bits)x.s : x.u, x.s < 0);
    case CT_OP_UITOFP: return int_to_real(to, x.u, false);
    case CT_OP_FPTOSI:
    case CT_OP_FPTOUI: return real_to_int(to, ct_real_of(from, datum), op->code == CT_OP_FPTOSI);
    case CT_OP_EXTF:
    case CT_OP_TRUNCF: return ct_real_datum(to, ct_real_of(from, datum));
    default: return unless_wrapped(op, x, x, x.u);
  }
}

// Doubles have so many more digits than narrower types that rounding twice does no harm.
#define IN_PRECISION(type, x, sign, y) \
  ct_real_datum(type, is_long_double(type) ? (x)sign(y) : (double)(x)sign(double)(y))

ct_datum ct_add_reals(const ct_type *type, ct_datum x, ct_datum y) {
  if (x.poison || y.poison) return ct_poisoned(type);
  return IN_PRECISION(type, ct_real_of(type, x), +, ct_real_of(type, y));
}

static ct_datum extreme(const ct_type *type, const ct_datum *operands, bool wants_least) {
  long double x = ct_real_of(type, operands[0]), y = ct_real_of(type, operands[1]);
  if (isunordered(x, y)) return operands[!isnan(x)];
  bool first_is_less = x == y ? signbit(x) != 0 : x < y;
  return operands[first_is_less != wants_least];
}

#define CALL_LIBM(T, function, count, x)                            \
  ((count) == 1   ? ((T (*)(T))(function))((T)(x)[0])               \
   : (count) == 2 ? ((T (*)(T, T))(function))((T)(x)[0], (T)(x)[1]) \
                  : ((T (*)(T, T, T))(function))((T)(x)[0], (T)(x)[1], (T)(x)[2]))

static ct_status call_libm(ct_machine *m, const ct_op *op, const long double *x, ct_datum *result) {
  static const char *const suffixes[] = {"f", "", "l"};
  const ct_type *type = ct_result(op)->type;
  const char *name = ct_ops[op->code].libm;
  size_t precision = type == &ct_f32 ? 0 : 1 + is_long_double(type), count = op->operands.len;
  void **function = &m->libm[op->code][precision];
  if (name && !*function)
    *function = dlsym(RTLD_DEFAULT, ct_format(m->arena, "%s%s", name, suffixes[precision]));
  if (!*function)
    return ct_trap(m, op, "this machine's C library cannot compute %s", ct_ops[op->code].text);
  if (precision == 0) *result = ct_real_datum(type, CALL_LIBM(float, *function, count, x));
  else if (precision == 1) *result = ct_real_datum(type, CALL_LIBM(double, *function, count, x));
  else *result = ct_real_datum(type, CALL_LIBM(long double, *function, count, x));
  return CT_OK;
}

static ct_status run_real(ct_machine *m, const ct_op *op, const ct_datum *operands,
                          ct_datum *result) {
  const ct_type *type = ct_result(op)->type;
  ct_bits sign = (ct_bits)1 << (type->bits - 1);
  long double x[3] = {0};
  CT_EACH(i, op->operands) x[i] = ct_real_of(type, operands[i]);
  switch (op->code) {
    case CT_OP_ADDF: *result = IN_PRECISION(type, x[0], +, x[1]); break;
    case CT_OP_SUBF: *result = IN_PRECISION(type, x[0], -, x[1]); break;
    case CT_OP_SCALE:
    case CT_OP_MULF: *result = IN_PRECISION(type, x[0], *, x[1]); break;
    case CT_OP_DIVF: *result = IN_PRECISION(type, x[0], /, x[1]); break;
    case CT_OP_FMULADD:
      *result = ct_add_reals(type, IN_PRECISION(type, x[0], *, x[1]), operands[2]);
      break;
    case CT_OP_NEGF: *result = (ct_datum){operands[0].bits ^ sign, 0}; break;
    case CT_OP_MINIMUMF:
    case CT_OP_MAXIMUMF: *result = extreme(type, operands, op->code == CT_OP_MINIMUMF); break;
    default: return call_libm(m, op, x, result);
  }
  return CT_OK;
}

// The ops that pass an operand on, and so do not mind poison in another or in part of it.
static bool passes_on(const ct_op *op, const ct_datum *x, ct_datum *result) {
  const ct_type *type = ct_result(op)->type;
  switch (op->code) {
    case CT_OP_SELECT:
      *result = x[0].poison ? ct_poisoned(type) : x[x[0].bits ? 1 : 2];
      return true;
    case CT_OP_BITCAST:
    case CT_OP_SURROGATE: *result = x[0]; return true;
    case CT_OP_SCALE: *result = x[0]; return !x[0].poison && !(x[0].bits & ct_mask(type->bits - 1));
    default: return false;
  }
}

ct_status ct_run_arithmetic(ct_machine *m, const ct_op *op, const ct_datum *x, ct_datum *result) {
  const ct_type *type = ct_result(op)->type, *from = ct_operand(op, 0)->type;
  if (passes_on(op, x, result)) return CT_OK;
  if (!ct_can_compute(type) || !ct_can_compute(from))
    return ct_trap(m, op, "this machine has no arithmetic for %s",
                   (ct_can_compute(type) ? from : type)->text);
  if (ct_ops[op->code].effects & CT_TRAPS) CT_TRY(check_division(m, op, x));
  *result = ct_poisoned(type);
  CT_EACH(i, op->operands) {
    if (x[i].poison) return CT_OK;
  }
  switch (ct_ops[op->code].form) {
    case CT_FORM_INT_BINARY: *result = run_int_binary(op, x); return CT_OK;
    case CT_FORM_COMPARE: *result = run_compare(op, x); return CT_OK;
    case CT_FORM_CAST: *result = run_cast(op, x[0]); return CT_OK;
    case CT_FORM_OFFSET:
      *result = int_datum(type, x[0].bits + (x[1].bits * (ct_bits)op->imm));
      return CT_OK;
    default: return run_real(m, op, x, result);
  }
}
