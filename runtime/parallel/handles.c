// handles.c: Fortran's handles and special addresses, as those of C. calls.h says how they arrive.
#include <limits.h>

#include "events.h"

// NOLINTBEGIN(performance-no-int-to-ptr)
static int fortran_number(uintptr_t handle) { return (int)((intptr_t)handle >> 1); }

mpi_handle cotan_mpi_handle(uintptr_t handle, mpi_handle (*convert)(int)) {
  return handle & 1 ? convert(fortran_number(handle)) : (mpi_handle)handle;
}

mpi_handle cotan_mpi_request(const cotan_session *s, uintptr_t request) {
  for (cotan_event *e = s->pending; (request & 1) && e; e = e->next_pending)
    if (e->alias && e->alias == fortran_number(request)) return e;
  return cotan_mpi_handle(request, MPI_Request_f2c);
}

intptr_t cotan_mpi_fortran_request(cotan_session *s, mpi_handle request) {
  if (!request) return 0;
  if (request != s->pending) return MPI_Request_c2f(request);
  s->last_alias = s->last_alias == INT_MIN ? -1 : s->last_alias - 1;
  return s->pending->alias = s->last_alias;
}

char *cotan_mpi_address(const void *address) {
  if (address == mpi_fortran_in_place_) return (char *)MPI_IN_PLACE;
  return address == mpi_fortran_bottom_ ? NULL : (char *)address;
}
// NOLINTEND(performance-no-int-to-ptr)
