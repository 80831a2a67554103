// tensor_programs.h: random smooth functions of matrices, with loops and branches among the
// kernels.
#ifndef CT_TESTS_TENSOR_PROGRAMS_H
#define CT_TESTS_TENSOR_PROGRAMS_H

#include "ir/tensor.h"
#include "unit.h"

// Each axis of each matrix has one of two sizes, so a matrix is of one of four kinds.
typedef struct {
  ct_value *value;
  unsigned rows, columns;
} matrix;

typedef struct {
  generator g;
  ct_builder b;
  ct_value *sizes[2], *scalar;
  CT_VEC(matrix) pool;
  ct_arena *arena;
} composer;

static void compose(composer *c, size_t steps, int depth);

static matrix any_matrix(composer *c) {
  size_t recent = c->pool.len < 3 ? c->pool.len : 3;
  return c->pool.items[c->pool.len - 1 - below(&c->g, one_in(&c->g, 3) ? c->pool.len : recent)];
}

static ct_shape shape_for(const composer *c, unsigned rows, unsigned columns) {
  return (ct_shape){2, {c->sizes[rows], c->sizes[columns]}};
}

static matrix matrix_like(composer *c, unsigned rows, unsigned columns) {
  for (int tries = 0; tries < 20; tries++) {
    matrix m = any_matrix(c);
    if (m.rows == rows && m.columns == columns) return m;
  }
  ct_shape shape = shape_for(c, rows, columns);
  return (matrix){ct_filled(&c->b, c->scalar, &shape), rows, columns};
}

static ct_value *at(ct_kernel *k, matrix m, ct_value *row, ct_value *column) {
  return ct_extract(&k->b, m.value, (ct_value *[]){row, column});
}

static ct_kernel open_like(composer *c, matrix m) {
  ct_shape shape = shape_for(c, m.rows, m.columns);
  return ct_open_kernel(&c->b, &shape);
}

static void add_matrix(composer *c, ct_value *value, matrix like) {
  CT_PUSH(c->arena, &c->pool, (matrix){value, like.rows, like.columns});
}

static void add_map(composer *c, matrix x) {
  static const ct_opcode unary[] = {CT_OP_SIN, CT_OP_TANH, CT_OP_COS, CT_OP_NEGF},
                         binary[] = {CT_OP_ADDF, CT_OP_MULF, CT_OP_SUBF};
  bool transposes = one_in(&c->g, 3);
  matrix y = transposes ? matrix_like(c, x.columns, x.rows) : matrix_like(c, x.rows, x.columns);
  ct_kernel k = open_like(c, x);
  ct_value *v = at(&k, x, k.index[0], k.index[1]);
  v = ct_binary(
      &k.b, PICK(&c->g, binary), v,
      one_in(&c->g, 4) ? c->scalar : at(&k, y, k.index[transposes], k.index[!transposes]));
  v = ct_unary(&k.b, PICK(&c->g, unary), v);
  add_matrix(c,
             one_in(&c->g, 3) ? ct_close_kernel(&k, x.value, one_in(&c->g, 2) ? CT_SET : CT_ADD,
                                                NULL, v, k.index)
                              : ct_close_map(&k, v),
             x);
}

static void add_view(composer *c, matrix x) {
  matrix turned = {NULL, x.columns, x.rows};
  ct_shape shape = shape_for(c, turned.rows, turned.columns);
  size_t kind = below(&c->g, 4);
  if (kind == 0) {
    add_matrix(c, ct_reshape(&c->b, x.value, &shape), turned);
    return;
  }
  ct_kernel k = open_like(c, kind == 1 ? turned : x);
  ct_value *row = ct_binary_imm(&k.b, CT_OP_SUBI, k.index[0], 1),
           *is_inside = ct_compare(&k.b, CT_SGE, row, ct_index(&k.b, 0)), *v;
  if (kind == 1) v = at(&k, x, k.index[1], k.index[0]);
  else if (kind == 2) v = ct_extract_if(&k.b, is_inside, x.value, (ct_value *[]){row, k.index[1]});
  else
    v = at(&k, x,
           ct_binary(&k.b, CT_OP_REMSI, ct_binary(&k.b, CT_OP_MULI, k.index[0], k.index[1]),
                     c->sizes[x.rows]),
           k.index[1]);
  add_matrix(c, ct_close_map(&k, v), kind == 1 ? turned : x);
}

static void add_flattened(composer *c, matrix x) {
  ct_shape shape = shape_for(c, x.rows, x.columns), flat = {1, {ct_element_count(&c->b, &shape)}};
  ct_value *line = ct_reshape(&c->b, x.value, &flat);
  ct_kernel k = ct_open_kernel(&c->b, &flat);
  add_matrix(
      c,
      ct_reshape(&c->b,
                 ct_close_map(&k, ct_unary(&k.b, CT_OP_SIN, ct_extract(&k.b, line, k.index))),
                 &shape),
      x);
}

static void add_product(composer *c, matrix x) {
  matrix y = matrix_like(c, x.columns, (unsigned)below(&c->g, 2)),
         init = matrix_like(c, x.rows, y.columns);
  ct_kernel k = ct_open_kernel(
      &c->b, &(ct_shape){3, {c->sizes[x.rows], c->sizes[y.columns], c->sizes[x.columns]}});
  ct_value *left = at(&k, x, k.index[0], k.index[2]),
           *v = ct_binary(&k.b, CT_OP_MULF, left, at(&k, y, k.index[2], k.index[1]));
  v = one_in(&c->g, 2) ? ct_close_reduction(&k, CT_ADD, 4, v)
                       : ct_close_kernel(&k, init.value, CT_ADD, NULL, v, k.index);
  k = open_like(c, init);
  add_matrix(c, ct_close_map(&k, ct_unary(&k.b, CT_OP_TANH, ct_extract(&k.b, v, k.index))), init);
}

// The terms of an extremum are set far apart, so that none ties.
static void add_reduction(composer *c, matrix x) {
  ct_combiner combiner = (ct_combiner)(CT_ADD + below(&c->g, 4));
  size_t axis = below(&c->g, 2);
  ct_kernel k = open_like(c, x);
  ct_value *v = ct_unary(&k.b, CT_OP_SIN, at(&k, x, k.index[0], k.index[1]));
  ct_value *rank =
      ct_cast(&k.b, CT_OP_SITOFP, ct_binary_imm(&k.b, CT_OP_MULI, k.index[axis], 3), &ct_f64);
  ct_value *reduced = ct_close_reduction(
      &k, combiner, 1U << axis, combiner >= CT_MAX ? ct_binary(&k.b, CT_OP_ADDF, v, rank) : v);
  k = open_like(c, x);
  v = ct_unary(&k.b, CT_OP_SIN, ct_extract(&k.b, reduced, &k.index[!axis]));
  add_matrix(c, ct_close_map(&k, ct_binary(&k.b, CT_OP_MULF, v, at(&k, x, k.index[0], k.index[1]))),
             x);
}

static void add_update(composer *c, matrix x) {
  matrix y = one_in(&c->g, 2) ? x : matrix_like(c, x.rows, x.columns);
  bool scatters = one_in(&c->g, 2);
  ct_kernel k =
      scatters ? open_like(c, x) : ct_open_kernel(&c->b, &(ct_shape){1, {c->sizes[x.rows]}});
  ct_value *first = ct_index(&k.b, 0),
           *column = scatters ? k.index[1] : ct_index(&k.b, (int64_t)below(&c->g, 2));
  ct_value *v = ct_unary(&k.b, CT_OP_SIN, at(&k, y, k.index[0], column));
  ct_value *mask = one_in(&c->g, 2) ? NULL : ct_compare(&k.b, CT_NE, k.index[0], first);
  ct_value *place[] = {scatters ? ct_binary_imm(&k.b, CT_OP_DIVSI, k.index[0], 2) : k.index[0],
                       scatters ? column : first};
  add_matrix(c, ct_close_kernel(&k, x.value, scatters ? CT_ADD : CT_SET, mask, v, place), x);
}

static void mix_scalar(composer *c, matrix x) {
  ct_value *one = ct_index(&c->b, 1),
           *element = ct_extract(&c->b, x.value, (ct_value *[]){one, one});
  c->scalar = ct_unary(&c->b, CT_OP_COS, ct_binary(&c->b, CT_OP_ADDF, c->scalar, element));
}

// Yields a scalar, and then a matrix like each of `carried`.
static void fill_region(composer *c, ct_block *block, const matrix *carried, int depth) {
  composer inside = *c;
  inside.b = ct_builder_in(block, &c->b);
  inside.pool.cap = inside.pool.len;
  if (block->args.len) inside.scalar = block->args.items[1];
  for (size_t i = 0; block->args.len && i < 2; i++)
    add_matrix(&inside, block->args.items[2 + i], carried[i]);
  compose(&inside, below(&inside.g, 4), depth + 1);
  ct_value *yielded[] = {inside.scalar, NULL, NULL};
  for (size_t i = 0; i < 2; i++)
    yielded[1 + i] =
        ct_cast_tensor(&inside.b, matrix_like(&inside, carried[i].rows, carried[i].columns).value,
                       carried[i].value->type);
  ct_build(&inside.b, CT_OP_YIELD, 3, yielded);
  c->g = inside.g;
}

static void add_control(composer *c, matrix x, int depth) {
  matrix carried[] = {x, one_in(&c->g, 2) ? matrix_like(c, x.rows, x.columns) : any_matrix(c)};
  ct_value *starts[] = {c->scalar, carried[0].value, carried[1].value};
  ct_value *test = ct_compare(&c->b, one_in(&c->g, 2) ? CT_SLT : CT_SGT, c->sizes[0], c->sizes[1]);
  bool loops = one_in(&c->g, 2);
  ct_op *op = loops ? ct_for(&c->b, ct_index(&c->b, (int64_t)below(&c->g, 4))) : ct_if(&c->b, test);
  for (size_t i = 0; i < 3; i++) {
    if (loops) ct_carry(op, starts[i]);
    else ct_add_result(op, starts[i]->type);
  }
  CT_EACH_BLOCK(inner, op) fill_region(c, inner, carried, depth);
  c->scalar = ct_result(op);
  for (size_t i = 0; i < 2; i++) add_matrix(c, op->results.items[1 + i], carried[i]);
}

static void compose(composer *c, size_t steps, int depth) {
  static void (*const makers[])(composer *, matrix) = {add_map,       add_map,       add_view,
                                                       add_view,      add_flattened, add_product,
                                                       add_reduction, add_update,    mix_scalar};
  while (steps--) {
    matrix x = any_matrix(c);
    if (depth < 2 && one_in(&c->g, 9)) add_control(c, x, depth);
    else PICK(&c->g, makers)(c, x);
  }
}

// f(x, y, scalar) gives two matrices and a scalar. `dims` has the sizes of x; y is like its
// transpose.
static ct_func *random_tensor_function(ct_module *module, uint64_t seed, const int64_t dims[2]) {
  ct_func *func = ct_add_symbol(module, "f");
  CT_PUSH(module->arena, &func->params, ct_tensor_type(module, &ct_f64, 2, dims));
  CT_PUSH(module->arena, &func->params,
          ct_tensor_type(module, &ct_f64, 2, (int64_t[]){dims[1], dims[0]}));
  CT_PUSH(module->arena, &func->params, &ct_f64);
  composer c = {.g = seeded(seed), .b = {.block = ct_add_body(func)}, .arena = module->arena};
  ct_value **args = func->body->args.items;
  for (unsigned i = 0; i < 2; i++) c.sizes[i] = ct_dim(&c.b, args[0], i);
  for (unsigned i = 0; i < 2; i++) add_matrix(&c, args[i], (matrix){NULL, i, !i});
  c.scalar = args[2];
  compose(&c, 1 + below(&c.g, 12), 0);
  ct_op *end =
      ct_build(&c.b, CT_OP_RETURN,
               CT_VALUES(c.pool.items[c.pool.len - 1].value, any_matrix(&c).value, c.scalar));
  CT_EACH(i, end->operands) CT_PUSH(module->arena, &func->results, ct_operand(end, i)->type);
  return func;
}

#endif
