// accesses.c: the instructions that touch memory.
// An asynchronous copy moves its bytes at once, but nobody may touch them until its thread has
// waited for it. From then on it counts as a write by that thread, which others see only after a
// barrier.
#include <inttypes.h>
#include <stdio.h>

#include "hazards.h"
#include "numbers.h"

static const char *name_of(const warp *w, const region *r) {
  const char *kind = r->is_shared ? "shared" : "global";
  if (r->name) return ct_format(w->run->arena, "%s memory %s", kind, r->name);
  return ct_format(w->run->arena, "%s memory", kind);
}

void report_hazard(const warp *w, unsigned lane, place p, access_kind kind, stamp earlier,
                   bool was_write) {
  static const char *const verbs[] = {"read",         "write",         "atomic read",
                                      "atomic write", "atomic update", "copy"};
  const char *where =
      ct_format(w->run->arena, "byte %" PRIu64 " of %s", p.offset, name_of(w, p.region));
  if (!earlier) fault(w, lane, "uninitialized memory: %s at %s", verbs[kind], where);
  if (earlier & IN_FLIGHT) fault(w, lane, "copy in flight: %s at %s", verbs[kind], where);
  const char *other = ct_format(w->run->arena, "thread %u", (unsigned)(earlier & WHO));
  if ((earlier & WHO) >= WHOLE_WARP) other = "other threads";
  if (earlier < w->run->block_began) other = "another block";
  fault(w, lane, "race: %s at %s, with no barrier after %s by %s", verbs[kind], where,
        was_write              ? "a write"
        : earlier & WAS_ATOMIC ? "an atomic write"
                               : "a read",
        other);
}

_Noreturn static void report_address(const warp *w, unsigned lane, uint64_t at, place p,
                                     unsigned size) {
  if (!p.region) fault(w, lane, "out of bounds: nothing is allocated at %#" PRIx64, at);
  if (p.offset > p.region->size || size > p.region->size - p.offset)
    fault(w, lane, "out of bounds: %u bytes at byte %" PRId64 " of %s, which has %zu", size,
          (int64_t)p.offset, name_of(w, p.region), p.region->size);
  fault(w, lane, "misaligned: %u bytes at byte %" PRIu64 " of %s, which is aligned to %u", size,
        p.offset, name_of(w, p.region), p.region->align);
}

// The generic address of an operand.
HOT uint64_t address_in(const warp *w, const address *a, unsigned lane) {
  uint64_t at = get_lane(w, a->base, a->is_wide, lane) + (uint64_t)a->offset;
  if (a->space == SHARED) return window_start(SHARED_WINDOW) + (uint32_t)at;
  return a->space == LOCAL ? window_start(LOCAL_WINDOW) + (uint32_t)at : at;
}

HOT place place_of(const warp *w, uint64_t at, space named) {
  launch *run = w->run;
  uint64_t window = window_of(at);
  if (window == SHARED_WINDOW && named != GLOBAL) {
    size_t index = (uint32_t)at >> SHARED_WINDOW_BITS;
    return (place){index < run->kernel->shared.len ? &run->shared[index] : NULL,
                   (uint64_t)(uint32_t)at - shared_start(index)};
  }
  if (window == PARAMETER_WINDOW && named != GLOBAL)
    return (place){&run->parameters, at - window_start(PARAMETER_WINDOW)};
  return (place){window < run->gpu->window_count ? run->gpu->allocations[window] : NULL,
                 at - allocation_start(window)};
}

HOT place checked_place(const warp *w, unsigned lane, uint64_t at, space named, unsigned size,
                        unsigned align, bool may_overhang) {
  place p = place_of(w, at, named);
  if (!p.region || p.offset >= p.region->size || p.offset & (align - 1) ||
      align > p.region->align || (p.offset + size > p.region->size && !may_overhang))
    report_address(w, lane, at, p, size);
  return p;
}

static uint8_t *local_bytes(const warp *w, unsigned lane, uint64_t at, unsigned size) {
  size_t limit = w->run->kernel->local_size, offset = at - window_start(LOCAL_WINDOW);
  if (offset + size > limit || offset % size)
    fault(w, lane, "%s: %u bytes at byte %zu of local memory, which has %zu",
          offset % size ? "misaligned" : "out of bounds", size, offset, limit);
  return w->run->local + ((w->first_thread + lane) * limit) + offset;
}

static void check_local(const warp *w, unsigned lane, const uint8_t *bytes, unsigned size,
                        access_kind kind) {
  size_t start = (size_t)(bytes - w->run->local);
  if (kind == WRITE || kind == ATOMIC_WRITE) memset(w->run->local_is_set + start, 1, size);
  else if (memchr(w->run->local_is_set + start, 0, size))
    fault(w, lane, "uninitialized memory: read at byte %zu of local memory",
          start % w->run->kernel->local_size);
}

HOT bool is_local(const details *d, uint64_t at) {
  return window_of(at) == LOCAL_WINDOW && d->at.space != GLOBAL;
}

HOT uint8_t *touch(moment m, const details *d, unsigned lane, unsigned size, access_kind kind) {
  const warp *w = m.warp;
  uint64_t at = address_in(w, &d->at, lane);
  if (is_local(d, at)) {
    uint8_t *bytes = local_bytes(w, lane, at, size);
    check_local(w, lane, bytes, size, kind);
    return bytes;
  }
  place p = checked_place(w, lane, at, d->at.space, size, size, d->may_overhang);
  check_access(m, p, size, kind, lane, w->first_thread + lane, d->may_overhang);
  return p.region->bytes + p.offset;
}

// The whole vector must be in bounds and aligned, but its padding counts as not read.
static uint8_t *touch_padded(moment m, const details *d, unsigned lane, access_kind kind) {
  const warp *w = m.warp;
  unsigned element = types[d->type].size, size = element * d->count;
  details part = *d;
  for (unsigned i = 0; i < d->count; i++, part.at.offset += element)
    if (!(d->padding >> i & 1)) touch(m, &part, lane, element, kind);
  uint64_t at = address_in(w, &d->at, lane);
  if (is_local(d, at)) return local_bytes(w, lane, at, size);
  place p = checked_place(w, lane, at, d->at.space, size, size, false);
  return p.region->bytes + p.offset;
}

// Shared memory serves 128 bytes a turn: one word from each of its 32 banks. Lanes go in groups
// that ask for that much, and a group takes a turn more for each further word from one bank.
static void count_conflicts(const warp *w, const address *a, unsigned size, lane_mask active) {
  if (!w->run->gpu->traces || a->space != SHARED) return;
  unsigned group = size > 4 ? 128 / size : LANES;
  for (unsigned first = 0; first < LANES; first += group) {
    uint64_t words[LANES];
    unsigned count = 0, in_bank[32] = {0}, turns = 1;
    EACH_LANE(lane, active & (UINT32_MAX >> (LANES - group) << first)) {
      uint64_t word = address_in(w, a, lane) / 4;
      unsigned seen = 0;
      while (seen < count && words[seen] != word) seen++;
      if (seen < count) continue;
      words[count++] = word;
      if (++in_bank[word % 32] > turns) turns++;
    }
    w->run->bank_conflicts += turns - 1;
  }
}

HOT uint64_t read_element(const uint8_t *bytes, unsigned size, bool is_signed) {
  uint64_t bits = 0;
  if (size == 1) bits = *bytes;
  else if (size == 2) bits = *(const uint16_t *)bytes;
  else if (size == 4) bits = *(const uint32_t *)bytes;
  else return *(const uint64_t *)bytes;
  unsigned above = 64 - (8 * size);
  return is_signed ? (uint64_t)((int64_t)(bits << above) >> above) : bits;
}

HOT void write_element(uint8_t *bytes, unsigned size, uint64_t bits) {
  if (size == 1) *bytes = (uint8_t)bits;
  else if (size == 2) *(uint16_t *)bytes = (uint16_t)bits;
  else if (size == 4) *(uint32_t *)bytes = (uint32_t)bits;
  else *(uint64_t *)bytes = bits;
}

HOT void transfer(warp *w, const details *more, lane_mask active, access_kind kind) {
  const details d = *more;
  const type_info element = types[d.type];
  moment m = moment_of(w);
  uint8_t *bytes[LANES];
  count_conflicts(w, &d.at, element.size * d.count, active);
  EACH_LANE(lane, active) {
    bytes[lane] = d.padding ? touch_padded(m, more, lane, kind)
                            : touch(m, &d, lane, element.size * d.count, kind);
  }
  bool writes = kind == WRITE || kind == ATOMIC_WRITE;
  for (size_t i = 0; i < d.count; i++) {
    size_t offset = i * element.size;
    if (!writes && element.size == 4 && !d.is_wide && active == UINT32_MAX) {
      uint32_t *lanes = narrow(w, d.values[i]);
      for (unsigned lane = 0; lane < LANES; lane++)
        lanes[lane] = *(uint32_t *)(bytes[lane] + offset);
      continue;
    }
    EACH_LANE(lane, active) {
      uint8_t *at = bytes[lane] + offset;
      if (writes) write_element(at, element.size, get_lane(w, d.values[i], d.is_wide, lane));
      else
        set_lane(w, d.values[i], d.is_wide, lane,
                 read_element(at, element.size, element.is_signed));
    }
  }
}

void load(warp *w, const instruction *in, lane_mask active) {
  if (in->more->access == READ) transfer(w, in->more, active, READ);
  else transfer(w, in->more, active, ATOMIC_READ);
}

void store(warp *w, const instruction *in, lane_mask active) {
  if (in->more->access == WRITE) transfer(w, in->more, active, WRITE);
  else transfer(w, in->more, active, ATOMIC_WRITE);
}

// The decoder has checked the offset.
void load_parameter(warp *w, const instruction *in, lane_mask active) {
  const details *d = in->more;
  const type_info *element = &types[d->type];
  for (size_t i = 0; i < d->count; i++) {
    const uint8_t *at = w->run->parameters.bytes + d->variant + (i * element->size);
    uint64_t bits = read_element(at, element->size, element->is_signed);
    EACH_LANE(lane, active) set_lane(w, d->values[i], d->is_wide, lane, bits);
  }
}

static uint64_t apply(const operation *op, uint64_t a, uint64_t b, uint64_t c) {
  static _Thread_local uint64_t lanes[4][LANES];
  lanes[1][0] = a, lanes[2][0] = b, lanes[3][0] = c;
  op->compute(lanes[0], lanes[1], lanes[2], lanes[3], lanes[3]);
  return lanes[0][0];
}

// `count` is 2 for a packed type.
void update_atomically(warp *w, const instruction *in, lane_mask active) {
  const details *d = in->more;
  unsigned size = types[d->type].size;
  bool only_writes = !strncmp(d->update->name, "exch", 4) && !d->variant;
  EACH_LANE(lane, active) {
    uint8_t *at =
        touch(moment_of(w), d, lane, size * d->count, only_writes ? ATOMIC_WRITE : ATOMIC_UPDATE);
    uint64_t old = read_element(at, size * d->count, false);
    uint64_t b = get_lane(w, in->a, d->is_wide, lane), c = get_lane(w, in->b, d->is_wide, lane);
    for (size_t i = 0; i < d->count; i++)
      write_element(at + (i * size), size, apply(d->update, old >> (16 * i), b >> (16 * i), c));
    set_lane(w, in->d, d->is_wide, lane, old);
  }
}

// Lanes 8i to 8i+7 give the rows of matrix i, which has 8 by 8 elements of 16 bits. Lane l gets
// elements 2(l%4) and the next of row l/4, or with `variant` set, of that column.
void load_matrices(warp *w, const instruction *in, lane_mask active) {
  const details *d = in->more;
  if (active != UINT32_MAX) fault(w, 0, "divergence: ldmatrix needs a whole warp");
  count_conflicts(w, &d->at, 16, UINT32_MAX >> (LANES - (8 * d->count)));
  uint16_t rows[LANES][8];
  moment m = moment_of(w);
  for (unsigned lane = 0; lane < 8 * d->count; lane++) {
    place p = checked_place(w, lane, address_in(w, &d->at, lane), d->at.space, 16, 16, false);
    if (!p.region->is_shared) fault(w, lane, "ldmatrix needs shared memory");
    check_access(m, p, 16, READ, lane, WHOLE_WARP + (w->first_thread / LANES), false);
    memcpy(rows[lane], p.region->bytes + p.offset, 16);
  }
  for (size_t i = 0; i < d->count; i++) {
    uint32_t *lanes = narrow(w, d->values[i]);
    uint16_t (*matrix)[8] = rows + (8 * i);
    if (!d->variant) memcpy(lanes, matrix, LANES * sizeof *lanes);
    for (size_t l = 0; d->variant && l < LANES; l++)
      lanes[l] = matrix[2 * (l % 4)][l / 4] | (uint32_t)matrix[(2 * (l % 4)) + 1][l / 4] << 16;
  }
}

// `count` bytes are written, of which the first `a` are copied and the rest are zero.
void start_copy(warp *w, const instruction *in, lane_mask active) {
  const details *d = in->more;
  unsigned size = d->count;
  moment m = moment_of(w);
  count_conflicts(w, &d->at, size, active);
  EACH_LANE(lane, active) {
    unsigned wanted = narrow(w, in->a)[lane], thread = w->first_thread + lane;
    if (wanted > size) fault(w, lane, "a copy of %u bytes reads %u", size, wanted);
    place to = checked_place(w, lane, address_in(w, &d->at, lane), SHARED, size, size, false);
    check_access(m, to, size, ASYNC_WRITE, lane, thread, false);
    uint8_t *bytes = memset(to.region->bytes + to.offset, 0, size);
    pending_copy copy = {to.region,     bytes,           (uint32_t)to.offset, w->commits[lane],
                         (uint8_t)size, (uint8_t)wanted, (uint8_t)lane};
    if (wanted) {
      place from =
          checked_place(w, lane, address_in(w, &d->from, lane), GLOBAL, wanted, size, false);
      check_access(m, from, wanted, READ, lane, thread, false);
      copy.from = from.region->bytes + from.offset;
      memcpy(bytes, copy.from, wanted);
    }
    CT_PUSH(w->run->arena, &w->copies, copy);
  }
}

void commit_copies(warp *w, const instruction *in __attribute__((unused)), lane_mask active) {
  EACH_LANE(lane, active) w->commits[lane]++;
}

static void finish_copy(const warp *w, const pending_copy *copy) {
  if (memcmp(copy->to->bytes + copy->offset, copy->from, copy->from_size) != 0)
    fault(w, copy->lane, "copy in flight: its source was overwritten");
  unsigned count;
  cell *cells = cells_at((place){copy->to, copy->offset}, copy->size, &count);
  for (unsigned i = 0; i < count; i++) cells[i].write = w->now | (w->first_thread + copy->lane);
}

// All but the latest `count` groups are finished. Copies that were not committed are in no group.
void wait_for_copies(warp *w, const instruction *in, lane_mask active) {
  size_t kept = 0;
  CT_EACH(i, w->copies) {
    const pending_copy *copy = &w->copies.items[i];
    if (active >> copy->lane & 1 && w->commits[copy->lane] - copy->group > in->more->count)
      finish_copy(w, copy);
    else w->copies.items[kept++] = *copy;
  }
  w->copies.len = kept;
}
