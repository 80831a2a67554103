// mpi.h: what the models of MPI's C interface share with those of its Fortran interface.
#ifndef COTAN_MODELS_MPI_H
#define COTAN_MODELS_MPI_H

#include <stdbool.h>

#include "models/model.h"
#include "parallel/calls.h"
#include "parallel/open_mpi.h"

#define INLINE __attribute__((always_inline))

// Requests are stored as integers too.
typedef uintptr_t __attribute__((may_alias)) request;

static inline INLINE uintptr_t run(int kind, int rank, int tag, mpi_handle comm, mpi_handle op) {
  return cotan_mpi_event(kind, rank, tag, (uintptr_t)comm, (uintptr_t)op);
}

static inline INLINE int field(uintptr_t event, int which) {
  return (int)cotan_mpi_get_outcome(event, which);
}

typedef int sender(const void *from, int count, mpi_handle type, int rank, int tag,
                   mpi_handle comm);
typedef int starter(const void *from, int count, mpi_handle type, int rank, int tag,
                    mpi_handle comm, request *r);
typedef int rooted(const void *from, int from_count, mpi_handle from_type, void *into,
                   int into_count, mpi_handle into_type, int root, mpi_handle comm);

sender MODEL(MPI_Send), MODEL(MPI_Rsend), MODEL(MPI_Ssend), MODEL(MPI_Bsend);
starter MODEL(MPI_Isend), MODEL(MPI_Irsend), MODEL(MPI_Issend), MODEL(MPI_Ibsend);
rooted MODEL(MPI_Gather), MODEL(MPI_Scatter);
__typeof__(MPI_Bcast) MODEL(MPI_Bcast);
__typeof__(MPI_Reduce) MODEL(MPI_Reduce);
__typeof__(MPI_Allreduce) MODEL(MPI_Allreduce);
__typeof__(MPI_Allgather) MODEL(MPI_Allgather);
int MODEL(MPI_Irecv)(void *into, int count, mpi_handle type, int rank, int tag, mpi_handle comm,
                     request *r);

#endif
