// layouts.c: take a datatype apart, down to the runs of bytes in one item. A layout outlives its
// datatype, which the user may free before the reverse sweep.
#include <stdlib.h>
#include <string.h>

#include "events.h"

enum { NAMED = 0, DUP = 1, CONTIGUOUS = 2, VECTOR = 3, HVECTOR = 5, INDEXED = 6, HINDEXED = 8 };
enum { INDEXED_BLOCK = 9, STRUCT = 11, SUBARRAY = 12, RESIZED = 17, HINDEXED_BLOCK = 18 };
enum { LONGEST_NAME = 256 };

typedef struct {
  const cotan_event *event;
  cotan_layout layout;
  size_t room;
  bool has_text;
} walker;

static void add_run(walker *w, cotan_run run) {
  cotan_layout *l = &w->layout;
  cotan_run *last = l->run_count ? &l->runs[l->run_count - 1] : NULL;
  l->bytes += run.bytes;
  l->numbers += run.number_size ? run.bytes / run.number_size : 0;
  if (last && last->number_size == run.number_size &&
      last->offset + (ptrdiff_t)last->bytes == run.offset) {
    last->bytes += run.bytes;
    return;
  }
  if (!l->runs || l->run_count == w->room) {
    cotan_run *longer = cotan_mpi_zeroed(w->room = (2 * w->room) + 1, sizeof run);
    if (last) memcpy(longer, l->runs, l->run_count * sizeof run);
    free(l->runs);
    l->runs = longer;
  }
  l->runs[l->run_count++] = run;
}

static bool is_among(const char *name, const char *list) {
  size_t length = strlen(name);
  for (const char *at = list; length && (at = strstr(at, name)); at += length)
    if (at > list && at[-1] == ' ' && at[length] == ' ') return true;
  return false;
}

static void add_named(walker *w, mpi_handle type) {
  char text[LONGEST_NAME] = "";
  const char *name = text + strlen("MPI_");
  int bytes = 0, length = 0;
  size_t size = 0;
  MPI_Type_size(type, &bytes);
  MPI_Type_get_name(type, text, &length);
  if (is_among(name,
               " DOUBLE C_DOUBLE_COMPLEX CXX_DOUBLE_COMPLEX DOUBLE_PRECISION REAL8 "
               "DOUBLE_COMPLEX COMPLEX16 "))
    size = sizeof(double);
  else if (is_among(name,
                    " FLOAT C_COMPLEX C_FLOAT_COMPLEX CXX_FLOAT_COMPLEX REAL REAL4 "
                    "COMPLEX COMPLEX8 "))
    size = sizeof(float);
  else if (bytes == 1 && !is_among(name, " BYTE PACKED ")) w->has_text = true;
  else
    w->layout.is_raw |= bytes == 1 || strstr(name, "DOUBLE") || strstr(name, "FLOAT") ||
                        strstr(name, "REAL") || strstr(name, "COMPLEX");
  if (!strcmp(name, "SHORT_INT"))
    cotan_mpi_refuse(w->event, "a derivative cannot send MPI_SHORT_INT; use MPI_2INT");
  add_run(w, (cotan_run){0, (size_t)bytes, size});
}

static void add_items(walker *w, const cotan_layout *item, ptrdiff_t offset, ptrdiff_t count) {
  for (ptrdiff_t i = 0; i < count; i++) {
    for (size_t k = 0; k < item->run_count; k++) {
      cotan_run run = item->runs[k];
      run.offset += offset + (i * item->extent);
      add_run(w, run);
    }
  }
}

// The numbers are the rank, then the sizes, the sizes of the part, its starts, and the order.
static void add_subarray(walker *w, const cotan_layout *item, const int *n, int depth,
                         ptrdiff_t index) {
  int rank = n[0], axis = n[1 + (3 * rank)] ? rank - 1 - depth : depth;
  ptrdiff_t start = (index * n[1 + axis]) + n[1 + (2 * rank) + axis], count = n[1 + rank + axis];
  if (depth + 1 == rank) add_items(w, item, start * item->extent, count);
  for (ptrdiff_t i = 0; depth + 1 < rank && i < count; i++)
    add_subarray(w, item, n, depth + 1, start + i);
}

static void add_block(walker *w, const cotan_layout *item, int combiner, const int *n,
                      const ptrdiff_t *addresses, int i) {
  switch (combiner) {
    case DUP:
    case RESIZED: add_items(w, item, 0, 1); break;
    case CONTIGUOUS: add_items(w, item, 0, n[0]); break;
    case VECTOR: add_items(w, item, (ptrdiff_t)i * n[2] * item->extent, n[1]); break;
    case HVECTOR: add_items(w, item, i * addresses[0], n[1]); break;
    case INDEXED: add_items(w, item, n[1 + n[0] + i] * item->extent, n[1 + i]); break;
    case INDEXED_BLOCK: add_items(w, item, n[2 + i] * item->extent, n[1]); break;
    case HINDEXED_BLOCK: add_items(w, item, addresses[i], n[1]); break;
    case HINDEXED:
    case STRUCT: add_items(w, item, addresses[i], n[1 + i]); break;
    case SUBARRAY: add_subarray(w, item, n, 0, 0); break;
    default:
      cotan_mpi_refuse(w->event,
                       "a derivative cannot pass through this kind of datatype; build it from "
                       "vectors, indexed blocks, structs or subarrays");
  }
}

static bool add_type(walker *w, mpi_handle type);

static void add_part(walker *w, mpi_handle type, int combiner, const int *numbers,
                     const ptrdiff_t *addresses, int which) {
  walker inner = {.event = w->event};
  if (add_type(&inner, type)) MPI_Type_free(&type);
  bool is_one_block = combiner <= CONTIGUOUS || (combiner >= STRUCT && combiner <= RESIZED);
  for (int i = 0; i < (is_one_block ? 1 : numbers[0]); i++)
    add_block(w, &inner.layout, combiner, numbers, addresses, which + i);
  w->has_text |= inner.has_text;
  w->layout.is_raw |= inner.layout.is_raw;
  free(inner.layout.runs);
}

// Gives whether the type is a derived one.
static bool add_type(walker *w, mpi_handle type) {
  int counts[3] = {0}, combiner = NAMED;
  ptrdiff_t low;
  MPI_Type_get_extent(type, &low, &w->layout.extent);
  MPI_Type_get_envelope(type, counts, counts + 1, counts + 2, &combiner);
  if (combiner == NAMED) {
    add_named(w, type);
    return false;
  }
  int *numbers = cotan_mpi_zeroed((size_t)counts[0], sizeof *numbers);
  ptrdiff_t *addresses = cotan_mpi_zeroed((size_t)counts[1], sizeof *addresses);
  mpi_handle *types = (mpi_handle *)cotan_mpi_zeroed((size_t)counts[2], sizeof *types);
  MPI_Type_get_contents(type, counts[0], counts[1], counts[2], numbers, addresses, types);
  for (int i = 0; i < counts[2]; i++) add_part(w, types[i], combiner, numbers, addresses, i);
  free(numbers);
  free(addresses);
  free((void *)types);
  return true;
}

static const cotan_layout *shared(cotan_session *s, cotan_layout fresh) {
  for (const cotan_layout *l = s->layouts; l; l = l->older) {
    if (l->run_count != fresh.run_count || l->extent != fresh.extent || l->is_raw != fresh.is_raw ||
        (fresh.runs && memcmp(l->runs, fresh.runs, l->run_count * sizeof *l->runs) != 0))
      continue;
    free(fresh.runs);
    return l;
  }
  fresh.older = s->layouts;
  s->layouts = cotan_mpi_zeroed(1, sizeof fresh);
  *s->layouts = fresh;
  return s->layouts;
}

void cotan_mpi_describe(cotan_event *e, cotan_buffer *b) {
  walker w = {.event = e};
  add_type(&w, b->type);
  w.layout.is_raw |= w.has_text && !w.layout.numbers;
  b->layout = shared(e->session, w.layout);
  if (!b->count) return;
  if (!b->address && b->layout->bytes)
    cotan_mpi_refuse(e, "a derivative cannot pass through MPI_BOTTOM; name the buffer itself");
  bool are_integers = b->layout->bytes && !b->layout->numbers && !b->layout->runs[0].offset;
  if ((b->layout->is_raw && (b->facts & COTAN_HOLDS_FLOATS)) ||
      (are_integers && (b->facts & COTAN_STARTS_WITH_FLOAT)))
    cotan_mpi_refuse(e,
                     "this buffer carries derivatives, and its datatype hides them; describe its "
                     "numbers as MPI_DOUBLE or MPI_FLOAT");
}
