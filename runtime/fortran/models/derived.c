// derived.c: default values, finalizers and allocatable components of derived types.
// For each type and each walk, the compiler writes a function that calls WALK_object and then
// WALK_component with each row of the type's table. The tables are constant, so all of that folds.
#include "arrays.h"

#define PART __attribute__((always_inline)) void
enum { CHARACTER_CATEGORY = 4, DERIVED_CATEGORY = 6 };

void FLANG(unknown_type)(const derived_type *type, const char *object, const char *is_in_array) {
  (void)type, (void)object, (void)is_in_array;
  cotan_fail("error: a derivative met a derived type from a file that cotan did not compile");
}

#define PLACEHOLDER(name)                                                             \
  void FLANG(name)(const derived_type *type, char *object, const char *is_in_array) { \
    FLANG(unknown_type)(type, object, is_in_array);                                   \
  }
PLACEHOLDER(initialize_type)
PLACEHOLDER(finalize_type)
PLACEHOLDER(destroy_type)
PLACEHOLDER(clone_type)

// As declared. An array in place counts as a vector.
INLINE view declared(const component *c, char *object) {
  view v = {object + c->offset,
            length_of_kind(c->category, c->kind),
            c->rank,
            .code = code_for(c->category, c->kind),
            c->category == DERIVED_CATEGORY,
            c->derived.items};
  if (c->category == CHARACTER_CATEGORY) v.length *= c->length.value;
  if (v.type) v.length = v.type->size;
  if (v.has_addendum && !v.type) v.code = -1;
  if (c->genre != DATA_COMPONENT || !c->rank) return v;
  int64_t count = 1;
  const type_value *bounds = c->bounds.items;
  EACH_DIMENSION(c->rank, count *= bounds[2 * k + 1].value - bounds[(ptrdiff_t)2 * k].value + 1);
  v.rank = 1;
  v.dimensions[0] = (dimension){1, count > 0 ? count : 0, v.length};
  return v;
}

INLINE descriptor *descriptor_in(const component *c, char *object) {
  return (descriptor *)(object + c->offset);
}

INLINE view allocated(const component *c, char *object) {
  unsigned rest = c->category == DERIVED_CATEGORY ? ADDENDUM : code_for(c->category, c->kind) << 8;
  return view_of(descriptor_in(c, object), KNOWN | c->rank | rest);
}

PART FLANG(initialize_object)(const derived_type *type, char *object, const char *is_in_array) {
  (void)is_in_array;
  for (int64_t i = 0; type->procedures.items && i < COUNT_OF(type->procedures); i++)
    *(void **)(object + type->procedures.items[i].offset) = type->procedures.items[i].initial;
}

PART FLANG(initialize_component)(const component *c, char *object, const char *is_in_array) {
  (void)is_in_array;
  view v = declared(c, object);
  if (c->genre == DATA_COMPONENT) {
    if (c->initial) memcpy(v.base, c->initial, (size_t)(count_of(&v) * v.length));
    else initialize(&v);
    return;
  }
  v.base = NULL;
  bool is_pointer = c->genre == POINTER_COMPONENT;
  if (is_pointer && c->initial)
    v = view_of(c->initial, KNOWN | c->rank | v.has_addendum * ADDENDUM);
  describe(descriptor_in(c, object), &v, v.has_addendum);
  descriptor_in(c, object)->attribute = is_pointer ? POINTER : ALLOCATABLE;
}

// The special bindings are sorted by these numbers, and those for arrays follow the last.
PART FLANG(finalize_object)(const derived_type *type, char *object, const char *is_in_array) {
  enum { ELEMENTAL = 1 << 7, ANY_RANK = 1 << 8, SCALAR = 1 << 9 };
  uint32_t all = type->special_set,
           which = !is_in_array && (all & SCALAR) ? SCALAR : all & ELEMENTAL;
  if (which != SCALAR && ((all & ANY_RANK) || (is_in_array && all >= 2 * SCALAR)))
    cotan_opaque_refuse(
        NULL, 0,
        "error: a derivative met a FINAL procedure that takes an array; make it elemental");
  if (which) type->specials.items[__builtin_popcount(all & (which - 1))].procedure(object);
}

PART FLANG(finalize_component)(const component *c, char *object, const char *is_in_array) {
  (void)is_in_array;
  if (c->category != DERIVED_CATEGORY || c->genre == POINTER_COMPONENT) return;
  view v = c->genre == DATA_COMPONENT ? declared(c, object) : allocated(c, object);
  if (v.base) finalize(&v);
}

PART FLANG(destroy_object)(const derived_type *type, const char *object, const char *is_in_array) {
  (void)type, (void)object, (void)is_in_array;
}

PART FLANG(destroy_component)(const component *c, char *object, const char *is_in_array) {
  (void)is_in_array;
  if (c->genre == POINTER_COMPONENT) return;
  view v = c->genre == DATA_COMPONENT ? declared(c, object) : allocated(c, object);
  if (c->genre != DATA_COMPONENT && !v.base) return;
  destroy(&v);
  if (c->genre == DATA_COMPONENT) return;
  free(v.base);
  descriptor_in(c, object)->base = NULL;
}

PART FLANG(clone_object)(const derived_type *type, const char *object, const char *is_in_array) {
  (void)type, (void)object, (void)is_in_array;
}

PART FLANG(clone_component)(const component *c, char *object, const char *is_in_array) {
  (void)is_in_array;
  if (c->genre == POINTER_COMPONENT) return;
  view v = c->genre == DATA_COMPONENT ? declared(c, object) : allocated(c, object);
  if (c->genre != DATA_COMPONENT) {
    if (!v.base) return;
    size_t bytes = (size_t)(count_of(&v) * v.length);
    v.base = descriptor_in(c, object)->base = memcpy(new_bytes((int64_t)bytes), v.base, bytes);
  }
  deepen(&v);
}

void FLANG(Initialize)(forms known, const descriptor *d) {
  view v = VIEW(d, 0);
  initialize(&v);
}

void FLANG(Finalize)(forms known, const descriptor *d) {
  view v = VIEW(d, 0);
  if (v.base) finalize(&v);
}

void FLANG(DestroyWithoutFinalization)(forms known, const descriptor *d) {
  view v = VIEW(d, 0);
  if (v.base) destroy(&v);
}

void FLANG(Destroy)(forms known, const descriptor *d) {
  FLANG(Finalize)(known, d);
  FLANG(DestroyWithoutFinalization)(known, d);
}
