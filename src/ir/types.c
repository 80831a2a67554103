// types.c: the types, and constants as bit patterns of them.
#include <math.h>
#include <string.h>

#include "ir/ir.h"

#define SCALAR(kind, bits, size, text) {kind, bits, size, text, NULL, 0, NULL}
const ct_type ct_i1 = SCALAR(CT_INT, 1, 1, "i1"), ct_i8 = SCALAR(CT_INT, 8, 1, "i8");
const ct_type ct_i16 = SCALAR(CT_INT, 16, 2, "i16"), ct_i32 = SCALAR(CT_INT, 32, 4, "i32");
const ct_type ct_i64 = SCALAR(CT_INT, 64, 8, "i64"), ct_ptr = SCALAR(CT_PTR, 64, 8, "!llvm.ptr");
const ct_type ct_f16 = SCALAR(CT_FLOAT, 16, 2, "f16"), ct_bf16 = SCALAR(CT_FLOAT, 16, 2, "bf16");
const ct_type ct_f32 = SCALAR(CT_FLOAT, 32, 4, "f32"), ct_f64 = SCALAR(CT_FLOAT, 64, 8, "f64");
const ct_type ct_f80 = SCALAR(CT_FLOAT, 80, 10, "f80"), ct_f128 = SCALAR(CT_FLOAT, 128, 16, "f128");

const ct_type *ct_int_type(ct_module *module, unsigned bits) {
  static const ct_type *const common[] = {&ct_i1, &ct_i8, &ct_i16, &ct_i32, &ct_i64};
  for (size_t i = 0; i < CT_COUNT(common); i++)
    if (common[i]->bits == bits) return common[i];
  CT_EACH(i, module->int_types) {
    if (module->int_types.items[i]->bits == bits) return module->int_types.items[i];
  }
  ct_type *type = CT_NEW(module->arena, ct_type);
  *type = (ct_type)SCALAR(CT_INT, bits, (bits + 7) / 8, ct_format(module->arena, "i%u", bits));
  CT_PUSH(module->arena, &module->int_types, type);
  return type;
}

static bool is_tensor_of(const ct_type *type, const ct_type *element, unsigned rank,
                         const int64_t *dims) {
  return type->element == element && type->rank == rank &&
         (!rank || !memcmp(type->dims, dims, rank * sizeof *dims));
}

const ct_type *ct_tensor_type(ct_module *module, const ct_type *element, unsigned rank,
                              const int64_t *dims) {
  uintptr_t key = ct_hash_word((uintptr_t)element, rank);
  for (unsigned i = 0; i < rank; i++) key = ct_hash_word(key, (uintptr_t)dims[i]);
  for (const ct_type *found; (found = ct_map_get(&module->tensor_types, key));
       key = ct_hash_word(key, 1))
    if (is_tensor_of(found, element, rank, dims)) return found;
  ct_arena *arena = module->arena;
  int64_t *kept = CT_NEW_ARRAY(arena, int64_t, rank);
  const char *text = "tensor<";
  for (unsigned i = 0; i < rank; i++) {
    kept[i] = dims[i];
    text = dims[i] == CT_DYNAMIC ? ct_format(arena, "%s?x", text)
                                 : ct_format(arena, "%s%lldx", text, (long long)dims[i]);
  }
  ct_type *type = CT_NEW(arena, ct_type);
  *type = (ct_type){CT_TENSOR, 0,    0,   ct_format(arena, "%s%s>", text, element->text),
                    element,   rank, kept};
  ct_map_put(arena, &module->tensor_types, key, type);
  return type;
}

unsigned ct_stride(const ct_type *type) {
  unsigned stride = 1;
  while (stride < type->size) stride *= 2;
  return stride;
}

ct_bits ct_mask(unsigned bits) { return bits >= 128 ? ~(ct_bits)0 : ((ct_bits)1 << bits) - 1; }

bool ct_int_value(const ct_value *value, int64_t *out) {
  if (!ct_is(value, CT_OP_CONSTANT) || value->type->kind != CT_INT) return false;
  unsigned spare = value->type->bits < 128 ? 128 - value->type->bits : 0;
  __int128 wide = (__int128)(value->op->bits << spare) >> spare;
  *out = (int64_t)wide;
  return wide == *out;
}

bool ct_is_int(const ct_value *value, int64_t wanted) {
  int64_t found;
  return ct_int_value(value, &found) && found == wanted;
}

static unsigned exponent_bits(const ct_type *type) {
  if (type == &ct_f16) return 5;
  if (type == &ct_f64) return 11;
  return type->bits > 64 ? 15 : 8;
}

// Rounds to nearest. Only f80 stores the leading one of its significand.
ct_bits ct_float_bits(const ct_type *type, double value) {
  unsigned stored = type->bits - 1 - exponent_bits(type), fraction = stored - (type == &ct_f80);
  int bias = (1 << (exponent_bits(type) - 1)) - 1, exponent = 0;
  ct_bits sign = (ct_bits)(signbit(value) != 0) << (type->bits - 1), one = (ct_bits)1 << fraction;
  ct_bits infinity = ct_mask(exponent_bits(type)) << stored | (one & ct_mask(stored));
  if (isnan(value)) return sign | infinity | one >> 1;
  if (isinf(value)) return sign | infinity;
  if (value == 0) return sign;
  (void)frexp(value, &exponent);
  exponent = exponent - 1 < 1 - bias ? 1 - bias : exponent - 1;
  ct_bits significand = (ct_bits)nearbyint(ldexp(fabs(value), (int)fraction - exponent));
  if (type == &ct_f80) return sign | (ct_bits)(exponent + bias) << stored | significand;
  ct_bits magnitude = ((ct_bits)(exponent + bias - 1) << stored) + significand;
  return sign | (magnitude < infinity ? magnitude : infinity);
}

bool ct_float_value(const ct_value *value, double *out) {
  const ct_type *type = value->type;
  if (!ct_is(value, CT_OP_CONSTANT) || type->kind != CT_FLOAT) return false;
  unsigned stored = type->bits - 1 - exponent_bits(type), fraction = stored - (type == &ct_f80);
  ct_bits bits = value->op->bits, significand = bits & ct_mask(fraction);
  int top = (int)ct_mask(exponent_bits(type)), exponent = (int)(bits >> stored) & top;
  if (exponent == top) *out = significand ? NAN : INFINITY;
  else if (exponent == 0) *out = ldexp((double)significand, 1 - (top / 2) - (int)fraction);
  else
    *out =
        ldexp((double)(significand + ct_mask(fraction) + 1), exponent - (top / 2) - (int)fraction);
  if (bits >> (type->bits - 1)) *out = -*out;
  return ct_float_bits(type, *out) == bits;
}

bool ct_is_float(const ct_value *value, double wanted) {
  double found;
  return ct_float_value(value, &found) && found == wanted;
}
