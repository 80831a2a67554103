// attributes.c: attributes in text. Of a dialect's own attribute, only the words are kept.
#include <string.h>

#include "ir/parse/syntax.h"

ct_attribute *ct_new_attribute(ct_reader *r, ct_attribute_kind kind) {
  ct_attribute *attribute = CT_NEW(r->arena, ct_attribute);
  *attribute = (ct_attribute){.kind = kind, .loc = ct_here(r), .key = "", .text = ""};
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

static bool read_compound(ct_reader *r, ct_attribute *attribute) {
  if (ct_accept(r, "[")) read_items(r, attribute, "]");
  else if (ct_sees(r, "{")) ct_read_dictionary(r, &attribute->items);
  else if (ct_accept(r, "array")) read_dense_array(r, attribute);
  else if (ct_sees(r, "#")) read_dialect_attribute(r, attribute);
  else if (ct_accept(r, "loc")) ct_skip_brackets(r, NULL);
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
    attribute->type = ct_scalar_text_type(r, &ct_i1);
  } else if (ct_accept(r, "unit")) {
    attribute->kind = CT_ATTRIBUTE_UNIT;
  } else if (ct_sees_word(r) || ct_sees(r, "!") || ct_sees(r, "(")) {
    attribute->kind = CT_ATTRIBUTE_TYPE;
    attribute->type = ct_read_type(r);
  } else {
    ct_read_number(r, attribute);
    const ct_type *usual = attribute->kind == CT_ATTRIBUTE_REAL ? &ct_f64 : &ct_i64;
    attribute->type = ct_accept(r, ":") ? ct_read_type(r) : ct_scalar_text_type(r, usual);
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
  if (!ct_accept(r, "{")) return;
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
