// builder.c: the constructors of builder.h.
#include "ir/builder.h"

ct_op *ct_build(ct_builder *b, ct_opcode code, size_t count, ct_value *const *operands) {
  ct_op *op = ct_insert(b->block, b->before, code, b->loc);
  if (count) CT_RESERVE(ct_module_of(op)->arena, &op->operands, count);
  for (size_t i = 0; i < count; i++) ct_add_operand(op, operands[i]);
  if (ct_read_address(op) || ct_written_address(op)) op->group = b->group;
  return op;
}

ct_value *ct_compute(ct_builder *b, ct_opcode code, const ct_type *type, int64_t imm,
                     unsigned flags, size_t count, ct_value *const *operands) {
  ct_op *op = ct_build(b, code, count, operands);
  ct_form form = ct_ops[code].form;
  bool on_floats = form == CT_FORM_UNARY || form == CT_FORM_BINARY || form == CT_FORM_TERNARY;
  op->imm = imm;
  op->flags = flags | (on_floats ? b->float_flags : 0);
  ct_value *result = ct_add_result(op, type), *folded = ct_fold(op);
  if (!folded) return result;
  ct_erase(op);
  return folded;
}

ct_value *ct_const_bits(ct_builder *b, const ct_type *type, ct_bits bits) {
  ct_op *op = ct_build(b, CT_OP_CONSTANT, 0, NULL);
  op->bits = bits & ct_mask(type->bits);
  return ct_add_result(op, type);
}

ct_value *ct_consti(ct_builder *b, const ct_type *type, int64_t value) {
  return ct_const_bits(b, type, (ct_bits)value);
}

ct_value *ct_constf(ct_builder *b, const ct_type *type, double value) {
  return ct_const_bits(b, type, ct_float_bits(type, value));
}

ct_value *ct_index(ct_builder *b, int64_t value) { return ct_consti(b, &ct_i64, value); }

ct_value *ct_zero(ct_builder *b, const ct_type *type) {
  if (type->kind == CT_PTR) return ct_add_result(ct_build(b, CT_OP_NULL, 0, NULL), type);
  return ct_const_bits(b, type, 0);
}

ct_value *ct_poison(ct_builder *b, const ct_type *type) {
  return ct_add_result(ct_build(b, CT_OP_POISON, 0, NULL), type);
}

ct_value *ct_address(ct_builder *b, ct_symbol *symbol) {
  ct_op *op = ct_build(b, CT_OP_ADDRESS, 0, NULL);
  op->symbol = symbol;
  return ct_add_result(op, &ct_ptr);
}

ct_value *ct_unary(ct_builder *b, ct_opcode code, ct_value *x) {
  return ct_compute(b, code, x->type, 0, 0, CT_VALUES(x));
}

ct_value *ct_binary(ct_builder *b, ct_opcode code, ct_value *x, ct_value *y) {
  return ct_compute(b, code, x->type, 0, 0, CT_VALUES(x, y));
}

ct_value *ct_binary_imm(ct_builder *b, ct_opcode code, ct_value *x, int64_t y) {
  return ct_binary(b, code, x, ct_consti(b, x->type, y));
}

ct_value *ct_binary_nsw(ct_builder *b, ct_opcode code, ct_value *x, ct_value *y) {
  return ct_compute(b, code, x->type, 0, CT_NSW, CT_VALUES(x, y));
}

ct_value *ct_compare(ct_builder *b, int predicate, ct_value *x, ct_value *y) {
  ct_opcode code = x->type->kind == CT_FLOAT ? CT_OP_CMPF : CT_OP_CMPI;
  return ct_compute(b, code, &ct_i1, predicate, 0, CT_VALUES(x, y));
}

ct_value *ct_select(ct_builder *b, ct_value *condition, ct_value *x, ct_value *y) {
  return ct_compute(b, CT_OP_SELECT, x->type, 0, 0, CT_VALUES(condition, x, y));
}

ct_value *ct_not(ct_builder *b, ct_value *x) { return ct_binary_imm(b, CT_OP_XORI, x, -1); }

ct_value *ct_cast(ct_builder *b, ct_opcode code, ct_value *x, const ct_type *type) {
  return x->type == type ? x : ct_compute(b, code, type, 0, 0, CT_VALUES(x));
}

ct_value *ct_resize(ct_builder *b, ct_value *x, const ct_type *type, bool is_signed) {
  bool narrows = type->bits < x->type->bits;
  if (type->kind == CT_FLOAT) return ct_cast(b, narrows ? CT_OP_TRUNCF : CT_OP_EXTF, x, type);
  if (narrows) return ct_cast(b, CT_OP_TRUNCI, x, type);
  return ct_cast(b, is_signed ? CT_OP_EXTSI : CT_OP_EXTUI, x, type);
}

ct_value *ct_reinterpret(ct_builder *b, ct_value *x, const ct_type *type) {
  if (x->type == type) return x;
  if (x->type == &ct_ptr) x = ct_cast(b, CT_OP_PTRTOINT, x, &ct_i64);
  if (type != &ct_ptr) return ct_cast(b, CT_OP_BITCAST, x, type);
  return ct_cast(b, CT_OP_INTTOPTR, ct_cast(b, CT_OP_BITCAST, x, &ct_i64), type);
}

static const ct_type *int_like(ct_builder *b, const ct_type *type) {
  return ct_int_type(b->block->func->module, type->bits);
}

ct_value *ct_extract_bits(ct_builder *b, ct_value *whole, unsigned shift, const ct_type *type) {
  ct_value *low = ct_binary_imm(b, CT_OP_SHRUI, whole, shift);
  return ct_reinterpret(b, ct_resize(b, low, int_like(b, type), false), type);
}

ct_value *ct_deposit_bits(ct_builder *b, ct_value *part, unsigned shift, const ct_type *type) {
  ct_value *wide = ct_resize(b, ct_reinterpret(b, part, int_like(b, part->type)), type, false);
  return ct_binary_imm(b, CT_OP_SHLI, wide, shift);
}

ct_value *ct_element(ct_builder *b, ct_value *pointer, ct_value *index, int64_t scale) {
  return ct_compute(b, CT_OP_OFFSET, &ct_ptr, scale, CT_INBOUNDS, CT_VALUES(pointer, index));
}

ct_value *ct_field(ct_builder *b, ct_value *pointer, int64_t offset) {
  return offset ? ct_element(b, pointer, ct_index(b, offset), 1) : pointer;
}

ct_value *ct_load(ct_builder *b, const ct_type *type, ct_value *pointer, unsigned align) {
  ct_op *op = ct_build(b, CT_OP_LOAD, CT_VALUES(pointer));
  op->align = align;
  return ct_add_result(op, type);
}

ct_op *ct_store(ct_builder *b, ct_value *value, ct_value *pointer, unsigned align) {
  ct_op *op = ct_build(b, CT_OP_STORE, CT_VALUES(value, pointer));
  op->align = align;
  return op;
}

ct_op *ct_clear(ct_builder *b, ct_value *pointer, ct_value *bytes) {
  ct_value *zero = ct_zero(b, &ct_i8);
  return ct_build(b, CT_OP_MEMSET, CT_VALUES(pointer, zero, bytes));
}

ct_value *ct_reserve(ct_builder *b, ct_opcode code, ct_value *bytes, unsigned align) {
  ct_op *op = ct_build(b, code, CT_VALUES(bytes));
  op->align = align;
  return ct_add_result(op, &ct_ptr);
}

ct_op *ct_call(ct_builder *b, ct_func *callee, size_t count, ct_value *const *operands) {
  ct_op *op = ct_build(b, CT_OP_CALL, count, operands);
  op->symbol = callee;
  CT_EACH(i, callee->results) ct_add_result(op, callee->results.items[i]);
  return op;
}

void ct_fail(ct_builder *b, const char *text) { ct_build(b, CT_OP_FAIL, 0, NULL)->text = text; }

ct_op *ct_if(ct_builder *b, ct_value *condition) {
  ct_op *op = ct_build(b, CT_OP_IF, CT_VALUES(condition));
  ct_add_region(op);
  ct_add_region(op);
  return op;
}

ct_op *ct_for(ct_builder *b, ct_value *count) {
  ct_value *zero = ct_zero(b, count->type), *one = ct_consti(b, count->type, 1);
  ct_op *op = ct_build(b, CT_OP_FOR, CT_VALUES(zero, count, one));
  ct_add_arg(ct_add_region(op), count->type);
  return op;
}

ct_value *ct_carry(ct_op *loop, ct_value *init) {
  ct_add_operand(loop, init);
  ct_add_result(loop, init->type);
  return ct_add_arg(loop->regions[0], init->type);
}

// Ends every block of `op`, and gives a builder for the first.
static ct_builder closed(ct_builder *b, ct_op *op) {
  CT_EACH_BLOCK(inner, op) ct_insert(inner, NULL, CT_OP_YIELD, b->loc);
  ct_builder inside = ct_builder_in(op->regions[0], b);
  inside.before = op->regions[0]->last;
  return inside;
}

ct_builder ct_when(ct_builder *b, ct_value *condition) {
  return ct_is_int(condition, -1) ? *b : closed(b, ct_if(b, condition));
}

ct_builder ct_repeat(ct_builder *b, ct_value *count, ct_value **index) {
  ct_op *loop = ct_for(b, count);
  *index = loop->regions[0]->args.items[0];
  return closed(b, loop);
}

void ct_fail_when(ct_builder *b, ct_value *condition, const char *text) {
  if (ct_is_int(condition, 0)) return;
  ct_op *branch = ct_if(b, condition);
  ct_builder inside = ct_builder_in(branch->regions[0], b);
  ct_fail(&inside, ct_located(b->block->func->module->arena, b->loc, "error", text));
  ct_build(&inside, CT_OP_UNREACHABLE, 0, NULL);
  ct_insert(branch->regions[1], NULL, CT_OP_YIELD, b->loc);
}

ct_value *ct_call_runtime(ct_builder *b, const char *name, const ct_type *type, size_t count,
                          ct_value *const *operands) {
  ct_module *module = b->block->func->module;
  ct_func *callee = ct_lookup(module, name);
  if (!callee) {
    callee = ct_add_symbol(module, name);
    for (size_t i = 0; i < count; i++) CT_PUSH(module->arena, &callee->params, operands[i]->type);
    if (type) CT_PUSH(module->arena, &callee->results, type);
  }
  ct_op *call = ct_call(b, callee, count, operands);
  return type ? ct_result(call) : NULL;
}
