// formula.c: the nodes of formula.h, and their ops.
#include "math/formula.h"

ct_formula *ct_formula_of(ct_arena *arena, ct_value *value) {
  ct_formula *leaf = CT_NEW(arena, ct_formula);
  *leaf = (ct_formula){.arena = arena, .type = value->type, .value = value};
  return leaf;
}

ct_formula *ct_formula_node(ct_opcode code, const ct_type *type, uint64_t detail, ct_formula *x,
                            ct_formula *y, ct_formula *z) {
  ct_formula *node = CT_NEW(x->arena, ct_formula);
  *node = (ct_formula){x->arena, code, type, detail, {x, y, z}, NULL};
  return node;
}

ct_value *ct_build_formula(ct_builder *b, ct_formula *formula) {
  if (formula->value) return formula->value;
  if (formula->code == CT_OP_CONSTANT)
    return formula->value = ct_const_bits(b, formula->type, formula->detail);
  ct_value *operands[CT_COUNT(formula->operands)];
  size_t count = 0;
  for (; count < CT_COUNT(operands) && formula->operands[count]; count++)
    operands[count] = ct_build_formula(b, formula->operands[count]);
  formula->value =
      ct_compute(b, formula->code, formula->type, (int64_t)formula->detail, 0, count, operands);
  return formula->value;
}
