// buffers.c: between the buffers of messages, with their shadows, and packed memory.
#include <string.h>

#include "events.h"

// Visits the runs of a buffer in order. The items of a dense type come as one run.
typedef struct {
  const cotan_buffer *buffer;
  size_t item, index;
  cotan_run run;
} cursor;

static bool advance(cursor *c) {
  const cotan_layout *l = c->buffer->layout;
  if (c->item >= c->buffer->count || !l->run_count) return false;
  c->run = l->runs[c->index];
  c->run.offset += (ptrdiff_t)(c->buffer->first + c->item) * l->extent;
  if (l->run_count == 1 && (ptrdiff_t)l->bytes == l->extent) {
    c->run.bytes *= c->buffer->count;
    c->item = c->buffer->count;
  } else if (++c->index == l->run_count) {
    c->index = 0;
    c->item++;
  }
  return true;
}

void cotan_mpi_pack(const cotan_buffer *b, char *packed) {
  for (cursor c = {.buffer = b}; advance(&c); packed += c.run.bytes)
    memcpy(packed, b->address + c.run.offset, c.run.bytes);
}

size_t cotan_mpi_unpack(const cotan_buffer *b, const char *packed, size_t bytes) {
  size_t numbers = 0;
  for (cursor c = {.buffer = b}; bytes && advance(&c); packed += c.run.bytes) {
    if (c.run.bytes > bytes) c.run.bytes = bytes;
    memcpy(b->address + c.run.offset, packed, c.run.bytes);
    bytes -= c.run.bytes;
    numbers += c.run.number_size ? c.run.bytes / c.run.number_size : 0;
  }
  return numbers;
}

static double get(const char *from, size_t size) {
  float narrow;
  double wide;
  if (size == sizeof narrow) return memcpy(&narrow, from, sizeof narrow), narrow;
  return memcpy(&wide, from, sizeof wide), wide;
}

static void put(char *to, size_t size, double wide) {
  float narrow = (float)wide;
  if (size == sizeof narrow) memcpy(to, &narrow, sizeof narrow);
  else memcpy(to, &wide, sizeof wide);
}

double *cotan_mpi_values(const cotan_buffer *b) {
  double *values = cotan_mpi_zeroed(b->count * b->layout->numbers, sizeof *values), *next = values;
  for (cursor c = {.buffer = b}; advance(&c);)
    for (size_t at = 0; c.run.number_size && at < c.run.bytes; at += c.run.number_size)
      *next++ = get(b->address + c.run.offset + at, c.run.number_size);
  return values;
}

static void access_table(cotan_table *table, const char *at, char *twin, size_t size,
                         cotan_access how, double *derivative) {
  static void (*const ways[])(cotan_table *, const char *, char *, char *, size_t) = {
      [COTAN_READ] = cotan_table_read,
      [COTAN_WRITE] = cotan_table_write,
      [COTAN_TAKE] = cotan_table_take,
      [COTAN_ADD] = cotan_table_add};
  char number[sizeof(double)];
  put(number, size, *derivative);
  ways[how](table, at, twin, number, size);
  if (how == COTAN_READ || how == COTAN_TAKE) *derivative = get(number, size);
}

static void access_twin(char *twin, size_t size, cotan_access how, double *derivative) {
  if (how == COTAN_READ || how == COTAN_TAKE) *derivative = get(twin, size);
  if (how == COTAN_WRITE) put(twin, size, *derivative);
  if (how == COTAN_TAKE) put(twin, size, 0);
  if (how == COTAN_ADD) put(twin, size, get(twin, size) + *derivative);
}

static void access_lane(const cotan_buffer *b, cotan_lane lane, cotan_access how, double *next,
                        size_t numbers, size_t width) {
  for (cursor c = {.buffer = b}; numbers && advance(&c);) {
    size_t size = c.run.number_size;
    for (size_t done = 0; size && numbers && done < c.run.bytes; done += size) {
      ptrdiff_t at = c.run.offset + (ptrdiff_t)done;
      if (lane.table) access_table(lane.table, b->address + at, lane.twin + at, size, how, next);
      else access_twin(lane.twin + at, size, how, next);
      next += width;
      numbers--;
    }
  }
}

// Memory without a shadow leaves the derivatives as they are.
void cotan_mpi_access(const cotan_event *e, const cotan_buffer *b, cotan_access how,
                      double *derivatives, size_t numbers) {
  if (!b->layout || !numbers || !(b->facts & COTAN_IS_ACTIVE)) return;
  for (size_t i = 0; i < e->session->width; i++) {
    cotan_lane lane = b->lanes[i];
    if (lane.table || lane.twin != b->address)
      access_lane(b, lane, how, derivatives + i, numbers, e->session->width);
    else if ((how == COTAN_WRITE || how == COTAN_TAKE) && (b->facts & COTAN_NEEDS_TWIN))
      cotan_mpi_refuse(e,
                       "this receives numbers through a pointer that has no shadow: in the shadow "
                       "of the structure that holds it, the pointer is null or the same. Give the "
                       "shadow a buffer of its own");
  }
}
