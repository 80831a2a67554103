// pipeline_programs.h: random loops for the pipeliner, alone or in kernels.
// Each is `main(lower, upper, step)`, and gives a hash of its results and of its memory. Every
// array is just long enough, so an op that runs for an iteration past the end stops the
// interpreter.
#ifndef CT_TESTS_PIPELINE_PROGRAMS_H
#define CT_TESTS_PIPELINE_PROGRAMS_H

#include "ir/gpu.h"
#include "unit.h"

enum { CHUNK = 16, WORD = 4, MOST_CARRIED = 4, MOST_BUFFERS = 3 };

typedef struct {
  int64_t lower, upper, step;
} bounds;

static inline int64_t trips_of(bounds r) {
  return r.lower < r.upper ? (int64_t)((((__int128)r.upper - r.lower - 1) / r.step) + 1) : 0;
}

typedef struct {
  generator g;
  ct_module *module;
  const ct_type *index;
  const bounds *fixed;  // or null to take them from the arguments
  ct_op *loop;
  ct_value_vec pool;
} author;

// Some end at the very top of their type.
static inline bounds random_bounds(generator *g, const ct_type *type, int64_t trips) {
  int64_t step = 1 + (int64_t)below(g, 7), slack = (int64_t)below(g, (size_t)step);
  int64_t span = trips ? (trips * step) - slack : -slack, top = (int64_t)ct_mask(type->bits - 1);
  if (trips && one_in(g, 4)) return (bounds){top - span, top, step};
  int64_t lower = one_in(g, 3) ? 0 : (int64_t)below(g, 40) - 20;
  return (bounds){lower, lower + span, step};
}

static inline ct_builder open_function(author *a, const char *name, size_t pointers) {
  ct_func *func = ct_add_symbol(a->module, name);
  for (size_t i = 0; i < 3 + pointers; i++)
    CT_PUSH(a->module->arena, &func->params, i < 3 ? &ct_i64 : &ct_ptr);
  if (!pointers) CT_PUSH(a->module->arena, &func->results, &ct_i32);
  return (ct_builder){.block = ct_add_body(func)};
}

static inline ct_value *argument(const ct_builder *b, size_t i) {
  return b->block->func->body->args.items[i];
}

static inline ct_value *mix(ct_builder *b, ct_value *x, ct_value *y) {
  return ct_binary(b, CT_OP_ADDI, ct_binary_imm(b, CT_OP_MULI, x, 31), y);
}

static inline ct_value *trip_value(ct_builder *b) {
  ct_value *span = ct_binary(b, CT_OP_SUBI, argument(b, 1), argument(b, 0));
  span = ct_binary(b, CT_OP_ADDI, span, ct_binary_imm(b, CT_OP_SUBI, argument(b, 2), 1));
  return ct_binary_imm(b, CT_OP_MAXSI, ct_binary(b, CT_OP_DIVSI, span, argument(b, 2)), 0);
}

// Words that are small numbers when read as pairs of f16.
static inline ct_value *new_array(ct_builder *b, ct_value *words, int64_t salt) {
  ct_value *array = ct_reserve(b, CT_OP_ALLOCA, ct_binary_imm(b, CT_OP_MULI, words, WORD), CHUNK),
           *i;
  ct_builder each = ct_repeat(b, words, &i);
  ct_value *x = ct_binary_imm(&each, CT_OP_MULI, ct_resize(&each, i, &ct_i32, false),
                              0x9E3779B1 + (2 * salt));
  x = ct_binary_imm(&each, CT_OP_ORI, ct_binary_imm(&each, CT_OP_ANDI, x, 0x87008700), 0x38003800);
  ct_store(&each, x, ct_element(&each, array, i, WORD), 0);
  return array;
}

static inline ct_value *hash_array(ct_builder *b, ct_value *hash, ct_value *array,
                                   ct_value *words) {
  ct_op *loop = ct_for(b, words);
  ct_builder each = ct_builder_in(loop->regions[0], b);
  ct_value *word =
      ct_load(&each, &ct_i32, ct_element(&each, array, each.block->args.items[0], WORD), 0);
  ct_value *next = mix(&each, ct_carry(loop, hash), word);
  ct_build(&each, CT_OP_YIELD, CT_VALUES(next));
  return ct_result(loop);
}

static inline ct_builder open_loop(author *a, ct_builder *b) {
  ct_value *range[3];
  for (size_t i = 0; i < 3; i++) {
    const int64_t *fixed =
        a->fixed ? (int64_t[]){a->fixed->lower, a->fixed->upper, a->fixed->step} : NULL;
    range[i] = ct_resize(b, fixed ? ct_index(b, fixed[i]) : argument(b, i), a->index, true);
  }
  a->loop = ct_build(b, CT_OP_FOR, 3, range);
  ct_add_arg(ct_add_region(a->loop), a->index);
  return ct_builder_in(a->loop->regions[0], b);
}

// The number of the iteration, through the index or through a carried counter.
static inline ct_value *count_iterations(author *a, ct_builder *body, ct_value_vec *next) {
  ct_builder before = ct_builder_before(a->loop);
  if (one_in(&a->g, 2)) {
    ct_value *counter = ct_carry(a->loop, ct_index(&before, 0));
    CT_PUSH(a->module->arena, next, ct_binary_imm(body, CT_OP_ADDI, counter, 1));
    return counter;
  }
  ct_value *index = ct_resize(body, body->block->args.items[0], &ct_i64, true);
  ct_value *step = a->fixed ? ct_index(&before, a->fixed->step) : argument(body, 2);
  return ct_binary(body, one_in(&a->g, 2) ? CT_OP_DIVUI : CT_OP_DIVSI,
                   ct_binary(body, CT_OP_SUBI, index, argument(body, 0)), step);
}

// Mostly stages that never fall, since few others respect the dependences.
static inline void give_stages(author *a) {
  uint16_t stage = 0;
  size_t length = 0;
  CT_EACH_OP(op, a->loop->regions[0]) length++;
  bool by_stage = one_in(&a->g, 2);
  CT_EACH_OP(op, a->loop->regions[0]) {
    if (stage < 4 && below(&a->g, length) < 3) stage++;
    if (!ct_effects(op) && !one_in(&a->g, 6)) continue;
    uint16_t own = one_in(&a->g, length) ? (uint16_t)below(&a->g, 4) : stage;
    uint32_t order = by_stage ? 4 - own : 2;
    op->placement =
        (ct_placement){true, own, one_in(&a->g, length) ? (uint32_t)below(&a->g, 5) : order};
  }
  if (!a->loop->regions[0]->first->placement.is_given)
    a->loop->regions[0]->first->placement = (ct_placement){.is_given = true};
}

static inline ct_value *any_value(author *a) { return a->pool.items[below(&a->g, a->pool.len)]; }

typedef struct {
  ct_value *arrays[3], *iteration, *trips;
} scalar_scene;

// Arrays have two words more than the loop has iterations.
static inline ct_value *any_place(author *a, ct_builder *b, const scalar_scene *s) {
  ct_value *array = PICK(&a->g, s->arrays), *at = s->iteration;
  if (a->fixed && a->fixed->step == 1 && a->index == &ct_i64)
    at = ct_binary_imm(b, CT_OP_SUBI, a->loop->regions[0]->args.items[0], a->fixed->lower);
  at = one_in(&a->g, 8) ? ct_index(b, 1)
                        : ct_binary_imm(b, CT_OP_ADDI, at, (int64_t)below(&a->g, 3));
  return ct_element(b, array, at, WORD);
}

static inline ct_value *any_scalar_op(author *a, ct_builder *b, const scalar_scene *s) {
  ct_value *x = any_value(a), *y = any_value(a), *left;
  ct_builder inside;
  switch (below(&a->g, 8)) {
    case 0:
    case 1: return ct_load(b, &ct_i32, any_place(a, b, s), 0);
    case 2: ct_store(b, x, any_place(a, b, s), 0); return x;
    case 3:
      left = ct_resize(b, ct_binary(b, CT_OP_SUBI, s->trips, s->iteration), &ct_i32, false);
      return ct_binary(b, CT_OP_DIVUI, x, left);
    case 4:
      inside = ct_when(b, ct_compare(b, CT_SLT, x, y));
      ct_store(&inside, y, any_place(a, &inside, s), 0);
      return y;
    default: return mix(b, x, y);
  }
}

static inline ct_func *random_scalar_loop(author *a) {
  ct_arena *arena = a->module->arena;
  ct_builder b = open_function(a, "main", 0);
  scalar_scene s = {.trips = trip_value(&b)};
  ct_value *words = ct_binary_imm(&b, CT_OP_ADDI, s.trips, 2), *hash = ct_consti(&b, &ct_i32, 7);
  for (size_t i = 0; i < CT_COUNT(s.arrays); i++) s.arrays[i] = new_array(&b, words, (int64_t)i);
  ct_builder body = open_loop(a, &b), before = ct_builder_before(a->loop);
  ct_value_vec next = {0};
  s.iteration = count_iterations(a, &body, &next);
  CT_PUSH(arena, &a->pool, hash);
  CT_PUSH(arena, &a->pool, ct_resize(&body, body.block->args.items[0], &ct_i32, true));
  for (size_t i = below(&a->g, MOST_CARRIED + 1); i; i--)
    CT_PUSH(arena, &a->pool, ct_carry(a->loop, ct_consti(&before, &ct_i32, 100 + (int64_t)i)));
  for (size_t i = 2 + below(&a->g, 8); i; i--)
    CT_PUSH(arena, &a->pool, any_scalar_op(a, &body, &s));
  while (next.len < a->loop->results.len) CT_PUSH(arena, &next, any_value(a));
  ct_build(&body, CT_OP_YIELD, next.len, next.items);
  give_stages(a);
  CT_EACH(i, next) hash = mix(&b, hash, ct_resize(&b, a->loop->results.items[i], &ct_i32, false));
  for (size_t i = 0; i < CT_COUNT(s.arrays); i++) hash = hash_array(&b, hash, s.arrays[i], words);
  ct_build(&b, CT_OP_RETURN, CT_VALUES(hash));
  return b.block->func;
}

// What a kernel's loop does. Each thread fills one chunk of each buffer, and reads those of others.
typedef enum { BY_COPY, BY_PARTIAL_COPY, BY_WIDE_LOAD, BY_BRANCHES, FILLS } fill;
typedef struct {
  unsigned threads, buffers, k_groups;  // with k-groups it uses tensor cores
  fill fills[MOST_BUFFERS];
  bool barrier_leads, commits_each, gives_count, has_second_phase, stores_results;
  bool is_nested, is_written_before, has_constant_part, is_read_after, inherits_copy, runs_twice;
} kernel_shape;

static inline kernel_shape random_shape(generator *g, bool is_amd) {
  kernel_shape s = {.threads = 3, .buffers = 1 + (unsigned)below(g, MOST_BUFFERS)};
  bool is_mixed = one_in(g, 3);
  s.fills[0] = (fill)(is_amd ? BY_WIDE_LOAD + below(g, 2) : below(g, FILLS));
  for (unsigned i = 1; i < s.buffers; i++)
    s.fills[i] = is_mixed && !is_amd ? (fill)below(g, FILLS) : s.fills[0];
  if (!is_amd && one_in(g, 6)) s.k_groups = 1 + (unsigned)below(g, 3);
  if (s.k_groups) s.threads = 32;
  bool *rare[] = {&s.barrier_leads, &s.commits_each,      &s.gives_count,  &s.has_second_phase,
                  &s.is_nested,     &s.is_written_before, &s.is_read_after};
  bool *rarer[] = {&s.stores_results, &s.has_constant_part, &s.inherits_copy, &s.runs_twice};
  for (size_t i = 0; i < CT_COUNT(rare); i++) *rare[i] = one_in(g, 4);
  for (size_t i = 0; i < CT_COUNT(rarer); i++) *rarer[i] = one_in(g, 8);
  s.inherits_copy &= s.fills[0] <= BY_PARTIAL_COPY;
  return s;
}

typedef struct {
  kernel_shape shape;
  ct_value *buffers[MOST_BUFFERS], *extra, *scratch, *thread, *neighbour;
} kernel_scene;

static inline ct_value *chunk_at(ct_builder *b, ct_value *memory, ct_value *i) {
  return ct_element(b, memory, i, CHUNK);
}

static inline void synchronize(ct_builder *b) { ct_build(b, CT_OP_BARRIER, 0, NULL); }

static inline void fill_by_branches(ct_builder *b, ct_value *to, ct_value *from, ct_value *is_odd) {
  ct_op *branch = ct_if(b, is_odd);
  CT_EACH_BLOCK(arm, branch) {
    ct_builder inside = ct_builder_in(arm, b);
    ct_value *word =
        arm == branch->regions[0] ? ct_load(&inside, &ct_i32, from, 0) : ct_zero(&inside, &ct_i32);
    ct_store_wide(&inside, to, CT_VALUES(word, word, word, word));
    ct_build(&inside, CT_OP_YIELD, 0, NULL);
  }
}

static inline void fill_chunk(ct_builder *b, fill how, ct_value *to, ct_value *from,
                              ct_value *row) {
  ct_value *low = ct_resize(b, ct_binary_imm(b, CT_OP_REMUI, row, 5), &ct_i32, false);
  ct_value *is_kept = ct_compare(b, CT_NE, low, ct_consti(b, &ct_i32, 3));
  if (how == BY_BRANCHES) {
    fill_by_branches(b, to, from, is_kept);
  } else if (how == BY_WIDE_LOAD) {
    ct_value **words = ct_load_wide(b, &ct_i32, 4, from, is_kept)->results.items;
    ct_value *changed = ct_binary_imm(b, CT_OP_XORI, words[1], 0x8000);
    ct_store_wide(b, to, CT_VALUES(words[0], changed, words[2], words[3]));
  } else {
    ct_async_copy(b, to, from, CHUNK,
                  how == BY_COPY ? NULL : ct_binary_imm(b, CT_OP_MULI, low, WORD));
  }
}

static inline void fill_buffers(ct_builder *b, const kernel_scene *s, ct_value *iteration) {
  const kernel_shape *shape = &s->shape;
  bool is_pending = false, waits = false;
  for (unsigned i = 0; i < shape->buffers; i++) {
    ct_value *row = ct_binary_imm(b, CT_OP_MULI, iteration, shape->buffers);
    row = ct_binary_imm(b, CT_OP_MULI, ct_binary_imm(b, CT_OP_ADDI, row, i), shape->threads);
    row = ct_binary(b, CT_OP_ADDI, row, s->thread);
    ct_value *to = chunk_at(b, s->buffers[i], s->thread);
    fill_chunk(b, shape->fills[i], to, chunk_at(b, argument(b, 3), row), row);
    waits |= shape->fills[i] <= BY_PARTIAL_COPY;
    is_pending |= shape->fills[i] <= BY_PARTIAL_COPY;
    if (!is_pending || (!shape->commits_each && i + 1 < shape->buffers)) continue;
    ct_build(b, CT_OP_COMMIT, 0, NULL);
    is_pending = false;
  }
  if (waits) ct_wait(b, shape->gives_count ? 0 : CT_OPEN_COUNT);
}

static inline ct_value *read_word(ct_builder *b, ct_value *buffer, ct_value *chunk, int64_t word) {
  return ct_load(b, &ct_i32, ct_field(b, chunk_at(b, buffer, chunk), word * WORD), 0);
}

static inline void multiply(ct_builder *b, const kernel_scene *s, ct_value_vec *sums) {
  for (unsigned k = 0; k < s->shape.k_groups; k++) {
    ct_value *row = ct_binary_imm(b, CT_OP_XORI, s->thread, (9 * k) + 1);
    ct_op *x = ct_ldmatrix(b, chunk_at(b, s->buffers[0], row), 4, false);
    ct_op *y = ct_ldmatrix(b, chunk_at(b, s->buffers[s->shape.buffers - 1], row), 2, true);
    *sums = ct_mma(b, CT_MMA_F16, x->results, y->results, *sums)->results;
  }
}

static inline ct_value *consume(ct_builder *b, const kernel_scene *s, ct_value *hash) {
  const kernel_shape *shape = &s->shape;
  for (unsigned i = 0; !shape->k_groups && i < 2 * shape->buffers; i++)
    hash = mix(b, hash, read_word(b, s->buffers[i / 2], s->neighbour, (i % 2) + 1));
  if (shape->has_constant_part)
    hash = mix(b, hash, read_word(b, s->buffers[0], ct_index(b, shape->threads), 0));
  if (shape->inherits_copy) hash = mix(b, hash, read_word(b, s->extra, s->neighbour, 0));
  if (shape->stores_results) ct_store(b, hash, ct_element(b, argument(b, 4), s->thread, WORD), 0);
  if (!shape->has_second_phase) return hash;
  ct_store(b, hash, chunk_at(b, s->scratch, s->thread), 0);
  synchronize(b);
  return mix(b, hash, read_word(b, s->scratch, s->neighbour, 0));
}

static inline ct_value *add_main_loop(author *a, ct_builder *b, const kernel_scene *s,
                                      ct_value *hash) {
  ct_arena *arena = a->module->arena;
  ct_value *zero = ct_zero(b, &ct_f32);
  ct_builder body = open_loop(a, b);
  ct_value_vec next = {0}, sums = {0};
  ct_value *iteration = count_iterations(a, &body, &next), *carried = ct_carry(a->loop, hash);
  for (int i = 0; s->shape.k_groups && i < 4; i++) CT_PUSH(arena, &sums, ct_carry(a->loop, zero));
  if (s->shape.barrier_leads) synchronize(&body);
  fill_buffers(&body, s, iteration);
  synchronize(&body);
  multiply(&body, s, &sums);
  CT_PUSH(arena, &next, consume(&body, s, carried));
  if (!s->shape.barrier_leads) synchronize(&body);
  CT_EACH(i, sums) CT_PUSH(arena, &next, sums.items[i]);
  ct_build(&body, CT_OP_YIELD, next.len, next.items);
  CT_EACH(i, next) {
    ct_value *result = a->loop->results.items[i];
    if (result->type != &ct_i64) hash = mix(b, hash, ct_reinterpret(b, result, &ct_i32));
  }
  return hash;
}

static inline void prepare_buffers(ct_builder *b, const kernel_scene *s) {
  const kernel_shape *shape = &s->shape;
  ct_value *own = chunk_at(b, s->buffers[0], s->thread),
           *word = ct_resize(b, s->thread, &ct_i32, false);
  if (shape->has_constant_part) {
    ct_builder first = ct_when(b, ct_compare(b, CT_EQ, s->thread, ct_index(b, 0)));
    ct_store(&first, word, chunk_at(&first, s->buffers[0], ct_index(&first, shape->threads)), 0);
  }
  if (shape->is_written_before) ct_store(b, word, own, 0);
  if (!shape->inherits_copy) return;
  ct_builder any = ct_when(b, ct_compare(b, CT_SLT, argument(b, 0), argument(b, 1)));
  ct_async_copy(&any, chunk_at(&any, s->extra, s->thread), argument(b, 3), CHUNK, NULL);
}

// It relies on the loop's last barrier, where there is one.
static inline ct_value *reuse_buffer(ct_builder *b, const kernel_scene *s, ct_value *hash) {
  if (s->shape.barrier_leads) synchronize(b);
  ct_builder any = ct_when(b, ct_compare(b, CT_SLT, argument(b, 0), argument(b, 1)));
  ct_value *last = read_word(&any, s->buffers[0], s->thread, 1);
  ct_store(&any, mix(&any, hash, last), chunk_at(&any, s->buffers[0], s->thread), 0);
  synchronize(&any);
  ct_value *found = read_word(&any, s->buffers[0], s->neighbour, 0);
  return ct_in_scope(found, b->block);
}

static inline ct_value *add_loops(author *a, ct_builder *b, const kernel_scene *s) {
  ct_value *hash = ct_consti(b, &ct_i32, 7);
  ct_op *outer = s->shape.is_nested ? ct_for(b, ct_index(b, 2)) : NULL;
  ct_builder inside = outer ? ct_builder_in(outer->regions[0], b) : *b;
  hash = add_main_loop(a, &inside, s, outer ? ct_carry(outer, hash) : hash);
  if (s->shape.runs_twice) hash = add_main_loop(a, &inside, s, hash);
  if (outer) ct_build(&inside, CT_OP_YIELD, CT_VALUES(hash));
  return outer ? ct_result(outer) : hash;
}

static inline ct_func *add_kernel(author *a, kernel_shape shape) {
  ct_builder b = open_function(a, "kernel", 2);
  ct_func *kernel = b.block->func;
  kernel->gpu.is_kernel = true;
  kernel->gpu.block[0] = shape.threads;
  kernel->gpu.block[1] = kernel->gpu.block[2] = 1;
  kernel->restricted = one_in(&a->g, 4) ? 0 : 3 << 3;
  kernel_scene s = {shape,
                    .thread = ct_resize(&b, ct_gpu_index(&b, CT_OP_THREAD_ID, 0), &ct_i64, false)};
  s.neighbour =
      ct_binary_imm(&b, CT_OP_REMUI, ct_binary_imm(&b, CT_OP_ADDI, s.thread, 1), shape.threads);
  int64_t bytes = (int64_t)(shape.threads + 1) * CHUNK;
  for (unsigned i = 0; i < shape.buffers; i++) s.buffers[i] = ct_shared(&b, bytes, CHUNK);
  s.extra = ct_shared(&b, bytes, CHUNK);
  s.scratch = ct_shared(&b, bytes, CHUNK);
  prepare_buffers(&b, &s);
  ct_value *hash = add_loops(a, &b, &s);
  if (shape.is_read_after) hash = mix(&b, hash, reuse_buffer(&b, &s, hash));
  ct_store(&b, hash, ct_element(&b, argument(&b, 4), s.thread, WORD), 0);
  ct_build(&b, CT_OP_RETURN, 0, NULL);
  return kernel;
}

static inline ct_func *launching_program(author *a, kernel_shape shape) {
  ct_func *kernel = add_kernel(a, shape);
  ct_builder b = open_function(a, "main", 0);
  ct_value *words =
      ct_binary_imm(&b, CT_OP_MULI, trip_value(&b), (int64_t)shape.buffers * shape.threads * 4);
  ct_value *threads = ct_index(&b, shape.threads), *one = ct_index(&b, 1);
  ct_value *in = new_array(&b, words, 0), *out = new_array(&b, threads, 1);
  ct_launch(&b, kernel, (ct_value *[]){one, one, one}, NULL,
            CT_VALUES(argument(&b, 0), argument(&b, 1), argument(&b, 2), in, out));
  ct_value *hash = hash_array(&b, ct_zero(&b, &ct_i32), out, threads);
  ct_build(&b, CT_OP_RETURN, CT_VALUES(hash));
  return b.block->func;
}

#endif
