// host.c: what the code of a built library asks of the instance that runs it.
#include "code.h"
#include "runtime.h"

static _Thread_local cotan_host *host;

void cotan_host_use(cotan_host *chosen) { host = chosen; }

void *cotan_host_prepared(void) { return host->prepared; }

static void reserve(void **bytes) { cotan_tape_alloc(*(const size_t *)bytes, 0); }

// A loop inside a shared one finds no host, and runs in order.
__attribute__((noinline)) void cotan_host_share(void (*task)(const void *, int64_t),
                                                const void *captured, int64_t count,
                                                size_t scratch) {
  cotan_host *own = host;
  if (count < 2 || !own || !own->share) {
    for (int64_t i = 0; i < count; i++) task(captured, i);
    return;
  }
  host = NULL;
  const char *message = own->share(own, &(cotan_loop){task, captured, count, scratch, reserve});
  host = own;
  if (message) cotan_fail(message);
}

__attribute__((noinline)) void cotan_host_errand(size_t errand, void *at, void *other, size_t n) {
  const char *message = host->errand(host->gpu, errand, at, other, n);
  if (message) cotan_fail(message);
}
