// activity.c: which values and regions carry derivatives, and what cannot be differentiated.
// Values and regions are the nodes of one graph of data flow. A node is active if an input reaches
// it (it varies) and it reaches an output (it is useful).
#include <string.h>

#include "analysis/regions.h"
#include "ir/bits.h"
#include "ir/builder.h"
#include "ir/parallel.h"

enum { VARIES = CT_VARIES, USEFUL = CT_USEFUL };

typedef struct {
  CT_VEC(unsigned) edges[2];  // outwards and inwards
  unsigned state;
} node;

typedef struct {
  ct_memory *m;
  CT_VEC(node) nodes;
  // Pointers from outside may alias. What is written through a constant one may be read through any
  // other, or in a global; and what is written to a global may be read through a constant one.
  unsigned via_constants, via_globals;
  const ct_symbol *exposed;  // a global that leads to derivatives, and that any code may name
  ct_flows flows;
  ct_detours detours;
} graph;

static unsigned value_node(const graph *g, const ct_value *v) { return ct_value_node(g->m, v); }
static unsigned region_node(const graph *g, ct_region *r) { return ct_region_node(g->m, r); }

static unsigned add_node(graph *g) {
  CT_PUSH(g->m->arena, &g->nodes, (node){0});
  return (unsigned)g->nodes.len - 1;
}

static void connect(graph *g, unsigned from, unsigned to) {
  CT_PUSH(g->m->arena, &g->nodes.items[from].edges[0], to);
  CT_PUSH(g->m->arena, &g->nodes.items[to].edges[1], from);
}

static void flow(void *context, ct_value *from, ct_value *to) {
  graph *g = context;
  if (from->type != &ct_ptr && to->type != &ct_ptr && to->type->bits >= 8)
    connect(g, value_node(g, from), value_node(g, to));
}

static void spread(graph *g, unsigned state) {
  CT_VEC(unsigned) worklist = {0};
  CT_EACH(i, g->nodes) {
    if (g->nodes.items[i].state & state) CT_PUSH(g->m->arena, &worklist, (unsigned)i);
  }
  while (worklist.len) {
    const node *n = &g->nodes.items[worklist.items[--worklist.len]];
    CT_EACH(i, n->edges[state == USEFUL]) {
      unsigned next = n->edges[state == USEFUL].items[i];
      if (g->nodes.items[next].state & state) continue;
      g->nodes.items[next].state |= state;
      CT_PUSH(g->m->arena, &worklist, next);
    }
  }
}

static bool is(const graph *g, unsigned n, unsigned state) {
  return (g->nodes.items[n].state & state) == state;
}

typedef CT_VEC(ct_region *) region_vec;

static void reach(ct_arena *arena, region_vec *found, ct_region *region) {
  region = ct_find(region);
  if (!region) return;
  CT_EACH(i, *found) {
    if (found->items[i] == region) return;
  }
  CT_PUSH(arena, found, region);
  CT_EACH(i, region->slots) reach(arena, found, region->slots.items[i].target.region);
}

static region_vec regions_reached(const graph *g, const ct_op *op) {
  region_vec found = {0};
  CT_EACH(i, op->operands) {
    if (ct_operand(op, i)->type == &ct_ptr)
      reach(g->m->arena, &found, ct_region_of(g->m, ct_operand(op, i)));
  }
  return found;
}

// A rule may make anything that it is given depend on anything else.
static void connect_rule(graph *g, const ct_op *call) {
  unsigned hub = add_node(g);
  region_vec regions = regions_reached(g, call);
  CT_EACH(i, regions) {
    connect(g, region_node(g, regions.items[i]), hub);
    connect(g, hub, region_node(g, regions.items[i]));
  }
  CT_EACH(i, call->operands) {
    if (ct_operand(call, i)->type->kind == CT_FLOAT)
      connect(g, value_node(g, ct_operand(call, i)), hub);
  }
  CT_EACH(i, call->results) {
    const ct_value *result = call->results.items[i];
    if (result->type->kind == CT_FLOAT) connect(g, hub, value_node(g, result));
    if (result->type == &ct_ptr) connect(g, hub, region_node(g, ct_region_of(g->m, result)));
  }
}

static bool is_ignored(ct_value *pointer) {
  const ct_value *base = ct_base_of(pointer);
  return ct_is(base, CT_OP_ADDRESS) && base->op->symbol->is_inactive;
}

// The node whose floats `op` writes to memory, if there is one.
static bool written_from(const graph *g, const ct_op *op, unsigned *from) {
  ct_value *to = ct_written_address(op),
           *source = ct_operand(op, ct_ops[op->code].form == CT_FORM_COPY);
  if (op->code == CT_OP_MEMSET || !ct_region_of(g->m, to) || is_ignored(to)) return false;
  if (!ct_moves_floats(g->m, op)) return false;
  if (source->type == &ct_ptr && !ct_region_of(g->m, source)) return false;
  *from =
      source->type == &ct_ptr ? region_node(g, ct_region_of(g->m, source)) : value_node(g, source);
  return true;
}

static void connect_write(graph *g, const ct_op *op) {
  const ct_value *to = ct_written_address(op);
  unsigned from;
  if (!written_from(g, op, &from)) return;
  connect(g, from, region_node(g, ct_region_of(g->m, to)));
  if (!(ct_facts_of(g->m, to) & CT_REACHABLE)) return;
  if (ct_doubts_of(g->m, to) & CT_MAY_BE_CONSTANT) connect(g, from, g->via_constants);
  if (ct_facts_of(g->m, to) & CT_GLOBAL) connect(g, from, g->via_globals);
}

static bool passes_bits_on(const ct_memory *m, const ct_op *op) {
  if (!ct_bit_role_of(op)) return false;
  const ct_value *x = ct_operand(op, 0);
  const ct_type *type = x->type->kind == CT_INT ? ct_sole_float_type(m, x, x->type->size) : NULL;
  return !type || !ct_drops_significand(op, type);
}

static bool is_unknown_instruction(const ct_op *op) {
  return op->code == CT_OP_FOREIGN && ct_summary_of(op) == CT_UNKNOWN && op->results.len &&
         !ct_counts_bits(op);
}

// Derivatives do not pass here, but one such op must not hide from the next that they should.
static void connect_unknown(graph *g, const ct_op *op) {
  unsigned hub = add_node(g);
  region_vec regions = ct_own_effects(op) & CT_READS ? regions_reached(g, op) : (region_vec){0};
  CT_EACH(i, regions) connect(g, region_node(g, regions.items[i]), hub);
  CT_EACH(i, op->operands) {
    if (ct_operand(op, i)->type != &ct_ptr) connect(g, value_node(g, ct_operand(op, i)), hub);
  }
  CT_EACH(i, op->results) {
    const ct_value *result = op->results.items[i];
    if (result->type != &ct_ptr && result->type->bits >= 8) connect(g, hub, value_node(g, result));
  }
}

static void connect_op(graph *g, ct_op *op) {
  if (is_unknown_instruction(op) && !(ct_own_effects(op) & CT_WRITES)) connect_unknown(g, op);
  ct_each_move(op, flow, g);
  if (ct_has_rule(op)) connect_rule(g, op);
  if (ct_calls(op, CT_INCOMING) || ct_calls(op, CT_OUTGOING))
    g->nodes.items[region_node(g, ct_region_of(g->m, ct_operand(op, 0)))].state |=
        ct_calls(op, CT_INCOMING) ? VARIES : USEFUL;
  if (ct_written_address(op)) connect_write(g, op);
  if (op->code == CT_OP_LOAD) {
    ct_value *from = ct_operand(op, 0);
    if (ct_region_of(g->m, from) && !is_ignored(from) && ct_moves_floats(g->m, op))
      connect(g, region_node(g, ct_region_of(g->m, from)), value_node(g, ct_result(op)));
  }
  CT_EACH(i, op->operands) {
    if (ct_flows_to_result(op, i) || passes_bits_on(g->m, op))
      flow(g, ct_operand(op, i), ct_result(op));
    // What a callee throws may be anything that it was given.
    if (ct_enters(op) && (op->flags & CT_CATCHES))
      g->nodes.items[value_node(g, ct_operand(op, i))].state |= USEFUL;
  }
}

static void connect_outside(graph *g) {
  const ct_memory *m = g->m;
  CT_EACH(i, m->regions) {
    ct_region *region = m->regions.items[i];
    unsigned n = region_node(g, region), facts = region->facts;
    if (region->merged) continue;
    if (facts & CT_GIVEN_SHADOW) g->nodes.items[n].state |= VARIES | USEFUL;
    if (!(facts & CT_REACHABLE)) continue;
    if (facts & (CT_GIVEN_CONSTANT | CT_GLOBAL)) connect(g, g->via_constants, n);
    if (facts & CT_GIVEN_CONSTANT) connect(g, g->via_globals, n);
  }
  const ct_block *body = m->funcs.items[0]->body;
  CT_EACH(i, body->args) {
    if (m->request->arguments[i] != 'c')
      g->nodes.items[value_node(g, body->args.items[i])].state |= VARIES;
  }
  CT_EACH(i, body->last->operands) {
    if (m->request->results[i] != 'c')
      g->nodes.items[value_node(g, ct_operand(body->last, i))].state |= USEFUL;
  }
}

static bool takes_varied_value(const graph *g, const ct_op *op) {
  CT_EACH(i, op->operands) {
    const ct_value *v = ct_operand(op, i);
    if (v->type == &ct_ptr || !is(g, value_node(g, v), VARIES)) continue;
    ct_layout layout = v->type->kind == CT_INT ? ct_layout_of_int(g->m, v) : (ct_layout){0};
    CT_EACH(k, layout.pieces) {
      const ct_type *type = layout.pieces.items[k].type;
      if (type && type->kind == CT_FLOAT) return true;
    }
    if (v->type->kind == CT_FLOAT) return true;
  }
  return false;
}

static bool reaches_region(const graph *g, const ct_op *op, unsigned state) {
  region_vec regions = regions_reached(g, op);
  CT_EACH(i, regions) {
    if (is(g, region_node(g, regions.items[i]), state)) return true;
  }
  return false;
}

static bool gives_useful_value(const graph *g, const ct_op *op) {
  CT_EACH(i, op->results) {
    if (is(g, value_node(g, op->results.items[i]), USEFUL)) return true;
  }
  return false;
}

static const char *object_to_call(const graph *g, const ct_op *op) {
  const ct_func *callee = op->symbol;
  const ct_module *module = callee->module;
  ct_arena *arena = module->arena;
  if (callee->refusal) return callee->refusal;
  if (ct_has_rule(op)) {
    bool is_forward = g->m->request->mode == CT_FORWARD;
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

bool ct_leads_to(const ct_flows *f, ct_region *region, unsigned state) {
  region_vec regions = {0};
  reach(f->m->arena, &regions, region);
  CT_EACH(i, regions) {
    if (ct_region_is(f, regions.items[i], state)) return true;
  }
  return false;
}

static bool leads_to_varied(const graph *g, ct_region *region) {
  return ct_leads_to(&g->flows, region, VARIES);
}

// An atomic counter may be a pointer, whose twin would stay behind.
static bool steps_pointer(const graph *g, const ct_op *op) {
  if (!(ct_own_effects(op) & CT_WRITES) || op->operands.len != 2 ||
      ct_operand(op, 1)->type != &ct_i64)
    return false;
  const ct_region *home = ct_region_of(g->m, ct_operand(op, 0));
  ct_span at = ct_position_of(g->m, ct_operand(op, 0), 8);
  for (size_t i = 0; home && i < home->slots.len; i++) {
    const ct_slot *slot = &home->slots.items[i];
    if (slot->type == &ct_ptr && ct_span_meets(at, 1, slot->at, 1) &&
        leads_to_varied(g, slot->target.region))
      return true;
  }
  return false;
}

static const char *object_to_opaque(const graph *g, const ct_op *op) {
  ct_summary summary = ct_summary_of(op);
  if (op->code == CT_OP_CALL) {
    bool is_lost =
        summary == CT_UNKNOWN && (takes_varied_value(g, op) || reaches_region(g, op, VARIES));
    bool overwrites = summary == CT_PRODUCES && !op->symbol->is_inactive &&
                      reaches_region(g, op, VARIES | USEFUL);
    return is_lost || overwrites ? object_to_call(g, op) : NULL;
  }
  bool matters = (ct_own_effects(op) & CT_WRITES) || gives_useful_value(g, op);
  if (!matters) return NULL;
  bool is_varied =
      takes_varied_value(g, op) || (summary == CT_UNKNOWN && reaches_region(g, op, VARIES));
  CT_EACH(i, op->results) is_varied |= is(g, value_node(g, op->results.items[i]), VARIES);
  if (!is_varied && !steps_pointer(g, op)) return NULL;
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

static const char *object_to_bits(const graph *g, const ct_op *op) {
  bool converts = op->code == CT_OP_SITOFP || op->code == CT_OP_UITOFP;
  const ct_value *source = op->code == CT_OP_BITCAST ? ct_scaled_into_bits(op) : NULL;
  if (!source && (converts || (op->code == CT_OP_BITCAST && is_scrambling(ct_operand(op, 0)->op))))
    source = ct_significand_source(ct_operand(op, 0));
  if (!source || !is(g, value_node(g, source), VARIES) || !gives_useful_value(g, op)) return NULL;
  if (may_hold_integer(g->m, &(ct_map){0}, source) || counts_only_for_zero(g->m, op, source))
    return NULL;
  return "cannot differentiate integer arithmetic on the bits of a floating-point number; use "
         "floating-point operations, or give the function a rule (COTAN_REVERSE_RULE, "
         "COTAN_FORWARD_RULE)";
}

static const ct_symbol *find_exposed(const graph *g) {
  CT_EACH(i, g->m->named) {
    if (g->m->named.items[i]->is_exported) return g->m->named.items[i];
  }
  CT_EACH(i, g->m->globals) {
    const ct_symbol *global = g->m->globals.items[i];
    if (global->is_exported && !global->is_constant && !global->is_inactive &&
        leads_to_varied(g, ct_global_region(g->m, global)))
      return global;
  }
  return NULL;
}

static const char *object_to_exposure(const graph *g, const ct_op *op) {
  if (!g->exposed || ct_summary_of(op) != CT_UNKNOWN) return NULL;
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
      g->exposed->display);
}

static const char *objection(const graph *g, const ct_op *op) {
  const char *unseen = ct_map_get(&g->detours.refusals, (uintptr_t)op);
  if (!unseen) unseen = ct_blind_spot(&g->flows, op);
  if (!unseen) unseen = ct_object_to_message(op, g->m->request->mode != CT_FORWARD);
  if (unseen) return unseen;
  if (ct_has_rule(op))
    return takes_varied_value(g, op) || reaches_region(g, op, VARIES) ? object_to_call(g, op)
                                                                      : NULL;
  if (!ct_is_opaque(op)) return object_to_bits(g, op);
  const char *why = object_to_opaque(g, op);
  return why ? why : object_to_exposure(g, op);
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

static refusal_vec find_refusals(const graph *g) {
  ct_memory *m = g->m;
  refusal_vec found = {0};
  ct_map certain = {0};
  mark_certain(m, &certain, m->funcs.items[0]);
  CT_EACH(f, m->funcs) {
    bool is_certain = ct_map_get(&certain, (uintptr_t)m->funcs.items[f]);
    CT_EACH_LIVE(op, m->funcs.items[f]->body) {
      refusal r = {op, objection(g, op), (op->flags & CT_SPECULATIVE) || !is_certain};
      if (r.why) CT_PUSH(m->arena, &found, r);
    }
  }
  return found;
}

// Code that stops the program need not be analyzed, and what it would do to memory is often the
// only reason to track that.
static ct_status refuse(const graph *g, bool *has_cut) {
  refusal_vec refusals = find_refusals(g);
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

// Where pointers from outside may alias, a write counts even if its own region is never read.
static void classify_outside_write(const graph *g, const ct_op *op, bool may_alias) {
  ct_value *to = ct_written_address(op);
  ct_region *region = ct_region_of(g->m, to);
  unsigned from;
  if (!region) return;
  bool writes_floats = written_from(g, op, &from);
  if (may_alias && ct_is_exposed_region(region) && !is_ignored(to) && ct_moves_floats(g->m, op))
    region->facts |= CT_ACTIVE | CT_SHADOWED | CT_HOMELESS;
  if (writes_floats && (ct_doubts_of(g->m, to) & CT_MAY_BE_CONSTANT) && is(g, from, VARIES) &&
      (region->facts & CT_ACTIVE))
    region->facts |= CT_HOMELESS;
}

static void find_homeless(const graph *g) {
  ct_memory *m = g->m;
  bool may_alias =
      is(g, g->via_constants, VARIES | USEFUL) || is(g, g->via_globals, VARIES | USEFUL);
  CT_EACH(i, m->regions) {
    ct_region *region = ct_find(m->regions.items[i]);
    if (!is(g, region_node(g, region), VARIES | USEFUL)) continue;
    region->facts |= CT_ACTIVE | CT_SHADOWED;
    if (may_alias && ct_is_exposed_region(region)) region->facts |= CT_HOMELESS;
  }
  CT_EACH(f, m->funcs) {
    CT_EACH_LIVE(op, m->funcs.items[f]->body) {
      if (ct_written_address(op)) classify_outside_write(g, op, may_alias);
    }
  }
}

static void warn_of_scratch_files(const ct_op *output) {
  ct_warn(ct_module_of(output)->diag, output->loc,
          "this writes values that carry derivatives, and the function also reads numbers in. "
          "Those count as constant; if they are the same values, keep them in memory instead");
}

static bool plants_derivatives(const graph *g, const ct_op *op) {
  const ct_value *to = ct_written_address(op);
  const ct_region *home = to && op->code != CT_OP_MEMSET ? ct_region_of(g->m, to) : NULL;
  if (!home || !ct_is_exposed_region(home)) return false;
  if (!(ct_doubts_of(g->m, to) & CT_MAY_BE_CONSTANT) && !(home->facts & CT_GLOBAL)) return false;
  if (op->code == CT_OP_STORE && !ct_region_of(g->m, ct_operand(op, 0))) return false;
  CT_EACH(i, home->slots) {
    const ct_slot *slot = &home->slots.items[i];
    if (slot->type == &ct_ptr && ct_is_written_by(g->m, slot, op) &&
        leads_to_varied(g, slot->target.region))
      return true;
  }
  return false;
}

static bool find_new_plants(const graph *g) {
  ct_memory *m = g->m;
  size_t known = m->plants.len;
  m->plants.len = 0;
  CT_EACH(f, m->funcs) {
    CT_EACH_LIVE(op, m->funcs.items[f]->body) {
      if (plants_derivatives(g, op)) CT_PUSH(m->arena, &m->plants, op);
    }
  }
  return m->plants.len > known;
}

ct_status ct_find_activity(ct_memory *m, bool *is_stale) {
  graph g = {.m = m};
  g.nodes.len = m->id_count + m->regions.len;
  CT_RESERVE(m->arena, &g.nodes, g.nodes.len + 64);
  g.via_constants = add_node(&g);
  g.via_globals = add_node(&g);
  connect_outside(&g);
  CT_EACH(f, m->funcs) {
    CT_EACH_LIVE(op, m->funcs.items[f]->body) connect_op(&g, op);
  }
  spread(&g, VARIES);
  spread(&g, USEFUL);
  m->active = CT_NEW_ARRAY(m->arena, bool, m->id_count);
  for (unsigned i = 0; i < m->id_count; i++) m->active[i] = is(&g, i, VARIES | USEFUL);
  unsigned char *states = CT_NEW_ARRAY(m->arena, unsigned char, g.nodes.len);
  CT_EACH(i, g.nodes) states[i] = (unsigned char)g.nodes.items[i].state;
  g.flows = (ct_flows){m, states};
  g.detours = ct_find_detours(&g.flows);
  find_homeless(&g);
  g.exposed = find_exposed(&g);
  CT_TRY(refuse(&g, is_stale));
  if (*is_stale) m->plants.len = 0;  // some may have been cut
  else *is_stale = find_new_plants(&g);
  if (!*is_stale && g.detours.suspect) warn_of_scratch_files(g.detours.suspect);
  return CT_OK;
}
