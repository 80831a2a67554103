// tile_shape.c: the size of a product's tiles. Large ones reuse more of what they fetch, and small
// ones waste less at the edges and keep more of the GPU busy.
#include <math.h>

#include "gpu/tile.h"

enum {
  UNITS = 128,          // that a large GPU has
  SHORTEST_PART = 256,  // of the depth
  PLANNED_STAGES = 3,
  MOST_STAGES = 5,       // that should fit in shared memory
  MOST_SUM_BYTES = 256,  // of a thread
  OTHER_REGISTERS = 64,
  BUSY_WAVES = 8,  // of a unit, that hide its latencies
};

static const ct_tile_shape plain_shapes[] = {
    {{128, 128}, {16, 16}, 1},  {{64, 128}, {16, 16}, 0.85}, {{128, 64}, {16, 16}, 0.85},
    {{64, 64}, {16, 16}, 0.65}, {{32, 32}, {8, 8}, 0.5},     {{0}, {0}, 0}};
static const ct_tile_shape tensor_core_shapes[] = {
    {{128, 128}, {2, 4}, 1},  {{64, 128}, {2, 2}, 0.8}, {{128, 64}, {2, 2}, 0.8},
    {{64, 64}, {2, 2}, 0.55}, {{32, 32}, {2, 1}, 0.25}, {{0}, {0}, 0}};

int64_t ct_tile_threads(const ct_product *p, const ct_tile_shape *shape) {
  return shape->teams[0] * shape->teams[1] * (p->has_tensor_cores ? 32 : 1);
}

ct_value *ct_count_parts(ct_builder *b, ct_value *tiles, ct_value *depth) {
  ct_value *wanted =
      ct_binary(b, CT_OP_DIVUI, ct_index(b, 2 * (int64_t)UNITS), ct_at_least(b, tiles, 1));
  return ct_at_least(b, ct_lesser(b, wanted, ct_binary_imm(b, CT_OP_DIVUI, depth, SHORTEST_PART)),
                     1);
}

// In no particular unit; infinite if the shape does not fit the GPU.
static double guess_time(const ct_gpu *gpu, const ct_product *p, const ct_tile_shape *shape,
                         const double sizes[CT_GROUPS]) {
  int64_t threads = ct_tile_threads(p, shape), area = shape->lines[0] * shape->lines[1];
  int64_t stage = (shape->lines[0] + shape->lines[1]) * CT_SLAB_CHUNKS * CT_CHUNK;
  int64_t sum_bytes = area / threads * p->sum->size;
  if (sum_bytes > MOST_SUM_BYTES || stage * MOST_STAGES > gpu->shared_per_block) return INFINITY;
  double tiles = ceil(sizes[CT_ROWS] / (double)shape->lines[0]) *
                 ceil(sizes[CT_COLUMNS] / (double)shape->lines[1]) * fmax(sizes[CT_BATCH], 1);
  double parts = fmax(1, floor(fmin(2 * UNITS / tiles, sizes[CT_DEPTH] / SHORTEST_PART)));
  double rounds = ceil(tiles * parts / UNITS);
  ct_gpu_usage usage = {{.vector = (unsigned)(sum_bytes / 4) + OTHER_REGISTERS},
                        (unsigned)stage * PLANNED_STAGES,
                        (unsigned)threads};
  double waves = fmin(rounds, ct_resident_blocks(gpu, usage)) * (double)threads / gpu->wave_size;
  return rounds * (double)area / parts / shape->efficiency /
         fmin(1, 0.5 + (0.5 * waves / BUSY_WAVES));
}

ct_tile_shape ct_choose_tile(const ct_mapper *m, const ct_product *p,
                             const double sizes[CT_GROUPS]) {
  const ct_tile_shape *shape = p->has_tensor_cores ? tensor_core_shapes : plain_shapes,
                      *best = shape;
  for (double least = INFINITY; shape->lines[0]; shape++) {
    double time = guess_time(m->gpu, p, shape, sizes);
    if (shape->lines[0] == m->tile[0] && shape->lines[1] == m->tile[1] && time < INFINITY)
      return *shape;
    if (time <= least) least = time, best = shape;
  }
  return *best;
}
