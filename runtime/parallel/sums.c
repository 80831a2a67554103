// sums.c: private sums, for the additions of a team's members that could collide.
//
// Each member has told the range of addresses of each of its streams. One that adds does so in
// place if nobody else is at work there. Otherwise it adds to zeroed memory of its own, which joins
// the true memory after the team. That is no good where someone reads or stores meanwhile.
#include <string.h>

#include "team.h"

enum { CACHE_LINE = 64, LOWER_CASE = 0x20, MOST_BYTES = 1 << 30, IS_PRIVATE = 1 };

static bool meet(cotan_range a, cotan_range b) { return a.low < b.high && b.low < a.high; }

static size_t number_size(char stream) {
  if ((stream | LOWER_CASE) == COTAN_FLOATS) return sizeof(float);
  return (stream | LOWER_CASE) == COTAN_DOUBLES ? sizeof(double) : 0;
}

static void find_hulls(const cotan_sums *s) {
  for (size_t stream = 0; stream < s->width; stream++) {
    cotan_range hull = {INTPTR_MAX, INTPTR_MIN};
    for (size_t at = stream; at < s->members * s->width; at += s->width) {
      if (s->ranges[at].low < hull.low) hull.low = s->ranges[at].low;
      if (s->ranges[at].high > hull.high) hull.high = s->ranges[at].high;
    }
    s->hulls[stream] = hull;
  }
}

static bool interleave(const cotan_sums *s, size_t stream, size_t other) {
  const char *pairs = s->streams + s->width;
  return *pairs == COTAN_PAIRS && pairs[1 + (stream * s->width) + other] == COTAN_INTERLEAVE;
}

// Entries are judged in order, so of two that collide the first still adds in place.
static bool judge(const cotan_sums *s, size_t member, size_t stream) {
  size_t own = (member * s->width) + stream;
  bool collides = !(s->streams[stream] & LOWER_CASE), is_watched = false;
  for (size_t other = 0; other < s->width; other++) {
    if (!meet(s->ranges[own], s->hulls[other]) || interleave(s, stream, other)) continue;
    for (size_t m = 0, at = other; m < s->members; m++, at += s->width) {
      if (!meet(s->ranges[own], s->ranges[at])) continue;
      is_watched |= s->streams[other] == COTAN_TOUCHES;
      collides |= m != member && (!number_size(s->streams[other]) || (at < own && !s->shifts[at]));
    }
  }
  s->shifts[own] = collides ? IS_PRIVATE : 0;
  return !collides || !is_watched;
}

// Whole lines, so that members share none, and each number keeps its alignment.
static size_t room_for(cotan_range r) {
  uintptr_t bytes = (uintptr_t)r.high - (uintptr_t)r.low;
  return bytes > MOST_BYTES ? MOST_BYTES + 1 : ((bytes / CACHE_LINE) + 2) * CACHE_LINE;
}

bool cotan_plan_sums(cotan_sums *s) {
  size_t entries = s->members * s->width;
  find_hulls(s);
  for (size_t at = 0; at < entries; at++) {
    s->shifts[at] = 0;
    if (!number_size(s->streams[at % s->width]) || s->ranges[at].low >= s->ranges[at].high)
      continue;
    if (!judge(s, at / s->width, at % s->width)) return false;
    if (s->shifts[at]) s->bytes += room_for(s->ranges[at]);
  }
  char *next = s->bytes && s->bytes <= MOST_BYTES ? cotan_tape_spare(s->bytes) : NULL;
  for (size_t at = 0; next && at < entries; at++) {
    if (!s->shifts[at]) continue;
    s->shifts[at] = (intptr_t)next - (s->ranges[at].low & -(intptr_t)CACHE_LINE);
    if (!s->shifts[at]) return false;  // a bound so far out that it points at the sums themselves
    next += room_for(s->ranges[at]);
  }
  return next || !s->bytes;
}

// NOLINTBEGIN(performance-no-int-to-ptr)
void cotan_clear_sums(const cotan_sums *s, size_t member) {
  for (size_t at = member * s->width; at < (member + 1) * s->width; at++) {
    if (!s->shifts[at]) continue;
    intptr_t low = s->ranges[at].low & -(intptr_t)CACHE_LINE;
    memset((void *)(low + s->shifts[at]), 0, room_for(s->ranges[at]));
  }
}

// A range is only a bound, so there may be no memory where nothing was added.
#define ADD_NUMBERS(type)                                          \
  for (intptr_t at = low; at < high; at += (intptr_t)sizeof(type)) \
    if (*(type *)(at + shift) != 0) *(type *)at += *(type *)(at + shift)

static void add_numbers(size_t size, intptr_t low, intptr_t high, intptr_t shift) {
  if (size == sizeof(float)) {
    ADD_NUMBERS(float);
  } else {
    ADD_NUMBERS(double);
  }
}
// NOLINTEND(performance-no-int-to-ptr)

void cotan_add_sums(const cotan_sums *s, size_t stream, size_t part, size_t parts) {
  size_t size = number_size(s->streams[stream]);
  cotan_range hull = s->hulls[stream];
  uintptr_t start = (uintptr_t)hull.low & -(uintptr_t)CACHE_LINE;
  uintptr_t each = ((((uintptr_t)hull.high - start) / parts / CACHE_LINE) + 1) * CACHE_LINE;
  intptr_t first = (intptr_t)(start + (part * each));
  intptr_t end = part + 1 == parts ? hull.high : (intptr_t)(start + ((part + 1) * each));
  for (size_t at = stream; at < s->members * s->width; at += s->width) {
    intptr_t low = s->ranges[at].low & -(intptr_t)size, high = s->ranges[at].high;
    if (s->shifts[at])
      add_numbers(size, low > first ? low : first, high < end ? high : end, s->shifts[at]);
  }
}
