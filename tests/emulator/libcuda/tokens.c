// tokens.c: splits PTX into words and punctuation, and reads literals.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "numbers.h"
#include "reader.h"

void refuse(reader *r, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *text = ct_vformat(r->scratch, format, args);
  va_end(args);
  (void)fprintf(stderr, "emulator: %s\n  in PTX line %u\n", text, r->line);
  longjmp(r->stop, 1);
}

static bool is_in_word(char c) {
  return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%';
}

// A mnemonic is one word with its dots and double colons, but each directive is its own.
static size_t token_length(const char *at) {
  if (*at == '"') {
    size_t n = 1 + strcspn(at + 1, "\"\n");
    return n + (at[n] == '"');
  }
  if (*at != '.' && !is_in_word(*at)) return 1;
  for (size_t n = 1;; n++) {
    if (at[n] == ':' && at[n + 1] == ':') n++;
    else if (!is_in_word(at[n]) && (at[n] != '.' || *at == '.')) return n;
  }
}

static bool is_directive(const char *at, const char *name) {
  return !strncmp(at, name, strlen(name)) && isspace((unsigned char)at[strlen(name)]);
}

void split_tokens(reader *r, const char *text) {
  CT_VEC(token) tokens = {0};
  unsigned line = 1;
  for (const char *at = text; *at;) {
    if (isspace((unsigned char)*at)) {
      line += *at++ == '\n';
    } else if ((at[0] == '/' && at[1] == '/') ||
               (*at == '.' && (is_directive(at, ".loc") || is_directive(at, ".file")))) {
      at += strcspn(at, "\n");
    } else if (at[0] == '/' && at[1] == '*') {
      const char *end = strstr(at + 2, "*/");
      for (end = end ? end + 2 : at + strlen(at); at < end; at++) line += *at == '\n';
    } else {
      size_t length = token_length(at);
      CT_PUSH(r->scratch, &tokens, (token){ct_copy_text(r->scratch, at, length), line});
      at += length;
    }
  }
  for (int i = 0; i < 2; i++) CT_PUSH(r->scratch, &tokens, (token){"", line});
  r->at = tokens.items;
}

const char *next(reader *r) {
  r->line = r->at->line;
  if (!*r->at->text) refuse(r, "the text ends too early");
  return r->at++->text;
}

bool consume(reader *r, const char *text) { return equal(r->at->text, text) && next(r); }

void expect(reader *r, const char *text) {
  const char *found = next(r);
  if (!equal(found, text)) refuse(r, "expected %s, but found %s", text, found);
}

void skip_past(reader *r, const char *open, const char *close) {
  for (int depth = 1; depth;) {
    const char *text = next(r);
    depth += equal(text, open) - equal(text, close);
  }
}

operand read_literal(reader *r) {
  bool is_negative = consume(r, "-");
  const char *text = next(r);
  operand result = literal(0);
  char *end;
  int prefix = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
  if (prefix == 'f' || prefix == 'd') {
    result.bits = strtoull(text + 2, &end, 16);
    result.literal_type = prefix == 'f' ? TYPE_f32 : TYPE_f64;
  } else if (strchr(text, '.')) {
    result.bits = put_f64(strtod(text, &end));
    result.literal_type = TYPE_f64;
  } else {
    result.bits = strtoull(text, &end, 0);
  }
  if (end == text || (*end && !equal(end, "U"))) refuse(r, "expected a number, but found %s", text);
  if (is_negative && result.literal_type)
    result.bits ^= UINT64_C(1) << (result.literal_type == TYPE_f32 ? 31 : 63);
  else if (is_negative) result.bits = -result.bits;
  return result;
}

type type_named(const char *name) {
  bool is_bits = name[0] == 'b' && isdigit((unsigned char)name[1]);
  for (type t = TYPE_pred; t < TYPE_COUNT; t++)
    if (types[t].name[0] == (is_bits ? 'u' : name[0]) && equal(types[t].name + 1, name + 1))
      return t;
  return TYPE_none;
}
