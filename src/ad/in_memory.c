// in_memory.c: a request on tensors as one on pointers, for the engine of engine.h.
//
// The inner function takes each tensor as a pointer and its dynamic sizes, and calls the user's. A
// result that has a seed is written to a buffer of the seed's shape. Any other is handed out in the
// same way as the arguments come in, and stays on the tape. The outer function has the signature of
// the request, and makes the shadows.
#include <string.h>

#include "ad/graph.h"
#include "ir/signature.h"

typedef CT_VEC(char) letters;

typedef struct {
  ct_arena *arena;
  const ct_request *request;
  ct_func *inner;
  ct_builder in, out;
  ct_value **given;  // the next argument of the outer function
  ct_value_vec operands, seeds, args, returned;
  letters arguments, results;
  ct_value_vec adjoints;  // a scalar's is null until the request gives it
  uint64_t unused;
} lowering;

// Never empty, or it could have the address of its own shadow.
static ct_value *new_buffer(ct_builder *b, ct_value *like) {
  ct_shape shape = ct_shape_of(b, like);
  ct_value *bytes =
      ct_binary_imm(b, CT_OP_MULI, ct_element_count(b, &shape), ct_stride(like->type->element));
  return ct_reserve(b, CT_OP_TAPE_ALLOC, ct_binary_imm(b, CT_OP_MAXSI, bytes, 1), 0);
}

static ct_value *copy_to_buffer(ct_builder *b, ct_value *tensor) {
  ct_value *buffer = new_buffer(b, tensor);
  ct_write_tensor(b, tensor, buffer);
  return buffer;
}

static ct_value *pass(lowering *l, ct_value *operand, char activity) {
  CT_PUSH(l->arena, &l->operands, operand);
  CT_PUSH(l->inner->module->arena, &l->arguments, activity);
  CT_PUSH(l->inner->module->arena, &l->inner->params, operand->type);
  return ct_add_arg(l->in.block, operand->type);
}

static ct_value *pass_buffer(lowering *l, ct_value *pointer, char activity) {
  if (l->inner->params.len < 64) l->inner->restricted |= (uint64_t)1 << l->inner->params.len;
  return pass(l, pointer, activity);
}

static ct_shape pass_shape(lowering *l, ct_value *tensor) {
  const ct_type *type = tensor->type;
  ct_shape shape = {.rank = type->rank};
  for (unsigned i = 0; i < shape.rank; i++)
    shape.sizes[i] = type->dims[i] == CT_DYNAMIC ? pass(l, ct_dim(&l->out, tensor, i), 'c')
                                                 : ct_index(&l->in, type->dims[i]);
  return shape;
}

static void pass_argument(lowering *l, char activity) {
  ct_value *v = *l->given++;
  unsigned width = activity == 'c' ? 0 : l->request->width;
  if (!ct_is_tensor(v)) {
    CT_PUSH(l->arena, &l->args, pass(l, v, activity));
    for (unsigned lane = 0; lane < width; lane++) {
      if (activity == 'd') CT_PUSH(l->arena, &l->operands, *l->given++);
      else CT_PUSH(l->arena, &l->adjoints, NULL);
    }
    return;
  }
  ct_value *pointer = pass_buffer(l, ct_elements_of(&l->out, v), width ? 'd' : 'c');
  ct_shape outside = ct_shape_of(&l->out, v);
  for (unsigned lane = 0; lane < width; lane++) {
    ct_value *start = activity == 'd' ? *l->given++ : ct_zeros_like(&l->out, v);
    ct_require_shape(&l->out, start, &outside);
    CT_PUSH(l->arena, &l->operands, copy_to_buffer(&l->out, start));
    if (activity == 'a') CT_PUSH(l->arena, &l->adjoints, l->operands.items[l->operands.len - 1]);
  }
  ct_shape shape = pass_shape(l, v);
  CT_PUSH(l->arena, &l->args, ct_tensor_at(&l->in, pointer, v->type->element, &shape));
}

static void hand_out(lowering *l, ct_value *v, char activity, bool is_unused) {
  if (is_unused && l->returned.len < 64) l->unused |= (uint64_t)1 << l->returned.len;
  CT_PUSH(l->arena, &l->returned, v);
  CT_PUSH(l->inner->module->arena, &l->results, activity);
  CT_PUSH(l->inner->module->arena, &l->inner->results, v->type);
}

static bool is_unused(const lowering *l, size_t result) {
  return result < 64 && (l->request->unused_results >> result & 1);
}

// Gives the buffer that a result with a seed is written to.
static ct_value *pass_result(lowering *l, ct_value *v, size_t i) {
  char activity = l->request->results[i];
  unsigned width = activity == 'a' ? l->request->width : 0;
  if (!ct_is_tensor(v)) {
    hand_out(l, v, activity, is_unused(l, i));
    for (unsigned lane = 0; lane < width; lane++) CT_PUSH(l->arena, &l->seeds, *l->given++);
    return NULL;
  }
  if (!width) {
    bool is_needed = activity == 'd' || !is_unused(l, i);
    hand_out(l, is_needed ? copy_to_buffer(&l->in, v) : ct_zero(&l->in, &ct_ptr), activity, false);
    for (unsigned k = 0; k < v->type->rank; k++) hand_out(l, ct_dim(&l->in, v, k), 'c', false);
    return NULL;
  }
  ct_value *seed = *l->given, *buffer = new_buffer(&l->out, seed),
           *pointer = pass_buffer(l, buffer, 'd');
  ct_shape outside = ct_shape_of(&l->out, seed);
  for (unsigned lane = 0; lane < width; lane++) {
    ct_require_shape(&l->out, *l->given, &outside);
    CT_PUSH(l->arena, &l->operands, copy_to_buffer(&l->out, *l->given++));
  }
  ct_shape shape = pass_shape(l, seed);
  ct_require_shape(&l->in, v, &shape);
  ct_write_tensor(&l->in, v, pointer);
  return ct_tensor_at(&l->out, buffer, v->type->element, &outside);
}

static ct_op *ask(lowering *l, bool leaves_tape) {
  ct_arena *lasting = l->inner->module->arena;
  ct_request *request = CT_NEW(lasting, ct_request);
  for (const char *a = strchr(l->request->arguments, 'g'); a && *a; a++)
    CT_PUSH(lasting, &l->arguments, 'g');
  CT_PUSH(lasting, &l->arguments, 0);
  CT_PUSH(lasting, &l->results, 0);
  *request = (ct_request){.mode = l->request->mode,
                          .width = l->request->width,
                          .arguments = l->arguments.items,
                          .results = l->results.items,
                          .leaves_tape = leaves_tape,
                          .unused_results = l->unused};
  CT_EACH(i, l->seeds) CT_PUSH(l->arena, &l->operands, l->seeds.items[i]);
  ct_op *op = ct_build(&l->out, CT_OP_DERIVATIVE, l->operands.len, l->operands.items);
  op->symbol = l->inner;
  op->request = request;
  ct_type_vec operands = {0}, results = {0};
  (void)ct_request_types(l->arena, l->inner, request, &operands, &results);
  CT_EACH(i, results) ct_add_result(op, results.items[i]);
  return op;
}

// A twin that is the pointer itself stands for zeros.
static ct_value *tangent_at(ct_builder *b, ct_value *twin, ct_value *pointer, const ct_type *type,
                            const ct_shape *shape) {
  ct_value *is_real = ct_compare(b, CT_NE, twin, pointer),
           *all = ct_tensor_at(b, twin, type->element, shape);
  ct_kernel k = ct_open_kernel(b, shape);
  ct_value *element = ct_extract_if(&k.b, is_real, all, k.index);
  return ct_cast_tensor(b, ct_close_map(&k, element), type);
}

static ct_value **take_result(lowering *l, ct_value **found, const ct_type *type, size_t i,
                              ct_value_vec *results) {
  size_t count = l->request->results[i] == 'd' ? 1 + l->request->width : 1;
  if (type->kind != CT_TENSOR) {
    for (size_t k = 0; k < count; k++) CT_PUSH(l->arena, results, found[k]);
    return found + count;
  }
  ct_builder *b = &l->out;
  ct_shape shape = {.rank = type->rank};
  for (unsigned k = 0; k < shape.rank; k++)
    shape.sizes[k] = type->dims[k] == CT_DYNAMIC ? found[count + k] : ct_index(b, type->dims[k]);
  ct_value *value = is_unused(l, i) ? ct_filled(b, ct_poison(b, type->element), &shape)
                                    : ct_tensor_at(b, found[0], type->element, &shape);
  CT_PUSH(l->arena, results, value);
  for (size_t k = 1; k < count; k++)
    CT_PUSH(l->arena, results, tangent_at(b, found[k], found[0], type, &shape));
  return found + count + shape.rank;
}

static void take_adjoints(lowering *l, ct_value **found, ct_value *const *args,
                          ct_value_vec *results) {
  ct_value **buffer = l->adjoints.items;
  for (const char *a = l->request->arguments; *a && *a != 'g';
       args += *a++ == 'd' ? 1 + l->request->width : 1) {
    for (unsigned lane = 0; *a == 'a' && lane < l->request->width; lane++, buffer++) {
      ct_shape shape = ct_shape_of(&l->out, *args);
      CT_PUSH(l->arena, results,
              *buffer ? ct_tensor_at(&l->out, *buffer, (*args)->type->element, &shape) : *found++);
    }
  }
}

static ct_builder new_function(const ct_op *request, const char *suffix) {
  ct_module *module = ct_module_of(request);
  ct_func *func =
      ct_add_symbol(module, ct_format(module->scratch, "%s.%s", request->symbol->name, suffix));
  func->display = request->symbol->display;
  func->like = request->symbol->like;
  func->loc = request->symbol->loc;
  return (ct_builder){.block = ct_add_body(func), .loc = request->loc};
}

// The operands that name globals stay constants, where the request can see them.
static ct_value_vec take_operands(lowering *l, const ct_op *request, ct_value_vec *passed) {
  ct_func *outer = l->out.block->func;
  ct_value_vec given = {CT_NEW_ARRAY(l->arena, ct_value *, request->operands.len), 0,
                        request->operands.len};
  CT_EACH(i, request->operands) {
    ct_value *v = ct_operand(request, i);
    if (ct_is(v, CT_OP_ADDRESS)) {
      CT_PUSH(l->arena, &given, ct_address(&l->out, v->op->symbol));
      continue;
    }
    CT_PUSH(l->arena, passed, v);
    CT_PUSH(outer->module->arena, &outer->params, v->type);
    CT_PUSH(l->arena, &given, ct_add_arg(l->out.block, v->type));
  }
  return given;
}

ct_value_vec ct_request_in_memory(ct_arena *arena, ct_op *request, bool is_pure) {
  ct_func *user = request->symbol;
  lowering l = {.arena = arena,
                .request = request->request,
                .in = new_function(request, "in_memory"),
                .out = new_function(request, "derivative")};
  l.inner = l.in.block->func;
  ct_value_vec passed = {0}, given = take_operands(&l, request, &passed), written = {0},
               results = {0};
  l.given = given.items;
  CT_EACH(i, user->params) pass_argument(&l, l.request->arguments[i]);
  ct_value **globals = l.given;
  size_t global_operands = strlen(l.request->arguments + user->params.len) * (1 + l.request->width);
  l.given += global_operands;
  ct_value_vec values = ct_call(&l.in, user, l.args.len, l.args.items)->results;
  bool leaves_tape = false;
  CT_EACH(i, values) {
    CT_PUSH(arena, &written, pass_result(&l, values.items[i], i));
    leaves_tape |= ct_is_tensor(values.items[i]) && !written.items[i];
  }
  ct_build(&l.in, CT_OP_RETURN, l.returned.len, l.returned.items);
  for (size_t i = 0; i < global_operands; i++) CT_PUSH(arena, &l.operands, globals[i]);
  ct_value **found = ask(&l, leaves_tape)->results.items;
  CT_EACH(i, values) {
    if (!written.items[i]) found = take_result(&l, found, values.items[i]->type, i, &results);
    else CT_PUSH(arena, &results, written.items[i]);
    if (written.items[i]) ct_move(written.items[i]->op, l.out.block, NULL);  // after it is written
  }
  take_adjoints(&l, found, given.items, &results);
  ct_build(&l.out, CT_OP_RETURN, results.len, results.items);
  ct_func *outer = l.out.block->func;
  CT_EACH(i, results) CT_PUSH(outer->module->arena, &outer->results, results.items[i]->type);
  outer->summary = is_pure ? CT_COMPUTES : CT_UNKNOWN;
  ct_builder b = ct_builder_before(request);
  ct_erase(request);
  b.before = request->next;
  return ct_call(&b, outer, passed.len, passed.items)->results;
}
