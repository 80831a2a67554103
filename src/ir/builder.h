// builder.h: making ops. A builder infers types, folds, and carries a location and flags.
#ifndef CT_IR_BUILDER_H
#define CT_IR_BUILDER_H

#include "ir/ir.h"

typedef struct {
  ct_block *block;
  ct_op *before;  // null appends
  const ct_loc *loc;
  unsigned float_flags;  // for the floating-point ops that it makes
  unsigned group;        // for the accesses that it makes
} ct_builder;

static inline ct_builder ct_builder_before(ct_op *op) {
  return (ct_builder){.block = op->block, .before = op, .loc = op->loc};
}
// Appends to `block`, with the location, flags and group of `like`.
static inline ct_builder ct_builder_in(ct_block *block, const ct_builder *like) {
  return (ct_builder){block, NULL, like->loc, like->float_flags, like->group};
}

// The operands of a call below, as a count and an array.
#define CT_VALUES(...) CT_COUNT(((ct_value *[]){__VA_ARGS__})), ((ct_value *[]){__VA_ARGS__})

// An op without results, as given.
ct_op *ct_build(ct_builder *b, ct_opcode code, size_t count, ct_value *const *operands);
// An op with one result, or what it folds to.
ct_value *ct_compute(ct_builder *b, ct_opcode code, const ct_type *type, int64_t imm,
                     unsigned flags, size_t count, ct_value *const *operands);
// A value equal to the one result of `op`, made ahead of it if need be; or null.
ct_value *ct_fold(ct_op *op);

ct_value *ct_const_bits(ct_builder *b, const ct_type *type, ct_bits bits);
ct_value *ct_consti(ct_builder *b, const ct_type *type, int64_t value);
ct_value *ct_constf(ct_builder *b, const ct_type *type, double value);
ct_value *ct_index(ct_builder *b, int64_t value);  // an i64
ct_value *ct_zero(ct_builder *b, const ct_type *type);
ct_value *ct_poison(ct_builder *b, const ct_type *type);
ct_value *ct_address(ct_builder *b, ct_symbol *symbol);

ct_value *ct_unary(ct_builder *b, ct_opcode code, ct_value *x);
ct_value *ct_binary(ct_builder *b, ct_opcode code, ct_value *x, ct_value *y);
ct_value *ct_binary_imm(ct_builder *b, ct_opcode code, ct_value *x, int64_t y);
ct_value *ct_binary_nsw(ct_builder *b, ct_opcode code, ct_value *x, ct_value *y);
ct_value *ct_compare(ct_builder *b, int predicate, ct_value *x, ct_value *y);
ct_value *ct_select(ct_builder *b, ct_value *condition, ct_value *x, ct_value *y);
ct_value *ct_not(ct_builder *b, ct_value *x);
ct_value *ct_cast(ct_builder *b, ct_opcode code, ct_value *x, const ct_type *type);
// To another width of the same kind of type.
ct_value *ct_resize(ct_builder *b, ct_value *x, const ct_type *type, bool is_signed);
// The same bits as another type of the same width.
ct_value *ct_reinterpret(ct_builder *b, ct_value *x, const ct_type *type);
// The `type` at bit `shift` of an integer, and an integer that is zero but for `part` there.
ct_value *ct_extract_bits(ct_builder *b, ct_value *whole, unsigned shift, const ct_type *type);
ct_value *ct_deposit_bits(ct_builder *b, ct_value *part, unsigned shift, const ct_type *type);

ct_value *ct_element(ct_builder *b, ct_value *pointer, ct_value *index, int64_t scale);
ct_value *ct_field(ct_builder *b, ct_value *pointer, int64_t offset);
ct_value *ct_load(ct_builder *b, const ct_type *type, ct_value *pointer, unsigned align);
ct_op *ct_store(ct_builder *b, ct_value *value, ct_value *pointer, unsigned align);
ct_op *ct_clear(ct_builder *b, ct_value *pointer, ct_value *bytes);
// ALLOCA or TAPE_ALLOC.
ct_value *ct_reserve(ct_builder *b, ct_opcode code, ct_value *bytes, unsigned align);
ct_op *ct_call(ct_builder *b, ct_func *callee, size_t count, ct_value *const *operands);
// Calls a function of runtime/, and gives its result if `type` is not null.
ct_value *ct_call_runtime(ct_builder *b, const char *name, const ct_type *type, size_t count,
                          ct_value *const *operands);
void ct_fail(ct_builder *b, const char *text);
void ct_fail_when(ct_builder *b, ct_value *condition, const char *text);  // at b->loc

// Structured ops come with empty blocks. The caller adds results and ends each block.
ct_op *ct_if(ct_builder *b, ct_value *condition);
ct_op *ct_for(ct_builder *b, ct_value *count);  // from 0, by 1
// Carries one more value round `loop`, and gives its name inside.
ct_value *ct_carry(ct_op *loop, ct_value *init);
// These two are complete and have no results. They give a builder for the inside.
ct_builder ct_when(ct_builder *b, ct_value *condition);
ct_builder ct_repeat(ct_builder *b, ct_value *count, ct_value **index);

// Which value stands for which in a copy. One that was never set stands for itself.
typedef struct {
  ct_arena *arena;
  ct_map map;
} ct_mapping;

ct_value *ct_mapped(const ct_mapping *mapping, ct_value *value);
void ct_map_value(ct_mapping *mapping, const ct_value *from, ct_value *to);
void ct_remap(const ct_mapping *mapping, ct_block *block);  // the operands of all ops in it

// An op with the attributes and location of `op`, but no operands, results or regions.
ct_op *ct_clone_bare(ct_builder *b, const ct_op *op);
ct_op *ct_clone(ct_builder *b, const ct_op *op, ct_mapping *mapping);
// A function with the signature and facts of `func`, but no body.
ct_func *ct_clone_declaration(const ct_func *func, const char *name);

// A value defined in a region of an op, as a result of that op: poison if another branch was taken,
// and from the last iteration of a loop.
ct_value *ct_export(ct_value *value);
// A value from earlier branches as `block` sees it: zero if those were not taken.
ct_value *ct_in_scope(ct_value *v, const ct_block *block);

#endif
