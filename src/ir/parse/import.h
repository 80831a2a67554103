// import.h: making IR of the tree of syntax.h.
//
// symbols.c declares what the module holds, body.c follows blocks and names, and facts.c reads the
// attributes of our own ops. All other ops are lowered as they are met, each by a function of its
// file in dialects/. That function takes the operands in order, and gives the results; whatever is
// not as it expects ends the import with a complaint.
#ifndef CT_IR_PARSE_IMPORT_H
#define CT_IR_PARSE_IMPORT_H

#include "ir/parse/syntax.h"
#include "ir/view.h"

typedef struct {
  ct_op *op;
  const ct_attribute *label;
} ct_reversal;

// A memref.alloca in a loop.
typedef struct {
  ct_op *loop;
  ct_loc loc;
  bool is_dynamic;
} ct_local;

typedef struct {
  ct_op *op;
  ct_value *shared_bytes;  // of dynamic shared memory, or null
} ct_launch_note;

typedef struct {
  ct_reader *r;
  ct_func *func;
  CT_VEC(ct_atom *) scope;
  ct_map labels;
  CT_VEC(ct_reversal) reversals;
  ct_map sizes;       // of tensors, by value
  ct_map agreements;  // pairs of sizes, to the block that has checked them
  CT_VEC(ct_local) locals;
  ct_symbol_vec function_values;  // all that a func.constant names
  CT_VEC(ct_launch_note) launches;
  ct_map shared_buffers;  // for a kernel's globals and its dynamic shared memory
  ct_map host_atomics;    // by function, one that was read as a plain update

  // What the ops around the one at hand have set.
  struct ct_context {
    const ct_text_type_vec *returned, *yielded;
    ct_block *exit;             // where scf.yield goes, in a region of several blocks
    const ct_shape *iteration;  // for linalg.index
    const ct_item *mask;        // of vector.mask
    bool keeps_locals;          // a loop may hand one iteration's stack memory to the next
    ct_func *kernel;
    bool is_on_device;  // in a kernel, or in another function of a gpu.module
  } context;
} ct_importer;

// One op on its way into the IR.
struct ct_import {
  ct_importer *im;
  ct_reader *r;
  ct_arena *arena;
  const ct_text_op *text;
  ct_builder b;
  ct_item_vec operands;
  size_t taken;
  ct_text_type_vec result_types;  // as far as the text tells
  ct_item_vec results;
  size_t height;  // of the scope outside its regions
};

typedef CT_VEC(int64_t) ct_numbers;

// operands.c. The fault follows the op's name.
_Noreturn void ct_reject(const ct_import *it, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
const ct_attribute *ct_optional(const ct_import *it, const char *key);
const ct_attribute *ct_required(const ct_import *it, const char *key, ct_attribute_kind kind);
int64_t ct_required_number(const ct_import *it, const char *key, int64_t least, int64_t most);
ct_numbers ct_numbers_in(const ct_import *it, const ct_attribute *list);  // or dense; may be null
ct_numbers ct_required_numbers(const ct_import *it, const char *key, size_t count);
ct_numbers ct_permutation_in(const ct_import *it, const char *key, unsigned rank);
unsigned ct_required_axes(const ct_import *it, const char *key, unsigned rank);  // as a set of bits
size_t ct_segment(const ct_import *it, size_t position);  // how many operands that group has

static inline size_t ct_operands_left(const ct_import *it) { return it->operands.len - it->taken; }
ct_item ct_take(ct_import *it, unsigned kinds);
ct_item_vec ct_take_some(ct_import *it, size_t count);
ct_item ct_take_typed(ct_import *it, const ct_text_type *type);
ct_value *ct_take_scalar(ct_import *it, const ct_type *type);
ct_shape ct_take_indices(ct_import *it, size_t count);
// The numbers under `key`, with an operand for each that is CT_UNTOLD.
ct_shape ct_take_mixed(ct_import *it, const char *key);
ct_shape ct_take_sizes(ct_import *it, const ct_text_type *type);  // an operand for each dynamic one
ct_view ct_take_view(ct_import *it);

const ct_text_type *ct_result_type(const ct_import *it, unsigned kinds);  // of the next result
ct_item ct_new_item(const ct_import *it, const ct_text_type *type);       // with room for its parts
ct_item ct_item_of(const ct_import *it, ct_value *value);
ct_item_vec ct_items_of(const ct_import *it, size_t count, ct_value *const *values);
ct_value_vec ct_parts_of(const ct_import *it, ct_item_vec items);
ct_text_type_vec ct_types_of(const ct_import *it, ct_item_vec items);
ct_item_vec ct_regroup(const ct_import *it, const ct_text_type_vec *types, ct_value **parts);
void ct_expect_types(const ct_import *it, const char *verb, ct_item_vec items,
                     const ct_text_type_vec *types);
void ct_give(ct_import *it, ct_value *value);
void ct_give_item(ct_import *it, ct_item item);
void ct_give_view(ct_import *it, const ct_view *view);  // as the type of the next result

// sizes.c
ct_shape ct_sizes_of(ct_import *it, ct_item item);
// Stops the program, or the import if that is sure, unless `condition` holds.
void ct_require(ct_import *it, ct_value *condition, const char *fault);
ct_value *ct_agree(ct_import *it, ct_value *a, ct_value *b);  // requires one size, and gives it
ct_shape ct_agree_shapes(ct_import *it, ct_shape a, const ct_shape *b);
// The same tensor or memref under a type that tells more or less.
ct_item ct_conform_item(ct_import *it, ct_item item, const ct_text_type *type);

// body.c
void ct_import_body(ct_importer *im, ct_func *func, const ct_text_region *region, ct_loc loc);
// The op's `i`th region with its terminator, into `block`, which gets its arguments from the text
// unless `args` are given.
void ct_import_region(ct_import *it, size_t i, ct_block *block, const ct_item_vec *args);
// The same but for its terminator `end`, which may be left out and is given back.
ct_import ct_inline_region(ct_import *it, size_t i, ct_builder *b, ct_item_vec args,
                           const char *end);
// What that terminator yields, which must have `types`.
ct_value_vec ct_inline_yielding(ct_import *it, size_t i, ct_builder *b, ct_item_vec args,
                                const char *end, const ct_text_type_vec *types);
ct_import ct_begin_import(ct_importer *im, const ct_builder *b, const ct_text_op *text);
ct_text_block *ct_target(const ct_import *it, size_t i);
// Refuses an op that would make so many more values.
void ct_expect_room(const ct_import *it, uint64_t values);

// plain.c
// An op with the operands, result types and attributes of the text. Its results are the import's.
ct_op *ct_import_plainly(ct_import *it, ct_opcode code);
void ct_import_check(const ct_import *it, const ct_op *op);
void ct_lower_plainly(ct_import *it);  // to the opcode that is its variant

// elementwise.c
void ct_lower_elementwise(ct_import *it, ct_lowering *lower_scalars);

// outline.c. Code is built in a new function as if it were in place, and then gets parameters.
ct_builder ct_open_function(ct_import *it);
ct_value_vec ct_close_function(ct_import *it, ct_builder *inside, ct_value_vec results);

// dialects/func.c
void ct_find_function_values(ct_importer *im, const ct_text_op *text);

// dialects/memref.c. Ends the lives of the locals, once their loops are whole.
void ct_end_locals(ct_importer *im);

// dialects/gpu_modules.c: before the symbols are declared, and after all are defined.
ct_text_op_vec ct_open_gpu_modules(ct_reader *r, ct_text_op_vec ops);
void ct_settle_kernels(ct_importer *im);
// For an atomic update that was read as a plain one: the loops round `block` lose their threads.
void ct_note_host_atomic(ct_importer *im, const ct_block *block, const ct_text_op *atomic);

// facts.c
void ct_import_facts(ct_import *it, ct_op *op);
void ct_link_reversals(ct_importer *im);

// symbols.c. `signature` has a letter for the result and each parameter: v, p, n, f or d.
ct_func *ct_external_function(ct_import *it, const char *name, const char *signature);
void ct_check_version(ct_reader *r, const ct_text_op *module);  // by the attributes read so far

#endif
