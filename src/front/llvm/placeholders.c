// placeholders.c: definitions that have the name of a BLAS routine, and cannot do its work.
// A stub, a tracer or a queue for another thread only takes note of its arguments. By its body the
// derivative is zero, and by its name it is not. So it counts as having no body, and no model.
#include "front/llvm/import.h"
#include "front/llvm/work.h"

#define MARK "cotan-placeholder"

typedef struct {
  ct_arena *arena;
  ct_map seen;
  ct_llvm_values worklist;
} search;

static void visit(search *s, LLVMValueRef function) {
  if (ct_map_get(&s->seen, (uintptr_t)function)) return;
  ct_map_put(s->arena, &s->seen, (uintptr_t)function, function);
  CT_PUSH(s->arena, &s->worklist, function);
}

static bool is_numeric(LLVMValueRef value) {
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
  return kind == LLVMVectorTypeKind || (kind >= LLVMHalfTypeKind && kind <= LLVMFP128TypeKind);
}

// What the functions that it names do is left to the search.
static bool may_compute(LLVMValueRef instruction) {
  if (!ct_is_call(instruction))
    return LLVMIsABinaryOperator(instruction) && is_numeric(instruction);
  LLVMValueRef callee = LLVMGetCalledValue(instruction);
  return !LLVMIsAFunction(callee) || (LLVMIsDeclaration(callee) && is_numeric(instruction));
}

static bool never_computes(ct_arena *arena, LLVMValueRef root) {
  search s = {.arena = arena};
  visit(&s, root);
  while (s.worklist.len) {
    LLVMValueRef function = s.worklist.items[--s.worklist.len];
    if (LLVMIsDeclaration(function) && !ct_is_library_function(function)) return false;
    CT_EACH_LLVM_BLOCK(block, function) {
      CT_EACH_LLVM_INSTRUCTION(i, block) {
        if (may_compute(i)) return false;
        for (int k = 0; k < LLVMGetNumOperands(i); k++)
          if (LLVMIsAFunction(LLVMGetOperand(i, (unsigned)k)))
            visit(&s, LLVMGetOperand(i, (unsigned)k));
      }
    }
  }
  return true;
}

void ct_drop_placeholders(const ct_llvm_job *job) {
  ct_llvm_values found = {0};
  CT_EACH_LLVM_FUNCTION(f, job->work) {
    if (!LLVMIsDeclaration(f) && ct_is_blas_product(ct_name_of(f)) && !ct_rule_of(job, f) &&
        never_computes(job->arena, f))
      CT_PUSH(job->arena, &found, f);
  }
  CT_EACH(i, found) {
    ct_llvm_delete_body(found.items[i]);
    LLVMAddTargetDependentFunctionAttr(found.items[i], MARK, "");
  }
}

bool ct_is_placeholder(LLVMValueRef function) {
  return LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, MARK, sizeof MARK - 1);
}
