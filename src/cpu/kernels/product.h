// product.h: a contraction as a product of matrices.
//
// One axis that only one factor and the result move along is the columns, and lies in vector lanes.
// The axes of the other factor and the result are the rows, and those that the result does not move
// along are the depth. A tile of rows and vectors keeps its sums in registers through the depth.
#ifndef CT_CPU_KERNELS_PRODUCT_H
#define CT_CPU_KERNELS_PRODUCT_H

#include "cpu/kernels/survey.h"

enum { CT_MOST_ROWS = 8, CT_MOST_VECTORS = 8 };

typedef struct {
  unsigned rows, vectors;
} ct_register_tile;

// The cost of one step of the depth, for so many rows and vectors.
double ct_step_cycles(ct_register_tile tile, double rows, double vectors);
ct_register_tile ct_choose_register_tile(const ct_func *func, double rows, double vectors);

typedef struct {
  const ct_survey *survey;
  const ct_access *left, *right;  // the second moves along the columns
  size_t side;                    // which factor of the body that is
  unsigned columns, rows, depth;  // an axis, and two sets of them
  ct_register_tile tile;
  int64_t width;  // of that tile
  bool is_fixed;  // the right factor can be packed once and for all
} ct_product;

// False for other kernels, and where lanes are best along an axis of both factors. `fixed` tells of
// each factor whether it is. `turning` is the cost for each element of the result, if the columns
// are not its last axis.
bool ct_plan_product(const ct_survey *s, const bool fixed[2], double turning, ct_product *out);
// The bytes of its right factor that a product walks at once.
double ct_panel_budget(const ct_product *p);
// The same choice for a copy of that kernel on a part of its box.
ct_product ct_same_product(const ct_survey *s, const ct_product *whole);
// The EXTRACT that gives a factor of a contraction, or null.
const ct_op *ct_factor_of(const ct_op *kernel, size_t which);

// pack.c. A packed factor is dense along the columns, and then along the depth as it is walked.
typedef struct {
  ct_op *kernel;               // which packs it
  bool is_turned;              // the left factor has a copy too
  ct_value *panel, *in_panel;  // in the product: which panel has a column, and where
} ct_packing;

bool ct_needs_packing(const ct_product *p);
// Whether the left factor is far apart along the depth, and read often enough to be transposed.
bool ct_needs_turning(const ct_product *p);
// Lets the product read such a copy, and gives the kernel that makes it.
ct_op *ct_turn_factor(ct_arena *arena, const ct_product *p);
// Lets the product read a packed copy, with panels of `width` columns; or with one, if that is 0.
ct_packing ct_pack_factor(ct_arena *arena, const ct_product *p, int64_t width);

#endif
