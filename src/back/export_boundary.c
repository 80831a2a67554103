// export_boundary.c: between the types that a function was declared with and the parts that the IR
// has for them. These adapters use ops that the IR lacks, so they are written as text.
#include <inttypes.h>
#include <string.h>

#include "back/export.h"
#include "ir/print.h"
#include "ir/view.h"

typedef CT_VEC(const char *) name_vec;

typedef struct {
  FILE *out;
  ct_arena *arena;
  ct_module *module;
  unsigned count;
} writer;

// Writes an op with one result, and gives the name of that.
__attribute__((format(printf, 2, 3))) static const char *op(writer *w, const char *format, ...) {
  const char *name = ct_format(w->arena, "%%%u", w->count++);
  va_list args;
  va_start(args, format);
  (void)fprintf(w->out, "  %s = %s\n", name, ct_vformat(w->arena, format, args));
  va_end(args);
  return name;
}

static const char *spelled(const writer *w, const ct_text_type *type) {
  return ct_spelled(w->arena, type);
}
static const char *number(writer *w, int64_t n) {
  return op(w, "arith.constant %" PRId64 " : i64", n);
}

static const char *joined(const writer *w, name_vec names) {
  CT_VEC(char) text = {0};
  CT_EACH(i, names) {
    for (const char *c = i ? ", " : ""; *c; c++) CT_PUSH(w->arena, &text, *c);
    for (const char *c = names.items[i]; *c; c++) CT_PUSH(w->arena, &text, *c);
  }
  return ct_copy_text(w->arena, text.items, text.len);
}

static const char *converted(writer *w, const char *value, const char *from, const char *to) {
  if (!strcmp(from, to)) return value;
  bool is_index = !strcmp(from, "index") || !strcmp(to, "index");
  return op(w, "%s %s : %s to %s",
            is_index ? "arith.index_cast" : "builtin.unrealized_conversion_cast", value, from, to);
}

static const ct_text_type *buffer_type(const writer *w, const ct_text_type *tensor) {
  return ct_shaped_type(w->module, CT_TEXT_MEMREF, tensor->element, tensor->rank, tensor->dims);
}

static const char *descriptor_type(const writer *w, unsigned rank) {
  if (!rank) return "!llvm.struct<(ptr, ptr, i64)>";
  return ct_format(w->arena, "!llvm.struct<(ptr, ptr, i64, array<%u x i64>, array<%u x i64>)>",
                   rank, rank);
}

// A tensor has only the first part of its memref, and the sizes.
static void split_memref(writer *w, const char *value, const ct_text_type *type, bool is_tensor,
                         name_vec *parts) {
  const char *layout = descriptor_type(w, type->rank),
             *fields = converted(w, value, spelled(w, type), layout);
  const char *buffer = op(w, "llvm.extractvalue %s[1] : %s", fields, layout);
  const char *offset = op(w, "llvm.extractvalue %s[2] : %s", fields, layout);
  CT_PUSH(w->arena, parts,
          op(w, "llvm.getelementptr %s[%s] : (!llvm.ptr, i64) -> !llvm.ptr, %s", buffer, offset,
             ct_scalar_in(type)->text));
  if (type->offset == CT_UNTOLD) CT_PUSH(w->arena, parts, offset);
  for (unsigned i = 0; i < type->rank; i++)
    if (type->dims[i] == CT_DYNAMIC)
      CT_PUSH(w->arena, parts, op(w, "llvm.extractvalue %s[3, %u] : %s", fields, i, layout));
  for (unsigned i = 0; !is_tensor && i < type->rank; i++)
    if (type->strides[i] == CT_UNTOLD)
      CT_PUSH(w->arena, parts, op(w, "llvm.extractvalue %s[4, %u] : %s", fields, i, layout));
}

static void split(writer *w, const char *value, const ct_text_type *type, name_vec *parts) {
  if (type->kind == CT_TEXT_SCALAR)
    CT_PUSH(w->arena, parts, converted(w, value, type->name, type->plain->text));
  if (type->kind == CT_TEXT_MEMREF) split_memref(w, value, type, false, parts);
  if (type->kind == CT_TEXT_TENSOR) {
    const ct_text_type *buffer = buffer_type(w, type);
    split_memref(w,
                 op(w, "bufferization.to_buffer %s read_only : %s to %s", value, spelled(w, type),
                    spelled(w, buffer)),
                 buffer, true, parts);
  }
  for (size_t lane = 0; type->kind == CT_TEXT_VECTOR && lane < type->count; lane++) {
    const char *position = "";
    for (size_t i = type->rank, rest = lane; i-- > 0; rest /= (size_t)type->dims[i])
      position = ct_format(w->arena, "%zu%s%s", rest % (size_t)type->dims[i], *position ? ", " : "",
                           position);
    split(w,
          op(w, "vector.extract %s[%s] : %s from %s", value, position, type->element->name,
             spelled(w, type)),
          type->element, parts);
  }
}

static const char *join_memref(writer *w, const ct_text_type *type, const char ***parts) {
  const char *layout = descriptor_type(w, type->rank), *pointer = *(*parts)++;
  const char *offset = type->offset == CT_UNTOLD ? *(*parts)++ : number(w, type->offset);
  const char *back = op(w, "arith.subi %s, %s : i64", number(w, 0), offset);
  const char *buffer = op(w, "llvm.getelementptr %s[%s] : (!llvm.ptr, i64) -> !llvm.ptr, %s",
                          pointer, back, ct_scalar_in(type)->text);
  const char *fields = op(w, "llvm.mlir.poison : %s", layout);
  for (int i = 0; i < 3; i++)
    fields = op(w, "llvm.insertvalue %s, %s[%d] : %s", i < 2 ? buffer : offset, fields, i, layout);
  for (unsigned i = 0; i < 2 * type->rank; i++) {
    bool is_size = i < type->rank;
    int64_t told = is_size ? type->dims[i] : type->strides[i - type->rank];
    const char *value = told == (is_size ? CT_DYNAMIC : CT_UNTOLD) ? *(*parts)++ : number(w, told);
    fields = op(w, "llvm.insertvalue %s, %s[%d, %u] : %s", value, fields, is_size ? 3 : 4,
                i % type->rank, layout);
  }
  return converted(w, fields, layout, spelled(w, type));
}

// The elements are copied, since they may be on the tape.
static const char *join_tensor(writer *w, const ct_text_type *type, const char ***parts) {
  const ct_text_type *buffer = buffer_type(w, type);
  const char *pointer = *(*parts)++, *bytes = number(w, (int64_t)type->size);
  name_vec sizes = {0}, fresh = {0};
  for (unsigned i = 0; i < type->rank; i++) {
    if (type->dims[i] != CT_DYNAMIC) continue;
    bytes = op(w, "arith.muli %s, %s : i64", bytes, **parts);
    CT_PUSH(w->arena, &sizes, converted(w, *(*parts)++, "i64", "index"));
  }
  const char *memory = op(w, "memref.alloc(%s) : %s", joined(w, sizes), spelled(w, buffer));
  split_memref(w, memory, buffer, true, &fresh);
  (void)fprintf(w->out,
                "  \"llvm.intr.memcpy\"(%s, %s, %s) <{isVolatile = false}> : (!llvm.ptr, "
                "!llvm.ptr, i64) -> ()\n",
                fresh.items[0], pointer, bytes);
  return op(w, "bufferization.to_tensor %s restrict writable : %s to %s", memory,
            spelled(w, buffer), spelled(w, type));
}

static const char *join(writer *w, const ct_text_type *type, const char ***parts) {
  if (type->kind == CT_TEXT_SCALAR) return converted(w, *(*parts)++, type->plain->text, type->name);
  if (type->kind == CT_TEXT_MEMREF) return join_memref(w, type, parts);
  if (type->kind == CT_TEXT_TENSOR) return join_tensor(w, type, parts);
  name_vec lanes = {0};
  while (lanes.len < type->count) CT_PUSH(w->arena, &lanes, join(w, type->element, parts));
  return op(w, "vector.from_elements %s : %s", joined(w, lanes), spelled(w, type));
}

static name_vec translate(writer *w, name_vec values, const ct_text_type_vec *types, bool splits) {
  name_vec result = {0};
  CT_RESERVE(w->arena, &values, 1);  // so that even an empty list has an address
  const char **parts = values.items;
  CT_EACH(i, *types) {
    if (splits) split(w, values.items[i], types->items[i], &result);
    else CT_PUSH(w->arena, &result, join(w, types->items[i], &parts));
  }
  return result;
}

// One of the two functions that an adapter joins.
typedef struct {
  const char *name;
  name_vec params, results;
} side;

static name_vec declared_names(const writer *w, const ct_text_type_vec *types) {
  name_vec names = {0};
  CT_EACH(i, *types) CT_PUSH(w->arena, &names, spelled(w, types->items[i]));
  return names;
}

static name_vec part_names(const writer *w, const ct_type_vec *types) {
  name_vec names = {0};
  CT_EACH(i, *types) CT_PUSH(w->arena, &names, types->items[i]->text);
  return names;
}

static name_vec write_call(writer *w, const side *callee, name_vec args) {
  name_vec results = {0};
  CT_EACH(i, callee->results) CT_PUSH(w->arena, &results, ct_format(w->arena, "%%%u", w->count++));
  (void)fprintf(w->out, "  %s%scall ", joined(w, results), results.len ? " = " : "");
  ct_print_name(w->out, callee->name);
  (void)fprintf(w->out, "(%s) : (%s) -> (%s)\n", joined(w, args), joined(w, callee->params),
                joined(w, callee->results));
  return results;
}

// Gives the names of the parameters, which it has if a body follows.
static name_vec write_heading(writer *w, const side *s, bool is_public, bool has_body,
                              bool has_c_interface) {
  name_vec args = {0}, params = {0};
  CT_EACH(i, s->params) {
    CT_PUSH(w->arena, &args, ct_format(w->arena, "%%arg%zu", i));
    CT_PUSH(w->arena, &params,
            has_body ? ct_format(w->arena, "%s: %s", args.items[i], s->params.items[i])
                     : s->params.items[i]);
  }
  (void)fputs(is_public ? "func.func " : "func.func private ", w->out);
  ct_print_name(w->out, s->name);
  (void)fprintf(w->out, "(%s) -> (%s)%s%s\n", joined(w, params), joined(w, s->results),
                has_c_interface ? " attributes {llvm.emit_c_interface}" : "", has_body ? " {" : "");
  return args;
}

// Tensors live on the tape, and whoever calls a public function releases it.
static bool releases_tape(const ct_func *func) {
  const ct_text_type_vec *results = &func->declared->type->results;
  CT_EACH(i, *results) {
    if (results->items[i]->kind == CT_TEXT_MEMREF || results->items[i]->plain == &ct_ptr)
      return false;
  }
  return func->body && func->module->tensor_types.len;
}

static bool are_own(const ct_text_type_vec *types) {
  CT_EACH(i, *types) {
    const ct_text_type *type = types->items[i];
    if (type->kind != CT_TEXT_SCALAR || strcmp(type->name, type->plain->text) != 0) return false;
  }
  return true;
}

bool ct_needs_adapter(const ct_func *func) {
  if (func->is_variable || !func->declared || (func->body && !func->is_public)) return false;
  return !are_own(&func->declared->type->parts) || !are_own(&func->declared->type->results) ||
         func->declared->has_c_interface || releases_tape(func);
}

static ct_status check_types(const ct_func *func, const char *name, const ct_text_type_vec *types,
                             size_t parts) {
  CT_EACH(i, *types) {
    const ct_text_type *type = types->items[i];
    parts -= ct_part_count(type);
    for (unsigned k = 0; type->kind == CT_TEXT_TENSOR && k < type->rank; k++)
      parts -= type->dims[k] == CT_DYNAMIC;
    if (type->element && type->element->element)
      return ct_error(
          func->module->diag, func->loc,
          "'%s' passes a memref of vectors, which MLIR lays out differently; pass one of scalars",
          name);
  }
  if (!parts) return CT_OK;
  return ct_error(func->module->diag, func->loc,
                  "'%s' still has tensors; run the pass 'bufferize' first", name);
}

ct_status ct_write_adapter(FILE *out, const ct_func *func, const char *name) {
  const ct_text_type *type = func->declared->type;
  CT_TRY(check_types(func, name, &type->parts, func->params.len));
  CT_TRY(check_types(func, name, &type->results, func->results.len));
  writer w = {out, func->module->scratch, func->module, 0};
  side outer = {name, declared_names(&w, &type->parts), declared_names(&w, &type->results)};
  side inner = {func->name, part_names(&w, &func->params), part_names(&w, &func->results)};
  bool is_entry = func->body != NULL;
  name_vec args = write_heading(&w, &outer, is_entry, is_entry, func->declared->has_c_interface);
  if (!is_entry) args = write_heading(&w, &inner, false, true, false);
  const char *mark =
      releases_tape(func) ? op(&w, "call @cotan_tape_mark() : () -> !llvm.ptr") : NULL;
  name_vec results =
      write_call(&w, is_entry ? &inner : &outer, translate(&w, args, &type->parts, is_entry));
  results = translate(&w, results, &type->results, !is_entry);
  if (mark) (void)fprintf(out, "  call @cotan_tape_release(%s) : (!llvm.ptr) -> ()\n", mark);
  (void)fprintf(out, "  return %s%s%s\n}\n\n", joined(&w, results), results.len ? " : " : "",
                joined(&w, is_entry ? outer.results : inner.results));
  return CT_OK;
}
