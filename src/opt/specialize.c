// specialize.c: give a request its own copy of the code that it reaches. Takes structured IR.
// A callee is inlined where it is small or called once, so that each of its uses gets its own
// activity, and the planner sees across the call. Any other callee gets one copy.
#include <string.h>

#include "base/text.h"
#include "ir/parallel.h"
#include "opt/opt.h"

enum { SMALL = 400, MOST_GUESSED = 4 * SMALL, HUGE_SIZE = 1 << 28 };

typedef struct {
  size_t calls, size;  // the size is that with its callees inlined
  bool is_open, is_recursive;
  ct_func *copy;
} callee;

typedef struct {
  ct_arena *arena;
  ct_map callees;
  ct_symbol_vec copies;
  bool is_reverse;
} specializer;

// A function that has a rule only for the other mode is taken by its body.
static bool is_followed(const specializer *s, const ct_op *op) {
  if (op->code != CT_OP_CALL || !op->symbol->body || ct_is_dead_end(op->block)) return false;
  return !(s->is_reverse ? op->symbol->rule.reverse : op->symbol->rule.forward);
}

static callee *survey(specializer *s, const ct_func *func) {
  callee *c = ct_map_get(&s->callees, (uintptr_t)func);
  if (c) {
    c->is_recursive |= c->is_open;
    c->calls++;
    return c;
  }
  c = CT_NEW(s->arena, callee);
  *c = (callee){.calls = 1, .is_open = true};
  ct_map_put(s->arena, &s->callees, (uintptr_t)func, c);
  CT_EACH_NESTED(op, func->body) {
    const callee *inner = is_followed(s, op) ? survey(s, op->symbol) : NULL;
    c->size += inner && !inner->is_recursive ? inner->size : 1;
    int64_t bytes;
    if (op->code == CT_OP_ALLOCA && ct_int_value(ct_size_of(op), &bytes))
      c->size += (size_t)bytes / (CT_LARGE_LOCAL / SMALL);  // each inlined copy has its own
    if (c->size > HUGE_SIZE) c->size = HUGE_SIZE;
  }
  c->is_open = false;
  return c;
}

ct_func *ct_clone_function(ct_arena *arena, const ct_func *func) {
  ct_func *copy = ct_clone_declaration(func, func->name);
  ct_builder b = {.block = ct_add_body(copy)};
  ct_mapping values = {.arena = arena};
  CT_EACH(i, b.block->args)
    ct_map_value(&values, func->body->args.items[i], b.block->args.items[i]);
  CT_EACH_OP(op, func->body) ct_clone(&b, op, &values);
  return copy;
}

static ct_func *copy_of(specializer *s, ct_func *func) {
  callee *c = ct_map_get(&s->callees, (uintptr_t)func);
  if (c && c->copy) return c->copy;
  ct_func *copy = ct_clone_function(s->arena, func);
  copy->rule.forward = copy->rule.augmented = copy->rule.reverse = NULL;
  CT_PUSH(s->arena, &s->copies, copy);
  if (c) c->copy = copy;
  return copy;
}

// Features are listed as in "+avx,+fma,-sse4a".
static bool has_features(const ct_func *caller, const ct_func *callee) {
  for (const char *f = callee->features; caller->features && f && (f = strchr(f, '+')); f++) {
    size_t length = strcspn(f, ",");
    const char *own = caller->features;
    while (own && (strcspn(own, ",") != length || strncmp(own, f, length) != 0))
      own = strchr(own + 1, '+');
    if (!own) return false;
  }
  return true;
}

// The table of tracked memory is tracked itself when it is differentiated, so each inlined copy
// would multiply with every further order of derivative. What a call through a pointer only might
// reach is repeated at every such call, so its copies have a limit.
static bool should_inline(const specializer *s, const ct_op *call) {
  if (ct_has_prefix(call->symbol->name, "cotan_table_")) return false;
  if (!has_features(call->block->func, call->symbol)) return false;
  const callee *c = ct_map_get(&s->callees, (uintptr_t)call->symbol);
  if ((call->flags & CT_SPECULATIVE) && c->calls > 1 && c->calls * c->size > MOST_GUESSED)
    return false;
  return !c->is_recursive && (c->calls == 1 || c->size <= SMALL) && !(call->flags & CT_CATCHES) &&
         !ct_is_dead_end(call->symbol->body);
}

// An inlined callee may return the result of a call that was inlined in its turn.
static ct_value *resolved(const ct_mapping *replaced, ct_value *value) {
  while (ct_mapped(replaced, value) != value) value = ct_mapped(replaced, value);
  return value;
}

static void expand(specializer *s, ct_func *func) {
  ct_mapping replaced = {.arena = s->arena};
  CT_EACH_NESTED(op, func->body) {
    CT_EACH(i, op->operands) op->operands.items[i] = resolved(&replaced, ct_operand(op, i));
    // The iterations of a derivative meet in shadows, where only a GPU's additions are atomic.
    if (!func->module->options.gpu.chip) op->flags &= ~(unsigned)CT_THREADED;
    if (!is_followed(s, op)) continue;
    if (should_inline(s, op)) ct_inline_call(op, op->next, &replaced);
    else op->symbol = copy_of(s, op->symbol);
  }
}

ct_symbol_vec ct_specialize(ct_arena *arena, ct_func *root, bool is_reverse) {
  specializer s = {.arena = arena, .is_reverse = is_reverse};
  copy_of(&s, root);  // ahead of the survey, so that a recursive call gets another copy
  survey(&s, root);
  CT_EACH(i, s.copies) expand(&s, s.copies.items[i]);
  return s.copies;
}
