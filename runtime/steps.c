// steps.c: the schedule of a loop that can be replayed.
//
// The forward sweep tapes stretches that grow, as long as the tape of the whole loop promises to
// stay small. From then on it only takes snapshots. The reverse sweep goes back to each in turn,
// and tapes the stretch that follows it; if that would not fit, it first takes more snapshots on
// the way. For n iterations that tape b bytes each and snapshots of s bytes, stretches of sqrt(n s
// / b) need the least memory. The budget yields where it cannot hold log2(n) snapshots and one
// iteration.
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"
#include "size.h"

// As in src/ad/replay.c and src/ad/engine.h.
enum { FINISH, ADVANCE, RECORD, REVERSE };
enum { IS_SCRATCH = 1, IS_VISIBLE = 2 };
enum { REPLAY_IS_FREE, REPLAY_IS_CHEAP, REPLAY_IS_COSTLY };

// Tapes of these sizes stay in a core's own cache, and in the shared one.
enum { NEAR_BYTES = 1 << 17, SHARED_BYTES = 1 << 24, GROWTH = 8 };
#define UNKNOWN SIZE_MAX

typedef struct {
  char *address;
  size_t bytes, kind;
} extent;

typedef struct snapshot {
  struct snapshot *older;
  size_t position;
  char bytes[];
} snapshot;

typedef struct stretch {
  struct stretch *older;
  void *tape;
} stretch;

struct cotan_steps {
  size_t first, count;  // of the stretch at hand
  void *tape, *mark;
  size_t total, position, pace, budget;
  size_t start;       // of the tape, before the loop
  size_t each;        // bytes that an iteration tapes, at most
  size_t state;       // bytes of a snapshot
  size_t spacing;     // of the snapshots; 0 while taping
  size_t kept, made;  // snapshots
  bool is_overwritten, is_reversing, has_advanced;
  stretch *taped;
  snapshot *latest, *spare;
  char *boundary;  // all extents, where the taped stretches end
  char *final;     // the visible ones, as the reverse sweep found them
  size_t extent_count;
  extent extents[];
};

static size_t least(size_t a, size_t b) { return a < b ? a : b; }
static size_t most(size_t a, size_t b) { return a > b ? a : b; }
static size_t times(size_t a, size_t b) { return __builtin_mul_overflow(a, b, &a) ? SIZE_MAX : a; }
static size_t less_by(size_t a, size_t b) { return a > b ? a - b : 0; }

static size_t square_root(size_t n) {
  size_t root = 0;
  for (size_t bit = (size_t)1 << 31; bit; bit >>= 1)
    if ((root + bit) * (root + bit) <= n) root += bit;
  return root;
}

static size_t read_budget(void) {
  const char *text = getenv("COTAN_TAPE_BUDGET");
  size_t bytes = UNKNOWN;
  if (text && *text && !cotan_parse_size(text, &bytes))
    cotan_fail("error: COTAN_TAPE_BUDGET must be a whole number and K, M or G, such as 64M");
  return bytes;
}

cotan_steps *cotan_steps_create(size_t total, size_t first_count, size_t extents, size_t pace,
                                size_t is_overwritten, size_t budget) {
  static _Atomic size_t chosen;  // one more than it is, so that zero means not yet read
  size_t known = atomic_load_explicit(&chosen, memory_order_relaxed);
  if (!known)
    atomic_store_explicit(&chosen, known = least(read_budget(), UNKNOWN - 1) + 1,
                          memory_order_relaxed);
  cotan_steps *s = cotan_tape_alloc(sizeof *s + (extents * sizeof(extent)), 0);
  *s = (cotan_steps){.count = first_count,
                     .total = total,
                     .pace = pace,
                     .start = cotan_tape_used(),
                     .is_overwritten = is_overwritten};
  s->budget = less_by(known == UNKNOWN ? budget : known - 1, s->start);
  return s;
}

void cotan_steps_watch(cotan_steps *s, void *address, size_t bytes, size_t kind) {
  if (!address || !bytes) return;
  for (const extent *e = s->extents; e < s->extents + s->extent_count; e++)
    if (e->address == address && e->bytes >= bytes && e->kind == kind) return;
  s->extents[s->extent_count++] = (extent){address, bytes, kind};
  if (!(kind & IS_SCRATCH)) s->state += bytes;
}

size_t cotan_steps_first(const cotan_steps *s) { return s->first; }
size_t cotan_steps_count(const cotan_steps *s) { return s->count; }
void *cotan_steps_tape(const cotan_steps *s) { return s->tape; }
void cotan_steps_recorded(cotan_steps *s, void *tape) { s->tape = tape; }

typedef enum { SAVE, RESTORE, MEASURE } direction;

// Acts on the extents whose kind, under `mask`, is `wanted`, and gives their size.
static size_t transfer(const cotan_steps *s, char *copy, size_t mask, size_t wanted,
                       direction way) {
  size_t done = 0;
  for (const extent *e = s->extents; e < s->extents + s->extent_count; e++) {
    if ((e->kind & mask) != wanted) continue;
    if (way == SAVE) memcpy(copy + done, e->address, e->bytes);
    if (way == RESTORE) memcpy(e->address, copy + done, e->bytes);
    done += e->bytes;
  }
  return done;
}

static char *saved(const cotan_steps *s, size_t mask, size_t wanted) {
  char *copy = cotan_tape_alloc(transfer(s, NULL, mask, wanted, MEASURE), 0);
  transfer(s, copy, mask, wanted, SAVE);
  return copy;
}

static size_t snapshot_size(const cotan_steps *s) { return sizeof(snapshot) + s->state; }

static void take_snapshot(cotan_steps *s, size_t position) {
  snapshot *fresh = s->spare ? s->spare : cotan_tape_alloc(snapshot_size(s), 0);
  if (s->spare) s->spare = fresh->older;
  else s->made++;
  *fresh = (snapshot){s->latest, position};
  transfer(s, fresh->bytes, IS_SCRATCH, 0, SAVE);
  s->latest = fresh;
  s->kept++;
}

static void drop_snapshot(cotan_steps *s, snapshot **link) {
  snapshot *gone = *link;
  *link = gone->older;
  gone->older = s->spare;
  s->spare = gone;
  s->kept--;
}

static size_t most_snapshots(const cotan_steps *s) {
  return most(2, s->budget / 2 / snapshot_size(s));
}

// Where the end is not known, there are never more snapshots than would balance one stretch's tape.
static void thin_out(cotan_steps *s) {
  size_t balanced = most(GROWTH, times(s->spacing, s->each) / snapshot_size(s));
  if (s->total != UNKNOWN || s->kept < least(most_snapshots(s), balanced)) return;
  for (snapshot *kept = s->latest; kept && kept->older && kept->older->older; kept = kept->older)
    drop_snapshot(s, &kept->older);
  s->spacing = times(s->spacing, 2);
}

// Gives whether to tape the next stretch.
size_t cotan_steps_forward(cotan_steps *s) {
  if (s->spacing) {
    take_snapshot(s, s->position);
    thin_out(s);
    s->count = s->spacing;
  }
  s->first = s->position;
  s->count = least(s->count, s->total - s->position);
  return !s->spacing;
}

// Zero if taping goes on.
static size_t choose_spacing(const cotan_steps *s, size_t left) {
  const size_t limits[] = {[REPLAY_IS_FREE] = NEAR_BYTES,
                           [REPLAY_IS_CHEAP] = SHARED_BYTES,
                           [REPLAY_IS_COSTLY] = SIZE_MAX};
  size_t whole = times(left, s->each), used = cotan_tape_used() - s->start;
  if (!whole || whole <= less_by(least(limits[s->pace], s->budget / 2), used)) return 0;
  size_t spacing = most(square_root(times(left, snapshot_size(s)) / s->each),
                        least(NEAR_BYTES, s->budget / 4) / s->each);
  spacing = most(1, most(spacing, left / most_snapshots(s)));
  size_t needed = times((left / spacing) + 2, snapshot_size(s));
  return needed < whole / 2 || (whole > s->budget && needed < whole) ? spacing : 0;
}

static void note_taped(cotan_steps *s, size_t done, void *tape) {
  stretch *fresh = cotan_tape_alloc(sizeof *fresh, 0);
  *fresh = (stretch){s->taped, tape};
  s->taped = fresh;
  if (done) s->each = (cotan_tape_used() - s->start) / s->position;
  s->count = times(s->position, s->total == UNKNOWN ? 1 : GROWTH);
}

// Gives whether the loop goes on.
size_t cotan_steps_went(cotan_steps *s, size_t done, size_t wants_more, void *tape) {
  s->position += done;
  bool goes_on = wants_more && s->position < s->total;
  if (s->spacing) return goes_on;
  note_taped(s, done, tape);
  if (goes_on)
    s->spacing = choose_spacing(s, s->total == UNKNOWN ? s->position : s->total - s->position);
  if (!s->spacing && (goes_on || !s->is_overwritten || !s->position)) return goes_on;
  s->boundary = saved(s, 0, 0);
  s->budget = less_by(s->budget, cotan_tape_used() - s->start);
  return goes_on;
}

// Goes back to the latest snapshot, and says how to go on from there.
static size_t replay(cotan_steps *s) {
  if (s->has_advanced) take_snapshot(s, s->first + s->count);
  else transfer(s, s->latest->bytes, IS_SCRATCH, 0, RESTORE);
  size_t size = snapshot_size(s), room = less_by(s->budget, times(s->made, size));
  s->first = s->latest->position;
  s->count = s->position - s->first;
  s->has_advanced = s->count > 1 && times(s->count, s->each) > most(room, 2 * size);
  if (s->has_advanced) {
    size_t wanted = (s->count / most(1, room / 2 / s->each)) + 1,
           affordable = (less_by(s->budget / 4 * 3 / size, s->kept) / 2) + 1;
    s->count /= least(s->count, most(2, least(wanted, affordable)));
    return ADVANCE;
  }
  s->position = s->first;
  drop_snapshot(s, &s->latest);
  s->mark = cotan_tape_mark();
  s->start = cotan_tape_used();
  return RECORD;
}

size_t cotan_steps_back(cotan_steps *s) {
  if (!s->is_reversing && s->position) s->final = saved(s, IS_VISIBLE, IS_VISIBLE);
  s->is_reversing = true;
  if (s->mark) {
    s->each = most(1, (cotan_tape_used() - s->start) / s->count);
    cotan_tape_release(s->mark);
    s->mark = NULL;
  }
  if (s->latest) return replay(s);
  if (s->boundary) transfer(s, s->boundary, 0, 0, RESTORE);
  s->boundary = NULL;
  if (s->taped) {
    s->tape = s->taped->tape;
    s->taped = s->taped->older;
    return REVERSE;
  }
  if (s->final) transfer(s, s->final, IS_VISIBLE, IS_VISIBLE, RESTORE);
  return FINISH;
}
