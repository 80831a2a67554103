// numbers.c: a datum as the text that a user writes and reads.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "interp/interp.h"

static bool read_real(const ct_type *type, const char *text, ct_datum *out) {
  char *end;
  long double real = type->bits > 64 ? strtold(text, &end) : strtod(text, &end);
  if (type == &ct_f32) real = strtof(text, &end);
  *out = ct_real_datum(type, real);
  return end != text && !*end;
}

static bool read_integer(const ct_type *type, const char *text, ct_datum *out) {
  bool is_negative = *text == '-';
  ct_bits magnitude = 0, most = is_negative ? (ct_mask(type->bits) >> 1) + 1 : ct_mask(type->bits);
  text += is_negative;
  if (!*text || text[strspn(text, "0123456789")]) return false;
  for (; *text; text++)
    if (__builtin_mul_overflow(magnitude, 10, &magnitude) ||
        __builtin_add_overflow(magnitude, *text - '0', &magnitude))
      return false;
  *out = (ct_datum){(is_negative ? -magnitude : magnitude) & ct_mask(type->bits), 0};
  return magnitude <= most;
}

bool ct_read_datum(const ct_type *type, const char *text, ct_datum *out) {
  if (type == &ct_ptr || !ct_can_compute(type)) return false;
  if (type == &ct_i1 && !strcmp(text, "true")) text = "1";
  if (type == &ct_i1 && !strcmp(text, "false")) text = "0";
  return type->kind == CT_FLOAT ? read_real(type, text, out) : read_integer(type, text, out);
}

static const char *decimal(ct_arena *arena, ct_bits number) {
  const uint64_t chunk = 10000000000000000000U;
  if (number < chunk) return ct_format(arena, "%" PRIu64, (uint64_t)number);
  return ct_format(arena, "%s%019" PRIu64, decimal(arena, number / chunk),
                   (uint64_t)(number % chunk));
}

const char *ct_datum_text(ct_arena *arena, const ct_type *type, ct_datum datum) {
  if (datum.poison) return "poison";
  if (type == &ct_ptr) return ct_format(arena, "0x%" PRIx64, (uint64_t)datum.bits);
  if (!ct_can_compute(type))
    return ct_format(arena, "0x%" PRIX64 "%016" PRIX64, (uint64_t)(datum.bits >> 64),
                     (uint64_t)datum.bits);
  if (type->kind == CT_FLOAT) {
    long double real = ct_real_of(type, datum);
    return isnan(real) ? "nan" : ct_format(arena, "%.17Lg", real);
  }
  __int128 number = ct_signed_of(type, datum);
  if (number >= 0 || type == &ct_i1) return decimal(arena, datum.bits);
  return ct_format(arena, "-%s", decimal(arena, -(ct_bits)number));
}
