// fields.c: what the shapes of addresses tell about the streams of a team, where their bounds do
// not. The fields of an array of structs interleave, so their ranges always meet, and their bytes
// never.
#include "analysis/loops.h"
#include "analysis/memory.h"
#include "cpu/teams.h"

enum { DEEPEST = 8, LARGEST_FACTOR = 1 << 20 };

static bool uses_any(const ct_op *op, const ct_map *values) {
  CT_EACH(i, op->operands) {
    if (ct_map_get(values, (uintptr_t)ct_operand(op, i))) return true;
  }
  return false;
}

static void add_all(ct_arena *arena, ct_map *found, ct_value_vec values) {
  CT_EACH(i, values) ct_map_put(arena, found, (uintptr_t)values.items[i], found);
}

static void find_personal(ct_arena *arena, ct_map *found, const ct_block *block) {
  CT_EACH_OP(op, block) {
    bool is_personal = uses_any(op, found);
    CT_EACH_BLOCK(inner, op) {
      if (is_personal) add_all(arena, found, inner->args);
      find_personal(arena, found, inner);
      is_personal |= uses_any(inner->last, found);
    }
    if (is_personal) add_all(arena, found, op->results);
  }
}

ct_map ct_personal_values(ct_arena *arena, const ct_func *work) {
  ct_map found = {0};
  ct_map_put(arena, &found, (uintptr_t)work->body->args.items[1], work->body);
  find_personal(arena, &found, work->body);
  return found;
}

static bool is_small(const ct_value *v, int64_t *n) {
  return ct_int_value(v, n) && *n > -LARGEST_FACTOR && *n < LARGEST_FACTOR;
}

static ct_span span_of_index(const ct_value *v, int depth) {
  int64_t n;
  if (is_small(v, &n)) return ct_span_at(n);
  bool is_known = ct_is(v, CT_OP_ADDI) || ct_is(v, CT_OP_MULI) || ct_is(v, CT_OP_SHLI);
  if (!depth || !is_known || v->type != &ct_i64) return ct_span_any();
  ct_span first = span_of_index(ct_operand(v->op, 0), depth - 1);
  if (ct_is(v, CT_OP_ADDI))
    return ct_span_add(first, span_of_index(ct_operand(v->op, 1), depth - 1));
  if (!is_small(ct_operand(v->op, 1), &n)) return ct_span_any();
  if (ct_is(v, CT_OP_MULI)) return ct_span_scale(first, n);
  return n >= 0 && n < DEEPEST ? ct_span_scale(first, (int64_t)1 << n) : ct_span_any();
}

// From its base. An empty span stands for an access of no fixed size.
static ct_span span_of_access(const ct_op *op, int64_t *size) {
  ct_form form = ct_ops[op->code].form;
  if (form != CT_FORM_LOAD && form != CT_FORM_STORE) return (ct_span){0};
  *size = ct_accessed_type(op)->size;
  ct_span at = ct_span_at(0);
  for (const ct_value *p = ct_accessed_address(op, form == CT_FORM_STORE); ct_is(p, CT_OP_OFFSET);
       p = ct_operand(p->op, 0))
    at = ct_span_add(at, ct_span_scale(span_of_index(ct_operand(p->op, 1), DEEPEST), p->op->imm));
  return at;
}

bool ct_streams_interleave(const ct_team_stream *a, const ct_team_stream *b,
                           const ct_map *personal) {
  if (a->base != b->base || ct_map_get(personal, (uintptr_t)a->base)) return false;
  const ct_op *home = ct_block_of(a->base)->parent;
  if (home && (ct_is_loop(home) || ct_is_in_loop(home))) return false;
  CT_EACH(i, a->accesses) {
    int64_t a_size = 0, b_size = 0;
    ct_span first = span_of_access(a->accesses.items[i], &a_size);
    CT_EACH(k, b->accesses) {
      ct_span second = span_of_access(b->accesses.items[k], &b_size);
      if (!first.inhabited || !second.inhabited || ct_span_meets(first, a_size, second, b_size))
        return false;
    }
  }
  return true;
}
