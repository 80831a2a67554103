// Compares the occupancy model with NVIDIA's calculator. The devices are the A100 and the H100.
#include <cuda_occupancy.h>
#include <stdio.h>

#include "gpu/occupancy.h"

static int calculated(int major, size_t shared_per_unit, ct_gpu_usage usage) {
  cudaOccDeviceProp device = {.computeMajor = major,
                              .maxThreadsPerBlock = 1024,
                              .maxThreadsPerMultiprocessor = 2048,
                              .regsPerBlock = 65536,
                              .regsPerMultiprocessor = 65536,
                              .warpSize = 32,
                              .sharedMemPerBlock = 49152,
                              .sharedMemPerMultiprocessor = shared_per_unit,
                              .numSms = 1,
                              .sharedMemPerBlockOptin = shared_per_unit - 1024,
                              .reservedSharedMemPerBlock = 1024};
  cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = 1024,
                                  .numRegs = (int)usage.registers.vector,
                                  .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                  .maxDynamicSharedSizeBytes = usage.shared_bytes,
                                  .numBlockBarriers = 1};
  cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
  cudaOccResult result;
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, (int)usage.threads,
                                              usage.shared_bytes))
    return -1;
  return result.activeBlocksPerMultiprocessor * (int)((usage.threads + 31) / 32);
}

static bool budget_is_tight(const ct_gpu *gpu, ct_gpu_usage usage, unsigned waves) {
  unsigned budget = ct_register_budget(gpu, usage, waves);
  if (budget < usage.registers.vector) return false;
  usage.registers.vector = budget + 1;
  return ct_occupancy(gpu, usage) < waves;
}

static int compare(const char *name, int major, size_t shared_per_unit) {
  const ct_gpu *gpu = ct_find_gpu(name);
  int cases = 0, wrong = 0;
  for (unsigned registers = 1; registers <= 255; registers++)
    for (unsigned threads = 16; threads <= 1040; threads += 16)
      for (unsigned shared = 0; shared < 240000; shared += 1 + (shared / 3), cases++) {
        ct_gpu_usage usage = {{.vector = registers}, shared, threads};
        unsigned waves = ct_occupancy(gpu, usage);
        bool agrees = (int)waves == calculated(major, shared_per_unit, usage) &&
                      (shared || !waves || budget_is_tight(gpu, usage, waves));
        if (!agrees && wrong++ < 5)
          printf("%u registers, %u threads, %u bytes\n", registers, threads, shared);
      }
  printf("%s: %d cases, %d wrong\n", name, cases, wrong);
  return wrong;
}

int main(void) { return compare("cuda:sm_80", 8, 167936) + compare("cuda:sm_90", 9, 233472) != 0; }
