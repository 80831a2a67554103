// programs.h: random functions of basic blocks, from two i64 to one.
//
// The graph comes first: every block has an edge forward, and may have one to any block, so there
// are cycles with several entries and exits. Edges back use up fuel. Blocks then get code that uses
// the values of their dominators, with counted loops among it. Values are hashed into one cell of
// memory, so the result depends on every path taken.
#ifndef CT_TESTS_PROGRAMS_H
#define CT_TESTS_PROGRAMS_H

#include "ir/dominance.h"
#include "unit.h"

enum { MOST_NODES = 14, FUEL = 12 };

typedef struct {
  generator g;
  ct_func *func;
  ct_builder b;
  ct_value *cell;
  ct_value_vec pool;  // the i64 values that dominate the builder's place
} writer;

static ct_block *add_block(writer *w) {
  ct_block *block = ct_new_block(w->func);
  block->next = w->func->body->next;
  w->func->body->next = block;
  return block;
}

static ct_value *any_value(writer *w) { return w->pool.items[below(&w->g, w->pool.len)]; }

static void offer(writer *w, ct_value *value) { CT_PUSH(w->func->module->arena, &w->pool, value); }

static ct_value *widened(writer *w, ct_value *value) {
  if (value->type != &ct_ptr) return ct_resize(&w->b, value, &ct_i64, one_in(&w->g, 2));
  return ct_reinterpret(&w->b, value, &ct_i64);
}

static void observe(writer *w, ct_value *value) {
  ct_value *hash = ct_binary_imm(&w->b, CT_OP_MULI, ct_load(&w->b, &ct_i64, w->cell, 0), 1000003);
  ct_store(&w->b, ct_binary(&w->b, CT_OP_ADDI, hash, value), w->cell, 0);
}

static ct_value *any_condition(writer *w) {
  if (one_in(&w->g, 12)) return ct_consti(&w->b, &ct_i1, one_in(&w->g, 2));
  ct_value *x = any_value(w), *y = any_value(w);
  if (one_in(&w->g, 3)) return ct_compare(&w->b, (int)below(&w->g, CT_UGE + 1), x, y);
  x = ct_binary_imm(&w->b, CT_OP_SHRUI, ct_load(&w->b, &ct_i64, w->cell, 0),
                    (int64_t)below(&w->g, 20));
  return ct_resize(&w->b, x, &ct_i1, false);
}

static void write_arithmetic(writer *w) {
  static const ct_opcode codes[] = {CT_OP_ADDI, CT_OP_SUBI, CT_OP_MULI, CT_OP_XORI, CT_OP_MAXSI};
  for (size_t n = below(&w->g, 3); n; n--) {
    ct_value *x = any_value(w);
    ct_value *y = one_in(&w->g, 3) ? ct_index(&w->b, (int64_t)below(&w->g, 5) - 1) : any_value(w);
    offer(w, ct_binary(&w->b, PICK(&w->g, codes), x, y));
  }
  if (!one_in(&w->g, 4)) observe(w, any_value(w));
}

// A value within 16 of `centre`, known at once or only at run time.
static ct_value *near(writer *w, const ct_type *type, int64_t centre) {
  ct_value *x = one_in(&w->g, 3) ? ct_index(&w->b, (int64_t)below(&w->g, 32)) : any_value(w);
  x = ct_binary_imm(&w->b, CT_OP_SUBI, ct_binary_imm(&w->b, CT_OP_ANDI, x, 31), 16);
  if (type == &ct_ptr) return ct_compute(&w->b, CT_OP_OFFSET, type, 4, 0, CT_VALUES(w->cell, x));
  return ct_resize(&w->b, ct_binary_imm(&w->b, CT_OP_ADDI, x, centre), type, true);
}

static ct_value *stepped(writer *w, ct_value *index, int64_t stride) {
  static const unsigned licences[] = {0, 0, CT_NSW, CT_NSW, CT_NUW, CT_NSW | CT_NUW};
  const ct_type *type = index->type;
  if (type == &ct_ptr) return ct_element(&w->b, index, ct_index(&w->b, stride), 4);
  bool subtracts = one_in(&w->g, 3), swaps = !subtracts && one_in(&w->g, 4);
  ct_value *step = ct_consti(&w->b, type, subtracts ? -stride : stride);
  return ct_compute(&w->b, subtracts ? CT_OP_SUBI : CT_OP_ADDI, type, 0, PICK(&w->g, licences),
                    CT_VALUES(swaps ? step : index, swaps ? index : step));
}

// Goes to `stay` while `tested` compares with `bound` in some way, and else to `leave`. Most
// loops move towards their bound, so that they end soon.
static ct_op *write_test(writer *w, ct_value *tested, ct_value *bound, int64_t stride,
                         ct_block *stay, ct_block *leave) {
  static const int opposite[] = {CT_NE,  CT_EQ,  CT_SGE, CT_SGT, CT_SLE,
                                 CT_SLT, CT_UGE, CT_UGT, CT_ULE, CT_ULT};
  static const int rising[] = {CT_SLT, CT_SLE, CT_ULT, CT_ULE},
                   falling[] = {CT_SGT, CT_SGE, CT_UGT, CT_UGE};
  bool swaps = one_in(&w->g, 2), negates = one_in(&w->g, 2);
  int predicate = (stride > 0) != swaps ? PICK(&w->g, rising) : PICK(&w->g, falling);
  if (one_in(&w->g, 8)) predicate = one_in(&w->g, 2) ? CT_NE : (int)below(&w->g, CT_UGE + 1);
  ct_value *test = ct_compare(&w->b, negates ? opposite[predicate] : predicate,
                              swaps ? bound : tested, swaps ? tested : bound);
  ct_op *branch = ct_build(&w->b, CT_OP_COND_BR, CT_VALUES(test));
  branch->targets[negates] = stay;
  branch->targets[!negates] = leave;
  return branch;
}

static void write_counted_loop(writer *w, int depth) {
  static const int64_t strides[] = {1, 1, 1, -1, -1, 2, -2, 3, -3, 7};
  const ct_type *const types[] = {&ct_i8, &ct_i8, &ct_i16, &ct_i32, &ct_i64, &ct_ptr};
  const ct_type *type = PICK(&w->g, types);
  const int64_t centres[] = {0, 40, 40, -40, (int64_t)ct_mask(type->bits - 1)};
  int64_t centre = PICK(&w->g, centres), stride = PICK(&w->g, strides);
  ct_value *first = near(w, type, centre), *bound = near(w, type, centre), *seed = any_value(w);
  ct_block *head = add_block(w), *after = add_block(w);
  ct_build(&w->b, CT_OP_BR, CT_VALUES(first, seed))->targets[0] = head;
  w->b.block = head;
  ct_value *index = ct_add_arg(head, type), *sum = ct_add_arg(head, &ct_i64);
  offer(w, sum);
  offer(w, widened(w, index));
  size_t visible = w->pool.len;
  bool tests_first = one_in(&w->g, 4);
  if (tests_first) {
    ct_block *body = add_block(w);
    write_test(w, index, bound, stride, body, after);
    w->b.block = body;
  }
  write_arithmetic(w);
  if (depth && one_in(&w->g, 4)) write_counted_loop(w, depth - 1);
  ct_value *next = stepped(w, index, stride),
           *total = ct_binary(&w->b, CT_OP_ADDI, sum, any_value(w));
  ct_op *back = tests_first
                    ? ct_build(&w->b, CT_OP_BR, 0, NULL)
                    : write_test(w, one_in(&w->g, 2) ? next : index, bound, stride, head, after);
  if (tests_first) back->targets[0] = head;
  ct_add_operand(back, next);
  ct_add_operand(back, total);
  w->b.block = after;
  if (tests_first) w->pool.len = visible;
  else offer(w, total);
  observe(w, w->pool.items[w->pool.len - 1]);
  if (!tests_first && one_in(&w->g, 3)) observe(w, widened(w, next));
}

static void write_graph(writer *w, ct_block **nodes, size_t count) {
  for (size_t i = 0; i < count; i++) {
    nodes[i] = i ? add_block(w) : w->func->body;
    for (size_t n = i ? 1 + below(&w->g, 3) : 0; n; n--)
      ct_add_arg(nodes[i], &ct_i64);  // fuel first
  }
  for (size_t i = 0; i < count; i++) {
    ct_opcode code = one_in(&w->g, 4) ? CT_OP_BR : CT_OP_COND_BR;
    if (i + 1 == count || (i > 1 && one_in(&w->g, 8)))
      code = one_in(&w->g, i + 1 == count ? 20 : 2) ? CT_OP_UNREACHABLE : CT_OP_RETURN;
    ct_op *end = ct_insert(nodes[i], NULL, code, NULL);
    if (code == CT_OP_COND_BR) end->targets[0] = nodes[1 + below(&w->g, count - 1)];
    if (code == CT_OP_COND_BR || code == CT_OP_BR)
      end->targets[code == CT_OP_COND_BR] =
          nodes[i + 1 + (one_in(&w->g, 2) ? 0 : below(&w->g, count - i - 1))];
  }
}

static void write_ending(writer *w, ct_op *end, const ct_block *node, ct_value *fuel) {
  ct_builder *b = &w->b;
  if (end->code == CT_OP_UNREACHABLE)
    ct_fail(b, ct_format(w->func->module->arena, "stop %u", node->id));
  if (end->code == CT_OP_RETURN) ct_add_operand(end, ct_load(b, &ct_i64, w->cell, 0));
  if (end->code == CT_OP_COND_BR) {
    ct_value *taken = any_condition(w);
    if (end->targets[0]->id <= node->id) {
      fuel = ct_binary_imm(b, CT_OP_SUBI, fuel, 1);
      taken = ct_binary(b, CT_OP_ANDI, taken, ct_compare(b, CT_SGT, fuel, ct_index(b, 0)));
    }
    ct_add_operand(end, taken);
  }
  for (int i = 0; i < 2 && end->targets[i]; i++) {
    CT_EACH(k, end->targets[i]->args) ct_add_operand(end, k ? any_value(w) : fuel);
  }
  ct_move(end, b->block, NULL);
}

static void write_node(writer *w, ct_block *node, size_t loop_odds) {
  ct_op *end = node->last;
  ct_move(end, ct_new_block(w->func), NULL);
  w->b = (ct_builder){.block = node};
  CT_EACH(i, node->args) offer(w, node->args.items[i]);
  if (!w->cell) {
    w->cell = ct_reserve(&w->b, CT_OP_ALLOCA, ct_index(&w->b, 8), 8);
    ct_store(&w->b, node->args.items[0], w->cell, 0);
  }
  write_arithmetic(w);
  if (one_in(&w->g, loop_odds)) write_counted_loop(w, 2);
  write_ending(w, end, node, node == w->func->body ? ct_index(&w->b, FUEL) : node->args.items[0]);
}

// Small graphs have more counted loops. Blocks that nothing reaches get code too.
static ct_func *random_program(ct_module *module, uint64_t seed) {
  writer w = {.g = seeded(seed), .func = ct_add_symbol(module, "f")};
  for (int i = 0; i < 3; i++)
    CT_PUSH(module->arena, i ? &w.func->params : &w.func->results, &ct_i64);
  ct_add_body(w.func);
  ct_block *nodes[MOST_NODES];
  ct_value_vec pools[MOST_NODES];
  size_t count = one_in(&w.g, 3) ? 1 : 2 + below(&w.g, MOST_NODES - 1);
  write_graph(&w, nodes, count);
  ct_dominance dominance = ct_find_dominance(module->arena, w.func);
  ct_block_vec order = dominance.order;
  for (size_t i = 0; i < count; i++)
    if (!ct_is_reachable(&dominance, nodes[i])) CT_PUSH(module->arena, &order, nodes[i]);
  CT_EACH(i, order) {
    size_t nearest = i;
    while (nearest &&
           (nearest == i || !ct_block_dominates(&dominance, order.items[nearest], order.items[i])))
      nearest--;
    w.pool = i ? pools[nearest] : (ct_value_vec){0};
    w.pool.cap = w.pool.len;  // so that adding to it copies it first
    write_node(&w, order.items[i], count);
    pools[i] = w.pool;
  }
  return w.func;
}

#endif
