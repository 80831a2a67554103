// kernel_rules.c: the derivative of a kernel is kernels on the same box.
//
// A source is an element that the body extracts, or a scalar that it takes from outside. The
// adjoint of each is one kernel, which extracts where the original puts, and adds where the
// original extracts. So the adjoints of a contraction are contractions, and that of a gather is a
// scatter. The points that tie for a maximum share its derivative equally, as in PyTorch's `amax`.
#include <assert.h>

#include "ad/ad.h"
#include "ad/graph.h"
#include "analysis/affine.h"

// A copy of a kernel's body, with a sweep over that.
typedef struct {
  ct_kernel k;
  ct_mapping values;
  ct_op_vec ops;
  ct_value *value, *mask, *place[CT_MAX_RANK];
  ct_map derivatives;
  ct_sweep sweep;
} replica;

static bool is_extremum(const ct_op *kernel) {
  return kernel->imm == CT_MAX || kernel->imm == CT_MIN;
}

static void replicate(ct_arena *arena, ct_builder *b, const ct_op *kernel, replica *r) {
  ct_shape box = ct_kernel_box(kernel);
  const ct_op *put = ct_kernel_put(kernel);
  assert(put);
  *r = (replica){.k = ct_open_kernel(b, &box), .values = {.arena = arena}};
  r->sweep = (ct_sweep){.arena = arena, .derivatives = &r->derivatives};
  for (unsigned i = 0; i < box.rank; i++)
    ct_map_value(&r->values, kernel->regions[0]->args.items[i], r->k.index[i]);
  for (const ct_op *op = kernel->regions[0]->first; op != put; op = op->next)
    CT_PUSH(arena, &r->ops, ct_clone(&r->k.b, op, &r->values));
  r->value = ct_mapped(&r->values, ct_operand(put, 0));
  r->mask = ct_mapped(&r->values, ct_operand(put, CT_AT_MASK));
  for (size_t i = CT_AT_INDICES; i < put->operands.len; i++)
    r->place[i - CT_AT_INDICES] = ct_mapped(&r->values, ct_operand(put, i));
}

// A tie is found by comparing, so the values must be computed once and then stored.
void ct_prepare_kernel(ct_op *kernel) {
  ct_op *put = ct_kernel_put(kernel);
  if (!is_extremum(kernel) || ct_is(ct_operand(put, 0), CT_OP_EXTRACT)) return;
  ct_builder ahead = ct_builder_before(kernel), inside = ct_builder_before(put);
  replica r;
  replicate(ct_module_of(kernel)->scratch, &ahead, kernel, &r);
  put->operands.items[0] =
      ct_extract(&inside, ct_close_map(&r.k, r.value), kernel->regions[0]->args.items);
}

static ct_value *is_tied(ct_builder *b, ct_value *x, ct_value *extreme) {
  ct_value *is_equal = ct_compare(b, CT_F_OEQ, x, extreme);
  return ct_binary(b, CT_OP_ORI, is_equal, ct_compare(b, CT_F_UNO, x, x));
}

static ct_value *own_element(replica *r, ct_value *tensor) {
  return ct_extract_if(&r->k.b, r->mask, tensor, r->place);
}

// For each element of the result, whether the kernel's `init` is tied for it, or else `x` if it is.
static ct_value *where_init_ties(ct_builder *b, const ct_op *kernel, ct_value *x, ct_value *ties) {
  ct_shape shape = ct_shape_of(b, ct_result(kernel));
  ct_kernel k = ct_open_kernel(b, &shape);
  ct_value *init = ct_extract(&k.b, ct_kernel_init(kernel), k.index),
           *share = ct_constf(&k.b, init->type == &ct_f64 || x ? init->type : &ct_f32, 1);
  ct_value *holds = is_tied(&k.b, init, ct_extract(&k.b, ct_result(kernel), k.index));
  if (x) {
    share = ct_extract(&k.b, x, k.index);
    share = ct_binary(&k.b, CT_OP_DIVF, share,
                      ct_resize(&k.b, ct_extract(&k.b, ties, k.index), init->type, true));
  }
  return ct_cast_tensor(b,
                        ct_close_map(&k, ct_select(&k.b, holds, share, ct_zero(&k.b, share->type))),
                        x ? x->type : ct_result(k.op)->type);
}

static ct_value *count_ties(ct_arena *arena, ct_builder *b, const ct_op *kernel) {
  if (!is_extremum(kernel)) return NULL;
  ct_value *init = where_init_ties(b, kernel, NULL, NULL);
  replica r;
  replicate(arena, b, kernel, &r);
  ct_value *holds = is_tied(&r.k.b, r.value, own_element(&r, ct_result(kernel)));
  return ct_close_kernel(&r.k, init, CT_ADD, r.mask,
                         ct_cast(&r.k.b, CT_OP_UITOFP, holds, init->type->element), r.place);
}

// The part of `derivative` that is due to the point at hand.
static ct_value *share_of(replica *r, const ct_op *kernel, ct_value *ties, ct_value *derivative) {
  if (!ties) return derivative;
  ct_builder *b = &r->k.b;
  ct_value *holds = is_tied(b, r->value, own_element(r, ct_result(kernel)));
  ct_value *share = ct_binary(b, CT_OP_DIVF, derivative,
                              ct_resize(b, own_element(r, ties), derivative->type, true));
  return ct_select(b, holds, share, ct_zero(b, share->type));
}

static ct_value_vec find_sources(const ct_sweep *s, const ct_op *kernel) {
  ct_value_vec sources = {0}, inputs = ct_inputs_of(s->arena, kernel);
  CT_EACH(i, inputs) {
    if (!ct_is_tensor(inputs.items[i]) && ct_varies(s, inputs.items[i]))
      CT_PUSH(s->arena, &sources, inputs.items[i]);
  }
  CT_EACH_OP(op, kernel->regions[0]) {
    if (op->code == CT_OP_EXTRACT && ct_varies(s, ct_operand(op, 0)))
      CT_PUSH(s->arena, &sources, ct_result(op));
  }
  return sources;
}

static bool is_extracted(const ct_op *kernel, const ct_value *source) {
  return ct_is_inside(kernel, source);
}

static bool varies_in_body(replica *r, const ct_op *op) {
  if (op->code == CT_OP_EXTRACT || !ct_holds_floats(ct_result(op)->type) ||
      !ct_passes_on(&r->sweep, op))
    return false;
  ct_set_varying(&r->sweep, ct_result(op));
  return true;
}

// The comparison in `x <= c ? c : x`, a ReLU, which gives the same on the result as on x; or null.
static ct_op *clipping_test(const ct_op *last) {
  if (last->code != CT_OP_SELECT || !ct_is(ct_operand(last, 0), CT_OP_CMPF)) return NULL;
  ct_op *test = ct_operand(last, 0)->op;
  double bound;
  bool clips = (test->imm == CT_F_OLE || test->imm == CT_F_OGE) &&
               ct_operand(test, 0) == ct_operand(last, 2) &&
               ct_float_value(ct_operand(test, 1), &bound) &&
               ct_is_float(ct_operand(last, 1), bound);
  return clips && test->block == last->block ? test : NULL;
}

// A result that was dear to compute is read back from the kernel's own. So is that of a ReLU, whose
// operand then need not be kept.
static void reuse_result(replica *r, const ct_op *kernel) {
  ct_op *last = r->value->op;
  if (kernel->imm != CT_SET || !ct_is_inside(r->k.op, r->value) || !last) return;
  ct_op *test = clipping_test(last);
  if (!test && !ct_is_slow(last)) return;
  for (size_t i = 0; i <= ct_result(kernel)->type->rank; i++) {  // these must come before it
    const ct_value *v = i ? r->place[i - 1] : r->mask;
    for (const ct_op *op = test ? test : last; op; op = op->next)
      if (op == v->op) return;
  }
  assert(last->next);  // the put, at least
  ct_builder first = ct_builder_before(test ? test : last->next);
  ct_value *kept = ct_extract_if(&first, r->mask, ct_result(kernel), r->place);
  ct_mapping stored = {.arena = r->values.arena};
  if (test) test->operands.items[0] = kept;
  ct_map_value(&stored, r->value, kept);
  ct_remap(&stored, r->k.b.block);
}

// Null if none of `sources` has a tangent that reaches the value.
static ct_value *value_tangent(const ct_sweep *s, replica *r, const ct_op *kernel, size_t count,
                               ct_value *const *sources) {
  for (size_t i = 0; i < count; i++) {
    ct_value *source = ct_mapped(&r->values, sources[i]);
    const ct_op *op = is_extracted(kernel, sources[i]) ? source->op : NULL;
    ct_value *tangent = ct_derivative_of(s, op ? ct_operand(op, 0) : source);
    if (!tangent) continue;
    if (op)
      tangent = ct_extract_if(&r->k.b, ct_operand(op, CT_AT_MASK), tangent,
                              op->operands.items + CT_AT_INDICES);
    ct_set_varying(&r->sweep, source);
    ct_set_derivative(&r->sweep, source, tangent);
  }
  CT_EACH(i, r->ops) {
    if (varies_in_body(r, r->ops.items[i])) ct_push_tangent(&r->sweep, &r->k.b, r->ops.items[i]);
  }
  return ct_derivative_of(&r->sweep, r->value);
}

ct_value *ct_kernel_tangent(const ct_sweep *s, ct_builder *b, const ct_op *kernel) {
  ct_value_vec sources = find_sources(s, kernel);
  ct_value *ties = count_ties(s->arena, b, kernel),
           *tangent = ct_derivative_or_zero(s, b, ct_kernel_init(kernel));
  if (ties) tangent = where_init_ties(b, kernel, tangent, ties);
  size_t each = ct_is_contraction(kernel) ? 1 : sources.len;  // so that each stays a contraction
  for (size_t first = 0; first < sources.len || !first; first += each ? each : 1) {
    replica r;
    replicate(s->arena, b, kernel, &r);
    ct_value *part = value_tangent(s, &r, kernel, sources.len ? each : 0,
                                   sources.len ? sources.items + first : NULL);
    if (!part && kernel->imm != CT_SET) {
      ct_erase(r.k.op);
      continue;
    }
    part = part ? share_of(&r, kernel, ties, part) : ct_zero(&r.k.b, r.value->type);
    tangent = ct_close_kernel(&r.k, tangent, kernel->imm == CT_SET ? CT_SET : CT_ADD, r.mask, part,
                              r.place);
    reuse_result(&r, kernel);
  }
  return tangent;
}

static ct_value *source_adjoint(replica *r, ct_value *source, ct_value *seed) {
  ct_op_vec varying = {0};
  ct_set_varying(&r->sweep, source);
  CT_EACH(i, r->ops) {
    if (varies_in_body(r, r->ops.items[i])) CT_PUSH(r->sweep.arena, &varying, r->ops.items[i]);
  }
  ct_add_derivative(&r->sweep, &r->k.b, r->value, seed);
  for (size_t i = varying.len; i-- > 0;) ct_pull_adjoint(&r->sweep, &r->k.b, varying.items[i]);
  return ct_derivative_of(&r->sweep, source);
}

static ct_value *resized(ct_builder *b, ct_value *tensor, const ct_type *element) {
  ct_shape shape = ct_shape_of(b, tensor);
  if (ct_is(tensor, CT_OP_SPLAT))
    return ct_filled(b, ct_resize(b, ct_operand(tensor->op, 0), element, true), &shape);
  ct_kernel k = ct_open_kernel(b, &shape);
  return ct_close_map(&k, ct_resize(&k.b, ct_extract(&k.b, tensor, k.index), element, true));
}

// A sum of ones stops growing at 2048 in f16, and at 256 in bf16.
ct_value *ct_widen_sum(ct_builder *b, ct_value *sum) {
  const ct_type *type = sum->type;
  ct_op *kernel = sum->op, *put = ct_kernel_put(kernel);
  bool meets = false;
  for (unsigned axis = 0; axis + 1 < kernel->operands.len; axis++)
    meets |= ct_plain_index(put, axis) < 0;
  if (type->element->bits >= ct_f32.bits || !meets) return sum;
  ct_builder ahead = ct_builder_before(kernel), inside = ct_builder_before(put);
  kernel->operands.items[0] = resized(&ahead, ct_kernel_init(kernel), &ct_f32);
  put->operands.items[0] = ct_resize(&inside, ct_operand(put, 0), &ct_f32, true);
  sum->type = ct_kernel_init(kernel)->type;
  return ct_cast_tensor(b, resized(b, sum, type->element), type);
}

static void pull_source(ct_sweep *s, ct_builder *b, const ct_op *kernel, ct_value *source,
                        ct_value *ties) {
  ct_value *tensor = is_extracted(kernel, source) ? ct_operand(source->op, 0) : NULL;
  ct_value *so_far = tensor ? ct_derivative_or_zero(s, b, tensor)
                            : ct_filled(b, ct_zero(b, source->type), &(ct_shape){0});
  replica r;
  replicate(s->arena, b, kernel, &r);
  r.sweep.guards_products = !ct_is_contraction(kernel);
  ct_value *seed =
      share_of(&r, kernel, ties, own_element(&r, ct_derivative_of(s, ct_result(kernel))));
  ct_value *own = ct_mapped(&r.values, source), *adjoint = source_adjoint(&r, own, seed);
  if (!adjoint) {
    ct_erase(r.k.op);
    return;
  }
  ct_value *mask =
      tensor ? ct_binary(&r.k.b, CT_OP_ANDI, r.mask, ct_operand(own->op, CT_AT_MASK)) : r.mask;
  ct_value *total = ct_close_kernel(&r.k, so_far, CT_ADD, mask, adjoint,
                                    tensor ? own->op->operands.items + CT_AT_INDICES : NULL);
  reuse_result(&r, kernel);
  if (!ct_is_contraction(kernel)) total = ct_widen_sum(b, total);  // a product keeps its own types
  if (tensor) ct_set_derivative(s, tensor, total);
  else ct_add_derivative(s, b, source, ct_extract(b, total, NULL));
}

void ct_kernel_adjoints(ct_sweep *s, ct_builder *b, const ct_op *kernel) {
  ct_value *ties = count_ties(s->arena, b, kernel),
           *adjoint = ct_derivative_of(s, ct_result(kernel));
  ct_value_vec sources = find_sources(s, kernel);
  CT_EACH(i, sources) pull_source(s, b, kernel, sources.items[i], ties);
  if (!ct_varies(s, ct_kernel_init(kernel)) || (kernel->imm == CT_SET && ct_is_map(kernel))) return;
  if (ties) adjoint = where_init_ties(b, kernel, adjoint, ties);
  if (kernel->imm == CT_SET) {
    replica r;
    replicate(s->arena, b, kernel, &r);
    adjoint =
        ct_close_kernel(&r.k, adjoint, CT_SET, r.mask, ct_zero(&r.k.b, r.value->type), r.place);
  }
  ct_add_derivative(s, b, ct_kernel_init(kernel), adjoint);
}
