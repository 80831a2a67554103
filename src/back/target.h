// target.h: what passes may know of the processor that a function is compiled for.
#ifndef CT_BACK_TARGET_H
#define CT_BACK_TARGET_H

#include "ir/ir.h"

// Whether it is known to be an x86 with 16-byte vectors and no fused multiply-add.
bool ct_has_only_sse(const ct_func *func);

enum { CT_PART_BYTES = 16 };  // the parts of a register, within which shuffles are cheap
enum { CT_MOST_LANES = 32, CT_MOST_FIELDS = 8, CT_LONGEST_VECTOR = 128 };

unsigned ct_register_bits(const ct_func *func);
unsigned ct_count_registers(const ct_func *func);
unsigned ct_cache_bytes(const ct_func *func);      // of the largest cache that a core has to itself
unsigned ct_lanes_in_register(const ct_op *loop);  // for its widest floats
unsigned ct_count_lanes(const ct_op *loop);        // the iterations that run together
// How many elements make a record, if one access can serve lanes that are `stride` bytes apart; or
// 0.
unsigned ct_count_fields(unsigned lanes, const ct_type *type, int64_t stride);

#endif
