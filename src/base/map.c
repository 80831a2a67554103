// map.c: open addressing with linear probing, at most half full.
#include "base/map.h"

struct ct_map_entry {
  uintptr_t key;
  void *value;
};

uintptr_t ct_hash_word(uintptr_t hash, uintptr_t word) {
  uint64_t mixed = (hash ^ word) * 0x9e3779b97f4a7c15U;
  mixed ^= mixed >> 29;
  return mixed ? mixed : 2;  // not 1, or probing with the word 1 would stay there
}

uintptr_t ct_hash_text(const char *text) {
  uintptr_t hash = 1;
  for (; *text; text++) hash = ct_hash_word(hash, (unsigned char)*text);
  return hash;
}

static struct ct_map_entry *probe(const ct_map *map, uintptr_t key) {
  size_t i = ct_hash_word(0, key) & (map->cap - 1);
  while (map->entries[i].key && map->entries[i].key != key) i = (i + 1) & (map->cap - 1);
  return &map->entries[i];
}

void *ct_map_get(const ct_map *map, uintptr_t key) {
  return map->cap ? probe(map, key)->value : NULL;
}

static void enlarge(ct_arena *arena, ct_map *map) {
  ct_map old = *map;
  map->cap = old.cap ? 2 * old.cap : 16;
  map->entries = CT_NEW_ARRAY(arena, struct ct_map_entry, map->cap);
  for (size_t i = 0; i < old.cap; i++)
    if (old.entries[i].key) *probe(map, old.entries[i].key) = old.entries[i];
}

void ct_map_put(ct_arena *arena, ct_map *map, uintptr_t key, void *value) {
  if (2 * map->len >= map->cap) enlarge(arena, map);
  struct ct_map_entry *entry = probe(map, key);
  if (!entry->key) map->len++;
  *entry = (struct ct_map_entry){key, value};
}
