// share.c: one function for all kernels that are equal but for the values that they take.
#include <string.h>

#include "tensor/loops.h"

static const ct_array *array_of(const ct_kernel_job *job, const ct_op *op) {
  return op->code == CT_OP_PUT ? job->result : job->l->find(job->l->context, ct_operand(op, 0));
}

ct_array ct_array_in(const ct_kernel_job *job, const ct_op *op) {
  ct_array array = *array_of(job, op);
  array.pointer = ct_mapped(job->values, array.pointer);
  for (unsigned i = 0; i < array.shape.rank; i++)
    array.shape.sizes[i] = ct_mapped(job->values, array.shape.sizes[i]);
  return array;
}

unsigned ct_group_of(const ct_kernel_job *job, const ct_op *op) {
  return job->group ? job->group + (array_of(job, op)->pointer != job->result->pointer) : 0;
}

unsigned ct_licences_of(const ct_op *op) {
  ct_form form = ct_ops[op->code].form;
  if (ct_module_of(op)->options.strict || form < CT_FORM_UNARY || form > CT_FORM_TERNARY) return 0;
  return ct_ops[op->code].libm && op->code != CT_OP_SQRT ? CT_AFN : CT_CONTRACT;
}

// All that a kernel's code depends on, as words, and the values that its function must be given.
typedef struct {
  const ct_lowerer *l;
  CT_VEC(uint64_t) words;
  ct_value_vec constants, operands;
  ct_map numbers;
} description;

typedef struct {
  const uint64_t *words;
  size_t count;
  ct_func *func;
} shared;

static void say(description *d, uint64_t word) { CT_PUSH(d->l->arena, &d->words, word); }

static void number(description *d, ct_value *v) {
  size_t *position = CT_NEW(d->l->arena, size_t);
  *position = d->numbers.len;
  ct_map_put(d->l->arena, &d->numbers, (uintptr_t)v, position);
  say(d, (uintptr_t)v->type);
}

static void say_attributes(description *d, const ct_op *op) {
  const uint64_t words[] = {op->code,
                            op->flags,
                            (uint64_t)op->imm,
                            (uint64_t)op->bits,
                            (uint64_t)(op->bits >> 64),
                            (uintptr_t)op->symbol,
                            op->operands.len};
  for (size_t i = 0; i < CT_COUNT(words); i++) say(d, words[i]);
}

static void describe_value(description *d, ct_value *v) {
  bool is_new = !ct_map_get(&d->numbers, (uintptr_t)v),
       is_constant = ct_is(v, CT_OP_CONSTANT) || ct_is(v, CT_OP_POISON);
  say(d, is_constant);
  if (is_new) CT_PUSH(d->l->arena, is_constant ? &d->constants : &d->operands, v);
  if (is_constant) {
    say_attributes(d, v->op);
    say(d, (uintptr_t)v->type);
    return;
  }
  if (is_new) number(d, v);
  say(d, *(size_t *)ct_map_get(&d->numbers, (uintptr_t)v));
}

static void describe_array(description *d, const ct_array *array, const ct_type *type) {
  say(d, (uintptr_t)type);
  describe_value(d, array->pointer);
  for (unsigned i = 0; i < array->shape.rank; i++) describe_value(d, array->shape.sizes[i]);
}

static void describe(description *d, const ct_op *kernel, const ct_array *result,
                     const ct_kernel_code *code) {
  say_attributes(d, kernel);
  say(d, (uintptr_t)kernel->block->func->like);
  say(d, (uintptr_t)code->build);
  for (size_t i = 0; i < CT_COUNT(code->facts); i++) say(d, code->facts[i]);
  say(d, code->also_needed != NULL);
  if (code->also_needed) describe_value(d, code->also_needed);
  describe_array(d, result, ct_result(kernel)->type);
  for (size_t i = 1; i < kernel->operands.len; i++) describe_value(d, ct_operand(kernel, i));
  CT_EACH(i, kernel->regions[0]->args) number(d, kernel->regions[0]->args.items[i]);
  CT_EACH_OP(op, kernel->regions[0]) {
    say_attributes(d, op);
    CT_EACH(i, op->operands) {
      ct_value *v = ct_operand(op, i);
      if (ct_is_tensor(v)) describe_array(d, d->l->find(d->l->context, v), v->type);
      else describe_value(d, v);
    }
    if (op->results.len) number(d, ct_result(op));
  }
}

static ct_func *build_function(ct_kernel_job *job, const description *d,
                               const ct_kernel_code *code) {
  const ct_op *kernel = job->kernel;
  ct_module *module = ct_module_of(kernel);
  ct_func *func = ct_add_symbol(module, "kernel");
  func->like = kernel->block->func->like;
  func->loc = kernel->loc;
  func->stays_apart = true;
  ct_builder b = {.block = ct_add_body(func), .loc = kernel->loc};
  CT_EACH(i, d->operands) {
    const ct_value *v = d->operands.items[i];
    bool is_array = v->type == &ct_ptr && ct_result(kernel)->type->element != &ct_ptr;
    if (is_array && i < 64) func->restricted |= (uint64_t)1 << i;
    CT_PUSH(module->arena, &func->params, v->type);
    ct_map_value(job->values, v, ct_add_arg(b.block, v->type));
  }
  CT_EACH(i, d->constants) ct_clone(&b, d->constants.items[i]->op, job->values);
  job->group = (module->group_count += 2) - 1;
  code->build(job, &b, code->context);
  ct_build(&b, CT_OP_RETURN, 0, NULL);
  return func;
}

static ct_func *function_for(ct_kernel_job *job, const description *d, const ct_kernel_code *code) {
  const ct_lowerer *l = job->l;
  uintptr_t key = 1;
  CT_EACH(i, d->words) key = ct_hash_word(key, d->words.items[i]);
  shared *found;
  for (; (found = ct_map_get(l->functions, key)); key = ct_hash_word(key, 1))
    if (found->count == d->words.len &&
        !memcmp(found->words, d->words.items, found->count * sizeof *found->words))
      return found->func;
  found = CT_NEW(l->lasting, shared);
  uint64_t *words = CT_NEW_ARRAY(l->lasting, uint64_t, d->words.len);
  memcpy(words, d->words.items, d->words.len * sizeof *words);
  *found = (shared){words, d->words.len, build_function(job, d, code)};
  ct_map_put(l->lasting, l->functions, key, found);
  return found->func;
}

void ct_call_kernel(const ct_lowerer *l, ct_builder *b, const ct_op *kernel, const ct_array *result,
                    const ct_kernel_code *code) {
  ct_kernel_job job = {l, l->arena, kernel, result, &(ct_mapping){.arena = l->arena}, 0};
  description d = {.l = l};
  describe(&d, kernel, result, code);
  ct_call(b, function_for(&job, &d, code), d.operands.len, d.operands.items);
}
