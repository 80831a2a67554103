// archive.c: the ZIP file of a .pt2: its program as JSON, and its tensors as raw storages.
#include <zip.h>

#include "front/torch/importer.h"

enum {
  SCHEMA = 8,
  BEST_DEFLATION = 1032,    // no entry unpacks to more than this times its size
  MOST_REPEATED = 1 << 28,  // bytes of a tensor that is larger than its storage
};

typedef struct {
  const unsigned char *bytes;
  size_t size;
} content;

struct ct_archive {
  zip_t *zip;
  size_t size;
  const char *root, *model;
  json_t *program, *weights, *constants;
  ct_map storages;  // by the position of their entries
};

static content read_entry(ct_nn *n, const ct_archive *a, const char *path) {
  zip_stat_t about;
  const char *full = ct_format(n->arena, "%s%s", a->root, path);
  ct_nn_require(n, !zip_stat(a->zip, full, 0, &about), "the archive lacks %s",
                ct_shown(n->arena, path));
  uint64_t ratio = about.comp_method == ZIP_CM_STORE ? 1 : BEST_DEFLATION;
  ct_nn_require(n, about.comp_size <= a->size && about.size / ratio <= about.comp_size,
                "the archive is damaged: it is too short to hold %s", ct_shown(n->arena, path));
  unsigned char *bytes = ct_alloc(n->arena, (about.size / 8) + 1, 8);
  zip_file_t *file = zip_fopen_index(a->zip, about.index, 0);
  // Reading past the end is what makes libzip compare the checksum.
  bool is_whole = file && zip_fread(file, bytes, about.size) == (zip_int64_t)about.size &&
                  !zip_fread(file, &(char){0}, 1);
  if (file) zip_fclose(file);
  ct_nn_require(n, is_whole, "the archive is damaged: cannot read %s", ct_shown(n->arena, path));
  return (content){bytes, about.size};
}

static bool has_entry(ct_nn *n, const ct_archive *a, const char *path) {
  return zip_name_locate(a->zip, ct_format(n->arena, "%s%s", a->root, path), 0) >= 0;
}

static json_t *read_json(ct_nn *n, const ct_archive *a, const char *path) {
  content text = read_entry(n, a, path);
  json_error_t error;
  json_t *json = json_loadb((const char *)text.bytes, text.size, 0, &error);
  ct_nn_require(n, json, "the archive is damaged: %s is not JSON: %s", ct_shown(n->arena, path),
                ct_shown(n->arena, error.text));
  return json;
}

static void open_zip(ct_nn *n, ct_archive *a, const void *bytes) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t *source = zip_source_buffer_create(bytes, a->size, 0, &error);
  a->zip = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
  if (!a->zip) zip_source_free(source);
  zip_error_fini(&error);
  ct_nn_require(n, a->zip, "this is no .pt2 archive, or it is cut short");
}

// The program is ROOT/models/NAME.json, where ROOT was the name of the file.
static void find_program(ct_nn *n, ct_archive *a) {
  bool has_pickle = false, is_old = false;
  for (zip_int64_t i = 0; i < zip_get_num_entries(a->zip, 0); i++) {
    const char *name = zip_get_name(a->zip, (zip_uint64_t)i, 0);
    if (!name) continue;
    has_pickle |= strstr(name, ".pkl") != NULL;
    is_old |= strstr(name, "serialized_exported_program") != NULL;
    const char *folder = strstr(name, "/models/"), *end = strrchr(name, '.');
    if (!folder || !end || strcmp(end, ".json") != 0) continue;
    ct_nn_require(n, !a->model, "the archive holds several programs; save one alone");
    const char *stem = folder + strlen("/models/");
    a->root = ct_copy_text(n->arena, name, (size_t)(folder + 1 - name));
    a->model = ct_copy_text(n->arena, stem, (size_t)(end - stem));
  }
  if (a->model) return;
  ct_nn_require(n, !is_old,
                "the archive has an old layout, with pickled weights; save it again "
                "with PyTorch 2.9 or newer");
  ct_nn_require(n, !has_pickle,
                "this is a pickled model, as torch.save and TorchScript write "
                "them; use torch.export.export and torch.export.save");
  ct_nn_refuse(n, "the archive holds no exported program; make one with torch.export.save");
}

static json_t *read_config(ct_nn *n, const ct_archive *a, const char *kind) {
  const char *path = ct_format(n->arena, "data/%s/%s_%s_config.json", kind, a->model, kind);
  ct_nn_require(n, !has_entry(n, a, ct_format(n->arena, "data/%s/%s.pt", kind, a->model)),
                "the archive has an old layout, with pickled weights; save it again with PyTorch "
                "2.9 or newer");
  return has_entry(n, a, path) ? read_json(n, a, path) : NULL;
}

void ct_open_archive(ct_nn *n, const void *bytes, size_t size, ct_archive **archive) {
  ct_archive *a = *archive = CT_NEW(n->arena, ct_archive);
  a->size = size;
  open_zip(n, a, bytes);
  find_program(n, a);
  if (has_entry(n, a, "byteorder"))
    ct_nn_require(n, !strcmp((const char *)read_entry(n, a, "byteorder").bytes, "little"),
                  "the archive was saved on a big-endian machine");
  a->program = read_json(n, a, ct_format(n->arena, "models/%s.json", a->model));
  const json_t *version = ct_pt2_need(n, a->program, "schema_version", JSON_OBJECT);
  json_int_t major = json_integer_value(ct_pt2_need(n, version, "major", JSON_INTEGER));
  ct_nn_require(n, major == SCHEMA, "the program has schema %lld, and cotan reads schema %d", major,
                SCHEMA);
  ct_pt2_split_complex(n->arena, a->program);
  a->weights = read_config(n, a, "weights");
  a->constants = read_config(n, a, "constants");
}

void ct_close_archive(ct_archive *archive) {
  if (!archive) return;
  if (archive->zip) zip_discard(archive->zip);
  json_decref(archive->program);
  json_decref(archive->weights);
  json_decref(archive->constants);
}

const json_t *ct_archived_program(const ct_archive *archive) { return archive->program; }

static int64_t stored_number(ct_nn *n, const json_t *symbolic) {
  int64_t number = json_integer_value(ct_pt2_need(n, symbolic, "as_int", JSON_INTEGER));
  ct_nn_require(n, number >= 0, "it has a negative size, stride or offset");
  return number;
}

ct_stored ct_find_stored(ct_nn *n, const ct_archive *archive, const char *name) {
  const json_t *weight = ct_get(ct_get(archive->weights, "config"), name);
  const json_t *about = weight ? weight : ct_get(ct_get(archive->constants, "config"), name);
  ct_nn_require(n, about, "the archive lacks it");
  ct_nn_require(n, !json_is_true(ct_get(about, "use_pickle")),
                "it is pickled, as tensor subclasses are, and cotan never unpickles; make it a "
                "plain tensor");
  ct_pt2_as_pairs(json_object_get(about, "tensor_meta"));
  ct_stored stored = {.meta = ct_pt2_need(n, about, "tensor_meta", JSON_OBJECT),
                      .file = ct_format(n->arena, "data/%s/%s", weight ? "weights" : "constants",
                                        ct_pt2_need_text(n, about, "path_name"))};
  const json_t *sizes = ct_pt2_need(n, stored.meta, "sizes", JSON_ARRAY);
  stored.dtype = ct_pt2_dtype_of(n, stored.meta);
  for (size_t i = 0; i < json_array_size(sizes); i++)
    ct_nn_push(n, &stored.shape, ct_nn_int(n, stored_number(n, json_array_get(sizes, i))));
  ct_nn_check_shape(n, &stored.shape);
  return stored;
}

static const content *storage_of(ct_nn *n, ct_archive *a, const char *file) {
  zip_int64_t index = zip_name_locate(a->zip, ct_format(n->arena, "%s%s", a->root, file), 0);
  content *known = index < 0 ? NULL : ct_map_get(&a->storages, (uintptr_t)index + 1);
  if (known) return known;
  known = CT_NEW(n->arena, content);
  *known = read_entry(n, a, file);
  ct_map_put(n->arena, &a->storages, (uintptr_t)index + 1, known);
  return known;
}

typedef struct {
  unsigned rank;
  uint64_t sizes[CT_MAX_RANK], strides[CT_MAX_RANK], width, count;
} layout;

static void *gathered(ct_arena *arena, const layout *l, const unsigned char *first) {
  unsigned char *dense = ct_alloc(arena, l->count, l->width);
  for (uint64_t i = 0; i < l->count; i++) {
    uint64_t position = 0, rest = i;
    for (unsigned axis = l->rank; axis-- > 0; rest /= l->sizes[axis])
      position += rest % l->sizes[axis] * l->strides[axis];
    memcpy(dense + (i * l->width), first + (position * l->width), l->width);
  }
  return dense;
}

const void *ct_dense_elements(ct_nn *n, ct_archive *archive, const ct_stored *stored) {
  layout l = {
      .rank = stored->shape.rank, .width = ct_stride(ct_nn_type(stored->dtype)), .count = 1};
  const json_t *strides = ct_pt2_need(n, stored->meta, "strides", JSON_ARRAY);
  uint64_t offset = (uint64_t)stored_number(n, ct_get(stored->meta, "storage_offset"));
  uint64_t last = offset, reach;
  bool is_dense = true, overflows = false;
  for (unsigned axis = l.rank; axis-- > 0; l.count *= l.sizes[axis]) {
    l.sizes[axis] = (uint64_t)stored->shape.sizes[axis]->op->bits;
    l.strides[axis] = (uint64_t)stored_number(n, json_array_get(strides, axis));
    is_dense &= l.sizes[axis] == 1 || l.strides[axis] == l.count;
    overflows |= __builtin_mul_overflow(l.sizes[axis] - 1, l.strides[axis], &reach) ||
                 __builtin_add_overflow(last, reach, &last);
  }
  if (!l.count) return ct_alloc(n->arena, 1, l.width);
  const content *storage = storage_of(n, archive, stored->file);
  ct_nn_require(n, !overflows && last < storage->size / l.width,
                "its shape %s needs more than the %zu bytes of %s",
                ct_nn_shape_text(n, &stored->shape), storage->size,
                ct_shown(n->arena, stored->file));
  ct_nn_require(n, l.count <= (storage->size + MOST_REPEATED) / l.width,
                "it repeats its elements too often to be stored densely");
  const unsigned char *first = storage->bytes + (offset * l.width);
  return is_dense ? first : gathered(n->arena, &l, first);
}
