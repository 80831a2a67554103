// teams.c: make each call of a parallel region's worker a loop over the members of its team, or one
// for each stretch between barriers. Takes structured IR with raised loops.
// front/llvm/parallel.h says what a worker is, and ir/parallel.h what such a loop promises.
#include "analysis/memory.h"
#include "base/text.h"
#include "opt/phases.h"

static void replace(ct_mapping *replaced, ct_op *op, ct_value *value) {
  if (value) ct_map_value(replaced, ct_result(op), value);
  ct_erase(op);
}

// Gives whether the team locks out other threads.
static bool lower_markers(ct_op *team, ct_value *size) {
  ct_block *body = team->regions[0];
  ct_mapping replaced = {.arena = ct_module_of(team)->scratch};
  ct_builder top = ct_builder_before(body->first);
  ct_value *member = ct_compute(&top, CT_OP_TRUNCI, &ct_i32, 0, CT_NSW, 1, body->args.items);
  bool excludes = false;
  CT_EACH_NESTED(op, body) {
    ct_builder b = ct_builder_before(op);
    excludes |= ct_calls(op, CT_EXCLUDES);
    if (ct_calls(op, CT_THREAD)) replace(&replaced, op, member);
    if (ct_calls(op, CT_THREADS)) replace(&replaced, op, size);
    if (ct_calls_any(op, CT_ADDS))
      ct_build(&b, CT_OP_ACCUMULATE, CT_VALUES(ct_operand(op, 1), ct_operand(op, 0)))->flags =
          CT_REASSOC | CT_NSZ;
    if (ct_calls(op, CT_EXCLUDES) || ct_calls_any(op, CT_ADDS)) ct_erase(op);
  }
  ct_remap(&replaced, body);
  return excludes;
}

// A replay must get the same team, so the call counts as an effect if the program may change that.
static ct_value *ask_for_size(ct_builder *b, ct_value *wanted) {
  ct_module *module = b->block->func->module;
  ct_value *no = ct_zero(b, &ct_i32);
  ct_value *size = ct_call_runtime(b, "cotan_team_size", &ct_i32, CT_VALUES(wanted, no));
  bool may_change =
      ct_lookup(module, "omp_set_num_threads") || ct_lookup(module, "omp_set_num_threads_");
  size->op->symbol->summary = may_change ? CT_OBSERVES : CT_COMPUTES;
  size->op->symbol->is_library = true;
  return size;
}

static ct_op *expand(ct_op *call) {
  const ct_block *worker = call->symbol->body;
  ct_builder b = ct_builder_before(call);
  ct_value *yes = ct_consti(&b, &ct_i32, 1), *size = ask_for_size(&b, ct_operand(call, 0)), *member;
  ct_builder inside = ct_repeat(&b, ct_resize(&b, size, &ct_i64, true), &member);
  ct_op *team = inside.block->parent;
  team->flags |= CT_TEAM;
  ct_mapping values = {.arena = ct_module_of(call)->scratch};
  CT_EACH(i, worker->args) ct_map_value(&values, worker->args.items[i], ct_operand(call, i));
  for (const ct_op *op = worker->first; op->next; op = op->next) ct_clone(&inside, op, &values);
  ct_erase(call);
  if (!lower_markers(team, size)) return team;
  size->op->operands.items[1] = yes;
  b.before = team;
  ct_fail_when(
      &b, ct_compare(&b, CT_EQ, size, ct_zero(&b, &ct_i32)),
      "this parallel region has atomics or critical sections, and its derivative was asked "
      "for inside another region; ask outside, or take those out");
  return team;
}

static bool only_watches(const ct_op *loop) {
  bool watches = false;
  CT_EACH_LIVE(op, loop->regions[0]) {
    if (ct_is_barrier(op) || ct_written_address(op) || ct_enters(op)) return false;
    if (op->code == CT_OP_FOREIGN && op->operands.len) return false;
    watches |= ct_calls(op, CT_AWAITS) || (op->flags & CT_VOLATILE);
  }
  return watches;
}

static bool counts(const ct_op *loop, const ct_value *v, int depth) {
  if (!ct_is_inside(loop, v)) return false;
  if (!v->op || !depth) return true;
  CT_EACH(i, v->op->operands) {
    if (counts(loop, ct_operand(v->op, i), depth - 1)) return true;
  }
  return false;
}

// Members take turns, so one that spins for a later one would spin for ever.
static ct_status refuse_spinning(const ct_op *team) {
  enum { DEEPEST = 8 };
  CT_EACH_LIVE(op, team->regions[0]) {
    if (op->code == CT_OP_WHILE && only_watches(op) &&
        !counts(op, ct_operand(op->regions[0]->last, 0), DEEPEST))
      return ct_error(
          ct_module_of(op)->diag, op->regions[0]->last->loc,
          "cannot differentiate a thread that spins until another writes; use a barrier");
  }
  return CT_OK;
}

// Outside our teams, a construct is right for one thread alone.
static void lower_orphan(ct_mapping *replaced, ct_op *op) {
  ct_builder b = ct_builder_before(op);
  ct_value *is_shared = ct_call_runtime(&b, "cotan_team_surrounds", &ct_i1, 0, NULL);
  is_shared->op->symbol->summary = CT_COMPUTES;
  ct_fail_when(&b, is_shared,
               "this shares work with the threads of a parallel region that began outside the "
               "differentiated function; differentiate a function that holds the whole region");
  ct_value *result = op->operands.len ? ct_operand(op, 0) : NULL;
  if (!result && op->results.len) result = ct_consti(&b, &ct_i32, ct_calls(op, CT_THREADS));
  replace(replaced, op, result);
}

static bool is_worker(const ct_func *func) { return ct_has_prefix(func->name, CT_WORKER_PREFIX); }

// A worker's own regions come first, so that each marker belongs to the team that is at hand.
static ct_status expand_all(ct_func *func) {
  ct_op_vec calls = {0};
  CT_EACH_NESTED(op, func->body) {
    if (ct_enters(op) && is_worker(op->symbol) && !ct_is_dead_end(op->symbol->body))
      CT_PUSH(func->module->scratch, &calls, op);
  }
  CT_EACH(i, calls) {
    CT_TRY(expand_all(calls.items[i]->symbol));
    ct_op *team = expand(calls.items[i]);
    CT_TRY(refuse_spinning(team));
    if (ct_holds_barrier(team)) ct_split_at_barriers(team);
  }
  return CT_OK;
}

ct_status ct_form_teams(ct_func *func) {
  if (func->body->next || is_worker(func)) return CT_OK;
  size_t values = func->module->value_count;
  CT_TRY(expand_all(func));
  ct_mapping replaced = {.arena = func->module->scratch};
  CT_EACH_NESTED(op, func->body) {
    if (ct_calls_any(op, "cotan_omp_")) lower_orphan(&replaced, op);
  }
  if (func->module->value_count == values) return CT_OK;
  ct_remap(&replaced, func->body);
  CT_TRY(ct_simplify(func));
  return ct_dce(func);
}
