// emit.c: compiled code against the interpreter, and what the emitter takes from LLVM's originals.
#include <llvm-c/IRReader.h>
#include <string.h>

#include "back/target.h"
#include "interp/interp.h"
#include "ir/parse.h"
#include "jit.h"
#include "opt/opt.h"
#include "programs.h"

enum { PROGRAMS = 150, RUNS = 4, MOST_STEPS = 10000 };

// Its `cotan_fail` is never reached, since only runs that the interpreter finishes are compared.
static void add_failure_handler(ct_module *module) {
  ct_func *func = ct_add_symbol(module, "cotan_fail");
  CT_PUSH(module->arena, &func->params, &ct_ptr);
  ct_builder b = {.block = ct_add_body(func)};
  ct_store(&b, b.block->args.items[0], ct_zero(&b, &ct_ptr), 0)->flags |= CT_VOLATILE;
  ct_build(&b, CT_OP_UNREACHABLE, 0, NULL);
}

// The value of a pointer differs between the two.
static bool is_comparable(const ct_func *func) {
  CT_EACH_NESTED(op, func->body) {
    if (op->code == CT_OP_PTRTOINT) return false;
  }
  return true;
}

static size_t compare_runs(const ct_func *func, LLVMOrcLLJITRef jit, uint64_t seed) {
  uint64_t (*compiled)(uint64_t, uint64_t) = address_of(jit, func->name);
  generator g = seeded(seed);
  size_t compared = 0;
  for (int run = 0; run < RUNS; run++) {
    ct_datum args[2] = {0}, wanted;
    for (int i = 0; i < 2; i++) args[i].bits = run ? random_word(&g) : below(&g, 4);
    if (ct_interpret(func, args, &wanted, MOST_STEPS) != CT_OK || wanted.poison) continue;
    assert_int_equal(compiled((uint64_t)args[0].bits, (uint64_t)args[1].bits), wanted.bits);
    compared++;
  }
  return compared;
}

TEST(random_programs_run_as_in_the_interpreter) {
  ct_status (*const passes[])(ct_func *) = {ct_make_reducible, ct_structure, ct_simplify, ct_dce,
                                            ct_raise_loops,    ct_dce};
  ct_module *module = open_module();
  ct_func *funcs[PROGRAMS];
  for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
    funcs[seed] = random_program(module, seed);
    for (size_t i = 0; i < CT_COUNT(passes); i++) assert_int_equal(passes[i](funcs[seed]), CT_OK);
    funcs[seed]->is_public = is_comparable(funcs[seed]);
  }
  add_failure_handler(module);
  LLVMOrcLLJITRef jit = compile(module, true);
  size_t compared = 0;
  for (uint64_t seed = 0; seed < PROGRAMS; seed++)
    if (funcs[seed]->is_public) compared += compare_runs(funcs[seed], jit, seed);
  assert_true(compared >= PROGRAMS);
  expect_success(LLVMOrcDisposeLLJIT(jit));
  close_module(module);
}

static const char originals[] =
    "declare i32 @__gxx_personality_v0(...)\n"
    "declare preserve_mostcc {<2 x float>, i8} @mixed([2 x i1], ...)\n"
    "declare {double} @request(ptr)\n"
    "@kind = external constant ptr\n"
    "define void @user(ptr %p, <2 x float> %v) #0 personality ptr @__gxx_personality_v0 {\n"
    "  %mixed = invoke preserve_mostcc noundef {<2 x float>, i8} ([2 x i1], ...)\n"
    "      @mixed([2 x i1] zeroinitializer, ptr byval(i64) nonnull %p) to label %a unwind label "
    "%pad\n"
    "a:\n"
    "  %atomic = load atomic double, ptr %p acquire, align 8, !tbaa !0\n"
    "  %sum = tail call float @llvm.vector.reduce.fadd(float 0.0, <2 x float> %v)\n"
    "  %indirect = invoke i8 %p(i8 1) to label %b unwind label %pad\n"
    "b:\n"
    "  %dynamic = alloca i8, i64 16\n"
    "  ret void\n"
    "pad:\n"
    "  %caught = landingpad {ptr, i32} cleanup catch ptr @kind\n"
    "  resume {ptr, i32} %caught\n"
    "}\n"
    "attributes #0 = {noinline optnone sanitize_address uwtable \"target-cpu\"=\"some\"}\n"
    "!0 = !{!1, !1, i64 0}\n!1 = !{!\"double\", !2}\n!2 = !{!\"root\"}\n";

// The `text` of an op names its original.
static const char derived[] =
    "func.func private @mixed(i1, i1, !llvm.ptr) -> (f32, f32, i8)\n"
    "func.func private @inner(%p: !llvm.ptr, %c: i1) -> f64 {\n"
    "  %r:6 = \"cotan.call\"(%c, %c, %p) {symbol = @mixed, catches, text = \"mixed\"}\n"
    "      : (i1, i1, !llvm.ptr) -> (f32, f32, i8, i1, !llvm.ptr, i32)\n"
    "  scf.if %r#3 {\n"
    "    \"cotan.foreign\"(%r#4, %r#5) {text = \"\", imm = 3} : (!llvm.ptr, i32) -> ()\n"
    "    %n = arith.constant 16 : i64\n"
    "    %q = llvm.alloca %n x i8 {cotan.text = \"dynamic\"} : (i64) -> !llvm.ptr\n"
    "    \"cotan.unreachable\"() : () -> ()\n"
    "  }\n"
    "  %s = \"cotan.foreign\"(%r#0, %r#1, %r#0) {text = \"sum\"} : (f32, f32, f32) -> f32\n"
    "  %i = \"cotan.foreign\"(%r#2, %p) {text = \"indirect\"} : (i8, !llvm.ptr) -> i8\n"
    "  %x = llvm.load volatile %p {cotan.text = \"atomic\"} : !llvm.ptr -> f64\n"
    "  return %x : f64\n"
    "}\n"
    "func.func @request(%p: !llvm.ptr) -> f64 {\n"
    "  %c = arith.constant true\n"
    "  %x = func.call @inner(%p, %c) : (!llvm.ptr, i1) -> f64\n"
    "  return %x : f64\n"
    "}\n";

// The last one, since instructions without a result have no name.
static LLVMValueRef instruction_named(LLVMValueRef function, const char *name) {
  LLVMValueRef found = NULL;
  size_t length;
  for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
    for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i))
      if (!strcmp(LLVMGetValueName2(i, &length), name)) found = i;
  return found;
}

static LLVMModuleRef parse_llvm(LLVMContextRef context, const char *text) {
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), "text");
  LLVMModuleRef target;
  char *message;
  if (LLVMParseIRInContext2(context, buffer, &target, &message)) fail_msg("%s", message);
  LLVMDisposeMemoryBuffer(buffer);
  return target;
}

static ct_module *derive_from(LLVMModuleRef target) {
  ct_module *module = open_module();
  if (ct_parse(module, "ours", derived, strlen(derived)) != CT_OK)
    fail_msg("%s", take_message(module));
  ct_lookup(module, "mixed")->origin = LLVMGetNamedFunction(target, "mixed");
  ct_func *inner = ct_lookup(module, "inner");
  inner->like = LLVMGetNamedFunction(target, "user");
  CT_EACH_NESTED(op, inner->body) {
    if (op->text) op->origin = instruction_named(inner->like, op->text);
  }
  return module;
}

TEST(originals_shape_what_is_emitted) {
  static const char *const wanted[] = {
      "define { double } @request(ptr",
      "invoke double @inner(",
      "catch ptr null",
      "call void @cotan_fail(",
      "define internal double @inner(",
      "invoke preserve_mostcc { <2 x float>, i8 } ([2 x i1], ...) @mixed([2 x i1] %",
      ", ptr byval(i64) %0)",
      "call float @llvm.vector.reduce.fadd.v2f32(float %",
      "call i8 %0(i8 %",
      "load atomic double, ptr %0 acquire, align 8, !dbg",
      ", !tbaa",
      "catch ptr @kind",
      "resume { ptr, i32 } %",
      "alloca i8, i64 16, align 16, !dbg",
      "= { sanitize_address uwtable \"target-cpu\"=\"some\" }",
      "error: an exception left a differentiated function",
  };
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef target = parse_llvm(context, originals);
  ct_module *module = derive_from(target);
  emit_verified(module, target);
  LLVMDeleteFunction(LLVMGetNamedFunction(target, "user"));
  char *text = LLVMPrintModuleToString(target);
  for (size_t i = 0; i < CT_COUNT(wanted); i++)
    if (!strstr(text, wanted[i])) fail_msg("no '%s' in\n%s", wanted[i], text);
  assert_null(strstr(text, "tail call"));
  LLVMDisposeMessage(text);
  close_module(module);
  LLVMContextDispose(context);
}

// The loop's two groups are 64 apart, and the code ahead of it uses all that lie between them.
TEST(many_groups_share_scopes_but_not_within_a_loop) {
  ct_module *module = open_module();
  ct_func *func = ct_add_symbol(module, "f");
  CT_PUSH(module->arena, &func->params, &ct_ptr);
  ct_builder b = {.block = ct_add_body(func)};
  ct_value *p = b.block->args.items[0], *index;
  for (b.group = 1; b.group < 200; b.group++) ct_load(&b, &ct_f64, p, 0);
  ct_builder inside = ct_repeat(&b, ct_index(&b, 2), &index);
  for (inside.group = 1; inside.group < 66; inside.group += 64) ct_load(&inside, &ct_f64, p, 0);
  ct_build(&b, CT_OP_RETURN, 0, NULL);
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef target = parse_llvm(context, "");
  emit_verified(module, target);
  LLVMBasicBlockRef loop =
      LLVMGetNextBasicBlock(LLVMGetFirstBasicBlock(LLVMGetFirstFunction(target)));
  LLVMValueRef first = LLVMGetNextInstruction(LLVMGetFirstInstruction(loop));
  unsigned own = LLVMGetMDKindIDInContext(context, "alias.scope", strlen("alias.scope"));
  unsigned others = LLVMGetMDKindIDInContext(context, "noalias", strlen("noalias"));
  assert_ptr_not_equal(LLVMGetMetadata(first, own),
                       LLVMGetMetadata(LLVMGetNextInstruction(first), own));
  assert_int_equal(LLVMGetMDNodeNumOperands(LLVMGetMetadata(first, others)), 63);
  close_module(module);
  LLVMContextDispose(context);
}

TEST(a_function_has_the_processor_of_its_like) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef target = parse_llvm(context,
                                    "declare void @old() \"target-features\"=\"+sse2,-avx\"\n"
                                    "declare void @new() \"target-features\"=\"+avx2,+sse2\"\n");
  assert_true(ct_has_only_sse(&(ct_func){.like = LLVMGetNamedFunction(target, "old")}));
  assert_false(ct_has_only_sse(&(ct_func){.like = LLVMGetNamedFunction(target, "new")}));
  assert_false(ct_has_only_sse(&(ct_func){.module = &(ct_module){0}}));
  LLVMContextDispose(context);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(random_programs_run_as_in_the_interpreter),
      cmocka_unit_test(originals_shape_what_is_emitted),
      cmocka_unit_test(many_groups_share_scopes_but_not_within_a_loop),
      cmocka_unit_test(a_function_has_the_processor_of_its_like),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
