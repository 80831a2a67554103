// device_ops.c: the ops of a kernel that each thread runs by itself.
// An asynchronous copy moves its bytes at once; hazards.c keeps everyone off them until its wait.
#include "interp/launch.h"

ct_status ct_expect_nvidia(const ct_launch_state *l, const ct_op *op) {
  const char *chip = l->m->module->options.gpu.chip;
  if (!ct_is_amd(chip)) return CT_OK;
  return ct_trap(l->m, op, "%s is for NVIDIA's GPUs, not for %s", ct_ops[op->code].text, chip);
}

ct_status ct_expect_aligned(const ct_launch_state *l, const ct_op *op, ct_datum pointer,
                            unsigned bytes) {
  if (pointer.poison || pointer.bits % bytes == 0) return CT_OK;
  return ct_trap(l->m, op, "%s uses an address that is not aligned to %u bytes",
                 ct_ops[op->code].text, bytes);
}

static ct_datum moved(ct_datum pointer, size_t bytes) {
  return (ct_datum){pointer.bits + bytes, pointer.poison};
}

static unsigned index_of(const ct_launch_state *l, const ct_op *op) {
  unsigned number = l->thread->number;
  switch (op->code) {
    case CT_OP_BLOCK_ID: return l->block_id[op->imm];
    case CT_OP_BLOCK_DIM: return l->block[op->imm];
    case CT_OP_GRID_DIM: return l->grid[op->imm];
    case CT_OP_WARP_SIZE: return l->warp_size;
    default:
      for (int axis = 0; axis < op->imm; axis++) number /= l->block[axis];
      return number % l->block[op->imm];
  }
}

static ct_datum buffer_of(const ct_launch_state *l, const ct_op *op) {
  size_t i = 0;
  while (l->buffers.items[i].op != op) i++;
  return (ct_datum){l->buffers.items[i].address, 0};
}

static ct_status load_wide(ct_launch_state *l, const ct_op *op, const ct_datum *x,
                           ct_datum *results) {
  const ct_type *type = ct_result(op)->type;
  if (x[1].poison) return ct_trap(l->m, op, "%s has a mask that is poison", ct_ops[op->code].text);
  if (x[1].bits) CT_TRY(ct_expect_aligned(l, op, x[0], type->size * (unsigned)op->results.len));
  CT_EACH(i, op->results) {
    results[i] = (ct_datum){0};
    if (x[1].bits) CT_TRY(ct_read_memory(l->m, op, type, moved(x[0], i * type->size), &results[i]));
  }
  return CT_OK;
}

static ct_status store_wide(ct_launch_state *l, const ct_op *op, const ct_datum *x) {
  const ct_type *type = ct_operand(op, 1)->type;
  size_t count = op->operands.len - 1;
  CT_TRY(ct_expect_aligned(l, op, x[0], type->size * (unsigned)count));
  for (size_t i = 0; i < count; i++)
    CT_TRY(ct_write_memory(l->m, op, type, x[1 + i], moved(x[0], i * type->size)));
  return CT_OK;
}

static ct_status update(ct_launch_state *l, const ct_op *op, const ct_datum *x, ct_datum *result) {
  const ct_type *type = ct_result(op)->type;
  CT_TRY(ct_expect_aligned(l, op, x[1], type->size));
  CT_TRY(ct_read_memory(l->m, op, type, x[1], result));
  ct_datum value = *result;
  CT_TRY(ct_run_combiner(l->m, op, (ct_combiner)op->imm, x[0], &value));
  return ct_write_memory(l->m, op, type, value, x[1]);
}

static ct_status start_copy(ct_launch_state *l, const ct_op *op, const ct_datum *x) {
  unsigned size = (unsigned)op->imm, read_bytes = (unsigned)x[2].bits;
  CT_TRY(ct_expect_nvidia(l, op));
  if (x[2].poison || read_bytes > size)
    return ct_trap(l->m, op, "a copy of %u bytes cannot read %s", size,
                   ct_datum_text(l->m->arena, &ct_i32, x[2]));
  CT_TRY(ct_expect_aligned(l, op, x[0], size));
  if (read_bytes) CT_TRY(ct_expect_aligned(l, op, x[1], size));
  for (unsigned i = 0; i < size; i++) {
    ct_datum byte = {0};
    if (i < read_bytes) CT_TRY(ct_read_memory(l->m, op, &ct_i8, moved(x[1], i), &byte));
    CT_TRY(ct_write_memory(l->m, op, &ct_i8, byte, moved(x[0], i)));
  }
  ct_flight flight = {op, (uint64_t)x[0].bits, (uint64_t)x[1].bits, read_bytes, l->thread->commits};
  if (!ct_is_shared(l, flight.to) || (read_bytes && ct_is_shared(l, flight.from)))
    return ct_trap(l->m, op, "an asynchronous copy must go from global to shared memory");
  ct_begin_flight(l, &flight);
  CT_PUSH(l->shared.arena, &l->thread->flights, flight);
  return CT_OK;
}

static void wait_for_copies(ct_launch_state *l, int64_t count) {
  ct_thread *t = l->thread;
  size_t kept = 0, allowed = count == CT_OPEN_COUNT ? 0 : (size_t)count;
  CT_EACH(i, t->flights) {
    if (t->flights.items[i].group + allowed < t->commits) ct_end_flight(l, &t->flights.items[i]);
    else t->flights.items[kept++] = t->flights.items[i];
  }
  t->flights.len = kept;
}

bool ct_is_device_op(const ct_op *op) {
  switch (op->code) {
    case CT_OP_THREAD_ID:
    case CT_OP_BLOCK_ID:
    case CT_OP_BLOCK_DIM:
    case CT_OP_GRID_DIM:
    case CT_OP_WARP_SIZE:
    case CT_OP_SHARED:
    case CT_OP_LOAD_WIDE:
    case CT_OP_STORE_WIDE:
    case CT_OP_ATOMIC:
    case CT_OP_ASYNC_COPY:
    case CT_OP_COMMIT:
    case CT_OP_WAIT: return true;
    default: return false;
  }
}

ct_status ct_run_device_op(ct_launch_state *l, const ct_op *op) {
  ct_frame *f = ct_frame_of(l->thread);
  ct_datum *results = op->results.len ? ct_slot(f, ct_result(op)) : f->passed;
  switch (op->code) {
    case CT_OP_SHARED: *results = buffer_of(l, op); return CT_OK;
    case CT_OP_LOAD_WIDE: return load_wide(l, op, f->passed, results);
    case CT_OP_STORE_WIDE: return store_wide(l, op, f->passed);
    case CT_OP_ATOMIC: return update(l, op, f->passed, results);
    case CT_OP_ASYNC_COPY: return start_copy(l, op, f->passed);
    case CT_OP_COMMIT: l->thread->commits++; return ct_expect_nvidia(l, op);
    case CT_OP_WAIT: wait_for_copies(l, op->imm); return ct_expect_nvidia(l, op);
    default: *results = (ct_datum){index_of(l, op), 0}; return CT_OK;
  }
}
