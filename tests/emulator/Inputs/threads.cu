// Kernels in which threads meet. Each runs as 2 blocks of 64 threads, on 128 integers that count
// from zero, with 128 more that were never written.
#define KERNEL(name) extern "C" __attribute__((global)) void name(int *x, int *fresh)
#define SHARED __attribute__((shared))
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define INDEX ((__nvvm_read_ptx_sreg_ctaid_x() * 64) + THREAD)
#define ATOMIC(op, at, value) \
  __scoped_atomic_fetch_##op(at, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
constexpr unsigned ALL = ~0U;

KERNEL(reverse) {
  SHARED int tile[64];
  tile[THREAD] = x[INDEX];
  __syncthreads();
  x[INDEX] = tile[63 - THREAD];
}
KERNEL(reverse_in_warp) {
  SHARED int tile[64];
  tile[THREAD] = x[INDEX];
  __nvvm_bar_warp_sync(ALL);
  x[INDEX] = tile[THREAD ^ 31];
}
KERNEL(butterfly) {
  int sum = 0;
  for (int i = 0; i < THREAD % 3; i++) sum += *(volatile int *)&x[INDEX];
  for (int step = 16; step; step /= 2) sum += __nvvm_shfl_sync_bfly_i32(ALL, sum, step, 31);
  x[INDEX] = sum;
}
KERNEL(shuffles) {
  int segments = 24 << 8, v = x[INDEX];
  x[INDEX] = __nvvm_shfl_sync_up_i32(ALL, v, 1, segments) +
             (1000 * __nvvm_shfl_sync_down_i32(ALL, v, 2, segments | 31)) +
             (1000000 * __nvvm_shfl_sync_idx_i32(ALL, v, 3, segments | 31));
}
KERNEL(polls) {
  int v = x[INDEX];
  x[INDEX] = __builtin_popcount(__nvvm_vote_ballot_sync(ALL, v % 4 == 0)) +
             (100 * __nvvm_vote_any_sync(ALL, v == 40)) + (1000 * __nvvm_bar0_popc(v < 70)) +
             (100000 * __nvvm_redux_sync_max(v, ALL));
}
KERNEL(histogram) {
  SHARED float sums[4];
  SHARED __attribute__((aligned(4))) _Float16 largest[3];
  if (THREAD < 4) sums[THREAD] = 0;
  if (THREAD < 3) largest[THREAD] = 0;
  __syncthreads();
  ATOMIC(add, &sums[THREAD % 4], (float)x[INDEX]);
  ATOMIC(max, &largest[THREAD % 3], (_Float16)x[INDEX]);
  __syncthreads();
  x[INDEX] = (int)sums[THREAD % 4] + (10000 * (int)largest[THREAD % 3]);
}
// Three elements are written, and four are loaded.
template <int LAST>
__attribute__((device)) static int sum_of_widened(int *three, int value) {
  int v[4];
  for (int i = 0; i < 3; i++) three[i] = value + i;
  asm volatile("ld.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v[0]), "=r"(v[1]), "=r"(v[2]), "=r"(v[3])
               : "l"(three)
               : "memory");
  return v[0] + v[1] + v[LAST];
}
KERNEL(unused_padding) {
  __attribute__((aligned(16))) int own[4];
  SHARED __attribute__((aligned(16))) int tile[64][4];
  x[INDEX] = sum_of_widened<2>(own, x[INDEX]) + sum_of_widened<2>(tile[THREAD], 10);
}
KERNEL(neighbouring_bytes) { ((char *)x)[INDEX] = 1; }
KERNEL(atomics_of_all_blocks) { ATOMIC(add, &x[THREAD % 2], 2); }

KERNEL(read_after_write) {
  SHARED int tile[64];
  tile[THREAD] = x[INDEX];
  x[INDEX] = tile[THREAD / 2];
}
KERNEL(write_after_read) {
  SHARED int tile[64];
  tile[THREAD] = x[INDEX];
  __syncthreads();
  tile[THREAD] = x[INDEX] = tile[63 - THREAD];
}
KERNEL(write_after_shared_read) {
  int first = fresh[INDEX] = x[INDEX / 64];
  if (THREAD == 63) x[INDEX / 64] = first + 1;
}
KERNEL(warp_barrier_is_not_enough) {
  SHARED int tile[64];
  tile[THREAD] = x[INDEX];
  __nvvm_bar_warp_sync(ALL);
  x[INDEX] = tile[THREAD % 32];
}
KERNEL(writes_of_two_blocks) { x[THREAD] = INDEX; }
KERNEL(write_after_other_block) {
  int seen = x[127];
  __syncthreads();
  x[INDEX] = seen;
}
KERNEL(atomic_after_write) {
  if (!INDEX) x[0] = 5;
  ATOMIC(add, x, 1);
}
KERNEL(read_after_atomic) {
  ATOMIC(add, x, 1);
  if (INDEX == 127) x[1] = x[0];
}
KERNEL(fresh_global) { x[INDEX] = fresh[INDEX]; }
KERNEL(fresh_sum) { ATOMIC(add, fresh, 1); }
KERNEL(stale_shared) {
  SHARED int tile[64];
  if (INDEX < 64) tile[THREAD] = x[INDEX];
  __syncthreads();
  x[INDEX] = tile[63 - THREAD];
}
KERNEL(fresh_local) {
  int own[8];
  own[x[INDEX] % 8] = x[INDEX];
  x[INDEX] = own[THREAD % 4];
}
KERNEL(used_padding) {
  __attribute__((aligned(16))) int own[4];
  x[INDEX] = sum_of_widened<3>(own, x[INDEX]);
}
KERNEL(past_the_end) { fresh[INDEX + 1] = 0; }
KERNEL(before_the_start) { fresh[INDEX - 1] = 0; }
KERNEL(past_shared) {
  SHARED int tile[63];
  tile[THREAD] = x[INDEX];
  __syncthreads();
  x[INDEX] = tile[THREAD / 2];
}
KERNEL(misaligned) { *(long *)&fresh[THREAD] = 0; }
KERNEL(two_barriers) {
  if (THREAD < 32) asm volatile("bar.sync 0; // one");
  else asm volatile("bar.sync 0; // other");
}
KERNEL(split_warp) {
  if (THREAD % 2) x[INDEX] = __nvvm_shfl_sync_bfly_i32(ALL, 1, 1, 31);
  __syncthreads();
}
