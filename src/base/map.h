// map.h: a hash table from a word to a pointer, for keys that have no dense id.
#ifndef CT_BASE_MAP_H
#define CT_BASE_MAP_H

#include "base/arena.h"

typedef struct {
  struct ct_map_entry *entries;
  size_t len, cap;
} ct_map;

// Keys are addresses or hashes, and never zero. An absent key gives null.
void *ct_map_get(const ct_map *map, uintptr_t key);
void ct_map_put(ct_arena *arena, ct_map *map, uintptr_t key, void *value);

uintptr_t ct_hash_word(uintptr_t hash, uintptr_t word);
uintptr_t ct_hash_text(const char *text);

#endif
