// pipe_coverage.c: a proof that a loop writes all that it reads of a shared buffer.
// Addresses in shared memory are mostly functions of the thread's number and of the indices of
// small loops. So they are simply computed for every thread, with the interpreter's arithmetic.
#include <string.h>

#include "gpu/pipe_plan.h"
#include "interp/machine.h"

enum { MOST_WORK = 1 << 21 };

typedef struct {
  const ct_plan *p;
  const ct_buffer_plan *buffer;
  unsigned thread[3];
  ct_map indices;  // of the loops at hand, to their data
  size_t work;
  bool *is_written, checks_reads;
} prover;

static bool evaluate(prover *v, const ct_value *value, ct_datum *out);

static bool compute(prover *v, const ct_op *op, ct_datum *out) {
  ct_form form = ct_ops[op->code].form;
  ct_datum x[3] = {0};
  if (form < CT_FORM_INT_BINARY || form > CT_FORM_OFFSET || ct_result(op)->type->kind == CT_FLOAT ||
      ct_result(op)->type->bits > 64 || ct_operand(op, 0)->type->bits > 64)
    return false;
  CT_EACH(i, op->operands) {
    if (!evaluate(v, ct_operand(op, i), &x[i])) return false;
  }
  if (ct_own_effects(op) && ct_signed_of(ct_result(op)->type, x[1]) <= 0) return false;
  return ct_run_arithmetic(&(ct_machine){.module = ct_module_of(op)}, op, x, out) == CT_OK &&
         !out->poison;
}

// The buffer is at address zero.
static bool evaluate(prover *v, const ct_value *value, ct_datum *out) {
  const ct_op *op = value->op;
  const ct_datum *index = op ? NULL : ct_map_get(&v->indices, (uintptr_t)value);
  *out = index ? *index : (ct_datum){0};
  if (!op || ++v->work > MOST_WORK) return index != NULL;
  switch (op->code) {
    case CT_OP_SHARED: return true;
    case CT_OP_CONSTANT: out->bits = op->bits; return true;
    case CT_OP_THREAD_ID: out->bits = v->thread[op->imm]; return true;
    case CT_OP_BLOCK_DIM: out->bits = op->block->func->gpu.block[op->imm]; return true;
    default: return compute(v, op, out);
  }
}

// A write that cannot be followed is left out, and a read makes the proof fail.
static bool visit_access(prover *v, const ct_access *access) {
  ct_datum at;
  if (access->buffer != v->buffer || access->writes == v->checks_reads) return true;
  if (!access->size || !evaluate(v, *access->place, &at) ||
      at.bits + (ct_bits)access->size > (ct_bits)v->buffer->op->imm)
    return access->writes;
  bool *bytes = v->is_written + (size_t)at.bits;
  if (access->writes) memset(bytes, true, (size_t)access->size);
  return !memchr(bytes, false, (size_t)access->size);
}

static bool visit_block(prover *v, const ct_step *step, const ct_block *block);

static bool visit_loop(prover *v, const ct_step *step, const ct_op *loop) {
  const ct_value *index = loop->regions[0]->args.items[0];
  ct_datum bounds[3], at = {0};
  for (size_t i = 0; i < 3; i++)
    if (!evaluate(v, ct_operand(loop, i), &bounds[i]))
      return !v->checks_reads || visit_block(v, step, loop->regions[0]);
  bool holds = true;
  ct_map_put(v->p->arena, &v->indices, (uintptr_t)index, &at);
  for (__int128 i = ct_signed_of(index->type, bounds[0]);
       holds && i < ct_signed_of(index->type, bounds[1]); i += (__int128)bounds[2].bits) {
    at.bits = (ct_bits)i & ct_mask(index->type->bits);
    holds = ++v->work < MOST_WORK && visit_block(v, step, loop->regions[0]);
  }
  ct_map_put(v->p->arena, &v->indices, (uintptr_t)index, NULL);
  return holds;
}

static bool visit_op(prover *v, const ct_step *step, const ct_op *op) {
  ct_datum condition;
  if (op->code == CT_OP_FOR) return visit_loop(v, step, op);
  if (op->code == CT_OP_IF && evaluate(v, ct_operand(op, 0), &condition))
    return visit_block(v, step, op->regions[!condition.bits]);
  CT_EACH_BLOCK(inner, op) {
    if (v->checks_reads && !visit_block(v, step, inner)) return false;
  }
  CT_EACH(i, step->accesses) {
    if (step->accesses.items[i].op == op && !visit_access(v, &step->accesses.items[i]))
      return false;
  }
  return true;
}

static bool visit_block(prover *v, const ct_step *step, const ct_block *block) {
  CT_EACH_OP(op, block) {
    if (!visit_op(v, step, op)) return false;
  }
  return true;
}

static bool visit_threads(prover *v) {
  const unsigned *block = v->p->loop->block->func->gpu.block;
  for (unsigned t = 0; t < block[0] * block[1] * block[2]; t++) {
    v->thread[0] = t % block[0];
    v->thread[1] = t / block[0] % block[1];
    v->thread[2] = t / block[0] / block[1];
    CT_EACH(i, v->p->steps) {
      const ct_step *step = &v->p->steps.items[i];
      if (step->accesses.len && !visit_op(v, step, step->op)) return false;
    }
  }
  return block[0] != 0;
}

bool ct_overwrites_what_it_reads(const ct_plan *p, const ct_buffer_plan *buffer) {
  size_t bytes = (size_t)buffer->op->imm;
  prover v = {.p = p, .buffer = buffer, .is_written = CT_NEW_ARRAY(p->arena, bool, bytes + 1)};
  if (!visit_threads(&v)) return false;
  v.checks_reads = true;
  return !memchr(v.is_written, false, bytes) || visit_threads(&v);
}
