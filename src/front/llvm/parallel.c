// parallel.c: what a program needs of the run time of OpenMP and MPI, outside its derivatives.
#include "front/llvm/parallel.h"

ct_llvm_values ct_instructions_of(ct_arena *arena, LLVMValueRef function) {
  ct_llvm_values all = {0};
  CT_EACH_LLVM_BLOCK(block, function) {
    CT_EACH_LLVM_INSTRUCTION(i, block) CT_PUSH(arena, &all, i);
  }
  return all;
}

// Its handles are the addresses of variables in C, and mpif.h has common blocks.
bool ct_uses_open_mpi(LLVMModuleRef program) {
  for (LLVMValueRef v = LLVMGetFirstGlobal(program); v; v = LLVMGetNextGlobal(v))
    if (ct_has_prefix(ct_name_of(v), "ompi_") || ct_has_prefix(ct_name_of(v), "mpi_fortran_"))
      return true;
  return false;
}

bool ct_uses_parallel_runtime(LLVMModuleRef program) {
  CT_EACH_LLVM_FUNCTION(f, program) {
    if (ct_has_prefix(ct_name_of(f), "__kmpc_")) return true;
  }
  return ct_uses_open_mpi(program);
}

void ct_drop_mpi_models(LLVMModuleRef program) {
  CT_EACH_LLVM_FUNCTION(f, program) {
    if (ct_has_prefix(ct_name_of(f), "cotan_model_MPI_") ||
        ct_has_prefix(ct_name_of(f), "cotan_model_mpi_"))
      ct_llvm_delete_body(f);
  }
}

static LLVMValueRef instruction_after(LLVMValueRef call) {
  if (LLVMIsACallInst(call)) return LLVMGetNextInstruction(call);
  LLVMValueRef next = LLVMGetFirstInstruction(LLVMGetNormalDest(call));
  while (LLVMIsAPHINode(next)) next = LLVMGetNextInstruction(next);
  return next;
}

// Only there are all ranks sure to come by, as the making of a communicator requires.
void ct_prepare_messages(const ct_llvm_job *job) {
  static const char *const starts[] = {"MPI_Init", "MPI_Init_thread", "mpi_init_",
                                       "mpi_init_thread_"};
  LLVMValueRef prepare = LLVMGetNamedFunction(job->program, "cotan_mpi_prepare");
  LLVMBuilderRef b = LLVMCreateBuilderInContext(LLVMGetModuleContext(job->program));
  for (size_t i = 0; i < CT_COUNT(starts); i++) {
    LLVMValueRef start = LLVMGetNamedFunction(job->program, starts[i]);
    if (!start) continue;
    CT_EACH_LLVM_USE(use, start) {
      if (ct_callee_of(LLVMGetUser(use)) != start) continue;
      LLVMPositionBuilderBefore(b, instruction_after(LLVMGetUser(use)));
      LLVMBuildCall2(b, LLVMGlobalGetValueType(prepare), prepare, NULL, 0, "");
    }
  }
  LLVMDisposeBuilder(b);
}

// A worker is called as it is where no derivative enters it, as on the way to an exit.
void ct_lower_team_marker(LLVMValueRef marker) {
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(marker));
  LLVMTypeRef result = LLVMGetReturnType(LLVMGlobalGetValueType(marker));
  LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(context, marker, ""));
  if (LLVMGetTypeKind(result) == LLVMVoidTypeKind) LLVMBuildRetVoid(b);
  else if (LLVMCountParams(marker)) LLVMBuildRet(b, LLVMGetParam(marker, 0));
  else LLVMBuildRet(b, LLVMConstInt(result, !strcmp(ct_name_of(marker), CT_THREADS), false));
  LLVMDisposeBuilder(b);
  LLVMSetLinkage(marker, LLVMInternalLinkage);
}
