// spelling_cotan.c: requests as cotan.h writes them.
// A request is a call through the result of a marker, so clang has already passed the arguments as
// the function takes them. What is left is to find the mark behind each.
#include "front/llvm/reader.h"
#include "front/llvm/source.h"

enum { WORD_BYTES = 8 };

// Where the adjoints of an argument are to be added.
typedef struct {
  size_t argument;
  LLVMTypeRef type;
  ct_llvm_values addresses;
} sink;
typedef CT_VEC(sink) sink_vec;

static bool is_request(LLVMValueRef value) {
  return ct_is_call(value) && ct_marker_of_call(LLVMGetCalledValue(value)).kind == CT_COTAN_REQUEST;
}

static bool converts_float(LLVMValueRef v) { return LLVMIsAFPExtInst(v) || LLVMIsAFPTruncInst(v); }
static bool follows_pointer(LLVMValueRef v) {
  return LLVMIsAGetElementPtrInst(v) || LLVMIsALoadInst(v);
}

static bool is_passed_by_value(LLVMValueRef temporary) {
  for (LLVMUseRef use = LLVMGetFirstUse(temporary); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef call = LLVMGetUser(use);
    for (unsigned i = 0; is_request(call) && i < LLVMGetNumArgOperands(call); i++)
      if (LLVMGetOperand(call, i) == temporary && ct_abi_type(call, i, "byval")) return true;
  }
  return false;
}

// Whether it is the copy that clang makes of a whole struct in order to pass it.
static bool fills_temporary(ct_reader *r, LLVMValueRef copy) {
  if (!LLVMIsAMemCpyInst(copy)) return false;
  LLVMValueRef to = LLVMGetOperand(copy, 0), size = LLVMGetOperand(copy, 2);
  if (!LLVMIsAAllocaInst(to) || !LLVMIsAConstantInt(size) || !is_passed_by_value(to)) return false;
  return LLVMConstIntGetZExtValue(size) == LLVMABISizeOfType(r->layout, LLVMGetAllocatedType(to));
}

static bool only_reaches_requests(ct_reader *r, LLVMValueRef value) {
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (is_request(user) || ct_is_sanitizer_check(user) || fills_temporary(r, user)) continue;
    if (!follows_pointer(user) && !converts_float(user)) return false;
    if (!only_reaches_requests(r, user)) return false;
  }
  return LLVMGetFirstUse(value) != NULL;
}

void ct_check_cotan_marker(ct_reader *r, LLVMValueRef call) {
  ct_marker_kind kind = ct_marker_of_call(call).kind;
  if ((kind == CT_COTAN_DUP || kind == CT_COTAN_SCALAR) && !only_reaches_requests(r, call))
    (void)ct_refuse(r, ct_llvm_location(r->arena, call),
                    "this %s is not an argument of a request; write it directly as one, on a value "
                    "that already has the parameter's type",
                    kind == CT_COTAN_DUP ? "cotan_dup" : "cotan_wrt");
}

// The cotan_dup that a value is reached from, or null.
static LLVMValueRef dup_behind(LLVMValueRef value) {
  while (follows_pointer(value)) value = LLVMGetOperand(value, 0);
  return ct_marker_of_call(value).kind == CT_COTAN_DUP ? value : NULL;
}

// Takes the same steps from the shadow.
static LLVMValueRef shadow_of(ct_reader *r, LLVMValueRef pointer, unsigned lane) {
  if (!follows_pointer(pointer)) return LLVMGetOperand(pointer, 1 + lane);
  LLVMValueRef base = shadow_of(r, LLVMGetOperand(pointer, 0), lane);
  LLVMValueRef step = LLVMInstructionClone(pointer);
  LLVMSetOperand(step, 0, base);
  LLVMInsertIntoBuilder(r->builder, step);
  return step;
}

static LLVMValueRef copied_from(ct_reader *r, LLVMValueRef value) {
  if (!LLVMIsAAllocaInst(value)) return value;
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef copy = LLVMGetUser(use);
    if (fills_temporary(r, copy) && LLVMGetOperand(copy, 0) == value &&
        dup_behind(LLVMGetOperand(copy, 1)))
      return LLVMGetOperand(copy, 1);
  }
  return value;
}

// A number by value, whose shadows of type `type` are at `addresses`.
static void add_number(ct_reader *r, ct_ask *ask, sink_vec *sinks, LLVMValueRef value,
                       LLVMTypeRef type, ct_llvm_values addresses) {
  ct_scalar scalar = {.activity = ask->mode == CT_FORWARD ? 'd' : 'a', .value = value};
  for (size_t lane = 0; ask->mode == CT_FORWARD && lane < addresses.len; lane++) {
    LLVMValueRef tangent = ct_load_leaf(r, addresses.items[lane], (ct_leaf){type, 0});
    CT_PUSH(r->arena, &scalar.lanes, LLVMBuildFPCast(r->builder, tangent, LLVMTypeOf(value), ""));
  }
  if (ct_has_seeds(ask)) CT_PUSH(r->arena, sinks, (sink){ask->arguments.len, type, addresses});
  CT_PUSH(r->arena, &ask->arguments, scalar);
}

static void add_wrt(ct_reader *r, ct_ask *ask, sink_vec *sinks, LLVMValueRef value,
                    LLVMValueRef mark) {
  uint64_t size = LLVMABISizeOfType(r->layout, LLVMTypeOf(mark));
  ct_llvm_values addresses = {0};
  for (unsigned lane = 0; lane < ask->width; lane++)
    CT_PUSH(r->arena, &addresses, ct_leaf_address(r, LLVMGetOperand(mark, 1), lane * size));
  add_number(r, ask, sinks, value, LLVMTypeOf(mark), addresses);
}

// A number or a small struct, read from memory that has a shadow.
static void add_loaded(ct_reader *r, ct_ask *ask, sink_vec *sinks, LLVMValueRef value,
                       LLVMValueRef load) {
  ct_leaves leaves = ct_leaves_of(r, LLVMTypeOf(load));
  ct_llvm_values values = {0};
  ct_split_leaves(r->arena, r->builder, value, &values);
  CT_EACH(i, leaves) {
    ct_leaf leaf = leaves.items[i];
    ct_llvm_values addresses = {0};
    for (unsigned lane = 0; lane < ask->width; lane++) {
      LLVMValueRef shadow = shadow_of(r, LLVMGetOperand(load, 0), lane);
      CT_PUSH(r->arena, &addresses, ct_leaf_address(r, shadow, leaf.offset));
    }
    if (ct_leaf_is_float(leaf.type)) {
      add_number(r, ask, sinks, values.items[i], leaf.type, addresses);
      continue;
    }
    ct_scalar scalar = {.activity = ct_leaf_is_pointer(leaf.type) ? 'd' : 'c',
                        .value = values.items[i]};
    for (size_t lane = 0; scalar.activity == 'd' && lane < addresses.len; lane++)
      CT_PUSH(r->arena, &scalar.lanes,
              ct_load_leaf(r, addresses.items[lane], (ct_leaf){leaf.type, 0}));
    CT_PUSH(r->arena, &ask->arguments, scalar);
  }
}

static void add_constant(ct_reader *r, ct_ask *ask, LLVMValueRef value) {
  ct_llvm_values values = {0};
  ct_split_leaves(r->arena, r->builder, value, &values);
  CT_EACH(i, values)
    CT_PUSH(r->arena, &ask->arguments, (ct_scalar){.activity = 'c', .value = values.items[i]});
}

static bool may_pack_floats(ct_reader *r, const ct_ask *ask, unsigned position) {
  if (!ct_count_leaves(ct_model_parameter(ask->model, position), ct_leaf_is_word)) return false;
  return !LLVMIsAFunction(ask->model) || ct_param_pieces(r, ask->model)[position].packs_floats;
}

static unsigned argument_number(ct_reader *r, const ct_ask *ask, unsigned position) {
  unsigned number = 0;
  for (unsigned i = ask->first; i <= position; i++)
    number += !LLVMIsAFunction(ask->model) || !ct_param_pieces(r, ask->model)[i].continues;
  return number;
}

static ct_status add_argument(ct_reader *r, ct_ask *ask, sink_vec *sinks, unsigned position) {
  LLVMValueRef value = LLVMGetOperand(ask->call, position), source = copied_from(r, value);
  while (converts_float(source)) source = LLVMGetOperand(source, 0);
  LLVMValueRef dup = dup_behind(source);
  unsigned number = argument_number(r, ask, position);
  if (dup && LLVMGetNumArgOperands(dup) - 1 != ask->width)
    return ct_refuse(
        r, ask->loc,
        "argument %u of %s needs as many shadows as the width, which is %u, but has %u", number,
        ask->name, ask->width, LLVMGetNumArgOperands(dup) - 1);
  if (dup && may_pack_floats(r, ask, position))
    return ct_refuse(r, ask->loc,
                     "argument %u of %s is a small struct that mixes floats and integers; have the "
                     "function take it by address",
                     number, ask->name);
  if (ct_marker_of_call(source).kind == CT_COTAN_SCALAR) {
    add_wrt(r, ask, sinks, value, source);
  } else if (!dup) {
    add_constant(r, ask, value);
  } else if (LLVMIsALoadInst(source)) {
    add_loaded(r, ask, sinks, value, source);
  } else {
    ct_scalar pointer = {.activity = 'd', .value = value};
    for (unsigned lane = 0; lane < ask->width; lane++)
      CT_PUSH(r->arena, &pointer.lanes, shadow_of(r, source, lane));
    CT_PUSH(r->arena, &ask->arguments, pointer);
  }
  return CT_OK;
}

// The size of the result as the user declared it; 0 if the ABI's type does not tell.
static uint64_t result_size(ct_reader *r, const ct_ask *ask) {
  ct_leaves leaves = ct_leaves_of(r, ask->result);
  if (ask->first || leaves.len == 1) return LLVMABISizeOfType(r->layout, ask->result);
  uint64_t end = 0, align = 1;
  CT_EACH(i, leaves) {
    end = leaves.items[i].offset + LLVMABISizeOfType(r->layout, leaves.items[i].type);
    uint64_t own = LLVMABIAlignmentOfType(r->layout, leaves.items[i].type);
    if (own > align) align = own;
  }
  if (end % WORD_BYTES && ct_count_leaves(ask->result, ct_leaf_is_word)) return 0;
  return (end + align - 1) / align * align;
}

// The two halves of a split request must agree, though only the second sees the seeds.
static char result_activity(const ct_ask *ask, LLVMTypeRef type, bool has_row) {
  bool is_number =
      ct_leaf_is_float(type) || (ct_leaf_is_word(type) && (has_row || ct_is_split(ask)));
  if (ask->mode != CT_FORWARD) return is_number ? 'a' : 'c';
  return has_row && (is_number || ct_leaf_is_pointer(type)) ? 'd' : 'c';
}

// The user's seeds or tangents or, where that pointer is null at run time, a row of default seeds.
static LLVMValueRef usable_row(ct_reader *r, const ct_ask *ask, LLVMValueRef row, uint64_t size) {
  if (LLVMIsAAllocaInst(row) || LLVMIsAGlobalVariable(row)) return row;
  LLVMValueRef spare = ct_leaf_slot(r, LLVMArrayType2(ask->result, ask->width));
  ct_leaves leaves = ct_leaves_of(r, ask->result);
  for (unsigned lane = 0; ct_has_seeds(ask) && lane < ask->width; lane++) {
    CT_EACH(i, leaves) {
      ct_leaf leaf = leaves.items[i];
      ct_store_leaf(r, spare, lane * size + leaf.offset, ct_unit_seed(leaf.type));
    }
  }
  return LLVMBuildSelect(r->builder, LLVMBuildIsNull(r->builder, row, ""), spare, row, "");
}

static void add_results(ct_reader *r, ct_ask *ask, LLVMValueRef row, uint64_t size) {
  ct_leaves leaves = ct_leaves_of(r, ask->result);
  CT_EACH(i, leaves) {
    ct_leaf leaf = leaves.items[i];
    ct_scalar result = {.activity = result_activity(ask, leaf.type, row)};
    for (unsigned lane = 0; result.activity == 'a' && lane < ask->width; lane++) {
      ct_leaf seed = {leaf.type, lane * size + leaf.offset};
      CT_PUSH(r->arena, &result.lanes, row ? ct_load_leaf(r, row, seed) : ct_unit_seed(leaf.type));
    }
    CT_PUSH(r->arena, &ask->results, result);
  }
}

static void store_tangents(ct_reader *r, const ct_ask *ask, LLVMValueRef row, uint64_t size) {
  ct_leaves leaves = ct_leaves_of(r, ask->result);
  CT_EACH(i, leaves) {
    const ct_scalar *result = &ask->results.items[i];
    LLVMValueRef zero = LLVMConstNull(leaves.items[i].type);
    for (unsigned lane = 0; lane < ask->width; lane++)
      ct_store_leaf(r, row, lane * size + leaves.items[i].offset,
                    result->activity == 'd' ? result->lanes.items[lane] : zero);
  }
}

static void add_to_shadows(ct_reader *r, const ct_ask *ask, const sink *to) {
  CT_EACH(lane, to->addresses) {
    LLVMValueRef adjoint = ask->arguments.items[to->argument].lanes.items[lane];
    adjoint = LLVMBuildFPCast(r->builder, adjoint, to->type, "");
    LLVMValueRef old = ct_load_leaf(r, to->addresses.items[lane], (ct_leaf){to->type, 0});
    ct_store_leaf(r, to->addresses.items[lane], 0, LLVMBuildFAdd(r->builder, old, adjoint, ""));
  }
}

// Gives what replaces the call, which may be null.
static LLVMValueRef function_value(ct_reader *r, const ct_ask *ask) {
  ct_leaves leaves = ct_leaves_of(r, ask->result);
  if (ask->mode == CT_REVERSE_END || !leaves.len) return NULL;
  ct_llvm_values values = {0};
  CT_EACH(i, leaves) {
    LLVMValueRef value = ask->results.items[i].value;
    if (ask->first) ct_store_leaf(r, LLVMGetOperand(ask->call, 0), leaves.items[i].offset, value);
    CT_PUSH(r->arena, &values, value);
  }
  return ask->first ? NULL : ct_join_leaves(r->builder, ask->result, &values.items);
}

static ct_status read_marker(ct_reader *r, ct_ask *ask, LLVMValueRef marker) {
  ask->mode = ct_marker_of_call(marker).mode;
  LLVMValueRef width = LLVMGetOperand(marker, 1);
  if (!ct_is_split(ask) && (!LLVMIsAConstantInt(width) || LLVMConstIntGetSExtValue(width) < 1))
    return ct_refuse(r, ask->loc, "the width of a request must be a positive constant");
  ask->width = ct_is_split(ask) ? 1 : (unsigned)LLVMConstIntGetZExtValue(width);
  if (ask->mode == CT_REVERSE_END) ask->tape = LLVMGetOperand(marker, 1);
  LLVMValueRef function = ct_resolve_function(LLVMGetOperand(marker, 0));
  LLVMTypeRef type = LLVMGetCalledFunctionType(ask->call);
  bool is_own_model = LLVMIsAFunction(function) && LLVMGlobalGetValueType(function) == type &&
                      !LLVMIsFunctionVarArg(type);
  return ct_ask_about(r, ask, function, is_own_model ? function : ask->call);
}

static ct_status check_row(ct_reader *r, const ct_ask *ask, LLVMValueRef row) {
  if (!row && ct_has_seeds(ask) && ct_count_leaves(ask->result, ct_leaf_is_float) > 1)
    return ct_refuse(r, ask->loc, "%s returns several numbers; give their seeds with cotan_vjp",
                     ask->name);
  if (row && ask->width > 1 && !result_size(r, ask))
    return ct_refuse(r, ask->loc,
                     "%s returns a small struct whose size cannot be told; use a width of 1, or "
                     "have it fill in an argument",
                     ask->name);
  return CT_OK;
}

ct_status ct_read_cotan_request(ct_reader *r, ct_ask *ask) {
  LLVMValueRef marker = LLVMGetCalledValue(ask->call);
  CT_TRY(read_marker(r, ask, marker));
  LLVMValueRef row = ask->mode == CT_REVERSE_BEGIN ? NULL : LLVMGetOperand(marker, 2);
  if (row && (LLVMIsNull(row) || !ct_count_leaves(ask->result, NULL))) row = NULL;
  ct_status status = check_row(r, ask, row);
  sink_vec sinks = {0};
  for (unsigned i = ask->first; i < LLVMGetNumArgOperands(ask->call); i++)
    if (add_argument(r, ask, &sinks, i) != CT_OK) status = CT_FAILED;
  CT_TRY(status);
  uint64_t size = result_size(r, ask);
  if (row) row = usable_row(r, ask, row, size);
  add_results(r, ask, row, size);
  ct_call_stub(r, ask);
  if (row && ask->mode == CT_FORWARD) store_tangents(r, ask, row, size);
  if (ask->mode == CT_REVERSE_BEGIN) ct_store_leaf(r, LLVMGetOperand(marker, 1), 0, ask->tape);
  CT_EACH(i, sinks) add_to_shadows(r, ask, &sinks.items[i]);
  ct_replace_call(r, ask->call, function_value(r, ask));
  return CT_OK;
}
