// forks.c: turn the forks of parallel regions into calls of workers; parallel.h has the idea.
// A region captures variables by address. Those that it only reads go to the worker by value, so
// that they are values on both sides, as they would be round a plain loop.
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Error.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include "front/llvm/parallel.h"

enum { THREAD_ARGUMENTS = 2, DEEPEST_CALL = 4 };

typedef struct {
  LLVMValueRef fork, body;
  LLVMValueRef call;    // of the body, directly, for the time being
  LLVMValueRef push;    // of a number of threads, or null
  LLVMValueRef wanted;  // that number
  ct_map inlined;
  LLVMTypeRef *by_value;  // for each argument: its type as a value, or null
} region;

typedef struct {
  ct_llvm_job *job;
  LLVMContextRef context;
  LLVMBuilderRef b;
} lowerer;

static LLVMValueRef int32(const lowerer *l, unsigned value) {
  return LLVMConstInt(LLVMInt32TypeInContext(l->context), value, false);
}

static void promote_locals(LLVMValueRef function) {
  LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                 ct_attribute_kind("optnone"));
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMConsumeError(LLVMRunPassesOnFunction(function, "sroa<modify-cfg>", NULL, options));
  LLVMDisposePassBuilderOptions(options);
}

// With debug information, clang puts the code of a region in a second function.
static void prepare_body(const lowerer *l, LLVMValueRef body) {
  ct_llvm_values all = ct_instructions_of(l->job->arena, body);
  CT_EACH(i, all) {
    LLVMValueRef callee = ct_callee_of(all.items[i]);
    if (callee && strstr(ct_name_of(callee), "omp_outlined_debug__")) ct_llvm_inline(all.items[i]);
  }
  promote_locals(body);
}

// The builder stands in it afterwards.
static LLVMValueRef add_function(const lowerer *l, const char *name, LLVMValueRef like,
                                 ct_llvm_values arguments) {
  ct_arena *arena = l->job->arena;
  LLVMTypeRef *types = CT_NEW_ARRAY(arena, LLVMTypeRef, arguments.len);
  CT_EACH(i, arguments) types[i] = LLVMTypeOf(arguments.items[i]);
  LLVMValueRef f = LLVMAddFunction(
      l->job->work, name,
      LLVMFunctionType(LLVMVoidTypeInContext(l->context), types, (unsigned)arguments.len, false));
  unsigned count = LLVMGetAttributeCountAtIndex(like, LLVMAttributeFunctionIndex);
  LLVMAttributeRef *attributes = CT_NEW_ARRAY(arena, LLVMAttributeRef, count);
  LLVMGetAttributesAtIndex(like, LLVMAttributeFunctionIndex, attributes);
  for (unsigned i = 0; i < count; i++)
    LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex, attributes[i]);
  LLVMRemoveEnumAttributeAtIndex(f, LLVMAttributeFunctionIndex, ct_attribute_kind("alwaysinline"));
  CT_PUSH(arena, &l->job->own_names, ct_llvm_name(arena, f));
  LLVMPositionBuilderAtEnd(l->b, LLVMAppendBasicBlockInContext(l->context, f, ""));
  LLVMSetCurrentDebugLocation2(l->b, ct_llvm_locate_like(f, like));
  return f;
}

static LLVMValueRef call(const lowerer *l, LLVMValueRef callee, ct_llvm_values arguments) {
  return LLVMBuildCall2(l->b, LLVMGlobalGetValueType(callee), callee, arguments.items,
                        (unsigned)arguments.len, "");
}

static void end_with(const lowerer *l, LLVMValueRef callee, ct_llvm_values arguments) {
  LLVMValueRef last = call(l, callee, arguments);
  LLVMBuildRetVoid(l->b);
  ct_llvm_inline(last);
}

static LLVMValueRef only_user(LLVMValueRef value) {
  LLVMUseRef use = LLVMGetFirstUse(value);
  return use && !LLVMGetNextUse(use) ? LLVMGetUser(use) : NULL;
}

// The stores that fill the struct in which flang passes all that a region captures; or none.
static ct_llvm_values field_stores(const lowerer *l, LLVMValueRef fork, LLVMValueRef record) {
  ct_llvm_values stores = {0};
  if (!LLVMIsAAllocaInst(record) || !ct_has_prefix(ct_name_of(record), "structArg")) return stores;
  CT_EACH_LLVM_USE(use, record) {
    LLVMValueRef field = LLVMGetUser(use), store = only_user(field);
    if (field == fork) continue;
    if (!LLVMIsAGetElementPtrInst(field) || !store || !LLVMIsAStoreInst(store) ||
        LLVMGetInstructionParent(store) != LLVMGetInstructionParent(fork))
      return (ct_llvm_values){0};
    CT_PUSH(l->job->arena, &stores, store);
  }
  return stores;
}

// Gives the region a body that takes the fields one by one, as clang's does.
static void spread_fields(const lowerer *l, region *r, ct_llvm_values *arguments) {
  LLVMValueRef record = arguments->items[THREAD_ARGUMENTS];
  ct_llvm_values stores = field_stores(l, r->fork, record), inside = {0};
  if (!stores.len) return;
  arguments->len = THREAD_ARGUMENTS;
  CT_EACH(i, stores) CT_PUSH(l->job->arena, arguments, LLVMGetOperand(stores.items[i], 0));
  LLVMValueRef spread = add_function(l, "cotan.region", r->body, *arguments);
  for (unsigned i = 0; i < THREAD_ARGUMENTS; i++)
    CT_PUSH(l->job->arena, &inside, LLVMGetParam(spread, i));
  CT_PUSH(l->job->arena, &inside, LLVMBuildAlloca(l->b, LLVMGetAllocatedType(record), ""));
  CT_EACH(i, stores) {
    LLVMValueRef field = LLVMInstructionClone(LLVMGetOperand(stores.items[i], 1));
    LLVMSetOperand(field, 0, inside.items[THREAD_ARGUMENTS]);
    LLVMInsertIntoBuilder(l->b, field);
    LLVMInstructionSetDebugLoc(field, LLVMGetCurrentDebugLocation2(l->b));
    LLVMBuildStore(l->b, LLVMGetParam(spread, THREAD_ARGUMENTS + (unsigned)i), field);
    LLVMInstructionEraseFromParent(stores.items[i]);
  }
  end_with(l, r->body, inside);
  promote_locals(r->body = spread);
}

static bool is_serialized(LLVMValueRef i) { return ct_llvm_calls(i, "__kmpc_serialized_parallel"); }
static bool is_fork(LLVMValueRef i) {
  return ct_llvm_calls(i, "__kmpc_fork_call") || is_serialized(i);
}

static LLVMValueRef previous(LLVMValueRef instruction) {
  if (LLVMGetPreviousInstruction(instruction)) return LLVMGetPreviousInstruction(instruction);
  LLVMUseRef edge = LLVMGetFirstUse(LLVMBasicBlockAsValue(LLVMGetInstructionParent(instruction)));
  return edge ? LLVMIsAInstruction(LLVMGetUser(edge)) : NULL;
}

static LLVMValueRef find_push(const lowerer *l, LLVMValueRef fork) {
  ct_map seen = {0};
  for (LLVMValueRef i = previous(fork); i && !is_fork(i) && !ct_map_get(&seen, (uintptr_t)i);
       i = previous(i)) {
    if (ct_llvm_calls(i, "__kmpc_push_num_threads")) return i;
    ct_map_put(l->job->arena, &seen, (uintptr_t)i, i);
  }
  return NULL;
}

// Where its `if` clause is false, clang calls the body of a region itself.
static bool find_body(region *r) {
  for (LLVMValueRef i = r->fork; is_serialized(r->fork) && i; i = LLVMGetNextInstruction(i)) {
    if (!ct_callee_of(i) || LLVMIsDeclaration(ct_callee_of(i))) continue;
    LLVMValueRef next = LLVMGetNextInstruction(i);
    if (!next || !ct_llvm_calls(next, "__kmpc_end_serialized_parallel")) continue;
    r->body = ct_callee_of(r->call = i);
    return true;
  }
  r->body = LLVMGetNumArgOperands(r->fork) > 2 ? LLVMIsAFunction(LLVMGetOperand(r->fork, 2)) : NULL;
  return r->body && !LLVMIsDeclaration(r->body) && LLVMIsACallInst(r->fork);
}

static void call_directly(const lowerer *l, region *r) {
  bool has_condition = ct_llvm_calls(r->fork, "__kmpc_fork_call_if");
  r->wanted = r->push ? LLVMGetOperand(r->push, 2) : int32(l, 0);
  if (r->call) {
    r->wanted = int32(l, 1);
    LLVMInstructionEraseFromParent(LLVMGetNextInstruction(r->call));
    return;
  }
  ct_llvm_values arguments = {0};
  for (unsigned i = 0; i < LLVMCountParams(r->body); i++)
    CT_PUSH(l->job->arena, &arguments,
            i < THREAD_ARGUMENTS ? LLVMConstNull(LLVMTypeOf(r->body))
                                 : LLVMGetOperand(r->fork, i + 1 + has_condition));
  if (arguments.len == THREAD_ARGUMENTS + 1) spread_fields(l, r, &arguments);
  LLVMPositionBuilderBefore(l->b, r->fork);
  LLVMSetCurrentDebugLocation2(l->b, LLVMInstructionGetDebugLoc(r->fork));
  if (has_condition) {
    LLVMValueRef forks = LLVMBuildIsNotNull(l->b, LLVMGetOperand(r->fork, 3), "");
    r->wanted = LLVMBuildSelect(l->b, forks, r->wanted, int32(l, 1), "");
  }
  r->call = call(l, r->body, arguments);
}

// Whether the address leads only to loads and stores, and is kept nowhere.
static bool stays_in_sight(LLVMValueRef address, int depth) {
  CT_EACH_LLVM_USE(use, address) {
    LLVMValueRef user = LLVMGetUser(use), callee = ct_callee_of(user);
    if (LLVMIsALoadInst(user) || ct_llvm_calls(user, "llvm.lifetime.")) continue;
    if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != address) continue;
    if (!callee || LLVMIsDeclaration(callee) || !depth) return false;
    for (unsigned i = 0; i < LLVMGetNumArgOperands(user); i++)
      if (LLVMGetOperand(user, i) == address &&
          (i >= LLVMCountParams(callee) || !stays_in_sight(LLVMGetParam(callee, i), depth - 1)))
        return false;
  }
  return true;
}

// The one type as which it is loaded, if nothing else is done with it.
static LLVMTypeRef loaded_type(LLVMValueRef address) {
  LLVMTypeRef type = NULL;
  CT_EACH_LLVM_USE(use, address) {
    LLVMValueRef user = LLVMGetUser(use);
    if (!LLVMIsALoadInst(user) || LLVMGetVolatile(user) || ct_is_atomic(user) ||
        (type && type != LLVMTypeOf(user)))
      return NULL;
    type = LLVMTypeOf(user);
  }
  return type;
}

static void choose_values(const lowerer *l, region *r) {
  unsigned count = LLVMCountParams(r->body);
  r->by_value = CT_NEW_ARRAY(l->job->arena, LLVMTypeRef, count);
  for (unsigned i = THREAD_ARGUMENTS; i < count; i++) {
    LLVMValueRef variable = LLVMIsAAllocaInst(LLVMGetOperand(r->call, i));
    unsigned captures = 0;
    for (unsigned k = 0; k < count; k++) captures += LLVMGetOperand(r->call, k) == variable;
    if (captures != 1 || !stays_in_sight(variable, DEEPEST_CALL)) continue;
    LLVMTypeRef type = loaded_type(LLVMGetParam(r->body, i));
    if (type == LLVMGetAllocatedType(variable) && LLVMIsAConstant(LLVMGetOperand(variable, 0)))
      r->by_value[i] = type;
  }
}

static LLVMValueRef in_memory(const lowerer *l, LLVMValueRef value) {
  LLVMValueRef slot = LLVMBuildAlloca(l->b, LLVMTypeOf(value), "");
  LLVMBuildStore(l->b, value, slot);
  return slot;
}

static void call_worker(const lowerer *l, const region *r) {
  ct_arena *arena = l->job->arena;
  ct_llvm_values outside = {0}, inside = {0};
  unsigned count = LLVMCountParams(r->body);
  LLVMPositionBuilderBefore(l->b, r->call);
  LLVMSetCurrentDebugLocation2(l->b, LLVMInstructionGetDebugLoc(r->call));
  CT_PUSH(arena, &outside, r->wanted);
  for (unsigned i = THREAD_ARGUMENTS; i < count; i++) {
    LLVMValueRef given = LLVMGetOperand(r->call, i);
    CT_PUSH(arena, &outside,
            r->by_value[i] ? LLVMBuildLoad2(l->b, r->by_value[i], given, "") : given);
  }
  LLVMValueRef worker = add_function(l, CT_WORKER_PREFIX, r->body, outside);
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef own = i < THREAD_ARGUMENTS ? int32(l, 0) : LLVMGetParam(worker, i - 1);
    CT_PUSH(arena, &inside, i < THREAD_ARGUMENTS || r->by_value[i] ? in_memory(l, own) : own);
  }
  end_with(l, r->body, inside);
  ct_inline_members(l->job, worker, &r->inlined);
  ct_map_put(arena, &l->job->without_forks, (uintptr_t)worker, worker);
  LLVMPositionBuilderBefore(l->b, r->call);
  LLVMSetCurrentDebugLocation2(l->b, LLVMInstructionGetDebugLoc(r->call));
  call(l, worker, outside);
  LLVMInstructionEraseFromParent(r->call);
}

// The models keep their place in a loop there; the argument only named a place in the source.
static void add_dispatch_state(const lowerer *l, LLVMValueRef function, ct_llvm_values all) {
  LLVMValueRef state = NULL;
  CT_EACH(i, all) {
    if (!ct_llvm_calls(all.items[i], "__kmpc_dispatch_") ||
        !ct_model_of(l->job->arena, ct_callee_of(all.items[i])))
      continue;
    LLVMPositionBuilderBefore(l->b, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
    if (!state)
      state = LLVMBuildAlloca(l->b, LLVMArrayType2(LLVMInt64TypeInContext(l->context), 3), "");
    LLVMSetOperand(all.items[i], 0, state);
  }
}

static bool can_lower(const lowerer *l, region *r) {
  if (!find_body(r)) return false;
  prepare_body(l, r->body);
  const char *why = ct_survey_region(l->job, r->body, &r->inlined);
  if (why)
    LLVMAddCallSiteAttribute(
        r->fork, LLVMAttributeFunctionIndex,
        LLVMCreateStringAttribute(l->context, CT_REFUSAL_ATTRIBUTE, strlen(CT_REFUSAL_ATTRIBUTE),
                                  why, (unsigned)strlen(why)));
  r->push = find_push(l, r->fork);
  return !why;
}

void ct_lower_forks(ct_llvm_job *job, LLVMValueRef function) {
  if (!job->is_parallel || ct_map_get(&job->without_forks, (uintptr_t)function)) return;
  ct_map_put(job->arena, &job->without_forks, (uintptr_t)function, function);
  LLVMContextRef context = LLVMGetModuleContext(job->work);
  lowerer l = {job, context, LLVMCreateBuilderInContext(context)};
  ct_llvm_values all = ct_instructions_of(job->arena, function);
  add_dispatch_state(&l, function, all);
  CT_VEC(region) regions = {0};
  CT_EACH(i, all) {
    region r = {.fork = all.items[i]};
    if (is_fork(r.fork) && can_lower(&l, &r)) CT_PUSH(job->arena, &regions, r);
  }
  CT_EACH(i, regions) call_directly(&l, &regions.items[i]);
  ct_map erased = {0};
  CT_EACH(i, regions) {
    LLVMValueRef push = regions.items[i].push;
    LLVMInstructionEraseFromParent(regions.items[i].fork);
    if (!push || ct_map_get(&erased, (uintptr_t)push)) continue;
    ct_map_put(job->arena, &erased, (uintptr_t)push, push);
    LLVMInstructionEraseFromParent(push);
  }
  CT_EACH(i, regions) choose_values(&l, &regions.items[i]);
  CT_EACH(i, regions) call_worker(&l, &regions.items[i]);
  LLVMDisposeBuilder(l.b);
}
