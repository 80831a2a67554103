// spelling_enzyme.c: requests as Enzyme's users write them: their options, seeds, tape and result.
#include "front/llvm/spelling_enzyme.h"

#include <string.h>

enum { MAX_WIDTH = 1024, MAX_ORIGINS = 4096 };

// The first value that a phi or a select chooses among; -1 for any other value.
static int first_choice(LLVMValueRef value) {
  if (LLVMIsASelectInst(value)) return 1;
  return LLVMIsAPHINode(value) ? 0 : -1;
}

// What is written to the memory at `address`, or at an offset from it.
static void add_written(ct_reader *r, LLVMValueRef address, ct_llvm_values *origins) {
  for (LLVMUseRef use = LLVMGetFirstUse(address); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) == address)
      CT_PUSH(r->arena, origins, LLVMGetOperand(user, 0));
    else if (LLVMIsAMemCpyInst(user) && LLVMGetOperand(user, 0) == address)
      CT_PUSH(r->arena, origins, LLVMGetOperand(user, 1));
    else if (LLVMIsAGetElementPtrInst(user) || LLVMIsAConstantExpr(user))
      add_written(r, user, origins);
  }
}

static void add_origins(ct_reader *r, LLVMValueRef value, ct_llvm_values *origins) {
  if (LLVMIsAAllocaInst(value) || LLVMIsAGlobalVariable(value)) add_written(r, value, origins);
  if (!LLVMIsAUser(value) || ct_is_call(value)) return;
  for (int i = 0; i < LLVMGetNumOperands(value); i++) {
    LLVMValueRef operand = LLVMGetOperand(value, (unsigned)i);
    if (ct_count_leaves(LLVMTypeOf(operand), ct_leaf_is_pointer))
      CT_PUSH(r->arena, origins, operand);
  }
}

// A function that stands for all those that `value` is seen to come from; null if their types are
// not one. A wrong guess is safe, since the call checks at run time which function it has.
static LLVMValueRef model_of(ct_reader *r, LLVMValueRef value) {
  ct_llvm_values origins = {0};
  ct_map seen = {0};
  LLVMValueRef model = NULL;
  CT_PUSH(r->arena, &origins, value);
  for (size_t i = 0; i < origins.len && i < MAX_ORIGINS; i++) {
    value = origins.items[i];
    if (ct_map_get(&seen, (uintptr_t)value)) continue;
    ct_map_put(r->arena, &seen, (uintptr_t)value, value);
    if (!LLVMIsAFunction(value)) add_origins(r, value, &origins);
    value = ct_resolve_function(value);
    if (!LLVMIsAFunction(value)) continue;
    if (model && LLVMGlobalGetValueType(model) != LLVMGlobalGetValueType(value)) return NULL;
    if (!model || LLVMIsDeclaration(model)) model = value;
  }
  return model;
}

static ct_status read_function(ct_reader *r, ct_ask *ask, unsigned position) {
  if (position >= LLVMGetNumArgOperands(ask->call))
    return ct_refuse(r, ask->loc, "the request names no function; pass it as the first argument");
  LLVMValueRef function = ct_resolve_function(LLVMGetOperand(ask->call, position));
  LLVMValueRef model = model_of(r, function);
  if (!model)
    return ct_refuse(r, ask->loc,
                     "cannot tell which function this request is about, nor its type; name a "
                     "function here that calls the pointer, or use <cotan/cotan.h>");
  return ct_ask_about(r, ask, function, model);
}

static bool chooses_marker(LLVMValueRef value) {
  if (LLVMIsALoadInst(value)) value = LLVMGetOperand(value, 0);
  for (int i = first_choice(value); i >= 0 && i < LLVMGetNumOperands(value); i++)
    if (ct_enzyme_word(LLVMGetOperand(value, (unsigned)i))) return true;
  return false;
}

static ct_status read_valued_option(ct_enzyme_call *e, const char *word, unsigned position) {
  ct_ask *ask = e->ask;
  if (position >= LLVMGetNumArgOperands(ask->call))
    return ct_refuse(e->r, ask->loc, "enzyme_%s must be followed by its value", word);
  LLVMValueRef value = LLVMGetOperand(ask->call, position);
  if (!strcmp(word, "tape")) e->tape = value;
  if (!strcmp(word, "allocated")) e->tape_size = value;
  if (strcmp(word, "width") != 0) return CT_OK;
  long long width = LLVMIsAConstantInt(value) ? LLVMConstIntGetSExtValue(value) : 0;
  if (width < 1 || width > MAX_WIDTH)
    return ct_refuse(e->r, ask->loc, "enzyme_width must be followed by a constant from 1 to %d",
                     MAX_WIDTH);
  ask->width = (unsigned)width;
  return CT_OK;
}

static ct_status read_flag(ct_enzyme_call *e, const char *word) {
  e->wants_value |= !strcmp(word, "primal_return");
  e->drops_value |= !strcmp(word, "noret");
  e->has_constant_result |= !strcmp(word, "const_return");
  e->ask->doubts_shadows |= !strcmp(word, "runtime_activity");
  if (ct_is_one_of(word, "primal_return noret const_return runtime_activity")) return CT_OK;
  // These ask for what happens anyway.
  if (ct_is_one_of(word, "strong_zero not_overwritten")) return CT_OK;
  if (!strcmp(word, "active_return") && e->ask->mode != CT_FORWARD) return CT_OK;
  if (!strcmp(word, "dup_return") && e->ask->mode != CT_REVERSE) return CT_OK;
  return ct_refuse(e->r, e->ask->loc, "enzyme_%s is not supported; write the request without it",
                   word);
}

// Options may stand anywhere, so they are taken out first.
static ct_status read_operands(ct_enzyme_call *e, unsigned first) {
  LLVMValueRef call = e->ask->call;
  for (unsigned i = first; i < LLVMGetNumArgOperands(call); i++) {
    LLVMValueRef value = LLVMGetOperand(call, i);
    const char *word = ct_enzyme_word(value);
    if (chooses_marker(value))
      return ct_refuse(e->r, e->ask->loc,
                       "a marker of this request is chosen at run time; write one request for "
                       "each choice");
    if (!word || ct_is_one_of(word, "const dup dupnoneed dupv dupnoneedv out"))
      CT_PUSH(e->r->arena, &e->operands,
              (ct_enzyme_operand){value, word, ct_abi_type(call, i, "byval")});
    else if (ct_is_one_of(word, "width tape allocated")) CT_TRY(read_valued_option(e, word, ++i));
    else CT_TRY(read_flag(e, word));
  }
  return CT_OK;
}

static LLVMTypeRef declared_result(const ct_ask *ask) {
  LLVMTypeRef in_memory = ct_abi_type(ask->call, 0, "sret");
  return in_memory ? in_memory : LLVMTypeOf(ask->call);
}

static char result_activity(const ct_enzyme_call *e, LLVMTypeRef leaf) {
  const ct_ask *ask = e->ask;
  if (e->has_constant_result) return 'c';
  if (ct_leaf_is_float(leaf)) return ask->mode == CT_FORWARD ? 'd' : 'a';
  if (ct_leaf_is_pointer(leaf)) return ask->mode == CT_REVERSE ? 'c' : 'd';
  bool packs_floats = ct_leaf_is_word(leaf) && !ask->first &&
                      ct_count_leaves(declared_result(ask), ct_leaf_is_word);
  return packs_floats && ask->mode == CT_FORWARD ? 'd' : 'c';
}

static bool has_active_result(const ct_ask *ask, char activity) {
  CT_EACH(i, ask->results) {
    if (ask->results.items[i].activity == activity) return true;
  }
  return false;
}

static void add_seeds(ct_enzyme_call *e, const ct_llvm_values *seeds) {
  CT_EACH(i, *seeds) CT_PUSH(e->r->arena, &e->ask->results.items[i].lanes, seeds->items[i]);
}

// A result that is returned through memory has its shadows ahead of the arguments.
static ct_status read_seeds_in_memory(ct_enzyme_call *e) {
  ct_ask *ask = e->ask;
  ct_leaves leaves = ct_leaves_of(e->r, ask->result);
  for (unsigned lane = 0; lane < ask->width; lane++) {
    const ct_enzyme_operand *at = e->next < e->operands.len ? &e->operands.items[e->next++] : NULL;
    if (!at || at->word || !ct_leaf_is_pointer(LLVMTypeOf(at->value)))
      return ct_refuse(
          e->r, ask->loc,
          "%s returns a struct; pass the address of its seeds right after the function", ask->name);
    ct_llvm_values seeds = {0};
    CT_EACH(i, leaves) CT_PUSH(e->r->arena, &seeds, ct_load_leaf(e->r, at->value, leaves.items[i]));
    add_seeds(e, &seeds);
  }
  return CT_OK;
}

// Only the reverse sweep alone may be given seeds, between its arguments and its tape.
static ct_status read_seeds(ct_enzyme_call *e) {
  ct_ask *ask = e->ask;
  bool are_given = ask->mode == CT_REVERSE_END && e->next + !e->tape < e->operands.len;
  ct_leaves leaves = ct_leaves_of(e->r, ask->result);
  for (unsigned lane = 0; lane < ask->width; lane++) {
    ct_llvm_values seeds = {0};
    if (are_given && !ct_take_enzyme_value(e, ask->result, &seeds))
      return ct_refuse(e->r, ask->loc, "the seed must have the type of the result of %s",
                       ask->name);
    for (size_t i = 0; !are_given && i < leaves.len; i++)
      CT_PUSH(e->r->arena, &seeds, ct_unit_seed(leaves.items[i].type));
    add_seeds(e, &seeds);
  }
  return CT_OK;
}

// The tape is one pointer. With enzyme_allocated, the user's buffer holds that pointer.
static ct_status read_tape(ct_enzyme_call *e) {
  ct_reader *r = e->r;
  ct_ask *ask = e->ask;
  if (ask->mode == CT_REVERSE_BEGIN && !e->tape && !e->tape_size) return CT_OK;
  if (!e->tape && e->next < e->operands.len) e->tape = e->operands.items[e->next++].value;
  if (!e->tape || !ct_leaf_is_pointer(LLVMTypeOf(e->tape)))
    return ct_refuse(r, ask->loc, "the request lacks its tape; pass that pointer last");
  if (ask->mode == CT_REVERSE_BEGIN && !e->tape_size)
    return ct_refuse(r, ask->loc, "enzyme_tape needs enzyme_allocated and the buffer's size here");
  unsigned needed = LLVMPointerSize(r->layout);
  if (e->tape_size && LLVMIsAConstantInt(e->tape_size) &&
      LLVMConstIntGetSExtValue(e->tape_size) < needed)
    return ct_refuse(r, ask->loc, "the tape needs %u bytes, but enzyme_allocated gives %lld",
                     needed, LLVMConstIntGetSExtValue(e->tape_size));
  if (ask->mode == CT_REVERSE_BEGIN) return CT_OK;
  ask->tape = e->tape_size ? LLVMBuildLoad2(r->builder, LLVMTypeOf(e->tape), e->tape, "") : e->tape;
  if (e->tape_size) LLVMSetAlignment(ask->tape, 1);
  return CT_OK;
}

static void add_values(ct_enzyme_call *e, ct_llvm_values *out) {
  CT_EACH(i, e->ask->results) CT_PUSH(e->r->arena, out, e->ask->results.items[i].value);
}

static void add_tangents(ct_enzyme_call *e, ct_llvm_values *out) {
  for (unsigned lane = 0; has_active_result(e->ask, 'd') && lane < e->ask->width; lane++) {
    CT_EACH(i, e->ask->results) {
      const ct_scalar *result = &e->ask->results.items[i];
      LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(result->value));
      CT_PUSH(e->r->arena, out, result->activity == 'd' ? result->lanes.items[lane] : zero);
    }
  }
}

static void add_adjoint(ct_enzyme_call *e, const ct_enzyme_output *of, unsigned lane,
                        ct_llvm_values *out) {
  const ct_scalar *scalars = e->ask->arguments.items + of->first;
  if (of->in_memory) {
    ct_leaves leaves = ct_leaves_of(e->r, of->in_memory);
    CT_EACH(i, leaves) {
      CT_PUSH(e->r->arena, out, ct_load_leaf(e->r, scalars->lanes.items[lane], leaves.items[i]));
    }
    return;
  }
  for (size_t i = 0; i < of->count; i++) {
    LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(scalars[i].value));
    CT_PUSH(e->r->arena, out, scalars[i].activity == 'a' ? scalars[i].lanes.items[lane] : zero);
  }
}

// The tape comes first, unless the declared struct has its only pointer elsewhere: at its end.
static bool wants_tape_last(ct_enzyme_call *e) {
  LLVMTypeRef declared = declared_result(e->ask);
  if (ct_count_leaves(declared, ct_leaf_is_pointer) != 1) return false;
  return !ct_leaf_is_pointer(ct_leaves_of(e->r, declared).items[0].type);
}

static ct_llvm_values answers(ct_enzyme_call *e) {
  ct_ask *ask = e->ask;
  ct_llvm_values out = {0};
  bool gives_tape = ask->mode == CT_REVERSE_BEGIN && !e->tape;
  if (gives_tape && !wants_tape_last(e)) {
    CT_PUSH(e->r->arena, &out, ask->tape);
    if (ct_leaf_is_pointer(declared_result(ask))) return out;
  }
  bool has_value = ask->mode == CT_REVERSE_BEGIN ? !e->drops_value : e->wants_value;
  if (has_value && ask->mode != CT_REVERSE_END) add_values(e, &out);
  if (!ct_has_seeds(ask)) add_tangents(e, &out);
  if (gives_tape && wants_tape_last(e)) CT_PUSH(e->r->arena, &out, ask->tape);
  for (size_t i = 0; ct_has_seeds(ask) && i < e->outputs.len; i++)
    for (unsigned lane = 0; lane < ask->width; lane++)
      add_adjoint(e, &e->outputs.items[i], lane, &out);
  return out;
}

// Converts each value to its leaf, where both are floats; false if they differ in any other way.
static bool fit(ct_reader *r, ct_llvm_values *values, const ct_leaves *leaves) {
  if (values->len != leaves->len) return false;
  CT_EACH(i, *leaves) {
    LLVMTypeRef from = LLVMTypeOf(values->items[i]), to = leaves->items[i].type;
    if (from == to) continue;
    if (!ct_leaf_is_float(from) || !ct_leaf_is_float(to)) return false;
    values->items[i] = LLVMBuildFPCast(r->builder, values->items[i], to, "");
  }
  return true;
}

// One declaration often serves many requests, so a result that nothing reads may have any type.
static ct_status deliver(ct_reader *r, const ct_ask *ask, ct_llvm_values values) {
  bool in_memory = ct_abi_type(ask->call, 0, "sret");
  LLVMValueRef whole = NULL;
  if (values.len && (in_memory || LLVMGetFirstUse(ask->call))) {
    ct_leaves leaves = ct_leaves_of(r, declared_result(ask));
    if (!fit(r, &values, &leaves))
      return ct_refuse(r, ask->loc,
                       "the request gives %zu value%s, which its declared result does not match; "
                       "declare it to return a struct with one field for each",
                       values.len, values.len == 1 ? "" : "s");
    for (size_t i = 0; in_memory && i < leaves.len; i++)
      ct_store_leaf(r, LLVMGetOperand(ask->call, 0), leaves.items[i].offset, values.items[i]);
    if (!in_memory) whole = ct_join_leaves(r->builder, LLVMTypeOf(ask->call), &values.items);
  }
  ct_replace_call(r, ask->call, whole);
  return CT_OK;
}

static ct_status read_call(ct_enzyme_call *e) {
  ct_ask *ask = e->ask;
  unsigned position = ct_abi_type(ask->call, 0, "sret") != NULL;
  CT_TRY(read_function(e->r, ask, position));
  CT_TRY(read_operands(e, position + 1));
  ct_leaves leaves = ct_leaves_of(e->r, ask->result);
  CT_EACH(i, leaves) {
    char activity = result_activity(e, leaves.items[i].type);
    CT_PUSH(e->r->arena, &ask->results, (ct_scalar){.activity = activity});
  }
  bool is_seeded = has_active_result(ask, 'a');
  if (is_seeded && ask->first) CT_TRY(read_seeds_in_memory(e));
  CT_TRY(ct_read_enzyme_arguments(e));
  if (is_seeded && !ask->first) CT_TRY(read_seeds(e));
  if (ct_is_split(ask)) CT_TRY(read_tape(e));
  if (e->next == e->operands.len) return CT_OK;
  return ct_refuse(e->r, ask->loc,
                   "the request has more arguments than %s takes; a constant has no shadow, and "
                   "in reverse mode neither has a number",
                   ask->name);
}

ct_status ct_read_enzyme_request(ct_reader *r, ct_ask *ask) {
  ct_enzyme_call e = {.r = r, .ask = ask};
  ask->mode = ct_marker_of_call(ask->call).mode;
  ask->width = 1;
  CT_TRY(read_call(&e));
  ct_call_stub(r, ask);
  if (ask->mode == CT_REVERSE_BEGIN && e.tape)
    LLVMSetAlignment(LLVMBuildStore(r->builder, ask->tape, e.tape), 1);
  return deliver(r, ask, answers(&e));
}
