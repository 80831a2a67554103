// redo.c: put back what the reverse sweep took back, so that the caller finds the function's
// results.
#include <string.h>

#include "runtime.h"

typedef struct note {
  struct note *older;
  void *address;
  size_t bytes;
  char value[];
} note;

void cotan_redo_note(void **log, void *address, size_t bytes) {
  note *n = cotan_tape_alloc(sizeof *n + bytes, 0);
  n->older = *log;
  n->address = address;
  n->bytes = bytes;
  memcpy(n->value, address, bytes);
  *log = n;
}

void cotan_redo(void **log) {
  for (const note *n = *log; n; n = n->older) memcpy(n->address, n->value, n->bytes);
}
