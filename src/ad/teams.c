// teams.c: what the engine must know of parallel regions. It derives their loops as any others, and
// the reverse of a team is a team. cpu/teams.c then keeps their additions from colliding.
#include "ad/engine.h"
#include "analysis/regions.h"
#include "ir/parallel.h"

typedef struct {
  ct_ad *ad;
  bool *is_shared;  // by region
  ct_map entered;
  const char *hindrance;
} survey;

static void share(survey *s, ct_region *region) {
  region = ct_find(region);
  if (!region || s->is_shared[region->index]) return;
  s->is_shared[region->index] = true;
  CT_EACH(i, region->slots) share(s, region->slots.items[i].target.region);
}

// Adjoints without a type are joined by a load and a store, which nothing can make atomic.
static bool moves_raw_adjoints(const ct_ad *ad, const ct_op *op) {
  const ct_memory *m = &ad->memory;
  const ct_value *from = ct_read_address(op);
  if (!ad->is_reverse || !from || !(ct_facts(ad, from) & CT_ACTIVE)) return false;
  bool is_copy = ct_ops[op->code].form == CT_FORM_COPY;
  if (!is_copy && (ct_accessed_type(op)->kind != CT_INT || !ct_active(ad, ct_result(op))))
    return false;
  ct_layout layout = is_copy ? ct_layout_of_write(m, op) : ct_layout_of_access(m, op);
  bool has_float = false;
  CT_EACH(i, layout.pieces) {
    const ct_piece *piece = &layout.pieces.items[i];
    if (!piece->type && (piece->has_shards || ad->has_untyped)) return true;
    has_float |= piece->type && piece->type->kind == CT_FLOAT;
  }
  if (is_copy) return false;
  int64_t size = ct_accessed_type(op)->size;
  return !has_float || (layout.is_ambiguous && !ct_sole_float_type(m, from, size));
}

static const char *hindrance_in(const ct_ad *ad, const ct_op *op) {
  if (ct_is_messaging(op)) return "it calls MPI";
  if (moves_raw_adjoints(ad, op)) return "it copies numbers as bytes of unknown type";
  CT_EACH(i, op->operands) {
    const ct_value *v = ct_operand(op, i);
    unsigned facts = v->type == &ct_ptr ? ct_facts(ad, v) : 0;
    if ((facts & CT_TABLED) && (v == ct_read_address(op) || v == ct_written_address(op)))
      return "it uses a constant workspace or a union for values with derivatives";
    if ((facts & CT_SHADOWED) && ad->is_reverse && ct_has_rule(op))
      return "it calls a rule that takes shadows";
  }
  return NULL;
}

static void visit(survey *s, const ct_op *team, const ct_block *block) {
  CT_EACH_LIVE(op, block) {
    if (!s->hindrance) s->hindrance = hindrance_in(s->ad, op);
    CT_EACH(i, op->operands) {
      const ct_value *v = ct_operand(op, i);
      if (ct_is(v, CT_OP_ADDRESS) || (block->parent && !ct_is_inside(team, v)))
        share(s, ct_region_of(&s->ad->memory, v));
    }
    if (!ct_enters(op) || ct_map_get(&s->entered, (uintptr_t)op->symbol)) continue;
    ct_map_put(s->ad->arena, &s->entered, (uintptr_t)op->symbol, op);
    visit(s, team, op->symbol->body);
  }
}

static void survey_team(survey *s, ct_op *team) {
  s->entered = (ct_map){0};
  s->hindrance = NULL;
  visit(s, team, team->regions[0]);
  if (!s->hindrance) return;
  team->flags &= ~(unsigned)CT_TEAM;
  ct_warn(s->ad->module->diag, team->loc,
          "the derivative of this parallel region runs on one thread, since %s", s->hindrance);
}

void ct_survey_teams(ct_ad *ad) {
  const ct_memory *m = &ad->memory;
  survey s = {.ad = ad};
  CT_EACH(f, m->funcs) {
    CT_EACH_LIVE(op, m->funcs.items[f]->body) {
      if (!(op->flags & CT_TEAM)) continue;
      if (!s.is_shared) s.is_shared = CT_NEW_ARRAY(ad->arena, bool, m->regions.len);
      survey_team(&s, op);
    }
  }
  for (size_t i = 0; s.is_shared && i < m->regions.len; i++) {
    ct_region *region = m->regions.items[i];
    if (!s.is_shared[i] && !(region->facts & CT_VISIBLE & ~CT_PINNED))
      region->facts |= CT_MEMBERS_OWN;
  }
}

void ct_reverse_await(ct_builder *b, const ct_op *await) {
  ct_value *enters = ct_consti(b, &ct_i32, ct_is_int(ct_operand(await, 0), 0));
  ct_call(b, await->symbol, CT_VALUES(enters));
}
