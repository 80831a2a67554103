// buffers.h: which memory each tensor has, while bufferize.c walks a function.
//
// A block owns the buffers that it allocates. One whose tensor has had its last use there may be
// changed in place, and is then free for the next tensor of its size. A buffer that a branch or a
// call may have handed on is pinned, and stays as it is. Where no derivative will need to tell them
// apart, the buffers of constant size in a function's own block lie in one workspace.
#ifndef CT_TENSOR_BUFFERS_H
#define CT_TENSOR_BUFFERS_H

#include "tensor/loops.h"
#include "tensor/workspace.h"

typedef struct {
  ct_value *pointer;
  const ct_block *owner;     // null if it is pinned, or not ours
  size_t last_use;           // a position in the owner
  uintptr_t size_class;      // 0 if no other tensor may have it
  ct_stretch stretch;        // of the workspace; empty if it lies elsewhere
  const ct_op *destination;  // the WRITE_TENSOR whose memory it is
} ct_buffer;

typedef struct {
  ct_array array;
  ct_buffer *buffer;
} ct_home;

// The block at hand.
typedef struct {
  const ct_block *block;
  size_t position;
  ct_map last_uses;     // by tensor
  ct_map free_buffers;  // by size class
  ct_map destinations;  // by tensor its WRITE_TENSOR, and by that op the buffer that has its memory
} ct_scope;

typedef struct {
  ct_arena *arena;
  ct_map homes;
  ct_mapping replaced;
  ct_lowerer lowerer;
  ct_scope *scope;
  ct_workspace workspace;  // of the function at hand
  ct_map size_classes, copiers;
  ct_map read_splats;  // those that need memory of their own
} ct_bufferizer;

ct_home *ct_home_of(const ct_bufferizer *z, const ct_value *tensor);
void ct_survey_block(ct_bufferizer *z, ct_scope *scope, const ct_block *block);
// Makes `buffer`, which may be null for memory that is not ours, the home of `tensor`.
void ct_settle(ct_bufferizer *z, const ct_value *tensor, ct_value *pointer, const ct_shape *shape,
               ct_buffer *buffer);
ct_buffer *ct_new_buffer(ct_bufferizer *z, ct_builder *b, const ct_value *tensor,
                         const ct_shape *shape);
// Whether `tensor` may be changed in place by the op at hand, to become `heir`.
bool ct_may_take(const ct_bufferizer *z, const ct_value *tensor, const ct_value *heir);
void ct_free_if_dead(ct_bufferizer *z, const ct_value *tensor);
void ct_copy_array(ct_bufferizer *z, ct_builder *b, ct_value *to, const ct_array *from,
                   const ct_type *type);

#endif
