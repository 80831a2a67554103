// open_mpi.h: the part of Open MPI's binary interface that derivatives use, so that cotan builds
// without MPI. Its handles are pointers, and a library with other handles gets no models.
#ifndef COTAN_OPEN_MPI_H
#define COTAN_OPEN_MPI_H

#include <stddef.h>

typedef void *mpi_handle;

typedef struct {
  int source, tag, error, cancelled;
  size_t bytes;
} mpi_status;

enum { MPI_ANY = -1, MPI_PROC_NULL = -2, MPI_UNDEFINED = -32766, MPI_IN_PLACE = 1 };

extern char ompi_mpi_comm_world[], ompi_request_null[];
extern char mpi_fortran_in_place_[], mpi_fortran_bottom_[];
extern char mpi_fortran_status_ignore_[], mpi_fortran_statuses_ignore_[];
extern char ompi_mpi_double[], ompi_mpi_packed[];
extern char ompi_mpi_op_sum[], ompi_mpi_op_max[], ompi_mpi_op_min[];

mpi_handle MPI_Comm_f2c(int comm), MPI_Type_f2c(int type), MPI_Op_f2c(int op);
mpi_handle MPI_Request_f2c(int request);
int MPI_Request_c2f(mpi_handle request);

int MPI_Initialized(int *flag);
int MPI_Comm_rank(mpi_handle comm, int *rank);
int MPI_Comm_size(mpi_handle comm, int *size);
int MPI_Comm_dup(mpi_handle comm, mpi_handle *copy);
int MPI_Comm_test_inter(mpi_handle comm, int *flag);
int MPI_Get_count(const mpi_status *status, mpi_handle type, int *count);

int MPI_Type_size(mpi_handle type, int *bytes);
int MPI_Type_free(mpi_handle *type);
int MPI_Type_get_name(mpi_handle type, char *name, int *length);
int MPI_Type_get_extent(mpi_handle type, ptrdiff_t *low, ptrdiff_t *extent);
int MPI_Type_get_envelope(mpi_handle type, int *numbers, int *addresses, int *types, int *combiner);
int MPI_Type_get_contents(mpi_handle type, int most_numbers, int most_addresses, int most_types,
                          int *numbers, ptrdiff_t *addresses, mpi_handle *types);

int MPI_Send(const void *from, int count, mpi_handle type, int rank, int tag, mpi_handle comm);
int MPI_Ssend(const void *from, int count, mpi_handle type, int rank, int tag, mpi_handle comm);
int MPI_Bsend(const void *from, int count, mpi_handle type, int rank, int tag, mpi_handle comm);
int MPI_Issend(const void *from, int count, mpi_handle type, int rank, int tag, mpi_handle comm,
               mpi_handle *request);
int MPI_Isend(const void *from, int count, mpi_handle type, int rank, int tag, mpi_handle comm,
              mpi_handle *request);
int MPI_Recv(void *into, int count, mpi_handle type, int rank, int tag, mpi_handle comm,
             mpi_status *status);
int MPI_Irecv(void *into, int count, mpi_handle type, int rank, int tag, mpi_handle comm,
              mpi_handle *request);
int MPI_Improbe(int rank, int tag, mpi_handle comm, int *flag, mpi_handle *message,
                mpi_status *status);
int MPI_Mprobe(int rank, int tag, mpi_handle comm, mpi_handle *message, mpi_status *status);
int MPI_Mrecv(void *into, int count, mpi_handle type, mpi_handle *message, mpi_status *status);
int MPI_Wait(mpi_handle *request, mpi_status *status);
int MPI_Test(mpi_handle *request, int *flag, mpi_status *status);
int MPI_Request_get_status(mpi_handle request, int *flag, mpi_status *status);

int MPI_Barrier(mpi_handle comm);
int MPI_Bcast(void *buffer, int count, mpi_handle type, int root, mpi_handle comm);
int MPI_Reduce(const void *from, void *into, int count, mpi_handle type, mpi_handle op, int root,
               mpi_handle comm);
int MPI_Allreduce(const void *from, void *into, int count, mpi_handle type, mpi_handle op,
                  mpi_handle comm);
int MPI_Reduce_scatter_block(const void *from, void *into, int count, mpi_handle type,
                             mpi_handle op, mpi_handle comm);
int MPI_Gather(const void *from, int from_count, mpi_handle from_type, void *into, int into_count,
               mpi_handle into_type, int root, mpi_handle comm);
int MPI_Scatter(const void *from, int from_count, mpi_handle from_type, void *into, int into_count,
                mpi_handle into_type, int root, mpi_handle comm);
int MPI_Allgather(const void *from, int from_count, mpi_handle from_type, void *into,
                  int into_count, mpi_handle into_type, mpi_handle comm);

#endif
