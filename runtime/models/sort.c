// sort.c: qsort, qsort_r and bsearch.
// The sort is a stable merge sort of indices. Elements then move whole, so that their derivatives
// travel with them and the comparison only ever sees the caller's own array.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

typedef int comparison(const void *, const void *);
typedef int comparison_with_context(const void *, const void *, void *);

// Each entry point gets its own copy of the loops, in which the kind of comparison is known.
#define INLINE static inline __attribute__((always_inline))

typedef struct sort_job {
  char *base;
  size_t count, size;
  int (*order)(const struct sort_job *job, const char *a, const char *b);
  comparison *plain;
  comparison_with_context *with_context;
  void *context;
} sort_job;

static int plainly(const sort_job *job, const char *a, const char *b) { return job->plain(a, b); }

static int in_context(const sort_job *job, const char *a, const char *b) {
  return job->with_context(a, b, job->context);
}

static void *allocate(size_t count, size_t size) {
  void *memory = malloc(count * size);
  if (memory) return memory;
  (void)fputs("cotan: out of memory while differentiating qsort\n", stderr);
  abort();
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

INLINE int compare(const sort_job *job, size_t i, size_t j) {
  return job->order(job, job->base + i * job->size, job->base + j * job->size);
}

INLINE void merge_runs(const sort_job *job, const size_t *from, size_t *to, size_t width) {
  for (size_t start = 0; start < job->count; start += 2 * width) {
    size_t middle = smaller(start + width, job->count), end = smaller(middle + width, job->count);
    size_t left = start, right = middle;
    for (size_t k = start; k < end; k++) {
      int take_left = right == end || (left < middle && compare(job, from[left], from[right]) <= 0);
      to[k] = take_left ? from[left++] : from[right++];
    }
  }
}

INLINE void permute(const sort_job *job, const size_t *order) {
  size_t size = job->size;
  char *sorted = allocate(job->count, size);
  for (size_t i = 0; i < job->count; i++)
    memcpy(sorted + i * size, job->base + order[i] * size, size);
  for (size_t i = 0; i < job->count; i++) memcpy(job->base + i * size, sorted + i * size, size);
  free(sorted);
}

INLINE void sort(const sort_job *job) {
  if (job->count < 2 || job->size == 0) return;
  size_t *indices = allocate(job->count, 2 * sizeof *indices);
  size_t *order = indices, *spare = indices + job->count;
  for (size_t i = 0; i < job->count; i++) order[i] = i;
  for (size_t width = 1; width < job->count; width *= 2) {
    merge_runs(job, order, spare, width);
    size_t *merged = spare;
    spare = order;
    order = merged;
  }
  permute(job, order);
  free(indices);
}

void MODEL(qsort)(void *base, size_t count, size_t size, comparison *order) {
  sort(&(sort_job){base, count, size, plainly, .plain = order});
}

void MODEL(qsort_r)(void *base, size_t count, size_t size, comparison_with_context *order,
                    void *context) {
  sort(&(sort_job){base, count, size, in_context, .with_context = order, .context = context});
}

void *MODEL(bsearch)(const void *key, const void *base, size_t count, size_t size,
                     comparison *order) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = low + (high - low) / 2;
    char *element = (char *)base + middle * size;
    int side = order(key, element);
    if (side == 0) return element;
    if (side < 0) high = middle;
    else low = middle + 1;
  }
  return NULL;
}
