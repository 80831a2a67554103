// decode_conversion.c: cvt, cvta and isspacep.
// A conversion widens its source to 32 bits or more, converts between such types, and narrows.
#include <fenv.h>

#include "reader.h"

typedef struct {
  int rounding;
  const char *to_integer;  // the row that rounds to a whole number, or null
  bool flushes, saturates, rectifies, ties_away;
} manner;

static type widened(type t) {
  if (types[t].size >= 4) return t;
  return types[t].is_float ? TYPE_f32 : types[t].is_signed ? TYPE_s32 : TYPE_u32;
}

static operand step(reader *r, type to, type from, operand value) {
  if (to == from) return value;
  return APPLY(r, ct_format(r->scratch, "cvt_%s", types[to].name), from, value);
}

// To the range of `to`, where that is narrower.
static operand clamp(reader *r, type to, type from, operand value) {
  unsigned bits = (8 * types[to].size) - types[to].is_signed;
  unsigned from_bits = (8 * types[from].size) - types[from].is_signed;
  if (bits < from_bits) value = APPLY(r, "min", from, value, literal((UINT64_C(1) << bits) - 1));
  if (!types[from].is_signed || (types[to].is_signed && bits >= from_bits)) return value;
  return APPLY(r, "max", from, value, literal(types[to].is_signed ? -(UINT64_C(1) << bits) : 0));
}

static operand to_integer(reader *r, type to, type from, operand value, manner m) {
  if (types[from].is_float) {
    if (!m.to_integer) refuse_statement(r);
    value = step(r, widened(to), from, value);
    from = widened(to);
    m.saturates = true;
  }
  if (m.saturates) value = clamp(r, to, from, value);
  if (types[to].size < 8) return step(r, widened(to), to, value);
  if (types[from].size == 8) return value;
  return step(r, types[from].is_signed ? TYPE_s64 : TYPE_u64, from, value);
}

static operand to_float(reader *r, type to, type from, operand value, manner m) {
  if (to == TYPE_tf32) {
    const char *name = m.ties_away                   ? "rna_tf32"
                       : m.rounding == FE_TOWARDZERO ? "rz_tf32"
                                                     : "rn_tf32";
    return APPLY(r, name, TYPE_u32, value);
  }
  if (types[to].size == 2 && from != TYPE_f32) {
    value = APPLY(r, "odd", TYPE_f64, step(r, TYPE_f64, from, value));
    from = TYPE_f32;
  }
  if (to == TYPE_bf16 && m.rounding != FE_TONEAREST) {
    if (m.rounding != FE_TOWARDZERO) refuse_statement(r);
    value = APPLY(r, "rz_bf16", TYPE_none, value);
  } else if (to != from) {
    value = step(r, to, from, value);
    round_last(r, m.rounding);
  }
  if (m.flushes && to == TYPE_f32) value = APPLY(r, "ftz", to, value);
  if (m.saturates) value = APPLY(r, "sat", to, value);
  return m.rectifies ? APPLY(r, "relu", to, value) : value;
}

static operand convert(reader *r, type to, type from, operand value, manner m) {
  if (m.flushes && from == TYPE_f32) value = APPLY(r, "ftz", from, value);
  value = step(r, widened(from), from, value);
  from = widened(from);
  if (m.to_integer) value = APPLY(r, m.to_integer, from, value);
  return types[to].is_float ? to_float(r, to, from, value, m) : to_integer(r, to, from, value, m);
}

static void decode_cvt(reader *r) {
  static const char *const whole[] = {"rni", "rzi", "rmi", "rpi", NULL};
  bool is_packed;
  type from = take_type(r, NULL), to = take_type(r, &is_packed);
  int integer_rounding = take_any(r, whole);
  manner m = {.to_integer = integer_rounding < 0 ? NULL : whole[integer_rounding]};
  m.rounding = take_rounding(r);
  m.flushes = take(r, "ftz"), m.saturates = take(r, "sat"), m.rectifies = take(r, "relu");
  m.ties_away = to == TYPE_tf32 && take(r, "rna");
  expect_operands(r, is_packed ? 3 : 2);
  operand result = convert(r, to, from, *operand_at(r, 1), m);
  if (is_packed)
    result = APPLY(r, "join", TYPE_u16, convert(r, to, from, *operand_at(r, 2), m), result);
  assign(r, *operand_at(r, 0), result, is_packed ? TYPE_u32 : to);
}

// Where a space starts among generic addresses. The addresses of the others are generic already.
static uint64_t take_window(reader *r) {
  if (take(r, "shared") || take(r, "shared::cta")) return window_start(SHARED_WINDOW);
  if (take(r, "local")) return window_start(LOCAL_WINDOW);
  if (take_any(r, (const char *[]){"global", "const", "param", NULL}) < 0) refuse_statement(r);
  return 0;
}

static void decode_cvta(reader *r) {
  const char *name = take(r, "to") ? "sub" : "add";
  uint64_t start = take_window(r);
  if (take_type(r, NULL) != TYPE_u64) refuse_statement(r);
  assign(r, *operand_at(r, 0), APPLY(r, name, TYPE_u64, *operand_at(r, 1), literal(start)),
         TYPE_u64);
}

static void decode_isspacep(reader *r) {
  bool is_global = take(r, "global");
  uint64_t start = is_global ? window_start(FIRST_ALLOCATION) : take_window(r);
  if (!start) refuse_statement(r);
  operand offset = APPLY(r, "sub", TYPE_u64, *operand_at(r, 1), literal(start));
  operand size = literal((uint64_t)(is_global ? MAX_WINDOWS : 1) << WINDOW_BITS);
  assign(r, *operand_at(r, 0), APPLY(r, "setp_lt", TYPE_u64, offset, size), TYPE_pred);
}

bool decode_conversion(reader *r) {
  const char *name = r->statement.name;
  if (equal(name, "cvt")) decode_cvt(r);
  else if (equal(name, "cvta")) decode_cvta(r);
  else if (equal(name, "isspacep")) decode_isspacep(r);
  else return false;
  return true;
}
