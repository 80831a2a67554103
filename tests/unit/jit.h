// jit.h: emits a module of ours, optimizes it and runs it in this process.
#ifndef CT_TESTS_JIT_H
#define CT_TESTS_JIT_H

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include "back/emit.h"
#include "unit.h"

static inline void expect_success(LLVMErrorRef error) {
  if (error) fail_msg("%s", LLVMGetErrorMessage(error));
}

static inline void emit_verified(ct_module *module, LLVMModuleRef target) {
  if (ct_emit_llvm(module, target, CT_LINES_FOR_MESSAGES) != CT_OK)
    fail_msg("%s", take_message(module));
  assert_false(LLVMVerifyModule(target, LLVMPrintMessageAction, NULL));
}

// For this machine's processor, or else for the oldest of its family.
static inline LLVMTargetMachineRef create_machine(bool is_native) {
  assert_false(LLVMInitializeNativeTarget() || LLVMInitializeNativeAsmPrinter());
  char *triple = LLVMGetDefaultTargetTriple(), *features = LLVMGetHostCPUFeatures();
  LLVMTargetRef target;
  assert_false(LLVMGetTargetFromTriple(triple, &target, NULL));
  LLVMTargetMachineRef machine =
      LLVMCreateTargetMachine(target, triple, "", is_native ? features : "",
                              LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
  LLVMDisposeMessage(triple);
  LLVMDisposeMessage(features);
  return machine;
}

static inline void optimize(LLVMModuleRef target, LLVMTargetMachineRef machine) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMPassBuilderOptionsSetLoopVectorization(options, true);
  expect_success(LLVMRunPasses(target, "default<O2>", machine, options));
  LLVMDisposePassBuilderOptions(options);
}

// The caller ends it with LLVMOrcDisposeLLJIT.
static inline LLVMOrcLLJITRef compile(ct_module *module, bool is_native) {
  LLVMTargetMachineRef machine = create_machine(is_native);
  LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
  LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(
      builder, LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(create_machine(is_native)));
  LLVMOrcLLJITRef jit;
  expect_success(LLVMOrcCreateLLJIT(&jit, builder));
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef target = LLVMModuleCreateWithNameInContext("test", context);
  LLVMSetTarget(target, LLVMOrcLLJITGetTripleString(jit));
  LLVMSetDataLayout(target, LLVMOrcLLJITGetDataLayoutStr(jit));
  emit_verified(module, target);
  optimize(target, machine);
  LLVMDisposeTargetMachine(machine);
  LLVMOrcThreadSafeContextRef owner = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context);
  expect_success(LLVMOrcLLJITAddLLVMIRModule(jit, LLVMOrcLLJITGetMainJITDylib(jit),
                                             LLVMOrcCreateNewThreadSafeModule(target, owner)));
  LLVMOrcDisposeThreadSafeContext(owner);
  return jit;
}

static inline void *address_of(LLVMOrcLLJITRef jit, const char *name) {
  LLVMOrcExecutorAddress address;
  expect_success(LLVMOrcLLJITLookup(jit, &address, name));
  return (void *)address;  // NOLINT(performance-no-int-to-ptr)
}

#endif
