// shapes.c: the intrinsics that only move elements about, whatever their type.
#include "arrays.h"

#define RESULT(v) new_result(result, FORM(known, 0), v)

INLINE view as_vector(view v, int64_t count) {
  v.rank = 1;
  v.dimensions[0].extent = count;
  return v;
}

void FLANG(Transpose)(forms known, descriptor *result, const descriptor *matrix) {
  view from = VIEW(matrix, 1);
  dimension first = from.dimensions[0];
  from.rank = 2;
  from.dimensions[0] = from.dimensions[1];
  from.dimensions[1] = first;
  view to = RESULT(from);
  copy_elements(&to, &from);
  deepen(&to);
}

// With ORDER, the elements fill a view of the result whose dimensions are permuted.
void FLANG(Reshape)(forms known, descriptor *result, const descriptor *source,
                    const descriptor *shape, const descriptor *pad, const descriptor *order) {
  view from = VIEW(source, 1), extents = VIEW(shape, 2), to = from;
  to.rank = FORM(known, 0) & KNOWN ? (int)FORM(known, 0) & 15 : (int)count_of(&extents);
  EACH_DIMENSION(to.rank, to.dimensions[k].extent = integer_at(&extents, k));
  view filled = to = RESULT(to), padding = mask_of(pad, FORM(known, 3)), places = mask_of(order, 0);
  for (int i = 0; order && i < to.rank; i++) {
    dimension taken = {0};
    EACH_DIMENSION(to.rank, if (k + 1 == integer_at(&places, i)) taken = to.dimensions[k]);
    EACH_DIMENSION(to.rank, if (k == i) filled.dimensions[k] = taken);
  }
  int64_t count = count_of(&to), given = pad && count_of(&from) < count ? count_of(&from) : count;
  for (int64_t i = 0; i < given; i++) move(&to, element(&filled, i), element(&from, i));
  for (int64_t i = given; i < count; i++)
    move(&to, element(&filled, i), element(&padding, (i - given) % count_of(&padding)));
  deepen(&to);
}

// The source as an array with a further dimension, whose stride is zero.
void FLANG(Spread)(forms known, descriptor *result, const descriptor *source, int dim,
                   int64_t copies) {
  view from = VIEW(source, 1), wide = from;
  wide.rank++;
  EACH_DIMENSION(wide.rank, {
    wide.dimensions[k] = k + 1 < dim ? from.dimensions[k] : from.dimensions[k ? k - 1 : 0];
    if (k + 1 == dim) wide.dimensions[k] = (dimension){1, copies > 0 ? copies : 0, 0};
  });
  view to = RESULT(wide);
  for (int64_t i = 0; i < count_of(&to); i++) move(&to, element(&to, i), element(&wide, i));
  deepen(&to);
}

// Shifts line `i`. What comes in is the other end if there is no `boundary`.
INLINE void shift_line(const view *to, const view *from, lines l, int64_t i, int64_t shift,
                       const view *boundary) {
  for (int64_t j = 0; j < l.extent; j++) {
    char *place = element(to, first_of(l, i) + j * l.step);
    int64_t k = boundary ? j + shift : ((j + shift) % l.extent + l.extent) % l.extent;
    if (!boundary || (k >= 0 && k < l.extent))
      move(to, place, element(from, first_of(l, i) + k * l.step));
    else if (boundary->base) move(to, place, element(boundary, i));
    else memset(place, to->code == TEXT ? ' ' : 0, (size_t)to->length);
  }
}

INLINE void shift_all(forms known, descriptor *result, const descriptor *source,
                      const descriptor *shifts, int64_t shift, int dim, const view *boundary) {
  view from = VIEW(source, 1), to = RESULT(from), each = mask_of(shifts, FORM(known, 2));
  lines l = lines_along(&from, dim);
  for (int64_t i = 0; i < l.count; i++)
    shift_line(&to, &from, l, i, shifts ? integer_at(&each, i) : shift, boundary);
  deepen(&to);
}

void FLANG(Cshift)(forms known, descriptor *result, const descriptor *source,
                   const descriptor *shifts, int dim) {
  shift_all(known, result, source, shifts, 0, dim, NULL);
}

void FLANG(CshiftVector)(forms known, descriptor *result, const descriptor *source, int64_t shift) {
  shift_all(known, result, source, NULL, shift, 1, NULL);
}

void FLANG(Eoshift)(forms known, descriptor *result, const descriptor *source,
                    const descriptor *shifts, const descriptor *boundary, int dim) {
  view edge = mask_of(boundary, FORM(known, 3));
  shift_all(known, result, source, shifts, 0, dim, &edge);
}

void FLANG(EoshiftVector)(forms known, descriptor *result, const descriptor *source, int64_t shift,
                          const descriptor *boundary) {
  view edge = mask_of(boundary, FORM(known, 3));
  shift_all(known, result, source, NULL, shift, 1, &edge);
}

void FLANG(Pack)(forms known, descriptor *result, const descriptor *source, const descriptor *mask,
                 const descriptor *vector) {
  view from = VIEW(source, 1), chosen = VIEW(mask, 2), rest = mask_of(vector, FORM(known, 3));
  int64_t count = 0, next = 0;
  for (int64_t i = 0; i < count_of(&from); i++) count += selects(&chosen, i);
  view to = RESULT(as_vector(from, vector ? count_of(&rest) : count));
  for (int64_t i = 0; i < count_of(&from); i++)
    if (selects(&chosen, i)) move(&to, element(&to, next++), element(&from, i));
  for (; vector && next < count_of(&to); next++)
    move(&to, element(&to, next), element(&rest, next));
  deepen(&to);
}

void FLANG(Unpack)(forms known, descriptor *result, const descriptor *vector,
                   const descriptor *mask, const descriptor *field) {
  view from = VIEW(vector, 1), chosen = VIEW(mask, 2), rest = VIEW(field, 3), to = from;
  to.rank = chosen.rank;
  EACH_DIMENSION(to.rank, to.dimensions[k] = chosen.dimensions[k]);
  to = RESULT(to);
  for (int64_t i = 0, next = 0; i < count_of(&to); i++) {
    if (selects(&chosen, i)) move(&to, element(&to, i), element(&from, next++));
    else move(&to, element(&to, i), element(&rest, i));
  }
  deepen(&to);
}

// A `count` below zero asks for as many elements as the source fills.
void FLANG(TransferSize)(forms known, descriptor *result, const descriptor *source,
                         const descriptor *mold, const char *file, int line, int64_t count) {
  (void)file, (void)line;
  view from = VIEW(source, 1), to = VIEW(mold, 2), packed = copy_of(&from);
  int64_t given = count_of(&from) * from.length;
  if (count >= 0) to = as_vector(to, count);
  else if (to.rank) to = as_vector(to, to.length ? (given + to.length - 1) / to.length : 0);
  to = RESULT(to);
  int64_t wanted = count_of(&to) * to.length;
  memcpy(to.base, packed.base, (size_t)(given < wanted ? given : wanted));
  free(packed.base);
}

void FLANG(Transfer)(forms known, descriptor *result, const descriptor *source,
                     const descriptor *mold) {
  FLANG(TransferSize)(known, result, source, mold, NULL, 0, -1);
}

// ---- Array constructors. The caller provides 80 bytes for this. ----

typedef struct {
  descriptor *array;
  int64_t count, capacity;
  unsigned form;
  bool grows, takes_length;
} constructor;

void FLANG(InitArrayConstructorVector)(forms known, constructor *c, descriptor *array,
                                       bool takes_length) {
  *c = (constructor){array, 0, 0, FORM(known, 1), !array->base, takes_length};
}

// The part of the array that the next `count` elements take.
INLINE view extend(constructor *c, int64_t count, view all) {
  int64_t needed = c->count + count;
  if (c->grows && (needed > c->capacity || !all.base)) {
    c->capacity = 2 * needed;
    char *larger = new_bytes(c->capacity * all.length);
    if (all.base) memcpy(larger, all.base, (size_t)(c->count * all.length));
    free(all.base);
    all.base = c->array->base = larger;
  }
  if (c->grows) c->array->dimensions[0] = (dimension){1, needed, all.length};
  all.base += c->count * all.length;
  all.dimensions[0] = (dimension){1, count, all.length};
  c->count = needed;
  return all;
}

void FLANG(PushArrayConstructorValue)(forms known, constructor *c, const descriptor *value) {
  view from = VIEW(value, 1);
  if (c->takes_length && !c->array->base) c->array->length = from.length;
  unsigned form = (FORM(known, 1) & (0xff00 | ADDENDUM)) | KNOWN | 1;
  view to = extend(c, count_of(&from), view_of(c->array, form & ADDENDUM ? c->form : form));
  assign_elements(&to, &from);
  deepen(&to);
}

void FLANG(PushArrayConstructorSimpleScalar)(forms known, constructor *c, const char *value) {
  (void)known;
  view to = extend(c, 1, view_of(c->array, c->form | KNOWN | 1));
  move(&to, to.base, value);
}

// ---- The stacks in which FORALL and WHERE keep values, or places, until they assign ----

typedef struct {
  view *items;
  int64_t count, capacity;
} stack;

stack *FLANG(CreateValueStack)(forms known) {
  stack *s = (stack *)new_bytes(sizeof *s);
  *s = (stack){0};
  return (void)known, s;
}

INLINE void push(stack *s, view v) {
  if (s->count == s->capacity) {
    s->capacity = 2 * s->count + 4;
    view *larger = (view *)new_bytes(s->capacity * (int64_t)sizeof v);
    for (int64_t i = 0; i < s->count; i++) larger[i] = s->items[i];
    free(s->items);
    s->items = larger;
  }
  s->items[s->count++] = v;
}

void FLANG(PushValue)(forms known, stack *s, const descriptor *value) {
  view v = VIEW(value, 1), copy = copy_of(&v);
  deepen(&copy);
  push(s, copy);
}

void FLANG(ValueAt)(forms known, const stack *s, int64_t i, descriptor *result) {
  view v = s->items[i], own = VIEW(result, 2);
  if (FORM(known, 2) & KNOWN) v.rank = own.rank;
  describe(result, &v, own.has_addendum);
}

void FLANG(DestroyDescriptorStack)(forms known, stack *s) {
  (void)known;
  free(s->items);
  free(s);
}

void FLANG(DestroyValueStack)(forms known, stack *s) {
  for (int64_t i = 0; i < s->count; i++) free(s->items[i].base);
  FLANG(DestroyDescriptorStack)(known, s);
}

stack *FLANG(CreateDescriptorStack)(forms known) { return FLANG(CreateValueStack)(known); }

void FLANG(PushDescriptor)(forms known, stack *s, const descriptor *place) {
  push(s, VIEW(place, 1));
}

void FLANG(DescriptorAt)(forms known, const stack *s, int64_t i, descriptor *result) {
  FLANG(ValueAt)(known, s, i, result);
}
