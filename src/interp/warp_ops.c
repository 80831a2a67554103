// warp_ops.c: the ops that the lanes of a warp run together.
// A matrix of fragments is made of 8 x 8 blocks of 16 bits, or 8 x 4 of 32, one for each register.
// Within a block, lane 4r + c holds the cth word of row r.
#include "interp/launch.h"

enum { LANES = 32, ROWS = 8, ROW_WORDS = 4, ROW_BYTES = 16, TF32_DROPPED = (1 << 13) - 1 };

static ct_datum operand(const ct_thread *lane, size_t i) { return ct_frame_of(lane)->passed[i]; }

static ct_datum *result(const ct_thread *lane, const ct_op *op, size_t i) {
  return ct_slot(ct_frame_of(lane), op->results.items[i]);
}

static ct_datum half_of(ct_datum word, unsigned which) {
  return (ct_datum){word.bits >> (16 * which) & 0xFFFF, word.poison >> (2 * which) & 3};
}

static void set_half(ct_datum *word, unsigned which, ct_datum half) {
  if (!which) *word = (ct_datum){0};
  word->bits |= half.bits << (16 * which);
  word->poison |= half.poison << (2 * which);
}

static void shuffle(const ct_op *op, const ct_thread *lanes, unsigned count) {
  for (unsigned lane = 0; lane < count; lane++) {
    ct_datum n = operand(&lanes[lane], 1);
    uint64_t k = (uint64_t)n.bits;
    uint64_t source = (uint64_t[]){lane ^ k, lane - k, lane + k, k}[op->imm];
    *result(&lanes[lane], op, 0) = n.poison ? ct_poisoned(ct_result(op)->type)
                                            : operand(&lanes[source < count ? source : lane], 0);
  }
}

// The lane that gives a row's address counts as the one that reads it.
static ct_status load_row(ct_launch_state *l, const ct_op *op, ct_thread *lane, ct_datum *row) {
  ct_datum address = operand(lane, 0);
  l->thread = lane;
  CT_TRY(ct_expect_aligned(l, op, address, ROW_BYTES));
  for (unsigned i = 0; i < ROWS; i++) {
    ct_datum at = {address.bits + ((ct_bits)2 * i), address.poison};
    CT_TRY(ct_read_memory(l->m, op, &ct_i16, at, &row[i]));
  }
  if (ct_is_shared(l, (uint64_t)address.bits)) return CT_OK;
  return ct_trap(l->m, op, "%s needs shared memory", ct_ops[op->code].text);
}

static ct_status load_matrices(ct_launch_state *l, const ct_op *op, ct_thread *lanes) {
  CT_EACH(i, op->results) {
    ct_datum matrix[ROWS][ROWS];
    for (unsigned r = 0; r < ROWS; r++) CT_TRY(load_row(l, op, &lanes[(ROWS * i) + r], matrix[r]));
    for (unsigned r = 0; r < ROWS; r++)
      for (unsigned c = 0; c < ROWS; c++)
        set_half(result(&lanes[(ROW_WORDS * r) + (c / 2)], op, i), c % 2,
                 op->imm ? matrix[c][r] : matrix[r][c]);
  }
  return CT_OK;
}

typedef struct {
  double value;
  bool is_poison;
} number;

static number number_in(const ct_type *type, ct_datum datum) {
  return (number){(double)ct_real_of(type, datum), datum.poison != 0};
}

// Element `k` along the sum, in row `row` of the block that is operand `i`.
static number factor(const ct_op *op, const ct_thread *lanes, size_t i, unsigned row, unsigned k) {
  bool is_packed = op->imm != CT_MMA_TF32;
  ct_datum word = operand(&lanes[(ROW_WORDS * row) + (k >> is_packed)], i);
  if (is_packed) return number_in(op->imm == CT_MMA_F16 ? &ct_f16 : &ct_bf16, half_of(word, k % 2));
  word.bits &= ~(ct_bits)TF32_DROPPED;
  return number_in(&ct_f32, word);
}

// A's blocks go down its 16 rows first, and each block of B holds columns as its rows.
static void multiply_element(const ct_op *op, const ct_thread *lanes, unsigned row,
                             unsigned column) {
  size_t factors = ct_mma_factors(op), steps = factors / 3, lower = row / ROWS;
  unsigned depth = op->imm == CT_MMA_TF32 ? ROW_WORDS : 2 * ROW_WORDS, half = column % 2;
  const ct_thread *lane = &lanes[(ROW_WORDS * (row % ROWS)) + (column / 2)];
  bool is_packed = op->results.len == 2;
  size_t own = is_packed ? lower : (2 * lower) + half;
  const ct_type *type = is_packed ? &ct_f16 : &ct_f32;
  ct_datum start = operand(lane, factors + own);
  number sum = number_in(type, is_packed ? half_of(start, half) : start);
  for (size_t step = 0; step < steps; step++) {
    for (unsigned k = 0; k < depth; k++) {
      number a = factor(op, lanes, (2 * step) + lower, row % ROWS, k);
      number b = factor(op, lanes, (2 * steps) + step, column, k);
      sum = (number){sum.value + (a.value * b.value), sum.is_poison || a.is_poison || b.is_poison};
    }
  }
  ct_datum rounded = sum.is_poison ? ct_poisoned(type) : ct_real_datum(type, sum.value);
  if (is_packed) set_half(result(lane, op, own), half, rounded);
  else *result(lane, op, own) = rounded;
}

ct_status ct_run_warp_op(ct_launch_state *l, const ct_op *op, ct_thread *lanes, unsigned count) {
  if (op->code == CT_OP_SHUFFLE) {
    shuffle(op, lanes, count);
    return CT_OK;
  }
  CT_TRY(ct_expect_nvidia(l, op));
  if (count < LANES)
    return ct_trap(l->m, op, "%s needs a whole warp, not %u threads", ct_ops[op->code].text, count);
  if (op->code == CT_OP_LDMATRIX) return load_matrices(l, op, lanes);
  for (unsigned row = 0; row < 2 * ROWS; row++)
    for (unsigned column = 0; column < ROWS; column++) multiply_element(op, lanes, row, column);
  return CT_OK;
}
