// openmp.c: OpenMP's run time, as one member of a team sees it.
// Sharing out a loop is plain arithmetic here, so that the analyses see each member's counted loop.
// MODEL(NAME) stands for NAME in all differentiated code, and MEMBER(NAME) in parallel regions
// alone. src/opt/teams.c gives the markers their meaning.
#include <stdbool.h>
#include <stdint.h>

#include "models/model.h"

#define INLINE __attribute__((always_inline))
#define MEMBER(name) PASTE(cotan_member_, name)

int cotan_omp_thread(void), cotan_omp_threads(void);
void cotan_omp_barrier(void);
void *cotan_omp_first(void *own);  // a barrier, which gives all members the argument of the first
void cotan_omp_excludes(void);     // the region locks out threads that may not be its own
void cotan_team_await(int enters);

enum { STATIC_CHUNKED = 33, MODIFIERS = 3 << 29 };

typedef struct {
  int64_t first, count;
  bool is_last;
} share;

// As libomp divides a static loop: the first members take one more iteration.
static INLINE share block_of(int64_t trips) {
  int64_t own = cotan_omp_thread(), all = cotan_omp_threads();
  int64_t each = trips / all, rest = trips % all;
  share s = {(own * each) + (own < rest ? own : rest), each + (own < rest), false};
  s.is_last = (s.count > 0) & (s.first + s.count == trips);
  return s;
}

// A member whose chunk would start past the end gets the bounds of an empty loop.
static INLINE share first_chunk(int64_t trips, int64_t chunk) {
  int64_t own = cotan_omp_thread(), all = cotan_omp_threads();
  return (share){own * chunk < trips ? own * chunk : trips, own * chunk < trips ? chunk : 0,
                 trips > 0 && own == (trips - 1) / chunk % all};
}

// What a member has left of a loop whose schedule is open. It takes one block.
typedef struct {
  int64_t low, high;
  int32_t is_last, is_pending;
} dispatch;

// Both compilers count the iterations by one. `state` replaces an argument that only names a place.
#define DEFINE_LOOPS(suffix, type, step_type)                                                  \
  INLINE void MODEL(__kmpc_for_static_init_##suffix)(                                          \
      void *place, int32_t thread, int32_t schedule, int32_t *is_last, type *low, type *high,  \
      step_type *stride, step_type step, step_type chunk) {                                    \
    (void)place, (void)thread, (void)step;                                                     \
    int64_t start = (int64_t)*low, trips = (int64_t)(type)(*high - *low + 1);                  \
    int64_t size = chunk < 1 ? 1 : (chunk > trips && trips > 0 ? trips : chunk);               \
    bool has_chunks = (schedule & ~MODIFIERS) == STATIC_CHUNKED;                               \
    share s = has_chunks ? first_chunk(trips, size) : block_of(trips);                         \
    int64_t round = size * cotan_omp_threads();                                                \
    *low = (type)(start + s.first);                                                            \
    *high = (type)(start + s.first + s.count - 1);                                             \
    *stride = (step_type)(has_chunks && round < trips ? round : trips + !trips);               \
    *is_last = s.is_last;                                                                      \
  }                                                                                            \
  INLINE void MODEL(__kmpc_dispatch_init_##suffix)(dispatch * state, int32_t thread,           \
                                                   int32_t schedule, type low, type high,      \
                                                   step_type step, step_type chunk) {          \
    (void)thread, (void)schedule, (void)step, (void)chunk;                                     \
    share s = block_of(high < low ? 0 : (int64_t)(high - low) + 1);                            \
    state->low = (int64_t)low + s.first;                                                       \
    state->high = state->low + s.count - 1;                                                    \
    state->is_last = s.is_last;                                                                \
    state->is_pending = s.count > 0;                                                           \
  }                                                                                            \
  INLINE int32_t MODEL(__kmpc_dispatch_next_##suffix)(dispatch * state, int32_t thread,        \
                                                      int32_t *is_last, type *low, type *high, \
                                                      step_type *stride) {                     \
    int32_t is_pending = state->is_pending;                                                    \
    (void)thread;                                                                              \
    *low = (type)state->low;                                                                   \
    *high = (type)state->high;                                                                 \
    *stride = 1;                                                                               \
    *is_last = state->is_last;                                                                 \
    state->is_pending = 0;                                                                     \
    return is_pending;                                                                         \
  }                                                                                            \
  DEFINE_EMPTY(MODEL(__kmpc_dispatch_fini_##suffix))

#define DEFINE_EMPTY(name) \
  INLINE void name(void *place, int32_t thread) { (void)place, (void)thread; }

DEFINE_LOOPS(4, int32_t, int32_t)
DEFINE_LOOPS(4u, uint32_t, int32_t)
DEFINE_LOOPS(8, int64_t, int64_t)
DEFINE_LOOPS(8u, uint64_t, int64_t)
DEFINE_EMPTY(MODEL(__kmpc_for_static_fini))
DEFINE_EMPTY(MODEL(__kmpc_dispatch_deinit))
DEFINE_EMPTY(MODEL(__kmpc_end_single))
DEFINE_EMPTY(MODEL(__kmpc_end_master))
DEFINE_EMPTY(MODEL(__kmpc_end_masked))

INLINE void MODEL(__kmpc_push_proc_bind)(void *place, int32_t thread, int32_t policy) {
  (void)place, (void)thread, (void)policy;
}

INLINE void MODEL(__kmpc_barrier)(void *place, int32_t thread) {
  (void)place, (void)thread;
  cotan_omp_barrier();
}

INLINE int32_t MODEL(__kmpc_masked)(void *place, int32_t thread, int32_t filter) {
  return (void)place, (void)thread, cotan_omp_thread() == filter;
}

INLINE int32_t MODEL(__kmpc_master)(void *place, int32_t thread) {
  return MODEL(__kmpc_masked)(place, thread, 0);
}

INLINE int32_t MODEL(__kmpc_single)(void *place, int32_t thread) {
  return MODEL(__kmpc_masked)(place, thread, 0);
}

INLINE void MODEL(__kmpc_copyprivate)(void *place, int32_t thread, int64_t bytes, void *own,
                                      void (*copy)(void *, void *), int32_t is_source) {
  (void)place, (void)thread, (void)bytes;
  void *source = cotan_omp_first(own);
  if (!is_source) copy(own, source);
  cotan_omp_barrier();
}

// The answer 1 has each member add its own part to the shared variables.
INLINE int32_t MODEL(__kmpc_reduce_nowait)(void *place, int32_t thread, int32_t count,
                                           int64_t bytes, void *parts, void *combine, void *lock) {
  (void)place, (void)thread, (void)count, (void)bytes, (void)parts, (void)combine, (void)lock;
  cotan_team_await(true);
  return 1;
}

INLINE void MODEL(__kmpc_end_reduce_nowait)(void *place, int32_t thread, void *lock) {
  (void)place, (void)thread, (void)lock;
  cotan_team_await(false);
}

// Both compilers follow this one with a barrier of their own.
INLINE int32_t MODEL(__kmpc_reduce)(void *place, int32_t thread, int32_t count, int64_t bytes,
                                    void *parts, void *combine, void *lock) {
  return MODEL(__kmpc_reduce_nowait)(place, thread, count, bytes, parts, combine, lock);
}

INLINE void MODEL(__kmpc_end_reduce)(void *place, int32_t thread, void *lock) {
  MODEL(__kmpc_end_reduce_nowait)(place, thread, lock);
}

// With one block each, the members' turns are in the order of the iterations.
INLINE void MODEL(__kmpc_ordered)(void *place, int32_t thread) {
  (void)place, (void)thread;
  cotan_team_await(true);
}

INLINE void MODEL(__kmpc_end_ordered)(void *place, int32_t thread) {
  (void)place, (void)thread;
  cotan_team_await(false);
}

INLINE void MEMBER(omp_set_lock)(void *lock) {
  (void)lock;
  cotan_omp_excludes();
  cotan_team_await(true);
}

INLINE void MEMBER(omp_unset_lock)(void *lock) { (void)lock, cotan_team_await(false); }

#define DEFINE_LOCK(type, take, give, ...) \
  INLINE type MEMBER(take)(void *lock) {   \
    MEMBER(omp_set_lock)(lock);            \
    __VA_ARGS__;                           \
  }                                        \
  INLINE type MEMBER(give)(void *lock) {   \
    MEMBER(omp_unset_lock)(lock);          \
    __VA_ARGS__;                           \
  }

DEFINE_LOCK(void, omp_set_nest_lock, omp_unset_nest_lock, return)
DEFINE_LOCK(void, omp_set_lock_, omp_unset_lock_, return)
DEFINE_LOCK(void, omp_set_nest_lock_, omp_unset_nest_lock_, return)
DEFINE_LOCK(int, pthread_spin_lock, pthread_spin_unlock, return 0)
DEFINE_LOCK(int, mtx_lock, mtx_unlock, return 0)
DEFINE_LOCK(int, pthread_mutex_lock, pthread_mutex_unlock, return 0)

INLINE void MEMBER(__kmpc_critical)(void *place, int32_t thread, void *lock) {
  (void)place, (void)thread;
  MEMBER(omp_set_lock)(lock);
}

INLINE void MEMBER(__kmpc_critical_with_hint)(void *place, int32_t thread, void *lock,
                                              int32_t hint) {
  (void)hint;
  MEMBER(__kmpc_critical)(place, thread, lock);
}

INLINE void MEMBER(__kmpc_end_critical)(void *place, int32_t thread, void *lock) {
  (void)place, (void)thread;
  MEMBER(omp_unset_lock)(lock);
}

INLINE void MEMBER(__kmpc_flush)(void *place) {
  (void)place;
  cotan_team_await(true);
  cotan_team_await(false);
}

INLINE int MEMBER(omp_get_thread_num)(void) { return cotan_omp_thread(); }
INLINE int MEMBER(omp_get_thread_num_)(void) { return cotan_omp_thread(); }
INLINE int MEMBER(omp_get_num_threads)(void) { return cotan_omp_threads(); }
INLINE int MEMBER(omp_get_num_threads_)(void) { return cotan_omp_threads(); }
