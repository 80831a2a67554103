// code.h: all that the wrapper of a library knows of its compiled code.
#ifndef COTAN_CODE_H
#define COTAN_CODE_H

#include <stddef.h>
#include <stdint.h>

// A loop whose iterations may run on any thread, in any order.
typedef struct {
  void (*task)(const void *captured, int64_t iteration);
  const void *captured;
  int64_t count;
  size_t scratch;            // the bytes of tape that an iteration takes, as far as they are known
  void (*reserve)(void **);  // a body that takes as many bytes as its one argument points to
} cotan_loop;

struct cotan_gpu;

// What an instance does for the code that it runs.
typedef struct cotan_host {
  const char *(*share)(struct cotan_host *host, const cotan_loop *loop);  // null, or a message
  // For a GPU: runs a cotan_errand of library/offload.h. It gives the same.
  const char *(*errand)(struct cotan_gpu *gpu, size_t errand, void *at, void *other, size_t n);
  struct cotan_team *team;
  struct cotan_gpu *gpu;
  char *prepared;  // the tensors that depend on fixed weights alone
} cotan_host;

// What the body `prepare` makes.
typedef struct {
  uint64_t bytes;
  uint64_t recipe;  // a hash of what it computes, and of where it puts that
  uint64_t source_count;
  uint64_t sources[];  // the entries of the table that it reads
} cotan_preparation;

// A body takes one table of addresses: that of the symbols' values, then those of the weights, the
// inputs, the outputs, and the new values of the state. An output with a size that the run reveals
// is made in the workspace, and the body notes its address and its sizes.
typedef struct {
  // Gives null or a message. `bytes` has the length of each entry of the table.
  const char *(*run)(void **workspace, const void *body, void **table, const size_t *bytes);
  void (*close)(void *workspace);
  const void *set_up;  // a body that runs once, with no table; or null
  // For this thread's next runs. It is null where the code needs no host, and so are the next two
  // where there is nothing to prepare.
  void (*use_host)(cotan_host *host);
  const void *prepare;
  const cotan_preparation *preparation;
  // If this is not null, the body of "grad" looks at the word after the last symbol. Unless that is
  // zero, it stops when it has written the results and the state, and leaves a frame there. Given
  // that frame, this body then reads the seeds and writes the gradients. It also uses the workspace
  // of the first, and the weights, inputs, results and state where the first had them.
  const void *resume;
  const void *bodies[5];
} cotan_code;

#endif
