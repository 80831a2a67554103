// copies.c: the rules for copies and fills. A fill is a copy from constant memory.
// In plain memory they are retyped by their layout: a loop over its periods, and in it each piece.
#include "ad/engine.h"

enum { MOST_UNROLLED_BYTES = 64 };

typedef struct copy copy;
struct copy {
  ct_ad *ad;
  ct_place to, from;
  ct_value *bytes;
  ct_layout layout;
  bool (*wants)(const copy *c, const ct_piece *piece);
  ct_value *(*take)(const copy *c, ct_builder *b, ct_place to, ct_place from,
                    const ct_piece *piece);
  void (*give)(const copy *c, ct_builder *b, ct_place to, ct_place from, ct_value *value);
  ct_value *descends;  // null where the order does not matter
};

static copy describe(ct_ad *ad, ct_builder *b, const ct_op *op) {
  copy c = {.ad = ad, .layout = ct_layout_of_write(&ad->memory, op)};
  unsigned align = op->align ? op->align : 1;
  c.to = ct_place_of(ad, b, ct_operand(op, 0), align);
  c.from = op->code == CT_OP_MEMSET
               ? (ct_place){c.to.pointer, c.to.pointer, ct_consti(b, &ct_i1, 0), 0, 0, 1}
               : ct_place_of(ad, b, ct_operand(op, 1), align);
  c.bytes = ct_recalled(ad, b, ct_operand(op, 2));
  return c;
}

// The pieces to visit in one period, with long gaps cut into words.
static ct_layout select_pieces(const copy *c) {
  ct_layout chosen = {.period = c->layout.period};
  CT_EACH(i, c->layout.pieces) {
    ct_piece piece = c->layout.pieces.items[i];
    if (!c->wants(c, &piece)) continue;
    for (int64_t end = piece.offset + piece.size; piece.offset < end; piece.offset += piece.size) {
      int64_t word = 8 - (piece.offset % 8);
      if (!piece.type) piece.size = end - piece.offset < word ? end - piece.offset : word;
      CT_PUSH(c->ad->arena, &chosen.pieces, piece);
    }
  }
  return chosen;
}

// All pieces are taken before any is given, since the two ranges may overlap.
static void move_pieces(const copy *c, ct_builder *b, const ct_layout *layout, ct_value *start) {
  ct_value **taken = CT_NEW_ARRAY(c->ad->arena, ct_value *, layout->pieces.len);
  for (size_t step = 0; step < 2 * layout->pieces.len; step++) {
    size_t i = step % layout->pieces.len;
    const ct_piece *piece = &layout->pieces.items[i];
    ct_value *offset = ct_binary_imm(b, CT_OP_ADDI, start, piece->offset);
    int64_t multiple = ct_gcd(layout->period, piece->offset);
    ct_place to = ct_place_after(b, c->to, offset, multiple),
             from = ct_place_after(b, c->from, offset, multiple);
    if (step == i) taken[i] = c->take(c, b, to, from, piece);
    else c->give(c, b, to, from, taken[i]);
  }
}

// The last, incomplete period, piece by piece, if the copy runs in this direction.
static void move_tail(const copy *c, ct_builder *b, const ct_layout *layout, ct_value *start,
                      bool descends) {
  CT_EACH(n, layout->pieces) {
    ct_layout one = *layout;
    one.pieces.items += descends ? layout->pieces.len - 1 - n : n;
    one.pieces.len = 1;
    int64_t end = one.pieces.items->offset + one.pieces.items->size;
    if (end == layout->period) continue;
    ct_value *fits = ct_compare(b, CT_ULE, ct_binary_imm(b, CT_OP_ADDI, start, end), c->bytes);
    if (c->descends)
      fits = ct_binary(b, CT_OP_ANDI, fits, descends ? c->descends : ct_not(b, c->descends));
    if (ct_is_int(fits, 0)) continue;
    ct_builder inside = ct_when(b, fits);
    move_pieces(c, &inside, &one, start);
  }
}

static ct_layout unrolled(const copy *c, const ct_layout *layout, int64_t bytes) {
  ct_layout all = {.period = bytes};
  for (int64_t start = 0; start < bytes; start += layout->period) {
    CT_EACH(i, layout->pieces) {
      ct_piece piece = layout->pieces.items[i];
      piece.offset += start;
      CT_PUSH(c->ad->arena, &all.pieces, piece);
    }
  }
  return all;
}

static void move_all(const copy *c, ct_builder *b) {
  ct_layout layout = select_pieces(c);
  int64_t bytes;
  if (!layout.pieces.len) return;
  if (ct_int_value(c->bytes, &bytes) && bytes % layout.period == 0 &&
      (bytes <= MOST_UNROLLED_BYTES || bytes == layout.period)) {
    layout = unrolled(c, &layout, bytes);
    move_pieces(c, b, &layout, ct_index(b, 0));
    return;
  }
  ct_value *count = ct_binary_imm(b, CT_OP_DIVUI, c->bytes, layout.period), *index;
  ct_value *tail = ct_binary_imm(b, CT_OP_MULI, count, layout.period);
  if (c->descends) move_tail(c, b, &layout, tail, true);
  ct_builder inside = ct_repeat(b, count, &index);
  if (c->descends) {
    ct_value *last = ct_binary_imm(&inside, CT_OP_SUBI, count, 1);
    index = ct_select(&inside, c->descends, ct_binary(&inside, CT_OP_SUBI, last, index), index);
  }
  move_pieces(c, &inside, &layout,
              ct_binary_nsw(&inside, CT_OP_MULI, index, ct_index(&inside, layout.period)));
  move_tail(c, b, &layout, tail, false);
}

static bool may_overlap(const copy *c, const ct_op *op) {
  return op->code == CT_OP_MEMMOVE && c->to.group == c->from.group;
}

static bool is_twin(const copy *c, const ct_piece *piece) { return (void)c, piece->has_twin; }

static ct_value *take_twin(const copy *c, ct_builder *b, ct_place to, ct_place from,
                           const ct_piece *piece) {
  return (void)to, ct_read_shadow(c->ad, b, from, piece->type);
}

static void give_twin(const copy *c, ct_builder *b, ct_place to, ct_place from, ct_value *twin) {
  (void)from;
  ct_write_shadow(c->ad, b, to, twin);
}

static bool is_integer(const copy *c, const ct_piece *piece) {
  return (void)c, piece->type && piece->type->kind == CT_INT;
}

static ct_value *take_integer(const copy *c, ct_builder *b, ct_place to, ct_place from,
                              const ct_piece *piece) {
  return (void)c, (void)from, ct_load(b, piece->type, to.pointer, 1);
}

static void give_integer(const copy *c, ct_builder *b, ct_place to, ct_place from,
                         ct_value *value) {
  (void)c, (void)from;
  ct_mirror(b, to, value);
}

static bool is_adjoint(const copy *c, const ct_piece *piece) {
  if (piece->type) return piece->type->kind == CT_FLOAT;
  return piece->has_shards || (c->ad->has_untyped && piece->size >= 4);
}

static ct_value *take_adjoint(const copy *c, ct_builder *b, ct_place to, ct_place from,
                              const ct_piece *piece) {
  return (void)from, ct_take_adjoint(c->ad, b, to, piece);
}

static void give_adjoint(const copy *c, ct_builder *b, ct_place to, ct_place from,
                         ct_value *adjoint) {
  (void)to;
  ct_give_adjoint(c->ad, b, from, adjoint);
}

static void call_table(const copy *c, ct_builder *b, const char *name, unsigned source_fact,
                       int64_t mode) {
  ct_value *table = ct_table(c->ad, b), *how = ct_index(b, mode);
  ct_value *from = c->from.facts & source_fact ? c->from.pointer : ct_zero(b, &ct_ptr);
  ct_call_runtime(b, name, NULL,
                  CT_VALUES(table, c->to.pointer, c->to.twin, from, c->from.twin, c->bytes, how));
}

// An outer request may find the regions merged, so a copy of doubles gets their size as its `imm`.
static void note_doubles(const copy *c, ct_op *op) {
  const ct_layout *layout = &c->layout;
  if (op->code != CT_OP_MEMSET && !(c->to.facts & CT_TRACKED) && !layout->is_ambiguous &&
      layout->pieces.len == 1 && layout->pieces.items[0].type == &ct_f64 &&
      layout->period == ct_f64.size)
    op->imm = ct_f64.size;
}

// Tangents and twins need no types: the shadow's bytes are copied as the original's were.
static void copy_bytes(const copy *c, ct_builder *b, const ct_op *op) {
  ct_builder guarded = ct_when(b, c->to.is_real);
  if (!ct_is_int(c->from.is_real, 0)) {
    ct_builder inside = ct_when(&guarded, c->from.is_real);
    ct_build(&inside, op->code, CT_VALUES(c->to.twin, c->from.twin, c->bytes))->imm = op->imm;
  }
  if (!ct_is_int(c->from.is_real, -1)) {
    ct_builder inside = ct_when(&guarded, ct_not(&guarded, c->from.is_real));
    ct_clear(&inside, c->to.twin, c->bytes);
  }
}

void ct_shadow_copy(ct_ad *ad, ct_builder *b, ct_op *op) {
  if (!(ct_facts(ad, ct_operand(op, 0)) & CT_SHADOWED)) return;
  copy c = describe(ad, b, op);
  note_doubles(&c, op);
  if (c.to.facts & c.from.facts & CT_ACTIVE && ct_moves_floats(&ad->memory, op))
    ct_require_shadow(ad, op);
  if (c.to.facts & (ad->is_reverse ? CT_TABLED : CT_TRACKED)) {
    bool has_twins = ct_contents(&ad->memory, ct_operand(op, 0), ct_length_of(op)) & CT_HOLDS_TWIN;
    if (has_twins || !ad->is_reverse) call_table(&c, b, "cotan_table_copy", CT_SHADOWED, 0);
    return;
  }
  if (ad->is_reverse) {
    if (may_overlap(&c, op)) c.descends = ct_compare(b, CT_UGT, c.to.pointer, c.from.pointer);
    c.wants = is_twin, c.take = take_twin, c.give = give_twin;
    move_all(&c, b);
  } else {
    copy_bytes(&c, b, op);
  }
  c.descends = NULL;
  c.wants = is_integer, c.take = take_integer, c.give = give_integer;
  if (c.to.facts & CT_GIVEN_SHADOW) move_all(&c, b);
}

// What the table may assume of bytes in which it has seen no float; see runtime/table.c.
static int64_t kind_of_seeds(const ct_ad *ad, const ct_op *op) {
  const ct_value *to = ct_operand(op, 0);
  if (!(ct_facts(ad, to) & (CT_GIVEN_SHADOW | CT_RULED))) return 0;
  return op->imm || ct_sole_float_type(&ad->memory, to, ct_length_of(op)) == &ct_f64 ? 2 : 1;
}

static bool is_multiple(const ct_value *count, int64_t size) {
  int64_t c;
  if (ct_int_value(count, &c)) return c % size == 0;
  if (!count->op || count->op->operands.len < 2) return false;
  const ct_value *x = ct_operand(count->op, count->op->operands.len - 2),
                 *y = ct_operand(count->op, count->op->operands.len - 1);
  switch (count->op->code) {
    case CT_OP_SHLI:
      return ct_int_value(y, &c) && c < 63 && ((uint64_t)1 << c) % (uint64_t)size == 0;
    case CT_OP_MULI:
    case CT_OP_ANDI: return is_multiple(x, size) || is_multiple(y, size);
    case CT_OP_ADDI:
    case CT_OP_SUBI:
    case CT_OP_SELECT: return is_multiple(x, size) && is_multiple(y, size);
    default: return false;
  }
}

// Copies of an array of floats are taken to start at one of them. Those that follow a copy that
// ends inside one would not.
static void require_whole_floats(const copy *c, ct_builder *b, const ct_op *op) {
  const ct_type *type = c->layout.pieces.len == 1 ? c->layout.pieces.items[0].type : NULL;
  if (op->code == CT_OP_MEMSET || op->align >= ct_stride(&ct_f32) || !type ||
      type->kind != CT_FLOAT || is_multiple(ct_operand(op, 2), type->size))
    return;
  ct_value *rest = ct_binary_imm(b, CT_OP_REMUI, c->bytes, type->size), *index;
  ct_place cut = ct_place_after(b, c->to, ct_binary(b, CT_OP_SUBI, c->bytes, rest), 1);
  ct_builder inside = ct_repeat(b, rest, &index);
  ct_value *byte = ct_read_shadow(c->ad, &inside, ct_place_after(&inside, cut, index, 1), &ct_i8);
  ct_fail_when(&inside, ct_compare(&inside, CT_NE, byte, ct_zero(&inside, &ct_i8)),
               "cannot differentiate a copy that ends inside a floating-point number; copy whole "
               "numbers at a time");
}

void ct_reverse_copy(ct_ad *ad, ct_builder *b, const ct_op *op) {
  if (!(ct_facts(ad, ct_operand(op, 0)) & CT_ACTIVE)) return;
  copy c = describe(ad, b, op);
  if (c.to.facts & CT_TRACKED) {
    call_table(&c, b, "cotan_table_copy_back", CT_ACTIVE, kind_of_seeds(ad, op));
    return;
  }
  if (!(c.to.facts & CT_TABLED)) require_whole_floats(&c, b, op);
  if (may_overlap(&c, op)) c.descends = ct_compare(b, CT_ULT, c.to.pointer, c.from.pointer);
  c.wants = is_adjoint, c.take = take_adjoint, c.give = give_adjoint;
  move_all(&c, b);
}
