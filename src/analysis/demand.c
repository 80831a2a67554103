// demand.c: spread each level of need backwards through values and regions, the highest first.
#include "analysis/demand.h"

#include <string.h>

typedef struct {
  const ct_memory *m;
  bool *values, *regions;  // those with at least
  ct_need need;
  bool *unneeded;  // by region
  bool changed;
} finder;

static void set(finder *f, bool *flag) {
  f->changed |= !*flag;
  *flag = true;
}

static bool *value_flag(const finder *f, const ct_value *v) {
  return &f->values[v->id - f->m->first_id];
}

// Pointers from outside may alias, so their regions share the last flag.
static bool *region_flag(const finder *f, const ct_region *region) {
  return &f->regions[region->facts & CT_REACHABLE ? f->m->regions.len : region->index];
}

static void pass_back(void *context, ct_value *from, ct_value *to) {
  finder *f = context;
  if (*value_flag(f, to)) set(f, value_flag(f, from));
}

static bool is_seen(const finder *f, const ct_region *region) {
  if (!region || *region_flag(f, region)) return true;
  return f->need <= CT_FOR_CALLER && (region->facts & CT_VISIBLE & ~CT_PINNED) &&
         !f->unneeded[region->index];
}

static void visit_access(finder *f, const ct_op *op) {
  const ct_value *to = ct_written_address(op), *from = ct_read_address(op);
  bool has_floats = op->code != CT_OP_MEMSET && ct_moves_floats(f->m, op);
  bool is_needed = to ? is_seen(f, ct_region_of(f->m, to)) : *value_flag(f, ct_result(op));
  if (from && has_floats && is_needed && ct_region_of(f->m, from))
    set(f, region_flag(f, ct_region_of(f->m, from)));
  CT_EACH(i, op->operands) {
    if (is_needed || ct_operand(op, i)->type->kind != CT_FLOAT)
      set(f, value_flag(f, ct_operand(op, i)));
  }
}

static void expose(finder *f, const ct_region *region, ct_map *seen) {
  while (region && region->merged) region = region->merged;
  if (!region || ct_map_get(seen, (uintptr_t)region)) return;
  ct_map_put(f->m->arena, seen, (uintptr_t)region, f);
  set(f, region_flag(f, region));
  CT_EACH(i, region->slots) expose(f, region->slots.items[i].target.region, seen);
}

static bool has_kink(ct_opcode code) {
  return code == CT_OP_ABSF || code == CT_OP_COPYSIGN || code == CT_OP_REMF ||
         !strcmp(ct_ops[code].partials, "extremum");
}

// Whether a change in the last bit of this operand may make the result, or its derivative, jump.
static bool decides(const ct_op *op, size_t operand) {
  // A test that only guards the end of the program decides nothing that a derivative goes through.
  if (op->code == CT_OP_IF)
    return !ct_is_dead_end(op->regions[0]) && !ct_is_dead_end(op->regions[1]);
  if (op->code == CT_OP_SELECT) return !operand;
  if (op->code == CT_OP_CMPF) return false;  // its users tell
  if (ct_operand(op, operand)->type->kind != CT_FLOAT) return true;
  if (ct_ops[op->code].form > CT_FORM_CAST) return false;
  return has_kink(op->code) || !ct_flows_to_result(op, operand);
}

// Even a test that decides nothing must end the program just when it would without derivatives.
static bool must_be_exact(const finder *f, const ct_op *op) {
  return op->code == CT_OP_IF && f->need <= CT_FOR_CALLER;
}

static bool is_in_partial(const ct_memory *m, const ct_op *op, size_t operand) {
  ct_form form = ct_ops[op->code].form;
  if (form < CT_FORM_UNARY || form > CT_FORM_SELECT || !ct_is_active(m, ct_result(op)))
    return false;
  if (op->code == CT_OP_ADDF || op->code == CT_OP_SUBF || op->code == CT_OP_NEGF) return false;
  if (op->code == CT_OP_SELECT) return !operand;
  if (op->code == CT_OP_DIVF) return operand || ct_is_active(m, ct_operand(op, 1));
  if (op->code != CT_OP_MULF && form != CT_FORM_TERNARY) return true;
  return operand < 2 && ct_is_active(m, ct_operand(op, 1 - operand));
}

static void visit(finder *f, const ct_op *op) {
  ct_each_move(op, pass_back, f);
  if (ct_read_address(op) || ct_written_address(op)) {
    visit_access(f, op);
    return;
  }
  bool is_call = op->code == CT_OP_FOREIGN || (op->code == CT_OP_CALL && !ct_enters(op));
  bool is_needed =
      is_call || must_be_exact(f, op) ||
      (!op->regions[0] && !ct_enters(op) && op->results.len && *value_flag(f, ct_result(op)));
  CT_EACH(i, op->operands) {
    if (is_needed || decides(op, i) || (f->need == CT_FOR_DERIVATIVE && is_in_partial(f->m, op, i)))
      set(f, value_flag(f, ct_operand(op, i)));
    if (is_call && ct_operand(op, i)->type == &ct_ptr)
      expose(f, ct_region_of(f->m, ct_operand(op, i)), &(ct_map){0});
  }
}

static void visit_block(finder *f, const ct_block *block) {
  if (ct_is_dead_end(block)) return;
  CT_EACH_OP_BACKWARD(op, block) {
    visit(f, op);
    CT_EACH_BLOCK(inner, op) visit_block(f, inner);
  }
}

// A region is not needed if an argument that the caller does not need is the only way to it.
static bool *find_unneeded(const ct_memory *m) {
  bool *unneeded = CT_NEW_ARRAY(m->arena, bool, m->regions.len);
  const ct_value_vec args = m->funcs.items[0]->body->args;
  for (int round = 0; round < 2; round++) {
    CT_EACH(i, args) {
      const ct_region *region = ct_region_of(m, args.items[i]);
      bool is_unneeded = i < 64 && (m->request->unneeded_arguments >> i & 1);
      if (region && is_unneeded != round) unneeded[region->index] = is_unneeded;
    }
  }
  CT_EACH(i, m->regions) {
    const ct_region *region = m->regions.items[i];
    if (region->facts & CT_VISIBLE & ~CT_GIVEN_SHADOW) unneeded[i] = false;
    for (size_t k = 0; !region->merged && k < region->slots.len; k++) {
      const ct_region *target = region->slots.items[k].target.region;
      while (target && target->merged) target = target->merged;
      if (target) unneeded[target->index] = false;
    }
  }
  return unneeded;
}

// The stores that end the root, after its last read, need not happen if their memory is not needed.
static void drop_last_stores(const finder *f, const ct_block *block, bool *is_read) {
  CT_EACH_OP_BACKWARD(op, block) {
    const ct_region *region =
        op->code == CT_OP_STORE ? ct_region_of(f->m, ct_operand(op, 1)) : NULL;
    if (region && !*is_read && f->unneeded[region->index] && !(op->flags & CT_VOLATILE) &&
        ct_accessed_type(op)->kind == CT_FLOAT)
      op->flags |= CT_UNNEEDED;
    bool is_read_later = *is_read || (ct_is_loop(op) && (ct_effects(op) & CT_READS));
    CT_EACH_BLOCK(inner, op) {
      bool is_read_here = is_read_later;
      drop_last_stores(f, inner, &is_read_here);
    }
    *is_read |= (ct_effects(op) & CT_READS) != 0;
  }
}

ct_demand ct_find_demand(const ct_memory *m) {
  finder f = {.m = m,
              .values = CT_NEW_ARRAY(m->arena, bool, m->id_count),
              .regions = CT_NEW_ARRAY(m->arena, bool, m->regions.len + 1),
              .unneeded = find_unneeded(m)};
  ct_demand demand = {m, CT_NEW_ARRAY(m->arena, unsigned char, m->id_count)};
  const ct_block *root = m->funcs.items[0]->body;
  drop_last_stores(&f, root, &(bool){false});
  for (f.need = CT_FOR_DECISION; f.need != CT_FOR_NOBODY; f.need--) {
    for (size_t i = 0; f.need == CT_FOR_CALLER && i < root->last->operands.len; i++)
      if (i >= 64 || !(m->request->unused_results >> i & 1))
        *value_flag(&f, ct_operand(root->last, i)) = true;
    do {
      f.changed = false;
      CT_EACH(i, m->funcs) visit_block(&f, m->funcs.items[i]->body);
    } while (f.changed);
    for (unsigned i = 0; i < m->id_count; i++) demand.needs[i] += f.values[i];
  }
  return demand;
}
