// parallel.h: threads and messages, as the passes see them.
//
// A parallel region is a FOR over the members of its team, flagged CT_TEAM. It means what any loop
// means, so every analysis holds, and to run it as it is would be right. The flag promises more: a
// member writes nothing that another touches, except by ACCUMULATE or between two awaits. The first
// of those has the argument 1, and the second 0. Barriers are gone: each ends a loop.
//
// A call of MPI is an event, with calls ahead of it that name its buffers.
#ifndef CT_IR_PARALLEL_H
#define CT_IR_PARALLEL_H

#include "base/text.h"
#include "ir/ir.h"

// The markers of runtime/parallel/models/openmp.c, which only opt/teams.c meets.
#define CT_WORKER_PREFIX "cotan.worker"
#define CT_THREAD "cotan_omp_thread"
#define CT_THREADS "cotan_omp_threads"
#define CT_TEAM_BARRIER "cotan_omp_barrier"
#define CT_FIRST "cotan_omp_first"
#define CT_EXCLUDES "cotan_omp_excludes"

// Functions of runtime/parallel. A type's name completes the second.
#define CT_AWAITS "cotan_team_await"
#define CT_ADDS "cotan_team_add_"
#define CT_BUFFER "cotan_mpi_buffer"
#define CT_EVENT "cotan_mpi_event"

// While a request is analyzed, code in a branch on the first shows what an event does to memory.
// The others take a wire, from which numbers with derivatives come or to which they go.
#define CT_PHANTOM "cotan_mpi_phantom"
#define CT_INCOMING "cotan_mpi_incoming"
#define CT_OUTGOING "cotan_mpi_outgoing"

static inline bool ct_calls(const ct_op *op, const char *name) {
  return op && op->code == CT_OP_CALL && !strcmp(op->symbol->name, name);
}
static inline bool ct_calls_any(const ct_op *op, const char *prefix) {
  return op->code == CT_OP_CALL && ct_has_prefix(op->symbol->name, prefix);
}
static inline bool ct_is_messaging(const ct_op *op) { return ct_calls_any(op, "cotan_mpi_"); }
static inline bool ct_is_phantom(const ct_op *op) {
  return op && op->code == CT_OP_IF && ct_calls(ct_operand(op, 0)->op, CT_PHANTOM);
}

// The innermost team round a block, or null.
static inline ct_op *ct_team_of(const ct_block *block) {
  while (block->parent && !(block->parent->flags & CT_TEAM)) block = ct_outer(block);
  return block->parent;
}
// Where stack memory goes that is taken once for the code of `block`: each member needs its own.
static inline ct_block *ct_stack_home(const ct_block *block) {
  return ct_team_of(block) ? ct_team_of(block)->regions[0] : block->func->body;
}

#endif
