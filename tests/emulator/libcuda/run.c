// run.c: runs a launch: block after block, and in a block each warp up to the next barrier.
// Where the lanes of a warp part ways, those that are furthest behind run first, so that they catch
// up with the others. Lanes that reach a collective instruction too early wait there.
#include <fenv.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine.h"

void fault(const warp *w, unsigned lane, const char *format, ...) {
  launch *run = w->run;
  va_list args;
  va_start(args, format);
  const char *text = ct_vformat(run->arena, format, args);
  va_end(args);
  (void)fprintf(stderr, "emulator: %s\n  in %s, PTX line %u, block (%u, %u, %u), thread %u\n", text,
                run->kernel->name, w->at->line, run->position[0], run->position[1],
                run->position[2], w->first_thread + lane);
  longjmp(run->stop, 1);
}

static void compute_some(const warp *w, const instruction *in, lane_mask active) {
  uint64_t all[LANES];
  uint8_t *frame = w->frame;
  in->compute(all, frame + in->a, frame + in->b, frame + in->c, frame + in->e);
  uint64_t *restrict longs = wide(w, in->d);
  uint32_t *restrict words = narrow(w, in->d);
  if (in->is_wide)
    for (unsigned i = 0; i < LANES; i++) longs[i] = active >> i & 1 ? all[i] : longs[i];
  else
    for (unsigned i = 0; i < LANES; i++)
      words[i] = active >> i & 1 ? ((uint32_t *)all)[i] : words[i];
}

static void compute_rounded(const warp *w, const instruction *in, lane_mask active) {
  (void)fesetround((int)in->more->variant);
  compute_some(w, in, active);
  (void)fesetround(FE_TONEAREST);
}

static void park(warp *w, lane_mask *queue, lane_mask lanes, unsigned pc) {
  *queue |= lanes;
  for (unsigned i = 0; i < LANES; i++) w->pcs[i] = lanes >> i & 1 ? pc : w->pcs[i];
}

static bool are_all_here(const warp *w, const instruction *in, lane_mask here) {
  if (here == w->live || in->kind == BARRIER) return here == w->live;
  lane_mask wanted = 0;
  EACH_LANE(lane, here) wanted |= narrow(w, in->e)[lane];
  return !(wanted & w->live & ~here);
}

static void take_switch(warp *w, const instruction *in, lane_mask active) {
  EACH_LANE(lane, active) {
    uint32_t index = narrow(w, in->a)[lane];
    if (index >= in->more->count) fault(w, lane, "out of bounds: branch target %u", index);
    park(w, &w->ready, 1U << lane, *in->more->targets[index]);
  }
}

// Runs lanes until they part, wait, or reach `limit`. Returns whether they wait for the block.
static bool run_lanes(warp *w, lane_mask active, unsigned pc, unsigned limit) {
  const instruction *code = w->run->kernel->code.items;
  uint8_t *frame = w->frame;
  bool is_whole = active == w->live;
  while (pc < limit) {
    const instruction *in = &code[pc++];
    w->run->instructions++;
    if (in->kind == COMPUTE && is_whole) {
      in->compute(frame + in->d, frame + in->a, frame + in->b, frame + in->c, frame + in->e);
      continue;
    }
    w->at = in;
    if ((in->kind == COLLECTIVE || in->kind == BARRIER) && !are_all_here(w, in, active)) {
      park(w, &w->blocked, active, pc - 1);
      return false;
    }
    switch (in->kind) {
      case COMPUTE: compute_some(w, in, active); break;
      case ROUNDED: compute_rounded(w, in, active); break;
      case EFFECT:
      case COLLECTIVE: in->effect(w, in, active); break;
      case BARRIER: park(w, &w->ready, active, pc); return true;
      case JUMP: pc = *in->target; break;
      case BRANCH: {
        lane_mask taken = lanes_where(w, in->a) & active;
        if (taken == active) pc = *in->target;
        if (taken == active || !taken) break;
        park(w, &w->ready, taken, *in->target);
        park(w, &w->ready, active & ~taken, pc);
        return false;
      }
      case SWITCH: take_switch(w, in, active); return false;
      case EXIT: w->live &= ~active; return false;
    }
  }
  park(w, &w->ready, active, pc);
  return false;
}

static unsigned first_pc(const warp *w, lane_mask lanes) {
  unsigned first = UINT_MAX;
  for (unsigned i = 0; i < LANES; i++) {
    unsigned pc = lanes >> i & 1 ? w->pcs[i] : UINT_MAX;
    first = pc < first ? pc : first;
  }
  return first;
}

static lane_mask lanes_at(const warp *w, unsigned pc) {
  lane_mask lanes = 0;
  for (unsigned i = 0; i < LANES; i++) lanes |= (lane_mask)(w->pcs[i] == pc) << i;
  return lanes;
}

static void unblock(warp *w) {
  EACH_LANE(lane, w->blocked) {
    w->at = &w->run->kernel->code.items[w->pcs[lane]];
    w->ready = lanes_at(w, w->pcs[lane]) & w->blocked;
    if (!are_all_here(w, w->at, w->ready)) continue;
    w->blocked &= ~w->ready;
    return;
  }
  fault(w, (unsigned)__builtin_ctz(w->blocked),
        "divergence: the lanes of a warp wait for each other at different instructions");
}

// Until it ends or reaches a barrier.
static void run_warp(warp *w) {
  while (w->live) {
    if (!w->ready) unblock(w);
    unsigned pc = first_pc(w, w->ready);
    lane_mask active = lanes_at(w, pc) & w->ready;
    w->ready &= ~active;
    if (run_lanes(w, active, pc, first_pc(w, w->ready))) return;
  }
}

static void fill(const warp *w, slot s, bool is_wide, uint64_t bits) {
  for (unsigned lane = 0; lane < LANES; lane++) set_lane(w, s, is_wide, lane, bits);
}

// Returns false once all threads have ended.
static bool pass_barrier(launch *run) {
  const instruction *barrier = NULL;
  unsigned count = 0;
  run->last_barrier = run->gpu->clock += TICK;
  for (warp *w = run->warps; w < run->warps + run->warp_count; w++) {
    if (!w->live) continue;
    if (barrier && barrier != w->at)
      fault(w, 0, "divergence: other warps wait at the barrier in line %u", barrier->line);
    barrier = w->at;
    w->now = run->last_barrier;
    if (barrier->more) count += (unsigned)__builtin_popcount(lanes_where(w, barrier->a) & w->live);
  }
  for (unsigned i = 0; barrier && barrier->more && i < run->warp_count; i++)
    fill(&run->warps[i], barrier->d, false, count);
  return barrier;
}

static void run_block(launch *run) {
  run->block_began = run->gpu->clock += TICK;
  run->last_barrier = run->gpu->clock += TICK;
  memset(run->local_is_set, 0, run->threads * run->kernel->local_size);
  for (warp *w = run->warps; w < run->warps + run->warp_count; w++) {
    unsigned lanes = run->threads - w->first_thread;
    w->live = w->ready = lanes < LANES ? (1U << lanes) - 1 : UINT32_MAX;
    w->now = run->last_barrier;
    w->copies.len = 0;
    memset(w->pcs, 0, sizeof w->pcs);
    for (unsigned axis = 0; axis < 3; axis++)
      fill(w, special_slot(CTAID_X + axis), false, run->position[axis]);
  }
  do
    for (unsigned i = 0; i < run->warp_count; i++) run_warp(&run->warps[i]);
  while (pass_barrier(run));
}

static void prepare_warp(launch *run, unsigned index, uint8_t *frame) {
  warp *w = &run->warps[index];
  *w = (warp){.run = run, .first_thread = index * LANES};
  w->frame = frame;
  CT_EACH(i, run->kernel->constants) {
    const constant *c = &run->kernel->constants.items[i];
    fill(w, c->slot, c->is_wide, c->bits);
  }
  for (unsigned axis = 0, stride = 1; axis < 3; stride *= run->block[axis++]) {
    fill(w, special_slot(NTID_X + axis), false, run->block[axis]);
    fill(w, special_slot(NCTAID_X + axis), false, run->grid[axis]);
    for (unsigned lane = 0; lane < LANES; lane++)
      narrow(w, special_slot(TID_X + axis))[lane] =
          (w->first_thread + lane) / stride % run->block[axis];
  }
  for (unsigned lane = 0; lane < LANES; lane++) narrow(w, special_slot(LANEID))[lane] = lane;
  fill(w, special_slot(WARPID), false, index);
  fill(w, special_slot(DYNAMIC_SMEM_SIZE), false, run->dynamic_shared);
}

static void prepare(launch *run) {
  const kernel *k = run->kernel;
  run->arena = ct_arena_create();
  run->threads = run->block[0] * run->block[1] * run->block[2];
  run->warp_count = (run->threads + LANES - 1) / LANES;
  run->warps = CT_NEW_ARRAY(run->arena, warp, run->warp_count);
  run->local = ct_alloc(run->arena, run->threads, k->local_size);
  run->local_is_set = ct_alloc(run->arena, run->threads, k->local_size);
  enum { CACHE_LINE = 64 };
  uint8_t *frames = ct_alloc(run->arena, 1, (run->warp_count * k->frame_size) + CACHE_LINE);
  frames += -(uintptr_t)frames % CACHE_LINE;
  for (unsigned i = 0; i < run->warp_count; i++) prepare_warp(run, i, frames + (i * k->frame_size));
  run->shared = CT_NEW_ARRAY(run->arena, region, k->shared.len);
  CT_EACH(i, k->shared) {
    const variable *v = &k->shared.items[i];
    run->shared[i] = (region){.name = v->name, .align = v->align, .is_shared = true};
    if (!open_region(&run->shared[i], i ? v->size : run->dynamic_shared)) abort();
  }
  run->began = run->gpu->clock += TICK;
}

static bool run_grid(launch *run) {
  if (setjmp(run->stop)) return false;
  unsigned *at = run->position;
  for (at[2] = 0; at[2] < run->grid[2]; at[2]++)
    for (at[1] = 0; at[1] < run->grid[1]; at[1]++)
      for (at[0] = 0; at[0] < run->grid[0]; at[0]++) run_block(run);
  return true;
}

bool run_launch(launch *run) {
  fenv_t host;
  (void)fegetenv(&host);
  (void)fesetenv(FE_DFL_ENV);  // the caller may have turned on traps, or flush to zero
  prepare(run);
  bool succeeded = run_grid(run);
  (void)fesetenv(&host);
  if (run->gpu->traces)
    (void)fprintf(stderr,
                  "emulator: launch %s grid=%u,%u,%u block=%u,%u,%u shared=%zu steps=%" PRIu64
                  " bank_conflicts=%" PRIu64 "\n",
                  run->kernel->name, run->grid[0], run->grid[1], run->grid[2], run->block[0],
                  run->block[1], run->block[2], run->kernel->static_shared + run->dynamic_shared,
                  run->instructions, run->bank_conflicts);
  CT_EACH(i, run->kernel->shared) close_region(&run->shared[i]);
  ct_arena_destroy(run->arena);
  return succeeded;
}
