// flang.h: the data of flang's run-time library, and a view of a descriptor that is easy to walk.
// Nothing here loops over dimensions. A descriptor whose form is known then becomes plain values.
#ifndef COTAN_FLANG_H
#define COTAN_FLANG_H

#include <stdlib.h>
#include <string.h>

#include "runtime.h"

#define INLINE static inline __attribute__((always_inline))

enum { MAX_RANK = 7, VERSION = 20240719 };
#define AT_DIMENSION(n, rank, ...) \
  if ((n) < (rank)) {              \
    enum { k = (n) };              \
    __VA_ARGS__;                   \
  }
#define EACH_DIMENSION(rank, ...)      \
  do {                                 \
    AT_DIMENSION(0, rank, __VA_ARGS__) \
    AT_DIMENSION(1, rank, __VA_ARGS__) \
    AT_DIMENSION(2, rank, __VA_ARGS__) \
    AT_DIMENSION(3, rank, __VA_ARGS__) \
    AT_DIMENSION(4, rank, __VA_ARGS__) \
    AT_DIMENSION(5, rank, __VA_ARGS__) \
    AT_DIMENSION(6, rank, __VA_ARGS__) \
  } while (0)

enum { POINTER = 1, ALLOCATABLE = 2 };  // attributes
enum {                                  // type codes
  INT8 = 7,
  INT32 = 9,
  INT64 = 10,
  REAL32 = 27,
  REAL64 = 28,
  COMPLEX32 = 34,
  COMPLEX64 = 35,
  TEXT = 40,
  DERIVED = 42,
};

typedef struct {
  int64_t lower, extent, stride;
} dimension;

// If `has_addendum` is odd, the address of a derived type follows the dimensions.
typedef struct {
  char *base;
  int64_t length;  // of an element, in bytes
  int version;
  uint8_t rank;
  int8_t code;
  uint8_t attribute, has_addendum;
  dimension dimensions[];
} descriptor;

#define POINTER_TO(T, rank, addendum)          \
  struct {                                     \
    const T *items;                            \
    int64_t header[2];                         \
    int64_t rest[3 * (rank) + 2 * (addendum)]; \
  }
#define COUNT_OF(list) ((list).rest[1])

typedef struct derived_type derived_type;

typedef struct {
  int64_t genre, value;
} type_value;

typedef struct {
  int64_t name[3];
  uint8_t genre, category, kind, rank;
  int64_t offset;
  type_value length;
  POINTER_TO(derived_type, 0, 1) derived;
  POINTER_TO(type_value, 1, 1) parameters;
  POINTER_TO(type_value, 2, 1) bounds;
  const void *initial;
} component;
enum { DATA_COMPONENT = 1, POINTER_COMPONENT = 2, ALLOCATABLE_COMPONENT = 3 };

typedef struct {
  int64_t name[3], offset;
  void *initial;
} procedure_component;

typedef struct {
  int64_t which;
  void (*procedure)(void *);
} special_binding;

struct derived_type {
  POINTER_TO(void, 1, 1) bindings;
  int64_t name[3], size;
  POINTER_TO(derived_type, 0, 1) uninstantiated;
  POINTER_TO(int64_t, 1, 0) kinds, length_kinds;
  POINTER_TO(component, 1, 1) components;
  POINTER_TO(procedure_component, 1, 1) procedures;
  POINTER_TO(special_binding, 1, 1) specials;
  uint32_t special_set;
  uint8_t has_parent, needs_no_initialization, needs_no_destruction, needs_no_finalization;
  uint8_t has_no_defined_assignment;
};

typedef struct {
  char *base;
  int64_t length;
  int rank, code;
  bool has_addendum;
  const derived_type *type;  // or null
  dimension dimensions[MAX_RANK];
} view;

// What the compiler knows of the descriptor that is argument `position`: 4 bits of rank, whether it
// knows that, whether there is an addendum, and in a second byte the type code or else zero.
typedef uint64_t forms;
enum { KNOWN = 1 << 4, ADDENDUM = 1 << 5 };
#define FORM(all, position) ((unsigned)((all) >> 16 * (position)) & 0xffff)
#define CODE_IN(form) ((int)(form) >> 8)

INLINE const derived_type **type_in(const descriptor *d, int rank) {
  const dimension *end = d->dimensions;
  EACH_DIMENSION(rank, end = &d->dimensions[k + 1]);
  return (const derived_type **)end;
}

INLINE int64_t length_for(int code, int64_t otherwise) {
  if (code == REAL32 || code == INT32) return 4;
  if (code == REAL64 || code == INT64 || code == COMPLEX32) return 8;
  return code == COMPLEX64 ? 16 : otherwise;
}

// Stops the program, unknown to the compiler. It would refuse a procedure that always comes here as
// one that never returns, and not say why. Without a file, `why` is the whole message.
void cotan_opaque_refuse(const char *file, int line, const char *why);

INLINE view view_of(const descriptor *d, unsigned form) {
  view v = {d->base, length_for(CODE_IN(form), d->length), form & KNOWN ? (int)form & 15 : d->rank,
            .code = CODE_IN(form) ? CODE_IN(form) : d->code};
  const char *too_many = "error: a derivative met an array of more than 7 dimensions";
  if (v.rank > MAX_RANK && form & KNOWN) cotan_opaque_refuse(NULL, 0, too_many);
  else if (v.rank > MAX_RANK) cotan_fail(too_many);
  v.has_addendum = form & KNOWN ? form & ADDENDUM : !CODE_IN(form) && d->has_addendum & 1;
  if (v.has_addendum) v.type = *type_in(d, v.rank);
  EACH_DIMENSION(v.rank, v.dimensions[k] = d->dimensions[k]);
  return v;
}

INLINE int64_t count_of(const view *v) {
  int64_t count = 1;
  EACH_DIMENSION(v->rank, count *= v->dimensions[k].extent);
  return count;
}

INLINE bool is_contiguous(const view *v) {
  int64_t stride = v->length;
  bool fits = true;
  EACH_DIMENSION(v->rank, {
    fits &= (v->dimensions[k].stride == stride) | (v->dimensions[k].extent == 1);
    stride *= v->dimensions[k].extent;
  });
  return fits;
}

// In array element order. A scalar is each of its elements.
INLINE char *element(const view *v, int64_t i) {
  int64_t offset = 0;
  EACH_DIMENSION(v->rank, {
    offset += (k + 1 < v->rank ? i % v->dimensions[k].extent : i) * v->dimensions[k].stride;
    if (k + 1 < v->rank) i /= v->dimensions[k].extent;
  });
  return v->base + offset;
}

// The bytes from the lowest of the array to the highest.
typedef struct {
  int64_t start, size;
} span;

INLINE span span_of(const view *v) {
  span s = {0, v->length};
  EACH_DIMENSION(v->rank, {
    int64_t reach = (v->dimensions[k].extent - 1) * v->dimensions[k].stride;
    s.start += reach < 0 ? reach : 0;
    s.size += llabs(reach);
  });
  return count_of(v) > 0 ? s : (span){0};
}

// opaque.c. A derivative never enters these, and what they write counts as constant.
_Noreturn void cotan_opaque_stop(const char *file, int line, const char *why);
void cotan_opaque_seal(char *memory, int64_t bytes);
void cotan_opaque_copy(char *to, const char *from, int64_t bytes);
void cotan_opaque_check_pair(const descriptor *variable, const descriptor *shadow, const char *why);
void cotan_opaque_check_shadows(const descriptor *a, const descriptor *b, const char *why);
// Stops if the `bytes` at `place` overlap the variable. With 0 bytes, `place` is a descriptor.
void cotan_opaque_keep_apart(const descriptor *variable, char *place, int64_t bytes,
                             const char *why);
bool cotan_opaque_is_within(const descriptor *variable, const char *pointer,
                            const descriptor *part);

#endif
