// draft.h: kernels that are being built, and the arithmetic of their sizes.
//
// A draft's code uses the host's values as they are. Launching it makes them its arguments, and
// equal drafts become one kernel.
#ifndef CT_GPU_DRAFT_H
#define CT_GPU_DRAFT_H

#include "gpu/occupancy.h"
#include "ir/gpu.h"

typedef struct {
  ct_arena *arena;
  const ct_gpu *gpu;
  ct_map kernels;   // by the hash of their code
  int64_t tile[2];  // the rows and columns that the user wants for products, or zeros
} ct_mapper;

const ct_gpu *ct_gpu_of(const ct_module *module);  // null where the target is no GPU

// A builder for the body of a new draft, whose blocks have so many threads along x.
ct_builder ct_open_draft(const ct_builder *host, unsigned threads);
// `grid` has i64 sizes, of which null ones are 1. If `is_disjoint`, memory that the kernel writes
// is reached through one of its pointers alone.
void ct_launch_draft(ct_mapper *m, ct_builder *host, ct_builder *draft, const char *name,
                     ct_value *const grid[3], bool is_disjoint);

static inline ct_value *ct_root_of(ct_value *pointer) {
  while (ct_is(pointer, CT_OP_OFFSET)) pointer = ct_operand(pointer->op, 0);
  return pointer;
}

// Arithmetic on sizes and indices, which are never negative. All of it folds.
static inline ct_value *ct_plus(ct_builder *b, ct_value *x, ct_value *y) {
  return ct_binary(b, CT_OP_ADDI, x, y);
}
static inline ct_value *ct_times(ct_builder *b, ct_value *x, ct_value *y) {
  return ct_binary(b, CT_OP_MULI, x, y);
}
static inline ct_value *ct_both(ct_builder *b, ct_value *x, ct_value *y) {
  return ct_binary(b, CT_OP_ANDI, x, y);
}
ct_value *ct_scaled_plus(ct_builder *b, ct_value *x, int64_t scale, ct_value *y);
ct_value *ct_is_below(ct_builder *b, ct_value *x, ct_value *y);
ct_value *ct_lesser(ct_builder *b, ct_value *x, ct_value *y);
ct_value *ct_at_least(ct_builder *b, ct_value *x, int64_t y);
ct_value *ct_divide_up(ct_builder *b, ct_value *x, ct_value *y);
ct_value *ct_round_up(ct_builder *b, ct_value *x, int64_t multiple);
// Gives `*number` modulo `base`, and leaves the quotient there. The base may be of any width.
ct_value *ct_take_digit(ct_builder *b, ct_value **number, ct_value *base);
ct_value *ct_take_digit_of(ct_builder *b, ct_value **number, int64_t base);
// A size's value, or `guess` where only a run tells.
double ct_size_or(const ct_value *size, double guess);

// Some axes, the slowest first, with i64 sizes.
typedef struct {
  unsigned count, axes[CT_MAX_RANK];
  ct_shape sizes;
} ct_axes;

void ct_push_axis(ct_axes *list, unsigned axis, ct_value *size);
double ct_guess_points(const ct_axes *list);
// Sets `index[axis]` for each, from the number of a point. That may be any, if no size is zero.
void ct_unflatten(ct_builder *b, const ct_axes *list, ct_value *number, ct_value **index);

// A FOR that carries `init`, unless that is null. The caller ends its block.
ct_op *ct_open_loop(ct_builder *b, ct_value *lower, ct_value *upper, ct_value *step,
                    ct_value *init);

// Combines the values of each `lanes` threads in a row, a power of two, and gives that to all.
ct_value *ct_combine_lanes(ct_builder *b, ct_opcode code, ct_value *value, unsigned lanes);

#endif
