// source.c: values from the command line, for the inputs that they are meant for.
#include "front/source.h"

#include <string.h>

#include "base/suggest.h"
#include "interp/interp.h"

static ct_status match_name(ct_diag *diag, const ct_given *g, const char *const *names,
                            size_t count, const char *what, const ct_given **found) {
  const char *known = "";
  ct_guess guess = {.word = g->name};
  for (size_t i = 0; i < count; i++) {
    if (i < 8)
      known = ct_format(diag->arena, "%s%s'%s'", known, i ? ", " : "; there are ", names[i]);
    ct_consider(&guess, names[i]);
    if (strcmp(names[i], g->name) != 0) continue;
    if (found[i]) return ct_error(diag, NULL, "the %s '%s' is given twice", what, g->name);
    found[i] = g;
    return CT_OK;
  }
  return ct_error(diag, NULL, "there is no %s '%s'%s%s%s", what, g->name, known,
                  count > 8 ? ", ..." : "", ct_suggestion(diag->arena, &guess, ""));
}

const ct_given **ct_match_given(ct_diag *diag, ct_given_vec given, const char *const *names,
                                size_t count, const char *what) {
  const ct_given **found = CT_NEW_ARRAY(diag->arena, const ct_given *, count + 1);
  CT_EACH(i, given) {
    if (given.items[i].name && match_name(diag, &given.items[i], names, count, what, found))
      return NULL;
  }
  size_t next = 0;
  CT_EACH(i, given) {
    if (given.items[i].name) continue;
    while (found[next]) next++;
    if (next == count) {
      ct_report(diag, true, NULL, "expected %zu %s%s, got %zu", count, what, count == 1 ? "" : "s",
                given.len);
      return NULL;
    }
    found[next] = &given.items[i];
  }
  return found;
}

static char kind_of(const ct_type *element, bool is_unsigned) {
  if (element->kind == CT_FLOAT) return element == &ct_bf16 ? 'V' : 'f';
  if (element == &ct_i1) return 'b';
  return is_unsigned ? 'u' : 'i';
}

// The interpreter's reader takes both the signed and the unsigned range.
static bool is_in_range(const ct_dense *a, const char *text, ct_datum datum) {
  bool is_negative = *text == '-' && datum.bits;
  if (a->kind == 'i') return is_negative == (datum.bits >> ((8 * a->size) - 1));
  return !is_negative || !strchr("ub", a->kind);
}

bool ct_given_dense(ct_arena *arena, const ct_given *given, const ct_type *element,
                    bool is_unsigned, ct_dense *out) {
  *out = given->array;
  if (out->data) return true;
  size_t count = 1;
  for (const char *c = given->text; *c; c++) count += *c == ',';
  *out = (ct_dense){kind_of(element, is_unsigned),
                    element->size,
                    count > 1,
                    {(int64_t)count},
                    ct_alloc(arena, count, element->size)};
  const char *at = given->text;
  for (size_t i = 0; i < count; i++, at += strcspn(at, ",") + 1) {
    const char *text = ct_copy_text(arena, at, strcspn(at, ","));
    ct_datum datum;
    if (!ct_read_datum(element, text, &datum) || !is_in_range(out, text, datum)) return false;
    memcpy((char *)out->data + (i * out->size), &datum.bits, out->size);
  }
  return true;
}
