// requests.c: finding each request, handing it to its spelling, and clearing away the markers.
// A request that is refused stays as it is, and the others are still read.
#include "front/llvm/requests.h"

#include "front/llvm/bridge.h"
#include "front/llvm/fields.h"
#include "front/llvm/fortran/fortran.h"
#include "front/llvm/reader.h"
#include "front/llvm/source.h"

static ct_llvm_values marker_functions(ct_reader *r) {
  ct_llvm_values found = {0};
  for (LLVMValueRef f = LLVMGetFirstFunction(r->module); f; f = LLVMGetNextFunction(f))
    if (ct_marker_of_function(f).kind) CT_PUSH(r->arena, &found, f);
  return found;
}

static LLVMValueRef first_argument(LLVMValueRef call) {
  LLVMValueRef first = LLVMGetNumArgOperands(call) ? LLVMGetOperand(call, 0) : NULL;
  return first && LLVMTypeOf(first) == LLVMTypeOf(call) ? first : NULL;
}

static LLVMValueRef call_own_marker(ct_reader *r, const char *name, LLVMValueRef argument) {
  LLVMTypeRef type = LLVMTypeOf(argument), signature = LLVMFunctionType(type, &type, 1, false);
  LLVMValueRef marker = LLVMGetNamedFunction(r->module, name);
  if (!marker) marker = LLVMAddFunction(r->module, name, signature);
  return LLVMBuildCall2(r->builder, signature, marker, &argument, 1, "");
}

// __enzyme_iter(count, more) grows by `more` each time that its function is differentiated.
static LLVMValueRef count_iterations(ct_reader *r, LLVMValueRef call, LLVMValueRef count) {
  LLVMValueRef more = LLVMGetNumArgOperands(call) == 2 ? LLVMGetOperand(call, 1) : NULL;
  if (!more || !ct_leaf_is_int(LLVMTypeOf(count)) || !ct_leaf_is_int(LLVMTypeOf(more))) return NULL;
  LLVMValueRef order =
      call_own_marker(r, CT_ORDER_MARKER, LLVMConstNull(LLVMInt64TypeInContext(r->context)));
  order = LLVMBuildIntCast2(r->builder, order, LLVMTypeOf(count), true, "");
  more = LLVMBuildIntCast2(r->builder, more, LLVMTypeOf(count), true, "");
  return LLVMBuildAdd(r->builder, count, LLVMBuildMul(r->builder, order, more, ""), "");
}

static LLVMValueRef stop_derivatives(ct_reader *r, LLVMValueRef x) {
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(x));
  if (!ct_leaf_is_float(LLVMTypeOf(x))) return NULL;
  return call_own_marker(r, ct_format(r->arena, "__cotan_stop_%d", kind), x);
}

// Null if the call's type leaves nothing to give.
static LLVMValueRef hint_value(ct_reader *r, LLVMValueRef call, ct_marker_kind kind) {
  LLVMTypeRef type = LLVMTypeOf(call);
  if (kind == CT_ENZYME_TAPE_SIZE)
    return ct_leaf_is_int(type) ? LLVMConstInt(type, LLVMPointerSize(r->layout), false) : NULL;
  LLVMValueRef first = first_argument(call);
  LLVMPositionBuilderBefore(r->builder, call);
  if (first && kind == CT_ENZYME_ITERATIONS) return count_iterations(r, call, first);
  return first && kind == CT_ENZYME_STOP ? stop_derivatives(r, first) : first;
}

// Null for a marker that is no hint.
static const char *hint_signature(ct_marker_kind kind) {
  switch (kind) {
    case CT_ENZYME_TAPE_SIZE: return "return an integer";
    case CT_ENZYME_HINT: return "return the type of its first argument";
    case CT_ENZYME_ITERATIONS: return "return the type of its two integer arguments";
    case CT_ENZYME_STOP: return "take and return one floating-point type";
    default: return NULL;
  }
}

static void lower_hints(ct_reader *r, LLVMValueRef function) {
  ct_marker_kind kind = ct_marker_of_function(function).kind;
  if (!hint_signature(kind) && kind != CT_ENZYME_UNKNOWN) return;
  const char *name = ct_llvm_display_name(r->arena, function);
  ct_llvm_values calls = ct_calls_of(r, function);
  CT_EACH(i, calls) {
    LLVMValueRef call = calls.items[i], value = hint_value(r, call, kind);
    const ct_loc *loc = ct_llvm_location(r->arena, call);
    if (kind == CT_ENZYME_UNKNOWN)
      (void)ct_refuse(r, loc,
                      "'%s' is not supported; use __enzyme_autodiff, __enzyme_fwddiff, or "
                      "__enzyme_augmentfwd with __enzyme_reverse",
                      name);
    else if (!value && LLVMGetFirstUse(call))
      (void)ct_refuse(r, loc, "'%s' must be declared to %s", name, hint_signature(kind));
    else ct_replace_call(r, call, value);
  }
}

bool ct_can_bypass(ct_reader *r, LLVMBasicBlockRef avoided, LLVMBasicBlockRef to) {
  CT_VEC(LLVMBasicBlockRef) work = {0};
  ct_map seen = {0};
  CT_PUSH(r->arena, &work, LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(to)));
  CT_EACH(i, work) {
    LLVMBasicBlockRef block = work.items[i];
    if (block == avoided || ct_map_get(&seen, (uintptr_t)block)) continue;
    if (block == to) return true;
    ct_map_put(r->arena, &seen, (uintptr_t)block, block);
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    for (unsigned k = 0; k < LLVMGetNumSuccessors(last); k++)
      CT_PUSH(r->arena, &work, LLVMGetSuccessor(last, k));
  }
  return false;
}

static ct_status add_global(ct_reader *r, ct_ask *ask, LLVMValueRef mark) {
  const ct_loc *loc = ct_llvm_location(r->arena, mark);
  ct_scalar global = {.activity = 'g', .value = LLVMGetOperand(mark, 0)};
  if (!LLVMIsAGlobalVariable(global.value))
    return ct_refuse(r, loc,
                     "cotan_global needs the address of a whole global variable; pass other memory "
                     "as an argument, with cotan_dup");
  if (ct_can_bypass(r, LLVMGetInstructionParent(mark), LLVMGetInstructionParent(ask->call)))
    return ct_refuse(
        r, loc, "this cotan_global does not always run before its request; put it just before");
  CT_EACH(i, ask->globals) {
    if (ask->globals.items[i].value == global.value)
      return ct_refuse(r, loc, "this global is already named for the request; name it once");
  }
  for (unsigned i = 1; i < LLVMGetNumArgOperands(mark); i++)
    CT_PUSH(r->arena, &global.lanes, LLVMGetOperand(mark, i));
  CT_PUSH(r->arena, &ask->globals, global);
  return CT_OK;
}

static ct_status read_request(ct_reader *r, LLVMValueRef call, const ct_llvm_values *globals) {
  ct_ask ask = {.call = call, .loc = ct_llvm_location(r->arena, call)};
  CT_EACH(i, *globals) (void)add_global(r, &ask, globals->items[i]);
  LLVMPositionBuilderBefore(r->builder, call);
  bool is_enzyme = ct_marker_of_call(call).kind == CT_ENZYME_REQUEST;
  if (ct_marker_of_call(LLVMGetCalledValue(call)).kind == CT_RUST_REQUEST)
    return ct_read_rust_request(r, &ask);
  CT_TRY(is_enzyme ? ct_read_enzyme_request(r, &ask) : ct_read_cotan_request(r, &ask));
  CT_EACH(i, ask.globals) {
    const ct_scalar *global = &ask.globals.items[i];
    if (global->lanes.len != ask.width)
      (void)ct_refuse(
          r, ask.loc,
          "the global '%s' needs as many shadows as the width, which is %u, but has %zu",
          ct_llvm_display_name(r->arena, global->value), ask.width, global->lanes.len);
  }
  return CT_OK;
}

ct_llvm_values ct_calls_in(ct_reader *r, LLVMValueRef function) {
  ct_llvm_values calls = {0};
  for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
    for (LLVMValueRef v = LLVMGetFirstInstruction(b); v; v = LLVMGetNextInstruction(v))
      if (ct_is_call(v)) CT_PUSH(r->arena, &calls, v);
  return calls;
}

static void read_function(ct_reader *r, LLVMValueRef function) {
  ct_llvm_values calls = ct_calls_in(r, function), globals = {0};
  CT_EACH(i, calls) ct_check_cotan_marker(r, calls.items[i]);
  CT_EACH(i, calls) {
    LLVMValueRef call = calls.items[i];
    ct_marker_kind kind = ct_marker_of_call(call).kind;
    if (kind == CT_COTAN_GLOBAL) CT_PUSH(r->arena, &globals, call);
    ct_marker_kind called = ct_marker_of_call(LLVMGetCalledValue(call)).kind;
    if (kind != CT_ENZYME_REQUEST && called != CT_COTAN_REQUEST && called != CT_RUST_REQUEST)
      continue;
    (void)read_request(r, call, &globals);
    globals.len = 0;
  }
  CT_EACH(i, globals) {
    (void)ct_refuse(r, ct_llvm_location(r->arena, globals.items[i]),
                    "no request follows this cotan_global; put it just before one, in the same "
                    "function");
  }
}

static bool is_still_used(LLVMValueRef value) {
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
    if (!ct_is_sanitizer_check(LLVMGetUser(use))) return true;
  return false;
}

static void remove_marker(ct_reader *r, LLVMValueRef function) {
  bool is_request = ct_marker_of_function(function).kind == CT_COTAN_REQUEST;
  ct_llvm_values calls = ct_calls_of(r, function);
  CT_EACH(i, calls) {
    if (!is_request || !is_still_used(calls.items[i]))
      ct_replace_call(r, calls.items[i], first_argument(calls.items[i]));
  }
  ct_llvm_drop_dead_constants(function);
  LLVMUseRef use = LLVMGetFirstUse(function);
  if (use)
    (void)ct_refuse(r, ct_llvm_location(r->arena, LLVMGetUser(use)),
                    "'%s' is used as a value; call it directly",
                    ct_llvm_display_name(r->arena, function));
  else LLVMDeleteFunction(function);
}

static void erase_idle_readers(LLVMValueRef value) {
  for (LLVMUseRef use = LLVMGetFirstUse(value), next; use; use = next) {
    next = LLVMGetNextUse(use);
    LLVMValueRef user = LLVMGetUser(use);
    if (!LLVMIsALoadInst(user) && !LLVMIsACastInst(user)) continue;
    erase_idle_readers(user);
    if (!LLVMGetFirstUse(user)) LLVMInstructionEraseFromParent(user);
  }
}

// Programs often declare these globals and define them nowhere.
static void remove_enzyme_words(ct_reader *r) {
  for (LLVMValueRef g = LLVMGetFirstGlobal(r->module), next; g; g = next) {
    next = LLVMGetNextGlobal(g);
    if (!ct_enzyme_word(g)) continue;
    erase_idle_readers(g);
    ct_llvm_drop_dead_constants(g);
    if (!LLVMIsDeclaration(g)) continue;
    if (!LLVMGetFirstUse(g)) {
      LLVMDeleteGlobal(g);
      continue;
    }
    LLVMSetInitializer(g, LLVMConstNull(LLVMGlobalGetValueType(g)));
    LLVMSetLinkage(g, LLVMWeakAnyLinkage);
  }
}

static void read_requests(ct_reader *r) {
  ct_llvm_values markers = marker_functions(r);
  if (!markers.len) return;
  ct_label_field_calls(r->arena, r->module);
  CT_EACH(i, markers) lower_hints(r, markers.items[i]);
  ct_llvm_values holders = ct_expose_requests(r);
  CT_EACH(i, holders) read_function(r, holders.items[i]);
  CT_EACH(i, holders) ct_read_fortran_requests(r, holders.items[i]);
  if (r->failed) return;
  ct_check_sweeps_pair(r);
  CT_EACH(i, r->out->requests) ct_find_unused_results(&r->out->requests.items[i]);
  markers = marker_functions(r);
  CT_EACH(i, markers) remove_marker(r, markers.items[i]);
  remove_enzyme_words(r);
}

ct_status ct_read_wishes(LLVMModuleRef program, ct_diag *diag, ct_llvm_wishes *out) {
  *out = (ct_llvm_wishes){0};
  LLVMContextRef context = LLVMGetModuleContext(program);
  ct_reader r = {.module = program,
                 .context = context,
                 .layout = LLVMGetModuleDataLayout(program),
                 .builder = LLVMCreateBuilderInContext(context),
                 .arena = diag->arena,
                 .diag = diag,
                 .out = out};
  ct_label_trampolines(&r);
  ct_read_registrations(&r);
  ct_adapt_rules(&r);
  read_requests(&r);
  ct_bypass_trampolines(&r);
  LLVMDisposeBuilder(r.builder);
  return r.failed ? CT_FAILED : CT_OK;
}
