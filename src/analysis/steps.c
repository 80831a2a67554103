// steps.c: what a loop needs in order to run again.
//
// A region is outer if the loop's carried values, the values that it takes from outside or a global
// lead to it. Any other lives and dies in one iteration. The loop may not make or free outer
// memory, nor store twins there, and what it writes there needs known extents. What it only reads
// must come back too: from a snapshot, or by taking back the writes that follow.
#include "analysis/steps.h"

#include <string.h>

#include "analysis/loops.h"
#include "analysis/regions.h"

enum { OUTER = 1, TOUCHED = 2, WRITTEN = 4, IN_CALLEE = 8, OVERWRITTEN = 16 };

typedef struct {
  const ct_memory *m;
  ct_steps *steps;
  unsigned char *marks;  // by region
  ct_map callees;
  ct_op_vec accesses, lifetimes;
  ct_op_vec earlier;  // the allocations and markers that come before the loop, in no other loop
} search;

static unsigned marks_of(const search *s, const ct_value *pointer) {
  const ct_region *region = pointer ? ct_region_of(s->m, pointer) : NULL;
  return region ? s->marks[region->index] : 0;
}

static void mark_outer(search *s, ct_region *region) {
  region = ct_find(region);
  if (!region || (s->marks[region->index] & OUTER)) return;
  s->marks[region->index] |= OUTER;
  CT_EACH(i, region->slots) mark_outer(s, region->slots.items[i].target.region);
}

static bool is_allocation(const ct_op *op) {
  return op->code == CT_OP_ALLOCA || op->code == CT_OP_ALLOCATE || op->code == CT_OP_TAPE_ALLOC;
}

bool ct_is_extent_marker(const ct_op *op) {
  return op->code == CT_OP_CALL && !strcmp(op->symbol->name, "__cotan_extent");
}

static bool note_access(search *s, ct_op *op, bool in_callee) {
  const ct_value *pointers[] = {ct_read_address(op), ct_written_address(op)};
  for (size_t i = 0; i < 2; i++) {
    const ct_region *region = pointers[i] ? ct_region_of(s->m, pointers[i]) : NULL;
    if (!region) continue;
    if (region->facts & (CT_TABLED | CT_FOREIGN)) return false;
    s->marks[region->index] |= TOUCHED | (i ? WRITTEN : 0) | (in_callee ? IN_CALLEE : 0);
  }
  CT_PUSH(s->m->arena, &s->accesses, op);
  return !(op->flags & CT_VOLATILE);
}

static bool note_ops(search *s, const ct_block *block, bool in_callee) {
  CT_EACH_LIVE(op, block) {
    if (ct_has_rule(op) || op->code == CT_OP_TAPE_RELEASE || (op->flags & CT_CATCHES)) return false;
    if (ct_is_opaque(op) && !ct_is_extent_marker(op) &&
        (ct_own_effects(op) & (CT_READS | CT_WRITES)))
      return false;
    if ((ct_read_address(op) || ct_written_address(op)) && !note_access(s, op, in_callee))
      return false;
    if (is_allocation(op) || op->code == CT_OP_FREE) CT_PUSH(s->m->arena, &s->lifetimes, op);
    CT_EACH(i, op->operands) {
      const ct_value *v = ct_operand(op, i);
      if (ct_is(v, CT_OP_ADDRESS) || (!in_callee && !ct_is_inside(s->steps->loop, v)))
        mark_outer(s, ct_region_of(s->m, v));
    }
    if (!ct_enters(op) || ct_map_get(&s->callees, (uintptr_t)op->symbol)) continue;
    ct_map_put(s->m->arena, &s->callees, (uintptr_t)op->symbol, op);
    if (!note_ops(s, op->symbol->body, true)) return false;
  }
  return true;
}

static bool may_write_twins(const ct_memory *m, const ct_op *write) {
  bool is_store = ct_ops[write->code].form == CT_FORM_STORE;
  int64_t size = is_store ? ct_accessed_type(write)->size : ct_length_of(write);
  if (is_store && ct_accessed_type(write)->kind == CT_FLOAT) return false;
  return ct_contents(m, ct_written_address(write), size) & CT_HOLDS_TWIN;
}

static bool keeps_outer_memory_in_shape(const search *s) {
  CT_EACH(i, s->lifetimes) {
    const ct_op *op = s->lifetimes.items[i];
    if (marks_of(s, op->code == CT_OP_FREE ? ct_operand(op, 0) : ct_result(op)) & OUTER)
      return false;
  }
  CT_EACH(i, s->accesses) {
    const ct_op *op = s->accesses.items[i];
    if ((marks_of(s, ct_written_address(op)) & OUTER) && may_write_twins(s->m, op)) return false;
  }
  return true;
}

static bool is_made_out_of_sight(const search *s, const ct_region *region) {
  CT_EACH(f, s->m->funcs) {
    CT_EACH_LIVE(op, s->m->funcs.items[f]->body) {
      if (!f && op == s->steps->loop) break;
      if (is_allocation(op) && ct_region_of(s->m, ct_result(op)) == region &&
          (f || ct_is_in_loop(op)))
        return true;
    }
  }
  return false;
}

static void add_extent(search *s, const ct_region *region, ct_op *source, ct_symbol *global) {
  CT_PUSH(s->m->arena, &s->steps->extents,
          (ct_extent){source, global, (region->facts & CT_VISIBLE & ~CT_PINNED) != 0, false});
}

static bool has_own_objects_only(const ct_region *region) {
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
    if (ct_global_region(s->m, global) == region && !global->is_constant)
      add_extent(s, region, NULL, global);
  }
  ct_extent *only = s->steps->extents.len == first + 1 ? &s->steps->extents.items[first] : NULL;
  if (only && !only->is_visible && !(s->marks[region->index] & IN_CALLEE) &&
      (s->marks[region->index] & WRITTEN))
    only->is_scratch =
        is_allocation(only->source) && ct_is_scratch(s->m, s->steps->loop, region, only->source);
  return true;
}

// Whether a pointer in the root can only lead to objects whose extents are known.
static bool is_declared(const search *s, const ct_value *pointer, ct_map *seen) {
  if (ct_map_get(seen, (uintptr_t)pointer) || ct_is(pointer, CT_OP_NULL) ||
      ct_is(pointer, CT_OP_POISON))
    return true;
  ct_map_put(s->m->arena, seen, (uintptr_t)pointer, seen);
  CT_EACH(i, s->earlier) {
    const ct_op *op = s->earlier.items[i];
    if ((ct_is_extent_marker(op) ? ct_operand(op, 0) : ct_result(op)) == pointer) return true;
  }
  const ct_op *op = pointer->op ? pointer->op : pointer->owner->parent;
  if (!op) return false;
  if (op->code == CT_OP_ADDRESS) return op->symbol->size;
  if (op->code == CT_OP_OFFSET) return is_declared(s, ct_operand(op, 0), seen);
  if (op->code == CT_OP_SELECT)
    return is_declared(s, ct_operand(op, 1), seen) && is_declared(s, ct_operand(op, 2), seen);
  size_t i = pointer->index - (!pointer->op && op->code == CT_OP_FOR);
  CT_EACH_BLOCK(inner, op) {
    if (!ct_is_dead_end(inner) && !is_declared(s, *ct_yielded(inner, i), seen)) return false;
  }
  return op->code == CT_OP_IF || (ct_is_loop(op) && is_declared(s, *ct_carried_init(op, i), seen));
}

static bool covers_writes(search *s, const ct_region *region) {
  const ct_op *loop = s->steps->loop;
  CT_EACH(i, s->accesses) {
    ct_op *op = s->accesses.items[i];
    const ct_value *to = ct_written_address(op);
    if (!to || ct_region_of(s->m, to) != region || is_declared(s, to, &(ct_map){0})) continue;
    if (op->code != CT_OP_STORE || op->block != loop->regions[0] || ct_is_inside(loop, to))
      return false;
    add_extent(s, region, op, NULL);
  }
  return true;
}

static bool meet_later_writes(search *s) {
  ct_threat_vec threats = ct_later_writes(s->m, s->steps->loop, s->accesses);
  CT_EACH(i, threats) {
    const ct_threat *t = &threats.items[i];
    if (!(s->marks[t->region->index] & OUTER)) continue;
    if (t->ends_life || (ct_written_address(t->write) && may_write_twins(s->m, t->write)))
      return false;
    bool is_own = has_own_objects_only(t->region);
    if (is_own) s->marks[t->region->index] |= OVERWRITTEN;
    else if (t->can_undo) CT_PUSH(s->m->arena, &s->steps->taken_back, t->write);
    else return false;
    s->steps->is_overwritten |= is_own;
  }
  return true;
}

bool ct_find_steps(const ct_memory *m, ct_op *loop, ct_steps *out) {
  *out = (ct_steps){.loop = loop};
  search s = {.m = m, .steps = out, .marks = CT_NEW_ARRAY(m->arena, unsigned char, m->regions.len)};
  CT_EACH(i, loop->results) mark_outer(&s, ct_region_of(m, ct_carried_arg(loop, i)));
  if (!note_ops(&s, loop->regions[0], false) || !keeps_outer_memory_in_shape(&s) ||
      !meet_later_writes(&s))
    return false;
  for (ct_op *op = loop->block->func->body->first; op != loop;
       op = ct_live_next(loop->block->func->body, op))
    if ((is_allocation(op) || ct_is_extent_marker(op)) && !ct_is_in_loop(op))
      CT_PUSH(m->arena, &s.earlier, op);
  CT_EACH(i, m->regions) {
    const ct_region *region = m->regions.items[i];
    if (!(s.marks[i] & OUTER) || !(s.marks[i] & (WRITTEN | OVERWRITTEN))) continue;
    if (!add_objects(&s, region) || (!has_own_objects_only(region) && !covers_writes(&s, region)))
      return false;
  }
  return true;
}
