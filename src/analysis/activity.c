// activity.c: which values and regions carry derivatives.
// Values and regions are the nodes of one graph of data flow. A node is active if an input reaches
// it (it varies) and it reaches an output (it is useful).
#include "analysis/regions.h"
#include "ir/bits.h"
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

static void reach(ct_arena *arena, ct_region_vec *found, ct_region *region) {
  region = ct_find(region);
  if (!region) return;
  CT_EACH(i, *found) {
    if (found->items[i] == region) return;
  }
  CT_PUSH(arena, found, region);
  CT_EACH(i, region->slots) reach(arena, found, region->slots.items[i].target.region);
}

ct_region_vec ct_regions_reached(const ct_memory *m, const ct_op *op) {
  ct_region_vec found = {0};
  CT_EACH(i, op->operands) {
    if (ct_operand(op, i)->type == &ct_ptr)
      reach(m->arena, &found, ct_region_of(m, ct_operand(op, i)));
  }
  return found;
}

// A rule may make anything that it is given depend on anything else.
static void connect_rule(graph *g, const ct_op *call) {
  unsigned hub = add_node(g);
  ct_region_vec regions = ct_regions_reached(g->m, call);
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
  ct_region_vec regions =
      ct_own_effects(op) & CT_READS ? ct_regions_reached(g->m, op) : (ct_region_vec){0};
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

bool ct_leads_to(const ct_flows *f, ct_region *region, unsigned state) {
  ct_region_vec regions = {0};
  reach(f->m->arena, &regions, region);
  CT_EACH(i, regions) {
    if (ct_region_is(f, regions.items[i], state)) return true;
  }
  return false;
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
        ct_leads_to(&g->flows, slot->target.region, VARIES))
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
  CT_TRY(ct_refuse_lost_derivatives(m, &g.flows, &g.detours, is_stale));
  if (*is_stale) m->plants.len = 0;  // some may have been cut
  else *is_stale = find_new_plants(&g);
  if (!*is_stale && g.detours.suspect) warn_of_scratch_files(g.detours.suspect);
  return CT_OK;
}
