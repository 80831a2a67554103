// regions.c: allocations, and the cells that hold the history of their bytes.
#include <stdio.h>
#include <stdlib.h>

#include "machine.h"

static void *or_stop(void *memory) {
  if (memory) return memory;
  (void)fputs("emulator: the host is out of memory\n", stderr);
  abort();
}

void *allocate_zeroed(size_t count, size_t size) { return or_stop(calloc(count + !count, size)); }

static size_t page_count(const region *r) { return (r->size >> PAGE_BITS) + 1; }

// Bytes and cells reach to the next whole granule, for accesses that may overhang.
static size_t padded(size_t size) { return (size | ((1 << COARSEST) - 1)) + 1; }

bool open_region(region *r, size_t size) {
  r->size = size;
  r->bytes = calloc(padded(size), 1);
  r->pages = r->bytes ? allocate_zeroed(page_count(r), sizeof(page)) : NULL;
  return r->bytes;
}

void close_region(region *r) {
  for (size_t i = 0; r->pages && i < page_count(r); i++) free(r->pages[i].cells);
  free(r->pages);
  free(r->bytes);
}

uint64_t allocate(device *gpu, size_t size) {
  if (!gpu->allocations) {
    gpu->allocations = allocate_zeroed(MAX_WINDOWS, sizeof(region *));
    gpu->window_count = FIRST_ALLOCATION;
  }
  if (gpu->window_count == MAX_WINDOWS || size >> (WINDOW_BITS - 2)) return 0;
  region *r = allocate_zeroed(1, sizeof *r);
  r->align = 256;
  if (!open_region(r, size)) {
    free(r);
    return 0;
  }
  gpu->live_allocations++;
  gpu->allocations[gpu->window_count] = r;
  return allocation_start(gpu->window_count++);
}

void release(device *gpu, uint64_t start) {
  region **r = &gpu->allocations[window_of(start)];
  close_region(*r);
  free(*r);
  *r = NULL;
  gpu->live_allocations--;
}

region *find_allocation(const device *gpu, uint64_t at, uint64_t *offset) {
  uint64_t window = window_of(at);
  *offset = at - allocation_start(window);
  return window < gpu->window_count ? gpu->allocations[window] : NULL;
}

void refine(const region *r, page *p, unsigned granule_bits) {
  if (p->cells && p->granule_bits <= granule_bits) return;
  size_t count = (r->size < PAGE_SIZE ? padded(r->size) : PAGE_SIZE) >> granule_bits;
  cell *cells = or_stop(malloc(count * sizeof *cells));
  for (size_t i = 0; i < count; i++)
    cells[i] = p->cells ? p->cells[i >> (p->granule_bits - granule_bits)]
                        : (cell){.write = p->is_initialized ? LONG_AGO : 0};
  free(p->cells);
  p->cells = cells;
  p->granule_bits = granule_bits;
}

static size_t end_in_page(size_t at, size_t end) {
  size_t next = (at | (PAGE_SIZE - 1)) + 1;
  return next < end ? next : end;
}

void mark_bytes(region *r, size_t offset, size_t size, bool is_initialized) {
  for (size_t at = offset, end; at < offset + size; at = end) {
    page *p = &r->pages[at >> PAGE_BITS];
    end = end_in_page(at, offset + size);
    if (at % PAGE_SIZE == 0 && (end % PAGE_SIZE == 0 || end == r->size)) {
      free(p->cells);
      *p = (page){.is_initialized = is_initialized};
      continue;
    }
    refine(r, p, (unsigned)__builtin_ctzll(at | end | 1 << COARSEST));
    for (size_t i = at; i < end; i += (size_t)1 << p->granule_bits)
      p->cells[(i % PAGE_SIZE) >> p->granule_bits] = (cell){.write = is_initialized ? LONG_AGO : 0};
  }
}

size_t measure_run(const region *r, size_t offset, size_t limit, bool *is_initialized) {
  for (size_t at = offset; at < offset + limit;) {
    const page *p = &r->pages[at >> PAGE_BITS];
    bool here = p->cells ? p->cells[(at % PAGE_SIZE) >> p->granule_bits].write : p->is_initialized;
    if (at == offset) *is_initialized = here;
    if (here != *is_initialized) return at - offset;
    at = (at | (((size_t)1 << (p->cells ? p->granule_bits : PAGE_BITS)) - 1)) + 1;
  }
  return limit;
}
