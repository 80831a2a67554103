// alike.c: code is spelled out as words, which number its values and groups in order of appearance.
// Locations do not count.
#include "ir/alike.h"

#include <string.h>

typedef struct {
  ct_arena *arena;
  CT_VEC(uint64_t) words;
  ct_map numbers;  // of values, and of groups
  void *subject;
} spelling;

static void say(spelling *s, uint64_t word) { CT_PUSH(s->arena, &s->words, word); }
static void say_text(spelling *s, const char *text) { say(s, text ? ct_hash_text(text) : 0); }

static uint64_t number_of(spelling *s, uintptr_t key) {
  uint64_t *number = ct_map_get(&s->numbers, key);
  if (number) return *number;
  ct_map_put(s->arena, &s->numbers, key, number = CT_NEW(s->arena, uint64_t));
  return *number = s->numbers.len;
}

static void say_definitions(spelling *s, const ct_value_vec *values) {
  say(s, values->len);
  CT_EACH(i, *values) {
    say_text(s, values->items[i]->type->text);
    number_of(s, (uintptr_t)values->items[i]);
  }
}

static void say_block(spelling *s, const ct_block *block);

static void say_op(spelling *s, const ct_op *op) {
  say(s, op->code | (uint64_t)op->flags << 32);
  say(s, op->align | (uint64_t)op->operands.len << 32);
  say(s, (uint64_t)op->imm);
  say(s, (uint64_t)op->bits);
  say(s, (uint64_t)(op->bits >> 64));
  say(s, op->group ? number_of(s, (2 * (uintptr_t)op->group) + 1) : 0);
  say(s, (uintptr_t)op->origin ^ (uintptr_t)op->request);
  say_text(s, op->symbol ? op->symbol->name : NULL);
  say_text(s, op->text);
  // A failure's message has its place in it.
  if (op->code == CT_OP_FAIL) say(s, (uintptr_t)op->loc);
  CT_EACH(i, op->operands) {
    const uint64_t *number = ct_map_get(&s->numbers, (uintptr_t)ct_operand(op, i));
    say(s, number ? *number << 32 : ct_operand(op, i)->id);
  }
  CT_EACH_BLOCK(inner, op) say_block(s, inner);
  say_definitions(s, &op->results);
}

static void say_block(spelling *s, const ct_block *block) {
  say_definitions(s, &block->args);
  CT_EACH_OP(op, block) say_op(s, op);
  say(s, UINT64_MAX);
}

static void *first_like(ct_alike *t, spelling *s) {
  uintptr_t key = 1;
  CT_EACH(i, s->words) key = ct_hash_word(key, s->words.items[i]);
  for (const spelling *seen; (seen = ct_map_get(&t->seen, key)); key = ct_hash_word(key, 1))
    if (seen->words.len == s->words.len &&
        !memcmp(seen->words.items, s->words.items, s->words.len * sizeof *s->words.items))
      return seen->subject;
  ct_map_put(t->arena, &t->seen, key, s);
  t->hash = ct_hash_word(t->hash, key);
  return s->subject;
}

static spelling *start_spelling(const ct_alike *t, void *subject) {
  spelling *s = CT_NEW(t->arena, spelling);
  *s = (spelling){.arena = t->arena, .subject = subject};
  return s;
}

ct_op *ct_first_op_like(ct_alike *t, ct_op *op) {
  spelling *s = start_spelling(t, op);
  say_op(s, op);
  return first_like(t, s);
}

ct_func *ct_first_function_like(ct_alike *t, ct_func *func) {
  spelling *s = start_spelling(t, func);
  say(s, func->restricted);
  say(s, (uintptr_t)func->like);
  say_block(s, func->body);
  return first_like(t, s);
}
