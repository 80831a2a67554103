// sums.c: follow a carried float forwards, through additions, branches and inner loops.
#include "analysis/sums.h"

#include "analysis/memory.h"

typedef struct {
  ct_arena *arena;
  ct_map partial_sums;
  bool starts_anew;  // on some path, another value takes the place of the sum
} slice;

static bool holds(const slice *s, const ct_value *v) {
  return ct_map_get(&s->partial_sums, (uintptr_t)v);
}

static void follow(void *context, ct_value *from, ct_value *to) {
  slice *s = context;
  if (holds(s, from)) ct_map_put(s->arena, &s->partial_sums, (uintptr_t)to, to);
  else s->starts_anew |= holds(s, to) && !ct_is(from, CT_OP_POISON);
}

static bool adds_to(const ct_op *op, size_t operand) {
  if (ct_ops[op->code].form == CT_FORM_TERNARY) return operand == 2;
  return op->code == CT_OP_ADDF || (op->code == CT_OP_SUBF && !operand);
}

static bool visit(slice *s, ct_op *op, ct_op_vec *additions) {
  if (op->regions[0] || op->code == CT_OP_SELECT) ct_each_move(op, follow, s);
  if (op->regions[0] || op->code == CT_OP_SELECT || (ct_own_effects(op) & CT_CONTROL)) return true;
  size_t uses = 0;
  CT_EACH(i, op->operands) {
    if (!holds(s, ct_operand(op, i))) continue;
    if (!adds_to(op, i) || uses++) return false;
    if (!holds(s, ct_result(op))) CT_PUSH(s->arena, additions, op);
    follow(s, ct_operand(op, i), ct_result(op));
  }
  return true;
}

bool ct_is_sum(ct_arena *arena, const ct_op *loop, size_t i, ct_op_vec *additions) {
  ct_value *arg = ct_carried_arg(loop, i);
  const ct_block *body = loop->regions[0];
  slice s = {.arena = arena};
  if (arg->type->kind != CT_FLOAT) return false;
  ct_map_put(arena, &s.partial_sums, (uintptr_t)arg, arg);
  for (size_t known = 0; known != s.partial_sums.len;) {
    known = s.partial_sums.len;
    s.starts_anew = false;  // only the last round knows all partial sums
    CT_EACH_NESTED(op, body) {
      if (!visit(&s, op, additions)) return false;
    }
  }
  CT_EACH(k, loop->results) {
    if (holds(&s, *ct_yielded(body, k)) != (k == i)) return false;
  }
  return !s.starts_anew;
}
