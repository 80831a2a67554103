// entry.c: the model's inputs, weights and outputs, as an entry.
//
// Initializers are weights, but for scalars and short lists of integers, which are constants. A
// weight or a given input whose value an operator needs now, such as the scales of Resize, is built
// in too.
#include <string.h>

#include "front/onnx/importer.h"
#include "front/onnx/onnx.h"

enum { LONGEST_CONSTANT = 256, LARGEST_SIZE = INT32_MAX };

typedef struct {
  ct_size_symbol symbol;
  ct_value *size;
} dimension;

typedef struct {
  ct_onnx_importer im;
  ct_onnx_scope scope;
  ct_map dimensions;  // by name
} model;

static ct_value *add_parameter(ct_onnx_importer *im, ct_port port, ct_dtype dtype, unsigned rank,
                               const int64_t *dims) {
  ct_nn *n = im->n;
  const ct_type *type = ct_tensor_type(n->module, ct_nn_type(dtype), rank, dims);
  port.is_unsigned = dtype != CT_BOOL && ct_nn_is_unsigned(dtype);
  CT_PUSH(n->arena, &im->entry.inputs, port);
  CT_PUSH(n->arena, &im->known, NULL);
  CT_PUSH(n->arena, &im->entry.func->params, type);
  return ct_add_arg(im->entry.func->body, type);
}

static void add_initializer(model *m, const Onnx__TensorProto *proto) {
  ct_nn *n = m->im.n;
  n->subject = ct_format(n->arena, "initializer '%s'", ct_shown(n->arena, proto->name));
  ct_onnx_stored t = ct_onnx_read_tensor(&m->im, proto);
  bool is_float = ct_nn_is_float(t.dtype), is_short = t.count <= LONGEST_CONSTANT;
  ct_tensor *constant = is_short ? ct_nn_constant(n, t.dtype, &t.shape, t.data) : NULL,
            *x = constant;
  if (!is_short || (is_float && t.shape.rank && t.count)) {
    ct_port port = {.name = proto->name, .weight = t.data, .is_trainable = is_float};
    x = ct_nn_wrap(n, add_parameter(&m->im, port, t.dtype, t.shape.rank, proto->dims), t.dtype,
                   NULL);
    m->im.known.items[m->im.known.len - 1] = constant;
  }
  ct_onnx_bind(n, &m->scope, proto->name, (ct_onnx_value){.tensor = x});
}

static const Onnx__TypeProto__Tensor *tensor_type_of(ct_nn *n, const Onnx__ValueInfoProto *info) {
  ct_nn_require(n, info->type && info->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE,
                "it is not a tensor; sequences, maps and optionals cannot be passed");
  return info->type->tensor_type;
}

static bool is_fixed(const Onnx__TensorShapeProto__Dimension *d) {
  return d->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE && d->dim_value >= 0;
}

static const char *name_of(const Onnx__TensorShapeProto__Dimension *d) {
  bool is_named = d->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
  return is_named && *d->dim_param && strcmp(d->dim_param, "?") != 0 ? d->dim_param : NULL;
}

static dimension *dimension_named(model *m, const char *name) {
  dimension *d = ct_onnx_find(&m->dimensions, name);
  if (d) return d;
  ct_onnx_enter(m->im.n->arena, &m->dimensions, name, d = CT_NEW(m->im.n->arena, dimension));
  d->symbol = (ct_size_symbol){.name = name, .most = LARGEST_SIZE};
  return d;
}

// Gives the rank. A file that was given fixes the sizes that the model leaves open.
static unsigned input_dims(ct_nn *n, const Onnx__TensorShapeProto *shape, const ct_dense *file,
                           int64_t *dims) {
  ct_nn_require(n, shape || file, "the model does not say how many axes it has");
  size_t rank = shape ? shape->n_dim : file->rank;
  int64_t sure[CT_MAX_RANK];
  ct_nn_require(n, rank <= CT_MAX_RANK, "it has more than %d axes", CT_MAX_RANK);
  for (size_t i = 0; i < rank; i++) {
    dims[i] = file && file->rank == rank ? file->sizes[i] : CT_DYNAMIC;
    if (shape && is_fixed(shape->dim[i])) dims[i] = shape->dim[i]->dim_value;
    sure[i] = dims[i] == CT_DYNAMIC ? 1 : dims[i];
  }
  (void)ct_nn_shape(n, rank, sure);
  return (unsigned)rank;
}

static void note_given(ct_onnx_importer *im, ct_tensor *x, const ct_given *given) {
  ct_nn *n = im->n;
  const ct_type *type = ct_nn_type(x->dtype);
  ct_dense array;
  if (!ct_given_dense(n->arena, given, type, ct_nn_is_unsigned(x->dtype), &array)) return;
  size_t count = ct_dense_count(&array);
  if (array.size != type->size ||
      (array.kind == 'f' || array.kind == 'V') != ct_nn_is_float(x->dtype) ||
      count > LONGEST_CONSTANT ||
      !ct_is_int(ct_nn_product(n, &x->shape, 0, x->shape.rank), (int64_t)count))
    return;
  ct_tensor *constant = im->known.items[im->known.len - 1] =
      ct_nn_constant(n, x->dtype, &x->shape, array.data);
  if (!ct_nn_is_float(x->dtype)) ct_nn_equate(n, x->value, constant);
}

static void add_input(model *m, const Onnx__ValueInfoProto *info, const ct_given *given) {
  ct_nn *n = m->im.n;
  n->subject = ct_format(n->arena, "input '%s'", ct_shown(n->arena, info->name));
  const Onnx__TypeProto__Tensor *type = tensor_type_of(n, info);
  ct_dtype dtype = ct_onnx_dtype(n, type->elem_type);
  int64_t dims[CT_MAX_RANK];
  ct_shape shape = {
      .rank = input_dims(n, type->shape, given && given->array.data ? &given->array : NULL, dims)};
  ct_value *value = add_parameter(&m->im, (ct_port){.name = info->name}, dtype, shape.rank, dims);
  for (unsigned i = 0; i < shape.rank; i++) {
    shape.sizes[i] = ct_dim(&n->b, value, i);
    if (dims[i] != CT_DYNAMIC) continue;
    const char *name = name_of(type->shape->dim[i]);
    dimension *d = dimension_named(m, name ? name : ct_format(n->arena, "%s.%u", info->name, i));
    if (!d->size) ct_nn_assume(n, d->size = shape.sizes[i], 0, LARGEST_SIZE);
    shape.sizes[i] = d->size;
    m->im.entry.inputs.items[value->index].sizes[i] = (ct_size_rule){&d->symbol, 1, 0};
  }
  ct_tensor *x = ct_nn_wrap(n, value, dtype, &shape);
  if (given) note_given(&m->im, x, given);
  ct_onnx_bind(n, &m->scope, info->name, (ct_onnx_value){.tensor = x});
}

// An input that has an initializer is not one that callers pass.
static void add_inputs(model *m, const Onnx__GraphProto *graph) {
  ct_nn *n = m->im.n;
  CT_VEC(const Onnx__ValueInfoProto *) inputs = {0};
  CT_VEC(const char *) names = {0};
  ct_map initialized = {0};
  for (size_t i = 0; i < graph->n_initializer; i++)
    if (graph->initializer[i]->name)
      ct_onnx_enter(n->arena, &initialized, graph->initializer[i]->name, m);
  for (size_t i = 0; i < graph->n_input; i++) {
    ct_nn_require(n, graph->input[i]->name, "an input has no name");
    if (ct_onnx_find(&initialized, graph->input[i]->name)) continue;
    CT_PUSH(n->arena, &inputs, graph->input[i]);
    CT_PUSH(n->arena, &names, graph->input[i]->name);
  }
  const ct_given **given =
      ct_match_given(n->module->diag, m->im.source->given, names.items, names.len, "input");
  if (!given) longjmp(*n->escape, 1);
  CT_EACH(i, inputs) add_input(m, inputs.items[i], given[i]);
}

static void add_outputs(ct_onnx_importer *im, const Onnx__GraphProto *graph,
                        ct_tensor *const *outputs) {
  ct_nn *n = im->n;
  ct_op *last = ct_build(&n->b, CT_OP_RETURN, 0, NULL);
  for (size_t i = 0; i < graph->n_output; i++) {
    const Onnx__ValueInfoProto *info = graph->output[i];
    ct_dtype dtype = outputs[i]->dtype;
    n->subject = ct_format(n->arena, "output '%s'", ct_shown(n->arena, info->name));
    int32_t declared =
        info->type && info->type->value_case ? tensor_type_of(n, info)->elem_type : 0;
    ct_nn_require(n, !declared || ct_onnx_dtype(n, declared) == dtype,
                  "it is declared as %s, but computed as %s",
                  ct_nn_dtype_name(ct_onnx_dtype(n, declared)), ct_nn_dtype_name(dtype));
    ct_add_operand(last, outputs[i]->value);
    CT_PUSH(n->arena, &im->entry.func->results, outputs[i]->value->type);
    CT_PUSH(
        n->arena, &im->entry.outputs,
        (ct_port){.name = info->name, .is_unsigned = dtype != CT_BOOL && ct_nn_is_unsigned(dtype)});
  }
}

ct_value *ct_onnx_seed(ct_onnx_importer *im) {
  ct_port port = {.name = CT_SEED_NAME, .weight = CT_NEW(im->n->arena, int64_t)};
  if (!im->seed) im->seed = add_parameter(im, port, CT_I64, 0, (int64_t[]){0});
  return im->seed;
}

static void give_next_seed(ct_onnx_importer *im) {
  ct_nn *n = im->n;
  ct_op *last = n->b.before = im->entry.func->body->last;
  ct_tensor *next = ct_nn_with(n, CT_NN_ADD, ct_nn_wrap(n, im->seed, CT_I64, NULL), 1);
  ct_add_operand(last, next->value);
  CT_PUSH(n->arena, &im->entry.func->results, next->value->type);
  CT_PUSH(n->arena, &im->entry.outputs,
          (ct_port){.name = CT_SEED_NAME, .replaces = im->seed->index + 1});
}

static ct_port *port_of(ct_onnx_importer *im, const ct_value *v) {
  return !v->op && v->owner == im->entry.func->body ? &im->entry.inputs.items[v->index] : NULL;
}

void ct_onnx_freeze(ct_onnx_importer *im, ct_tensor *x) {
  if (port_of(im, x->value)) port_of(im, x->value)->is_trainable = false;
}

static void push_operands(ct_arena *arena, ct_value_vec *work, const ct_op *op) {
  if (op->code == CT_OP_DIM) return;
  CT_EACH(i, op->operands) CT_PUSH(arena, work, ct_operand(op, i));
  if (op->code == CT_OP_KERNEL) push_operands(arena, work, ct_kernel_put(op));
}

void ct_onnx_build_in(ct_onnx_importer *im, ct_tensor *x) {
  ct_nn *n = im->n;
  ct_value_vec work = {0};
  ct_map seen = {0};
  CT_PUSH(n->arena, &work, x->value);
  while (work.len) {
    ct_value *v = work.items[--work.len];
    if (ct_map_get(&seen, (uintptr_t)v)) continue;
    ct_map_put(n->arena, &seen, (uintptr_t)v, v);
    if (v->op) push_operands(n->arena, &work, v->op);
    if (!port_of(im, v) || !im->known.items[v->index]) continue;
    port_of(im, v)->is_built_in = true;
    ct_nn_equate(n, v, im->known.items[v->index]);
  }
}

static void drop_built_in_weights(ct_onnx_importer *im) {
  ct_func *func = im->entry.func;
  ct_mapping constants = {.arena = im->n->arena};
  size_t count = 0;
  CT_EACH(i, im->entry.inputs) {
    ct_port port = im->entry.inputs.items[i];
    ct_value *arg = func->body->args.items[i];
    if (port.weight && port.is_built_in) {
      ct_map_value(&constants, arg, im->known.items[i]->value);
      continue;
    }
    arg->index = (unsigned)count;
    func->body->args.items[count] = arg;
    func->params.items[count] = arg->type;
    im->entry.inputs.items[count++] = port;
  }
  func->body->args.len = func->params.len = im->entry.inputs.len = count;
  ct_remap(&constants, func->body);
}

static void read_model(ct_nn *n, void *context) {
  model *m = context;
  ct_onnx_importer *im = &m->im;
  im->model =
      ct_onnx_unpack(n, &onnx__model_proto__descriptor, im->source->bytes, im->source->length);
  const Onnx__GraphProto *graph = im->model->graph;
  ct_nn_require(n, graph && graph->n_output, "the model has no graph, or its graph has no outputs");
  ct_nn_require(n, !im->source->entry, "a model has one graph, so it takes no --entry");
  m->scope.opset = ct_onnx_opset(n, im->model->n_opset_import, im->model->opset_import, 0);
  ct_onnx_check_operators(im);
  add_inputs(m, graph);
  for (size_t i = 0; i < graph->n_initializer; i++) add_initializer(m, graph->initializer[i]);
  n->subject = NULL;
  add_outputs(im, graph, ct_onnx_read_graph(im, &m->scope, graph));
  drop_built_in_weights(im);
  if (im->seed) give_next_seed(im);
}

ct_status ct_import_onnx(ct_module *module, const ct_source *source, ct_entry *out) {
  ct_loc *loc = CT_NEW(module->arena, ct_loc);
  ct_func *func = ct_add_symbol(module, "model");
  loc->file = source->path;
  func->loc = loc;
  ct_nn n = ct_nn_begin(ct_add_body(func), loc);
  n.sizes_may_be_one = true;
  model m = {.im = {.n = &n, .source = source, .entry = {.func = func}}};
  CT_TRY(ct_nn_try(&n, read_model, &m));
  *out = m.im.entry;
  return CT_OK;
}
