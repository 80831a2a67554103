// machine.h: the emulated device: its memory, and a kernel while it runs.
#ifndef EMULATOR_MACHINE_H
#define EMULATOR_MACHINE_H

#include "program.h"

// A stamp says who touched memory, and when: time, then flags, then a thread, a warp or MANY.
// The clock ticks at each launch, block and barrier.
typedef uint64_t stamp;
enum { WHOLE_WARP = MAX_THREADS, MANY = 0x7ff, WHO = 0x7ff };
enum { WAS_READ = 1 << 12, WAS_ATOMIC = 1 << 13, TICK = 1 << 16 };
enum { LONG_AGO = 1 };
#define IN_FLIGHT (UINT64_C(1) << 63)

// The last plain write, which is zero if there was none, and all other accesses since.
typedef struct {
  stamp write, others;
} cell;

// A page has one cell for each granule, which is as large as the accesses so far allow.
enum { PAGE_BITS = 12, PAGE_SIZE = 1 << PAGE_BITS, COARSEST = 4 };
typedef struct {
  cell *cells;
  unsigned granule_bits;
  bool is_initialized;  // while there are no cells
} page;

typedef struct {
  uint8_t *bytes;
  size_t size;
  page *pages;
  const char *name;  // of a variable
  unsigned align;
  bool is_shared, is_read_only;
} region;

// Each allocation lies in the middle of a window of addresses, none of which is valid on the host.
// Each shared variable has a smaller window. So no overrun lands in a neighbour.
enum { WINDOW_BITS = 38, SHARED_WINDOW_BITS = 22, MAX_WINDOWS = 1 << 23 };
enum { SHARED_WINDOW = 1, LOCAL_WINDOW, PARAMETER_WINDOW, FIRST_ALLOCATION };
#define DEVICE_TAG (UINT64_C(1) << 62)
static inline uint64_t window_start(uint64_t w) { return DEVICE_TAG + (w << WINDOW_BITS); }
static inline uint64_t window_of(uint64_t at) { return (at - DEVICE_TAG) >> WINDOW_BITS; }
static inline uint64_t allocation_start(uint64_t window) {
  return window_start(window) + (UINT64_C(1) << (WINDOW_BITS - 1));
}
static inline uint32_t shared_start(size_t variable) {
  return (uint32_t)((2 * variable) + 1) << (SHARED_WINDOW_BITS - 1);
}

struct device {
  region **allocations;  // by window; null once freed
  size_t window_count, live_allocations;
  stamp clock;
  bool traces;
};

void *allocate_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
bool open_region(region *r, size_t size);
void close_region(region *r);
uint64_t allocate(device *gpu, size_t size);  // zero if there is no room
void release(device *gpu, uint64_t start);
region *find_allocation(const device *gpu, uint64_t at, uint64_t *offset);
void mark_bytes(region *r, size_t offset, size_t size, bool is_initialized);
// How many bytes, up to `limit`, are all initialized or all not.
size_t measure_run(const region *r, size_t offset, size_t limit, bool *is_initialized);
void refine(const region *r, page *p, unsigned granule_bits);

typedef struct {
  region *to;
  const uint8_t *from;
  uint32_t offset, group;
  uint8_t size, from_size, lane;
} pending_copy;

typedef struct launch launch;
struct warp {
  launch *run;
  uint8_t *frame;
  unsigned first_thread;
  lane_mask live, ready, blocked;  // the last two wait at their `pcs`
  unsigned pcs[LANES];
  const instruction *at;
  stamp now;
  CT_VEC(pending_copy) copies;
  uint32_t commits[LANES];
};

struct launch {
  device *gpu;
  const kernel *kernel;
  unsigned grid[3], block[3], position[3];
  size_t dynamic_shared;
  region parameters;

  ct_arena *arena;
  region *shared;
  uint8_t *local, *local_is_set;
  warp *warps;
  unsigned threads, warp_count;
  stamp began, block_began, last_barrier;
  uint64_t instructions, bank_conflicts;
  jmp_buf stop;
};

// Runs a launch of which the first part is filled in. On a fault it says why on standard error.
bool run_launch(launch *run);
_Noreturn void fault(const warp *w, unsigned lane, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline uint32_t *narrow(const warp *w, slot s) { return (uint32_t *)(w->frame + s); }
static inline uint64_t *wide(const warp *w, slot s) { return (uint64_t *)(w->frame + s); }
static inline uint64_t get_lane(const warp *w, slot s, bool is_wide, unsigned lane) {
  return is_wide ? wide(w, s)[lane] : narrow(w, s)[lane];
}
static inline void set_lane(const warp *w, slot s, bool is_wide, unsigned lane, uint64_t bits) {
  if (is_wide) wide(w, s)[lane] = bits;
  else narrow(w, s)[lane] = (uint32_t)bits;
}
static inline lane_mask lanes_where(const warp *w, slot predicate) {
  lane_mask set = 0;
  for (unsigned i = 0; i < LANES; i++) set |= (narrow(w, predicate)[i] & 1) << i;
  return set;
}

effect_function load, load_parameter, store, update_atomically, load_matrices;
effect_function start_copy, commit_copies, wait_for_copies;
effect_function shuffle, vote, reduce_lanes, give_active_mask, synchronize_warp, trap;
effect_function multiply_matrices, multiply_double_matrices;
enum { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BFLY, SHUFFLE_IDX };
enum { VOTE_ALL, VOTE_ANY, VOTE_UNI, VOTE_BALLOT };

#endif
