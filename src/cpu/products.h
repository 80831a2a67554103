// products.h: contractions on a CPU, as products of matrices.
//
// One axis that only one factor and the sum move along is the columns, and lies in vector lanes.
// The axes of the other factor and the sum are the rows, and those of the two factors the depth.
// Rows and depth may each be many axes, whose offsets are then listed in a table. All other axes
// are loops.
#ifndef CT_CPU_PRODUCTS_H
#define CT_CPU_PRODUCTS_H

#include "tensor/contraction.h"

enum { CT_TILE_ROWS = 6, CT_MOST_TILE_VECTORS = 4, CT_DEPTH_BYTES = 2048 };

typedef struct {
  unsigned count;
  ct_axis axes[CT_MAX_RANK];
} ct_axes;

// The array 0 is the factor of the rows, and 1 that of the columns.
typedef struct {
  ct_axes loops, rows, depth;
  ct_axis columns;
  ct_value *pointers[3];
  const ct_type *types[3];
  unsigned lanes, vectors;  // a tile is this many lanes of this many registers wide
} ct_product;

// product_plan.c: false if plain loops promise to be faster.
bool ct_plan_product(ct_builder *b, const ct_contraction *c, ct_product *out);

// product_code.c: the pass `bufferize`, with contractions as blocked products.
ct_status ct_bufferize_for_cpu(ct_module *module);

#endif
