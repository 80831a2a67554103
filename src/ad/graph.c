// graph.c: serve a request with a copy of its function's ops, in place, and then their derivatives.
// An op without a rule, such as a while loop, becomes a function and a request of its own.
#include "ad/graph.h"

#include <string.h>

#include "ad/ad.h"
#include "ad/records.h"

typedef ct_deriver deriver;

#define EACH_LANE(d)                        \
  for ((d)->sweep.derivatives = (d)->lanes; \
       (d)->sweep.derivatives < (d)->lanes + (d)->request->width; (d)->sweep.derivatives++)

static bool note_varying(ct_sweep *s, ct_op *op) {
  bool varies = false;
  for (size_t i = 0; i < op->results.len; i++) {
    if (!ct_holds_floats(op->results.items[i]->type) || !(varies || ct_passes_on(s, op))) continue;
    ct_set_varying(s, op->results.items[i]);
    varies = true;
  }
  return varies;
}

static bool reads_varying(const ct_sweep *s, const ct_op *op) {
  ct_value_vec inputs = ct_inputs_of(s->arena, op);
  CT_EACH(i, inputs) {
    if (ct_varies(s, inputs.items[i])) return true;
  }
  return false;
}

bool ct_is_graph(ct_arena *arena, const ct_func *func, const ct_request *request) {
  if (!func->body || func->body->next || func->body->last->code != CT_OP_RETURN ||
      strchr(request->arguments, 'g'))
    return false;
  ct_sweep s = {.arena = arena};
  ct_map known = {0};
  bool has_kernel = request->mode == CT_REVERSE_BEGIN;  // which no other engine serves
  CT_EACH(i, func->body->args) {
    if (request->arguments[i] == 'c') continue;
    if (!ct_holds_floats(func->params.items[i])) return false;
    ct_set_varying(&s, func->body->args.items[i]);
  }
  for (ct_op *op = func->body->first; op->next; op = op->next) {
    if (reads_varying(&s, op) && !ct_is_repeatable(arena, &known, op)) return false;
    if (note_varying(&s, op))
      has_kernel |= op->code == CT_OP_KERNEL ? ct_has_graph_rule(op) : ct_has_control_rule(op);
  }
  return has_kernel;
}

// A function that runs `op` alone, on the values of `inputs`.
static ct_func *outline(ct_arena *arena, const ct_op *op, ct_value_vec *inputs) {
  ct_module *module = ct_module_of(op);
  ct_func *func = ct_add_symbol(module, ct_format(arena, "%s.part", op->block->func->name));
  func->like = op->block->func->like;
  func->loc = op->loc;
  ct_builder b = {.block = ct_add_body(func), .loc = op->loc};
  ct_mapping values = {.arena = arena};
  ct_value_vec all = ct_inputs_of(arena, op);
  CT_EACH(i, all) {
    ct_value *v = all.items[i];
    if (v->op && ct_ops[v->op->code].form <= CT_FORM_ADDRESS) {
      ct_clone(&b, v->op, &values);
      continue;
    }
    CT_PUSH(arena, inputs, v);
    CT_PUSH(module->arena, &func->params, v->type);
    ct_map_value(&values, v, ct_add_arg(b.block, v->type));
  }
  ct_value_vec results = ct_clone(&b, op, &values)->results;
  ct_build(&b, CT_OP_RETURN, results.len, results.items);
  CT_EACH(i, results) CT_PUSH(module->arena, &func->results, results.items[i]->type);
  return func;
}

static const char *activities(const deriver *d, ct_value_vec values) {
  char *letters = CT_NEW_ARRAY(d->b.block->func->module->arena, char, values.len + 1);
  CT_EACH(i, values)
    letters[i] =
        "cad"[!ct_varies(&d->sweep, values.items[i]) ? 0 : 1 + (d->request->mode == CT_FORWARD)];
  return letters;
}

static void add_derivatives(deriver *d, ct_value_vec *operands, ct_value *v) {
  if (!ct_varies(&d->sweep, v)) return;
  EACH_LANE(d) CT_PUSH(d->arena, operands, ct_derivative_or_zero(&d->sweep, &d->b, v));
}

static ct_value_vec ask(deriver *d, const ct_op *op, ct_value_vec *inputs) {
  ct_func *func = outline(d->arena, op, inputs);
  ct_request *request = CT_NEW(func->module->arena, ct_request);
  *request = (ct_request){.mode = d->request->mode == CT_FORWARD ? CT_FORWARD : CT_REVERSE,
                          .width = d->request->width,
                          .arguments = activities(d, *inputs),
                          .results = activities(d, op->results),
                          .unused_results = UINT64_MAX};
  ct_value_vec operands = {0};
  CT_EACH(i, *inputs) {
    CT_PUSH(d->arena, &operands, inputs->items[i]);
    if (request->mode == CT_FORWARD) add_derivatives(d, &operands, inputs->items[i]);
  }
  for (size_t i = 0; request->mode != CT_FORWARD && i < op->results.len; i++)
    add_derivatives(d, &operands, op->results.items[i]);
  ct_op *asked = ct_build(&d->b, CT_OP_DERIVATIVE, operands.len, operands.items);
  asked->symbol = func;
  asked->request = request;
  return ct_request_in_memory(d->arena, asked, true);
}

static void push_part(deriver *d, const ct_op *op) {
  ct_value **found = ask(d, op, &(ct_value_vec){0}).items;
  CT_EACH(i, op->results) {
    found++;
    if (!ct_varies(&d->sweep, op->results.items[i])) continue;
    EACH_LANE(d) ct_set_derivative(&d->sweep, op->results.items[i], *found++);
  }
}

static bool is_wanted(deriver *d, const ct_op *op) {
  CT_EACH(i, op->results) {
    EACH_LANE(d) {
      if (ct_derivative_of(&d->sweep, op->results.items[i])) return true;
    }
  }
  return false;
}

static void pull_part(deriver *d, const ct_op *op) {
  ct_value_vec inputs = {0};
  ct_value **found = ask(d, op, &inputs).items + op->results.len;
  CT_EACH(i, inputs) {
    if (!ct_varies(&d->sweep, inputs.items[i])) continue;
    EACH_LANE(d) ct_add_derivative(&d->sweep, &d->b, inputs.items[i], *found++);
  }
}

static void derive(deriver *d, ct_op *op) {
  bool is_forward = d->request->mode == CT_FORWARD;
  d->b.loc = op->loc;
  if (!is_forward && !is_wanted(d, op)) return;
  if (!is_forward && d->request->width == 1 && ct_has_control_rule(op)) {
    ct_pull_control(d, op);
    return;
  }
  if (!ct_has_graph_rule(op)) {
    (is_forward ? push_part : pull_part)(d, op);
    return;
  }
  EACH_LANE(d) (is_forward ? ct_push_tangent : ct_pull_adjoint)(&d->sweep, &d->b, op);
}

// Each argument becomes a value of its own, since the caller may pass one twice.
static ct_value *own_copy(ct_builder *b, ct_value *v) {
  ct_value *always = ct_consti(b, &ct_i1, 1);
  if (!ct_is_tensor(v))
    return ct_add_result(ct_build(b, CT_OP_SELECT, CT_VALUES(always, v, v)), v->type);
  ct_shape shape = ct_shape_of(b, v);
  ct_op *copy = ct_build(b, CT_OP_RESHAPE, CT_VALUES(v));
  for (unsigned i = 0; i < shape.rank; i++) ct_add_operand(copy, shape.sizes[i]);
  return ct_add_result(copy, v->type);
}

static void require_same_shape(ct_builder *b, ct_value *v, ct_value *derivative) {
  ct_shape shape = ct_shape_of(b, v);
  ct_require_shape(b, derivative, &shape);
}

static void take_arguments(deriver *d, const ct_op *request, ct_value_vec *args) {
  ct_value **operand = request->operands.items;
  for (const char *a = d->request->arguments; *a; a++) {
    ct_value *arg = *a == 'c' ? *operand++ : own_copy(&d->b, *operand++);
    CT_PUSH(d->arena, args, arg);
    if (*a != 'c') ct_set_varying(&d->sweep, arg);
    if (*a != 'd') continue;
    EACH_LANE(d) {
      require_same_shape(&d->b, arg, *operand);
      ct_set_derivative(&d->sweep, arg, *operand++);
    }
  }
}

ct_value_vec ct_copy_body(deriver *d, const ct_block *body, ct_value_vec args) {
  ct_mapping values = {.arena = d->arena};
  ct_value_vec returned = {0};
  CT_EACH(i, args) ct_map_value(&values, body->args.items[i], args.items[i]);
  for (const ct_op *op = body->first; op->next; op = op->next) {
    ct_op *copy = ct_clone(&d->b, op, &values), *earlier = copy->prev;
    if (copy->code == CT_OP_KERNEL && ct_holds_floats(ct_result(copy)->type) &&
        ct_passes_on(&d->sweep, copy))
      ct_prepare_kernel(copy);
    for (ct_op *made = earlier ? earlier->next : d->b.block->first; made != d->b.before;
         made = made->next)
      if (note_varying(&d->sweep, made)) CT_PUSH(d->arena, &d->varying, made);
    ct_record_varying(&d->sweep, copy);
  }
  CT_EACH(i, body->last->operands)
    CT_PUSH(d->arena, &returned, ct_mapped(&values, ct_operand(body->last, i)));
  return returned;
}

void ct_sweep_back(deriver *d) {
  for (size_t i = d->varying.len; i-- > 0;) derive(d, d->varying.items[i]);
}

static void add_lanes(deriver *d, ct_value_vec *results, ct_value *v) {
  EACH_LANE(d) CT_PUSH(d->arena, results, ct_derivative_or_zero(&d->sweep, &d->b, v));
}

deriver *ct_begin_graph(ct_arena *arena, ct_op *request, ct_value_vec *results) {
  const ct_request *r = request->request;
  deriver *d = CT_NEW(arena, deriver);
  *d = (deriver){.arena = arena,
                 .request = r,
                 .func = request->symbol,
                 .b = ct_builder_before(request),
                 .sweep = {.arena = arena, .guards_products = r->mode != CT_FORWARD},
                 .lanes = CT_NEW_ARRAY(arena, ct_map, r->width)};
  ct_record_graph(request);
  take_arguments(d, request, &d->args);
  d->returned = ct_copy_body(d, d->func->body, d->args);
  for (size_t i = 0; r->mode == CT_FORWARD && i < d->varying.len; i++)
    derive(d, d->varying.items[i]);
  d->b.loc = request->loc;
  CT_EACH(i, d->returned) {
    CT_PUSH(arena, results, d->returned.items[i]);
    if (r->results[i] == 'd') add_lanes(d, results, d->returned.items[i]);
  }
  return d;
}

void ct_end_graph(deriver *d, ct_op *request, ct_value_vec *results) {
  const ct_request *r = d->request;
  ct_value **seed = request->operands.items + d->args.len;
  d->b = ct_builder_before(request);
  CT_EACH(i, d->returned) {
    if (r->results[i] != 'a') continue;
    EACH_LANE(d) {
      require_same_shape(&d->b, d->returned.items[i], *seed);
      ct_add_derivative(&d->sweep, &d->b, d->returned.items[i], *seed++);
    }
  }
  ct_sweep_back(d);
  CT_EACH(i, d->args) {
    if (r->arguments[i] == 'a') add_lanes(d, results, d->args.items[i]);
  }
}
