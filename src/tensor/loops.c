// loops.c: a kernel as a nest of loops, in a function that all equal kernels share.
// The innermost loop takes the axis along which most accesses are dense. Where the innermost loops
// do not move the kernel's place, they combine in a register.
#include "tensor/loops.h"

#include <string.h>

enum { FEWEST_POINTS = 8, DENSE = 3, FIXED = 2, STRIDED = -4 };

ct_value *ct_address_in(ct_builder *b, const ct_array *array, const ct_type *element,
                        ct_value *const *indices) {
  ct_value *position = ct_index(b, 0);
  for (unsigned i = 0; i < array->shape.rank; i++)
    position = ct_binary_nsw(
        b, CT_OP_ADDI, ct_binary_nsw(b, CT_OP_MULI, position, array->shape.sizes[i]), indices[i]);
  return ct_element(b, array->pointer, position, ct_stride(element));
}

ct_value *ct_load_element(ct_builder *b, const ct_array *array, const ct_type *element,
                          ct_value *const *at) {
  if (ct_is_int(at[0], -1)) return ct_load(b, element, ct_address_in(b, array, element, at + 1), 0);
  ct_op *branch = ct_if(b, at[0]);
  ct_builder inside = ct_builder_in(branch->regions[0], b),
             otherwise = ct_builder_in(branch->regions[1], b);
  ct_build(&inside, CT_OP_YIELD,
           CT_VALUES(ct_load(&inside, element, ct_address_in(&inside, array, element, at + 1), 0)));
  ct_build(&otherwise, CT_OP_YIELD, CT_VALUES(ct_zero(&otherwise, element)));
  return ct_add_result(branch, element);
}

typedef struct {
  ct_lowerer *l;
  const ct_op *kernel;
  const ct_array *result;
  ct_mapping values;
  unsigned order[CT_MAX_RANK], depth;  // the axes that need loops, outermost first
  unsigned kept_depth;                 // the loops from this one on leave the place where it is
  unsigned flags, group;
} nest;

static int density(const ct_op *kernel, const ct_op *access, const ct_type *tensor, unsigned axis) {
  int score = FIXED;
  bool is_last = true;
  for (unsigned i = tensor->rank; i-- > 0; is_last &= tensor->dims[i] == 1)
    if (ct_axes_in(kernel, ct_operand(access, CT_AT_INDICES + i)) >> axis & 1)
      score = is_last ? DENSE : STRIDED;
  return score;
}

static int score_of(const ct_op *kernel, unsigned axis) {
  int64_t size = INT64_MAX;
  int score = density(kernel, ct_kernel_put(kernel), ct_result(kernel)->type, axis);
  CT_EACH_OP(op, kernel->regions[0]) {
    if (op->code == CT_OP_EXTRACT) score += density(kernel, op, ct_operand(op, 0)->type, axis);
  }
  ct_int_value(ct_operand(kernel, 1 + axis), &size);
  return size < FEWEST_POINTS ? score + STRIDED : score;
}

static void choose_order(nest *n) {
  const ct_op *kernel = n->kernel, *put = ct_kernel_put(kernel);
  unsigned rank = (unsigned)kernel->operands.len - 1, best = rank, placed = 0;
  for (size_t i = CT_AT_INDICES; i < put->operands.len; i++) {
    unsigned axes = ct_axes_in(kernel, ct_operand(put, i));
    placed |=
        ct_axis_of(kernel, ct_operand(put, i)) >= 0 || !ct_is_inside(kernel, ct_operand(put, i))
            ? axes
            : ~0U;
  }
  for (unsigned axis = 0; axis < rank; axis++)
    if (!ct_is_int(ct_operand(kernel, 1 + axis), 1) &&
        (best == rank || score_of(kernel, axis) >= score_of(kernel, best)))
      best = axis;
  for (unsigned is_placed = 2; is_placed-- > 0;) {
    for (unsigned axis = 0; axis < rank; axis++)
      if ((placed >> axis & 1) == is_placed && axis != best &&
          !ct_is_int(ct_operand(kernel, 1 + axis), 1))
        n->order[n->depth++] = axis;
  }
  if (best < rank) n->order[n->depth++] = best;
  for (n->kept_depth = n->depth;
       kernel->imm != CT_SET && n->kept_depth && !(placed >> n->order[n->kept_depth - 1] & 1);)
    n->kept_depth--;
  if (!ct_is_int(ct_operand(put, CT_AT_MASK), -1)) n->kept_depth = n->depth;
}

static ct_array mapped_array(const nest *n, const ct_array *array) {
  ct_array mapped = *array;
  mapped.pointer = ct_mapped(&n->values, array->pointer);
  for (unsigned i = 0; i < array->shape.rank; i++)
    mapped.shape.sizes[i] = ct_mapped(&n->values, array->shape.sizes[i]);
  return mapped;
}

static void map_place(const nest *n, const ct_op *access, ct_value **at) {
  for (size_t i = CT_AT_MASK; i < access->operands.len; i++)
    at[i - CT_AT_MASK] = ct_mapped(&n->values, ct_operand(access, i));
}

static ct_value *compute_value(nest *n, ct_builder *b) {
  const ct_op *op = n->kernel->regions[0]->first;
  for (; op->next; op = op->next) {
    if (op->code != CT_OP_EXTRACT && op->code != CT_OP_DIM) {
      ct_op *copy = ct_clone(b, op, &n->values);
      ct_form form = ct_ops[op->code].form;
      if (form >= CT_FORM_UNARY && form <= CT_FORM_TERNARY)
        copy->flags |=
            n->flags & (ct_ops[op->code].libm && op->code != CT_OP_SQRT ? CT_AFN : CT_CONTRACT);
      continue;
    }
    const ct_array *source = n->l->find(n->l->context, ct_operand(op, 0));
    ct_array array = mapped_array(n, source);
    ct_value *at[1 + CT_MAX_RANK] = {0};
    map_place(n, op, at);
    b->group = n->group ? n->group + (source->pointer != n->result->pointer) : 0;
    ct_map_value(&n->values, ct_result(op),
                 op->code == CT_OP_DIM ? array.shape.sizes[op->imm]
                                       : ct_load_element(b, &array, ct_result(op)->type, at));
  }
  return ct_mapped(&n->values, ct_operand(op, 0));
}

static ct_value *combine(const nest *n, ct_builder *b, ct_value *x, ct_value *y) {
  bool reorders = x->type->kind == CT_FLOAT && n->flags &&
                  (n->kernel->imm == CT_ADD || n->kernel->imm == CT_MUL);
  return ct_compute(b, ct_combining_op((ct_combiner)n->kernel->imm, x->type), x->type, 0,
                    reorders ? CT_REASSOC | CT_NSZ | CT_CONTRACT : 0, CT_VALUES(x, y));
}

static void put_value(const nest *n, ct_builder *outside, ct_value *value) {
  ct_value *at[1 + CT_MAX_RANK] = {0};
  const ct_op *put = ct_kernel_put(n->kernel);
  map_place(n, put, at);
  ct_builder b = ct_is_int(ct_operand(put, CT_AT_MASK), -1) ? *outside : ct_when(outside, at[0]);
  ct_array array = mapped_array(n, n->result);
  ct_value *address = ct_address_in(&b, &array, value->type, at + 1);
  b.group = n->group;
  if (n->kernel->imm == CT_ADD && value->type->kind == CT_FLOAT)
    ct_build(&b, CT_OP_ACCUMULATE, CT_VALUES(value, address))->flags =
        n->flags ? CT_REASSOC | CT_NSZ | CT_CONTRACT : 0;
  else
    ct_store(&b,
             n->kernel->imm == CT_SET ? value
                                      : combine(n, &b, ct_load(&b, value->type, address, 0), value),
             address, 0);
}

// Gives `partial`, which may be null, combined with the values of these loops.
static ct_value *build_loops(nest *n, ct_builder *b, unsigned depth, ct_value *partial) {
  if (depth == n->kept_depth && !partial) {
    const ct_type *type = ct_result(n->kernel)->type->element;
    put_value(n, b,
              depth == n->depth
                  ? compute_value(n, b)
                  : build_loops(n, b, depth, ct_identity(b, (ct_combiner)n->kernel->imm, type)));
    return NULL;
  }
  if (partial && depth == n->depth) return combine(n, b, partial, compute_value(n, b));
  unsigned axis = n->order[depth];
  ct_op *loop = ct_for(b, ct_mapped(&n->values, ct_operand(n->kernel, 1 + axis)));
  ct_builder inside = ct_builder_in(loop->regions[0], b);
  ct_map_value(&n->values, n->kernel->regions[0]->args.items[axis],
               loop->regions[0]->args.items[0]);
  ct_value *next = build_loops(n, &inside, depth + 1, partial ? ct_carry(loop, partial) : NULL);
  ct_build(&inside, CT_OP_YIELD, partial != NULL, &next);
  return partial ? ct_result(loop) : NULL;
}

static void build_nest(nest *n, ct_builder *b) {
  const ct_value_vec *indices = &n->kernel->regions[0]->args;
  CT_EACH(i, *indices) ct_map_value(&n->values, indices->items[i], ct_index(b, 0));
  build_loops(n, b, 0, NULL);
}

// All that a kernel's code depends on, as words, and the values that its function must be given.
typedef struct {
  ct_lowerer *l;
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

static void describe(description *d, const ct_op *kernel, const ct_array *result) {
  say_attributes(d, kernel);
  say(d, (uintptr_t)kernel->block->func->like);
  say(d, d->l->contract != NULL);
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

static ct_func *build_function(nest *n, const description *d) {
  ct_module *module = ct_module_of(n->kernel);
  ct_func *func = ct_add_symbol(module, "kernel");
  func->like = n->kernel->block->func->like;
  func->loc = n->kernel->loc;
  func->stays_apart = true;
  ct_builder b = {.block = ct_add_body(func), .loc = n->kernel->loc};
  CT_EACH(i, d->operands) {
    const ct_value *v = d->operands.items[i];
    bool is_array = v->type == &ct_ptr && ct_result(n->kernel)->type->element != &ct_ptr;
    if (is_array && i < 64) func->restricted |= (uint64_t)1 << i;
    CT_PUSH(module->arena, &func->params, v->type);
    ct_map_value(&n->values, v, ct_add_arg(b.block, v->type));
  }
  CT_EACH(i, d->constants) ct_clone(&b, d->constants.items[i]->op, &n->values);
  n->group = (module->group_count += 2) - 1;
  ct_contraction c;
  bool is_contraction =
      n->l->contract && ct_find_contraction(n->l, &b, n->kernel, n->result, &n->values, &c);
  if (!is_contraction || !n->l->contract(&b, &c)) build_nest(n, &b);
  ct_build(&b, CT_OP_RETURN, 0, NULL);
  return func;
}

static ct_func *function_for(nest *n, const description *d) {
  uintptr_t key = 1;
  CT_EACH(i, d->words) key = ct_hash_word(key, d->words.items[i]);
  shared *found;
  for (; (found = ct_map_get(&n->l->functions, key)); key = ct_hash_word(key, 1))
    if (found->count == d->words.len &&
        !memcmp(found->words, d->words.items, found->count * sizeof *found->words))
      return found->func;
  found = CT_NEW(n->l->lasting, shared);
  uint64_t *words = CT_NEW_ARRAY(n->l->lasting, uint64_t, d->words.len);
  memcpy(words, d->words.items, d->words.len * sizeof *words);
  *found = (shared){words, d->words.len, build_function(n, d)};
  ct_map_put(n->l->lasting, &n->l->functions, key, found);
  return found->func;
}

void ct_lower_kernel(ct_lowerer *l, ct_builder *b, const ct_op *kernel, const ct_array *result) {
  nest n = {.l = l, .kernel = kernel, .result = result, .values = {.arena = l->arena}};
  n.flags = ct_module_of(kernel)->options.strict ? 0 : CT_CONTRACT | CT_AFN;
  choose_order(&n);
  if (n.depth) {
    description d = {.l = l};
    describe(&d, kernel, result);
    ct_call(b, function_for(&n, &d), d.operands.len, d.operands.items);
  } else {
    n.flags &= ~(unsigned)CT_AFN;
    build_nest(&n, b);
  }
  ct_arena_reset(l->arena);
}
