// formats.c: a custom syntax as one line. A format is a list of these, with spaces between:
//
//   %  %*  [%]  (%)  one operand, any number with commas, and lists of them in brackets
//   %:               any number, then a colon and their types
//   [$key]  ($key)   a list of numbers and operands; the numbers become the attribute `key`
//   $key  @key       any attribute, and a symbol
//   #key  <key>      a whole number, and an enumeration's word in angle brackets
//   'key  &key       a bare word, and a type
//   ?word            a keyword that may be there, and then is an attribute
//   !  {}  ^         arithmetic's flags, a dictionary of attributes if there is one, and a region
//   :                such a dictionary, and then a colon
//   T0               a type. Each digit gives it to that group of operands, and each R to a
//                    result. B gives a result of its shape that holds i1
//   R*  F            the types of the results; a dictionary, a colon and a function's type
//   (? ... ?)        what is there only if its first token is
//
// Anything else stands for itself. Each token that reads operands makes one group of them, and the
// sizes of the groups become `operandSegmentSizes`, as in the generic syntax.
#include <string.h>

#include "ir/parse/syntax.h"

enum { MOST_GROUPS = 8, LONGEST_TOKEN = 32 };

typedef struct {
  ct_reader *r;
  ct_text_op *op;
  size_t starts[MOST_GROUPS + 1], groups;
} follower;

static const char *key_in(const follower *f, const char *token, size_t trailing) {
  return ct_copy_text(f->r->arena, token, strlen(token) - trailing);
}

static bool reads_operands(const char *token) {
  return token[0] == '%' || (strchr("[(", token[0]) && token[1] && strchr("%$", token[1]));
}

static void read_group(const follower *f, const char *token) {
  const char *open = *token == '[' ? "[" : "(", *close = *token == '[' ? "]" : ")";
  if (!token[1]) ct_read_operand(f->r, f->op);
  else if (token[1] == '*') ct_read_operands(f->r, f->op);
  else if (token[1] == ':') ct_read_typed_operands(f->r, f->op);
  else if (token[1] == '%') ct_read_operand_list(f->r, f->op, open, close);
  else ct_expect(f->r, open), ct_read_mixed_list(f->r, f->op, key_in(f, token + 2, 1), close);
}

static void read_type(const follower *f, const char *uses) {
  ct_reader *r = f->r;
  ct_text_op *op = f->op;
  const ct_text_type *type = ct_read_type(r);
  for (; *uses; uses++) {
    if (*uses == 'R') CT_PUSH(r->arena, &op->result_types, type);
    else if (*uses == 'B') CT_PUSH(r->arena, &op->result_types, ct_type_like(r, type, &ct_i1));
    else
      for (size_t i = f->starts[*uses - '0']; i < f->starts[*uses - '0' + 1]; i++)
        op->operand_types.items[i] = type;
  }
}

static void read_words(const follower *f, const char *key) {
  if (ct_sees(f->r, "#")) ct_read_name(f->r, '#');
  if (!ct_sees(f->r, "<")) ct_expected(f->r, "'<'");
  ct_skip_brackets(f->r, &ct_add_new(f->r, f->op, key, CT_ATTRIBUTE_LIST)->items);
}

static void read_flags(const follower *f) {
  static const char *const roundings[] = {"to_nearest_even", "downward", "upward", "toward_zero",
                                          "to_nearest_away"};
  for (size_t i = 0; i < CT_COUNT(roundings); i++)
    ct_read_keyword(f->r, f->op, roundings[i], "roundingmode");
  ct_accept(f->r, "exact");
  ct_accept(f->r, "nneg");
  if (ct_accept(f->r, "overflow")) read_words(f, "overflowFlags");
  if (ct_accept(f->r, "fastmath")) read_words(f, "fastmath");
}

static bool read_named_attribute(const follower *f, const char *token) {
  ct_reader *r = f->r;
  if (!token[1] || !strchr("$@#<'&?", *token)) return false;
  const char *key = key_in(f, token + 1, *token == '<');
  ct_attribute *a = ct_new_attribute(r, CT_ATTRIBUTE_STRING);
  ct_loc loc = a->loc;
  switch (*token) {
    case '<': read_words(f, key); return true;
    case '?': ct_read_keyword(r, f->op, key, key); return true;
    case '$': a = ct_read_attribute(r); break;
    case '#': a = ct_new_integer(r, ct_read_integer(r)); break;
    case '@': *a = (ct_attribute){CT_ATTRIBUTE_SYMBOL, .text = ct_read_symbol(r)}; break;
    case '&': *a = (ct_attribute){CT_ATTRIBUTE_TYPE, .text = "", .type = ct_read_type(r)}; break;
    default: a->text = ct_sees(r, "\"") ? ct_read_string(r) : ct_read_word(r); break;
  }
  ct_add_attribute(r, f->op, key, a)->loc = loc;
  return true;
}

static void follow(const follower *f, const char *token) {
  ct_reader *r = f->r;
  if (reads_operands(token)) read_group(f, token);
  else if (*token == 'T') read_type(f, token + 1);
  else if (*token == 'F') ct_read_signature(r, f->op);
  else if (*token == '!') read_flags(f);
  else if (*token == '^') ct_read_region(r, f->op, NULL);
  else if (*token == '{') ct_read_dictionary(r, &f->op->attributes);
  else if (*token == ':') ct_read_dictionary(r, &f->op->attributes), ct_expect(r, ":");
  else if (*token == 'R' && ct_sees(r, "(")) ct_read_result_types(r, &f->op->result_types);
  else if (*token == 'R') ct_read_types(r, &f->op->result_types);
  else if (!read_named_attribute(f, token)) ct_expect(r, token);
}

static bool starts_here(const ct_reader *r, const char *token) {
  char first[] = {(char)(*token == '^' ? '{' : *token), 0};
  return ct_sees(r, reads_operands(token) || *token == '^' ? first : token);
}

void ct_read_format(ct_reader *r, ct_text_op *op, const char *format) {
  follower f = {.r = r, .op = op, .starts = {op->operands.len}};
  bool is_optional = false, is_absent = false;
  while (*format) {
    char token[LONGEST_TOKEN] = "";
    size_t length = strcspn(format, " ");
    memcpy(token, format, length);
    format += length + (format[length] == ' ');
    if (is_optional) is_absent = !starts_here(r, token);
    is_optional = !strcmp(token, "(?");
    if (!strcmp(token, "?)")) is_absent = false;
    else if (!is_optional && !is_absent) follow(&f, token);
    if (reads_operands(token)) f.starts[++f.groups] = op->operands.len;
  }
  if (f.groups < 2 || ct_find_attribute(&op->attributes, "operandSegmentSizes")) return;
  ct_attribute *sizes = ct_add_new(r, op, "operandSegmentSizes", CT_ATTRIBUTE_LIST);
  for (size_t i = 0; i < f.groups; i++)
    CT_PUSH(r->arena, &sizes->items, ct_new_integer(r, (int64_t)(f.starts[i + 1] - f.starts[i])));
}
