// weights.c: an instance's weights. Each is read where it lies, in the mapped file or in the
// library, until something may write it. Then the instance takes a copy.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wrapper.h"

static cotan_status cannot(const char *verb, const char *path) {
  return cotan_refuse(COTAN_BAD_FILE, "cannot %s the weights '%s': %s", verb, path,
                      strerror(errno));
}

cotan_status cotan_own_weight(cotan_instance *m, size_t slot) {
  cotan_slot *s = &m->slots[slot];
  s->is_mirrored = false;
  if (s->kept.bytes) return COTAN_OK;
  COTAN_TRY(cotan_reserve(&s->kept, m->bytes[slot]));
  if (m->bytes[slot]) memcpy(s->kept.bytes, m->table[slot], m->bytes[slot]);
  m->table[slot] = s->tensor.data = s->kept.bytes;
  return COTAN_OK;
}

static bool is_aligned(const cotan_slot *s, const void *elements) {
  return (uintptr_t)elements % (s->port->dtype.bits / 8) == 0;
}

// All that can fail comes first, so that the weights are replaced together or not at all.
static cotan_status adopt(cotan_instance *m, const void *const *found) {
  for (size_t i = 1; i < m->first_input; i++) {
    if (!m->table[i]) m->table[i] = (void *)found[i - 1];
    if (!is_aligned(&m->slots[i], found[i - 1])) COTAN_TRY(cotan_own_weight(m, i));
  }
  for (size_t i = 1; i < m->first_input; i++) {
    m->slots[i].is_mirrored = false;
    if (!m->slots[i].kept.bytes) m->table[i] = (void *)found[i - 1];
    else if (m->bytes[i]) memcpy(m->table[i], found[i - 1], m->bytes[i]);
  }
  return COTAN_OK;
}

static cotan_status map_file(const char *path, void **mapping, size_t *length,
                             struct timespec *changed) {
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return cannot("read", path);
  struct stat info = {0};
  cotan_status status = fstat(fd, &info) ? cannot("read", path) : COTAN_OK;
  if (status == COTAN_OK && (!S_ISREG(info.st_mode) || !info.st_size)) {
    status = cotan_refuse(COTAN_BAD_FILE, "'%s' is not a safetensors file", path);
  } else if (status == COTAN_OK) {
    *length = (size_t)info.st_size;
    *changed = info.st_mtim;
    *mapping = mmap(NULL, *length, PROT_READ, MAP_PRIVATE, fd, 0);
    if (*mapping == MAP_FAILED) status = cannot("map", path);
  }
  close(fd);
  return status;
}

cotan_status cotan_load_weights(cotan_instance *m, const char *path) {
  if (!m || !path) return cotan_refuse(COTAN_BAD_ARGUMENT, "expected an instance and a path");
  void *mapping = NULL;
  size_t length = 0;
  struct timespec changed = {0};
  COTAN_TRY(map_file(path, &mapping, &length, &changed));
  const void **found = (const void **)calloc(m->first_input, sizeof *found);
  cotan_status status =
      found ? cotan_read_safetensors(&m->tables->library, path, mapping, length, found)
            : cotan_refuse(COTAN_NO_MEMORY, "there is no memory to read '%s'", path);
  if (found && status == COTAN_OK) status = adopt(m, found);
  free((void *)found);
  if (status != COTAN_OK) {
    munmap(mapping, length);
    return status;
  }
  if (m->mapping) munmap(m->mapping, m->mapped_bytes);
  m->weights_version++;
  m->mapping = mapping;
  m->mapped_bytes = length;
  cotan_find_prepared(m, path, changed);
  return COTAN_OK;
}

// Found at loading, since the library's path may be relative and the program may move on.
static char home_folder[PATH_MAX];

__attribute__((constructor(101))) static void find_home_folder(void) {
  Dl_info info;
  bool is_loaded = dladdr(home_folder, &info) && info.dli_fname && strchr(info.dli_fname, '/');
  if (!realpath(is_loaded ? info.dli_fname : "/proc/self/exe", home_folder)) *home_folder = 0;
  char *slash = strrchr(home_folder, '/');
  if (slash) slash[1] = 0;
}

cotan_status cotan_open_weights(cotan_instance *m, const char *path) {
  const cotan_library *library = &m->tables->library;
  for (size_t i = 0; i < library->weight_count; i++) {
    m->slots[1 + i].port = &library->weights[i];
    COTAN_TRY(cotan_measure(m, 1 + i));
  }
  if (path) return cotan_load_weights(m, path);
  if (!library->weight_count) return COTAN_OK;
  if (m->tables->weights) return adopt(m, m->tables->weights);
  char beside[PATH_MAX + COTAN_TEXT];
  (void)snprintf(beside, sizeof beside, "%s%s.safetensors", home_folder, library->name);
  return cotan_load_weights(m, beside);
}

static cotan_status find_weight(const cotan_instance *m, const char *name, size_t *slot) {
  for (*slot = 1; m && name && *slot < m->first_input; ++*slot)
    if (cotan_is_named(m->slots[*slot].port, name)) return COTAN_OK;
  cotan_refuse(COTAN_BAD_ARGUMENT, "there is no weight '%s'", name ? name : "");
  return COTAN_BAD_ARGUMENT;
}

const DLTensor *cotan_weight(cotan_instance *m, const char *name) {
  size_t slot = 0;
  if (find_weight(m, name, &slot) != COTAN_OK || cotan_own_weight(m, slot) != COTAN_OK ||
      cotan_watch_weight(m, slot) != COTAN_OK)
    return NULL;
  m->slots[slot].is_lent = m->lends = true;
  m->sorted_count = 0;
  return &m->slots[slot].tensor;
}

cotan_status cotan_set_weight(cotan_instance *m, const char *name, const DLTensor *value) {
  size_t slot = 0;
  COTAN_TRY(find_weight(m, name, &slot));
  COTAN_TRY(cotan_check_form(m, m->slots[slot].port, value));
  COTAN_TRY(cotan_check_layout(m, slot, value));
  COTAN_TRY(cotan_own_weight(m, slot));
  m->weights_version += m->slots[slot].port->role != COTAN_STATE;
  cotan_note_new_weight(m, slot);
  if (!m->bytes[slot]) return COTAN_OK;
  return cotan_move(m, m->table[slot], (const char *)value->data + value->byte_offset,
                    m->bytes[slot]);
}

// Through a second file, because instances may have the old one mapped.
cotan_status cotan_save_weights(cotan_instance *m, const char *path) {
  if (!m || !path) return cotan_refuse(COTAN_BAD_ARGUMENT, "expected an instance and a path");
  char draft[PATH_MAX + COTAN_TEXT];
  (void)snprintf(draft, sizeof draft, "%s.%ld.%p.tmp", path, (long)getpid(), (void *)m);
  FILE *out = fopen(draft, "wbxe");
  if (!out) return cannot("write", path);
  bool is_written =
      cotan_write_safetensors(&m->tables->library, (const void *const *)m->table + 1, out);
  if (!fclose(out) && is_written && !rename(draft, path)) return COTAN_OK;
  cotan_status status = cannot("write", path);
  (void)remove(draft);
  return status;
}
