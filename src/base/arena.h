// arena.h: memory that is given back all at once, and the growable array that lives in it.
#ifndef CT_BASE_ARENA_H
#define CT_BASE_ARENA_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ct_arena ct_arena;

ct_arena *ct_arena_create(void);
void ct_arena_destroy(ct_arena *arena);
void ct_arena_reset(ct_arena *arena);

// Zeroed memory. It is never null: when the machine has none left, the process ends.
void *ct_alloc(ct_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define CT_NEW_ARRAY(arena, T, count) ((T *)ct_alloc(arena, count, sizeof(T)))
#define CT_NEW(arena, T) CT_NEW_ARRAY(arena, T, 1)
#define CT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

char *ct_copy_text(ct_arena *arena, const char *text, size_t length);
char *ct_format(ct_arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *ct_vformat(ct_arena *arena, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));

#define CT_VEC(T)    \
  struct {           \
    T *items;        \
    size_t len, cap; \
  }

// Returns `items`, or a longer copy of them, with room for `needed`. New items are zero.
void *ct_grow(ct_arena *arena, void *items, size_t *cap, size_t needed, size_t size)
    __attribute__((returns_nonnull));

#define CT_RESERVE(arena, vec, needed)                                                        \
  ((vec)->items = (__typeof__((vec)->items))ct_grow(arena, (void *)(vec)->items, &(vec)->cap, \
                                                    needed, sizeof(*(vec)->items)))

// May move the items, so hold indices and not addresses. The item is evaluated first.
#define CT_PUSH(arena, vec, ...)                         \
  do {                                                   \
    __typeof__(*(vec)->items) ct_pushed = (__VA_ARGS__); \
    CT_RESERVE(arena, vec, (vec)->len + 1);              \
    (vec)->items[(vec)->len++] = ct_pushed;              \
  } while (0)

// A vector as a side table that grows on demand: the item at `index`, zero until it is set.
#define CT_AT(arena, vec, index) (CT_RESERVE(arena, vec, (size_t)(index) + 1)[index])

// Counts `i` through a vector, which may grow meanwhile.
#define CT_EACH(i, vec) for (size_t i = 0; (i) < (vec).len; (i)++)

#endif
