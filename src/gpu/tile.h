// tile.h: one block's share of a product, for the files that build its kernel.
//
// Each step brings a slab of each factor to shared memory: all lines of the tile, 64 bytes deep.
// A slab keeps the orientation of its chunks, so its rows are either lines or steps of depth. The
// chunks of a row are permuted by its number, so that no access meets a bank twice.
#ifndef CT_GPU_TILE_H
#define CT_GPU_TILE_H

#include "gpu/product.h"

enum { CT_SLAB_CHUNKS = 4, CT_MOST_LINES = 16 };

typedef struct {
  int64_t lines[2];  // rows and columns
  int64_t teams[2];  // how many threads, or for tensor cores warps, share each
  double efficiency;
} ct_tile_shape;

typedef struct {
  ct_value *buffer;
  int64_t lines;
  bool is_deep;  // its chunks run along the depth
} ct_slab;

typedef struct {
  const ct_product *product;
  ct_tile_shape shape;
  ct_builder *ahead;  // of the loop
  ct_value *thread;
  ct_slab slabs[2];

  // The lines that a thread has sums for, in the tile. They come in runs of adjacent ones.
  ct_value *lines[2][CT_MOST_LINES];
  size_t line_counts[2], run;
  ct_value *sums[CT_MOST_LINES][CT_MOST_LINES];
} ct_tile;

// tile_shape.c
int64_t ct_tile_threads(const ct_product *p, const ct_tile_shape *shape);
ct_tile_shape ct_choose_tile(const ct_mapper *m, const ct_product *p,
                             const double sizes[CT_GROUPS]);
// Into how many parts the depth is cut, so that few tiles still fill the GPU.
ct_value *ct_count_parts(ct_builder *b, ct_value *tiles, ct_value *depth);

// tile_sums.c
int64_t ct_chunks_in_row(const ct_tile *t, int side);
// A chunk of a slab, `rows_on` rows after `row`. That is a multiple of 8, unless rows are
// unpermuted.
ct_value *ct_chunk_at(const ct_tile *t, ct_builder *b, int side, ct_value *row, int64_t rows_on,
                      ct_value *chunk);
void ct_assign_lines(ct_tile *t);
void ct_multiply_slabs(ct_tile *t, ct_builder *b);  // into the sums

#endif
