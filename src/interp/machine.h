// machine.h: the interpreter's state, shared by control (interp.c), arithmetic and memory.
#ifndef CT_INTERP_MACHINE_H
#define CT_INTERP_MACHINE_H

#include "interp/interp.h"

enum { CT_RANGE_BITS = 40 };  // the bits of an address above these name its object

typedef struct ct_object ct_object;
typedef CT_VEC(ct_object *) ct_object_vec;

typedef struct {
  ct_module *module;
  ct_arena *arena;
  void *libm[CT_OP_COUNT][3];  // for float, double and long double, found on first use

  ct_object_vec objects;  // all that ever were, so that no address is used twice
  ct_object_vec stack, tape, deferred;
  ct_map globals;
  size_t open_marks;  // on the tape, and not released yet
  uint64_t live_bytes, tensor_elements;
  CT_VEC(struct ct_redo_note) redo_notes;
  ct_map idle_tapes, tables;  // by address

  unsigned *slots;  // by value id: where the value is in the frame of its function
  ct_map frame_sizes;
  unsigned depth;
  uint64_t steps, max_steps;
  struct ct_launch_state *launch;  // while a kernel runs
} ct_machine;

#define ct_trap(m, op, ...) ct_error((m)->module->diag, (op)->loc, __VA_ARGS__)

static inline ct_datum ct_poisoned(const ct_type *type) {
  return (ct_datum){0, (unsigned)ct_mask(type->size < 16 ? type->size : 16)};
}

// A call that is under way. `values` is from malloc, and `passed` has the operands of one op.
typedef struct {
  ct_machine *m;
  ct_datum *values, *passed;
} ct_frame;

static inline ct_datum *ct_slot(const ct_frame *f, const ct_value *value) {
  return &f->values[f->m->slots[value->id]];
}
ct_status ct_open_frame(ct_machine *m, const ct_func *func, const ct_datum *args, ct_frame *f);
void ct_assign(ct_frame *f, const ct_value_vec *values, size_t skip, const ct_datum *data);
ct_status ct_pass_operands(ct_frame *f, const ct_op *op);
// These four take the operands that were passed.
ct_status ct_run_op(ct_frame *f, const ct_op *op);
ct_status ct_decide(ct_frame *f, const ct_op *op, bool *outcome);
ct_status ct_check_bounds(const ct_frame *f, const ct_op *loop);
ct_status ct_follow_branch(ct_frame *f, const ct_op *branch, const ct_block **target);

// Runs a kernel. Meanwhile, each access to memory must be noted, which fails on a hazard.
ct_status ct_run_launch(ct_machine *m, const ct_op *op, const ct_datum *x);
ct_status ct_note_access(ct_machine *m, const ct_op *op, uint64_t address, uint64_t size,
                         bool writes);

// An op of a form from INT_BINARY to OFFSET.
ct_status ct_run_arithmetic(ct_machine *m, const ct_op *op, const ct_datum *x, ct_datum *result);
ct_status ct_run_combiner(ct_machine *m, const ct_op *op, ct_combiner combiner, ct_datum value,
                          ct_datum *place);  // on the type of the first operand of `op`
ct_datum ct_add_reals(const ct_type *type, ct_datum x, ct_datum y);

// An op that takes, gives back, names, reads or writes memory.
ct_status ct_run_memory(ct_machine *m, const ct_op *op, const ct_datum *x, ct_datum *result);
bool ct_is_allocator(const ct_symbol *symbol);  // or deallocator; a call to one is such an op too
ct_status ct_read_memory(ct_machine *m, const ct_op *op, const ct_type *type, ct_datum pointer,
                         ct_datum *result);
ct_status ct_write_memory(ct_machine *m, const ct_op *op, const ct_type *type, ct_datum value,
                          ct_datum pointer);
// A new object, with `bytes` in it unless that is null; and a copy of the one at `pointer`.
ct_status ct_lend(ct_machine *m, const ct_op *op, const void *bytes, size_t size,
                  ct_datum *pointer);
ct_status ct_take_back(ct_machine *m, const ct_op *op, ct_datum pointer, ct_buffer *buffer);
void ct_pop_stack(ct_machine *m, size_t height);
void ct_free_memory(ct_machine *m);

// The ops on tensors. A kernel copies its first operand, and then puts each element in the copy.
ct_status ct_run_tensor_op(ct_machine *m, const ct_op *op, const ct_datum *x, ct_datum *result);
ct_status ct_copy_tensor(ct_machine *m, const ct_op *op, ct_datum from, ct_datum *result);
ct_status ct_put_element(ct_machine *m, const ct_op *kernel, ct_datum tensor, const ct_datum *x);

// A call to a function without a body.
ct_status ct_run_external(ct_machine *m, const ct_op *op, const ct_datum *x, ct_datum *result);

typedef struct {
  ct_machine *m;
  const ct_op *op;
  const ct_datum *x;
  ct_datum *result;
} ct_external_call;

// Each stands for the function of runtime/table.c that has its name.
ct_status ct_table_create(const ct_external_call *c);
ct_status ct_table_read(const ct_external_call *c);
ct_status ct_table_write(const ct_external_call *c);
ct_status ct_table_take(const ct_external_call *c);
ct_status ct_table_add(const ct_external_call *c);
ct_status ct_table_copy(const ct_external_call *c);
ct_status ct_table_copy_back(const ct_external_call *c);

#endif
