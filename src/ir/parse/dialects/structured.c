// structured.c: structured ops as kernels or loops.
//
// On memrefs they are loops. On tensors each result is a kernel, if the body is straight-line code
// and the result either meets each place once or is combined in a way that kernels know. Otherwise
// the op becomes a function that runs the loops on copies of its outputs.
#include "ir/parse/dialects/structured.h"

#include <math.h>

ct_structured ct_take_structured(ct_import *it, size_t output_count) {
  if (output_count > it->operands.len) ct_reject(it, "has too few operands");
  ct_structured s = {.operands = it->operands, .input_count = it->operands.len - output_count};
  CT_EACH(i, it->operands) {
    const ct_text_type *type =
        ct_take(it, CT_TEXT_STORED | (i < s.input_count ? CT_TEXT_SCALAR : 0)).type;
    if (type->element && type->element->element) ct_reject(it, "cannot work on memrefs of vectors");
    if (i > s.input_count && type->kind != it->operands.items[i - 1].type->kind)
      ct_reject(it, "cannot have both tensors and memrefs as outputs");
  }
  return s;
}

void ct_add_map(ct_import *it, ct_structured *s, const ct_affine_map *map) {
  CT_PUSH(it->arena, &s->maps, map);
}

void ct_take_maps(ct_import *it, ct_structured *s) {
  const ct_attribute *maps = ct_optional(it, "indexing_maps");
  if (maps) s->maps.len = 0;
  for (size_t i = 0; maps && i < maps->items.len; i++) {
    ct_expect_kind(it->r, maps->items.items[i], CT_ATTRIBUTE_MAP);
    ct_add_map(it, s, maps->items.items[i]->map);
  }
}

// Like MLIR's verifier, this looks at the two corners of the box.
static void check_reach(ct_import *it, const ct_shape *box, const ct_affine_expr *expr,
                        ct_value *size) {
  ct_builder *b = &it->b;
  ct_value *first[CT_MAX_RANK], *last[CT_MAX_RANK], *fits = ct_consti(b, &ct_i1, 1);
  for (unsigned i = 0; i < box->rank; i++) {
    first[i] = ct_index(b, 0);
    last[i] = ct_binary_imm(b, CT_OP_SUBI, box->sizes[i], 1);
  }
  for (int corner = 0; corner < 2; corner++) {
    ct_value *index = ct_apply_affine(it, b, expr, corner ? last : first);
    fits = ct_binary(b, CT_OP_ANDI, fits, ct_compare(b, CT_ULT, index, size));
  }
  if (ct_is_int(fits, -1)) return;
  ct_value *count = ct_element_count(b, box);
  ct_require(it, ct_binary(b, CT_OP_ORI, fits, ct_compare(b, CT_EQ, count, ct_index(b, 0))),
             "reaches beyond the size of an operand");
}

static void find_box(ct_import *it, ct_structured *s) {
  ct_shape *shapes = CT_NEW_ARRAY(it->arena, ct_shape, s->operands.len);
  CT_EACH(i, s->operands) {
    shapes[i] = ct_sizes_of(it, s->operands.items[i]);
    for (unsigned axis = 0; axis < shapes[i].rank; axis++) {
      int64_t loop = ct_sole_input(&s->maps.items[i]->results.items[axis]);
      ct_value *size = shapes[i].sizes[axis];
      if (loop >= 0)
        s->box.sizes[loop] = s->box.sizes[loop] ? ct_agree(it, s->box.sizes[loop], size) : size;
    }
  }
  for (unsigned loop = 0; loop < s->box.rank; loop++)
    if (!s->box.sizes[loop])
      ct_reject(it, "has no operand that gives the size of its loop %u", loop);
  CT_EACH(i, s->operands) {
    for (unsigned axis = 0; axis < shapes[i].rank; axis++) {
      const ct_affine_expr *expr = &s->maps.items[i]->results.items[axis];
      if (ct_sole_input(expr) < 0) check_reach(it, &s->box, expr, shapes[i].sizes[axis]);
    }
  }
}

void ct_open_structured(ct_import *it, ct_structured *s) {
  if (!s->maps.len || s->maps.len != s->operands.len) ct_reject(it, "needs a map for each operand");
  size_t loops = s->maps.items[0]->inputs;
  if (loops > CT_MAX_RANK) ct_reject(it, "has more than %d loops", CT_MAX_RANK);
  CT_EACH(i, s->maps) {
    if (s->maps.items[i]->inputs != loops) ct_reject(it, "needs its maps to take the same loops");
    if (s->maps.items[i]->results.len != s->operands.items[i].type->rank)
      ct_reject(it, "needs operand %zu to have %zu axes, not %u", i, s->maps.items[i]->results.len,
                s->operands.items[i].type->rank);
  }
  s->box.rank = s->index.rank = (unsigned)loops;
  find_box(it, s);
  s->b = ct_builder_in(ct_new_block(it->b.block->func), &it->b);
  for (size_t i = 0; i < loops; i++) s->index.sizes[i] = ct_add_arg(s->b.block, &ct_i64);
  CT_EACH(i, s->operands) ct_add_arg(s->b.block, ct_scalar_in(s->operands.items[i].type));
  s->elements = s->b.block->args.items + loops;
  it->im->context.iteration = &s->index;
  it->im->context.exit = NULL;
}

ct_value_vec ct_inline_body(ct_import *it, ct_structured *s, size_t count) {
  ct_text_type_vec types = {0};
  for (size_t i = s->input_count; i < s->operands.len; i++)
    CT_PUSH(it->arena, &types, s->operands.items[i].type->element);
  return ct_inline_yielding(it, 0, &s->b, ct_items_of(it, count, s->elements), "linalg.yield",
                            &types);
}

// A set of values of the body, which were all made one after the other.
typedef struct {
  unsigned first, count;
  bool *has;
} value_set;

static value_set new_set(const ct_import *it, const ct_structured *s) {
  unsigned first = s->b.block->args.items[0]->id, count = s->end_id - first;
  return (value_set){first, count, CT_NEW_ARRAY(it->arena, bool, count)};
}

static bool holds(const value_set *set, const ct_value *v) {
  return v->id - set->first < set->count && set->has[v->id - set->first];
}

static void add(value_set *set, const ct_value *v) {
  if (v->id - set->first < set->count) set->has[v->id - set->first] = true;
}

static void add_operands(value_set *set, const ct_op *op) {
  CT_EACH(i, op->operands) add(set, ct_operand(op, i));
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) add_operands(set, nested);
  }
}

// Copies the body to `b`, for the point `index`: all of it, or only what `wanted` needs.
static ct_mapping copy_body(const ct_import *it, const ct_structured *s, ct_builder *b,
                            ct_value *const *index, ct_value_vec wanted, bool is_whole) {
  ct_mapping mapping = {.arena = it->arena};
  value_set needed = new_set(it, s);
  ct_expect_room(it, needed.count);
  CT_EACH(i, wanted) add(&needed, wanted.items[i]);
  CT_EACH_OP_BACKWARD(op, s->b.block) {
    if (is_whole || holds(&needed, ct_result(op))) add_operands(&needed, op);
  }
  for (unsigned i = 0; i < s->box.rank; i++) ct_map_value(&mapping, s->index.sizes[i], index[i]);
  CT_EACH(i, s->operands) {
    if (!holds(&needed, s->elements[i])) continue;
    ct_shape place = ct_apply_map(it, b, s->maps.items[i], index);
    ct_map_value(&mapping, s->elements[i], ct_read_element(b, s->operands.items[i], place.sizes));
  }
  CT_EACH_OP(op, s->b.block) {
    if (is_whole || holds(&needed, ct_result(op))) ct_clone(b, op, &mapping);
  }
  return mapping;
}

// A maximum or a minimum whose derivative is that of the first operand, unless the second beats it.
static ct_value *first_winning(ct_builder *b, ct_value *extreme) {
  if (extreme->type->kind != CT_FLOAT) return extreme;
  ct_value *old = ct_operand(extreme->op, 0), *fresh = ct_operand(extreme->op, 1);
  ct_value *beats =
      ct_compare(b, extreme->op->code == CT_OP_MAXIMUMF ? CT_F_OGT : CT_F_OLT, fresh, old);
  return ct_binary(b, CT_OP_SURROGATE, extreme, ct_select(b, beats, fresh, old));
}

static bool is_pure(const ct_block *block) {
  CT_EACH_OP(op, block) {
    bool is_harmless = op->code == CT_OP_FAIL || op->code == CT_OP_TENSOR_AT;
    if (!is_harmless && (ct_own_effects(op) & (CT_READS | CT_WRITES))) return false;
    CT_EACH_BLOCK(inner, op) {
      if (!is_pure(inner)) return false;
    }
  }
  return true;
}

// The loops that are whole results of `map`, as a set of bits.
static unsigned loops_in(const ct_affine_map *map) {
  unsigned loops = 0;
  CT_EACH(i, map->results) {
    if (ct_sole_input(&map->results.items[i]) >= 0)
      loops |= 1U << ct_sole_input(&map->results.items[i]);
  }
  return loops;
}

// For a GPU: the loops that each output tells apart, but for those that the op calls reductions.
static unsigned parallel_loops(const ct_import *it, const ct_structured *s) {
  unsigned loops = it->r->module->options.gpu.chip && is_pure(s->b.block) ? ~s->reductions : 0;
  for (size_t i = s->input_count; i < s->maps.len; i++) loops &= loops_in(s->maps.items[i]);
  return s->input_count < s->maps.len ? loops : 0;
}

static void run_loops(const ct_import *it, const ct_structured *s, ct_builder *b,
                      ct_value_vec yielded) {
  unsigned parallel = parallel_loops(it, s);
  ct_nest outer = ct_open_parallel_box(b, &s->box, parallel);
  ct_shape rest = {0}, index = {0};
  for (unsigned i = 0; i < s->box.rank; i++)
    if (!(parallel >> i & 1)) rest.sizes[rest.rank++] = s->box.sizes[i];
  ct_nest nest = ct_open_box(&outer.b, &rest);
  for (unsigned first = 0, second = 0; index.rank < s->box.rank; index.rank++)
    index.sizes[index.rank] =
        parallel >> index.rank & 1 ? outer.index[first++] : nest.index[second++];
  ct_mapping mapping = copy_body(it, s, &nest.b, index.sizes, yielded, true);
  CT_EACH(i, yielded) {
    ct_item output = s->operands.items[s->input_count + i];
    ct_view view = ct_unpack_view(&nest.b, output.type, output.parts);
    ct_shape place = ct_apply_map(it, &nest.b, s->maps.items[s->input_count + i], index.sizes);
    ct_value *value = ct_mapped(&mapping, yielded.items[i]);
    if (s->first_wins) value = first_winning(&nest.b, value);
    ct_store(&nest.b, value, ct_view_address(&nest.b, &view, place.sizes), 0);
  }
  ct_close_nest(&nest, (ct_value_vec){0});
  ct_close_nest(&outer, (ct_value_vec){0});
}

static void call_loops(ct_import *it, const ct_structured *s, ct_value_vec yielded) {
  ct_builder b = ct_open_function(it);
  ct_structured in_memory = *s;
  ct_view *views = CT_NEW_ARRAY(it->arena, ct_view, yielded.len);
  bool computes = is_pure(s->b.block);
  in_memory.operands.items = CT_NEW_ARRAY(it->arena, ct_item, s->operands.len);
  CT_EACH(i, s->operands) {
    ct_item item = s->operands.items[i];
    computes &= item.type->kind != CT_TEXT_MEMREF;
    if (i >= s->input_count) {
      ct_shape shape = ct_shape_of(&b, item.parts[0]);
      ct_item memory =
          ct_new_item(it, ct_shaped_type(it->r->module, CT_TEXT_MEMREF, item.type->element,
                                         item.type->rank, item.type->dims));
      ct_view *view = &views[i - s->input_count];
      *view = ct_new_view(&b, memory.type, &shape, ct_reserve_tape);
      ct_write_tensor(&b, item.parts[0], view->pointer);
      ct_pack_view(view, memory.type, memory.parts);
      item = memory;
    }
    in_memory.operands.items[i] = item;
  }
  run_loops(it, &in_memory, &b, yielded);
  ct_value_vec results = {0};
  CT_EACH(i, yielded) {
    ct_value *tensor = ct_tensor_at(&b, views[i].pointer, yielded.items[i]->type, &views[i].shape);
    CT_PUSH(it->arena, &results,
            ct_cast_tensor(&b, tensor, s->operands.items[s->input_count + i].type->plain));
  }
  if (computes) b.block->func->summary = CT_COMPUTES;
  results = ct_close_function(it, &b, results);
  it->results = ct_items_of(it, results.len, results.items);
}

static bool meets_places_once(const ct_structured *s, size_t operand) {
  for (unsigned i = 0; i < s->box.rank; i++)
    if (!(loops_in(s->maps.items[operand]) >> i & 1) && !ct_is_int(s->box.sizes[i], 1))
      return false;
  return true;
}

static bool meets_all_places(const ct_structured *s, size_t operand) {
  const ct_affine_map *map = s->maps.items[operand];
  return (size_t)__builtin_popcount(loops_in(map)) == map->results.len;
}

typedef struct {
  ct_combiner combiner;
  ct_value *term;  // null if no kernel will do
  ct_opcode code;  // that took the term in
} recipe;

// maxnumf is a maximum of what is not NaN, provided that it starts from a number.
static bool starts_from_number(const ct_value *init) {
  double start;
  return ct_is(init, CT_OP_SPLAT) && ct_float_value(ct_operand(init->op, 0), &start) &&
         !isnan(start);
}

static ct_combiner combiner_of(const ct_op *op, size_t own, const ct_value *init) {
  const ct_type *type = ct_result(op)->type;
  for (ct_combiner combiner = CT_ADD; combiner <= CT_MIN; combiner++)
    if (op->code == ct_combining_op(combiner, type)) return combiner;
  switch (op->code) {
    case CT_OP_SUBF: return own ? CT_SET : CT_ADD;
    case CT_OP_MAXNUMF: return starts_from_number(init) ? CT_MAX : CT_SET;
    case CT_OP_MINNUMF: return starts_from_number(init) ? CT_MIN : CT_SET;
    case CT_OP_ANDI: return type == &ct_i1 ? CT_MAX : CT_SET;  // true is -1
    case CT_OP_ORI: return type == &ct_i1 ? CT_MIN : CT_SET;
    default: return CT_SET;
  }
}

// `running` has what depends on an output that is met more than once.
static recipe find_recipe(const ct_structured *s, const value_set *running, size_t output,
                          ct_value *yielded) {
  if (meets_places_once(s, output))
    return (recipe){.term = holds(running, yielded) ? NULL : yielded};
  const ct_op *op = yielded->op;
  for (size_t own = 0; op && op->operands.len == 2 && own < 2; own++) {
    ct_combiner combiner = combiner_of(op, own, s->operands.items[output].parts[0]);
    if (combiner && ct_operand(op, own) == s->elements[output] &&
        !holds(running, ct_operand(op, 1 - own)))
      return (recipe){combiner, ct_operand(op, 1 - own), op->code};
  }
  return (recipe){0};
}

// Null unless kernels will do for all results.
static recipe *find_recipes(const ct_import *it, const ct_structured *s, ct_value_vec yielded) {
  value_set running = new_set(it, s);
  CT_EACH(i, s->operands) {
    if (s->operands.items[i].type->kind == CT_TEXT_MEMREF) return NULL;
    if (i >= s->input_count && !meets_places_once(s, i)) add(&running, s->elements[i]);
  }
  CT_EACH_OP(op, s->b.block) {
    if (ct_ops[op->code].form > CT_FORM_CAST && op->code != CT_OP_EXTRACT && op->code != CT_OP_DIM)
      return NULL;
    CT_EACH(i, op->operands) {
      if (holds(&running, ct_operand(op, i))) add(&running, ct_result(op));
    }
  }
  recipe *recipes = CT_NEW_ARRAY(it->arena, recipe, yielded.len);
  CT_EACH(i, yielded) {
    recipes[i] = find_recipe(s, &running, s->input_count + i, yielded.items[i]);
    if (!recipes[i].term) return NULL;
  }
  return recipes;
}

static ct_value *term_at(const ct_import *it, const ct_structured *s, ct_kernel *k, recipe how) {
  ct_mapping mapping = copy_body(it, s, &k->b, k->index, (ct_value_vec){&how.term, 1, 0}, false);
  ct_value *term = ct_mapped(&mapping, how.term);
  if (how.code == CT_OP_SUBF) return ct_unary(&k->b, CT_OP_NEGF, term);
  if (how.code != CT_OP_MAXNUMF && how.code != CT_OP_MINNUMF) return term;
  ct_value *is_nan = ct_compare(&k->b, CT_F_UNO, term, term);
  return ct_select(&k->b, is_nan, ct_identity(&k->b, how.combiner, term->type), term);
}

// The position of a point among those that share its place in the output.
static ct_value *position_at(const ct_structured *s, size_t output, ct_kernel *k) {
  ct_value *position = ct_index(&k->b, 0);
  for (unsigned i = 0; i < s->box.rank; i++) {
    if (loops_in(s->maps.items[output]) >> i & 1) continue;
    position = ct_binary(&k->b, CT_OP_MULI, position, s->box.sizes[i]);
    position = ct_binary(&k->b, CT_OP_ADDI, position, k->index[i]);
  }
  return position;
}

// `extremes` with the derivative of the first term that reaches each, or else that of `init`.
static ct_value *credit_first(ct_import *it, const ct_structured *s, size_t output, recipe how,
                              ct_value *extremes) {
  ct_builder *b = &it->b;
  ct_value *init = s->operands.items[output].parts[0], *never = ct_index(b, INT64_MAX);
  ct_shape shape = ct_sizes_of(it, s->operands.items[output]);
  ct_value *firsts = ct_filled(b, never, &shape), *winners = init;
  for (int is_picking = 0; is_picking < 2; is_picking++) {
    ct_kernel k = ct_open_kernel(b, &s->box);
    ct_shape place = ct_apply_map(it, &k.b, s->maps.items[output], k.index);
    ct_value *term = term_at(it, s, &k, how), *position = position_at(s, output, &k);
    if (is_picking) {
      ct_value *is_first = ct_compare(&k.b, CT_EQ, position, ct_extract(&k.b, firsts, place.sizes));
      winners = ct_close_kernel(&k, init, CT_SET, is_first, term, place.sizes);
      continue;
    }
    ct_value *reaches = ct_compare(&k.b, CT_F_OEQ, term, ct_extract(&k.b, extremes, place.sizes));
    ct_value *beats = ct_compare(&k.b, CT_F_UNE, term, ct_extract(&k.b, init, place.sizes));
    position = ct_select(&k.b, ct_binary(&k.b, CT_OP_ANDI, reaches, beats), position, never);
    firsts = ct_close_kernel(&k, firsts, CT_MIN, NULL, position, place.sizes);
  }
  ct_kernel k = ct_open_kernel(b, &shape);
  ct_value *value = ct_extract(&k.b, extremes, k.index);
  return ct_close_map(&k,
                      ct_binary(&k.b, CT_OP_SURROGATE, value, ct_extract(&k.b, winners, k.index)));
}

// What `term` is outside the body, if it is plainly the same at all points; or null.
static ct_value *fixed_value(ct_import *it, const ct_structured *s, ct_value *term) {
  if (ct_block_of(term) != s->b.block) return term;
  if (ct_is(term, CT_OP_CONSTANT)) return ct_const_bits(&it->b, term->type, term->op->bits);
  if (term->op || term->index < s->box.rank) return NULL;
  ct_item operand = s->operands.items[term->index - s->box.rank];
  return operand.type->kind == CT_TEXT_SCALAR ? operand.parts[0] : NULL;
}

static ct_value *run_kernel(ct_import *it, const ct_structured *s, size_t output, recipe how) {
  ct_value *init = s->operands.items[output].parts[0];
  if (how.combiner == CT_SET && meets_all_places(s, output)) {
    ct_shape shape = ct_apply_map(it, &it->b, s->maps.items[output], s->box.sizes);
    ct_value *fixed = fixed_value(it, s, how.term);
    if (fixed) return ct_filled(&it->b, fixed, &shape);
    init = ct_empty_tensor(&it->b, how.term->type, &shape);
  }
  ct_kernel k = ct_open_kernel(&it->b, &s->box);
  ct_value *term = term_at(it, s, &k, how);
  ct_shape place = ct_apply_map(it, &k.b, s->maps.items[output], k.index);
  ct_value *result = ct_close_kernel(&k, init, how.combiner, NULL, term, place.sizes);
  bool has_ties = s->first_wins && how.combiner && term->type->kind == CT_FLOAT;
  return has_ties ? credit_first(it, s, output, how, result) : result;
}

void ct_close_structured(ct_import *it, ct_structured *s, ct_value_vec yielded) {
  CT_EACH(i, yielded) {
    if (yielded.items[i]->type != s->elements[s->input_count + i]->type)
      ct_reject(it, "computes %s for an output of %s", yielded.items[i]->type->text,
                s->elements[s->input_count + i]->type->text);
  }
  s->end_id = it->r->module->value_count;
  if (!yielded.len || s->operands.items[s->input_count].type->kind == CT_TEXT_MEMREF) {
    run_loops(it, s, &it->b, yielded);
    return;
  }
  const recipe *recipes = find_recipes(it, s, yielded);
  if (!recipes) call_loops(it, s, yielded);
  for (size_t i = 0; recipes && i < yielded.len; i++) {
    ct_item result = ct_item_of(it, run_kernel(it, s, s->input_count + i, recipes[i]));
    ct_give_item(it, ct_conform_item(it, result, s->operands.items[s->input_count + i].type));
  }
}
