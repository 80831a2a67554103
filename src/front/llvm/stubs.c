// stubs.c: the two functions that stand for a request.
// The root turns scalars into a call of the user's function as the ABI wants it. The stub is the
// root's derivative, still without a body.
#include <llvm-c/DebugInfo.h>
#include <string.h>

#include "front/llvm/reader.h"
#include "front/llvm/source.h"

enum { MAX_RESULT_LEAVES = 1024, SUBPROGRAM_UNIT_OPERAND = 5 };

typedef CT_VEC(LLVMTypeRef) type_vec;

static const char *const abi_attributes[] = {"byval",   "sret",  "align",     "signext",
                                             "zeroext", "inreg", "alignstack"};
static const char *const inherited_attributes[] = {"sanitize_address",     "sanitize_hwaddress",
                                                   "sanitize_memory",      "sanitize_thread",
                                                   "sanitize_memtag",      "uwtable",
                                                   "null_pointer_is_valid"};

static LLVMTypeRef type_of_model(LLVMValueRef model) {
  return LLVMIsAFunction(model) ? LLVMGlobalGetValueType(model) : LLVMGetCalledFunctionType(model);
}

LLVMTypeRef ct_model_parameter(LLVMValueRef model, unsigned position) {
  if (LLVMIsAFunction(model))
    return position < LLVMCountParams(model) ? LLVMTypeOf(LLVMGetParam(model, position)) : NULL;
  if (position >= LLVMGetNumArgOperands(model)) return NULL;
  return LLVMTypeOf(LLVMGetOperand(model, position));
}

ct_status ct_ask_about(ct_reader *r, ct_ask *ask, LLVMValueRef function, LLVMValueRef model) {
  LLVMTypeRef in_memory = ct_abi_type(model, 0, "sret");
  ask->function = function;
  ask->model = model;
  ask->name = LLVMIsAFunction(function)
                  ? ct_format(r->arena, "'%s'", ct_llvm_display_name(r->arena, function))
                  : "the function";
  ask->first = in_memory != NULL;
  ask->result = in_memory ? in_memory : LLVMGetReturnType(type_of_model(model));
  // The root moves such a result, which an object that points into itself would not survive.
  if (in_memory && ct_count_leaves(in_memory, ct_leaf_is_pointer))
    return ct_refuse(
        r, ask->loc,
        "%s returns an object that holds pointers; have it fill in an argument instead", ask->name);
  if (ct_count_leaves(ask->result, NULL) > MAX_RESULT_LEAVES)
    return ct_refuse(r, ask->loc,
                     "%s returns more than %d numbers; have it fill in an argument instead",
                     ask->name, MAX_RESULT_LEAVES);
  return CT_OK;
}

static LLVMValueRef requester(const ct_ask *ask) {
  return LLVMGetBasicBlockParent(LLVMGetInstructionParent(ask->call));
}

// The function whose target the root and the stub take on.
static LLVMValueRef patron(const ct_ask *ask) {
  bool has_body = LLVMIsAFunction(ask->function) && !LLVMIsDeclaration(ask->function);
  return has_body ? ask->function : requester(ask);
}

static bool is_inherited(LLVMAttributeRef attribute) {
  if (LLVMIsStringAttribute(attribute)) return true;
  for (size_t i = 0; i < CT_COUNT(inherited_attributes); i++) {
    const char *name = inherited_attributes[i];
    if (LLVMGetEnumAttributeKind(attribute) == ct_attribute_kind(name)) return true;
  }
  return false;
}

static LLVMTypeRef type_of_scalars(const ct_reader *r, type_vec params, type_vec results) {
  LLVMTypeRef result =
      results.len ? LLVMStructTypeInContext(r->context, results.items, (unsigned)results.len, false)
                  : LLVMVoidTypeInContext(r->context);
  return LLVMFunctionType(result, params.items, (unsigned)params.len, false);
}

static LLVMValueRef declare(ct_reader *r, const ct_ask *ask, const char *suffix, LLVMTypeRef type) {
  const char *stem =
      LLVMIsAFunction(ask->function) ? ct_llvm_name(r->arena, ask->function) : "indirect";
  if (ct_has_prefix(stem, "llvm.")) stem += strlen("llvm.");
  LLVMValueRef function =
      LLVMAddFunction(r->module, ct_format(r->arena, "%s.%s", stem, suffix), type);
  unsigned count = LLVMGetAttributeCountAtIndex(patron(ask), LLVMAttributeFunctionIndex);
  LLVMAttributeRef *attributes = CT_NEW_ARRAY(r->arena, LLVMAttributeRef, count + 1);
  LLVMGetAttributesAtIndex(patron(ask), LLVMAttributeFunctionIndex, attributes);
  for (unsigned i = 0; i < count; i++)
    if (is_inherited(attributes[i]))
      LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attributes[i]);
  return function;
}

// A DIBuilder knows only a compile unit of its own making, so the unit is put in afterwards.
static void share_unit(ct_reader *r, LLVMMetadataRef from, LLVMMetadataRef to) {
  LLVMValueRef node = LLVMMetadataAsValue(r->context, from);
  LLVMValueRef *operands = CT_NEW_ARRAY(r->arena, LLVMValueRef, LLVMGetMDNodeNumOperands(node));
  LLVMGetMDNodeOperands(node, operands);
  LLVMReplaceMDNodeOperandWith(LLVMMetadataAsValue(r->context, to), SUBPROGRAM_UNIT_OPERAND,
                               LLVMValueAsMetadata(operands[SUBPROGRAM_UNIT_OPERAND]));
}

// Where the user wrote the request, outside any wrapper that has been inlined.
static LLVMMetadataRef place_of_request(const ct_ask *ask) {
  LLVMMetadataRef place = LLVMInstructionGetDebugLoc(ask->call);
  while (place && LLVMDILocationGetInlinedAt(place)) place = LLVMDILocationGetInlinedAt(place);
  return place;
}

// Gives the location for the root's code. Without one, what is inlined there would lose its own.
static LLVMMetadataRef locate(ct_reader *r, LLVMValueRef root, const ct_ask *ask) {
  LLVMMetadataRef place = place_of_request(ask);
  LLVMMetadataRef like = LLVMGetSubprogram(place ? requester(ask) : patron(ask));
  if (!like) return NULL;
  LLVMDIBuilderRef builder = LLVMCreateDIBuilder(r->module);
  LLVMMetadataRef file = LLVMDIScopeGetFile(place ? LLVMDILocationGetScope(place) : like);
  LLVMMetadataRef type = LLVMDIBuilderCreateSubroutineType(builder, file, NULL, 0, LLVMDIFlagZero);
  const char *name = ct_llvm_name(r->arena, root);
  unsigned line = place ? LLVMDILocationGetLine(place) : LLVMDISubprogramGetLine(like);
  LLVMMetadataRef own =
      LLVMDIBuilderCreateFunction(builder, file, name, strlen(name), "", 0, file, line, type, false,
                                  true, line, LLVMDIFlagArtificial, true);
  share_unit(r, like, own);
  LLVMDIBuilderFinalizeSubprogram(builder, own);
  LLVMDisposeDIBuilder(builder);
  LLVMSetSubprogram(root, own);
  unsigned column = place ? LLVMDILocationGetColumn(place) : 0;
  return LLVMDIBuilderCreateDebugLocation(r->context, line, column, own, NULL);
}

LLVMValueRef ct_start_function(ct_reader *r, const ct_ask *ask, const char *suffix,
                               LLVMTypeRef type) {
  LLVMValueRef function = declare(r, ask, suffix, type);
  LLVMPositionBuilderAtEnd(r->builder, LLVMAppendBasicBlockInContext(r->context, function, ""));
  LLVMSetCurrentDebugLocation2(r->builder, locate(r, function, ask));
  return function;
}

void ct_follow_abi(LLVMValueRef call, LLVMValueRef model) {
  LLVMSetInstructionCallConv(call, LLVMIsAFunction(model) ? LLVMGetFunctionCallConv(model)
                                                          : LLVMGetInstructionCallConv(model));
  for (int i = CT_RESULT_POSITION; i < (int)LLVMGetNumArgOperands(call); i++) {
    for (size_t k = 0; k < CT_COUNT(abi_attributes); k++) {
      LLVMAttributeRef attribute = ct_abi_attribute(model, i, abi_attributes[k]);
      if (attribute) LLVMAddCallSiteAttribute(call, (unsigned)(i + 1), attribute);
    }
  }
}

static LLVMValueRef result_slot(ct_reader *r, const ct_ask *ask) {
  LLVMValueRef slot = ct_leaf_slot(r, ask->result);
  LLVMAttributeRef align = ct_abi_attribute(ask->model, 0, "align");
  if (align && LLVMGetEnumAttributeValue(align) > LLVMGetAlignment(slot))
    LLVMSetAlignment(slot, (unsigned)LLVMGetEnumAttributeValue(align));
  return slot;
}

static LLVMValueRef call_function(ct_reader *r, const ct_ask *ask, LLVMValueRef root) {
  LLVMValueRef *params = CT_NEW_ARRAY(r->arena, LLVMValueRef, LLVMCountParams(root) + 1);
  LLVMGetParams(root, params);
  size_t count = ask->arguments.len - !LLVMIsAFunction(ask->function);
  CT_EACH(i, ask->doubted) {
    LLVMValueRef *active = &params[ask->doubted.items[i]];
    LLVMValueRef is_constant = LLVMBuildIsNull(r->builder, *active, "");
    *active =
        LLVMBuildSelect(r->builder, is_constant, params[count - ask->doubted.len + i], *active, "");
  }
  LLVMValueRef *next = params;
  ct_llvm_values args = {0};
  if (ask->first) CT_PUSH(r->arena, &args, result_slot(r, ask));
  for (unsigned i = ask->first; ct_model_parameter(ask->model, i); i++) {
    LLVMAttributeRef noalias = ct_abi_attribute(ask->model, (int)i, "noalias");
    if (noalias && ask->model == ask->function && !ask->doubted.len)
      LLVMAddAttributeAtIndex(root, (unsigned)(next - params) + 1, noalias);
    CT_PUSH(r->arena, &args, ct_join_leaves(r->builder, ct_model_parameter(ask->model, i), &next));
  }
  LLVMValueRef callee = LLVMIsAFunction(ask->function) ? ask->function : params[count];
  LLVMValueRef call = LLVMBuildCall2(r->builder, type_of_model(ask->model), callee, args.items,
                                     (unsigned)args.len, "");
  ct_follow_abi(call, ask->model);
  return call;
}

static void return_leaves(ct_reader *r, const ct_ask *ask, LLVMValueRef call) {
  ct_leaves leaves = ct_leaves_of(r, ask->result);
  ct_llvm_values values = {0};
  if (!ask->first) ct_split_leaves(r->arena, r->builder, call, &values);
  for (size_t i = 0; ask->first && i < leaves.len; i++)
    CT_PUSH(r->arena, &values, ct_load_leaf(r, LLVMGetOperand(call, 0), leaves.items[i]));
  if (values.len) LLVMBuildAggregateRet(r->builder, values.items, (unsigned)values.len);
  else LLVMBuildRetVoid(r->builder);
}

static LLVMValueRef build_root(ct_reader *r, const ct_ask *ask) {
  type_vec params = {0}, results = {0};
  CT_EACH(i, ask->arguments) CT_PUSH(r->arena, &params, LLVMTypeOf(ask->arguments.items[i].value));
  ct_leaves leaves = ct_leaves_of(r, ask->result);
  CT_EACH(i, leaves) CT_PUSH(r->arena, &results, leaves.items[i].type);
  LLVMValueRef root = ct_start_function(r, ask, "root", type_of_scalars(r, params, results));
  return_leaves(r, ask, call_function(r, ask, root));
  LLVMPositionBuilderBefore(r->builder, ask->call);
  return root;
}

static const char *activities(ct_reader *r, const ct_scalars *scalars) {
  char *letters = CT_NEW_ARRAY(r->arena, char, scalars->len + 1);
  CT_EACH(i, *scalars) letters[i] = scalars->items[i].activity;
  return letters;
}

// Types and attributes are interned, so their addresses tell them apart.
static const char *root_key(ct_reader *r, const ct_ask *ask, const ct_request *request) {
  const char *key = ct_format(
      r->arena, "%d %p %p %u %s:%s", ct_is_split(ask), (void *)LLVMIsAFunction(ask->function),
      (void *)type_of_model(ask->model), ask->width, request->arguments, request->results);
  for (unsigned i = 0; ct_model_parameter(ask->model, i); i++) {
    key = ct_format(r->arena, "%s %p", key, (void *)ct_model_parameter(ask->model, i));
    for (size_t k = 0; k < CT_COUNT(abi_attributes); k++) {
      LLVMAttributeRef attribute = ct_abi_attribute(ask->model, (int)i, abi_attributes[k]);
      if (attribute) key = ct_format(r->arena, "%s,%p", key, (void *)attribute);
    }
  }
  for (size_t i = 0; request->elements && i < ask->arguments.len; i++)
    key = ct_format(r->arena, "%s [%s]", key, request->elements[i]);
  CT_EACH(i, ask->doubted) key = ct_format(r->arena, "%s ?%zu", key, ask->doubted.items[i]);
  CT_EACH(i, ask->globals)
    key = ct_format(r->arena, "%s %p", key, (void *)ask->globals.items[i].value);
  return key;
}

static LLVMValueRef root_for(ct_reader *r, const ct_ask *ask, const ct_request *request) {
  const char *key = root_key(r, ask, request);
  CT_PUSH(r->arena, &r->roots, key);
  CT_EACH(i, r->out->requests) {
    if (!strcmp(r->roots.items[i], key)) return r->out->requests.items[i].root;
  }
  return build_root(r, ask);
}

static void add_all(ct_reader *r, ct_llvm_values *to, const ct_llvm_values *values) {
  CT_EACH(i, *values) CT_PUSH(r->arena, to, values->items[i]);
}

static void add_primals(ct_reader *r, ct_llvm_values *to, const ct_scalars *scalars) {
  CT_EACH(i, *scalars) {
    CT_PUSH(r->arena, to, scalars->items[i].value);
    if (strchr("dg", scalars->items[i].activity)) add_all(r, to, &scalars->items[i].lanes);
  }
}

static ct_llvm_values stub_operands(ct_reader *r, const ct_ask *ask) {
  ct_llvm_values operands = {0};
  add_primals(r, &operands, &ask->arguments);
  add_primals(r, &operands, &ask->globals);
  for (size_t i = 0; ct_has_seeds(ask) && i < ask->results.len; i++)
    if (ask->results.items[i].activity == 'a') add_all(r, &operands, &ask->results.items[i].lanes);
  if (ask->mode == CT_REVERSE_END) CT_PUSH(r->arena, &operands, ask->tape);
  return operands;
}

// The stub's results, and where in the ask each goes.
typedef struct {
  type_vec types;
  CT_VEC(LLVMValueRef *) places;
} outputs;

static void add_output(ct_reader *r, outputs *out, LLVMTypeRef type, LLVMValueRef *place) {
  CT_PUSH(r->arena, &out->types, type);
  CT_PUSH(r->arena, &out->places, place);
}

static void add_lanes(ct_reader *r, outputs *out, LLVMTypeRef type, ct_scalar *to, size_t width) {
  to->lanes = (ct_llvm_values){CT_NEW_ARRAY(r->arena, LLVMValueRef, width), width, width};
  CT_EACH(lane, to->lanes) add_output(r, out, type, &to->lanes.items[lane]);
}

static outputs stub_outputs(ct_reader *r, ct_ask *ask) {
  outputs out = {0};
  ct_leaves leaves = ct_leaves_of(r, ask->result);
  for (size_t i = 0; ask->mode != CT_REVERSE_END && i < leaves.len; i++) {
    ct_scalar *result = &ask->results.items[i];
    add_output(r, &out, leaves.items[i].type, &result->value);
    if (result->activity == 'd') add_lanes(r, &out, leaves.items[i].type, result, ask->width);
  }
  for (size_t i = 0; ct_has_seeds(ask) && i < ask->arguments.len; i++) {
    ct_scalar *argument = &ask->arguments.items[i];
    if (argument->activity == 'a')
      add_lanes(r, &out, LLVMTypeOf(argument->value), argument, ask->width);
  }
  if (ask->mode == CT_REVERSE_BEGIN)
    add_output(r, &out, LLVMPointerTypeInContext(r->context, 0), &ask->tape);
  return out;
}

static LLVMValueRef build_stub_call(ct_reader *r, ct_ask *ask) {
  static const char *const suffixes[] = {[CT_FORWARD] = "jvp",
                                         [CT_REVERSE] = "grad",
                                         [CT_REVERSE_BEGIN] = "begin",
                                         [CT_REVERSE_END] = "end"};
  ct_llvm_values operands = stub_operands(r, ask);
  type_vec params = {0};
  CT_EACH(i, operands) CT_PUSH(r->arena, &params, LLVMTypeOf(operands.items[i]));
  outputs out = stub_outputs(r, ask);
  LLVMValueRef stub = declare(r, ask, suffixes[ask->mode], type_of_scalars(r, params, out.types));
  LLVMValueRef call = LLVMBuildCall2(r->builder, LLVMGlobalGetValueType(stub), stub, operands.items,
                                     (unsigned)operands.len, "");
  CT_EACH(i, out.places) {
    *out.places.items[i] = LLVMBuildExtractValue(r->builder, call, (unsigned)i, "");
  }
  return stub;
}

static const char **spell_elements(ct_reader *r, const ct_ask *ask) {
  const char **elements = CT_NEW_ARRAY(r->arena, const char *, ask->arguments.len + 1);
  CT_EACH(i, ask->arguments) elements[i] = ct_spell_element(r, ask, i);
  return elements;
}

void ct_call_stub(ct_reader *r, ct_ask *ask) {
  ct_settle_aliases(r, ask);
  if (!LLVMIsAFunction(ask->function))
    CT_PUSH(r->arena, &ask->arguments, (ct_scalar){.activity = 'c', .value = ask->function});
  const char *arguments =
      ct_format(r->arena, "%s%s", activities(r, &ask->arguments), activities(r, &ask->globals));
  ct_llvm_request made = {.request = {.mode = ask->mode,
                                      .width = ask->width,
                                      .arguments = arguments,
                                      .results = activities(r, &ask->results)},
                          .loc = ask->loc};
  CT_EACH(i, ask->globals) CT_PUSH(r->arena, &made.globals, ask->globals.items[i].value);
  for (size_t i = 0; !ct_is_split(ask) && i < ask->arguments.len && i < 64; i++)
    made.request.unneeded_arguments |= (uint64_t)ask->arguments.items[i].is_unneeded << i;
  if (LLVMIsAFunction(ask->function)) made.display = ct_llvm_display_name(r->arena, ask->function);
  made.request.elements = spell_elements(r, ask);
  made.root = root_for(r, ask, &made.request);
  made.stub = build_stub_call(r, ask);
  CT_PUSH(r->arena, &r->out->requests, made);
}

static bool is_used(LLVMValueRef call, unsigned position) {
  for (LLVMUseRef use = LLVMGetFirstUse(call); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef part = LLVMGetUser(use);
    if (*LLVMGetIndices(part) == position && LLVMGetFirstUse(part)) return true;
  }
  return false;
}

void ct_find_unused_results(ct_llvm_request *asked) {
  ct_request *request = &asked->request;
  if (request->mode != CT_FORWARD && request->mode != CT_REVERSE) return;
  LLVMValueRef call = LLVMGetUser(LLVMGetFirstUse(asked->stub));
  for (unsigned i = 0, position = 0; i < 64 && request->results[i]; i++) {
    request->unused_results |= (uint64_t)!is_used(call, position) << i;
    position += request->results[i] == 'd' ? 1 + request->width : 1;
  }
}

static bool has_beginning(const ct_llvm_wishes *wishes, LLVMValueRef root) {
  CT_EACH(i, wishes->requests) {
    const ct_llvm_request *other = &wishes->requests.items[i];
    if (other->root == root && other->request.mode == CT_REVERSE_BEGIN) return true;
  }
  return false;
}

void ct_check_sweeps_pair(ct_reader *r) {
  CT_EACH(i, r->out->requests) {
    const ct_llvm_request *end = &r->out->requests.items[i];
    if (end->request.mode == CT_REVERSE_END && !has_beginning(r->out, end->root))
      (void)ct_refuse(r, end->loc,
                      "no forward sweep makes the tape that this reverse sweep needs; give both "
                      "calls the same function, and mark their arguments and globals alike");
  }
}
