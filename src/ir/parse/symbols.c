// symbols.c: the top level of a file. All symbols are declared before any is defined, so that
// they may refer to each other in any order.
#include <string.h>

#include "ir/parse.h"
#include "ir/parse/import.h"
#include "ir/verify.h"
#include "ir/words.h"

static ct_status declare_variable(ct_reader *r, ct_symbol *variable, const ct_text_op *text) {
  const ct_attribute *type = ct_required(r, text, "global_type", CT_ATTRIBUTE_TYPE);
  if (!type) return CT_FAILED;
  const ct_attribute *value = ct_find_attribute(&text->attributes, "value");
  if (value && value->kind == CT_ATTRIBUTE_STRING && value->length == type->type->size)
    variable->data = ct_copy_text(r->module->arena, value->text, value->length);
  else if (text->regions[0].len || value)
    return ct_refuse(r, text->loc,
                     "a global's initial value is not supported yet; store it in code");
  variable->is_variable = true;
  variable->is_constant = ct_find_attribute(&text->attributes, "constant") != NULL;
  variable->size = type->type->size;
  return CT_OK;
}

static ct_status import_signature(ct_reader *r, ct_loc loc, const ct_text_type_vec *text,
                                  ct_type_vec *out) {
  ct_type_vec types = {0};
  CT_TRY(ct_import_scalars(r, loc, text, &types));
  CT_EACH(i, types) CT_PUSH(r->module->arena, out, types.items[i]);
  return CT_OK;
}

static ct_status declare_function(ct_reader *r, ct_func *func, const ct_text_op *text) {
  const ct_attribute *type = ct_required(r, text, "function_type", CT_ATTRIBUTE_TYPE);
  const ct_attribute *visibility = ct_find_attribute(&text->attributes, "sym_visibility");
  const ct_attribute *facts = ct_find_attribute(&text->attributes, "arg_attrs");
  if (!type || type->type->kind != CT_TEXT_FUNCTION)
    return ct_refuse(r, text->loc, "func.func needs a function's type");
  func->is_public = !visibility || strcmp(visibility->text, "private") != 0;
  for (size_t i = 0; facts && i < facts->items.len && i < 64; i++)
    if (ct_find_attribute(&facts->items.items[i]->items, "llvm.noalias"))
      func->restricted |= (uint64_t)1 << i;
  CT_TRY(import_signature(r, text->loc, &type->type->parts, &func->params));
  return import_signature(r, text->loc, &type->type->results, &func->results);
}

static ct_status declare(ct_reader *r, const ct_text_op *text) {
  bool is_function = !strcmp(text->name, "func.func");
  if (!is_function && strcmp(text->name, "llvm.mlir.global") != 0)
    return ct_refuse(r, text->loc, "expected a function or a global, not %s", text->name);
  if (text->results.len || text->operands.len || text->region_count > 1)
    return ct_refuse(r, text->loc, "%s has one region, and no operands or results", text->name);
  const ct_attribute *name = ct_required(r, text, "sym_name", CT_ATTRIBUTE_STRING);
  if (!name) return CT_FAILED;
  if (ct_lookup(r->module, name->text))
    return ct_refuse(r, name->loc, "@%s is defined twice", name->text);
  ct_symbol *symbol = ct_add_symbol(r->module, name->text);
  ct_loc *loc = CT_NEW(r->module->arena, ct_loc);
  *loc = text->loc;
  symbol->loc = loc;
  return is_function ? declare_function(r, symbol, text) : declare_variable(r, symbol, text);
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
  else ct_complain(r, a->loc, "unknown attribute '%s'", a->key);
}

static ct_status define(ct_importer *im, ct_symbol *symbol, const ct_text_op *text) {
  CT_EACH(i, text->attributes) {
    const ct_attribute *attribute = text->attributes.items[i];
    if (!strncmp(attribute->key, "cotan.", 6)) import_fact(im->r, symbol, attribute);
  }
  return im->r->failed ? CT_FAILED : ct_import_body(im, symbol, text);
}

// The ops inside the file's module, if it spells one out.
static ct_text_op_vec unwrap(ct_reader *r, ct_text_op_vec ops) {
  const ct_text_op *text = ops.len == 1 ? ops.items[0] : NULL;
  if (!text || (strcmp(text->name, "module") != 0 && strcmp(text->name, "builtin.module") != 0))
    return ops;
  r->module->options.strict |= ct_find_attribute(&text->attributes, "cotan.strict") != NULL;
  r->module->options.save_everything |=
      ct_find_attribute(&text->attributes, "cotan.save_everything") != NULL;
  if (text->regions[0].len > 1 || text->region_count != 1)
    ct_complain(r, text->loc, "a module has one block");
  return text->regions[0].len ? text->regions[0].items[0]->ops : (ct_text_op_vec){0};
}

static ct_status import_file(ct_reader *r) {
  ct_importer im = {.r = r};
  ct_text_op_vec ops = unwrap(r, ct_read_file(r));
  size_t first = r->module->symbols.len;
  if (r->failed) return CT_FAILED;
  CT_EACH(i, ops) CT_TRY(declare(r, ops.items[i]));
  CT_EACH(i, ops) CT_TRY(define(&im, r->module->symbols.items[first + i], ops.items[i]));
  ct_link_reversals(&im);
  return r->failed ? CT_FAILED : ct_verify(r->module);
}

ct_status ct_parse(ct_module *module, const char *file, const char *text, size_t length) {
  ct_arena *arena = ct_arena_create();
  ct_reader r = ct_reader_open(module, arena, file, text, length);
  ct_status status = import_file(&r);
  ct_arena_destroy(arena);
  return status;
}
