// formula.h: arithmetic as a graph that becomes ops only when it is whole.
// Making a node emits nothing, so calls may nest as they do in the mathematics, and the order of
// the ops does not depend on the order in which C evaluates arguments. No op gets any licence.
#ifndef CT_MATH_FORMULA_H
#define CT_MATH_FORMULA_H

#include "ir/builder.h"

typedef struct ct_formula ct_formula;
struct ct_formula {
  ct_arena *arena;
  ct_opcode code;
  const ct_type *type;
  uint64_t detail;  // the bits of a constant, or the predicate of a comparison
  ct_formula *operands[3];
  ct_value *value;  // once it is built
};

ct_formula *ct_formula_of(ct_arena *arena, ct_value *value);
// `y` and `z` may be null. A constant ignores `x`, which only lends its arena.
ct_formula *ct_formula_node(ct_opcode code, const ct_type *type, uint64_t detail, ct_formula *x,
                            ct_formula *y, ct_formula *z);
ct_value *ct_build_formula(ct_builder *b, ct_formula *formula);

// elementary.c: `code` of `x`, and `y` if it takes two, without branches, tables or calls. They are
// f32 or f64. Sines and cosines hold only up to CT_LARGEST_ANGLE.
ct_formula *ct_elementary(ct_opcode code, ct_formula *x, ct_formula *y);
bool ct_is_elementary(ct_opcode code);
enum { CT_LARGEST_ANGLE = 1 << 20 };

// composite.c: the same for functions that only GPUs need a formula for.
ct_formula *ct_composite(ct_opcode code, ct_formula *x, ct_formula *y);
bool ct_is_composite(ct_opcode code);

#endif
