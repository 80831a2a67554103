// threads.h: a library's threads. The pool has the workers, and an instance has a team, which hires
// some of them for the length of a call.
#ifndef COTAN_LIBRARY_THREADS_H
#define COTAN_LIBRARY_THREADS_H

#include <stdatomic.h>

#include "wrapper.h"

enum { COTAN_MOST_THREADS = 256, COTAN_APART = 128 };  // bytes that keep two writers out of a line

// ---- cores.c ----

COTAN_PRIVATE int cotan_count_cores(void);  // that the affinity mask and the quota leave us
// The processors that the quotas of a control group and its parents pay for, or 0 for any number.
// `groups` is laid out as /proc/self/cgroup is, and `root` as /sys/fs/cgroup.
COTAN_PRIVATE int cotan_quota(const char *groups, const char *root);

// ---- pool.c ----

typedef struct cotan_worker cotan_worker;

// A worker that is free or new, while the pool has fewer than `most`; or null.
COTAN_PRIVATE cotan_worker *cotan_hire(int most);
COTAN_PRIVATE void cotan_dismiss(cotan_worker *worker);
COTAN_PRIVATE void cotan_offer(cotan_worker *worker, void (*job)(void *), void *argument);
// Takes the offer back, or waits for the job if the worker has begun it.
COTAN_PRIVATE void cotan_withdraw(cotan_worker *worker);

#endif
