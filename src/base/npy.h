// npy.h: NumPy's .npy files.
#ifndef CT_BASE_NPY_H
#define CT_BASE_NPY_H

#include <stdio.h>

#include "base/diag.h"

enum { CT_DENSE_RANK = 32 };

// Dense, in row-major order, aligned, and in this machine's byte order.
typedef struct {
  char kind;      // as in NumPy: 'f', 'i', 'u' or 'b'; and 'V' for bfloat16, as ml_dtypes saves it
  unsigned size;  // of an element, in bytes
  unsigned rank;
  int64_t sizes[CT_DENSE_RANK];
  void *data;
} ct_dense;

size_t ct_dense_count(const ct_dense *array);

// Takes versions 1 to 3, either byte order and either memory order. `file` is for messages. The
// elements live in the arena of `diag`.
ct_status ct_read_npy(ct_diag *diag, const char *file, const void *bytes, size_t length,
                      ct_dense *out);
bool ct_write_npy(FILE *out, const ct_dense *array);

#endif
