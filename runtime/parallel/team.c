// team.c: run the members of a team on OpenMP's threads, each with a tape of its own.
//
// The outcome is that of running them one after the other. A member that is about to synchronize
// awaits its turn, which comes when all before it have passed theirs on. So a reverse sweep, whose
// members count backwards, meets the critical sections in reverse, and a replay repeats them.
#include "team.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
typedef struct {
  int32_t reserved, flags, unused[2];
  const char *place;
} origin;

int32_t __kmpc_global_thread_num(const origin *);
void __kmpc_push_num_threads(const origin *, int32_t thread, int32_t count);
void __kmpc_fork_call(const origin *, int32_t arguments, void *body, ...);
// NOLINTEND(bugprone-reserved-identifier)
int omp_get_thread_num(void), omp_get_num_threads(void), omp_get_max_threads(void);
int omp_get_thread_limit(void), omp_in_parallel(void);

enum { MUCH_TO_ADD = 1 << 17 };

typedef struct {
  cotan_work *work;
  void *frame, *tapes;
  const cotan_sums *sums;  // or null
  size_t count, turn;
  bool descends, *has_passed;
  pthread_mutex_t lock;
  pthread_cond_t moved;
  _Atomic size_t ends;  // libomp orders the threads too, but ThreadSanitizer cannot see that
  const char *_Atomic failure;
} team;

typedef struct {
  team *team;
  size_t index;
  bool has_turn, has_passed;
} member;

static _Thread_local member *self;
static _Thread_local int held;  // locks, by the member at hand

int cotan_team_size(int wanted, int synchronizes) {
  if (self) return 1;
  if (omp_in_parallel()) return !synchronizes;
  int size = wanted > 0 ? wanted : omp_get_max_threads(), limit = omp_get_thread_limit();
  return size < limit ? size : limit;
}

bool cotan_team_surrounds(void) { return omp_get_num_threads() > 1; }

__attribute__((noinline)) void cotan_team_await(int enters) {
  member *m = self;
  held += enters ? 1 : -1;
  if (!enters || !m || m->has_turn) return;
  pthread_mutex_lock(&m->team->lock);
  while (m->team->turn < m->index) pthread_cond_wait(&m->team->moved, &m->team->lock);
  pthread_mutex_unlock(&m->team->lock);
  m->has_turn = true;
}

static void pass_on(member *m) {
  team *t = m->team;
  if (m->has_passed) return;
  pthread_mutex_lock(&t->lock);
  m->has_passed = t->has_passed[m->index] = true;
  while (t->turn < t->count && t->has_passed[t->turn]) t->turn++;
  pthread_cond_broadcast(&t->moved);
  pthread_mutex_unlock(&t->lock);
}

// Counts the teams that run on this thread alone, whose turn is that of the team round them.
static _Thread_local size_t depth;

__attribute__((noinline)) void cotan_team_pass(void) {
  if (self && !depth) pass_on(self);
}

#define DEFINE_ADDITION(name, type)                                                               \
  void name(type *to, type more) {                                                                \
    if (more == 0) return;                                                                        \
    if (!self) {                                                                                  \
      *to += more;                                                                                \
      return;                                                                                     \
    }                                                                                             \
    type old, sum;                                                                                \
    __atomic_load(to, &old, __ATOMIC_RELAXED);                                                    \
    do sum = old + more;                                                                          \
    while (!__atomic_compare_exchange(to, &old, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)); \
  }
DEFINE_ADDITION(cotan_team_add_f32, float)
DEFINE_ADDITION(cotan_team_add_f64, double)

// Turns stand in for locks, which is right only if each member finds all of them free.
static void run_member(cotan_work *work, void *frame, size_t index, const intptr_t *shifts) {
  int before = held;
  work(frame, index, shifts);
  if (held != before)
    cotan_fail(
        "error: cannot differentiate a thread that holds a lock across a barrier, or across an end "
        "of its parallel region; release it first, and order the threads with barriers");
}

static void do_share(void *argument) {
  const member *m = argument;
  const cotan_sums *s = m->team->sums;
  if (s) cotan_clear_sums(s, m->index);
  run_member(m->team->work, m->team->frame, m->index, s ? s->shifts + (m->index * s->width) : NULL);
}

// OpenMP may give fewer threads than there are members. In both sweeps, a member gets one thread.
static void run_thread(const int32_t *global, const int32_t *local, team *t) {
  (void)global, (void)local;
  size_t threads = (size_t)omp_get_num_threads(), own = (size_t)omp_get_thread_num();
  (void)atomic_load_explicit(&t->ends, memory_order_acquire);
  for (size_t i = t->descends ? threads - 1 - own : own; i < t->count; i += threads) {
    member m = {.team = t, .index = i};
    size_t tape = t->descends ? t->count - 1 - i : i;
    self = &m;
    cotan_tape_switch(t->tapes, tape);
    const char *failure = cotan_attempt(do_share, &m);
    cotan_tape_switch(t->tapes, tape);
    self = NULL;
    if (failure) atomic_store(&t->failure, failure);
    pass_on(&m);
  }
  atomic_fetch_add_explicit(&t->ends, 1, memory_order_release);
}

// The compiler tells by the name that this fork is not the user's.
__attribute__((noinline)) static void cotan_team_fork(cotan_work *work, void *frame,
                                                      const cotan_sums *sums, size_t count,
                                                      bool descends) {
  static const origin here = {.flags = 2, .place = ";unknown;unknown;0;0;;"};
  bool has_passed[count];
  memset(has_passed, 0, count);
  team t = {work,
            frame,
            cotan_tape_fork(count),
            sums,
            count,
            .descends = descends,
            .has_passed = has_passed,
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .moved = PTHREAD_COND_INITIALIZER};
  atomic_store_explicit(&t.ends, 0, memory_order_release);
  __kmpc_push_num_threads(&here, __kmpc_global_thread_num(&here), (int32_t)count);
  __kmpc_fork_call(&here, 1, (void *)run_thread, &t);
  (void)atomic_load_explicit(&t.ends, memory_order_acquire);
  pthread_cond_destroy(&t.moved);
  pthread_mutex_destroy(&t.lock);
  cotan_tape_join(count);
  if (t.failure) cotan_fail(t.failure);
}

typedef struct {
  const cotan_sums *sums;
  size_t stream;
} delivery;

static void deliver(void *frame, size_t part, const intptr_t *unused) {
  const delivery *d = frame;
  (void)unused;
  cotan_add_sums(d->sums, d->stream, part, d->sums->members);
}

static void deliver_sums(const cotan_sums *s) {
  for (size_t stream = 0; stream < s->width; stream++) {
    size_t bytes = 0;
    for (size_t at = stream; at < s->members * s->width; at += s->width)
      if (s->shifts[at]) bytes += (size_t)(s->ranges[at].high - s->ranges[at].low);
    if (bytes > MUCH_TO_ADD)
      cotan_team_fork(deliver, &(delivery){s, stream}, NULL, s->members, false);
    else if (bytes) cotan_add_sums(s, stream, 0, 1);
  }
}

__attribute__((noinline)) void cotan_team_run(cotan_work *work, cotan_survey *survey,
                                              const char *streams, void *frame, size_t count,
                                              size_t descends) {
  size_t width = (size_t)(strchrnul(streams, COTAN_PAIRS) - streams), entries = (count * width) + 1;
  cotan_range ranges[entries], hulls[width + 1];
  intptr_t shifts[entries];
  cotan_sums sums = {streams, count, width, ranges, hulls, shifts, 0};
  bool is_parallel = count > 1 && !self;
  for (size_t i = 0; i < entries; i++) ranges[i] = (cotan_range){INTPTR_MAX, INTPTR_MIN};
  for (size_t i = 0; is_parallel && width && i < count; i++) survey(frame, i, ranges + (i * width));
  if (is_parallel && cotan_plan_sums(&sums)) {
    cotan_team_fork(work, frame, &sums, count, descends);
    deliver_sums(&sums);
    return;
  }
  memset(shifts, 0, sizeof shifts);
  size_t nested = self != NULL;
  depth += nested;
  for (size_t i = 0; i < count; i++) run_member(work, frame, i, shifts);
  depth -= nested;
}
