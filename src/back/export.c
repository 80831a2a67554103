// export.c: each op of the cotan dialect becomes standard ops, or a call of a small function. Those
// functions are in runtime/exported.mlir, and are printed after the module as far as it needs them.
#include "back/export.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ir/gpu.h"
#include "ir/print.h"
#include "ir/verify.h"

// clang-format off
static const char runtime_text[] = {
#embed "exported.mlir"
    , 0};
// clang-format on

enum { DEFAULT_ALIGN = 16 };

typedef struct {
  const char *start, *end, *name;  // the name has its sigil
  bool is_needed;
} paragraph;

typedef struct {
  ct_module *module;
  ct_arena *arena;
  CT_VEC(paragraph) runtime;
  ct_mapping replaced;
} exporter;

static size_t name_length(const char *name) {
  return 1 + strspn(name + 1, "abcdefghijklmnopqrstuvwxyz_");
}

static void read_runtime(exporter *e) {
  for (const char *start = strstr(runtime_text, "\n\n"), *end; start; start = end) {
    end = strstr(start += 2, "\n\n");
    const char *name = strchr(start, '@');
    CT_PUSH(e->arena, &e->runtime,
            (paragraph){start, end ? end + 1 : strchr(start, 0),
                        ct_copy_text(e->arena, name, name_length(name)), false});
  }
}

static paragraph *find_paragraph(const exporter *e, const char *name, size_t length) {
  CT_EACH(i, e->runtime) {
    const char *own = e->runtime.items[i].name + 1;
    if (strlen(own) == length && !strncmp(own, name, length)) return &e->runtime.items[i];
  }
  return NULL;
}

// Marks what `text` names, and what that does.
static void need(exporter *e, const char *text, const char *end) {
  for (const char *c = text; (c = memchr(c, '@', (size_t)(end - c))); c++) {
    paragraph *p = find_paragraph(e, c + 1, name_length(c) - 1);
    if (!p || p->is_needed) continue;
    p->is_needed = true;
    need(e, p->start, p->end);
  }
}

static void fill(ct_builder *b, const ct_op *op) {
  ct_value *pointer = ct_operand(op, 0), *byte = ct_operand(op, 1), *count = ct_operand(op, 2),
           *index;
  int64_t size;
  if (ct_is_int(byte, 0) && ct_int_value(count, &size) && size > 0 && size <= 8) {
    ct_store(b, ct_zero(b, ct_int_type(ct_module_of(op), 8 * (unsigned)size)), pointer, 1);
    return;
  }
  ct_builder inside = ct_repeat(b, count, &index);
  ct_store(&inside, byte, ct_element(&inside, pointer, index, 1), 1);
}

static void accumulate(ct_builder *b, const ct_op *op) {
  ct_value *term = ct_operand(op, 0), *old = ct_load(b, term->type, ct_operand(op, 1), op->align);
  ct_store(b, ct_binary(b, CT_OP_ADDF, old, term), ct_operand(op, 1), op->align);
}

static ct_value *scale(ct_builder *b, ct_value *x, ct_value *y) {
  ct_value *zero = ct_zero(b, x->type), *product = ct_binary(b, CT_OP_MULF, x, y);
  return ct_select(b, ct_compare(b, CT_F_OEQ, x, zero), zero, product);
}

// MLIR has the C library's allocator as llvm.func, and a name can be declared only once.
static void redirect(ct_op *op) {
  ct_builder b = ct_builder_before(op);
  bool frees = !strcmp(op->symbol->name, "free") && op->operands.len == 1 && !op->results.len;
  bool allocates =
      !strcmp(op->symbol->name, "malloc") && op->operands.len == 1 && op->results.len == 1;
  op->code = CT_OP_CALL;
  if (op->symbol->body || (!frees && !allocates)) return;
  const char *name = allocates                 ? "cotan_malloc"
                     : op->flags & CT_DEFERRED ? "cotan_free_later"
                                               : "cotan_free";
  ct_call_runtime(&b, name, allocates ? &ct_ptr : NULL, 1, op->operands.items);
  op->symbol = op->prev->symbol;
  op->flags &= ~(unsigned)CT_DEFERRED;
  ct_erase(op->prev);
}

// A slot of fixed size is one slot, however often a loop comes by, unless it is volatile.
static void hoist_slot(ct_op *op) {
  int64_t bytes;
  bool is_fresh = op->flags & CT_VOLATILE;
  op->flags &= ~(unsigned)CT_VOLATILE;
  if (!op->align) op->align = DEFAULT_ALIGN;
  if (is_fresh || !ct_int_value(ct_operand(op, 0), &bytes)) return;
  ct_builder top = ct_builder_before(op->block->func->body->first);
  op->operands.items[0] = ct_index(&top, bytes);
  ct_move(op, top.block, top.before);
}

// Gives whether the op has been replaced, by `*result` if it has one.
static bool replace(ct_builder *b, const ct_op *op, ct_value **result) {
  ct_value **x = op->operands.items;
  switch (op->code) {
    case CT_OP_SURROGATE: *result = x[0]; return true;
    case CT_OP_SCALE: *result = scale(b, x[0], x[1]); return true;
    case CT_OP_ACCUMULATE: accumulate(b, op); return true;
    case CT_OP_MEMSET: fill(b, op); return true;
    case CT_OP_PREFETCH: return true;
    case CT_OP_TAPE_MARK:
      *result = ct_call_runtime(b, "cotan_tape_mark", &ct_ptr, 0, NULL);
      return true;
    case CT_OP_TAPE_RELEASE: ct_call_runtime(b, "cotan_tape_release", NULL, 1, x); return true;
    case CT_OP_TAPE_ALLOC:
      *result =
          ct_call_runtime(b, "cotan_tape_alloc", &ct_ptr,
                          CT_VALUES(x[0], ct_index(b, op->align ? op->align : DEFAULT_ALIGN)));
      return true;
    case CT_OP_OFFSET:
      if (op->imm < 0)
        *result = ct_element(b, x[0], ct_binary_imm(b, CT_OP_MULI, x[1], op->imm), 1);
      return op->imm < 0;
    case CT_OP_CALL: return !strcmp(op->symbol->name, "cotan_tape_prefetch");
    default: return false;
  }
}

static ct_status check_standard(const exporter *e, const ct_op *op) {
  ct_diag *diag = e->module->diag;
  const char *name = op->code == CT_OP_CALL && !op->symbol->body ? op->symbol->name : "";
  if (ct_has_prefix(name, "cotan_") && !op->symbol->declared &&
      !find_paragraph(e, name, strlen(name)))
    return ct_error(
        diag, op->loc,
        "this derivative needs '%s' from cotan's run time, which MLIR cannot be given; give "
        "all memory that it writes a shadow, or use `cotan build`",
        name);
  if (ct_ops[op->code].form == CT_FORM_TENSOR)
    return ct_error(diag, op->loc,
                    "tensors cannot be written as standard MLIR; run the pass 'bufferize' first");
  if (op->code == CT_OP_FOREIGN || ct_is_gpu_op(op) || (op->flags & (CT_CATCHES | CT_DEFERRED)) ||
      (op->code == CT_OP_ADDRESS && !op->symbol->is_variable))
    return ct_error(diag, op->loc, "standard MLIR has no op for this %s", ct_ops[op->code].text);
  return CT_OK;
}

static ct_status rewrite(exporter *e, ct_block *block) {
  for (ct_op *op = block->first, *next; op; op = next) {
    ct_builder b = ct_builder_before(op);
    ct_value *result = NULL;
    next = op->next;
    CT_EACH_BLOCK(inner, op) CT_TRY(rewrite(e, inner));
    if (op->code == CT_OP_ALLOCATE || op->code == CT_OP_FREE || op->code == CT_OP_CALL)
      redirect(op);
    if (op->code == CT_OP_ALLOCA) hoist_slot(op);
    CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(&e->replaced, ct_operand(op, i));
    if (!replace(&b, op, &result)) {
      CT_TRY(check_standard(e, op));
      continue;
    }
    if (result) ct_map_value(&e->replaced, ct_result(op), result);
    ct_erase(op);
  }
  return CT_OK;
}

static ct_status rewrite_function(exporter *e, ct_func *func) {
  if (func->body->next)
    return ct_error(e->module->diag, func->loc,
                    "'%s' is made of basic blocks; run the pass 'structure' first", func->display);
  return rewrite(e, func->body);
}

// What the run time defines is left out.
static ct_status write_symbols(exporter *e, FILE *out) {
  CT_EACH(i, e->module->symbols) {
    ct_symbol *symbol = e->module->symbols.items[i];
    bool is_runtime = find_paragraph(e, symbol->name, strlen(symbol->name)) ||
                      !strcmp(symbol->name, "cotan_tape_prefetch");
    if (is_runtime && (symbol->body || symbol->is_variable))
      return ct_error(e->module->diag, symbol->loc, "the run time needs the name '%s'; rename this",
                      symbol->name);
    if (is_runtime) e->module->symbols.items[i] = NULL;
    if (is_runtime || !ct_needs_adapter(symbol)) continue;
    const char *name = symbol->name;
    symbol->name = ct_format(e->arena, "%s.parts", name);
    while (ct_lookup(e->module, symbol->name))
      symbol->name = ct_format(e->arena, "%s_", symbol->name);
    CT_TRY(ct_write_adapter(out, symbol, name));
    symbol->is_public = false;
    if (!symbol->body) e->module->symbols.items[i] = NULL;
  }
  CT_EACH(i, e->module->symbols) {
    if (e->module->symbols.items[i]) ct_print_standard(out, e->module->symbols.items[i]);
  }
  return CT_OK;
}

ct_status ct_export_mlir(ct_module *module, FILE *out) {
  exporter e = {.module = module, .arena = module->arena, .replaced.arena = module->arena};
  CT_TRY(ct_verify_resolved(module));
  read_runtime(&e);
  CT_EACH(i, module->symbols) {
    if (module->symbols.items[i]->body) CT_TRY(rewrite_function(&e, module->symbols.items[i]));
  }
  char *text = NULL;
  size_t length = 0;
  FILE *draft = open_memstream(&text, &length);
  ct_status status = draft ? write_symbols(&e, draft) : CT_OK;
  if (!draft || fclose(draft)) status = ct_error(module->diag, NULL, "out of memory");
  if (status == CT_OK) {
    need(&e, text, text + length);
    (void)fputs(text, out);
  }
  free(text);
  CT_EACH(i, e.runtime) {
    paragraph p = e.runtime.items[i];
    if (p.is_needed) (void)fprintf(out, "%.*s\n", (int)(p.end - p.start), p.start);
  }
  return status;
}
