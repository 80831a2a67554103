// teams.c: move the body of each team's loop to a work function, for runtime/parallel/team.c to
// run. The values that it takes from outside go in a frame. Sums that the loop carries come back as
// one part for each member. A loop that carries anything else stays as it is, which is still right.
#include "cpu/teams.h"

#include "analysis/memory.h"
#include "analysis/sums.h"

enum { SLOT = 16, DEEPEST_COPY = 6 };

typedef struct {
  ct_arena *arena;
  ct_builder outside, top;
  ct_mapping inside;
  ct_value *frame;
  int64_t slots;
} outliner;

static bool may_await(ct_arena *arena, ct_map *seen, const ct_op *op) {
  if (ct_calls(op, CT_AWAITS)) return true;
  const ct_block *called = op->symbol && !op->symbol->origin ? op->symbol->body : NULL;
  if (called && ct_map_get(seen, (uintptr_t)called)) return false;
  if (called) ct_map_put(arena, seen, (uintptr_t)called, seen);
  const ct_block *blocks[] = {op->regions[0], op->regions[1], called};
  for (size_t i = 0; i < CT_COUNT(blocks); i++) {
    for (const ct_op *inner = blocks[i] ? blocks[i]->first : NULL; inner; inner = inner->next)
      if (may_await(arena, seen, inner)) return true;
  }
  return false;
}

// A reverse sweep starts with its reductions, and the next member should not wait for the rest.
static void pass_turn_early(ct_arena *arena, ct_block *block) {
  ct_op *last = block->last;
  while (last && !may_await(arena, &(ct_map){0}, last)) last = last->prev;
  if (last && last->code == CT_OP_IF) {
    CT_EACH_BLOCK(arm, last) pass_turn_early(arena, arm);
  } else if (last || block->parent) {
    ct_builder b = ct_builder_before(last ? last->next : block->first);
    ct_call_runtime(&b, "cotan_team_pass", NULL, 0, NULL);
  }
}

static bool is_copied(const ct_op *op, int depth) {
  if (!op || ct_ops[op->code].form > CT_FORM_OFFSET || ct_own_effects(op)) return false;
  CT_EACH(i, op->operands) {
    if (!depth || ct_operand(op, i)->type->kind == CT_FLOAT) return false;
  }
  return true;
}

// Arithmetic on integers is copied, so that the vectorizer still sees how bounds are related.
static ct_value *bring_in(outliner *o, ct_value *v, int depth) {
  if (ct_mapped(&o->inside, v) != v) return ct_mapped(&o->inside, v);
  if (is_copied(v->op, depth)) {
    CT_EACH(i, v->op->operands) bring_in(o, ct_operand(v->op, i), depth - 1);
    return ct_result(ct_clone(&o->top, v->op, &o->inside));
  }
  int64_t offset = o->slots * SLOT;
  o->slots += (v->type->size + SLOT - 1) / SLOT;
  ct_store(&o->outside, v, ct_field(&o->outside, o->frame, offset), 8);
  ct_value *slot = ct_field(&o->top, o->top.block->args.items[0], offset);
  ct_map_value(&o->inside, v, ct_load(&o->top, v->type, slot, 8));
  return ct_mapped(&o->inside, v);
}

static ct_func *new_work(const ct_op *team) {
  const ct_func *caller = team->block->func;
  ct_module *module = caller->module;
  ct_func *work = ct_add_symbol(module, ct_format(module->arena, "%s.team", caller->name));
  const ct_type *params[] = {&ct_ptr, &ct_i64, &ct_ptr};
  for (size_t i = 0; i < CT_COUNT(params); i++) CT_PUSH(module->arena, &work->params, params[i]);
  work->like = caller->like;
  work->features = caller->features;
  work->loc = team->loc ? team->loc : caller->loc;
  ct_add_body(work);
  return work;
}

static ct_value *part_of(ct_builder *b, ct_value *parts, ct_value *member, const ct_op *team,
                         size_t i) {
  return ct_field(b, ct_element(b, parts, member, (int64_t)team->results.len * SLOT),
                  (int64_t)i * SLOT);
}

static void fill_work(outliner *o, ct_op *team, ct_value *parts) {
  ct_block *body = team->regions[0], *work = o->top.block;
  ct_value *member = work->args.items[1];
  ct_map_value(&o->inside, body->args.items[0], member);
  CT_EACH(i, team->results)
    ct_map_value(&o->inside, ct_carried_arg(team, i),
                 ct_zero(&o->top, team->results.items[i]->type));
  CT_EACH_NESTED(op, body) {
    op->flags &= ~(unsigned)CT_TEAM;  // a team inside another has one member
    CT_EACH(i, op->operands) {
      if (!ct_is_inside(team, ct_operand(op, i))) bring_in(o, ct_operand(op, i), DEEPEST_COPY);
    }
  }
  if (parts) parts = bring_in(o, parts, 0);
  while (body->first != body->last) ct_move(body->first, work, NULL);
  o->top.group = ++work->func->module->group_count;
  CT_EACH(i, team->results)
    ct_store(&o->top, *ct_yielded(body, i), part_of(&o->top, parts, member, team, i), 0);
  ct_build(&o->top, CT_OP_RETURN, 0, NULL);
  ct_remap(&o->inside, work);
}

// What is left of the loop adds up the parts.
static void add_parts(ct_op *team, ct_value *parts) {
  ct_block *body = team->regions[0];
  ct_builder b = ct_builder_before(body->last);
  team->flags = CT_SPARE;
  CT_EACH(i, team->results) {
    ct_value *sum = ct_carried_arg(team, i);
    ct_value *part = ct_load(&b, sum->type, part_of(&b, parts, body->args.items[0], team, i), 0);
    *ct_yielded(body, i) = ct_binary(&b, CT_OP_ADDF, sum, part);
  }
}

static ct_value *text_constant(ct_builder *b, const char *text) {
  ct_module *module = b->block->func->module;
  ct_symbol *constant = ct_add_symbol(module, "cotan.streams");
  constant->is_variable = constant->is_constant = true;
  constant->data = ct_copy_text(module->arena, text, strlen(text));
  constant->size = strlen(text) + 1;
  return ct_address(b, constant);
}

static void outline(ct_op *team) {
  ct_module *module = ct_module_of(team);
  ct_func *work = new_work(team), *survey = NULL;
  outliner o = {module->scratch,
                ct_builder_before(team),
                {.block = work->body, .loc = team->loc, .group = ++module->group_count},
                .inside = {.arena = module->scratch}};
  ct_builder *b = &o.outside, after = ct_builder_before(team->next);
  ct_value *count = ct_operand(team, 1), *parts = NULL;
  ct_value *stack = ct_add_result(ct_build(b, CT_OP_STACK_SAVE, 0, NULL), &ct_ptr);
  o.frame = ct_reserve(b, CT_OP_ALLOCA, ct_index(b, SLOT), SLOT);
  if (team->results.len)
    parts =
        ct_reserve(b, CT_OP_ALLOCA,
                   ct_binary_imm(b, CT_OP_MULI, count, (int64_t)team->results.len * SLOT), SLOT);
  fill_work(&o, team, parts);
  ct_builder ahead = ct_builder_before(o.frame->op);
  o.frame->op->operands.items[0] = ct_index(&ahead, (o.slots + 1) * SLOT);
  ct_value *streams = text_constant(b, ct_separate_additions(work, &survey));
  pass_turn_early(o.arena, work->body);
  ct_value *worker = ct_address(b, work), *descends = ct_index(b, (int64_t)team->bits);
  ct_value *surveyor = survey ? ct_address(b, survey) : ct_zero(b, &ct_ptr);
  ct_call_runtime(b, "cotan_team_run", NULL,
                  CT_VALUES(worker, surveyor, streams, o.frame, count, descends));
  add_parts(team, parts);
  ct_build(&after, CT_OP_STACK_RESTORE, CT_VALUES(stack));
}

static const char *hindrance_in(const ct_op *team) {
  ct_arena *arena = ct_module_of(team)->scratch;
  CT_EACH(i, team->results) {
    if (!ct_is_sum(arena, team, i, &(ct_op_vec){0})) return "it is given numbers in integers";
  }
  return ct_can_add_atomically(arena, team->regions[0]) ? NULL
                                                        : "it adds up numbers of an unusual size";
}

ct_status ct_run_teams(ct_func *func) {
  if (func->body->next || func->origin) return CT_OK;
  CT_EACH_NESTED(op, func->body) {
    if (!(op->flags & CT_TEAM) || ct_is_dead_end(op->regions[0])) continue;
    const char *why = hindrance_in(op);
    if (why)
      ct_warn(func->module->diag, op->loc,
              "the derivative of this parallel region runs on one thread, since %s", why);
    else outline(op);
  }
  return CT_OK;
}
