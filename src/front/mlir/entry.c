// entry.c: the ports of an MLIR function, and a wrapper that gives it tensors for its memrefs and
// vectors. Sizes that the function itself requires to agree become one symbol of the library, whose
// checks can then name the inputs at fault.
#include <ctype.h>
#include <string.h>

#include "base/suggest.h"
#include "front/mlir/mlir.h"
#include "ir/view.h"

enum { DEEPEST_CALL = 16, MOST_CALLS = 256 };  // that are searched for sizes which must agree

ct_func *ct_find_entry(const ct_module *module, const char *name) {
  ct_func *only = NULL;
  size_t count = 0;
  CT_EACH(i, module->symbols) {
    ct_func *func = module->symbols.items[i];
    if (!func->is_variable && !strcmp(func->name, name ? name : "main")) return func;
    if (func->is_public && func->body && !count++) only = func;
  }
  return count == 1 && !name ? only : NULL;
}

const char *ct_suggest_entry(const ct_module *module, const char *name) {
  ct_guess guess = {.word = name};
  CT_EACH(i, module->symbols) {
    if (module->symbols.items[i]->body) ct_consider(&guess, module->symbols.items[i]->name);
  }
  const ct_func *usual = ct_find_entry(module, NULL);
  if (!guess.nearest && usual) guess.nearest = usual->name;
  return ct_suggestion(module->diag->arena, &guess, "");
}

// A dynamic size of an input. Those that agree lead to one of them.
typedef struct size_class {
  struct size_class *same;
  int64_t fixed;
  ct_size_symbol *symbol;
} size_class;

typedef struct {
  ct_arena *arena;
  const ct_func *func;
  size_class **axes;    // by input
  size_class **of_arg;  // by parameter of the IR: the axes of a tensor, or the size that it is
} size_finder;

static size_class *root_of(size_class *c) {
  while (c && c->same) c = c->same->same ? c->same = c->same->same : c->same;
  return c;
}

static size_class *class_of(const size_finder *f, const ct_value *size) {
  const ct_value *source = ct_is(size, CT_OP_DIM) ? ct_operand(size->op, 0) : size;
  size_class *found = source->owner == f->func->body ? f->of_arg[source->index] : NULL;
  return root_of(found && source != size ? found + size->op->imm : found);
}

static void find_classes(size_finder *f) {
  const ct_text_type_vec *types = &f->func->declared->type->parts;
  f->axes = CT_NEW_ARRAY(f->arena, size_class *, types->len);
  f->of_arg = CT_NEW_ARRAY(f->arena, size_class *, f->func->params.len);
  for (size_t i = 0, first = 0; i < types->len; first += ct_part_count(types->items[i++])) {
    const ct_text_type *type = types->items[i];
    f->axes[i] = CT_NEW_ARRAY(f->arena, size_class, type->rank);
    if (type->kind == CT_TEXT_TENSOR) f->of_arg[first] = f->axes[i];
    size_t next = first + 1 + (type->offset == CT_UNTOLD);
    for (unsigned axis = 0; axis < type->rank; axis++) {
      f->axes[i][axis].fixed = CT_DYNAMIC;
      if (type->kind == CT_TEXT_MEMREF && type->dims[axis] == CT_DYNAMIC)
        f->of_arg[next++] = &f->axes[i][axis];
    }
  }
}

// For `if (a != b) fail`.
static void note_agreement(const size_finder *f, const ct_op *op) {
  const ct_value *test =
      op->code == CT_OP_IF && ct_is_dead_end(op->regions[0]) ? ct_operand(op, 0) : NULL;
  if (!test || !ct_is(test, CT_OP_CMPI) || test->op->imm != CT_NE) return;
  size_class *a = class_of(f, ct_operand(test->op, 0)), *b = class_of(f, ct_operand(test->op, 1));
  int64_t number;
  if (a && b && a != b) {
    b->same = a;
    if (a->fixed == CT_DYNAMIC) a->fixed = b->fixed;
  } else if (!a != !b && ct_int_value(ct_operand(test->op, a != NULL), &number) && number >= 0) {
    (a ? a : b)->fixed = number;
  }
}

// What a function calls in any case speaks for it. A size that is no input's counts as unknown.
static void find_agreements(const size_finder *f, unsigned depth, size_t *calls_left) {
  CT_EACH_OP(op, f->func->body) {
    note_agreement(f, op);
    if (op->code != CT_OP_CALL || !op->symbol->body || depth == DEEPEST_CALL || !*calls_left)
      continue;
    --*calls_left;
    size_finder callee = {.arena = f->arena, .func = op->symbol};
    callee.of_arg = CT_NEW_ARRAY(f->arena, size_class *, op->operands.len);
    CT_EACH(i, op->operands) {
      const ct_value *v = ct_operand(op, i);
      if (!ct_is_tensor(v)) callee.of_arg[i] = class_of(f, v);
      else if (v->owner == f->func->body) callee.of_arg[i] = f->of_arg[v->index];
    }
    find_agreements(&callee, depth + 1, calls_left);
  }
}

static const char *input_name(ct_arena *arena, const ct_func *func, size_t i) {
  const char *name = func->declared->names[i];
  bool is_numbered = isdigit((unsigned char)name[strncmp(name, "arg", 3) ? 0 : 3]);
  return is_numbered ? ct_format(arena, "arg%zu", i) : name;
}

static ct_port port_for(const char *name, const ct_text_type *type) {
  const char *scalar = (type->element ? type->element : type)->name;
  return (ct_port){.name = name, .is_unsigned = scalar && *scalar == 'u'};
}

static void describe_inputs(const ct_func *func, ct_entry *out) {
  ct_arena *arena = func->module->arena;
  const ct_text_type_vec *types = &func->declared->type->parts;
  size_finder f = {.arena = func->module->scratch, .func = func};
  find_classes(&f);
  find_agreements(&f, 0, &(size_t){MOST_CALLS});
  CT_EACH(i, *types) {
    ct_port port = port_for(input_name(arena, func, i), types->items[i]);
    for (unsigned axis = 0; axis < types->items[i]->rank; axis++) {
      size_class *c = root_of(&f.axes[i][axis]);
      if (types->items[i]->dims[axis] != CT_DYNAMIC) continue;
      if (!c->symbol) {
        c->symbol = CT_NEW(arena, ct_size_symbol);
        c->symbol->name = ct_format(arena, "%s_size%u", port.name, axis);
        c->symbol->least = c->fixed == CT_DYNAMIC ? 0 : c->fixed;
        c->symbol->most = c->fixed == CT_DYNAMIC ? INT64_MAX : c->fixed;
      }
      port.sizes[axis] = (ct_size_rule){c->symbol, 1, 0};
    }
    CT_PUSH(arena, &out->inputs, port);
  }
}

static const ct_type *value_type(ct_module *module, const ct_text_type *type) {
  return type->plain ? type->plain
                     : ct_tensor_type(module, ct_scalar_in(type), type->rank, type->dims);
}

// The function works on the caller's own elements where it only reads them in row-major order.
static ct_view view_for(ct_builder *b, ct_value *tensor, const ct_text_type *type,
                        bool is_written) {
  ct_shape shape = ct_shape_of(b, tensor);
  if (!is_written && ct_has_dense_layout(type))
    return ct_dense_view(b, type->element, ct_elements_of(b, tensor), &shape);
  ct_view view = ct_new_view(b, type, &shape, ct_reserve_tape);
  if (ct_has_dense_layout(type)) ct_write_tensor(b, tensor, view.pointer);
  else ct_write_view(b, &view, tensor);
  return view;
}

// The heap memory that the function makes only to return it.
static const ct_op *own_allocation(const ct_func *func, size_t result) {
  const ct_op *end = func->body->last;
  if (end->code != CT_OP_RETURN || !ct_is(ct_operand(end, result), CT_OP_ALLOCATE)) return NULL;
  for (size_t i = 0; i < result; i++)
    if (ct_operand(end, i) == ct_operand(end, result)) return NULL;
  return ct_operand(end, result)->op;
}

static void free_results(ct_builder *b, const ct_op *call) {
  ct_module *module = ct_module_of(call);
  CT_EACH(i, call->results) {
    const ct_op *allocation = own_allocation(call->symbol, i);
    if (!allocation || strcmp(allocation->symbol->name, "malloc") != 0) continue;
    ct_func *release = ct_lookup(module, "free");
    if (!release) {
      release = ct_add_symbol(module, "free");
      CT_PUSH(module->arena, &release->params, &ct_ptr);
    }
    if (!release->body)
      ct_build(b, CT_OP_FREE, CT_VALUES(call->results.items[i]))->symbol = release;
  }
}

static ct_value *result_for(ct_builder *b, const ct_text_type *type, ct_value **parts) {
  if (type->plain) return parts[0];
  if (type->kind == CT_TEXT_VECTOR)
    return ct_tensor_of_scalars(b, value_type(b->block->func->module, type), parts);
  ct_view view = ct_unpack_view(b, type, parts);
  return ct_cast_tensor(b, ct_tensor_of_view(b, &view), value_type(b->block->func->module, type));
}

static void add_replacements(ct_builder *b, const ct_func *func, const ct_view *written,
                             ct_value_vec *results, ct_entry *out) {
  ct_module *module = func->module;
  CT_EACH(i, out->inputs) {
    const ct_view *view = &written[i];
    if (!view->pointer) continue;
    ct_value *tensor = ct_has_dense_layout(func->declared->type->parts.items[i])
                           ? ct_tensor_at(b, view->pointer, view->element->plain, &view->shape)
                           : ct_tensor_of_view(b, view);
    CT_PUSH(module->scratch, results, tensor);
    ct_port port = out->inputs.items[i];
    port.name = ct_format(module->arena, "%s_out", port.name);
    port.replaces = i + 1;
    CT_PUSH(module->arena, &out->outputs, port);
  }
}

static ct_func *wrap(ct_func *func, ct_entry *out) {
  ct_module *module = func->module;
  const ct_text_type *type = func->declared->type;
  const bool *is_written = ct_written_parameters(module->scratch, func);
  ct_func *wrapper = ct_add_symbol(module, ct_format(module->scratch, "%s.tensors", func->name));
  wrapper->display = func->display;
  wrapper->loc = func->loc;
  wrapper->is_public = func->is_public;
  CT_EACH(i, type->parts)
    CT_PUSH(module->arena, &wrapper->params, value_type(module, type->parts.items[i]));
  ct_builder b = {.block = ct_add_body(wrapper), .loc = func->loc};
  ct_value **parts = CT_NEW_ARRAY(module->scratch, ct_value *, func->params.len);
  ct_view *written = CT_NEW_ARRAY(module->scratch, ct_view, type->parts.len);
  for (size_t i = 0, first = 0; i < type->parts.len;
       first += ct_part_count(type->parts.items[i++])) {
    const ct_text_type *own = type->parts.items[i];
    parts[first] = b.block->args.items[i];
    if (own->kind == CT_TEXT_VECTOR) ct_scalars_of_tensor(&b, parts[first], parts + first);
    if (own->kind != CT_TEXT_MEMREF) continue;
    ct_view view = view_for(&b, parts[first], own, is_written[first]);
    ct_pack_view(&view, own, parts + first);
    if (is_written[first]) written[i] = view;
  }
  ct_op *call = ct_call(&b, func, func->params.len, parts);
  ct_value_vec results = {0};
  for (size_t i = 0, first = 0; i < type->results.len;
       first += ct_part_count(type->results.items[i++]))
    CT_PUSH(module->scratch, &results,
            result_for(&b, type->results.items[i], call->results.items + first));
  free_results(&b, call);
  add_replacements(&b, func, written, &results, out);
  CT_EACH(i, results) CT_PUSH(module->arena, &wrapper->results, results.items[i]->type);
  ct_build(&b, CT_OP_RETURN, results.len, results.items);
  return wrapper;
}

static ct_status check_types(const ct_func *func, const ct_text_type_vec *types,
                             bool *needs_wrapper) {
  CT_EACH(i, *types) {
    const ct_text_type *type = types->items[i];
    *needs_wrapper |= !type->plain;
    if (type->is_function || ct_scalar_in(type) == &ct_ptr ||
        (type->element && type->element->element))
      return ct_error(
          func->module->diag, func->loc,
          "'%s' takes or gives %s; an entry needs scalars, and tensors, memrefs or vectors of them",
          func->display, ct_spelled(func->module->scratch, type));
  }
  return CT_OK;
}

ct_status ct_mlir_entry(ct_module *module, const char *name, ct_entry *out) {
  ct_func *func = ct_find_entry(module, name);
  if (!func && name)
    return ct_error(module->diag, NULL, "there is no function '%s'%s", name,
                    ct_suggest_entry(module, name));
  if (!func && !module->symbols.len)
    return ct_error(module->diag, NULL, "the input defines no function");
  if (!func)
    return ct_error(module->diag, NULL,
                    "there is no 'main', and not just one public function; name one with --entry");
  if (!func->body || !func->declared)
    return ct_error(module->diag, func->loc, "'%s' has no body", func->display);
  const ct_text_type *type = func->declared->type;
  bool needs_wrapper = false;
  CT_TRY(check_types(func, &type->parts, &needs_wrapper));
  CT_TRY(check_types(func, &type->results, &needs_wrapper));
  *out = (ct_entry){.func = func};
  describe_inputs(func, out);
  CT_EACH(i, type->results)
    CT_PUSH(module->arena, &out->outputs,
            port_for(ct_format(module->arena, "result%zu", i), type->results.items[i]));
  if (needs_wrapper) out->func = wrap(func, out);
  ct_arena_reset(module->scratch);
  return CT_OK;
}
