// plugin.cpp: where cotan enters clang and lld.
// In clang it keeps a copy of the IR, before any pass has touched it, in a section of the object.
// In lld it hands the whole program, joined from those copies, to the compiler.
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "driver/hooks.h"

namespace {

// Leaves LLVM nothing to spend time on, or to complain about.
void empty(llvm::Module &module) {
  llvm::StripDebugInfo(module);
  module.dropAllReferences();
  for (llvm::GlobalValue &value : llvm::make_early_inc_range(module.global_values())) {
    value.replaceAllUsesWith(llvm::PoisonValue::get(value.getType()));
    value.eraseFromParent();
  }
  module.setModuleInlineAsm("");
}

void forget_command_lines(llvm::Module &module) {
  if (ct_records_own_options(llvm::wrap(&module)))
    module.getNamedMetadata("llvm.commandline")->eraseFromParent();
}

void compile(llvm::Module &module) {
  const bool needs_native_code = ct_before_snapshot(llvm::wrap(&module));
  if (module.getModuleFlag("EnableSplitLTOUnit")) return;  // with -flto, the object is bitcode
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(module, stream);
  forget_command_lines(module);
  if (!needs_native_code) empty(module);
  llvm::embedBufferInModule(module, llvm::MemoryBufferRef(bitcode, "cotan"), ".llvm.lto");
}

void link(llvm::Module &module) {
  const bool ok = ct_link_and_report(llvm::wrap(&module));
  forget_command_lines(module);
  if (ok) return;
  empty(module);
  module.getContext().emitError("cotan stopped the link, for the reasons above");
}

template <void (*hook)(llvm::Module &)>
struct Cotan : llvm::PassInfoMixin<Cotan<hook>> {
  static llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &) {
    hook(module);
    return llvm::PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
  static void add(llvm::ModulePassManager &passes, llvm::OptimizationLevel) {
    passes.addPass(Cotan());
  }
};

}  // namespace

extern "C" __attribute__((visibility("default"))) llvm::PassPluginLibraryInfo
llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "cotan", CT_VERSION, [](llvm::PassBuilder &builder) {
            builder.registerPipelineStartEPCallback(Cotan<compile>::add);
            builder.registerFullLinkTimeOptimizationEarlyEPCallback(Cotan<link>::add);
          }};
}
