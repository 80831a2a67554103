// unit.h: cmocka, a seeded generator, and a module to build in.
#ifndef CT_TESTS_UNIT_H
#define CT_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "ir/builder.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

// Its outputs are the hashes of a counter, so any seed will do.
typedef struct {
  uint64_t counter;
} generator;

static inline uint64_t random_word(generator *g) {
  return ct_hash_word(ct_hash_word(ct_hash_word(1, ++g->counter), 2), 3);
}
static inline generator seeded(uint64_t seed) { return (generator){seed << 32}; }
static inline size_t below(generator *g, size_t limit) { return random_word(g) % limit; }
static inline bool one_in(generator *g, size_t odds) { return !below(g, odds); }
#define PICK(g, array) ((array)[below(g, CT_COUNT(array))])

static inline ct_module *open_module(void) {
  ct_arena *arena = ct_arena_create();
  ct_diag *diag = CT_NEW(arena, ct_diag);
  diag->arena = arena;
  return ct_module_create(diag);
}

static inline void close_module(ct_module *module) {
  ct_arena *arena = module->diag->arena;
  ct_module_destroy(module);
  ct_arena_destroy(arena);
}

// The latest message, or "". It is taken out, so that it can be reported again.
static inline const char *take_message(ct_module *module) {
  ct_diag *diag = module->diag;
  return diag->messages.len ? diag->messages.items[--diag->messages.len].text : "";
}

#endif
