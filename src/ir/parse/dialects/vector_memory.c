// vector_memory.c: moving vectors to and from memrefs and tensors, lane by lane.
// A lane that is masked off touches no memory.
#include "ir/parse/dialects/vector.h"

// Where the lanes of a vector lie.
typedef struct {
  ct_item base;
  ct_shape start;
  const ct_text_type *vector;
  int64_t axes[CT_MAX_RANK];  // of the base, for each axis of the vector; -1 repeats an element
  ct_shape limits;  // by axis of the vector: a size of the base that it may run past, or null
} transfer;

static transfer take_transfer(ct_import *it, unsigned kinds) {
  transfer t = {.base = ct_take(it, kinds)};
  if (!t.base.type->element->plain)
    ct_reject(it, "cannot work on memrefs of vectors; use memref.load and memref.store");
  t.start = ct_take_subscripts(it, t.base.type->rank);
  return t;
}

// By default the vector lies along the last axes.
static void lay_out(ct_import *it, transfer *t, const ct_text_type *vector) {
  const ct_attribute *given = ct_optional(it, "permutation_map");
  unsigned rank = t->base.type->rank, seen = 0;
  t->vector = vector;
  if (given) ct_expect_kind(it->r, given, CT_ATTRIBUTE_MAP);
  if (vector->kind != CT_TEXT_VECTOR || ct_scalar_in(vector) != ct_scalar_in(t->base.type) ||
      (given ? given->map->inputs != rank || given->map->results.len != vector->rank
             : vector->rank > rank && vector->count > 1))
    ct_reject(it, "cannot place %s in %s", ct_spelled(it->arena, vector),
              ct_spelled(it->arena, t->base.type));
  for (unsigned i = 0; i < vector->rank; i++) {
    const ct_affine_expr *expr = given ? &given->map->results.items[i] : NULL;
    t->axes[i] = expr ? ct_sole_input(expr) : (int64_t)rank - vector->rank + i;
    if (t->axes[i] < 0 ? expr && (expr->steps.len > 1 || expr->steps.items[0].number)
                       : seen >> t->axes[i] & 1)
      ct_reject(it, "needs a map whose results are different dimensions, or 0");
    if (t->axes[i] >= 0) seen |= 1U << t->axes[i];
  }
}

static void add_limits(ct_import *it, transfer *t) {
  ct_numbers in_bounds = ct_numbers_in(it, ct_optional(it, "in_bounds"));
  ct_shape sizes = ct_sizes_of(it, t->base);
  for (unsigned i = 0; i < t->vector->rank; i++)
    if (t->axes[i] >= 0 && (i >= in_bounds.len || !in_bounds.items[i]))
      t->limits.sizes[i] = sizes.sizes[t->axes[i]];
}

// The place of the lane at `index`. `*mask` also gets whether that is within the limits.
static ct_shape place_at(ct_builder *b, const transfer *t, ct_value *const *index,
                         ct_value **mask) {
  ct_shape place = t->start;
  for (unsigned i = 0; i < t->vector->rank; i++) {
    if (t->axes[i] < 0) continue;
    ct_value **own = &place.sizes[t->axes[i]];
    *own = ct_binary_nsw(b, CT_OP_ADDI, *own, index[i]);
    if (t->limits.sizes[i])
      *mask = ct_binary(b, CT_OP_ANDI, *mask, ct_compare(b, CT_SLT, *own, t->limits.sizes[i]));
  }
  return place;
}

static ct_shape place_of_lane(ct_import *it, const transfer *t, size_t lane, ct_value **mask) {
  ct_position p = ct_lane_position(t->vector, lane);
  ct_value *index[CT_MAX_RANK];
  ct_expect_room(it, 0);
  for (unsigned i = 0; i < t->vector->rank; i++) index[i] = ct_index(&it->b, p.at[i]);
  return place_at(&it->b, t, index, mask);
}

static ct_value *read_if(ct_builder *b, ct_item base, ct_value *const *place, ct_value *mask,
                         ct_value *otherwise) {
  if (ct_is(mask, CT_OP_CONSTANT))
    return ct_is_int(mask, 0) ? otherwise : ct_read_element(b, base, place);
  if (base.type->plain)
    return ct_select(b, mask, ct_extract_if(b, mask, base.parts[0], place), otherwise);
  ct_op *branch = ct_if(b, mask);
  ct_builder arm = ct_builder_in(branch->regions[0], b);
  ct_value *element = ct_read_element(&arm, base, place);
  ct_build(&arm, CT_OP_YIELD, CT_VALUES(element));
  arm = ct_builder_in(branch->regions[1], b);
  ct_build(&arm, CT_OP_YIELD, CT_VALUES(otherwise));
  return ct_add_result(branch, otherwise->type);
}

static void write_if(ct_builder *b, ct_item base, ct_value *const *place, ct_value *mask,
                     ct_value *value) {
  if (ct_is_int(mask, 0)) return;
  if (base.type->plain) {
    ct_kernel k = ct_open_kernel(b, &(ct_shape){0});
    base.parts[0] = ct_close_kernel(&k, base.parts[0], CT_SET, mask, value, place);
    return;
  }
  ct_builder guarded = ct_when(b, mask);
  ct_view view = ct_unpack_view(&guarded, base.type, base.parts);
  ct_store(&guarded, value, ct_view_address(&guarded, &view, place), 0);
}

// One i1 for each lane. A transfer's own mask has the axes in the order of the base, and lacks
// those that repeat.
static ct_value **take_transfer_mask(ct_import *it, const transfer *t) {
  size_t count = 1;
  for (unsigned i = 0; i < t->vector->rank; i++)
    count *= t->axes[i] < 0 ? 1 : (size_t)t->vector->dims[i];
  ct_value **masks[] = {ct_outer_mask(it, count), NULL};
  if (ct_operands_left(it)) {
    ct_item own = ct_take(it, CT_TEXT_VECTOR);
    if (own.type->count != count || ct_scalar_in(own.type) != &ct_i1)
      ct_reject(it, "needs a mask of %zu elements", count);
    masks[1] = own.parts;
  }
  ct_value **lanes = CT_NEW_ARRAY(it->arena, ct_value *, t->vector->count),
           *always = ct_consti(&it->b, &ct_i1, 1);
  for (size_t lane = 0; lane < t->vector->count; lane++) {
    ct_position p = ct_lane_position(t->vector, lane);
    int64_t own = 0;
    for (unsigned axis = 0; axis < t->base.type->rank; axis++)
      for (unsigned i = 0; i < t->vector->rank; i++)
        if (t->axes[i] == axis) own = (own * t->vector->dims[i]) + p.at[i];
    lanes[lane] = masks[0] ? masks[0][own] : always;
    if (masks[1]) lanes[lane] = ct_binary(&it->b, CT_OP_ANDI, lanes[lane], masks[1][own]);
  }
  return lanes;
}

static void lower_transfer_read(ct_import *it) {
  transfer t = take_transfer(it, CT_TEXT_STORED);
  ct_item result = ct_give_vector(it, t.base.type);
  ct_value *padding = ct_take_scalar(it, ct_scalar_in(t.base.type));
  lay_out(it, &t, result.type);
  add_limits(it, &t);
  ct_value **masks = take_transfer_mask(it, &t);
  for (size_t i = 0; i < result.type->count; i++) {
    ct_shape place = place_of_lane(it, &t, i, &masks[i]);
    result.parts[i] = read_if(&it->b, t.base, place.sizes, masks[i], padding);
  }
}

static ct_value *lane_in_kernel(ct_kernel *k, const ct_text_type *vector, ct_value **lanes) {
  bool is_uniform = true;
  for (size_t i = 0; i < vector->count; i++) is_uniform &= lanes[i] == lanes[0];
  if (is_uniform) return lanes[0];
  ct_builder ahead = ct_builder_before(k->op);
  const ct_type *type =
      ct_tensor_type(ct_module_of(k->op), lanes[0]->type, vector->rank, vector->dims);
  return ct_extract(&k->b, ct_tensor_of_scalars(&ahead, type, lanes), k->index);
}

static ct_value *write_to_tensor(ct_import *it, const transfer *t, ct_item vector,
                                 ct_value **masks) {
  ct_shape box = ct_sizes_of(it, vector);
  ct_kernel k = ct_open_kernel(&it->b, &box);
  ct_value *mask = lane_in_kernel(&k, vector.type, masks);
  ct_shape place = place_at(&k.b, t, k.index, &mask);
  return ct_close_kernel(&k, t->base.parts[0], CT_SET, mask,
                         lane_in_kernel(&k, vector.type, vector.parts), place.sizes);
}

static void lower_transfer_write(ct_import *it) {
  ct_item vector = ct_take(it, CT_TEXT_VECTOR);
  transfer t = take_transfer(it, CT_TEXT_STORED);
  lay_out(it, &t, vector.type);
  for (unsigned i = 0; i < vector.type->rank; i++)
    if (t.axes[i] < 0 && vector.type->dims[i] > 1) ct_reject(it, "cannot broadcast");
  add_limits(it, &t);
  ct_value **masks = take_transfer_mask(it, &t);
  if (t.base.type->plain) ct_give(it, write_to_tensor(it, &t, vector, masks));
  for (size_t i = 0; !t.base.type->plain && i < vector.type->count; i++) {
    ct_shape place = place_of_lane(it, &t, i, &masks[i]);
    write_if(&it->b, t.base, place.sizes, masks[i], vector.parts[i]);
  }
}

// How the lanes of a load or a store find their places along the last axis.
enum { MASKED = 1, INDEXED = 2, PACKED = 4, STORES = 8 };

typedef struct {
  transfer t;
  ct_item offsets, mask, values;
} access;

// The offsets of a gather count elements in memory from the start, also past the end of a row.
static ct_shape gathered_place(ct_import *it, const access *a, ct_value *offset) {
  ct_builder *b = &it->b;
  ct_shape place = a->t.start, sizes = ct_sizes_of(it, a->t.base);
  offset = ct_resize(b, offset, &ct_i64, true);
  for (unsigned i = place.rank; i-- > 0;) {
    place.sizes[i] = ct_binary(b, CT_OP_ADDI, place.sizes[i], offset);
    if (!i || !a->t.base.type->plain) break;
    ct_value *size = ct_binary_imm(b, CT_OP_MAXSI, sizes.sizes[i], 1);
    offset = ct_floor_div(b, place.sizes[i], size);
    place.sizes[i] =
        ct_binary(b, CT_OP_SUBI, place.sizes[i], ct_binary(b, CT_OP_MULI, offset, size));
  }
  return place;
}

// A plain load has no values, but room for them.
static access take_plain_access(ct_import *it, bool stores) {
  access a = {.values = stores ? ct_take(it, CT_TEXT_VECTOR)
                               : ct_new_item(it, ct_result_type(it, CT_TEXT_VECTOR))};
  a.t = take_transfer(it, CT_TEXT_MEMREF);
  lay_out(it, &a.t, a.values.type);
  return a;
}

static access take_masked_access(ct_import *it, int how) {
  access a = {.t = take_transfer(it, how & INDEXED ? CT_TEXT_STORED : CT_TEXT_MEMREF)};
  if (how & INDEXED) a.offsets = ct_take(it, CT_TEXT_VECTOR);
  a.mask = ct_take(it, CT_TEXT_VECTOR);
  a.values = ct_take_typed(it, ct_type_like(it->r, a.mask.type, ct_scalar_in(a.t.base.type)));
  if (ct_scalar_in(a.mask.type) != &ct_i1) ct_reject(it, "needs a mask of i1");
  if ((how & INDEXED) &&
      (!ct_same_dims(a.offsets.type, a.mask.type) || ct_scalar_in(a.offsets.type)->kind != CT_INT))
    ct_reject(it, "needs an integer offset for each lane");
  if (how & (INDEXED | PACKED)) a.t.vector = a.values.type;
  else lay_out(it, &a.t, a.values.type);
  return a;
}

static void lower_access(ct_import *it) {
  ct_builder *b = &it->b;
  int how = it->text->spelling->variant;
  access a = how & MASKED ? take_masked_access(it, how) : take_plain_access(it, how & STORES);
  ct_item result = ct_new_item(it, how & STORES ? a.t.base.type : a.t.vector);
  ct_value **outer = ct_outer_mask(it, a.t.vector->count), *used = ct_index(b, 0);
  for (size_t i = 0; (how & STORES) && i < ct_part_count(result.type); i++)
    result.parts[i] = a.t.base.parts[i];
  for (size_t i = 0; i < a.t.vector->count; i++) {
    ct_value *mask = how & MASKED ? a.mask.parts[i] : ct_consti(b, &ct_i1, 1);
    if (outer) mask = ct_binary(b, CT_OP_ANDI, mask, outer[i]);
    ct_shape place = a.offsets.parts || (how & PACKED)
                         ? gathered_place(it, &a, a.offsets.parts ? a.offsets.parts[i] : used)
                         : place_of_lane(it, &a.t, i, &mask);
    if (how & PACKED) used = ct_binary(b, CT_OP_ADDI, used, ct_resize(b, mask, &ct_i64, false));
    if (how & STORES) write_if(b, result, place.sizes, mask, a.values.parts[i]);
    else result.parts[i] = read_if(b, a.t.base, place.sizes, mask, a.values.parts[i]);
  }
  if (result.type->kind != CT_TEXT_MEMREF) ct_give_item(it, result);
}

// Vectors lie in memory without padding, so only the type changes.
static void lower_type_cast(ct_import *it) {
  ct_item source = ct_take(it, CT_TEXT_MEMREF);
  const ct_text_type *type = ct_result_type(it, CT_TEXT_MEMREF);
  if (ct_part_count(type) > 1 || type->has_layout || source.type->has_layout ||
      type->size != source.type->size || ct_scalar_in(type) != ct_scalar_in(source.type))
    ct_reject(it, "does not give a %s", ct_spelled(it->arena, type));
  ct_give_item(it, (ct_item){type, source.parts});
}

// clang-format off
const ct_spelling ct_vector_memory_ops[] = {
    {"vector.transfer_read", lower_transfer_read, .format = "% [%] , %* : T0 , TR"},
    {"vector.transfer_write", lower_transfer_write, .format = "% , % [%] (? , % ?) : T0 , T1"},
    {"vector.load", lower_access, .format = "% [%] : T0 , TR"},
    {"vector.store", lower_access, "% , % [%] : T1 , T0", .variant = STORES},
    {"affine.vector_load", lower_access, ", TR", .read = ct_read_affine_access},
    {"affine.vector_store", lower_access, ", T", ct_read_affine_access, .variant = STORES},
    {"vector.maskedload", lower_access, "% [%] , % , % : T0 , T2 , T3 into TR", .variant = MASKED},
    {"vector.maskedstore", lower_access, "% [%] , % , % : T0 , T2 , T3", .variant = MASKED | STORES},
    {"vector.expandload", lower_access, "% [%] , % , % : T0 , T2 , T3 into TR", .variant = MASKED | PACKED},
    {"vector.compressstore", lower_access, "% [%] , % , % : T0 , T2 , T3", .variant = MASKED | PACKED | STORES},
    {"vector.gather", lower_access, "% [%] [%] , % , % : T0 , T2 , T3 , T4 into TR", .variant = MASKED | INDEXED},
    {"vector.scatter", lower_access, "% [%] [%] , % , % : T0 , T2 , T3 , T4 (? -> TR ?)",
     .variant = MASKED | INDEXED | STORES},
    {"vector.type_cast", lower_type_cast, .format = "% : T0 to TR"},
    {0},
};
// clang-format on
