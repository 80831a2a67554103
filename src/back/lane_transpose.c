// lane_transpose.c: loads of neighbouring elements from rows that lie far apart, one in each lane.
// Each lane loads 16 bytes at once. Shuffles that stay within such parts of a register then sort
// them, which all processors do cheaply.
#include "back/lanes.h"

static LLVMValueRef joined(ct_lanes *l, const LLVMValueRef *parts, size_t count, size_t step) {
  if (count == 1) return parts[0];
  LLVMValueRef low = joined(l, parts, count / 2, step);
  LLVMValueRef high = joined(l, parts + (count / 2 * step), count / 2, step);
  unsigned picks[CT_MOST_LANES], length = 2 * LLVMGetVectorSize(LLVMTypeOf(low));
  for (unsigned i = 0; i < length; i++) picks[i] = i;
  return ct_permute(l, low, high, picks, length);
}

// In each part, the elements of one half of `x` and of `y` in turn.
static LLVMValueRef interleaved(ct_lanes *l, LLVMValueRef x, LLVMValueRef y, unsigned fields,
                                unsigned half) {
  unsigned picks[CT_MOST_LANES];
  for (unsigned i = 0; i < l->count; i++)
    picks[i] = (i / fields * fields) + (half * fields / 2) + (i % fields / 2) + (i % 2 * l->count);
  return ct_permute(l, x, y, picks, l->count);
}

// A lane that does not run reads a slot of the stack.
static LLVMValueRef load_part(ct_lanes *l, const ct_op *op, LLVMValueRef address, unsigned lane,
                              LLVMValueRef spare) {
  LLVMBuilderRef b = l->e->builder;
  const ct_type *element = ct_accessed_type(op);
  if (spare)
    address = LLVMBuildSelect(b, LLVMBuildExtractElement(b, l->mask, ct_word(l, lane), ""), address,
                              spare, "");
  LLVMTypeRef type = LLVMVectorType(ct_emit_type(l->e, element), CT_PART_BYTES / element->size);
  LLVMValueRef part = LLVMBuildLoad2(b, type, address, "");
  LLVMSetAlignment(part, 1);
  if (!spare) ct_mark_alias_set(l->e, part, op->group);
  return part;
}

void ct_load_transposed(ct_lanes *l, const ct_op *const *loads, LLVMValueRef first,
                        int64_t stride) {
  unsigned fields = CT_PART_BYTES / ct_accessed_type(loads[0])->size;
  LLVMValueRef parts[CT_MOST_LANES], vectors[CT_MOST_FIELDS], before[CT_MOST_FIELDS];
  bool is_whole = l->mask == LLVMConstAllOnes(LLVMTypeOf(l->mask));
  LLVMValueRef spare = is_whole ? NULL : ct_fixed_slot(l->e, CT_PART_BYTES, CT_PART_BYTES);
  for (unsigned lane = 0; lane < l->count; lane++) {
    LLVMValueRef bytes = ct_word(l, stride * lane);
    parts[lane] = load_part(
        l, loads[0], LLVMBuildGEP2(l->e->builder, ct_emit_type(l->e, &ct_i8), first, &bytes, 1, ""),
        lane, spare);
  }
  for (unsigned i = 0; i < fields; i++)
    vectors[i] = joined(l, parts + i, l->count / fields, fields);
  for (unsigned round = 1; round < fields; round *= 2) {
    for (unsigned i = 0; i < fields; i++) before[i] = vectors[i];
    for (unsigned i = 0; i < fields; i++)
      vectors[i] = interleaved(l, before[i / 2], before[(i + fields) / 2], fields, i % 2);
  }
  for (unsigned i = 0; i < fields; i++) l->e->values[ct_result(loads[i])->id] = vectors[i];
}
