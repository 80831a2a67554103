// checkpoints.c: choose the outer loops that may be replayed in place of being taped.
// Each becomes a function for any stretch of its iterations. replay.c has the rule for calling it,
// and runtime/steps.c decides, as the program runs, which stretches to tape and which to replay.
#include "ad/engine.h"
#include "ad/records.h"
#include "analysis/loops.h"
#include "analysis/sums.h"
#include "opt/opt.h"

enum { FEWEST_STEPS = 3, FIRST_TERMS = 64, FEWEST_FLAT_STEPS = 1024 };

typedef struct {
  bool is_active, is_nested, writes, is_costly, needs_tape;
  size_t sums, states;  // among its active carried values
} profile;

static bool calls_library(const ct_ad *ad, const ct_op *op) {
  if (!ct_ops[op->code].libm || op->code == CT_OP_SQRT || !ct_flows_to_result(op, 0)) return false;
  return (op->flags & CT_ERRNO) || ct_need_of(ad->demand, ct_result(op)) >= CT_FOR_CALLER;
}

static void profile_op(const ct_ad *ad, const ct_op *op, profile *p) {
  bool is_active = op->results.len && ct_active(ad, ct_result(op));
  p->is_active |= is_active;
  p->is_nested |= ct_is_loop(op) || ct_enters(op);
  p->writes |= ct_written_address(op) != NULL;
  p->is_costly |= calls_library(ad, op) && !ct_has_loop(op->block);
  p->needs_tape |= is_active && (ct_is_slow(op) || op->regions[0]);
}

static profile profile_loop(const ct_ad *ad, const ct_op *loop, bool *is_sum) {
  profile p = {0};
  CT_EACH_LIVE(op, loop->regions[0]) profile_op(ad, op, &p);
  CT_EACH(i, loop->results) {
    is_sum[i] = ct_is_sum(ad->arena, loop, i, &(ct_op_vec){0});
    if (ct_carries_adjoint(ad, loop, i)) *(is_sum[i] ? &p.sums : &p.states) += 1;
  }
  return p;
}

// A flat loop that fills an array has a tape no larger than a few such arrays.
static bool is_worth_it(const ct_op *loop, const profile *p) {
  int64_t count = INT64_MAX;
  if (loop->code == CT_OP_FOR) ct_int_value(ct_operand(loop, 1), &count);
  if (!p->is_active || count < (p->is_nested ? FEWEST_STEPS : FEWEST_FLAT_STEPS)) return false;
  if (loop->flags & CT_REFOLDED) return p->sums < loop->results.len;  // it tapes only those others
  return p->is_nested || p->states || loop->code == CT_OP_WHILE || (!p->writes && p->needs_tape);
}

static ct_pace pace_of(const ct_ad *ad, const profile *p, const ct_steps *steps) {
  if (steps->loop->flags & CT_REFOLDED) return CT_REPLAY_IS_CHEAP;
  bool has_state = p->states;
  CT_EACH(i, steps->extents) has_state |= !steps->extents.items[i].is_scratch;
  if (!has_state && !ct_needs_sums(ad, steps->loop)) return CT_REPLAY_IS_FREE;
  return p->is_costly && !p->sums ? CT_REPLAY_IS_COSTLY : CT_REPLAY_IS_CHEAP;
}

static bool holds_forced_write(const ct_ad *ad, const ct_op *loop) {
  CT_EACH_NESTED(op, loop->regions[0]) {
    if (ct_map_get(&ad->forced, (uintptr_t)op)) return true;
  }
  return false;
}

static void consider(ct_ad *ad, ct_op *loop) {
  ct_replay r = {.is_sum = CT_NEW_ARRAY(ad->arena, bool, loop->results.len),
                 .carried = loop->results.len};
  profile p = profile_loop(ad, loop, r.is_sum);
  if (!is_worth_it(loop, &p)) return;
  if (holds_forced_write(ad, loop) || !ct_find_steps(&ad->memory, loop, &r.steps)) {
    ct_record_unreplayed(ad, loop);
    return;
  }
  r.pace = pace_of(ad, &p, &r.steps);
  r.first_count = p.is_nested ? 1 : FEWEST_FLAT_STEPS;
  if (p.is_nested && (loop->flags & CT_REFOLDED)) r.first_count = FIRST_TERMS;
  CT_EACH(i, r.steps.taken_back) ct_force_undo(ad, r.steps.taken_back.items[i]);
  CT_PUSH(ad->arena, &ad->replays, r);
}

static bool is_in_other_arm(const ct_op *op, const ct_op *loop) {
  for (const ct_block *block = op->block; block->parent; block = ct_outer(block)) {
    CT_EACH_BLOCK(arm, block->parent) {
      if (arm != block && ct_encloses(arm, loop->block)) return true;
    }
  }
  return false;
}

// An object that is made in the other arm of a branch round the loop does not exist here.
static void locate(ct_ad *ad, ct_replay *r, const ct_extent *extent) {
  ct_builder b = ct_builder_before(r->steps.loop);
  const ct_op *source = extent->source;
  ct_value *address = ct_zero(&b, &ct_ptr), *bytes = ct_index(&b, 0);
  if (!source) {
    address = ct_address(&b, extent->global);
    bytes = ct_index(&b, (int64_t)extent->global->size);
  } else if (extent->code) {
    while (extent->code->first) ct_move(extent->code->first, b.block, b.before);
    address = extent->address;
    bytes = extent->bytes;
  } else if (!is_in_other_arm(source, r->steps.loop)) {
    bool is_marker = source->code == CT_OP_CALL;
    address = ct_in_scope(is_marker ? ct_operand(source, 0) : ct_result(source), b.block);
    bytes = ct_in_scope(is_marker ? ct_operand(source, 1) : ct_size_of(source), b.block);
  }
  CT_PUSH(ad->arena, &r->places, address);
  CT_PUSH(ad->arena, &r->places, bytes);
}

// The flag is the result of a branch, so that it becomes an operand of the call and is not folded.
static void print_once(ct_replay *r) {
  if (!r->steps.prints.len) return;
  ct_builder b = ct_builder_before(r->steps.loop);
  ct_value *yes = ct_consti(&b, &ct_i1, 1);
  ct_op *source = ct_if(&b, yes);
  CT_EACH_BLOCK(arm, source) ct_add_operand(ct_insert(arm, NULL, CT_OP_YIELD, b.loc), yes);
  r->is_first_run = ct_add_result(source, &ct_i1);
  CT_EACH(i, r->steps.prints) {
    b = ct_builder_before(r->steps.prints.items[i]);
    ct_builder guarded = ct_when(&b, r->is_first_run);
    ct_move(r->steps.prints.items[i], guarded.block, guarded.before);
  }
}

static bool is_used(const ct_ad *ad, const ct_op *marker) {
  CT_EACH(i, ad->replays) {
    CT_EACH(k, ad->replays.items[i].steps.extents) {
      if (ad->replays.items[i].steps.extents.items[k].source == marker) return true;
    }
  }
  return false;
}

static void warn_of_idle_markers(const ct_ad *ad) {
  CT_EACH(f, ad->memory.funcs) {
    CT_EACH_LIVE(op, ad->memory.funcs.items[f]->body) {
      if (!ct_is_extent_marker(op) || is_used(ad, op)) continue;
      ct_warn(ad->module->diag, op->loc,
              "no loop after this is checkpointed. It must be an outermost loop that calls only "
              "code that cotan can "
              "see, and each array that it writes needs a cotan_checkpoint of the very pointer "
              "that it uses");
    }
  }
}

static bool erase_markers(const ct_memory *m) {
  bool had_any = false;
  CT_EACH(f, m->funcs) {
    CT_EACH_NESTED(op, m->funcs.items[f]->body) {
      if (!ct_is_extent_marker(op)) continue;
      ct_erase(op);
      had_any = true;
    }
  }
  return had_any;
}

bool ct_choose_replays(ct_ad *ad) {
  ct_memory *m = &ad->memory;
  CT_EACH_LIVE(op, m->funcs.items[0]->body) {
    if (ct_is_loop(op) && !ct_is_in_loop(op) && !(op->flags & CT_TEAM)) consider(ad, op);
  }
  warn_of_idle_markers(ad);
  CT_EACH(i, ad->replays) {
    ct_replay *r = &ad->replays.items[i];
    CT_EACH(k, r->steps.extents) locate(ad, r, &r->steps.extents.items[k]);
  }
  CT_EACH(i, ad->replays) {
    ct_replay *r = &ad->replays.items[i];
    print_once(r);
    r->call = ct_outline_loop(ad->arena, r->steps.loop);
    r->driver = r->call->block->parent;
    CT_PUSH(ad->arena, &m->funcs, r->call->symbol);
    CT_PUSH(ad->arena, &m->stretches, r->call->symbol);
  }
  return erase_markers(m) || ad->replays.len;
}

static const ct_replay *replay_of_func(const ct_ad *ad, const ct_func *func) {
  CT_EACH(i, ad->replays) {
    if (ad->replays.items[i].call->symbol == func) return &ad->replays.items[i];
  }
  return NULL;
}

static bool is_scratch_in(const ct_ad *ad, const ct_func *func, const ct_region *region) {
  const ct_replay *r = replay_of_func(ad, func);
  for (size_t i = 0; r && i < r->steps.extents.len; i++)
    if (r->steps.extents.items[i].is_scratch &&
        ct_region_of(&ad->memory, r->places.items[2 * i]) == region)
      return true;
  return false;
}

// A scratch buffer counts as the root's own, since only an untaped copy of its loop gets there.
static bool *find_shared_regions(const ct_ad *ad) {
  const ct_memory *m = &ad->memory;
  bool *shared = CT_NEW_ARRAY(ad->arena, bool, m->regions.len);
  CT_EACH(f, m->funcs) {
    CT_EACH_NESTED(op, m->funcs.items[f]->body) {
      bool is_plain = op->code == CT_OP_LOAD || op->code == CT_OP_STORE || op->code == CT_OP_MEMSET;
      if (!is_plain && !(ct_own_effects(op) & CT_READS)) continue;
      for (size_t i = 0; !ct_enters(op) && i < op->operands.len; i++) {
        const ct_region *region =
            ct_operand(op, i)->type == &ct_ptr ? ct_region_of(m, ct_operand(op, i)) : NULL;
        if (!region) continue;
        bool is_address =
            ct_operand(op, i) == ct_read_address(op) || ct_operand(op, i) == ct_written_address(op);
        shared[region->index] |= !is_plain || !is_address || !op->group ||
                                 (f && !is_scratch_in(ad, m->funcs.items[f], region));
      }
    }
  }
  return shared;
}

static bool has_dead_end_use(const ct_func *func) {
  CT_EACH_NESTED(op, func->body) {
    if (op->code == CT_OP_LOAD && !op->group) return true;
  }
  return false;
}

void ct_mark_private_stores(const ct_ad *ad) {
  if (ad->memory.request->mode != CT_REVERSE) return;
  const bool *shared = find_shared_regions(ad);
  CT_EACH(f, ad->memory.funcs) {
    if (has_dead_end_use(ad->memory.funcs.items[f])) continue;
    CT_EACH_LIVE(op, ad->memory.funcs.items[f]->body) {
      const ct_region *region =
          ct_written_address(op) ? ct_region_of(&ad->memory, ct_written_address(op)) : NULL;
      if (region && !shared[region->index] && !(region->facts & (CT_VISIBLE | CT_TABLED)) &&
          !(op->flags & CT_VOLATILE))
        op->flags |= CT_PRIVATE;
    }
  }
}
