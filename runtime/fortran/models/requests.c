// requests.c: what runs around a Fortran request; src/front/llvm/fortran/shadows.c calls it.
// A shadow must be laid out as its variable is. One that is not, such as the row of a matrix, is
// copied in and out. These are models because an outer request differentiates them.
#include "arrays.h"

#define HELPER(name) void *cotan_fortran_##name

HELPER(room)(int64_t bytes) {
  void *room = calloc(bytes > 0 ? (size_t)bytes : 1, 1);
  if (!room) cotan_fail("error: there is no memory for a shadow");
  return room;
}

HELPER(leave)(void *room) { return free(room), NULL; }

INLINE bool have_same_strides(const view *a, const view *b) {
  bool same = true;
  EACH_DIMENSION(a->rank, same &= (a->dimensions[k].stride == b->dimensions[k].stride) |
                                  (a->dimensions[k].extent <= 1));
  return same;
}

// Gives the shadow's first element. That is `place`, unless it is null.
HELPER(open)(const descriptor *variable, const descriptor *shadow, char *place, const char *why) {
  view own = view_of(variable, 0), given = view_of(shadow, 0);
  cotan_opaque_check_pair(variable, shadow, why);
  if (!place && have_same_strides(&own, &given)) return given.base;
  span all = span_of(&own);
  own.base = place ? place : (char *)cotan_fortran_room(all.size) - all.start;
  copy_elements(&own, &given);
  return own.base;
}

HELPER(close)(const descriptor *variable, const descriptor *shadow, char *opened, int64_t has_place,
              int64_t is_writable) {
  view own = view_of(variable, 0), given = view_of(shadow, 0);
  if (!has_place && have_same_strides(&own, &given)) return NULL;
  own.base = opened;
  if (is_writable) copy_elements(&given, &own);
  if (!has_place) free(opened + span_of(&own).start);
  return NULL;
}

// Null unless `pointer`, with all of `part` if there is one, lies in the variable.
HELPER(find)(const descriptor *variable, const char *pointer, const descriptor *part,
             const char *why, int64_t is_required) {
  bool is_within = pointer && cotan_opaque_is_within(variable, pointer, part);
  if (pointer && is_required && !is_within) cotan_fail(why);
  return is_within ? (void *)why : NULL;
}

HELPER(check_shadows)(const descriptor *a, const descriptor *b, const char *why) {
  return cotan_opaque_check_shadows(a, b, why), NULL;
}

HELPER(keep_apart)(const descriptor *variable, char *place, int64_t bytes, const char *why) {
  return cotan_opaque_keep_apart(variable, place, bytes, why), NULL;
}

INLINE view packed_like(view v, char *memory, int64_t bytes, const char *why) {
  if (count_of(&v) * v.length != bytes) cotan_fail(why);
  make_contiguous(&v);
  v.base = memory;
  return v;
}

HELPER(pack)(const descriptor *row, char *memory, int64_t bytes, const char *why) {
  view given = view_of(row, 0), packed = packed_like(given, memory, bytes, why);
  return copy_elements(&packed, &given), NULL;
}

HELPER(unpack)(const descriptor *row, char *memory, int64_t bytes, const char *why) {
  view given = view_of(row, 0), packed = packed_like(given, memory, bytes, why);
  return copy_elements(&given, &packed), NULL;
}
