// statements.c: reads the body of a kernel, and decodes control flow.
// A guard becomes a branch round its instruction, and a call becomes a copy of the function.
#include "reader.h"

void refuse_statement(reader *r) { refuse(r, "unknown instruction %s", r->statement.text); }

bool take(reader *r, const char *part) {
  statement *s = &r->statement;
  for (unsigned i = 0; i < s->part_count; i++) {
    if (!equal(s->parts[i], part)) continue;
    memmove((void *)(s->parts + i), (void *)(s->parts + i + 1),
            (--s->part_count - i) * sizeof *s->parts);
    return true;
  }
  return false;
}

int take_any(reader *r, const char *const *parts) {
  for (int i = 0; parts[i]; i++)
    if (take(r, parts[i])) return i;
  return -1;
}

type take_type(reader *r, bool *is_packed) {
  statement *s = &r->statement;
  if (!s->part_count) refuse_statement(r);
  const char *name = s->parts[--s->part_count];
  size_t length = strlen(name);
  bool packed = length > 2 && equal(name + length - 2, "x2");
  type t = type_named(packed ? ct_copy_text(r->scratch, name, length - 2) : name);
  if (!t || (packed && (!is_packed || types[t].size != 2))) refuse_statement(r);
  if (is_packed) *is_packed = packed;
  return t;
}

const operand *operand_at(reader *r, unsigned index) {
  if (index >= r->statement.operand_count) refuse_statement(r);
  return &r->statement.operands[index];
}

void expect_operands(reader *r, unsigned count) {
  if (r->statement.operand_count != count) refuse_statement(r);
}

static void read_mnemonic(reader *r) {
  statement *s = &r->statement;
  s->text = next(r);
  s->part_count = s->operand_count = 0;
  char *copy = ct_copy_text(r->scratch, s->text, strlen(s->text));
  s->name = copy;
  for (char *dot = copy; (dot = strchr(dot, '.'));) {
    if (s->part_count == MAX_PARTS) refuse_statement(r);
    *dot++ = 0;
    s->parts[s->part_count++] = dot;
  }
}

static binding *read_name(reader *r, binding_kind kind) {
  const char *name = next(r);
  binding *b = look_up(r, name);
  if (b->kind != kind) refuse(r, "%s is no %s", name, kind == LABEL ? "label" : "function");
  return b;
}

static void emit_jump(reader *r, unsigned *target, const operand *guard) {
  slot condition = guard ? source_slot(r, *guard, TYPE_pred) : 0;
  instruction *in = emit(r, guard ? BRANCH : JUMP);
  in->target = target;
  in->a = condition;
}

static void read_switch(reader *r) {
  take(r, "idx");
  slot index = source_slot(r, read_operand(r), TYPE_u32);
  expect(r, ",");
  const binding *table = read_name(r, LABEL);
  instruction *in = emit(r, SWITCH);
  in->a = index;
  in->more = CT_NEW(r->module->arena, details);
  *in->more = (details){.targets = table->targets, .count = table->count};
}

typedef CT_VEC(binding *) binding_vec;

static void read_arguments(reader *r, binding_vec *arguments) {
  while (!consume(r, ")"))
    if (!consume(r, ",")) CT_PUSH(r->scratch, arguments, look_up(r, next(r)));
}

// The parameters of a function are other names for the caller's variables.
static void bind_parameters(reader *r, const binding_vec *arguments, size_t *used) {
  for (bool more = consume(r, "("); more && !consume(r, ")");) {
    if (consume(r, ",")) continue;
    expect(r, ".param");
    type element;
    variable v = read_variable(r, &element);
    if (*used == arguments->len) refuse(r, "a call has too few arguments");
    *declare(r, v.name, ADDRESS) = *arguments->items[(*used)++];
  }
}

static void read_call(reader *r) {
  enum { DEEPEST = 32 };
  binding_vec arguments = {0};
  if (consume(r, "(")) read_arguments(r, &arguments), expect(r, ",");
  const binding *callee = read_name(r, FUNCTION);
  if (consume(r, ",")) expect(r, "("), read_arguments(r, &arguments);
  if (++r->call_depth > DEEPEST) refuse(r, "unknown instruction: a recursive call");
  const token *resume = r->at;
  scope *caller = r->scope, parameters = {.outer = r->globals};
  unsigned *caller_return = r->return_to;
  r->at = callee->definition, r->scope = &parameters;
  r->return_to = CT_NEW(r->module->arena, unsigned);
  size_t used = 0;
  bind_parameters(r, &arguments, &used);
  next(r);
  bind_parameters(r, &arguments, &used);
  consume(r, ".noreturn");
  expect(r, "{");
  read_block(r);
  *r->return_to = (unsigned)r->kernel->code.len;
  r->at = resume, r->scope = caller, r->return_to = caller_return;
  r->call_depth--;
}

static bool read_control(reader *r) {
  const char *name = r->statement.name;
  if (equal(name, "brx")) take(r, "uni"), read_switch(r);
  else if (equal(name, "call")) take(r, "uni"), read_call(r);
  else if (equal(name, "ret") && r->return_to) emit_jump(r, r->return_to, NULL);
  else if (equal(name, "ret") || equal(name, "exit")) emit(r, EXIT);
  else if (equal(name, "trap")) emit(r, EFFECT)->effect = trap;
  else return false;
  return true;
}

static void read_operation(reader *r) {
  statement *s = &r->statement;
  for (bool more = !equal(r->at->text, ";"); more; more = consume(r, ",")) {
    if (s->operand_count == MAX_OPERANDS) refuse_statement(r);
    s->operands[s->operand_count++] = read_operand(r);
  }
  if (!decode_memory(r) && !decode_collective(r) && !decode_conversion(r)) decode_arithmetic(r);
}

static void read_statement(reader *r) {
  r->temporaries_used[0] = r->temporaries_used[1] = 0;
  bool is_guarded = consume(r, "@");
  operand guard = is_guarded ? read_operand(r) : literal(1);
  read_mnemonic(r);
  unsigned *after = NULL;
  if (equal(r->statement.name, "bra")) {
    take(r, "uni");
    emit_jump(r, &read_name(r, LABEL)->pc, is_guarded ? &guard : NULL);
  } else {
    if (is_guarded) {
      operand skips = APPLY(r, "not", TYPE_pred, guard);
      emit_jump(r, after = CT_NEW(r->module->arena, unsigned), &skips);
    }
    if (!read_control(r)) read_operation(r);
  }
  if (r->statement.part_count) refuse_statement(r);
  if (after) *after = (unsigned)r->kernel->code.len;
  expect(r, ";");
}

static bool is_label(const token *t) { return equal(t[1].text, ":"); }

static void read_targets(reader *r, binding *table) {
  CT_VEC(unsigned *) targets = {0};
  do CT_PUSH(r->module->arena, &targets, &read_name(r, LABEL)->pc);
  while (consume(r, ","));
  expect(r, ";");
  table->targets = targets.items;
  table->count = (unsigned)targets.len;
}

// Branches may come before the labels and the tables of labels that they name.
static void declare_labels(reader *r) {
  const token *start = r->at;
  for (int pass = 0; pass < 2; pass++, r->at = start) {
    while (!consume(r, "}")) {
      bool names_label = *r->at->text && is_label(r->at);
      const char *text = next(r);
      if (equal(text, "{")) skip_past(r, "{", "}");
      if (names_label && !pass) declare(r, text, LABEL);
      if (names_label && pass && next(r) && consume(r, ".branchtargets"))
        read_targets(r, look_up(r, text));
    }
  }
}

// After its opening brace.
void read_block(reader *r) {
  scope inner = {.outer = r->scope};
  r->scope = &inner;
  declare_labels(r);
  while (!consume(r, "}")) {
    if (consume(r, "{")) {
      read_block(r);
    } else if (is_label(r->at)) {
      read_name(r, LABEL)->pc = (unsigned)r->kernel->code.len;
      next(r);
      if (consume(r, ".branchtargets")) skip_past(r, "{", ";");
    } else if (!read_declaration(r)) {
      read_statement(r);
    }
  }
  r->scope = inner.outer;
}
