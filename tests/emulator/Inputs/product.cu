// C = A B^T in halves, for one warp's 16 by 8 tile in each of two warps, in a pipeline of three
// stages. FAULT plants one mistake.
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))

enum { NONE, WAIT_TOO_LITTLE, NO_BARRIER, ONE_BUFFER, LATE_COMMIT, NO_ZERO_FILL, NO_PROLOGUE };
enum { STAGES = 3, BUFFERS = FAULT == ONE_BUFFER ? 1 : STAGES, ROW = PADDED ? 24 : 16 };

extern "C" __global__ void product(const _Float16 *a, const _Float16 *b, float *c, int k) {
  __shared__ __attribute__((aligned(16))) _Float16 tiles[BUFFERS][32][ROW];
  int thread = __nvvm_read_ptx_sreg_tid_x(), lane = thread % 32, warp = thread / 32;
  auto at = [&](int step, int row, int column) {
    return (unsigned)(unsigned long)(__attribute__((
        address_space(3))) void *)&tiles[step % BUFFERS][row][column];
  };
  auto copy = [&](int step) {
    int column = (step * 16) + (thread / 8 % 2 * 8), row = (thread / 16 * 8) + (thread % 8);
    const _Float16 *from = (row < 16 ? a + row * k : b + (row - 16) * k) + column;
    int size = column < k || FAULT == NO_ZERO_FILL ? 16 : 0;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(at(step, row, column % 16)),
                 "l"(from), "r"(size));
  };
  for (int step = FAULT == NO_PROLOGUE; step < STAGES - 1; step++) {
    if (FAULT == NO_PROLOGUE) asm volatile("cp.async.commit_group;");
    copy(step);
    asm volatile("cp.async.commit_group;");
  }
  float d[4] = {};
  for (int step = 0; step * 16 < k; step++) {
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2 + (FAULT == WAIT_TOO_LITTLE)));
    if (FAULT == LATE_COMMIT && step) asm volatile("cp.async.commit_group;");
    if (FAULT != NO_BARRIER) __syncthreads();
    copy(step + STAGES - 1);
    if (FAULT != LATE_COMMIT) asm volatile("cp.async.commit_group;");
    unsigned x[4], y[2];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                 : "r"(at(step, lane % 16, lane / 16 * 8)));
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                 : "=r"(y[0]), "=r"(y[1])
                 : "r"(at(step, 16 + (warp * 8) + (lane % 8), lane / 8 % 2 * 8)));
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
  }
  for (int i = 0; i < 4; i++)
    c[(((lane / 4) + (i / 2 * 8)) * 16) + (warp * 8) + (lane % 4 * 2) + (i % 2)] = d[i];
}
