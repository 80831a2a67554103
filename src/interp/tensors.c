// tensors.c: the ops on tensors, but for the kernel, whose body interp.c runs.
#include <string.h>

#include "interp/machine.h"

enum { MOST_ELEMENTS = 1 << 26 };  // in all, since none is ever freed

static ct_status create(ct_machine *m, const ct_op *op, const ct_datum *sizes,
                        ct_tensor_datum **out) {
  ct_tensor_datum *t = *out = CT_NEW(m->arena, ct_tensor_datum);
  ct_bits count = 1;
  for (unsigned i = 0; i < ct_result(op)->type->rank; i++) {
    if (sizes[i].poison || (int64_t)sizes[i].bits < 0)
      return ct_trap(m, op, "a tensor's size is negative or poison");
    t->sizes[i] = (int64_t)sizes[i].bits;
    count = count > MOST_ELEMENTS ? (count * (sizes[i].bits != 0)) : count * sizes[i].bits;
  }
  if (count > MOST_ELEMENTS - m->tensor_elements)
    return ct_trap(m, op, "the interpreter holds at most %d elements of tensors", MOST_ELEMENTS);
  t->count = (size_t)count;
  return CT_OK;
}

static void give_elements(ct_machine *m, ct_tensor_datum *t) {
  m->tensor_elements += t->count;
  t->elements = CT_NEW_ARRAY(m->arena, ct_datum, t->count);
}

ct_status ct_copy_tensor(ct_machine *m, const ct_op *op, ct_datum from, ct_datum *result) {
  ct_datum sizes[CT_MAX_RANK];
  for (unsigned i = 0; i < CT_MAX_RANK; i++)
    sizes[i] = (ct_datum){(uint64_t)ct_tensor_in(from)->sizes[i], 0};
  ct_tensor_datum *t;
  CT_TRY(create(m, op, sizes, &t));
  give_elements(m, t);
  if (t->count) memcpy(t->elements, ct_tensor_in(from)->elements, t->count * sizeof(ct_datum));
  *result = ct_datum_of_tensor(t);
  return CT_OK;
}

// Null if the mask is false.
static ct_status locate(ct_machine *m, const ct_op *op, const ct_tensor_datum *t, const ct_datum *x,
                        ct_datum **element) {
  int64_t position = 0;
  *element = NULL;
  if (x[CT_AT_MASK].poison)
    return ct_trap(m, op, "%s has a mask that is poison", ct_ops[op->code].text);
  if (!x[CT_AT_MASK].bits) return CT_OK;
  for (size_t i = 0; i + CT_AT_INDICES < op->operands.len; i++) {
    ct_datum index = x[CT_AT_INDICES + i];
    if (index.poison || index.bits >= (uint64_t)t->sizes[i])
      return ct_trap(m, op, "%s is out of bounds: index %s on axis %zu of size %lld",
                     ct_ops[op->code].text, ct_datum_text(m->arena, &ct_i64, index), i,
                     (long long)t->sizes[i]);
    position = (position * t->sizes[i]) + (int64_t)index.bits;
  }
  *element = &t->elements[position];
  return CT_OK;
}

ct_status ct_run_combiner(ct_machine *m, const ct_op *op, ct_combiner combiner, ct_datum value,
                          ct_datum *place) {
  if (combiner == CT_SET) {
    *place = value;
    return CT_OK;
  }
  ct_value *typed[] = {ct_operand(op, 0), ct_operand(op, 0)};
  ct_op combine = {.code = ct_combining_op(combiner, typed[0]->type),
                   .operands = {typed, 2, 0},
                   .results = {typed, 1, 0},
                   .block = op->block,
                   .loc = op->loc};
  return ct_run_arithmetic(m, &combine, (ct_datum[]){*place, value}, place);
}

ct_status ct_put_element(ct_machine *m, const ct_op *kernel, ct_datum tensor, const ct_datum *x) {
  const ct_op *put = ct_kernel_put(kernel);
  ct_datum *element;
  CT_TRY(locate(m, put, ct_tensor_in(tensor), x, &element));
  return element ? ct_run_combiner(m, put, (ct_combiner)kernel->imm, x[0], element) : CT_OK;
}

static ct_datum address_of(ct_datum start, const ct_type *element, size_t i) {
  return (ct_datum){start.bits + ((ct_bits)i * ct_stride(element)), start.poison};
}

static ct_status make_tensor(ct_machine *m, const ct_op *op, const ct_datum *x, ct_datum *result) {
  const ct_type *element = ct_result(op)->type->element;
  ct_tensor_datum *t;
  CT_TRY(create(m, op, x + 1, &t));
  if (op->code != CT_OP_RESHAPE) give_elements(m, t);
  else if (t->count == ct_tensor_in(x[0])->count) t->elements = ct_tensor_in(x[0])->elements;
  else
    return ct_trap(m, op, "cannot reshape %zu elements to %zu", ct_tensor_in(x[0])->count,
                   t->count);
  for (size_t i = 0; op->code != CT_OP_RESHAPE && i < t->count; i++) {
    if (op->code == CT_OP_SPLAT) t->elements[i] = x[0];
    else CT_TRY(ct_read_memory(m, op, element, address_of(x[0], element, i), &t->elements[i]));
  }
  *result = ct_datum_of_tensor(t);
  return CT_OK;
}

static ct_status write_elements(ct_machine *m, const ct_op *op, const ct_tensor_datum *t,
                                ct_datum to) {
  const ct_type *element = ct_operand(op, 0)->type->element;
  for (size_t i = 0; i < t->count; i++)
    CT_TRY(ct_write_memory(m, op, element, t->elements[i], address_of(to, element, i)));
  return CT_OK;
}

ct_status ct_run_tensor_op(ct_machine *m, const ct_op *op, const ct_datum *x, ct_datum *result) {
  const ct_tensor_datum *t = ct_tensor_in(x[0]);
  ct_datum *element;
  switch (op->code) {
    case CT_OP_DIM: *result = (ct_datum){(uint64_t)t->sizes[op->imm], 0}; return CT_OK;
    case CT_OP_EXTRACT:
      CT_TRY(locate(m, op, t, x, &element));
      *result = element ? *element : (ct_datum){0};
      return CT_OK;
    case CT_OP_ELEMENTS: {
      ct_datum bytes = {(ct_bits)t->count * ct_stride(ct_operand(op, 0)->type->element), 0};
      CT_TRY(ct_run_memory(m, &(ct_op){.code = CT_OP_TAPE_ALLOC, .loc = op->loc}, &bytes, result));
      return write_elements(m, op, t, *result);
    }
    case CT_OP_WRITE_TENSOR: return write_elements(m, op, t, x[1]);
    default: return make_tensor(m, op, x, result);
  }
}
