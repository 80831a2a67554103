// type_tags.c: remember which loads and stores were of floats, while LLVM simplifies them.
// It keeps the tags of type-based alias analysis when it changes the type of an access. Ours have a
// root for each type, so they tell LLVM nothing.
#include "front/llvm/work.h"

static unsigned tag_kind(LLVMContextRef context) {
  return LLVMGetMDKindIDInContext(context, "tbaa", strlen("tbaa"));
}

static LLVMContextRef context_of(LLVMValueRef value) { return LLVMGetTypeContext(LLVMTypeOf(value)); }

static LLVMValueRef part_of(LLVMValueRef node, unsigned i) {
  return node && LLVMIsAMDNode(node) && i < LLVMGetMDNodeNumOperands(node) ? LLVMGetOperand(node, i) : NULL;
}

const char *ct_type_tag_of(ct_arena *arena, LLVMValueRef access) {
  LLVMValueRef name = part_of(part_of(LLVMGetMetadata(access, tag_kind(context_of(access))), 1), 0);
  unsigned length = 0;
  const char *text = name ? LLVMGetMDString(name, &length) : NULL;
  return text ? ct_copy_text(arena, text, length) : "";
}

static LLVMMetadataRef text_node(LLVMContextRef context, const char *text) {
  return LLVMMDStringInContext2(context, text, strlen(text));
}

void ct_tag_float_access(ct_arena *arena, LLVMValueRef instruction) {
  if (!LLVMIsALoadInst(instruction) && !LLVMIsAStoreInst(instruction)) return;
  LLVMValueRef value = LLVMIsALoadInst(instruction) ? instruction : LLVMGetOperand(instruction, 0);
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
  LLVMContextRef context = context_of(instruction);
  if (kind != LLVMFloatTypeKind && kind != LLVMDoubleTypeKind) return;
  const char *name = kind == LLVMFloatTypeKind ? "float" : "double";
  if (!strcmp(ct_type_tag_of(arena, instruction), name)) return;
  LLVMMetadataRef zero = LLVMValueAsMetadata(LLVMConstNull(LLVMInt64TypeInContext(context)));
  LLVMMetadataRef title = text_node(context, ct_format(arena, "cotan %s", name));
  LLVMMetadataRef type[] = {text_node(context, name), LLVMMDNodeInContext2(context, &title, 1), zero};
  LLVMMetadataRef node = LLVMMDNodeInContext2(context, type, CT_COUNT(type));
  LLVMMetadataRef tag = LLVMMDNodeInContext2(context, (LLVMMetadataRef[]){node, node, zero}, 3);
  LLVMSetMetadata(instruction, tag_kind(context), LLVMMetadataAsValue(context, tag));
}
