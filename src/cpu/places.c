// places.c: leave each place of a stream at most one load and one write in an iteration.
//
// Loads gather at the stream's first access and writes at its last, both in order of address. An
// addition to a place that a later iteration also adds to is carried there, which turns the scatter
// of a stencil's adjoint into a gather. What is still carried at the end is added after the loop,
// and so is the sum for a place that does not move.
#include <stdlib.h>

#include "cpu/streams.h"

enum { LONGEST_DELAY = 8 };

typedef struct {
  int64_t offset;
  ct_op *like, *adder;
  ct_value *address;
  ct_value *old, *value, *addend;  // as it was, as it is if that is known, or what it has gained
} place;

typedef struct {
  ct_arena *arena;
  ct_op *loop;
  const ct_stream *stream;
  ct_value *base, *cursor;  // offset 0 in the first iteration, and in this one
  CT_VEC(place) places;     // by offset
  ct_builder top, loads, writes;
} rewriter;

static bool is_uniform(const ct_stream *s) {
  CT_EACH(i, s->accesses) {
    if (ct_accessed_type(s->accesses.items[i].op) != ct_accessed_type(s->accesses.items[0].op))
      return false;
  }
  return true;
}

static bool is_mergeable(const ct_stream *s) { return !s->is_guarded && is_uniform(s); }

int64_t ct_least_trips(const ct_stream *s) {
  if (!s->is_affine || s->kinds != CT_ADDS || !is_mergeable(s)) return 0;
  if (!s->form.stride) return 1;
  int64_t span = (s->high - s->low - 1) / llabs(s->form.stride);
  return span <= LONGEST_DELAY ? span : 0;
}

static ct_value *address_of(rewriter *r, int64_t offset) {
  return ct_displace(&r->top, r->cursor, ct_index(&r->top, offset), 1);
}

static place *place_at(rewriter *r, int64_t offset) {
  CT_EACH(i, r->places) {
    if (r->places.items[i].offset == offset) return &r->places.items[i];
  }
  return NULL;
}

static void add_place(rewriter *r, const ct_access *access) {
  if (place_at(r, access->offset)) return;
  place fresh = {access->offset, access->op, .address = address_of(r, access->offset)};
  CT_PUSH(r->arena, &r->places, fresh);
  size_t at = r->places.len - 1;
  for (; at && r->places.items[at - 1].offset > fresh.offset; at--)
    r->places.items[at] = r->places.items[at - 1];
  r->places.items[at] = fresh;
}

static ct_value *plus(ct_builder b, const ct_op *adder, ct_value *x, ct_value *y) {
  b.float_flags = adder->flags & CT_FAST_MATH;
  return x && y ? ct_binary(&b, CT_OP_ADDF, x, y) : (x ? x : y);
}

static ct_value *current_value(const place *p, ct_op *user) {
  if (p->value || !p->addend) return p->value ? p->value : p->old;
  return plus(ct_builder_before(user), p->adder, p->old, p->addend);
}

static void absorb(place *p, ct_op *op, ct_mapping *loaded) {
  if (op->code == CT_OP_LOAD) {
    ct_map_value(loaded, ct_result(op), current_value(p, op));
    return;
  }
  ct_value *given = ct_mapped(loaded, ct_operand(op, 0));
  if (op->code == CT_OP_STORE) p->value = given;
  else if (p->value || !(op->flags & CT_REASSOC))
    p->value = plus(ct_builder_before(op), op, current_value(p, op), given);
  else p->addend = plus(ct_builder_before(op), p->adder = op, p->addend, given);
}

static void accumulate(ct_builder *b, const place *p, ct_value *addend, ct_value *address) {
  ct_op *op = ct_clone_bare(b, p->adder);
  ct_add_operand(op, addend);
  ct_add_operand(op, address);
}

// Carries a value that is zero at first, and is added after the loop where iteration `count` would
// have it at `offset`. Gives its name inside; the caller yields the next one.
static ct_value *carry_addend(rewriter *r, const place *p, int64_t offset) {
  ct_builder ahead = ct_builder_before(r->loop), after = ct_builder_before(r->loop->next);
  ct_value *inside = ct_carry(r->loop, ct_constf(&ahead, p->addend->type, -0.0));
  ct_value *end = ct_displace(&after, r->base, ct_operand(r->loop, 1), r->stream->form.stride);
  accumulate(&after, p, r->loop->results.items[r->loop->results.len - 1],
             ct_displace(&after, end, ct_index(&after, offset), 1));
  return inside;
}

// Moves an addend to the nearest place that reaches the same memory in a later iteration.
static void hand_on(rewriter *r, place *p) {
  int64_t stride = r->stream->form.stride, steps = 1;
  while (steps <= LONGEST_DELAY && !place_at(r, p->offset - (steps * stride))) steps++;
  if (steps > LONGEST_DELAY) return;
  ct_value *delayed = p->addend;
  for (int64_t i = 1; i <= steps; i++) {
    ct_add_operand(r->loop->regions[0]->last, delayed);
    delayed = carry_addend(r, p, p->offset - (i * stride));
  }
  place *heir = place_at(r, p->offset - (steps * stride));
  heir->addend = plus(r->writes, p->adder, heir->addend, delayed);
  p->addend = NULL;
}

static void keep_sum(rewriter *r, place *p) {
  ct_value *so_far = carry_addend(r, p, p->offset);
  ct_add_operand(r->loop->regions[0]->last, plus(r->writes, p->adder, so_far, p->addend));
  p->addend = NULL;
}

static void write_places(rewriter *r) {
  int64_t stride = r->stream->form.stride;
  for (size_t i = 0; ct_least_trips(r->stream) && i < r->places.len; i++)
    (stride ? hand_on : keep_sum)(r, &r->places.items[stride < 0 ? i : r->places.len - 1 - i]);
  CT_EACH(i, r->places) {
    const place *p = &r->places.items[i];
    if (p->value && p->value != p->old) ct_store(&r->writes, p->value, p->address, p->like->align);
    else if (!p->value && p->addend) accumulate(&r->writes, p, p->addend, p->address);
  }
}

static void merge_accesses(rewriter *r) {
  const ct_stream *s = r->stream;
  r->loads = ct_builder_before(s->accesses.items[0].op);
  r->writes = ct_builder_before(s->accesses.items[s->accesses.len - 1].op->next);
  r->loads.group = r->writes.group = s->group;
  CT_EACH(i, s->accesses) add_place(r, &s->accesses.items[i]);
  CT_EACH(i, r->places) {
    place *p = &r->places.items[i];
    p->old = ct_load(&r->loads, ct_accessed_type(p->like), p->address, p->like->align);
    if (p->like->code == CT_OP_LOAD) p->old->op->imm = p->like->imm;
  }
  ct_mapping loaded = {.arena = r->arena};
  CT_EACH(i, s->accesses) {
    const ct_access *access = &s->accesses.items[i];
    absorb(place_at(r, access->offset), access->op, &loaded);
  }
  write_places(r);
  CT_EACH(i, s->accesses) ct_erase(s->accesses.items[i].op);
  ct_remap(&loaded, r->loop->regions[0]);
}

void ct_rewrite_stream(ct_arena *arena, ct_op *loop, ct_stream s, bool is_turned) {
  ct_block *body = loop->regions[0];
  ct_builder ahead = ct_builder_before(loop);
  rewriter r = {arena, loop, &s, ct_stream_base(&ahead, &s.form),
                .top = ct_builder_before(body->first)};
  if (is_turned) {
    ct_value *top = ct_binary_imm(&ahead, CT_OP_SUBI, ct_operand(loop, 1), 1);
    r.base = ct_displace(&ahead, r.base, top, s.form.stride);
    s.form.stride = -s.form.stride;
  }
  r.cursor = ct_displace(&r.top, r.base, body->args.items[0], s.form.stride);
  if (is_mergeable(&s)) {
    merge_accesses(&r);
    return;
  }
  CT_EACH(i, s.accesses) {
    ct_value_vec operands = s.accesses.items[i].op->operands;
    operands.items[operands.len - 1] = address_of(&r, s.accesses.items[i].offset);
  }
}

void ct_respell_address(const ct_shapes *shapes, ct_op *access) {
  ct_value **address = &access->operands.items[access->operands.len - 1];
  ct_affine form;
  if (!ct_varies(shapes, *address) || !ct_walks_evenly(shapes, *address, &form)) return;
  ct_builder b = ct_builder_before(access);
  ct_value *cursor = ct_displace(&b, ct_stream_base(&b, &form),
                                 shapes->loop->regions[0]->args.items[0], form.stride);
  *address = ct_displace(&b, cursor, ct_index(&b, form.offset), 1);
}
