// vectorize.c: give CT_LOCKSTEP to the outermost loops whose iterations pay in vector lanes.
//
// We know what LLVM cannot: additions to memory commute, so their addresses may overlap freely.
// Where other accesses might overlap, a test ahead of the loop decides between it and an untouched
// copy. A loop that walks down through memory is turned round. Dead ops are left for dce.
#include "cpu/vectorize.h"

#include <stdlib.h>

#include "analysis/lockstep.h"
#include "back/target.h"
#include "base/journal.h"
#include "cpu/candidate.h"

enum { ROW_BYTES = 64 };
enum { MOST_OPS = 4096, MOST_NESTED_OPS = 2048, MOST_TESTS = 48, UNROLLED_TRIPS = 7 };
static const double least_gain = 1.2;

static bool is_invariant(const ct_op *loop, const ct_op *op) {
  if (op->regions[0] || ct_own_effects(op) || ct_ops[op->code].form == CT_FORM_GENERIC)
    return false;
  CT_EACH(i, op->operands) {
    if (ct_is_inside(loop, ct_operand(op, i))) return false;
  }
  return true;
}

static void hoist(ct_op *loop, ct_block *block) {
  for (ct_op *op = block->first, *next; op; op = next) {
    next = op->next;
    CT_EACH_BLOCK(inner, op) hoist(loop, inner);
    if (is_invariant(loop, op)) ct_move(op, loop->block, loop);
  }
}

// Puts the loop in one arm of an `if` and a copy in the other. The `if` takes over its results.
static void version(ct_arena *arena, ct_op *loop, ct_value *test) {
  ct_builder b = ct_builder_before(loop);
  ct_op *branch = ct_if(&b, test);
  ct_builder slow = ct_builder_in(branch->regions[1], &b);
  ct_op *copy = ct_clone(&slow, loop, &(ct_mapping){.arena = arena});
  if (!ct_has_loop(copy->regions[0])) copy->flags |= CT_SPARE;
  ct_build(&slow, CT_OP_YIELD, copy->results.len, copy->results.items);
  branch->results = loop->results;
  loop->results = (ct_value_vec){0};
  CT_EACH(i, branch->results) {
    branch->results.items[i]->op = branch;
    ct_add_result(loop, branch->results.items[i]->type);
  }
  ct_builder fast = ct_builder_in(branch->regions[0], &b);
  ct_move(loop, fast.block, NULL);
  ct_build(&fast, CT_OP_YIELD, loop->results.len, loop->results.items);
}

// A few iterations are faster one by one than under a mask.
static void guard(const ct_candidate *c, int64_t worthwhile) {
  ct_streams streams = c->streams;
  ct_op *loop = c->loop;
  int64_t least = ct_count_overlap_tests(streams) > 0;
  CT_EACH(i, streams) {
    if (ct_least_trips(&streams.items[i]) > least) least = ct_least_trips(&streams.items[i]);
  }
  if (worthwhile > 1 && worthwhile > least) least = worthwhile;
  if (!least) return;
  ct_builder b = ct_builder_before(loop);
  ct_value *count = ct_operand(loop, 1),
           *is_long = ct_compare(&b, CT_SGE, count, ct_index(&b, least));
  ct_value *test = ct_test_overlaps(&b, streams, count, is_long);
  if (!ct_is_int(test, -1)) version(c->arena, loop, test);
}

static bool should_turn(ct_arena *arena, const ct_op *loop, ct_streams streams) {
  int upward = 0;
  CT_EACH(i, loop->results) {
    if (!ct_carries_sum(arena, loop, i, CT_REASSOC)) return false;
  }
  CT_EACH(i, streams) {
    const ct_stream *s = &streams.items[i];
    if (s->is_affine) upward += (s->form.stride > 0) - (s->form.stride < 0);
  }
  return upward < 0;
}

static void turn(ct_arena *arena, ct_op *loop) {
  ct_block *body = loop->regions[0];
  ct_builder ahead = ct_builder_before(loop), b = ct_builder_before(body->first);
  ct_value *index = body->args.items[0];
  ct_value *top = ct_binary_imm(&ahead, CT_OP_SUBI, ct_operand(loop, 1), 1);
  ct_op *turned = ct_build(&b, CT_OP_SUBI, CT_VALUES(top, top));
  turned->flags = CT_NSW;
  ct_mapping mapping = {.arena = arena};
  ct_map_value(&mapping, index, ct_add_result(turned, index->type));
  ct_remap(&mapping, body);
  turned->operands.items[1] = index;
}

static bool can_have_lanes(ct_arena *arena, ct_op *loop, ct_candidate *c) {
  *c = (ct_candidate){.arena = arena, .loop = loop};
  if (!ct_find_shapes(arena, loop, &c->shapes)) return false;
  hoist(loop, loop->regions[0]);
  c->streams = ct_find_streams(&c->shapes);
  c->lanes = ct_count_lanes(loop);
  int tests = ct_count_overlap_tests(c->streams);
  return tests >= 0 && tests <= MOST_TESTS && ct_assign_roles(c);
}

// LLVM does better with short loops, and with those that only move or count.
static bool is_suitable(const ct_op *loop) {
  size_t size = 0;
  bool computes = false, is_nested = ct_has_loop(loop->regions[0]);
  int64_t trips;
  if (loop->code != CT_OP_FOR ||
      (ct_int_value(ct_operand(loop, 1), &trips) && trips <= UNROLLED_TRIPS))
    return false;
  CT_EACH_NESTED(op, loop->regions[0]) {
    ct_form form = ct_ops[op->code].form;
    computes |= (form >= CT_FORM_UNARY && form <= CT_FORM_TERNARY) || op->code == CT_OP_ACCUMULATE;
    size++;
  }
  return computes && size <= (is_nested ? MOST_NESTED_OPS : MOST_OPS);
}

// An iteration that ends the program must find all earlier stores done, and no later one.
static bool may_stop_halfway(const ct_candidate *c) {
  bool stores = false;
  CT_EACH(i, c->streams) stores |= c->streams.items[i].kinds & CT_STORES;
  CT_EACH_NESTED(op, c->loop->regions[0]) {
    if (stores && op->code == CT_OP_UNREACHABLE) return true;
  }
  return false;
}

// An iteration that adds to a whole row has its vectors already, as code with SIMD types does.
static bool adds_to_row(const ct_candidate *c) {
  CT_EACH(i, c->streams) {
    const ct_stream *s = &c->streams.items[i];
    if (s->is_affine && (s->kinds & CT_ADDS) && llabs(s->form.stride) >= ROW_BYTES &&
        s->high - s->low >= ROW_BYTES && s->accesses.len >= ROW_BYTES / sizeof(double))
      return true;
  }
  return false;
}

static bool pays(ct_arena *arena, ct_op *loop, ct_candidate *c) {
  if (!is_suitable(loop) || !can_have_lanes(arena, loop, c) || may_stop_halfway(c)) return false;
  if (adds_to_row(c)) return false;
  ct_map inner_costs = {0};
  CT_EACH_NESTED(op, loop->regions[0]) {
    if (!ct_is_loop(op) || ct_has_loop(op->regions[0])) continue;
    ct_candidate *inner = CT_NEW(arena, ct_candidate);
    if (pays(arena, op, inner)) ct_map_put(arena, &inner_costs, (uintptr_t)op, &inner->vector_cost);
  }
  ct_estimate(c, &inner_costs);
  int64_t trips = INT64_MAX;
  ct_int_value(ct_operand(loop, 1), &trips);
  return least_gain * c->vector_cost < c->scalar_cost && trips >= ct_break_even(c);
}

static void give_lanes(ct_candidate *c, int64_t worthwhile) {
  ct_op *loop = c->loop;
  guard(c, worthwhile);
  CT_EACH(i, c->streams) {
    if (!c->streams.items[i].is_affine)
      ct_respell_address(&c->shapes, c->streams.items[i].accesses.items[0].op);
  }
  bool is_turned = !ct_has_loop(loop->regions[0]) && should_turn(c->arena, loop, c->streams);
  if (is_turned) turn(c->arena, loop);
  CT_EACH(i, c->streams) {
    if (c->streams.items[i].is_affine)
      ct_rewrite_stream(c->arena, loop, c->streams.items[i], is_turned);
  }
  loop->flags |= CT_LOCKSTEP;
  ct_record_mark(ct_module_of(loop)->diag, loop->loc, "vectorized",
                 "a sweep of this loop runs its iterations in vector lanes");
}

static void vectorize_block(ct_arena *arena, ct_block *block);

static void vectorize_in_strips(ct_candidate *c) {
  ct_op *copies[2];
  ct_split_into_strips(c, copies);
  if (!ct_has_loop(copies[1]->regions[0])) copies[1]->flags |= CT_SPARE;
  vectorize_block(c->arena, copies[1]->regions[0]);
  if (ct_find_shapes(c->arena, copies[0], &c->shapes)) ct_keep_rows(&c->shapes, copies[0]);
  ct_candidate wide;
  if (can_have_lanes(c->arena, copies[0], &wide) && !wide.has_scalar_parts) give_lanes(&wide, 0);
  else vectorize_block(c->arena, copies[0]->regions[0]);
}

static void vectorize_block(ct_arena *arena, ct_block *block) {
  ct_op_vec holders = {0};
  CT_EACH_OP(op, block) {
    if (op->regions[0] && !(op->flags & (CT_LOCKSTEP | CT_SPARE))) CT_PUSH(arena, &holders, op);
  }
  CT_EACH(i, holders) {
    ct_op *op = holders.items[i];
    ct_candidate c;
    if (op->flags & CT_INDEPENDENT) ct_spell_out_copies(op);
    if (!pays(arena, op, &c)) {
      CT_EACH_BLOCK(inner, op) vectorize_block(arena, inner);
    } else if (c.has_scalar_parts || ct_has_loop(op->regions[0])) {
      vectorize_in_strips(&c);
    } else {
      give_lanes(&c, ct_break_even(&c));
    }
  }
}

ct_status ct_vectorize(ct_func *func) {
  if (func->body->next || func->origin || func->module->options.no_vectors) return CT_OK;
  CT_EACH_NESTED(op, func->body) {
    if (op->flags & CT_LOCKSTEP) return CT_OK;  // whoever made it has chosen
  }
  vectorize_block(func->module->scratch, func->body);
  return CT_OK;
}
