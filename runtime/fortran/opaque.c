// opaque.c: the parts of Fortran's requests and models that have nothing to do with derivatives.
#include "flang.h"

#include <stdio.h>

void cotan_opaque_stop(const char *file, int line, const char *why) {
  static _Thread_local char message[1024];
  (void)snprintf(message, sizeof message, "%s:%d: error: %s", file ? file : "Fortran", line, why);
  cotan_fail(message);
}

void cotan_opaque_refuse(const char *file, int line, const char *why) {
  const char *volatile hidden = why;  // or LLVM would infer that this never returns
  if (!hidden) return;
  if (file) cotan_opaque_stop(file, line, why);
  cotan_fail(why);
}

// The library deallocates a pointer's target only if this word follows it.
void cotan_opaque_seal(char *memory, int64_t bytes) {
  uintptr_t seal = ~(uintptr_t)memory;
  memcpy(memory + bytes, &seal, sizeof seal);
}

void cotan_opaque_copy(char *to, const char *from, int64_t bytes) {
  memcpy(to, from, (size_t)bytes);
}

static bool are_alike(const descriptor *a, const descriptor *b);

// A component that the shadow lacks is constant. Pointers may go round, so they are not followed.
static bool components_are_alike(const derived_type *type, const char *a, const char *b) {
  for (int64_t i = 0; type && !type->needs_no_destruction && i < COUNT_OF(type->components); i++) {
    const component *c = &type->components.items[i];
    const descriptor *own = (const descriptor *)(a + c->offset);
    const descriptor *other = (const descriptor *)(b + c->offset);
    if (c->genre == DATA_COMPONENT && !c->rank &&
        !components_are_alike(c->derived.items, a + c->offset, b + c->offset))
      return false;
    if (c->genre == ALLOCATABLE_COMPONENT && own->base && other->base && !are_alike(own, other))
      return false;
  }
  return true;
}

static bool are_alike(const descriptor *a, const descriptor *b) {
  view x = view_of(a, 0), y = view_of(b, 0);
  if (!x.base || !y.base || x.code != y.code || x.length != y.length || x.rank != y.rank ||
      x.type != y.type)
    return false;
  for (int k = 0; k < x.rank; k++)
    if (x.dimensions[k].extent != y.dimensions[k].extent || x.dimensions[k].extent < 0)
      return false;
  for (int64_t i = 0; x.type && !x.type->needs_no_destruction && i < count_of(&x); i++)
    if (!components_are_alike(x.type, element(&x, i), element(&y, i))) return false;
  return true;
}

void cotan_opaque_check_pair(const descriptor *variable, const descriptor *shadow,
                             const char *why) {
  if (!are_alike(variable, shadow) || variable->base == shadow->base) cotan_fail(why);
}

bool cotan_opaque_is_within(const descriptor *variable, const char *pointer,
                            const descriptor *part) {
  view whole = view_of(variable, 0), own = part ? view_of(part, 0) : (view){.length = 1};
  span outer = span_of(&whole), inner = span_of(&own);
  int64_t start = (int64_t)((uintptr_t)pointer - (uintptr_t)whole.base) + inner.start - outer.start;
  return !inner.size || (!outer.size && !start) || (start >= 0 && start + inner.size <= outer.size);
}

// Whether an element has a byte from `first` to `last`, which count from the array's lowest byte.
// Taking the longest strides first finds the last element that starts no later than `last`.
static bool has_byte_in(view v, int64_t first, int64_t last) {
  int64_t start = 0;
  for (; v.rank && last >= 0; v.rank--) {
    dimension *longest = v.dimensions;
    for (int k = 1; k < v.rank; k++)
      if (llabs(v.dimensions[k].stride) > llabs(longest->stride)) longest = &v.dimensions[k];
    int64_t stride = llabs(longest->stride), steps = stride ? (last - start) / stride : 0;
    start += stride * (steps < longest->extent ? steps : longest->extent - 1);
    *longest = v.dimensions[v.rank - 1];
  }
  return last >= 0 && start + v.length > first;
}

// Two rows of a matrix interleave, and do not overlap.
static bool overlap(const view *a, const view *b) {
  span x = span_of(a), y = span_of(b);
  if (!a->base || !b->base || x.size <= 0 || y.size <= 0) return false;
  uintptr_t low = (uintptr_t)a->base + (uintptr_t)x.start;
  uintptr_t other = (uintptr_t)b->base + (uintptr_t)y.start;
  if (low >= other + (uintptr_t)y.size || other >= low + (uintptr_t)x.size) return false;
  for (int64_t i = 0; i < count_of(b); i++) {
    int64_t at = (int64_t)((uintptr_t)element(b, i) - low);
    if (has_byte_in(*a, at, at + b->length - 1)) return true;
  }
  return false;
}

static bool owns(const view *whole, const view *part);

static bool components_own(const derived_type *type, const char *object, const view *part) {
  for (int64_t i = 0; type && !type->needs_no_destruction && i < COUNT_OF(type->components); i++) {
    const component *c = &type->components.items[i];
    const descriptor *held = (const descriptor *)(object + c->offset);
    if (c->genre == DATA_COMPONENT && !c->rank &&
        components_own(c->derived.items, object + c->offset, part))
      return true;
    if (c->genre != ALLOCATABLE_COMPONENT || !held->base || held->rank > MAX_RANK) continue;
    view inner = view_of(held, 0);
    if (owns(&inner, part)) return true;
  }
  return false;
}

// Whether some of `part` lies in the variable, or in an allocatable component of it.
static bool owns(const view *whole, const view *part) {
  const derived_type *type = whole->base ? whole->type : NULL;
  for (int64_t i = 0; type && !type->needs_no_destruction && i < count_of(whole); i++)
    if (components_own(type, element(whole, i), part)) return true;
  return overlap(whole, part);
}

void cotan_opaque_check_shadows(const descriptor *a, const descriptor *b, const char *why) {
  view x = view_of(a, 0), y = view_of(b, 0);
  if (overlap(&x, &y)) cotan_fail(why);
}

void cotan_opaque_keep_apart(const descriptor *variable, char *place, int64_t bytes,
                             const char *why) {
  view whole = view_of(variable, 0), part = {.base = place, .length = bytes};
  if (!bytes) {
    // That of a pointer may be undefined, and one within the variable has a twin in its shadow.
    const descriptor *given = (const descriptor *)place;
    if (!given || given->version != VERSION || given->rank > MAX_RANK) return;
    if (owns(&whole, &(view){.base = place, .length = 1})) return;
    part = view_of(given, KNOWN | given->rank);
  }
  if (owns(&whole, &part)) cotan_fail(why);
}
