// pause.c: let the body of "grad" stop between its sweeps, and a second body go on from there.
// runtime/code.h has the contract. The cut is made late, so the two calls run the very code
// that the one call runs, and reuse memory as it does.
#include <string.h>

#include "opt/opt.h"
#include "package/package.h"

#define MARKER "cotan.pause"

void ct_mark_pause(ct_builder *b, int64_t symbol_count) {
  ct_call(b, ct_add_symbol(b->block->func->module, MARKER), 0, NULL)->imm = symbol_count;
}

const char *ct_resumer_name(const ct_func *body) {
  return ct_format(body->module->arena, "%s.resumed", body->name);
}

static ct_value *frame_place(ct_builder *b, const ct_op *marker) {
  ct_value *symbols = ct_load(b, &ct_ptr, b->block->args.items[0], 0);
  return ct_field(b, symbols, marker->imm * ct_i64.size);
}

static void add_resumer(const ct_op *marker, ct_func *rest) {
  const ct_func *body = marker->block->func;
  ct_func *func = ct_clone_declaration(body, ct_resumer_name(body));
  ct_builder b = {.block = ct_add_body(func), .loc = marker->loc};
  func->is_public = true;
  ct_call(&b, rest, CT_VALUES(ct_load(&b, &ct_ptr, frame_place(&b, marker), 0)));
  ct_build(&b, CT_OP_RETURN, 0, NULL);
}

static void cut_at(ct_op *marker) {
  for (ct_op *op = marker->prev; op; op = op->prev)
    if (op->code == CT_OP_ALLOCA) op->code = CT_OP_TAPE_ALLOC;
  ct_op *call = ct_split_after(marker);
  add_resumer(marker, call->symbol);
  ct_builder b = ct_builder_before(call);
  ct_value *place = frame_place(&b, marker), *asked = ct_load(&b, &ct_i64, place, 0);
  ct_store(&b, ct_operand(call, 0), place, 0);
  ct_builder at_once = ct_when(&b, ct_compare(&b, CT_EQ, asked, ct_index(&b, 0)));
  ct_move(call, at_once.block, at_once.before);
  ct_erase(marker);
}

ct_status ct_cut_at_pause(ct_func *func) {
  for (ct_op *op = func->is_public ? func->body->first : NULL; op; op = op->next) {
    if (op->code != CT_OP_CALL || strcmp(op->symbol->name, MARKER) != 0) continue;
    cut_at(op);
    break;
  }
  return CT_OK;
}
