// calls.h: the few calls that the models of MPI come down to. src/ad/messages.c has their rules.
//
// A model names its buffers and then runs one event, whose outcome it reads field by field. Handles
// travel as integers, so that the analysis follows no pointer but those of the buffers. Those of C
// are addresses, and so even. Fortran's handle h is 2 h + 1, and its events give Fortran's
// requests.
#ifndef COTAN_CALLS_H
#define COTAN_CALLS_H

#include <stdint.h>

typedef enum {
  COTAN_SEND,
  COTAN_SSEND,
  COTAN_BSEND,
  COTAN_ISSEND,
  COTAN_ISEND,
  COTAN_IRECV,
  COTAN_WAIT,
  COTAN_PROBE,
  COTAN_IPROBE,
  COTAN_WAIT_ANY,  // these three choose among the requests that were offered
  COTAN_TEST_ANY,
  COTAN_TEST_ALL,
  COTAN_BARRIER,
  COTAN_BCAST,
  COTAN_REDUCE,
  COTAN_ALLREDUCE,
  COTAN_GATHER,
  COTAN_SCATTER,
  COTAN_ALLGATHER,
} cotan_event_kind;

enum { COTAN_CODE, COTAN_REQUEST, COTAN_FLAG, COTAN_INDEX, COTAN_SOURCE, COTAN_TAG, COTAN_BYTES };

// The ways in which an event uses a buffer, as in src/ad/messages.c.
enum { COTAN_READS = 1, COTAN_WRITES = 2, COTAN_ALL_RANKS = 4 };

void cotan_mpi_buffer(const void *address, int count, uintptr_t type, int ways);
void cotan_mpi_offer(uintptr_t request);
// `handle` is the operation of a reduction, or the request to wait for.
uintptr_t cotan_mpi_event(int kind, int rank, int tag, uintptr_t comm, uintptr_t handle);

intptr_t cotan_mpi_get_outcome(uintptr_t event, int field);
int cotan_mpi_get_rank(uintptr_t comm);
int cotan_mpi_get_size(uintptr_t comm);
int cotan_mpi_get_count(uint64_t bytes, uintptr_t type);

#endif
