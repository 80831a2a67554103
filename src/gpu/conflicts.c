// conflicts.c: tells accesses apart by their groups, and by where their pointers come from.
#include "gpu/conflicts.h"

#include "analysis/memory.h"

static bool is_argument(const ct_value *v) { return !v->op && !v->owner->parent; }

// No other root leads to its memory.
static bool is_alone(const ct_value *root) {
  if (!is_argument(root)) return ct_is(root, CT_OP_SHARED) || ct_is(root, CT_OP_ALLOCA);
  return root->index < 64 && root->owner->func->restricted >> root->index & 1;
}

static bool may_overlap(ct_value *x, ct_value *y) {
  const ct_value *a = ct_base_of(x), *b = ct_base_of(y);
  bool are_known = (is_argument(a) || is_alone(a)) && (is_argument(b) || is_alone(b));
  return a == b || !are_known || !(is_alone(a) || is_alone(b));
}

static bool touches_nothing(const ct_op *op) {
  return op->code == CT_OP_BARRIER || op->code == CT_OP_WAIT || op->code == CT_OP_COMMIT ||
         op->code == CT_OP_FENCE || op->code == CT_OP_FAIL;
}

// Null if it is not known. Of an op that reads and writes in two places, the second.
static ct_value *address_of(const ct_op *op) {
  switch (op->code) {
    case CT_OP_LOAD:
    case CT_OP_LOAD_WIDE:
    case CT_OP_LDMATRIX:
    case CT_OP_STORE_WIDE:
    case CT_OP_ASYNC_COPY: return ct_operand(op, 0);
    case CT_OP_ATOMIC: return ct_operand(op, 1);
    default: return ct_written_address(op);
  }
}

static bool is_copy(const ct_op *op) {
  return op->code == CT_OP_ASYNC_COPY || ct_ops[op->code].form == CT_FORM_COPY;
}

static bool may_write_for(const ct_op *write, const ct_op *other) {
  if (!(ct_own_effects(write) & CT_WRITES)) return false;
  ct_value *written = address_of(write), *touched = address_of(other);
  return !written || !touched || may_overlap(written, touched) ||
         (is_copy(other) && may_overlap(written, ct_operand(other, 1)));
}

bool ct_ops_conflict(const ct_op *a, const ct_op *b) {
  if (touches_nothing(a) || touches_nothing(b)) return false;
  if (a->group && b->group && a->group != b->group) return false;
  return may_write_for(a, b) || may_write_for(b, a);
}
