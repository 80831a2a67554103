// operands.c: reads operands, gives them slots, and emits operations on them.
#include <ctype.h>
#include <stdio.h>

#include "numbers.h"
#include "reader.h"

slot new_slot(reader *r, bool is_wide) {
  slot s = (slot)r->kernel->frame_size;
  r->kernel->frame_size += LANES * (is_wide ? sizeof(uint64_t) : sizeof(uint32_t));
  return s;
}

// It lasts until the next statement.
operand temporary(reader *r, bool is_wide) {
  if (r->temporaries_used[is_wide] == TEMPORARIES) refuse_statement(r);
  slot *s = &r->temporaries[is_wide][r->temporaries_used[is_wide]++];
  if (!*s) *s = new_slot(r, is_wide);
  return (operand){.kind = IN_REGISTER, .slot = *s, .is_wide = is_wide};
}

// A kernel gets the shared variables that it names.
static uint64_t shared_address(reader *r, binding *b) {
  kernel *k = r->kernel;
  if (b->is_dynamic) {
    k->shared.items[0].name = b->variable.name;
    return shared_start(0);
  }
  size_t *index = ct_map_get(&r->shared, (uintptr_t)b);
  if (!index) {
    *(index = CT_NEW(r->scratch, size_t)) = k->shared.len;
    ct_map_put(r->scratch, &r->shared, (uintptr_t)b, index);
    CT_PUSH(r->module->arena, &k->shared, b->variable);
    k->static_shared += b->variable.size;
  }
  return shared_start(*index);
}

static operand read_scalar(reader *r) {
  if (consume(r, "!")) return APPLY(r, "not", TYPE_pred, read_scalar(r));
  if (consume(r, "_")) return temporary(r, true);
  if (*r->at->text == '-' || isdigit((unsigned char)*r->at->text)) return read_literal(r);
  const char *name = next(r);
  binding *b = look_up(r, name);
  if (b->kind == REGISTER)
    return (operand){.kind = IN_REGISTER,
                     .slot = b->slot,
                     .is_wide = b->is_wide,
                     .is_predicate = b->is_predicate};
  if (b->kind != ADDRESS && b->kind != SHARED_VARIABLE) refuse(r, "%s is no value", name);
  uint64_t start = b->kind == ADDRESS ? b->variable.address : shared_address(r, b);
  return literal(start + (consume(r, "+") ? read_literal(r).bits : 0));
}

static operand read_list(reader *r, operand first, const char *separator) {
  enum { LONGEST = 8 };
  operand list = {.kind = LIST, .items = CT_NEW_ARRAY(r->scratch, operand, LONGEST), .count = 1};
  list.items[0] = first;
  while (list.count < LONGEST && consume(r, separator)) list.items[list.count++] = read_scalar(r);
  return list;
}

operand read_operand(reader *r) {
  if (consume(r, "{")) {
    operand list = read_list(r, read_scalar(r), ",");
    expect(r, "}");
    return list;
  }
  if (consume(r, "[")) {
    operand memory = {.kind = MEMORY, .items = CT_NEW(r->scratch, operand)};
    *memory.items = read_scalar(r);
    if (consume(r, "+") || *r->at->text == '-') memory.offset = (int64_t)read_literal(r).bits;
    expect(r, "]");
    return memory;
  }
  operand first = read_scalar(r);
  return equal(r->at->text, "|") ? read_list(r, first, "|") : first;
}

static slot constant_slot(reader *r, uint64_t bits, bool is_wide) {
  uintptr_t key = ct_hash_word(1, bits);
  const constant *known = ct_map_get(&r->constants[is_wide], key);
  if (known && known->bits == bits) return known->slot;
  constant *c = CT_NEW(r->scratch, constant);
  *c = (constant){new_slot(r, is_wide), is_wide, bits};
  ct_map_put(r->scratch, &r->constants[is_wide], key, c);
  CT_PUSH(r->module->arena, &r->kernel->constants, *c);
  return c->slot;
}

slot source_slot(reader *r, operand source, type t) {
  bool is_wide = types[t].size == 8;
  if (source.kind == LIST && source.count == 1) source = source.items[0];
  if (source.kind == LITERAL) {
    if (source.literal_type == TYPE_f64 && !is_wide)
      source.bits = put_f32((float)get_f64(source.bits));
    if (source.literal_type == TYPE_f32 && is_wide)
      source.bits = put_f64(get_f32((uint32_t)source.bits));
    return constant_slot(r, t == TYPE_pred ? source.bits != 0 : source.bits, is_wide);
  }
  if (source.kind != IN_REGISTER || (is_wide && !source.is_wide)) refuse_statement(r);
  return source.is_wide == is_wide ? source.slot : APPLY(r, "cvt_u32", TYPE_u64, source).slot;
}

slot result_slot(reader *r, operand result, type t) {
  if (result.kind != IN_REGISTER || result.slot < special_slot(SPECIAL_COUNT) ||
      (types[t].size == 8 && !result.is_wide))
    refuse_statement(r);
  return result.slot;
}

instruction *emit(reader *r, instruction_kind kind) {
  CT_PUSH(r->module->arena, &r->kernel->code, (instruction){.kind = kind, .line = r->line});
  return &r->kernel->code.items[r->kernel->code.len - 1];
}

const operation *operation_for(reader *r, const char *name, type t) {
  char full[80];
  (void)snprintf(full, sizeof full, "%s%s%s", name, t ? "_" : "", types[t].name);
  const operation *op = find_operation(full);
  if (!op) refuse_statement(r);
  return op;
}

operand apply_to(reader *r, const operand *into, const operation *op, const operand *sources) {
  slot slots[4] = {0};
  for (int i = 0; i < 4 && op->sources[i]; i++)
    slots[i] = source_slot(r, sources[i], op->sources[i]);
  bool is_wide = types[op->result].size == 8;
  operand result = into && into->is_wide == is_wide ? *into : temporary(r, is_wide);
  slot d = result_slot(r, result, op->result);
  instruction *in = emit(r, COMPUTE);
  in->compute = op->compute, in->is_wide = is_wide;
  in->d = d, in->a = slots[0], in->b = slots[1], in->c = slots[2], in->e = slots[3];
  if (into && into->is_wide != is_wide) assign(r, *into, result, op->result);
  return result;
}

static bool is_last_temporary(const reader *r, operand value) {
  const kernel *k = r->kernel;
  unsigned used = r->temporaries_used[value.is_wide];
  return value.kind == IN_REGISTER && used && k->code.len &&
         value.slot == r->temporaries[value.is_wide][used - 1] &&
         k->code.items[k->code.len - 1].d == value.slot;
}

void assign(reader *r, operand to, operand from, type t) {
  slot d = result_slot(r, to, t);
  bool is_wide = types[t].size == 8;
  if (to.is_wide && !is_wide) {
    const char *name = types[t].is_signed ? "cvt_s64_s32" : "cvt_u64_u32";
    apply_to(r, &to, operation_for(r, name, TYPE_none), (operand[4]){from});
  } else if (from.is_wide == is_wide && is_last_temporary(r, from)) {
    r->kernel->code.items[r->kernel->code.len - 1].d = d;
  } else {
    operand bits = {.kind = IN_REGISTER, .slot = source_slot(r, from, t), .is_wide = is_wide};
    apply_to(r, &to, operation_for(r, "mov", is_wide ? TYPE_u64 : TYPE_u32), (operand[4]){bits});
  }
}
