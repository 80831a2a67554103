// scf.c: structured control flow. The parallel loops run in order, which is one of their schedules.
#include <string.h>

#include "ir/parse/dialects/dialects.h"

static void read_if(ct_reader *r, ct_text_op *op) {
  ct_read_format(r, op, "% (? -> R* ?) ^ (? else ^ ?) {}");
  if (op->regions.len == 1) CT_PUSH(r->arena, &op->regions, (ct_text_region){0});
}

static void read_for(ct_reader *r, ct_text_op *op) {
  ct_text_block *entry = CT_NEW(r->arena, ct_text_block);
  ct_read_keyword(r, op, "unsigned", "unsignedCmp");
  CT_PUSH(r->arena, &entry->args, ct_read_name(r, '%'));
  ct_read_format(r, op, "= % to % step %");
  if (ct_accept(r, "iter_args")) {
    ct_read_carried(r, op, entry);
    ct_expect(r, "->");
    ct_read_result_types(r, &op->result_types);
  }
  CT_PUSH(r->arena, &entry->arg_types, ct_accept(r, ":") ? ct_read_type(r) : r->index);
  CT_EACH(i, op->result_types) CT_PUSH(r->arena, &entry->arg_types, op->result_types.items[i]);
  ct_read_region(r, op, entry);
  ct_read_dictionary(r, &op->attributes);
}

static void read_while(ct_reader *r, ct_text_op *op) {
  ct_text_block *entry = CT_NEW(r->arena, ct_text_block);
  if (ct_sees(r, "(")) ct_read_carried(r, op, entry);
  ct_read_signature(r, op);
  ct_read_region(r, op, entry);
  ct_read_format(r, op, "do ^ (? attributes {} ?)");
}

void ct_read_induction_names(ct_reader *r, ct_text_block *entry) {
  for (ct_expect(r, "("); ct_has_item(r, entry->args.len, ")");)
    CT_PUSH(r->arena, &entry->args, ct_read_name(r, '%'));
}

static void read_parallel(ct_reader *r, ct_text_op *op) {
  ct_text_block *entry = CT_NEW(r->arena, ct_text_block);
  ct_read_induction_names(r, entry);
  ct_read_format(r, op, "= (%) to (%) step (%) (? init (%) ?) (? -> R* ?)");
  ct_read_region(r, op, entry);
  ct_read_dictionary(r, &op->attributes);
}

static void read_reduce(ct_reader *r, ct_text_op *op) {
  ct_read_format(r, op, "(? ( %: ) ?)");
  CT_EACH(i, op->operands) ct_read_format(r, op, i ? ", ^" : "^");
  ct_read_dictionary(r, &op->attributes);
}

static void add_repeated(ct_reader *r, ct_text_op *op, const char *key, size_t count, int number) {
  ct_attribute *list = ct_add_new(r, op, key, CT_ATTRIBUTE_LIST);
  while (list->items.len < count) CT_PUSH(r->arena, &list->items, ct_new_integer(r, number));
}

static void read_forall(ct_reader *r, ct_text_op *op) {
  ct_text_block *entry = CT_NEW(r->arena, ct_text_block);
  ct_read_induction_names(r, entry);
  if (ct_accept(r, "in")) {
    add_repeated(r, op, "staticLowerBound", entry->args.len, 0);
    add_repeated(r, op, "staticStep", entry->args.len, 1);
    ct_read_format(r, op, "($staticUpperBound)");
  } else {
    ct_read_format(r, op, "= ($staticLowerBound) to ($staticUpperBound) step ($staticStep)");
  }
  if (ct_accept(r, "shared_outs")) ct_read_carried(r, op, entry);
  ct_read_format(r, op, "(? -> R* ?)");
  ct_read_region(r, op, entry);
  ct_read_dictionary(r, &op->attributes);
}

// The default comes first among the regions.
static void read_index_switch(ct_reader *r, ct_text_op *op) {
  ct_attribute *cases = ct_add_new(r, op, "cases", CT_ATTRIBUTE_LIST);
  ct_read_format(r, op, "% {} (? -> R* ?)");
  CT_PUSH(r->arena, &op->regions, (ct_text_region){0});
  while (ct_accept(r, "case")) {
    CT_PUSH(r->arena, &cases->items, ct_new_integer(r, ct_read_integer(r)));
    ct_read_region(r, op, NULL);
  }
  ct_read_format(r, op, "default ^");
  op->regions.items[0] = op->regions.items[--op->regions.len];
}

static void lower_yield(ct_import *it) {
  ct_block *exit = it->im->context.exit;
  if (!exit || it->b.block->parent) {
    ct_lower_plainly(it);
    return;
  }
  ct_expect_types(it, "must take", it->operands, it->im->context.yielded);
  ct_import_plainly(it, CT_OP_BR)->targets[0] = exit;
}

static bool only_forwards(const ct_text_region *region, const ct_text_type_vec *types) {
  const ct_text_block *block = region->len == 1 ? region->items[0] : NULL;
  if (!block || block->ops.len != 1 || block->args.len != types->len) return false;
  const ct_text_op *yield = block->ops.items[0];
  if (strcmp(yield->name, "scf.yield") != 0 || yield->operands.len != types->len) return false;
  CT_EACH(i, *types) {
    if (yield->operands.items[i].atom != block->args.items[i].atom ||
        !ct_same_type(block->arg_types.items[i], types->items[i]))
      return false;
  }
  return true;
}

static bool has_memref(const ct_text_type_vec *types) {
  CT_EACH(i, *types) {
    if (types->items[i]->kind == CT_TEXT_MEMREF) return true;
  }
  return false;
}

// What a loop carries before it has a value for it.
ct_value *ct_placeholder(ct_builder *b, const ct_type *type) {
  if (type->kind != CT_TENSOR) return ct_poison(b, type);
  ct_shape shape = {.rank = type->rank};
  for (unsigned i = 0; i < shape.rank; i++)
    shape.sizes[i] = ct_index(b, type->dims[i] == CT_DYNAMIC ? 0 : type->dims[i]);
  return ct_cast_tensor(b, ct_empty_tensor(b, type->element, &shape), type);
}

// Puts the `do` region under the loop's condition, and gives the values for the next iteration.
static ct_value_vec nest_do_region(ct_import *it, ct_builder *b, ct_value *again,
                                   ct_item_vec passed, ct_value_vec otherwise) {
  ct_text_type_vec carried = ct_types_of(it, it->operands);
  ct_op *branch = ct_if(b, again);
  ct_builder arm = ct_builder_in(branch->regions[0], b);
  ct_value_vec next = ct_inline_yielding(it, 1, &arm, passed, "scf.yield", &carried);
  ct_build(&arm, CT_OP_YIELD, next.len, next.items);
  arm = ct_builder_in(branch->regions[1], b);
  ct_build(&arm, CT_OP_YIELD, otherwise.len, otherwise.items);
  CT_EACH(i, next) ct_add_result(branch, next.items[i]->type);
  return branch->results;
}

static bool passes_own_types(const ct_import *it) {
  bool same = it->operands.len == it->result_types.len;
  for (size_t i = 0; same && i < it->operands.len; i++)
    same = ct_same_type(it->operands.items[i].type, it->result_types.items[i]);
  return same;
}

// Where the results have the types of the carried values, those stand for them in the last round.
// Otherwise the loop carries its results as well.
static void lower_while(ct_import *it) {
  ct_text_type_vec carried = ct_types_of(it, it->operands);
  ct_value_vec inits = ct_parts_of(it, ct_take_some(it, it->operands.len));
  ct_op *loop = ct_build(&it->b, CT_OP_WHILE, 0, NULL);
  ct_builder b = ct_builder_in(ct_add_region(loop), &it->b), ahead = ct_builder_before(loop);
  CT_EACH(i, inits) ct_carry(loop, inits.items[i]);
  ct_import_facts(it, loop);
  it->im->context.keeps_locals = has_memref(&carried) || has_memref(&it->result_types);
  ct_value_vec args = b.block->args;
  ct_import end =
      ct_inline_region(it, 0, &b, ct_regroup(it, &carried, args.items), "scf.condition");
  if (!end.operands.len) ct_reject(it, "needs its first region to end in scf.condition");
  ct_value *again = ct_take_scalar(&end, &ct_i1);
  ct_item_vec items = ct_take_some(&end, ct_operands_left(&end));
  ct_expect_types(it, "needs its condition to pass", items, &it->result_types);
  ct_value_vec passed = ct_parts_of(it, items), next = passed;
  bool shares = passes_own_types(it);
  if (!shares || !only_forwards(&it->text->regions.items[1], &it->result_types))
    next = nest_do_region(it, &b, again, items, shares ? passed : args);
  ct_op *condition = ct_build(&b, CT_OP_CONDITION, CT_VALUES(again));
  ct_import_facts(&end, condition);
  CT_EACH(i, next) ct_add_operand(condition, next.items[i]);
  for (size_t i = 0; !shares && i < passed.len; i++) {
    ct_carry(loop, ct_placeholder(&ahead, passed.items[i]->type));
    ct_add_operand(condition, passed.items[i]);
  }
  if (passed.len)
    it->results = ct_regroup(it, &it->result_types, loop->results.items + (shares ? 0 : inits.len));
}

ct_item_vec ct_nest_args(const ct_import *it, const ct_nest *nest,
                         const ct_text_type_vec *carried) {
  ct_item_vec args = ct_items_of(it, nest->rank, nest->index);
  ct_item_vec rest = carried ? ct_regroup(it, carried, nest->carried.items) : (ct_item_vec){0};
  CT_EACH(i, rest) CT_PUSH(it->arena, &args, rest.items[i]);
  return args;
}

static ct_nest open_ranges(ct_import *it, const ct_shape bounds[3]) {
  ct_ranges ranges = {.rank = bounds[0].rank};
  if (bounds[1].rank != ranges.rank || bounds[2].rank != ranges.rank)
    ct_reject(it, "needs two bounds and a step for each index");
  for (unsigned i = 0; i < ranges.rank; i++) {
    ranges.lower[i] = bounds[0].sizes[i];
    ranges.upper[i] = bounds[1].sizes[i];
    ranges.step[i] = bounds[2].sizes[i];
  }
  ct_item_vec inits = ct_take_some(it, ct_operands_left(it));
  ct_expect_types(it, "must start with", inits, &it->result_types);
  it->im->context.keeps_locals = false;
  bool has_tensors = false;
  CT_EACH(i, inits) has_tensors |= inits.items[i].type->kind == CT_TEXT_TENSOR;
  return (has_tensors ? ct_open_nest : ct_open_parallel)(&it->b, &ranges, ct_parts_of(it, inits));
}

static void lower_parallel(ct_import *it) {
  ct_shape bounds[3];
  for (size_t i = 0; i < CT_COUNT(bounds); i++) bounds[i] = ct_take_indices(it, ct_segment(it, i));
  ct_nest nest = open_ranges(it, bounds);
  ct_import end = ct_inline_region(it, 0, &nest.b, ct_nest_args(it, &nest, NULL), "scf.reduce");
  ct_expect_types(&end, "must take", end.operands, &it->result_types);
  if (end.text->regions.len != end.operands.len) ct_reject(&end, "needs a region for each operand");
  ct_item_vec sums = ct_regroup(it, &it->result_types, nest.carried.items);
  CT_EACH(i, sums) {
    ct_item_vec pair = {0};
    CT_PUSH(it->arena, &pair, sums.items[i]);
    CT_PUSH(it->arena, &pair, end.operands.items[i]);
    ct_text_type_vec type = {&it->result_types.items[i], 1, 0};
    sums.items[i].parts =
        ct_inline_yielding(&end, i, &nest.b, pair, "scf.reduce.return", &type).items;
  }
  it->results =
      ct_regroup(it, &it->result_types, ct_close_nest(&nest, ct_parts_of(it, sums)).items);
}

// Each insertion of the terminator goes into the latest value of the tensor that it names.
static void insert_in_parallel(ct_import *end, ct_nest *nest, ct_item_vec latest) {
  const ct_text_region *region = end->text->regions.items;
  for (size_t i = 0; region->len && i < region->items[0]->ops.len; i++) {
    ct_import insert = ct_begin_import(end->im, &nest->b, region->items[0]->ops.items[i]);
    if (strcmp(insert.text->name, "tensor.parallel_insert_slice") != 0 || insert.operands.len < 2)
      ct_reject(&insert, "cannot be in scf.forall.in_parallel");
    size_t k = 0;
    while (k < latest.len && nest->carried.items[k] != insert.operands.items[1].parts[0]) k++;
    if (k == latest.len) ct_reject(&insert, "needs one of the loop's shared_outs");
    latest.items[k] = ct_item_of(end, ct_insert_slice(&insert, &latest.items[k]));
  }
}

static void lower_forall(ct_import *it) {
  static const char *const keys[] = {"staticLowerBound", "staticUpperBound", "staticStep"};
  ct_shape bounds[3];
  for (size_t i = 0; i < CT_COUNT(bounds); i++) bounds[i] = ct_take_mixed(it, keys[i]);
  CT_EACH(i, it->result_types) {
    if (it->result_types.items[i]->kind != CT_TEXT_TENSOR) ct_reject(it, "shares only tensors");
  }
  ct_nest nest = open_ranges(it, bounds);
  ct_import end = ct_inline_region(it, 0, &nest.b, ct_nest_args(it, &nest, &it->result_types),
                                   "scf.forall.in_parallel");
  ct_item_vec latest = ct_items_of(it, nest.carried.len, nest.carried.items);
  insert_in_parallel(&end, &nest, latest);
  it->results =
      ct_regroup(it, &it->result_types, ct_close_nest(&nest, ct_parts_of(it, latest)).items);
}

static ct_op *open_arms(ct_import *it, ct_builder *b, ct_value *condition) {
  ct_op *branch = ct_if(b, condition);
  ct_type_vec types = {0};
  CT_EACH(i, it->result_types) ct_add_part_types(it->arena, &types, it->result_types.items[i]);
  CT_EACH(i, types) ct_add_result(branch, types.items[i]);
  return branch;
}

static void fill_arm(ct_import *it, size_t region, ct_block *arm, const char *end) {
  ct_builder b = ct_builder_in(arm, &it->b);
  ct_value_vec values =
      ct_inline_yielding(it, region, &b, (ct_item_vec){0}, end, &it->result_types);
  ct_build(&b, CT_OP_YIELD, values.len, values.items);
}

void ct_lower_arms(ct_import *it, ct_value *condition, const char *end) {
  ct_op *branch = open_arms(it, &it->b, condition);
  for (size_t i = 0; i < 2; i++) fill_arm(it, i, branch->regions[i], end);
  it->results = ct_regroup(it, &it->result_types, branch->results.items);
}

// Each case is an `if` in the `else` of the one before, so it counts towards the nesting.
static void lower_index_switch(ct_import *it) {
  size_t count = it->text->regions.len - 1;
  size_t depth = count;
  for (const ct_block *block = it->b.block; block->parent; block = ct_outer(block)) depth++;
  if (!it->text->regions.len) ct_reject(it, "needs a default");
  if (depth >= CT_MAX_NESTING)
    ct_reject(it, "is nested more than %d deep, with one level for each case", CT_MAX_NESTING);
  ct_numbers cases = ct_required_numbers(it, "cases", count);
  ct_value *index = ct_take_scalar(it, &ct_i64);
  ct_builder b = it->b;
  ct_op *first = NULL;
  CT_EACH(i, cases) {
    ct_op *branch = open_arms(it, &b, ct_compare(&b, CT_EQ, index, ct_index(&b, cases.items[i])));
    fill_arm(it, 1 + i, branch->regions[0], "scf.yield");
    if (first) ct_build(&b, CT_OP_YIELD, branch->results.len, branch->results.items);
    else first = branch;
    b = ct_builder_in(branch->regions[1], &b);
  }
  ct_value_vec values =
      ct_inline_yielding(it, 0, &b, (ct_item_vec){0}, "scf.yield", &it->result_types);
  if (first) ct_build(&b, CT_OP_YIELD, values.len, values.items);
  it->results = ct_regroup(it, &it->result_types, first ? first->results.items : values.items);
}

// Only a function has several blocks.
static ct_value_vec call_blocks(ct_import *it) {
  ct_builder b = ct_open_function(it);
  ct_func *func = b.block->func;
  ct_type_vec types = {0};
  b.block = ct_new_block(func);
  CT_EACH(i, it->result_types) ct_add_part_types(it->arena, &types, it->result_types.items[i]);
  CT_EACH(i, types) ct_add_arg(b.block, types.items[i]);
  it->im->context.exit = b.block;
  it->im->context.yielded = &it->result_types;
  it->im->context.keeps_locals = has_memref(&it->result_types);
  ct_import_body(it->im, func, it->text->regions.items, it->text->loc);
  if (func->body->args.len) ct_reject(it, "cannot give its region arguments");
  b.block->next = func->body->next;
  func->body->next = b.block;
  return ct_close_function(it, &b, b.block->args);
}

static void lower_execute_region(ct_import *it) {
  ct_value_vec values =
      it->text->regions.items[0].len > 1
          ? call_blocks(it)
          : ct_inline_yielding(it, 0, &it->b, (ct_item_vec){0}, "scf.yield", &it->result_types);
  it->results = ct_regroup(it, &it->result_types, values.items);
}

const ct_spelling ct_scf_ops[] = {
    {"scf.if", ct_lower_plainly, .read = read_if, .variant = CT_OP_IF, .regions = 2},
    {"scf.for", ct_lower_plainly, .read = read_for, .variant = CT_OP_FOR, .regions = 1},
    {"scf.while", lower_while, .read = read_while, .regions = 2},
    {"scf.yield", lower_yield, "{} %:", .variant = CT_OP_YIELD, .branches = true},
    {"scf.parallel", lower_parallel, .read = read_parallel, .regions = 1},
    {"scf.reduce", .read = read_reduce, .regions = CT_ANY_REGIONS},
    {"scf.reduce.return", .format = "% : T0"},
    {"scf.forall", lower_forall, .read = read_forall, .regions = 1},
    {"scf.forall.in_parallel", .format = "^ {}", .regions = 1},
    {"scf.index_switch", lower_index_switch, .read = read_index_switch, .regions = CT_ANY_REGIONS},
    {"scf.execute_region", lower_execute_region, "(? -> R* ?) ?no_inline ^ {}", .regions = 1},
    {0},
};
