// symbols.c: the top level of a file. All symbols are declared before any is defined, so that
// they may refer to each other in any order.
#include <string.h>

#include "base/text.h"
#include "ir/gpu.h"
#include "ir/parse.h"
#include "ir/parse/import.h"
#include "ir/verify.h"
#include "ir/words.h"

enum { MOST_PARTS = 1 << 20 };  // of a function's parameters, and of its results

static const void *initial_bytes(const ct_import *it, const ct_text_type *type,
                                 const ct_attribute *value) {
  ct_reader *r = it->r;
  if (value->kind == CT_ATTRIBUTE_UNIT) return ct_new_data(r, value->loc, type->size);
  if (value->kind == CT_ATTRIBUTE_ELEMENTS && value->type->size == type->size)
    return ct_data_in(r, value);
  if (value->kind == CT_ATTRIBUTE_STRING && value->length == type->size)
    return ct_copy_text(r->module->arena, value->text, value->length);
  if (type->kind != CT_TEXT_SCALAR || type->size > sizeof(ct_bits))
    ct_complain(r, value->loc, "this initial value does not fit the type of the global");
  ct_bits bits = ct_bits_in(r, value, type->plain);
  char *bytes = ct_new_data(r, value->loc, type->size);
  for (size_t i = 0; i < type->size; i++) bytes[i] = (char)(bits >> (8 * i));
  return bytes;
}

static void declare_variable(const ct_import *it, ct_symbol *variable, bool is_memref) {
  const ct_text_type *type =
      ct_required(it, is_memref ? "type" : "global_type", CT_ATTRIBUTE_TYPE)->type;
  const ct_attribute *value = ct_optional(it, is_memref ? "initial_value" : "value");
  if (it->text->regions.len && it->text->regions.items[0].len)
    ct_reject(it, "with a region is not supported; give its initial value as an attribute");
  if (is_memref && (type->kind != CT_TEXT_MEMREF || type->has_layout || ct_part_count(type) > 1))
    ct_reject(it, "needs a dense memref that tells its sizes");
  variable->is_variable = true;
  variable->is_constant = ct_optional(it, "constant") != NULL;
  variable->size = type->size;
  if (value) variable->data = initial_bytes(it, type, value);
  ct_declaration *declared = CT_NEW(it->r->module->arena, ct_declaration);
  declared->type = type;
  if (is_memref) variable->declared = declared;
}

static void add_parts(const ct_import *it, ct_type_vec *parts, const ct_text_type *type) {
  if (!(type->kind & CT_TEXT_VALUE))
    ct_complain(it->r, it->text->loc, "a value cannot be an array or a struct");
  ct_add_part_types(it->r->module->arena, parts, type);
  if (parts->len > MOST_PARTS) ct_reject(it, "takes or gives more than %d scalars", MOST_PARTS);
}

static const char **parameter_names(const ct_import *it, const ct_text_type *type) {
  const ct_text_region *body = it->text->regions.items;
  if (!it->text->regions.len || !body->len) return NULL;
  const ct_text_block *entry = body->items[0];
  ct_item_vec args = {0};
  CT_EACH(i, entry->arg_types)
    CT_PUSH(it->arena, &args, (ct_item){entry->arg_types.items[i], NULL});
  ct_expect_types(it, "needs its body to take", args, &type->parts);
  if (entry->args.len != args.len) ct_reject(it, "needs a name for each argument");
  const char **names = CT_NEW_ARRAY(it->r->module->arena, const char *, args.len);
  CT_EACH(i, args)
    names[i] = ct_format(it->r->module->arena, "%s", entry->args.items[i].atom->text + 1);
  return names;
}

static bool has_function(const ct_text_type_vec *types) {
  CT_EACH(i, *types) {
    if (types->items[i]->is_function) return true;
  }
  return false;
}

static void declare_function(const ct_import *it, ct_func *func) {
  const ct_text_type *type = ct_required(it, "function_type", CT_ATTRIBUTE_TYPE)->type;
  const ct_attribute *visibility = ct_optional(it, "sym_visibility");
  const ct_attribute *facts = ct_optional(it, "arg_attrs");
  if (!type->is_function) ct_reject(it, "needs a function's type");
  func->is_public = !visibility || strcmp(visibility->text, "private") != 0;
  CT_EACH(i, type->parts) {
    if (facts && i < facts->items.len && func->params.len < 64 &&
        ct_find_attribute(&facts->items.items[i]->items, "llvm.noalias"))
      func->restricted |= (uint64_t)1 << func->params.len;
    add_parts(it, &func->params, type->parts.items[i]);
  }
  CT_EACH(i, type->results) add_parts(it, &func->results, type->results.items[i]);
  ct_declaration *declared = CT_NEW(it->r->module->arena, ct_declaration);
  *declared = (ct_declaration){type, parameter_names(it, type),
                               ct_optional(it, "llvm.emit_c_interface") != NULL};
  func->declared = declared;
  if (!has_function(&type->parts) && !has_function(&type->results)) return;
  if (!declared->names) ct_reject(it, "cannot pass a function to or from another file");
  func->is_public = false;
}

static void declare(ct_reader *r, const ct_text_op *text) {
  static const char *const kinds[] = {"func.func", "memref.global", "llvm.mlir.global", NULL};
  ct_import it = {.r = r, .arena = r->arena, .text = text};
  int kind = ct_find_word(kinds, text->name);
  if (kind < 0) ct_complain(r, text->loc, "expected a function or a global, not %s", text->name);
  if (text->results.len || text->operands.len || text->regions.len > 1)
    ct_reject(&it, "has one region, and no operands or results");
  const ct_attribute *name = ct_optional(&it, "sym_name");
  if (!name || !*name->text) ct_reject(&it, "needs a name");
  if (ct_lookup(r->module, name->text))
    ct_complain(r, name->loc, "@%s is defined twice", name->text);
  ct_symbol *symbol = ct_add_symbol(r->module, name->text);
  ct_loc *loc = CT_NEW(r->module->arena, ct_loc);
  *loc = text->loc;
  symbol->loc = loc;
  if (kind) declare_variable(&it, symbol, kind == 1);
  else declare_function(&it, symbol);
}

static ct_type_vec types_named(ct_arena *arena, const char *letters, size_t count) {
  static const char known[] = "pnfd";
  static const ct_type *const types[] = {&ct_ptr, &ct_i64, &ct_f32, &ct_f64};
  ct_type_vec list = {0};
  for (size_t i = 0; i < count; i++)
    if (letters[i] != 'v') CT_PUSH(arena, &list, types[strchr(known, letters[i]) - known]);
  return list;
}

static bool are_same(const ct_type_vec *a, const ct_type_vec *b) {
  for (size_t i = 0; i < a->len && i < b->len; i++)
    if (a->items[i] != b->items[i]) return false;
  return a->len == b->len;
}

ct_func *ct_external_function(ct_import *it, const char *name, const char *signature) {
  ct_module *module = it->r->module;
  ct_type_vec results = types_named(module->arena, signature, 1);
  ct_type_vec params = types_named(module->arena, signature + 1, strlen(signature + 1));
  ct_func *func = ct_lookup(module, name);
  if (!func) {
    func = ct_add_symbol(module, name);
    func->params = params;
    func->results = results;
  }
  if (func->is_variable || (func->declared && func->declared->names) ||
      !are_same(&func->params, &params) || !are_same(&func->results, &results))
    ct_reject(it, "needs the library's @%s; rename the one in this file", name);
  return func;
}

static void import_block_size(ct_reader *r, ct_func *kernel, const ct_attribute *sizes) {
  ct_expect_kind(r, sizes, CT_ATTRIBUTE_LIST);
  if (sizes->items.len != 3) ct_complain(r, sizes->loc, "a block has three sizes");
  CT_EACH(i, sizes->items)
    kernel->gpu.block[i] = (unsigned)ct_integer_in(r, sizes->items.items[i], 1, CT_MAX_THREADS);
}

static void import_fact(ct_reader *r, ct_symbol *symbol, const ct_attribute *a) {
  const char *key = a->key + strlen("cotan.");
  if (!strcmp(key, "display")) symbol->display = ct_text_in(r, a);
  else if (!strcmp(key, "summary"))
    symbol->summary = (ct_summary)ct_word_in(r, a, ct_summary_words);
  else if (!strcmp(key, "forward")) symbol->rule.forward = ct_symbol_in(r, a);
  else if (!strcmp(key, "augmented")) symbol->rule.augmented = ct_symbol_in(r, a);
  else if (!strcmp(key, "reverse")) symbol->rule.reverse = ct_symbol_in(r, a);
  else if (!strcmp(key, "public")) symbol->is_public = true;
  else if (!strcmp(key, "constant")) symbol->is_constant = true;
  else if (!strcmp(key, "inactive")) symbol->is_inactive = true;
  else if (!strcmp(key, "stays_apart")) symbol->stays_apart = true;
  else if (!strcmp(key, "escapes")) symbol->escapes = true;
  else if (!strcmp(key, "kernel")) symbol->gpu.is_kernel = true;
  else if (!strcmp(key, "block")) import_block_size(r, symbol, a);
  else if (!strcmp(key, "registers")) symbol->gpu.registers = (unsigned)ct_integer_in(r, a, 0, 512);
  else ct_complain(r, a->loc, "unknown attribute '%s'", a->key);
}

static void import_facts(ct_reader *r, ct_symbol *symbol, const ct_text_op *text) {
  CT_EACH(i, text->attributes) {
    const ct_attribute *attribute = text->attributes.items[i];
    if (ct_has_prefix(attribute->key, "cotan.")) import_fact(r, symbol, attribute);
  }
}

static void define(ct_importer *im, ct_symbol *symbol, const ct_text_op *text) {
  if (symbol->is_variable || !text->regions.len) return;
  im->func = symbol;
  im->context = (struct ct_context){.returned = &symbol->declared->type->results};
  im->context.kernel = symbol->gpu.is_kernel ? symbol : NULL;
  im->context.is_on_device =
      im->context.kernel || ct_find_attribute(&text->attributes, "gpu.device");
  ct_import_body(im, symbol, &text->regions.items[0], text->loc);
  ct_end_locals(im);
}

// A memref.global that is only loaded from and stored to by name is reached in no other way.
static void note_escapes(const ct_op *op) {
  CT_EACH(i, op->operands) {
    const ct_value *address = ct_operand(op, i);
    if (op->code == CT_OP_OFFSET || address == ct_read_address(op) ||
        address == ct_written_address(op))
      continue;
    while (ct_is(address, CT_OP_OFFSET)) address = ct_operand(address->op, 0);
    ct_symbol *global = ct_is(address, CT_OP_ADDRESS) ? address->op->symbol : NULL;
    if (global && global->is_variable && global->declared && !global->is_constant)
      global->escapes = true;
  }
}

static void find_escapes(const ct_module *module) {
  CT_EACH(i, module->symbols) {
    for (const ct_block *block = module->symbols.items[i]->body; block; block = block->next) {
      CT_EACH_NESTED(op, block) note_escapes(op);
    }
  }
}

void ct_check_version(ct_reader *r, const ct_text_op *module) {
  enum { DIALECT_VERSION = 1 };  // also that of text which names none
  const ct_attribute *given = ct_find_attribute(&module->attributes, "cotan.version");
  long long version = given ? ct_integer_in(r, given, 1, INT32_MAX) : 1;
  if (given && version > DIALECT_VERSION)
    ct_complain(
        r, given->loc,
        "this module has version %lld, and this cotan reads up to version %d; upgrade cotan",
        version, DIALECT_VERSION);
}

static void import_options(ct_reader *r, const ct_text_op *module) {
  ct_check_version(r, module);
  CT_EACH(i, module->attributes) {
    const ct_attribute *a = module->attributes.items[i];
    if (!strcmp(a->key, "cotan.strict")) r->module->options.strict = true;
    else if (!strcmp(a->key, "cotan.save_everything")) r->module->options.save_everything = true;
    else if (ct_has_prefix(a->key, "cotan.") && strcmp(a->key, "cotan.version") != 0)
      ct_complain(r, a->loc, "unknown attribute '%s'", a->key);
  }
}

// The ops inside the file's module, if it spells one out.
static ct_text_op_vec unwrap(ct_reader *r, ct_text_op_vec ops) {
  const ct_text_op *text = ops.len == 1 ? ops.items[0] : NULL;
  if (!text || (strcmp(text->name, "module") != 0 && strcmp(text->name, "builtin.module") != 0))
    return ops;
  import_options(r, text);
  const ct_text_region *body = text->regions.items;
  if (text->regions.len != 1 || body->len > 1) ct_complain(r, text->loc, "a module has one block");
  return body->len ? body->items[0]->ops : (ct_text_op_vec){0};
}

static void expect_text(ct_reader *r) {
  if (!strncmp(r->start, "ML\xEFR", 4))
    ct_complain(r, ct_here(r), "this is MLIR's bytecode; turn it into text with mlir-opt");
  if (!strncmp(r->start, "\xFF\xFE", 2) || !strncmp(r->start, "\xFE\xFF", 2))
    ct_complain(r, ct_here(r), "this text is in UTF-16; save it as UTF-8");
}

static void import_file(ct_reader *r) {
  ct_importer im = {.r = r};
  expect_text(r);
  ct_learn_spellings(r);
  ct_text_op_vec ops = ct_open_gpu_modules(r, unwrap(r, ct_read_file(r)));
  ct_symbol_vec *symbols = &r->module->symbols;
  size_t first = symbols->len;
  CT_EACH(i, ops) declare(r, ops.items[i]);
  CT_EACH(i, ops) import_facts(r, symbols->items[first + i], ops.items[i]);
  CT_EACH(i, ops) ct_find_function_values(&im, ops.items[i]);
  CT_EACH(i, ops) define(&im, symbols->items[first + i], ops.items[i]);
  ct_link_reversals(&im);
  ct_settle_kernels(&im);
}

static ct_status try_import(ct_reader *r) {
  if (setjmp(r->escape)) return CT_FAILED;  // NOLINT(cert-err52-cpp)
  import_file(r);
  return CT_OK;
}

ct_status ct_parse(ct_module *module, const char *file, const char *text, size_t length) {
  ct_reader r = {.module = module, .arena = ct_arena_create()};
  ct_open_reader(&r, file, text, length);
  ct_status status = try_import(&r);
  size_t earlier = module->diag->messages.len;
  if (status == CT_OK) status = ct_verify(module);
  if (status == CT_OK) find_escapes(module);
  if (module->diag->messages.len > earlier)
    ct_add_excerpt(&r, &module->diag->messages.items[earlier]);
  ct_arena_destroy(r.arena);
  return status;
}
