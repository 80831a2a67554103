// A stand-in for HIP with one gfx90a, whose launches do nothing but say so.
#if __has_include(<hip/hip_runtime_api.h>) && defined(__HIP_PLATFORM_AMD__)
#include <elf.h>
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DOES(name, parameters, work) \
  hipError_t name parameters { return (void)(work), hipSuccess; }

enum { GFX90A = 0x3f };

// clang-format off
DOES(hipInit, (unsigned flags), flags)
DOES(hipGetLastError, (void), 0)
DOES(hipRuntimeGetVersion, (int *version), *version = HIP_VERSION)
DOES(hipGetDeviceCount, (int *count), *count = 1)
DOES(hipDeviceGet, (hipDevice_t *device, int number), *device = number)
DOES(hipGetDevice, (int *device), *device = 0)
DOES(hipSetDevice, (int device), device)
DOES(hipDeviceGetName, (char *name, int room, hipDevice_t device), snprintf(name, room, "fake %d", device))
DOES(hipDeviceGetAttribute, (int *value, hipDeviceAttribute_t which, int device),
     *value = which == hipDeviceAttributeComputeCapabilityMajor ? 9 : device)
DOES(hipModuleUnload, (hipModule_t module), module)
DOES(hipModuleGetFunction, (hipFunction_t *function, hipModule_t module, const char *name),
     *function = (hipFunction_t)name)
DOES(hipMalloc, (void **memory, size_t bytes), *memory = calloc(bytes, 1))
DOES(hipFree, (void *memory), free(memory))
DOES(hipMemcpyHtoDAsync, (void *to, void *from, size_t bytes, hipStream_t s), memcpy(to, from, bytes))
DOES(hipMemcpyDtoHAsync, (void *to, void *from, size_t bytes, hipStream_t s), memcpy(to, from, bytes))
DOES(hipMemcpyDtoDAsync, (void *to, void *from, size_t bytes, hipStream_t s), memcpy(to, from, bytes))
DOES(hipMemsetD8Async, (void *to, unsigned char byte, size_t bytes, hipStream_t s), memset(to, byte, bytes))
DOES(hipDeviceSynchronize, (void), 0)
DOES(hipStreamSynchronize, (hipStream_t stream), stream)
DOES(hipModuleLaunchKernel, (hipFunction_t function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
     unsigned by, unsigned bz, unsigned shared, hipStream_t stream, void **arguments, void **extra),
     printf("launch %s: %u blocks of %u\n", (const char *)function, gx * gy * gz, bx * by * bz))
// clang-format on

const char *hipGetErrorName(hipError_t code) { return code ? "some error" : "none"; }

hipError_t hipPointerGetAttribute(void *value, hipPointer_attribute which, void *address) {
  return hipErrorInvalidValue;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  const Elf64_Ehdr *head = image;
  *module = (hipModule_t)image;
  if (head->e_machine != EM_AMDGPU || head->e_type != ET_DYN) return hipErrorInvalidImage;
  return (head->e_flags & 0xff) == GFX90A ? hipSuccess : hipErrorNoBinaryForGpu;
}
#endif
