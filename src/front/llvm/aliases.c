// aliases.c: duplicated pointers that are also their own shadow, a global or a constant argument.
// A derivative is faster if it may take every shadow to be a real one, and it stops the program on
// one that is not. So it allows for that only where the caller's code shows a sign of it.
#include "front/llvm/reader.h"
#include "front/llvm/source.h"

enum { MAX_DEPTH = 12, MAX_STEPS = 1000 };

// The callers have not been simplified, so one variable is a new load at each use.
static bool are_alike(LLVMValueRef a, LLVMValueRef b) {
  if (a == b) return true;
  bool is_step = LLVMIsALoadInst(a) || LLVMIsAGetElementPtrInst(a) || LLVMIsACastInst(a);
  if (!is_step || !LLVMIsAInstruction(b) ||
      LLVMGetInstructionOpcode(a) != LLVMGetInstructionOpcode(b) ||
      LLVMGetNumOperands(a) != LLVMGetNumOperands(b))
    return false;
  for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(a); i++)
    if (!are_alike(LLVMGetOperand(a, i), LLVMGetOperand(b, i))) return false;
  return true;
}

ct_llvm_values ct_sources_of(ct_reader *r, LLVMValueRef value) {
  ct_llvm_values sources = {0};
  bool chooses = LLVMIsASelectInst(value) || LLVMIsAPHINode(value);
  for (int i = LLVMIsASelectInst(value) != NULL; chooses && i < LLVMGetNumOperands(value); i++)
    CT_PUSH(r->arena, &sources, LLVMGetOperand(value, (unsigned)i));
  LLVMValueRef local = LLVMIsALoadInst(value) ? LLVMIsAAllocaInst(LLVMGetOperand(value, 0)) : NULL;
  for (LLVMUseRef use = local ? LLVMGetFirstUse(local) : NULL; use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) == local)
      CT_PUSH(r->arena, &sources, LLVMGetOperand(user, 0));
  }
  return sources;
}

LLVMValueRef ct_passed_as(LLVMValueRef call, LLVMValueRef parameter) {
  LLVMValueRef callee = LLVMGetParamParent(parameter);
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call) && i < LLVMCountParams(callee); i++)
    if (LLVMGetParam(callee, i) == parameter) return LLVMGetOperand(call, i);
  return NULL;
}

typedef struct {
  ct_reader *r;
  int steps_left;
} search;

static bool may_be_equal(search *s, LLVMValueRef pointer, LLVMValueRef shadow, int depth) {
  if (!pointer || !shadow || LLVMIsNull(pointer) || LLVMIsUndef(pointer)) return false;
  if (are_alike(pointer, shadow)) return true;
  if (!depth-- || s->steps_left-- < 0) return false;
  if (LLVMIsAArgument(pointer) && LLVMIsAArgument(shadow)) {
    ct_llvm_values calls = ct_calls_of(s->r, LLVMGetParamParent(pointer));
    CT_EACH(i, calls) {
      LLVMValueRef call = calls.items[i];
      if (may_be_equal(s, ct_passed_as(call, pointer), ct_passed_as(call, shadow), depth))
        return true;
    }
  }
  ct_llvm_values shadows = ct_sources_of(s->r, shadow), pointers = ct_sources_of(s->r, pointer);
  CT_EACH(i, shadows) {
    if (may_be_equal(s, pointer, shadows.items[i], depth)) return true;
  }
  // Two buffers that are swapped have the same sources, and are never equal.
  return pointers.len == 1 && may_be_equal(s, pointers.items[0], shadow, depth);
}

static bool mentions(ct_reader *r, LLVMValueRef function, LLVMValueRef global) {
  ct_llvm_values work = {0};
  ct_map seen = {0};
  CT_PUSH(r->arena, &work, global);
  CT_EACH(i, work) {
    if (work.items[i] == function) return true;
    for (LLVMUseRef use = LLVMGetFirstUse(work.items[i]); use; use = LLVMGetNextUse(use)) {
      LLVMValueRef user = LLVMGetUser(use);
      if (LLVMIsAInstruction(user)) user = LLVMGetBasicBlockParent(LLVMGetInstructionParent(user));
      if (ct_map_get(&seen, (uintptr_t)user)) continue;
      ct_map_put(r->arena, &seen, (uintptr_t)user, user);
      CT_PUSH(r->arena, &work, user);
    }
  }
  return false;
}

static bool is_offset(LLVMValueRef pointer) {
  return LLVMIsAGetElementPtrInst(pointer) ||
         (LLVMIsAConstantExpr(pointer) && LLVMGetConstOpcode(pointer) == LLVMGetElementPtr);
}

LLVMValueRef ct_without_offsets(LLVMValueRef pointer, bool only_zeros) {
  for (; is_offset(pointer); pointer = LLVMGetOperand(pointer, 0))
    for (int i = 1; only_zeros && i < LLVMGetNumOperands(pointer); i++)
      if (!LLVMIsNull(LLVMGetOperand(pointer, (unsigned)i))) return pointer;
  return pointer;
}

// The size of the variable that starts at `pointer`; 0 if there is none.
static uint64_t variable_size(ct_reader *r, LLVMValueRef pointer) {
  pointer = ct_without_offsets(pointer, true);
  LLVMTypeRef type = NULL;
  if (LLVMIsAAllocaInst(pointer)) type = LLVMGetAllocatedType(pointer);
  if (LLVMIsAGlobalVariable(pointer)) type = LLVMGlobalGetValueType(pointer);
  return type && LLVMTypeIsSized(type) ? LLVMABISizeOfType(r->layout, type) : 0;
}

// A function that is given a global may use it by name too, and the derivative is by both.
static void name_global(ct_reader *r, ct_ask *ask, const ct_scalar *argument) {
  LLVMValueRef global = LLVMIsAGlobalVariable(ct_without_offsets(argument->value, false));
  if (!global || LLVMIsGlobalConstant(global) || !mentions(r, ask->function, global)) return;
  CT_EACH(i, ask->globals) {
    if (ask->globals.items[i].value == global) return;
  }
  uint64_t size = variable_size(r, argument->value);
  bool is_whole = size > 0;
  CT_EACH(i, argument->lanes) is_whole &= variable_size(r, argument->lanes.items[i]) >= size;
  if (is_whole)
    CT_PUSH(r->arena, &ask->globals,
            (ct_scalar){.activity = 'g', .value = global, .lanes = argument->lanes});
  else
    ct_report(r->diag, false, ask->loc,
              "%s is given a pointer into the global '%s', and also uses that by name, where it "
              "has no part in the shadow; if the two overlap, name the global with cotan_global",
              ask->name, ct_llvm_display_name(r->arena, global));
}

// Anywhere but in its function's own variables. A callee that is given a pointer may.
static bool may_write(LLVMValueRef step) {
  if (LLVMIsAStoreInst(step))
    return !LLVMIsAAllocaInst(ct_without_offsets(LLVMGetOperand(step, 1), false));
  if (!ct_is_call(step) || ct_has_prefix(ct_name_of(LLVMGetCalledValue(step)), "llvm.lifetime"))
    return false;
  for (unsigned i = 0; i < LLVMGetNumArgOperands(step); i++)
    if (ct_leaf_is_pointer(LLVMTypeOf(LLVMGetOperand(step, i)))) return true;
  return false;
}

static bool only_reads(LLVMValueRef function) {
  if (!LLVMIsAFunction(function) || LLVMIsDeclaration(function)) return false;
  CT_EACH_LLVM_BLOCK(block, function) {
    CT_EACH_LLVM_INSTRUCTION(step, block) {
      if (may_write(step)) return false;
    }
  }
  return true;
}

static void warn_if_also_constant(ct_reader *r, const ct_ask *ask, LLVMValueRef pointer) {
  for (size_t i = 0; i < ask->arguments.len - ask->doubted.len; i++) {
    const ct_scalar *other = &ask->arguments.items[i];
    if (other->activity != 'c' || !are_alike(pointer, other->value) || only_reads(ask->function))
      continue;
    ct_report(
        r->diag, false, ask->loc,
        "%s is given one pointer both with a shadow and as a constant. What it writes through "
        "one and reads through the other loses its derivative; give both the same shadow",
        ask->name);
    return;
  }
}

// The pointer comes twice: as a constant, and with its shadows or, if it has none, as null.
static void pass_both_ways(ct_reader *r, ct_ask *ask, size_t position) {
  ct_scalar *argument = &ask->arguments.items[position];
  LLVMValueRef pointer = argument->value, null = LLVMConstNull(LLVMTypeOf(pointer));
  LLVMValueRef is_constant = LLVMConstInt(LLVMInt1TypeInContext(r->context), 1, false);
  CT_EACH(i, argument->lanes) {
    LLVMValueRef same = LLVMBuildICmp(r->builder, LLVMIntEQ, pointer, argument->lanes.items[i], "");
    is_constant = LLVMBuildAnd(r->builder, is_constant, same, "");
  }
  argument->value = LLVMBuildSelect(r->builder, is_constant, null, pointer, "");
  CT_PUSH(r->arena, &ask->doubted, position);
  CT_PUSH(r->arena, &ask->arguments, (ct_scalar){.activity = 'c', .value = pointer});
}

void ct_settle_aliases(ct_reader *r, ct_ask *ask) {
  CT_EACH(i, ask->arguments) {
    ct_scalar *argument = &ask->arguments.items[i];
    if (argument->activity != 'd' || !ct_leaf_is_pointer(LLVMTypeOf(argument->value))) continue;
    if (ct_marker_of_call(argument->value).kind == CT_COTAN_DUP)
      argument->value = LLVMGetOperand(argument->value, 0);
    bool is_own_shadow = true;
    CT_EACH(k, argument->lanes) is_own_shadow &= argument->lanes.items[k] == argument->value;
    if (is_own_shadow || LLVMIsAFunction(argument->value)) {
      argument->activity = 'c';
      continue;
    }
    name_global(r, ask, argument);
    warn_if_also_constant(r, ask, argument->value);
    search s = {r, MAX_STEPS};
    if (ask->doubts_shadows ||
        may_be_equal(&s, argument->value, argument->lanes.items[0], MAX_DEPTH))
      pass_both_ways(r, ask, i);
  }
}
