// overlaps.c: stopping a request whose variables reach the call by a way that has no shadow.
// Twins follow the designators in the source. A copy, an expression or a pointer has a designator
// of its own, and would count as constant. Only the running program knows where each of them leads,
// so it compares all that the call's statement reads, and all constants, with the variables.
#include "front/llvm/fortran/shadows.h"

enum { MAX_ELEMENTS = 64 };  // of an array of derived type whose pointers are looked at

static const char copied[] =
    "a variable of cotan_dup is copied or computed with on its way to this call, which would lose "
    "its derivative. Pass the variable itself, with no vector subscript, and to a dummy of assumed "
    "shape if it is not contiguous; compute a constant ahead of the request";
static const char aliased[] =
    "this call also reaches a variable of cotan_dup by a pointer or a target that has no shadow; "
    "give that a cotan_dup of its own";

// A dummy that is no pointer or target is a variable of its own, whatever the caller passed.
static bool is_plain_dummy(const ct_designator *d) {
  if (!LLVMIsAArgument(d->root) || ct_count_loads(d, 1)) return false;
  LLVMValueRef function = LLVMGetParamParent(d->root);
  int position = 0;
  while (LLVMGetParam(function, (unsigned)position) != d->root) position++;
  return ct_abi_attribute(function, position, "noalias") != NULL;
}

static bool is_in_object(const ct_designator *d) {
  return (LLVMIsAAllocaInst(d->root) || LLVMIsAGlobalVariable(d->root)) && !ct_count_loads(d, 0);
}

static bool may_meet(const ct_designator *a, const ct_designator *b) {
  if (a->root == b->root || LLVMIsAPHINode(a->root) || LLVMIsASelectInst(a->root)) return true;
  return !is_plain_dummy(a) && !is_plain_dummy(b) && !(is_in_object(a) && is_in_object(b));
}

// Of the `bytes` at `place` or, if that is 0, of the data of the descriptor there.
static void keep_apart(ct_shadows *s, LLVMValueRef place, uint64_t bytes, const char *why) {
  ct_reader *r = s->r;
  ct_designator path =
      bytes ? ct_designate(r->module, place, -1) : ct_designate_loaded(r->module, place, 0, -1);
  CT_EACH(i, s->pairs) {
    const ct_pair *pair = &s->pairs.items[i];
    if (may_meet(&path, &pair->data))
      CT_CALL_HELPER(r, "keep_apart", LLVMGetOperand(pair->mark, 0), place, ct_word(r, bytes),
                     ct_message_at(r, s->loc, why));
  }
}

static bool is_descriptor(const ct_shadows *s, LLVMValueRef pointer) {
  return ct_form_of_descriptor(s->r->module, pointer).is_known;
}

// ---- Copies and expressions ----

// An argument with the VALUE attribute keeps its derivative.
static bool is_computed_with(LLVMValueRef load, LLVMValueRef call) {
  for (LLVMUseRef use = LLVMGetFirstUse(load); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    bool stops =
        ct_is_call(user) && ct_has_prefix(ct_name_of(LLVMGetCalledValue(user)), "__cotan_stop_");
    if (user != call && !stops) return true;
  }
  return false;
}

// A function that gives an integer, such as SIZE, has no derivative to lose.
static void guard_read(ct_shadows *s, LLVMValueRef v, LLVMValueRef call) {
  LLVMTypeRef type = LLVMTypeOf(v);
  if (LLVMIsALoadInst(v)) {
    if (ct_count_leaves(type, ct_leaf_is_float) && is_computed_with(v, call))
      keep_apart(s, LLVMGetOperand(v, 0), LLVMStoreSizeOfType(s->r->layout, type), copied);
  } else if (LLVMIsAMemCpyInst(v) || LLVMIsAMemMoveInst(v)) {
    if (!is_descriptor(s, LLVMGetOperand(v, 0))) keep_apart(s, LLVMGetOperand(v, 1), 1, copied);
  } else if (ct_is_call(v) && !LLVMIsAIntrinsicInst(v) && !ct_leaf_is_int(type)) {
    for (unsigned i = 0; i < LLVMGetNumArgOperands(v); i++) {
      LLVMValueRef given = LLVMGetOperand(v, i);
      if (ct_leaf_is_pointer(LLVMTypeOf(given)) && !LLVMIsNull(given))
        keep_apart(s, given, !is_descriptor(s, given), copied);
    }
  }
}

void ct_guard_reads(ct_shadows *s, ct_llvm_values between, LLVMValueRef call) {
  CT_EACH(i, between) {
    LLVMPositionBuilderBefore(s->r->builder, between.items[i]);
    guard_read(s, between.items[i], call);
  }
  LLVMPositionBuilderBefore(s->r->builder, call);
}

// ---- Pointers ----

// Whether a cotan_dup names the data of that descriptor, or a variable that it is a component of.
static bool has_shadow(const ct_shadows *s, LLVMValueRef descriptor) {
  ct_designator path = ct_designate_loaded(s->r->module, descriptor, 0, -1);
  CT_EACH(i, s->pairs) {
    const ct_designator *data = &s->pairs.items[i].data;
    bool surely;
    int shared = ct_shared_steps(&path, data, &surely);
    if (shared == (int)data->count || shared == (int)path.count) return true;
    if (shared >= 0 && ct_count_loads(&path, 0) == ct_count_loads(data, 0) &&
        ct_offset_after(&path, 0) == ct_offset_after(data, 0))
      return true;
  }
  return false;
}

static void guard_descriptors(ct_shadows *s, LLVMValueRef base, LLVMTypeRef type, uint64_t offset) {
  if (ct_is_descriptor_type(type)) {
    LLVMValueRef descriptor = offset ? ct_leaf_address(s->r, base, offset) : base;
    if (has_shadow(s, descriptor)) return;
    LLVMBuilderRef b = s->r->builder;
    if (offset && !ct_type_of_object(base))  // an optional argument may be absent
      descriptor = LLVMBuildSelect(b, LLVMBuildIsNull(b, base, ""), base, descriptor, "");
    keep_apart(s, descriptor, 0, aliased);
    return;
  }
  int64_t count = ct_count_members(type);
  if (LLVMGetTypeKind(type) == LLVMArrayTypeKind && count > MAX_ELEMENTS) count = MAX_ELEMENTS;
  if (count <= 0 || !ct_count_leaves(type, ct_leaf_is_pointer)) return;
  for (unsigned i = 0; i < count; i++)
    guard_descriptors(s, base, ct_member_type(type, i),
                      offset + ct_member_offset(s->r->layout, type, i));
}

// The derived type of what `pointer` leads to, if the code that takes its components shows that.
static LLVMTypeRef type_from_uses(LLVMValueRef pointer) {
  for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMIsAGetElementPtrInst(LLVMGetUser(use));
    LLVMTypeRef type = user ? LLVMGetGEPSourceElementType(user) : NULL;
    if (type && LLVMGetTypeKind(type) == LLVMStructTypeKind && !LLVMIsLiteralStruct(type))
      return type;
  }
  return NULL;
}

void ct_guard_argument(ct_shadows *s, LLVMValueRef pointer, LLVMValueRef descriptor,
                       LLVMValueRef dummy, bool has_twin) {
  LLVMValueRef object = ct_inserted_value(pointer);
  LLVMTypeRef type = ct_type_of_object(object);
  uint64_t bytes = type ? LLVMABISizeOfType(s->r->layout, type) : 1;
  if (!has_twin && descriptor) keep_apart(s, descriptor, 0, aliased);
  else if (!has_twin && bytes) keep_apart(s, pointer, bytes, aliased);
  if (!type && dummy && LLVMIsAArgument(dummy)) type = type_from_uses(dummy);
  if (type) guard_descriptors(s, object, type, 0);
  else if (!has_twin && !descriptor && is_descriptor(s, pointer))
    keep_apart(s, pointer, 0, aliased);
}

static void visit(ct_reader *r, ct_llvm_values *found, ct_map *seen, LLVMValueRef user) {
  for (int i = 0; i < LLVMGetNumOperands(user); i++) {
    LLVMValueRef used = LLVMGetOperand(user, (unsigned)i);
    if (!used || !LLVMIsAConstant(used) || ct_map_get(seen, (uintptr_t)used)) continue;
    ct_map_put(r->arena, seen, (uintptr_t)used, used);
    CT_PUSH(r->arena, found, used);
  }
}

// The constants, with the globals among them, that `function` and its callees mention.
static ct_llvm_values mentioned_by(ct_reader *r, LLVMValueRef function) {
  ct_llvm_values found = {0};
  ct_map seen = {0};
  CT_PUSH(r->arena, &found, function);
  CT_EACH(i, found) {
    LLVMValueRef user = found.items[i];
    visit(r, &found, &seen, user);
    if (!LLVMIsAFunction(user)) continue;
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(user); b; b = LLVMGetNextBasicBlock(b))
      for (LLVMValueRef v = LLVMGetFirstInstruction(b); v; v = LLVMGetNextInstruction(v))
        visit(r, &found, &seen, v);
  }
  return found;
}

void ct_guard_globals(ct_shadows *s, LLVMValueRef function) {
  ct_llvm_values used = mentioned_by(s->r, function);
  CT_EACH(i, used) {
    LLVMValueRef global = LLVMIsAGlobalVariable(used.items[i]);
    if (!global || LLVMIsGlobalConstant(global) || !LLVMTypeIsSized(ct_type_of_object(global)))
      continue;
    ct_guard_argument(s, global, NULL, NULL, ct_map_get(&s->rooms, (uintptr_t)global) != NULL);
  }
}
