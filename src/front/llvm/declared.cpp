// declared.cpp: the types of a function's parameters as its source has them, from debug
// information.
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/InstIterator.h>

#include "front/llvm/bridge.h"

using namespace llvm;

static char kind_of(const DIBasicType *type) {
  if (type->getEncoding() == dwarf::DW_ATE_float) return type->getName() == "__bf16" ? 'V' : 'f';
  if (type->getEncoding() == dwarf::DW_ATE_boolean) return 'b';
  if (!type->getSignedness()) return 0;
  return type->getSignedness() == DIBasicType::Signedness::Signed ? 'i' : 'u';
}

static ct_llvm_declared describe(const DIType *type) {
  ct_llvm_declared found = {};
  while (type) {
    unsigned tag = type->getTag();
    if (const auto *basic = dyn_cast<DIBasicType>(type)) {
      found.kind = kind_of(basic);
      found.bits = static_cast<unsigned>(basic->getSizeInBits());
      break;
    }
    if (tag == dwarf::DW_TAG_pointer_type || tag == dwarf::DW_TAG_reference_type) {
      if (found.is_pointer) break;
      found.is_pointer = true;
    }
    if (tag == dwarf::DW_TAG_const_type) found.is_const = found.is_pointer;
    bool has_base = tag == dwarf::DW_TAG_enumeration_type ||
                    (tag == dwarf::DW_TAG_array_type && found.is_pointer);
    if (const auto *derived = dyn_cast<DIDerivedType>(type)) type = derived->getBaseType();
    else type = has_base ? cast<DICompositeType>(type)->getBaseType() : nullptr;
  }
  return found;
}

// flang declares a dummy argument by its own type, however it is passed.
static ct_llvm_declared describe_dummy(const DIType *type) {
  const auto *array = dyn_cast_or_null<DICompositeType>(type);
  if (!array) return isa_and_nonnull<DIBasicType>(type) ? describe(type) : ct_llvm_declared{};
  if (array->getTag() != dwarf::DW_TAG_array_type || array->getRawAllocated() ||
      array->getRawAssociated() || array->getRawRank())
    return {};
  ct_llvm_declared found = describe(array->getBaseType());
  found.rank = array->getElements().size();
  found.has_descriptor = array->getRawDataLocation() != nullptr;
  return found;
}

bool ct_llvm_is_fortran(LLVMValueRef function) {
  const DISubprogram *source = unwrap<Function>(function)->getSubprogram();
  return source && source->getUnit() && source->getUnit()->getProducer().contains("flang");
}

bool ct_llvm_declared_type(LLVMValueRef function, unsigned position, ct_llvm_declared *out) {
  const DISubprogram *source = unwrap<Function>(function)->getSubprogram();
  if (!source || !source->getType() || position >= source->getType()->getTypeArray().size())
    return false;
  const DIType *type = source->getType()->getTypeArray()[position];
  *out = ct_llvm_is_fortran(function) ? describe_dummy(type) : describe(type);
  return true;
}

const char *ct_llvm_declared_name(LLVMValueRef function, unsigned position, size_t *length) {
  const Function *f = unwrap<Function>(function);
  for (const Instruction &instruction : instructions(f)) {
    for (const DbgVariableRecord &record : filterDbgVars(instruction.getDbgRecordRange())) {
      const DILocalVariable *variable = record.getVariable();
      if (variable->getArg() != position || variable->getScope() != f->getSubprogram()) continue;
      *length = variable->getName().size();
      return *length ? variable->getName().data() : nullptr;
    }
  }
  return nullptr;
}

bool ct_llvm_returns_in_memory(LLVMValueRef function) {
  Function *f = unwrap<Function>(function);
  if (f->arg_empty()) return false;
  return any_of(findDVRDeclares(f->getArg(0)),
                [](const DbgVariableRecord *use) { return !use->getVariable()->isParameter(); });
}

LLVMMetadataRef ct_llvm_locate_like(LLVMValueRef function, LLVMValueRef like) {
  const DISubprogram *source = unwrap<Function>(like)->getSubprogram();
  if (!source) return nullptr;
  Function *f = unwrap<Function>(function);
  f->setSubprogram(DIBuilder(*f->getParent(), true, source->getUnit())
                       .createFunction(source->getFile(), f->getName(), "", source->getFile(),
                                       source->getLine(), source->getType(), source->getLine(),
                                       DINode::FlagArtificial, DISubprogram::SPFlagDefinition));
  return wrap(DILocation::get(f->getContext(), source->getLine(), 0, f->getSubprogram()));
}
