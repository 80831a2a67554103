// classes.c: sort the regions into inactive, plain and tracked memory, and into alias groups.
#include "analysis/regions.h"

static bool has_twin(const ct_slot *slot) {
  return slot->target.region && (ct_find(slot->target.region)->facts & CT_SHADOWED);
}

// In reverse mode a shadow cannot hold a twin and an adjoint in the same bytes.
static bool is_crowded(const ct_region *region, const ct_slot *pointer) {
  CT_EACH(i, region->slots) {
    const ct_slot *other = &region->slots.items[i];
    if (ct_bears_adjoint(other) && ct_span_meets(pointer->at, 8, other->at, other->type->size))
      return true;
  }
  return false;
}

static void classify_region(ct_memory *m, ct_region *region) {
  bool is_reverse = m->request->mode != CT_FORWARD;
  if (region->facts & CT_HOMELESS) ct_add_facts(m, region, CT_TRACKED);
  if (region->facts & CT_TRACKED) ct_add_facts(m, region, CT_TABLED | CT_SHADOWED);
  CT_EACH(i, region->slots) {
    const ct_slot *slot = &region->slots.items[i];
    if (!has_twin(slot)) continue;
    ct_add_facts(m, region, CT_SHADOWED);
    if (region->facts & CT_HANDED_OVER) ct_add_facts(m, region, CT_HOMELESS);
    if (is_reverse && !(region->facts & CT_TABLED) && is_crowded(region, slot))
      ct_add_facts(m, region, CT_TABLED);
    if (region->facts & (CT_DETACHED | (is_reverse ? CT_TABLED : CT_HOMELESS)))
      ct_add_facts(m, slot->target.region, CT_DETACHED);
  }
}

static bool writes_twins(const ct_memory *m, const ct_op *op) {
  if (ct_ops[op->code].form == CT_FORM_STORE) return ct_has_twin(m, ct_operand(op, 0));
  if (op->code == CT_OP_MEMSET) return false;
  return ct_contents(m, ct_operand(op, 0), ct_length_of(op)) & CT_HOLDS_TWIN;
}

// Only the table copies a part of a twin.
static bool cuts_twins(const ct_memory *m, const ct_op *op, const ct_region *region) {
  if (m->request->mode == CT_FORWARD || op->code == CT_OP_MEMSET) return false;
  ct_span start = ct_position_of(m, ct_operand(op, 0), op->align ? op->align : 1);
  CT_EACH(i, region->slots) {
    const ct_slot *slot = &region->slots.items[i];
    if (has_twin(slot) && ct_pointer_cut(slot, start, ct_length_of(op)).inhabited) return true;
  }
  return false;
}

static void classify_write(ct_memory *m, const ct_op *op) {
  const ct_value *to = ct_written_address(op), *from = ct_read_address(op);
  ct_region *region = ct_region_of(m, to);
  if (!region || !(region->facts & CT_SHADOWED)) return;
  if ((ct_doubts_of(m, to) & CT_MAY_BE_CONSTANT) && writes_twins(m, op))
    ct_add_facts(m, region, CT_HOMELESS);
  if (ct_ops[op->code].form == CT_FORM_STORE) return;
  unsigned both = region->facts | (from ? ct_facts_of(m, from) : 0);
  bool is_ambiguous = m->request->mode != CT_FORWARD && !(both & CT_TRACKED) &&
                      ct_layout_of_write(m, op).is_ambiguous;
  unsigned shared = (both & (CT_TABLED | CT_TRACKED)) | (is_ambiguous ? CT_TRACKED : 0);
  if (!(shared & CT_TABLED) && cuts_twins(m, op, region)) shared |= CT_TABLED;
  ct_add_facts(m, region, shared);
  if (from && (ct_facts_of(m, from) & CT_SHADOWED)) ct_add_facts(m, ct_region_of(m, from), shared);
}

// Arguments that are `restrict` may overlap where they are only read, and adjoints are added there.
static void assign_groups(ct_memory *m) {
  ct_module *module = m->funcs.items[0]->module;
  unsigned outside = module->group_count + 1;
  module->group_count += 2;
  CT_EACH(f, m->funcs) {
    CT_EACH_NESTED(op, m->funcs.items[f]->body) op->group = 0;
    CT_EACH_LIVE(op, m->funcs.items[f]->body) {
      const ct_value *pointers[] = {ct_read_address(op), ct_written_address(op)};
      for (size_t i = 0; i < 2; i++) {
        ct_region *region = pointers[i] ? ct_region_of(m, pointers[i]) : NULL;
        if (!region) continue;
        if (region->facts & CT_REACHABLE) region->group = outside;
        if (!region->group) region->group = (module->group_count += 2) - 1;
        if (!region->shadow_group) region->shadow_group = region->group + 1;
        if (!i && (region->facts & CT_GIVEN_SHADOW) && m->request->mode != CT_FORWARD)
          region->shadow_group = outside + 1;
        if (ct_ops[op->code].form != CT_FORM_COPY) op->group = region->group;
      }
    }
  }
}

void ct_classify_regions(ct_memory *m) {
  do {
    m->changed = false;
    CT_EACH(i, m->regions) {
      if (!m->regions.items[i]->merged) classify_region(m, m->regions.items[i]);
    }
    if (m->changed) continue;
    CT_EACH(f, m->funcs) {
      CT_EACH_LIVE(op, m->funcs.items[f]->body) {
        if (ct_written_address(op)) classify_write(m, op);
      }
    }
  } while (m->changed);
  assign_groups(m);
}
