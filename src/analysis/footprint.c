// footprint.c: walk a loop and its callees, and mark the regions that they touch.
#include "analysis/footprint.h"

#include <string.h>

#include "analysis/regions.h"
#include "ir/parallel.h"

unsigned ct_marks_of(const ct_footprint *f, const ct_value *pointer) {
  const ct_region *region = pointer ? ct_region_of(f->m, pointer) : NULL;
  return region ? f->marks[region->index] : 0;
}

static void mark_outer(ct_footprint *f, ct_region *region) {
  region = ct_find(region);
  if (!region || (f->marks[region->index] & CT_IS_OUTER)) return;
  f->marks[region->index] |= CT_IS_OUTER;
  CT_EACH(i, region->slots) mark_outer(f, region->slots.items[i].target.region);
}

bool ct_is_extent_marker(const ct_op *op) {
  return op->code == CT_OP_CALL && !strcmp(op->symbol->name, "__cotan_extent");
}

static bool note_access(ct_footprint *f, ct_op *op, bool in_callee) {
  const ct_value *pointers[] = {ct_read_address(op), ct_written_address(op)};
  for (size_t i = 0; i < 2; i++) {
    const ct_region *region = pointers[i] ? ct_region_of(f->m, pointers[i]) : NULL;
    if (!region) continue;
    if (region->facts & (CT_TABLED | CT_FOREIGN)) return false;
    f->marks[region->index] |= (i ? CT_IS_WRITTEN : 0) | (in_callee ? CT_IS_IN_CALLEE : 0);
  }
  CT_PUSH(f->m->arena, &f->accesses, op);
  return !(op->flags & CT_VOLATILE);
}

static bool is_idle_print(const ct_op *op) {
  if (op->code != CT_OP_CALL || !op->symbol->only_prints) return false;
  CT_EACH_NESTED(user, op->block) {
    CT_EACH(i, user->operands) {
      if (ct_operand(user, i)->op == op) return false;
    }
  }
  return true;
}

static bool note_ops(ct_footprint *f, const ct_block *block, bool in_callee) {
  CT_EACH_LIVE(op, block) {
    if (ct_has_rule(op) || op->code == CT_OP_TAPE_RELEASE || (op->flags & CT_CATCHES)) return false;
    f->has_messages |= ct_is_messaging(op);
    if (!in_callee && is_idle_print(op)) CT_PUSH(f->m->arena, &f->prints, op);
    else if (ct_is_opaque(op) && !ct_is_extent_marker(op) && !ct_is_messaging(op) &&
             !ct_calls(op, CT_AWAITS) && (ct_own_effects(op) & (CT_READS | CT_WRITES)))
      return false;
    if ((ct_read_address(op) || ct_written_address(op)) && !note_access(f, op, in_callee))
      return false;
    if (ct_is_allocation(op) || op->code == CT_OP_FREE) CT_PUSH(f->m->arena, &f->lifetimes, op);
    CT_EACH(i, op->operands) {
      const ct_value *v = ct_operand(op, i);
      if (ct_is(v, CT_OP_ADDRESS) || (!in_callee && !ct_is_inside(f->loop, v)))
        mark_outer(f, ct_region_of(f->m, v));
    }
    if (!ct_enters(op) || ct_map_get(&f->callees, (uintptr_t)op->symbol)) continue;
    ct_map_put(f->m->arena, &f->callees, (uintptr_t)op->symbol, op);
    if (!note_ops(f, op->symbol->body, true)) return false;
  }
  return true;
}

bool ct_may_write_twins(const ct_memory *m, const ct_op *write) {
  bool is_store = ct_ops[write->code].form == CT_FORM_STORE;
  int64_t size = is_store ? ct_accessed_type(write)->size : ct_length_of(write);
  if (is_store && ct_accessed_type(write)->kind == CT_FLOAT) return false;
  return ct_contents(m, ct_written_address(write), size) & CT_HOLDS_TWIN;
}

static bool keeps_outer_memory_in_shape(const ct_footprint *f) {
  CT_EACH(i, f->lifetimes) {
    const ct_op *op = f->lifetimes.items[i];
    if (ct_marks_of(f, op->code == CT_OP_FREE ? ct_operand(op, 0) : ct_result(op)) & CT_IS_OUTER)
      return false;
  }
  CT_EACH(i, f->accesses) {
    const ct_op *op = f->accesses.items[i];
    if ((ct_marks_of(f, ct_written_address(op)) & CT_IS_OUTER) && ct_may_write_twins(f->m, op))
      return false;
  }
  return true;
}

bool ct_find_footprint(const ct_memory *m, const ct_op *loop, ct_footprint *out) {
  *out = (ct_footprint){
      .m = m, .loop = loop, .marks = CT_NEW_ARRAY(m->arena, unsigned char, m->regions.len)};
  CT_EACH(i, loop->results) mark_outer(out, ct_region_of(m, ct_carried_arg(loop, i)));
  return note_ops(out, loop->regions[0], false) && keeps_outer_memory_in_shape(out);
}

static bool is_nothing(const ct_value *pointer) {
  return ct_is(pointer, CT_OP_NULL) || ct_is(pointer, CT_OP_POISON) || ct_is_sentinel(pointer);
}

ct_op *ct_allocation_of(ct_value *pointer) {
  ct_value *base = ct_base_of(pointer);
  ct_op *op = base->op;
  if (!op || ct_is_allocation(op)) return op;
  if (op->code != CT_OP_IF) return NULL;
  ct_value *source = NULL;
  CT_EACH_BLOCK(arm, op) {
    ct_value *yielded = ct_is_dead_end(arm) ? NULL : *ct_yielded(arm, base->index);
    if (!yielded || is_nothing(yielded)) continue;
    if (source) return NULL;
    source = yielded;
  }
  return source ? ct_allocation_of(source) : NULL;
}
