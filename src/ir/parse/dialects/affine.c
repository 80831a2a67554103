// affine.c: affine loops, conditions and maps, as index arithmetic and structured ops.
#include "ir/parse/dialects/dialects.h"

static ct_affine_map *add_map(ct_reader *r, ct_text_op *op, const char *key) {
  ct_affine_map *map = CT_NEW(r->arena, ct_affine_map);
  ct_add_new(r, op, key, CT_ATTRIBUTE_MAP)->map = map;
  return map;
}

// `map(dimensions)[symbols]`
static void read_applied(ct_reader *r, ct_text_op *op, const char *key) {
  ct_add_attribute(r, op, key, ct_read_attribute(r));
  ct_read_format(r, op, "(%) (? [%] ?)");
}

static void read_apply(ct_reader *r, ct_text_op *op) {
  read_applied(r, op, "map");
  ct_read_dictionary(r, &op->attributes);
}

// The op's format is what follows the subscripts.
void ct_read_affine_access(ct_reader *r, ct_text_op *op) {
  size_t memref = ct_read_operands(r, op) - 1;
  if (!op->operands.len) ct_expected(r, "a memref");
  ct_affine_map *map = add_map(r, op, "map");
  for (ct_expect(r, "["); ct_has_item(r, map->results.len, "]");) ct_read_subscript(r, op, map);
  if (ct_accept(r, ",")) ct_read_format(r, op, "'access , locality < #locality > , 'cache");
  ct_read_format(r, op, ":");
  op->operand_types.items[memref] = ct_read_type(r);
  ct_read_format(r, op, op->spelling->format ? op->spelling->format : "");
}

static void read_bound(ct_reader *r, ct_text_op *op, const char *key, const char *extreme) {
  ct_accept(r, extreme);
  if (ct_sees(r, "%")) {
    ct_read_operand(r, op);
    *add_map(r, op, key) = *ct_identity_map(r, 1);
  } else if (ct_sees_number(r)) {
    ct_add_affine_result(r, add_map(r, op, key), CT_AFFINE_NUMBER, ct_read_integer(r));
  } else {
    read_applied(r, op, key);
  }
}

static void read_for(ct_reader *r, ct_text_op *op) {
  ct_text_block *entry = CT_NEW(r->arena, ct_text_block);
  CT_PUSH(r->arena, &entry->args, ct_read_name(r, '%'));
  ct_expect(r, "=");
  read_bound(r, op, "lowerBoundMap", "max");
  ct_expect(r, "to");
  read_bound(r, op, "upperBoundMap", "min");
  ct_add_attribute(r, op, "step", ct_new_integer(r, ct_accept(r, "step") ? ct_read_integer(r) : 1));
  if (ct_accept(r, "iter_args")) ct_read_carried(r, op, entry);
  ct_read_format(r, op, "(? -> R* ?)");
  ct_read_region(r, op, entry);
  ct_read_dictionary(r, &op->attributes);
}

static void read_if(ct_reader *r, ct_text_op *op) {
  read_applied(r, op, "condition");
  ct_read_format(r, op, "(? -> R* ?) ^ (? else ^ ?) {}");
  if (op->regions.len == 1) CT_PUSH(r->arena, &op->regions, (ct_text_region){0});
}

static void read_bound_groups(ct_reader *r, ct_text_op *op, const char *side, const char *extreme) {
  ct_affine_map *map = add_map(r, op, ct_format(r->arena, "%sBoundsMap", side));
  ct_attribute *groups =
      ct_add_new(r, op, ct_format(r->arena, "%sBoundsGroups", side), CT_ATTRIBUTE_LIST);
  for (ct_expect(r, "("); ct_has_item(r, groups->items.len, ")");) {
    size_t before = map->results.len;
    if (!ct_accept(r, extreme)) ct_read_subscript(r, op, map);
    else
      for (ct_expect(r, "("); ct_has_item(r, map->results.len - before, ")");)
        ct_read_subscript(r, op, map);
    CT_PUSH(r->arena, &groups->items, ct_new_integer(r, (int64_t)(map->results.len - before)));
  }
}

static void read_parallel(ct_reader *r, ct_text_op *op) {
  ct_text_block *entry = CT_NEW(r->arena, ct_text_block);
  ct_read_induction_names(r, entry);
  ct_expect(r, "=");
  read_bound_groups(r, op, "lower", "max");
  ct_expect(r, "to");
  read_bound_groups(r, op, "upper", "min");
  ct_read_format(r, op, "(? step ($steps) ?)");
  ct_attribute *kinds = ct_add_new(r, op, "reductions", CT_ATTRIBUTE_LIST);
  if (ct_accept(r, "reduce"))
    for (ct_expect(r, "("); ct_has_item(r, kinds->items.len, ")");)
      CT_PUSH(r->arena, &kinds->items, ct_read_attribute(r));
  ct_read_format(r, op, "(? -> R* ?)");
  ct_read_region(r, op, entry);
  ct_read_dictionary(r, &op->attributes);
}

static ct_value *combine(ct_builder *b, ct_affine_kind kind, ct_value *x, ct_value *y) {
  switch (kind) {
    case CT_AFFINE_ADD: return ct_binary_nsw(b, CT_OP_ADDI, x, y);
    case CT_AFFINE_SUB: return ct_binary_nsw(b, CT_OP_SUBI, x, y);
    case CT_AFFINE_MUL: return ct_binary_nsw(b, CT_OP_MULI, x, y);
    case CT_AFFINE_FLOORDIV: return ct_floor_div(b, x, y);
    case CT_AFFINE_CEILDIV: return ct_ceil_div(b, x, y);
    default: return ct_binary(b, CT_OP_SUBI, x, ct_binary(b, CT_OP_MULI, ct_floor_div(b, x, y), y));
  }
}

ct_value *ct_apply_affine(const ct_import *it, ct_builder *b, const ct_affine_expr *expr,
                          ct_value *const *inputs) {
  ct_expect_room(it, expr->steps.len);
  ct_value **stack = CT_NEW_ARRAY(it->arena, ct_value *, expr->steps.len), **top = stack;
  CT_EACH(i, expr->steps) {
    ct_affine_step step = expr->steps.items[i];
    if (step.kind > CT_AFFINE_INPUT) top -= 2;
    *top = step.kind == CT_AFFINE_NUMBER  ? ct_index(b, step.number)
           : step.kind == CT_AFFINE_INPUT ? inputs[step.number]
                                          : combine(b, step.kind, top[0], top[1]);
    top++;
  }
  return stack[0];
}

ct_shape ct_apply_map(const ct_import *it, ct_builder *b, const ct_affine_map *map,
                      ct_value *const *inputs) {
  if (map->results.len > CT_MAX_RANK) ct_reject(it, "has more than %d axes", CT_MAX_RANK);
  ct_shape results = {.rank = (unsigned)map->results.len};
  CT_EACH(i, map->results)
    results.sizes[i] = ct_apply_affine(it, b, &map->results.items[i], inputs);
  return results;
}

// The results of the map under `key`, for as many operands as it has inputs.
static ct_value_vec take_applied(ct_import *it, const char *key) {
  const ct_affine_map *map = ct_required(it, key, CT_ATTRIBUTE_MAP)->map;
  ct_value **inputs = CT_NEW_ARRAY(it->arena, ct_value *, map->inputs);
  ct_value_vec results = {0};
  for (size_t i = 0; i < map->inputs; i++) inputs[i] = ct_take_scalar(it, &ct_i64);
  CT_EACH(i, map->results)
    CT_PUSH(it->arena, &results, ct_apply_affine(it, &it->b, &map->results.items[i], inputs));
  return results;
}

ct_shape ct_take_subscripts(ct_import *it, unsigned rank) {
  if (!ct_optional(it, "map")) return ct_take_indices(it, rank);
  ct_value_vec values = take_applied(it, "map");
  ct_shape indices = {.rank = rank};
  if (values.len != rank) ct_reject(it, "needs %u subscripts, not %zu", rank, values.len);
  CT_EACH(i, values) indices.sizes[i] = values.items[i];
  return indices;
}

static ct_value *extreme_of(ct_import *it, ct_opcode code, ct_value_vec values) {
  if (!values.len) ct_reject(it, "needs a map that has a result");
  ct_value *extreme = values.items[0];
  for (size_t i = 1; i < values.len; i++)
    extreme = ct_binary(&it->b, code, extreme, values.items[i]);
  return extreme;
}

static void lower_extreme(ct_import *it) {
  ct_value_vec values = take_applied(it, "map");
  if (!it->text->spelling->variant && values.len != 1) ct_reject(it, "needs a map with one result");
  ct_give(it, extreme_of(it, (ct_opcode)it->text->spelling->variant, values));
}

static void lower_for(ct_import *it) {
  ct_ranges ranges = {.rank = 1};
  ranges.lower[0] = extreme_of(it, CT_OP_MAXSI, take_applied(it, "lowerBoundMap"));
  ranges.upper[0] = extreme_of(it, CT_OP_MINSI, take_applied(it, "upperBoundMap"));
  ranges.step[0] = ct_index(&it->b, ct_required_number(it, "step", 1, INT64_MAX));
  ct_item_vec inits = ct_take_some(it, ct_operands_left(it));
  ct_expect_types(it, "must start with", inits, &it->result_types);
  it->im->context.keeps_locals = false;
  ct_nest nest = ct_open_nest(&it->b, &ranges, ct_parts_of(it, inits));
  ct_value_vec next = ct_inline_yielding(it, 0, &nest.b, ct_nest_args(it, &nest, &it->result_types),
                                         "affine.yield", &it->result_types);
  it->results = ct_regroup(it, &it->result_types, ct_close_nest(&nest, next).items);
}

static void lower_if(ct_import *it) {
  ct_builder *b = &it->b;
  const ct_affine_map *set = ct_required(it, "condition", CT_ATTRIBUTE_MAP)->map;
  ct_value_vec values = take_applied(it, "condition");
  ct_value *holds = ct_consti(b, &ct_i1, 1), *zero = ct_index(b, 0);
  CT_EACH(i, values) {
    int predicate = set->results.items[i].is_equality ? CT_EQ : CT_SGE;
    holds = ct_binary(b, CT_OP_ANDI, holds, ct_compare(b, predicate, values.items[i], zero));
  }
  ct_lower_arms(it, holds, "affine.yield");
}

static unsigned take_bounds(ct_import *it, const char *side, ct_opcode extreme, ct_value **bounds) {
  ct_value_vec values = take_applied(it, ct_format(it->arena, "%sBoundsMap", side));
  ct_numbers groups =
      ct_numbers_in(it, ct_optional(it, ct_format(it->arena, "%sBoundsGroups", side)));
  size_t used = 0;
  CT_EACH(i, groups) {
    size_t count = (size_t)groups.items[i];
    if (i == CT_MAX_RANK || !count || count > values.len - used)
      ct_reject(it, "has bad groups of bounds");
    bounds[i] = extreme_of(it, extreme, (ct_value_vec){values.items + used, count, 0});
    used += count;
  }
  return (unsigned)groups.len;
}

static void lower_parallel(ct_import *it) {
  ct_ranges ranges;
  ranges.rank = take_bounds(it, "lower", CT_OP_MAXSI, ranges.lower);
  ct_numbers steps = ct_numbers_in(it, ct_optional(it, "steps"));
  const ct_attribute_vec *kinds = &ct_required(it, "reductions", CT_ATTRIBUTE_LIST)->items;
  if (take_bounds(it, "upper", CT_OP_MINSI, ranges.upper) != ranges.rank ||
      (steps.len && steps.len != ranges.rank) || kinds->len != it->result_types.len)
    ct_reject(it, "needs two bounds and a step for each index, and a reduction for each result");
  for (unsigned i = 0; i < ranges.rank; i++) {
    if (steps.len && steps.items[i] < 1) ct_reject(it, "needs positive steps");
    ranges.step[i] = ct_index(&it->b, steps.len ? steps.items[i] : 1);
  }
  ct_value_vec inits = {0};
  CT_EACH(i, *kinds) {
    if (it->result_types.items[i]->kind != CT_TEXT_SCALAR) ct_reject(it, "reduces only scalars");
    CT_PUSH(it->arena, &inits,
            ct_neutral(it, ct_update_in(it, kinds->items[i]), it->result_types.items[i]->plain));
  }
  ct_nest nest = ct_open_parallel(&it->b, &ranges, inits);
  ct_value_vec next = ct_inline_yielding(it, 0, &nest.b, ct_nest_args(it, &nest, NULL),
                                         "affine.yield", &it->result_types);
  CT_EACH(i, next)
    next.items[i] = ct_apply(it, &nest.b, ct_update_in(it, kinds->items[i]), nest.carried.items[i],
                             next.items[i]);
  it->results = ct_regroup(it, &it->result_types, ct_close_nest(&nest, next).items);
}

// The basis may leave out the outermost size, which neither op needs.
static ct_shape take_basis(ct_import *it, size_t rank) {
  ct_shape given = ct_take_mixed(it, "static_basis"), basis = {.rank = (unsigned)rank};
  if (!rank || rank > CT_MAX_RANK || (given.rank != rank && given.rank + 1 != rank))
    ct_reject(it, "needs a size for each index");
  for (size_t i = 1; i < rank; i++) basis.sizes[i] = given.sizes[given.rank - rank + i];
  return basis;
}

static void lower_delinearize(ct_import *it) {
  ct_value *rest = ct_take_scalar(it, &ct_i64);
  ct_shape parts = take_basis(it, it->result_types.len);
  for (unsigned i = parts.rank - 1; i > 0; i--) {
    ct_value *size = parts.sizes[i];
    parts.sizes[i] = combine(&it->b, CT_AFFINE_MOD, rest, size);
    rest = ct_floor_div(&it->b, rest, size);
  }
  parts.sizes[0] = rest;
  it->results = ct_items_of(it, parts.rank, parts.sizes);
}

static void lower_linearize(ct_import *it) {
  ct_shape indices = ct_take_indices(it, ct_segment(it, 0)), basis = take_basis(it, indices.rank);
  ct_value *sum = indices.sizes[0];
  for (unsigned i = 1; i < indices.rank; i++)
    sum = ct_binary_nsw(&it->b, CT_OP_ADDI, ct_binary_nsw(&it->b, CT_OP_MULI, sum, basis.sizes[i]),
                        indices.sizes[i]);
  ct_give(it, sum);
}

static void lower_prefetch(ct_import *it) { it->taken = it->operands.len; }

const ct_spelling ct_affine_ops[] = {
    {"affine.apply", lower_extreme, .read = read_apply},
    {"affine.min", lower_extreme, .read = read_apply, .variant = CT_OP_MINSI},
    {"affine.max", lower_extreme, .read = read_apply, .variant = CT_OP_MAXSI},
    {"affine.for", lower_for, .read = read_for, .regions = 1},
    {"affine.if", lower_if, .read = read_if, .regions = 2},
    {"affine.parallel", lower_parallel, .read = read_parallel, .regions = 1},
    {"affine.yield", .format = "{} %:"},
    {"affine.load", ct_lower_load, .read = ct_read_affine_access},
    {"affine.store", ct_lower_store, .read = ct_read_affine_access},
    {"affine.prefetch", lower_prefetch, .read = ct_read_affine_access},
    {"memref.prefetch", lower_prefetch, .read = ct_read_affine_access},
    {"affine.delinearize_index", lower_delinearize, .format = "% into ($static_basis) : R*"},
    {"affine.linearize_index", lower_linearize, .format = "?disjoint [%] by ($static_basis) : TR"},
    {0},
};
