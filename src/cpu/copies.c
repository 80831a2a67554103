// copies.c: write a copy into an iteration's own memory as a loop, since lanes interleave elements.
// Another access to the same object tells the elements' type and group.
#include "analysis/memory.h"
#include "cpu/candidate.h"

static bool is_made_in(const ct_op *loop, const ct_value *base) {
  return ct_is_inside(loop, base) && base->op && ct_is_allocation(base->op);
}

static const ct_op *find_access(const ct_op *loop, const ct_value *base) {
  CT_EACH_LIVE(op, loop->regions[0]) {
    if (ct_scalar_address(op) && ct_base_of(ct_scalar_address(op)) == base) return op;
  }
  return NULL;
}

static bool is_multiple(const ct_value *v, int64_t size) {
  int64_t c;
  if (ct_int_value(v, &c)) return c % size == 0;
  if (ct_is(v, CT_OP_SHLI))
    return ct_int_value(ct_operand(v->op, 1), &c) && c >= 0 && c < 62 &&
           ((int64_t)1 << c) % size == 0;
  if (ct_is(v, CT_OP_MULI)) return is_multiple(ct_operand(v->op, 1), size);
  return (ct_is(v, CT_OP_EXTSI) || ct_is(v, CT_OP_EXTUI)) &&
         is_multiple(ct_operand(v->op, 0), size);
}

static void spell_out(const ct_op *loop, ct_op *copy) {
  ct_value *to = ct_operand(copy, 0), *from = ct_operand(copy, 1), *bytes = ct_operand(copy, 2),
           *index;
  const ct_value *target = ct_base_of(to), *source = ct_base_of(from);
  bool is_apart = copy->code == CT_OP_MEMCPY || !ct_is_inside(loop, source) ||
                  (is_made_in(loop, source) && source != target);
  const ct_op *like = is_made_in(loop, target) ? find_access(loop, target) : NULL,
              *source_like = find_access(loop, source);
  if (!like || !is_apart || (copy->flags & CT_VOLATILE)) return;
  const ct_type *type = ct_accessed_type(like);
  if (copy->align < type->size || type->size != ct_stride(type) || type->kind != CT_FLOAT ||
      !is_multiple(bytes, type->size))
    return;
  ct_builder b = ct_builder_before(copy);
  ct_builder inside = ct_repeat(&b, ct_binary_imm(&b, CT_OP_DIVUI, bytes, type->size), &index);
  inside.group = source_like && is_made_in(loop, source) ? source_like->group : 0;
  ct_value *element = ct_load(&inside, type, ct_element(&inside, from, index, type->size), 0);
  inside.group = like->group;
  ct_store(&inside, element, ct_element(&inside, to, index, type->size), 0);
  ct_erase(copy);
}

void ct_spell_out_copies(ct_op *loop) {
  CT_EACH_LIVE(op, loop->regions[0]) {
    if (ct_ops[op->code].form == CT_FORM_COPY) spell_out(loop, op);
  }
}
