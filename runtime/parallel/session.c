// session.c: the events of one request, from its start to the end of its reverse sweep.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events.h"

// NOLINTBEGIN(performance-no-int-to-ptr)
static _Thread_local cotan_session *current;
mpi_handle cotan_mpi_own_world;

void cotan_mpi_refuse(const cotan_event *e, const char *why) {
  static _Thread_local char message[1024];
  (void)snprintf(message, sizeof message, "%s%s", e->place, why);
  cotan_fail(message);
}

void *cotan_mpi_zeroed(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory) cotan_fail("error: out of memory for the messages of a derivative");
  return memory;
}

int cotan_mpi_count(const cotan_event *e, size_t count) {
  if (count <= INT_MAX) return (int)count;
  cotan_mpi_refuse(e, "with its derivatives this message is too long for MPI; send it in parts");
}

// A receive from any source must not meet the adjoints of a rank that is already in reverse.
void cotan_mpi_prepare(void) {
  int has_started = 0;
  MPI_Initialized(&has_started);
  if (has_started && !cotan_mpi_own_world) MPI_Comm_dup(ompi_mpi_comm_world, &cotan_mpi_own_world);
}

cotan_session *cotan_mpi_begin(size_t is_reverse, size_t width, size_t has_replays) {
  cotan_session *s = cotan_mpi_zeroed(1, sizeof *s);
  *s = (cotan_session){
      .outer = current, .width = width, .is_reverse = is_reverse, .has_replays = has_replays};
  if (is_reverse) cotan_mpi_prepare();
  return current = s;
}

void *cotan_mpi_cursor(void) { return (void *)&current->latest; }

// Ends the forward sweep. A reverse sweep in another call has no replays, and needs no `current`.
void cotan_mpi_turn(cotan_session *s, size_t leaves) {
  if (s->pending)
    cotan_mpi_refuse(s->pending,
                     "the request of this call is still open when the differentiated function "
                     "returns; wait for it inside");
  if (s->probed)
    cotan_fail("error: a differentiated function probed for a message; it must also receive it");
  s->has_turned = true;
  if (leaves) current = s->outer;
}

static void drop(cotan_event *e) {
  if (!e) return;
  free(e->received);
  free(e->shares);
  free(e);
}

void cotan_mpi_end(cotan_session *s) {
  cotan_mpi_finish_sends(s, true);
  for (cotan_event *e = s->first, *next; e; e = next) {
    next = e->next;
    drop(e);
  }
  for (cotan_layout *l = s->layouts, *older; l; l = older) {
    older = l->older;
    free(l->runs);
    free(l);
  }
  if (current == s) current = s->outer;
  free((void *)s->offers);
  free(s);
}

// Forward mode keeps only the events that are still open.
static void forget_events(cotan_session *s) {
  cotan_event **link = &s->first;
  s->latest = NULL;
  while (*link) {
    cotan_event *e = *link;
    if (e->is_open) {
      link = &(s->latest = e)->next;
    } else {
      *link = e->next;
      drop(e);
    }
  }
}

// The event that the calls at hand describe.
static cotan_event *at_hand(void) {
  cotan_session *s = current;
  if (s->fresh) return s->fresh;
  if (!s->is_reverse) forget_events(s);
  cotan_event **link = s->latest ? &s->latest->next : &s->first;
  if (s->has_turned && !*link)
    cotan_fail("error: a replayed loop sent more messages than at first; this is a bug in cotan");
  if (!s->has_turned) {
    cotan_event *e = *link = cotan_mpi_zeroed(1, sizeof *e + (2 * s->width * sizeof(cotan_lane)));
    e->session = s;
    e->from.lanes = e->lanes;
    e->into.lanes = e->lanes + s->width;
  }
  return s->latest = s->fresh = *link;
}

static cotan_buffer *buffer_for(int ways) {
  return ways & COTAN_WRITES ? &at_hand()->into : &at_hand()->from;
}

// A replay may find its buffers at other addresses.
void cotan_mpi_buffer(const void *address, int count, uintptr_t type, int ways) {
  cotan_buffer *b = buffer_for(ways);
  b->address = cotan_mpi_address(address);
  if (current->has_turned) return;
  b->count = count > 0 ? (size_t)count : 0;
  b->type = cotan_mpi_handle(type, MPI_Type_f2c);
}

void cotan_mpi_shadow(int ways, size_t lane, char *twin, cotan_table *table, size_t facts) {
  cotan_buffer *b = buffer_for(ways);
  b->lanes[lane].twin = twin;
  b->lanes[lane].table = table;
  b->facts = (unsigned)facts;
}

void cotan_mpi_place(const char *place) { at_hand()->place = place; }

void cotan_mpi_offer(uintptr_t request) {
  cotan_session *s = current;
  if (s->has_turned) return;
  if (!(s->offer_count & (s->offer_count + 1))) {
    mpi_handle *longer = (mpi_handle *)cotan_mpi_zeroed(2 * (s->offer_count + 1), sizeof *longer);
    for (size_t i = 0; i < s->offer_count; i++) longer[i] = s->offers[i];
    free((void *)s->offers);
    s->offers = longer;
  }
  s->offers[s->offer_count++] = cotan_mpi_request(s, request);
}

static void replay(const cotan_event *e, int kind) {
  if ((int)e->kind != kind)
    cotan_mpi_refuse(e,
                     "a replayed loop sent other messages than at first; this is a bug in cotan");
  if (e->kind == COTAN_WAIT && e->posted) e = e->posted;
  else if (e->kind < COTAN_BARRIER) return;
  if (e->received) cotan_mpi_unpack(&e->into, e->received, e->bytes);
}

uintptr_t cotan_mpi_event(int kind, int rank, int tag, uintptr_t comm, uintptr_t handle) {
  cotan_event *e = at_hand();
  current->fresh = NULL;
  if (current->has_turned) {
    replay(e, kind);
    return (uintptr_t)e;
  }
  e->kind = (cotan_event_kind)kind;
  e->rank = rank;
  e->tag = tag;
  e->comm = cotan_mpi_handle(comm, MPI_Comm_f2c);
  e->handle = e->kind == COTAN_WAIT ? cotan_mpi_request(current, handle)
                                    : cotan_mpi_handle(handle, MPI_Op_f2c);
  e->receipt = -1;
  if (e->kind < COTAN_BARRIER) cotan_mpi_run_pair(e);
  else cotan_mpi_run_collective(e);
  intptr_t *request = &e->outcome[COTAN_REQUEST];
  if ((comm | handle) & 1) *request = cotan_mpi_fortran_request(current, (mpi_handle)*request);
  return (uintptr_t)e;
}

void cotan_mpi_back(uintptr_t event) {
  cotan_event *e = (cotan_event *)event;
  if (e->kind < COTAN_BARRIER) cotan_mpi_reverse_pair(e);
  else cotan_mpi_reverse_collective(e);
}

intptr_t cotan_mpi_get_outcome(uintptr_t event, int field) {
  return ((const cotan_event *)event)->outcome[field];
}

int cotan_mpi_get_rank(uintptr_t comm) {
  int rank = 0;
  MPI_Comm_rank(cotan_mpi_handle(comm, MPI_Comm_f2c), &rank);
  return rank;
}

int cotan_mpi_get_size(uintptr_t comm) {
  int size = 0;
  MPI_Comm_size(cotan_mpi_handle(comm, MPI_Comm_f2c), &size);
  return size;
}

int cotan_mpi_get_count(uint64_t bytes, uintptr_t type) {
  int count = 0;
  MPI_Get_count(&(mpi_status){.bytes = bytes}, cotan_mpi_handle(type, MPI_Type_f2c), &count);
  return count;
}
// NOLINTEND(performance-no-int-to-ptr)
