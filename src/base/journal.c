// journal.c: the functions of journal.h.
#include "base/journal.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"

struct ct_journal {
  const char *path;
  unsigned node_count;
  ct_map marked;  // by hash: most ops of a line have the same to say
};

ct_journal *ct_journal_at(ct_arena *arena, const char *path) {
  ct_journal *journal = path ? CT_NEW(arena, ct_journal) : NULL;
  if (journal) journal->path = path;
  return journal;
}

// The length of the character that `text` starts with, or 0 if that is not valid UTF-8.
static size_t character_length(const unsigned char *text, size_t left) {
  unsigned first = *text;
  if (first < 0x80) return first != 0;
  size_t length = 2 + (size_t)(first >= 0xe0) + (size_t)(first >= 0xf0);
  if (first < 0xc2 || first > 0xf4 || length > left) return 0;
  uint32_t code = first & (0x7fU >> length);
  for (size_t i = 1; i < length; i++) {
    if (text[i] >> 6 != 2) return 0;
    code = code << 6 | (text[i] & 0x3fU);
  }
  static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
  return code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : length;
}

json_t *ct_json_part(const char *text, size_t length) {
  static const char replacement[] = {'\xef', '\xbf', '\xbd'};
  json_t *plain = memchr(text, 0, length) ? NULL : json_stringn(text, length);
  if (plain) return plain;
  ct_arena *arena = ct_arena_create();
  char *start = ct_alloc(arena, length, sizeof replacement), *end = start;
  for (size_t at = 0, size; at < length; at += size ? size : 1) {
    size = character_length((const unsigned char *)text + at, length - at);
    end = size ? mempcpy(end, text + at, size) : mempcpy(end, replacement, sizeof replacement);
  }
  json_t *mended = json_stringn(start, (size_t)(end - start));
  ct_arena_destroy(arena);
  return mended;
}

json_t *ct_json_text(const char *text) {
  return text ? ct_json_part(text, strlen(text)) : json_null();
}

json_t *ct_json_count(int64_t count) { return count < 0 ? json_null() : json_integer(count); }

json_t *ct_json_place(const ct_loc *loc) {
  json_t *frames = json_array();
  for (const ct_loc *frame = loc; frame; frame = frame->caller)
    if (frame->file && frame->line)
      json_array_append_new(frames,
                            json_pack("[oI]", ct_json_text(frame->file), (json_int_t)frame->line));
  return json_pack("{s:o,s:I}", "frames", frames, "node", (json_int_t)(loc ? loc->node : 0));
}

uintptr_t ct_hash_place(const ct_loc *loc) {
  uintptr_t hash = 1;
  for (; loc; loc = loc->caller) {
    hash = ct_hash_word(hash, ct_hash_text(loc->file ? loc->file : ""));
    hash = ct_hash_word(ct_hash_word(hash, loc->line), loc->node);
  }
  return hash;
}

static void append(ct_diag *diag, const json_t *record) {
  ct_arena *arena = ct_arena_create();
  size_t length = json_dumpb(record, NULL, 0, JSON_COMPACT);
  char *line = ct_alloc(arena, length + 1, 1);
  line[json_dumpb(record, line, length, JSON_COMPACT)] = '\n';
  int fd = open(diag->journal->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (fd >= 0) errno = ENOSPC;  // the cause of a short write
  if (fd < 0 || TEMP_FAILURE_RETRY(write(fd, line, length + 1)) != (ssize_t)length + 1)
    ct_report(diag, true, NULL, "cannot write '%s': %s", diag->journal->path, strerror(errno));
  if (fd >= 0) close(fd);
  ct_arena_destroy(arena);
}

void ct_record(ct_diag *diag, const char *kind, const ct_loc *loc, const char *format, ...) {
  va_list args;
  va_start(args, format);
  json_t *record = json_vpack_ex(NULL, 0, format, args);
  va_end(args);
  assert(json_is_object(record));
  json_object_set_new(record, "record", json_string(kind));
  if (loc) json_object_set_new(record, "place", ct_json_place(loc));
  append(diag, record);
  json_decref(record);
}

void ct_record_mark(ct_diag *diag, const ct_loc *loc, const char *mark, const char *note) {
  ct_journal *journal = diag->journal;
  if (!journal || !loc) return;
  uintptr_t key = ct_hash_word(ct_hash_place(loc), ct_hash_text(mark));
  if (note) key = ct_hash_word(key, ct_hash_text(note));
  if (ct_map_get(&journal->marked, key)) return;
  ct_map_put(diag->arena, &journal->marked, key, journal);
  ct_record(diag, "mark", loc, "{s:s,s:o}", "mark", mark, "note", ct_json_text(note));
}

void ct_record_messages(ct_diag *diag) {
  for (size_t i = 0; diag->journal && i < diag->messages.len; i++)
    ct_record(diag, "message", NULL, "{s:o}", "text", ct_json_text(diag->messages.items[i].text));
}

const ct_loc *ct_record_node(ct_diag *diag, const ct_loc *loc, const char *text,
                             const char *quoted) {
  ct_loc *named = CT_NEW(diag->arena, ct_loc);
  if (loc) *named = *loc;
  named->node = ++diag->journal->node_count;
  ct_record(diag, "node", named, "{s:o,s:o}", "text", ct_json_text(text), "quoted",
            ct_json_text(quoted));
  return named;
}
