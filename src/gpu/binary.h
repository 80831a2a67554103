// binary.h: one kernel through the real back end, and what that reports of it.
#ifndef CT_GPU_BINARY_H
#define CT_GPU_BINARY_H

#include "gpu/occupancy.h"
#include "ir/ir.h"

typedef struct {
  const char *folder;  // for temporary files
  const char *ptxas;   // its path; without it NVIDIA's kernels ship as PTX, and are not measured
} ct_gpu_tools;

// In bytes for each thread. The kinds differ too much in cost to make up for each other.
typedef struct {
  unsigned vector;    // stored to scratch memory, or on AMD to accumulators
  unsigned scalar;    // AMD's, which go to the lanes of a vector register
  unsigned reloaded;  // only ptxas reports these
} ct_spills;

typedef struct {
  const char *code;  // a cubin or an hsaco; null without ptxas
  size_t code_bytes;
  const char *ptx;  // null on AMD

  bool is_measured;  // so that the rest holds, and not just the shared bytes and threads
  ct_gpu_usage usage;
  ct_spills spills;
  unsigned occupancy;  // as ct_occupancy counts it
} ct_gpu_binary;

static inline unsigned ct_spilled_bytes(const ct_gpu_binary *binary) {
  return binary->spills.vector + binary->spills.scalar;
}

// Why a trial should not replace the best binary so far, or null if it should.
const char *ct_why_no_better(const ct_gpu_binary *trial, const ct_gpu_binary *best);

// Compiles a kernel that is isolated, and whose math is expanded, for the module's GPU, under the
// cap on registers in `kernel->gpu`. It changes nothing in the IR, and what it gives is in `arena`.
ct_status ct_compile_gpu_kernel(ct_arena *arena, const ct_func *kernel, const ct_gpu_tools *tools,
                                ct_gpu_binary *out);

// From COTAN_PTXAS, the PATH, CUDA_HOME or /usr/local/cuda; or null. An empty COTAN_PTXAS means
// none.
const char *ct_find_ptxas(ct_arena *arena);

#endif
