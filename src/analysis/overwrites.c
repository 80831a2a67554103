// overwrites.c: which loads would find the same value again when the reverse sweep comes by.
// Ops are numbered in the order of the root. A load is threatened by each write that may touch its
// bytes and comes after the start of its outermost loop. All of a callee's ops count as one, that
// lasts from its first call to its last.
#include <limits.h>

#include "analysis/loops.h"
#include "analysis/regions.h"
#include "analysis/steps.h"
#include "ir/parallel.h"

typedef struct {
  ct_op *op;
  const ct_region *region;  // null: all that the caller or foreign code sees
  ct_span at;
  int64_t size;
  unsigned time;
  bool is_float, is_not_float, can_undo;
  unsigned earliest;  // of a write
} event;

typedef struct {
  unsigned first, last;
} period;

typedef struct {
  const ct_memory *m;
  bool may_redo;
  CT_VEC(event) loads;
  ct_map writes;  // by key, a vector of events
  ct_map periods;
  unsigned clock;
  period now;
  const ct_op *wanted;
  unsigned wanted_time;
} timeline;
typedef CT_VEC(event) event_vec;

static uintptr_t key_of(const ct_region *region) {
  if (!region) return 1;
  return region->facts & CT_REACHABLE ? 2 : (uintptr_t)region;
}

static void add_write(timeline *t, event write) {
  write.earliest = write.time == UINT_MAX ? 0 : t->now.first;
  event_vec *list = ct_map_get(&t->writes, key_of(write.region));
  if (!list)
    ct_map_put(t->m->arena, &t->writes, key_of(write.region),
               list = CT_NEW(t->m->arena, event_vec));
  CT_PUSH(t->m->arena, list, write);
}

static event describe(const timeline *t, ct_op *op, const ct_value *pointer, unsigned time) {
  event e = {.op = op,
             .region = ct_region_of(t->m, pointer),
             .at = ct_span_any(),
             .size = 1,
             .time = time};
  if (!ct_read_address(op) && !ct_written_address(op)) return e;
  e.at = ct_position_of(t->m, pointer, 1);
  if (op->code != CT_OP_LOAD && ct_ops[op->code].form != CT_FORM_STORE) {
    e.size = ct_length_of(op);
    return e;
  }
  const ct_type *type = ct_accessed_type(op);
  e.size = type->size;
  e.is_float = type->kind == CT_FLOAT;
  e.is_not_float = type == &ct_ptr || !ct_may_be_float(ct_contents(t->m, pointer, e.size));
  return e;
}

bool ct_is_stretch(const ct_memory *m, const ct_func *func) {
  CT_EACH(i, m->stretches) {
    if (m->stretches.items[i] == func) return true;
  }
  return false;
}

static void note_lifetime(timeline *t, ct_op *op, bool is_joint) {
  const ct_value *pointer = op->code == CT_OP_FREE ? ct_operand(op, 0) : ct_result(op);
  if (!ct_region_of(t->m, pointer) || (ct_facts_of(t->m, pointer) & (CT_SHADOWED | CT_RULED)))
    return;
  if (op->code == CT_OP_FREE && is_joint && !ct_is_in_loop(op)) op->flags |= CT_DEFERRED;
  bool lasts = op->code == CT_OP_FREE
                   ? op->flags & CT_DEFERRED
                   : is_joint && !op->block->parent && ct_is(ct_operand(op, 0), CT_OP_CONSTANT);
  if (!lasts) add_write(t, describe(t, op, pointer, UINT_MAX));
}

static void note_opaque(timeline *t, ct_op *op, unsigned time) {
  if (!(ct_own_effects(op) & CT_WRITES) || ct_is_extent_marker(op) || ct_is_messaging(op)) return;
  if (ct_summary_of(op) != CT_OBSERVES) {
    add_write(t, (event){.op = op, .time = time});
    return;
  }
  CT_EACH(i, op->operands) {
    if (ct_operand(op, i)->type != &ct_ptr || !ct_region_of(t->m, ct_operand(op, i))) continue;
    event write = describe(t, op, ct_operand(op, i), time);
    write.is_not_float = true;
    add_write(t, write);
  }
}

// Taking a write back must not race with other threads, and a phantom writes nothing itself.
static bool stands_alone(const ct_op *write) {
  const ct_op *team = ct_team_of(write->block),
              *object = ct_allocation_of(ct_written_address(write));
  if (ct_is_phantom(write->block->parent)) return false;
  return !team || (object && ct_is_inside(team, ct_result(object)));
}

static void note(timeline *t, ct_op *op, period when) {
  bool is_joint = op->block->func == t->m->funcs.items[0] && t->m->request->mode == CT_REVERSE;
  const ct_value *to = op->flags & CT_UNNEEDED ? NULL : ct_written_address(op);
  t->now = when;
  if (ct_read_address(op))
    CT_PUSH(t->m->arena, &t->loads, describe(t, op, ct_read_address(op), when.first));
  if (op->code == CT_OP_FREE || op->code == CT_OP_ALLOCA) note_lifetime(t, op, is_joint);
  if (ct_is_opaque(op)) note_opaque(t, op, when.last);
  if (!to || !ct_region_of(t->m, to)) return;
  event write = describe(t, op, to, when.last);
  bool can_redo = t->may_redo || !(write.region->facts & CT_VISIBLE);
  if (ct_team_of(op->block)) can_redo = !(write.region->facts & CT_VISIBLE);  // there is one log
  write.can_undo = !(op->flags & (CT_VOLATILE | CT_ONCE)) && stands_alone(op) &&
                   ((is_joint && can_redo) || ct_is_stretch(t->m, op->block->func));
  add_write(t, write);
}

static void extend(timeline *t, ct_func *func, period when) {
  period *known = ct_map_get(&t->periods, (uintptr_t)func);
  if (known && known->first <= when.first && known->last >= when.last) return;
  if (!known) {
    ct_map_put(t->m->arena, &t->periods, (uintptr_t)func, known = CT_NEW(t->m->arena, period));
    known->first = when.first;
  }
  known->last = when.last;
  CT_EACH_LIVE(op, func->body) {
    if (ct_enters(op)) extend(t, op->symbol, *known);
  }
}

// A write threatens a load if its `last` is not before the load's `first`.
static void walk_root(timeline *t, const ct_block *block, unsigned loop_start) {
  if (ct_is_dead_end(block)) return;
  CT_EACH_OP(op, block) {
    unsigned now = loop_start ? loop_start : ++t->clock;
    note(t, op, (period){now, now});
    if (ct_enters(op)) extend(t, op->symbol, (period){now, now});
    if (op == t->wanted) t->wanted_time = now;
    CT_EACH_BLOCK(inner, op) walk_root(t, inner, ct_is_loop(op) ? now : loop_start);
  }
}

static bool may_alias(const event *load, const event *write) {
  if (!write->region) return load->region->facts & CT_VISIBLE;
  bool is_typed_apart =
      (load->is_float && write->is_not_float) || (load->is_not_float && write->is_float);
  if (load->region != write->region || write->op->code == CT_OP_CALL ||
      write->op->code == CT_OP_FOREIGN)
    return !is_typed_apart;
  bool meets = ct_span_meets(load->at, load->size, write->at, write->size);
  return meets || ((load->region->facts & CT_REACHABLE) && !is_typed_apart);
}

static bool follows_in_block(const ct_op *load, const ct_op *write) {
  while (write && write->block != load->block) write = write->block->parent;
  for (; write; write = write->prev)
    if (write == load) return true;
  return false;
}

// Whether the write is to another object, or is done with this one before the load is reached.
static bool spares(const ct_op *write, const ct_op *load) {
  if (!ct_written_address(write) || write->block->func != load->block->func) return false;
  const ct_op *written = ct_allocation_of(ct_written_address(write)),
              *read = ct_allocation_of(ct_read_address(load));
  if (!written || !read || written != read) return written && read;
  while (!ct_encloses(load->block, write->block)) load = load->block->parent;
  for (const ct_block *block = load->block; !ct_encloses(block, read->block);
       block = ct_outer(block))
    if (ct_is_loop(block->parent)) return false;
  while (write->block != load->block) write = write->block->parent;
  return !follows_in_block(load, write);
}

static bool is_steady(const timeline *t, const event *load) {
  if (!load->region || (load->op->flags & CT_VOLATILE) || (load->region->facts & CT_FOREIGN))
    return false;
  const ct_value *base = ct_base_of(ct_read_address(load->op));
  bool is_literal = ct_is(base, CT_OP_ADDRESS) && base->op->symbol->is_constant;
  return is_literal || t->m->request->mode == CT_REVERSE || !(load->region->facts & CT_VISIBLE);
}

static void judge(const timeline *t, const event *load, ct_map *undone) {
  load->op->flags &= ~(unsigned)CT_RESTORABLE;
  if (!is_steady(t, load)) return;
  ct_op_vec threats = {0};
  const event_vec *lists[] = {ct_map_get(&t->writes, key_of(NULL)),
                              ct_map_get(&t->writes, key_of(load->region))};
  for (size_t l = 0; l < 2; l++) {
    for (size_t i = 0; lists[l] && i < lists[l]->len; i++) {
      const event *write = &lists[l]->items[i];
      if (write->time < load->time || !may_alias(load, write) || spares(write->op, load->op))
        continue;
      if (write->earliest > load->time && ct_is_stretch(t->m, load->op->block->func)) continue;
      if (load->op->code != CT_OP_LOAD || !write->can_undo ||
          write->op->block->func != load->op->block->func || follows_in_block(load->op, write->op))
        return;
      CT_PUSH(t->m->arena, &threats, write->op);
    }
  }
  load->op->flags |= threats.len ? CT_RESTORABLE : CT_STABLE;
  CT_EACH(i, threats) ct_map_put(t->m->arena, undone, (uintptr_t)threats.items[i], load->op);
}

static void note_all(timeline *t) {
  walk_root(t, t->m->funcs.items[0]->body, 0);
  CT_EACH(f, t->m->funcs) {
    const period *when = ct_map_get(&t->periods, (uintptr_t)t->m->funcs.items[f]);
    if (!when) continue;
    CT_EACH_LIVE(op, t->m->funcs.items[f]->body) note(t, op, *when);
  }
}

ct_map ct_find_stable_loads(const ct_memory *m, bool may_redo) {
  timeline t = {.m = m, .may_redo = may_redo};
  note_all(&t);
  ct_map undone = {0};
  CT_EACH(i, t.loads) judge(&t, &t.loads.items[i], &undone);
  return undone;
}

// What is only written need not come back, but must still exist.
static void add_threats(const timeline *t, const event *access, bool reads, ct_threat_vec *out) {
  const event_vec *lists[] = {ct_map_get(&t->writes, key_of(NULL)),
                              ct_map_get(&t->writes, key_of(access->region))};
  for (size_t l = 0; l < 2; l++) {
    for (size_t i = 0; lists[l] && i < lists[l]->len; i++) {
      const event *write = &lists[l]->items[i];
      bool ends_life = write->time == UINT_MAX ||
                       (!ct_written_address(write->op) && ct_summary_of(write->op) != CT_OBSERVES);
      if (write->time <= t->wanted_time || !(reads || ends_life) || !may_alias(access, write))
        continue;
      CT_PUSH(t->m->arena, out, (ct_threat){write->op, access->region, write->can_undo, ends_life});
    }
  }
}

ct_threat_vec ct_later_writes(const ct_memory *m, const ct_op *loop, ct_op_vec accesses) {
  timeline t = {.m = m, .may_redo = true, .wanted = loop};
  note_all(&t);
  ct_threat_vec threats = {0};
  CT_EACH(i, accesses) {
    ct_op *op = accesses.items[i];
    const ct_value *pointers[] = {ct_written_address(op), ct_read_address(op)};
    for (size_t reads = 0; reads < 2; reads++) {
      if (!pointers[reads] || !ct_region_of(m, pointers[reads])) continue;
      event access = describe(&t, op, pointers[reads], t.wanted_time);
      add_threats(&t, &access, reads, &threats);
    }
  }
  return threats;
}
