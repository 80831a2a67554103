// enzyme.c: enzyme.autodiff and enzyme.fwddiff as derivative requests.
//
// Enzyme gives an activity to each value of the text, and we to each of its parts. With a width
// above 1, one shadow holds all directions along a new first axis; that of a scalar is a tensor.
#include "ir/parse/dialects/dialects.h"
#include "ir/signature.h"

enum { MOST_WIDTH = 4096 };

typedef struct {
  char letter;
  bool is_needed;  // the value itself
} activity;

typedef struct {
  ct_import *it;
  unsigned width;
  ct_value_vec operands;
} request_maker;

static activity *activities_in(const ct_import *it, const char *key, const char *noun,
                               const ct_text_type_vec *types) {
  static const char *const words[] = {
      "enzyme_active",      "enzyme_dup", "enzyme_const", "enzyme_activenoneed", "enzyme_dupnoneed",
      "enzyme_constnoneed", NULL};
  const ct_attribute_vec *list = &ct_required(it, key, CT_ATTRIBUTE_LIST)->items;
  if (list->len != types->len)
    ct_reject(it, "needs one activity for each of the %zu %ss", types->len, noun);
  activity *activities = CT_NEW_ARRAY(it->arena, activity, list->len);
  CT_EACH(i, *list) {
    int word = ct_word_in(it->r, list->items[i], words);
    activities[i] = (activity){"adc"[word % 3], word < 3};
    if (activities[i].letter == 'a' && types->items[i]->kind == CT_TEXT_MEMREF)
      ct_reject(it, "cannot have %s %zu active, as it is a memref; duplicate it", noun, i);
  }
  return activities;
}

// The sizes and strides of a memref are constants, and serve its shadows too.
static char part_letter(const ct_text_type *type, size_t part, activity a) {
  return (char)(type->kind == CT_TEXT_MEMREF && part ? 'c' : a.letter);
}

static const char *part_letters(const ct_import *it, const ct_text_type_vec *types,
                                const activity *activities) {
  CT_VEC(char) letters = {0};
  CT_EACH(i, *types) {
    for (size_t k = 0; k < ct_part_count(types->items[i]); k++)
      CT_PUSH(it->arena, &letters, part_letter(types->items[i], k, activities[i]));
  }
  return ct_copy_text(it->r->module->arena, letters.items, letters.len);
}

static const ct_text_type *shadow_type(const request_maker *m, const ct_text_type *type) {
  if (m->width == 1) return type;
  if (type->rank == CT_MAX_RANK) ct_reject(m->it, "has a shadow of more than %d axes", CT_MAX_RANK);
  int64_t dims[CT_MAX_RANK] = {m->width};
  for (unsigned i = 0; i < type->rank; i++) dims[1 + i] = type->dims[i];
  return ct_shaped_type(m->it->r->module, type->element ? type->kind : CT_TEXT_TENSOR,
                        type->element ? type->element : type, type->rank + 1, dims);
}

// The shadow must have the layout of its memref, since both are reached by the same arithmetic.
static void add_memref_shadows(request_maker *m, ct_item primal) {
  ct_import *it = m->it;
  ct_builder *b = &it->b;
  ct_view view = ct_unpack_view(b, primal.type, primal.parts), shadow = ct_take_view(it);
  unsigned first = m->width > 1;
  if (shadow.shape.rank != first + view.shape.rank || !ct_same_type(shadow.element, view.element))
    ct_reject(it, "needs a shadow like %s as operand %zu",
              ct_spelled(it->arena, shadow_type(m, primal.type)), it->taken - 1);
  if (first) ct_agree(it, shadow.shape.sizes[0], ct_index(b, m->width));
  for (unsigned i = 0; i < view.shape.rank; i++) {
    ct_value *size = ct_agree(it, view.shape.sizes[i], shadow.shape.sizes[first + i]);
    ct_value *same = ct_compare(b, CT_EQ, view.strides[i], shadow.strides[first + i]);
    if (ct_is_int(same, -1)) continue;
    ct_require(it, ct_binary(b, CT_OP_ORI, same, ct_compare(b, CT_SLE, size, ct_index(b, 1))),
               "needs each shadow to have the strides of its memref; copy one of the two");
  }
  shadow.shape.rank = first;
  for (unsigned lane = 0; lane < m->width; lane++)
    CT_PUSH(it->arena, &m->operands,
            ct_view_address(b, &shadow, (ct_value *[]){ct_index(b, lane)}));
}

static ct_value *lane_of(ct_import *it, ct_item stacked, const ct_text_type *type, unsigned lane) {
  ct_shape all = ct_sizes_of(it, stacked), box = {.rank = all.rank - 1};
  ct_value *place[CT_MAX_RANK] = {ct_index(&it->b, lane)};
  if (type->kind == CT_TEXT_SCALAR) return ct_extract(&it->b, stacked.parts[0], place);
  for (unsigned i = 0; i < box.rank; i++) box.sizes[i] = all.sizes[1 + i];
  ct_kernel k = ct_open_kernel(&it->b, &box);
  for (unsigned i = 0; i < box.rank; i++) place[1 + i] = k.index[i];
  return ct_conform_item(
             it, ct_item_of(it, ct_close_map(&k, ct_extract(&k.b, stacked.parts[0], place))), type)
      .parts[0];
}

// Part `k` of `shadow` in each direction.
static void add_lanes(request_maker *m, ct_item shadow, const ct_text_type *type, size_t k) {
  ct_expect_room(m->it, m->operands.len + m->width);
  for (unsigned lane = 0; lane < m->width; lane++)
    CT_PUSH(m->it->arena, &m->operands,
            m->width > 1 && type->plain ? lane_of(m->it, shadow, type, lane)
                                        : shadow.parts[(lane * ct_part_count(type)) + k]);
}

static void agree_with_shadow(request_maker *m, ct_item primal, ct_item shadow) {
  ct_shape sizes = ct_sizes_of(m->it, primal), others = ct_sizes_of(m->it, shadow);
  for (unsigned i = 0; i < sizes.rank; i++)
    ct_agree(m->it, sizes.sizes[i], others.sizes[i + (m->width > 1)]);
}

static void add_argument(request_maker *m, const ct_text_type *type, activity a) {
  ct_item primal = ct_take_typed(m->it, type), shadow = {0};
  if (a.letter == 'd' && type->kind != CT_TEXT_MEMREF)
    shadow = ct_take_typed(m->it, shadow_type(m, type));
  if (shadow.type && type->kind == CT_TEXT_TENSOR) agree_with_shadow(m, primal, shadow);
  for (size_t k = 0; k < ct_part_count(type); k++) {
    CT_PUSH(m->it->arena, &m->operands, primal.parts[k]);
    if (shadow.type) add_lanes(m, shadow, type, k);
    else if (part_letter(type, k, a) == 'd') add_memref_shadows(m, primal);
  }
}

static ct_value *stacked(ct_import *it, const ct_text_type *type, ct_value *const *lanes,
                         unsigned width) {
  if (!ct_is_tensor(lanes[0])) return ct_tensor_of_scalars(&it->b, type->plain, lanes);
  ct_shape box = ct_sizes_of(it, ct_item_of(it, lanes[0]));
  ct_shape all = {box.rank + 1, {ct_index(&it->b, width)}};
  for (unsigned i = 0; i < box.rank; i++) all.sizes[1 + i] = box.sizes[i];
  ct_value *whole = ct_empty_tensor(&it->b, ct_scalar_in(type), &all);
  for (unsigned lane = 0; lane < width; lane++) {
    ct_kernel k = ct_open_kernel(&it->b, &box);
    ct_value *place[CT_MAX_RANK] = {ct_index(&k.b, lane)};
    for (unsigned i = 0; i < box.rank; i++) place[1 + i] = k.index[i];
    whole = ct_close_kernel(&k, whole, CT_SET, NULL, ct_extract(&k.b, lanes[lane], k.index), place);
  }
  return whole;
}

// Gives the shadow of a value of `type`, whose parts have their directions `step` values apart.
static void give_shadow(request_maker *m, const ct_text_type *type, ct_value **lanes, size_t step) {
  if (m->width > 1 && type->plain) {
    ct_give(m->it, stacked(m->it, shadow_type(m, type), lanes, m->width));
    return;
  }
  ct_item shadow = ct_new_item(m->it, shadow_type(m, type));
  for (size_t i = 0, count = ct_part_count(type); i < count * m->width; i++)
    shadow.parts[i] = lanes[(i % count * step) + (i / count)];
  ct_give_item(m->it, shadow);
}

// Gives the function's result and its shadow as far as they are wanted, and moves `next` past both.
static ct_item give_result(request_maker *m, const ct_text_type *type, activity a,
                           ct_value ***next) {
  ct_item primal = ct_new_item(m->it, type);
  ct_value **start = *next;
  for (size_t k = 0; k < ct_part_count(type); k++) {
    primal.parts[k] = **next;
    *next += part_letter(type, k, a) == 'd' ? 1 + m->width : 1;
  }
  if (a.is_needed) ct_give_item(m->it, primal);
  if (a.letter != 'd') return primal;
  if (type->kind != CT_TEXT_MEMREF) give_shadow(m, type, start + 1, 1 + m->width);
  else if (m->width == 1) ct_give_item(m->it, (ct_item){type, start + 1});
  else
    ct_reject(m->it,
              "cannot give the shadows of a memref with a width above 1; pass it as an argument");
  return primal;
}

static ct_op *build_request(request_maker *m, ct_func *func, const activity *arguments,
                            const activity *results) {
  ct_import *it = m->it;
  ct_request *request = CT_NEW(it->r->module->arena, ct_request);
  *request = (ct_request){.mode = (ct_mode)it->text->spelling->variant,
                          .width = m->width,
                          .arguments = part_letters(it, &func->declared->type->parts, arguments),
                          .results = part_letters(it, &func->declared->type->results, results)};
  ct_type_vec operand_types = {0}, result_types = {0};
  ct_expect_room(it, (func->params.len + func->results.len) * m->width);
  const char *fault = ct_request_types(it->arena, func, request, &operand_types, &result_types);
  if (fault) ct_reject(it, "%s", fault);
  ct_op *op = ct_insert(it->b.block, it->b.before, CT_OP_DERIVATIVE, it->b.loc);
  op->symbol = func;
  op->request = request;
  CT_EACH(i, result_types) ct_add_result(op, result_types.items[i]);
  return op;
}

static void lower_request(ct_import *it) {
  ct_func *func = ct_symbol_in(it->r, ct_required(it, "fn", CT_ATTRIBUTE_SYMBOL));
  if (func->is_variable || !func->declared) ct_reject(it, "needs a function");
  const ct_text_type *type = func->declared->type;
  request_maker m = {
      it,
      ct_optional(it, "width") ? (unsigned)ct_required_number(it, "width", 1, MOST_WIDTH) : 1,
      {0}};
  const activity *arguments = activities_in(it, "activity", "argument", &type->parts);
  const activity *results = activities_in(it, "ret_activity", "result", &type->results);
  ct_op *op = build_request(&m, func, arguments, results);
  it->b.before = op;
  CT_EACH(i, type->parts) add_argument(&m, type->parts.items[i], arguments[i]);
  ct_item *seeds = CT_NEW_ARRAY(it->arena, ct_item, type->results.len);
  CT_EACH(i, type->results) {
    if (results[i].letter != 'a') continue;
    seeds[i] = ct_take_typed(it, shadow_type(&m, type->results.items[i]));
    for (size_t k = 0; k < ct_part_count(type->results.items[i]); k++)
      add_lanes(&m, seeds[i], type->results.items[i], k);
  }
  CT_EACH(i, m.operands) ct_add_operand(op, m.operands.items[i]);
  it->b.before = op->next;
  ct_import_check(it, op);
  ct_value **next = op->results.items;
  CT_EACH(i, type->results) {
    ct_item result = give_result(&m, type->results.items[i], results[i], &next);
    if (seeds[i].type && result.type->kind == CT_TEXT_TENSOR)
      agree_with_shadow(&m, result, seeds[i]);
  }
  CT_EACH(i, type->parts) {
    if (arguments[i].letter != 'a') continue;
    give_shadow(&m, type->parts.items[i], next, m.width);
    next += ct_part_count(type->parts.items[i]) * m.width;
  }
  if (it->results.len != it->result_types.len)
    ct_expect_types(it, "is declared to give", it->results, &it->result_types);
}

const ct_spelling ct_enzyme_ops[] = {
    {"enzyme.autodiff", lower_request, "@fn (%) F", .variant = CT_REVERSE},
    {"enzyme.fwddiff", lower_request, "@fn (%) F", .variant = CT_FORWARD},
    {0},
};
