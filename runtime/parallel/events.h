// events.h: the record of a request's messages, which the parts of their run time share.
//
// Each call of MPI is an event. The first run of the code carries it out and records it. A replay
// only finds the record, so it sends nothing, and receives what was received before. The reverse
// sweep then meets each event once, and sends adjoints back the way that their values came.
#ifndef COTAN_EVENTS_H
#define COTAN_EVENTS_H

#include "calls.h"
#include "open_mpi.h"
#include "runtime.h"

// A datatype, as the runs of bytes in one item.
typedef struct {
  ptrdiff_t offset;
  size_t bytes, number_size;  // the second is zero unless they are floats or doubles
} cotan_run;

typedef struct cotan_layout {
  struct cotan_layout *older;
  cotan_run *runs;
  size_t run_count, bytes, numbers;
  ptrdiff_t extent;
  bool is_raw;  // it might hide floating-point numbers
} cotan_layout;

typedef struct {
  char *twin;
  cotan_table *table;  // of tracked memory
} cotan_lane;

// As in src/ad/messages.c.
enum {
  COTAN_IS_ACTIVE = 1,
  COTAN_HOLDS_FLOATS = 2,
  COTAN_NEEDS_TWIN = 4,
  COTAN_STARTS_WITH_FLOAT = 8
};

typedef struct {
  char *address;
  size_t first, count;  // items
  mpi_handle type;
  const cotan_layout *layout;  // null where the event makes no use of the buffer
  cotan_lane *lanes;
  unsigned facts;
} cotan_buffer;

typedef struct cotan_event cotan_event;
typedef struct cotan_session cotan_session;

struct cotan_event {
  cotan_event *next, *next_pending;
  cotan_session *session;
  const char *place;  // in the user's source
  cotan_event_kind kind;
  int rank, tag;
  mpi_handle comm, handle;
  cotan_buffer from, into;
  intptr_t outcome[COTAN_BYTES + 1];

  bool is_open;
  int alias;  // Fortran's handle of an open event, which is negative

  char *received;        // packed, for replays; or the message of an open send
  size_t bytes;          // of that
  size_t numbers;        // that have derivatives; in a collective, for each rank
  int partner, receipt;  // the sender's rank in the world, and the tag of the adjoints, or -1
  cotan_event *posted;   // the receive that a wait ended
  double *shares;        // of this rank in each extreme
  cotan_lane lanes[];
};

// A message that is on its way out, or that a probe has taken in.
typedef struct cotan_parcel {
  struct cotan_parcel *next;
  mpi_handle request, comm;
  mpi_status status;
  char *bytes;
} cotan_parcel;

struct cotan_session {
  cotan_event *latest;  // a snapshot holds this, so that a replay knows its place
  cotan_event *first, *fresh;
  cotan_event *pending;  // the open events, each of which is its own request
  cotan_session *outer;
  cotan_layout *layouts;
  cotan_parcel *leaving, *last_leaving, *probed;
  mpi_handle *offers;
  size_t offer_count, width;
  int last_alias;
  bool is_reverse, has_replays, has_turned;
};

// session.c
_Noreturn void cotan_mpi_refuse(const cotan_event *e, const char *why);
void *cotan_mpi_zeroed(size_t count, size_t size);
int cotan_mpi_count(const cotan_event *e, size_t count);  // as an int, if it fits
extern mpi_handle cotan_mpi_own_world;                    // for adjoints alone

// handles.c: from the handles of calls.h to those of C, and back for a request.
mpi_handle cotan_mpi_handle(uintptr_t handle, mpi_handle (*convert)(int));
mpi_handle cotan_mpi_request(const cotan_session *s, uintptr_t request);
intptr_t cotan_mpi_fortran_request(cotan_session *s, mpi_handle request);
char *cotan_mpi_address(const void *address);

// layouts.c
void cotan_mpi_describe(cotan_event *e, cotan_buffer *b);

// buffers.c. Derivatives are doubles, with the lanes of each number side by side.
typedef enum { COTAN_READ, COTAN_WRITE, COTAN_TAKE, COTAN_ADD } cotan_access;
void cotan_mpi_pack(const cotan_buffer *b, char *packed);
size_t cotan_mpi_unpack(const cotan_buffer *b, const char *packed, size_t bytes);  // gives numbers
void cotan_mpi_access(const cotan_event *e, const cotan_buffer *b, cotan_access how,
                      double *derivatives, size_t numbers);
double *cotan_mpi_values(const cotan_buffer *b);  // the caller frees them

// pairs.c and collectives.c: each kind of event for the first time, and in reverse.
void cotan_mpi_run_pair(cotan_event *e);
void cotan_mpi_reverse_pair(cotan_event *e);
void cotan_mpi_finish_sends(cotan_session *s, bool waits);
void cotan_mpi_run_collective(cotan_event *e);
void cotan_mpi_reverse_collective(cotan_event *e);

#endif
