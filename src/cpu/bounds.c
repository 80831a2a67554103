// bounds.c: code that bounds the addresses of a member's accesses, without running its loops.
//
// One walk over the work function gives each integer and pointer an exact copy if it is the same
// all through, or else an interval if one can be had. Intervals are computed in 128 bits, and one
// that does not fit its type becomes all of that type. A branch or a loop whose condition is exact
// becomes a guard. Only under such guards may a load be copied, since it must be one that will run.
#include "analysis/memory.h"
#include "cpu/teams.h"

typedef struct {
  ct_value *low, *high;  // null if there is no bound
} interval;

typedef struct {
  ct_arena *arena;
  const ct_team_writes *writes;
  const ct_type *wide;
  ct_builder b;
  bool is_sure, has_checked;  // the code at hand runs if its guards pass, and if no check fails
  ct_mapping exact;
  ct_map intervals, visited;
  ct_map stream_of[2];  // by op, for its read and its write: one more than the index
  ct_map taped;         // by group: the interval of what a tape holds, in memory
  ct_map stores;        // by group: the one store, or the walker if there are more
  ct_map unbounded;
} walker;

static ct_value *exact(const walker *w, ct_value *v) {
  return ct_map_get(&w->exact.map, (uintptr_t)v);
}
static ct_value *number(walker *w, int64_t n) { return ct_consti(&w->b, w->wide, n); }
static ct_value *apply(walker *w, ct_opcode code, ct_value *x, ct_value *y) {
  return ct_binary(&w->b, code, x, y);
}

static void visit(walker *w, ct_op *op);

static interval interval_of(walker *w, ct_value *v) {
  if (v->op && ct_ops[v->op->code].form <= CT_FORM_OFFSET) visit(w, v->op);
  const interval *known = ct_map_get(&w->intervals, (uintptr_t)v);
  if (known) return *known;
  ct_value *copy = exact(w, v);
  if (!copy || v->type->bits > 64) return (interval){0};
  if (copy->type == &ct_ptr) copy = ct_reinterpret(&w->b, copy, &ct_i64);
  copy = ct_resize(&w->b, copy, w->wide, true);
  return (interval){copy, copy};
}

static interval choose(walker *w, ct_value *test, interval x, interval y) {
  ct_value *low = ct_select(&w->b, test, x.low, y.low);
  return (interval){low, ct_select(&w->b, test, x.high, y.high)};
}

static interval all_of(walker *w, unsigned bits) {
  ct_value *low = number(w, -(int64_t)ct_mask(bits - 1) - 1);
  return (interval){low, number(w, (int64_t)ct_mask(bits - 1))};
}

static interval fitted(walker *w, const ct_type *type, interval x) {
  if (!x.low || type->bits > 64) return (interval){0};
  interval all = all_of(w, type->bits);
  ct_value *above = ct_compare(&w->b, CT_SGE, x.low, all.low);
  ct_value *below = ct_compare(&w->b, CT_SLE, x.high, all.high);
  ct_value *fits = apply(w, CT_OP_ANDI, above, below);
  return choose(w, apply(w, CT_OP_ANDI, fits, ct_compare(&w->b, CT_SLE, x.low, x.high)), x, all);
}

static void define(walker *w, const ct_value *v, interval x) {
  if (!x.low) return;
  interval *kept = CT_NEW(w->arena, interval);
  *kept = x;
  ct_map_put(w->arena, &w->intervals, (uintptr_t)v, kept);
}

static interval combine(walker *w, ct_opcode for_low, ct_opcode for_high, interval x, interval y) {
  if (!x.low || !y.low) return (interval){0};
  ct_value *low = apply(w, for_low, x.low, y.low);
  return (interval){low, apply(w, for_high, x.high, y.high)};
}

static interval hull(walker *w, interval x, interval y) {
  return combine(w, CT_OP_MINSI, CT_OP_MAXSI, x, y);
}
static interval sum(walker *w, interval x, interval y) {
  return combine(w, CT_OP_ADDI, CT_OP_ADDI, x, y);
}
static interval point(ct_value *x) { return (interval){x, x}; }

static interval product(walker *w, interval x, interval y) {
  if (!x.low || !y.low) return (interval){0};
  interval found = point(apply(w, CT_OP_MULI, x.low, y.low));
  for (int corner = 1; corner < 4; corner++) {
    ct_value *a = corner & 1 ? x.high : x.low, *b = corner & 2 ? y.high : y.low;
    found = hull(w, found, point(apply(w, CT_OP_MULI, a, b)));
  }
  return found;
}

// `found` where neither is negative, which makes signed and unsigned ops alike.
static interval if_natural(walker *w, const ct_op *op, interval x, interval y, interval found) {
  ct_value *least = apply(w, CT_OP_MINSI, x.low, y.low);
  ct_value *is_natural = ct_compare(&w->b, CT_SGE, least, number(w, 0));
  return choose(w, is_natural, found, all_of(w, ct_result(op)->type->bits));
}

static ct_value *quotient(walker *w, ct_value *x, ct_value *y) {
  ct_value *divisor = ct_binary_imm(&w->b, CT_OP_MAXSI, ct_resize(&w->b, y, &ct_i64, true), 1);
  ct_value *narrow = apply(w, CT_OP_DIVSI, ct_resize(&w->b, x, &ct_i64, true), divisor);
  return ct_resize(&w->b, narrow, w->wide, true);
}

static interval bound_natural(walker *w, const ct_op *op, interval x, interval y) {
  ct_value *zero = number(w, 0);
  switch (op->code) {
    case CT_OP_DIVSI:
    case CT_OP_DIVUI: {
      ct_value *low = quotient(w, x.low, y.high);
      return (interval){low, quotient(w, x.high, y.low)};
    }
    case CT_OP_REMSI:
    case CT_OP_REMUI: return (interval){zero, apply(w, CT_OP_SUBI, y.high, number(w, 1))};
    case CT_OP_MINUI: return combine(w, CT_OP_MINSI, CT_OP_MINSI, x, y);
    case CT_OP_MAXUI: return combine(w, CT_OP_MAXSI, CT_OP_MAXSI, x, y);
    case CT_OP_ANDI: return (interval){zero, apply(w, CT_OP_MINSI, x.high, y.high)};
    case CT_OP_ORI:
    case CT_OP_XORI: return (interval){zero, apply(w, CT_OP_ADDI, x.high, y.high)};
    case CT_OP_EXTUI: return x;
    default: return (interval){0};
  }
}

// A reverse loop's index, as one less than the count minus its own, has the bounds of its own.
static bool is_turned_index(const ct_op *op) {
  const ct_value *top = ct_operand(op, 0), *index = ct_operand(op, 1);
  const ct_op *loop = index->op || index->index ? NULL : index->owner->parent;
  if (!loop || loop->code != CT_OP_FOR || !top->op || top->op->operands.len != 2) return false;
  return ct_operand(top->op, 0) == ct_operand(loop, 1) &&
         (ct_is(top, CT_OP_SUBI) || ct_is(top, CT_OP_ADDI)) &&
         ct_is_int(ct_operand(top->op, 1), ct_is(top, CT_OP_SUBI) ? 1 : -1);
}

static interval bound_shift(walker *w, const ct_op *op, interval x) {
  int64_t by;
  if (!ct_int_value(ct_operand(op, 1), &by) || by < 0 || by > 62) return (interval){0};
  if (op->code == CT_OP_SHLI) return product(w, x, point(number(w, (int64_t)1 << by)));
  interval shifted = combine(w, CT_OP_SHRSI, CT_OP_SHRSI, x, point(number(w, by)));
  return op->code == CT_OP_SHRSI ? shifted : if_natural(w, op, x, x, shifted);
}

static interval bound_op(walker *w, const ct_op *op) {
  bool is_select = op->code == CT_OP_SELECT;
  interval x = interval_of(w, ct_operand(op, is_select));
  interval y = interval_of(w, ct_operand(op, op->operands.len - 1));
  if (op->code == CT_OP_EXTUI && ct_operand(op, 0)->type == &ct_i1)
    return (interval){number(w, 0), number(w, 1)};
  if (!x.low || !y.low) return (interval){0};
  ct_value *test = is_select ? exact(w, ct_operand(op, 0)) : NULL;
  switch (op->code) {
    case CT_OP_ADDI: return sum(w, x, y);
    case CT_OP_SUBI:
      if (is_turned_index(op)) return y;
      return combine(w, CT_OP_SUBI, CT_OP_SUBI, x, (interval){y.high, y.low});
    case CT_OP_MULI: return product(w, x, y);
    case CT_OP_OFFSET: return sum(w, x, product(w, y, point(number(w, op->imm))));
    case CT_OP_MINSI:
    case CT_OP_MAXSI: return combine(w, op->code, op->code, x, y);
    case CT_OP_SELECT: return test ? choose(w, test, x, y) : hull(w, x, y);
    case CT_OP_SHLI:
    case CT_OP_SHRSI:
    case CT_OP_SHRUI: return bound_shift(w, op, x);
    case CT_OP_EXTSI:
    case CT_OP_TRUNCI:
    case CT_OP_PTRTOINT: return x;
    default: break;
  }
  interval found = bound_natural(w, op, x, y);
  return found.low ? if_natural(w, op, x, y, found) : found;
}

static bool is_unwritten(const walker *w, const ct_op *load) {
  if (!load->group || w->writes->all || (load->flags & CT_VOLATILE)) return false;
  return !ct_map_get(&w->writes->others, load->group) &&
         (ct_result(load)->type == &ct_ptr || !ct_map_get(&w->writes->floats, load->group));
}

static bool copy_exactly(walker *w, const ct_op *op) {
  CT_EACH(i, op->operands) {
    if (ct_operand(op, i)->op && ct_ops[ct_operand(op, i)->op->code].form <= CT_FORM_OFFSET)
      visit(w, ct_operand(op, i)->op);
    if (!exact(w, ct_operand(op, i))) return false;
  }
  bool is_argument = op->code == CT_OP_LOAD && !ct_base_of(ct_operand(op, 0))->op &&
                     !ct_base_of(ct_operand(op, 0))->owner->parent;
  if (ct_own_effects(op) && (!w->is_sure || w->has_checked)) return false;
  if (op->code == CT_OP_LOAD && !is_argument && !is_unwritten(w, op)) return false;
  if (op->code == CT_OP_POISON)
    ct_map_value(&w->exact, ct_result(op), ct_zero(&w->b, ct_result(op)->type));
  else ct_clone(&w->b, op, &w->exact)->flags = 0;
  return true;
}

static interval load_range(walker *w, ct_value *range) {
  ct_value *low = ct_load(&w->b, &ct_i64, range, 0);
  ct_value *high = ct_load(&w->b, &ct_i64, ct_field(&w->b, range, 8), 0);
  low = ct_resize(&w->b, low, w->wide, true);
  return (interval){low, ct_resize(&w->b, high, w->wide, true)};
}

static void store_range(walker *w, ct_value *range, interval x) {
  ct_store(&w->b, ct_resize(&w->b, x.low, &ct_i64, true), range, 0);
  ct_value *high = ct_resize(&w->b, x.high, &ct_i64, true);
  ct_store(&w->b, high, ct_field(&w->b, range, 8), 0);
}

static void note_access(walker *w, const ct_op *op, bool is_written) {
  size_t *stream = ct_map_get(&w->stream_of[is_written], (uintptr_t)op);
  if (!stream) return;
  interval size, at = interval_of(w, ct_accessed_address(op, is_written));
  if (op->code == CT_OP_CALL) size = point(number(w, ct_operand(op, 1)->type->size));
  else if (op->operands.len == 3) size = interval_of(w, ct_operand(op, 2));
  else size = point(number(w, ct_accessed_type(op)->size));
  if (!at.low || !size.low) {
    ct_map_put(w->arena, &w->unbounded, *stream + 1, w);
    return;
  }
  at = fitted(w, &ct_i64, hull(w, at, sum(w, at, point(size.high))));
  ct_value *range = ct_field(&w->b, w->b.block->func->body->args.items[2], 16 * (int64_t)*stream);
  store_range(w, range, hull(w, load_range(w, range), at));
}

// A term that is reversed at once reloads what it has just saved. The planner gives each saved
// value a group, and its loads a hint to look downwards.
static void note_saving(walker *w, const ct_op *store) {
  if (!store->group || ct_map_get(&w->stores, store->group) != store) return;
  interval saved = interval_of(w, ct_operand(store, 0));
  if (!saved.low) return;
  ct_builder here = w->b;
  w->b = ct_builder_before(here.block->func->body->first);
  ct_value *range = ct_reserve(&w->b, CT_OP_ALLOCA, ct_index(&w->b, 16), 0);
  store_range(w, range, all_of(w, 64));
  w->b = here;
  store_range(w, range, saved);
  ct_map_put(w->arena, &w->taped, store->group, range);
}

static void walk(walker *w, const ct_block *block, bool is_sure) {
  bool before = w->is_sure;
  w->is_sure &= is_sure;
  if (!ct_is_dead_end(block))
    CT_EACH_OP(op, block) visit(w, op);
  w->is_sure = before;
}

static void visit_open_branch(walker *w, const ct_op *op) {
  CT_EACH_BLOCK(arm, op) walk(w, arm, false);
  CT_EACH(i, op->results) {
    interval found = {0};
    bool is_first = true;
    CT_EACH_BLOCK(arm, op) {
      if (ct_is_dead_end(arm) || ct_is(*ct_yielded(arm, i), CT_OP_POISON)) continue;
      interval own = interval_of(w, *ct_yielded(arm, i));
      found = is_first ? own : hull(w, found, own);
      is_first = false;
    }
    define(w, op->results.items[i], found);
  }
}

static ct_value *leave(ct_op *guard, ct_value *first, ct_value *second) {
  ct_add_operand(guard->regions[0]->last, first);
  ct_add_operand(guard->regions[1]->last, second);
  return ct_add_result(guard, first->type);
}

static void join_result(walker *w, ct_op *guard, const ct_op *op, size_t i) {
  ct_value *yielded[] = {*ct_yielded(op->regions[0], i), *ct_yielded(op->regions[1], i)};
  if (exact(w, yielded[0]) && exact(w, yielded[1])) {
    ct_map_value(&w->exact, op->results.items[i],
                 leave(guard, exact(w, yielded[0]), exact(w, yielded[1])));
    return;
  }
  interval found[2];
  for (int arm = 0; arm < 2; arm++) {
    w->b = ct_builder_before(guard->regions[arm]->last);
    found[arm] = interval_of(w, yielded[arm]);
    if (!found[arm].low) return;
  }
  ct_value *low = leave(guard, found[0].low, found[1].low);
  define(w, op->results.items[i], (interval){low, leave(guard, found[0].high, found[1].high)});
}

static ct_op *new_guard(walker *w, ct_value *test) {
  ct_op *guard = ct_if(&w->b, test);
  CT_EACH_BLOCK(arm, guard) ct_insert(arm, NULL, CT_OP_YIELD, w->b.loc);
  return guard;
}

static void visit_branch(walker *w, const ct_op *op) {
  ct_value *test = exact(w, ct_operand(op, 0));
  bool is_check = ct_is_dead_end(op->regions[0]) || ct_is_dead_end(op->regions[1]);
  w->has_checked |= is_check;
  if (!test || is_check) {
    visit_open_branch(w, op);
    return;
  }
  ct_builder outside = w->b;
  ct_op *guard = new_guard(w, test);
  for (int arm = 0; arm < 2; arm++) {
    w->b = ct_builder_before(guard->regions[arm]->last);
    walk(w, op->regions[arm], true);
  }
  CT_EACH(i, op->results) join_result(w, guard, op, i);
  w->b = outside;
}

// Of a carried value that only takes steps, whose own bounds are known.
static interval bound_carried(walker *w, const ct_op *loop, size_t i, interval index) {
  interval step = point(number(w, 0));
  ct_value *next = *ct_yielded(loop->regions[0], i);
  while ((ct_is(next, CT_OP_OFFSET) || ct_is(next, CT_OP_ADDI)) &&
         next->op->block == loop->regions[0]) {
    size_t own = ct_is(next, CT_OP_ADDI) && ct_operand(next->op, 1) == ct_carried_arg(loop, i);
    interval more = interval_of(w, ct_operand(next->op, !own));
    if (ct_is(next, CT_OP_OFFSET)) more = product(w, more, point(number(w, next->op->imm)));
    step = fitted(w, &ct_i64, sum(w, step, more));
    next = ct_operand(next->op, own);
  }
  if (next != ct_carried_arg(loop, i)) return (interval){0};
  interval start = interval_of(w, *ct_carried_init(loop, i));
  return fitted(w, next->type, sum(w, start, product(w, step, index)));
}

// LLVM's loops arrive rotated, with their guards round them, so each runs at least once.
static void visit_loop(walker *w, const ct_op *loop) {
  interval count = loop->code == CT_OP_FOR ? interval_of(w, ct_operand(loop, 1)) : (interval){0};
  if (!count.low || !ct_is_int(ct_operand(loop, 0), 0) || ct_is_dead_end(loop->regions[0])) {
    walk(w, loop->regions[0], true);
    return;
  }
  ct_builder outside = w->b;
  ct_value *zero = number(w, 0);
  interval index = {zero, apply(w, CT_OP_SUBI, count.high, number(w, 1))};
  w->b = ct_builder_before(
      new_guard(w, ct_compare(&w->b, CT_SGT, count.high, zero))->regions[0]->last);
  define(w, loop->regions[0]->args.items[0], index);
  CT_EACH(i, loop->results) define(w, ct_carried_arg(loop, i), bound_carried(w, loop, i, index));
  walk(w, loop->regions[0], true);
  w->b = outside;
}

static void visit(walker *w, ct_op *op) {
  if (ct_map_get(&w->visited, (uintptr_t)op)) return;
  ct_map_put(w->arena, &w->visited, (uintptr_t)op, op);
  for (int is_written = 0; is_written < 2; is_written++) note_access(w, op, is_written);
  if (op->code == CT_OP_IF) visit_branch(w, op);
  if (ct_is_loop(op)) visit_loop(w, op);
  if (op->code == CT_OP_STORE) note_saving(w, op);
  if (ct_ops[op->code].form > CT_FORM_LOAD || ct_result(op)->type->kind == CT_FLOAT) return;
  if (copy_exactly(w, op)) return;
  ct_value *range =
      op->code == CT_OP_LOAD && op->imm < 0 && op->group ? ct_map_get(&w->taped, op->group) : NULL;
  if (range) define(w, ct_result(op), load_range(w, range));
  else if (op->code != CT_OP_LOAD && ct_result(op)->type != &ct_i1)
    define(w, ct_result(op), fitted(w, ct_result(op)->type, bound_op(w, op)));
}

static void index_streams(walker *w, ct_team_streams streams) {
  CT_EACH(i, streams) {
    size_t *index = CT_NEW(w->arena, size_t);
    *index = i;
    CT_EACH(k, streams.items[i].accesses) {
      const ct_op *op = streams.items[i].accesses.items[k];
      for (int is_written = 0; is_written < 2; is_written++) {
        ct_value *address = ct_accessed_address(op, is_written);
        if (address && ct_base_of(address) == streams.items[i].base)
          ct_map_put(w->arena, &w->stream_of[is_written], (uintptr_t)op, index);
      }
    }
  }
}

ct_map ct_bound_addresses(const ct_func *work, const ct_team_writes *writes,
                          ct_team_streams streams, ct_func *survey) {
  ct_arena *arena = work->module->scratch;
  walker w = {arena, writes, ct_int_type(work->module, 128), .is_sure = true,
              .exact = {.arena = arena}};
  w.b = ct_builder_before(ct_insert(ct_add_body(survey), NULL, CT_OP_RETURN, work->loc));
  for (size_t i = 0; i < 2; i++)
    ct_map_value(&w.exact, work->body->args.items[i], survey->body->args.items[i]);
  index_streams(&w, streams);
  CT_EACH_LIVE(op, work->body) {
    if (op->group && ct_written_address(op))
      ct_map_put(arena, &w.stores, op->group, ct_map_get(&w.stores, op->group) ? (void *)&w : op);
  }
  walk(&w, work->body, true);
  return w.unbounded;
}
