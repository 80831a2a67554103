// aggregates.h: an LLVM struct, array or vector stands for its scalar leaves, depth first and in
// order. The readers of requests, the importer and the emitter must agree on that order.
#ifndef CT_FRONT_LLVM_AGGREGATES_H
#define CT_FRONT_LLVM_AGGREGATES_H

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

#include "base/arena.h"

typedef CT_VEC(LLVMValueRef) ct_llvm_values;

int64_t ct_count_members(LLVMTypeRef type);  // -1 for a leaf, and 0 for void
LLVMTypeRef ct_member_type(LLVMTypeRef type, unsigned i);
uint64_t ct_member_offset(LLVMTargetDataRef layout, LLVMTypeRef type, unsigned i);
uint64_t ct_count_leaves(LLVMTypeRef type, bool (*counts)(LLVMTypeRef));  // null counts all

// `scalar` as `type`, by the cast that keeps its bits or its unsigned value.
LLVMValueRef ct_coerce(LLVMBuilderRef builder, LLVMValueRef scalar, LLVMTypeRef type);
void ct_split_leaves(ct_arena *arena, LLVMBuilderRef builder, LLVMValueRef whole,
                     ct_llvm_values *out);
// A value of `type` made of the leaves at `*next`, which moves past them.
LLVMValueRef ct_join_leaves(LLVMBuilderRef builder, LLVMTypeRef type, LLVMValueRef **next);

#endif
