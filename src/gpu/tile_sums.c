// tile_sums.c: from the slabs in shared memory to each thread's sums, by multiplications of its own
// or by its warp's tensor cores. Both go through the depth in groups, loads first.
#include "gpu/tile.h"

enum { BANK_CHUNKS = 8, WARP = 32, FRAGMENT = 16, MOST_ELEMENTS = 4 };

static ct_value *word(const ct_tile *t, int64_t value) {
  return ct_consti(t->ahead, &ct_i32, value);
}

int64_t ct_chunks_in_row(const ct_tile *t, int side) {
  const ct_slab *slab = &t->slabs[side];
  return slab->is_deep ? CT_SLAB_CHUNKS : slab->lines / ct_chunk_elements(t->product);
}

// Eight threads fetch a chunk each from eight rows, or for tf32 across the depth two from four.
// Threads that multiply by themselves read such a slab along its rows.
static ct_value *permutation_of(const ct_tile *t, int side, ct_value *row) {
  ct_builder *b = t->ahead;
  int64_t chunks = ct_chunks_in_row(t, side);
  if (!t->slabs[side].is_deep && !t->product->has_tensor_cores) return word(t, 0);
  if (chunks < BANK_CHUNKS)
    return ct_binary_imm(b, CT_OP_ANDI, ct_binary_imm(b, CT_OP_SHRUI, row, 1), 3);
  if (t->product->stored == &ct_f32) row = ct_binary_imm(b, CT_OP_SHLI, row, 1);
  return ct_binary_imm(b, CT_OP_ANDI, row, BANK_CHUNKS - 1);
}

ct_value *ct_chunk_at(const ct_tile *t, ct_builder *b, int side, ct_value *row, int64_t rows_on,
                      ct_value *chunk) {
  int64_t chunks = ct_chunks_in_row(t, side);
  chunk = ct_binary(t->ahead, CT_OP_XORI, chunk, permutation_of(t, side, row));
  chunk = ct_resize(t->ahead, ct_scaled_plus(t->ahead, row, chunks, chunk), &ct_i64, false);
  return ct_field(b, ct_element(b, t->slabs[side].buffer, chunk, CT_CHUNK),
                  rows_on * chunks * CT_CHUNK);
}

// Which of the teams of this side a thread, or its warp, is in.
static ct_value *team_of(const ct_tile *t, int side) {
  ct_value *number = t->thread;
  if (t->product->has_tensor_cores) ct_take_digit_of(t->ahead, &number, WARP);
  ct_value *across = ct_take_digit_of(t->ahead, &number, t->shape.teams[CT_COLUMNS]);
  return side == CT_COLUMNS ? across : number;
}

// `count` bits of the thread's number, from bit `first` on.
static ct_value *thread_bits(const ct_tile *t, int first, int count) {
  ct_value *shifted = ct_binary_imm(t->ahead, CT_OP_SHRUI, t->thread, first);
  return ct_binary_imm(t->ahead, CT_OP_ANDI, shifted, (1 << count) - 1);
}

static int64_t lines_of_team(const ct_tile *t, int side) {
  return t->shape.lines[side] / t->shape.teams[side];
}

// A thread's lines are runs of so many, which lie so far apart from its first.
static void assign(ct_tile *t, int side, ct_value *first, int64_t count, int64_t run,
                   int64_t apart) {
  t->line_counts[side] = (size_t)count;
  t->run = (size_t)run;
  for (int64_t i = 0; i < count; i++)
    t->lines[side][i] = ct_binary_imm(t->ahead, CT_OP_ADDI, first, (i / run * apart) + (i % run));
}

void ct_assign_lines(ct_tile *t) {
  ct_builder *b = t->ahead;
  for (int side = 0; side < 2; side++) {
    int64_t lines = lines_of_team(t, side),
            run = t->slabs[side].is_deep ? 1 : ct_chunk_elements(t->product);
    if (!t->product->has_tensor_cores) {
      assign(t, side, ct_binary_imm(b, CT_OP_MULI, team_of(t, side), run), lines, run,
             run * t->shape.teams[side]);
      continue;
    }
    run = side == CT_ROWS ? 1 : 2;
    ct_value *own = side == CT_ROWS ? thread_bits(t, 2, 3)
                                    : ct_binary_imm(b, CT_OP_MULI, thread_bits(t, 0, 2), 2);
    assign(t, side, ct_scaled_plus(b, team_of(t, side), lines, own), lines / 8 * run, run, 8);
  }
}

// ---- Threads that multiply by themselves: a group is as deep as a chunk ----

typedef ct_value *elements[CT_MOST_LINES][MOST_ELEMENTS];  // by line and depth

static void load_elements(const ct_tile *t, ct_builder *b, int side, int64_t group, elements out) {
  int64_t width = ct_chunk_elements(t->product), teams = t->shape.teams[side];
  bool is_deep = t->slabs[side].is_deep;
  ct_value *team = team_of(t, side);
  for (int64_t i = 0; i < lines_of_team(t, side); i++) {
    int64_t run = i / width, depth = i % width;
    ct_value *address = is_deep
                            ? ct_chunk_at(t, b, side, team, i * teams, word(t, group))
                            : ct_chunk_at(t, b, side, word(t, 0), (group * width) + depth, team);
    if (!is_deep) address = ct_field(b, address, run * teams * CT_CHUNK);
    const ct_op *load = ct_load_wide(b, t->product->stored, (size_t)width, address, NULL);
    for (int64_t k = 0; k < width; k++)
      *(is_deep ? &out[i][k] : &out[(run * width) + k][depth]) = load->results.items[k];
  }
}

static ct_value *multiply_add(ct_builder *b, ct_value *x, ct_value *y, ct_value *sum) {
  if (sum->type->kind == CT_INT) return ct_plus(b, ct_times(b, x, y), sum);
  return ct_compute(b, CT_OP_FMA, sum->type, 0, 0, CT_VALUES(x, y, sum));
}

static void multiply_elements(ct_tile *t, ct_builder *b, int64_t group) {
  elements own[2] = {0};
  for (int side = 0; side < 2; side++) load_elements(t, b, side, group, own[side]);
  for (int64_t k = 0; k < ct_chunk_elements(t->product); k++)
    for (size_t i = 0; i < t->line_counts[CT_ROWS]; i++)
      for (size_t j = 0; j < t->line_counts[CT_COLUMNS]; j++)
        t->sums[i][j] = multiply_add(b, own[CT_ROWS][i][k], own[CT_COLUMNS][j][k], t->sums[i][j]);
}

// ---- Tensor cores: a group is two chunks deep ----

// Four matrices of 8 lines by a chunk: those of the first chunk, and then those of the second.
typedef ct_value *fragment[4];

// Tensor cores would cut a factor's low bits off. This first adds half of the last place that
// stays.
static ct_value *rounded_to_tf32(ct_builder *b, ct_value *bits) {
  ct_value *scale = ct_binary_imm(b, CT_OP_ANDI, bits, -(1 << 23));
  ct_value *parts[] = {ct_reinterpret(b, scale, &ct_f32), ct_constf(b, &ct_f32, 0x1p-11),
                       ct_reinterpret(b, bits, &ct_f32)};
  return ct_reinterpret(b, ct_compute(b, CT_OP_FMA, &ct_f32, 0, 0, CT_COUNT(parts), parts),
                        &ct_i32);
}

// No instruction transposes elements of 32 bits, so each is loaded by itself.
static void gather_fragment(const ct_tile *t, ct_builder *b, int side, ct_value *first,
                            int64_t group, fragment out) {
  ct_builder *a = t->ahead;
  for (int64_t i = 0; i < 4; i++) {
    ct_value *line =
        ct_binary_imm(a, CT_OP_ADDI, ct_plus(a, first, thread_bits(t, 2, 3)), i % 2 * 8);
    ct_value *within = ct_resize(a, ct_take_digit_of(a, &line, 4), &ct_i64, false);
    ct_value *chunk =
        ct_chunk_at(t, b, side, thread_bits(t, 0, 2), (8 * group) + (i / 2 * 4), line);
    out[i] = ct_load(b, &ct_i32, ct_element(b, chunk, within, ct_i32.size), 0);
  }
}

// Each lane names one row of one matrix.
static void load_fragment(const ct_tile *t, ct_builder *b, int side, int64_t number, int64_t group,
                          fragment out) {
  ct_builder *a = t->ahead;
  ct_value *base = ct_binary_imm(a, CT_OP_MULI, team_of(t, side), lines_of_team(t, side));
  ct_value *first = ct_binary_imm(a, CT_OP_ADDI, base, number * FRAGMENT), *address;
  if (t->slabs[side].is_deep) {
    ct_value *row = ct_plus(a, base, thread_bits(t, 0, 4));
    ct_value *chunk = ct_binary_imm(a, CT_OP_ADDI, thread_bits(t, 4, 1), 2 * group);
    address = ct_chunk_at(t, b, side, row, number * FRAGMENT, chunk);
  } else if (t->product->stored != &ct_f32) {
    ct_value *low = thread_bits(t, 0, 3), *row = ct_scaled_plus(a, thread_bits(t, 4, 1), 8, low);
    ct_value *chunk = ct_binary_imm(a, CT_OP_SHRUI, first, 3);
    address =
        ct_chunk_at(t, b, side, row, group * FRAGMENT, ct_plus(a, chunk, thread_bits(t, 3, 1)));
  } else {
    gather_fragment(t, b, side, first, group, out);
    return;
  }
  const ct_op *load = ct_ldmatrix(b, address, 4, !t->slabs[side].is_deep);
  for (size_t i = 0; i < 4; i++) out[i] = load->results.items[i];
}

// Sixteen rows by eight columns, which are one half of their fragment.
static void multiply_fragment(ct_tile *t, ct_builder *b, fragment rows, fragment columns, size_t i,
                              size_t j) {
  const ct_type *type = t->product->stored;
  ct_mma_kind kind = type == &ct_f32 ? CT_MMA_TF32 : type == &ct_f16 ? CT_MMA_F16 : CT_MMA_BF16;
  ct_value *half[] = {columns[j % 2], columns[2 + (j % 2)]}, *sums[4];
  for (size_t k = 0; k < 4; k++) sums[k] = t->sums[(2 * i) + (k / 2)][(2 * j) + (k % 2)];
  const ct_op *mma = ct_mma(b, kind, (ct_value_vec){rows, 4, 0}, (ct_value_vec){half, 2, 0},
                            (ct_value_vec){sums, 4, 0});
  for (size_t k = 0; k < 4; k++)
    t->sums[(2 * i) + (k / 2)][(2 * j) + (k % 2)] = mma->results.items[k];
}

static void multiply_fragments(ct_tile *t, ct_builder *b, int64_t group) {
  fragment own[2][CT_MOST_LINES / 2] = {0};
  for (int side = 0; side < 2; side++) {
    for (int64_t i = 0; i < lines_of_team(t, side) / FRAGMENT; i++) {
      load_fragment(t, b, side, i, group, own[side][i]);
      for (size_t k = 0; t->product->stored == &ct_f32 && k < 4; k++)
        own[side][i][k] = rounded_to_tf32(b, own[side][i][k]);
    }
  }
  for (size_t i = 0; i < t->line_counts[CT_ROWS] / 2; i++)
    for (size_t j = 0; j < t->line_counts[CT_COLUMNS] / 2; j++)
      multiply_fragment(t, b, own[CT_ROWS][i], own[CT_COLUMNS][j / 2], i, j);
}

void ct_multiply_slabs(ct_tile *t, ct_builder *b) {
  bool has_tensor_cores = t->product->has_tensor_cores;
  for (int64_t group = 0; group < CT_SLAB_CHUNKS / (has_tensor_cores ? 2 : 1); group++)
    (has_tensor_cores ? multiply_fragments : multiply_elements)(t, b, group);
}
