// arena.c: a list of zeroed chunks with a bump pointer.
#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 1 << 16, ALIGNMENT = 16 };

typedef struct chunk {
  struct chunk *older;
  _Alignas(ALIGNMENT) char bytes[];
} chunk;

struct ct_arena {
  chunk *newest;
  char *next;
  size_t left;
};

static void *checked(void *memory) {
  if (memory) return memory;
  (void)fputs("cotan: out of memory\n", stderr);
  abort();
}

ct_arena *ct_arena_create(void) { return checked(calloc(1, sizeof(ct_arena))); }

void ct_arena_reset(ct_arena *arena) {
  for (chunk *c = arena->newest, *older; c; c = older) {
    older = c->older;
    free(c);
  }
  *arena = (ct_arena){0};
}

void ct_arena_destroy(ct_arena *arena) {
  if (!arena) return;
  ct_arena_reset(arena);
  free(arena);
}

static char *add_chunk(ct_arena *arena, size_t bytes) {
  chunk *fresh = checked(calloc(1, sizeof(chunk) + bytes));
  fresh->older = arena->newest;
  arena->newest = fresh;
  return fresh->bytes;
}

void *ct_alloc(ct_arena *arena, size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) return checked(NULL);
  bytes = bytes ? (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1) : ALIGNMENT;
  if (bytes > CHUNK_BYTES / 4) return add_chunk(arena, bytes);
  if (bytes > arena->left) {
    arena->next = add_chunk(arena, CHUNK_BYTES);
    arena->left = CHUNK_BYTES;
  }
  void *memory = arena->next;
  arena->next += bytes;
  arena->left -= bytes;
  return memory;
}

void *ct_grow(ct_arena *arena, void *items, size_t *cap, size_t needed, size_t size) {
  if (items && needed <= *cap) return items;
  size_t longer = needed > 2 * *cap ? needed : 2 * *cap;
  void *moved = ct_alloc(arena, longer, size);
  if (items) memcpy(moved, items, *cap * size);
  *cap = longer;
  return moved;
}

char *ct_copy_text(ct_arena *arena, const char *text, size_t length) {
  char *copy = ct_alloc(arena, length + 1, 1);
  if (length) memcpy(copy, text, length);
  return copy;
}

char *ct_vformat(ct_arena *arena, const char *format, va_list args) {
  va_list again;
  va_copy(again, args);
  int length = vsnprintf(NULL, 0, format, again);
  va_end(again);
  size_t bytes = length < 0 ? 1 : (size_t)length + 1;
  char *text = ct_alloc(arena, bytes, 1);
  (void)vsnprintf(text, bytes, format, args);
  return text;
}

char *ct_format(ct_arena *arena, const char *format, ...) {
  va_list args;
  va_start(args, format);
  char *text = ct_vformat(arena, format, args);
  va_end(args);
  return text;
}
