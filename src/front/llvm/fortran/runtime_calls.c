// runtime_calls.c: from calls of flang's library to the models in runtime/fortran/models.
// The library looks up ranks and types as it runs, and a model that did so would seem to access
// memory in every way at once. So a model takes one more argument, which tells the form of each of
// its descriptors, and each derived type gets its own copy of the code that walks its components.
#include "front/llvm/fortran/descriptors.h"
#include "front/llvm/fortran/fortran.h"

#define LIBRARY "_FortranA"

// As runtime/fortran/flang.h reads them.
enum { DESCRIPTORS = 4, BITS = 16, KNOWN = 1 << 4, ADDENDUM = 1 << 5, CODE_SHIFT = 8 };

static uint64_t forms_of(LLVMModuleRef module, LLVMValueRef call) {
  uint64_t forms = 0;
  for (unsigned i = 0; i < DESCRIPTORS && i < LLVMGetNumArgOperands(call); i++) {
    if (!ct_leaf_is_pointer(LLVMTypeOf(LLVMGetOperand(call, i)))) continue;
    ct_descriptor_form f = ct_form_of_descriptor(module, LLVMGetOperand(call, i));
    uint64_t bits = f.rank | KNOWN | (f.has_addendum ? ADDENDUM : 0) | f.code << CODE_SHIFT;
    if (f.is_known) forms |= bits << (BITS * i);
  }
  return forms;
}

// A model takes the forms, and then as many of the arguments as it needs.
static void redirect(ct_reader *r, LLVMValueRef call, LLVMValueRef model, uint64_t codes) {
  unsigned count = LLVMCountParams(model);
  LLVMTypeRef type = LLVMGlobalGetValueType(model);
  if (count > LLVMGetNumArgOperands(call) + 1) return;
  if (LLVMGetFirstUse(call) && LLVMGetReturnType(type) != LLVMTypeOf(call)) return;
  LLVMValueRef *args = CT_NEW_ARRAY(r->arena, LLVMValueRef, count);
  args[0] =
      LLVMConstInt(LLVMInt64TypeInContext(r->context), forms_of(r->module, call) | codes, false);
  for (unsigned i = 1; i < count; i++) {
    args[i] = LLVMGetOperand(call, i - 1);
    if (LLVMTypeOf(args[i]) != LLVMTypeOf(LLVMGetParam(model, i))) return;
  }
  LLVMPositionBuilderBefore(r->builder, call);
  LLVMValueRef modelled = LLVMBuildCall2(r->builder, type, model, args, count, "");
  ct_replace_call(r, call, modelled);
}

static LLVMValueRef call_with(ct_reader *r, LLVMValueRef callee, LLVMValueRef *args) {
  return LLVMBuildCall2(r->builder, LLVMGlobalGetValueType(callee), callee, args,
                        LLVMCountParams(callee), "");
}

static void start_body(ct_reader *r, LLVMValueRef function) {
  LLVMPositionBuilderAtEnd(r->builder, LLVMAppendBasicBlockInContext(r->context, function, ""));
  LLVMSetCurrentDebugLocation2(r->builder, NULL);
}

static LLVMValueRef part_of_walk(ct_reader *r, const char *walk, const char *part) {
  return LLVMGetNamedFunction(r->module, ct_format(r->arena, "cotan_flang_%s_%s", walk, part));
}

// Calls WALK_object for the type, and WALK_component for each component. The parent comes last.
static LLVMValueRef walker_for(ct_reader *r, const char *walk, LLVMValueRef information) {
  LLVMValueRef first = part_of_walk(r, walk, "object"), table = ct_components_of(information);
  LLVMValueRef walker =
      LLVMAddFunction(r->module, ct_format(r->arena, "%s.%s", ct_name_of(information), walk),
                      LLVMGlobalGetValueType(first));
  LLVMSetLinkage(walker, LLVMInternalLinkage);
  start_body(r, walker);
  LLVMValueRef args[] = {information, LLVMGetParam(walker, 1), LLVMGetParam(walker, 2)};
  call_with(r, first, args);
  LLVMTypeRef rows = table ? LLVMGlobalGetValueType(table) : NULL;
  for (unsigned i = rows ? (unsigned)ct_count_members(rows) : 0; i-- > 0;) {
    if (strcmp(walk, "initialize") != 0 && ct_is_plain_component(table, i)) continue;
    args[0] = ct_leaf_address(r, table, ct_member_offset(r->layout, rows, i));
    call_with(r, part_of_walk(r, walk, "component"), args);
  }
  LLVMBuildRetVoid(r->builder);
  return walker;
}

// Gives WALK_type its body: a choice among all derived types, which folds if the type is known.
static void define_walk(ct_reader *r, const char *walk, ct_llvm_values types) {
  LLVMValueRef choice = part_of_walk(r, walk, "type"), args[3];
  ct_llvm_values walkers = {0};
  CT_EACH(i, types) CT_PUSH(r->arena, &walkers, walker_for(r, walk, types.items[i]));
  LLVMValueRef missing = part_of_walk(r, "unknown", "type");
  ct_llvm_delete_body(choice);
  LLVMAddAttributeAtIndex(
      choice, LLVMAttributeFunctionIndex,
      LLVMCreateEnumAttribute(r->context, ct_attribute_kind("alwaysinline"), 0));
  LLVMGetParams(choice, args);
  start_body(r, choice);
  CT_EACH(i, types) {
    LLVMBasicBlockRef hit = LLVMAppendBasicBlockInContext(r->context, choice, "");
    LLVMBasicBlockRef miss = LLVMAppendBasicBlockInContext(r->context, choice, "");
    LLVMValueRef is_it = LLVMBuildICmp(r->builder, LLVMIntEQ, args[0], types.items[i], "");
    LLVMBuildCondBr(r->builder, is_it, hit, miss);
    LLVMPositionBuilderAtEnd(r->builder, hit);
    call_with(r, walkers.items[i], args);
    LLVMBuildRetVoid(r->builder);
    LLVMPositionBuilderAtEnd(r->builder, miss);
  }
  call_with(r, missing, args);
  LLVMBuildUnreachable(r->builder);
}

// The code of the type that `*name` starts with, which it then moves past; or 0.
static uint64_t take_type(const char **name) {
  static const struct {
    const char *name;
    uint64_t code;
  } types[] = {{"Real4", CT_CODE_FLOAT},      {"Real8", CT_CODE_DOUBLE},
               {"Complex4", CT_CODE_COMPLEX}, {"Complex8", CT_CODE_COMPLEX + 1},
               {"Integer4", CT_CODE_INTEGER}, {"Integer8", CT_CODE_INTEGER + 1}};
  for (size_t i = 0; i < CT_COUNT(types); i++)
    if (ct_has_prefix(*name, types[i].name)) return *name += strlen(types[i].name), types[i].code;
  return 0;
}

// Products of matrices share two models, which get the types from their names as `*codes`.
static LLVMValueRef model_for(ct_reader *r, const char *name, uint64_t *codes) {
  const char *stem = ct_has_prefix(name, "MatmulTranspose") ? "MatmulTranspose" : "Matmul";
  if (ct_has_prefix(name, stem)) {
    name += strlen(stem);
    uint64_t left = take_type(&name), right = take_type(&name);
    if (!left || !right || (left < CT_CODE_FLOAT && right < CT_CODE_FLOAT)) return NULL;
    *codes = (left << BITS | right << 2 * BITS) << CODE_SHIFT;
    name = stem;
  }
  return LLVMGetNamedFunction(r->module, ct_format(r->arena, "cotan_flang_%s", name));
}

static ct_reader reader_create(const ct_llvm_job *job, LLVMModuleRef module) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  return (ct_reader){module, context, LLVMGetModuleDataLayout(module),
                     LLVMCreateBuilderInContext(context), .arena = job->arena};
}

bool ct_uses_flang_runtime(LLVMModuleRef program) {
  CT_EACH_LLVM_FUNCTION(f, program) {
    if (ct_has_prefix(ct_name_of(f), LIBRARY) || ct_has_prefix(ct_name_of(f), "cotan_fortran_"))
      return true;
  }
  return false;
}

void ct_define_flang_walks(const ct_llvm_job *job) {
  static const char *const walks[] = {"initialize", "finalize", "destroy", "clone"};
  ct_llvm_values types = {0};
  for (LLVMValueRef g = LLVMGetFirstGlobal(job->program); g; g = LLVMGetNextGlobal(g))
    if (ct_is_type_information(g)) CT_PUSH(job->arena, &types, g);
  ct_reader r = reader_create(job, job->program);
  for (size_t i = 0; types.len && i < CT_COUNT(walks); i++) define_walk(&r, walks[i], types);
  LLVMDisposeBuilder(r.builder);
}

void ct_model_flang_calls(const ct_llvm_job *job) {
  ct_reader r = reader_create(job, job->work);
  CT_EACH_LLVM_FUNCTION(f, job->work) {
    if (!LLVMIsDeclaration(f) || !ct_has_prefix(ct_name_of(f), LIBRARY)) continue;
    uint64_t codes = 0;
    LLVMValueRef model = model_for(&r, ct_name_of(f) + strlen(LIBRARY), &codes);
    ct_llvm_values calls = model ? ct_calls_of(&r, f) : (ct_llvm_values){0};
    CT_EACH(i, calls) redirect(&r, calls.items[i], model, codes);
  }
  LLVMDisposeBuilder(r.builder);
}
