// plants.c: pointers to derivatives that the code leaves in memory without a shadow.
// Two pointers from outside may lead to one object, although they have separate regions. So what is
// planted through one may turn up in any pointer that is read through another. Both then keep their
// twins in the table, which goes by address.
#include "analysis/regions.h"

bool ct_is_exposed_region(const ct_region *region) {
  return (region->facts & CT_REACHABLE) && (region->facts & (CT_GIVEN_CONSTANT | CT_GLOBAL));
}

bool ct_is_written_by(const ct_memory *m, const ct_slot *slot, const ct_op *write) {
  bool is_store = ct_ops[write->code].form == CT_FORM_STORE;
  int64_t size = is_store ? ct_accessed_type(write)->size : ct_length_of(write);
  return ct_span_meets(ct_position_of(m, ct_written_address(write), 1), size, slot->at,
                       slot->type->size);
}

static void mark_reached(ct_memory *m, ct_map *marked, ct_region *region) {
  region = ct_find(region);
  if (!region || ct_map_get(marked, (uintptr_t)region)) return;
  ct_map_put(m->arena, marked, (uintptr_t)region, region);
  CT_EACH(i, region->slots) mark_reached(m, marked, region->slots.items[i].target.region);
}

typedef CT_VEC(ct_pointer) pointer_vec;

static pointer_vec planted_by(ct_memory *m, const ct_op *write) {
  const ct_region *home = ct_region_of(m, ct_written_address(write));
  pointer_vec found = {0};
  for (size_t i = 0; home && i < home->slots.len; i++) {
    const ct_slot *slot = &home->slots.items[i];
    if (slot->type == &ct_ptr && ct_is_written_by(m, slot, write))
      CT_PUSH(m->arena, &found, slot->target);
  }
  return found;
}

// Only a pointer that the code follows to floats can lose a derivative.
static bool leads_to_floats(ct_memory *m, ct_map *seen, ct_region *region) {
  region = ct_find(region);
  if (!region || ct_map_get(seen, (uintptr_t)region)) return false;
  ct_map_put(m->arena, seen, (uintptr_t)region, region);
  CT_EACH(i, region->slots) {
    const ct_slot *slot = &region->slots.items[i];
    if (ct_bears_adjoint(slot) || leads_to_floats(m, seen, slot->target.region)) return true;
  }
  return false;
}

// Gives the reader's pointers the offsets and doubts of the planted ones, and lists them.
static bool offer(ct_memory *m, ct_region *reader, pointer_vec planted, pointer_vec *takers) {
  size_t before = takers->len;
  CT_EACH(i, reader->slots) {
    ct_pointer *target = &reader->slots.items[i].target;
    if (!leads_to_floats(m, &(ct_map){0}, target->region)) continue;
    CT_EACH(k, planted) {
      ct_pointer moved = planted.items[k];
      moved.region = target->region;
      ct_link(m, target, moved, true);
    }
    CT_PUSH(m->arena, takers, *target);
  }
  return takers->len > before;
}

// Regions are merged last, since a reader may be the target of another.
static void spread_plant(ct_memory *m, const ct_op *write) {
  ct_region *home = ct_region_of(m, ct_written_address(write));
  pointer_vec planted = planted_by(m, write), takers = {0};
  ct_map below = {0};
  CT_EACH(i, planted) mark_reached(m, &below, planted.items[i].region);
  for (size_t i = 0; planted.len && i < m->regions.len; i++) {
    ct_region *reader = m->regions.items[i];
    if (reader->merged || reader == home || !ct_is_exposed_region(reader) ||
        ct_map_get(&below, (uintptr_t)reader) || !offer(m, reader, planted, &takers))
      continue;
    ct_add_facts(m, reader, CT_HOMELESS);
    ct_add_facts(m, home, CT_HOMELESS);
  }
  CT_EACH(i, takers) {
    CT_EACH(k, planted) ct_link(m, &takers.items[i], planted.items[k], false);
  }
}

void ct_spread_plants(ct_memory *m) {
  CT_EACH(i, m->plants) spread_plant(m, m->plants.items[i]);
}
