// gpu_host.c: the ops of the gpu dialect that the host runs. They take effect in order, whatever
// their tokens would allow.
#include <string.h>

#include "ir/parse/dialects/gpu.h"

enum { SIZES = 6, INDICES = 12, FILL_THREADS = 256 };
enum { CLUSTER_SEGMENT = 7, SHARED_SEGMENT = 10 };  // among the groups of a launch's operands

static bool is_token(const ct_text_type *type) {
  return type->name && !strcmp(type->name, "!gpu.async.token");
}

// Gives whether the op has a token as its last result.
static bool read_dependences(ct_reader *r, ct_text_op *op) {
  bool is_async = ct_accept(r, "async");
  if (ct_sees(r, "[")) ct_read_operand_list(r, op, "[", "]");
  return is_async;
}

static void add_token(ct_reader *r, ct_text_op *op, bool is_async) {
  if (is_async) CT_PUSH(r->arena, &op->result_types, ct_token_type(r, "!gpu.async.token"));
}

static void read_async(ct_reader *r, ct_text_op *op) {
  bool is_async = read_dependences(r, op);
  ct_read_format(r, op, op->spelling->format);
  add_token(r, op, is_async);
}

static void skip_tokens(ct_import *it) {
  while (ct_operands_left(it) && is_token(it->operands.items[it->taken].type)) it->taken++;
}

static void note_segments(ct_reader *r, ct_text_op *op, bool has_shared_size) {
  ct_attribute *list = ct_add_new(r, op, "operandSegmentSizes", CT_ATTRIBUTE_LIST);
  for (size_t i = 0; i <= SHARED_SEGMENT; i++)
    CT_PUSH(r->arena, &list->items, ct_new_integer(r, i == SHARED_SEGMENT && has_shared_size));
}

static void read_shared_size(ct_reader *r, ct_text_op *op) {
  bool is_given = ct_accept(r, "dynamic_shared_memory_size");
  if (is_given) ct_read_operand(r, op);
  note_segments(r, op, is_given);
}

static void refuse_clusters(ct_reader *r) {
  if (ct_sees(r, "clusters")) ct_complain(r, ct_here(r), "clusters of blocks are not supported");
}

static void read_launch_func(ct_reader *r, ct_text_op *op) {
  bool is_async = read_dependences(r, op);
  ct_read_format(r, op, "@kernel");
  refuse_clusters(r);
  ct_read_format(r, op, "blocks in (%)");
  ct_read_format(r, op, "threads in (%) (? : T ?)");
  read_shared_size(r, op);
  size_t count = 0;
  for (bool open = ct_accept(r, "args") && ct_accept(r, "("); open && ct_has_item(r, count, ")");
       count++)
    ct_read_format(r, op, "% : T0");
  ct_read_dictionary(r, &op->attributes);
  add_token(r, op, is_async);
}

static void read_launch(ct_reader *r, ct_text_op *op) {
  bool is_async = read_dependences(r, op);
  ct_text_block *entry = CT_NEW(r->arena, ct_text_block), sizes = {0};
  refuse_clusters(r);
  for (int level = 0; level < 2; level++) {
    ct_text_block ids = {0};
    ct_expect(r, level ? "threads" : "blocks");
    ct_read_induction_names(r, &ids);
    ct_expect(r, "in");
    if (ct_read_carried(r, op, &sizes) != 3 || ids.args.len != 3)
      ct_complain(r, op->loc, "gpu.launch needs three indices and three sizes");
    CT_EACH(i, ids.args) CT_PUSH(r->arena, &entry->args, ids.args.items[i]);
  }
  CT_EACH(i, sizes.args) CT_PUSH(r->arena, &entry->args, sizes.args.items[i]);
  CT_EACH(i, entry->args) CT_PUSH(r->module->arena, &entry->arg_types, r->index);
  read_shared_size(r, op);
  while (ct_accept(r, "module") || ct_accept(r, "function")) ct_skip_brackets(r, NULL);
  ct_read_attributions(r, op, entry);
  ct_read_region(r, op, entry);
  ct_read_dictionary(r, &op->attributes);
  add_token(r, op, is_async);
}

typedef struct {
  ct_value *sizes[SIZES], *shared_bytes;
} configuration;

static ct_value *take_size(ct_import *it) {
  ct_value *size = ct_take(it, CT_TEXT_SCALAR).parts[0];
  if (size->type->kind != CT_INT) ct_reject(it, "needs integers as its sizes");
  return ct_resize(&it->b, size, &ct_i64, true);
}

static configuration take_configuration(ct_import *it) {
  configuration c = {0};
  if (it->im->context.is_on_device) ct_reject(it, "cannot be in a kernel");
  if (ct_segment(it, CLUSTER_SEGMENT)) ct_reject(it, "with clusters of blocks is not supported");
  skip_tokens(it);
  for (size_t i = 0; i < SIZES; i++) c.sizes[i] = take_size(it);
  if (ct_segment(it, SHARED_SEGMENT)) c.shared_bytes = take_size(it);
  return c;
}

static void launch(ct_import *it, ct_func *kernel, const configuration *c, ct_value_vec arguments) {
  CT_EACH(i, arguments) {
    if (ct_is_tensor(arguments.items[i]))
      ct_reject(it, "cannot give a kernel a tensor; use a memref");
  }
  ct_op *op = ct_launch(&it->b, kernel, c->sizes, c->sizes + 3, arguments.len, arguments.items);
  ct_import_check(it, op);
  CT_PUSH(it->arena, &it->im->launches, (ct_launch_note){op, c->shared_bytes});
  ct_give_tokens(it);
}

static void lower_launch_func(ct_import *it) {
  ct_func *kernel = ct_symbol_in(it->r, ct_required(it, "kernel", CT_ATTRIBUTE_SYMBOL));
  if (!kernel->gpu.is_kernel || kernel->is_variable)
    ct_reject(it, "needs a kernel, not @%s", kernel->name);
  configuration c = take_configuration(it);
  ct_item_vec arguments = ct_take_some(it, ct_operands_left(it));
  if (kernel->declared) ct_expect_types(it, "must pass", arguments, &kernel->declared->type->parts);
  launch(it, kernel, &c, ct_parts_of(it, arguments));
}

static ct_builder open_kernel(ct_import *it) {
  ct_builder inside = ct_open_function(it);
  inside.block->func->gpu.is_kernel = true;
  it->im->context = (struct ct_context){.kernel = inside.block->func, .is_on_device = true};
  return inside;
}

// What the kernel names of the host's values become its arguments.
static void close_kernel(ct_import *it, ct_builder *inside, const configuration *c) {
  ct_close_function(it, inside, (ct_value_vec){0});
  ct_op *call = it->b.before ? it->b.before->prev : it->b.block->last;
  ct_erase(call);
  launch(it, call->symbol, c, call->operands);
}

static ct_value *wide_index(ct_builder *b, ct_opcode code, unsigned axis) {
  return ct_resize(b, ct_gpu_index(b, code, axis), &ct_i64, false);
}

static void lower_launch(ct_import *it) {
  static const ct_opcode codes[] = {CT_OP_BLOCK_ID, CT_OP_THREAD_ID, CT_OP_GRID_DIM,
                                    CT_OP_BLOCK_DIM};
  configuration c = take_configuration(it);
  ct_builder inside = open_kernel(it);
  ct_value *indices[INDICES];
  for (unsigned i = 0; i < INDICES; i++) {
    bool is_known = i >= SIZES && ct_is(c.sizes[i - SIZES], CT_OP_CONSTANT);
    indices[i] = is_known ? c.sizes[i - SIZES] : wide_index(&inside, codes[i / 3], i % 3);
  }
  ct_allocate_attributions(it->r, it->text, INDICES);
  ct_inline_region(it, 0, &inside, ct_items_of(it, INDICES, indices), "gpu.terminator");
  close_kernel(it, &inside, &c);
}

static void lower_wait(ct_import *it) {
  skip_tokens(it);
  ct_give_tokens(it);
}

static ct_value *reserve_on_device(ct_builder *b, ct_value *bytes) {
  return ct_add_result(ct_build(b, CT_OP_DEVICE_ALLOC, CT_VALUES(bytes)), &ct_ptr);
}

static void lower_alloc(ct_import *it) {
  const ct_text_type *type = ct_result_type(it, CT_TEXT_MEMREF);
  skip_tokens(it);
  ct_shape shape = ct_take_sizes(it, type);
  ct_view view = ct_new_view(&it->b, type, &shape, reserve_on_device);
  ct_give_view(it, &view);
  ct_give_tokens(it);
}

static void lower_dealloc(ct_import *it) {
  skip_tokens(it);
  ct_view view = ct_take_view(it);
  ct_value *buffer = ct_view_buffer(&it->b, &view);
  ct_build(&it->b, CT_OP_DEVICE_FREE, CT_VALUES(buffer));
  ct_give_tokens(it);
}

static ct_view take_dense_view(ct_import *it) {
  skip_tokens(it);
  ct_view view = ct_take_view(it);
  const ct_text_type *type = it->operands.items[it->taken - 1].type;
  ct_view dense = ct_dense_view(&it->b, view.element, view.pointer, &view.shape);
  for (unsigned i = 0; type->has_layout && i < type->rank; i++) {
    ct_value *fits = ct_compare(&it->b, CT_EQ, view.strides[i], dense.strides[i]);
    if (type->dims[i] != 1) ct_require(it, fits, "needs a memref without gaps");
  }
  return view;
}

static void lower_memcpy(ct_import *it) {
  ct_view to = take_dense_view(it), from = take_dense_view(it);
  if (!ct_same_type(from.element, to.element)) ct_reject(it, "needs one type of elements");
  to.shape = ct_agree_shapes(it, to.shape, &from.shape);
  ct_value *bytes = ct_dense_bytes(&it->b, to.element, &to.shape);
  ct_build(&it->b, CT_OP_DEVICE_COPY, CT_VALUES(to.pointer, from.pointer, bytes));
  ct_give_tokens(it);
}

// A kernel with one thread for each element.
static void lower_memset(ct_import *it) {
  ct_view to = take_dense_view(it);
  ct_value *value = ct_take_typed(it, ct_plain_type(it->r, ct_scalar_in(to.element))).parts[0];
  if (to.element->kind != CT_TEXT_SCALAR) ct_reject(it, "needs a memref of scalars");
  ct_value *count = ct_element_count(&it->b, &to.shape), *one = ct_index(&it->b, 1);
  ct_value *threads = ct_index(&it->b, FILL_THREADS);
  configuration c = {.sizes = {ct_ceil_div(&it->b, count, threads), one, one, threads, one, one}};
  ct_builder b = open_kernel(it);
  ct_value *first = ct_binary(&b, CT_OP_MULI, wide_index(&b, CT_OP_BLOCK_ID, 0), threads);
  ct_value *i = ct_binary(&b, CT_OP_ADDI, first, wide_index(&b, CT_OP_THREAD_ID, 0));
  ct_builder inside = ct_when(&b, ct_compare(&b, CT_SLT, i, count));
  ct_store(&inside, value, ct_element(&inside, to.pointer, i, ct_element_bytes(to.element)), 0);
  close_kernel(it, &b, &c);
}

// A kernel may be given any memory of the host.
static void lower_registration(ct_import *it) { ct_take(it, CT_TEXT_MEMREF); }

const ct_spelling ct_gpu_host_ops[] = {
    {"gpu.module", .read = ct_read_gpu_module, .regions = CT_ANY_REGIONS},
    {"gpu.func", .read = ct_read_gpu_function, .regions = CT_ANY_REGIONS},
    {"gpu.launch_func", lower_launch_func, .read = read_launch_func},
    {"gpu.launch", lower_launch, .read = read_launch, .regions = 1},
    {"gpu.terminator", .format = "{}"},
    {"gpu.wait", lower_wait, "{}", .read = read_async},
    {"gpu.alloc", lower_alloc, "?host_shared (%) (? [%] ?) : TR", .read = read_async},
    {"gpu.dealloc", lower_dealloc, "% : T0", .read = read_async},
    {"gpu.memcpy", lower_memcpy, "% , % : T0 , T1 {}", .read = read_async},
    {"gpu.memset", lower_memset, "% , % : T0 , T1 {}", .read = read_async},
    {"gpu.host_register", lower_registration, .format = "% : T0"},
    {"gpu.host_unregister", lower_registration, .format = "% : T0"},
    {0},
};
