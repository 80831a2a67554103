// occupancy.c: the table of GPUs, and the occupancy model.
// Threads, shared memory and registers each bound the waves that a unit holds. NVIDIA counts whole
// blocks under every bound; AMD's compiler counts them under the first two alone, and takes
// shared memory by the byte.
#include "gpu/occupancy.h"

#include <string.h>

#define NVIDIA(id, shared_kb)                    \
  {.name = "cuda:" id,                           \
   .chip = id,                                   \
   .vendor = CT_NVIDIA,                          \
   .wave_size = 32,                              \
   .has_async_copies = true,                     \
   .has_tensor_cores = true,                     \
   .waves_per_simd = 16,                         \
   .blocks_per_unit = 32,                        \
   .register_file = 512,                         \
   .register_granule = 8,                        \
   .max_registers = 255,                         \
   .shared_per_unit = (shared_kb) * 1024,        \
   .shared_per_block = ((shared_kb) - 1) * 1024, \
   .shared_granule = 128,                        \
   .shared_reserved = 1024}
#define AMD(id, ...)              \
  {.name = "hip:" id,             \
   .chip = id,                    \
   .vendor = CT_AMD,              \
   .max_registers = 256,          \
   .shared_per_block = 64 * 1024, \
   .shared_granule = 1,           \
   __VA_ARGS__}
#define GCN                                                                                \
  .wave_size = 64, .blocks_per_unit = 16, .max_scalars = 108, .scalars_limit_waves = true, \
  .shared_per_unit = 64 * 1024
#define CDNA                                                             \
  GCN, .waves_per_simd = 8, .register_file = 512, .register_granule = 8, \
      .accumulators = CT_POOLED_ACCUMULATORS

const ct_gpu ct_gpus[] = {
    NVIDIA("sm_80", 164),
    NVIDIA("sm_90", 228),
    AMD("gfx906", GCN, .waves_per_simd = 10, .register_file = 256, .register_granule = 4),
    AMD("gfx90a", CDNA),
    AMD("gfx942", CDNA),
    AMD("gfx1100", .wave_size = 32, .blocks_per_unit = 32, .max_scalars = 108,
        .shared_per_unit = 128 * 1024, .waves_per_simd = 16, .register_file = 1536,
        .register_granule = 24),
};
const size_t ct_gpu_count = sizeof ct_gpus / sizeof *ct_gpus;

const ct_gpu *ct_find_gpu(const char *name) {
  for (size_t i = 0; i < ct_gpu_count; i++)
    if (!strcmp(ct_gpus[i].name, name)) return &ct_gpus[i];
  return NULL;
}

static unsigned least(unsigned a, unsigned b) { return a < b ? a : b; }
static unsigned divide_up(unsigned n, unsigned by) { return (n + by - 1) / by; }
static unsigned round_up(unsigned n, unsigned to) { return divide_up(n, to) * to; }

unsigned ct_thread_registers(const ct_gpu *gpu, ct_registers registers) {
  if (gpu->accumulators == CT_POOLED_ACCUMULATORS && registers.accumulator)
    return round_up(registers.vector, 4) + registers.accumulator;
  return registers.vector + registers.accumulator;
}

static unsigned most_thread_registers(const ct_gpu *gpu) {
  return gpu->max_registers * (gpu->accumulators == CT_POOLED_ACCUMULATORS ? 2 : 1);
}

// Of one SIMD.
static unsigned waves_by_registers(const ct_gpu *gpu, ct_registers registers) {
  unsigned taken = ct_thread_registers(gpu, registers), waves = gpu->waves_per_simd;
  if (taken > most_thread_registers(gpu)) return 0;
  if (taken) waves = least(waves, gpu->register_file / round_up(taken, gpu->register_granule));
  enum { SCALAR_FILE = 800 };
  if (gpu->scalars_limit_waves && registers.scalar)
    waves = least(waves, SCALAR_FILE / registers.scalar);
  return waves;
}

static unsigned waves_in_block(const ct_gpu *gpu, ct_gpu_usage usage) {
  return usage.threads ? divide_up(usage.threads, gpu->wave_size) : 1;
}

static unsigned blocks_without_registers(const ct_gpu *gpu, ct_gpu_usage usage) {
  if (usage.threads > CT_GPU_MAX_THREADS || usage.shared_bytes > gpu->shared_per_block) return 0;
  unsigned waves = waves_in_block(gpu, usage);
  unsigned blocks = gpu->waves_per_simd * CT_GPU_SIMDS / waves;
  // On AMD the bound is the number of barriers, and a lone wave needs none.
  if (gpu->vendor == CT_NVIDIA || waves > 1) blocks = least(blocks, gpu->blocks_per_unit);
  unsigned shared = round_up(usage.shared_bytes + gpu->shared_reserved, gpu->shared_granule);
  return shared ? least(blocks, gpu->shared_per_unit / shared) : blocks;
}

unsigned ct_resident_blocks(const ct_gpu *gpu, ct_gpu_usage usage) {
  unsigned waves = waves_by_registers(gpu, usage.registers) * CT_GPU_SIMDS;
  return least(blocks_without_registers(gpu, usage), waves / waves_in_block(gpu, usage));
}

unsigned ct_occupancy(const ct_gpu *gpu, ct_gpu_usage usage) {
  unsigned blocks = ct_resident_blocks(gpu, usage), waves = waves_in_block(gpu, usage);
  if (gpu->vendor == CT_NVIDIA || !blocks) return blocks * waves;
  return least(divide_up(blocks_without_registers(gpu, usage) * waves, CT_GPU_SIMDS),
               waves_by_registers(gpu, usage.registers));
}

unsigned ct_best_occupancy(const ct_gpu *gpu, ct_gpu_usage usage) {
  usage.registers = (ct_registers){0};
  return ct_occupancy(gpu, usage);
}

unsigned ct_register_budget(const ct_gpu *gpu, ct_gpu_usage usage, unsigned occupancy) {
  usage.registers = (ct_registers){.vector = most_thread_registers(gpu)};
  while (usage.registers.vector && ct_occupancy(gpu, usage) < occupancy) usage.registers.vector--;
  return usage.registers.vector;
}
