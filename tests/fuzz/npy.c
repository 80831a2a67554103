// npy.c: a fuzzer of the .npy reader. What it reads must come back the same from the writer.
#include <stdlib.h>
#include <string.h>

#include "base/npy.h"

static void check_round_trip(ct_diag *diag, const ct_dense *first) {
  char *bytes = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&bytes, &length);
  ct_dense second;
  if (!out || !ct_write_npy(out, first) || fclose(out) ||
      ct_read_npy(diag, "second", bytes, length, &second) != CT_OK)
    abort();
  if (second.kind != first->kind || second.size != first->size || second.rank != first->rank ||
      memcmp(second.sizes, first->sizes, first->rank * sizeof *first->sizes) != 0 ||
      memcmp(second.data, first->data, ct_dense_count(first) * first->size) != 0)
    abort();
  free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  ct_diag diag = {.arena = ct_arena_create()};
  ct_dense array;
  if (ct_read_npy(&diag, "first", bytes, length, &array) == CT_OK) check_round_trip(&diag, &array);
  else if (!diag.messages.len) abort();
  ct_arena_destroy(diag.arena);
  return 0;
}
