// code.h: all that the wrapper of a library knows of its compiled code.
#ifndef COTAN_LIBRARY_CODE_H
#define COTAN_LIBRARY_CODE_H

#include <stddef.h>

// A body takes one table of addresses: that of the symbols' values, then those of the weights, the
// inputs, the outputs, and the new values of the state. An output with a size that the run reveals
// is made in the workspace, and the body notes its address and its sizes.
typedef struct {
  // Gives null or a message. `bytes` has the length of each entry of the table.
  const char *(*run)(void **workspace, const void *body, void **table, const size_t *bytes);
  void (*close)(void *workspace);
  const void *set_up;  // a body that runs once, with no table; or null
  const void *bodies[5];
} cotan_code;

#endif
