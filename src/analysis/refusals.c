// refusals.c: what cannot be differentiated, given where derivatives flow.
// Code that is sure to be part of the derivative gets an error. Speculative code, such as one arm
// of an indirect call, is made to stop the program if it ever runs.
#include "analysis/regions.h"
#include "ir/bits.h"
#include "ir/builder.h"

typedef struct {
  ct_memory *m;
  const ct_flows *flows;
  const ct_detours *detours;
  const ct_symbol *exposed;  // a global that leads to derivatives, and that any code may name
} judge;

static bool takes_varied_value(const judge *j, const ct_op *op) {
  CT_EACH(i, op->operands) {
    const ct_value *v = ct_operand(op, i);
    if (ct_is(v, CT_OP_INTTOPTR) && ct_significand_source(ct_operand(v->op, 0)))
      v = ct_operand(v->op, 0);
    if (v->type == &ct_ptr || !ct_value_is(j->flows, v, CT_VARIES)) continue;
    ct_layout layout = v->type->kind == CT_INT ? ct_layout_of_int(j->m, v) : (ct_layout){0};
    CT_EACH(k, layout.pieces) {
      const ct_type *type = layout.pieces.items[k].type;
      if (type && type->kind == CT_FLOAT) return true;
    }
    if (v->type->kind == CT_FLOAT) return true;
  }
  return false;
}

static bool reaches_region(const judge *j, const ct_op *op, unsigned state) {
  ct_region_vec regions = ct_regions_reached(j->m, op);
  CT_EACH(i, regions) {
    if (ct_region_is(j->flows, regions.items[i], state)) return true;
  }
  return false;
}

static bool gives_useful_value(const judge *j, const ct_op *op) {
  CT_EACH(i, op->results) {
    if (ct_value_is(j->flows, op->results.items[i], CT_USEFUL)) return true;
  }
  return false;
}

static const char *object_to_call(const judge *j, const ct_op *op) {
  const ct_func *callee = op->symbol;
  const ct_module *module = callee->module;
  ct_arena *arena = module->arena;
  if (callee->refusal) return callee->refusal;
  if (ct_has_rule(op)) {
    bool is_forward = j->m->request->mode == CT_FORWARD;
    if (is_forward ? callee->rule.forward : callee->rule.reverse) return NULL;
    return ct_format(arena,
                     "cannot differentiate the call to '%s': it has no rule for %s mode; add one "
                     "with COTAN_%s_RULE",
                     callee->display, is_forward ? "forward" : "reverse",
                     is_forward ? "FORWARD" : "REVERSE");
  }
  if (callee->summary == CT_PRODUCES)
    return ct_format(arena,
                     "cannot differentiate the call to '%s': it may overwrite memory that carries "
                     "derivatives; let it write to a separate buffer, and copy from there",
                     callee->display);
  if (callee->declared)
    return ct_format(arena,
                     "cannot differentiate the call to '%s': it is given values that carry "
                     "derivatives, and its body is not available. Define it in this file, or give "
                     "it the attribute cotan.summary = \"observes\" if it only reads them",
                     callee->display);
  const char *advice = callee->advice;
  if (!advice && module->advise) advice = module->advise(arena, callee->name);
  return ct_format(
      arena,
      "cannot differentiate the call to '%s': it is given values that carry "
      "derivatives, and its body is not available. %s Or give it a rule "
      "(COTAN_REVERSE_RULE, COTAN_FORWARD_RULE), or mark it COTAN_INACTIVE if no "
      "derivative passes through it",
      callee->display,
      advice ? advice : "Compile the file that defines it with 'cotan cc', and link that.");
}

// An atomic counter may be a pointer, whose twin would stay behind.
static bool steps_pointer(const judge *j, const ct_op *op) {
  if (!(ct_own_effects(op) & CT_WRITES) || op->operands.len != 2 ||
      ct_operand(op, 1)->type != &ct_i64)
    return false;
  const ct_region *home = ct_region_of(j->m, ct_operand(op, 0));
  ct_span at = ct_position_of(j->m, ct_operand(op, 0), 8);
  for (size_t i = 0; home && i < home->slots.len; i++) {
    const ct_slot *slot = &home->slots.items[i];
    if (slot->type == &ct_ptr && ct_span_meets(at, 1, slot->at, 1) &&
        ct_leads_to(j->flows, slot->target.region, CT_VARIES))
      return true;
  }
  return false;
}

// An exchange of n for n + 1, as in weak_ptr::lock, counts, though n may share its region with
// floats.
static bool steps_count(const ct_op *op) {
  if (ct_summary_of(op) != CT_OBSERVES || op->operands.len != 3) return false;
  const ct_value *fresh = ct_operand(op, 2);
  return ct_is(fresh, CT_OP_ADDI) && ct_operand(fresh->op, 0) == ct_operand(op, 1) &&
         ct_is(ct_operand(fresh->op, 1), CT_OP_CONSTANT);
}

static const char *object_to_opaque(const judge *j, const ct_op *op) {
  ct_summary summary = ct_summary_of(op);
  if (op->code == CT_OP_CALL) {
    bool is_lost =
        summary == CT_UNKNOWN && (takes_varied_value(j, op) || reaches_region(j, op, CT_VARIES));
    bool overwrites = summary == CT_PRODUCES && !op->symbol->is_inactive &&
                      reaches_region(j, op, CT_VARIES | CT_USEFUL);
    return is_lost || overwrites ? object_to_call(j, op) : NULL;
  }
  bool matters =
      ((ct_own_effects(op) & CT_WRITES) && !steps_count(op)) || gives_useful_value(j, op);
  if (!matters) return NULL;
  bool is_varied =
      takes_varied_value(j, op) || (summary == CT_UNKNOWN && reaches_region(j, op, CT_VARIES));
  CT_EACH(i, op->results) is_varied |= ct_value_is(j->flows, op->results.items[i], CT_VARIES);
  if (!is_varied && !steps_pointer(j, op)) return NULL;
  return ct_format(ct_module_of(op)->arena,
                   "cannot differentiate %s; write it in plain code, or move it to a function that "
                   "has a rule (COTAN_REVERSE_RULE, COTAN_FORWARD_RULE)",
                   op->text);
}

static bool is_scrambling(const ct_op *op) {
  if (!op || ct_bit_role_of(op) == CT_BITS_NONE) return false;
  if (ct_bit_role_of(op) == CT_BITS_MOVE) return is_scrambling(ct_operand(op, 0)->op);
  return ct_bit_role_of(op) == CT_BITS_ARITHMETIC && op->code != CT_OP_SHLI;
}

// LLVM may keep a union in a float's register, also while its integer member is the one in use.
static bool may_hold_integer(const ct_memory *m, ct_map *seen, const ct_value *v) {
  if (ct_map_get(seen, (uintptr_t)v)) return false;
  ct_map_put(m->arena, seen, (uintptr_t)v, (void *)v);
  const ct_op *op = v->op ? v->op : v->owner->parent;
  if (!op) return false;
  if (op->code == CT_OP_BITCAST) return !ct_significand_source(ct_operand(op, 0));
  if (op->code == CT_OP_LOAD)
    return ct_contents(m, ct_operand(op, 0), v->type->size) & CT_HOLDS_INT;
  if (op->code == CT_OP_CONSTANT) return ct_is_small_integer(v);
  if (op->code == CT_OP_SELECT)
    return may_hold_integer(m, seen, ct_operand(op, 1)) ||
           may_hold_integer(m, seen, ct_operand(op, 2));
  size_t i = v->index - (!v->op && op->code == CT_OP_FOR);
  if (ct_is_loop(op) && may_hold_integer(m, seen, *ct_carried_init(op, i))) return true;
  CT_EACH_BLOCK(inner, op) {
    if (!ct_is_dead_end(inner) && may_hold_integer(m, seen, *ct_yielded(inner, i))) return true;
  }
  return false;
}

// Whether all that is computed from `op` is dropped unless `source` chose a zero, which may be an
// integer's too.
static bool counts_only_for_zero(const ct_memory *m, const ct_op *op, const ct_value *source) {
  const ct_op *choice = source->op;
  size_t arm = 0;
  for (size_t i = 1; i < 3 && (ct_is(source, CT_OP_IF) || ct_is(source, CT_OP_SELECT)); i++) {
    ct_value *const *chosen = choice->regions[0] ? ct_yielded(choice->regions[i - 1], source->index)
                                                 : &choice->operands.items[i];
    if (chosen && ct_is_float(*chosen, 0)) arm = i;
  }
  ct_map derived = {0};
  ct_map_put(m->arena, &derived, (uintptr_t)ct_result(op), &derived);
  for (const ct_op *user = op->next; arm && user; user = ct_walk_next(op->block, user)) {
    bool drops = user->code == CT_OP_SELECT && ct_operand(user, 0) == ct_operand(choice, 0);
    CT_EACH(i, user->operands) {
      if (!ct_map_get(&derived, (uintptr_t)ct_operand(user, i)) || (drops && i == arm)) continue;
      if (ct_ops[user->code].form > CT_FORM_CAST) return false;
      ct_map_put(m->arena, &derived, (uintptr_t)ct_result(user), &derived);
    }
  }
  return arm != 0;
}

static const char *object_to_bits(const judge *j, const ct_op *op) {
  bool converts = op->code == CT_OP_SITOFP || op->code == CT_OP_UITOFP;
  const ct_value *source = op->code == CT_OP_BITCAST ? ct_scaled_into_bits(op) : NULL;
  if (!source && (converts || (op->code == CT_OP_BITCAST && is_scrambling(ct_operand(op, 0)->op))))
    source = ct_significand_source(ct_operand(op, 0));
  if (!source || !ct_value_is(j->flows, source, CT_VARIES) || !gives_useful_value(j, op))
    return NULL;
  if (may_hold_integer(j->m, &(ct_map){0}, source) || counts_only_for_zero(j->m, op, source))
    return NULL;
  return "cannot differentiate integer arithmetic on the bits of a floating-point number; use "
         "floating-point operations, or give the function a rule (COTAN_REVERSE_RULE, "
         "COTAN_FORWARD_RULE)";
}

static const ct_symbol *find_exposed(const judge *j) {
  CT_EACH(i, j->m->named) {
    if (j->m->named.items[i]->is_exported) return j->m->named.items[i];
  }
  CT_EACH(i, j->m->globals) {
    const ct_symbol *global = j->m->globals.items[i];
    if (global->is_exported && !global->is_constant && !global->is_inactive &&
        ct_leads_to(j->flows, ct_global_region(j->m, global), CT_VARIES))
      return global;
  }
  return NULL;
}

static const char *object_to_exposure(const judge *j, const ct_op *op) {
  if (!j->exposed || ct_summary_of(op) != CT_UNKNOWN) return NULL;
  bool is_call = op->code == CT_OP_CALL;
  bool may_call_back = !is_call || !op->symbol->is_library;
  CT_EACH(i, op->operands)
    may_call_back |=
        ct_is(ct_operand(op, i), CT_OP_ADDRESS) && !ct_operand(op, i)->op->symbol->is_variable;
  if (is_call ? !may_call_back : !(op->flags & CT_CALLS)) return NULL;
  if (is_call && op->symbol->refusal) return op->symbol->refusal;
  ct_arena *arena = ct_module_of(op)->arena;
  return ct_format(
      arena,
      "cannot differentiate %s: its body is not available, and it may use the global "
      "'%s', which carries derivatives, by its name or through a callback. Compile it with "
      "'cotan cc', or mark it COTAN_INACTIVE if it leaves the global alone",
      is_call ? ct_format(arena, "the call to '%s'", op->symbol->display) : op->text,
      j->exposed->display);
}

static const char *objection(const judge *j, const ct_op *op) {
  const char *unseen = ct_map_get(&j->detours->refusals, (uintptr_t)op);
  if (!unseen) unseen = ct_blind_spot(j->flows, op);
  if (!unseen) unseen = ct_object_to_message(op, j->m->request->mode != CT_FORWARD);
  if (unseen) return unseen;
  if (ct_has_rule(op))
    return takes_varied_value(j, op) || reaches_region(j, op, CT_VARIES) ? object_to_call(j, op)
                                                                         : NULL;
  if (!ct_is_opaque(op)) return object_to_bits(j, op);
  const char *why = object_to_opaque(j, op);
  return why ? why : object_to_exposure(j, op);
}

static void mark_certain(ct_memory *m, ct_map *certain, ct_func *func) {
  if (ct_map_get(certain, (uintptr_t)func)) return;
  ct_map_put(m->arena, certain, (uintptr_t)func, func);
  CT_EACH_LIVE(op, func->body) {
    if (ct_enters(op) && !(op->flags & CT_SPECULATIVE)) mark_certain(m, certain, op->symbol);
  }
}

// The innermost arm of a branch that is sure to run `op` and whose other arm goes on; or null.
static ct_block *arm_around(const ct_op *op) {
  const ct_op *branch = op->block->parent;
  if (!branch || branch->code != CT_OP_IF) return NULL;
  const ct_block *other = branch->regions[op->block == branch->regions[0]];
  return ct_is_dead_end(other) ? arm_around(branch) : op->block;
}

static void stop_before(ct_op *place, const ct_loc *loc, const char *why) {
  ct_builder b = ct_builder_before(place);
  b.loc = loc;
  if (!place->prev || place->prev->code != CT_OP_FAIL)
    ct_fail(&b, ct_located(ct_module_of(place)->arena, loc, "error", why));
}

static void cut(ct_block *arm, const ct_loc *loc, const char *why) {
  while (arm->first) ct_erase(arm->first);
  stop_before(ct_insert(arm, NULL, CT_OP_UNREACHABLE, loc), loc, why);
}

typedef struct {
  ct_op *op;
  const char *why;
  bool is_speculative;
} refusal;
typedef CT_VEC(refusal) refusal_vec;

// A call through a pointer that no function of ours fits is often an optional callback.
static bool may_be_skipped(const ct_memory *m, const ct_op *op) {
  if (op->code != CT_OP_FOREIGN || !(op->flags & CT_CALLS)) return false;
  for (const ct_op *outer = op->block->parent; outer; outer = outer->block->parent)
    if (outer->code == CT_OP_IF) return true;
  return op->block->func != m->funcs.items[0];
}

static refusal_vec find_refusals(const judge *j) {
  ct_memory *m = j->m;
  refusal_vec found = {0};
  ct_map certain = {0};
  mark_certain(m, &certain, m->funcs.items[0]);
  CT_EACH(f, m->funcs) {
    bool is_certain = ct_map_get(&certain, (uintptr_t)m->funcs.items[f]);
    CT_EACH_LIVE(op, m->funcs.items[f]->body) {
      bool is_speculative = (op->flags & CT_SPECULATIVE) || !is_certain || may_be_skipped(m, op);
      refusal r = {op, objection(j, op), is_speculative};
      if (r.why) CT_PUSH(m->arena, &found, r);
    }
  }
  return found;
}

// Code that stops the program need not be analyzed, and what it would do to memory is often the
// only reason to track that.
ct_status ct_refuse_lost_derivatives(ct_memory *m, const ct_flows *flows, const ct_detours *detours,
                                     bool *has_cut) {
  judge j = {m, flows, detours, NULL};
  j.exposed = find_exposed(&j);
  refusal_vec refusals = find_refusals(&j);
  *has_cut = false;
  CT_EACH(i, refusals) {
    const refusal *r = &refusals.items[i];
    ct_block *arm = r->is_speculative ? arm_around(r->op) : NULL;
    if (arm && !ct_is_dead_end(arm)) cut(arm, r->op->loc, r->why);
    *has_cut |= arm != NULL;
  }
  ct_status status = CT_OK;
  for (size_t i = 0; !*has_cut && i < refusals.len; i++) {
    const refusal *r = &refusals.items[i];
    if (r->is_speculative) stop_before(r->op, r->op->loc, r->why);
    else status = ct_error(ct_module_of(r->op)->diag, r->op->loc, "%s", r->why);
  }
  return status;
}
