// import_scans.c: scanf and its kin, which may overwrite floats that carry derivatives.
// A constant format says which those are. Each that was assigned is stored again, as a constant.
#include "front/llvm/import.h"

static const char *constant_text(LLVMValueRef address) {
  if (!LLVMIsAGlobalVariable(address) || !LLVMIsGlobalConstant(address)) return NULL;
  LLVMValueRef text = LLVMGetInitializer(address);
  if (!text || !LLVMIsAConstantDataSequential(text) || !LLVMIsConstantString(text)) return NULL;
  size_t length = 0;
  const char *bytes = LLVMGetAsString(text, &length);
  return memchr(bytes, 0, length) ? bytes : NULL;
}

static const char *format_of(LLVMValueRef call, LLVMValueRef function) {
  const char *name = ct_name_of(function);
  if (ct_has_prefix(name, "__isoc")) name += strlen("__isoc99_");
  if (strcmp(name, "scanf") != 0 && strcmp(name, "fscanf") != 0 && strcmp(name, "sscanf") != 0)
    return NULL;
  unsigned fixed = LLVMCountParams(function);
  if (!fixed || fixed > LLVMGetNumArgOperands(call)) return NULL;
  const char *format = constant_text(LLVMGetOperand(call, fixed - 1));
  return format && !strchr(format, '$') ? format : NULL;
}

typedef struct {
  bool has_argument, is_counted;
  const ct_type *real;  // null unless it reads a float
} conversion;

// Reads what follows a percent sign, and gives the rest of the format.
static const char *read_conversion(const ct_importer *im, const char *at, conversion *out) {
  bool is_skipped = *at == '*' || *at == '%';
  at += strspn(at, "*'0123456789m");
  const ct_type *longest = ct_has_prefix(LLVMGetTarget(im->job->work), "x86") ? &ct_f80 : &ct_f128;
  size_t modifiers = strspn(at, "hlLqjzt");
  const ct_type *real = modifiers == 1 && *at == 'l' ? &ct_f64 : longest;
  at += modifiers;
  *out = (conversion){*at && !is_skipped, *at != 'n', NULL};
  if (*at && strchr("aAeEfFgG", *at)) out->real = modifiers ? real : &ct_f32;
  if (*at == '[') {
    at += 1 + (at[1] == '^');
    at += *at == ']';
    at += strcspn(at, "]");
  }
  return at + (*at != 0);
}

static void freeze_if(ct_builder *b, ct_value *condition, ct_value *address, const ct_type *type) {
  ct_builder inside = ct_when(b, condition);
  ct_value *number = ct_load(&inside, type, address, 0);
  ct_store(&inside, ct_binary(&inside, CT_OP_SURROGATE, number, ct_zero(&inside, type)), address,
           0);
}

void ct_explain_scan(ct_importer *im, LLVMValueRef call, LLVMValueRef function, ct_op *op) {
  const char *at = format_of(call, function);
  if (!at || LLVMGetTypeKind(LLVMTypeOf(call)) != LLVMIntegerTypeKind) return;
  size_t argument = LLVMCountParams(function);
  int64_t assigned = 0;
  while ((at = strchr(at, '%')) && argument < op->operands.len) {
    conversion c;
    at = read_conversion(im, at + 1, &c);
    if (!c.has_argument) continue;
    ct_value *address = ct_operand(op, argument++), *count = ct_result(op);
    assigned += c.is_counted;
    if (!c.real || address->type != &ct_ptr) continue;
    ct_value *least = ct_consti(&im->b, count->type, assigned);
    freeze_if(&im->b, ct_compare(&im->b, CT_SGE, count, least), address, c.real);
  }
  op->symbol->is_inactive = true;
}
