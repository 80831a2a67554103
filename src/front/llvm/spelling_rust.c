// spelling_rust.c: requests as the macros of the Rust crate write them.
// rustc passes a value in pieces that only it knows. So a request is a call through the result of
// the marker, as in cotan.h, and each lane of shadows is a call ahead of it whose arguments have
// the types of the first ones there. Their pieces then match one by one.
#include "front/llvm/reader.h"

// The operands of the marker.
enum { FUNCTION, WIDTH, ROW, UNNEEDED };

static bool is_lane(LLVMValueRef value) {
  return ct_is_call(value) && ct_marker_of_call(LLVMGetCalledValue(value)).kind == CT_RUST_SHADOWS;
}

// The marker of each lane takes the request's.
static ct_llvm_values lanes_of(ct_reader *r, const ct_ask *ask) {
  ct_llvm_values lanes = {CT_NEW_ARRAY(r->arena, LLVMValueRef, ask->width), ask->width, ask->width};
  ct_llvm_values calls =
      ct_calls_in(r, LLVMGetBasicBlockParent(LLVMGetInstructionParent(ask->call)));
  CT_EACH(i, calls) {
    LLVMValueRef marker = LLVMGetCalledValue(calls.items[i]);
    if (is_lane(calls.items[i]) && LLVMGetOperand(marker, 0) == LLVMGetCalledValue(ask->call))
      lanes.items[LLVMConstIntGetZExtValue(LLVMGetOperand(marker, 1))] = calls.items[i];
  }
  return lanes;
}

static void add_arguments(ct_reader *r, ct_ask *ask, ct_llvm_values lanes, uint64_t unneeded) {
  unsigned shadowed = LLVMGetNumArgOperands(lanes.items[0]);
  for (unsigned i = 0; i < LLVMGetNumArgOperands(ask->call); i++) {
    ct_llvm_values values = {0};
    ct_split_leaves(r->arena, r->builder, LLVMGetOperand(ask->call, i), &values);
    CT_EACH(k, values) {
      ct_scalar scalar = {.activity = 'c', .value = values.items[k]};
      if (i < shadowed && ct_leaf_is_pointer(LLVMTypeOf(scalar.value))) {
        scalar.activity = 'd';
        scalar.is_unneeded = i < unneeded;
        CT_EACH(lane, lanes) CT_PUSH(r->arena, &scalar.lanes, LLVMGetOperand(lanes.items[lane], i));
      }
      CT_PUSH(r->arena, &ask->arguments, scalar);
    }
  }
}

// The function gives one float, whose seed or tangents are in `row`, or nothing.
static void add_result(ct_reader *r, ct_ask *ask, LLVMValueRef row) {
  if (!ct_leaf_is_float(ask->result)) return;
  ct_scalar result = {.activity = 'c'};
  if (!LLVMIsNull(row)) result.activity = (char)(ask->mode == CT_FORWARD ? 'd' : 'a');
  for (unsigned lane = 0; result.activity == 'a' && lane < ask->width; lane++)
    CT_PUSH(r->arena, &result.lanes, ct_load_leaf(r, row, (ct_leaf){ask->result, 0}));
  CT_PUSH(r->arena, &ask->results, result);
}

ct_status ct_read_rust_request(ct_reader *r, ct_ask *ask) {
  LLVMValueRef marker = LLVMGetCalledValue(ask->call), row = LLVMGetOperand(marker, ROW);
  LLVMValueRef function = ct_resolve_function(LLVMGetOperand(marker, FUNCTION));
  ask->mode = ct_marker_of_call(marker).mode;
  ask->width = (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(marker, WIDTH));
  CT_TRY(ct_ask_about(r, ask, function, LLVMIsAFunction(function) ? function : ask->call));
  ct_llvm_values lanes = lanes_of(r, ask);
  add_arguments(r, ask, lanes, LLVMConstIntGetZExtValue(LLVMGetOperand(marker, UNNEEDED)));
  add_result(r, ask, row);
  ct_call_stub(r, ask);
  const ct_scalar *result = ask->results.len ? ask->results.items : NULL;
  for (unsigned lane = 0; result && result->activity == 'd' && lane < ask->width; lane++)
    ct_store_leaf(r, row, lane * LLVMABISizeOfType(r->layout, ask->result),
                  result->lanes.items[lane]);
  ct_replace_call(r, ask->call, result ? result->value : NULL);
  CT_EACH(i, lanes) {
    LLVMValueRef lane_marker = LLVMGetCalledValue(lanes.items[i]);
    ct_replace_call(r, lanes.items[i], NULL);
    ct_replace_call(r, lane_marker, function);
  }
  LLVMReplaceAllUsesWith(marker, function);  // rustc assumes of each that it is not null
  return CT_OK;
}
