// structured.h: what every structured op comes down to. At each point of a box, a body takes one
// element of each operand, at the place that the operand's map gives, and yields one for each
// output.
#ifndef CT_IR_PARSE_DIALECTS_STRUCTURED_H
#define CT_IR_PARSE_DIALECTS_STRUCTURED_H

#include "ir/parse/dialects/dialects.h"

typedef struct {
  ct_item_vec operands;  // the inputs, and then the outputs
  size_t input_count;
  CT_VEC(const ct_affine_map *) maps;
  unsigned reductions;  // the loops that the op calls so, as a bit set
  bool first_wins;      // at a tie in a maximum or minimum, the first takes the whole derivative

  ct_shape box;
  // The body stands apart from the function, and is copied to where it runs.
  ct_builder b;
  ct_shape index;
  ct_value **elements;
  unsigned end_id;  // of the first value that was made after the body
} ct_structured;

// With the op's operands, of which the last `output_count` are outputs.
ct_structured ct_take_structured(ct_import *it, size_t output_count);
void ct_add_map(ct_import *it, ct_structured *s, const ct_affine_map *map);
// Takes the op's `indexing_maps` in place of any others, if it has them.
void ct_take_maps(ct_import *it, ct_structured *s);
// Checks the maps, finds the box, and begins the body.
void ct_open_structured(ct_import *it, ct_structured *s);
// Makes the op's region the body. It takes the first `count` elements.
ct_value_vec ct_inline_body(ct_import *it, ct_structured *s, size_t count);
// Gives the op's results.
void ct_close_structured(ct_import *it, ct_structured *s, ct_value_vec yielded);

// The syntax that linalg's ops share: attributes, `ins`, `outs`, and attributes again.
ct_syntax ct_read_ins_and_outs;

#endif
