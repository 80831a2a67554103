// product.h: contractions as products of matrices, whose rows, columns and depth are each any
// number of axes. That covers batched products, convolutions and the adjoints of both.
#ifndef CT_GPU_PRODUCT_H
#define CT_GPU_PRODUCT_H

#include "analysis/affine.h"
#include "gpu/draft.h"

enum { CT_ROWS, CT_COLUMNS, CT_DEPTH, CT_BATCH, CT_GROUPS };
enum { CT_CHUNK = 16 };  // the bytes of one copy

typedef struct {
  const ct_op *kernel;
  ct_value *factors[2];         // of the rows and of the columns, before any widening
  unsigned groups[CT_GROUPS];   // sets of axes
  int fastest;                  // the axis along which the result is dense, or -1
  const ct_type *stored, *sum;  // the types of the factors in a tile, and of the sums
  bool has_tensor_cores;
} ct_product;

// False unless tiles would pay.
bool ct_find_product(const ct_gpu *gpu, const ct_op *kernel, ct_product *out);
static inline int64_t ct_chunk_elements(const ct_product *p) { return CT_CHUNK / p->stored->size; }
// Whether all indices of an access are linear in the axes.
bool ct_is_strided(const ct_op *access);
// The axis along which a factor lies in aligned chunks, or -1.
int ct_chunked_axis(const ct_product *p, int side);
// Whether tiles can take the two factors in chunks along these.
bool ct_chunks_agree(const ct_product *p, int first, int second);
// The axes in a set, with their sizes.
ct_axes ct_list_axes(const ct_op *kernel, unsigned set);

#endif
