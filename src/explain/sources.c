// sources.c: the text of the lines. The user's files are shown whole, and of a library's or a very
// long one only what has marks, with its neighbours.
//
// A model names files of the machine that exported it, and a page gets passed on. So such a file is
// shown only if it is Python, and has the very lines that the model quotes from it.
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "explain/reader.h"

enum { MOST_WHOLE_LINES = 20000, NEIGHBOURS = 2, LONGEST_LINE = 400 };

typedef struct {
  const char *start;
  size_t length;
} line_text;
typedef CT_VEC(line_text) line_vec;

// JSON has no room for a name that is not UTF-8, but the command line still has the real one.
static const char *real_name(const ct_reader *r, const char *path) {
  const json_t *inputs = json_object_get(r->report, "inputs");
  for (size_t i = 0; i < r->what->input_count; i++)
    if (!strcmp(json_string_value(json_array_get(inputs, i)), path)) return r->what->inputs[i];
  return path;
}

const char *ct_identity_of_file(const ct_reader *r, const char *path) {
  struct stat info;
  if (stat(real_name(r, path), &info)) return path;
  return ct_format(r->arena, "\n%ju %ju", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
}

bool ct_is_library_file(const ct_reader *r, const char *path) {
  static const char *const parts[] = {"/usr/include/",    "/usr/lib/",       "/usr/local/include/",
                                      "/include/c++/",    "/lib/clang/",     "/include/cotan/",
                                      "/include/enzyme/", "-packages/torch/"};
  for (size_t i = 0; i < CT_COUNT(parts); i++)
    if (strstr(path, parts[i])) return real_name(r, path) == path;
  return false;
}

json_t *ct_new_source(const ct_reader *r, const char *path) {
  return json_pack("{s:s,s:s}", "path", path, "kind",
                   ct_is_library_file(r, path) ? "library" : "user");
}

static line_vec read_lines(const ct_reader *r, const char *path) {
  line_vec lines = {0};
  size_t size = 0;
  const char *text = ct_is_file(path) ? ct_file_contents(r->arena, path, &size) : NULL;
  if (!text || memchr(text, 0, size < LONGEST_LINE ? size : LONGEST_LINE)) return lines;
  const char *end = text + size;
  if (!strncmp(text, "\xef\xbb\xbf", 3)) text += 3;
  for (const char *stop; text < end; text = stop + 1) {
    stop = memchr(text, '\n', (size_t)(end - text));
    if (!stop) stop = end;
    CT_PUSH(r->arena, &lines,
            (line_text){text, (size_t)(stop - text) - (stop > text && stop[-1] == '\r')});
  }
  return lines;
}

static size_t number_at(void *at) { return strtoul(json_object_iter_key(at), NULL, 10); }

static bool has_quoted_lines(line_vec lines, json_t *known) {
  size_t found = 0;
  for (void *at = json_object_iter(known); at; at = json_object_iter_next(known, at)) {
    const char *quoted = ct_text_member(json_object_iter_value(at), "text");
    if (!*quoted) continue;
    if (number_at(at) > lines.len) return false;
    line_text line = lines.items[number_at(at) - 1];
    while (line.length && strchr(" \t", *line.start)) line.start++, line.length--;
    while (line.length && strchr(" \t", line.start[line.length - 1])) line.length--;
    if (line.length != strlen(quoted) || memcmp(line.start, quoted, line.length) != 0) return false;
    found++;
  }
  return found;
}

static line_vec lines_to_trust(const ct_reader *r, const json_t *source, json_t *known) {
  const char *path = ct_text_member(source, "path"), *dot = strrchr(path, '.');
  if (!r->has_graph) return read_lines(r, real_name(r, path));
  line_vec lines = dot && !strcmp(dot, ".py") ? read_lines(r, path) : (line_vec){0};
  return has_quoted_lines(lines, known) ? lines : (line_vec){0};
}

static json_t *shortened(const char *text, size_t length) {
  if (length <= LONGEST_LINE) return ct_json_part(text, length);
  char cut[LONGEST_LINE + sizeof "..."];
  for (length = LONGEST_LINE; length && (text[length] & 0xc0) == 0x80;) length--;
  memcpy(mempcpy(cut, text, length), "...", sizeof "...");
  return ct_json_part(cut, length + strlen("..."));
}

static void add_line(json_t *source, size_t number, line_vec lines, json_t *known) {
  char key[24];
  (void)snprintf(key, sizeof key, "%zu", number);
  json_t *facts = json_object_get(known, key);
  const char *own = ct_text_member(facts, "text");
  line_text text = number <= lines.len ? lines.items[number - 1] : (line_text){own, strlen(own)};
  json_t *line = json_pack("{s:I,s:o}", "line", (json_int_t)number, "text",
                           shortened(text.start, text.length));
  if (facts) json_object_update_missing(line, facts);
  json_array_append_new(json_object_get(source, "lines"), line);
}

static int by_value(const void *a, const void *b) {
  size_t x = *(const size_t *)a, y = *(const size_t *)b;
  return (x > y) - (x < y);
}

void ct_fill_source(const ct_reader *r, json_t *source, json_t *known) {
  line_vec lines = lines_to_trust(r, source, known);
  bool is_whole = !strcmp(ct_text_member(source, "kind"), "user") &&
                  lines.len <= MOST_WHOLE_LINES &&
                  !strstr(ct_text_member(source, "path"), "-packages/");
  CT_VEC(size_t) numbers = {0};
  for (size_t n = 1; is_whole && n <= lines.len; n++) CT_PUSH(r->arena, &numbers, n);
  for (void *at = json_object_iter(known); at; at = json_object_iter_next(known, at)) {
    size_t own = number_at(at);
    for (size_t n = own > NEIGHBOURS ? own - NEIGHBOURS : 1; n <= own + NEIGHBOURS; n++)
      if (n == own || n <= lines.len) CT_PUSH(r->arena, &numbers, n);
  }
  if (numbers.len) qsort(numbers.items, numbers.len, sizeof *numbers.items, by_value);
  json_object_set_new(source, "lines", json_array());
  CT_EACH(i, numbers) {
    if (!i || numbers.items[i] != numbers.items[i - 1])
      add_line(source, numbers.items[i], lines, known);
  }
}
