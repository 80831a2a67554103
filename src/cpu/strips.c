// strips.c: run a loop in strips, each either in lanes or as it was.
//
// Too few iterations stay scalar. So do those whose tapes would be too large together, which the
// first iteration shows. What must go from one iteration to the next runs in scalar loops ahead of
// the lanes and after them, and meets them in buffers as long as a strip.
#include "analysis/memory.h"
#include "cpu/candidate.h"

enum { STRIP = 256, LARGEST_TAPE = 1 << 23 };

typedef struct {
  const ct_candidate *c;
  ct_value *first, *count;  // of the strip
  ct_value **carried;
} strip;

typedef struct {
  ct_value *memory;
  const ct_type *type;
  unsigned group;
} buffer;

static ct_value *index_of(const ct_op *loop) { return loop->regions[0]->args.items[0]; }

static ct_value *stack_slot(const ct_op *near, int64_t bytes) {
  ct_builder top = ct_builder_before(near->block->func->body->first);
  return ct_reserve(&top, CT_OP_ALLOCA, ct_index(&top, bytes), 64);
}

static buffer new_buffer(const ct_op *loop, const ct_value *v) {
  const ct_type *type = v->type == &ct_i1 ? &ct_i8 : v->type;
  return (buffer){stack_slot(loop, (int64_t)STRIP * type->size), type,
                  ++ct_module_of(loop)->group_count};
}

static void put(const ct_op *loop, buffer to, ct_value *v) {
  ct_builder b = ct_builder_before(loop->regions[0]->last);
  b.group = to.group;
  if (v->type != to.type) v = ct_resize(&b, v, to.type, false);
  ct_store(&b, v, ct_element(&b, to.memory, index_of(loop), to.type->size), 0);
}

static ct_value *get(const ct_op *loop, buffer from, const ct_type *type) {
  ct_builder b = ct_builder_before(loop->regions[0]->first);
  b.group = from.group;
  ct_value *found =
      ct_load(&b, from.type, ct_element(&b, from.memory, index_of(loop), from.type->size), 0);
  return type == from.type ? found : ct_resize(&b, found, type, false);
}

static ct_op *copy_for_strip(ct_builder *b, const strip *s, ct_mapping *copies) {
  *copies = (ct_mapping){.arena = s->c->arena};
  ct_op *copy = ct_clone(b, s->c->loop, copies);
  copy->operands.items[1] = s->count;
  CT_EACH(i, copy->results) *ct_carried_init(copy, i) = s->carried[i];
  ct_builder top = ct_builder_before(copy->regions[0]->first);
  ct_op *shift = ct_build(&top, CT_OP_ADDI, CT_VALUES(s->first, s->first));
  shift->flags = CT_NSW | CT_NUW;
  ct_mapping shifted = {.arena = s->c->arena};
  ct_map_value(&shifted, index_of(copy), ct_add_result(shift, &ct_i64));
  ct_remap(&shifted, copy->regions[0]);
  shift->operands.items[1] = index_of(copy);
  ct_map_value(copies, index_of(s->c->loop), ct_result(shift));
  return copy;
}

static void add_leader(const strip *s, ct_op *wide, ct_value **results) {
  ct_builder b = ct_builder_before(wide);
  ct_mapping copies, handed = {.arena = s->c->arena};
  ct_op *leader = copy_for_strip(&b, s, &copies);
  ct_strip_effects(leader);
  CT_EACH(i, wide->results) {
    if (s->c->roles[i] != CT_LEADS) continue;
    buffer states = new_buffer(wide, wide->results.items[i]);
    put(leader, states, ct_carried_arg(leader, i));
    ct_map_value(&handed, ct_carried_arg(wide, i), get(wide, states, wide->results.items[i]->type));
    results[i] = leader->results.items[i];
  }
  ct_remap(&handed, wide->regions[0]);
}

// Lets the loop that trails see operand `i` of `op`, as the lanes computed it.
static void hand_over(const ct_op *op, size_t i, const ct_op *wide, const ct_op *trailer,
                      ct_mapping *moved) {
  ct_value *v = ct_operand(op, i);
  if (ct_is_inside(wide, v) && ct_mapped(moved, v) == v) {
    buffer terms = new_buffer(wide, v);
    put(wide, terms, v);
    ct_map_value(moved, v, get(trailer, terms, v->type));
  }
}

static void add_trailer(ct_builder *b, const strip *s, ct_op *wide, const ct_mapping *copies,
                        ct_value **results) {
  ct_value *index;
  ct_builder inside = ct_repeat(b, s->count, &index);
  ct_op *trailer = inside.block->parent;
  ct_mapping moved = {.arena = s->c->arena};
  CT_EACH(i, wide->results) {
    if (s->c->roles[i] != CT_TRAILS) continue;
    ct_map_value(&moved, ct_carried_arg(wide, i), ct_carry(trailer, s->carried[i]));
    results[i] = trailer->results.items[trailer->results.len - 1];
  }
  CT_EACH_OP(original, s->c->loop->regions[0]) {
    if (!original->results.len || !ct_trails(s->c, ct_result(original))) continue;
    ct_op *op = ct_mapped(copies, ct_result(original))->op;
    CT_EACH(i, op->operands) hand_over(op, i, wide, trailer, &moved);
    ct_clone(&inside, op, &moved);
    ct_erase(op);
  }
  CT_EACH(i, wide->results) {
    if (s->c->roles[i] != CT_TRAILS) continue;
    hand_over(wide->regions[0]->last, i, wide, trailer, &moved);
    ct_add_operand(inside.block->last, ct_mapped(&moved, *ct_yielded(wide->regions[0], i)));
  }
}

static ct_op *run_in_lanes(ct_builder *b, strip s) {
  if (s.c->has_scalar_parts) s.count = ct_binary_imm(b, CT_OP_MINSI, s.count, STRIP);
  ct_mapping copies;
  ct_op *wide = copy_for_strip(b, &s, &copies);
  ct_value **results = CT_NEW_ARRAY(s.c->arena, ct_value *, wide->results.len);
  CT_EACH(i, wide->results) results[i] = wide->results.items[i];
  if (s.c->leading.members.len) add_leader(&s, wide, results);
  if (s.c->trailing.len) add_trailer(b, &s, wide, &copies, results);
  CT_EACH(i, wide->results) {
    if (results[i] != wide->results.items[i]) *ct_yielded(wide->regions[0], i) = s.carried[i];
  }
  ct_value *fits = ct_consti(b, &ct_i1, 1);
  ct_op *end = ct_build(b, CT_OP_YIELD, wide->results.len, results);
  ct_add_operand(end, s.count);
  ct_add_operand(end, fits);
  return wide;
}

static bool uses_tape(const ct_op *loop) {
  CT_EACH_LIVE(op, loop->regions[0]) {
    if (op->code == CT_OP_TAPE_ALLOC) return true;
  }
  return false;
}

static ct_value *tape_height(ct_builder *b) {
  return ct_call_runtime(b, "cotan_tape_used", &ct_i64, 0, NULL);
}

// Whether the most that `loop` has on the tape at a time would fit once for each lane.
static ct_value *measure(ct_builder *after, const ct_candidate *c, ct_op *loop) {
  ct_builder b = ct_builder_before(loop);
  ct_value *peak = stack_slot(loop, ct_i64.size), *start = tape_height(&b);
  unsigned group = b.group = ++ct_module_of(loop)->group_count;
  ct_store(&b, start, peak, 0);
  CT_EACH_LIVE(op, loop->regions[0]) {
    if (op->code != CT_OP_TAPE_RELEASE && op != loop->regions[0]->last) continue;
    b = ct_builder_before(op);
    b.group = group;
    ct_value *height = tape_height(&b);
    ct_store(&b, ct_binary(&b, CT_OP_MAXUI, height, ct_load(&b, &ct_i64, peak, 0)), peak, 0);
  }
  size_t budget = ct_module_of(loop)->options.tape_budget,
         most = budget && budget < LARGEST_TAPE ? budget : LARGEST_TAPE;
  ct_value *used = ct_binary(after, CT_OP_SUBI, ct_load(after, &ct_i64, peak, 0), start);
  return ct_compare(after, CT_ULE, used, ct_index(after, (int64_t)(most / c->lanes)));
}

static ct_op *run_as_it_was(ct_builder *b, strip s) {
  bool measures = uses_tape(s.c->loop);
  if (measures) {
    ct_value *is_first = ct_compare(b, CT_EQ, s.first, ct_index(b, 0));
    s.count = ct_select(b, is_first, ct_binary_imm(b, CT_OP_MINSI, s.count, 1), s.count);
  }
  ct_op *copy = copy_for_strip(b, &s, &(ct_mapping){0});
  ct_value *fits = measures ? measure(b, s.c, copy) : ct_consti(b, &ct_i1, 1);
  ct_op *end = ct_build(b, CT_OP_YIELD, copy->results.len, copy->results.items);
  ct_add_operand(end, s.count);
  ct_add_operand(end, fits);
  return copy;
}

void ct_split_into_strips(const ct_candidate *c, ct_op *copies[2]) {
  ct_op *loop = c->loop;
  size_t carried = loop->results.len;
  ct_builder b = ct_builder_before(loop);
  ct_value *zero = ct_index(&b, 0), *fits_at_first = ct_consti(&b, &ct_i1, !uses_tape(loop));
  ct_op *outer = ct_build(&b, CT_OP_WHILE, 0, NULL);
  ct_builder inside = ct_builder_in(ct_add_region(outer), &b);
  strip s = {.c = c, .carried = CT_NEW_ARRAY(c->arena, ct_value *, carried)};
  CT_EACH(i, loop->results) s.carried[i] = ct_carry(outer, *ct_carried_init(loop, i));
  s.first = ct_carry(outer, zero);
  s.count = ct_binary(&inside, CT_OP_SUBI, ct_operand(loop, 1), s.first);
  ct_value *is_long = ct_compare(&inside, CT_SGE, s.count, ct_index(&inside, ct_break_even(c)));
  ct_op *choice =
      ct_if(&inside, ct_binary(&inside, CT_OP_ANDI, is_long, ct_carry(outer, fits_at_first)));
  for (size_t i = 0; i < 2; i++) {
    ct_builder arm = ct_builder_in(choice->regions[i], &b);
    copies[i] = (i ? run_as_it_was : run_in_lanes)(&arm, s);
  }
  CT_EACH(i, outer->results) ct_add_result(choice, outer->results.items[i]->type);
  ct_value *done = ct_binary(&inside, CT_OP_ADDI, s.first, choice->results.items[carried]);
  ct_value *again = ct_compare(&inside, CT_SLT, done, ct_operand(loop, 1));
  ct_op *end = ct_build(&inside, CT_OP_CONDITION, CT_VALUES(again));
  CT_EACH(i, choice->results) ct_add_operand(end, i == carried ? done : choice->results.items[i]);
  CT_EACH(i, loop->results) (outer->results.items[i] = loop->results.items[i])->op = outer;
  ct_erase(loop);
}
