// collectives.c: each collective is a linear map. Tangents go through the same one, and adjoints
// through its transpose. A rank cannot know whether the numbers of another carry derivatives, so
// all take part whenever the datatype has floats. An extreme is a sum, weighted by who has it.
#include <stdlib.h>

#include "events.h"

enum { REDUCE_SCATTER = COTAN_ALLGATHER + 1 };

static const int transposes[] = {
    [COTAN_BCAST] = COTAN_REDUCE,        [COTAN_REDUCE] = COTAN_BCAST,
    [COTAN_ALLREDUCE] = COTAN_ALLREDUCE, [COTAN_GATHER] = COTAN_SCATTER,
    [COTAN_SCATTER] = COTAN_GATHER,      [COTAN_ALLGATHER] = REDUCE_SCATTER};

typedef struct {
  void *address;
  int count;
  mpi_handle type;
} operand;

static int call(const cotan_event *e, int kind, operand x, operand y, mpi_handle op) {
  switch (kind) {
    case COTAN_BCAST: return MPI_Bcast(x.address, x.count, x.type, e->rank, e->comm);
    case COTAN_REDUCE:
      return MPI_Reduce(x.address, y.address, x.count, x.type, op, e->rank, e->comm);
    case COTAN_ALLREDUCE: return MPI_Allreduce(x.address, y.address, x.count, x.type, op, e->comm);
    case COTAN_GATHER:
      return MPI_Gather(x.address, x.count, x.type, y.address, y.count, y.type, e->rank, e->comm);
    case COTAN_SCATTER:
      return MPI_Scatter(x.address, x.count, x.type, y.address, y.count, y.type, e->rank, e->comm);
    case COTAN_ALLGATHER:
      return MPI_Allgather(x.address, x.count, x.type, y.address, y.count, y.type, e->comm);
    case REDUCE_SCATTER:
      return MPI_Reduce_scatter_block(x.address, y.address, x.count, x.type, op, e->comm);
    default: return MPI_Barrier(e->comm);
  }
}

static bool is_in_place(const cotan_buffer *b) { return (uintptr_t)b->address == MPI_IN_PLACE; }
static size_t numbers_in(const cotan_buffer *b) {
  return b->layout ? b->count * b->layout->numbers : 0;
}
static bool reduces(const cotan_event *e) {
  return e->kind == COTAN_REDUCE || e->kind == COTAN_ALLREDUCE;
}

// What the event reads on this rank. In place, that is its own part of what it writes.
static cotan_buffer source_of(const cotan_event *e) {
  if (!is_in_place(&e->from)) return e->from;
  cotan_buffer part = e->into;
  if (reduces(e)) return part;
  part.count /= (size_t)cotan_mpi_get_size((uintptr_t)e->comm);
  part.first = part.count * (size_t)cotan_mpi_get_rank((uintptr_t)e->comm);
  return part;
}

static void describe_buffers(cotan_event *e) {
  bool is_root = cotan_mpi_get_rank((uintptr_t)e->comm) == e->rank;
  size_t ranks = (size_t)cotan_mpi_get_size((uintptr_t)e->comm);
  bool reads = is_root || (e->kind != COTAN_BCAST && e->kind != COTAN_SCATTER);
  bool writes =
      is_root ? e->kind != COTAN_BCAST : e->kind != COTAN_REDUCE && e->kind != COTAN_GATHER;
  if (reads && !is_in_place(&e->from)) cotan_mpi_describe(e, &e->from);
  if (writes && !is_in_place(&e->into)) cotan_mpi_describe(e, &e->into);
  e->numbers = numbers_in(e->from.layout ? &e->from : &e->into);
  if (e->kind == COTAN_SCATTER) e->from.count *= ranks;
  if (e->kind == COTAN_GATHER || e->kind == COTAN_ALLGATHER) e->into.count *= ranks;
}

// Other operations are let through on constants, whose results are constant.
static bool has_derivative(const cotan_event *e, const cotan_buffer *source) {
  if (!reduces(e) || e->handle == ompi_mpi_op_sum || e->handle == ompi_mpi_op_max ||
      e->handle == ompi_mpi_op_min)
    return true;
  if (numbers_in(source) && (source->facts & COTAN_IS_ACTIVE))
    cotan_mpi_refuse(e,
                     "this reduction has no derivative; use MPI_SUM, MPI_MAX or MPI_MIN, or gather "
                     "the numbers and combine them in plain code");
  return false;
}

// Ranks that tie share evenly, as the elements of PyTorch's amax do.
static void find_shares(cotan_event *e, const cotan_buffer *source) {
  int count = cotan_mpi_count(e, e->numbers);
  double *own = e->shares = cotan_mpi_values(source);
  double *all = cotan_mpi_zeroed(e->numbers, sizeof *all);
  MPI_Allreduce(own, all, count, ompi_mpi_double, e->handle, e->comm);
  for (size_t i = 0; i < e->numbers; i++) own[i] = own[i] == all[i];
  MPI_Allreduce(own, all, count, ompi_mpi_double, ompi_mpi_op_sum, e->comm);
  for (size_t i = 0; i < e->numbers; i++) own[i] = own[i] ? 1 / all[i] : 0;
  free(all);
}

static void weigh(const cotan_event *e, double *derivatives) {
  size_t width = e->session->width;
  for (size_t i = 0; e->shares && i < e->numbers * width; i++)
    derivatives[i] = e->shares[i / width] ? derivatives[i] * e->shares[i / width] : 0;
}

static double *room_for(const cotan_event *e, const cotan_buffer *b) {
  size_t numbers = numbers_in(b) > e->numbers ? numbers_in(b) : e->numbers;
  return cotan_mpi_zeroed(numbers * e->session->width, sizeof(double));
}

// Takes over `given`, and gives the derivatives for `target`.
static double *exchange(const cotan_event *e, int kind, double *given, const cotan_buffer *target) {
  if (!has_derivative(e, &(cotan_buffer){0})) {
    free(given);
    return room_for(e, target);
  }
  int count = cotan_mpi_count(e, e->numbers * e->session->width);
  double *found = kind == COTAN_BCAST ? given : room_for(e, target);
  call(e, kind, (operand){given, count, ompi_mpi_double}, (operand){found, count, ompi_mpi_double},
       ompi_mpi_op_sum);
  if (found != given) free(given);
  return found;
}

// Gives the tangents of the source, in forward mode.
static double *prepare(cotan_event *e) {
  int is_between_groups = 0;
  MPI_Comm_test_inter(e->comm, &is_between_groups);
  if (is_between_groups)
    cotan_mpi_refuse(e, "a derivative cannot pass through a collective on an intercommunicator");
  describe_buffers(e);
  cotan_buffer source = source_of(e);
  if (!e->numbers) return NULL;
  if (has_derivative(e, &source) && reduces(e) && e->handle != ompi_mpi_op_sum)
    find_shares(e, &source);
  if (e->session->is_reverse) return NULL;
  double *tangents = room_for(e, &source);
  cotan_mpi_access(e, &source, COTAN_READ, tangents, numbers_in(&source));
  weigh(e, tangents);
  return tangents;
}

void cotan_mpi_run_collective(cotan_event *e) {
  operand from = {e->from.address, (int)e->from.count, e->from.type};
  operand into = {e->into.address, (int)e->into.count, e->into.type};
  double *tangents = e->kind == COTAN_BARRIER ? NULL : prepare(e);
  e->outcome[COTAN_CODE] = call(e, (int)e->kind, from, into, e->handle);
  if (e->into.layout && e->session->has_replays) {
    e->bytes = e->into.count * e->into.layout->bytes;
    cotan_mpi_pack(&e->into, e->received = cotan_mpi_zeroed(e->bytes, 1));
  }
  if (!tangents) return;
  tangents = exchange(e, (int)e->kind, tangents, &e->into);
  cotan_mpi_access(e, &e->into, COTAN_WRITE, tangents, numbers_in(&e->into));
  free(tangents);
}

void cotan_mpi_reverse_collective(cotan_event *e) {
  if (!e->numbers) return;
  cotan_buffer source = source_of(e);
  double *adjoints = room_for(e, &e->into);
  cotan_mpi_access(e, &e->into, COTAN_TAKE, adjoints, numbers_in(&e->into));
  adjoints = exchange(e, transposes[e->kind], adjoints, &source);
  weigh(e, adjoints);
  cotan_mpi_access(e, &source, COTAN_ADD, adjoints, numbers_in(&source));
  free(adjoints);
}
