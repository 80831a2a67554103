// linalg.c: the structured ops whose body is in the text, and softmax.
#include <string.h>

#include "ir/parse/dialects/structured.h"

void ct_read_ins_and_outs(ct_reader *r, ct_text_op *op) {
  ct_read_format(r, op, "(? < {} > ?) {} (? ins ( %: ) ?) (? outs ( %: ) ?)");
}

static void read_generic(ct_reader *r, ct_text_op *op) {
  if (!ct_sees(r, "{")) ct_add_attribute(r, op, "traits", ct_read_attribute(r));
  const ct_attribute *traits = ct_find_attribute(&op->attributes, "traits");
  for (size_t i = 0; traits && i < traits->items.len; i++)
    CT_PUSH(r->arena, &op->attributes, traits->items.items[i]);
  ct_read_ins_and_outs(r, op);
  ct_read_format(r, op, "(? attrs = {} ?) ^ (? -> R* ?)");
}

static ct_name new_name(ct_reader *r, ct_loc loc) {
  ct_name name = {.atom = CT_NEW(r->arena, ct_atom), .loc = loc};
  name.atom->text = "an element";
  return name;
}

static void use(ct_reader *r, ct_text_op *op, ct_name name) {
  CT_PUSH(r->arena, &op->operands, name);
  CT_PUSH(r->arena, &op->operand_types, NULL);
}

// The region that `{ arith.addf }` stands for. A reduction's op takes the output first.
static void add_short_region(ct_reader *r, ct_text_op *op, ct_text_op *payload, bool reduces) {
  ct_text_block *block = CT_NEW(r->arena, ct_text_block);
  ct_text_op *yield = ct_new_text_op(r, op->loc, "linalg.yield");
  size_t count = op->operands.len;
  if (!count || !op->operand_types.items[count - 1]->element) ct_expected(r, "an output");
  CT_EACH(i, op->operands) CT_PUSH(r->arena, &block->args, new_name(r, op->loc));
  if (reduces) use(r, payload, block->args.items[count - 1]);
  for (size_t i = 0; i + 1 < count; i++) use(r, payload, block->args.items[i]);
  ct_name result = new_name(r, op->loc);
  use(r, yield, result);
  result.number = 1;
  CT_PUSH(r->arena, &payload->results, result);
  CT_PUSH(r->arena, &payload->result_types, op->operand_types.items[count - 1]->element);
  CT_PUSH(r->arena, &block->ops, payload);
  CT_PUSH(r->arena, &block->ops, yield);
  ct_text_region region = {0};
  CT_PUSH(r->arena, &region, block);
  CT_PUSH(r->arena, &op->regions, region);
}

static void read_with_body(ct_reader *r, ct_text_op *op) {
  bool reduces = op->spelling->variant;
  ct_text_op *payload = NULL;
  if (ct_accept(r, "{")) {
    ct_loc loc = ct_here(r);
    payload = ct_new_text_op(r, loc, ct_read_word(r));
    ct_read_format(r, payload, "{} }");
  }
  ct_read_ins_and_outs(r, op);
  ct_read_format(r, op, reduces ? "dimensions = $dimensions {}" : "{}");
  if (payload) {
    add_short_region(r, op, payload, reduces);
    return;
  }
  ct_text_block *entry = CT_NEW(r->arena, ct_text_block);
  for (ct_expect(r, "("); ct_has_item(r, entry->args.len, ")");) {
    CT_PUSH(r->arena, &entry->args, ct_read_name(r, '%'));
    ct_expect(r, ":");
    CT_PUSH(r->arena, &entry->arg_types, ct_read_type(r));
    ct_skip_location(r);
  }
  ct_read_region(r, op, entry);
}

static void lower_generic(ct_import *it) {
  ct_structured s = ct_take_structured(it, ct_segment(it, 1));
  const ct_attribute *kinds = ct_optional(it, "iterator_types");
  for (size_t i = 0; kinds && i < kinds->items.len && i < CT_MAX_RANK; i++) {
    const char *kind = kinds->items.items[i]->text;
    s.reductions |= (unsigned)(kind && strstr(kind, "reduction")) << i;
  }
  ct_take_maps(it, &s);
  ct_open_structured(it, &s);
  ct_close_structured(it, &s, ct_inline_body(it, &s, s.operands.len));
}

// Text from before MLIR 22 leaves the output's element out of the region.
static void lower_map(ct_import *it) {
  ct_structured s = ct_take_structured(it, 1);
  const ct_affine_map *same = ct_identity_map(it->r, s.operands.items[s.input_count].type->rank);
  const ct_text_region *region = it->text->regions.items;
  CT_EACH(i, s.operands) ct_add_map(it, &s, same);
  ct_open_structured(it, &s);
  bool is_short = region->len && region->items[0]->args.len == s.input_count;
  ct_close_structured(it, &s, ct_inline_body(it, &s, s.operands.len - is_short));
}

static const ct_affine_map *map_without(ct_import *it, unsigned rank, unsigned axes) {
  ct_affine_map *map = CT_NEW(it->arena, ct_affine_map);
  map->inputs = rank;
  for (unsigned i = 0; i < rank; i++)
    if (!(axes >> i & 1)) ct_add_affine_result(it->r, map, CT_AFFINE_INPUT, i);
  return map;
}

static void lower_reduce(ct_import *it) {
  if (!it->operands.len || it->operands.len % 2) ct_reject(it, "needs an output for each input");
  ct_structured s = ct_take_structured(it, it->operands.len / 2);
  unsigned rank = s.operands.items[0].type->rank, axes = ct_required_axes(it, "dimensions", rank);
  CT_EACH(i, s.operands) ct_add_map(it, &s, map_without(it, rank, i < s.input_count ? 0 : axes));
  ct_open_structured(it, &s);
  ct_close_structured(it, &s, ct_inline_body(it, &s, s.operands.len));
}

static void copy_through(ct_import *it, ct_structured *s, const ct_affine_map *from) {
  if (s->input_count != 1) ct_reject(it, "needs one input");
  ct_add_map(it, s, from);
  ct_add_map(it, s, ct_identity_map(it->r, (unsigned)from->inputs));
  ct_open_structured(it, s);
  ct_close_structured(it, s, (ct_value_vec){s->elements, 1, 0});
}

static void lower_broadcast(ct_import *it) {
  ct_structured s = ct_take_structured(it, 1);
  unsigned rank = s.operands.items[s.input_count].type->rank;
  copy_through(it, &s, map_without(it, rank, ct_required_axes(it, "dimensions", rank)));
}

static void lower_transpose(ct_import *it) {
  ct_structured s = ct_take_structured(it, 1);
  unsigned rank = s.operands.items[s.input_count].type->rank;
  ct_numbers permutation = ct_permutation_in(it, "permutation", rank);
  ct_affine_map *from = ct_identity_map(it->r, rank);
  CT_EACH(i, permutation)
    from->results.items[permutation.items[i]].steps.items[0].number = (int64_t)i;
  copy_through(it, &s, from);
}

static void lower_index(ct_import *it) {
  const ct_shape *iteration = it->im->context.iteration;
  if (!iteration || !iteration->rank)
    ct_reject(it, "needs a structured op around it that has loops");
  ct_give(it, iteration->sizes[ct_required_number(it, "dim", 0, iteration->rank - 1)]);
}

// The element of `reduced`, which lacks `axis`, for the point of the kernel.
static ct_value *beside(ct_kernel *k, ct_value *reduced, unsigned axis) {
  ct_value *place[CT_MAX_RANK];
  for (unsigned i = 0; i < reduced->type->rank; i++) place[i] = k->index[i + (i >= axis)];
  return ct_extract(&k->b, reduced, place);
}

// The result does not depend on the shift, so that is given no derivative.
static ct_value *softmax(ct_builder *b, ct_value *x, const ct_shape *shape, unsigned axis) {
  ct_kernel k = ct_open_kernel(b, shape);
  ct_value *peaks = ct_close_reduction(&k, CT_MAX, 1U << axis, ct_extract(&k.b, x, k.index));
  k = ct_open_kernel(b, shape);
  ct_value *peak = beside(&k, peaks, axis);
  peak = ct_binary(&k.b, CT_OP_SURROGATE, peak, ct_zero(&k.b, peak->type));
  ct_value *shifted = ct_binary(&k.b, CT_OP_SUBF, ct_extract(&k.b, x, k.index), peak);
  ct_value *weights = ct_close_map(&k, ct_unary(&k.b, CT_OP_EXP, shifted));
  k = ct_open_kernel(b, shape);
  ct_value *sums = ct_close_reduction(&k, CT_ADD, 1U << axis, ct_extract(&k.b, weights, k.index));
  k = ct_open_kernel(b, shape);
  ct_value *weight = ct_extract(&k.b, weights, k.index);
  return ct_close_map(&k, ct_binary(&k.b, CT_OP_DIVF, weight, beside(&k, sums, axis)));
}

static void lower_softmax(ct_import *it) {
  ct_item input = ct_take(it, CT_TEXT_STORED), output = ct_take(it, CT_TEXT_STORED);
  const ct_type *element = input.type->element->plain;
  if (!element || element->kind != CT_FLOAT || element != output.type->element->plain ||
      !input.type->rank)
    ct_reject(it, "needs an input and an output that have axes, and floats of one type");
  unsigned axis = (unsigned)ct_required_number(it, "dimension", 0, input.type->rank - 1);
  ct_shape shape = ct_sizes_of(it, output);
  shape = ct_agree_shapes(it, ct_sizes_of(it, input), &shape);
  ct_give_output(it, output, softmax(&it->b, ct_as_tensor(it, input), &shape, axis));
}

#define OPERANDS "{} ins ( %: ) outs ( %: )"

// clang-format off
const ct_spelling ct_linalg_ops[] = {
    {"linalg.generic", lower_generic, .read = read_generic, .regions = 1},
    {"linalg.map", lower_map, .read = read_with_body, .regions = 1},
    {"linalg.reduce", lower_reduce, .read = read_with_body, .variant = true, .regions = 1},
    {"linalg.broadcast", lower_broadcast, OPERANDS " dimensions = $dimensions {}", .regions = CT_ANY_REGIONS},
    {"linalg.transpose", lower_transpose, OPERANDS " permutation = $permutation {}", .regions = CT_ANY_REGIONS},
    {"linalg.softmax", lower_softmax, .format = "{} dimension ( #dimension ) " OPERANDS " (? -> R* ?)"},
    {"linalg.index", lower_index, .format = "#dim : TR"},
    {"linalg.yield", .format = "{} %:"},
    {0},
};
// clang-format on
