// sure.c: which values reach an output whichever way the branches go.
// The adjoint of any other value may be zero because nothing used it, while the value itself is not
// finite. Products with such an adjoint need a guard. Those of a blocked matrix product go without:
// there the guards would be most of the code.
#include "analysis/loops.h"
#include "analysis/regions.h"

enum { FEWEST_BLOCKED_SUMS = 8 };

typedef struct {
  const ct_memory *m;
  bool *values, *regions, *doubtful;
  const ct_op *user;
  bool changed;
} finder;

static bool *flag_of(const finder *f, const ct_value *v) {
  return &f->values[v->id - f->m->first_id];
}

static void set(finder *f, bool *flag) {
  f->changed |= !*flag;
  *flag = true;
}

static void use(finder *f, const ct_value *v, const ct_block *where) {
  if (ct_is_active(f->m, v) && !*flag_of(f, v) && !ct_is_conditional(where, ct_block_of(v)))
    set(f, flag_of(f, v));
}

static void visit_move(void *context, ct_value *from, ct_value *to) {
  finder *f = context;
  const ct_op *op = f->user;
  if (!*flag_of(f, to) || op->code == CT_OP_SELECT) return;
  // What a while loop would hand to an iteration that never comes is dropped too.
  if (op->code == CT_OP_WHILE && !to->op && from != *ct_carried_init(op, to->index)) return;
  const ct_block *home = ct_block_of(from);
  if (ct_is_inside(op, from) || home->func != op->block->func) use(f, from, home);
  else use(f, from, op->code == CT_OP_IF ? op->regions[0] : op->block);
}

static bool chooses(const ct_op *op, size_t operand) {
  return op->code == CT_OP_MINNUMF || op->code == CT_OP_MAXNUMF ||
         (op->code == CT_OP_SCALE && operand);
}

static void visit_access(finder *f, const ct_op *op) {
  const ct_value *to = ct_written_address(op), *from = ct_read_address(op);
  const ct_region *target = to ? ct_region_of(f->m, to) : NULL;
  const ct_region *source = from ? ct_region_of(f->m, from) : NULL;
  bool is_sure = op->code == CT_OP_LOAD
                     ? *flag_of(f, ct_result(op))
                     : target && (f->regions[target->index] || (target->facts & CT_GIVEN_SHADOW));
  if (!is_sure) return;
  if (ct_ops[op->code].form == CT_FORM_STORE) use(f, ct_operand(op, 0), op->block);
  if (source && !f->regions[source->index] && !f->doubtful[source->index] &&
      !ct_is_conditional(op->block, NULL))
    set(f, &f->regions[source->index]);
}

static void visit_block(finder *f, const ct_block *block) {
  if (ct_is_dead_end(block)) return;
  CT_EACH_OP_BACKWARD(op, block) {
    f->user = op;
    ct_each_move(op, visit_move, f);
    CT_EACH_BLOCK(inner, op) visit_block(f, inner);
    if (ct_read_address(op) || ct_written_address(op)) visit_access(f, op);
    if (op->results.len != 1 || !*flag_of(f, ct_result(op))) continue;
    CT_EACH(i, op->operands) {
      if (ct_flows_to_result(op, i) && !chooses(op, i)) use(f, ct_operand(op, i), op->block);
    }
  }
}

static void spread(finder *f) {
  const ct_memory *m = f->m;
  f->values = CT_NEW_ARRAY(m->arena, bool, m->id_count);
  f->regions = CT_NEW_ARRAY(m->arena, bool, m->regions.len);
  const ct_op *end = m->funcs.items[0]->body->last;
  CT_EACH(i, end->operands) *flag_of(f, ct_operand(end, i)) = true;
  do {
    f->changed = false;
    CT_EACH(i, m->funcs) visit_block(f, m->funcs.items[i]->body);
  } while (f->changed);
}

static void doubt(finder *f, const ct_value *v) {
  const ct_region *source = ct_is(v, CT_OP_LOAD) ? ct_region_of(f->m, ct_operand(v->op, 0)) : NULL;
  if (source && f->regions[source->index]) set(f, &f->doubtful[source->index]);
}

// That one element reaches an output says nothing of another, which a branch may test and drop.
static bool find_doubtful_regions(finder *f) {
  CT_EACH(i, f->m->funcs) {
    CT_EACH_LIVE(op, f->m->funcs.items[i]->body) {
      for (size_t k = 0; op->code == CT_OP_CMPF && k < 2; k++) doubt(f, ct_operand(op, k));
      if (op->code == CT_OP_LOAD && ct_is_active(f->m, ct_result(op)) &&
          !*flag_of(f, ct_result(op)))
        doubt(f, ct_result(op));
    }
  }
  return f->changed;
}

static bool multiplies_loads(const ct_value *v) {
  return (ct_is(v, CT_OP_MULF) || ct_is(v, CT_OP_FMA) || ct_is(v, CT_OP_FMULADD)) &&
         ct_is(ct_operand(v->op, 0), CT_OP_LOAD) && ct_is(ct_operand(v->op, 1), CT_OP_LOAD);
}

// Whether the loop's value `i` only gains products of loads. If so, they are added to the list.
static bool find_terms(const finder *f, const ct_op *loop, size_t i, ct_value_vec *terms) {
  size_t before = terms->len;
  ct_value *sum = *ct_yielded(loop->regions[0], i);
  while (sum->op && ct_is_inside(loop, sum) && sum->op->operands.len >= 2) {
    bool adds = ct_is(sum, CT_OP_ADDF);
    size_t rest = adds ? multiplies_loads(ct_operand(sum->op, 0)) : 2;
    ct_value *term = adds ? ct_operand(sum->op, 1 - rest) : sum;
    if (!multiplies_loads(term) || rest >= sum->op->operands.len) break;
    CT_PUSH(f->m->arena, terms, term);
    sum = ct_operand(sum->op, rest);
  }
  if (sum != ct_carried_arg(loop, i)) terms->len = before;
  return terms->len > before;
}

static void exempt_blocked_products(const finder *f, const ct_op *loop) {
  ct_value_vec terms = {0};
  size_t sums = 0;
  CT_EACH(i, loop->results) sums += find_terms(f, loop, i, &terms);
  for (size_t i = 0; sums >= FEWEST_BLOCKED_SUMS && i < terms.len; i++)
    *flag_of(f, terms.items[i]) = true;
}

bool *ct_find_sure_values(const ct_memory *m) {
  finder f = {.m = m, .doubtful = CT_NEW_ARRAY(m->arena, bool, m->regions.len)};
  do spread(&f);
  while (find_doubtful_regions(&f));
  CT_EACH(i, m->funcs) {
    CT_EACH_LIVE(op, m->funcs.items[i]->body) {
      if (ct_is_loop(op) && !ct_is_dead_end(op->regions[0])) exempt_blocked_products(&f, op);
    }
  }
  return f.values;
}
