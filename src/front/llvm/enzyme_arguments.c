// enzyme_arguments.c: matching the operands of Enzyme's calls with the function's parameters.
// The two went through the ABI apart. Floats may have been promoted, and a struct may be in
// registers on one side and in memory on the other. So the unit is the argument as the user wrote
// it, which may be several parameters.
#include <string.h>

#include "front/llvm/spelling_enzyme.h"

enum { WORD_BYTES = 8, REGISTER_STRUCT_BYTES = 16, MAX_ADJOINTS = 1024 };

typedef enum { CONSTANT, DUPLICATED, STRIDED, ACTIVE } role;

typedef struct {
  unsigned number;
  LLVMTypeRef type;  // of its parameters together, or of the struct in memory
  bool in_memory, packs_floats;
} argument;

static const ct_enzyme_operand *peek(const ct_enzyme_call *e) {
  return e->next < e->operands.len ? &e->operands.items[e->next] : NULL;
}

static bool has_value(const ct_enzyme_call *e) { return peek(e) && !peek(e)->word; }

static LLVMValueRef convert_int(ct_reader *r, LLVMValueRef value, LLVMTypeRef to, bool is_signed) {
  if (ct_leaf_is_pointer(to) && LLVMIsNull(value)) return LLVMConstNull(to);
  if (ct_leaf_is_pointer(to) && ct_leaf_is_word(LLVMTypeOf(value)))
    return LLVMBuildIntToPtr(r->builder, value, to, "");
  if (!ct_leaf_is_int(to)) return NULL;
  if (LLVMGetIntTypeWidth(to) == 1) return LLVMBuildIsNotNull(r->builder, value, "");
  return LLVMBuildIntCast2(r->builder, value, to, is_signed, "");
}

// Null if no conversion is sure to be what the user meant.
static LLVMValueRef convert(ct_reader *r, LLVMValueRef value, LLVMTypeRef to) {
  LLVMTypeRef from = LLVMTypeOf(value);
  if (from == to) return value;
  if (ct_leaf_is_float(from) && ct_leaf_is_float(to))
    return LLVMBuildFPCast(r->builder, value, to, "");
  return ct_leaf_is_int(from) ? convert_int(r, value, to, LLVMGetIntTypeWidth(from) > 1) : NULL;
}

static uint64_t words_in(ct_reader *r, LLVMTypeRef type) {
  return (LLVMABISizeOfType(r->layout, type) + WORD_BYTES - 1) / WORD_BYTES;
}

bool ct_take_enzyme_value(ct_enzyme_call *e, LLVMTypeRef type, ct_llvm_values *out) {
  ct_reader *r = e->r;
  ct_leaves leaves = ct_leaves_of(r, type);
  if (has_value(e) && peek(e)->in_memory) {
    const ct_enzyme_operand *operand = &e->operands.items[e->next++];
    if (words_in(r, operand->in_memory) != words_in(r, type)) return false;
    CT_EACH(i, leaves) CT_PUSH(r->arena, out, ct_load_leaf(r, operand->value, leaves.items[i]));
    return true;
  }
  ct_llvm_values given = {0};
  while (given.len < leaves.len && has_value(e) && !peek(e)->in_memory)
    ct_split_leaves(r->arena, r->builder, e->operands.items[e->next++].value, &given);
  if (given.len != leaves.len) return false;
  CT_EACH(i, leaves) {
    LLVMValueRef value = convert(r, given.items[i], leaves.items[i].type);
    if (!value) return false;
    CT_PUSH(r->arena, out, value);
  }
  return true;
}

// A small struct that came in registers, for a function that takes it in memory.
static LLVMValueRef gather(ct_enzyme_call *e, LLVMTypeRef type) {
  ct_reader *r = e->r;
  LLVMTypeRef word = LLVMInt64TypeInContext(r->context);
  LLVMValueRef slot = ct_leaf_slot(r, LLVMArrayType2(word, words_in(r, type)));
  LLVMSetAlignment(slot, REGISTER_STRUCT_BYTES);
  for (uint64_t i = 0; i < words_in(r, type); i++) {
    if (!has_value(e) || peek(e)->in_memory) return NULL;
    if (words_in(r, LLVMTypeOf(peek(e)->value)) != 1) return NULL;
    ct_store_leaf(r, slot, i * WORD_BYTES, e->operands.items[e->next++].value);
  }
  return slot;
}

static LLVMValueRef take_address(ct_enzyme_call *e, LLVMTypeRef type) {
  const ct_enzyme_operand *operand = peek(e);
  if (!operand->in_memory && LLVMABISizeOfType(e->r->layout, type) <= REGISTER_STRUCT_BYTES)
    return gather(e, type);
  e->next++;
  if (operand->in_memory && words_in(e->r, operand->in_memory) != words_in(e->r, type)) return NULL;
  return ct_leaf_is_pointer(LLVMTypeOf(operand->value)) ? operand->value : NULL;
}

static ct_status take(ct_enzyme_call *e, const argument *a, bool is_shadow, ct_llvm_values *out) {
  const ct_ask *ask = e->ask;
  if (!has_value(e) && is_shadow)
    return ct_refuse(e->r, ask->loc,
                     "argument %u of %s lacks a shadow; pass %s after it, or mark it enzyme_const",
                     a->number, ask->name, ask->width == 1 ? "one" : "one for each lane");
  if (!has_value(e))
    return ct_refuse(e->r, ask->loc,
                     "the request lacks argument %u of %s; pass every argument, each followed by "
                     "its shadow if it has one",
                     a->number, ask->name);
  LLVMValueRef address = a->in_memory ? take_address(e, a->type) : NULL;
  if (address) CT_PUSH(e->r->arena, out, address);
  if (a->in_memory ? address != NULL : ct_take_enzyme_value(e, a->type, out)) return CT_OK;
  return ct_refuse(e->r, ask->loc, "%sargument %u of %s does not have its parameter's type; %s",
                   is_shadow ? "the shadow of " : "", a->number, ask->name,
                   is_shadow ? "pass one that has, or mark the argument enzyme_const"
                             : "convert it, and check the shadows before it");
}

static bool holds(const argument *a, bool (*kind)(LLVMTypeRef)) {
  return ct_count_leaves(a->type, kind) > 0;
}

static role default_role(const ct_enzyme_call *e, const argument *a) {
  if (a->in_memory || holds(a, ct_leaf_is_pointer)) return DUPLICATED;
  bool is_packed = a->packs_floats && ct_leaf_is_word(a->type);
  if (!holds(a, ct_leaf_is_float) && !is_packed) return CONSTANT;
  return e->ask->mode == CT_FORWARD ? DUPLICATED : ACTIVE;
}

// Of several markers in a row the last counts: the others stood before empty structs.
static role take_role(ct_enzyme_call *e, const argument *a) {
  const char *word = NULL;
  while (peek(e) && peek(e)->word) word = e->operands.items[e->next++].word;
  if (!word) return default_role(e, a);
  if (!strcmp(word, "const")) return CONSTANT;
  if (!strcmp(word, "out")) return ACTIVE;
  return word[strlen(word) - 1] == 'v' ? STRIDED : DUPLICATED;
}

static const char *role_fault(const ct_enzyme_call *e, const argument *a, role wanted) {
  bool is_forward = e->ask->mode == CT_FORWARD, points = holds(a, ct_leaf_is_pointer);
  bool has_floats = holds(a, ct_leaf_is_float) || a->packs_floats;
  if (wanted == ACTIVE && is_forward)
    return "is marked enzyme_out in forward mode; mark it enzyme_dup and pass its tangent";
  if (wanted == ACTIVE && points)
    return "is marked enzyme_out but holds a pointer; mark it enzyme_dup and pass its shadow";
  if (wanted == ACTIVE && !has_floats)
    return "is marked enzyme_out but is an integer; mark it enzyme_const";
  if (wanted == ACTIVE && ct_count_leaves(a->type, NULL) > MAX_ADJOINTS)
    return "is too large to return its adjoint; have the function take it by address";
  if (wanted == STRIDED && !ct_leaf_is_pointer(a->type))
    return "is marked enzyme_dupv but is no pointer; mark it enzyme_dup and pass each shadow";
  if (wanted == DUPLICATED && !is_forward && !a->in_memory && has_floats && !points)
    return "is passed by value, so reverse mode cannot add to a shadow; mark it enzyme_out";
  if (wanted != CONSTANT && a->in_memory && ct_is_split(e->ask))
    return "is a struct that would not last from one sweep to the other; have the function take it "
           "by address";
  return NULL;
}

static char activity_of(const ct_enzyme_call *e, const argument *a, role given, LLVMTypeRef leaf) {
  if (given == CONSTANT) return 'c';
  if (ct_leaf_is_pointer(leaf)) return 'd';
  if (!ct_leaf_is_float(leaf) && !(a->packs_floats && ct_leaf_is_word(leaf))) return 'c';
  if (given == ACTIVE) return 'a';
  return e->ask->mode == CT_FORWARD ? 'd' : 'c';
}

// A copy of `from` or, if that is null, zeros.
static LLVMValueRef private_shadow(ct_reader *r, LLVMTypeRef type, LLVMValueRef from) {
  LLVMValueRef slot = ct_leaf_slot(r, type);
  LLVMValueRef size =
      LLVMConstInt(LLVMInt64TypeInContext(r->context), LLVMABISizeOfType(r->layout, type), false);
  if (from) LLVMBuildMemCpy(r->builder, slot, 1, from, 1, size);
  else LLVMBuildMemSet(r->builder, slot, LLVMConstNull(LLVMInt8TypeInContext(r->context)), size, 1);
  return slot;
}

static ct_status take_shadow(ct_enzyme_call *e, const argument *a, ct_scalar *scalars) {
  bool is_copy = a->in_memory && has_value(e) &&
                 (peek(e)->in_memory || !ct_leaf_is_pointer(LLVMTypeOf(peek(e)->value)));
  if (is_copy && e->ask->mode != CT_FORWARD && !holds(a, ct_leaf_is_pointer))
    return ct_refuse(e->r, e->ask->loc,
                     "the shadow of argument %u of %s is passed by value, so its adjoint would be "
                     "lost; mark the argument enzyme_out",
                     a->number, e->ask->name);
  ct_llvm_values shadow = {0};
  CT_TRY(take(e, a, true, &shadow));
  CT_EACH(i, shadow) {
    LLVMValueRef lane = is_copy ? private_shadow(e->r, a->type, shadow.items[i]) : shadow.items[i];
    CT_PUSH(e->r->arena, &scalars[i].lanes, lane);
  }
  return CT_OK;
}

static ct_status take_stride(ct_enzyme_call *e, const argument *a, LLVMValueRef *stride) {
  ct_llvm_values values = {0};
  if (!ct_take_enzyme_value(e, LLVMInt64TypeInContext(e->r->context), &values) || !values.len)
    return ct_refuse(e->r, e->ask->loc,
                     "enzyme_dupv on argument %u of %s must be followed by the bytes from one "
                     "shadow to the next",
                     a->number, e->ask->name);
  *stride = values.items[0];
  return CT_OK;
}

static ct_status take_shadows(ct_enzyme_call *e, const argument *a, LLVMValueRef stride,
                              ct_scalar *scalars) {
  ct_reader *r = e->r;
  for (unsigned lane = 0; lane < e->ask->width; lane++) {
    if (!stride || !lane) {
      CT_TRY(take_shadow(e, a, scalars));
      continue;
    }
    LLVMValueRef last = scalars->lanes.items[lane - 1];
    CT_PUSH(r->arena, &scalars->lanes,
            LLVMBuildGEP2(r->builder, LLVMInt8TypeInContext(r->context), last, &stride, 1, ""));
  }
  return CT_OK;
}

static ct_status read_argument(ct_enzyme_call *e, const argument *a) {
  ct_reader *r = e->r;
  ct_ask *ask = e->ask;
  role given = take_role(e, a);
  const char *word = e->next ? e->operands.items[e->next - 1].word : NULL;
  const char *fault = role_fault(e, a, given);
  if (fault) return ct_refuse(r, ask->loc, "argument %u of %s %s", a->number, ask->name, fault);
  LLVMValueRef stride = NULL;
  if (given == STRIDED) CT_TRY(take_stride(e, a, &stride));
  ct_llvm_values values = {0};
  CT_TRY(take(e, a, false, &values));
  size_t first = ask->arguments.len;
  CT_EACH(i, values) {
    char activity = activity_of(e, a, given, LLVMTypeOf(values.items[i]));
    CT_PUSH(r->arena, &ask->arguments,
            (ct_scalar){activity, values.items[i], {0}, word && strstr(word, "noneed")});
  }
  if (given == CONSTANT) return CT_OK;
  if (given != ACTIVE) return take_shadows(e, a, stride, ask->arguments.items + first);
  for (unsigned lane = 0; a->in_memory && lane < ask->width; lane++)
    CT_PUSH(r->arena, &ask->arguments.items[first].lanes, private_shadow(r, a->type, NULL));
  CT_PUSH(r->arena, &e->outputs,
          (ct_enzyme_output){first, values.len, a->in_memory ? a->type : NULL});
  return CT_OK;
}

// Describes the argument that starts at parameter `*position`, and moves past it.
static argument next_argument(ct_enzyme_call *e, unsigned *position) {
  LLVMValueRef model = e->ask->model;
  const ct_param_piece *pieces = ct_param_pieces(e->r, model);
  unsigned first = (*position)++;
  LLVMTypeRef in_memory = ct_abi_type(model, first, "byval");
  if (in_memory) return (argument){.type = in_memory, .in_memory = true};
  argument a = {.type = ct_model_parameter(model, first)};
  if (pieces[*position].continues) {
    LLVMTypeRef halves[] = {a.type, ct_model_parameter(model, (*position)++)};
    a.type = LLVMStructTypeInContext(e->r->context, halves, CT_COUNT(halves), false);
  }
  a.packs_floats = pieces[first].packs_floats && holds(&a, ct_leaf_is_word);
  return a;
}

ct_status ct_read_enzyme_arguments(ct_enzyme_call *e) {
  unsigned position = e->ask->first;
  for (unsigned number = 1; ct_model_parameter(e->ask->model, position); number++) {
    argument a = next_argument(e, &position);
    a.number = number;
    CT_TRY(read_argument(e, &a));
  }
  while (peek(e) && peek(e)->word) e->next++;
  return CT_OK;
}
