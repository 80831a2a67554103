// hazards.h: the checks on each access to shared or global memory.
// Two accesses are ordered if they are in different launches, by one thread, or on either side of a
// barrier that both threads passed. Nothing else orders them, so a race is found whichever thread
// happens to run first. Two reads may be unordered, and so may two atomic accesses.
#ifndef EMULATOR_HAZARDS_H
#define EMULATOR_HAZARDS_H

#include "machine.h"

#define HOT static inline __attribute__((always_inline))

typedef struct {
  region *region;
  uint64_t offset;
} place;

// The times that matter to one warp's accesses. They are copied here to stay in registers.
typedef struct {
  const warp *warp;
  stamp began, block_began, last_barrier, now;
} moment;

HOT moment moment_of(const warp *w) {
  return (moment){w, w->run->began, w->run->block_began, w->run->last_barrier, w->now};
}

_Noreturn void report_hazard(const warp *w, unsigned lane, place p, access_kind kind, stamp earlier,
                             bool was_write);

HOT unsigned warp_of(unsigned who) { return who < WHOLE_WARP ? who / LANES : who - WHOLE_WARP; }

// Ordered before whatever any thread of this block does now.
HOT bool is_settled(moment m, stamp s, bool is_shared) {
  return s < m.last_barrier && (is_shared || s < m.began || s >= m.block_began);
}

HOT bool is_own(moment m, stamp s, unsigned who) {
  if (s < m.last_barrier || s & IN_FLIGHT) return false;
  return ((s & WHO) == who && who < WHOLE_WARP) || (s < m.now && warp_of(s & WHO) == warp_of(who));
}

// A stamp that is unordered with whatever `earlier` or the present access is unordered with.
HOT stamp merged(moment m, stamp earlier, unsigned who, stamp flags, bool is_shared) {
  if (is_settled(m, earlier, is_shared)) return m.now | flags | who;
  if (earlier < m.block_began || (earlier & WHO) == MANY) return earlier | flags;
  flags |= earlier & (WAS_READ | WAS_ATOMIC);
  if (is_own(m, earlier, who)) return m.now | flags | who;
  return m.now | flags |
         (warp_of(earlier & WHO) == warp_of(who) ? WHOLE_WARP + warp_of(who) : MANY);
}

// Returns whether the cell held a value.
HOT bool check_cell(moment m, cell *c, place p, access_kind kind, unsigned lane, unsigned who) {
  bool is_shared = p.region->is_shared, writes = kind == WRITE || kind == ASYNC_WRITE;
  stamp write = c->write, others = c->others;
  bool has_value = (write & ~IN_FLIGHT) >= (is_shared ? m.block_began : LONG_AGO);
  if (has_value && !is_settled(m, write, is_shared) && !is_own(m, write, who))
    report_hazard(m.warp, lane, p, kind, write, true);
  stamp clashes = kind == READ ? WAS_ATOMIC : kind == ATOMIC_READ ? 0 : WAS_READ;
  if ((writes || others & clashes) && !is_settled(m, others, is_shared) && !is_own(m, others, who))
    report_hazard(m.warp, lane, p, kind, others, false);
  if (writes) {
    *c = (cell){.write = m.now | who | (kind == ASYNC_WRITE ? IN_FLIGHT : 0)};
    return has_value;
  }
  stamp flags = kind == READ ? WAS_READ : kind == ATOMIC_READ ? 0 : WAS_ATOMIC;
  c->others = merged(m, others, who, flags, is_shared);
  if (kind == ATOMIC_WRITE && !has_value) c->write = is_shared ? m.block_began : LONG_AGO;
  return has_value;
}

// The cells of `size` bytes, which lie in one granule of the coarsest kind.
HOT cell *cells_at(place p, unsigned size, unsigned *count) {
  page *in = &p.region->pages[p.offset >> PAGE_BITS];
  unsigned granule_bits = (unsigned)__builtin_ctz(size);
  if (!in->cells || in->granule_bits > granule_bits) refine(p.region, in, granule_bits);
  *count = size >> in->granule_bits;
  return in->cells + ((p.offset % PAGE_SIZE) >> in->granule_bits);
}

// `who` is the lane's thread, or its whole warp.
HOT void check_access(moment m, place p, unsigned size, access_kind kind, unsigned lane,
                      unsigned who, bool may_overhang) {
  if (p.region->is_read_only) {
    if (kind != READ && kind != ATOMIC_READ) fault(m.warp, lane, "write to constant memory");
    return;
  }
  unsigned count, set = 0;
  cell *cells = cells_at(p, size, &count);
  for (unsigned i = 0; i < count; i++) set += check_cell(m, cells + i, p, kind, lane, who);
  bool reads = kind == READ || kind == ATOMIC_READ || kind == ATOMIC_UPDATE;
  if (reads && set < (may_overhang ? 1 : count)) report_hazard(m.warp, lane, p, kind, 0, false);
}

#endif
