// mpi_fortran.c: the same calls as mpi.c, as `include 'mpif.h'` and `use mpi` spell them.
// Everything comes by address. The run time converts the handles, which calls.h has it recognize.
#include "parallel/models/mpi.h"

typedef const int *given;
enum { SOURCE, TAG, ERROR, CANCELLED, LOW_BYTES, HIGH_BYTES, STATUS_SIZE };

static INLINE uintptr_t marked(given handle) { return (2 * (uintptr_t)*handle) + 1; }
static INLINE mpi_handle handle(given fortran) {
  return (mpi_handle)marked(fortran);  // NOLINT(performance-no-int-to-ptr)
}

static INLINE bool is_ignored(const int *status) {
  return (const char *)status == mpi_fortran_status_ignore_ ||
         (const char *)status == mpi_fortran_statuses_ignore_;
}

static INLINE int report(uintptr_t event, int *status) {
  if (!is_ignored(status)) {
    uint64_t bytes = (uint64_t)cotan_mpi_get_outcome(event, COTAN_BYTES);
    status[SOURCE] = field(event, COTAN_SOURCE);
    status[TAG] = field(event, COTAN_TAG);
    status[CANCELLED] = 0;
    status[LOW_BYTES] = (int)(uint32_t)bytes;
    status[HIGH_BYTES] = (int)(uint32_t)(bytes >> 32);
  }
  return field(event, COTAN_CODE);
}

INLINE void MODEL(mpi_comm_rank_)(given comm, int *rank, int *code) {
  *rank = cotan_mpi_get_rank(marked(comm));
  *code = 0;
}

INLINE void MODEL(mpi_comm_size_)(given comm, int *size, int *code) {
  *size = cotan_mpi_get_size(marked(comm));
  *code = 0;
}

INLINE void MODEL(mpi_get_count_)(given status, given type, int *count, int *code) {
  uint64_t bytes = ((uint64_t)status[HIGH_BYTES] << 32) + (uint32_t)status[LOW_BYTES];
  *count = cotan_mpi_get_count(bytes, marked(type));
  *code = 0;
}

#define DEFINE_SENDS(name, in_c)                                                            \
  INLINE void MODEL(name)(const void *from, given count, given type, given rank, given tag, \
                          given comm, int *code) {                                          \
    *code = MODEL(in_c)(from, *count, handle(type), *rank, *tag, handle(comm));             \
  }
DEFINE_SENDS(mpi_send_, MPI_Send)
DEFINE_SENDS(mpi_rsend_, MPI_Rsend)
DEFINE_SENDS(mpi_ssend_, MPI_Ssend)
DEFINE_SENDS(mpi_bsend_, MPI_Bsend)

#define DEFINE_STARTS(name, in_c)                                                           \
  INLINE void MODEL(name)(void *buffer, given count, given type, given rank, given tag,     \
                          given comm, int *r, int *code) {                                  \
    request started;                                                                        \
    *code = MODEL(in_c)(buffer, *count, handle(type), *rank, *tag, handle(comm), &started); \
    *r = (int)started;                                                                      \
  }
DEFINE_STARTS(mpi_isend_, MPI_Isend)
DEFINE_STARTS(mpi_irsend_, MPI_Irsend)
DEFINE_STARTS(mpi_issend_, MPI_Issend)
DEFINE_STARTS(mpi_ibsend_, MPI_Ibsend)
DEFINE_STARTS(mpi_irecv_, MPI_Irecv)

static INLINE int wait_for(int *r, int *status) {
  uintptr_t event = cotan_mpi_event(COTAN_WAIT, 0, 0, 0, marked(r));
  *r = field(event, COTAN_REQUEST);
  return report(event, status);
}

INLINE void MODEL(mpi_wait_)(int *r, int *status, int *code) { *code = wait_for(r, status); }

INLINE void MODEL(mpi_recv_)(void *into, given count, given type, given rank, given tag, given comm,
                             int *status, int *code) {
  int r;
  MODEL(mpi_irecv_)(into, count, type, rank, tag, comm, &r, code);
  *code |= wait_for(&r, status);
}

INLINE void MODEL(mpi_sendrecv_)(const void *from, given from_count, given from_type, given to_rank,
                                 given to_tag, void *into, given into_count, given into_type,
                                 given from_rank, given from_tag, given comm, int *status,
                                 int *code) {
  int r, posted, sent;
  MODEL(mpi_irecv_)(into, into_count, into_type, from_rank, from_tag, comm, &r, &posted);
  MODEL(mpi_send_)(from, from_count, from_type, to_rank, to_tag, comm, &sent);
  *code = posted | sent | wait_for(&r, status);
}

INLINE void MODEL(mpi_sendrecv_replace_)(void *buffer, given count, given type, given to_rank,
                                         given to_tag, given from_rank, given from_tag, given comm,
                                         int *status, int *code) {
  MODEL(mpi_sendrecv_)(buffer, count, type, to_rank, to_tag, buffer, count, type, from_rank,
                       from_tag, comm, status, code);
}

INLINE void MODEL(mpi_probe_)(given rank, given tag, given comm, int *status, int *code) {
  *code = report(run(COTAN_PROBE, *rank, *tag, handle(comm), NULL), status);
}

INLINE void MODEL(mpi_iprobe_)(given rank, given tag, given comm, int *flag, int *status,
                               int *code) {
  uintptr_t event = run(COTAN_IPROBE, *rank, *tag, handle(comm), NULL);
  *flag = field(event, COTAN_FLAG);
  *code = report(event, status);
}

static INLINE int wait_for_all(int count, int *all, int *statuses) {
  int code = 0, step = is_ignored(statuses) ? 0 : STATUS_SIZE;
  for (int i = 0; i < count; i++) code |= wait_for(all + i, statuses + ((ptrdiff_t)i * step));
  return code;
}

INLINE void MODEL(mpi_waitall_)(given count, int *all, int *statuses, int *code) {
  *code = wait_for_all(*count, all, statuses);
}

static INLINE uintptr_t choose(int kind, int count, const int *all) {
  for (int i = 0; i < count; i++) cotan_mpi_offer(marked(all + i));
  return run(kind, 0, 0, NULL, NULL);
}

static INLINE int finish_chosen(uintptr_t choice, int *all, int *index, int *status) {
  int chosen = field(choice, COTAN_INDEX);
  *index = chosen >= 0 ? chosen + 1 : chosen;
  return chosen >= 0 ? wait_for(all + chosen, status) : report(choice, status);
}

INLINE void MODEL(mpi_waitany_)(given count, int *all, int *index, int *status, int *code) {
  *code = finish_chosen(choose(COTAN_WAIT_ANY, *count, all), all, index, status);
}

INLINE void MODEL(mpi_testany_)(given count, int *all, int *index, int *flag, int *status,
                                int *code) {
  uintptr_t choice = choose(COTAN_TEST_ANY, *count, all);
  *flag = field(choice, COTAN_FLAG);
  *code = finish_chosen(choice, all, index, status);
}

INLINE void MODEL(mpi_waitsome_)(given count, int *all, int *done, int *indices, int *statuses,
                                 int *code) {
  int index = MPI_UNDEFINED;
  *code = 0;
  if (*count) MODEL(mpi_waitany_)(count, all, &index, statuses, code);
  *done = index < 0 ? MPI_UNDEFINED : 1;
  if (index >= 0) *indices = index;
}

INLINE void MODEL(mpi_testall_)(given count, int *all, int *flag, int *statuses, int *code) {
  *flag = field(choose(COTAN_TEST_ALL, *count, all), COTAN_FLAG);
  *code = *flag ? wait_for_all(*count, all, statuses) : 0;
}

INLINE void MODEL(mpi_test_)(int *r, int *flag, int *status, int *code) {
  *flag = field(choose(COTAN_TEST_ALL, 1, r), COTAN_FLAG);
  *code = *flag ? wait_for(r, status) : 0;
}

INLINE void MODEL(mpi_barrier_)(given comm, int *code) {
  *code = field(run(COTAN_BARRIER, 0, 0, handle(comm), NULL), COTAN_CODE);
}

INLINE void MODEL(mpi_bcast_)(void *buffer, given count, given type, given root, given comm,
                              int *code) {
  *code = MODEL(MPI_Bcast)(buffer, *count, handle(type), *root, handle(comm));
}

INLINE void MODEL(mpi_reduce_)(const void *from, void *into, given count, given type, given op,
                               given root, given comm, int *code) {
  *code = MODEL(MPI_Reduce)(from, into, *count, handle(type), handle(op), *root, handle(comm));
}

INLINE void MODEL(mpi_allreduce_)(const void *from, void *into, given count, given type, given op,
                                  given comm, int *code) {
  *code = MODEL(MPI_Allreduce)(from, into, *count, handle(type), handle(op), handle(comm));
}

#define DEFINE_ROOTED(name, in_c)                                                                 \
  INLINE void MODEL(name)(const void *from, given from_count, given from_type, void *into,        \
                          given into_count, given into_type, given root, given comm, int *code) { \
    *code = MODEL(in_c)(from, *from_count, handle(from_type), into, *into_count,                  \
                        handle(into_type), *root, handle(comm));                                  \
  }
DEFINE_ROOTED(mpi_gather_, MPI_Gather)
DEFINE_ROOTED(mpi_scatter_, MPI_Scatter)

INLINE void MODEL(mpi_allgather_)(const void *from, given from_count, given from_type, void *into,
                                  given into_count, given into_type, given comm, int *code) {
  *code = MODEL(MPI_Allgather)(from, *from_count, handle(from_type), into, *into_count,
                               handle(into_type), handle(comm));
}
