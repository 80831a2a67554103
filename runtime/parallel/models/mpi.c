// mpi.c: the calls of MPI that derivatives pass through, in terms of calls.h.
#include "parallel/models/mpi.h"

static INLINE void reads(const void *from, int count, mpi_handle type, int ways) {
  cotan_mpi_buffer(from, count, (uintptr_t)type, COTAN_READS | ways);
}

static INLINE void writes(void *into, int count, mpi_handle type, int ways) {
  cotan_mpi_buffer(into, count, (uintptr_t)type, COTAN_WRITES | ways);
}

static INLINE int with_status(uintptr_t event, mpi_status *status) {
  if (status) {
    status->source = field(event, COTAN_SOURCE);
    status->tag = field(event, COTAN_TAG);
    status->cancelled = 0;
    status->bytes = (size_t)cotan_mpi_get_outcome(event, COTAN_BYTES);
  }
  return field(event, COTAN_CODE);
}

static INLINE int with_request(uintptr_t event, request *r) {
  *r = (uintptr_t)cotan_mpi_get_outcome(event, COTAN_REQUEST);
  return field(event, COTAN_CODE);
}

INLINE int MODEL(MPI_Comm_rank)(mpi_handle comm, int *rank) {
  *rank = cotan_mpi_get_rank((uintptr_t)comm);
  return 0;
}

INLINE int MODEL(MPI_Comm_size)(mpi_handle comm, int *size) {
  *size = cotan_mpi_get_size((uintptr_t)comm);
  return 0;
}

INLINE int MODEL(MPI_Get_count)(const mpi_status *status, mpi_handle type, int *count) {
  *count = cotan_mpi_get_count(status->bytes, (uintptr_t)type);
  return 0;
}

#define DEFINE_SENDS(blocking, kind)                                                          \
  INLINE int MODEL(blocking)(const void *from, int count, mpi_handle type, int rank, int tag, \
                             mpi_handle comm) {                                               \
    reads(from, count, type, 0);                                                              \
    return field(run(kind, rank, tag, comm, NULL), COTAN_CODE);                               \
  }
DEFINE_SENDS(MPI_Send, COTAN_SEND)
DEFINE_SENDS(MPI_Rsend, COTAN_SEND)
DEFINE_SENDS(MPI_Ssend, COTAN_SSEND)
DEFINE_SENDS(MPI_Bsend, COTAN_BSEND)

#define DEFINE_STARTS(name, kind)                                                         \
  INLINE int MODEL(name)(const void *from, int count, mpi_handle type, int rank, int tag, \
                         mpi_handle comm, request *r) {                                   \
    reads(from, count, type, 0);                                                          \
    return with_request(run(kind, rank, tag, comm, NULL), r);                             \
  }
DEFINE_STARTS(MPI_Isend, COTAN_ISEND)
DEFINE_STARTS(MPI_Irsend, COTAN_ISEND)
DEFINE_STARTS(MPI_Issend, COTAN_ISSEND)

INLINE int MODEL(MPI_Ibsend)(const void *from, int count, mpi_handle type, int rank, int tag,
                             mpi_handle comm, request *r) {
  int code = MODEL(MPI_Bsend)(from, count, type, rank, tag, comm);
  return code | MODEL(MPI_Isend)(NULL, 0, type, MPI_PROC_NULL, tag, comm, r);
}

INLINE int MODEL(MPI_Irecv)(void *into, int count, mpi_handle type, int rank, int tag,
                            mpi_handle comm, request *r) {
  writes(into, count, type, 0);
  return with_request(run(COTAN_IRECV, rank, tag, comm, NULL), r);
}

INLINE int MODEL(MPI_Wait)(request *r, mpi_status *status) {
  uintptr_t event = cotan_mpi_event(COTAN_WAIT, 0, 0, 0, *r);
  with_request(event, r);
  return with_status(event, status);
}

INLINE int MODEL(MPI_Recv)(void *into, int count, mpi_handle type, int rank, int tag,
                           mpi_handle comm, mpi_status *status) {
  request r;
  int code = MODEL(MPI_Irecv)(into, count, type, rank, tag, comm, &r);
  return code | MODEL(MPI_Wait)(&r, status);
}

INLINE int MODEL(MPI_Sendrecv)(const void *from, int from_count, mpi_handle from_type, int to_rank,
                               int to_tag, void *into, int into_count, mpi_handle into_type,
                               int from_rank, int from_tag, mpi_handle comm, mpi_status *status) {
  request r;
  int code = MODEL(MPI_Irecv)(into, into_count, into_type, from_rank, from_tag, comm, &r);
  code |= MODEL(MPI_Send)(from, from_count, from_type, to_rank, to_tag, comm);
  return code | MODEL(MPI_Wait)(&r, status);
}

// What is received reaches its buffer only at the wait.
INLINE int MODEL(MPI_Sendrecv_replace)(void *buffer, int count, mpi_handle type, int to_rank,
                                       int to_tag, int from_rank, int from_tag, mpi_handle comm,
                                       mpi_status *status) {
  return MODEL(MPI_Sendrecv)(buffer, count, type, to_rank, to_tag, buffer, count, type, from_rank,
                             from_tag, comm, status);
}

INLINE int MODEL(MPI_Probe)(int rank, int tag, mpi_handle comm, mpi_status *status) {
  return with_status(run(COTAN_PROBE, rank, tag, comm, NULL), status);
}

INLINE int MODEL(MPI_Iprobe)(int rank, int tag, mpi_handle comm, int *flag, mpi_status *status) {
  uintptr_t event = run(COTAN_IPROBE, rank, tag, comm, NULL);
  *flag = field(event, COTAN_FLAG);
  return with_status(event, status);
}

INLINE int MODEL(MPI_Waitall)(int count, request *all, mpi_status *statuses) {
  int code = 0;
  for (int i = 0; i < count; i++) code |= MODEL(MPI_Wait)(all + i, statuses ? statuses + i : NULL);
  return code;
}

static INLINE uintptr_t choose(int kind, int count, const request *all) {
  for (int i = 0; i < count; i++) cotan_mpi_offer(all[i]);
  return run(kind, 0, 0, NULL, NULL);
}

static INLINE int finish_chosen(uintptr_t choice, request *all, int *index, mpi_status *status) {
  *index = field(choice, COTAN_INDEX);
  return *index >= 0 ? MODEL(MPI_Wait)(all + *index, status) : with_status(choice, status);
}

INLINE int MODEL(MPI_Waitany)(int count, request *all, int *index, mpi_status *status) {
  return finish_chosen(choose(COTAN_WAIT_ANY, count, all), all, index, status);
}

INLINE int MODEL(MPI_Testany)(int count, request *all, int *index, int *flag, mpi_status *status) {
  uintptr_t choice = choose(COTAN_TEST_ANY, count, all);
  *flag = field(choice, COTAN_FLAG);
  return finish_chosen(choice, all, index, status);
}

INLINE int MODEL(MPI_Waitsome)(int count, request *all, int *done, int *indices,
                               mpi_status *statuses) {
  int index, code = MODEL(MPI_Waitany)(count, all, &index, count ? statuses : NULL);
  *done = index < 0 ? MPI_UNDEFINED : 1;
  if (index >= 0) *indices = index;
  return code;
}

INLINE int MODEL(MPI_Testall)(int count, request *all, int *flag, mpi_status *statuses) {
  *flag = field(choose(COTAN_TEST_ALL, count, all), COTAN_FLAG);
  return *flag ? MODEL(MPI_Waitall)(count, all, statuses) : 0;
}

INLINE int MODEL(MPI_Test)(request *r, int *flag, mpi_status *status) {
  return MODEL(MPI_Testall)(1, r, flag, status);
}

INLINE int MODEL(MPI_Barrier)(mpi_handle comm) {
  return field(run(COTAN_BARRIER, 0, 0, comm, NULL), COTAN_CODE);
}

INLINE int MODEL(MPI_Bcast)(void *buffer, int count, mpi_handle type, int root, mpi_handle comm) {
  reads(buffer, count, type, 0);
  writes(buffer, count, type, 0);
  return field(run(COTAN_BCAST, root, 0, comm, NULL), COTAN_CODE);
}

// With MPI_IN_PLACE the buffer that is written is read too.
INLINE int MODEL(MPI_Reduce)(const void *from, void *into, int count, mpi_handle type,
                             mpi_handle op, int root, mpi_handle comm) {
  reads(from, count, type, 0);
  writes(into, count, type, COTAN_READS);
  return field(run(COTAN_REDUCE, root, 0, comm, op), COTAN_CODE);
}

INLINE int MODEL(MPI_Allreduce)(const void *from, void *into, int count, mpi_handle type,
                                mpi_handle op, mpi_handle comm) {
  reads(from, count, type, 0);
  writes(into, count, type, COTAN_READS);
  return field(run(COTAN_ALLREDUCE, 0, 0, comm, op), COTAN_CODE);
}

INLINE int MODEL(MPI_Gather)(const void *from, int from_count, mpi_handle from_type, void *into,
                             int into_count, mpi_handle into_type, int root, mpi_handle comm) {
  reads(from, from_count, from_type, 0);
  writes(into, into_count, into_type, COTAN_READS | COTAN_ALL_RANKS);
  return field(run(COTAN_GATHER, root, 0, comm, NULL), COTAN_CODE);
}

INLINE int MODEL(MPI_Allgather)(const void *from, int from_count, mpi_handle from_type, void *into,
                                int into_count, mpi_handle into_type, mpi_handle comm) {
  reads(from, from_count, from_type, 0);
  writes(into, into_count, into_type, COTAN_READS | COTAN_ALL_RANKS);
  return field(run(COTAN_ALLGATHER, 0, 0, comm, NULL), COTAN_CODE);
}

INLINE int MODEL(MPI_Scatter)(const void *from, int from_count, mpi_handle from_type, void *into,
                              int into_count, mpi_handle into_type, int root, mpi_handle comm) {
  reads(from, from_count, from_type, COTAN_ALL_RANKS);
  writes(into, into_count, into_type, 0);
  return field(run(COTAN_SCATTER, root, 0, comm, NULL), COTAN_CODE);
}
