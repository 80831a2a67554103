// work.h: what the steps on the work module share.
#ifndef CT_FRONT_LLVM_WORK_H
#define CT_FRONT_LLVM_WORK_H

#include "front/llvm/bridge.h"
#include "front/llvm/front.h"
#include "front/llvm/source.h"
#include "front/llvm/values.h"

#define CT_COMPARE_PREFIX "cotan.compare."

// Outside a derivative, each of these returns its first argument.
static inline bool ct_is_identity_marker(LLVMValueRef function) {
  const char *name = ct_name_of(function);
  return ct_has_prefix(name, "__cotan_stop_") || ct_has_prefix(name, "__cotan_surrogate_") ||
         !strcmp(name, CT_ORDER_MARKER);
}

// LLVM puts "unordered" ahead of the unordered comparisons, and our IR puts it after them.
static inline int ct_float_predicate(LLVMValueRef comparison) {
  LLVMRealPredicate p = LLVMGetFCmpPredicate(comparison);
  if (p == LLVMRealUNO) return CT_F_UNO;
  return p >= LLVMRealUEQ && p <= LLVMRealUNE ? CT_F_UEQ + (int)(p - LLVMRealUEQ) : (int)p;
}

// reach.c
// The blocks from which a return can be reached, as the keys of a map. An instruction that
// `also_returns`, if that is not null, counts as one.
ct_map ct_returning_blocks(ct_arena *arena, LLVMValueRef function,
                           bool (*also_returns)(LLVMValueRef));
// Finds the targets of indirect calls, and gives the functions that a derivative may enter.
ct_map ct_find_reached(ct_llvm_job *job);
bool ct_may_call(LLVMValueRef indirect_call, const ct_llvm_target *target);
LLVMValueRef ct_model_of(ct_arena *arena, LLVMValueRef function);  // or null
const ct_llvm_rule *ct_rule_of(const ct_llvm_job *job, LLVMValueRef subject);
bool ct_is_differentiable_runtime(LLVMValueRef function);

// rust.c
bool ct_has_rust(LLVMModuleRef program);
bool ct_is_precompiled_rust(LLVMValueRef function);
// The library is optimized already. This keeps LLVM from spending time on its parts for tests and
// backtraces, or on all of it.
void ct_spare_rust_library(LLVMModuleRef program, bool all_of_it);
// Takes the bodies of the library's functions that a derivative must not enter.
void ct_hide_rust_library(const ct_llvm_job *job);
ct_summary ct_rust_summary(LLVMValueRef function);  // of one of those; else CT_UNKNOWN
// "__rust_alloc" and so on for the functions of Rust's allocator, and for others their own name.
const char *ct_unmangled_allocator(LLVMValueRef function);
// The offset of `function` in the table of a trait object, if `constant` is such a table; else -1.
int64_t ct_rust_slot(LLVMValueRef constant, LLVMValueRef function);

bool ct_retype_addresses(LLVMValueRef function);      // addresses.c; false if there are none
void ct_lower_computed_gotos(LLVMValueRef function);  // labels.c

// placeholders.c: stubs of BLAS routines lose their bodies in the work module.
void ct_drop_placeholders(const ct_llvm_job *job);
bool ct_is_placeholder(LLVMValueRef function);

// type_tags.c: the types that loads and stores had in the source, in their `tbaa` metadata.
const char *ct_type_tag_of(ct_arena *arena, LLVMValueRef access);  // empty if there is none
void ct_tag_access(ct_arena *arena, LLVMValueRef instruction);
// Gives errno a type of its own, unless the code looks at it.
void ct_tag_math_calls(LLVMValueRef function);

// assembly.c: replaces inline assembly whose meaning is plain.
void ct_lower_assembly(ct_arena *arena, LLVMBuilderRef b, LLVMValueRef call);

#endif
