// A libFuzzer target for the .pt2 importer: any bytes give an error or IR that verifies.
// Checksums and JSON would stop most changes of bytes, so the mutator changes the JSON inside.
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

#include "front/torch/torch.h"
#include "ir/verify.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ct_diag diag = {.arena = ct_arena_create()};
  ct_module *module = ct_module_create(&diag);
  ct_entry entry;
  bool is_imported = ct_import_torch(module, "fuzz.pt2", data, size, &entry) == CT_OK;
  if (is_imported ? ct_verify(module) != CT_OK : !diag.messages.len) {
    CT_EACH(i, diag.messages) (void)fprintf(stderr, "%s\n", diag.messages.items[i].text);
    abort();
  }
  ct_module_destroy(module);
  ct_arena_destroy(diag.arena);
  return 0;
}

typedef struct {
  json_t *parent, *value;
  const char *key;  // of the parent, or of the list that it is
  size_t position;
} place;
typedef CT_VEC(place) place_vec;

static void list_places(ct_arena *arena, place at, place_vec *all) {
  const char *key;
  json_t *value;
  if (at.parent) CT_PUSH(arena, all, at);
  for (size_t i = 0; i < json_array_size(at.value); i++)
    list_places(arena, (place){at.value, json_array_get(at.value, i), at.key, i}, all);
  json_object_foreach(at.value, key, value) {
    bool matters = !strstr("metadata device module_call_graph requires_grad layout kind", key);
    if (matters || strlen(key) < 4) list_places(arena, (place){at.value, value, key, 0}, all);
  }
}

static size_t below(unsigned *seed, size_t count) { return (size_t)rand_r(seed) % count; }

// A number from the edges, or what another place with the same key holds.
static json_t *replacement(const place_vec *all, place at, unsigned *seed) {
  static const json_int_t edges[] = {0,  1,  2,  3,       5,         7,         12,       17,
                                     -1, -2, -9, 1 << 30, 1LL << 40, INT64_MAX, INT64_MIN};
  if (json_is_integer(at.value)) return json_integer(edges[below(seed, CT_COUNT(edges))]);
  if (json_is_boolean(at.value)) return json_boolean(json_is_false(at.value));
  place other = at;
  for (int attempt = 0; attempt < 200; attempt++) {
    other = all->items[below(seed, all->len)];
    if (!strcmp(other.key, at.key) && !json_equal(other.value, at.value)) break;
  }
  return json_deep_copy(other.value);
}

static void mutate_json(json_t *root, unsigned *seed) {
  ct_arena *arena = ct_arena_create();
  place_vec all = {0};
  list_places(arena, (place){.value = root, .key = ""}, &all);
  if (all.len) {
    place at = all.items[below(seed, all.len)];
    json_t *value = below(seed, 8) ? replacement(&all, at, seed) : NULL;
    if (json_is_object(at.parent) && value) json_object_set_new(at.parent, at.key, value);
    else if (json_is_object(at.parent)) json_object_del(at.parent, at.key);
    else if (!value) json_array_remove(at.parent, at.position);
    else
      (below(seed, 2) ? json_array_set_new : json_array_insert_new)(at.parent, at.position, value);
  }
  ct_arena_destroy(arena);
}

static size_t read_some(void *buffer, size_t size, void *file) {
  return (size_t)zip_fread(file, buffer, size);
}

static bool mutate_entry(zip_t *zip, zip_uint64_t index, unsigned *seed) {
  zip_file_t *file = zip_fopen_index(zip, index, 0);
  json_t *root = file ? json_load_callback(read_some, file, 0, NULL) : NULL;
  if (file) zip_fclose(file);
  if (!root) return false;
  do mutate_json(root, seed);
  while (!below(seed, 3));
  char *text = json_dumps(root, JSON_COMPACT);
  json_decref(root);
  return !zip_file_replace(zip, index, zip_source_buffer(zip, text, strlen(text), 1), 0) &&
         !zip_set_file_compression(zip, index, ZIP_CM_STORE, 0);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  void *copy = malloc(size + 1);  // libzip frees what it rewrites
  if (!copy) return size;
  // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the source owns the copy
  zip_source_t *source = zip_source_buffer_create(memcpy(copy, data, size), size, 1, NULL);
  zip_t *zip = below(&seed, 16) ? zip_open_from_source(source, 0, NULL) : NULL;
  const char *name = below(&seed, 8) ? "model.json" : "model_weights_config.json";
  zip_int64_t index = zip ? zip_name_locate(zip, name, ZIP_FL_NODIR) : -1, length = 0;
  if (zip) zip_source_keep(source);
  if (index >= 0 && mutate_entry(zip, (zip_uint64_t)index, &seed) && !zip_close(zip)) {
    if (!zip_source_open(source)) length = zip_source_read(source, data, room);
    zip_source_close(source);
  } else if (zip) {
    zip_discard(zip);
  }
  zip_source_free(source);
  return length > 0 ? (size_t)length : LLVMFuzzerMutate(data, size, room);
}
