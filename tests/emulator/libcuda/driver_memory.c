// driver_memory.c: CUDA's driver API for memory.
// Bytes that were never written may be copied: on the device they stay uninitialized, and the host
// gets all bits set, which is a NaN of any type.
#include <inttypes.h>
#include <string.h>

#include "driver.h"

typedef struct {
  region *region;
  uint64_t offset;
} range;

static result find_range(uint64_t at, size_t size, void *stream, range *found) {
  if (!is_stream(stream)) return CUDA_ERROR_INVALID_HANDLE;
  region *r = found->region = find_allocation(&driver.gpu, at, &found->offset);
  if (!size || (r && found->offset <= r->size && size <= r->size - found->offset))
    return CUDA_SUCCESS;
  return misuse(CUDA_ERROR_INVALID_VALUE, "out of bounds: no allocation has %zu bytes at %#" PRIx64,
                size, at);
}

API cuMemAlloc_v2(uint64_t *start, size_t size) {
  ENTER(NEEDS_CONTEXT);
  if (!size) return CUDA_ERROR_INVALID_VALUE;
  return (*start = allocate(&driver.gpu, size)) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

API cuMemFree_v2(uint64_t start) {
  ENTER(NEEDS_CONTEXT);
  if (!start) return CUDA_SUCCESS;
  uint64_t offset;
  const region *r = find_allocation(&driver.gpu, start, &offset);
  if (!r || offset || r->name)
    return misuse(CUDA_ERROR_INVALID_VALUE, "no allocation starts at %#" PRIx64, start);
  release(&driver.gpu, start);
  return CUDA_SUCCESS;
}

API cuPointerGetAttribute(void *value, int attribute, uint64_t at) {
  enum { CONTEXT = 1, MEMORY_TYPE = 2, DEVICE_POINTER = 3, ORDINAL = 9, ON_DEVICE = 2 };
  ENTER(NEEDS_INIT);
  uint64_t offset;
  const region *r = find_allocation(&driver.gpu, at, &offset);
  if (!r || offset >= r->size) return CUDA_ERROR_INVALID_VALUE;
  switch (attribute) {
    case CONTEXT: *(void **)value = &driver; break;
    case MEMORY_TYPE: *(unsigned *)value = ON_DEVICE; break;
    case DEVICE_POINTER: *(uint64_t *)value = at; break;
    case ORDINAL: *(int *)value = 0; break;
    default: return misuse(CUDA_ERROR_INVALID_VALUE, "unknown pointer attribute %d", attribute);
  }
  return CUDA_SUCCESS;
}

static result copy_in(uint64_t to, const void *from, size_t size, void *stream) {
  range r;
  result error = find_range(to, size, stream, &r);
  if (error || !size) return error;
  memcpy(r.region->bytes + r.offset, from, size);
  mark_bytes(r.region, r.offset, size, true);
  return CUDA_SUCCESS;
}

static result copy_out(uint8_t *to, uint64_t from, size_t size, void *stream) {
  range r;
  result error = find_range(from, size, stream, &r);
  for (size_t done = 0, length; !error && done < size; done += length) {
    bool is_initialized;
    length = measure_run(r.region, r.offset + done, size - done, &is_initialized);
    if (is_initialized) memcpy(to + done, r.region->bytes + r.offset + done, length);
    else memset(to + done, 0xff, length);
  }
  return error;
}

static result copy_across(uint64_t to, uint64_t from, size_t size, void *stream) {
  range source, target;
  result error = find_range(from, size, stream, &source);
  if (error || (error = find_range(to, size, stream, &target))) return error;
  if (to != from && to < from + size && from < to + size)
    return misuse(CUDA_ERROR_INVALID_VALUE, "race: a copy overlaps itself");
  for (size_t done = 0, length; done < size; done += length) {
    bool is_initialized;
    length = measure_run(source.region, source.offset + done, size - done, &is_initialized);
    memmove(target.region->bytes + target.offset + done,
            source.region->bytes + source.offset + done, length);
    mark_bytes(target.region, target.offset + done, length, is_initialized);
  }
  return CUDA_SUCCESS;
}

static result fill(uint64_t to, uint32_t value, size_t size, size_t count, void *stream) {
  range r;
  result error = to % size ? CUDA_ERROR_INVALID_VALUE : find_range(to, size * count, stream, &r);
  if (error || !count) return error;
  uint8_t *bytes = r.region->bytes + r.offset;
  if (size == 1) memset(bytes, (int)value, count);
  for (size_t i = 0; size > 1 && i < count; i++) memcpy(bytes + (i * size), &value, size);
  mark_bytes(r.region, r.offset, size * count, true);
  return CUDA_SUCCESS;
}

#define TRANSFER(plain, in_stream, call, ...) \
  API plain(__VA_ARGS__) {                    \
    void *stream = NULL;                      \
    ENTER(NEEDS_CONTEXT);                     \
    return call;                              \
  }                                           \
  API in_stream(__VA_ARGS__, void *stream) {  \
    ENTER(NEEDS_CONTEXT);                     \
    return call;                              \
  }
// clang-format off
TRANSFER(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, copy_in(to, from, size, stream),
         uint64_t to, const void *from, size_t size)
TRANSFER(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, copy_out(to, from, size, stream),
         void *to, uint64_t from, size_t size)
TRANSFER(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, copy_across(to, from, size, stream),
         uint64_t to, uint64_t from, size_t size)
TRANSFER(cuMemsetD8_v2, cuMemsetD8Async, fill(to, value, 1, count, stream),
         uint64_t to, uint8_t value, size_t count)
TRANSFER(cuMemsetD16_v2, cuMemsetD16Async, fill(to, value, 2, count, stream),
         uint64_t to, uint16_t value, size_t count)
TRANSFER(cuMemsetD32_v2, cuMemsetD32Async, fill(to, value, 4, count, stream),
         uint64_t to, uint32_t value, size_t count)
// clang-format on
