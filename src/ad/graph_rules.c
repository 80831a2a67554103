// graph_rules.c: the rules of graph.h for all ops but the kernel.
#include "ad/graph.h"
#include "analysis/memory.h"

enum { MOST_KERNEL_OPS = 1000 };  // each of its sources gets a copy of them

static bool is_elementwise(const ct_op *op) { return ct_ops[op->code].form <= CT_FORM_CAST; }

bool ct_has_graph_rule(const ct_op *op) {
  if (op->code != CT_OP_KERNEL)
    return is_elementwise(op) ? !ct_is_tensor(ct_result(op))
                              : ct_ops[op->code].form == CT_FORM_TENSOR;
  size_t count = 0;
  CT_EACH_OP(inner, op->regions[0]) count++;
  return op->imm != CT_MUL && count < MOST_KERNEL_OPS;
}

static bool flows(const ct_op *op, size_t operand) {
  return !is_elementwise(op) || op->code == CT_OP_SELECT || ct_flows_to_result(op, operand);
}

bool ct_passes_on(const ct_sweep *s, const ct_op *op) {
  CT_EACH(i, op->operands) {
    if (ct_varies(s, ct_operand(op, i)) && flows(op, i)) return true;
  }
  if (op->code == CT_OP_KERNEL) {
    ct_sweep inside = {.arena = s->arena};
    CT_EACH_OP(inner, op->regions[0]) {
      CT_EACH(i, inner->operands) {
        if (ct_varies(s, ct_operand(inner, i))) ct_set_varying(&inside, ct_operand(inner, i));
      }
      if (inner->results.len && ct_holds_floats(ct_result(inner)->type) &&
          ct_passes_on(&inside, inner))
        ct_set_varying(&inside, ct_result(inner));
    }
    return ct_varies(&inside, ct_operand(ct_kernel_put(op), 0));
  }
  ct_value_vec inputs = op->regions[0] ? ct_inputs_of(s->arena, op) : (ct_value_vec){0};
  CT_EACH(i, inputs) {
    if (ct_varies(s, inputs.items[i])) return true;
  }
  return false;
}

ct_value *ct_derivative_or_zero(const ct_sweep *s, ct_builder *b, ct_value *v) {
  return ct_derivative_of(s, v) ? ct_derivative_of(s, v) : ct_zeros_like(b, v);
}

static ct_value *sum(ct_builder *b, ct_value *x, ct_value *y) {
  if (!x || !y) return x ? x : y;
  if (!ct_is_tensor(x)) return ct_compute(b, CT_OP_ADDF, x->type, 0, CT_NSZ, CT_VALUES(x, y));
  ct_shape shape = ct_shape_of(b, x);
  ct_kernel k = ct_open_kernel(b, &shape);
  return ct_close_kernel(&k, x, CT_ADD, NULL, ct_extract(&k.b, y, k.index), k.index);
}

void ct_add_derivative(ct_sweep *s, ct_builder *b, ct_value *v, ct_value *more) {
  if (!ct_varies(s, v) || !more) return;
  if (ct_is_tensor(v)) more = ct_cast_tensor(b, more, v->type);
  ct_set_derivative(s, v, sum(b, ct_derivative_of(s, v), more));
}

// The same op on the tangent of its first operand.
static ct_value *linear_tangent(ct_builder *b, const ct_op *op, ct_value *tangent) {
  ct_op *copy = ct_clone_bare(b, op);
  CT_EACH(i, op->operands) ct_add_operand(copy, i ? ct_operand(op, i) : tangent);
  return ct_add_result(copy, ct_result(op)->type);
}

static ct_value *tangent_through(const ct_sweep *s, ct_builder *b, const ct_op *op, size_t i,
                                 ct_value *tangent) {
  const ct_type *type = ct_result(op)->type;
  if (!is_elementwise(op)) return linear_tangent(b, op, tangent);
  if (ct_ops[op->code].form == CT_FORM_CAST) return ct_resize(b, tangent, type, true);
  if (op->code != CT_OP_SELECT) return ct_times_partial(b, op, i, tangent, s->guards_products);
  ct_value *zero = ct_zero(b, type);
  return ct_select(b, ct_operand(op, 0), i == 1 ? tangent : zero, i == 1 ? zero : tangent);
}

void ct_push_tangent(ct_sweep *s, ct_builder *b, const ct_op *op) {
  ct_value *tangent = op->code == CT_OP_KERNEL ? ct_kernel_tangent(s, b, op) : NULL;
  for (size_t i = 0; op->code != CT_OP_KERNEL && i < op->operands.len; i++) {
    ct_value *part = flows(op, i) ? ct_derivative_of(s, ct_operand(op, i)) : NULL;
    if (part) tangent = sum(b, tangent, tangent_through(s, b, op, i, part));
  }
  ct_set_derivative(s, ct_result(op), tangent);
}

static ct_value *total_of(ct_builder *b, ct_value *tensor) {
  ct_shape shape = ct_shape_of(b, tensor);
  ct_kernel k = ct_open_kernel(b, &shape);
  ct_value *total = ct_close_reduction(&k, CT_ADD, ~0U, ct_extract(&k.b, tensor, k.index));
  return ct_extract(b, ct_widen_sum(b, total), NULL);
}

static void pull_element(ct_sweep *s, ct_builder *b, const ct_op *extract, ct_value *adjoint) {
  ct_value *tensor = ct_operand(extract, 0), *so_far = ct_derivative_or_zero(s, b, tensor);
  ct_kernel k = ct_open_kernel(b, &(ct_shape){0});
  ct_set_derivative(s, tensor,
                    ct_close_kernel(&k, so_far, CT_ADD, ct_operand(extract, CT_AT_MASK), adjoint,
                                    extract->operands.items + CT_AT_INDICES));
}

static ct_value *adjoint_through(const ct_sweep *s, ct_builder *b, const ct_op *op, size_t i,
                                 ct_value *adjoint) {
  ct_value *x = ct_operand(op, i);
  if (op->code == CT_OP_SPLAT) return total_of(b, adjoint);
  if (ct_ops[op->code].form == CT_FORM_CAST) return ct_resize(b, adjoint, x->type, true);
  if (op->code != CT_OP_RESHAPE) return tangent_through(s, b, op, i, adjoint);
  ct_shape shape = ct_shape_of(b, x);
  return ct_reshape(b, adjoint, &shape);
}

void ct_pull_adjoint(ct_sweep *s, ct_builder *b, const ct_op *op) {
  ct_value *adjoint = ct_derivative_of(s, ct_result(op));
  if (!adjoint) return;
  if (op->code == CT_OP_KERNEL) ct_kernel_adjoints(s, b, op);
  else if (op->code == CT_OP_EXTRACT) pull_element(s, b, op, adjoint);
  for (size_t i = 0; op->code != CT_OP_KERNEL && op->code != CT_OP_EXTRACT && i < op->operands.len;
       i++)
    if (ct_varies(s, ct_operand(op, i)) && flows(op, i))
      ct_add_derivative(s, b, ct_operand(op, i), adjoint_through(s, b, op, i, adjoint));
}

void ct_require_shape(ct_builder *b, ct_value *tensor, const ct_shape *shape) {
  for (unsigned i = 0; i < shape->rank; i++)
    ct_fail_when(b, ct_compare(b, CT_NE, shape->sizes[i], ct_dim(b, tensor, i)),
                 "a seed or a tangent must have the shape of its tensor");
}
