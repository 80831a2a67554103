// lex.c: tokens, read on demand from a copy of the text that ends in a zero, and located errors.
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/parse/syntax.h"

enum { EXCERPT_REACH = 100 };  // how much of a long line is shown on each side of the caret

static bool is_in(char c, const char *set) { return c && strchr(set, c); }
static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool starts_word(char c) { return c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z'); }
static bool continues_word(char c) { return starts_word(c) || is_digit(c) || is_in(c, "$."); }

static int hex_digit(char c) {
  if (!isxdigit((unsigned char)c)) return -1;
  return is_digit(c) ? c - '0' : (c | ' ') - 'a' + 10;
}

// Moves on to the first token at or after `from`.
static void advance(ct_reader *r, const char *from) {
  for (r->cursor.at = from;; r->cursor.at++) {
    if (r->cursor.at[0] == '/' && r->cursor.at[1] == '/')
      r->cursor.at += strcspn(r->cursor.at, "\r\n");
    if (!is_in(*r->cursor.at, " \t\r\n")) return;
    if (*r->cursor.at != '\n') continue;
    r->cursor.line++;
    r->cursor.line_start = r->cursor.at + 1;
  }
}

void ct_open_reader(ct_reader *r, const char *file, const char *text, size_t length) {
  r->file = ct_copy_text(r->module->arena, file, strlen(file));
  r->start = ct_copy_text(r->arena, text, length);
  r->end = r->start + length;
  if (!strncmp(r->start, "\xEF\xBB\xBF", 3)) r->start += 3;
  r->cursor.line = 1;
  r->cursor.line_start = r->start;
  advance(r, r->start);
}

ct_loc ct_here(const ct_reader *r) {
  return (ct_loc){r->file, r->cursor.line, (unsigned)(r->cursor.at - r->cursor.line_start) + 1,
                  NULL, 0};
}

// The line of `loc`, and under it a caret. Tabs are kept in both, so that they line up.
static const char *excerpt(const ct_reader *r, ct_loc loc) {
  const char *line = r->start;
  for (unsigned n = 1; n < loc.line && line < r->end; line++) n += *line == '\n';
  const char *place = line + loc.column - 1;
  if (place - line > EXCERPT_REACH) line = place - EXCERPT_REACH;
  char shown[(2 * EXCERPT_REACH) + 1] = "", indent[EXCERPT_REACH + 1] = "";
  size_t width = 0;
  for (size_t i = 0; i + 1 < sizeof shown && line + i < r->end && line[i] != '\n'; i++) {
    unsigned char c = (unsigned char)line[i];
    if (c == '\r' && line[i + 1] == '\n') break;
    shown[i] = (char)((c < ' ' && c != '\t') || c == 0x7F ? '?' : c);
    if (line + i < place && (c & 0xC0) != 0x80) indent[width++] = c == '\t' ? '\t' : ' ';
  }
  return ct_format(r->arena, "%s\n%s^", shown, indent);
}

void ct_add_excerpt(const ct_reader *r, ct_message *message) {
  size_t length = strlen(r->file);
  if (strncmp(message->text, r->file, length) != 0 || message->text[length] != ':') return;
  char *rest;
  ct_loc loc = {.line = (unsigned)strtoul(message->text + length + 1, &rest, 10)};
  loc.column = (unsigned)strtoul(rest + 1, NULL, 10);
  if (loc.column)
    message->text = ct_format(r->module->diag->arena, "%s\n%s", message->text, excerpt(r, loc));
}

void ct_complain(ct_reader *r, ct_loc loc, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *text = ct_vformat(r->arena, format, args);
  va_end(args);
  ct_report(r->module->diag, true, &loc, "%s\n%s", text, excerpt(r, loc));
  longjmp(r->escape, 1);
}

void ct_expected(ct_reader *r, const char *what) {
  unsigned char found = (unsigned char)*r->cursor.at;
  if (r->cursor.at == r->end) ct_complain(r, ct_here(r), "expected %s, but the text ends", what);
  if (found < ' ')
    ct_complain(r, ct_here(r), "expected %s, not the control character 0x%02X", what, found);
  ct_complain(r, ct_here(r), "expected %s", what);
}

void ct_descend(ct_reader *r) {
  if (++r->depth > CT_MAX_NESTING)
    ct_complain(r, ct_here(r), "this is nested more than %d deep", CT_MAX_NESTING);
}

bool ct_sees(const ct_reader *r, const char *token) {
  size_t length = strlen(token);
  if (strncmp(r->cursor.at, token, length) != 0) return false;
  return !continues_word(token[length - 1]) || !continues_word(r->cursor.at[length]);
}

bool ct_accept(ct_reader *r, const char *token) {
  bool is_there = ct_sees(r, token);
  if (is_there) advance(r, r->cursor.at + strlen(token));
  return is_there;
}

void ct_expect(ct_reader *r, const char *token) {
  if (!ct_accept(r, token)) ct_expected(r, ct_format(r->arena, "'%s'", token));
}

bool ct_has_item(ct_reader *r, size_t count, const char *close) {
  if (ct_accept(r, close)) return false;
  if (count && !ct_accept(r, ",")) ct_expected(r, ct_format(r->arena, "',' or '%s'", close));
  return true;
}

bool ct_sees_word(const ct_reader *r) { return starts_word(*r->cursor.at); }
bool ct_sees_number(const ct_reader *r) {
  return is_digit(*r->cursor.at) || (*r->cursor.at == '-' && r->cursor.at[1] != '>');
}

static const char *take(ct_reader *r, const char *from, const char *to) {
  advance(r, to);
  return ct_copy_text(r->arena, from, (size_t)(to - from));
}

const char *ct_read_word(ct_reader *r) {
  if (!ct_sees_word(r)) ct_expected(r, "a word");
  const char *end = r->cursor.at;
  while (continues_word(*end)) end++;
  return take(r, r->cursor.at, end);
}

// The byte that the escape at `*cursor` stands for, or -1.
static int read_escape(const char **cursor) {
  const char *c = *cursor + 1;
  if (hex_digit(c[0]) >= 0 && hex_digit(c[1]) >= 0) {
    *cursor += 2;
    return (hex_digit(c[0]) * 16) + hex_digit(c[1]);
  }
  ++*cursor;
  if (is_in(*c, "nt")) return *c == 'n' ? '\n' : '\t';
  return is_in(*c, "\"\\") ? *c : -1;
}

const char *ct_read_bytes(ct_reader *r, size_t *length) {
  CT_VEC(char) bytes = {0};
  *length = 0;
  if (*r->cursor.at != '"') ct_expected(r, "a string");
  const char *c = r->cursor.at + 1;
  for (; *c != '"'; c++) {
    int byte = (unsigned char)*c;
    if (!byte || byte == '\n') ct_complain(r, ct_here(r), "this string does not end");
    if (byte == '\\') byte = read_escape(&c);
    if (byte < 0) ct_complain(r, ct_here(r), "this string has a bad escape");
    CT_PUSH(r->arena, &bytes, (char)byte);
  }
  advance(r, c + 1);
  *length = bytes.len;
  CT_PUSH(r->arena, &bytes, 0);
  return bytes.items;
}

const char *ct_read_string(ct_reader *r) {
  ct_loc loc = ct_here(r);
  size_t length;
  const char *text = ct_read_bytes(r, &length);
  if (strlen(text) != length) ct_complain(r, loc, "this string has a zero byte");
  return text;
}

const char *ct_read_hex_string(ct_reader *r, size_t *length) {
  if (strncmp(r->cursor.at, "\"0x", 3) != 0) ct_expected(r, "a string that starts with 0x");
  const char *digits = r->cursor.at + 3;
  *length = strspn(digits, "0123456789abcdefABCDEF") / 2;
  if (digits[2 * *length] != '"')
    ct_complain(r, ct_here(r), "this string must hold pairs of hexadecimal digits, and end");
  char *bytes = CT_NEW_ARRAY(r->module->arena, char, *length);
  for (size_t i = 0; i < *length; i++)
    bytes[i] = (char)((hex_digit(digits[2 * i]) * 16) + hex_digit(digits[(2 * i) + 1]));
  advance(r, digits + (2 * *length) + 1);
  return bytes;
}

const char *ct_read_symbol(ct_reader *r) {
  if (!ct_accept(r, "@")) ct_expected(r, "a symbol, such as @f");
  const char *name = *r->cursor.at == '"' ? ct_read_string(r) : ct_read_word(r);
  if (!ct_accept(r, "::@")) return name;
  return ct_format(r->arena, "%s.%s", name,
                   *r->cursor.at == '"' ? ct_read_string(r) : ct_read_word(r));
}

ct_atom *ct_intern(ct_reader *r, const char *text) {
  for (uintptr_t key = ct_hash_text(text);; key = ct_hash_word(key, 1)) {
    ct_atom *atom = ct_map_get(&r->atoms, key);
    if (atom && strcmp(atom->text, text) != 0) continue;
    if (atom) return atom;
    atom = CT_NEW(r->arena, ct_atom);
    atom->text = text;
    ct_map_put(r->arena, &r->atoms, key, atom);
    return atom;
  }
}

ct_name ct_read_name(ct_reader *r, char sigil) {
  ct_name name = {.loc = ct_here(r)};
  const char *end = r->cursor.at + (*r->cursor.at == sigil);
  while (continues_word(*end) || (*end == '-' && end[1] != '>')) end++;
  if (*r->cursor.at != sigil || end == r->cursor.at + 1)
    ct_expected(r, ct_format(r->arena, "a name that starts with '%c'", sigil));
  name.atom = ct_intern(r, take(r, r->cursor.at, end));
  return name;
}

static void read_integer(ct_reader *r, ct_attribute *number) {
  int base = number->is_hex ? 16 : 10;
  const char *c = r->cursor.at + (number->is_hex ? 2 : 0);
  for (; hex_digit(*c) >= 0 && hex_digit(*c) < base; c++) {
    if (number->magnitude > (ct_mask(128) - (unsigned)hex_digit(*c)) / (unsigned)base)
      ct_complain(r, number->loc, "this number has more than 128 bits");
    number->magnitude = (number->magnitude * (unsigned)base) + (unsigned)hex_digit(*c);
  }
  advance(r, c);
}

void ct_read_number(ct_reader *r, ct_attribute *number) {
  number->is_negative = ct_accept(r, "-");
  if (!is_digit(*r->cursor.at)) ct_expected(r, "a number");
  number->is_hex = !strncmp(r->cursor.at, "0x", 2) && hex_digit(r->cursor.at[2]) >= 0;
  bool is_real = r->cursor.at[strspn(r->cursor.at, "0123456789")] == '.';
  number->kind = is_real ? CT_ATTRIBUTE_REAL : CT_ATTRIBUTE_INTEGER;
  if (!is_real) {
    read_integer(r, number);
    return;
  }
  char *end;
  number->real = copysign(strtod(r->cursor.at, &end), number->is_negative ? -1 : 1);
  advance(r, end);
}

uint64_t ct_read_count(ct_reader *r, uint64_t most) {
  ct_attribute number = {.loc = ct_here(r)};
  if (!is_digit(*r->cursor.at)) ct_expected(r, "a count");
  read_integer(r, &number);
  if (number.magnitude > most) ct_complain(r, number.loc, "this count is too large");
  return (uint64_t)number.magnitude;
}

int64_t ct_read_integer(ct_reader *r) {
  ct_attribute number = {.loc = ct_here(r)};
  ct_read_number(r, &number);
  return ct_integer_in(r, &number, -INT64_MAX, INT64_MAX);
}

bool ct_read_extent(ct_reader *r, int64_t *size) {
  ct_loc loc = ct_here(r);
  *size = CT_DYNAMIC;
  if (!is_digit(*r->cursor.at) && *r->cursor.at != '?') return false;
  if (!ct_accept(r, "?")) *size = (int64_t)ct_read_count(r, INT64_MAX);
  if (*r->cursor.at != 'x') ct_complain(r, loc, "expected 'x' after this size");
  advance(r, r->cursor.at + 1);
  return true;
}

void ct_skip_brackets(ct_reader *r, ct_attribute_vec *words) {
  size_t open = 0;
  do {
    if (*r->cursor.at == '"' || (words && ct_sees_word(r))) {
      ct_attribute *word = ct_new_attribute(r, CT_ATTRIBUTE_STRING);
      word->text = *r->cursor.at == '"' ? ct_read_string(r) : ct_read_word(r);
      if (words) CT_PUSH(r->arena, words, word);
    } else if (!*r->cursor.at) {
      ct_expected(r, "a closing bracket");
    } else if (!ct_accept(r, "->")) {
      open += is_in(*r->cursor.at, "<([{");
      open -= open && is_in(*r->cursor.at, ">)]}");
      advance(r, r->cursor.at + 1);
    }
  } while (open);
}
