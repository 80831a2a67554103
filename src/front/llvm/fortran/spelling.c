// spelling.c: requests as the Fortran module writes them: statements ahead of an ordinary call.
// That call moves into a *wrapper*, which takes the fields of its descriptors and builds them anew.
// What flang knew of them, such as unit strides and dynamic types, is then known to the derivative.
#include <llvm-c/DebugInfo.h>

#include "front/llvm/fortran/fortran.h"
#include "front/llvm/fortran/shadows.h"

// One operand of the call. A leaf that is null comes from the wrapper's next parameter.
typedef struct {
  LLVMTypeRef type;
  bool is_descriptor;
  ct_llvm_values leaves;
} operand;

typedef struct {
  size_t argument;
  LLVMValueRef shadow;
} sink;

typedef struct {
  ct_reader *r;
  ct_ask ask;
  ct_shadows shadows;
  LLVMValueRef row;                        // the descriptor of the seed or the tangent, or null
  LLVMValueRef result_twin, result_bytes;  // of a result that is returned in memory
  CT_VEC(operand) operands;
  CT_VEC(sink) sinks;  // of the arguments with the VALUE attribute
} request;

static void add_leaf(request *q, operand *o, LLVMValueRef value, LLVMValueRef shadow) {
  ct_reader *r = q->r;
  ct_scalar scalar = {.activity = shadow ? 'd' : 'c', .value = value};
  if (shadow && ct_leaf_is_float(LLVMTypeOf(value))) {
    if (q->ask.mode == CT_REVERSE) {
      scalar.activity = 'a';
      CT_PUSH(r->arena, &q->sinks, (sink){q->ask.arguments.len, shadow});
    } else {
      shadow = ct_load_leaf(r, shadow, (ct_leaf){LLVMTypeOf(value), 0});
    }
  }
  if (scalar.activity == 'd') CT_PUSH(r->arena, &scalar.lanes, shadow);
  CT_PUSH(r->arena, &q->ask.arguments, scalar);
  CT_PUSH(r->arena, &o->leaves, NULL);
}

static bool is_fixed(LLVMValueRef value) {
  if (!value || !LLVMIsAConstant(value)) return false;
  LLVMValueRef base = ct_without_offsets(value, false);
  return !LLVMIsAGlobalVariable(base) || LLVMIsGlobalConstant(base);
}

// One that the procedure cannot change, since it is neither allocatable nor a pointer.
static bool is_temporary_descriptor(LLVMValueRef value) {
  return LLVMIsAAllocaInst(value) && ct_is_descriptor_type(LLVMGetAllocatedType(value)) &&
         !ct_stored_integer(value, CT_DESCRIPTOR_ATTRIBUTE);
}

// For the operand that is being added.
static LLVMValueRef guarded_twin(request *q, LLVMValueRef pointer, LLVMValueRef descriptor) {
  LLVMValueRef twin = ct_twin_of(&q->shadows, pointer, descriptor), dummy = NULL;
  LLVMValueRef callee = LLVMIsAFunction(q->ask.function);
  if (callee && !descriptor && q->operands.len < LLVMCountParams(callee))
    dummy = LLVMGetParam(callee, (unsigned)q->operands.len);
  LLVMValueRef stored = descriptor ? ct_sole_write_to(descriptor, 0).value : NULL;
  ct_guard_argument(&q->shadows, stored && ct_type_of_object(stored) ? stored : pointer, descriptor,
                    dummy, twin != NULL);
  return twin;
}

static void add_descriptor(request *q, operand *o, LLVMValueRef descriptor) {
  *o = (operand){LLVMGetAllocatedType(descriptor), .is_descriptor = true};
  ct_leaves leaves = ct_leaves_of(q->r, o->type);
  CT_EACH(i, leaves) {
    LLVMValueRef stored = ct_sole_write_to(descriptor, (int64_t)leaves.items[i].offset).value;
    if (i && is_fixed(stored) && LLVMTypeOf(stored) == leaves.items[i].type) {
      CT_PUSH(q->r->arena, &o->leaves, stored);
      continue;
    }
    LLVMValueRef value = ct_load_leaf(q->r, descriptor, leaves.items[i]);
    add_leaf(q, o, value, i ? NULL : guarded_twin(q, value, descriptor));
  }
}

static void add_by_value(request *q, operand *o, LLVMValueRef value) {
  ct_leaves leaves = ct_leaves_of(q->r, o->type);
  ct_llvm_values values = {0};
  ct_split_leaves(q->r->arena, q->r->builder, value, &values);
  bool may_vary = LLVMIsALoadInst(value) && ct_count_leaves(o->type, ct_leaf_is_float);
  LLVMValueRef twin = may_vary ? guarded_twin(q, LLVMGetOperand(value, 0), NULL) : NULL;
  CT_EACH(i, leaves) {
    bool varies = twin && ct_leaf_is_float(leaves.items[i].type);
    add_leaf(q, o, values.items[i],
             varies ? ct_leaf_address(q->r, twin, leaves.items[i].offset) : NULL);
  }
}

static void add_operand(request *q, unsigned position) {
  LLVMValueRef value = LLVMGetOperand(q->ask.call, position);
  operand o = {.type = LLVMTypeOf(value)};
  if (!position && q->result_twin) add_leaf(q, &o, value, q->result_twin);
  else if (is_fixed(value)) ct_split_leaves(q->r->arena, q->r->builder, value, &o.leaves);
  else if (is_temporary_descriptor(value)) add_descriptor(q, &o, value);
  else if (ct_leaf_is_pointer(o.type)) add_leaf(q, &o, value, guarded_twin(q, value, NULL));
  else add_by_value(q, &o, value);
  CT_PUSH(q->r->arena, &q->operands, o);
}

// flang promises of every pointer, even one to a descriptor, that nothing else leads there.
static LLVMValueRef rebuild(request *q, LLVMValueRef wrapper, unsigned position, unsigned *next) {
  ct_reader *r = q->r;
  const operand *o = &q->operands.items[position];
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(q->ask.call));
  LLVMAttributeRef noalias = callee ? ct_abi_attribute(callee, (int)position, "noalias") : NULL;
  if (noalias && !o->is_descriptor && !o->leaves.items[0])
    LLVMAddAttributeAtIndex(wrapper, *next + 1, noalias);
  LLVMValueRef *leaves = o->leaves.items;
  CT_EACH(i, o->leaves) {
    if (!leaves[i]) leaves[i] = LLVMGetParam(wrapper, (*next)++);
  }
  LLVMValueRef whole = ct_join_leaves(r->builder, o->type, &leaves);
  if (!o->is_descriptor) return whole;
  LLVMValueRef local = ct_leaf_slot(r, o->type);
  LLVMBuildStore(r->builder, whole, local);
  return local;
}

static LLVMValueRef build_wrapper(request *q) {
  ct_reader *r = q->r;
  LLVMTypeRef *params = CT_NEW_ARRAY(r->arena, LLVMTypeRef, q->ask.arguments.len + 1);
  CT_EACH(i, q->ask.arguments) params[i] = LLVMTypeOf(q->ask.arguments.items[i].value);
  LLVMTypeRef result = LLVMTypeOf(q->ask.call);
  LLVMValueRef wrapper = ct_start_function(
      r, &q->ask, "call", LLVMFunctionType(result, params, (unsigned)q->ask.arguments.len, false));
  LLVMValueRef call = LLVMInstructionClone(q->ask.call);
  unsigned next = 0;
  CT_EACH(i, q->operands)
    LLVMSetOperand(call, (unsigned)i, rebuild(q, wrapper, (unsigned)i, &next));
  LLVMInsertIntoBuilder(r->builder, call);
  LLVMAddCallSiteAttribute(
      call, LLVMAttributeFunctionIndex,
      LLVMCreateEnumAttribute(r->context, ct_attribute_kind("alwaysinline"), 0));
  LLVMInstructionSetDebugLoc(call, LLVMGetCurrentDebugLocation2(r->builder));
  if (ct_count_members(result)) LLVMBuildRet(r->builder, call);
  else LLVMBuildRetVoid(r->builder);
  LLVMSetLinkage(wrapper, LLVMInternalLinkage);
  LLVMPositionBuilderBefore(r->builder, q->ask.call);
  return wrapper;
}

// ---- The result ----

static LLVMValueRef result_message(const request *q) {
  return ct_message_at(q->r, q->ask.loc, "the seed or tangent must have the size of the result");
}

// An array or a derived type, which the caller makes room for.
static ct_status open_result_in_memory(request *q) {
  ct_reader *r = q->r;
  LLVMValueRef memory = LLVMGetNumArgOperands(q->ask.call) ? LLVMGetOperand(q->ask.call, 0) : NULL;
  LLVMTypeRef type = memory && LLVMIsAAllocaInst(memory) ? LLVMGetAllocatedType(memory) : NULL;
  if (!type || ct_count_leaves(type, ct_leaf_is_pointer))
    return ct_refuse(r, q->ask.loc,
                     "the result of %s is allocatable, or holds what is; call it in a subroutine "
                     "that fills in an argument, and differentiate that",
                     q->ask.name);
  if (!q->row)
    return ct_refuse(r, q->ask.loc, "%s returns several numbers; give cotan_%s of that shape",
                     q->ask.name, q->ask.mode == CT_FORWARD ? "jvp a tangent" : "grad a seed");
  LLVMValueRef count = ct_coerce(r->builder, LLVMGetOperand(memory, 0), LLVMTypeOf(ct_word(r, 0)));
  q->result_bytes =
      LLVMBuildMul(r->builder, count, ct_word(r, LLVMABISizeOfType(r->layout, type)), "");
  q->result_twin = CT_CALL_HELPER(r, "room", q->result_bytes);
  CT_PUSH(r->arena, &q->shadows.allocated, q->result_twin);
  if (q->ask.mode == CT_REVERSE)
    CT_CALL_HELPER(r, "pack", q->row, q->result_twin, q->result_bytes, result_message(q));
  return CT_OK;
}

static bool is_written(LLVMValueRef pointer) {
  for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAStoreInst(user) || (LLVMIsAMemCpyInst(user) && LLVMGetOperand(user, 0) == pointer) ||
        (LLVMIsAGetElementPtrInst(user) && is_written(user)))
      return true;
  }
  return false;
}

// An allocatable or pointer result: a descriptor that nothing but the call sets.
static bool returns_descriptor(LLVMValueRef call) {
  LLVMValueRef first = LLVMGetNumArgOperands(call) ? LLVMGetOperand(call, 0) : NULL;
  return LLVMIsAAllocaInst(first) && ct_is_descriptor_type(LLVMGetAllocatedType(first)) &&
         !is_written(first);
}

static ct_status open_result(request *q) {
  ct_reader *r = q->r;
  LLVMTypeRef type = LLVMTypeOf(q->ask.call);
  LLVMValueRef callee = LLVMIsAFunction(q->ask.function);
  bool is_in_memory = callee ? ct_llvm_returns_in_memory(callee) : q->row != NULL;
  if (!ct_count_members(type) && (is_in_memory || returns_descriptor(q->ask.call)))
    return open_result_in_memory(q);
  uint64_t floats = ct_count_leaves(type, ct_leaf_is_float);
  if (!q->row && floats > 1 && q->ask.mode == CT_REVERSE)
    return ct_refuse(r, q->ask.loc, "%s is complex; give cotan_grad a seed", q->ask.name);
  if (!q->row) return CT_OK;
  if (!floats)
    return ct_refuse(r, q->ask.loc,
                     "%s has no real or complex result, so it takes no seed or tangent; give its "
                     "outputs shadows with cotan_dup",
                     q->ask.name);
  int64_t code = ct_stored_integer(q->row, CT_DESCRIPTOR_TYPE);
  bool is_real = code >= CT_CODE_FLOAT && code < CT_CODE_COMPLEX;
  if (ct_form_of_descriptor(r->module, q->row).rank || (code >= 0 && is_real != (floats == 1)) ||
      ct_stored_integer(q->row, CT_DESCRIPTOR_LENGTH) !=
          (int64_t)LLVMABISizeOfType(r->layout, type))
    return ct_refuse(r, q->ask.loc, "the seed or tangent must have the type and kind that %s has",
                     q->ask.name);
  return CT_OK;
}

static LLVMValueRef row_address(const request *q) {
  return ct_load_leaf(q->r, q->row, (ct_leaf){LLVMTypeOf(q->row), 0});
}

static void add_results(request *q) {
  ct_leaves leaves = ct_leaves_of(q->r, q->ask.result);
  CT_EACH(i, leaves) {
    ct_leaf leaf = leaves.items[i];
    ct_scalar result = {.activity = 'c'};
    if (ct_leaf_is_float(leaf.type) && q->ask.mode == CT_REVERSE) {
      result.activity = 'a';
      CT_PUSH(q->r->arena, &result.lanes,
              q->row ? ct_load_leaf(q->r, row_address(q), leaf) : ct_unit_seed(leaf.type));
    } else if (ct_leaf_is_float(leaf.type) && q->row) {
      result.activity = 'd';
    }
    CT_PUSH(q->r->arena, &q->ask.results, result);
  }
}

// Gives the function's value, or null.
static LLVMValueRef deliver(request *q) {
  ct_reader *r = q->r;
  CT_EACH(i, q->sinks) {
    LLVMValueRef adjoint = q->ask.arguments.items[q->sinks.items[i].argument].lanes.items[0];
    LLVMValueRef shadow = q->sinks.items[i].shadow;
    LLVMValueRef old = ct_load_leaf(r, shadow, (ct_leaf){LLVMTypeOf(adjoint), 0});
    ct_store_leaf(r, shadow, 0, LLVMBuildFAdd(r->builder, old, adjoint, ""));
  }
  if (q->result_twin && q->ask.mode == CT_FORWARD)
    CT_CALL_HELPER(r, "unpack", q->row, q->result_twin, q->result_bytes, result_message(q));
  ct_leaves leaves = ct_leaves_of(r, q->ask.result);
  ct_llvm_values values = {0};
  CT_EACH(i, leaves) {
    const ct_scalar *result = &q->ask.results.items[i];
    if (result->activity == 'd')
      ct_store_leaf(r, row_address(q), leaves.items[i].offset, result->lanes.items[0]);
    CT_PUSH(r->arena, &values, result->value);
  }
  return leaves.len ? ct_join_leaves(r->builder, q->ask.result, &values.items) : NULL;
}

// ---- The statements ----

static bool is_call_of(ct_reader *r, LLVMValueRef call, LLVMValueRef procedure) {
  LLVMValueRef callee = ct_procedure_behind(LLVMGetCalledValue(call));
  ct_designator called = ct_designate(r->module, callee, -1);
  ct_designator named = ct_designate(r->module, procedure, -1);
  bool surely;
  return called.count == named.count &&
         ct_shared_steps(&called, &named, &surely) == (int)named.count;
}

static bool is_statement_of_ours(LLVMValueRef call) {
  ct_marker_kind kind = ct_marker_of_call(call).kind;
  return kind == CT_FORTRAN_REQUEST || kind == CT_FORTRAN_DUP;
}

// flang gives all calls of a statement its position.
static ct_status check_sole_call(request *q, ct_llvm_values calls, size_t at) {
  LLVMValueRef first = calls.items[at];
  for (at++; at < calls.len && !is_statement_of_ours(calls.items[at]); at++) {
    LLVMValueRef call = calls.items[at];
    if (LLVMGetDebugLocLine(first) && LLVMGetDebugLocLine(call) == LLVMGetDebugLocLine(first) &&
        LLVMGetDebugLocColumn(call) == LLVMGetDebugLocColumn(first) &&
        is_call_of(q->r, call, q->ask.function))
      return ct_refuse(q->r, q->ask.loc,
                       "this statement calls %s twice, and a request is for one call; put the "
                       "expression in a function, and differentiate that",
                       q->ask.name);
  }
  return CT_OK;
}

static ct_status find_call(request *q, ct_llvm_values calls, size_t at) {
  ct_reader *r = q->r;
  LLVMValueRef marker = calls.items[at], procedure = ct_procedure_behind(LLVMGetOperand(marker, 0));
  const ct_loc *loc = ct_llvm_location(r->arena, marker);
  for (at++; at < calls.len; at++) {
    LLVMValueRef call = calls.items[at];
    if (is_statement_of_ours(call)) break;
    if (!is_call_of(r, call, procedure)) continue;
    q->ask.call = call;
    q->ask.loc = q->shadows.loc = ct_llvm_location(r->arena, call);
    CT_TRY(ct_ask_about(r, &q->ask, procedure, call));
    return check_sole_call(q, calls, at);
  }
  return ct_refuse(r, loc, "no call of this procedure follows; put one just after this statement");
}

static ct_status check_marks(request *q, ct_llvm_values marks, LLVMValueRef marker) {
  ct_reader *r = q->r;
  if (!marks.len)
    return ct_refuse(r, ct_llvm_location(r->arena, marker),
                     "this request has no variable with a shadow; put a cotan_dup for each ahead "
                     "of every request");
  marks.cap = marks.len;
  CT_PUSH(r->arena, &marks, marker);
  CT_EACH(i, marks) {
    if (ct_can_bypass(r, LLVMGetInstructionParent(marks.items[i]),
                      LLVMGetInstructionParent(q->ask.call)))
      return ct_refuse(r, ct_llvm_location(r->arena, marks.items[i]),
                       "this statement does not always run before its call; put it just before");
  }
  return CT_OK;
}

// The instructions that lie between the two, and run only after the first.
static ct_llvm_values between(ct_reader *r, LLVMValueRef first, LLVMValueRef last) {
  ct_llvm_values found = {0};
  LLVMBasicBlockRef start = LLVMGetInstructionParent(first);
  for (LLVMBasicBlockRef b = start; b; b = LLVMGetNextBasicBlock(b)) {
    if (b != start && ct_can_bypass(r, start, b)) continue;
    LLVMValueRef v = b == start ? LLVMGetNextInstruction(first) : LLVMGetFirstInstruction(b);
    for (; v && v != last; v = LLVMGetNextInstruction(v)) CT_PUSH(r->arena, &found, v);
    if (v) break;
  }
  return found;
}

static ct_status read_request(ct_reader *r, ct_llvm_values calls, size_t at, ct_llvm_values marks) {
  LLVMValueRef marker = calls.items[at], row = LLVMGetOperand(marker, 1);
  request q = {r,
               {.mode = ct_marker_of_call(marker).mode, .width = 1},
               {.r = r},
               .row = LLVMIsNull(row) ? NULL : row};
  CT_TRY(find_call(&q, calls, at));
  CT_TRY(check_marks(&q, marks, marker));
  ct_llvm_values ahead = between(r, marker, q.ask.call);
  LLVMPositionBuilderBefore(r->builder, q.ask.call);
  CT_TRY(open_result(&q));
  CT_TRY(ct_open_shadows(&q.shadows, marks, &q.ask));
  ct_guard_reads(&q.shadows, ahead, q.ask.call);
  for (int i = 0; i < LLVMGetNumOperands(q.ask.call); i++) add_operand(&q, (unsigned)i);
  ct_guard_globals(&q.shadows, q.ask.function);
  const char *name = q.ask.name;
  LLVMValueRef wrapper = build_wrapper(&q);
  CT_TRY(ct_ask_about(r, &q.ask, wrapper, wrapper));
  q.ask.name = name;
  add_results(&q);
  ct_call_stub(r, &q.ask);
  LLVMValueRef value = deliver(&q);
  CT_TRY(ct_close_shadows(&q.shadows, &q.ask));
  ct_replace_call(r, q.ask.call, value);
  return CT_OK;
}

void ct_read_fortran_requests(ct_reader *r, LLVMValueRef function) {
  ct_llvm_values marks = {0}, calls = ct_calls_in(r, function);
  for (size_t i = 0; i < calls.len; i++) {
    LLVMValueRef call = calls.items[i];
    ct_marker_kind kind = ct_marker_of_call(call).kind;
    if (kind == CT_FORTRAN_DUP) CT_PUSH(r->arena, &marks, call);
    if (kind != CT_FORTRAN_REQUEST) continue;
    (void)read_request(r, calls, i, marks);
    marks.len = 0;
    calls = ct_calls_in(r, function);
    for (i = 0; calls.items[i] != call;) i++;
  }
  CT_EACH(i, marks) {
    (void)ct_refuse(r, ct_llvm_location(r->arena, marks.items[i]),
                    "no cotan_grad or cotan_jvp follows this cotan_dup in its procedure");
  }
}
