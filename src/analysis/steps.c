// steps.c: what a loop needs in order to run again from a snapshot.
// What it writes to outer memory needs known extents. What it only reads must come back too: from a
// snapshot, or by taking back the writes that follow.
#include "analysis/steps.h"

#include "analysis/loops.h"
#include "analysis/regions.h"

typedef struct {
  const ct_memory *m;
  ct_steps *steps;
  ct_footprint footprint;
  bool *overwritten;  // by region
  ct_op_vec earlier;  // the allocations and markers that come before the loop, in no other loop
} search;

static bool is_made_out_of_sight(const search *s, const ct_region *region) {
  CT_EACH(f, s->m->funcs) {
    CT_EACH_LIVE(op, s->m->funcs.items[f]->body) {
      if (!f && op == s->steps->loop) break;
      if (ct_is_allocation(op) && ct_region_of(s->m, ct_result(op)) == region &&
          (f || ct_is_in_loop(op)))
        return true;
    }
  }
  return false;
}

static void add_extent(search *s, const ct_region *region, ct_op *source, ct_symbol *global) {
  CT_PUSH(s->m->arena, &s->steps->extents,
          (ct_extent){.source = source,
                      .global = global,
                      .is_visible = (region->facts & CT_VISIBLE & ~CT_PINNED) != 0});
}

// To put back all of a divided global would undo the work of other threads.
static bool has_own_objects_only(const ct_memory *m, const ct_region *region) {
  CT_EACH(i, m->globals) {
    const ct_symbol *global = m->globals.items[i];
    if (global->is_divided && ct_global_region(m, global) == region) return false;
  }
  return !(region->facts & (CT_GIVEN_SHADOW | CT_GIVEN_CONSTANT | CT_FOREIGN | CT_RULED));
}

static bool add_objects(search *s, const ct_region *region) {
  size_t first = s->steps->extents.len;
  if (is_made_out_of_sight(s, region)) return false;
  CT_EACH(i, s->earlier) {
    ct_op *op = s->earlier.items[i];
    if (ct_region_of(s->m, ct_is_extent_marker(op) ? ct_operand(op, 0) : ct_result(op)) == region)
      add_extent(s, region, op, NULL);
  }
  CT_EACH(i, s->m->globals) {
    ct_symbol *global = s->m->globals.items[i];
    if (ct_global_region(s->m, global) == region && !global->is_constant && !global->is_divided)
      add_extent(s, region, NULL, global);
  }
  ct_extent *only = s->steps->extents.len == first + 1 ? &s->steps->extents.items[first] : NULL;
  if (only && !only->is_visible && ct_is_allocation(only->source))
    only->is_scratch = ct_is_scratch(&s->footprint, only->source);
  return true;
}

static bool is_earlier(const search *s, const ct_op *op) {
  CT_EACH(i, s->earlier) {
    if (s->earlier.items[i] == op) return true;
  }
  return false;
}

static bool always_marks(const search *s, const ct_block *block, const ct_value *pointer) {
  if (ct_is_dead_end(block)) return true;
  CT_EACH_OP(op, block) {
    if (ct_is_extent_marker(op) && ct_operand(op, 0) == pointer && is_earlier(s, op)) return true;
    if (op->code == CT_OP_IF && always_marks(s, op->regions[0], pointer) &&
        always_marks(s, op->regions[1], pointer))
      return true;
  }
  return false;
}

// Whether every run that reaches `block` marks the pointer ahead of the loop.
static bool is_marked(const search *s, const ct_block *block, const ct_value *pointer) {
  return always_marks(s, block, pointer) ||
         (block->parent && is_marked(s, ct_outer(block), pointer));
}

// Whether a pointer in the root, where `user` uses it, can only lead to objects of known extent.
static bool is_declared(const search *s, const ct_value *pointer, const ct_block *user,
                        ct_map *seen) {
  if (is_marked(s, user, pointer) || is_marked(s, s->steps->loop->block, pointer) ||
      ct_map_get(seen, (uintptr_t)pointer) || ct_is(pointer, CT_OP_NULL) ||
      ct_is(pointer, CT_OP_POISON))
    return true;
  ct_map_put(s->m->arena, seen, (uintptr_t)pointer, seen);
  const ct_op *op = pointer->op ? pointer->op : pointer->owner->parent;
  if (!op) return false;
  if (ct_is_allocation(op)) return is_earlier(s, op);
  if (op->code == CT_OP_ADDRESS) return op->symbol->size && !op->symbol->is_divided;
  if (op->code == CT_OP_OFFSET) return is_declared(s, ct_operand(op, 0), op->block, seen);
  if (op->code == CT_OP_SELECT)
    return is_declared(s, ct_operand(op, 1), op->block, seen) &&
           is_declared(s, ct_operand(op, 2), op->block, seen);
  size_t i = pointer->index - (!pointer->op && op->code == CT_OP_FOR);
  CT_EACH_BLOCK(inner, op) {
    if (!ct_is_dead_end(inner) && !is_declared(s, *ct_yielded(inner, i), inner, seen)) return false;
  }
  return op->code == CT_OP_IF ||
         (ct_is_loop(op) && is_declared(s, *ct_carried_init(op, i), op->block, seen));
}

static bool covers_writes(search *s, const ct_region *region) {
  const ct_op *loop = s->steps->loop;
  CT_EACH(i, s->footprint.accesses) {
    ct_op *op = s->footprint.accesses.items[i];
    const ct_value *to = ct_written_address(op);
    if (!to || ct_region_of(s->m, to) != region || is_declared(s, to, loop->block, &(ct_map){0}))
      continue;
    add_extent(s, region, op, NULL);
    if (!ct_find_coverage(s->m->arena, loop, &s->steps->extents.items[s->steps->extents.len - 1]))
      return false;
  }
  return true;
}

static bool meet_later_writes(search *s) {
  ct_threat_vec threats = ct_later_writes(s->m, s->steps->loop, s->footprint.accesses);
  CT_EACH(i, threats) {
    const ct_threat *t = &threats.items[i];
    if (!(s->footprint.marks[t->region->index] & CT_IS_OUTER)) continue;
    if (t->ends_life || (ct_written_address(t->write) && ct_may_write_twins(s->m, t->write)))
      return false;
    bool is_own = has_own_objects_only(s->m, t->region);
    if (is_own) s->overwritten[t->region->index] = true;
    else if (t->can_undo) CT_PUSH(s->m->arena, &s->steps->taken_back, t->write);
    else return false;
    s->steps->is_overwritten |= is_own;
  }
  return true;
}

bool ct_find_steps(const ct_memory *m, ct_op *loop, ct_steps *out) {
  *out = (ct_steps){.loop = loop};
  search s = {.m = m, .steps = out, .overwritten = CT_NEW_ARRAY(m->arena, bool, m->regions.len)};
  if (!ct_find_footprint(m, loop, &s.footprint) || !meet_later_writes(&s)) return false;
  out->prints = s.footprint.prints;
  for (ct_op *op = loop->block->func->body->first; op != loop;
       op = ct_live_next(loop->block->func->body, op))
    if ((ct_is_allocation(op) || ct_is_extent_marker(op)) && !ct_is_in_loop(op))
      CT_PUSH(m->arena, &s.earlier, op);
  CT_EACH(i, m->regions) {
    const ct_region *region = m->regions.items[i];
    unsigned marks = s.footprint.marks[i];
    if (!(marks & CT_IS_OUTER) || !((marks & CT_IS_WRITTEN) || s.overwritten[i])) continue;
    if (!add_objects(&s, region) ||
        (!has_own_objects_only(m, region) && !covers_writes(&s, region)))
      return false;
  }
  return true;
}
