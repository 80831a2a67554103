// stamp.c: a stamp is a node !{i32 VERSION, !"SOURCE"} in a list that linking concatenates.
#include "driver/stamp.h"

#include <llvm-c/Core.h>

#define STAMPS "cotan.object"

void ct_stamp(LLVMModuleRef file) {
  if (LLVMGetNamedMetadataNumOperands(file, STAMPS)) return;
  LLVMContextRef context = LLVMGetModuleContext(file);
  size_t length = 0;
  const char *source = LLVMGetSourceFileName(file, &length);
  LLVMMetadataRef fields[] = {
      LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(context), CT_OBJECT_VERSION, false)),
      LLVMMDStringInContext2(context, source, length)};
  LLVMAddNamedMetadataOperand(
      file, STAMPS,
      LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, fields, CT_COUNT(fields))));
}

static ct_status check_stamp(LLVMValueRef stamp, ct_diag *diag) {
  bool has_fields = LLVMGetMDNodeNumOperands(stamp) >= 2 && LLVMGetOperand(stamp, 1);
  LLVMValueRef version = has_fields ? LLVMIsAConstantInt(LLVMGetOperand(stamp, 0)) : NULL;
  unsigned length = 0;
  const char *source = version ? LLVMGetMDString(LLVMGetOperand(stamp, 1), &length) : NULL;
  if (!source) return ct_error(diag, NULL, "an object has a damaged version; compile it again");
  if (LLVMConstIntGetZExtValue(version) <= CT_OBJECT_VERSION) return CT_OK;
  return ct_error(diag, NULL,
                  "the object of '%.*s' has version %llu, and this cotan reads up to version %d; "
                  "upgrade cotan, or compile it again",
                  (int)length, source, LLVMConstIntGetZExtValue(version), CT_OBJECT_VERSION);
}

ct_status ct_check_stamps(LLVMModuleRef program, ct_diag *diag) {
  unsigned count = LLVMGetNamedMetadataNumOperands(program, STAMPS);
  LLVMValueRef *stamps = CT_NEW_ARRAY(diag->arena, LLVMValueRef, count);
  LLVMGetNamedMetadataOperands(program, STAMPS, stamps);
  for (unsigned i = 0; i < count; i++) CT_TRY(check_stamp(stamps[i], diag));
  return CT_OK;
}
