// attributes.c: attributes in text. Of a dialect's own attribute, only the words are kept.
#include <string.h>

#include "ir/parse/syntax.h"
#include "ir/words.h"

ct_attribute *ct_new_attribute(ct_reader *r, ct_attribute_kind kind) {
  ct_attribute *attribute = CT_NEW(r->arena, ct_attribute);
  *attribute = (ct_attribute){.kind = kind, .loc = ct_here(r), .key = "", .text = ""};
  return attribute;
}

ct_attribute *ct_new_integer(ct_reader *r, int64_t number) {
  ct_attribute *attribute = ct_new_attribute(r, CT_ATTRIBUTE_INTEGER);
  attribute->is_negative = number < 0;
  attribute->magnitude = (ct_bits)(number < 0 ? -(__int128)number : number);
  return attribute;
}

static void read_items(ct_reader *r, ct_attribute *list, const char *close) {
  while (ct_has_item(r, list->items.len, close))
    CT_PUSH(r->arena, &list->items, ct_read_attribute(r));
}

static void read_dense_array(ct_reader *r, ct_attribute *list) {
  ct_expect(r, "<");
  ct_read_type(r);
  ct_accept(r, ":");
  read_items(r, list, ">");
}

static void read_dialect_attribute(ct_reader *r, ct_attribute *attribute) {
  ct_name name = ct_read_name(r, '#');
  if (ct_sees(r, "<")) {
    ct_skip_brackets(r, &attribute->items);
  } else if (name.atom->attribute) {
    *attribute = *name.atom->attribute;
    attribute->loc = name.loc;
  } else if (!strchr(name.atom->text, '.')) {
    ct_complain(r, name.loc, "%s is not defined", name.atom->text);
  }
}

static void read_map(ct_reader *r, ct_attribute *attribute) {
  attribute->kind = CT_ATTRIBUTE_MAP;
  ct_expect(r, "<");
  attribute->map = ct_read_map(r);
  ct_expect(r, ">");
}

static ct_attribute *read_stride(ct_reader *r) {
  return ct_new_integer(r, ct_accept(r, "?") ? CT_UNTOLD : ct_read_integer(r));
}

static void read_layout(ct_reader *r, ct_attribute *layout) {
  layout->kind = CT_ATTRIBUTE_LAYOUT;
  ct_expect(r, "<");
  for (ct_expect(r, "["); ct_has_item(r, layout->items.len, "]");)
    CT_PUSH(r->arena, &layout->items, read_stride(r));
  bool has_offset = ct_accept(r, ",");
  if (has_offset) ct_expect(r, "offset");
  if (has_offset) ct_expect(r, ":");
  CT_PUSH(r->arena, &layout->items, has_offset ? read_stride(r) : ct_new_integer(r, 0));
  ct_expect(r, ">");
}

static bool read_compound(ct_reader *r, ct_attribute *attribute) {
  if (ct_accept(r, "[")) read_items(r, attribute, "]");
  else if (ct_sees(r, "{")) ct_read_dictionary(r, &attribute->items);
  else if (ct_accept(r, "array")) read_dense_array(r, attribute);
  else if (ct_sees(r, "#")) read_dialect_attribute(r, attribute);
  else if (ct_accept(r, "loc")) ct_skip_brackets(r, NULL);
  else if (ct_accept(r, "affine_map") || ct_accept(r, "affine_set")) read_map(r, attribute);
  else if (ct_accept(r, "strided")) read_layout(r, attribute);
  else if (ct_sees_elements(r)) ct_read_elements(r, attribute, NULL);
  else if (ct_sees(r, "sparse")) ct_complain(r, ct_here(r), "sparse constants are not supported");
  else return false;
  return true;
}

static void read_simple(ct_reader *r, ct_attribute *attribute) {
  if (ct_sees(r, "\"") || ct_sees(r, "@")) {
    attribute->kind = ct_sees(r, "@") ? CT_ATTRIBUTE_SYMBOL : CT_ATTRIBUTE_STRING;
    attribute->text = ct_sees(r, "@") ? ct_read_symbol(r) : ct_read_bytes(r, &attribute->length);
  } else if (ct_sees(r, "true") || ct_sees(r, "false")) {
    attribute->kind = CT_ATTRIBUTE_INTEGER;
    attribute->magnitude = !strcmp(ct_read_word(r), "true");
    attribute->type = ct_plain_type(r, &ct_i1);
  } else if (ct_accept(r, "unit")) {
    attribute->kind = CT_ATTRIBUTE_UNIT;
  } else if (ct_sees_word(r) || ct_sees(r, "!") || ct_sees(r, "(")) {
    attribute->kind = CT_ATTRIBUTE_TYPE;
    attribute->type = ct_read_type(r);
  } else {
    ct_read_number(r, attribute);
    const ct_type *usual = attribute->kind == CT_ATTRIBUTE_REAL ? &ct_f64 : &ct_i64;
    attribute->type = ct_accept(r, ":") ? ct_read_type(r) : ct_plain_type(r, usual);
  }
}

ct_attribute *ct_read_attribute(ct_reader *r) {
  ct_attribute *attribute = ct_new_attribute(r, CT_ATTRIBUTE_LIST);
  ct_descend(r);
  if (!read_compound(r, attribute)) read_simple(r, attribute);
  r->depth--;
  return attribute;
}

void ct_read_dictionary(ct_reader *r, ct_attribute_vec *entries) {
  if (ct_sees(r, "{-#") || !ct_accept(r, "{")) return;
  for (size_t n = 0; ct_has_item(r, n, "}"); n++) {
    ct_attribute *entry = ct_new_attribute(r, CT_ATTRIBUTE_UNIT);
    const char *key = ct_sees(r, "\"") ? ct_read_string(r) : ct_read_word(r);
    if (ct_accept(r, "=")) entry = ct_read_attribute(r);
    entry->key = key;
    CT_PUSH(r->arena, entries, entry);
  }
}

const ct_attribute *ct_find_attribute(const ct_attribute_vec *entries, const char *key) {
  CT_EACH(i, *entries) {
    if (!strcmp(entries->items[i]->key, key)) return entries->items[i];
  }
  return NULL;
}

void ct_expect_kind(ct_reader *r, const ct_attribute *attribute, ct_attribute_kind kind) {
  static const char *const kinds[] = {
      "no value", "an integer", "a real number",  "a string",      "a symbol",
      "a type",   "a list",     "dense elements", "an affine map", "a layout"};
  if (attribute->kind != kind) ct_complain(r, attribute->loc, "expected %s", kinds[kind]);
}

int64_t ct_integer_in(ct_reader *r, const ct_attribute *attribute, int64_t least, int64_t most) {
  __int128 number = attribute->magnitude >> 64 ? (__int128)1 << 64 : (__int128)attribute->magnitude;
  if (attribute->is_negative) number = -number;
  ct_expect_kind(r, attribute, CT_ATTRIBUTE_INTEGER);
  if (number < least || number > most)
    ct_complain(r, attribute->loc, "expected a number from %lld to %lld", (long long)least,
                (long long)most);
  return (int64_t)number;
}

// What is wrong with `value` as a constant of `type`, or null.
static const char *constant_fault(const ct_attribute *value, const ct_type *type) {
  ct_bits most = ct_mask(type->bits);
  if (type->kind != CT_INT && type->kind != CT_FLOAT)
    return "only integers and floats have constants";
  if (value->kind == CT_ATTRIBUTE_REAL)
    return type->kind == CT_FLOAT ? NULL : "expected an integer";
  if (value->kind != CT_ATTRIBUTE_INTEGER) return "expected a number";
  if (type->kind == CT_FLOAT && (!value->is_hex || value->is_negative))
    return "a float needs a decimal point, or its bits in hexadecimal";
  if (value->is_negative) most = type->bits > 128 ? 0 : (most >> 1) + 1;
  return value->magnitude > most ? "this number does not fit its type" : NULL;
}

ct_bits ct_bits_in(ct_reader *r, const ct_attribute *number, const ct_type *type) {
  const char *fault = constant_fault(number, type);
  if (fault) ct_complain(r, number->loc, "%s", fault);
  if (number->kind == CT_ATTRIBUTE_REAL) return ct_float_bits(type, number->real);
  return (number->is_negative ? -number->magnitude : number->magnitude) & ct_mask(type->bits);
}

const char *ct_text_in(ct_reader *r, const ct_attribute *attribute) {
  ct_expect_kind(r, attribute, CT_ATTRIBUTE_STRING);
  return ct_copy_text(r->module->arena, attribute->text, strlen(attribute->text));
}

int ct_word_in(ct_reader *r, const ct_attribute *attribute, const char *const *words) {
  if (attribute->items.len) attribute = attribute->items.items[attribute->items.len - 1];
  ct_expect_kind(r, attribute, CT_ATTRIBUTE_STRING);
  int found = ct_find_word(words, attribute->text);
  if (found >= 0) return found;
  const char *choices = words[0];
  while (*++words) choices = ct_format(r->arena, "%s, %s", choices, *words);
  ct_complain(r, attribute->loc, "'%s' is not one of %s", attribute->text, choices);
}

ct_symbol *ct_symbol_in(ct_reader *r, const ct_attribute *attribute) {
  ct_expect_kind(r, attribute, CT_ATTRIBUTE_SYMBOL);
  ct_symbol *symbol = ct_lookup(r->module, attribute->text);
  if (!symbol) ct_complain(r, attribute->loc, "@%s is not declared", attribute->text);
  return symbol;
}
