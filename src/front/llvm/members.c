// members.c: bring all that concerns a team into its worker, or say what stands in the way.
// Functions that share out loops, synchronize or ask for their thread's number are inlined.
#include "front/llvm/parallel.h"

enum { USES_TEAM = 1, HAS_ATOMICS = 2 };

typedef struct {
  LLVMValueRef function;
  unsigned needs;
  ct_llvm_values callees;
  bool is_indirect, is_open, is_done;
} visit;

typedef struct {
  ct_llvm_job *job;
  ct_map visits;
  CT_VEC(visit *) all;
  const char *obstacle;
} survey;

static const char *const threadprivate =
    "a threadprivate or thread-local variable; use a private one, or an array with an element for "
    "each thread";

// The reverse sweep would not know the order in which the threads came by.
static const char *const foreign_lock =
    "a way to synchronize that cotan cannot reverse; use a critical section, a plain lock or a "
    "barrier";

// The first row whose prefix matches decides.
static const struct {
  const char *prefix, *what;
} constructs[] = {
    {"__kmpc_global_thread_num", NULL},
    {"__kmpc_omp_task", "tasks; use a parallel loop or sections"},
    {"__kmpc_task", "tasks; use a parallel loop or sections"},
    {"__kmpc_cancel", "cancellation; let the loop skip its remaining iterations"},
    {"__kmpc_doacross", "an ordered loop with dependences; use barriers between wavefronts"},
    {"__kmpc_threadprivate", threadprivate},
    {"__kmpc_fork_call",
     "a region that is refused, or that recursion leads back to; take that out"},
    {"__kmpc_",
     "a construct that cotan does not know; the manual's page parallel.md lists those it does"},
    {"__tgt_", "a target region; run that code on the host"},
    {"omp_test_", foreign_lock},
    {"pthread_mutex_t", foreign_lock},
    {"pthread_mutex_clock", foreign_lock},
    {"pthread_spin_try", foreign_lock},
    {"pthread_rwlock_", foreign_lock},
    {"pthread_cond_", foreign_lock},
    {"pthread_barrier_", foreign_lock},
    {"_ZNSt18condition_variable", foreign_lock},
    {"sem_", foreign_lock},
    {"mtx_t", foreign_lock},
    {"cnd_", foreign_lock},
    {"omp_get_ancestor_thread_num", "the threads of outer teams; pass their numbers in variables"},
};

static void object(survey *s, LLVMValueRef place, const char *what) {
  if (s->obstacle || !what) return;
  ct_arena *arena = s->job->arena;
  const ct_loc *loc = ct_llvm_location(arena, place);
  s->obstacle = ct_format(arena, "cannot differentiate this parallel region: %s uses %s",
                          loc ? ct_format(arena, "at %s:%u it", loc->file, loc->line) : "it", what);
}

// What stands for a function of OpenMP's in a worker, or null.
static LLVMValueRef stand_in(const ct_llvm_job *job, LLVMValueRef callee) {
  if (!LLVMIsDeclaration(callee)) return NULL;
  if (ct_has_prefix(ct_name_of(callee), "__kmpc_") && ct_model_of(job->arena, callee))
    return ct_model_of(job->arena, callee);
  return LLVMGetNamedFunction(job->work,
                              ct_format(job->arena, "cotan_member_%s", ct_name_of(callee)));
}

static visit *visit_of(survey *s, LLVMValueRef function) {
  visit *v = ct_map_get(&s->visits, (uintptr_t)function);
  if (v) return v;
  v = CT_NEW(s->job->arena, visit);
  v->function = function;
  ct_map_put(s->job->arena, &s->visits, (uintptr_t)function, v);
  CT_PUSH(s->job->arena, &s->all, v);
  return v;
}

static void note_declared(survey *s, visit *v, LLVMValueRef call, LLVMValueRef callee) {
  LLVMValueRef model = stand_in(s->job, callee);
  if (model && LLVMGlobalGetValueType(model) == LLVMGetCalledFunctionType(call)) {
    v->needs |= USES_TEAM;
    return;
  }
  for (size_t i = 0; i < CT_COUNT(constructs); i++) {
    if (!ct_has_prefix(ct_name_of(callee), constructs[i].prefix)) continue;
    object(s, call, constructs[i].what);
    return;
  }
}

static void note_call(survey *s, visit *v, LLVMValueRef call) {
  LLVMValueRef callee = ct_callee_of(call);
  if (callee && LLVMIsDeclaration(callee)) note_declared(s, v, call, callee);
  else if (callee && !ct_is_worker(callee) && !ct_is_support(callee))
    CT_PUSH(s->job->arena, &v->callees, visit_of(s, callee)->function);
  if (callee || LLVMIsAInlineAsm(LLVMGetCalledValue(call))) return;
  CT_EACH(i, s->job->targets) {
    const ct_llvm_target *target = &s->job->targets.items[i];
    if (ct_may_call(call, target)) visit_of(s, target->function)->is_indirect = true;
  }
}

static bool is_thread_local(LLVMValueRef v) {
  if (LLVMIsAConstantExpr(v)) return is_thread_local(LLVMGetOperand(v, 0));
  return LLVMIsAGlobalVariable(v) && LLVMIsThreadLocal(v);
}

static bool may_take_lock(LLVMValueRef i) {
  return LLVMIsAAtomicCmpXchgInst(i) ||
         (LLVMIsAAtomicRMWInst(i) && LLVMGetAtomicRMWBinOp(i) == LLVMAtomicRMWBinOpXchg);
}

static void note_function(survey *s, visit *v) {
  ct_lower_forks(s->job, v->function);
  ct_llvm_values all = ct_instructions_of(s->job->arena, v->function);
  CT_EACH(i, all) {
    if (ct_is_call(all.items[i])) note_call(s, v, all.items[i]);
    if (ct_is_atomic(all.items[i])) v->needs |= HAS_ATOMICS;
    if (may_take_lock(all.items[i])) v->needs |= USES_TEAM;
    for (int k = 0; k < LLVMGetNumOperands(all.items[i]); k++)
      if (is_thread_local(LLVMGetOperand(all.items[i], (unsigned)k)))
        object(s, all.items[i], threadprivate);
  }
}

static void spread_needs(survey *s) {
  for (bool changed = true; changed;) {
    changed = false;
    CT_EACH(i, s->all) {
      visit *v = s->all.items[i];
      unsigned before = v->needs;
      CT_EACH(k, v->callees) v->needs |= visit_of(s, v->callees.items[k])->needs;
      changed |= v->needs != before;
    }
  }
}

// Atomics that stay where they are keep their plain meaning.
static void choose_inlined(survey *s, visit *v, ct_map *inlined) {
  if (!v->needs || v->is_done) return;
  if (v->is_open || ct_rule_of(s->job, v->function)) {
    if (v->needs & USES_TEAM)
      object(
          s, v->function,
          "OpenMP or a lock in a function that is recursive, inactive or has a rule; pass that the "
          "thread's number, and synchronize outside it");
    ct_map_put(s->job->arena, inlined, (uintptr_t)v->function, NULL);
    return;
  }
  ct_map_put(s->job->arena, inlined, (uintptr_t)v->function, v->function);
  v->is_open = true;
  CT_EACH(i, v->callees) choose_inlined(s, visit_of(s, v->callees.items[i]), inlined);
  v->is_done = true;
}

const char *ct_survey_region(ct_llvm_job *job, LLVMValueRef body, ct_map *inlined) {
  survey s = {.job = job};
  visit_of(&s, body);
  CT_EACH(i, s.all) note_function(&s, s.all.items[i]);
  spread_needs(&s);
  CT_EACH(i, s.all) {
    const visit *v = s.all.items[i];
    if (v->is_indirect && (v->needs & USES_TEAM))
      object(
          &s, v->function,
          "OpenMP or a lock in a function that it may call through a pointer; call that directly");
  }
  choose_inlined(&s, visit_of(&s, body), inlined);
  return s.obstacle;
}

static bool inline_call(const ct_llvm_job *job, LLVMValueRef call, const ct_map *inlined) {
  LLVMValueRef callee = ct_callee_of(call), model = callee ? stand_in(job, callee) : NULL;
  if (!callee) return false;
  if (model && LLVMGlobalGetValueType(model) == LLVMGetCalledFunctionType(call))
    LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1, model);
  bool is_model =
      !LLVMIsDeclaration(ct_callee_of(call)) &&
      (ct_llvm_calls(call, "cotan_member_") || ct_llvm_calls(call, "cotan_model___kmpc_"));
  return (is_model || ct_map_get(inlined, (uintptr_t)callee)) && ct_llvm_inline(call);
}

void ct_inline_members(const ct_llvm_job *job, LLVMValueRef worker, const ct_map *inlined) {
  for (bool changed = true; changed;) {
    ct_llvm_values all = ct_instructions_of(job->arena, worker), calls = {0};
    CT_EACH(i, all) {
      if (ct_callee_of(all.items[i])) CT_PUSH(job->arena, &calls, all.items[i]);
    }
    changed = false;
    CT_EACH(i, calls) changed |= inline_call(job, calls.items[i], inlined);
  }
}
