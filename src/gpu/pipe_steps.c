// pipe_steps.c: the body of a loop as steps, and their places in a round.
#include "gpu/pipe_plan.h"

static void add_inputs(ct_plan *p, ct_step *step, const ct_op *op) {
  CT_EACH(i, op->operands) {
    if (ct_block_of(ct_operand(op, i)) == p->loop->regions[0])
      CT_PUSH(p->arena, &step->inputs, ct_operand(op, i));
  }
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) add_inputs(p, step, nested);
  }
}

ct_step *ct_source(const ct_plan *p, const ct_value *value, unsigned *distance) {
  const ct_block *body = p->loop->regions[0];
  for (*distance = 0; !value->op && value->owner == body; ++*distance) {
    if (!value->index || *distance > body->args.len) return NULL;
    value = *ct_yielded(body, value->index - 1);
  }
  ct_step *step = value->op ? ct_map_get(&p->step_of, (uintptr_t)value->op) : NULL;
  return step && !step->floats ? step : NULL;
}

// A floating op also runs for iterations past the end.
static bool may_float(const ct_op *op) {
  int64_t divisor;
  if (op->placement.is_given || op->regions[0] || op->code == CT_OP_PIN) return false;
  if (ct_ops[op->code].form == CT_FORM_INT_BINARY && ct_own_effects(op) == CT_TRAPS)
    return ct_int_value(ct_operand(op, 1), &divisor) && divisor != 0 && divisor != -1;
  return !ct_own_effects(op);
}

// With nothing that could stop the program first, the first iteration proves such a divisor.
static bool divides_safely(const ct_plan *p, const ct_op *op) {
  if (op->placement.is_given || (op->code != CT_OP_DIVUI && op->code != CT_OP_REMUI) ||
      ct_is_inside(p->loop, ct_operand(op, 1)))
    return false;
  return !ct_holds(p->loop, CT_OP_FAIL) && !ct_holds(p->loop, CT_OP_CALL);
}

static void find_floating(ct_plan *p) {
  for (bool changed = true; changed;) {
    changed = false;
    CT_EACH(i, p->steps) {
      ct_step *step = &p->steps.items[i];
      unsigned distance;
      for (size_t k = 0; step->floats && k < step->inputs.len; k++) {
        step->floats = !ct_source(p, step->inputs.items[k], &distance);
        changed |= !step->floats;
      }
    }
  }
}

// The wait that ends the copies of `step` within their own iteration, or null.
static const ct_step *find_wait(const ct_plan *p, const ct_step *step) {
  int64_t commits = 0;
  for (const ct_step *s = step; s < p->steps.items + p->steps.len; s++) {
    commits += s->op->code == CT_OP_COMMIT;
    if (s->op->code == CT_OP_WAIT && commits && commits > s->op->imm) return s;
  }
  return NULL;
}

static const char *add_step(ct_plan *p, ct_op *op) {
  static const ct_opcode synchronizing[] = {CT_OP_BARRIER, CT_OP_COMMIT, CT_OP_WAIT};
  ct_step step = {.op = op, .index = p->steps.len, .barriers_before = p->barriers};
  for (size_t i = 0; i < CT_COUNT(synchronizing); i++)
    if (op->code != synchronizing[i] && ct_holds(op, synchronizing[i]))
      return ct_format(p->arena, "%s holds a %s", ct_step_name(p, &step),
                       ct_ops[synchronizing[i]].text);
  step.floats = may_float(op) || divides_safely(p, op);
  step.has_copies = ct_holds(op, CT_OP_ASYNC_COPY);
  add_inputs(p, &step, op);
  ct_add_accesses(p, op, &step.accesses);
  p->barriers += op->code == CT_OP_BARRIER;
  CT_PUSH(p->arena, &p->steps, step);
  return NULL;
}

const char *ct_list_steps(ct_plan *p) {
  const ct_block *body = p->loop->regions[0];
  for (ct_op *op = body->first; op != body->last; op = op->next) {
    const char *fault = add_step(p, op);
    if (fault) return fault;
  }
  CT_EACH(i, p->steps) {
    ct_step *step = &p->steps.items[i];
    ct_map_put(p->arena, &p->step_of, (uintptr_t)step->op, step);
    step->wait = step->has_copies ? find_wait(p, step) : NULL;
    if (step->has_copies && !step->wait)
      return ct_format(p->arena, "%s is still in flight when its iteration ends",
                       ct_step_name(p, step));
  }
  find_floating(p);
  return NULL;
}

void ct_place(ct_plan *p, ct_step *step, unsigned stage) {
  const ct_step *last = p->round.len ? p->round.items[p->round.len - 1] : NULL;
  step->stage = stage;
  step->position = p->round.len;
  step->gap = last ? last->gap + (last->op->code == CT_OP_BARRIER) : 0;
  if (!last || stage > p->last_stage) p->last_stage = stage;
  CT_PUSH(p->arena, &p->round, step);
}

// A step without a place goes with the next that has one, or else with the last.
void ct_place_as_given(ct_plan *p) {
  ct_placement *places = CT_NEW_ARRAY(p->arena, ct_placement, p->steps.len), next = {0};
  CT_EACH(i, p->steps) {
    if (p->steps.items[i].op->placement.is_given) next = p->steps.items[i].op->placement;
  }
  for (size_t i = p->steps.len; i--;) {
    if (p->steps.items[i].op->placement.is_given) next = p->steps.items[i].op->placement;
    places[i] = next;
  }
  for (int64_t order = 0, following; order <= UINT32_MAX; order = following) {
    following = INT64_MAX;
    CT_EACH(i, p->steps) {
      if (p->steps.items[i].floats) continue;
      if (places[i].order == order) ct_place(p, &p->steps.items[i], places[i].stage);
      if (places[i].order > order && places[i].order < following) following = places[i].order;
    }
  }
}

const char *ct_step_name(const ct_plan *p, const ct_step *step) {
  const ct_op *op = step->op;
  if (!op->loc || !op->loc->line) return ct_ops[op->code].text;
  return ct_format(p->arena, "%s at line %u", ct_ops[op->code].text, op->loc->line);
}
