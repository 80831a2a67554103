// variables.c: assignment, allocation, pointer association and inquiries.
#include "arrays.h"

// ---- Assignment ----

enum { FINALIZES = 1, IS_POLYMORPHIC = 2, KEEPS_LENGTH = 4, IS_FRESH = 8 };

// What an allocatable variable must become in order to take the value.
INLINE view fitted(view to, const view *from, unsigned how) {
  if (from->rank) EACH_DIMENSION(to.rank, to.dimensions[k] = from->dimensions[k]);
  if (is_text(to.code) && !(how & KEEPS_LENGTH)) to.length = from->length;
  if ((how & IS_POLYMORPHIC) && to.has_addendum)
    to.type = from->type, to.code = from->code, to.length = from->length;
  return to;
}

INLINE bool is_same_form(const view *a, const view *b) {
  bool same = a->length == b->length && a->type == b->type && a->code == b->code;
  EACH_DIMENSION(a->rank, same &= a->dimensions[k].extent == b->dimensions[k].extent);
  return same;
}

INLINE void end_value(const view *v, unsigned how) {
  if (how & FINALIZES) finalize(v);
  destroy(v);
}

// The value may be a part of the variable, or of its components, so it is copied before that ends.
INLINE void assign(forms known, descriptor *variable, const descriptor *value, unsigned how) {
  unsigned own = FORM(known, 0), other = FORM(known, 1);
  if (!CODE_IN(own) && !(own & ADDENDUM)) own |= other & 0xff00;
  if (!CODE_IN(other) && !(own & ADDENDUM)) other |= own & 0xff00;
  view to = view_of(variable, own), from = view_of(value, other), wanted = fitted(to, &from, how);
  bool is_new = variable->attribute == ALLOCATABLE && (!to.base || !is_same_form(&to, &wanted));
  bool is_deep = to.type && !(to.type->needs_no_destruction && to.type->needs_no_finalization);
  bool is_direct = !from.rank || (is_contiguous(&to) && is_contiguous(&from));
  if (!is_new && !is_deep && is_direct) return assign_elements(&to, &from);
  view copy = new_like(is_new ? wanted : to);
  assign_elements(&copy, &from);
  deepen(&copy);
  if (to.base && (is_new || !(how & IS_FRESH))) end_value(&to, how);
  if (is_new) describe(variable, &copy, to.has_addendum);
  else copy_elements(&to, &copy);
  free(is_new ? to.base : copy.base);
}

INLINE void assign_variable(forms known, descriptor *to, const descriptor *from, const char *file,
                            int line, unsigned how) {
  const derived_type *type = VIEW(to, 0).type;
  if (type && !type->has_no_defined_assignment)
    cotan_opaque_refuse(file, line,
                        "cannot differentiate this assignment, since a component has a defined "
                        "assignment; assign the components one by one");
  assign(known, to, from, how | FINALIZES);
}

#define ASSIGNMENT(name, how)                                                              \
  void FLANG(name)(forms known, descriptor * to, const descriptor *from, const char *file, \
                   int line) {                                                             \
    assign_variable(known, to, from, file, line, how);                                     \
  }
ASSIGNMENT(Assign, 0)
ASSIGNMENT(AssignPolymorphic, IS_POLYMORPHIC)
ASSIGNMENT(AssignExplicitLengthCharacter, KEEPS_LENGTH)

void FLANG(AssignTemporary)(forms known, descriptor *to, const descriptor *from) {
  assign(known, to, from, IS_POLYMORPHIC | IS_FRESH);
}

void FLANG(CopyInAssign)(forms known, descriptor *temporary, const descriptor *variable) {
  view v = VIEW(variable, 1), copy = copy_of(&v);
  describe(temporary, &copy, v.has_addendum);
  temporary->attribute = ALLOCATABLE;
}

void FLANG(ShallowCopyDirect)(forms known, const descriptor *to, const descriptor *from) {
  view target = VIEW(to, 0), source = VIEW(from, 1);
  copy_elements(&target, &source);
}

void FLANG(CopyOutAssign)(forms known, const descriptor *variable, descriptor *temporary) {
  if (variable) FLANG(ShallowCopyDirect)(known, variable, temporary);
  free(temporary->base);
  temporary->base = NULL;
}

// ---- Allocation. Pointers and allocatables differ only in the seal. ----

INLINE void establish(descriptor *d, unsigned form, int attribute, view v) {
  describe(d, &v, form & KNOWN ? form & ADDENDUM : v.type != NULL);
  d->attribute = (uint8_t)attribute;
}

#define ESTABLISH(stem, suffix, attribute, unless)                                           \
  void FLANG(stem##Intrinsic##suffix)(forms known, descriptor * d, int category, int kind,   \
                                      int rank) {                                            \
    view v = {NULL, length_of_kind(category, kind), rank, .code = code_for(category, kind)}; \
    if (!(unless)) establish(d, FORM(known, 0), attribute, v);                               \
  }                                                                                          \
  void FLANG(stem##Character##suffix)(forms known, descriptor * d, int64_t length, int kind, \
                                      int rank) {                                            \
    view v = {NULL, length * kind, rank, .code = code_for(4, kind)};                         \
    if (!(unless)) establish(d, FORM(known, 0), attribute, v);                               \
  }                                                                                          \
  void FLANG(stem##Derived##suffix)(forms known, descriptor * d, const derived_type *type,   \
                                    int rank) {                                              \
    view v = {NULL, type->size, rank, DERIVED, .type = type};                                \
    if (!(unless)) establish(d, FORM(known, 0), attribute, v);                               \
  }
ESTABLISH(AllocatableInit, , ALLOCATABLE, false)
ESTABLISH(AllocatableInit, ForAllocate, ALLOCATABLE, d->base)
ESTABLISH(PointerNullify, , POINTER, false)

INLINE void set_bounds(descriptor *d, int dim, int64_t lower, int64_t upper) {
  EACH_DIMENSION(
      MAX_RANK, if (k == dim) {
        d->dimensions[k].lower = upper < lower ? 1 : lower;
        d->dimensions[k].extent = upper < lower ? 0 : upper - lower + 1;
      });
}

INLINE void apply_mold(forms known, descriptor *d, const descriptor *mold, int rank) {
  view own = VIEW(d, 0), like = VIEW(mold, 1);
  like.base = NULL;
  like.rank = rank;
  if (is_text(own.code) && own.length) like.length = own.length;
  describe(d, &like, own.has_addendum);
}

enum { NOT_ALLOCATED = 11, ALREADY_ALLOCATED = 12, NO_MEMORY = 19 };

INLINE int report(int status, bool has_status, const char *file, int line) {
  if (has_status) return status;
  cotan_opaque_stop(file, line,
                    status == NO_MEMORY       ? "there is no memory for this variable"
                    : status == NOT_ALLOCATED ? "this variable is not allocated"
                                              : "this variable is already allocated");
}

// `source` is null, or argument 1.
INLINE int allocate(forms known, descriptor *d, const descriptor *source, bool is_pointer) {
  enum { WORD = 8 };
  view v = VIEW(d, 0);
  if (v.base && !is_pointer) return ALREADY_ALLOCATED;
  make_contiguous(&v);
  int64_t bytes = count_of(&v) * v.length, rounded = (bytes + WORD - 1) / WORD * WORD;
  v.base = malloc((size_t)(is_pointer ? rounded + WORD : bytes ? bytes : 1));
  if (!v.base) return NO_MEMORY;
  if (is_pointer) cotan_opaque_seal(v.base, rounded);
  describe(d, &v, v.has_addendum);
  if (!source) return initialize(&v), 0;
  view from = VIEW(source, 1);
  assign_elements(&v, &from);
  deepen(&v);
  return 0;
}

INLINE int deallocate(forms known, descriptor *d, unsigned how) {
  view v = VIEW(d, 0);
  if (!v.base) return NOT_ALLOCATED;
  end_value(&v, how);
  free(v.base);
  d->base = NULL;
  return 0;
}

INLINE void declare_as(descriptor *d, unsigned form, const derived_type *type) {
  view v = view_of(d, form);
  if (!v.has_addendum) return;
  *type_in(d, v.rank) = type;
  d->code = type ? DERIVED : -1;
  if (type) d->length = type->size;
}

#define STATUS bool has_status, const void *message, const char *file, int line
#define CHECKED(status) ((void)message, (status) ? report(status, has_status, file, line) : 0)

#define ALLOCATION(stem, is_pointer)                                                               \
  void FLANG(stem##SetBounds)(forms known, descriptor * d, int dim, int64_t lower,                 \
                              int64_t upper) {                                                     \
    (void)known;                                                                                   \
    if ((is_pointer) || !d->base) set_bounds(d, dim, lower, upper);                                \
  }                                                                                                \
  void FLANG(stem##ApplyMold)(forms known, descriptor * d, const descriptor *mold, int rank) {     \
    if ((is_pointer) || !d->base) apply_mold(known, d, mold, rank);                                \
  }                                                                                                \
  int FLANG(stem##AllocateSource)(forms known, descriptor * d, const descriptor *source, STATUS) { \
    int status = allocate(known, d, source, is_pointer);                                           \
    return CHECKED(status);                                                                        \
  }                                                                                                \
  int FLANG(stem##Deallocate)(forms known, descriptor * d, STATUS) {                               \
    int status = deallocate(known, d, FINALIZES);                                                  \
    return CHECKED(status);                                                                        \
  }                                                                                                \
  int FLANG(stem##DeallocatePolymorphic)(forms known, descriptor * d, const derived_type *type,    \
                                         STATUS) {                                                 \
    int status = deallocate(known, d, FINALIZES);                                                  \
    if (!status) declare_as(d, FORM(known, 0), type);                                              \
    return CHECKED(status);                                                                        \
  }
ALLOCATION(Allocatable, false)
ALLOCATION(Pointer, true)

int FLANG(AllocatableAllocate)(forms known, descriptor *d, const void *stream, STATUS) {
  (void)stream;
  int status = allocate(known, d, NULL, false);
  return CHECKED(status);
}

int FLANG(PointerAllocate)(forms known, descriptor *d, STATUS) {
  int status = allocate(known, d, NULL, true);
  return CHECKED(status);
}

void FLANG(AllocatableDeallocateNoFinal)(forms known, descriptor *d) { deallocate(known, d, 0); }

int FLANG(MoveAlloc)(forms known, descriptor *to, descriptor *from, const derived_type *type) {
  if (to == from) return 0;
  deallocate(known, to, FINALIZES);
  view v = VIEW(from, 1);
  if (!v.base) return 0;
  describe(to, &v, VIEW(to, 0).has_addendum);
  from->base = NULL;
  if (type) declare_as(from, FORM(known, 1), type);
  return 0;
}

// ---- Pointers ----

void FLANG(PointerAssociate)(forms known, descriptor *pointer, const descriptor *target) {
  establish(pointer, FORM(known, 0), POINTER, VIEW(target, 1));
}

void FLANG(PointerAssociateScalar)(forms known, descriptor *pointer, char *target) {
  (void)known;
  pointer->base = target;
}

void FLANG(PointerAssociateLowerBounds)(forms known, descriptor *pointer, const descriptor *target,
                                        const descriptor *bounds) {
  view v = VIEW(target, 1), lower = VIEW(bounds, 2);
  EACH_DIMENSION(v.rank,
                 v.dimensions[k].lower = v.dimensions[k].extent ? integer_at(&lower, k) : 1);
  establish(pointer, FORM(known, 0), POINTER, v);
}

INLINE void remap(forms known, descriptor *pointer, view v, const descriptor *bounds) {
  view pairs = VIEW(bounds, 2);
  int64_t stride = v.dimensions[0].stride;
  v.rank = VIEW(pointer, 0).rank;
  EACH_DIMENSION(v.rank, {
    int64_t lower = integer_at(&pairs, 2L * k), extent = integer_at(&pairs, 2L * k + 1) - lower + 1;
    v.dimensions[k] = (dimension){lower, extent > 0 ? extent : 0, stride};
    stride *= extent;
  });
  establish(pointer, FORM(known, 0), POINTER, v);
}

void FLANG(PointerAssociateRemapping)(forms known, descriptor *pointer, const descriptor *target,
                                      const descriptor *bounds) {
  remap(known, pointer, VIEW(target, 1), bounds);
}

void FLANG(PointerAssociateRemappingMonomorphic)(forms known, descriptor *pointer,
                                                 const descriptor *target,
                                                 const descriptor *bounds) {
  view v = VIEW(target, 1), own = VIEW(pointer, 0);
  if (own.type) v.type = own.type, v.length = own.type->size;
  remap(known, pointer, v, bounds);
}

// ---- Inquiries ----

bool FLANG(PointerIsAssociated)(forms known, const descriptor *d) { return (void)known, d->base; }

bool FLANG(IsContiguous)(forms known, const descriptor *d) {
  view v = VIEW(d, 0);
  return is_contiguous(&v) || !count_of(&v);
}

int64_t FLANG(Size)(forms known, const descriptor *d) {
  view v = VIEW(d, 0);
  return count_of(&v);
}

int64_t FLANG(SizeDim)(forms known, const descriptor *d, int dim) {
  view v = VIEW(d, 0);
  return lines_along(&v, dim).extent;
}

int64_t FLANG(LboundDim)(forms known, const descriptor *d, int dim) {
  view v = VIEW(d, 0);
  int64_t lower = 1;
  EACH_DIMENSION(v.rank, if (k + 1 == dim) lower = v.dimensions[k].lower);
  return lower;
}
