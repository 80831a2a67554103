// gpu_modules.c: modules of kernels. Their symbols join those of the file, as `module.name`, and a
// gpu.func becomes a func.func before anything is declared. What can be known only once all
// launches have been read is settled at the end.
#include <string.h>

#include "ir/parse/dialects/gpu.h"

void ct_read_gpu_module(ct_reader *r, ct_text_op *op) {
  ct_read_format(r, op, "@sym_name");
  while (ct_sees(r, "<") || ct_sees(r, "[")) ct_skip_brackets(r, NULL);
  ct_read_format(r, op, "(? attributes {} ?) ^");
}

static size_t read_arguments(ct_reader *r, ct_text_block *entry, ct_attribute *facts) {
  size_t count = 0;
  for (ct_expect(r, "("); ct_has_item(r, count, ")"); count++) {
    ct_attribute *own = ct_new_attribute(r, CT_ATTRIBUTE_LIST);
    CT_PUSH(r->arena, &entry->args, ct_read_name(r, '%'));
    ct_expect(r, ":");
    CT_PUSH(r->module->arena, &entry->arg_types, ct_read_type(r));
    ct_read_dictionary(r, &own->items);
    ct_skip_location(r);
    if (facts) CT_PUSH(r->arena, &facts->items, own);
  }
  return count;
}

void ct_read_attributions(ct_reader *r, ct_text_op *op, ct_text_block *entry) {
  size_t count = ct_accept(r, "workgroup") ? read_arguments(r, entry, NULL) : 0;
  ct_add_attribute(r, op, "workgroup_attributions", ct_new_integer(r, (int64_t)count));
  if (ct_accept(r, "private")) read_arguments(r, entry, NULL);
}

void ct_read_gpu_function(ct_reader *r, ct_text_op *op) {
  ct_text_block *entry = CT_NEW(r->arena, ct_text_block);
  ct_text_type *type = ct_new_function_type(r);
  ct_read_format(r, op, "@sym_name");
  read_arguments(r, entry, ct_add_new(r, op, "arg_attrs", CT_ATTRIBUTE_LIST));
  type->parts = entry->arg_types;
  if (ct_accept(r, "->")) ct_read_result_types(r, &type->results);
  ct_add_new(r, op, "function_type", CT_ATTRIBUTE_TYPE)->type = type;
  ct_read_attributions(r, op, entry);
  ct_read_keyword(r, op, "kernel", "gpu.kernel");
  ct_read_format(r, op, "(? attributes {} ?)");
  ct_read_region(r, op, entry);
}

void ct_allocate_attributions(ct_reader *r, const ct_text_op *op, size_t first) {
  const ct_attribute *count = ct_find_attribute(&op->attributes, "workgroup_attributions");
  size_t shared = count ? (size_t)ct_integer_in(r, count, 0, INT32_MAX) : 0;
  if (op->regions.len != 1 || !op->regions.items[0].len)
    ct_complain(r, op->loc, "%s needs a body", op->name);
  ct_text_block *entry = op->regions.items[0].items[0];
  ct_text_op_vec ops = {0};
  for (size_t i = first; i < entry->args.len && i < entry->arg_types.len; i++) {
    ct_name name = entry->args.items[i];
    ct_text_op *allocation = ct_new_text_op(r, name.loc, "memref.alloca");
    ct_text_type *type = CT_NEW(r->module->arena, ct_text_type);
    *type = *entry->arg_types.items[i];
    type->is_shared = i - first < shared;
    name.number = 1;
    CT_PUSH(r->arena, &allocation->results, name);
    CT_PUSH(r->arena, &allocation->result_types, type);
    CT_PUSH(r->arena, &ops, allocation);
  }
  if (!ops.len) return;
  CT_EACH(i, entry->ops) CT_PUSH(r->arena, &ops, entry->ops.items[i]);
  entry->ops = ops;
  entry->args.len = entry->arg_types.len = first;
}

static const char *name_of(ct_reader *r, const ct_text_op *op) {
  const ct_attribute *name = ct_find_attribute(&op->attributes, "sym_name");
  if (!name || !*name->text) ct_complain(r, op->loc, "%s needs a name", op->name);
  return name->text;
}

// `names` maps the atoms of the module's own names to their new ones.
static void rename_symbols(ct_reader *r, ct_text_op *op, const ct_map *names) {
  CT_EACH(i, op->attributes) {
    ct_attribute *a = op->attributes.items[i];
    if (a->kind != CT_ATTRIBUTE_SYMBOL && strcmp(a->key, "sym_name") != 0) continue;
    const char *fresh = ct_map_get(names, (uintptr_t)ct_intern(r, a->text));
    if (fresh) a->text = fresh;
  }
  CT_EACH(i, op->regions) {
    CT_EACH(k, op->regions.items[i]) {
      const ct_text_op_vec *ops = &op->regions.items[i].items[k]->ops;
      CT_EACH(n, *ops) rename_symbols(r, ops->items[n], names);
    }
  }
}

static void make_device_function(ct_reader *r, ct_text_op *op) {
  const ct_attribute *type = ct_find_attribute(&op->attributes, "function_type");
  if (!strcmp(op->name, "gpu.func") && type && type->kind == CT_ATTRIBUTE_TYPE)
    ct_allocate_attributions(r, op, type->type->parts.len);
  op->name = "func.func";
  CT_EACH(i, op->attributes) {
    ct_attribute *a = op->attributes.items[i];
    if (!strcmp(a->key, "gpu.kernel")) a->key = "cotan.kernel";
    if (!strcmp(a->key, "known_block_size") || !strcmp(a->key, "gpu.known_block_size"))
      a->key = "cotan.block";
    if (!strcmp(a->key, "sym_visibility")) a->text = "private";
  }
  ct_add_new(r, op, "sym_visibility", CT_ATTRIBUTE_STRING)->text = "private";
  ct_add_new(r, op, "gpu.device", CT_ATTRIBUTE_UNIT);
}

static void add_members(ct_reader *r, const ct_text_op *module, ct_text_op_vec *ops) {
  const ct_text_region *body = module->regions.items;
  if (module->regions.len != 1 || body->len > 1)
    ct_complain(r, module->loc, "a module has one block");
  ct_text_op_vec members = body->len ? body->items[0]->ops : (ct_text_op_vec){0};
  ct_map names = {0};
  CT_EACH(i, members) {
    const char *name = name_of(r, members.items[i]);
    bool is_external =
        !members.items[i]->regions.len && !strcmp(members.items[i]->name, "func.func");
    if (!is_external)
      ct_map_put(r->arena, &names, (uintptr_t)ct_intern(r, name),
                 ct_format(r->arena, "%s.%s", name_of(r, module), name));
  }
  CT_EACH(i, members) {
    ct_text_op *op = members.items[i];
    rename_symbols(r, op, &names);
    if (!strcmp(op->name, "gpu.func") || !strcmp(op->name, "func.func"))
      make_device_function(r, op);
    CT_PUSH(r->arena, ops, op);
  }
}

ct_text_op_vec ct_open_gpu_modules(ct_reader *r, ct_text_op_vec ops) {
  ct_text_op_vec flat = {0};
  CT_EACH(i, ops) {
    if (!strcmp(ops.items[i]->name, "gpu.module")) add_members(r, ops.items[i], &flat);
    else CT_PUSH(r->arena, &flat, ops.items[i]);
  }
  return flat;
}

// A kernel whose launches all give the same constant sizes has those as its own.
static void settle_block(const ct_importer *im, ct_func *kernel) {
  int64_t sizes[3] = {0}, size;
  CT_EACH(i, im->launches) {
    for (size_t axis = 0; im->launches.items[i].op->symbol == kernel && axis < 3; axis++) {
      if (!ct_int_value(ct_operand(im->launches.items[i].op, CT_AT_BLOCK + axis), &size) ||
          size < 1 || size > CT_MAX_THREADS || (sizes[axis] && size != sizes[axis]))
        return;
      sizes[axis] = size;
    }
  }
  for (size_t axis = 0; axis < 3; axis++) kernel->gpu.block[axis] = (unsigned)sizes[axis];
}

static void settle_dynamic_memory(const ct_importer *im, ct_launch_note launch) {
  ct_op *size = ct_map_get(&im->shared_buffers, (uintptr_t)launch.op->symbol);
  int64_t bytes = 0;
  if (!size || !launch.shared_bytes) return;
  if (!ct_int_value(launch.shared_bytes, &bytes) || bytes < 0)
    ct_complain(im->r, *launch.op->loc, "the size of dynamic shared memory must be a constant");
  if (size->bits && size->bits != (ct_bits)bytes)
    ct_complain(im->r, *launch.op->loc, "all launches of a kernel need one size of shared memory");
  size->bits = (ct_bits)bytes;
  size->next->imm = bytes;
}

// Such an update was read as a plain one, since its function might have been the host's.
static void expect_no_host_atomics(ct_importer *im, ct_map *seen, const ct_func *func) {
  const ct_text_op *atomic = ct_map_get(&im->host_atomics, (uintptr_t)func);
  if (atomic)
    ct_complain(im->r, atomic->loc, "a kernel reaches this %s; move @%s into a gpu.module",
                atomic->name, func->display);
  if (ct_map_get(seen, (uintptr_t)func)) return;
  ct_map_put(im->r->arena, seen, (uintptr_t)func, seen);
  ct_descend(im->r);
  for (const ct_block *block = func->body; block; block = block->next) {
    for (const ct_op *op = block->first; op; op = ct_walk_next(block, op))
      if (op->code == CT_OP_CALL && op->symbol) expect_no_host_atomics(im, seen, op->symbol);
  }
  im->r->depth--;
}

// Marks the callers of functions with such updates likewise, and gives whether any was new.
static bool spread_host_atomics(ct_importer *im, ct_func *func) {
  bool had_one = ct_map_get(&im->host_atomics, (uintptr_t)func);
  for (const ct_block *block = func->body; block; block = block->next) {
    for (ct_op *op = block->first; op; op = ct_walk_next(block, op)) {
      bool is_call = op->code == CT_OP_CALL && op->symbol;
      const ct_text_op *atomic =
          is_call ? ct_map_get(&im->host_atomics, (uintptr_t)op->symbol) : NULL;
      if (atomic) ct_note_host_atomic(im, op->block, atomic);
    }
  }
  return !had_one && ct_map_get(&im->host_atomics, (uintptr_t)func);
}

void ct_note_host_atomic(ct_importer *im, const ct_block *block, const ct_text_op *atomic) {
  ct_map_put(im->r->arena, &im->host_atomics, (uintptr_t)block->func, (void *)atomic);
  for (ct_op *outer = block->parent; outer; outer = outer->block->parent)
    outer->flags &= ~(unsigned)CT_THREADED;
}

void ct_settle_kernels(ct_importer *im) {
  ct_map seen = {0};
  CT_EACH(i, im->launches) {
    ct_func *kernel = im->launches.items[i].op->symbol;
    if (!kernel->gpu.block[0]) settle_block(im, kernel);
    settle_dynamic_memory(im, im->launches.items[i]);
    expect_no_host_atomics(im, &seen, kernel);
  }
  for (bool spreads = im->host_atomics.len; spreads;) {
    spreads = false;
    CT_EACH(i, im->r->module->symbols)
      spreads |= spread_host_atomics(im, im->r->module->symbols.items[i]);
  }
}
