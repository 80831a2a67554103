// workspace.c: a stretch is cut from the smallest gap that holds it, or else at the end.
#include "tensor/workspace.h"

#include <string.h>

enum { ALIGNMENT = 64 };

static void close_gap(ct_workspace *w, size_t i) {
  w->gaps.len--;
  memmove(&w->gaps.items[i], &w->gaps.items[i + 1], (w->gaps.len - i) * sizeof(ct_stretch));
}

static int64_t end_of(ct_stretch s) { return s.start + s.size; }

static int64_t find_room(ct_workspace *w, int64_t size) {
  size_t count = w->gaps.len, best = count;
  ct_stretch *gaps = w->gaps.items;
  for (size_t i = 0; i < count; i++)
    if (gaps[i].size >= size && (best == count || gaps[i].size < gaps[best].size)) best = i;
  if (best == count && count && end_of(gaps[count - 1]) == w->size) best = count - 1;
  int64_t start = best < count ? gaps[best].start : w->size;
  if (best < count) gaps[best] = (ct_stretch){start + size, gaps[best].size - size};
  if (best < count && gaps[best].size <= 0) close_gap(w, best);
  if (start + size > w->size) w->size = start + size;
  return start;
}

ct_value *ct_take_stretch(ct_arena *arena, ct_workspace *w, ct_builder *b, int64_t bytes,
                          ct_stretch *taken) {
  CT_RESERVE(arena, &w->gaps, 1);
  taken->size = (bytes ? bytes + ALIGNMENT - 1 : ALIGNMENT) / ALIGNMENT * ALIGNMENT;
  taken->start = find_room(w, taken->size);
  if (!w->memory) w->memory = ct_reserve(b, CT_OP_TAPE_ALLOC, ct_index(b, 0), ALIGNMENT);
  ct_size_of(w->memory->op)->op->bits = (ct_bits)w->size;
  return ct_field(b, w->memory, taken->start);
}

void ct_give_stretch(ct_arena *arena, ct_workspace *w, ct_stretch stretch) {
  size_t at = 0;
  while (at < w->gaps.len && w->gaps.items[at].start < stretch.start) at++;
  CT_RESERVE(arena, &w->gaps, w->gaps.len + 1);
  ct_stretch *gaps = w->gaps.items;
  memmove(&gaps[at + 1], &gaps[at], (w->gaps.len++ - at) * sizeof *gaps);
  gaps[at] = stretch;
  for (size_t i = at + 1; i > 0 && i >= at; i--) {
    if (i == w->gaps.len || end_of(gaps[i - 1]) != gaps[i].start) continue;
    gaps[i - 1].size += gaps[i].size;
    close_gap(w, i);
  }
}
