// host.c: launches as calls. Each kernel becomes a constant that holds its binary, and a small
// function that lays out the words of a launch. Device memory is the host's, with a mirror.
#include "gpu/host.h"

#include <string.h>

#include "analysis/memory.h"
#include "gpu/draft.h"
#include "gpu/emit.h"

enum { WORD = 8, BINARY_ALIGNMENT = 64 };

typedef CT_VEC(char) bytes;

ct_symbol_vec ct_launched_kernels(ct_arena *arena, const ct_module *module) {
  ct_symbol_vec kernels = {0};
  CT_EACH(i, module->symbols) {
    ct_func *func = module->symbols.items[i];
    if (func->gpu.is_kernel && func->body) CT_PUSH(arena, &kernels, func);
  }
  return kernels;
}

static ct_value *written_pointer(const ct_op *op) {
  if (op->code == CT_OP_STORE_WIDE) return ct_operand(op, 0);
  return op->code == CT_OP_ATOMIC ? ct_operand(op, 1) : ct_written_address(op);
}

// A write through a pointer of unknown origin may be to any argument.
static void note_write(const ct_func *kernel, ct_value *pointer, char *kinds) {
  const ct_value *root = ct_base_of(pointer);
  if (ct_is(root, CT_OP_SHARED) || ct_is(root, CT_OP_ALLOCA)) return;
  CT_EACH(i, kernel->params) {
    if (kinds[i] != 'v' && (root->owner != kernel->body || root->index == i)) kinds[i] = 'w';
  }
}

// Only our own kernels, which have their pointers to themselves, take those to be aligned.
static void note_wide_read(const ct_func *kernel, const ct_op *op, char *kinds) {
  if (op->code != CT_OP_ASYNC_COPY && op->code != CT_OP_LOAD_WIDE) return;
  const ct_value *root = ct_base_of(ct_operand(op, op->code == CT_OP_ASYNC_COPY));
  if (root->owner == kernel->body && root->index < 64 && (kernel->restricted >> root->index & 1) &&
      kinds[root->index] == 'r')
    kinds[root->index] = 'R';
}

static char *argument_kinds(ct_arena *arena, const ct_func *kernel, bool may_fail) {
  char *kinds = ct_alloc(arena, kernel->params.len + 2, 1);
  CT_EACH(i, kernel->params) kinds[i] = kernel->params.items[i] == &ct_ptr ? 'r' : 'v';
  kinds[kernel->params.len] = may_fail ? 'f' : 0;
  CT_EACH_NESTED(op, kernel->body) {
    if (written_pointer(op)) note_write(kernel, written_pointer(op), kinds);
    note_wide_read(kernel, op, kinds);
  }
  return kinds;
}

static uint32_t append(ct_arena *arena, bytes *image, const void *data, size_t length) {
  size_t start = image->len;
  CT_RESERVE(arena, image, start + length + BINARY_ALIGNMENT);
  memcpy(image->items + start, data, length);
  image->len += length;
  return (uint32_t)start;
}

static uint32_t append_text(ct_arena *arena, bytes *image, const char *text) {
  return append(arena, image, text, strlen(text) + 1);
}

static ct_symbol *make_image(const ct_func *kernel, size_t number, const ct_gpu_binary *binary) {
  ct_arena *arena = kernel->module->arena;
  ct_op_vec failures = ct_failures_of(arena, kernel);
  cotan_kernel head = {(uint32_t)number,
                       .shared_bytes = binary->ptx ? binary->usage.shared_bytes : 0};
  bytes image = {0};
  append(arena, &image, &head, sizeof head);
  head.name = append_text(arena, &image, ct_kernel_name(arena, kernel));
  head.arguments = append_text(arena, &image, argument_kinds(arena, kernel, failures.len));
  head.failures = (uint32_t)image.len;
  CT_EACH(i, failures)
    append_text(arena, &image, *failures.items[i]->text ? failures.items[i]->text : " ");
  append_text(arena, &image, "");
  if (binary->ptx) head.text = append_text(arena, &image, binary->ptx);
  image.len = (image.len + BINARY_ALIGNMENT - 1) / BINARY_ALIGNMENT * BINARY_ALIGNMENT;
  if (binary->code) head.binary = append(arena, &image, binary->code, binary->code_bytes);
  memcpy(image.items, &head, sizeof head);
  ct_symbol *symbol = ct_add_symbol(kernel->module, ct_format(arena, "%s.image", kernel->name));
  symbol->is_variable = symbol->is_constant = true;
  symbol->data = image.items;
  symbol->size = image.len;
  return symbol;
}

// It takes the operands of a launch. The driver reads the low bytes of each word.
static ct_func *make_launcher(const ct_func *kernel, ct_symbol *image) {
  ct_module *module = kernel->module;
  ct_func *func = ct_add_symbol(module, ct_format(module->arena, "%s.launch", kernel->name));
  func->loc = kernel->loc;
  func->stays_apart = true;
  for (size_t i = 0; i < COTAN_LAUNCH_SIZES; i++) CT_PUSH(module->arena, &func->params, &ct_i64);
  CT_EACH(i, kernel->params) CT_PUSH(module->arena, &func->params, kernel->params.items[i]);
  ct_builder b = {.block = ct_add_body(func), .loc = kernel->loc};
  ct_value *words =
      ct_reserve(&b, CT_OP_ALLOCA, ct_index(&b, WORD * ((int64_t)func->params.len + 1)), WORD);
  CT_EACH(i, b.block->args) {
    ct_value *arg = b.block->args.items[i];
    if (arg->type->kind == CT_INT) arg = ct_resize(&b, arg, &ct_i64, false);
    ct_store(&b, arg, ct_field(&b, words, WORD * (int64_t)i), WORD);
  }
  ct_ask_errand(&b, COTAN_LAUNCH, words, ct_address(&b, image), NULL);
  ct_build(&b, CT_OP_RETURN, 0, NULL);
  return func;
}

static ct_func *library_function(ct_module *module, const char *name, const ct_type *param,
                                 const ct_type *result) {
  ct_func *func = ct_lookup(module, name);
  if (func) return func;
  func = ct_add_symbol(module, name);
  CT_PUSH(module->arena, &func->params, param);
  if (result) CT_PUSH(module->arena, &func->results, result);
  return func;
}

// Memory that the host never touches costs it only addresses.
static void allocate_on_host(ct_op *op) {
  ct_module *module = ct_module_of(op);
  ct_builder ahead = ct_builder_before(op), after = ct_builder_before(op->next);
  op->operands.items[0] = ct_at_least(&ahead, ct_operand(op, 0), 1);
  op->code = CT_OP_ALLOCATE;
  op->imm = 0;
  op->symbol = library_function(module, "malloc", &ct_i64, &ct_ptr);
  ct_fail_when(&after, ct_compare(&after, CT_EQ, ct_result(op), ct_zero(&after, &ct_ptr)),
               "there is no memory for an allocation on the device");
}

static void replace_device_memory(const ct_func *func) {
  CT_EACH_NESTED(op, func->body) {
    if (op->code == CT_OP_DEVICE_ALLOC) allocate_on_host(op);
    if (op->code != CT_OP_DEVICE_FREE) continue;
    op->code = CT_OP_FREE;
    op->symbol = library_function(func->module, "free", &ct_ptr, NULL);
  }
}

static void replace_launches(const ct_func *func, const ct_map *launchers) {
  CT_EACH_NESTED(op, func->body) {
    if (op->code != CT_OP_LAUNCH) continue;
    op->code = CT_OP_CALL;
    op->symbol = ct_map_get(launchers, (uintptr_t)op->symbol);
  }
}

void ct_lower_host(ct_module *module, ct_symbol_vec kernels, const ct_gpu_binary *binaries) {
  size_t count = module->symbols.len;
  for (size_t i = 0; i < count; i++)
    if (module->symbols.items[i]->body) replace_device_memory(module->symbols.items[i]);
  ct_keep_coherent(module);
  ct_map launchers = {0};
  CT_EACH(i, kernels) {
    ct_func *kernel = kernels.items[i];
    ct_map_put(module->scratch, &launchers, (uintptr_t)kernel,
               make_launcher(kernel, make_image(kernel, i, &binaries[i])));
    kernel->is_public = false;
  }
  for (size_t i = 0; i < count; i++)
    if (module->symbols.items[i]->body) replace_launches(module->symbols.items[i], &launchers);
  ct_arena_reset(module->scratch);
}
