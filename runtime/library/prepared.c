// prepared.c: the tensors that depend on fixed weights alone, such as packed matrices. They are
// mapped from the file beside the weights if that fits them, and else computed.
//
// The file ends in a hash of the weights that it was made from. Taking that hash again means
// reading them, so the build also gives both files one time of change, with a part of the hash as
// its last digits. Whatever writes either file changes its time, and then the hash decides.
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../pages.h"
#include "wrapper.h"

#define PREPARED_MAGIC "cotan.prepared"
enum { PREPARED_VERSION = 1, STAMPED_NANOSECONDS = 1000000 };

typedef struct {
  char magic[16];
  uint64_t version, bytes, recipe, weights;
} trailer;

#define EACH_SOURCE(i, m)                                                                \
  for (const uint64_t *i = (m)->tables->code->preparation->sources,                      \
                      *sources_end = (i) + (m)->tables->code->preparation->source_count; \
       (i) < sources_end; (i)++)

// For each word, a change in it alone changes the hash.
static uint64_t absorb(uint64_t hash, uint64_t word) {
  hash += word * 0x9e3779b97f4a7c15U;
  return (hash << 29 | hash >> 35) * 0xd1342543de82ef95U;
}

static uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t length) {
  uint64_t a = hash, b = 1, c = 2, d = 3, words[4];
  const size_t step = sizeof words;
  for (; length >= step; bytes += step, length -= step) {
    memcpy(words, bytes, step);
    a = absorb(a, words[0]), b = absorb(b, words[1]);
    c = absorb(c, words[2]), d = absorb(d, words[3]);
  }
  for (; length; length--) a = absorb(a, (unsigned char)*bytes++);
  return absorb(absorb(absorb(a, b), c), d);
}

static uint64_t hash_sources(const cotan_instance *m) {
  uint64_t hash = 0;
  EACH_SOURCE(i, m) hash = hash_bytes(hash, m->table[*i], m->bytes[*i]);
  return hash;
}

static long stamp_of(uint64_t hash) { return 1 + (long)(hash % (STAMPED_NANOSECONDS - 1)); }

static trailer trailer_for(const cotan_instance *m, uint64_t weights) {
  const cotan_preparation *p = m->tables->code->preparation;
  return (trailer){PREPARED_MAGIC, PREPARED_VERSION, p->bytes, p->recipe, weights};
}

// The range has room to start at a huge page, and stays the instance's whatever is mapped in it.
static size_t range_length(const cotan_instance *m) {
  size_t bytes = m->tables->code->preparation->bytes;
  return bytes < COTAN_HUGE_PAGE ? bytes : (bytes / COTAN_HUGE_PAGE + 2) * COTAN_HUGE_PAGE;
}

static bool map_tensors(cotan_instance *m, int fd) {
  cotan_prepared *p = &m->prepared;
  size_t bytes = m->tables->code->preparation->bytes;
  if (!p->range) p->range = mmap(NULL, range_length(m), PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (p->range == MAP_FAILED) return p->range = NULL, false;
  m->host.prepared =
      p->range + (bytes < COTAN_HUGE_PAGE ? 0 : -(uintptr_t)p->range % COTAN_HUGE_PAGE);
  bool is_mapped = mmap(m->host.prepared, bytes, fd < 0 ? PROT_READ | PROT_WRITE : PROT_READ,
                        MAP_FIXED | MAP_PRIVATE | (fd < 0 ? MAP_ANON : 0), fd, 0) != MAP_FAILED;
  if (is_mapped && bytes >= COTAN_HUGE_PAGE) (void)madvise(m->host.prepared, bytes, MADV_HUGEPAGE);
  p->is_writable = is_mapped && fd < 0;
  return is_mapped;
}

static void mark_fresh(cotan_instance *m) {
  EACH_SOURCE(i, m) {
    if (m->slots[*i].seen.bytes) memcpy(m->slots[*i].seen.bytes, m->table[*i], m->bytes[*i]);
  }
  m->prepared.is_fresh = true;
}

static bool file_fits(const cotan_instance *m, int fd, struct timespec changed) {
  struct stat info;
  trailer found, wanted = trailer_for(m, 0);
  if (fstat(fd, &info) || (uint64_t)info.st_size != wanted.bytes + sizeof found ||
      pread(fd, &found, sizeof found, (off_t)wanted.bytes) != sizeof found ||
      memcmp(&found, &wanted, offsetof(trailer, weights)) != 0)
    return false;
  return (info.st_mtim.tv_sec == changed.tv_sec && info.st_mtim.tv_nsec == changed.tv_nsec &&
          changed.tv_nsec % STAMPED_NANOSECONDS == stamp_of(found.weights)) ||
         found.weights == hash_sources(m);
}

void cotan_find_prepared(cotan_instance *m, const char *weights, struct timespec changed) {
  static const char ending[] = ".safetensors";
  size_t length = strlen(weights), stem = length - strlen(ending);
  m->prepared.is_fresh = false;
  if (!m->tables->code->preparation || length < strlen(ending) || length > PATH_MAX ||
      strcmp(weights + stem, ending) != 0)
    return;
  char path[PATH_MAX + COTAN_TEXT];
  (void)snprintf(path, sizeof path, "%.*s.prepared", (int)stem, weights);
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return;
  if (file_fits(m, fd, changed) && map_tensors(m, fd)) mark_fresh(m);
  close(fd);
}

// In a workspace of its own, since calls need none of that memory.
static cotan_status prepare_anew(cotan_instance *m) {
  const cotan_code *code = m->tables->code;
  m->prepared.is_fresh = false;
  if (!m->prepared.is_writable && !map_tensors(m, -1))
    return cotan_refuse(COTAN_NO_MEMORY, "there is no memory to prepare the weights");
  void *workspace = m->workspace;
  m->workspace = NULL;
  cotan_status status = cotan_run_hosted(m, code->prepare);
  if (m->workspace) code->close(m->workspace);
  m->workspace = workspace;
  if (status == COTAN_OK) mark_fresh(m);
  return status;
}

static bool has_changed_in_place(const cotan_instance *m) {
  EACH_SOURCE(i, m) {
    const char *seen = m->slots[*i].seen.bytes;
    if (seen && memcmp(seen, m->table[*i], m->bytes[*i]) != 0) return true;
  }
  return false;
}

cotan_status cotan_refresh_prepared(cotan_instance *m) {
  const cotan_prepared *p = &m->prepared;
  if (!m->tables->code->preparation || (p->is_fresh && !(p->watches && has_changed_in_place(m))))
    return COTAN_OK;
  return prepare_anew(m);
}

static bool is_source(const cotan_instance *m, size_t slot) {
  if (!m->tables->code->preparation) return false;
  EACH_SOURCE(i, m) {
    if (*i == slot) return true;
  }
  return false;
}

void cotan_note_new_weight(cotan_instance *m, size_t slot) {
  if (is_source(m, slot)) m->prepared.is_fresh = false;
}

cotan_status cotan_watch_weight(cotan_instance *m, size_t slot) {
  cotan_buffer *seen = &m->slots[slot].seen;
  if (seen->bytes || !is_source(m, slot)) return COTAN_OK;
  COTAN_TRY(cotan_reserve(seen, m->bytes[slot]));
  memcpy(seen->bytes, m->table[slot], m->bytes[slot]);
  m->prepared.watches = true;
  return COTAN_OK;
}

void cotan_close_prepared(cotan_instance *m) {
  if (m->prepared.range) munmap(m->prepared.range, range_length(m));
}

bool cotan_write_prepared(const cotan_instance *m, FILE *out, const char *weights) {
  trailer end = trailer_for(m, hash_sources(m));
  struct stat info;
  // Unbuffered, so that the system sees one write, and caches it in huge pages if it can.
  if (setvbuf(out, NULL, _IONBF, 0) || fwrite(m->host.prepared, end.bytes, 1, out) != 1 ||
      fwrite(&end, sizeof end, 1, out) != 1 || fstat(fileno(out), &info))
    return false;
  struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, info.st_mtim};
  times[1].tv_nsec += stamp_of(end.weights) - (times[1].tv_nsec % STAMPED_NANOSECONDS);
  (void)(futimens(fileno(out), times) || utimensat(AT_FDCWD, weights, times, 0));
  return true;
}
