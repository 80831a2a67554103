// launch.h: the state of a kernel that runs. threads.c schedules its threads, device_ops.c and
// warp_ops.c run the ops of ir/gpu.h, and hazards.c judges each access to memory.
#ifndef CT_INTERP_LAUNCH_H
#define CT_INTERP_LAUNCH_H

#include "interp/machine.h"
#include "ir/gpu.h"

// An asynchronous copy in flight.
typedef struct {
  const ct_op *op;
  uint64_t to, from;
  unsigned read_bytes;
  size_t group;  // how many commits its thread had made before it
} ct_flight;

typedef struct {
  ct_frame frame;
  const ct_op *call;  // that it returns to
  size_t stack_height;
} ct_activation;

typedef struct {
  unsigned number;  // in its block
  const ct_op *at;  // the next op, or the one at which it waits; null when it has returned
  CT_VEC(ct_activation) calls;
  ct_object_vec stack;
  CT_VEC(ct_flight) flights;
  size_t commits;
} ct_thread;

typedef struct {
  const ct_op *op;
  uint64_t address;
} ct_shared_object;

// What is known of the bytes of one space, in pages by address.
typedef struct {
  ct_arena *arena;
  ct_map pages;
} ct_shadow;

typedef struct ct_launch_state {
  ct_machine *m;
  unsigned grid[3], block[3], block_id[3], warp_size;
  ct_thread *threads, *thread;  // of the block at hand, and the one that runs
  unsigned thread_count;
  CT_VEC(ct_shared_object) buffers;

  // Each block and each barrier starts an epoch. The first is 1.
  uint64_t epoch, block_epoch;
  ct_shadow global, shared;
} ct_launch_state;

static inline ct_frame *ct_frame_of(const ct_thread *t) {
  return &t->calls.items[t->calls.len - 1].frame;
}

// The ops of one thread, and those that the `count` threads of a warp run together. Their operands
// have been passed.
bool ct_is_device_op(const ct_op *op);
ct_status ct_run_device_op(ct_launch_state *l, const ct_op *op);
ct_status ct_run_warp_op(ct_launch_state *l, const ct_op *op, ct_thread *lanes, unsigned count);
// Fails on an op that the module's GPU lacks.
ct_status ct_expect_nvidia(const ct_launch_state *l, const ct_op *op);
ct_status ct_expect_aligned(const ct_launch_state *l, const ct_op *op, ct_datum pointer,
                            unsigned bytes);

bool ct_is_shared(const ct_launch_state *l, uint64_t address);
// Between these two, nothing may touch the bytes that the copy writes, or write those it reads.
void ct_begin_flight(ct_launch_state *l, const ct_flight *flight);
void ct_end_flight(ct_launch_state *l, const ct_flight *flight);

#endif
