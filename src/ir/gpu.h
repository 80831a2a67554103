// gpu.h: the ops of programs for GPUs, and how to make them.
//
// A kernel is a function with `gpu.is_kernel`. It takes scalars and pointers, gives nothing, and is
// structured. LAUNCH runs it once in each thread of a grid of blocks. Threads are numbered with x
// running fastest, and each 32 or 64 in a row are a warp. Launches and the DEVICE ops take effect
// in the order in which the host runs them.
//
// There is one type of pointer, and its space follows from where it came from: shared memory from
// SHARED, a thread's own from ALLOCA, and global memory from a kernel's arguments and from ADDRESS.
// A pointer into shared memory should reach its access through OFFSET alone. Any other way is
// correct too, but the pipeliner then leaves the loop as it is.
//
// Two threads may not touch the same byte, one of them writing, unless both use ATOMIC or they are
// of one block and a BARRIER lies between. Nothing else orders them, not even within a warp.
#ifndef CT_IR_GPU_H
#define CT_IR_GPU_H

#include "ir/tensor.h"

enum { CT_MAX_THREADS = 1024 };  // of a block

// Of `chip`, as in ct_gpu_options. No chip counts as one of NVIDIA's.
unsigned ct_warp_size(const char *chip);
bool ct_is_amd(const char *chip);

// Any op of this file. Their rows in ops.h are neighbours.
static inline bool ct_is_gpu_op(const ct_op *op) {
  return op->code >= CT_OP_LAUNCH && op->code <= CT_OP_FENCE;
}

// Ops of the host.

// LAUNCH: i64 sizes of the grid and of a block, then the arguments of `symbol`. A grid with a size
// of zero does nothing. Without `block`, the kernel's own sizes are used.
enum { CT_AT_GRID = 0, CT_AT_BLOCK = 3, CT_AT_ARGUMENTS = 6 };
ct_op *ct_launch(ct_builder *b, ct_func *kernel, ct_value *const grid[3], ct_value *const block[3],
                 size_t count, ct_value *const *arguments);
// ct_build makes the rest. Device memory starts uninitialized, and is aligned to 256 bytes.
//   DEVICE_ALLOC  i64 bytes -> ptr
//   DEVICE_FREE   ptr
//   DEVICE_COPY   ptr to, ptr from, i64 bytes; either may be the host's or the device's
//   DEVICE_FILL   ptr, i8, i64 bytes

// Ops of kernels.

// THREAD_ID, BLOCK_ID, BLOCK_DIM or GRID_DIM along the axis `imm`, or WARP_SIZE: -> i32.
ct_value *ct_gpu_index(ct_builder *b, ct_opcode code, unsigned axis);

// SHARED: -> ptr to `imm` uninitialized bytes, one buffer for each block. It stands directly in the
// kernel's body. The pipeliner may make it larger.
ct_value *ct_shared(ct_builder *b, int64_t bytes, unsigned align);
ct_op *ct_shared_buffer(const ct_value *pointer);  // that it leads into through OFFSET; or null
// Of all buffers, laid out in order with their alignments.
int64_t ct_shared_bytes(const ct_func *kernel);

// BARRIER, which ct_build makes: every thread of the block must reach this
// very op. It does not wait for copies in flight.

// SHUFFLE: T, i32 n -> T. Gives the value in the lane that `imm` picks, or the thread's own if the
// warp has no such lane. T has at most 64 bits.
typedef enum { CT_LANE_XOR, CT_LANE_UP, CT_LANE_DOWN, CT_LANE_AT } ct_lane_mode;  // ^n, -n, +n, n
ct_value *ct_shuffle(ct_builder *b, ct_lane_mode mode, ct_value *value, ct_value *n);

// ATOMIC: T, ptr -> T. Combines the value with memory by the ct_combiner `imm`, and gives what was
// there. It orders no other access.
ct_value *ct_atomic(ct_builder *b, ct_combiner combiner, ct_value *value, ct_value *pointer);

// LOAD_WIDE: ptr, i1 mask -> T...; STORE_WIDE: ptr, T.... One access of 1 to 16 bytes, at an
// address aligned to that power of two. Where the mask, which may be null, is false, nothing is
// read and the results are zero.
ct_op *ct_load_wide(ct_builder *b, const ct_type *type, size_t count, ct_value *pointer,
                    ct_value *mask);
ct_op *ct_store_wide(ct_builder *b, ct_value *pointer, size_t count, ct_value *const *values);

// ASYNC_COPY: ptr to, ptr from, i32 n. Starts to fill `imm` bytes of shared memory, 4, 8 or 16, with
// n bytes of global memory and then zeros. n may be null for all of them. Both addresses are
// aligned to `imm`, but with n = 0 `from` is not used and may be anything. NVIDIA only.
ct_op *ct_async_copy(ct_builder *b, ct_value *to, ct_value *from, int64_t bytes, ct_value *n);
// COMMIT, which ct_build makes: the thread's copies since its last commit become a group, even if
// there are none.
// WAIT: goes on when at most the thread's `imm` latest groups are in flight. The others count as
// written by this thread at this point, so other threads need a barrier after it. An open count
// means zero, until the pipeliner finds how many groups may stay in flight.
enum { CT_OPEN_COUNT = -1, CT_MAX_GROUPS = 63 };
ct_op *ct_wait(ct_builder *b, int64_t count);

// LDMATRIX: ptr -> 1, 2 or 4 i32; `imm` is 1 to transpose. PTX's ldmatrix.m8n8.b16: lane 8m + r
// gives the address of row r of matrix m, which is 16 aligned bytes of shared memory. In result m,
// lane l gets the elements 2(l % 4) and the next of row l / 4. NVIDIA only.
ct_op *ct_ldmatrix(ct_builder *b, ct_value *row, size_t count, bool transposes);

// MMA: A..., B..., C... -> D...; `imm` is the ct_mma_kind. PTX's mma.sync.row.col, with its
// registers in its order. A is four i32 and B two: m16n8k16, or m16n8k8 for tf32. With two and one,
// k is half of that. C and D are four f32, or for CT_MMA_F16 two i32 that hold pairs of f16. tf32
// ignores the 13 low bits of each factor. NVIDIA only.
typedef enum { CT_MMA_F16, CT_MMA_BF16, CT_MMA_TF32 } ct_mma_kind;
ct_op *ct_mma(ct_builder *b, ct_mma_kind kind, ct_value_vec a, ct_value_vec bs, ct_value_vec c);
static inline size_t ct_mma_factors(const ct_op *mma) {  // 6 or 3: the registers of A and B
  return mma->operands.len - mma->results.len;
}

// PIN: T [, integer] -> T. Its first operand, but no compiler may know that, so its users stay where
// they are; with `imm` 1, so does the operand. `varying`, which may be null, keeps it in a loop.
ct_value *ct_pin(ct_builder *b, ct_value *value, ct_value *varying);
// FENCE, which ct_build makes: no instruction is scheduled across it, where a target can say so.

#endif
