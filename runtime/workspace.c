// workspace.c: the way into the code of a built library. Its workspace is a tape that belongs to an
// instance, and stands in for the thread's own during a call. code.h has the contract.
#include "runtime.h"

typedef struct {
  void **workspace;
  void (*body)(void **);
  void **table;
  void *mark;
} call;

static void enter(void *argument) {
  call *c = argument;
  *c->workspace = *c->workspace ? cotan_tape_attach(*c->workspace) : cotan_tape_begin();
  c->mark = cotan_tape_mark();
  c->body(c->table);
}

// What the body left on the tape stays readable until the next call. After a failure the tape at
// hand may be that of an inner request, so it is given up.
const char *cotan_workspace_run(void **workspace, const void *body, void **table,
                                const size_t *bytes) {
  (void)bytes;
  call c = {workspace, (void (*)(void **))body, table, NULL};
  const char *message = cotan_attempt(enter, &c);
  if (!message) {
    cotan_tape_release(c.mark);
    cotan_tape_attach(*workspace);
  } else if (*workspace) {
    cotan_tape_dispose(*workspace);
    *workspace = NULL;
  }
  return message;
}

void cotan_workspace_close(void *workspace) { cotan_tape_dispose(cotan_tape_attach(workspace)); }
