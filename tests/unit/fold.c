// fold.c: what the folder gives for an op must be what the interpreter computes for it.
// Ops and types are drawn blindly from the op table, and kept if they are well formed.
#include <math.h>

#include "interp/interp.h"
#include "ir/print.h"
#include "ir/signature.h"
#include "ir/verify.h"
#include "unit.h"

static ct_bits random_bits(generator *g, const ct_type *type) {
  static const double reals[] = {0, -0.0, 1, -1, 2, 0.1, INFINITY, -INFINITY, NAN};
  ct_bits top = (ct_bits)1 << (type->bits - 1), any = random_word(g);
  any = any << 64 | random_word(g);
  const ct_bits ints[] = {0,           0,           1,   1,       2,          7,
                          ~(ct_bits)0, ~(ct_bits)0, top, top - 1, type->bits, any};
  if (type->kind == CT_FLOAT) return ct_float_bits(type, PICK(g, reals));
  return PICK(g, ints) & ct_mask(type->bits);
}

static const ct_type *random_type(generator *g, ct_module *module) {
  const ct_type *types[] = {
      &ct_i1,  &ct_i8,  &ct_i32, &ct_i64, ct_int_type(module, 24), ct_int_type(module, 128),
      &ct_f16, &ct_f32, &ct_f64, &ct_ptr};
  return PICK(g, types);
}

static ct_op *random_op(generator *g, ct_builder *b, ct_opcode code, const ct_type *type,
                        int depth);

// An argument, a constant, poison, or another op of the same code, since some folds undo one.
static ct_value *random_operand(generator *g, ct_builder *b, ct_opcode code, const ct_type *type,
                                int depth) {
  ct_func *func = b->block->func;
  ct_op *inner = NULL;
  if (depth && one_in(g, 3))
    inner = random_op(g, b, code == CT_OP_TRUNCI ? CT_OP_EXTSI : code, type, depth - 1);
  if (inner && ct_result(inner)->type == type) return ct_result(inner);
  if (one_in(g, 20)) return ct_poison(b, type);
  if (type != &ct_ptr && !one_in(g, 3)) return ct_const_bits(b, type, random_bits(g, type));
  CT_PUSH(func->module->arena, &func->params, type);
  return ct_add_arg(b->block, type);
}

static ct_op *random_op(generator *g, ct_builder *b, ct_opcode code, const ct_type *type,
                        int depth) {
  ct_module *module = b->block->func->module;
  ct_form form = ct_ops[code].form;
  size_t count = form == CT_FORM_UNARY || form == CT_FORM_CAST ? 1 : 2;
  if (form == CT_FORM_SELECT || form == CT_FORM_TERNARY) count = 3;
  const ct_type *from = form == CT_FORM_CAST ? random_type(g, module) : type;
  ct_value *x[3];
  for (size_t i = 0; i < count; i++) {
    const ct_type *own = form == CT_FORM_OFFSET && i ? &ct_i64 : from;
    if (form == CT_FORM_SELECT && !i) own = &ct_i1;
    x[i] = i && x[i - 1]->type == own && one_in(g, 6) ? x[i - 1]
                                                      : random_operand(g, b, code, own, depth);
  }
  ct_op *op = ct_build(b, code, count, x);
  ct_add_result(op, form == CT_FORM_COMPARE ? &ct_i1 : type);
  if (form == CT_FORM_COMPARE || form == CT_FORM_OFFSET) op->imm = (int64_t)below(g, CT_UGE + 1);
  op->flags = (unsigned)random_word(g) & (CT_NSW | CT_NUW | CT_NSZ);
  if (!ct_op_fault(module->scratch, op)) return op;
  ct_erase(op);
  return NULL;
}

// Poison may fold to anything. NaNs count as one value, and so do zeros where the op allows that.
static bool refines(const ct_op *op, ct_datum exact, ct_datum folded) {
  const ct_type *type = ct_result(op)->type;
  if (exact.poison || folded.poison) return exact.poison;
  if (exact.bits == folded.bits || type->kind != CT_FLOAT) return exact.bits == folded.bits;
  long double x = ct_real_of(type, exact), y = ct_real_of(type, folded);
  return (isnan(x) && isnan(y)) || (x == y && ((op->flags & CT_NSZ) || op->code == CT_OP_SCALE));
}

static void compare(generator *g, ct_builder *b, ct_op *op, ct_value *folded) {
  ct_func *func = b->block->func;
  ct_build(b, CT_OP_RETURN, CT_VALUES(ct_result(op), folded));
  for (int i = 0; i < 2; i++) CT_PUSH(func->module->arena, &func->results, ct_result(op)->type);
  assert_int_equal(ct_verify(func->module), CT_OK);
  for (int run = 0; run < 4; run++) {
    ct_datum args[16] = {0}, results[2];
    CT_EACH(i, func->params) args[i].bits = random_bits(g, func->params.items[i]);
    if (ct_interpret(func, args, results, 0) != CT_OK || refines(op, results[0], results[1]))
      continue;
    ct_print_func(stderr, func);
    fail_msg("the two results differ");
  }
}

TEST(folding_agrees_with_the_interpreter) {
  generator g = seeded(5);
  size_t folds = 0;
  for (int trial = 0; trial < 150000; trial++) {
    ct_opcode code = (ct_opcode)below(&g, CT_OP_COUNT);
    if (ct_ops[code].form < CT_FORM_INT_BINARY || ct_ops[code].form > CT_FORM_OFFSET) continue;
    ct_module *module = open_module();
    ct_builder b = {.block = ct_add_body(ct_add_symbol(module, "f"))};
    ct_op *op = random_op(&g, &b, code, random_type(&g, module), 1);
    ct_value *folded = op ? ct_fold(op) : NULL;
    if (folded) compare(&g, &b, op, folded);
    folds += folded != NULL;
    close_module(module);
  }
  assert_true(folds > 3000);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(folding_agrees_with_the_interpreter)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
