// streams.c: find the streams of a loop, and where its iterations may meet in memory.
// Within a stream the offsets decide. Two streams of one group are compared at run time.
#include "cpu/streams.h"

#include <stdlib.h>

#include "analysis/memory.h"

static unsigned kind_of(const ct_op *op) {
  if (op->code == CT_OP_ACCUMULATE) return op->flags & CT_REASSOC ? CT_ADDS : CT_LOADS | CT_STORES;
  return op->code == CT_OP_LOAD ? CT_LOADS : CT_STORES;
}

static bool is_usable(const ct_affine *form) {
  size_t pointers = 0;
  for (size_t i = 0; i < form->count; i++) {
    const ct_term *term = &form->terms[i];
    if (term->value->type == &ct_ptr ? term->factor != 1 : term->value->type->bits > 64)
      return false;
    pointers += term->value->type == &ct_ptr;
  }
  return pointers == 1 && form->stride == (int32_t)form->stride &&
         form->offset == (int32_t)form->offset;
}

static ct_stream *stream_like(ct_arena *arena, ct_streams *streams, const ct_stream *like) {
  for (size_t i = 0; like->is_affine && i < streams->len; i++) {
    ct_stream *s = &streams->items[i];
    if (s->is_affine && s->group == like->group && s->form.stride == like->form.stride &&
        ct_same_terms(&s->form, &like->form))
      return s;
  }
  CT_PUSH(arena, streams, *like);
  return &streams->items[streams->len - 1];
}

bool ct_walks_evenly(const ct_shapes *shapes, ct_value *address, ct_affine *form) {
  return ct_affine_form_among(shapes->loop, &shapes->varying, address, form) && is_usable(form);
}

ct_streams ct_find_streams(const ct_shapes *shapes) {
  ct_arena *arena = shapes->arena;
  const ct_op *loop = shapes->loop;
  ct_streams streams = {0};
  CT_EACH_LIVE(op, loop->regions[0]) {
    if (!ct_scalar_address(op) || ct_is_own(shapes, ct_scalar_address(op))) continue;
    ct_stream own = {.group = op->group, .low = INT64_MAX, .high = INT64_MIN};
    own.is_affine = ct_affine_form(loop, ct_scalar_address(op), &own.form) && is_usable(&own.form);
    ct_stream *s = stream_like(arena, &streams, &own);
    int64_t low = own.is_affine ? own.form.offset : 0, high = low + ct_accessed_type(op)->size;
    CT_PUSH(arena, &s->accesses, (ct_access){op, low});
    s->kinds |= kind_of(op);
    s->is_guarded |= op->block != loop->regions[0];
    if (low < s->low) s->low = low;
    if (high > s->high) s->high = high;
    s->is_apart = (loop->flags & CT_INDEPENDENT) && s->kinds == CT_ADDS;
  }
  return streams;
}

ct_value *ct_displace(ct_builder *b, ct_value *base, ct_value *index, int64_t scale) {
  return ct_compute(b, CT_OP_OFFSET, &ct_ptr, scale, 0, CT_VALUES(base, index));
}

ct_value *ct_stream_base(ct_builder *b, const ct_affine *form) {
  const ct_term *terms = form->terms;
  ct_value *base = NULL;
  for (size_t i = 0; i < form->count; i++)
    if (terms[i].value->type == &ct_ptr) base = terms[i].value;
  for (size_t i = 0; i < form->count; i++)
    if (terms[i].value->type != &ct_ptr)
      base = ct_displace(b, base, ct_resize(b, terms[i].value, &ct_i64, true), terms[i].factor);
  return base;
}

static bool commute(unsigned kinds) { return kinds == CT_LOADS || kinds == CT_ADDS; }

// Two accesses must be to one place in one iteration, or to different fields.
static bool keep_apart(const ct_access *a, const ct_access *b, int64_t step) {
  const ct_type *first = ct_accessed_type(a->op), *second = ct_accessed_type(b->op);
  if (a->offset == b->offset) return first == second && step >= first->size;
  int64_t gap = (((b->offset - a->offset) % step) + step) % step;
  return gap >= first->size && step - gap >= second->size;
}

static bool is_orderless(const ct_stream *s) {
  if (commute(s->kinds)) return true;
  if (!s->is_affine || !s->form.stride) return false;
  CT_EACH(i, s->accesses) {
    for (size_t k = 0; k <= i; k++)
      if (!keep_apart(&s->accesses.items[i], &s->accesses.items[k], llabs(s->form.stride)))
        return false;
  }
  return true;
}

static bool may_conflict(const ct_stream *a, const ct_stream *b) {
  if ((a->is_apart || b->is_apart) && (a->kinds == CT_LOADS || b->kinds == CT_LOADS)) return false;
  return (!a->group || !b->group || a->group == b->group) && !commute(a->kinds | b->kinds);
}

int ct_count_overlap_tests(ct_streams streams) {
  int count = 0;
  CT_EACH(i, streams) {
    if (!is_orderless(&streams.items[i])) return -1;
    for (size_t k = 0; k < i; k++) {
      if (!may_conflict(&streams.items[i], &streams.items[k])) continue;
      if (!streams.items[i].is_affine || !streams.items[k].is_affine) return -1;
      count++;
    }
  }
  return count;
}

typedef struct {
  ct_value *low, *high;
} range;

static range range_of(ct_builder *b, const ct_stream *s, ct_value *count) {
  ct_value *first = ct_cast(b, CT_OP_PTRTOINT, ct_stream_base(b, &s->form), &ct_i64);
  ct_value *steps = ct_binary_imm(b, CT_OP_SUBI, count, 1);
  ct_value *last =
      ct_binary(b, CT_OP_ADDI, first, ct_binary_imm(b, CT_OP_MULI, steps, s->form.stride));
  ct_value *low = ct_binary_imm(b, CT_OP_ADDI, s->form.stride < 0 ? last : first, s->low);
  return (range){low, ct_binary_imm(b, CT_OP_ADDI, s->form.stride < 0 ? first : last, s->high)};
}

// The comparisons are signed, since the part of a range that guards leave out may be below zero.
ct_value *ct_test_overlaps(ct_builder *b, ct_streams streams, ct_value *count, ct_value *so_far) {
  CT_EACH(i, streams) {
    for (size_t k = 0; k < i; k++) {
      if (!may_conflict(&streams.items[i], &streams.items[k])) continue;
      range x = range_of(b, &streams.items[i], count), y = range_of(b, &streams.items[k], count);
      ct_value *below = ct_compare(b, CT_SLE, x.high, y.low);
      ct_value *above = ct_compare(b, CT_SLE, y.high, x.low);
      so_far = ct_binary(b, CT_OP_ANDI, so_far, ct_binary(b, CT_OP_ORI, below, above));
    }
  }
  return so_far;
}
