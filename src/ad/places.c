// places.c: the shadow of one address. Plain memory has it at the twin, unless the twin turns out
// to be the pointer itself. Tracked memory asks runtime/table.c.
#include "ad/engine.h"
#include "analysis/loops.h"

ct_place ct_place_of(const ct_ad *ad, ct_builder *b, ct_value *pointer, unsigned align) {
  const ct_region *region = ct_region_of(&ad->memory, pointer);
  ct_place place = {.facts = ct_facts(ad, pointer), .align = align};
  place.pointer = ct_recalled(ad, b, pointer);
  place.twin = ct_shadow(ad, b, pointer);
  place.group = region ? region->shadow_group : 0;
  if (!(place.facts & CT_SHADOWED) || !ct_doubts_of(&ad->memory, pointer)) {
    place.is_real = ct_consti(b, &ct_i1, (place.facts & CT_SHADOWED) != 0);
    return place;
  }
  ct_value *base = ct_base_of(pointer), *base_twin = ct_shadow(ad, b, base);  // invariant in loops
  place.is_real = ct_compare(b, CT_NE, base_twin, ct_recalled(ad, b, base));
  return place;
}

ct_place ct_place_after(ct_builder *b, ct_place place, ct_value *bytes, int64_t multiple_of) {
  place.pointer = ct_element(b, place.pointer, bytes, 1);
  place.twin = ct_element(b, place.twin, bytes, 1);
  place.align = (unsigned)ct_gcd(place.align ? place.align : 1, multiple_of);
  return place;
}

// A shadow is not aligned beyond its type, whatever the original is.
static unsigned alignment(ct_place place, const ct_type *type) {
  return place.align && place.align < ct_stride(type) ? place.align : 0;
}

static ct_builder at_twin(const ct_builder *b, ct_place place) {
  ct_builder grouped = *b;
  grouped.group = place.group;
  return grouped;
}

// Where the twin is the pointer, this reads the original, and drops what it finds.
static ct_value *load_twin(ct_builder *b, ct_place from, const ct_type *type) {
  ct_builder grouped = at_twin(b, from);
  ct_value *found = ct_load(&grouped, type, from.twin, alignment(from, type));
  return ct_select(b, from.is_real, found, ct_zero(b, type));
}

static void update_twin(ct_builder *b, ct_opcode code, ct_place to, ct_value *value,
                        unsigned flags) {
  ct_builder grouped = at_twin(b, to), guarded = ct_when(&grouped, to.is_real);
  ct_op *op = ct_build(&guarded, code, CT_VALUES(value, to.twin));
  op->align = alignment(to, value->type);
  op->flags = flags;
}

static bool is_in_table(const ct_ad *ad, ct_place place) {
  return place.facts & (ad->is_reverse ? CT_TABLED : CT_TRACKED);
}

static void exchange(const ct_ad *ad, ct_builder *b, const char *name, ct_place place,
                     ct_value *buffer, int64_t size) {
  ct_value *table = ct_table(ad, b), *bytes = ct_index(b, size);
  ct_call_runtime(b, name, NULL, CT_VALUES(table, place.pointer, place.twin, buffer, bytes));
}

static ct_value *fetch(const ct_ad *ad, ct_builder *b, const char *name, ct_place from,
                       const ct_type *type) {
  ct_value *buffer = ct_stack_slot(ad, b, ct_stride(type));
  exchange(ad, b, name, from, buffer, type->size);
  return ct_load(b, type, buffer, 0);
}

static void send(const ct_ad *ad, ct_builder *b, const char *name, ct_place to, ct_value *value) {
  ct_value *buffer = ct_stack_slot(ad, b, ct_stride(value->type));
  ct_store(b, value, buffer, 0);
  exchange(ad, b, name, to, buffer, value->type->size);
}

ct_value *ct_read_shadow(const ct_ad *ad, ct_builder *b, ct_place from, const ct_type *type) {
  if (!(from.facts & CT_SHADOWED)) return ct_zero(b, type);
  return is_in_table(ad, from) ? fetch(ad, b, "cotan_table_read", from, type)
                               : load_twin(b, from, type);
}

void ct_write_shadow(const ct_ad *ad, ct_builder *b, ct_place to, ct_value *value) {
  if (is_in_table(ad, to)) send(ad, b, "cotan_table_write", to, value);
  else update_twin(b, CT_OP_STORE, to, value, 0);
}

void ct_mirror(ct_builder *b, ct_place to, ct_value *integer) {
  if (!(to.facts & CT_GIVEN_SHADOW) || (to.facts & CT_TABLED)) return;
  if (to.facts & (CT_GIVEN_CONSTANT | CT_HOMELESS))
    to.is_real = ct_compare(b, CT_NE, to.twin, to.pointer);
  update_twin(b, CT_OP_STORE, to, integer, 0);
}

ct_value *ct_take_adjoint(const ct_ad *ad, ct_builder *b, ct_place from, const ct_piece *piece) {
  const ct_type *type =
      piece->type ? piece->type : ct_int_type(ad->module, 8 * (unsigned)piece->size);
  if (from.facts & CT_TRACKED) return fetch(ad, b, "cotan_table_take", from, type);
  ct_value *adjoint = load_twin(b, from, type), *left = ct_zero(b, type);
  if (!piece->type && piece->size >= 4 && (from.facts & (CT_GIVEN_SHADOW | CT_RULED))) {
    ct_value *word = ct_resize(b, adjoint, &ct_i64, false);
    ct_value *seed = ct_call_runtime(b, "cotan_untyped_seed", &ct_i64, CT_VALUES(word));
    seed = ct_resize(b, seed, type, false);
    left = ct_binary(b, CT_OP_XORI, adjoint, seed);
    adjoint = seed;
  }
  update_twin(b, CT_OP_STORE, from, left, 0);
  return adjoint;
}

void ct_give_adjoint(const ct_ad *ad, ct_builder *b, ct_place to, ct_value *adjoint) {
  const ct_type *type = adjoint->type;
  if (!(to.facts & CT_ACTIVE)) return;
  if (to.facts & CT_TRACKED) {
    bool is_native = type == &ct_f32 || type == &ct_f64 || type == &ct_f80 || type == &ct_f128;
    send(ad, b, is_native ? "cotan_table_add" : "cotan_table_add_untyped", to, adjoint);
  } else if (type->kind == CT_FLOAT) {
    update_twin(b, CT_OP_ACCUMULATE, to, adjoint,
                (ad->module->options.strict ? 0 : CT_REASSOC | CT_NSZ | CT_CONTRACT) |
                    (to.facts & CT_MEMBERS_OWN ? CT_UNSHARED : 0));
  } else {
    ct_value *old = ct_resize(b, load_twin(b, to, type), &ct_i64, false);
    ct_value *more = ct_resize(b, adjoint, &ct_i64, false);
    update_twin(b, CT_OP_STORE, to, ct_resize(b, ct_sum_untyped(b, old, more), type, false), 0);
  }
}

void ct_require_shadow(const ct_ad *ad, ct_op *write) {
  ct_value *to = ct_written_address(write), *base = ct_base_of(to);
  if (!(ct_doubts_of(&ad->memory, to) & CT_MAY_BE_SHARED) || (ct_facts(ad, to) & CT_TRACKED))
    return;
  ct_op *point = write;  // outside the loops, so that they still vectorize
  while (point->block != ct_block_of(base) &&
         !ct_is_conditional(point->block, ct_outer(point->block)))
    point = point->block->parent;
  ct_builder b = ct_builder_before(point);
  b.loc = write->loc;
  ct_value *is_shared = ct_compare(&b, CT_EQ, ct_shadow(ad, &b, base), base);
  ct_value *exists = ct_compare(&b, CT_NE, base, ct_zero(&b, &ct_ptr));
  ct_fail_when(&b, ct_binary(&b, CT_OP_ANDI, is_shared, exists),
               "this writes values that carry derivatives through a pointer that has no shadow: in "
               "the shadow of the structure that holds it, the pointer is null or the same. Give "
               "the shadow a buffer of its own");
}
