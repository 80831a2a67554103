// facts.c: the attributes of an op as its fields.
// Attributes that only other tools would read are dropped; an unknown one of ours is an error.
#include <string.h>

#include "ir/parse/import.h"
#include "ir/words.h"

static bool has_kind(ct_reader *r, const ct_attribute *attribute, ct_attribute_kind kind) {
  static const char *const kinds[] = {"no value", "an integer", "a real number", "a string",
                                      "a symbol", "a type",     "a list"};
  if (attribute->kind != kind) ct_complain(r, attribute->loc, "expected %s", kinds[kind]);
  return attribute->kind == kind;
}

int64_t ct_integer_in(ct_reader *r, const ct_attribute *attribute, int64_t least, int64_t most) {
  __int128 number = attribute->magnitude >> 64 ? (__int128)1 << 64 : (__int128)attribute->magnitude;
  if (attribute->is_negative) number = -number;
  if (has_kind(r, attribute, CT_ATTRIBUTE_INTEGER) && (number < least || number > most))
    ct_complain(r, attribute->loc, "expected a number from %lld to %lld", (long long)least,
                (long long)most);
  return r->failed ? least : (int64_t)number;
}

const char *ct_text_in(ct_reader *r, const ct_attribute *attribute) {
  has_kind(r, attribute, CT_ATTRIBUTE_STRING);
  return ct_copy_text(r->module->arena, attribute->text, strlen(attribute->text));
}

int ct_word_in(ct_reader *r, const ct_attribute *attribute, const char *const *words) {
  int found = ct_find_word(words, attribute->text);
  if (!has_kind(r, attribute, CT_ATTRIBUTE_STRING) || found >= 0) return found < 0 ? 0 : found;
  const char *choices = words[0];
  while (*++words) choices = ct_format(r->arena, "%s, %s", choices, *words);
  ct_complain(r, attribute->loc, "'%s' is not one of %s", attribute->text, choices);
  return 0;
}

ct_symbol *ct_symbol_in(ct_reader *r, const ct_attribute *attribute) {
  ct_symbol *symbol = ct_lookup(r->module, attribute->text);
  if (has_kind(r, attribute, CT_ATTRIBUTE_SYMBOL) && !symbol)
    ct_complain(r, attribute->loc, "@%s is not declared", attribute->text);
  return symbol;
}

const ct_attribute *ct_required(ct_reader *r, const ct_text_op *text, const char *key,
                                ct_attribute_kind kind) {
  const ct_attribute *attribute = ct_find_attribute(&text->attributes, key);
  if (!attribute) ct_complain(r, text->loc, "%s needs the attribute '%s'", text->name, key);
  return attribute && has_kind(r, attribute, kind) ? attribute : NULL;
}

static unsigned flags_in(ct_reader *r, const ct_attribute *list, unsigned allowed) {
  unsigned flags = 0;
  has_kind(r, list, CT_ATTRIBUTE_LIST);
  CT_EACH(i, list->items) {
    const ct_attribute *word = list->items.items[i];
    int bit = ct_find_word(ct_flag_words, word->text);
    unsigned flag = bit < 0 ? 0 : 1U << bit;
    if (!strcmp(word->text, "fast")) flag = CT_FAST_MATH;
    if (!(flag & allowed) && strcmp(word->text, "none") != 0)
      ct_complain(r, word->loc, "unknown flag '%s'", word->text);
    flags |= flag;
  }
  return flags;
}

// The fields that MLIR has a word for.
static void import_inherent(ct_reader *r, ct_op *op, const ct_attribute *a) {
  static const char *const symbols[] = {"callee", "global_name", "fn", NULL};
  const char *key = a->key;
  if (ct_find_word(symbols, key) >= 0) op->symbol = ct_symbol_in(r, a);
  else if (!strcmp(key, "predicate")) op->imm = ct_integer_in(r, a, 0, CT_F_TRUE);
  else if (!strcmp(key, "alignment")) op->align = (unsigned)ct_integer_in(r, a, 0, UINT32_MAX);
  else if (!strcmp(key, "fastmath") || !strcmp(key, "fastmathFlags"))
    op->flags |= flags_in(r, a, CT_FAST_MATH);
  else if (!strcmp(key, "overflowFlags")) op->flags |= flags_in(r, a, CT_NSW | CT_NUW);
  else if (!strcmp(key, "noWrapFlags"))
    op->flags |= ct_integer_in(r, a, 0, 7) & 1 ? CT_INBOUNDS : 0;
  else if (!strcmp(key, "volatile_") || (!strcmp(key, "isVolatile") && a->magnitude))
    op->flags |= CT_VOLATILE;
  else if (!strcmp(key, "ordering") && a->magnitude)
    ct_complain(r, a->loc, "atomic accesses are not supported");
  else if (!strcmp(key, "roundingmode")) ct_complain(r, a->loc, "rounding modes are not supported");
  else if (!strcmp(key, "unsignedCmp"))
    ct_complain(r, *op->loc, "unsigned bounds are not supported");
}

static bool import_request(ct_reader *r, ct_request *request, const char *key,
                           const ct_attribute *a) {
  if (!strcmp(key, "mode")) request->mode = (ct_mode)ct_word_in(r, a, ct_mode_words);
  else if (!strcmp(key, "width")) request->width = (unsigned)ct_integer_in(r, a, 1, UINT32_MAX);
  else if (!strcmp(key, "arguments")) request->arguments = ct_text_in(r, a);
  else if (!strcmp(key, "results")) request->results = ct_text_in(r, a);
  else if (!strcmp(key, "leaves_tape")) request->leaves_tape = true;
  else if (!strcmp(key, "unused_results"))
    request->unused_results = (uint64_t)ct_integer_in(r, a, INT64_MIN, INT64_MAX);
  else if (!strcmp(key, "unneeded_arguments"))
    request->unneeded_arguments = (uint64_t)ct_integer_in(r, a, INT64_MIN, INT64_MAX);
  else return false;
  return true;
}

static uintptr_t label_key(ct_reader *r, const ct_attribute *label) {
  return (uintptr_t)ct_integer_in(r, label, 0, INT32_MAX) + 1;
}

static void add_label(ct_importer *im, ct_op *op, const ct_attribute *label) {
  uintptr_t key = label_key(im->r, label);
  if (ct_map_get(&im->labels, key)) ct_complain(im->r, label->loc, "another op has this label");
  ct_map_put(im->r->arena, &im->labels, key, op);
}

static unsigned group_in(ct_reader *r, const ct_attribute *attribute) {
  unsigned group = (unsigned)ct_integer_in(r, attribute, 0, 1 << 24);
  if (group > r->module->group_count) r->module->group_count = group;
  return group;
}

static void import_own(ct_importer *im, ct_op *op, const char *key, const ct_attribute *a) {
  ct_reader *r = im->r;
  int bit = ct_find_word(ct_flag_words, key);
  if (bit >= 0) op->flags |= (unsigned)has_kind(r, a, CT_ATTRIBUTE_UNIT) << bit;
  else if (!strcmp(key, "symbol")) op->symbol = ct_symbol_in(r, a);
  else if (!strcmp(key, "text")) op->text = ct_text_in(r, a);
  else if (!strcmp(key, "imm")) op->imm = ct_integer_in(r, a, INT64_MIN, INT64_MAX);
  else if (!strcmp(key, "align")) op->align = (unsigned)ct_integer_in(r, a, 0, UINT32_MAX);
  else if (!strcmp(key, "group")) op->group = group_in(r, a);
  else if (!strcmp(key, "label")) add_label(im, op, a);
  else if (!strcmp(key, "reverses")) CT_PUSH(r->arena, &im->reversals, (ct_reversal){op, a});
  else ct_complain(r, a->loc, "unknown attribute '%s'", a->key);
}

void ct_import_facts(ct_import *it, ct_op *op) {
  ct_reader *r = it->im->r;
  bool is_ours = !strncmp(it->text->name, "cotan.", 6);
  ct_request *request = NULL;
  if (is_ours && op->code == CT_OP_DERIVATIVE) {
    ct_required(r, it->text, "mode", CT_ATTRIBUTE_STRING);
    op->request = request = CT_NEW(r->module->arena, ct_request);
    *request = (ct_request){.width = 1, .arguments = "", .results = ""};
  }
  CT_EACH(i, it->text->attributes) {
    const ct_attribute *a = it->text->attributes.items[i];
    if (request && import_request(r, request, a->key, a)) continue;
    if (!strncmp(a->key, "cotan.", 6)) import_own(it->im, op, a->key + 6, a);
    else if (is_ours && !strchr(a->key, '.')) import_own(it->im, op, a->key, a);
    else import_inherent(r, op, a);
  }
}

void ct_link_reversals(ct_importer *im) {
  CT_EACH(i, im->reversals) {
    ct_reversal reversal = im->reversals.items[i];
    reversal.op->reverses = ct_map_get(&im->labels, label_key(im->r, reversal.label));
    if (!reversal.op->reverses) ct_complain(im->r, reversal.label->loc, "no op has this label");
  }
}
