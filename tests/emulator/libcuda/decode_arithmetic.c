// decode_arithmetic.c: turns the instructions that compute in each lane into rows of
// operations.inc.
#include <fenv.h>

#include "reader.h"

int take_rounding(reader *r) {
  static const int modes[] = {FE_TONEAREST, FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  return modes[1 + take_any(r, (const char *[]){"rn", "rz", "rm", "rp", NULL})];
}

void round_last(reader *r, int mode) {
  if (mode == FE_TONEAREST) return;
  instruction *last = &r->kernel->code.items[r->kernel->code.len - 1];
  last->kind = ROUNDED;
  last->more = CT_NEW(r->module->arena, details);
  last->more->variant = (unsigned)mode;
}

typedef struct {
  const operation *op;
  int rounding;
  bool flushes, saturates, rectifies;
} formula;

// The row that the rest of the mnemonic names.
static const operation *take_operation(reader *r, const char *name, type t) {
  statement *s = &r->statement;
  for (unsigned i = 0; i < s->part_count; i++)
    name = ct_format(r->scratch, "%s_%s", name, s->parts[i]);
  s->part_count = 0;
  return operation_for(r, name, t);
}

static formula take_formula(reader *r, const char *name, type t) {
  formula f = {.rounding = FE_TONEAREST};
  if (types[t].is_float) {
    f.rounding = take_rounding(r);
    f.flushes = take(r, "ftz"), f.saturates = take(r, "sat"), f.rectifies = take(r, "relu");
    take_any(r, (const char *[]){"approx", "full", NULL});
    if (equal(name, "mad")) name = "fma";
    if (types[t].size == 2 && f.rounding != FE_TONEAREST) refuse_statement(r);
  }
  f.op = take_operation(r, name, t);
  return f;
}

static unsigned source_count(const operation *op) {
  unsigned count = 0;
  while (count < 4 && op->sources[count]) count++;
  return count;
}

// Of one half of packed sources, if `shift` is 16.
static operand evaluate(reader *r, formula f, unsigned shift) {
  operand sources[4] = {0};
  for (unsigned i = 0; i < source_count(f.op); i++) {
    type t = f.op->sources[i];
    sources[i] = *operand_at(r, 1 + i);
    if (shift) sources[i] = APPLY(r, "shr", TYPE_u32, sources[i], literal(shift));
    if (f.flushes) sources[i] = APPLY(r, "ftz", t, sources[i]);
  }
  operand result = apply_to(r, NULL, f.op, sources);
  round_last(r, f.rounding);
  type t = f.op->result;
  if (f.flushes && types[t].is_float) result = APPLY(r, "ftz", t, result);
  if (f.saturates) result = APPLY(r, "sat", t, result);
  return f.rectifies ? APPLY(r, "relu", t, result) : result;
}

static void decode_plain(reader *r) {
  bool is_packed;
  type t = take_type(r, &is_packed);
  formula f = take_formula(r, r->statement.name, t);
  expect_operands(r, 1 + source_count(f.op));
  operand result = evaluate(r, f, 0);
  if (is_packed) {
    operand high = evaluate(r, f, 16);
    result = APPLY(r, "join", TYPE_u16, result, high);
  }
  assign(r, *operand_at(r, 0), result, is_packed ? TYPE_u32 : f.op->result);
}

// The comparison, and in `second` its opposite, or that of the high halves.
static operand compare(reader *r, type t, bool is_packed, operand *second) {
  static const char *const combiners[] = {"and", "or", "xor", NULL};
  static const char *const unsigned_names[] = {"setp_lt", "setp_le", "setp_gt", "setp_ge"};
  int combiner = take_any(r, combiners);
  int renamed = take_any(r, (const char *[]){"lo", "ls", "hi", "hs", NULL});
  formula f = take_formula(r, renamed < 0 ? "setp" : unsigned_names[renamed], t);
  expect_operands(r, combiner < 0 ? 3 : 4);
  operand first = evaluate(r, f, 0);
  if (second) *second = is_packed ? evaluate(r, f, 16) : APPLY(r, "not", TYPE_pred, first);
  if (combiner < 0) return first;
  if (second) *second = APPLY(r, combiners[combiner], TYPE_pred, *second, *operand_at(r, 3));
  return APPLY(r, combiners[combiner], TYPE_pred, first, *operand_at(r, 3));
}

static void decode_setp(reader *r) {
  bool is_packed;
  type t = take_type(r, &is_packed);
  operand to = *operand_at(r, 0), second;
  bool is_pair = to.kind == LIST && to.count == 2;
  operand first = compare(r, t, is_packed, is_pair ? &second : NULL);
  assign(r, is_pair ? to.items[0] : to, first, TYPE_pred);
  if (is_pair) assign(r, to.items[1], second, TYPE_pred);
}

static void decode_set(reader *r) {
  type from = take_type(r, NULL), to = take_type(r, NULL);
  uint32_t truth = to == TYPE_f32    ? 0x3f800000
                   : to == TYPE_f16  ? 0x3c00
                   : to == TYPE_bf16 ? 0x3f80
                                     : UINT32_MAX;
  operand holds = compare(r, from, false, NULL);
  assign(r, *operand_at(r, 0), APPLY(r, "selp", TYPE_u32, literal(truth), literal(0), holds), to);
}

static type bits_of(type t) { return types[t].size == 8 ? TYPE_u64 : TYPE_u32; }

static operand as_bits(reader *r, operand value, type t) {
  return (operand){
      .kind = IN_REGISTER, .slot = source_slot(r, value, t), .is_wide = types[t].size == 8};
}

static void decode_selp(reader *r) {
  type t = take_type(r, NULL);
  expect_operands(r, 4);
  operand yes = as_bits(r, *operand_at(r, 1), t), no = as_bits(r, *operand_at(r, 2), t);
  assign(r, *operand_at(r, 0), APPLY(r, "selp", bits_of(t), yes, no, *operand_at(r, 3)), t);
}

static operand packed(reader *r, const operand *items, unsigned count, unsigned bits) {
  if (count == 1) return items[0];
  operand low = packed(r, items, count / 2, bits / 2);
  operand high = packed(r, items + (count / 2), count / 2, bits / 2);
  return APPLY(r, "join", bits == 64 ? TYPE_u32 : bits == 32 ? TYPE_u16 : TYPE_u8, low, high);
}

static void unpack(reader *r, const operand *items, unsigned count, unsigned bits, operand whole) {
  if (count == 1) {
    assign(r, items[0], whole, bits == 64 ? TYPE_u64 : TYPE_u32);
    return;
  }
  unpack(r, items + (count / 2), count / 2, bits / 2,
         bits == 64 ? APPLY(r, "high", TYPE_u64, whole)
                    : APPLY(r, "shr", TYPE_u32, whole, literal(bits / 2)));
  unpack(r, items, count / 2, bits / 2, whole);
}

static void decode_mov(reader *r) {
  type t = take_type(r, NULL);
  expect_operands(r, 2);
  operand to = *operand_at(r, 0), from = *operand_at(r, 1);
  unsigned bits = 8 * types[t].size, count = to.kind == LIST ? to.count : from.count;
  if (count & (count - 1)) refuse_statement(r);
  if (from.kind == LIST) from = packed(r, from.items, from.count, bits);
  if (to.kind == LIST) unpack(r, to.items, to.count, bits, from);
  else assign(r, to, from, t);
}

// add.cc, addc, sub.cc, subc, mad.cc and madc. The carry is kept in 64 bits.
static void decode_carry(reader *r, bool takes_carry) {
  const char *name = r->statement.name;
  bool gives_carry = take(r, "cc"), subtracts = *name == 's', multiplies = *name == 'm';
  type declared = take_type(r, NULL), t = bits_of(declared);
  expect_operands(r, multiplies ? 4 : 3);
  operand a = *operand_at(r, 1), b = *operand_at(r, 2);
  if (multiplies) {
    a = apply_to(r, NULL, take_operation(r, "mul", declared), (operand[4]){a, b});
    b = *operand_at(r, 3);
  }
  operand carry = {.kind = IN_REGISTER, .slot = r->carry, .is_wide = true};
  operand in = takes_carry ? carry : literal(0);
  operand partial = APPLY(r, subtracts ? "sub" : "add", t, a, b);
  operand result = APPLY(r, subtracts ? "sub" : "add", t, partial, in);
  if (gives_carry)
    assign(r, carry, APPLY(r, subtracts ? "carry_sub" : "carry_add", t, a, b, in), t);
  assign(r, *operand_at(r, 0), result, t);
}

static bool has_part(const statement *s, const char *part) {
  for (unsigned i = 0; i < s->part_count; i++)
    if (equal(s->parts[i], part)) return true;
  return false;
}

void decode_arithmetic(reader *r) {
  const char *name = r->statement.name;
  if (equal(name, "mov")) decode_mov(r);
  else if (equal(name, "setp")) decode_setp(r);
  else if (equal(name, "set")) decode_set(r);
  else if (equal(name, "selp")) decode_selp(r);
  else if (equal(name, "addc") || equal(name, "subc") || equal(name, "madc")) decode_carry(r, true);
  else if (has_part(&r->statement, "cc")) decode_carry(r, false);
  else decode_plain(r);
}
