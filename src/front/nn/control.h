// control.h: branches and loops that carry tensors.
#ifndef CT_FRONT_NN_CONTROL_H
#define CT_FRONT_NN_CONTROL_H

#include "front/nn/operators.h"

// Each arm gives `count` tensors. An arm that is known not to be taken is not built.
ct_tensor **ct_nn_branch(ct_nn *n, ct_value *condition, size_t count,
                         ct_tensor **(*arm)(void *context, bool holds), void *context);

typedef struct ct_nn_loop {
  ct_value *count,
      *starts;  // null, or the most iterations; null, or an i1: whether there is a first
  size_t carried_count, stacked_count;
  ct_tensor *const *inits;
  // Gives the next carried tensors, whose sizes may change, and then one row for each stack. It may
  // set `*again` to an i1. It can be called several times, and all but the last are thrown away.
  ct_tensor **(*body)(const struct ct_nn_loop *l, ct_value *index, ct_tensor *const *carried,
                      ct_value **again);
  void *context;
} ct_nn_loop;

// Gives the last carried tensors, and then the stacks, whose first axis counts the iterations.
ct_tensor **ct_nn_repeat(ct_nn *n, const ct_nn_loop *l);

#endif
