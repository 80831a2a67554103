// type_tags.c: remember which loads and stores were of floats or pointers, while LLVM simplifies
// them. It keeps the tags of type-based alias analysis when it changes the type of an access. Ours
// have a root for each type, so they tell LLVM nothing, except in Fortran that a float is no
// descriptor.
#include "front/llvm/import.h"
#include "front/llvm/work.h"

static unsigned tag_kind(LLVMContextRef context) {
  return LLVMGetMDKindIDInContext(context, "tbaa", strlen("tbaa"));
}

static LLVMContextRef context_of(LLVMValueRef value) {
  return LLVMGetTypeContext(LLVMTypeOf(value));
}

static LLVMValueRef part_of(LLVMValueRef node, unsigned i) {
  return node && LLVMIsAMDNode(node) && i < LLVMGetMDNodeNumOperands(node) ? LLVMGetOperand(node, i)
                                                                           : NULL;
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

static LLVMValueRef new_tag(LLVMContextRef context, const char *name, LLVMMetadataRef root) {
  LLVMMetadataRef zero = LLVMValueAsMetadata(LLVMConstNull(LLVMInt64TypeInContext(context)));
  LLVMMetadataRef type[] = {text_node(context, name), root, zero};
  LLVMMetadataRef node = LLVMMDNodeInContext2(context, type, CT_COUNT(type));
  return LLVMMetadataAsValue(
      context, LLVMMDNodeInContext2(context, (LLVMMetadataRef[]){node, node, zero}, 3));
}

// flang's node for all but descriptors, if `access` is flang's. Its finer types tell dummy
// arguments apart, which stops being true when a procedure is inlined twice.
static LLVMValueRef fortran_data_node(LLVMValueRef access) {
  LLVMValueRef node = part_of(LLVMGetMetadata(access, tag_kind(context_of(access))), 1);
  for (; node; node = part_of(node, 1)) {
    unsigned length = 0;
    const char *name = part_of(node, 0) ? LLVMGetMDString(part_of(node, 0), &length) : NULL;
    if (name && length == strlen("any data access") && ct_has_prefix(name, "any data access"))
      break;
  }
  return node;
}

void ct_tag_access(ct_arena *arena, LLVMValueRef instruction) {
  if (!LLVMIsALoadInst(instruction) && !LLVMIsAStoreInst(instruction)) return;
  LLVMValueRef value = LLVMIsALoadInst(instruction) ? instruction : LLVMGetOperand(instruction, 0);
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
  LLVMContextRef context = context_of(instruction);
  bool is_pointer = kind == LLVMPointerTypeKind && !*ct_type_tag_of(arena, instruction);
  if (kind != LLVMFloatTypeKind && kind != LLVMDoubleTypeKind && !is_pointer) return;
  const char *name = is_pointer ? "pointer" : kind == LLVMFloatTypeKind ? "float" : "double";
  if (!strcmp(ct_type_tag_of(arena, instruction), name)) return;
  LLVMMetadataRef title = text_node(context, ct_format(arena, "cotan %s", name));
  LLVMValueRef data = fortran_data_node(instruction);
  if (data && kind == LLVMFloatTypeKind)  // EQUIVALENCE may put it where a double is
    data = part_of(new_tag(context, "double", LLVMValueAsMetadata(data)), 1);
  LLVMMetadataRef root =
      data ? LLVMValueAsMetadata(data) : LLVMMDNodeInContext2(context, &title, 1);
  LLVMSetMetadata(instruction, tag_kind(context), new_tag(context, name, root));
}

// The root of the types of C or C++, if `function` has any.
static LLVMValueRef find_root(LLVMValueRef function) {
  CT_EACH_LLVM_BLOCK(block, function) {
    CT_EACH_LLVM_INSTRUCTION(i, block) {
      LLVMValueRef node = LLVMIsALoadInst(i) ? LLVMGetMetadata(i, tag_kind(context_of(i))) : NULL;
      while (part_of(node, 1)) node = part_of(node, 1);
      unsigned length = 0;
      const char *name = part_of(node, 0) ? LLVMGetMDString(part_of(node, 0), &length) : NULL;
      if (name && length > strlen("Simple C") && ct_has_prefix(name, "Simple C")) return node;
    }
  }
  return NULL;
}

static bool is_math_call(LLVMValueRef instruction) {
  LLVMValueRef callee = LLVMIsACallInst(instruction) ? LLVMGetCalledValue(instruction) : NULL;
  if (!callee || !LLVMIsAFunction(callee) || !LLVMIsDeclaration(callee)) return false;
  const char *name = ct_name_of(callee);
  size_t length = strlen(name);
  ct_opcode code;
  return ct_math_op_named(name, length, &code) ||
         (length && name[length - 1] == 'f' && ct_math_op_named(name, length - 1, &code));
}

// Otherwise `sqrt` might change any int, the bound of its loop among them.
void ct_tag_math_calls(LLVMValueRef function) {
  LLVMValueRef finder = LLVMGetNamedFunction(LLVMGetGlobalParent(function), "__errno_location");
  LLVMValueRef root = finder && LLVMGetFirstUse(finder) ? NULL : find_root(function);
  if (!root) return;
  LLVMContextRef context = context_of(function);
  LLVMValueRef tag = new_tag(context, "errno", LLVMValueAsMetadata(root));
  CT_EACH_LLVM_BLOCK(block, function) {
    CT_EACH_LLVM_INSTRUCTION(i, block) {
      if (is_math_call(i)) LLVMSetMetadata(i, tag_kind(context), tag);
    }
  }
}
