// threads.c: launches. Blocks run one after another, and so do the threads of a block, each until
// it needs the others: at a barrier, or at an op of its whole warp. So that a thread can stop
// anywhere, its control is no recursion, but one pointer to an op; a loop's state is in its frame.
#include <stdlib.h>

#include "interp/launch.h"

enum { MOST_CALLS = 1000, MOST_BLOCKS_ACROSS = 65535 };

static ct_status enter(ct_launch_state *l, const ct_func *func, const ct_op *call,
                       const ct_datum *args) {
  ct_thread *t = l->thread;
  ct_activation activation = {.call = call, .stack_height = call ? l->m->stack.len : 0};
  if (call && t->calls.len == MOST_CALLS)
    return ct_trap(l->m, call, "calls are nested more than %d deep", MOST_CALLS);
  CT_TRY(ct_open_frame(l->m, func, args, &activation.frame));
  CT_PUSH(l->shared.arena, &t->calls, activation);
  t->at = func->body->first;
  return CT_OK;
}

static void leave(ct_launch_state *l) {
  ct_thread *t = l->thread;
  ct_activation done = t->calls.items[--t->calls.len];
  if (done.call) ct_assign(ct_frame_of(t), &done.call->results, 0, done.frame.passed);
  t->at = done.call ? done.call->next : NULL;
  ct_pop_stack(l->m, done.stack_height);
  free(done.frame.values);
}

// Hands `carried` to the body of `op`, or else to its results.
static const ct_op *repeat_or_end(ct_frame *f, const ct_op *op, bool repeats,
                                  const ct_datum *carried) {
  if (repeats) ct_assign(f, &op->regions[0]->args, op->code == CT_OP_FOR, carried);
  else ct_assign(f, &op->results, 0, carried);
  return repeats ? op->regions[0]->first : op->next;
}

static const ct_op *count_on(ct_frame *f, const ct_op *loop, bool is_first) {
  const ct_type *type = ct_operand(loop, 0)->type;
  ct_datum *slot = ct_slot(f, loop->regions[0]->args.items[0]);
  __int128 index = ct_signed_of(type, is_first ? f->passed[0] : *slot);
  __int128 step = is_first ? 0 : ct_signed_of(type, *ct_slot(f, ct_operand(loop, 2)));
  bool repeats = !__builtin_add_overflow(index, step, &index) &&
                 index < ct_signed_of(type, *ct_slot(f, ct_operand(loop, 1)));
  *slot = (ct_datum){(ct_bits)index & ct_mask(type->bits), 0};
  return repeat_or_end(f, loop, repeats, f->passed + (is_first ? 3 : 0));
}

static ct_status step(ct_launch_state *l, const ct_op *op) {
  ct_thread *t = l->thread;
  ct_frame *f = ct_frame_of(t);
  const ct_op *parent = op->block->parent;
  const ct_block *target = NULL;
  bool holds = false;
  if (op->code == CT_OP_IF || op->code == CT_OP_CONDITION) CT_TRY(ct_decide(f, op, &holds));
  if (op->code == CT_OP_CALL && op->symbol->body) return enter(l, op->symbol, op, f->passed);
  switch (op->code) {
    case CT_OP_IF: t->at = op->regions[!holds]->first; return CT_OK;
    case CT_OP_FOR:
      CT_TRY(ct_check_bounds(f, op));
      t->at = count_on(f, op, true);
      return CT_OK;
    case CT_OP_WHILE: t->at = repeat_or_end(f, op, true, f->passed); return CT_OK;
    case CT_OP_CONDITION: t->at = repeat_or_end(f, parent, holds, f->passed + 1); return CT_OK;
    case CT_OP_YIELD:
      t->at = parent->code == CT_OP_FOR ? count_on(f, parent, false)
                                        : repeat_or_end(f, parent, false, f->passed);
      return CT_OK;
    case CT_OP_BR:
    case CT_OP_COND_BR:
      CT_TRY(ct_follow_branch(f, op, &target));
      t->at = target->first;
      return CT_OK;
    case CT_OP_RETURN: leave(l); return CT_OK;
    case CT_OP_LAUNCH: return ct_trap(l->m, op, "a kernel cannot launch another");
    default:
      t->at = op->next;
      return ct_is_device_op(op) ? ct_run_device_op(l, op) : ct_run_op(f, op);
  }
}

static bool is_of_warp(const ct_op *op) { return op && (ct_ops[op->code].effects & CT_CONVERGES); }

static void exchange_stacks(ct_machine *m, ct_thread *t) {
  ct_object_vec other = m->stack;
  m->stack = t->stack;
  t->stack = other;
}

static ct_status run_alone(ct_launch_state *l, ct_thread *t) {
  ct_status status = CT_OK;
  l->thread = t;
  exchange_stacks(l->m, t);
  while (status == CT_OK && t->at) {
    status = ct_pass_operands(ct_frame_of(t), t->at);
    if (status != CT_OK || t->at->code == CT_OP_BARRIER || is_of_warp(t->at)) break;
    status = step(l, t->at);
  }
  exchange_stacks(l->m, t);
  return status;
}

// All these threads must have stopped at one op, or have returned.
static ct_status expect_together(const ct_launch_state *l, const ct_thread *threads,
                                 unsigned count) {
  for (const ct_thread *t = threads; t < threads + count; t++) {
    if (t->at == threads->at) continue;
    const ct_thread *there = t->at && (!threads->at || is_of_warp(t->at)) ? t : threads;
    return ct_trap(l->m, there->at,
                   "in @%s, %s is divergent: thread %u of block (%u, %u, %u) reaches it, and "
                   "thread %u does not",
                   there->at->block->func->name, ct_ops[there->at->code].text, there->number,
                   l->block_id[0], l->block_id[1], l->block_id[2],
                   (there == t ? threads : t)->number);
  }
  return CT_OK;
}

static void pass_on(ct_thread *threads, unsigned count) {
  for (unsigned i = 0; i < count; i++) threads[i].at = threads[i].at->next;
}

static ct_status run_warp(ct_launch_state *l, ct_thread *lanes, unsigned count) {
  for (;; pass_on(lanes, count)) {
    for (unsigned i = 0; i < count; i++) CT_TRY(run_alone(l, &lanes[i]));
    CT_TRY(expect_together(l, lanes, count));
    if (!is_of_warp(lanes->at)) return CT_OK;
    CT_TRY(ct_run_warp_op(l, lanes->at, lanes, count));
  }
}

static ct_status run_threads(ct_launch_state *l, const ct_func *kernel, const ct_datum *args) {
  unsigned count = l->thread_count;
  for (unsigned i = 0; i < count; i++) {
    l->thread = &l->threads[i];
    l->thread->number = i;
    CT_TRY(enter(l, kernel, NULL, args));
  }
  for (l->block_epoch = ++l->epoch;; l->epoch++) {
    for (unsigned first = 0; first < count; first += l->warp_size)
      CT_TRY(run_warp(l, l->threads + first,
                      count - first < l->warp_size ? count - first : l->warp_size));
    CT_TRY(expect_together(l, l->threads, count));
    if (!l->threads->at) return CT_OK;
    pass_on(l->threads, count);
  }
}

// Copies that are still in flight end with their block.
static ct_status run_block(ct_launch_state *l, const ct_func *kernel, const ct_datum *args) {
  l->threads = CT_NEW_ARRAY(l->shared.arena, ct_thread, l->thread_count);
  ct_status status = run_threads(l, kernel, args);
  for (ct_thread *t = l->threads; t < l->threads + l->thread_count; t++) {
    l->thread = t;
    CT_EACH(i, t->flights) ct_end_flight(l, &t->flights.items[i]);
    CT_EACH(i, t->calls) free(t->calls.items[i].frame.values);
  }
  ct_arena_reset(l->shared.arena);
  l->shared.pages = (ct_map){0};
  return status;
}

static ct_status take_sizes(ct_launch_state *l, const ct_op *op, const ct_datum *x) {
  const unsigned *fixed = op->symbol->gpu.block;
  for (int axis = 0; axis < 3; axis++) {
    ct_datum blocks = x[CT_AT_GRID + axis], threads = x[CT_AT_BLOCK + axis];
    if (blocks.poison || blocks.bits > (axis ? MOST_BLOCKS_ACROSS : INT32_MAX))
      return ct_trap(l->m, op, "a grid cannot have %s blocks along %c",
                     ct_datum_text(l->m->arena, &ct_i64, blocks), "xyz"[axis]);
    if (threads.poison || !threads.bits || threads.bits * l->thread_count > CT_MAX_THREADS)
      return ct_trap(l->m, op, "a block must have 1 to %d threads", CT_MAX_THREADS);
    if (fixed[0] && threads.bits != fixed[axis])
      return ct_trap(l->m, op, "@%s needs blocks of %u x %u x %u threads", op->symbol->name,
                     fixed[0], fixed[1], fixed[2]);
    l->grid[axis] = (unsigned)blocks.bits;
    l->block[axis] = (unsigned)threads.bits;
    l->thread_count *= l->block[axis];
  }
  return CT_OK;
}

// All blocks use the same buffers, each with a shadow of its own.
static ct_status reserve_buffers(ct_launch_state *l, const ct_func *kernel) {
  CT_EACH_OP(op, kernel->body) {
    if (op->code != CT_OP_SHARED) continue;
    ct_datum bytes = {(uint64_t)op->imm, 0}, address;
    CT_TRY(ct_run_memory(l->m, &(ct_op){.code = CT_OP_ALLOCA, .loc = op->loc}, &bytes, &address));
    CT_PUSH(l->global.arena, &l->buffers, (ct_shared_object){op, (uint64_t)address.bits});
  }
  return CT_OK;
}

static ct_status run_grid(ct_launch_state *l, const ct_op *op, const ct_datum *x) {
  if (!op->symbol->body) return ct_trap(l->m, op, "@%s has no body", op->symbol->name);
  CT_TRY(take_sizes(l, op, x));
  CT_TRY(reserve_buffers(l, op->symbol));
  unsigned *id = l->block_id;
  for (id[2] = 0; id[2] < l->grid[2]; id[2]++)
    for (id[1] = 0; id[1] < l->grid[1]; id[1]++)
      for (id[0] = 0; id[0] < l->grid[0]; id[0]++)
        CT_TRY(run_block(l, op->symbol, x + CT_AT_ARGUMENTS));
  return CT_OK;
}

ct_status ct_run_launch(ct_machine *m, const ct_op *op, const ct_datum *x) {
  ct_launch_state l = {.m = m,
                       .warp_size = ct_warp_size(m->module->options.gpu.chip),
                       .thread_count = 1,
                       .global.arena = ct_arena_create(),
                       .shared.arena = ct_arena_create()};
  size_t height = m->stack.len;
  m->launch = &l;
  ct_status status = run_grid(&l, op, x);
  m->launch = NULL;
  ct_pop_stack(m, height);
  ct_arena_destroy(l.shared.arena);
  ct_arena_destroy(l.global.arena);
  return status;
}
