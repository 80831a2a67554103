// maps.c: affine maps and sets in text.
#include <string.h>

#include "ir/parse/syntax.h"

enum { MOST_INPUTS = 256 };

// Inputs are the words that a map has declared, or the values that a subscript names.
typedef struct {
  ct_reader *r;
  ct_affine_map *map;
  CT_VEC(const char *) words;
  ct_text_op *op;
  ct_affine_expr expr;
} map_reader;

static void read_sum(map_reader *m);

void ct_add_affine_step(ct_reader *r, ct_affine_expr *expr, ct_affine_kind kind, int64_t number) {
  CT_PUSH(r->arena, &expr->steps, (ct_affine_step){kind, number});
}

void ct_add_affine_result(ct_reader *r, ct_affine_map *map, ct_affine_kind kind, int64_t number) {
  ct_affine_expr expr = {0};
  ct_add_affine_step(r, &expr, kind, number);
  CT_PUSH(r->arena, &map->results, expr);
}

ct_affine_map *ct_identity_map(ct_reader *r, unsigned rank) {
  ct_affine_map *map = CT_NEW(r->arena, ct_affine_map);
  map->inputs = rank;
  for (unsigned i = 0; i < rank; i++) ct_add_affine_result(r, map, CT_AFFINE_INPUT, i);
  return map;
}

int64_t ct_sole_input(const ct_affine_expr *expr) {
  const ct_affine_step *first = expr->steps.items;
  return expr->steps.len == 1 && first->kind == CT_AFFINE_INPUT ? first->number : -1;
}

static void add(map_reader *m, ct_affine_kind kind, int64_t number) {
  ct_add_affine_step(m->r, &m->expr, kind, number);
}

static size_t read_input(map_reader *m) {
  ct_reader *r = m->r;
  if (m->op) {
    bool is_symbol = ct_accept(r, "symbol");
    if (is_symbol) ct_expect(r, "(");
    ct_read_operand(r, m->op);
    if (is_symbol) ct_expect(r, ")");
    return m->map->inputs++;
  }
  ct_loc loc = ct_here(r);
  const char *word = ct_read_word(r);
  CT_EACH(i, m->words) {
    if (!strcmp(m->words.items[i], word)) return i;
  }
  ct_complain(r, loc, "this map has no dimension or symbol '%s'", word);
}

static void read_factor(map_reader *m) {
  ct_reader *r = m->r;
  ct_descend(r);
  if (ct_accept(r, "(")) {
    read_sum(m);
    ct_expect(r, ")");
  } else if (ct_accept(r, "-")) {
    add(m, CT_AFFINE_NUMBER, 0);
    read_factor(m);
    add(m, CT_AFFINE_SUB, 0);
  } else if (ct_sees_number(r)) {
    add(m, CT_AFFINE_NUMBER, ct_read_integer(r));
  } else {
    add(m, CT_AFFINE_INPUT, (int64_t)read_input(m));
  }
  r->depth--;
}

static void read_term(map_reader *m) {
  static const char *const operators[] = {"*", "floordiv", "ceildiv", "mod"};
  read_factor(m);
  for (size_t i = 0; i < CT_COUNT(operators);) {
    if (!ct_accept(m->r, operators[i++])) continue;
    read_factor(m);
    add(m, (ct_affine_kind)(CT_AFFINE_MUL + i - 1), 0);
    i = 0;
  }
}

static void read_sum(map_reader *m) {
  read_term(m);
  for (bool adds; (adds = ct_accept(m->r, "+")) || ct_accept(m->r, "-");) {
    read_term(m);
    add(m, adds ? CT_AFFINE_ADD : CT_AFFINE_SUB, 0);
  }
}

static void read_relation(map_reader *m) {
  bool is_upper = ct_accept(m->r, "<=");
  m->expr.is_equality = !is_upper && ct_accept(m->r, "==");
  if (!is_upper && !m->expr.is_equality) ct_expect(m->r, ">=");
  read_sum(m);
  add(m, CT_AFFINE_SUB, 0);
  if (is_upper) add(m, CT_AFFINE_NUMBER, -1);
  if (is_upper) add(m, CT_AFFINE_MUL, 0);
}

static void declare_inputs(map_reader *m, const char *close) {
  for (size_t n = 0; ct_has_item(m->r, n, close); n++) {
    if (m->words.len == MOST_INPUTS)
      ct_complain(m->r, ct_here(m->r), "a map has at most %d dimensions and symbols", MOST_INPUTS);
    CT_PUSH(m->r->arena, &m->words, ct_read_word(m->r));
  }
}

const ct_affine_map *ct_read_map(ct_reader *r) {
  map_reader m = {.r = r, .map = CT_NEW(r->arena, ct_affine_map)};
  ct_expect(r, "(");
  declare_inputs(&m, ")");
  if (ct_accept(r, "[")) declare_inputs(&m, "]");
  m.map->inputs = m.words.len;
  bool is_set = ct_accept(r, ":");
  if (!is_set) ct_expect(r, "->");
  for (ct_expect(r, "("); ct_has_item(r, m.map->results.len, ")");) {
    m.expr = (ct_affine_expr){0};
    read_sum(&m);
    if (is_set) read_relation(&m);
    CT_PUSH(r->arena, &m.map->results, m.expr);
  }
  return m.map;
}

void ct_read_subscript(ct_reader *r, ct_text_op *op, ct_affine_map *map) {
  map_reader m = {.r = r, .map = map, .op = op};
  read_sum(&m);
  CT_PUSH(r->arena, &map->results, m.expr);
}
