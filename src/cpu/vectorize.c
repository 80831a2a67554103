// vectorize.c: give CT_LOCKSTEP to the innermost loops whose iterations may share vectors.
//
// We know what LLVM cannot: additions to memory commute, so their addresses may overlap freely.
// Where other accesses might overlap, a test ahead of the loop decides between it and an untouched
// copy. A loop that walks down through memory is turned round. Dead ops are left for dce.
#include "cpu/vectorize.h"

#include <stdlib.h>

#include "analysis/lockstep.h"
#include "cpu/streams.h"

enum { MOST_OPS = 4096, MOST_TESTS = 48, UNROLLED_TRIPS = 7, WIDEST_RECORD = 8 };
// In floating-point operations that vectors must save.
enum { GATHER_COST = 2, SCATTER_COST = 4, DIVISION_WORK = 6 };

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
    CT_EACH_BLOCK(arm, op) hoist(loop, arm);
    if (is_invariant(loop, op)) ct_move(op, loop->block, loop);
  }
}

static bool is_consecutive(const ct_stream *s) {
  int64_t size = ct_accessed_type(s->accesses.items[0].op)->size, step = llabs(s->form.stride);
  if (!s->is_affine) return false;
  return step ? step % size == 0 && step / size <= WIDEST_RECORD : !s->is_guarded;
}

static bool pays(const ct_op *loop, ct_streams streams) {
  int64_t work = 0, size = 0, trips;
  if (ct_int_value(ct_operand(loop, 1), &trips) && trips <= UNROLLED_TRIPS) return false;
  CT_EACH_NESTED(op, loop->regions[0]) {
    ct_form form = ct_ops[op->code].form;
    if (op->code == CT_OP_DIVF || op->code == CT_OP_SQRT) work += DIVISION_WORK;
    else if (form == CT_FORM_UNARY || form == CT_FORM_BINARY || form == CT_FORM_TERNARY) work++;
    else work += op->code == CT_OP_ACCUMULATE;
    size++;
  }
  CT_EACH(i, streams) {
    const ct_stream *s = &streams.items[i];
    if (!is_consecutive(s))
      work -= (int64_t)s->accesses.len * (s->kinds == CT_LOADS ? GATHER_COST : SCATTER_COST);
  }
  return work > 0 && size <= MOST_OPS;
}

// Puts the loop in one arm of an `if` and a copy in the other. The `if` takes over its results.
static void version(ct_arena *arena, ct_op *loop, ct_value *test) {
  ct_builder b = ct_builder_before(loop);
  ct_op *branch = ct_if(&b, test);
  ct_builder slow = ct_builder_in(branch->regions[1], &b);
  ct_op *copy = ct_clone(&slow, loop, &(ct_mapping){.arena = arena});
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

static void guard(ct_arena *arena, ct_op *loop, ct_streams streams, int tests) {
  int64_t least = tests > 0;
  CT_EACH(i, streams) {
    if (ct_least_trips(&streams.items[i]) > least) least = ct_least_trips(&streams.items[i]);
  }
  if (!least) return;
  ct_builder b = ct_builder_before(loop);
  ct_value *count = ct_operand(loop, 1),
           *is_long = ct_compare(&b, CT_SGE, count, ct_index(&b, least));
  version(arena, loop, ct_test_overlaps(&b, streams, count, is_long));
}

static bool should_turn(ct_arena *arena, const ct_op *loop, ct_streams streams) {
  int upward = 0;
  CT_EACH(i, loop->results) {
    if (!ct_carries_sum(arena, loop, i)) return false;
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

static void vectorize(ct_arena *arena, ct_op *loop) {
  if ((loop->flags & CT_LOCKSTEP) || !ct_has_vector_form(arena, loop)) return;
  hoist(loop, loop->regions[0]);
  ct_streams streams = ct_find_streams(arena, loop);
  int tests = pays(loop, streams) ? ct_count_overlap_tests(streams) : -1;
  if (tests < 0 || tests > MOST_TESTS) return;
  guard(arena, loop, streams, tests);
  bool is_turned = should_turn(arena, loop, streams);
  if (is_turned) turn(arena, loop);
  CT_EACH(i, streams) {
    if (streams.items[i].is_affine) ct_rewrite_stream(arena, loop, streams.items[i], is_turned);
  }
  loop->flags |= CT_LOCKSTEP;
}

ct_status ct_vectorize(ct_func *func) {
  ct_arena *arena = func->module->scratch;
  ct_op_vec loops = {0};
  CT_EACH_NESTED(op, func->body) {
    if (op->code == CT_OP_FOR) CT_PUSH(arena, &loops, op);
  }
  CT_EACH(i, loops) vectorize(arena, loops.items[i]);
  return CT_OK;
}
