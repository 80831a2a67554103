// extents.c: the values of --arg.
//
//   NAME:DIRECTION[:TYPE][EXTENT,...]...     as in  x:in[n,3]  y:out:f32[n*(n+1)/2]  s:inout
//
// An extent that is linear in one parameter stays a rule on that. Any other becomes a new symbol.
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/suggest.h"
#include "base/text.h"
#include "front/llvm/entry.h"

enum { LONGEST_SPEC = 1000 };

typedef struct {
  ct_source_entry *e;
  ct_arena *arena;
  ct_texts flags;
  const char *spec, *at;
  bool makes_sizes;  // a name that means nothing yet is a new size
} reader;

#define FAULT(r, format, ...) \
  ct_error((r)->e->module->diag, NULL, "--arg '%s': " format, (r)->spec, __VA_ARGS__)

static bool take(reader *r, char c) {
  r->at += strspn(r->at, " \t");
  if (*r->at != c) return false;
  r->at += c != 0;
  return true;
}

static ct_status expected(const reader *r, const char *what) {
  return FAULT(r, "expected %s at '%s'; the form is NAME:in[n], NAME:out[n,3] or NAME:inout", what,
               r->at);
}

static const char *take_word(reader *r) {
  const char *start = r->at += strspn(r->at, " \t");
  while (isalnum((unsigned char)*r->at) || *r->at == '_' || *r->at == '.' || *r->at & 0x80) r->at++;
  return ct_copy_text(r->arena, start, (size_t)(r->at - start));
}

static bool read_number(const char *text, int64_t *out) {
  char *end = NULL;
  errno = 0;
  *out = strtoll(text, &end, 0);
  return end != text && !*end && !errno;
}

static ct_parameter *find_parameter(const reader *r, const char *name) {
  CT_EACH(i, r->e->parameters) {
    if (!strcmp(r->e->parameters.items[i].name, name)) return &r->e->parameters.items[i];
  }
  CT_EACH(i, r->e->parameters) {
    if (!strcmp(ct_format(r->arena, "arg%zu", i), name)) return &r->e->parameters.items[i];
  }
  return NULL;
}

static ct_status read_name(reader *r, const char *word, ct_size_rule *out) {
  ct_parameter *p = find_parameter(r, word);
  if (p && !p->is_pointer && p->type->kind == CT_INT) {
    if (!p->symbol) p->symbol = CT_NEW(r->arena, ct_size_symbol);
    *p->symbol = (ct_size_symbol){.name = p->name, .most = INT64_MAX};
    *out = (ct_size_rule){p->symbol, 1, 0};
    return CT_OK;
  }
  const char *defined = ct_format(r->arena, "-D%s=", word);
  for (size_t i = p ? 0 : r->flags.len; i-- > 0;)
    if (ct_has_prefix(r->flags.items[i], defined) &&
        read_number(r->flags.items[i] + strlen(defined), &out->offset))
      return CT_OK;
  size_t own = 0;
  while (own < r->e->own_sizes.len && strcmp(r->e->own_sizes.items[own]->name, word) != 0) own++;
  if (!p && own == r->e->own_sizes.len && r->makes_sizes) {
    CT_PUSH(r->arena, &r->e->own_sizes, CT_NEW(r->arena, ct_size_symbol));
    *r->e->own_sizes.items[own] = (ct_size_symbol){.name = word, .most = INT64_MAX};
  }
  if (own < r->e->own_sizes.len)
    return *out = (ct_size_rule){r->e->own_sizes.items[own], 1, 0}, CT_OK;
  return FAULT(r, "'%s' is neither an integer parameter of '%s' nor a number given with -D", word,
               r->e->display);
}

static ct_status read_sum(reader *r, ct_size_rule *out);

static ct_status read_factor(reader *r, ct_size_rule *out) {
  *out = (ct_size_rule){0};
  if (take(r, '(')) {
    CT_TRY(read_sum(r, out));
    return take(r, ')') ? CT_OK : expected(r, "')'");
  }
  const char *word = take_word(r);
  if (!*word) return expected(r, "a size");
  return read_number(word, &out->offset) ? CT_OK : read_name(r, word, out);
}

// False if the outcome is not linear in one symbol, or overflows.
static bool fold(char operation, ct_size_rule x, ct_size_rule y, ct_size_rule *out) {
  *out = (ct_size_rule){x.symbol ? x.symbol : y.symbol, 0, 0};
  if (operation == '+' || operation == '-') {
    if (x.symbol && y.symbol && x.symbol != y.symbol) return false;
    if (operation == '+')
      return !__builtin_add_overflow(x.scale, y.scale, &out->scale) &&
             !__builtin_add_overflow(x.offset, y.offset, &out->offset);
    return !__builtin_sub_overflow(x.scale, y.scale, &out->scale) &&
           !__builtin_sub_overflow(x.offset, y.offset, &out->offset);
  }
  if (operation == '/') {
    if (!out->symbol && y.offset > 0) out->offset = x.offset / y.offset;
    return !out->symbol && y.offset > 0;
  }
  if (x.symbol && y.symbol) return false;
  return !__builtin_mul_overflow(x.symbol ? x.scale : y.scale, x.symbol ? y.offset : x.offset,
                                 &out->scale) &&
         !__builtin_mul_overflow(x.offset, y.offset, &out->offset);
}

static ct_status read_chain(reader *r, const char *operations,
                            ct_status (*read_part)(reader *, ct_size_rule *), ct_size_rule *out) {
  const char *start = r->at + strspn(r->at, " \t");
  CT_TRY(read_part(r, out));
  while (take(r, operations[0]) || take(r, operations[1])) {
    char operation = r->at[-1];
    ct_size_rule left = *out, right;
    CT_TRY(read_part(r, &right));
    if (fold(operation, left, right, out)) {
      if (!out->scale) out->symbol = NULL;
      continue;
    }
    ct_size_symbol *s = CT_NEW(r->arena, ct_size_symbol);
    const char *text = ct_format(r->arena, "(%.*s)", (int)(r->at - start), start);
    *s = (ct_size_symbol){text, INT64_MIN, INT64_MAX, operation, left, right};
    *out = (ct_size_rule){s, 1, 0};
  }
  return CT_OK;
}

static ct_status read_product(reader *r, ct_size_rule *out) {
  return read_chain(r, "*/", read_factor, out);
}
static ct_status read_sum(reader *r, ct_size_rule *out) {
  return read_chain(r, "+-", read_product, out);
}

static ct_status read_shape(reader *r, ct_parameter *p) {
  while (take(r, '[')) {
    do {
      if (p->rank == CT_MAX_RANK) return FAULT(r, "a tensor has at most %d axes", CT_MAX_RANK);
      ct_size_rule *size = &p->sizes[p->rank++];
      CT_TRY(read_sum(r, size));
      if (!size->symbol && size->offset < 0) return FAULT(r, "%s", "an extent is negative");
    } while (take(r, ','));
    if (!take(r, ']')) return expected(r, "']'");
  }
  return take(r, 0) ? CT_OK : expected(r, "'['");
}

static ct_status read_type(reader *r, ct_parameter *p) {
  static const ct_type *const types[] = {&ct_f16, &ct_bf16, &ct_f32, &ct_f64,
                                         &ct_i8,  &ct_i16,  &ct_i32, &ct_i64};
  const char *word = take_word(r);
  const ct_type *type = strcmp(word, "bool") ? NULL : &ct_i1;
  p->is_unsigned = *word == 'u';
  for (size_t i = 0; i < CT_COUNT(types); i++)
    if (!strcmp(types[i]->text, p->is_unsigned ? ct_format(r->arena, "i%s", word + 1) : word))
      type = types[i];
  if (!type) return FAULT(r, "'%s' is not a type such as f64, f32, i32, u8 or bool", word);
  if (p->type && p->type != type)
    return FAULT(r, "the code takes '%s' to hold %s", p->name, p->type->text);
  p->type = type;
  return CT_OK;
}

static const char *suggest_pointer(const reader *r, const char *name) {
  ct_guess guess = {.word = name};
  CT_EACH(i, r->e->parameters) {
    if (r->e->parameters.items[i].is_pointer) ct_consider(&guess, r->e->parameters.items[i].name);
  }
  return ct_suggestion(r->arena, &guess, "");
}

static ct_status read_spec(reader *r) {
  if (strlen(r->spec) > LONGEST_SPEC)
    return FAULT(r, "it has more than %d characters", LONGEST_SPEC);
  const char *name = take_word(r);
  if (!take(r, ':')) return expected(r, "':'");
  ct_parameter *p = find_parameter(r, name);
  int64_t position = 0;
  if (!p && read_number(name, &position) && (size_t)position < r->e->parameters.len)
    p = &r->e->parameters.items[position];
  if (p && p->is_reference && !p->symbol) p->is_pointer = true;
  if (!p || !p->is_pointer)
    return FAULT(r, "'%s' has no pointer parameter '%s'%s", r->e->display, name,
                 suggest_pointer(r, name));
  if (p->is_read || p->is_written) return FAULT(r, "'%s' is described twice", p->name);
  const char *direction = take_word(r);
  p->is_read = !strcmp(direction, "in") || !strcmp(direction, "inout");
  p->is_written = !strcmp(direction, "out") || !strcmp(direction, "inout");
  if (!p->is_read && !p->is_written)
    return FAULT(r, "the direction must be in, out or inout, not '%s'", direction);
  if (take(r, ':')) CT_TRY(read_type(r, p));
  if (!p->type)
    return FAULT(r, "cannot tell what numbers '%s' points to; say so, as in '%s:%s:f64[n]'",
                 p->name, name, direction);
  r->makes_sizes = p->assumed_rank && p->is_read;
  CT_TRY(read_shape(r, p));
  if ((!p->assumed_rank && !p->is_reference) || p->rank == p->assumed_rank) return CT_OK;
  return FAULT(r, "'%s' is declared with %u dimensions", p->name, p->assumed_rank);
}

bool ct_find_own_size(const ct_source_entry *e, const ct_size_symbol *size, size_t *parameter,
                      unsigned *axis) {
  for (*parameter = 0; *parameter < e->parameters.len; ++*parameter) {
    const ct_parameter *p = &e->parameters.items[*parameter];
    for (*axis = 0; p->is_read && *axis < p->rank; ++*axis) {
      ct_size_rule rule = p->sizes[*axis];
      if (rule.symbol == size && rule.scale == 1 && !rule.offset) return true;
    }
  }
  return false;
}

ct_status ct_read_extents(ct_source_entry *e, ct_texts specs, ct_texts flags) {
  CT_EACH(i, specs)
    CT_TRY(read_spec(&(reader){e, e->module->arena, flags, specs.items[i], specs.items[i], false}));
  CT_EACH(i, e->own_sizes) {
    if (!ct_find_own_size(e, e->own_sizes.items[i], &(size_t){0}, &(unsigned){0}))
      return ct_error(e->module->diag, NULL, "--arg: '%s' must be the whole extent of some input",
                      e->own_sizes.items[i]->name);
  }
  CT_EACH(i, e->parameters) {
    const ct_parameter *p = &e->parameters.items[i];
    if (p->is_pointer && !p->is_read && !p->is_written)
      return ct_error(
          e->module->diag, e->loc,
          "'%s' takes the pointer '%s'; give its direction and extents, as in --arg '%s:%s[n]'",
          e->display, p->name, p->name, p->is_const ? "in" : "out");
  }
  return CT_OK;
}
