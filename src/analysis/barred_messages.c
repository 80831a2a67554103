// barred_messages.c: the calls of MPI that a differentiated function may not make even on
// constants.
#include <strings.h>

#include "analysis/regions.h"
#include "ir/parallel.h"

// In C or in Fortran. A name that ends in an underscore stands for all that start so.
static bool calls_mpi(const ct_op *op, const char *name) {
  size_t length = strlen(name);
  if (op->code != CT_OP_CALL || op->symbol->body ||
      strncasecmp(op->symbol->name, name, length) != 0)
    return false;
  const char *rest = op->symbol->name + length;
  return name[length - 1] == '_' || !*rest || !strcmp(rest, "_");
}

// These would meet a labelled message or one of our requests, end what the reverse sweep needs, or
// reach memory of another rank, which may carry derivatives there.
static bool is_never_allowed(const ct_op *op, bool is_reverse) {
  static const char *const names[] = {"MPI_Mprobe",
                                      "MPI_Improbe",
                                      "MPI_Mrecv",
                                      "MPI_Imrecv",
                                      "MPI_Start",
                                      "MPI_Startall",
                                      "MPI_Cancel",
                                      "MPI_Request_free",
                                      "MPI_Request_get_status",
                                      "MPI_Testsome",
                                      "MPI_Finalize",
                                      "MPI_Win_",
                                      "MPI_Get",
                                      "MPI_Rget",
                                      "MPI_Put",
                                      "MPI_Rput",
                                      "MPI_Accumulate",
                                      "MPI_Raccumulate",
                                      "MPI_Get_accumulate",
                                      "MPI_Rget_accumulate",
                                      "MPI_Fetch_and_op",
                                      "MPI_Compare_and_swap"};
  for (size_t i = 0; i < CT_COUNT(names); i++)
    if (calls_mpi(op, names[i])) return true;
  if (calls_mpi(op, "mpi_") && strstr(op->symbol->name, "_f08")) return true;
  return is_reverse && calls_mpi(op, "MPI_Comm_free");
}

const char *ct_object_to_message(const ct_op *op, bool is_reverse) {
  if (!is_never_allowed(op, is_reverse)) return NULL;
  return ct_format(ct_module_of(op)->arena,
                   "cannot differentiate a function that calls '%s'; call that outside, or use the "
                   "calls that the manual's page parallel.md lists",
                   op->symbol->name);
}
