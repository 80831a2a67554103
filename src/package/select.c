// select.c: which inputs and weights a derivative is taken by.
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/suggest.h"
#include "package/package.h"

typedef struct {
  ct_diag *diag;
  const char *option;
  const cotan_port *ports;
  size_t count;
  ct_positions *chosen;
} selection;

static void add(selection *s, size_t port) {
  CT_EACH(i, *s->chosen) {
    if (s->chosen->items[i] == port) return;
  }
  CT_PUSH(s->diag->arena, s->chosen, port);
}

static bool matches(const cotan_port *port, const char *glob) {
  if (!strcmp(glob, "parameters")) return port->role == COTAN_PARAMETER;
  for (const char *const *alias = port->aliases; *alias; alias++)
    if (!fnmatch(glob, *alias, 0)) return true;
  return !fnmatch(glob, port->name, 0);
}

// A name comes before a position, which counts the inputs that are not weights, from 0.
static bool find_one(const selection *s, const char *word, size_t *port) {
  for (*port = 0; *port < s->count; ++*port)
    if (cotan_is_named(&s->ports[*port], word)) return true;
  if (!*word || word[strspn(word, "0123456789")]) return false;
  unsigned long position = strtoul(word, NULL, 10);
  for (*port = 0; *port < s->count; ++*port)
    if (s->ports[*port].role == COTAN_INPUT && !position--) return true;
  return false;
}

static const char *candidates(const selection *s) {
  enum { MOST = 8 };
  const char *text = "";
  size_t count = 0;
  for (size_t i = 0; i < s->count; i++)
    if (ct_is_real(s->ports[i].dtype) && count++ < MOST)
      text = ct_format(s->diag->arena, "%s%s'%s'", text, *text ? ", " : "", s->ports[i].name);
  if (!count) return "there is none";
  return ct_format(s->diag->arena, "there are %s%s", text, count > MOST ? ", ..." : "");
}

static ct_status select_word(selection *s, const char *word) {
  size_t port = 0, count = 0;
  if (find_one(s, word, &port)) {
    char type[COTAN_TEXT];
    if (ct_is_real(s->ports[port].dtype)) return add(s, port), CT_OK;
    return ct_error(s->diag, NULL, "--%s: '%s' holds %s, which has no derivative", s->option,
                    s->ports[port].name, cotan_type_text(s->ports[port].dtype, type));
  }
  for (size_t i = 0; i < s->count; i++)
    if (ct_is_real(s->ports[i].dtype) && matches(&s->ports[i], word)) add(s, i), count++;
  if (count) return CT_OK;
  ct_guess guess = {.word = word};
  ct_consider(&guess, "parameters");
  for (size_t i = 0; i < s->count; i++)
    if (ct_is_real(s->ports[i].dtype)) ct_consider(&guess, s->ports[i].name);
  return ct_error(s->diag, NULL, "--%s: '%s' names no floating-point input or weight; %s%s",
                  s->option, word, candidates(s), ct_suggestion(s->diag->arena, &guess, ""));
}

ct_status ct_select_ports(ct_diag *diag, ct_function_kind kind, const cotan_port *ports,
                          size_t count, const char *list, ct_positions *chosen) {
  selection s = {diag, ct_function_names[kind], ports, count, chosen};
  size_t port = 0;
  if (find_one(&s, list, &port)) return select_word(&s, list);  // a name may have commas
  for (const char *word = list;; word += strcspn(word, ",") + 1) {
    CT_TRY(select_word(&s, ct_copy_text(diag->arena, word, strcspn(word, ","))));
    if (!strchr(word, ',')) return CT_OK;
  }
}
