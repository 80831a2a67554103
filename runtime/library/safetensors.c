// safetensors.c: files of weights. One starts with the length of a JSON object, which gives each
// tensor's type, shape and range among the bytes that follow it. Tensors that the library does not
// have are passed over, and a tied weight may be under any of its names.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "wrapper.h"

#define FORMAT_KEY "cotan.weights"
#define FORMAT_VERSION "1"

enum { DATA_ALIGNMENT = 64, DEEPEST_JSON = 32 };

static const char *stored_type(DLDataType dtype, char text[COTAN_TEXT]) {
  cotan_type_text(dtype, text);
  for (char *c = text; *c; c++)
    if (*c >= 'a' && *c <= 'z') *c = (char)(*c - 'a' + 'A');
  return text;
}

size_t cotan_weight_bytes(const cotan_port *weight) {
  size_t bytes = weight->dtype.bits / 8;
  for (int i = 0; i < weight->rank; i++) bytes *= (size_t)weight->shape[i].offset;
  return bytes;
}

// ---- Writing ----

// The format allows no gaps, so the widest elements go first to keep all aligned.
#define EACH_BY_WIDTH(i, library)                            \
  for (unsigned bits = 64; bits >= 8; bits /= 2)             \
    for (size_t i = 0; (i) < (library)->weight_count; (i)++) \
      if ((library)->weights[i].dtype.bits == bits)

static void write_entry(FILE *out, const cotan_port *weight, size_t start) {
  char type[COTAN_TEXT];
  (void)fputs(",\"", out);
  for (const unsigned char *c = (const unsigned char *)weight->name; *c; c++)
    (void)fprintf(out, *c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
  (void)fprintf(out, "\":{\"dtype\":\"%s\",\"shape\":[", stored_type(weight->dtype, type));
  for (int i = 0; i < weight->rank; i++)
    (void)fprintf(out, "%s%" PRId64, i ? "," : "", weight->shape[i].offset);
  (void)fprintf(out, "],\"data_offsets\":[%zu,%zu]}", start, start + cotan_weight_bytes(weight));
}

bool cotan_write_safetensors(const cotan_library *library, const void *const *weights, FILE *out) {
  uint64_t length = 0;
  size_t start = 0;
  (void)fwrite(&length, sizeof length, 1, out);
  (void)fputs("{\"__metadata__\":{\"" FORMAT_KEY "\":\"" FORMAT_VERSION "\"}", out);
  EACH_BY_WIDTH(i, library) {
    write_entry(out, &library->weights[i], start);
    start += cotan_weight_bytes(&library->weights[i]);
  }
  (void)fputc('}', out);
  (void)fprintf(out, "%*s", (int)(-ftell(out) & (DATA_ALIGNMENT - 1)), "");
  length = (uint64_t)ftell(out) - sizeof length;
  EACH_BY_WIDTH(i, library) {
    size_t bytes = cotan_weight_bytes(&library->weights[i]);
    if (bytes) (void)fwrite(weights[i], 1, bytes, out);
  }
  return !fseek(out, 0, SEEK_SET) && fwrite(&length, sizeof length, 1, out) && !ferror(out);
}

// ---- Reading ----

typedef struct {
  const char *at, *end;
  bool is_bad;
  char *text;  // the last string, with room for the longest
} json;

static void skip_space(json *j) {
  while (j->at < j->end && *j->at && strchr(" \t\r\n", *j->at)) j->at++;
}

static bool skip_char(json *j, char wanted) {
  skip_space(j);
  if (j->is_bad || j->at == j->end || *j->at != wanted) return false;
  j->at++;
  return true;
}

static void need_char(json *j, char wanted) { j->is_bad |= !skip_char(j, wanted); }

static uint32_t read_code_unit(json *j) {
  static const char digits[] = "0123456789abcdef";
  uint32_t unit = 0;
  for (int i = 0; i < 4; i++) {
    const char *digit = j->at < j->end ? strchr(digits, *j->at++ | ' ') : NULL;
    j->is_bad |= !digit;
    unit = unit << 4 | (digit ? (uint32_t)(digit - digits) : 0);
  }
  return unit;
}

static char *read_code_point(json *j, char *out) {
  uint32_t point = read_code_unit(j);
  if (point >> 10 == 0xd800 >> 10 && skip_char(j, '\\') && skip_char(j, 'u'))
    point = 0x10000 + ((point & 0x3ff) << 10 | (read_code_unit(j) & 0x3ff));
  int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  j->is_bad |= !point;
  if (j->is_bad) return out;
  *out++ = (char)(more ? 0xff80U >> more | point >> (6 * more) : point);
  while (more-- > 0) *out++ = (char)(0x80 | (point >> (6 * more) & 0x3f));
  return out;
}

static const char *read_string(json *j) {
  static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
  char *out = j->text;
  need_char(j, '"');
  while (!j->is_bad && j->end - j->at > 1 && *j->at != '"') {
    char c = *j->at++;
    const char *escape = c == '\\' ? memchr(escapes, *j->at++, sizeof escapes - 1) : NULL;
    if (c != '\\' || escape) *out++ = (char)(escape ? meanings[escape - escapes] : c);
    else if (j->at[-1] == 'u') out = read_code_point(j, out);
    else j->is_bad = true;
  }
  need_char(j, '"');
  *out = 0;
  return j->text;
}

// Whether a list or an object that ends with `close` has a further item.
static bool has_item(json *j, size_t index, char close) {
  if (skip_char(j, close)) return false;
  if (index) need_char(j, ',');
  return !j->is_bad;
}

static const char *read_key(json *j) {
  read_string(j);
  need_char(j, ':');
  return j->text;
}

static void skip_value(json *j, int depth) {
  bool is_object = skip_char(j, '{');
  j->is_bad |= depth > DEEPEST_JSON || j->at == j->end;
  if (is_object || skip_char(j, '[')) {
    for (size_t i = 0; has_item(j, i, is_object ? '}' : ']'); i++) {
      if (is_object) read_key(j);
      skip_value(j, depth + 1);
    }
  } else if (!j->is_bad && *j->at == '"') {
    read_string(j);
  } else {
    while (j->at < j->end && !strchr(",]}", *j->at)) j->at++;
  }
}

// Gives how many there are, and keeps the first `room`.
static size_t read_numbers(json *j, uint64_t *numbers, size_t room) {
  size_t count = 0;
  for (need_char(j, '['); has_item(j, count, ']'); count++) {
    skip_space(j);
    const char *start = j->at;
    uint64_t number = 0;
    for (; j->at < j->end && *j->at >= '0' && *j->at <= '9' && j->at - start < 18; j->at++)
      number = (10 * number) + (uint64_t)(*j->at - '0');
    j->is_bad |= j->at == start;
    if (count < room) numbers[count] = number;
  }
  return count;
}

typedef struct {
  char type[16];
  uint64_t shape[COTAN_MAX_RANK], range[2];
  size_t rank, range_count;
} stored;

static stored read_stored(json *j) {
  stored s = {.rank = SIZE_MAX};
  need_char(j, '{');
  for (size_t i = 0; has_item(j, i, '}'); i++) {
    const char *key = read_key(j);
    if (!strcmp(key, "dtype")) (void)snprintf(s.type, sizeof s.type, "%s", read_string(j));
    else if (!strcmp(key, "shape")) s.rank = read_numbers(j, s.shape, COTAN_MAX_RANK);
    else if (!strcmp(key, "data_offsets")) s.range_count = read_numbers(j, s.range, 2);
    else skip_value(j, 0);
  }
  j->is_bad |= s.rank == SIZE_MAX || s.range_count != 2;
  return s;
}

static cotan_status compare_stored(const cotan_library *library, const char *path,
                                   const cotan_port *weight, const stored *s, size_t data_bytes) {
  char text[COTAN_TEXT], shape[COTAN_TEXT] = "";
  bool fits = !strcmp(s->type, stored_type(weight->dtype, text)) && s->rank == (size_t)weight->rank;
  for (size_t i = 0; i < s->rank && i < COTAN_MAX_RANK; i++) {
    size_t length = strlen(shape);
    (void)snprintf(shape + length, sizeof shape - length, "%s%" PRIu64, i ? ", " : "", s->shape[i]);
    fits = fits && s->shape[i] == (uint64_t)weight->shape[i].offset;
  }
  if (!fits)
    return cotan_refuse(COTAN_BAD_FILE, "weight '%s' in '%s': expected %s, got %s[%s]",
                        weight->name, path, cotan_port_text(library, weight, text), s->type, shape);
  if (s->range[1] <= data_bytes && s->range[0] + cotan_weight_bytes(weight) == s->range[1])
    return COTAN_OK;
  return cotan_refuse(COTAN_BAD_FILE, "weight '%s' in '%s' is cut short or out of place",
                      weight->name, path);
}

static cotan_status read_metadata(json *j, const char *path) {
  if (!skip_char(j, '{')) return skip_value(j, 0), COTAN_OK;
  for (size_t i = 0; has_item(j, i, '}'); i++) {
    if (strcmp(read_key(j), FORMAT_KEY) != 0) skip_value(j, 0);
    else if (strcmp(read_string(j), FORMAT_VERSION) != 0 && !j->is_bad)
      return cotan_refuse(COTAN_BAD_FILE,
                          "'%s' has weights of version %s, and this library reads version %s", path,
                          j->text, FORMAT_VERSION);
  }
  return COTAN_OK;
}

static cotan_status read_entry(const cotan_library *library, const char *path, json *j,
                               size_t data_bytes, const void **found) {
  const char *name = read_key(j);
  if (!strcmp(name, "__metadata__")) return read_metadata(j, path);
  size_t i = 0;
  while (i < library->weight_count && !cotan_is_named(&library->weights[i], name)) i++;
  stored s = read_stored(j);
  if (j->is_bad || i == library->weight_count) return COTAN_OK;
  COTAN_TRY(compare_stored(library, path, &library->weights[i], &s, data_bytes));
  found[i] = j->end + s.range[0];
  return COTAN_OK;
}

static cotan_status not_safetensors(const char *path) {
  return cotan_refuse(COTAN_BAD_FILE, "'%s' is not a safetensors file, or is cut short", path);
}

cotan_status cotan_read_safetensors(const cotan_library *library, const char *path,
                                    const char *bytes, size_t length, const void **found) {
  uint64_t header = 0;
  if (length < sizeof header) return not_safetensors(path);
  memcpy(&header, bytes, sizeof header);
  if (header > length - sizeof header) return not_safetensors(path);
  json j = {bytes + sizeof header, bytes + sizeof header + header, false, malloc(header + 1)};
  if (!j.text) return cotan_refuse(COTAN_NO_MEMORY, "there is no memory to read '%s'", path);
  cotan_status status = COTAN_OK;
  need_char(&j, '{');
  for (size_t i = 0; status == COTAN_OK && has_item(&j, i, '}'); i++)
    status = read_entry(library, path, &j, (size_t)(bytes + length - j.end), found);
  free(j.text);
  COTAN_TRY(status);
  if (j.is_bad) return not_safetensors(path);
  for (size_t i = 0; i < library->weight_count; i++)
    if (!found[i])
      return cotan_refuse(COTAN_BAD_FILE, "'%s' has no weight '%s'", path,
                          library->weights[i].name);
  return COTAN_OK;
}
