// assembly.c: inline assembly that is an optimization barrier or one fused multiply-add.
// Libraries such as Eigen use both. Any other assembly stays, and may not touch derivatives.
#include <ctype.h>
#include <stdlib.h>

#include "front/llvm/work.h"

enum { MOST_OUTPUTS = 8 };

typedef struct {
  unsigned count, direct;
  LLVMValueRef address[MOST_OUTPUTS];  // of one that is written to memory
  LLVMValueRef tied[MOST_OUTPUTS];     // the input that shares its place
  ct_llvm_values inputs;               // the others
} operands;

static bool read_operands(ct_arena *arena, LLVMValueRef call, operands *out) {
  size_t length = 0;
  const char *c = LLVMGetInlineAsmConstraintString(LLVMGetCalledValue(call), &length);
  for (unsigned next = 0; *c && *c != '~'; c += strcspn(c, ","), c += *c == ',') {
    if (*c == '=') {
      if (out->count == MOST_OUTPUTS) return false;
      if (c[1] == '*') out->address[out->count] = LLVMGetOperand(call, next++);
      else out->direct++;
      out->count++;
    } else if (isdigit((unsigned char)*c) && strtoul(c, NULL, 10) < out->count) {
      out->tied[strtoul(c, NULL, 10)] = LLVMGetOperand(call, next++);
    } else {
      CT_PUSH(arena, &out->inputs, LLVMGetOperand(call, next++));
    }
  }
  return out->direct <= 1;
}

static bool is_multiply_add(const char *text, LLVMValueRef call, const operands *o) {
  static const char *const forms[] = {"vfmadd231pd $1, $2, $0", "vfmadd231ps $1, $2, $0",
                                      "vfmadd231pd $2, $1, $0", "vfmadd231ps $2, $1, $0"};
  if (o->count != 1 || !o->direct || !o->tied[0] || o->inputs.len != 2) return false;
  LLVMTypeRef type = LLVMTypeOf(call);
  if (LLVMTypeOf(o->inputs.items[0]) != type || LLVMTypeOf(o->inputs.items[1]) != type)
    return false;
  if (LLVMGetTypeKind(type) != LLVMVectorTypeKind) return false;
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMGetElementType(type));
  for (size_t i = 0; i < CT_COUNT(forms); i++)
    if (!strcmp(text, forms[i])) return kind == (i % 2 ? LLVMFloatTypeKind : LLVMDoubleTypeKind);
  return false;
}

static LLVMValueRef multiply_add(LLVMBuilderRef b, LLVMValueRef call, const operands *o) {
  LLVMModuleRef module =
      LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)));
  LLVMTypeRef type = LLVMTypeOf(call);
  LLVMValueRef fma = LLVMGetIntrinsicDeclaration(
      module, LLVMLookupIntrinsicID("llvm.fma", strlen("llvm.fma")), &type, 1);
  LLVMValueRef args[] = {o->inputs.items[0], o->inputs.items[1], o->tied[0]};
  return LLVMBuildCall2(b, LLVMGlobalGetValueType(fma), fma, args, 3, "");
}

static bool is_barrier(const char *text, LLVMValueRef call, const operands *o) {
  text += strspn(text, " \t");
  if (*text && (*text != '#' || strchr(text, '\n'))) return false;
  for (unsigned i = 0; i < o->count; i++)
    if (!o->address[i] && (!o->tied[i] || LLVMTypeOf(o->tied[i]) != LLVMTypeOf(call))) return false;
  return true;
}

void ct_lower_assembly(ct_arena *arena, LLVMBuilderRef b, LLVMValueRef call) {
  size_t length = 0;
  const char *text = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(call), &length);
  operands o = {0};
  if (!LLVMIsACallInst(call) || !read_operands(arena, call, &o)) return;
  LLVMPositionBuilderBefore(b, call);
  if (is_multiply_add(text, call, &o)) o.tied[0] = multiply_add(b, call, &o);
  else if (!is_barrier(text, call, &o)) return;
  for (unsigned i = 0; i < o.count; i++) {
    if (!o.address[i]) LLVMReplaceAllUsesWith(call, o.tied[i]);
    else if (o.tied[i]) LLVMSetAlignment(LLVMBuildStore(b, o.tied[i], o.address[i]), 1);
  }
  LLVMInstructionEraseFromParent(call);
}
