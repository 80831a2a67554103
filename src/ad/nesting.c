// nesting.c: calls in a request's own copy of the code that change when they are differentiated.
// A split request inside another has no tape of its own. It uses the outer one's, and the handle
// that goes from one sweep to the other is its frame plus one, since a frame may be null.
#include <string.h>

#include "ad/engine.h"
#include "ir/parallel.h"

static bool passes_frame(const ct_op *op) {
  return ct_calls(op, "cotan_tape_detach") || ct_calls(op, "cotan_tape_frame");
}

static bool switches_tape(const ct_op *op) {
  return ct_calls(op, "cotan_tape_begin") || ct_calls(op, "cotan_tape_attach") ||
         ct_calls(op, "cotan_tape_dispose");
}

static ct_value *frame_of(const ct_op *call) { return ct_operand(call, call->operands.len - 1); }

// Gives whether the function had a split request. Calls that pass a frame stay until it is checked.
static bool rewrite_calls(ct_ad *ad, ct_func *func) {
  ct_mapping replaced = {.arena = ad->arena};
  bool has_split = false;
  CT_EACH_NESTED(op, func->body) {
    ct_builder b = ct_builder_before(op);
    CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(&replaced, ct_operand(op, i));
    if (ct_calls(op, CT_ORDER_MARKER))
      op->operands.items[0] = ct_binary_imm(&b, CT_OP_ADDI, ct_operand(op, 0), 1);
    if (passes_frame(op)) {
      ct_value *step = ct_index(&b, ct_calls(op, "cotan_tape_detach") ? 1 : -1);
      ct_map_value(&replaced, ct_result(op),
                   ct_compute(&b, CT_OP_OFFSET, &ct_ptr, 1, 0, CT_VALUES(frame_of(op), step)));
      op->symbol->summary = CT_OBSERVES;
      has_split = true;
    }
    if (!switches_tape(op)) continue;
    if (op->results.len) ct_map_value(&replaced, ct_result(op), ct_zero(&b, &ct_ptr));
    ct_erase(op);
  }
  return has_split;
}

void ct_enter_inner_requests(ct_ad *ad) {
  ct_symbol_vec funcs = ad->memory.funcs;
  bool has_split = false;
  CT_EACH(i, funcs) has_split |= rewrite_calls(ad, funcs.items[i]);
  // No copy stands for its original any more, not even one that needs no derivative.
  for (size_t i = 0; has_split && i < funcs.len; i++) {
    funcs.items[i]->origin = NULL;
    CT_EACH_LIVE(op, funcs.items[i]->body) {
      if (ct_enters(op)) op->origin = NULL;
    }
  }
}

ct_status ct_check_inner_tapes(ct_ad *ad) {
  CT_EACH(i, ad->memory.funcs) {
    CT_EACH_NESTED(op, ad->memory.funcs.items[i]->body) {
      if (ct_calls(op, "cotan_untyped_seed") && !op->symbol->body)
        return ct_error(ad->module->diag, op->loc,
                        "cannot differentiate the derivative of this copy again, since nothing "
                        "tells the type of its bytes; copy them with loads and stores");
      if (!passes_frame(op)) continue;
      if (ct_facts(ad, frame_of(op)) & CT_VISIBLE)
        return ct_error(ad->module->diag, op->loc,
                        "this tape may enter or leave a function that is itself differentiated; "
                        "run both sweeps inside it, and keep the tape in a local variable");
      ad->keeps_tape = true;
      ct_erase(op);
    }
  }
  return CT_OK;
}
