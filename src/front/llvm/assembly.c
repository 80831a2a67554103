// assembly.c: inline assembly that is an optimization barrier or one arithmetic instruction of x86.
// Libraries such as Eigen use both. Any other assembly stays, and may not touch derivatives.
#include <ctype.h>
#include <stdlib.h>

#include "front/llvm/work.h"

enum { MOST_OUTPUTS = 8, MOST_SOURCES = 3 };

typedef struct {
  unsigned count, direct;
  LLVMValueRef address[MOST_OUTPUTS];  // of one that is written to memory
  LLVMValueRef tied[MOST_OUTPUTS];     // the input that shares its place
  ct_llvm_values inputs;               // all, as the text numbers them after the outputs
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
      CT_PUSH(arena, &out->inputs, out->tied[strtoul(c, NULL, 10)] = LLVMGetOperand(call, next++));
    } else {
      CT_PUSH(arena, &out->inputs, LLVMGetOperand(call, next++));
    }
  }
  return out->direct <= 1;
}

// The operands after a mnemonic, which AT&T's syntax ends with the output. Gives their number, or
// 0.
static unsigned read_sources(const char *text, LLVMValueRef call, const operands *o,
                             LLVMValueRef *sources) {
  for (unsigned count = 0; count < MOST_SOURCES; count++) {
    text += strspn(text, " \t,");
    if (text[0] != '$' || !isdigit((unsigned char)text[1])) return 0;
    size_t number = (size_t)(text[1] - '0');
    text += 2 + strspn(text + 2, " \t\n;");
    if (number > o->inputs.len) return 0;
    sources[count] = number ? o->inputs.items[number - 1] : o->tied[0];
    if (!*text) return number ? 0 : count + 1;
    if (*text != ',' || !sources[count] || LLVMTypeOf(sources[count]) != LLVMTypeOf(call)) return 0;
  }
  return 0;
}

// The ending of the mnemonics for this type; or null.
static const char *suffix_for(LLVMTypeRef type) {
  bool is_packed = LLVMGetTypeKind(type) == LLVMVectorTypeKind;
  LLVMTypeKind kind = LLVMGetTypeKind(is_packed ? LLVMGetElementType(type) : type);
  if (kind == LLVMFloatTypeKind) return is_packed ? "ps" : "ss";
  if (kind == LLVMDoubleTypeKind) return is_packed ? "pd" : "sd";
  return NULL;
}

static LLVMValueRef binary(LLVMBuilderRef b, const char *stem, LLVMValueRef x, LLVMValueRef y) {
  if (!strcmp(stem, "add")) return LLVMBuildFAdd(b, x, y, "");
  if (!strcmp(stem, "sub")) return LLVMBuildFSub(b, x, y, "");
  if (!strcmp(stem, "mul")) return LLVMBuildFMul(b, x, y, "");
  if (!strcmp(stem, "div")) return LLVMBuildFDiv(b, x, y, "");
  if (strcmp(stem, "min") != 0 && strcmp(stem, "max") != 0) return NULL;
  LLVMRealPredicate wins = strcmp(stem, "min") ? LLVMRealOGT : LLVMRealOLT;
  return LLVMBuildSelect(b, LLVMBuildFCmp(b, wins, x, y, ""), x, y, "");
}

// What the instruction computes, in plain IR; or null.
static LLVMValueRef arithmetic(ct_arena *arena, LLVMBuilderRef b, const char *text,
                               LLVMValueRef call, const operands *o) {
  const char *suffix = o->count == 1 && o->direct ? suffix_for(LLVMTypeOf(call)) : NULL;
  text += strspn(text, " \t");
  bool is_vex = *text == 'v';
  size_t length = strcspn(text, " \t");
  if (!suffix || length < 4 || strncmp(text + length - 2, suffix, 2) != 0) return NULL;
  const char *stem = ct_copy_text(arena, text + is_vex, length - is_vex - 2);
  LLVMValueRef x[MOST_SOURCES];
  unsigned count = read_sources(text + length, call, o, x);
  if (!strcmp(stem, "fmadd231"))
    return count == 3 && x[2] ? ct_call_overloaded(b, "llvm.fma", x, 3) : NULL;
  if (!strcmp(stem, "sqrt")) return count == 2 ? ct_call_overloaded(b, "llvm.sqrt", x, 1) : NULL;
  return count == 2U + is_vex && x[1] ? binary(b, stem, x[1], x[0]) : NULL;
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
  bool is_att = LLVMGetInlineAsmDialect(LLVMGetCalledValue(call)) == LLVMInlineAsmDialectATT;
  LLVMValueRef computed = is_att ? arithmetic(arena, b, text, call, &o) : NULL;
  if (computed) o.tied[0] = computed;
  else if (!is_barrier(text, call, &o)) return;
  for (unsigned i = 0; i < o.count; i++) {
    if (!o.address[i]) LLVMReplaceAllUsesWith(call, o.tied[i]);
    else if (o.tied[i]) LLVMSetAlignment(LLVMBuildStore(b, o.tied[i], o.address[i]), 1);
  }
  LLVMInstructionEraseFromParent(call);
}
