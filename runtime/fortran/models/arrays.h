// arrays.h: what the models of flang's library share: making, copying and ending arrays.
// cotan_flang_NAME stands for _FortranANAME. It takes the forms of its descriptors, and then as
// many of the library's arguments as it needs. src/front/llvm/fortran/runtime_calls.c makes the
// calls.
#ifndef COTAN_FLANG_ARRAYS_H
#define COTAN_FLANG_ARRAYS_H

#include "fortran/flang.h"
#include "models/model.h"

#define FLANG(name) PASTE(cotan_flang_, name)
#define LIBRARY(name) REAL(PASTE(_FortranA, name))
#define VIEW(d, position) view_of(d, FORM(known, position))

// derived.c. Each walks the components of one object. The compiler writes their bodies.
typedef void walk(const derived_type *type, char *object, const char *is_in_array);
walk FLANG(initialize_type), FLANG(finalize_type), FLANG(destroy_type), FLANG(clone_type);

#define WALK(v, name, needs_none)                                                  \
  for (int64_t i = 0; (v)->type && !(v)->type->needs_none && i < count_of(v); i++) \
  FLANG(name##_type)((v)->type, element(v, i), (v)->rank ? "" : NULL)

INLINE void initialize(const view *v) { WALK(v, initialize, needs_no_initialization); }
INLINE void finalize(const view *v) { WALK(v, finalize, needs_no_finalization); }
INLINE void destroy(const view *v) { WALK(v, destroy, needs_no_destruction); }
// After a copy of its bytes, gives the array allocatable components of its own.
INLINE void deepen(const view *v) { WALK(v, clone, needs_no_destruction); }

// Of flang's categories: integer, unsigned, real, complex, character, logical and derived.
INLINE int code_for(int category, int kind) {
  int step = __builtin_ctz((unsigned)kind | 32);
  int real = kind == 10 ? 29 : kind == 16 ? 31 : kind <= 3 ? 23 + kind : 25 + step;
  switch (category) {
    case 0: return INT8 + step;
    case 1: return 45 + step;
    case 2: return real;
    case 3: return real + COMPLEX32 - REAL32;
    case 4: return kind == 1 ? TEXT : 42 + step;
    case 5: return kind == 1 ? 39 : 12 + step;
    default: return DERIVED;
  }
}

INLINE int64_t length_of_kind(int category, int kind) {
  return (int64_t)(kind == 10 ? 16 : kind == 3 ? 2 : kind) * (category == 3 ? 2 : 1);
}

// Writes all of the descriptor but its attribute.
INLINE void describe(descriptor *d, const view *v, bool has_addendum) {
  d->base = v->base;
  d->length = v->length;
  d->version = VERSION;
  d->rank = (uint8_t)v->rank;
  d->code = (int8_t)v->code;
  d->has_addendum = has_addendum;
  EACH_DIMENSION(v->rank, d->dimensions[k] = v->dimensions[k]);
  if (has_addendum) *type_in(d, v->rank) = v->type;
}

INLINE void make_contiguous(view *v) {
  int64_t stride = v->length;
  EACH_DIMENSION(v->rank, {
    v->dimensions[k].stride = stride;
    stride *= v->dimensions[k].extent;
  });
}

INLINE char *new_bytes(int64_t bytes) {
  char *memory = malloc(bytes > 0 ? (size_t)bytes : 1);
  if (!memory) cotan_fail("error: there is no memory for a Fortran array");
  return memory;
}

// An array of that type and shape, in new memory.
INLINE view new_like(view v) {
  make_contiguous(&v);
  v.base = new_bytes(count_of(&v) * v.length);
  return v;
}

// The same, as the result of an intrinsic.
INLINE view new_result(descriptor *result, unsigned form, view v) {
  EACH_DIMENSION(v.rank, v.dimensions[k].lower = 1);
  v = new_like(v);
  describe(result, &v, form & KNOWN ? form & ADDENDUM : v.type != NULL);
  result->attribute = ALLOCATABLE;
  return v;
}

INLINE void move(const view *v, char *to, const char *from) {
  if (__builtin_constant_p(v->code) && v->code == REAL64) *(double *)to = *(const double *)from;
  else if (__builtin_constant_p(v->code) && v->code == REAL32) *(float *)to = *(const float *)from;
  else memmove(to, from, (size_t)v->length);
}

// Of their bytes. They have one length, and overlap only if both are contiguous.
INLINE void copy_elements(const view *to, const view *from) {
  int64_t count = count_of(to);
  if (from->rank && is_contiguous(to) && is_contiguous(from)) {
    memmove(to->base, from->base, (size_t)(count * to->length));
    return;
  }
  for (int64_t i = 0; i < count; i++) move(to, element(to, i), element(from, i));
}

INLINE bool is_text(int code) { return code == TEXT; }

// Only text can differ in length, and is then cut or padded.
INLINE void assign_elements(const view *to, const view *from) {
  if (!is_text(to->code) || to->length == from->length) return copy_elements(to, from);
  int64_t common = to->length < from->length ? to->length : from->length;
  for (int64_t i = 0; i < count_of(to); i++) {
    memmove(element(to, i), element(from, i), (size_t)common);
    memset(element(to, i) + common, ' ', (size_t)(to->length - common));
  }
}

INLINE view copy_of(const view *v) {
  view copy = new_like(*v);
  copy_elements(&copy, v);
  return copy;
}

INLINE int64_t integer_in(const void *at, int64_t length) {
  if (length == 4) return *(const int32_t *)at;
  if (length == 1) return *(const int8_t *)at;
  return length == 2 ? *(const int16_t *)at : *(const int64_t *)at;
}

INLINE int64_t integer_at(const view *v, int64_t i) { return integer_in(element(v, i), v->length); }

// An absent mask selects all.
INLINE view mask_of(const descriptor *mask, unsigned form) {
  return mask ? view_of(mask, form) : (view){0};
}
INLINE bool selects(const view *mask, int64_t i) { return !mask->base || *element(mask, i); }

// An array as lines along one dimension. Element j of line i is first_of(i) + j * step.
typedef struct {
  int64_t step, extent, count;
} lines;

INLINE lines lines_along(const view *v, int dim) {
  lines l = {1, 1, 1};
  EACH_DIMENSION(v->rank, {
    int64_t extent = v->dimensions[k].extent;
    l.step *= k + 1 < dim ? extent : 1;
    l.extent *= k + 1 == dim ? extent : 1;
    l.count *= k + 1 == dim ? 1 : extent;
  });
  return l;
}

INLINE int64_t first_of(lines l, int64_t i) { return i % l.step + i / l.step * l.step * l.extent; }

#endif
