// opaque.c: the parts of Fortran's requests and models that have nothing to do with derivatives.
#include "flang.h"

#include <stdio.h>

void cotan_opaque_stop(const char *file, int line, const char *why) {
  static _Thread_local char message[1024];
  (void)snprintf(message, sizeof message, "%s:%d: error: %s", file ? file : "Fortran", line, why);
  cotan_fail(message);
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
