// pipe_buffers.c: multi-buffering, which gives neighbouring iterations their own slots of a buffer.
// That is right only if no iteration reads what an earlier one, or the code before the loop, has
// written. It holds if every iteration writes the same bytes before it reads any, and those are the
// only bytes with a value, or all that it reads. Code after the loop finds the last iteration's
// data where it always was, because the slots are counted so that this one gets the first.
#include "gpu/pipe_plan.h"

enum { SLOT_ALIGNMENT = 16, MOST_COMPARED_DEPTH = 12 };

static bool is_address_of_access(const ct_plan *p, ct_op *op, size_t operand) {
  if (op->code == CT_OP_OFFSET) return true;
  ct_access_vec accesses = {0};
  if (!op->regions[0]) ct_add_accesses(p, op, &accesses);
  CT_EACH(i, accesses) {
    if (accesses.items[i].place == &op->operands.items[operand]) return true;
  }
  return false;
}

void ct_find_buffers(ct_plan *p) {
  const ct_block *body = p->loop->block->func->body;
  CT_EACH_OP(op, body) {
    if (op->code == CT_OP_SHARED) CT_PUSH(p->arena, &p->buffers, (ct_buffer_plan){op, .slots = 1});
  }
  CT_EACH_NESTED(op, body) {
    CT_EACH(i, op->operands) {
      const ct_op *buffer = ct_shared_buffer(ct_operand(op, i));
      if (!buffer || is_address_of_access(p, op, i)) continue;
      CT_EACH(k, p->buffers) p->buffers.items[k].escapes |= p->buffers.items[k].op == buffer;
    }
  }
}

typedef struct {
  const ct_plan *p;
  const ct_op *loop;
  ct_map proven;
} invariance;

// The same in every iteration of the loop, given the indices of the loops inside the pipelined one.
static bool is_invariant(invariance *in, const ct_value *v) {
  if (!ct_is_inside(in->loop, v) || ct_map_get(&in->proven, (uintptr_t)v)) return true;
  const ct_op *op = v->op ? v->op : v->owner->parent;
  bool is_inner_index = !v->op && !v->index && op->code == CT_OP_FOR && op != in->p->loop &&
                        ct_is_inside(in->p->loop, v);
  if (!is_inner_index && (op->regions[0] || (ct_own_effects(op) & ~(unsigned)CT_TRAPS)))
    return false;
  for (size_t i = 0; i < (is_inner_index ? 3 : op->operands.len); i++)
    if (!is_invariant(in, ct_operand(op, i))) return false;
  ct_map_put(in->p->arena, &in->proven, (uintptr_t)v, in);
  return true;
}

static bool are_equal(const ct_value *a, const ct_value *b, int depth) {
  if (a == b) return true;
  const ct_op *x = a->op, *y = b->op;
  if (!depth || !x || !y || x->regions[0] || ct_own_effects(x) || x->code != y->code ||
      a->type != b->type || x->imm != y->imm || x->bits != y->bits || x->symbol != y->symbol ||
      x->operands.len != y->operands.len)
    return false;
  CT_EACH(i, x->operands) {
    if (!are_equal(ct_operand(x, i), ct_operand(y, i), depth - 1)) return false;
  }
  return true;
}

// Whether the other arm of the branch round `write` writes the same bytes.
static bool has_twin(const ct_step *step, const ct_access *write) {
  const ct_block *arm = write->op->block;
  CT_EACH(i, step->accesses) {
    const ct_access *other = &step->accesses.items[i];
    if (other->buffer == write->buffer && other->writes && other->size == write->size &&
        other->op->block != arm && other->op->block->parent == arm->parent &&
        are_equal(*other->place, *write->place, MOST_COMPARED_DEPTH))
      return true;
  }
  return false;
}

static bool is_steady(invariance *in, const ct_step *step, const ct_access *write) {
  if (!write->size || !is_invariant(in, *write->place)) return false;
  for (const ct_op *op = write->op->block->parent; op != in->p->loop; op = op->block->parent) {
    const ct_value *decider =
        op->code == CT_OP_FOR ? op->regions[0]->args.items[0] : ct_operand(op, 0);
    if (op->code == CT_OP_IF && op == write->op->block->parent && has_twin(step, write)) continue;
    if (op->code == CT_OP_WHILE || !is_invariant(in, decider)) return false;
  }
  return true;
}

static const ct_op *outermost_loop(const ct_op *loop) {
  for (const ct_op *op = loop; op; op = op->block->parent)
    if (ct_is_loop(op)) loop = op;
  return loop;
}

// Gives whether an earlier run of the loop may have written other bytes.
static bool judge_inside(ct_plan *p, ct_buffer_plan *buffer) {
  invariance inner = {.p = p, .loop = p->loop}, outer = {.p = p, .loop = outermost_loop(p->loop)};
  const ct_step *first_reader = NULL, *last_writer = NULL;
  bool wanders = false;
  for (const ct_step *step = p->steps.items; step < p->steps.items + p->steps.len; step++) {
    CT_EACH(i, step->accesses) {
      const ct_access *access = &step->accesses.items[i];
      if (access->buffer != buffer) continue;
      if (!access->writes && !first_reader) first_reader = step;
      if (!access->writes) continue;
      last_writer = step;
      if (!is_steady(&inner, step, access))
        buffer->obstacle = "its iterations write different parts of a shared buffer";
      wanders |= !is_steady(&outer, step, access);
    }
  }
  buffer->is_written = last_writer != NULL;
  if (first_reader && last_writer && first_reader <= last_writer)
    buffer->obstacle = "it reads a shared buffer before it has finished writing it";
  return wanders;
}

// Gives whether the buffer may be written before the loop.
static bool judge_outside(ct_plan *p, ct_buffer_plan *buffer) {
  const ct_op *nest = outermost_loop(p->loop);
  bool is_past = false, is_written = false;
  CT_EACH_NESTED(op, p->loop->block->func->body) {
    ct_access_vec accesses = {0};
    is_past |= op == p->loop;
    if (op->regions[0] || ct_encloses(p->loop->regions[0], op->block)) continue;
    ct_add_accesses(p, op, &accesses);
    bool is_in_nest = ct_encloses(nest->regions[0], op->block);
    CT_EACH(i, accesses) {
      if (accesses.items[i].buffer != buffer) continue;
      if (accesses.items[i].writes) is_written |= !is_past || is_in_nest;
      else buffer->is_read_later |= is_past || is_in_nest;
    }
  }
  return is_written;
}

void ct_judge_buffers(ct_plan *p) {
  CT_EACH(i, p->buffers) {
    ct_buffer_plan *buffer = &p->buffers.items[i];
    bool wanders = judge_inside(p, buffer), has_history = judge_outside(p, buffer);
    if (buffer->escapes) buffer->obstacle = "the address of a shared buffer is passed on";
    if (buffer->obstacle || !buffer->is_written) continue;
    if ((wanders || has_history) && !ct_overwrites_what_it_reads(p, buffer))
      buffer->obstacle = "it may read what was in a shared buffer before it started";
  }
}

// The whole buffer is one slot until a loop multiplies it; `bits` then keeps the size of a slot.
static int64_t slot_bytes(const ct_op *buffer) {
  int64_t align = buffer->align > SLOT_ALIGNMENT ? buffer->align : SLOT_ALIGNMENT;
  return buffer->bits ? (int64_t)buffer->bits : (buffer->imm + align - 1) / align * align;
}

static int64_t multiplied_bytes(const ct_buffer_plan *buffer) {
  int64_t bytes = buffer->slots > 1 ? buffer->slots * slot_bytes(buffer->op) : 0;
  return bytes > buffer->op->imm ? bytes : buffer->op->imm;
}

static unsigned slots_for(const ct_plan *p, const ct_buffer_plan *buffer, bool spares) {
  unsigned first = p->last_stage, last = 0;
  CT_EACH(i, p->round) {
    const ct_step *step = p->round.items[i];
    CT_EACH(k, step->accesses) {
      if (step->accesses.items[k].buffer != buffer) continue;
      if (step->stage < first) first = step->stage;
      if (step->stage > last) last = step->stage;
    }
  }
  if (first < last) return p->last_stage - first + 1;
  return spares && buffer->is_filled && first == p->last_stage ? 2 : 1;
}

int64_t ct_count_slots(ct_plan *p, bool spares) {
  int64_t bytes = ct_shared_bytes(p->loop->block->func);
  CT_EACH(i, p->buffers) {
    ct_buffer_plan *buffer = &p->buffers.items[i];
    buffer->slots = buffer->obstacle || !buffer->is_written ? 1 : slots_for(p, buffer, spares);
    bytes += multiplied_bytes(buffer) - buffer->op->imm;
  }
  return bytes;
}

// Past the end, such an access goes to a valid place, in a slot that no real iteration has.
static bool uses_spare_slot(const ct_plan *p, const ct_step *step) {
  const ct_access *access = step->accesses.items;
  unsigned distance;
  return step->accesses.len == 1U + (step->op->code == CT_OP_ASYNC_COPY) &&
         access->op == step->op && access->size && access->buffer && access->buffer->slots > 1 &&
         !ct_source(p, *access->place, &distance) &&
         is_invariant(&(invariance){.p = p, .loop = p->loop}, *access->place);
}

// A read may run if the writes before it do, so that its slot has a value. A mask may be poison.
void ct_find_speculation(ct_plan *p) {
  bool *has_gaps = CT_NEW_ARRAY(p->arena, bool, p->buffers.len);
  CT_EACH(i, p->steps) {
    ct_step *step = &p->steps.items[i];
    const ct_access *first = step->accesses.items;
    step->is_speculated = uses_spare_slot(p, step) && step->op->code != CT_OP_LOAD_WIDE &&
                          (first->writes || !has_gaps[first->buffer - p->buffers.items]);
    CT_EACH(k, step->accesses) {
      if (first[k].buffer && first[k].writes && !step->is_speculated)
        has_gaps[first[k].buffer - p->buffers.items] = true;
    }
  }
}

static ct_value *first_slot(ct_builder *b, const ct_buffer_plan *buffer, ct_value *count) {
  if (!buffer->is_read_later) return ct_zero(b, &ct_i32);
  ct_value *last = ct_binary_imm(b, CT_OP_SUBI, count, 1);
  ct_value *ahead =
      ct_resize(b, ct_binary_imm(b, CT_OP_REMUI, last, buffer->slots), &ct_i32, false);
  ct_value *slot = ct_binary(b, CT_OP_SUBI, ct_consti(b, &ct_i32, buffer->slots), ahead);
  return ct_binary_imm(b, CT_OP_REMUI, slot, buffer->slots);
}

// One more carried value, which wraps round.
static ct_value *count_slots(ct_op *loop, const ct_buffer_plan *buffer, ct_value *count) {
  ct_builder before = ct_builder_before(loop), top = ct_builder_before(loop->regions[0]->first);
  ct_value *slot = ct_carry(loop, first_slot(&before, buffer, count));
  ct_value *next = ct_binary_imm(&top, CT_OP_ADDI, slot, 1);
  ct_value *wraps = ct_compare(&top, CT_EQ, next, ct_consti(&top, &ct_i32, buffer->slots));
  ct_add_operand(loop->regions[0]->last, ct_select(&top, wraps, ct_zero(&top, &ct_i32), next));
  return ct_cast(&top, CT_OP_EXTUI, slot, &ct_i64);
}

// Constant offsets stay outermost, where an instruction can take them.
static ct_value *in_slot(ct_builder *b, ct_value *pointer, ct_value *slot, int64_t bytes) {
  int64_t index;
  if (!ct_is(pointer, CT_OP_OFFSET) || !ct_int_value(ct_operand(pointer->op, 1), &index))
    return ct_compute(b, CT_OP_OFFSET, &ct_ptr, bytes, 0, CT_VALUES(pointer, slot));
  ct_value *base = in_slot(b, ct_operand(pointer->op, 0), slot, bytes);
  return ct_compute(b, CT_OP_OFFSET, &ct_ptr, pointer->op->imm, 0,
                    CT_VALUES(base, ct_index(b, index)));
}

static void move_accesses(const ct_plan *p, const ct_buffer_plan *buffer, ct_value *slot) {
  CT_EACH(i, p->steps) {
    CT_EACH(k, p->steps.items[i].accesses) {
      const ct_access *access = &p->steps.items[i].accesses.items[k];
      if (access->buffer != buffer) continue;
      ct_builder b = ct_builder_before(access->op);
      *access->place = in_slot(&b, *access->place, slot, slot_bytes(buffer->op));
    }
  }
}

void ct_multiply_buffers(ct_plan *p, ct_value *count) {
  ct_value *counters[CT_MAX_STAGES + 1][2] = {0};
  CT_EACH(i, p->buffers) {
    const ct_buffer_plan *buffer = &p->buffers.items[i];
    if (buffer->slots == 1) continue;
    ct_value **slot = &counters[buffer->slots][buffer->is_read_later];
    if (!*slot) *slot = count_slots(p->loop, buffer, count);
    move_accesses(p, buffer, *slot);
    buffer->op->bits = (ct_bits)slot_bytes(buffer->op);
    buffer->op->imm = multiplied_bytes(buffer);
  }
}
