// regions.c: regions as a union-find forest, and their lists of slots.
#include "analysis/regions.h"

enum { MOST_SLOTS = 384, EXACT_CHANGES = 4 };

const ct_type ct_shard = {.kind = CT_INT, .bits = 8, .size = 1, .text = "shard"};

ct_region *ct_find(ct_region *region) {
  while (region && region->merged) {
    if (region->merged->merged) region->merged = region->merged->merged;
    region = region->merged;
  }
  return region;
}

ct_region *ct_new_region(ct_memory *m) {
  ct_region *region = CT_NEW(m->arena, ct_region);
  region->index = (unsigned)m->regions.len;
  CT_PUSH(m->arena, &m->regions, region);
  return region;
}

void ct_add_facts(ct_memory *m, ct_region *region, unsigned facts) {
  region = ct_find(region);
  if (!region || !(facts & ~region->facts)) return;
  region->facts |= facts;
  m->changed = true;
}

static void follow(ct_memory *m, ct_pointer *to, ct_pointer from) {
  m->changed |= (from.doubts & ~to->doubts) != 0;
  to->doubts |= from.doubts;
  if (ct_span_covers(to->at, from.at)) return;
  ct_span both = ct_span_join(to->at, from.at);
  to->changes += to->round != m->round;
  to->round = m->round;
  if (to->changes > EXACT_CHANGES)
    both = ct_span_of(both.offset, both.stride, both.low < to->at.low ? -CT_FAR : both.low,
                      both.high > to->at.high ? CT_FAR : both.high);
  to->at = both;
  m->changed = true;
}

typedef struct {
  ct_region *a, *b;
} pair;
typedef CT_VEC(pair) pair_vec;

static bool is_full(const ct_region *region) {
  return region->was_full || region->slots.len >= MOST_SLOTS;
}

static bool stands_for(const ct_slot *own, const ct_slot *other) {
  return own->type == other->type && ct_span_covers(own->at, other->at) &&
         (own->type != &ct_ptr || ct_span_covers(other->at, own->at));
}

// Pointers are only put side by side, and each access links the ones that it meets. In a crowded
// region that would take too long, so those at one place share a slot, and their targets a region.
static void take_slot(ct_memory *m, ct_region *region, const ct_slot *slot, pair_vec *pending) {
  bool may_share = slot->type != &ct_ptr || is_full(region);
  for (size_t i = 0; may_share && i < region->slots.len; i++) {
    ct_slot *own = &region->slots.items[i];
    if (!stands_for(own, slot)) continue;
    if (slot->type != &ct_ptr) return;
    follow(m, &own->target, slot->target);
    CT_PUSH(m->arena, pending, (pair){own->target.region, slot->target.region});
    return;
  }
  CT_PUSH(m->arena, &region->slots, *slot);
}

static void merge_one(ct_memory *m, pair both, pair_vec *pending) {
  ct_region *a = ct_find(both.a), *b = ct_find(both.b);
  if (a == b) return;
  ct_region *kept = a->slots.len >= b->slots.len ? a : b, *gone = kept == a ? b : a;
  gone->merged = kept;
  kept->facts |= gone->facts;
  kept->was_full |= gone->was_full;
  CT_EACH(i, gone->slots) take_slot(m, kept, &gone->slots.items[i], pending);
  m->changed = true;
}

static void merge(ct_memory *m, ct_region *a, ct_region *b) {
  pair_vec pending = {0};
  merge_one(m, (pair){a, b}, &pending);
  while (pending.len) merge_one(m, pending.items[--pending.len], &pending);
}

void ct_link(ct_memory *m, ct_pointer *to, ct_pointer from, bool follows) {
  if (!from.region) return;
  if (follows) follow(m, to, from);
  if (to->region) {
    merge(m, to->region, from.region);
  } else {
    to->region = from.region;
    m->changed = true;
  }
}

// A region with too many slots takes any further one as an endless array.
static ct_span coarsened(const ct_region *region, ct_span at, const ct_type *type) {
  if (!is_full(region)) return at;
  return ct_span_of(at.offset, ct_gcd(at.stride, ct_stride(type)), -CT_FAR, CT_FAR);
}

ct_slot *ct_add_slot(ct_memory *m, ct_region *region, ct_span at, const ct_type *type) {
  region = ct_find(region);
  ct_slot *covering = NULL;
  CT_EACH(i, region->slots) {
    ct_slot *slot = &region->slots.items[i];
    if (slot->type != type || !ct_span_covers(slot->at, at)) continue;
    if (type != &ct_ptr || ct_span_covers(at, slot->at)) return slot;
    covering = slot;  // a pointer keeps a slot of its own if it can, to keep its target apart
  }
  if (covering && is_full(region)) return covering;
  ct_slot fresh = {coarsened(region, at, type), type, {0}};
  size_t kept = 0;
  CT_EACH(i, region->slots) {
    const ct_slot *slot = &region->slots.items[i];
    if (type == &ct_ptr || slot->type != type || !ct_span_covers(fresh.at, slot->at))
      region->slots.items[kept++] = *slot;
  }
  region->slots.len = kept;
  if (type == &ct_ptr) fresh.target.region = ct_new_region(m);
  CT_PUSH(m->arena, &region->slots, fresh);
  m->changed = true;
  return &region->slots.items[kept];
}

static bool absorbs(const ct_slot *wide, const ct_slot *narrow) {
  return wide != narrow && wide->type == &ct_ptr && narrow->type == &ct_ptr &&
         ct_find(wide->target.region) == ct_find(narrow->target.region) &&
         ct_span_covers(wide->at, narrow->at);
}

// Every access walks the slots, and most of those of a full region say the same.
void ct_thin_slots(ct_memory *m, ct_region *region) {
  if (region->merged || !is_full(region)) return;
  region->was_full = true;
  ct_slot *slots = region->slots.items;
  for (size_t i = region->slots.len; i--;) {
    size_t k = 0;
    while (k < region->slots.len && !absorbs(&slots[k], &slots[i])) k++;
    if (k == region->slots.len) continue;
    follow(m, &slots[k].target, slots[i].target);
    slots[i] = slots[--region->slots.len];
  }
}

ct_span ct_slot_within(const ct_slot *slot, ct_span start, int64_t length) {
  ct_span relative = ct_span_add(slot->at, ct_span_scale(start, -1));
  relative = ct_span_clip(relative, 0, length < CT_FAR ? length - slot->type->size : CT_FAR);
  return ct_span_align(relative, slot->type->size < 8 ? ct_stride(slot->type) : 8);
}

// A long copy from a place that is not known exactly is taken to start at a whole pointer.
ct_span ct_pointer_cut(const ct_slot *slot, ct_span start, int64_t length) {
  if (slot->type != &ct_ptr || length >= CT_FAR || !length) return (ct_span){0};
  ct_span relative = ct_span_add(slot->at, ct_span_scale(start, -1));
  if (length < 8) return ct_span_clip(relative, -7, length - 1);
  if (relative.stride % 8) return (ct_span){0};
  return ct_span_join(ct_span_clip(relative, -7, -1),
                      ct_span_clip(relative, length - 7, length - 1));
}

bool ct_bears_adjoint(const ct_slot *slot) {
  return slot->type->kind == CT_FLOAT || slot->type == &ct_shard;
}

int64_t ct_length_of(const ct_op *copy_or_fill) {
  int64_t length;
  bool is_known = ct_int_value(ct_operand(copy_or_fill, 2), &length);
  return is_known && length >= 0 && length < CT_FAR ? length : CT_FAR;
}
