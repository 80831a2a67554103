// caches.c: warn of globals that may hand a value from one call to the next.
// Globals are constants on entry, so the derivative of such a value is lost. A read is in the clear
// once a write to its place has come before it that does not depend on a branch. Where a pointer is
// read that is not in the clear, what it points to counts as a part of the global.
#include "analysis/loops.h"
#include "analysis/regions.h"

typedef struct {
  const ct_memory *m;
  ct_map entered, warned;
  ct_map owners;   // by region: the global that it is, or that keeps it from call to call
  ct_map changed;  // the regions that some op writes
} search;

typedef struct {
  const ct_region *region;
  ct_span at;
  int64_t size;
} place;
typedef CT_VEC(place) place_vec;

static place place_of(const search *s, const ct_op *op, const ct_value *pointer) {
  if (!pointer || !ct_region_of(s->m, pointer)) return (place){0};
  ct_form form = ct_ops[op->code].form;
  bool has_length = form == CT_FORM_COPY || form == CT_FORM_FILL;
  return (place){ct_region_of(s->m, pointer), ct_position_of(s->m, pointer, 1),
                 has_length ? ct_length_of(op) : ct_accessed_type(op)->size};
}

static ct_symbol *owner_of(const search *s, const ct_region *region) {
  bool is_kept = region && !(region->facts & CT_GIVEN_SHADOW);
  return is_kept ? ct_map_get(&s->owners, (uintptr_t)region) : NULL;
}

static void give(search *s, const ct_region *region, ct_symbol *global) {
  if (region && !ct_map_get(&s->owners, (uintptr_t)region))
    ct_map_put(s->m->arena, &s->owners, (uintptr_t)region, global);
}

static bool meets(place_vec written, place read) {
  CT_EACH(i, written) {
    place p = written.items[i];
    if (p.region == read.region && ct_span_meets(p.at, p.size, read.at, read.size)) return true;
  }
  return false;
}

static void note_write(const search *s, place_vec *written, place write) {
  if (!owner_of(s, write.region)) return;
  CT_EACH(i, *written) {
    place p = written->items[i];
    if (p.region == write.region && p.size >= write.size && ct_span_covers(p.at, write.at)) return;
  }
  CT_PUSH(s->m->arena, written, write);
}

static void warn(search *s, const ct_op *read, ct_symbol *global) {
  if (ct_map_get(&s->warned, (uintptr_t)global)) return;
  ct_map_put(s->m->arena, &s->warned, (uintptr_t)global, global);
  ct_warn(global->module->diag, read->loc,
          "the global '%s' is written with values that carry derivatives, and may be read here "
          "first. What an earlier call left in it counts as constant; if it is a cache, turn that "
          "off while differentiating",
          global->display);
}

// A table that is only read is active too, if a workspace from outside might be the same memory.
static bool may_change(const search *s, const ct_region *region) {
  return (region->facts & CT_RULED) || ct_map_get(&s->changed, (uintptr_t)region);
}

static void note_read(search *s, const ct_op *op, place_vec written, place read) {
  ct_symbol *global = owner_of(s, read.region);
  if (!global || meets(written, read)) return;
  CT_EACH(i, read.region->slots) {
    const ct_slot *slot = &read.region->slots.items[i];
    if (ct_span_meets(read.at, read.size, slot->at, slot->type->size))
      give(s, ct_find(slot->target.region), global);
  }
  bool matters = op->code != CT_OP_LOAD || ct_is_active(s->m, ct_result(op));
  if (matters && (read.region->facts & CT_ACTIVE) && may_change(s, read.region))
    warn(s, op, global);
}

static void note_access(search *s, const ct_op *op, place_vec *written) {
  place read = place_of(s, op, ct_read_address(op));
  place write = place_of(s, op, ct_written_address(op));
  // A buffer that grows moves its elements, and uses none.
  if (ct_ops[op->code].form == CT_FORM_COPY && read.region == write.region &&
      !(ct_facts_of(s->m, ct_read_address(op)) & CT_GLOBAL))
    return;
  note_read(s, op, *written, read);
  note_write(s, written, write);
}

static void walk(search *s, ct_block *block, place_vec *written) {
  if (ct_is_dead_end(block)) return;
  CT_EACH_OP(op, block) {
    note_access(s, op, written);
    if (ct_enters(op) && !ct_map_get(&s->entered, (uintptr_t)op->symbol)) {
      ct_map_put(s->m->arena, &s->entered, (uintptr_t)op->symbol, op);
      walk(s, op->symbol->body, written);
    }
    CT_EACH_BLOCK(inner, op) {
      size_t before = written->len;
      walk(s, inner, written);
      if (written->len > before && ct_is_conditional(inner, block)) written->len = before;
    }
  }
}

void ct_warn_of_caches(const ct_memory *m) {
  search s = {.m = m};
  place_vec written = {0};
  CT_EACH(i, m->globals) {
    ct_symbol *global = m->globals.items[i];
    const ct_region *region = ct_global_region(m, global);
    if ((region->facts & CT_GLOBAL) && !global->is_constant) give(&s, region, global);
  }
  CT_EACH(f, m->funcs) {
    CT_EACH_LIVE(op, m->funcs.items[f]->body) {
      const ct_region *region = place_of(&s, op, ct_written_address(op)).region;
      if (region) ct_map_put(m->arena, &s.changed, (uintptr_t)region, op);
    }
  }
  walk(&s, m->funcs.items[0]->body, &written);
}
