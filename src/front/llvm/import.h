// import.h: what the parts of the importer share.
// Aggregates and vectors are flattened: an LLVM value is the list of its scalar leaves.
#ifndef CT_FRONT_LLVM_IMPORT_H
#define CT_FRONT_LLVM_IMPORT_H

#include <llvm-c/Target.h>

#include "front/llvm/library.h"
#include "front/llvm/work.h"
#include "ir/builder.h"

typedef struct {
  const ct_llvm_job *job;
  ct_module *module;
  ct_arena *arena;
  LLVMTargetDataRef layout;
  ct_map symbols, variadics, unwinding_forms, roots, locations;
  ct_map queued;  // by symbol: the LLVM function to take its body from
  ct_symbol_vec pending;

  // In the function at hand.
  ct_map values;
  ct_map slices, parts;  // by value: what a cast cut it from, or put it together from
  ct_map vector_loads;   // by value: the load of which it is a lane
  ct_builder b;
  ct_value *further_arguments;  // of a variadic function
  bool may_return;              // from the block at hand
  bool catches;                 // the call at hand unwinds to a handler that may return
  const char *obstacle;         // why the function cannot be imported
} ct_importer;

typedef struct {
  const ct_type *type;
  int64_t offset;
} ct_leaf;
typedef CT_VEC(ct_leaf) ct_leaf_vec;

// import_values.c
ct_leaf_vec ct_leaves_in(ct_importer *im, LLVMTypeRef type);
ct_value_vec ct_imported(ct_importer *im, LLVMValueRef value);
ct_value *ct_imported_scalar(ct_importer *im, LLVMValueRef value);
static inline ct_value_vec ct_imported_operand(ct_importer *im, LLVMValueRef user, unsigned i) {
  return ct_imported(im, LLVMGetOperand(user, i));
}
ct_value_vec ct_one_value(ct_importer *im, ct_value *value);
void ct_append_values(ct_importer *im, ct_value_vec *to, ct_value_vec more);
ct_value_vec ct_zeros(ct_importer *im, LLVMTypeRef type);

// import_symbols.c
ct_symbol *ct_symbol_for(ct_importer *im, LLVMValueRef global);
// The same, and it will get a body if it has one.
ct_func *ct_function_for(ct_importer *im, LLVMValueRef function);
// It takes the address of its further arguments last.
ct_func *ct_variadic_for(ct_importer *im, LLVMValueRef function);

// It returns two more results: whether it has unwound, and the exception.
ct_func *ct_unwinding_form_of(ct_importer *im, LLVMValueRef function);

// import_unwinding.c
bool ct_unwinds_out(LLVMValueRef instruction);  // an exception may leave its function there
bool ct_has_unwinding_form(const ct_importer *im, LLVMValueRef function);
// Gives the results of a call that `catches`.
ct_value_vec ct_call_unwinding_form(ct_importer *im, LLVMValueRef call, LLVMValueRef function,
                                    ct_value_vec arguments);
void ct_return_exception(ct_builder *b, ct_value *exception);

// import_memory.c. The signature has a letter for the result and for each parameter: void, pointer,
// int, or n for size_t.
ct_func *ct_library_function(ct_importer *im, const char *name, const char *signature);

bool ct_is_exposed(const ct_importer *im, LLVMValueRef variable);  // exposure.c

// library.c
bool ct_is_library_function(LLVMValueRef function);

// import_instructions.c: any but a phi, a landing pad or a branch. Each gives its results.
ct_value_vec ct_import_instruction(ct_importer *im, LLVMValueRef instruction);
// The op for each lane, on the first `count` operands.
ct_value_vec ct_import_lanes(ct_importer *im, LLVMValueRef instruction, ct_opcode code,
                             unsigned count, int64_t imm, unsigned flags);
ct_op *ct_import_foreign(ct_importer *im, LLVMValueRef instruction, const char *text);
void ct_store_leaves(ct_importer *im, LLVMTypeRef type, ct_value_vec values, ct_value *address);
unsigned ct_fast_math_of(LLVMValueRef instruction);

// import_bits.c
ct_value_vec ct_import_bitcast(ct_importer *im, LLVMValueRef cast);
ct_value_vec ct_import_or(ct_importer *im, LLVMValueRef instruction);
// The results of the instruction, made constant if it is a sum that only serves to round.
ct_value_vec ct_mark_rounding(ct_importer *im, LLVMValueRef instruction, ct_value_vec results);

// import_calls.c. If the importer `catches`, three more results follow those of the callee.
ct_value_vec ct_import_call(ct_importer *im, LLVMValueRef call);
ct_value_vec ct_import_constant_call(ct_importer *im, LLVMValueRef call);  // no derivative passes
void ct_add_catch_results(const ct_importer *im, ct_op *op);

// These give false for a callee that they do not know.
bool ct_import_intrinsic(ct_importer *im, LLVMValueRef call, const char *name, ct_value_vec *out);
bool ct_import_target_intrinsic(ct_importer *im, LLVMValueRef call, const char *name,
                                ct_value_vec *out);
bool ct_import_masked_access(ct_importer *im, LLVMValueRef call, const char *name,
                             ct_value_vec *out);
bool ct_import_memory_call(ct_importer *im, LLVMValueRef call, LLVMValueRef callee,
                           ct_value_vec *out);
bool ct_math_op_named(const char *name, size_t length, ct_opcode *out);

// import_scans.c. `op` is the call, which has a declaration to itself.
void ct_explain_scan(ct_importer *im, LLVMValueRef call, LLVMValueRef function, ct_op *op);

// import_variadics.c
ct_value *ct_pack_further_arguments(ct_importer *im, LLVMValueRef call, unsigned first);
void ct_import_va_start(ct_importer *im, ct_value *list);
int64_t ct_va_list_size(const ct_importer *im);

#endif
