// drivers.h: the functions and numbers of the CUDA driver and of HIP that a library uses. Both are
// opened at run time, so that a library builds and loads without them.
#ifndef COTAN_LIBRARY_DRIVERS_H
#define COTAN_LIBRARY_DRIVERS_H

#include <stddef.h>
#include <stdint.h>

typedef uint64_t cotan_address;  // on the device

// clang-format off
#define COTAN_COMMON_CALLS(X) /* ours, CUDA's, HIP's, parameters; each gives a status */           \
  X(init,          cuInit,                hipInit,               (unsigned))                       \
  X(count_devices, cuDeviceGetCount,      hipGetDeviceCount,     (int *))                          \
  X(get_device,    cuDeviceGet,           hipDeviceGet,          (int *, int))                     \
  X(device_name,   cuDeviceGetName,       hipDeviceGetName,      (char *, int, int))               \
  X(device_fact,   cuDeviceGetAttribute,  hipDeviceGetAttribute, (int *, int, int))                \
  X(load_module,   cuModuleLoadData,      hipModuleLoadData,     (void **, const void *))          \
  X(unload_module, cuModuleUnload,        hipModuleUnload,       (void *))                         \
  X(get_function,  cuModuleGetFunction,   hipModuleGetFunction,  (void **, void *, const char *))  \
  X(allocate,      cuMemAlloc_v2,         hipMalloc,             (cotan_address *, size_t))        \
  X(deallocate,    cuMemFree_v2,          hipFree,               (cotan_address))                  \
  X(upload,        cuMemcpyHtoDAsync_v2,  hipMemcpyHtoDAsync,                                      \
    (cotan_address, const void *, size_t, void *))                                                 \
  X(download,      cuMemcpyDtoHAsync_v2,  hipMemcpyDtoHAsync,                                      \
    (void *, cotan_address, size_t, void *))                                                       \
  X(copy,          cuMemcpyDtoDAsync_v2,  hipMemcpyDtoDAsync,                                      \
    (cotan_address, cotan_address, size_t, void *))                                                \
  X(fill,          cuMemsetD8Async,       hipMemsetD8Async,                                        \
    (cotan_address, unsigned char, size_t, void *))                                                \
  X(synchronize,   cuStreamSynchronize,   hipStreamSynchronize,  (void *))                         \
  X(drain,         cuCtxSynchronize,      hipDeviceSynchronize,  (void))                           \
  X(pointer_fact,  cuPointerGetAttribute, hipPointerGetAttribute, (void *, int, cotan_address))    \
  X(launch,        cuLaunchKernel,        hipModuleLaunchKernel,                                   \
    (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,         \
     void **, void **))

#define COTAN_CUDA_CALLS(X) /* ours, CUDA's, result, parameters */                                 \
  X(name_error,      cuGetErrorName,               int, (int, const char **))                      \
  X(retain_context,  cuDevicePrimaryCtxRetain,     int, (void **, int))                            \
  X(release_context, cuDevicePrimaryCtxRelease_v2, int, (int))                                     \
  X(current_context, cuCtxGetCurrent,              int, (void **))                                 \
  X(context_device,  cuCtxGetDevice,               int, (int *))                                   \
  X(push_context,    cuCtxPushCurrent_v2,          int, (void *))                                  \
  X(pop_context,     cuCtxPopCurrent_v2,           int, (void **))                                 \
  X(set_function,    cuFuncSetAttribute,           int, (void *, int, int))

#define COTAN_HIP_CALLS(X)                                                                         \
  X(error_name,     hipGetErrorName,      const char *, (int))                                     \
  X(last_error,     hipGetLastError,      int, (void))                                             \
  X(version,        hipRuntimeGetVersion, int, (int *))                                            \
  X(current_device, hipGetDevice,         int, (int *))                                            \
  X(set_device,     hipSetDevice,         int, (int))

#define COTAN_COMMON_NUMBERS(X) /* ours, CUDA's, HIP's, value */                                   \
  X(INVALID_VALUE, CUDA_ERROR_INVALID_VALUE,     hipErrorInvalidValue,   1)                        \
  X(OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY,     hipErrorOutOfMemory,    2)                        \
  X(NO_BINARY,     CUDA_ERROR_NO_BINARY_FOR_GPU, hipErrorNoBinaryForGpu, 209)                      \
  X(MEMORY_TYPE,   CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    HIP_POINTER_ATTRIBUTE_MEMORY_TYPE,    2)   \
  X(ORDINAL,       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)

#define COTAN_CUDA_NUMBERS(X)                                                                      \
  X(CUDA_MAJOR,     CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,    75)                           \
  X(CUDA_MINOR,     CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,    76)                           \
  X(CUDA_SHARED,    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                            \
  X(CUDA_HOST_TYPE, CU_MEMORYTYPE_HOST,                              1)

#define COTAN_HIP_NUMBERS(X)                                                                       \
  X(HIP_MAJOR, hipDeviceAttributeComputeCapabilityMajor, 23)                                       \
  X(HIP_MINOR, hipDeviceAttributeComputeCapabilityMinor, 61)
// clang-format on

// HIP numbers its types of memory from 0 before this version, and as CUDA does from it on.
enum { COTAN_HIP_RENUMBERED = 60000000 };

#define COTAN_AS_COMMON_NUMBER(name, cuda, hip, value) COTAN_##name = (value),
#define COTAN_AS_NUMBER(name, theirs, value) COTAN_##name = (value),
enum {
  COTAN_COMMON_NUMBERS(COTAN_AS_COMMON_NUMBER) COTAN_CUDA_NUMBERS(COTAN_AS_NUMBER)
      COTAN_HIP_NUMBERS(COTAN_AS_NUMBER)
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define COTAN_AS_COMMON_CALL(name, cuda, hip, parameters) int(*name) parameters;
#define COTAN_AS_CALL(name, theirs, result, parameters) result(*name) parameters;
// NOLINTEND(bugprone-macro-parentheses)
typedef struct {
  COTAN_COMMON_CALLS(COTAN_AS_COMMON_CALL)
  COTAN_CUDA_CALLS(COTAN_AS_CALL)
  COTAN_HIP_CALLS(COTAN_AS_CALL)
} cotan_driver;

#endif
