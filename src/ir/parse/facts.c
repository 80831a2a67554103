// facts.c: the attributes of an op as its fields.
// Attributes that only other tools would read are dropped; an unknown one of ours is an error.
#include <string.h>

#include "ir/parse/import.h"
#include "ir/words.h"

static unsigned flags_in(ct_reader *r, const ct_attribute *list, unsigned allowed) {
  unsigned flags = 0;
  ct_expect_kind(r, list, CT_ATTRIBUTE_LIST);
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
  if (!strcmp(key, "stage") || !strcmp(key, "order")) return;  // body.c places whole ops
  int bit = ct_find_word(ct_flag_words, key);
  if (bit >= 0) ct_expect_kind(r, a, CT_ATTRIBUTE_UNIT);
  if (bit >= 0) op->flags |= 1U << bit;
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
  ct_reader *r = it->r;
  bool is_ours = !strncmp(it->text->name, "cotan.", 6);
  ct_request *request = NULL;
  if (is_ours && op->code == CT_OP_DERIVATIVE) {
    ct_required(it, "mode", CT_ATTRIBUTE_STRING);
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
