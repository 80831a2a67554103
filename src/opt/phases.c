// phases.c: split a team's loop at its barriers.
//
// All members meet the same barriers, so the loops and branches round those move outside, where one
// thread runs them. Each stretch of code between them becomes a *phase*: a loop over the team. A
// value that is the same for all members stays outside too. Any other that outlives its phase is
// computed again, or kept in a *cell*: an array with an element for each member.
#include "opt/phases.h"

#include "analysis/memory.h"

enum { DEEPEST_COPY = 16 };

typedef struct {
  ct_arena *arena;
  ct_op *team;
  ct_value *member;
  ct_map varying, outer, phases;  // sets of values, of ops, and of ops
  ct_map cells;                   // by value
  ct_mapping replaced;
  ct_op_vec loops;  // the phases
} splitter;

static bool has(const ct_map *set, const void *key) { return ct_map_get(set, (uintptr_t)key); }
static void add(splitter *s, ct_map *set, const void *key) {
  ct_map_put(s->arena, set, (uintptr_t)key, s);
}

bool ct_holds_barrier(const ct_op *op) {
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_LIVE(nested, inner) {
      if (ct_is_barrier(nested)) return true;
    }
  }
  return false;
}

static bool is_common(const splitter *s, const ct_op *op) {
  return ct_ops[op->code].form <= CT_FORM_OFFSET && !ct_own_effects(op) &&
         !ct_uses_any(op, &s->varying);
}

static void vary_with(void *context, ct_value *from, ct_value *to) {
  splitter *s = context;
  if (has(&s->varying, from)) add(s, &s->varying, to);
}

static void find_varying(splitter *s, const ct_block *block) {
  CT_EACH_OP(op, block) {
    if (ct_holds_barrier(op)) {
      CT_EACH_BLOCK(inner, op) find_varying(s, inner);
      ct_each_move(op, vary_with, s);
    } else if (!ct_is_barrier(op) && !is_common(s, op)) {
      CT_EACH(i, op->results) add(s, &s->varying, op->results.items[i]);
    }
  }
}

static ct_value *new_array(splitter *s, ct_op *before, int64_t each, unsigned align) {
  ct_builder b = ct_builder_before(before);
  ct_op *previous = before->prev;
  ct_value *bytes = ct_binary_nsw(&b, CT_OP_MULI, ct_operand(s->team, 1), ct_index(&b, each));
  ct_value *array = ct_allocate_for_block(&b, bytes, align);
  for (ct_op *op = before->prev; op != previous; op = op->prev) add(s, &s->outer, op);
  add(s, &s->outer, before->block->last->prev);
  return array;
}

static const ct_type *stored_type(const ct_type *type) { return type == &ct_i1 ? &ct_i8 : type; }

static ct_value *new_cell(splitter *s, const ct_type *type) {
  return new_array(s, s->team->regions[0]->first, ct_stride(stored_type(type)), 0);
}

static void put(ct_op *before, ct_value *cell, ct_value *member, ct_value *v) {
  ct_builder b = ct_builder_before(before);
  if (ct_is(v, CT_OP_POISON)) return;
  if (v->type == &ct_i1) v = ct_resize(&b, v, &ct_i8, false);
  ct_store(&b, v, ct_element(&b, cell, member, ct_stride(v->type)), 0);
}

static ct_value *get(ct_builder *b, ct_value *cell, ct_value *member, const ct_type *type) {
  const ct_type *stored = stored_type(type);
  ct_value *v = ct_load(b, stored, ct_element(b, cell, member, ct_stride(stored)), 0);
  return stored == type ? v : ct_compare(b, CT_NE, v, ct_zero(b, stored));
}

static void reload(splitter *s, ct_op *before, ct_value *cell, const ct_value *v) {
  ct_builder b = ct_builder_before(before);
  ct_value *loaded = get(&b, cell, s->member, v->type);
  ct_map_value(&s->replaced, v, loaded);
  add(s, &s->varying, loaded);
}

// Hands result `i` of a loop or a branch on through a cell.
static void demote(splitter *s, ct_op *holder, size_t i) {
  ct_value *result = holder->results.items[i], *cell = new_cell(s, result->type);
  ct_builder ahead = ct_builder_before(holder);
  ct_value *nothing = ct_poison(&ahead, result->type);
  if (ct_is_loop(holder)) {
    put(holder, cell, s->member, *ct_carried_init(holder, i));
    *ct_carried_init(holder, i) = nothing;
    reload(s, holder->regions[0]->first, cell, ct_carried_arg(holder, i));
  }
  CT_EACH_BLOCK(inner, holder) {
    if (ct_is_dead_end(inner)) continue;
    put(inner->last, cell, s->member, *ct_yielded(inner, i));
    *ct_yielded(inner, i) = nothing;
  }
  reload(s, holder->next, cell, result);
}

static void mark_outer_since(splitter *s, const ct_op *start, const ct_op *end) {
  for (const ct_op *op = start->next; op != end; op = op->next) add(s, &s->outer, op);
}

// The first member's `v`, outside the phases.
static ct_value *broadcast(splitter *s, ct_op *before, ct_value *v, bool must_agree) {
  ct_value *cell = new_cell(s, v->type), *member;
  put(before, cell, s->member, v);
  ct_builder b = ct_builder_before(before);
  ct_call_runtime(&b, CT_TEAM_BARRIER, NULL, 0, NULL);
  const ct_op *barrier = before->prev;
  ct_value *first = get(&b, cell, ct_index(&b, 0), v->type);
  if (must_agree) {
    ct_builder each = ct_repeat(&b, ct_operand(s->team, 1), &member);
    ct_fail_when(&each, ct_compare(&each, CT_NE, get(&each, cell, member, v->type), first),
                 "the threads of a team part ways here, with a barrier or a shared loop ahead; "
                 "OpenMP has all of them meet the same ones");
  }
  mark_outer_since(s, barrier, before);
  return first;
}

static void make_common(splitter *s, ct_op *op, size_t operand) {
  if (has(&s->varying, ct_operand(op, operand)))
    op->operands.items[operand] = broadcast(s, op, ct_operand(op, operand), true);
}

static void free_control(splitter *s, ct_block *block) {
  CT_EACH_OP(op, block) {
    if (ct_calls(op, CT_FIRST)) {
      ct_map_value(&s->replaced, ct_result(op), broadcast(s, op, ct_operand(op, 0), false));
      ct_erase(op);
    }
    if (!ct_holds_barrier(op)) continue;
    CT_EACH_BLOCK(inner, op) free_control(s, inner);
    CT_EACH(i, op->results) {
      if (has(&s->varying, op->results.items[i]) ||
          (ct_is_loop(op) && has(&s->varying, ct_carried_arg(op, i))))
        demote(s, op, i);
    }
    if (op->code == CT_OP_WHILE) make_common(s, op->regions[0]->last, 0);
    else make_common(s, op, op->code == CT_OP_FOR);
  }
}

static ct_op *new_phase(splitter *s, ct_op *before) {
  ct_builder b = ct_builder_before(before);
  ct_value *member;
  b.loc = s->team->loc;
  ct_op *phase = ct_repeat(&b, ct_operand(s->team, 1), &member).block->parent;
  phase->flags |= CT_TEAM;
  add(s, &s->phases, phase);
  CT_PUSH(s->arena, &s->loops, phase);
  return phase;
}

static void form_phases(splitter *s, ct_block *block) {
  ct_op *phase = NULL;
  for (ct_op *op = block->first, *next; op != block->last; op = next) {
    next = op->next;
    bool is_holder = ct_holds_barrier(op);
    if (is_holder)
      CT_EACH_BLOCK(inner, op) form_phases(s, inner);
    if (ct_is_barrier(op)) ct_erase(op);
    if (is_holder || ct_is_barrier(op) || has(&s->outer, op)) {
      phase = NULL;
    } else if (is_common(s, op)) {
      if (phase) ct_move(op, block, phase);
    } else {
      if (!phase) phase = new_phase(s, op);
      ct_move(op, phase->regions[0], phase->regions[0]->last);
      CT_EACH(i, op->results) add(s, &s->varying, op->results.items[i]);
    }
  }
}

// The one phase that uses a local, if its contents need not last beyond one run of that; or null.
static ct_op *sole_user(const splitter *s, const ct_op *local) {
  ct_map derived = {0};
  ct_op *found = NULL, *home = local->block->parent;
  if (!ct_follow_address(s->arena, s->team->regions[0], ct_result(local), &derived)) return NULL;
  CT_EACH(i, s->loops) {
    if (!ct_uses_any(s->loops.items[i], &derived)) continue;
    if (found) return NULL;
    found = s->loops.items[i];
  }
  for (const ct_block *b = found ? found->block : NULL; b && b != home->block; b = ct_outer(b))
    if (ct_is_loop(b->parent)) return NULL;
  return found ? found : home;
}

static void place_local(splitter *s, ct_op *local) {
  enum { CACHE_LINE = 64 };
  ct_op *user = sole_user(s, local);
  int64_t bytes = 0, align = local->align > CACHE_LINE ? local->align : CACHE_LINE;
  if (user) {
    if (user != local->block->parent) ct_move(local, user->regions[0], user->regions[0]->first);
    return;
  }
  ct_int_value(ct_size_of(local), &bytes);
  bytes = (bytes + align - 1) / align * align;
  ct_value *array = new_array(s, local->block->parent, bytes, (unsigned)align);
  ct_builder b = ct_builder_before(local);
  ct_map_value(&s->replaced, ct_result(local), ct_element(&b, array, s->member, bytes));
  ct_erase(local);
}

static bool is_repeatable(const ct_op *op) {
  return ct_ops[op->code].form <= CT_FORM_OFFSET && !(ct_own_effects(op) & ~(unsigned)CT_TRAPS) &&
         ct_result(op)->type->kind != CT_FLOAT &&
         (!op->operands.len || ct_operand(op, 0)->type->kind != CT_FLOAT);
}

// `v` at the top of a phase.
static ct_value *fetch(splitter *s, ct_builder *top, ct_mapping *known, ct_value *v, int depth) {
  ct_op *home = ct_block_of(v)->parent;
  if (ct_mapped(known, v) != v) return ct_mapped(known, v);
  if (!home || !has(&s->phases, home) || home == top->block->parent) return v;
  ct_value *member = top->block->args.items[0];
  if (!v->op) return member;
  if (depth && is_repeatable(v->op)) {
    CT_EACH(i, v->op->operands)
      ct_map_value(known, ct_operand(v->op, i),
                   fetch(s, top, known, ct_operand(v->op, i), depth - 1));
    return ct_result(ct_clone(top, v->op, known));
  }
  ct_value *cell = ct_map_get(&s->cells, (uintptr_t)v);
  if (!cell) {
    ct_map_put(s->arena, &s->cells, (uintptr_t)v, cell = new_cell(s, v->type));
    put(v->op->next, cell, home->regions[0]->args.items[0], v);
  }
  ct_map_value(known, v, get(top, cell, member, v->type));
  return ct_mapped(known, v);
}

static void close_phase(splitter *s, const ct_op *phase) {
  ct_block *body = phase->regions[0];
  ct_builder top = ct_builder_before(body->first);
  ct_mapping known = {.arena = s->arena};
  ct_map_value(&known, s->member, body->args.items[0]);
  for (ct_op *op = top.before; op; op = ct_walk_next(body, op))
    CT_EACH(i, op->operands)
      op->operands.items[i] = fetch(s, &top, &known, ct_operand(op, i), DEEPEST_COPY);
}

static void settle(splitter *s) {
  ct_remap(&s->replaced, s->team->regions[0]);
  s->replaced.map = (ct_map){0};
}

void ct_split_at_barriers(ct_op *team) {
  ct_block *body = team->regions[0];
  splitter s = {ct_module_of(team)->scratch, team, .member = body->args.items[0]};
  s.replaced.arena = s.arena;
  ct_prepare_privates(team);
  add(&s, &s.varying, s.member);
  for (size_t known = 0; known != s.varying.len; find_varying(&s, body)) known = s.varying.len;
  free_control(&s, body);
  settle(&s);
  form_phases(&s, body);
  ct_op_vec locals = {0};
  CT_EACH(i, s.loops) {
    CT_EACH_OP(op, s.loops.items[i]->regions[0]) {
      if (op->code == CT_OP_ALLOCA) CT_PUSH(s.arena, &locals, op);
    }
  }
  CT_EACH(i, locals) place_local(&s, locals.items[i]);
  settle(&s);
  for (size_t i = s.loops.len; i-- > 0;) close_phase(&s, s.loops.items[i]);
  while (body->first != body->last) ct_move(body->first, team->block, team);
  ct_erase(team);
}
