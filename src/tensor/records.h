// records.h: what bufferize.c tells a journal. Without one, these do nothing.
#ifndef CT_TENSOR_RECORDS_H
#define CT_TENSOR_RECORDS_H

#include "tensor/buffers.h"

// Its code has just been put between `earlier`, which may be null, and itself.
void ct_record_kernel(const ct_op *kernel, const ct_op *earlier, bool is_in_place);
void ct_record_buffer(const ct_buffer *buffer, const ct_value *tensor, const ct_shape *shape);
void ct_record_dead_buffer(const ct_buffer *buffer);

#endif
