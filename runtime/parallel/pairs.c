// pairs.c: messages from one rank to another.
//
// A message from a buffer that carries derivatives is packed, and ends in a label. In forward mode
// its tangents travel with it. In reverse mode the label says where the adjoints are to go, and
// under which tag, so they find their way whatever matched the message. Any other message is sent
// as it is. Only a synchronous send waits for a labelled message to leave, and nothing waits for
// adjoints to, so derivatives add no deadlock.
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "events.h"

enum { RECEIPTS = 1 << 22 };
static const uint64_t magic = 0xc07a9d15e6b3f401;  // its last byte is the version

typedef struct {
  uint64_t bytes;  // of the user's own
  int32_t sender, receipt;
  uint64_t width, magic;
} label;

void cotan_mpi_finish_sends(cotan_session *s, bool waits) {
  while (s->leaving) {
    cotan_parcel *p = s->leaving;
    int has_left = true;
    if (waits) MPI_Wait(&p->request, NULL);
    else MPI_Test(&p->request, &has_left, NULL);
    if (!has_left) return;
    s->leaving = p->next;
    free(p->bytes);
    free(p);
  }
}

// Takes over `bytes`.
static int post(cotan_event *e, void *bytes, size_t length, int rank, int tag, mpi_handle comm) {
  cotan_session *s = e->session;
  cotan_parcel *p = cotan_mpi_zeroed(1, sizeof *p);
  cotan_mpi_finish_sends(s, false);
  p->bytes = bytes;
  *(s->leaving ? &s->last_leaving->next : &s->leaving) = p;
  s->last_leaving = p;
  return MPI_Isend(bytes, cotan_mpi_count(e, length), ompi_mpi_packed, rank, tag, comm,
                   &p->request);
}

static size_t derivative_bytes(const cotan_event *e, size_t numbers) {
  return numbers * e->session->width * sizeof(double);
}

static size_t aligned(size_t bytes) { return (bytes + sizeof(double) - 1) & -sizeof(double); }

static size_t labelled_size(const cotan_event *e, const cotan_buffer *b) {
  size_t tangents = e->session->is_reverse ? 0 : b->count * b->layout->numbers;
  return aligned(b->count * b->layout->bytes) + derivative_bytes(e, tangents) + sizeof(label);
}

// The user's request is the event. Its `handle` is the true one, until the wait.
static void leave_open(cotan_event *e) {
  e->is_open = true;
  e->outcome[COTAN_REQUEST] = (intptr_t)e;
  e->next_pending = e->session->pending;
  e->session->pending = e;
}

static mpi_handle complete_request(const cotan_event *e) {
  mpi_handle request = NULL;
  MPI_Irecv(NULL, 0, ompi_mpi_packed, MPI_PROC_NULL, 0, e->comm, &request);
  return request;
}

// Programs learn from the end of such a send that its receive has begun.
static int send_synchronously(cotan_event *e, char *bytes, int length) {
  if (e->kind == COTAN_SSEND) {
    int code = MPI_Ssend(bytes, length, ompi_mpi_packed, e->rank, e->tag, e->comm);
    free(bytes);
    return code;
  }
  leave_open(e);
  e->received = bytes;
  return MPI_Issend(bytes, length, ompi_mpi_packed, e->rank, e->tag, e->comm, &e->handle);
}

static int send_labelled(cotan_event *e) {
  static _Atomic unsigned receipts;
  const cotan_session *s = e->session;
  size_t length = labelled_size(e, &e->from);
  char *bytes = cotan_mpi_zeroed(length, 1);
  if (s->is_reverse) e->receipt = (int)(receipts++ % RECEIPTS);
  label l = {e->from.count * e->from.layout->bytes,
             cotan_mpi_get_rank((uintptr_t)ompi_mpi_comm_world), e->receipt, s->width, magic};
  cotan_mpi_pack(&e->from, bytes);
  if (!s->is_reverse)
    cotan_mpi_access(e, &e->from, COTAN_READ, (double *)(bytes + aligned(l.bytes)), e->numbers);
  memcpy(bytes + length - sizeof l, &l, sizeof l);
  if (e->kind == COTAN_SSEND || e->kind == COTAN_ISSEND)
    return send_synchronously(e, bytes, cotan_mpi_count(e, length));
  if (e->kind == COTAN_ISEND) e->outcome[COTAN_REQUEST] = (intptr_t)complete_request(e);
  return post(e, bytes, length, e->rank, e->tag, e->comm);
}

static int send_one(cotan_event *e) {
  const cotan_buffer *b = &e->from;
  int count = (int)b->count, rank = e->rank;
  if (rank != MPI_PROC_NULL) cotan_mpi_describe(e, &e->from);
  if (b->layout && (b->facts & COTAN_IS_ACTIVE)) e->numbers = b->count * b->layout->numbers;
  if (e->numbers) return send_labelled(e);
  if (e->kind == COTAN_SEND) return MPI_Send(b->address, count, b->type, rank, e->tag, e->comm);
  if (e->kind == COTAN_SSEND) return MPI_Ssend(b->address, count, b->type, rank, e->tag, e->comm);
  if (e->kind == COTAN_BSEND) return MPI_Bsend(b->address, count, b->type, rank, e->tag, e->comm);
  int code = (e->kind == COTAN_ISSEND ? MPI_Issend : MPI_Isend)(b->address, count, b->type, rank,
                                                                e->tag, e->comm, &e->handle);
  e->outcome[COTAN_REQUEST] = (intptr_t)e->handle;
  return code;
}

static label label_of(const char *bytes, size_t length) {
  label l = {0};
  if (length >= sizeof l) memcpy(&l, bytes + length - sizeof l, sizeof l);
  return l.magic == magic && l.bytes <= length - sizeof l ? l : (label){.bytes = length};
}

static void report(cotan_event *e, mpi_status status) {
  e->outcome[COTAN_SOURCE] = status.source;
  e->outcome[COTAN_TAG] = status.tag;
  e->outcome[COTAN_BYTES] = (intptr_t)status.bytes;
}

// Where the first probed message that matches is linked, or else the end of the list.
static cotan_parcel **find_probed(const cotan_event *e) {
  cotan_parcel **link = &e->session->probed;
  for (const cotan_parcel *p; (p = *link); link = &(*link)->next)
    if (p->comm == e->comm && (e->rank == MPI_ANY || e->rank == p->status.source) &&
        (e->tag == MPI_ANY || e->tag == p->status.tag))
      break;
  return link;
}

// Only the message itself tells how much of it is the user's.
static int probe(cotan_event *e) {
  cotan_parcel **link = find_probed(e), found = {.comm = e->comm};
  int has_come = true, code = 0;
  mpi_handle message = NULL;
  if (*link) found = **link;
  else if (e->kind == COTAN_PROBE)
    code = MPI_Mprobe(e->rank, e->tag, e->comm, &message, &found.status);
  else code = MPI_Improbe(e->rank, e->tag, e->comm, &has_come, &message, &found.status);
  if (!*link && has_come && e->rank != MPI_PROC_NULL) {
    found.bytes = cotan_mpi_zeroed(found.status.bytes, 1);
    code |= MPI_Mrecv(found.bytes, cotan_mpi_count(e, found.status.bytes), ompi_mpi_packed,
                      &message, NULL);
    *link = cotan_mpi_zeroed(1, sizeof found);
    **link = found;
  }
  if (found.bytes) found.status.bytes = label_of(found.bytes, found.status.bytes).bytes;
  e->outcome[COTAN_FLAG] = has_come;
  report(e, found.status);
  return code;
}

static int post_receive(cotan_event *e) {
  if (e->rank == MPI_PROC_NULL) {
    e->outcome[COTAN_REQUEST] = (intptr_t)complete_request(e);
    return 0;
  }
  cotan_mpi_describe(e, &e->into);
  leave_open(e);
  cotan_parcel **link = find_probed(e), *p = *link;
  if (!p) {
    size_t room = labelled_size(e, &e->into);
    e->received = cotan_mpi_zeroed(room, 1);
    return MPI_Irecv(e->received, cotan_mpi_count(e, room), ompi_mpi_packed, e->rank, e->tag,
                     e->comm, &e->handle);
  }
  *link = p->next;
  e->received = p->bytes;
  e->handle = ompi_request_null;
  report(e, p->status);
  free(p);
  return 0;
}

static cotan_event **find_pending(cotan_session *s, mpi_handle request) {
  cotan_event **link = &s->pending;
  while (*link && *link != request) link = &(*link)->next_pending;
  return link;
}

static void check_label(const cotan_event *e, label l) {
  if (l.bytes > e->into.count * e->into.layout->bytes)
    cotan_mpi_refuse(e, "the message is longer than the buffer of this receive");
  if (!l.magic) return;
  if (l.width != e->session->width || (l.receipt >= 0) != e->session->is_reverse)
    cotan_mpi_refuse(e,
                     "this message comes from a derivative of another mode or width; ask for the "
                     "same on all ranks");
  if (!e->into.layout->numbers)
    cotan_mpi_refuse(e,
                     "this message carries derivatives, and its datatype here hides them; receive "
                     "it as it was sent");
}

// Gives the user's bytes.
static size_t open_message(cotan_event *e, size_t length) {
  const cotan_session *s = e->session;
  label l = label_of(e->received, length);
  check_label(e, l);
  e->bytes = l.bytes;
  e->numbers = cotan_mpi_unpack(&e->into, e->received, l.bytes);
  e->partner = l.sender;
  e->receipt = l.magic ? l.receipt : -1;
  if (!s->is_reverse) {
    size_t bytes = derivative_bytes(e, e->numbers);
    if (l.magic && aligned(l.bytes) + bytes + sizeof l != length)
      cotan_mpi_refuse(e, "this message was sent with another datatype");
    double *tangents = cotan_mpi_zeroed(bytes, 1);
    if (l.magic) memcpy(tangents, e->received + aligned(l.bytes), bytes);
    cotan_mpi_access(e, &e->into, COTAN_WRITE, tangents, e->numbers);
    free(tangents);
  }
  if (!s->has_replays) {
    free(e->received);
    e->received = NULL;
  }
  return l.bytes;
}

static int wait_for(cotan_event *e) {
  cotan_event **link = find_pending(e->session, e->handle), *r = *link;
  mpi_status status = {0};
  int code = 0;
  if (r && r->handle == ompi_request_null)
    status = (mpi_status){(int)r->outcome[COTAN_SOURCE], (int)r->outcome[COTAN_TAG],
                          .bytes = (size_t)r->outcome[COTAN_BYTES]};
  else code = MPI_Wait(r ? &r->handle : &e->handle, &status);
  if (r) {
    *link = r->next_pending;
    r->is_open = false;
  }
  if (r && r->kind == COTAN_IRECV) {
    status.bytes = open_message(e->posted = r, status.bytes);
  } else if (r) {
    free(r->received);
    r->received = NULL;
  }
  e->outcome[COTAN_REQUEST] = (intptr_t)(r ? ompi_request_null : e->handle);
  report(e, status);
  return code;
}

static bool is_complete(cotan_session *s, mpi_handle request) {
  const cotan_event *receive = *find_pending(s, request);
  int flag = 0;
  MPI_Request_get_status(receive ? receive->handle : request, &flag, NULL);
  return flag;
}

// Only looks. The model then waits for what was chosen.
static int choose(cotan_event *e) {
  cotan_session *s = e->session;
  size_t open, chosen = SIZE_MAX;
  do {
    open = 0;
    for (size_t i = s->offer_count; i-- > 0;) {
      if (s->offers[i] == ompi_request_null) continue;
      if (is_complete(s, s->offers[i])) chosen = i;
      else open++;
    }
  } while (e->kind == COTAN_WAIT_ANY && open && chosen == SIZE_MAX);
  e->outcome[COTAN_FLAG] = !open || (e->kind != COTAN_TEST_ALL && chosen != SIZE_MAX);
  e->outcome[COTAN_INDEX] = chosen == SIZE_MAX ? MPI_UNDEFINED : (intptr_t)chosen;
  report(e, (mpi_status){.source = MPI_ANY, .tag = MPI_ANY});
  s->offer_count = 0;
  return 0;
}

void cotan_mpi_run_pair(cotan_event *e) {
  intptr_t *code = &e->outcome[COTAN_CODE];
  if (e->kind <= COTAN_ISEND) *code = send_one(e);
  else if (e->kind == COTAN_IRECV) *code = post_receive(e);
  else if (e->kind == COTAN_WAIT) *code = wait_for(e);
  else if (e->kind <= COTAN_IPROBE) *code = probe(e);
  else *code = choose(e);
}

// Adjoints leave where the receive ended, and are awaited where the send began.
void cotan_mpi_reverse_pair(cotan_event *e) {
  bool is_send = e->kind <= COTAN_ISEND;
  if (!is_send) e = e->posted;
  if (!e || !e->numbers) return;
  size_t bytes = derivative_bytes(e, e->numbers);
  double *adjoints = cotan_mpi_zeroed(bytes, 1);
  if (is_send) {
    MPI_Recv(adjoints, cotan_mpi_count(e, bytes), ompi_mpi_packed, MPI_ANY, e->receipt,
             cotan_mpi_own_world, NULL);
    cotan_mpi_access(e, &e->from, COTAN_ADD, adjoints, e->numbers);
  } else {
    cotan_mpi_access(e, &e->into, COTAN_TAKE, adjoints, e->numbers);
  }
  if (is_send || e->receipt < 0) free(adjoints);
  else post(e, adjoints, bytes, e->partner, e->receipt, cotan_mpi_own_world);
}
