// layout.c: which types lie where in the bytes that a copy or a fill writes, or that an integer
// has. The slots are painted onto one period of bytes. A float wins over an integer, since an
// integer has no derivative that adding zero to it could harm.
#include "analysis/regions.h"

enum { LONGEST_PERIOD = 1024 };

typedef struct {
  ct_span at;
  const ct_type *type;
  bool has_twin;
  int rank;
} stroke;
typedef CT_VEC(stroke) stroke_vec;

enum { LESSER_SHARD, INTEGER, SHARD, POINTER, FLOAT };

// A shadow that the user made may hold copies of integers, which are no adjoints.
static int rank(const ct_type *type, bool is_given) {
  if (type == &ct_shard) return is_given ? LESSER_SHARD : SHARD;
  if (type->kind == CT_INT) return INTEGER;
  return type->kind == CT_PTR ? POINTER : FLOAT;
}

static stroke_vec find_strokes(const ct_memory *m, const ct_region *region, ct_span start,
                               int64_t length) {
  stroke_vec strokes = {0};
  for (size_t i = 0; region && i < region->slots.len; i++) {
    const ct_slot *slot = &region->slots.items[i];
    ct_span at = ct_slot_within(slot, start, length);
    bool has_twin = slot->target.region && (ct_find(slot->target.region)->facts & CT_SHADOWED);
    if (at.inhabited)
      CT_PUSH(m->arena, &strokes,
              (stroke){at, slot->type, has_twin,
                       rank(slot->type, region->facts & (CT_GIVEN_SHADOW | CT_RULED))});
  }
  return strokes;
}

// A period that all strides divide; for want of strides, one that holds every slot.
static int64_t find_period(stroke_vec strokes) {
  int64_t multiple = 0, end = 8;
  CT_EACH(i, strokes) {
    const stroke *s = &strokes.items[i];
    int64_t stride = s->at.stride;
    if (s->at.high + s->type->size > end) end = s->at.high + s->type->size;
    if (!stride || multiple > LONGEST_PERIOD) continue;
    multiple = multiple ? multiple / ct_gcd(multiple, stride) * stride : stride;
  }
  int64_t period = end <= LONGEST_PERIOD ? (end + 7) / 8 * 8 : multiple;
  return period && period <= LONGEST_PERIOD ? period : 16;
}

static void paint(ct_layout *layout, ct_piece *bytes, const stroke *s, int64_t offset) {
  ct_piece piece = {offset, s->type->size, s->type, s->has_twin, false};
  if (offset + piece.size > layout->period) {
    layout->is_ambiguous |= s->type->kind != CT_INT;
    return;
  }
  for (int64_t i = offset; i < offset + piece.size; i++) {
    bool is_same = bytes[i].type == piece.type && bytes[i].offset == offset;
    if (is_same) bytes[i].has_twin |= piece.has_twin;
    if (!bytes[i].type) continue;
    if (!is_same && s->rank >= POINTER) layout->is_ambiguous = true;
    if (i == offset + piece.size - 1 || !is_same) return;
  }
  for (int64_t i = offset; i < offset + piece.size; i++) bytes[i] = piece;
}

static void paint_all(ct_layout *layout, ct_piece *bytes, stroke_vec strokes) {
  for (int wanted = FLOAT; wanted >= 0; wanted--) {
    CT_EACH(i, strokes) {
      const stroke *s = &strokes.items[i];
      if (s->rank != wanted) continue;
      int64_t at = s->at.low;
      for (int64_t n = 0; n < layout->period && at <= s->at.high; n++, at += s->at.stride) {
        paint(layout, bytes, s, at % layout->period);
        if (!s->at.stride || (at + s->at.stride - s->at.low) % layout->period == 0) break;
      }
    }
  }
}

static bool repeats(const ct_piece *bytes, int64_t length, int64_t period) {
  for (int64_t i = period; i < length; i++) {
    const ct_piece *a = &bytes[i - period], *b = &bytes[i];
    if (a->type != b->type || a->has_twin != b->has_twin) return false;
    if (a->type && a->offset + period != b->offset) return false;
  }
  return true;
}

static ct_layout lay_out(const ct_memory *m, stroke_vec strokes, int64_t length, bool shortens) {
  ct_layout layout = {.period = length <= LONGEST_PERIOD ? length : find_period(strokes)};
  ct_piece *bytes = CT_NEW_ARRAY(m->arena, ct_piece, (size_t)layout.period);
  paint_all(&layout, bytes, strokes);
  for (int64_t period = 4; shortens && period < layout.period; period += 4)
    if (layout.period % period == 0 && repeats(bytes, layout.period, period))
      layout.period = period;
  for (int64_t i = 0; i < layout.period;) {
    const ct_type *type = bytes[i].type;
    bool has_shards = type == &ct_shard;
    ct_piece piece =
        type && !has_shards ? bytes[i] : (ct_piece){.offset = i, .has_shards = has_shards};
    while (!piece.type && i + piece.size < layout.period && bytes[i + piece.size].type == type)
      piece.size++;
    CT_PUSH(m->arena, &layout.pieces, piece);
    i += piece.size;
  }
  return layout;
}

ct_layout ct_layout_of_write(const ct_memory *m, const ct_op *copy_or_fill) {
  const ct_value *to = ct_operand(copy_or_fill, 0);
  int64_t length = ct_length_of(copy_or_fill);
  ct_span start = ct_position_of(m, to, copy_or_fill->align ? copy_or_fill->align : 1);
  return lay_out(m, find_strokes(m, ct_region_of(m, to), start, length), length, true);
}

ct_layout ct_layout_of_access(const ct_memory *m, const ct_op *load_or_store) {
  const ct_op *op = load_or_store;
  const ct_type *type = ct_accessed_type(op);
  const ct_value *pointer = ct_operand(op, op->operands.len - 1);
  ct_span start = ct_position_of(m, pointer, op->align ? op->align : ct_stride(type));
  return lay_out(m, find_strokes(m, ct_region_of(m, pointer), start, type->size), type->size,
                 false);
}

ct_layout ct_layout_of_int(const ct_memory *m, const ct_value *value) {
  int64_t size = value->type->size;
  return lay_out(m, find_strokes(m, ct_region_of(m, value), ct_span_at(0), size), size, false);
}
