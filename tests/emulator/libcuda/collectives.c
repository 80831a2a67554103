// collectives.c: the instructions in which the lanes of a warp meet.
// The layouts of matrices are written from the PTX manual, and share nothing with the compiler.
#include "machine.h"
#include "numbers.h"

#define UNUSED __attribute__((unused))

// d = `a` of the lane that `b` picks; `c` holds the clamp and the segment mask.
void shuffle(warp *w, const instruction *in, lane_mask active) {
  uint32_t values[LANES];
  memcpy(values, narrow(w, in->a), sizeof values);
  EACH_LANE(lane, active) {
    int self = (int)lane, b = (int)(narrow(w, in->b)[lane] & 31);
    int clamp = (int)(narrow(w, in->c)[lane] & 31),
        segment = (int)(narrow(w, in->c)[lane] >> 8 & 31);
    int bound = (self & segment) | (clamp & ~segment);
    int sources[] = {[SHUFFLE_UP] = self - b,
                     [SHUFFLE_DOWN] = self + b,
                     [SHUFFLE_BFLY] = self ^ b,
                     [SHUFFLE_IDX] = (self & segment) | (b & ~segment)};
    int source = sources[in->more->variant];
    bool is_valid = in->more->variant == SHUFFLE_UP ? source >= bound : source <= bound;
    if (!is_valid) source = self;
    if (!((active & narrow(w, in->e)[lane]) >> source & 1))
      fault(w, lane, "divergence: a shuffle reads lane %d, which takes no part", source);
    narrow(w, in->d)[lane] = values[source];
    narrow(w, in->more->values[0])[lane] = is_valid;
  }
}

void vote(warp *w, const instruction *in, lane_mask active) {
  lane_mask set = lanes_where(w, in->a);
  EACH_LANE(lane, active) {
    lane_mask voters = active & narrow(w, in->e)[lane], yes = set & voters;
    uint32_t results[] = {[VOTE_ALL] = yes == voters,
                          [VOTE_ANY] = yes != 0,
                          [VOTE_UNI] = !yes || yes == voters,
                          [VOTE_BALLOT] = yes};
    narrow(w, in->d)[lane] = results[in->more->variant];
  }
}

void reduce_lanes(warp *w, const instruction *in, lane_mask active) {
  uint32_t totals[LANES] = {0}, next[LANES], term[LANES];
  lane_mask started = 0;
  EACH_LANE(source, active) {
    for (unsigned i = 0; i < LANES; i++) term[i] = narrow(w, in->a)[source];
    in->more->update->compute(next, totals, term, term, term);
    lane_mask members = narrow(w, in->e)[source];
    for (unsigned i = 0; i < LANES; i++)
      if (members >> i & 1) totals[i] = started >> i & 1 ? next[i] : term[i];
    started |= members;
  }
  EACH_LANE(lane, active) narrow(w, in->d)[lane] = totals[lane];
}

void give_active_mask(warp *w, const instruction *in, lane_mask active) {
  EACH_LANE(lane, active) narrow(w, in->d)[lane] = active;
}

void synchronize_warp(warp *w, const instruction *in UNUSED, lane_mask active UNUSED) {
  w->now = w->run->gpu->clock += TICK;
}

void trap(warp *w, const instruction *in UNUSED, lane_mask active) {
  fault(w, (unsigned)__builtin_ctz(active), "trap");
}

// One register of a fragment holds 8 lines, one for each four lanes. In A and C a line is part of a
// row, and in B of a column. Returns the length of a line.
static unsigned unpack(const uint32_t *lanes, type t, float *lines) {
  if (t == TYPE_tf32) {
    for (unsigned i = 0; i < LANES; i++) lines[i] = get_f32(lanes[i] & ~0x1fffU);
    return 4;
  }
  const uint16_t *halves = (const uint16_t *)lanes;
  if (t == TYPE_f16)
    for (unsigned i = 0; i < 2 * LANES; i++) lines[i] = get_f16(halves[i]);
  else
    for (unsigned i = 0; i < 2 * LANES; i++) lines[i] = get_bf16(halves[i]);
  return 8;
}

typedef float row __attribute__((vector_size(8 * sizeof(float))));

// Registers 0 and 1 of C hold the even and odd columns of rows 0 to 7, and 2 and 3 those of the
// rest. In f16, each such pair is one register.
static void read_sums(const warp *w, const slot *c, bool is_half, float *sums) {
  for (size_t half = 0; half < 2; half++, sums += 64) {
    if (is_half) unpack(narrow(w, c[half]), TYPE_f16, sums);
    for (size_t i = 0; !is_half && i < LANES; i++) {
      sums[2 * i] = get_f32(narrow(w, c[2 * half])[i]);
      sums[(2 * i) + 1] = get_f32(narrow(w, c[(2 * half) + 1])[i]);
    }
  }
}

static void write_sums(const warp *w, const slot *d, bool is_half, const float *sums) {
  for (size_t half = 0; half < 2; half++, sums += 64) {
    uint32_t *first = narrow(w, d[is_half ? half : 2 * half]);
    uint32_t *second = narrow(w, d[(2 * half) + 1]);
    for (size_t i = 0; is_half && i < LANES; i++)
      first[i] = put_f16(sums[2 * i]) | put_f16(sums[(2 * i) + 1]) << 16;
    for (size_t i = 0; !is_half && i < LANES; i++)
      first[i] = put_f32(sums[2 * i]), second[i] = put_f32(sums[(2 * i) + 1]);
  }
}

// D (16 by 8) = A (16 by k) B (k by 8) + C. `values` has four slots for each of D, A, B and C, and
// `count` registers of B are used. Each covers a stretch of k, for which A has two registers: that
// of rows 0 to 7, then that of the rest. `variant` is set where the sums are f16.
void multiply_matrices(warp *w, const instruction *in, lane_mask active) {
  const details *d = in->more;
  if (active != UINT32_MAX) fault(w, 0, "divergence: mma needs a whole warp");
  row sums[16];
  read_sums(w, d->values + 12, d->variant, (float *)sums);
  for (unsigned stretch = 0; stretch < d->count; stretch++) {
    float a[2 * 64], columns[64];
    unsigned length = unpack(narrow(w, d->values[8 + stretch]), d->type, columns);
    unpack(narrow(w, d->values[4 + (2 * stretch)]), d->type, a);
    unpack(narrow(w, d->values[5 + (2 * stretch)]), d->type, a + ((size_t)8 * length));
    for (unsigned k = 0; k < length; k++) {
      row b;
      for (unsigned n = 0; n < 8; n++) b[n] = columns[(n * length) + k];
      for (unsigned m = 0; m < 16; m++) sums[m] += a[(m * length) + k] * b;
    }
  }
  write_sums(w, d->values, d->variant, (const float *)sums);
}

// The same for 8 by 8 by 4 doubles.
void multiply_double_matrices(warp *w, const instruction *in, lane_mask active) {
  const slot *values = in->more->values;
  if (active != UINT32_MAX) fault(w, 0, "divergence: mma needs a whole warp");
  uint64_t sums[2][LANES];
  for (unsigned i = 0; i < 2 * LANES; i++) {
    double sum = get_f64(wide(w, values[12 + (i % 2)])[i / 2]);
    for (unsigned k = 0; k < 4; k++)
      sum = fma(get_f64(wide(w, values[4])[(i / 8 * 4) + k]),
                get_f64(wide(w, values[8])[(i % 8 * 4) + k]), sum);
    sums[i % 2][i / 2] = put_f64(sum);
  }
  for (unsigned i = 0; i < 2; i++) memcpy(wide(w, values[i]), sums[i], sizeof sums[i]);
}
