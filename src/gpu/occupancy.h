// occupancy.h: the GPUs that cotan builds for, and how many waves of a kernel each can hold.
// A wave is what NVIDIA calls a warp. Occupancy is counted as each vendor's tools count it: in
// waves per multiprocessor on NVIDIA, and in waves per SIMD on AMD.
#ifndef CT_GPU_OCCUPANCY_H
#define CT_GPU_OCCUPANCY_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { CT_NVIDIA, CT_AMD } ct_gpu_vendor;

typedef enum {
  CT_NO_ACCUMULATORS,
  CT_POOLED_ACCUMULATORS,  // they follow the vector registers, in the same file
} ct_gpu_accumulators;

typedef struct ct_gpu {
  const char *name;  // as after --target: "cuda:sm_80"
  const char *chip;  // as LLVM and ptxas know it: "sm_80"
  ct_gpu_vendor vendor;
  unsigned wave_size;
  bool has_async_copies, has_tensor_cores;  // that cotan uses

  // A unit is a multiprocessor, a compute unit or a workgroup processor. Each has four SIMDs.
  unsigned waves_per_simd, blocks_per_unit;
  unsigned register_file;     // of a SIMD, in 32-bit registers for each lane
  unsigned register_granule;  // a wave gets a multiple of this many
  unsigned max_registers;     // of a thread, without accumulators
  unsigned max_scalars;       // of a wave; zero where there are none to count
  bool scalars_limit_waves;
  ct_gpu_accumulators accumulators;
  unsigned shared_per_unit, shared_per_block;  // bytes; the second is the most that one may ask for
  unsigned shared_granule, shared_reserved;    // the driver takes the second from each block
} ct_gpu;

enum { CT_GPU_SIMDS = 4, CT_GPU_MAX_THREADS = 1024 };

extern const ct_gpu ct_gpus[];
extern const size_t ct_gpu_count;
const ct_gpu *ct_find_gpu(const char *name);  // or null

// Counts of 32-bit registers: for each thread, for each wave, and for each thread again.
typedef struct {
  unsigned vector, scalar, accumulator;
} ct_registers;

// What a kernel takes.
typedef struct {
  ct_registers registers;
  unsigned shared_bytes, threads;  // of a block
} ct_gpu_usage;

// Zero if not even one block fits.
unsigned ct_occupancy(const ct_gpu *gpu, ct_gpu_usage usage);
// The same if registers cost nothing, which is the most that saving them can reach.
unsigned ct_best_occupancy(const ct_gpu *gpu, ct_gpu_usage usage);
// The blocks that one unit holds at a time.
unsigned ct_resident_blocks(const ct_gpu *gpu, ct_gpu_usage usage);

// Vector and accumulator registers together, as they are taken from the file.
unsigned ct_thread_registers(const ct_gpu *gpu, ct_registers registers);
// The most of those with which a kernel has at least this occupancy, or zero if no number will do.
// With an occupancy of 1, that is the number beyond which it must spill.
unsigned ct_register_budget(const ct_gpu *gpu, ct_gpu_usage usage, unsigned occupancy);

#endif
