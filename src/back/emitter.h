// emitter.h: what the files of the emitter share.
#ifndef CT_BACK_EMITTER_H
#define CT_BACK_EMITTER_H

#include <llvm-c/Core.h>

#include "back/emit.h"
#include "front/llvm/aggregates.h"
#include "front/llvm/values.h"

typedef struct ct_lanes ct_lanes;

typedef struct ct_emitter {
  ct_module *module;
  ct_arena *arena;
  LLVMModuleRef target;
  LLVMContextRef context;
  LLVMBuilderRef builder;
  LLVMValueRef *values;        // by id
  ct_map emitted;              // from our functions to LLVM's
  ct_map messages;             // from the hash of a text to the constant that holds it
  LLVMDIBuilderRef debug;      // null if there are no lines
  LLVMValueRef guard_routine;  // the personality that stops exceptions at public functions, or null
  ct_status status;
  bool (*special)(struct ct_emitter *, const ct_op *);  // emits the ops of another target; or null
  ct_lanes *lanes;  // inside a lockstep loop, where the `values` that vary are vectors
  unsigned width;   // if not zero, all types are vectors of this many

  struct {
    const ct_func *func;
    LLVMValueRef function;
    bool has_too_many_loops;
    LLVMMetadataRef subprogram;
    ct_map file_scopes;  // from the address of a file's name
    ct_map alias_sets;   // from a group
  } current;
} ct_emitter;

static inline LLVMValueRef ct_emitted(const ct_emitter *e, const ct_value *value) {
  return e->values[value->id];
}
static inline LLVMValueRef ct_emitted_operand(const ct_emitter *e, const ct_op *op, size_t i) {
  return ct_emitted(e, ct_operand(op, i));
}
static inline LLVMBasicBlockRef ct_append_block(const ct_emitter *e, const char *name) {
  return LLVMAppendBasicBlockInContext(e->context, e->current.function, name);
}

// leaves.c: between our scalars and LLVM's types.
LLVMTypeRef ct_emit_type(const ct_emitter *e, const ct_type *type);
// Those of `values` from `first` on.
ct_llvm_values ct_emitted_list(ct_emitter *e, const ct_value_vec *values, size_t first);
// Gives the values at `*values`, which moves past them, the leaves of `whole`.
void ct_unpack(ct_emitter *e, LLVMValueRef whole, ct_value ***values);

// symbols.c: LLVM's functions and variables for ours.
bool ct_is_emitted(const ct_symbol *symbol);
ct_status ct_declare_emitted(ct_emitter *e, const ct_func *func);
LLVMValueRef ct_emit_symbol(ct_emitter *e, const ct_symbol *symbol);
LLVMTypeRef ct_emit_signature(ct_emitter *e, const ct_type_vec *params, const ct_type_vec *results);
bool ct_signature_fits(ct_arena *arena, LLVMTypeRef signature, size_t params, size_t results);
// A call to the function `name`, which is declared if the target lacks it.
LLVMValueRef ct_call_named(ct_emitter *e, const char *name, LLVMTypeRef result, size_t count,
                           LLVMValueRef *args);
// One without overloads, where `overload` is null, or with just that one.
LLVMValueRef ct_call_intrinsic(ct_emitter *e, const char *name, LLVMTypeRef overload, size_t count,
                               LLVMValueRef *args);
LLVMAttributeRef ct_plain_attribute(const ct_emitter *e, const char *name);

// One op each, at the builder's position. The first two give its result, if it has one.
LLVMValueRef ct_emit_arithmetic(ct_emitter *e, const ct_op *op);  // arithmetic.c
LLVMValueRef ct_emit_prefetch(ct_emitter *e, LLVMValueRef address, unsigned cache_level);
LLVMValueRef ct_emit_memory(ct_emitter *e, const ct_op *op);  // memory.c
void ct_emit_call(ct_emitter *e, const ct_op *op);            // calls.c
void ct_emit_foreign(ct_emitter *e, const ct_op *op);
void ct_emit_failure(ct_emitter *e, const char *text);
// Gives `value` the floating-point licences among `flags`, if it can have any.
LLVMValueRef ct_licensed(LLVMValueRef value, unsigned flags);

// Stack memory that lasts as long as the function.
LLVMValueRef ct_fixed_slot(ct_emitter *e, uint64_t bytes, unsigned align);

// effort.c
// For counts that are not known.
void ct_forbid_unrolling(const ct_emitter *e, LLVMValueRef latch, bool and_vectorizing);
void ct_keep_rolled(const ct_emitter *e, LLVMValueRef latch);  // even if its count is known
void ct_spare_tables(const ct_emitter *e);                     // once all functions are declared
bool ct_has_too_many_loops(const ct_func *func);               // to unroll them all
void ct_spare_dependence_tests(const ct_emitter *e, const ct_op *loop);  // from inside its body

// control.c: all ops of the current function.
void ct_emit_body(ct_emitter *e);

void ct_emit_op(ct_emitter *e, const ct_op *op);
void ct_emit_ops(ct_emitter *e, const ct_block *block);  // all but the op that ends it
void ct_enter_block(ct_emitter *e, LLVMBasicBlockRef block);

// The values that one edge brings to the phis at its end.
typedef struct {
  LLVMBasicBlockRef from;
  ct_llvm_values values;
} ct_edge;

// lanes.c: a loop with CT_LOCKSTEP. False, with nothing emitted, if it has no vector form.
bool ct_emit_lockstep(ct_emitter *e, const ct_op *loop);
// Emits an op of such a loop, perhaps with some that follow it, and gives the last.
const ct_op *ct_emit_in_lanes(ct_lanes *l, const ct_op *op);
bool ct_is_vector(const ct_emitter *e, const ct_value *value);
LLVMValueRef ct_vector_of(ct_lanes *l, const ct_value *value);  // a scalar is repeated
LLVMTypeRef ct_vector_type(const ct_lanes *l, const ct_type *type);

// alias_sets.c
void ct_plan_alias_sets(ct_emitter *e);
void ct_mark_alias_set(ct_emitter *e, LLVMValueRef access, unsigned group);
unsigned ct_metadata_kind(const ct_emitter *e, const char *name);

// lines.c
void ct_begin_lines(ct_emitter *e, ct_line_detail lines);
void ct_begin_function_lines(ct_emitter *e);
void ct_set_line(ct_emitter *e, const ct_loc *loc);
void ct_end_lines(ct_emitter *e);

#endif
