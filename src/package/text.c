// text.c: a name from a user or a model may be any bytes, and stays mere text wherever it goes.
#include <string.h>

#include "base/map.h"
#include "package/package.h"

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

// Bytes for which `is_plain` fails are written by `format`.
static char *escaped(ct_arena *arena, const char *text, bool (*is_plain)(const char *),
                     const char *format) {
  char *copy = ct_alloc(arena, strlen(text) + 1, 4), *out = copy;
  for (; *text; text++)
    out += snprintf(out, 5, is_plain(text) ? "%c" : format, (unsigned char)*text);
  return copy;
}

static bool is_in_word(const char *c) { return strchr(WORD, *c); }

const char *ct_c_name(ct_arena *arena, const char *name) {
  enum { LONGEST = 64 };
  char *word = escaped(arena, name, is_in_word, "_"), *out = word;
  for (const char *c = word; *c && out - word < LONGEST; c++)
    if (*c != '_' || (out > word && out[-1] != '_')) *out++ = *c;
  *out = 0;
  return *word > '9' ? word : ct_format(arena, "n%s", word);
}

const char *ct_prefix_for(ct_arena *arena, const char *library) {
  const char *word = ct_c_name(arena, library);
  return strncmp(word, "cotan", strlen("cotan")) ? word : ct_format(arena, "lib%s", word);
}

// A question mark could start a trigraph.
static bool is_in_string(const char *c) { return *c >= ' ' && *c <= '~' && !strchr("\"\\?", *c); }

const char *ct_c_string(ct_arena *arena, const char *text) {
  return ct_format(arena, "\"%s\"", escaped(arena, text, is_in_string, "\\%03o"));
}

static bool is_in_comment(const char *c) {
  bool is_bracket = !strncmp(c, "/*", 2) || !strncmp(c, "*/", 2);
  return is_in_string(c) && !is_bracket;
}

// The callers put a space or a quote on each side of it.
const char *ct_comment_text(ct_arena *arena, const char *text) {
  return escaped(arena, text, is_in_comment, "%%%02X");
}

static bool is_in_file_name(const char *c) {
  return (unsigned char)*c >= ' ' && !strchr("/%\x7f", *c);
}

const char *ct_file_name(ct_arena *arena, const char *name) {
  enum { LONGEST = 200 };
  const char *text = escaped(arena, name, is_in_file_name, "%%%02X");
  if (strlen(text) <= LONGEST) return text;
  return ct_format(arena, "%.*s%%%zx", LONGEST, text, (size_t)ct_hash_text(name));
}
