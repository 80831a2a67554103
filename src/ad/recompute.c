// recompute.c: choose which tensors of a forward sweep its reverse sweep computes again.
//
// Keeping a tensor costs its bytes, and computing it again has a price in the same unit. The
// cheapest choice for all at once is a minimum cut. So of a chain of maps one tensor is kept, the
// others fuse away, and attention over a long sequence keeps no matrix of scores. Whatever decides
// a comparison is kept, or only moved, since a second computation may round otherwise.
#include <math.h>

#include "ad/ad.h"
#include "ad/graph.h"
#include "ad/records.h"
#include "analysis/affine.h"
#include "analysis/memory.h"
#include "base/cut.h"

enum {
  GUESSED_SIZE = 96,    // of an axis that is not fixed
  KERNEL_PRICE = 8192,  // so small tensors are kept
  LONGEST_CHAIN = 32,   // all its tensors may be alive at once
  PRODUCTS_PER_BYTE = 64,
  PRICE_OF_FACTORS = 6,  // a sum of products must be so much larger than what it reads
};
static const double map_price = 0.05, slow_map_price = 0.2;  // for each byte of the result

// A tensor of the forward sweep.
typedef struct {
  ct_value *tensor, *again;
  size_t node;  // at which it is computed; at the next one it is available
  unsigned depth;
  bool is_needed, is_exact, is_written, is_supplied;
  double price;
} candidate;

typedef struct {
  ct_arena *arena;
  ct_map by_tensor;
  CT_VEC(candidate *) all;
  ct_network *network;
} chooser;

static candidate *candidate_for(const chooser *c, const ct_value *v) {
  return ct_map_get(&c->by_tensor, (uintptr_t)v);
}

static double bytes_of(const ct_value *tensor) {
  double bytes = ct_stride(tensor->type->element);
  for (unsigned i = 0; i < tensor->type->rank; i++)
    bytes *= tensor->type->dims[i] == CT_DYNAMIC ? GUESSED_SIZE : (double)tensor->type->dims[i];
  return bytes;
}

typedef struct {
  bool computes, is_slow, decides;
  double read_bytes;
} profile;

static profile profile_of(const ct_op *op) {
  if (op->code != CT_OP_KERNEL) return (profile){.decides = op->code != CT_OP_RESHAPE};
  profile p = {.computes = op->imm != CT_SET};
  CT_EACH_OP(inner, op->regions[0]) {
    ct_form form = ct_ops[inner->code].form;
    p.computes |= form >= CT_FORM_UNARY && form <= CT_FORM_TERNARY;
    p.is_slow |= ct_is_slow(inner);
    p.decides |= inner->code == CT_OP_CMPF || inner->code == CT_OP_REMF ||
                 inner->code == CT_OP_ABSF || inner->code == CT_OP_COPYSIGN ||
                 inner->code == CT_OP_FPTOSI || inner->code == CT_OP_FPTOUI ||
                 (form == CT_FORM_UNARY && !ct_flows_to_result(inner, 0));
    if (inner->code == CT_OP_EXTRACT) p.read_bytes += bytes_of(ct_operand(inner, 0));
  }
  return p;
}

static double price_of(const candidate *x) {
  const ct_op *op = x->tensor->op;
  if (op->code == CT_OP_RESHAPE) return 0;
  profile p = profile_of(op);
  if (op->code != CT_OP_KERNEL || (x->is_exact && p.computes)) return CT_UNCUTTABLE;
  if (ct_is_map(op))
    return KERNEL_PRICE + (bytes_of(x->tensor) * (p.is_slow ? slow_map_price : map_price));
  if (!ct_is_contraction(op)) return CT_UNCUTTABLE;
  double points = 1;
  for (size_t i = 1; i < op->operands.len; i++) {
    int64_t size = GUESSED_SIZE;
    (void)ct_int_value(ct_operand(op, i), &size);
    points *= (double)size;
  }
  return KERNEL_PRICE + fmax(points / PRODUCTS_PER_BYTE, PRICE_OF_FACTORS * p.read_bytes);
}

static void note_uses(const chooser *c, const ct_op *op, bool is_reverse) {
  if (op->code == CT_OP_DIM) return;
  const candidate *own = op->results.len ? candidate_for(c, ct_result(op)) : NULL;
  profile p = profile_of(op);
  bool writes = op->code == CT_OP_WRITE_TENSOR || op->code == CT_OP_RETURN;
  bool is_exact = p.decides || (!p.computes && (own ? own->is_exact : is_reverse));
  ct_value_vec inputs = ct_inputs_of(c->arena, op);
  CT_EACH(i, inputs) {
    candidate *x = candidate_for(c, inputs.items[i]);
    if (!x) continue;
    x->is_written |= writes;
    x->is_needed |= is_reverse;
    x->is_exact |= is_exact;
  }
}

static void connect(const chooser *c, candidate *x) {
  ct_value_vec inputs = ct_inputs_of(c->arena, x->tensor->op);
  x->price = x->is_written ? CT_UNCUTTABLE : price_of(x);
  CT_EACH(i, inputs) {
    const candidate *from = candidate_for(c, inputs.items[i]);
    if (from && x->price < CT_UNCUTTABLE && from->depth >= x->depth) x->depth = from->depth + 1;
  }
  if (x->depth > LONGEST_CHAIN && x->price) x->price = CT_UNCUTTABLE, x->depth = 0;
  CT_EACH(i, inputs) {
    const candidate *from = candidate_for(c, inputs.items[i]);
    if (from && x->price < CT_UNCUTTABLE)
      ct_connect(c->network, from->node + 1, x->node, CT_UNCUTTABLE);
  }
  ct_connect(c->network, CT_SOURCE, x->node, x->price);
  ct_connect(c->network, x->node, x->node + 1, x->is_written ? 0 : bytes_of(x->tensor));
  if (x->is_needed) ct_connect(c->network, x->node + 1, CT_SINK, CT_UNCUTTABLE);
}

// Gives `op` fresh copies, made just ahead of it, of the tensors that are not kept.
static void supply(const chooser *c, ct_op *op) {
  ct_value_vec inputs = ct_inputs_of(c->arena, op);
  ct_mapping fresh = {.arena = c->arena};
  CT_EACH(i, inputs) {
    candidate *x = candidate_for(c, inputs.items[i]);
    if (x) x->is_supplied = true;
    if (!x || x->price >= CT_UNCUTTABLE || ct_is_with_source(c->network, x->node)) continue;
    if (!x->again) {
      ct_builder b = ct_builder_before(op);
      x->again = ct_result(ct_clone(&b, x->tensor->op, &(ct_mapping){.arena = c->arena}));
      supply(c, x->again->op);
    }
    ct_map_value(&fresh, x->tensor, x->again);
  }
  CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(&fresh, ct_operand(op, i));
  CT_EACH_BLOCK(inner, op) ct_remap(&fresh, inner);
}

// A splat has no memory, and what lies in the caller's costs nothing to keep.
static void add_candidates(chooser *c, const ct_op *op) {
  for (size_t i = 0; op->code != CT_OP_SPLAT && op->code != CT_OP_TENSOR_AT && i < op->results.len;
       i++) {
    if (!ct_is_tensor(op->results.items[i])) continue;
    candidate *x = CT_NEW(c->arena, candidate);
    *x = (candidate){.tensor = op->results.items[i], .node = CT_FIRST_NODE + (2 * c->all.len)};
    ct_map_put(c->arena, &c->by_tensor, (uintptr_t)x->tensor, x);
    CT_PUSH(c->arena, &c->all, x);
  }
}

static const char *why_kept(const candidate *x) {
  if (x->is_written) return "it is a result as well";
  if (x->price < CT_UNCUTTABLE) return "that is cheaper than computing it again";
  return x->is_exact ? "it decides something, so it must come back bit for bit"
                     : "it is too costly to compute again";
}

// Each sweep reaches as far as the next TURN.
static void choose(ct_arena *arena, const ct_op *first, const ct_op *turn) {
  chooser c = {.arena = arena};
  for (const ct_op *op = first; op != turn; op = op->next) add_candidates(&c, op);
  for (ct_op *op = turn->next; op && op->code != CT_OP_TURN; op = op->next) note_uses(&c, op, true);
  for (const ct_op *op = turn; op != first;) note_uses(&c, op = op->prev, false);
  c.network = ct_new_network(arena, CT_FIRST_NODE + (2 * c.all.len));
  CT_EACH(i, c.all) connect(&c, c.all.items[i]);
  ct_cut(c.network);
  for (ct_op *op = turn->next; op && op->code != CT_OP_TURN; op = op->next)
    if (op->code != CT_OP_DIM) supply(&c, op);
  CT_EACH(i, c.all) {
    const candidate *x = c.all.items[i];
    if (x->is_supplied) ct_record_tensor(x->tensor, x->again ? NULL : why_kept(x));
  }
}

void ct_recompute_tensors(ct_arena *arena, ct_func *func) {
  const ct_op *first = func->body->first;
  bool chooses = func->is_public && !func->module->options.save_everything;
  CT_EACH_NESTED(op, func->body) {
    if (op->code != CT_OP_TURN || op->symbol) continue;
    if (op->block == func->body) {
      if (chooses) choose(arena, first, op);
      first = op->next;
    }
    ct_erase(op);
  }
}
