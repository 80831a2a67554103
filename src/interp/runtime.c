// runtime.c: the functions of runtime/ that derivatives call, on the interpreter's checked memory.
#include <string.h>

#include "interp/machine.h"

struct ct_redo_note {
  ct_datum log, address, copy, bytes;
};

// Whichever of the two tapes of split mode is not in use.
struct ct_idle_tape {
  ct_object_vec tape, deferred;
  size_t open_marks;
  ct_datum frame;
};

typedef ct_external_call call;

static ct_status run_as(const call *c, ct_opcode code, const ct_datum *x, ct_datum *result) {
  return ct_run_memory(c->m, &(ct_op){.code = code, .loc = c->op->loc}, x, result);
}

static ct_status nothing(const call *c) { return (void)c, CT_OK; }

static ct_status redo_note(const call *c) {
  struct ct_redo_note note = {.log = c->x[0], .address = c->x[1], .bytes = c->x[2]};
  CT_TRY(run_as(c, CT_OP_TAPE_ALLOC, &note.bytes, &note.copy));
  CT_PUSH(c->m->arena, &c->m->redo_notes, note);
  return run_as(c, CT_OP_MEMCPY, (ct_datum[]){note.copy, note.address, note.bytes}, NULL);
}

static ct_status redo(const call *c) {
  for (size_t *count = &c->m->redo_notes.len; *count; --*count) {
    const struct ct_redo_note *note = &c->m->redo_notes.items[*count - 1];
    if (note->log.bits != c->x[0].bits) break;
    CT_TRY(run_as(c, CT_OP_MEMCPY, (ct_datum[]){note->address, note->copy, note->bytes}, NULL));
  }
  return CT_OK;
}

static bool is_count(uint32_t half) { return half + (1U << 23) < (1U << 24); }

static ct_status untyped_seed(const call *c) {
  ct_datum word = c->x[0];
  if (is_count((uint32_t)word.bits) && is_count((uint32_t)(word.bits >> 32))) word.bits = 0;
  *c->result = word;
  return CT_OK;
}

static struct ct_idle_tape *find_tape(const call *c, ct_datum handle) {
  struct ct_idle_tape *idle = ct_map_get(&c->m->idle_tapes, (uintptr_t)handle.bits);
  if (!idle)
    ct_report(c->m->module->diag, true, c->op->loc,
              "the reverse sweep needs a tape that a forward sweep gave, and uses it up");
  return idle;
}

static ct_status exchange(const call *c, ct_datum handle) {
  ct_machine *m = c->m;
  struct ct_idle_tape *idle = find_tape(c, handle);
  if (!idle) return CT_FAILED;
  struct ct_idle_tape other = *idle;
  *idle = (struct ct_idle_tape){m->tape, m->deferred, m->open_marks, other.frame};
  m->tape = other.tape;
  m->deferred = other.deferred;
  m->open_marks = other.open_marks;
  if (c->op->results.len) *c->result = handle;
  return CT_OK;
}

// A tape's handle is the mark at its bottom.
static ct_status tape_begin(const call *c) {
  ct_machine *m = c->m;
  struct ct_idle_tape *outer = CT_NEW(m->arena, struct ct_idle_tape);
  *outer = (struct ct_idle_tape){m->tape, m->deferred, m->open_marks, {0}};
  m->tape = m->deferred = (ct_object_vec){0};
  m->open_marks = 0;
  CT_TRY(run_as(c, CT_OP_TAPE_MARK, NULL, c->result));
  ct_map_put(m->arena, &m->idle_tapes, (uintptr_t)c->result->bits, outer);
  return CT_OK;
}

static ct_status tape_detach(const call *c) {
  struct ct_idle_tape *idle = find_tape(c, c->x[0]);
  if (idle) idle->frame = c->x[1];
  return exchange(c, c->x[0]);
}

static ct_status tape_attach(const call *c) { return exchange(c, c->x[0]); }

static ct_status tape_frame(const call *c) {
  const struct ct_idle_tape *idle = find_tape(c, c->x[0]);
  if (idle) *c->result = idle->frame;
  return idle ? CT_OK : CT_FAILED;
}

static ct_status tape_dispose(const call *c) {
  CT_TRY(run_as(c, CT_OP_TAPE_RELEASE, c->x, NULL));
  CT_TRY(exchange(c, c->x[0]));
  ct_map_put(c->m->arena, &c->m->idle_tapes, (uintptr_t)c->x[0].bits, NULL);
  return CT_OK;
}

// Only choices of speed depend on it.
static ct_status tape_used(const call *c) {
  *c->result = (ct_datum){0};
  return CT_OK;
}

static const struct {
  const char *name;
  size_t operands, results;
  ct_status (*run)(const call *);
} functions[] = {
    {"cotan_tape_prefetch", 1, 0, nothing},
    {"cotan_redo_note", 3, 0, redo_note},
    {"cotan_redo", 1, 0, redo},
    {"cotan_untyped_seed", 1, 1, untyped_seed},
    {"cotan_tape_begin", 0, 1, tape_begin},
    {"cotan_tape_detach", 2, 1, tape_detach},
    {"cotan_tape_attach", 1, 1, tape_attach},
    {"cotan_tape_frame", 1, 1, tape_frame},
    {"cotan_tape_dispose", 1, 0, tape_dispose},
    {"cotan_tape_used", 0, 1, tape_used},
    {"cotan_table_create", 1, 1, ct_table_create},
    {"cotan_table_read", 5, 0, ct_table_read},
    {"cotan_table_write", 5, 0, ct_table_write},
    {"cotan_table_take", 5, 0, ct_table_take},
    {"cotan_table_add", 5, 0, ct_table_add},
    {"cotan_table_copy", 7, 0, ct_table_copy},
    {"cotan_table_copy_back", 7, 0, ct_table_copy_back},
};

ct_status ct_run_external(ct_machine *m, const ct_op *op, const ct_datum *x, ct_datum *result) {
  if (ct_is_allocator(op->symbol)) return ct_run_memory(m, op, x, result);
  for (size_t i = 0; i < CT_COUNT(functions); i++)
    if (!strcmp(functions[i].name, op->symbol->name) && functions[i].operands == op->operands.len &&
        functions[i].results == op->results.len)
      return functions[i].run(&(call){m, op, x, result});
  return ct_trap(m, op, "the interpreter cannot call '%s', which has no body", op->symbol->display);
}
