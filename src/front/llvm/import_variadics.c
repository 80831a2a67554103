// import_variadics.c: a variadic function with a body gets all its further arguments in memory.
// Its `va_list` says that the registers are used up, so clang's own code for `va_arg` finds them.
#include "front/llvm/import.h"

enum { X86_INTEGER_AREA = 48, X86_FLOAT_AREA = 176 };

static bool is_x86(const ct_importer *im) {
  return ct_has_prefix(LLVMGetTarget(im->job->work), "x86_64");
}

int64_t ct_va_list_size(const ct_importer *im) { return is_x86(im) ? 24 : 32; }

void ct_import_va_start(ct_importer *im, ct_value *list) {
  ct_builder *b = &im->b;
  ct_clear(b, list, ct_index(b, ct_va_list_size(im)));
  ct_store(b, im->further_arguments, ct_field(b, list, is_x86(im) ? 8 : 0), 0);
  if (!is_x86(im)) return;
  ct_store(b, ct_consti(b, &ct_i32, X86_INTEGER_AREA), list, 0);
  ct_value *second = ct_field(b, list, 4);
  ct_store(b, ct_consti(b, &ct_i32, X86_FLOAT_AREA), second, 0);
}

static LLVMTypeRef by_value_type(LLVMValueRef call, unsigned i) {
  LLVMAttributeRef byval = LLVMGetCallSiteEnumAttribute(call, i + 1, ct_attribute_kind("byval"));
  return byval ? LLVMGetTypeAttributeValue(byval) : NULL;
}

// With a null `area`, only finds its size.
static int64_t lay_out(ct_importer *im, LLVMValueRef call, unsigned first, ct_value *area) {
  int64_t used = 0;
  for (unsigned i = first; i < LLVMGetNumArgOperands(call); i++) {
    LLVMTypeRef copied = by_value_type(call, i),
                type = copied ? copied : LLVMTypeOf(LLVMGetOperand(call, i));
    int64_t align = LLVMABIAlignmentOfType(im->layout, type) > 8 ? 16 : 8;
    int64_t at = (used + align - 1) / align * align,
            size = (int64_t)LLVMABISizeOfType(im->layout, type);
    used = at + size;
    if (!area) continue;
    ct_value_vec values = ct_imported_operand(im, call, i);
    ct_value *address = ct_field(&im->b, area, at), *bytes = ct_index(&im->b, size);
    if (copied) ct_build(&im->b, CT_OP_MEMCPY, CT_VALUES(address, values.items[0], bytes));
    else ct_store_leaves(im, type, values, address);
  }
  return used;
}

ct_value *ct_pack_further_arguments(ct_importer *im, LLVMValueRef call, unsigned first) {
  ct_builder top = {
      .block = im->b.block->func->body, .before = im->b.block->func->body->first, .loc = im->b.loc};
  ct_value *area =
      ct_reserve(&top, CT_OP_ALLOCA, ct_index(&top, lay_out(im, call, first, NULL) + 8), 16);
  lay_out(im, call, first, area);
  return area;
}
