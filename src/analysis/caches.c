// caches.c: warn of globals that may hand a value from one call to the next.
// Globals are constants on entry, so the derivative of such a value is lost. A read is in the clear
// once a write has come before it that does not depend on a branch.
#include "analysis/loops.h"
#include "analysis/regions.h"

typedef struct {
  const ct_memory *m;
  ct_map entered, warned;
  ct_map changed;  // the regions that some op writes
} search;
typedef CT_VEC(const ct_region *) region_vec;

static bool holds(region_vec regions, const ct_region *region) {
  CT_EACH(i, regions) {
    if (regions.items[i] == region) return true;
  }
  return false;
}

static void warn(search *s, const ct_op *read, const ct_region *region) {
  CT_EACH(i, s->m->globals) {
    ct_symbol *global = s->m->globals.items[i];
    if (ct_global_region(s->m, global) != region || global->is_constant) continue;
    if (ct_map_get(&s->warned, (uintptr_t)global)) return;
    ct_map_put(s->m->arena, &s->warned, (uintptr_t)global, global);
    ct_warn(
        global->module->diag, read->loc,
        "the global '%s' is written with values that carry derivatives, and may be read here "
        "first. What an earlier call left in it counts as constant; if it is a cache, turn that "
        "off while differentiating",
        global->display);
    return;
  }
}

static const ct_region *active_global(const search *s, const ct_value *pointer) {
  unsigned wanted = CT_GLOBAL | CT_ACTIVE;
  bool is_it = pointer && (ct_facts_of(s->m, pointer) & (wanted | CT_GIVEN_SHADOW)) == wanted;
  return is_it ? ct_region_of(s->m, pointer) : NULL;
}

// A table that is only read is active too, if a workspace from outside might be the same memory.
static bool may_change(const search *s, const ct_region *region) {
  return (region->facts & CT_RULED) || ct_map_get(&s->changed, (uintptr_t)region);
}

static void walk(search *s, ct_block *block, region_vec *written) {
  if (ct_is_dead_end(block)) return;
  CT_EACH_OP(op, block) {
    const ct_region *read = active_global(s, ct_read_address(op));
    const ct_region *write = active_global(s, ct_written_address(op));
    bool matters = op->code != CT_OP_LOAD || ct_is_active(s->m, ct_result(op));
    if (read && matters && may_change(s, read) && !holds(*written, read)) warn(s, op, read);
    if (write && !holds(*written, write)) CT_PUSH(s->m->arena, written, write);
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
  region_vec written = {0};
  CT_EACH(f, m->funcs) {
    CT_EACH_LIVE(op, m->funcs.items[f]->body) {
      const ct_region *region = active_global(&s, ct_written_address(op));
      if (region) ct_map_put(m->arena, &s.changed, (uintptr_t)region, op);
    }
  }
  walk(&s, m->funcs.items[0]->body, &written);
}
