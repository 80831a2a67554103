// input.c: reading into memory that may carry derivatives.
// The library fills a buffer of the model's own. Copying from there makes the target constant.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model.h"

DECLARE(fread);
DECLARE(read);

static void *buffer_for(size_t count, size_t size) {
  void *buffer = calloc(count ? count : 1, size ? size : 1);
  if (buffer) return buffer;
  (void)fputs("cotan: out of memory while reading in differentiated code\n", stderr);
  abort();
}

static void deliver(void *to, void *buffer, size_t bytes) {
  memcpy(to, buffer, bytes);
  free(buffer);
}

size_t MODEL(fread)(void *to, size_t size, size_t count, FILE *file) {
  void *buffer = buffer_for(count, size);
  size_t got = REAL(fread)(buffer, size, count, file);
  deliver(to, buffer, got * size);
  return got;
}

ssize_t MODEL(read)(int descriptor, void *to, size_t bytes) {
  void *buffer = buffer_for(bytes, 1);
  ssize_t got = REAL(read)(descriptor, buffer, bytes);
  deliver(to, buffer, got > 0 ? (size_t)got : 0);
  return got;
}

// The start of libstdc++'s std::istream.
typedef struct {
  void *virtual_table;
  long latest_count;
} istream;

istream *REAL(_ZNSi4readEPcl)(istream *in, char *to, long bytes);

istream *MODEL(_ZNSi4readEPcl)(istream *in, char *to, long bytes) {
  char *buffer = buffer_for(bytes > 0 ? (size_t)bytes : 0, 1);
  REAL(_ZNSi4readEPcl)(in, buffer, bytes);
  deliver(to, buffer, (size_t)in->latest_count);
  return in;
}

// A stream never gives a NaN, and leaves the target alone if it has already failed.
#define EXTRACTOR(name, type)                                \
  istream *REAL(name)(istream *, __typeof__(type) *);        \
  istream *MODEL(name)(istream * in, __typeof__(type) *to) { \
    type number = NAN;                                       \
    REAL(name)(in, &number);                                 \
    if (!isnan(number)) *to = number;                        \
    return in;                                               \
  }

EXTRACTOR(_ZNSirsERf, float)
EXTRACTOR(_ZNSirsERd, double)
EXTRACTOR(_ZNSirsERe, long double)
EXTRACTOR(_ZNSi10_M_extractIfEERSiRT_, float)
EXTRACTOR(_ZNSi10_M_extractIdEERSiRT_, double)
EXTRACTOR(_ZNSi10_M_extractIeEERSiRT_, long double)
