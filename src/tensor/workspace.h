// workspace.h: one allocation, whose stretches are taken and given back while code is built.
#ifndef CT_TENSOR_WORKSPACE_H
#define CT_TENSOR_WORKSPACE_H

#include "ir/builder.h"

#define CT_LONGEST_STRETCH ((int64_t)1 << 40)

typedef struct {
  int64_t start, size;
} ct_stretch;

typedef struct {
  ct_value *memory;         // null until the first stretch is taken
  CT_VEC(ct_stretch) gaps;  // in order
  int64_t size;
} ct_workspace;

ct_value *ct_take_stretch(ct_arena *arena, ct_workspace *w, ct_builder *b, int64_t bytes,
                          ct_stretch *taken);
void ct_give_stretch(ct_arena *arena, ct_workspace *w, ct_stretch stretch);

#endif
