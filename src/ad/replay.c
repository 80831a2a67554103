// replay.c: the rule for a loop that checkpoints.c made a call.
//
// Both sweeps become loops that ask runtime/steps.c what to do next. A stretch runs either as the
// call, which tapes it, or as a plain copy in place, where whatever nothing needs is erased later.
// So the forward sweep of a sum of independent terms comes to nothing. The carried values, with
// their twins, are in one more extent of each snapshot. Sums are left out: no iteration depends on
// them.
#include "ad/engine.h"
#include "ad/plan.h"

// As in runtime/steps.c.
enum { FINISH, ADVANCE, RECORD, REVERSE };
enum { IS_SCRATCH = 1, IS_VISIBLE = 2 };

ct_replay *ct_replay_of(const ct_ad *ad, const ct_op *loop) {
  CT_EACH(i, ad->replays) {
    ct_replay *r = &ad->replays.items[i];
    if (r->driver == loop) return ct_derived_callee(ad, r->call) ? r : NULL;
  }
  return NULL;
}

static void drop_late_clears(const ct_ad *ad, const ct_block *original, const ct_block *copy) {
  ct_op *twin = copy->first;
  CT_EACH_NESTED(op, original) {
    if (ct_map_get(&ad->late_clears, (uintptr_t)op)) ct_erase(twin);
    twin = ct_walk_next(copy, twin);
  }
}

void ct_keep_plain_copy(ct_ad *ad, ct_func *func) {
  CT_EACH(i, ad->replays) {
    ct_replay *r = &ad->replays.items[i];
    if (r->call->symbol != func) continue;
    ct_builder b = {.block = r->plain = ct_new_block(func)};
    ct_mapping values = {.arena = ad->arena};
    CT_EACH(k, func->body->args)
      ct_map_value(&values, func->body->args.items[k],
                   ct_add_arg(b.block, func->body->args.items[k]->type));
    CT_EACH_OP(op, func->body) {
      ct_op *copy = ct_clone(&b, op, &values);
      if (ct_is_loop(op)) drop_late_clears(ad, op->regions[0], copy->regions[0]);
      if (op->flags & CT_REFOLDED) ct_isolate_iterations(ad, copy);
      else if (ct_is_loop(op)) ct_release_each_iteration(copy);
      copy->flags &= ~(unsigned)CT_INDEPENDENT;
    }
  }
  CT_EACH_NESTED(op, func->body) op->flags &= ~(unsigned)CT_PRIVATE;
}

static ct_value *ask(ct_builder *b, const char *name, const ct_type *type, ct_value *steps) {
  return ct_call_runtime(b, name, type, CT_VALUES(steps));
}

// Runs the stretch that the runtime chose, and gives the call's results. Without a tape, the last
// is null.
static ct_value_vec run(const ct_ad *ad, ct_builder *b, const ct_replay *r, ct_value *steps,
                        const ct_mapping *operands, bool tapes) {
  ct_value_vec args = {0}, results = {0};
  CT_PUSH(ad->arena, &args, ask(b, "cotan_steps_first", &ct_i64, steps));
  CT_PUSH(ad->arena, &args, ask(b, "cotan_steps_count", &ct_i64, steps));
  for (size_t i = 2; i < r->call->operands.len; i++)
    CT_PUSH(ad->arena, &args, ct_mapped(operands, ct_operand(r->call, i)));
  if (tapes) return ct_call(b, r->call->symbol, args.len, args.items)->results;
  ct_mapping values = {.arena = ad->arena};
  CT_EACH(i, args) ct_map_value(&values, r->plain->args.items[i], args.items[i]);
  for (const ct_op *op = r->plain->first; op->next; op = op->next) ct_clone(b, op, &values);
  CT_EACH(i, r->plain->last->operands)
    CT_PUSH(ad->arena, &results, ct_mapped(&values, ct_operand(r->plain->last, i)));
  CT_PUSH(ad->arena, &results, ct_zero(b, &ct_ptr));
  return results;
}

static bool is_state(const ct_replay *r, size_t i) { return i >= r->carried || !r->is_sum[i]; }

static int64_t state_offset(const ct_replay *r, size_t slot) {
  int64_t offset = 0;
  for (size_t i = 0; i < slot; i++)
    offset += is_state(r, i) ? (ct_stride(r->driver->results.items[i]->type) + 7) / 8 * 8 : 0;
  return offset;
}

static void store_state(ct_builder *b, const ct_replay *r, ct_value *buffer, size_t i,
                        ct_value *value) {
  if (is_state(r, i)) ct_store(b, value, ct_field(b, buffer, state_offset(r, i)), 8);
}

static void watch(ct_builder *b, ct_value *steps, ct_value *address, ct_value *bytes,
                  int64_t kind) {
  ct_value *how = ct_index(b, kind);
  ct_call_runtime(b, "cotan_steps_watch", NULL, CT_VALUES(steps, address, bytes, how));
}

static void begin(const ct_ad *ad, ct_replay *r) {
  ct_builder b = ct_builder_before(r->driver);
  int64_t state_bytes = state_offset(r, r->driver->results.len);
  const int64_t settings[] = {r->first_count, (int64_t)r->steps.extents.len + 2, r->pace,
                              r->steps.is_overwritten, (int64_t)ad->module->options.tape_budget};
  ct_value *args[1 + CT_COUNT(settings)] = {ct_operand(r->call, 1)};
  for (size_t i = 0; i < CT_COUNT(settings); i++) args[i + 1] = ct_index(&b, settings[i]);
  r->handle = ct_call_runtime(&b, "cotan_steps_create", &ct_ptr, CT_COUNT(args), args);
  r->state = ct_stack_slot(ad, &b, state_bytes);
  watch(&b, r->handle, r->state, ct_index(&b, state_bytes), 0);
  if (ad->has_messages) {
    ct_value *cursor = ct_call_runtime(&b, "cotan_mpi_cursor", &ct_ptr, 0, NULL);
    watch(&b, r->handle, cursor, ct_index(&b, ct_ptr.size), 0);
  }
  CT_EACH(i, r->steps.extents) {
    const ct_extent *e = &r->steps.extents.items[i];
    watch(&b, r->handle, r->places.items[2 * i], r->places.items[(2 * i) + 1],
          (e->is_scratch ? IS_SCRATCH : 0) | (e->is_visible ? IS_VISIBLE : 0));
  }
}

static ct_value *is_nonzero(ct_builder *b, ct_value *x) {
  return ct_compare(b, CT_NE, x, ct_zero(b, x->type));
}

void ct_shadow_replay(ct_ad *ad, ct_replay *r) {
  begin(ad, r);
  ct_builder b = ct_builder_before(r->call);
  CT_EACH(i, r->driver->results) store_state(&b, r, r->state, i, ct_carried_arg(r->driver, i));
  ct_op *choice = ct_if(&b, is_nonzero(&b, ask(&b, "cotan_steps_forward", &ct_i64, r->handle)));
  CT_EACH_BLOCK(arm, choice) {
    ct_builder inside = ct_builder_in(arm, &b);
    ct_value_vec results =
        run(ad, &inside, r, r->handle, &(ct_mapping){0}, arm == choice->regions[0]);
    ct_build(&inside, CT_OP_YIELD, results.len, results.items);
  }
  choice->results = r->call->results;
  CT_EACH(i, choice->results) choice->results.items[i]->op = choice;
  ct_value **outcome = choice->results.items + r->carried,
           *again = ct_resize(&b, outcome[1], &ct_i64, false);
  ct_value *tape = choice->results.items[choice->results.len - 1];
  ct_value *more = ct_call_runtime(&b, "cotan_steps_went", &ct_i64,
                                   CT_VALUES(r->handle, outcome[0], again, tape));
  r->driver->regions[0]->last->operands.items[0] = is_nonzero(&b, more);
  ct_erase(r->call);
}

static ct_value *is_action(ct_builder *b, ct_value *action, int predicate, int64_t wanted) {
  return ct_compare(b, predicate, action, ct_index(b, wanted));
}

static ct_mapping load_operands(const ct_ad *ad, ct_builder *b, const ct_replay *r,
                                ct_value *state) {
  ct_mapping operands = {.arena = ad->arena};
  for (size_t i = 2; i < r->call->operands.len; i++) {
    ct_value *v = ct_operand(r->call, i), *here;
    if (v == r->is_first_run) here = ct_zero(b, &ct_i1);
    else if (v->op || v->owner != r->driver->regions[0]) here = ct_recalled(ad, b, v);
    else if (is_state(r, v->index))
      here = ct_load(b, v->type, ct_field(b, state, state_offset(r, v->index)), 8);
    else here = ct_zero(b, v->type);
    ct_map_value(&operands, v, here);
  }
  return operands;
}

static void advance(const ct_ad *ad, ct_builder *b, const ct_replay *r, ct_value *steps,
                    ct_value *state) {
  ct_mapping operands = load_operands(ad, b, r, state);
  ct_value_vec results = run(ad, b, r, steps, &operands, false);
  CT_EACH(i, r->driver->results) {
    ct_value *next = *ct_yielded(r->driver->regions[0], i);
    bool is_result = next->index < results.len && r->call->results.items[next->index] == next;
    store_state(b, r, state, i, is_result ? results.items[next->index] : ct_recalled(ad, b, next));
  }
}

static void record(const ct_ad *ad, ct_builder *b, const ct_replay *r, ct_value *steps,
                   ct_value *state) {
  ct_mapping operands = load_operands(ad, b, r, state);
  ct_value_vec results = run(ad, b, r, steps, &operands, true);
  ct_call_runtime(b, "cotan_steps_recorded", NULL,
                  CT_VALUES(steps, results.items[results.len - 1]));
}

// `adjoints` has one for each lane of each argument of the call, and is updated.
static void reverse_stretch(ct_ad *ad, ct_builder *b, const ct_replay *r, ct_value *steps,
                            ct_value **adjoints) {
  const ct_derived *callee = ct_derived_callee(ad, r->call);
  ct_value_vec seeds = {0};
  CT_PUSH(ad->arena, &seeds, ask(b, "cotan_steps_tape", &ct_ptr, steps));
  CT_EACH(i, callee->returned) {
    if (!ct_active(ad, callee->returned.items[i])) continue;
    CT_EACH_LANE(ad) CT_PUSH(ad->arena, &seeds, adjoints[((2 + i) * ad->width) + ad->lane]);
  }
  ct_value **found = ct_call(b, callee->reverse, seeds.len, seeds.items)->results.items;
  CT_EACH(i, callee->args) {
    const ct_value *arg = callee->args.items[i];
    CT_EACH_LANE(ad) {
      ct_value **adjoint = &adjoints[(i * ad->width) + ad->lane],
               *more = ct_active(ad, arg) ? *found++ : NULL;
      if (i >= 2 + r->carried) *adjoint = ct_sum(ad, b, arg, *adjoint, more);
      else if (*adjoint) *adjoint = more ? more : ct_zero(b, arg->type);
    }
  }
}

// The adjoint of a carried value goes from stretch to stretch. That of any other operand is a sum.
static ct_value **carry_adjoints(ct_ad *ad, const ct_replay *r, ct_op *loop) {
  const ct_derived *callee = ct_derived_callee(ad, r->call);
  ct_value **adjoints = CT_NEW_ARRAY(ad->arena, ct_value *, callee->args.len * ad->width);
  ct_builder ahead = ct_builder_before(loop);
  for (size_t i = 2; i < callee->args.len; i++) {
    bool is_carried = i < 2 + r->carried;
    if (!ct_active(ad, callee->args.items[i]) &&
        !(is_carried && ct_active(ad, callee->returned.items[i - 2])))
      continue;
    CT_EACH_LANE(ad) {
      ct_value *init = is_carried ? ct_adjoint_or_zero(ad, &ahead, r->driver->results.items[i - 2])
                                  : ct_zero(&ahead, callee->args.items[i]->type);
      adjoints[(i * ad->width) + ad->lane] = ct_carry(loop, init);
    }
  }
  return adjoints;
}

void ct_reverse_replay(ct_ad *ad, ct_builder *b, const ct_replay *r) {
  ct_value *steps = ct_recalled(ad, b, r->handle);
  ct_op *loop = ct_build(b, CT_OP_WHILE, 0, NULL);
  ct_builder inside = ct_builder_in(ct_add_region(loop), b);
  ct_value **adjoints = carry_adjoints(ad, r, loop),
           *action = ask(&inside, "cotan_steps_back", &ct_i64, steps);
  ct_builder arm = ct_when(&inside, is_action(&inside, action, CT_EQ, ADVANCE));
  advance(ad, &arm, r, steps, r->state);
  arm = ct_when(&inside, is_action(&inside, action, CT_EQ, RECORD));
  record(ad, &arm, r, steps, r->state);
  ct_value *reverses = is_action(&inside, action, CT_UGE, RECORD),
           *again = is_nonzero(&inside, action);
  arm = ct_when(&inside, reverses);
  reverse_stretch(ad, &arm, r, steps, adjoints);
  ct_op *choice = arm.block->parent, *end = ct_build(&inside, CT_OP_CONDITION, CT_VALUES(again));
  for (size_t i = 0; i < ct_derived_callee(ad, r->call)->args.len * ad->width; i++) {
    if (!adjoints[i]) continue;
    size_t slot = choice->results.len, operand = i / ad->width;
    ct_add_operand(arm.block->last, adjoints[i]);
    ct_add_operand(choice->regions[1]->last, ct_carried_arg(loop, slot));
    ct_add_operand(end, ct_add_result(choice, adjoints[i]->type));
    ad->lane = (unsigned)(i % ad->width);
    ct_add_adjoint(ad, b,
                   operand < 2 + r->carried ? *ct_carried_init(r->driver, operand - 2)
                                            : ct_operand(r->call, operand),
                   loop->results.items[slot]);
  }
}
