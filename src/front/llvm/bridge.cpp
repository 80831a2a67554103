// bridge.cpp: the few calls of LLVM's C++ API that the front end needs.
#include "front/llvm/bridge.h"

#include <llvm-c/Core.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/Object/Archive.h>
#include <llvm/Object/IRObjectFile.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/IPO/FunctionImport.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <cstring>

using llvm::unwrap;

char *ct_llvm_demangle(const char *name) { return strdup(llvm::demangle(name).c_str()); }

bool ct_llvm_inline(LLVMValueRef call) {
  llvm::InlineFunctionInfo info;
  return llvm::InlineFunction(*unwrap<llvm::CallBase>(call), info, true).isSuccess();
}

void ct_llvm_delete_body(LLVMValueRef global) {
  auto *value = unwrap<llvm::GlobalValue>(global);
  if (!llvm::convertToDeclaration(*value)) value->eraseFromParent();
}

void ct_llvm_drop_dead_constants(LLVMValueRef global) {
  unwrap<llvm::Constant>(global)->removeDeadConstantUsers();
}

bool ct_llvm_constant_bits(LLVMValueRef constant, uint64_t words[2]) {
  const auto *real = llvm::dyn_cast<llvm::ConstantFP>(unwrap(constant));
  const llvm::APInt bits =
      real ? real->getValueAPF().bitcastToAPInt() : unwrap<llvm::ConstantInt>(constant)->getValue();
  const llvm::APInt wide = bits.zextOrTrunc(128);
  words[0] = wide.getRawData()[0];
  words[1] = wide.getRawData()[1];
  return bits.getActiveBits() <= 128;
}

LLVMValueRef ct_llvm_as_instruction(LLVMValueRef expression) {
  return llvm::wrap(unwrap<llvm::ConstantExpr>(expression)->getAsInstruction());
}

void ct_llvm_make_shareable(LLVMModuleRef module) {
  llvm::Module *m = unwrap(module);
  m->setModuleFlag(llvm::Module::Max, "PIE Level", 0U);
  for (llvm::GlobalValue &symbol : m->global_values())
    if (symbol.isDeclarationForLinker() && symbol.hasDefaultVisibility()) symbol.setDSOLocal(false);
}

LLVMMemoryBufferRef ct_llvm_ir_of_object(const char *path, const void *bytes, size_t length) {
  const llvm::MemoryBufferRef file({static_cast<const char *>(bytes), length}, path);
  auto ir = llvm::expectedToOptional(llvm::object::IRObjectFile::findBitcodeInMemBuffer(file));
  if (!ir) return nullptr;
  return LLVMCreateMemoryBufferWithMemoryRangeCopy(ir->getBufferStart(), ir->getBufferSize(), path);
}

static std::unique_ptr<llvm::object::Archive> open_archive(const char *path, const void *bytes,
                                                           size_t length) {
  const llvm::MemoryBufferRef file({static_cast<const char *>(bytes), length}, path);
  return llvm::expectedToOptional(llvm::object::Archive::create(file)).value_or(nullptr);
}

bool ct_llvm_is_archive(const char *path, const void *bytes, size_t length) {
  const auto archive = open_archive(path, bytes, length);
  if (!archive) return false;
  llvm::Error error = llvm::Error::success();
  bool is_whole = true;
  for (const auto &member : archive->children(error))
    is_whole &= llvm::expectedToOptional(member.getBuffer()).has_value();
  return !llvm::errorToBool(std::move(error)) && is_whole;
}

bool ct_llvm_find_member(const char *path, const void *bytes, size_t length, const char *symbol,
                         LLVMMemoryBufferRef *ir) {
  const auto archive = open_archive(path, bytes, length);
  const auto member = llvm::expectedToOptional(archive->findSym(symbol)).value_or(std::nullopt);
  if (!member) return false;
  const auto object = llvm::expectedToOptional(member->getBuffer());
  *ir = object ? ct_llvm_ir_of_object(path, object->data(), object->size()) : nullptr;
  return true;
}

void ct_llvm_use_init_arrays(LLVMTargetMachineRef machine) {
  reinterpret_cast<llvm::TargetMachine *>(machine)->Options.UseInitArray = true;
}

bool ct_llvm_constant_offset(LLVMModuleRef module, LLVMValueRef step, int64_t *bytes) {
  const auto *element = llvm::dyn_cast<llvm::GEPOperator>(unwrap(step));
  llvm::APInt offset(64, 0);
  if (!element || !element->accumulateConstantOffset(unwrap(module)->getDataLayout(), offset))
    return false;
  *bytes = offset.getSExtValue();
  return true;
}

bool ct_llvm_emits_lines(LLVMModuleRef module) {
  return !unwrap(module)->debug_compile_units().empty();
}

bool ct_llvm_is_library_function(LLVMValueRef function) {
  const auto *callee = unwrap<llvm::Function>(function);
  const llvm::TargetLibraryInfoImpl library(callee->getParent()->getTargetTriple());
  llvm::LibFunc which{};
  return library.getLibFunc(callee->getName(), which);
}

bool ct_llvm_may_read(LLVMValueRef instruction) {
  return unwrap<llvm::Instruction>(instruction)->mayReadFromMemory();
}

bool ct_llvm_may_write(LLVMValueRef instruction) {
  return unwrap<llvm::Instruction>(instruction)->mayWriteToMemory();
}

bool ct_llvm_has_effects(LLVMValueRef instruction) {
  return unwrap<llvm::Instruction>(instruction)->mayHaveSideEffects();
}
