// simplify.c: LLVM's share of the pre-AD stage, on the work module.
//
// The pipeline is our own, because the standard ones do three kinds of harm. They unroll, unswitch,
// vectorize and thread jumps, which hides loops. They turn typed loops into untyped copies. And
// they carry loaded values round loops, which the reverse sweep then must save where it could have
// loaded again. No pass here changes a signature, so each function still stands for its original.
//
// Comparisons of floats are hidden in calls, or `p == 2 ? x * p : y` would become `x * 2`.
#include <llvm-c/Comdat.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include "front/llvm/fortran/descriptors.h"
#include "front/llvm/parallel.h"
#include "front/llvm/work.h"

#define COMBINE "instcombine<no-verify-fixpoint>"
// A loop over the coordinates of a point is a way to write three statements. Written out, it leaves
// its small arrays to become values, which need neither shadows nor tapes.
#define WRITE_OUT_SHORT_LOOPS \
  "loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=7>"
#define FUNCTION_PASSES(THREAD)                                                         \
  "function(sroa<modify-cfg>,early-cse<memssa>," THREAD                                 \
  "correlated-propagation,simplifycfg," COMBINE "," THREAD                              \
  "tailcallelim,simplifycfg,"                                                           \
  "loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate," \
  "licm<allowspeculation>),simplifycfg," COMBINE                                        \
  ",loop(indvars,loop-deletion)," WRITE_OUT_SHORT_LOOPS                                 \
  ",sroa<modify-cfg>,gvn<no-pre;no-load-pre>,sccp,bdce," COMBINE "," THREAD             \
  "correlated-propagation,adce,memcpyopt,dse,loop-mssa(licm<allowspeculation>),"        \
  "simplifycfg," COMBINE ")"
#define PIPELINE(THREAD)                                                                    \
  "inferattrs,function(lower-expect,simplifycfg,sroa<modify-cfg>,early-cse),always-inline," \
  "function(sroa<modify-cfg>),ipsccp,function(" COMBINE                                     \
  ",simplifycfg),"                                                                          \
  "cgscc(devirt<4>(inline,function-attrs," FUNCTION_PASSES(THREAD) ",function-attrs))"

static const char optimize[] = PIPELINE("");
// Rust's loops test an Option that a branch has just made, and show only once that jump is
// threaded.
static const char optimize_rust[] = PIPELINE("jump-threading,");
static const char after_retyping[] = FUNCTION_PASSES("jump-threading,");
static const char finish[] = "function(lower-expect,lower-constant-intrinsics,lower-switch)";

// Inlining here lets small objects become values, which the memory analysis need not follow.
// The rest stop LLVM from making calls whose models were not reached.
static const char *const settings[][2] = {{"function-inline-threshold", "600"},
                                          {"inline-max-stacksize", "262144"},
                                          {"no-builtin-exp10", ""},
                                          {"no-builtin-exp10f", ""},
                                          {"no-builtin-exp10l", ""},
                                          {"no-builtin-ldexp", ""},
                                          {"no-builtin-ldexpf", ""},
                                          {"no-builtin-ldexpl", ""}};

static void add_attribute(LLVMValueRef function, const char *name) {
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          LLVMCreateEnumAttribute(context, ct_attribute_kind(name), 0));
}

static void remove_attribute(LLVMValueRef function, const char *name) {
  LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, ct_attribute_kind(name));
}

static void make_pure(LLVMValueRef function) {
  static const char *const promises[] = {"memory",       "nounwind", "willreturn",
                                         "speculatable", "nosync",   "nofree"};
  for (size_t i = 0; i < CT_COUNT(promises); i++) add_attribute(function, promises[i]);
}

// It stays where it is, but touches no memory that the program can see.
static void make_harmless(LLVMValueRef function) {
  enum { INACCESSIBLE_READ_WRITE = 3 << 2 };
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
  add_attribute(function, "nounwind");
  LLVMAddAttributeAtIndex(
      function, LLVMAttributeFunctionIndex,
      LLVMCreateEnumAttribute(context, ct_attribute_kind("memory"), INACCESSIBLE_READ_WRITE));
}

static void hide_comparison(const ct_llvm_job *job, LLVMBuilderRef b, LLVMValueRef comparison) {
  LLVMValueRef args[] = {LLVMGetOperand(comparison, 0), LLVMGetOperand(comparison, 1)};
  LLVMTypeRef types[] = {LLVMTypeOf(args[0]), LLVMTypeOf(args[0])};
  char *spelled = LLVMPrintTypeToString(types[0]);
  const char *name =
      ct_format(job->arena, CT_COMPARE_PREFIX "%d.%s", ct_float_predicate(comparison), spelled);
  LLVMDisposeMessage(spelled);
  LLVMValueRef hider = LLVMGetNamedFunction(job->work, name);
  if (!hider)
    make_pure(hider = LLVMAddFunction(job->work, name,
                                      LLVMFunctionType(LLVMTypeOf(comparison), types, 2, false)));
  LLVMPositionBuilderBefore(b, comparison);
  LLVMReplaceAllUsesWith(comparison,
                         LLVMBuildCall2(b, LLVMGlobalGetValueType(hider), hider, args, 2, ""));
  LLVMInstructionEraseFromParent(comparison);
}

// Eigen's reduction of large angles works on bits. It gives its argument less a constant.
static void explain_angle_reduction(const ct_llvm_job *job, LLVMBuilderRef b, LLVMValueRef call) {
  static const char name[] = "__cotan_surrogate_angle";
  LLVMTypeRef types[] = {LLVMTypeOf(call), LLVMTypeOf(call)},
              type = LLVMFunctionType(types[0], types, 2, false);
  LLVMValueRef marker = LLVMGetNamedFunction(job->work, name);
  if (!marker) make_pure(marker = LLVMAddFunction(job->work, name, type));
  LLVMValueRef args[] = {LLVMGetPoison(types[0]), LLVMGetOperand(call, 0)};
  LLVMPositionBuilderBefore(b, LLVMGetNextInstruction(call));
  LLVMValueRef explained = LLVMBuildCall2(b, type, marker, args, 2, "");
  LLVMReplaceAllUsesWith(call, explained);
  LLVMSetOperand(explained, 0, call);
}

static void prepare_call(const ct_llvm_job *job, LLVMBuilderRef b, LLVMValueRef call) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  LLVMRemoveCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, ct_attribute_kind("noinline"));
  if (LLVMIsAInlineAsm(callee)) ct_lower_assembly(job->arena, b, call);
  if (!LLVMIsAFunction(callee)) return;
  if (ct_rule_of(job, callee)) {
    LLVMRemoveCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex,
                                    ct_attribute_kind("alwaysinline"));
    return;
  }
  if (LLVMIsACallInst(call) &&
      ct_has_prefix(ct_name_of(callee), "_ZN5Eigen8internal16trig_reduce_hugeEf"))
    explain_angle_reduction(job, b, call);
  LLVMValueRef model = ct_model_of(job->arena, callee);
  if (!model || LLVMGlobalGetValueType(model) != LLVMGetCalledFunctionType(call)) return;
  LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1, model);
  LLVMRemoveCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, ct_attribute_kind("memory"));
}

static void prepare_body(const ct_llvm_job *job, LLVMBuilderRef b, LLVMValueRef function) {
  static const char *const hindrances[] = {"optnone", "noinline", "optsize", "minsize", "cold"};
  for (size_t i = 0; i < CT_COUNT(hindrances); i++) remove_attribute(function, hindrances[i]);
  for (size_t i = 0; i < CT_COUNT(settings); i++)
    LLVMAddTargetDependentFunctionAttr(function, settings[i][0], settings[i][1]);
  LLVMSetComdat(function, NULL);
  // These shrink to a few instructions once their descriptors are known.
  if (ct_has_prefix(ct_name_of(function), "cotan_flang_") ||
      ct_has_prefix(ct_name_of(function), "cotan_fortran_"))
    LLVMAddTargetDependentFunctionAttr(function, "function-inline-cost", "0");
  ct_tag_math_calls(function);
  LLVMSetLinkage(
      function, ct_is_differentiable_runtime(function) ? LLVMExternalLinkage : LLVMInternalLinkage);
  CT_EACH_LLVM_BLOCK(block, function) {
    for (LLVMValueRef i = LLVMGetFirstInstruction(block), next; i; i = next) {
      next = LLVMGetNextInstruction(i);
      if (ct_is_call(i)) prepare_call(job, b, i);
      else if (LLVMIsATruncInst(i)) ct_trust_narrowed_extent(b, i);
      else ct_tag_access(job->arena, i);
    }
    for (LLVMValueRef i = LLVMGetFirstInstruction(block), next; i; i = next) {
      next = LLVMGetNextInstruction(i);
      if (LLVMIsAFCmpInst(i)) hide_comparison(job, b, i);
    }
  }
}

// Keeps a function whole, although no call of it may be in sight.
static void keep(const ct_llvm_job *job, LLVMValueRef function) {
  if (function && !LLVMIsDeclaration(function)) LLVMSetLinkage(function, LLVMExternalLinkage);
  LLVMValueRef model = function ? ct_model_of(job->arena, function) : NULL;
  if (model) keep(job, model);
}

// Weak linkage stops LLVM from learning anything from the body, such as a constant result.
static void protect(const ct_llvm_job *job, const ct_llvm_rule *rule) {
  keep(job, rule->forward);
  keep(job, rule->augmented);
  keep(job, rule->reverse);
  if (rule->like)
    keep(job, LLVMGetNamedFunction(job->work, ct_format(job->arena, "cotan_model_%s", rule->like)));
  if (!LLVMIsAFunction(rule->subject)) return;
  remove_attribute(rule->subject, "alwaysinline");
  add_attribute(rule->subject, "noinline");
  add_attribute(rule->subject, "nobuiltin");
  if (!LLVMIsDeclaration(rule->subject))
    LLVMSetLinkage(rule->subject, rule->is_inactive ? LLVMExternalLinkage : LLVMWeakAnyLinkage);
}

// All members must meet the same barrier, so none may be copied into the arms of a branch.
static void describe_team_function(LLVMValueRef function) {
  const char *name = ct_name_of(function);
  if (ct_is_worker(function)) add_attribute(function, "noinline");
  if (ct_has_prefix(name, CT_THREAD)) make_pure(function);
  if (!strcmp(name, CT_EXCLUDES) || !strcmp(name, "__kmpc_global_thread_num"))
    make_harmless(function);
  if (!strcmp(name, CT_TEAM_BARRIER) || !strcmp(name, CT_FIRST)) {
    add_attribute(function, "convergent");
    add_attribute(function, "nounwind");
  }
}

static void prepare(const ct_llvm_job *job) {
  LLVMBuilderRef b = LLVMCreateBuilderInContext(LLVMGetModuleContext(job->work));
  CT_EACH_LLVM_FUNCTION(f, job->work) {
    if (!LLVMIsDeclaration(f)) prepare_body(job, b, f);
    if (ct_is_identity_marker(f)) make_pure(f);
    if (ct_has_prefix(ct_name_of(f), "__cotan_extent")) make_harmless(f);
    if (job->is_parallel) describe_team_function(f);
  }
  LLVMDisposeBuilder(b);
  CT_EACH(i, job->wishes.requests) keep(job, job->wishes.requests.items[i].root);
  CT_EACH(i, job->targets) keep(job, job->targets.items[i].function);
  CT_EACH(i, job->wishes.rules) protect(job, &job->wishes.rules.items[i]);
}

// On the work module, if `function` is null.
static ct_status run(const ct_llvm_job *job, LLVMValueRef function, const char *passes,
                     LLVMTargetMachineRef machine) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = function ? LLVMRunPassesOnFunction(function, passes, machine, options)
                                : LLVMRunPasses(job->work, passes, machine, options);
  LLVMDisposePassBuilderOptions(options);
  if (!error) return CT_OK;
  char *message = LLVMGetErrorMessage(error);
  ct_report(job->diag, true, NULL, "LLVM cannot simplify the program: %s", message);
  LLVMDisposeErrorMessage(message);
  return CT_FAILED;
}

ct_status ct_simplify_work(ct_llvm_job *job, LLVMTargetMachineRef machine, bool optimizes) {
  prepare(job);
  bool has_rust = optimizes && ct_has_rust(job->program);
  if (optimizes) CT_TRY(run(job, NULL, has_rust ? optimize_rust : optimize, machine));
  CT_EACH_LLVM_FUNCTION(f, job->work) {
    if (has_rust && ct_retype_addresses(f)) CT_TRY(run(job, f, after_retyping, machine));
    if (ct_is_worker(f)) ct_lower_atomics(job, f);
  }
  CT_TRY(run(job, NULL, finish, machine));
  CT_EACH_LLVM_FUNCTION(f, job->work) {
    for (size_t i = 0; i < CT_COUNT(settings); i++)
      LLVMRemoveStringAttributeAtIndex(f, LLVMAttributeFunctionIndex, settings[i][0],
                                       (unsigned)strlen(settings[i][0]));
    if (!LLVMIsDeclaration(f)) LLVMSetLinkage(f, LLVMExternalLinkage);
  }
  return CT_OK;
}
