// import_masked.c: the intrinsics that load or store some lanes of a vector, in a row or scattered.
// Each lane becomes an access of its own, inside a branch.
#include "front/llvm/import.h"

// One letter for each operand: the pointer, the mask, the values to store or to keep, the indices
// and their scale.
static const struct {
  const char *stem, *operands;
} forms[] = {
    {"masked.load.", "pmv"},
    {"masked.store.", "vpm"},
    {"x86.avx.maskload.", "pm"},
    {"x86.avx2.maskload.", "pm"},
    {"x86.avx.maskstore.", "pmv"},
    {"x86.avx2.maskstore.", "pmv"},
    {"x86.avx2.gather.", "vpims"},
    {"x86.avx512.mask.gather", "vpims"},
    {"x86.avx512.mask.scatter", "pmivs"},
};

static ct_value_vec operand(ct_importer *im, LLVMValueRef call, const char *operands, char role) {
  const char *at = strchr(operands, role);
  return at ? ct_imported_operand(im, call, (unsigned)(at - operands)) : (ct_value_vec){0};
}

static ct_value *scalar(ct_importer *im, LLVMValueRef call, const char *operands, char role) {
  return ct_imported_scalar(im,
                            LLVMGetOperand(call, (unsigned)(strchr(operands, role) - operands)));
}

static ct_value *is_on(ct_importer *im, ct_value *mask) {
  if (mask->type == &ct_i1) return mask;
  mask = ct_reinterpret(&im->b, mask, ct_int_type(im->module, mask->type->bits));
  return ct_compare(&im->b, CT_SLT, mask, ct_zero(&im->b, mask->type));
}

static ct_value *load_if(ct_builder *b, ct_value *condition, ct_value *address, ct_value *other) {
  if (ct_is_int(condition, -1)) return ct_load(b, other->type, address, 1);
  ct_op *branch = ct_if(b, condition);
  ct_builder arms[] = {ct_builder_in(branch->regions[0], b), ct_builder_in(branch->regions[1], b)};
  ct_value *loaded = ct_load(&arms[0], other->type, address, 1);
  ct_build(&arms[0], CT_OP_YIELD, 1, &loaded);
  ct_build(&arms[1], CT_OP_YIELD, 1, &other);
  return ct_add_result(branch, other->type);
}

static ct_value_vec import_form(ct_importer *im, LLVMValueRef call, const char *operands) {
  ct_builder *b = &im->b;
  ct_value *base = scalar(im, call, operands, 'p');
  ct_value_vec mask = operand(im, call, operands, 'm'), values = operand(im, call, operands, 'v');
  ct_value_vec indices = operand(im, call, operands, 'i'), results = ct_zeros(im, LLVMTypeOf(call));
  if (!values.len) values = results;
  int64_t scale = ct_stride(values.items[0]->type);
  if (indices.len) ct_int_value(scalar(im, call, operands, 's'), &scale);
  for (size_t i = 0; i < values.len && i < mask.len && (!indices.len || i < indices.len); i++) {
    ct_value *index =
        indices.len ? ct_resize(b, indices.items[i], &ct_i64, true) : ct_index(b, (int64_t)i);
    ct_value *address = ct_compute(b, CT_OP_OFFSET, &ct_ptr, scale, 0, CT_VALUES(base, index));
    ct_value *condition = is_on(im, mask.items[i]);
    if (results.len) {
      results.items[i] = load_if(b, condition, address, values.items[i]);
      continue;
    }
    ct_builder inside = ct_when(b, condition);
    ct_store(&inside, values.items[i], address, 1);
  }
  return results;
}

bool ct_import_masked_access(ct_importer *im, LLVMValueRef call, const char *name,
                             ct_value_vec *out) {
  for (size_t i = 0; i < CT_COUNT(forms); i++) {
    if (!ct_has_prefix(name, forms[i].stem) ||
        LLVMGetNumArgOperands(call) != strlen(forms[i].operands))
      continue;
    *out = import_form(im, call, forms[i].operands);
    return true;
  }
  return false;
}
