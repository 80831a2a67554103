// windows.h: a kernel on one block of its box, in a loop over such blocks.
#ifndef CT_CPU_KERNELS_WINDOWS_H
#define CT_CPU_KERNELS_WINDOWS_H

#include "cpu/kernels/product.h"

// By axis of the box. Where nothing is cut there are nulls.
typedef struct {
  ct_value *numbers[CT_MAX_RANK], *starts[CT_MAX_RANK], *sizes[CT_MAX_RANK];
} ct_window;

// What stands for a tensor in a window.
typedef struct {
  ct_value *tensor;
  unsigned local;  // its axes that have only the window's elements
} ct_part;

// One loop over all blocks, which the caller ends; or null if nothing is cut.
ct_op *ct_open_blocks(ct_builder *b, const ct_op *kernel, const ct_axis_order *order,
                      const int64_t *blocks, ct_window *w);
// `parts` are by tensor. They and `packing` may be null.
ct_op *ct_copy_window(ct_arena *arena, ct_builder *b, const ct_op *kernel, const ct_window *w,
                      const ct_part *init, const ct_map *parts, const ct_packing *packing);

// depth.c
bool ct_is_deep(const ct_product *p, double columns);
// Gives a deep product a loop, and there packs its factors, apart from those that are. It then
// computes `width` columns, if that is not 0. Gives its result.
ct_value *ct_finish_product(ct_arena *arena, ct_op *kernel, const ct_product *whole,
                            const ct_packing *packed, int64_t width);

#endif
