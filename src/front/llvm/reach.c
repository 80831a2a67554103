// reach.c: which functions a derivative may enter.
// An indirect call may reach each function of its type whose address is taken; a virtual call only
// those in its slot, and a call through a field only those that fields.c allows. A guess that is
// too narrow is safe, since each such call checks at run time.
#include <llvm-c/Target.h>

#include "front/llvm/fields.h"
#include "front/llvm/parallel.h"
#include "front/llvm/reader.h"
#include "front/llvm/work.h"

static void mark_returning(ct_arena *arena, ct_map *found, LLVMBasicBlockRef last) {
  CT_VEC(LLVMBasicBlockRef) worklist = {0};
  CT_PUSH(arena, &worklist, last);
  while (worklist.len) {
    LLVMBasicBlockRef block = worklist.items[--worklist.len];
    if (ct_map_get(found, (uintptr_t)block)) continue;
    ct_map_put(arena, found, (uintptr_t)block, block);
    for (LLVMUseRef use = LLVMGetFirstUse(LLVMBasicBlockAsValue(block)); use;
         use = LLVMGetNextUse(use))
      if (LLVMIsAInstruction(LLVMGetUser(use)))
        CT_PUSH(arena, &worklist, LLVMGetInstructionParent(LLVMGetUser(use)));
  }
}

ct_map ct_returning_blocks(ct_arena *arena, LLVMValueRef function,
                           bool (*also_returns)(LLVMValueRef)) {
  ct_map found = {0};
  CT_EACH_LLVM_BLOCK(block, function) {
    CT_EACH_LLVM_INSTRUCTION(i, block) {
      if (LLVMIsAReturnInst(i) || (also_returns && also_returns(i)))
        mark_returning(arena, &found, block);
    }
  }
  return found;
}

static bool is_only_called(LLVMValueRef call, LLVMValueRef function) {
  const char *callee = ct_name_of(LLVMGetCalledValue(call));
  if (!strcmp(callee, "__cxa_atexit") || !strcmp(callee, "__cxa_throw")) return true;
  if (ct_has_prefix(callee, "__kmpc_fork_") || ct_has_prefix(callee, "__kmpc_reduce")) return true;
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (LLVMGetOperand(call, i) == function) return false;
  return true;
}

// The global whose initializer holds `constant`, or the constant itself if code uses it.
static LLVMValueRef holder_of(LLVMValueRef constant) {
  while (!LLVMIsAGlobalValue(constant) && LLVMGetFirstUse(constant)) {
    LLVMValueRef user = LLVMGetUser(LLVMGetFirstUse(constant));
    if (!LLVMIsAConstant(user)) break;
    constant = user;
  }
  return constant;
}

// Slots count from the entry after the type information, or for want of that from the first
// function.
static void add_slots(ct_llvm_job *job, LLVMValueRef function, LLVMValueRef table) {
  int64_t start = -1;
  for (int i = 0; i < LLVMGetNumOperands(table); i++) {
    LLVMValueRef entry = LLVMGetOperand(table, (unsigned)i);
    if (ct_has_prefix(ct_name_of(entry), "_ZTI")) start = i + 1;
    if (start < 0 && LLVMIsAFunction(entry)) start = i;
    if (entry == function)
      CT_PUSH(job->arena, &job->targets,
              (ct_llvm_target){function, 8 * (i - start), UINT64_MAX, false});
  }
}

// The run time keeps its callbacks to itself. As arms of the user's calls they would join all
// memory.
bool ct_is_support(LLVMValueRef code) {
  static const char key[] = "cotan-support";
  if (LLVMIsAInstruction(code)) code = LLVMGetBasicBlockParent(LLVMGetInstructionParent(code));
  return LLVMIsAFunction(code) && !LLVMIsDeclaration(code) &&
         LLVMGetStringAttributeAtIndex(code, LLVMAttributeFunctionIndex, key, sizeof key - 1);
}

static void find_target(ct_llvm_job *job, LLVMValueRef function) {
  size_t first = job->targets.len;
  uint64_t fields = 0;
  if (ct_is_precompiled_rust(function)) return;
  ct_llvm_drop_dead_constants(function);
  for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAFunction(user) || LLVMIsABlockAddress(user)) continue;
    if (ct_is_support(function) || ct_is_support(user)) continue;
    if (ct_is_call(user) && is_only_called(user, function)) continue;
    if (LLVMIsAConstantArray(user) && ct_has_prefix(ct_name_of(holder_of(user)), "_ZTV")) {
      add_slots(job, function, user);
      continue;
    }
    int64_t slot = ct_rust_slot(user, function);
    if (slot >= 0) {
      CT_PUSH(job->arena, &job->targets, (ct_llvm_target){function, slot, UINT64_MAX, false});
      continue;
    }
    fields |= ct_fields_filled_by(LLVMGetModuleDataLayout(job->work), user, function);
  }
  if (!fields) return;
  if (job->targets.len > first) fields = UINT64_MAX;
  job->targets.len = first;
  CT_PUSH(job->arena, &job->targets, (ct_llvm_target){function, -1, fields, false});
}

// rustc passes a virtual table as an argument, and says this of the loads from it.
static bool is_invariant(LLVMValueRef load) {
  static const char kind[] = "invariant.load";
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(load));
  return LLVMGetMetadata(load, LLVMGetMDKindIDInContext(context, kind, sizeof kind - 1));
}

static bool may_use_slot(LLVMValueRef callee, int64_t slot) {
  if (!LLVMIsALoadInst(callee)) return LLVMIsAPHINode(callee) || LLVMIsASelectInst(callee);
  LLVMValueRef address = LLVMGetOperand(callee, 0);
  bool is_argument = LLVMIsAArgument(ct_without_offsets(address, false)) && !is_invariant(callee);
  if (!LLVMIsAGetElementPtrInst(address))
    return !slot && !LLVMIsAAllocaInst(address) && !is_argument;
  LLVMValueRef index = LLVMGetOperand(address, 1);
  if (LLVMGetNumOperands(address) != 2 || is_argument) return false;
  if (!LLVMIsAConstantInt(index)) return true;
  bool in_bytes = LLVMGetTypeKind(LLVMGetGEPSourceElementType(address)) == LLVMIntegerTypeKind;
  return LLVMConstIntGetSExtValue(index) == (in_bytes ? slot : slot / 8);
}

bool ct_may_call(LLVMValueRef indirect_call, const ct_llvm_target *target) {
  if (LLVMGetCalledFunctionType(indirect_call) != LLVMGlobalGetValueType(target->function))
    return false;
  if (!(target->fields & ct_fields_called_by(indirect_call))) return false;
  return target->slot < 0 || may_use_slot(LLVMGetCalledValue(indirect_call), target->slot);
}

LLVMValueRef ct_model_of(ct_arena *arena, LLVMValueRef function) {
  if (!LLVMIsDeclaration(function) || ct_is_placeholder(function)) return NULL;
  const char *name = ct_format(arena, "cotan_model_%s", ct_name_of(function));
  LLVMValueRef model = LLVMGetNamedFunction(LLVMGetGlobalParent(function), name);
  return model && !LLVMIsDeclaration(model) ? model : NULL;
}

const ct_llvm_rule *ct_rule_of(const ct_llvm_job *job, LLVMValueRef subject) {
  CT_EACH(i, job->wishes.rules) {
    if (job->wishes.rules.items[i].subject == subject) return &job->wishes.rules.items[i];
  }
  return NULL;
}

bool ct_is_differentiable_runtime(LLVMValueRef function) {
  const char *name = ct_name_of(function);
  return ct_has_prefix(name, "cotan_table_") || ct_has_prefix(name, "cotan_untyped_");
}

typedef struct {
  ct_llvm_job *job;
  ct_map reached;
  ct_llvm_values worklist;
} search;

static void reach(search *s, LLVMValueRef function) {
  if (!function || ct_map_get(&s->reached, (uintptr_t)function)) return;
  s->job->has_messages |= !strcmp(ct_name_of(function), CT_EVENT);
  if (ct_has_prefix(ct_name_of(function), "cotan_tape_") ||
      ct_has_prefix(ct_name_of(function), "cotan_team_") ||
      ct_has_prefix(ct_name_of(function), "cotan_mpi_") ||
      ct_has_prefix(ct_name_of(function), "cotan_opaque_") ||
      !strcmp(ct_name_of(function), "cotan_fail"))
    return;
  ct_map_put(s->job->arena, &s->reached, (uintptr_t)function, function);
  CT_PUSH(s->job->arena, &s->worklist, function);
}

static void reach_from_call(search *s, LLVMValueRef call) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  if (LLVMIsAFunction(callee)) reach(s, callee);
  for (size_t i = 0;
       !LLVMIsAFunction(callee) && !LLVMIsAInlineAsm(callee) && i < s->job->targets.len; i++) {
    ct_llvm_target *target = &s->job->targets.items[i];
    if (!ct_may_call(call, target)) continue;
    target->is_reached = true;
    reach(s, target->function);
  }
}

static void reach_from_stub(search *s, LLVMValueRef function) {
  ct_llvm_job *job = s->job;
  CT_EACH(i, job->wishes.requests) job->is_nested |= job->wishes.requests.items[i].stub == function;
}

// A function that never returns may still throw into a handler of its caller, so all of it counts.
static void reach_from_function(search *s, LLVMValueRef function) {
  const ct_llvm_rule *rule = ct_rule_of(s->job, function);
  if (rule) {
    reach(s, rule->forward);
    reach(s, rule->augmented);
    reach(s, rule->reverse);
    if (rule->like)
      reach(s, LLVMGetNamedFunction(s->job->work,
                                    ct_format(s->job->arena, "cotan_model_%s", rule->like)));
  }
  reach(s, ct_model_of(s->job->arena, function));
  if (LLVMIsDeclaration(function)) reach_from_stub(s, function);
  ct_lower_forks(s->job, function);
  ct_map returning = ct_returning_blocks(s->job->arena, function, NULL);
  CT_EACH_LLVM_BLOCK(block, function) {
    CT_EACH_LLVM_INSTRUCTION(instruction, block) {
      if (!ct_is_call(instruction)) continue;
      bool is_direct = LLVMIsAFunction(LLVMGetCalledValue(instruction));
      if (is_direct || ct_map_get(&returning, (uintptr_t)block)) reach_from_call(s, instruction);
    }
  }
}

static void drain(search *s) {
  while (s->worklist.len) reach_from_function(s, s->worklist.items[--s->worklist.len]);
}

ct_map ct_find_reached(ct_llvm_job *job) {
  search s = {.job = job};
  CT_EACH_LLVM_FUNCTION(f, job->work) find_target(job, f);
  CT_EACH(i, job->wishes.requests) reach(&s, job->wishes.requests.items[i].root);
  drain(&s);
  CT_EACH_LLVM_FUNCTION(f, job->work) {
    if (job->is_nested && ct_is_differentiable_runtime(f)) reach(&s, f);
  }
  drain(&s);
  return s.reached;
}
