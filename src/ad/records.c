// records.c: the decisions of AD in the user's terms, as marks on lines and as saved values.
#include "ad/records.h"

#include "base/journal.h"

static ct_diag *diag_of(const ct_block *block) { return block->func->module->diag; }

static void mark(const ct_op *op, const char *what, const char *note) {
  ct_record_mark(diag_of(op->block), op->loc, what, note);
}

// Constants, the ends of blocks and our own housekeeping only borrow the place of a neighbour.
static bool has_own_place(const ct_op *op) {
  if (op->code == CT_OP_TAPE_MARK || op->code == CT_OP_TAPE_RELEASE) return false;
  if (op->code == CT_OP_STACK_SAVE || op->code == CT_OP_STACK_RESTORE) return false;
  return ct_ops[op->code].form > CT_FORM_ADDRESS && !(ct_own_effects(op) & CT_CONTROL);
}

static void record_request(const ct_op *op) {
  const char *mode = op->request->mode == CT_FORWARD ? "forward" : "reverse";
  ct_record(diag_of(op->block), "request", op->loc, "{s:o,s:s,s:i}", "function",
            ct_json_text(op->symbol->display), "mode", mode, "width", (int)op->request->width);
}

// ---- Activity ----

static bool holds_active(const ct_ad *ad, ct_value_vec values) {
  CT_EACH(i, values) {
    if (ct_active(ad, values.items[i])) return true;
  }
  return false;
}

// A loop or a branch has no derivative of its own; the ops inside it do.
static bool is_active(const ct_ad *ad, const ct_map *active_funcs, const ct_op *op) {
  if (op->regions[0] || !has_own_place(op)) return false;
  if (ct_enters(op)) return ct_map_get(active_funcs, (uintptr_t)op->symbol);
  const ct_value *to = ct_written_address(op);
  if (to) return (ct_facts(ad, to) & CT_ACTIVE) && ct_moves_floats(&ad->memory, op);
  if (ct_is_allocation(op)) return ct_facts(ad, ct_result(op)) & CT_ACTIVE;
  return ct_has_rule(op) || holds_active(ad, op->results);
}

static ct_map find_active_funcs(const ct_ad *ad) {
  ct_map found = {0};
  for (size_t known = SIZE_MAX; known != found.len;) {
    known = found.len;
    for (size_t i = ad->memory.funcs.len; i-- > 0;) {
      ct_func *func = ad->memory.funcs.items[i];
      CT_EACH_LIVE(op, func->body) {
        if (is_active(ad, &found, op)) ct_map_put(ad->arena, &found, (uintptr_t)func, func);
      }
    }
  }
  return found;
}

static const ct_op *refolded_loop_of(const ct_op *op) {
  const ct_op *outer = op->block->parent;
  while (outer && !(outer->flags & CT_REFOLDED)) outer = outer->block->parent;
  return outer;
}

static size_t count_frames(const ct_loc *loc) { return loc ? 1 + count_frames(loc->caller) : 0; }

// Marks the op's line, and those of the inlined calls between it and its loop.
static void mark_within(const ct_op *op, const ct_loc *loop, const char *what, const char *note) {
  for (const ct_loc *at = op->loc; at && count_frames(at) >= count_frames(loop); at = at->caller)
    ct_record_mark(diag_of(op->block), at, what, note);
}

static void record_op(const ct_ad *ad, const ct_map *active_funcs, const ct_op *op) {
  const ct_op *refolded = refolded_loop_of(op);
  bool is_replayed_loop = op->code == CT_OP_CALL && ct_is_stretch(&ad->memory, op->symbol);
  bool active = !is_replayed_loop && is_active(ad, active_funcs, op);
  mark(op, active ? "active" : "constant", NULL);
  if (op->flags & CT_REFOLDED)
    mark(op, "recomputed",
         "the iterations meet only in sums, so each runs again just before its reverse sweep, and "
         "the tape holds one at a time");
  if (active && refolded)
    mark_within(op, refolded->loc, "recomputed", "with the iteration of its loop");
  if ((active || ct_is_loop(op)) && ct_is_stretch(&ad->memory, op->block->func))
    mark_within(op, op->block->func->loc, "checkpointed", "it runs again in each replay");
  const ct_value *address = ct_written_address(op) ? ct_written_address(op) : ct_read_address(op);
  if (address && (ct_facts(ad, address) & CT_TABLED))
    mark(op, "tracked",
         "this memory has no single type or no shadow, so its derivatives go through a table at "
         "run time, which is slow");
}

static void record_replay(const ct_ad *ad, const ct_replay *r) {
  size_t count = r->steps.extents.len;
  mark(r->driver, "checkpointed",
       ct_format(ad->arena,
                 "once its tape grows large, the loop is replayed from snapshots of its variables "
                 "and %zu %s of memory; the budget is %zu bytes",
                 count, count == 1 ? "object" : "objects", ad->module->options.tape_budget));
}

void ct_record_activity(const ct_ad *ad, const ct_op *request) {
  if (!ad->module->diag->journal) return;
  record_request(request);
  ct_map active_funcs = find_active_funcs(ad);
  CT_EACH(i, ad->memory.funcs) {
    CT_EACH_LIVE(op, ad->memory.funcs.items[i]->body) {
      if (has_own_place(op)) record_op(ad, &active_funcs, op);
    }
  }
  CT_EACH(i, ad->replays) record_replay(ad, &ad->replays.items[i]);
}

void ct_record_unreplayed(const ct_ad *ad, const ct_op *loop) {
  if (!ad->module->diag->journal) return;
  mark(loop, "unbounded",
       ct_find_footprint(&ad->memory, loop, &(ct_footprint){0})
           ? "the loop cannot be replayed, since a snapshot could not bring its memory back. Name "
             "each array that it writes with cotan_checkpoint"
           : "the loop cannot be replayed, since it calls code that has no body or has a rule, "
             "uses tracked memory, or resizes, frees or relinks data that outlives an iteration");
}

// ---- Saving ----

// The loop's body, or the function's, that has room for the values of `block`.
static const ct_block *holder_of(const ct_block *block) {
  while (block->parent && !ct_is_loop(block->parent)) block = ct_outer(block);
  return block;
}

// How often a holder runs in one call of its function, or -1.
static int64_t count_runs(const ct_block *holder) {
  int64_t runs = 1, trips;
  for (; holder->parent; holder = holder_of(ct_outer(holder))) {
    if (ct_is_own_reverse(holder)) break;
    if (holder->parent->code != CT_OP_FOR || !ct_int_value(ct_operand(holder->parent, 1), &trips) ||
        __builtin_mul_overflow(runs, trips > 0 ? trips : 0, &runs))
      return -1;
  }
  return runs;
}

static int count_loops(const ct_block *holder) {
  if (!holder->parent || ct_is_own_reverse(holder)) return 0;
  return 1 + count_loops(holder_of(ct_outer(holder)));
}

static void record_saved(const ct_block *block, const ct_loc *loc, const char *type, int64_t bytes,
                         const char *reason) {
  const ct_block *holder = holder_of(block);
  ct_record(diag_of(block), "saved", loc, "{s:I,s:o,s:s,s:o,s:i,s:o,s:s}", "scope",
            (json_int_t)holder->id, "function", ct_json_text(block->func->display), "type", type,
            "bytes", ct_json_count(bytes), "loops", count_loops(holder), "times",
            ct_json_count(count_runs(holder)), "reason", reason);
}

// What a branch hands out only to have it saved is poison on its other arm.
static const ct_value *origin_of(const ct_value *v) {
  if (!ct_is(v, CT_OP_IF)) return v;
  const ct_value *sole = NULL;
  CT_EACH_BLOCK(arm, v->op) {
    const ct_value *given = ct_is_dead_end(arm) ? NULL : *ct_yielded(arm, v->index);
    if (!given || ct_is(given, CT_OP_POISON)) continue;
    if (sole) return v;
    sole = given;
  }
  return sole ? origin_of(sole) : v;
}

// A value that a loop carries belongs to the line that computes its next one.
static const ct_loc *place_of(const ct_value *v) {
  if (v->op) return v->op->loc;
  const ct_op *loop = v->owner->parent;
  if (!loop) return v->owner->func->loc;
  size_t indices = loop->code == CT_OP_FOR;
  ct_value **next = v->index < indices ? NULL : ct_yielded(v->owner, v->index - indices);
  const ct_op *op = next ? (*next)->op : NULL;
  return op && has_own_place(op) && op->loc ? op->loc : loop->loc;
}

static const char *why_saved(const ct_value *v) {
  const ct_op *op = v->op;
  if (!op) return v->owner->parent ? "the loop carries it" : "it is an argument";
  if (op->code == CT_OP_TAPE_ALLOC) return "it leads to a further part of the tape";
  if (op->code == CT_OP_CALL || op->code == CT_OP_FOREIGN) return "a call gives it";
  if (op->regions[0]) return ct_is_loop(op) ? "a loop gives it" : "a branch gives it";
  if (ct_is_allocation(op)) return "it is the address of an allocation";
  if (ct_module_of(op)->options.save_everything) return "--cotan-save-everything asks for that";
  if (op->code == CT_OP_LOAD && !(op->flags & CT_STABLE)) return "its memory may be overwritten";
  if (op->operands.len && ct_operand(op, 0)->type->kind == CT_FLOAT && v->type->kind != CT_FLOAT)
    return "it decides something, so it must come back bit for bit";
  return "that is cheaper than computing it again";
}

void ct_record_taped(const ct_value *v, const ct_type *stored_as) {
  if (!diag_of(ct_block_of(v))->journal) return;
  const ct_value *origin = origin_of(v);
  record_saved(ct_block_of(v), place_of(origin), v->type == &ct_ptr ? "pointer" : v->type->text,
               ct_stride(stored_as), why_saved(origin));
}

static void record_undo(const ct_op *op, bool keeps_copy) {
  int64_t bytes = -1;
  mark(op, "undone",
       "the reverse sweep takes this write back, so that earlier reads can be repeated");
  if (!keeps_copy) return;
  (void)ct_int_value(ct_operand(op, 2), &bytes);
  record_saved(op->block, op->loc, "memory", bytes, "this write destroys it");
}

void ct_record_forced_undo(const ct_op *write) {
  if (diag_of(write->block)->journal) record_undo(write, ct_ops[write->code].form != CT_FORM_STORE);
}

// Only floats count: nearly every line has an index or an address that is computed again.
void ct_record_plan(const ct_func *func, const ct_plan *plan) {
  if (!func->module->diag->journal) return;
  CT_EACH(i, plan->recomputed) {
    const ct_value *v = plan->recomputed.items[i];
    if (v->type->kind != CT_FLOAT || !has_own_place(v->op)) continue;
    mark(v->op, "recomputed",
         v->op->code == CT_OP_LOAD
             ? "the reverse sweep reads this memory again"
             : ct_format(func->module->scratch, "%s is cheaper to compute again than to save",
                         ct_ops[v->op->code].text));
  }
  CT_EACH_NESTED(op, func->body) {
    if ((op->flags & CT_UNDO) && ct_written_address(op))
      record_undo(op, op->code == CT_OP_MEMCPY && ct_is(ct_operand(op, 0), CT_OP_TAPE_ALLOC));
  }
}

// ---- Tensors ----

void ct_record_graph(const ct_op *request) {
  if (diag_of(request->block)->journal) record_request(request);
}

static bool varies(const ct_sweep *s, const ct_op *op) {
  CT_EACH(i, op->results) {
    if (ct_varies(s, op->results.items[i])) return true;
  }
  return false;
}

// The rules sweep over copies of a kernel's body, so here the same is asked of the original.
static void record_body(const ct_sweep *outer, const ct_op *kernel) {
  ct_sweep s = {.arena = outer->arena};
  CT_EACH_OP(op, kernel->regions[0]) {
    if (!has_own_place(op)) continue;
    CT_EACH(i, op->operands) {
      if (ct_varies(outer, ct_operand(op, i))) ct_set_varying(&s, ct_operand(op, i));
    }
    if (ct_holds_floats(ct_result(op)->type) && ct_passes_on(&s, op))
      ct_set_varying(&s, ct_result(op));
    mark(op, varies(&s, op) ? "active" : "constant", NULL);
  }
}

void ct_record_varying(const ct_sweep *s, const ct_op *op) {
  if (!diag_of(op->block)->journal || !has_own_place(op)) return;
  mark(op, varies(s, op) ? "active" : "constant", NULL);
  if (op->code == CT_OP_KERNEL) record_body(s, op);
}

static int64_t known_bytes(const ct_type *tensor) {
  int64_t bytes = ct_stride(tensor->element);
  for (unsigned i = 0; i < tensor->rank; i++)
    if (tensor->dims[i] == CT_DYNAMIC || __builtin_mul_overflow(bytes, tensor->dims[i], &bytes))
      return -1;
  return bytes;
}

void ct_record_tensor(const ct_value *tensor, const char *why_kept) {
  const ct_op *op = tensor->op;
  if (!diag_of(op->block)->journal) return;
  if (why_kept)
    record_saved(op->block, op->loc, tensor->type->text, known_bytes(tensor->type), why_kept);
  else if (op->code != CT_OP_RESHAPE)
    mark(op, "recomputed",
         ct_format(ct_module_of(op)->scratch, "%s is cheaper to compute again than to keep",
                   tensor->type->text));
}
