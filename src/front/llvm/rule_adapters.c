// rule_adapters.c: rules for functions that take small structs or complex numbers by value.
// The user writes the whole value and then its whole shadow. The engine knows only scalars, and
// passes each with its shadow. An adapter takes the engine's order and calls the rule in the
// user's.
#include "front/llvm/reader.h"
#include "front/llvm/source.h"

typedef CT_VEC(LLVMTypeRef) type_vec;

typedef struct {
  ct_reader *r;
  LLVMValueRef rule;
  bool is_forward, is_needed, packs_floats;
  type_vec params;         // of the adapter
  CT_VEC(size_t) sources;  // for each leaf of the rule's parameters, the adapter's that it gets
} adapter;

static bool takes_shadow(const adapter *a, LLVMTypeRef leaf) {
  return ct_leaf_is_pointer(leaf) || (a->is_forward && ct_leaf_is_float(leaf));
}

// The leaves of the argument that starts at parameter `*position`. It moves past them.
static type_vec next_argument(adapter *a, unsigned *position) {
  const ct_param_piece *pieces = ct_param_pieces(a->r, a->rule);
  type_vec types = {0};
  while (*position < LLVMCountParams(a->rule) && (!types.len || pieces[*position].continues)) {
    LLVMTypeRef type = ct_model_parameter(a->rule, *position);
    a->packs_floats |= pieces[(*position)++].packs_floats && ct_leaf_is_word(type);
    ct_leaves leaves = ct_leaves_of(a->r, type);
    CT_EACH(i, leaves) CT_PUSH(a->r->arena, &types, leaves.items[i].type);
  }
  return types;
}

static bool is_shadow_of(const adapter *a, type_vec shadow, type_vec value) {
  bool has_shadow = false;
  CT_EACH(i, value) {
    if (shadow.len != value.len || shadow.items[i] != value.items[i]) return false;
    has_shadow |= takes_shadow(a, value.items[i]);
  }
  return has_shadow;
}

// Where a leaf of a shadow means nothing, it repeats the value's.
static void add_argument(adapter *a, type_vec value, bool has_shadow) {
  size_t first = a->sources.len;
  CT_EACH(i, value) {
    CT_PUSH(a->r->arena, &a->sources, a->params.len);
    CT_PUSH(a->r->arena, &a->params, value.items[i]);
    if (has_shadow && takes_shadow(a, value.items[i]))
      CT_PUSH(a->r->arena, &a->params, value.items[i]);
  }
  for (size_t i = 0; has_shadow && i < value.len; i++) {
    size_t source = a->sources.items[first + i] + takes_shadow(a, value.items[i]);
    CT_PUSH(a->r->arena, &a->sources, source);
  }
  a->is_needed |= has_shadow && value.len > 1;
}

static void order_parameters(adapter *a) {
  unsigned position = 0;
  if (ct_abi_type(a->rule, 0, "sret")) add_argument(a, next_argument(a, &position), false);
  while (position < LLVMCountParams(a->rule)) {
    type_vec value = next_argument(a, &position);
    unsigned after_shadow = position;
    bool has_shadow = is_shadow_of(a, next_argument(a, &after_shadow), value);
    add_argument(a, value, has_shadow);
    if (has_shadow) position = after_shadow;
  }
}

static LLVMValueRef build_adapter(const adapter *a) {
  ct_reader *r = a->r;
  LLVMTypeRef type = LLVMGlobalGetValueType(a->rule), result = LLVMGetReturnType(type);
  const char *name = ct_format(r->arena, "%s.adapter", ct_llvm_name(r->arena, a->rule));
  LLVMValueRef made = LLVMAddFunction(
      r->module, name, LLVMFunctionType(result, a->params.items, (unsigned)a->params.len, false));
  LLVMSetLinkage(made, LLVMInternalLinkage);
  LLVMAttributeRef in_memory = ct_abi_attribute(a->rule, 0, "sret");
  if (in_memory) LLVMAddAttributeAtIndex(made, 1, in_memory);
  LLVMPositionBuilderAtEnd(r->builder, LLVMAppendBasicBlockInContext(r->context, made, ""));
  LLVMSetCurrentDebugLocation2(r->builder, NULL);
  ct_llvm_values leaves = {0}, args = {0};
  CT_EACH(i, a->sources)
    CT_PUSH(r->arena, &leaves, LLVMGetParam(made, (unsigned)a->sources.items[i]));
  for (unsigned i = 0; i < LLVMCountParams(a->rule); i++)
    CT_PUSH(r->arena, &args,
            ct_join_leaves(r->builder, ct_model_parameter(a->rule, i), &leaves.items));
  LLVMValueRef call = LLVMBuildCall2(r->builder, type, a->rule, args.items, (unsigned)args.len, "");
  ct_follow_abi(call, a->rule);
  if (LLVMGetTypeKind(result) == LLVMVoidTypeKind) LLVMBuildRetVoid(r->builder);
  else LLVMBuildRet(r->builder, call);
  return made;
}

static bool takes_argument_in_pieces(ct_reader *r, LLVMValueRef function) {
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    if (ct_param_pieces(r, function)[i].continues) return true;
  return false;
}

static void adapt(ct_reader *r, LLVMValueRef subject, LLVMValueRef *rule, bool is_forward) {
  if (!*rule) return;
  adapter a = {.r = r, .rule = *rule, .is_forward = is_forward};
  order_parameters(&a);
  const char *fault = NULL;
  if (a.packs_floats)
    fault = "it takes a small struct that mixes floats and integers; pass that by address";
  if (LLVMIsDeclaration(*rule) && takes_argument_in_pieces(r, subject))
    fault = "it takes a small struct, and has no body; compile its file with cotan";
  const ct_loc *loc = ct_llvm_location(r->arena, LLVMIsDeclaration(*rule) ? subject : *rule);
  if (fault)
    (void)ct_refuse(r, loc, "cannot use '%s' as the rule for '%s': %s",
                    ct_llvm_display_name(r->arena, *rule), ct_llvm_display_name(r->arena, subject),
                    fault);
  else if (a.is_needed) *rule = build_adapter(&a);
}

void ct_adapt_rules(ct_reader *r) {
  CT_EACH(i, r->out->rules) {
    ct_llvm_rule *rule = &r->out->rules.items[i];
    adapt(r, rule->subject, &rule->forward, true);
    adapt(r, rule->subject, &rule->augmented, false);
    adapt(r, rule->subject, &rule->reverse, false);
  }
}
