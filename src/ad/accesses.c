// accesses.c: the rules for loads and stores.
// A load's adjoint accumulates in the shadow; a store's reads it and then zeroes it. An integer is
// taken apart into the floats that its bytes may be.
#include "ad/engine.h"

static void shadow_load(ct_ad *ad, ct_builder *b, const ct_op *op) {
  ct_value *result = ct_result(op);
  if (!ct_has_shadow(ad, result)) return;
  ct_place from = ct_place_of(ad, b, ct_operand(op, 0), op->align);
  ct_value *shadow = ct_read_shadow(ad, b, from, result->type);
  ct_value *read = ct_is(shadow, CT_OP_SELECT) ? ct_operand(shadow->op, 1) : shadow;
  if (ct_is(read, CT_OP_LOAD) && !(from.facts & CT_TABLED))
    read->op->flags |= op->flags & CT_STABLE;
  if (result->type == &ct_ptr && (ct_doubts_of(&ad->memory, result) || (from.facts & CT_TABLED))) {
    ct_value *is_unset = ct_compare(b, CT_EQ, shadow, ct_zero(b, &ct_ptr));
    shadow = ct_select(b, is_unset, result, shadow);
  }
  *ct_shadow_slot(ad, result) = shadow;
}

// The table forgets a tangent when its bytes change, so the old one is read ahead of the op.
static void accumulate_tangent(const ct_ad *ad, ct_builder *b, ct_op *op, ct_place to) {
  ct_value *value = ct_operand(op, 0), *more = ct_shadow(ad, b, value);
  if (!(to.facts & CT_TRACKED)) {
    if (ct_active(ad, value)) ct_give_adjoint(ad, b, to, more);
    return;
  }
  ct_builder ahead = ct_builder_before(op);
  ct_value *old = ct_read_shadow(ad, &ahead, to, value->type);
  ct_write_shadow(ad, b, to, ct_sum(ad, b, value, old, more));
}

static void shadow_store(ct_ad *ad, ct_builder *b, ct_op *op) {
  ct_value *value = ct_operand(op, 0), *pointer = ct_operand(op, 1);
  unsigned facts = ct_facts(ad, pointer);
  if (!(facts & CT_SHADOWED)) return;
  unsigned contents = ct_contents(&ad->memory, pointer, value->type->size);
  bool holds_tangent = !ad->is_reverse && (facts & CT_ACTIVE) && ct_may_be_float(contents);
  bool holds_twin = (contents & CT_HOLDS_TWIN) && value->type->kind != CT_FLOAT;
  if (ct_active(ad, value) && ct_may_be_float(contents)) ct_require_shadow(ad, op);
  ct_place to = ct_place_of(ad, b, pointer, op->align);
  if (op->code == CT_OP_ACCUMULATE) {
    if (holds_tangent) accumulate_tangent(ad, b, op, to);
  } else if (holds_tangent || holds_twin) {
    // An integer is its own twin, so a count in the user's shadow survives beside pointers.
    bool is_own_twin = !ct_has_shadow(ad, value) && !ct_may_be_float(contents);
    ct_write_shadow(ad, b, to, is_own_twin ? value : ct_shadow(ad, b, value));
  } else if (contents == CT_HOLDS_INT) {
    ct_mirror(b, to, value);
  }
}

void ct_shadow_access(ct_ad *ad, ct_builder *b, ct_op *op) {
  if (op->code == CT_OP_LOAD) shadow_load(ad, b, op);
  else shadow_store(ad, b, op);
}

typedef CT_VEC(ct_piece) piece_vec;

// The parts of an access that may have adjoints. Those without a type are moved as raw bits.
static piece_vec float_pieces(const ct_ad *ad, const ct_op *op) {
  const ct_type *type = ct_accessed_type(op);
  const ct_value *pointer = ct_operand(op, op->operands.len - 1);
  piece_vec pieces = {0};
  if (type->kind == CT_FLOAT)
    CT_PUSH(ad->arena, &pieces, (ct_piece){.size = type->size, .type = type});
  if (type->kind != CT_INT || type->bits % 8) return pieces;
  ct_layout layout = ct_layout_of_access(&ad->memory, op);
  bool has_whole = false;
  CT_EACH(i, layout.pieces)
    has_whole |= layout.pieces.items[i].type && layout.pieces.items[i].type->kind == CT_FLOAT;
  bool is_mixed = layout.is_ambiguous && !ct_sole_float_type(&ad->memory, pointer, type->size);
  bool is_part = !has_whole && (ct_contents(&ad->memory, pointer, type->size) & CT_HOLDS_FLOAT);
  bool is_own = !(ct_facts(ad, pointer) & (CT_GIVEN_SHADOW | CT_RULED));
  CT_EACH(i, layout.pieces) {
    ct_piece piece = is_mixed ? (ct_piece){.size = type->size} : layout.pieces.items[i];
    bool is_raw = piece.type ? is_part && is_own && piece.type->kind == CT_INT
                             : is_mixed || is_part || piece.has_shards || ad->has_untyped;
    if (piece.type && piece.type->kind == CT_FLOAT) CT_PUSH(ad->arena, &pieces, piece);
    for (int64_t at = 0; is_raw && at < piece.size; at += 8)
      CT_PUSH(ad->arena, &pieces,
              (ct_piece){.offset = piece.offset + at,
                         .size = piece.size - at < 8 ? piece.size - at : 8});
    if (is_mixed) break;
  }
  return pieces;
}

static ct_place place_of_piece(ct_builder *b, ct_place whole, const ct_piece *piece) {
  return piece->offset ? ct_place_after(b, whole, ct_index(b, piece->offset), piece->offset)
                       : whole;
}

static void reverse_load(ct_ad *ad, ct_builder *b, const ct_op *op, ct_place place) {
  ct_value *adjoint = ct_active(ad, ct_result(op)) ? *ct_adjoint_slot(ad, ct_result(op)) : NULL;
  piece_vec pieces = adjoint ? float_pieces(ad, op) : (piece_vec){0};
  CT_EACH(i, pieces) {
    const ct_piece *piece = &pieces.items[i];
    const ct_type *type =
        piece->type ? piece->type : ct_int_type(ad->module, 8 * (unsigned)piece->size);
    ct_value *part = type == adjoint->type
                         ? adjoint
                         : ct_extract_bits(b, adjoint, 8 * (unsigned)piece->offset, type);
    ct_give_adjoint(ad, b, place_of_piece(b, place, piece), part);
  }
}

static void reverse_store(ct_ad *ad, ct_builder *b, const ct_op *op, ct_place place) {
  const ct_value *value = ct_operand(op, 0);
  if (op->code == CT_OP_ACCUMULATE &&
      !(place.facts & CT_TABLED)) {  // other threads may read it too
    ct_add_adjoint(ad, b, value, ct_read_shadow(ad, b, place, value->type));
    return;
  }
  piece_vec pieces = float_pieces(ad, op);
  ct_value *adjoint = NULL;
  CT_EACH(i, pieces) {
    const ct_piece *piece = &pieces.items[i];
    ct_value *part = ct_take_adjoint(ad, b, place_of_piece(b, place, piece), piece);
    if (part->type != value->type)
      part = ct_deposit_bits(b, part, 8 * (unsigned)piece->offset, value->type);
    adjoint = adjoint ? ct_binary(b, CT_OP_ORI, adjoint, part) : part;
  }
  if (op->code == CT_OP_ACCUMULATE)
    ct_give_adjoint(ad, b, place, adjoint);  // the old value lives on
  ct_add_adjoint(ad, b, value, adjoint);
}

void ct_reverse_access(ct_ad *ad, ct_builder *b, const ct_op *op) {
  ct_value *pointer = ct_operand(op, op->operands.len - 1);
  if (!(ct_facts(ad, pointer) & CT_ACTIVE) || ct_accessed_type(op) == &ct_ptr) return;
  ct_place place = ct_place_of(ad, b, pointer, op->align);
  if (op->code == CT_OP_LOAD) reverse_load(ad, b, op, place);
  else reverse_store(ad, b, op, place);
}
