// tape.c: each thread's tape, a stack of chunks with a bump pointer.
// Chunks stay with the thread between requests, since fresh pages cost more than the derivative.
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "pages.h"
#include "runtime.h"

enum { GRAIN = 16, FIRST_CHUNK = 1 << 16, LARGEST_STEP = 1 << 26 };

enum { LOOK_AHEAD = 4096, CACHE_LINE = 64, LONG_ARRAY = 256 };

typedef struct chunk {
  struct chunk *newer;
  char *end;
  _Alignas(GRAIN) char bytes[];
} chunk;

typedef struct deferred {
  struct deferred *older;
  cotan_deallocator *deallocate;
  void *memory;
  size_t second, third;
} deferred;

typedef struct {
  char *next, *end;
  chunk *current;
  deferred *frees;
  size_t below;  // bytes in use in the older chunks
} position;

typedef struct {
  position top;
  chunk *first;
  void *frame;  // of a tape that waits for its reverse sweep
  struct branch *branches;
  size_t branch_count;
  char *spare;  // memory for the private sums of a team
  size_t spare_bytes;
  struct cotan_bin *bins;
} tape;

// The tape of one member of a team.
typedef struct branch {
  tape tape;
  position start;  // of the team at hand
} branch;

static _Thread_local tape own;
static pthread_key_t owner;
static pthread_once_t owner_once = PTHREAD_ONCE_INIT;
static bool has_owner;

static void free_tape(const tape *t) {
  for (chunk *c = t->first, *newer; c; c = newer) {
    newer = c->newer;
    free(c);
  }
  for (size_t i = 0; i < t->branch_count; i++) free_tape(&t->branches[i].tape);
  free(t->branches);
  free(t->spare);
  cotan_empty_bins(t->bins);
}

static void free_chunks(void *unused) {
  (void)unused;
  free_tape(&own);
  own = (tape){0};
}

static void create_owner(void) { has_owner = pthread_key_create(&owner, free_chunks) == 0; }

// The last thread runs no key's destructor, and an unloaded library must leave none behind.
__attribute__((destructor)) static void at_unload(void) {
  free_chunks(NULL);
  if (has_owner) pthread_key_delete(owner);
}

static void *checked(void *memory) {
  if (!memory)
    cotan_fail(
        "error: out of memory for the tape of a derivative. The manual's page memory.md says which "
        "loops are taped whole; for any other, lower COTAN_TAPE_BUDGET");
  return memory;
}

// Huge pages are cheaper to get and to walk. The last one in use may be mostly empty.
static void ask_for_huge_pages(chunk *c) {
  enum { HUGE_PAGE = 1 << 21, FEWEST_PAGES = 3 };
  char *first = c->bytes + (-(uintptr_t)c->bytes % HUGE_PAGE);
  if (c->end - c->bytes >= (ptrdiff_t)FEWEST_PAGES * HUGE_PAGE)
    (void)madvise(first, (size_t)(c->end - first) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

static chunk *new_chunk(size_t bytes) {
  size_t step = own.top.current ? 2 * (size_t)(own.top.end - own.top.current->bytes) : FIRST_CHUNK;
  if (step > LARGEST_STEP) step = LARGEST_STEP;
  if (bytes < step) bytes = step;
  size_t whole = bytes < SIZE_MAX / 4 ? sizeof(chunk) + bytes : SIZE_MAX / 4;
  chunk *fresh = checked(whole < COTAN_HUGE_PAGE ? malloc(whole) : cotan_large_block(whole));
  fresh->end = fresh->bytes + bytes;
  ask_for_huge_pages(fresh);
  pthread_once(&owner_once, create_owner);
  if (has_owner) (void)pthread_setspecific(owner, &own);
  return fresh;
}

static size_t used_at(const position *p) {
  return p->current ? p->below + (size_t)(p->next - p->current->bytes) : 0;
}

size_t cotan_tape_used(void) { return used_at(&own.top); }

// Moves on to a chunk with room for `bytes`. One that is too small for them is replaced.
__attribute__((cold, noinline, preserve_most)) static void advance(size_t bytes) {
  own.top.below = cotan_tape_used();
  chunk **link = own.top.current ? &own.top.current->newer : &own.first;
  if (!*link || (size_t)((*link)->end - (*link)->bytes) < bytes) {
    chunk *fresh = new_chunk(bytes);
    fresh->newer = *link ? (*link)->newer : NULL;
    free(*link);
    *link = fresh;
  }
  own.top.current = *link;
  own.top.next = (*link)->bytes;
  own.top.end = (*link)->end;
}

__attribute__((always_inline)) void *cotan_tape_alloc(size_t bytes, size_t align) {
  if (bytes >= LONG_ARRAY && align < CACHE_LINE) align = CACHE_LINE;  // for vector accesses
  size_t slack = align > GRAIN ? align - GRAIN : 0;
  size_t room =
      (bytes < SIZE_MAX / 2 ? (bytes + GRAIN - 1) & -(size_t)GRAIN : SIZE_MAX / 2) + slack;
  // Not `<`, so that even an empty allocation is not null.
  if (__builtin_expect((size_t)((uintptr_t)own.top.end - (uintptr_t)own.top.next) <= room, 0))
    advance(room + GRAIN);
  char *memory = own.top.next;
  own.top.next = memory + room;
  return slack ? memory + (-(uintptr_t)memory & (align - 1)) : memory;
}

// A reverse sweep goes down the tape in jumps, which the processor cannot foresee.
__attribute__((always_inline)) void cotan_tape_prefetch(const char *frame) {
  __builtin_prefetch(frame - LOOK_AHEAD);
  __builtin_prefetch(frame - LOOK_AHEAD - CACHE_LINE);
}

void *cotan_tape_mark(void) {
  position before = own.top, *mark = cotan_tape_alloc(sizeof *mark, 0);
  *mark = before;
  if (!before.current) *mark = (position){own.first->bytes, own.first->end, own.first, NULL, 0};
  return mark;
}

__attribute__((noinline)) static void run_frees(const deferred *stop) {
  while (own.top.frees != stop) {
    const deferred *d = own.top.frees;
    own.top.frees = d->older;
    d->deallocate(d->memory, d->second, d->third);
  }
}

void cotan_tape_release(void *mark) {
  const position *before = mark;
  if (own.top.frees != before->frees) run_frees(before->frees);
  own.top = *before;
  // The next user of these bytes is in another alias group, so no access may cross this point.
  __asm__ volatile("" ::: "memory");
}

void cotan_tape_defer(cotan_deallocator *deallocate, void *memory, size_t second, size_t third) {
  deferred *d = cotan_tape_alloc(sizeof *d, 0);
  *d = (deferred){own.top.frees, deallocate, memory, second, third};
  own.top.frees = d;
}

// Split mode. A handle holds whichever of the two tapes is not in use.
static void *exchange(tape *handle) {
  tape other = *handle;
  *handle = own;
  own = other;
  return handle;
}

void *cotan_tape_begin(void) { return exchange(checked(calloc(1, sizeof(tape)))); }

void *cotan_tape_detach(void *outer, void *frame) {
  own.frame = frame;
  return exchange(outer);
}

void *cotan_tape_attach(void *handle) { return exchange(handle); }

void *cotan_tape_frame(void *handle) { return (void)handle, own.frame; }

void cotan_tape_dispose(void *outer) {
  run_frees(NULL);
  free_chunks(NULL);
  free(exchange(outer));
}

// Teams. What their members tape counts as the thread's own, and is released with that.
void *cotan_tape_fork(size_t count) {
  if (count > own.branch_count) {
    if (!own.first) cotan_tape_alloc(0, 0);  // so that the end of the thread frees them
    own.branches = checked(realloc(own.branches, count * sizeof(branch)));
    while (own.branch_count < count) own.branches[own.branch_count++] = (branch){0};
  }
  for (size_t i = 0; i < count; i++) own.branches[i].start = own.branches[i].tape.top;
  return own.branches;
}

void cotan_tape_switch(void *branches, size_t member) {
  exchange(&((branch *)branches)[member].tape);
}

static void release_branch(void *mark, size_t member, size_t unused) {
  branch *branches = own.branches;
  (void)unused;
  cotan_tape_switch(branches, member);
  cotan_tape_release(mark);
  cotan_tape_switch(branches, member);
}

void cotan_tape_join(size_t count) {
  for (size_t i = 0; i < count; i++) {
    size_t taped = used_at(&own.branches[i].tape.top) - used_at(&own.branches[i].start);
    if (!taped) continue;
    position *mark = cotan_tape_alloc(sizeof *mark, 0);
    *mark = own.branches[i].start;
    cotan_tape_defer(release_branch, mark, i, 0);
    own.top.below += taped;
  }
}

void *cotan_tape_spare(size_t bytes) {
  if (bytes <= own.spare_bytes) return own.spare;
  free(own.spare);
  own.spare = aligned_alloc(CACHE_LINE, bytes);
  own.spare_bytes = own.spare ? bytes : 0;
  return own.spare;
}

struct cotan_bin **cotan_tape_bins(void) {
  if (!own.first)
    cotan_tape_release(cotan_tape_mark());  // so that the end of the thread frees them
  return &own.bins;
}
