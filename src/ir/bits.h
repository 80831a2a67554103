// bits.h: how an op treats the bits of an integer, which may be a float or a pointer in disguise.
#ifndef CT_IR_BITS_H
#define CT_IR_BITS_H

#include "ir/ir.h"

typedef enum {
  CT_BITS_NONE,        // it is no integer op
  CT_BITS_MOVE,        // it casts, or shifts by whole bytes: its first operand's bytes only move
  CT_BITS_MASK,        // and, or, xor
  CT_BITS_ARITHMETIC,  // anything else
} ct_bit_role;

// The `bits` of a load that LLVM made of a copy, so that its type says nothing of what it moves.
enum { CT_COPIED = 1 };

ct_bit_role ct_bit_role_of(const ct_op *op);
int64_t ct_bytes_moved(const ct_op *move);  // towards the high end

// LLVM cuts a pointer in pieces where a narrower member of its union is read, and joins them again.
bool ct_is_piece(const ct_value *integer);  // plainly too few bytes of it are set for an address
bool ct_takes_pieces(const ct_op *op);      // it moves, masks or joins whole bytes
bool ct_masks_bytes(const ct_op *op);       // an `and` that keeps or drops each byte whole

// Whether an integer is plainly computed from the significand of a float; if so, that float.
ct_value *ct_significand_source(const ct_value *value);
// The loaded integer from which arithmetic makes the significand of a cast's result, or null.
ct_value *ct_scrambled_load(const ct_op *cast);
// The float that a cast's significand is made from, by scaling it to a large integer; or null.
ct_value *ct_scaled_into_bits(const ct_op *cast);
// Whether a foreign op takes at most three integers: a count of bits, or checked arithmetic.
bool ct_counts_bits(const ct_op *foreign);
// Whether a mask or a shift keeps no more than the sign and exponent of a float of this type.
bool ct_drops_significand(const ct_op *op, const ct_type *type);
// Whether a sum rounds to a whole number, by adding a constant whose last bit is worth 1.
bool ct_rounds_by_adding(const ct_op *op);
// Whether a float constant has the bits of a small integer other than zero: a denormal or a NaN.
bool ct_is_small_integer(const ct_value *constant);

#endif
