// target.c: a function's processor, as the attributes of the front end's function describe it.
#include "back/target.h"

#include <llvm-c/Core.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/loops.h"

static bool has_feature(const ct_func *func, const char *feature) {
  LLVMValueRef like = func->like ? func->like : func->module->like;
  if (!like) return false;
  const char key[] = "target-features";
  LLVMAttributeRef attribute =
      LLVMGetStringAttributeAtIndex(like, LLVMAttributeFunctionIndex, key, sizeof key - 1);
  unsigned length = 0;
  const char *features = attribute ? LLVMGetStringAttributeValue(attribute, &length) : "";
  return memmem(features, length, feature, strlen(feature)) != NULL;
}

bool ct_has_only_sse(const ct_func *func) {
  return has_feature(func, "+sse2") && !has_feature(func, "+avx");
}

unsigned ct_register_bits(const ct_func *func) {
  if (has_feature(func, "+avx512vl")) return 512;
  return has_feature(func, "+avx") ? 256 : 128;
}

unsigned ct_count_registers(const ct_func *func) {
  return has_feature(func, "+avx512vl") || has_feature(func, "+neon") ? 32 : 16;
}

// Processors with 32 vector registers have a megabyte or more, and the others half of that.
unsigned ct_cache_bytes(const ct_func *func) { return ct_count_registers(func) << 15; }

unsigned ct_lanes_in_register(const ct_op *loop) {
  unsigned bits = ct_register_bits(loop->block->func);
  CT_EACH_NESTED(op, loop->regions[0]) {
    CT_EACH(i, op->operands) {
      if (ct_operand(op, i)->type == &ct_f64) return bits / ct_f64.bits;
    }
  }
  return bits / ct_f32.bits;
}

// Inner loops often wait for their own last result, which several registers at once can hide.
unsigned ct_count_lanes(const ct_op *loop) {
  if (loop->imm > 0 && loop->imm <= CT_MOST_LANES) return (unsigned)loop->imm;
  unsigned registers = ct_register_bits(loop->block->func) == 128 ? 2 : 1;
  unsigned count = ct_lanes_in_register(loop) * (ct_has_loop(loop->regions[0]) ? 4 : registers);
  return count < CT_MOST_LANES ? count : CT_MOST_LANES;
}

unsigned ct_count_fields(unsigned lanes, const ct_type *type, int64_t stride) {
  int64_t fields = stride % type->size || stride == INT64_MIN ? 0 : llabs(stride) / type->size;
  return fields <= CT_MOST_FIELDS && fields * lanes <= CT_LONGEST_VECTOR ? (unsigned)fields : 0;
}
