// declarations.c: reads a module: its variables, its functions and the headers of its kernels.
#include <ctype.h>
#include <stdlib.h>

#include "reader.h"

binding *declare(reader *r, const char *name, binding_kind kind) {
  binding *b = CT_NEW(r->module->arena, binding);
  b->kind = kind;
  ct_map_put(r->scratch, &r->scope->names, ct_hash_text(name), b);
  return b;
}

static binding *find_in_family(reader *r, scope *in, const char *name) {
  size_t stem = strlen(name);
  while (stem && isdigit((unsigned char)name[stem - 1])) stem--;
  if (!name[stem]) return NULL;
  const char *key = ct_format(r->scratch, "%.*s<", (int)stem, name);
  const binding *family = ct_map_get(&in->names, ct_hash_text(key));
  if (!family || strtoul(name + stem, NULL, 10) >= family->count) return NULL;
  binding *b = CT_NEW(r->scratch, binding);
  *b = *family;
  b->kind = REGISTER, b->slot = new_slot(r, family->is_wide);
  ct_map_put(r->scratch, &in->names, ct_hash_text(name), b);
  return b;
}

binding *look_up(reader *r, const char *name) {
  uintptr_t key = ct_hash_text(name);
  for (scope *in = r->scope; in; in = in->outer) {
    binding *b = ct_map_get(&in->names, key);
    if (b || (b = find_in_family(r, in, name))) return b;
  }
  refuse(r, "unknown name %s", name);
}

static type read_type(reader *r) {
  const char *text = next(r);
  type t = equal(text, ".f16x2") || equal(text, ".bf16x2") ? TYPE_u32 : type_named(text + 1);
  if (*text != '.' || !t) refuse(r, "unknown type %s", text);
  return t;
}

static size_t read_size(reader *r) {
  uint64_t size = read_literal(r).bits;
  if (size >> 31) refuse(r, "a size is too large");
  return size;
}

// After the name of its space.
variable read_variable(reader *r, type *element) {
  unsigned align = consume(r, ".align") ? (unsigned)read_size(r) : 0;
  *element = read_type(r);
  if (consume(r, ".ptr")) {
    if (!equal(r->at->text, ".align") && *r->at->text == '.') next(r);
    if (consume(r, ".align")) read_size(r);
  }
  size_t size = types[*element].size;
  variable v = {.name = ct_format(r->module->arena, "%s", next(r)),
                .size = size,
                .align = align ? align : (unsigned)size};
  while (consume(r, "[")) {
    v.size *= equal(r->at->text, "]") ? 0 : read_size(r);
    expect(r, "]");
  }
  return v;
}

static size_t reserve(size_t *used, const variable *v) {
  size_t offset = (*used + v->align - 1) / v->align * v->align;
  *used = offset + v->size;
  return offset;
}

static void read_registers(reader *r) {
  type t = read_type(r);
  bool is_wide = types[t].size == 8;
  do {
    const char *name = next(r);
    bool is_family = consume(r, "<");
    binding *b = is_family ? declare(r, ct_format(r->scratch, "%s<", name), FAMILY)
                           : declare(r, name, REGISTER);
    b->is_wide = is_wide, b->is_predicate = t == TYPE_pred;
    if (is_family) b->count = (unsigned)read_size(r), expect(r, ">");
    else b->slot = new_slot(r, is_wide);
  } while (consume(r, ","));
}

static void read_shared(reader *r, bool is_dynamic) {
  type element;
  variable v = read_variable(r, &element);
  binding *b = declare(r, v.name, SHARED_VARIABLE);
  b->variable = v;
  b->is_dynamic = is_dynamic;
}

// The arguments of a call lie in local memory too, and their names give generic addresses.
static void read_local(reader *r, uint64_t window) {
  type element;
  variable v = read_variable(r, &element);
  v.address = window + reserve(&r->kernel->local_size, &v);
  declare(r, v.name, ADDRESS)->variable = v;
}

static void read_global(reader *r, bool is_constant) {
  type element;
  variable v = read_variable(r, &element);
  if (!(v.address = allocate(r->gpu, v.size))) refuse(r, "%s is too large", v.name);
  CT_PUSH(r->module->arena, &r->module->globals, v);
  declare(r, v.name, ADDRESS)->variable = v;
  uint64_t offset;
  region *memory = find_allocation(r->gpu, v.address, &offset);
  memory->name = v.name;
  memory->is_read_only = is_constant;
  mark_bytes(memory, 0, v.size, true);
  if (!consume(r, "=")) return;
  while (!equal(r->at->text, ";")) {
    if (consume(r, "{") || consume(r, "}") || consume(r, ",")) continue;
    uint64_t bits = read_literal(r).bits;
    if (offset + types[element].size > v.size) refuse(r, "%s has too many values", v.name);
    memcpy(memory->bytes + offset, &bits, types[element].size);
    offset += types[element].size;
  }
}

bool read_declaration(reader *r) {
  if (consume(r, ".reg")) read_registers(r);
  else if (consume(r, ".shared")) read_shared(r, false);
  else if (consume(r, ".local")) read_local(r, 0);
  else if (consume(r, ".param")) read_local(r, window_start(LOCAL_WINDOW));
  else if (consume(r, ".pragma")) next(r);
  else return false;
  expect(r, ";");
  return true;
}

static void read_parameters(reader *r) {
  for (bool more = consume(r, "(") && !consume(r, ")"); more; more = !consume(r, ")")) {
    consume(r, ",");
    expect(r, ".param");
    type element;
    variable v = read_variable(r, &element);
    v.offset = reserve(&r->kernel->parameter_size, &v);
    v.address = window_start(PARAMETER_WINDOW) + v.offset;
    CT_PUSH(r->module->arena, &r->kernel->parameters, v);
    declare(r, v.name, ADDRESS)->variable = v;
  }
}

static void read_launch_bounds(reader *r) {
  while (*r->at->text == '.') {
    const char *directive = next(r);
    unsigned sizes[3] = {1, 1, 1};
    for (int i = 0; i < 3 && (!i || consume(r, ",")); i++) sizes[i] = (unsigned)read_size(r);
    if (equal(directive, ".maxntid")) r->kernel->max_threads = sizes[0] * sizes[1] * sizes[2];
    else if (equal(directive, ".reqntid")) memcpy(r->kernel->required_threads, sizes, sizeof sizes);
    else if (!equal(directive, ".maxnreg") && !equal(directive, ".minnctapersm"))
      refuse(r, "unknown directive %s", directive);
  }
}

static void bind_specials(reader *r) {
  static const char *const names[SPECIAL_COUNT] = {
      "%tid.x",    "%tid.y",    "%tid.z",   "%ntid.x",  "%ntid.y",
      "%ntid.z",   "%ctaid.x",  "%ctaid.y", "%ctaid.z", "%nctaid.x",
      "%nctaid.y", "%nctaid.z", "%laneid",  "%warpid",  "%dynamic_smem_size"};
  for (special s = 0; s < SPECIAL_COUNT; s++)
    declare(r, names[s], REGISTER)->slot = special_slot(s);
  declare(r, "WARP_SZ", ADDRESS)->variable.address = LANES;
}

static void read_kernel(reader *r) {
  enum { DEFAULT_SHARED = 48 * 1024 };
  ct_arena *arena = r->module->arena;
  kernel *k = r->kernel = CT_NEW(arena, kernel);
  *k = (kernel){.name = ct_format(arena, "%s", next(r)),
                .frame_size = special_slot(SPECIAL_COUNT),
                .max_threads = MAX_THREADS};
  CT_PUSH(arena, &k->shared, (variable){.align = 16});
  r->constants[0] = r->constants[1] = r->shared = (ct_map){0};
  memset(r->temporaries, 0, sizeof r->temporaries);
  r->carry = new_slot(r, true);
  r->scope = CT_NEW(r->scratch, scope);
  r->scope->outer = r->globals;
  read_parameters(r);
  read_launch_bounds(r);
  expect(r, "{");
  read_block(r);
  emit(r, EXIT);
  relax_swap_loops(k);
  find_padding(r);
  k->local_size = (k->local_size + 15) / 16 * 16;
  if (k->static_shared > DEFAULT_SHARED) refuse(r, "%s has too much static shared memory", k->name);
  k->dynamic_shared_limit = DEFAULT_SHARED - k->static_shared;
  r->scope = r->globals;
  CT_PUSH(arena, &r->module->kernels, k);
}

static void skip_body(reader *r) {
  while (!consume(r, "{")) next(r);
  skip_past(r, "{", "}");
}

// Its body is read anew at each call.
static void note_function(reader *r) {
  const token *start = r->at;
  if (consume(r, "(")) skip_past(r, "(", ")");
  const char *name = next(r);
  while (!equal(r->at->text, "{") && !equal(r->at->text, ";")) next(r);
  if (consume(r, ";")) return;
  declare(r, name, FUNCTION)->definition = start;
  skip_body(r);
}

static void read_target(reader *r) {
  const char *name = next(r);
  char *end = NULL;
  if (!strncmp(name, "sm_", 3)) r->module->architecture = (unsigned)strtoul(name + 3, &end, 10);
  if (!end) refuse(r, "unknown target %s", name);
  r->module->is_specific = *end;
  while (consume(r, ",")) next(r);
}

static bool is_linkage(const char *word) {
  return equal(word, ".visible") || equal(word, ".weak") || equal(word, ".extern") ||
         equal(word, ".common");
}

// Kernels are read last, so that they may call functions that come after them.
static void read_items(reader *r) {
  CT_VEC(const token *) kernels = {0};
  for (bool is_extern = false; *r->at->text;) {
    const char *word = next(r);
    if (equal(word, ".entry")) CT_PUSH(r->scratch, &kernels, r->at);
    if (equal(word, ".version")) next(r);
    else if (equal(word, ".target")) read_target(r);
    else if (equal(word, ".address_size")) expect(r, "64");
    else if (equal(word, ".func")) note_function(r);
    else if (equal(word, ".shared")) read_shared(r, is_extern);
    else if (equal(word, ".global") || equal(word, ".const")) read_global(r, equal(word, ".const"));
    else if (equal(word, ".entry") || equal(word, ".section")) skip_body(r);
    else if (!is_linkage(word) && !equal(word, ";")) refuse(r, "unknown directive %s", word);
    is_extern = equal(word, ".extern");
  }
  if (!r->module->architecture) refuse(r, "there is no .target");
  CT_EACH(i, kernels) {
    r->at = kernels.items[i];
    read_kernel(r);
  }
}

static bool read_text(reader *r, const char *text) {
  if (setjmp(r->stop)) return false;
  split_tokens(r, text);
  bind_specials(r);
  read_items(r);
  return true;
}

bool read_module(device *gpu, module *m, const char *text) {
  ct_arena *scratch = ct_arena_create();
  reader *r = CT_NEW(scratch, reader);
  *r = (reader){.gpu = gpu, .module = m, .scratch = scratch};
  r->scope = r->globals = CT_NEW(scratch, scope);
  bool succeeded = read_text(r, text);
  ct_arena_destroy(scratch);
  return succeeded;
}
