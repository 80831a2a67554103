// hazards.c: races, copies in flight, and reads of shared memory that nothing has written.
// Each byte remembers one write, one read and one atomic update, each with its thread and epoch.
// Two accesses are ordered if they are of one block, and of one thread or of different epochs. That
// does not depend on the order in which the threads happened to run, so one run finds every race.
#include "interp/launch.h"

enum { PAGE_BITS = 8, PAGE = 1 << PAGE_BITS, SEVERAL = CT_MAX_THREADS };
typedef enum { READ, WRITE, UPDATE, KINDS } kind;

typedef struct {
  uint64_t epoch : 48;  // zero for never
  uint64_t thread : 16;
} stamp;

typedef struct {
  stamp last[KINDS];
  unsigned copies_reading;
  bool is_awaited;  // a copy in flight writes it
} cell;

bool ct_is_shared(const ct_launch_state *l, uint64_t address) {
  CT_EACH(i, l->buffers) {
    if (l->buffers.items[i].address >> CT_RANGE_BITS == address >> CT_RANGE_BITS) return true;
  }
  return false;
}

static cell *cell_at(ct_launch_state *l, uint64_t address) {
  ct_shadow *shadow = ct_is_shared(l, address) ? &l->shared : &l->global;
  cell *page = ct_map_get(&shadow->pages, address >> PAGE_BITS);
  if (!page) {
    page = CT_NEW_ARRAY(shadow->arena, cell, PAGE);
    ct_map_put(shadow->arena, &shadow->pages, address >> PAGE_BITS, page);
  }
  return &page[address % PAGE];
}

static bool is_of_other_block(const ct_launch_state *l, stamp s) {
  return s.epoch && s.epoch < l->block_epoch;
}

static bool is_unordered(const ct_launch_state *l, stamp s) {
  return is_of_other_block(l, s) || (s.epoch == l->epoch && s.thread != l->thread->number);
}

// Keeps whatever a later access is most likely to race with.
static void remember(const ct_launch_state *l, stamp *s) {
  if (is_of_other_block(l, *s)) return;
  *s = (stamp){l->epoch, is_unordered(l, *s) ? SEVERAL : l->thread->number};
}

static const char *hazard(const ct_launch_state *l, const cell *c, kind access, bool is_shared) {
  static const char *const verbs[KINDS] = {"read", "wrote", "updated"};
  if (c->is_awaited) return "while a copy to it is in flight";
  if (access != READ && c->copies_reading) return "while a copy from it is in flight";
  for (kind earlier = READ; earlier < KINDS; earlier++) {
    stamp s = c->last[earlier];
    if ((earlier == access && access != WRITE) || !is_unordered(l, s)) continue;
    if (is_of_other_block(l, s))
      return ct_format(l->m->arena, "that another block %s; this is a race", verbs[earlier]);
    const char *who =
        s.thread == SEVERAL ? "other threads" : ct_format(l->m->arena, "thread %d", s.thread);
    return ct_format(l->m->arena, "that %s %s, with no barrier between; this is a race", who,
                     verbs[earlier]);
  }
  return is_shared && access != WRITE && !c->last[WRITE].epoch ? "that is uninitialized" : NULL;
}

ct_status ct_note_access(ct_machine *m, const ct_op *op, uint64_t address, uint64_t size,
                         bool writes) {
  ct_launch_state *l = m->launch;
  kind access = writes ? WRITE : READ;
  if (op->code == CT_OP_ATOMIC) access = UPDATE;
  bool is_shared = ct_is_shared(l, address);
  cell *c = NULL;
  for (uint64_t at = address; at < address + size; at++) {
    c = c && at % PAGE ? c + 1 : cell_at(l, at);
    const char *fault = hazard(l, c, access, is_shared);
    if (fault)
      return ct_trap(m, op, "in @%s, thread %u of block (%u, %u, %u) %s %s memory %s",
                     op->block ? op->block->func->name : "", l->thread->number, l->block_id[0],
                     l->block_id[1], l->block_id[2], access == READ ? "reads" : "writes",
                     is_shared ? "shared" : "global", fault);
    remember(l, &c->last[access]);
  }
  return CT_OK;
}

// A copy is aligned, so each of its sides lies in one page.
void ct_begin_flight(ct_launch_state *l, const ct_flight *flight) {
  cell *to = cell_at(l, flight->to);
  for (int64_t i = 0; i < flight->op->imm; i++) to[i].is_awaited = true;
  if (!flight->read_bytes) return;
  cell *from = cell_at(l, flight->from);
  for (unsigned i = 0; i < flight->read_bytes; i++) from[i].copies_reading++;
}

void ct_end_flight(ct_launch_state *l, const ct_flight *flight) {
  cell *to = cell_at(l, flight->to);
  for (int64_t i = 0; i < flight->op->imm; i++) {
    to[i].is_awaited = false;
    remember(l, &to[i].last[WRITE]);
  }
  if (!flight->read_bytes) return;
  cell *from = cell_at(l, flight->from);
  for (unsigned i = 0; i < flight->read_bytes; i++) {
    from[i].copies_reading--;
    remember(l, &from[i].last[READ]);
  }
}
