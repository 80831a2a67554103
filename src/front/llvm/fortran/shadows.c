// shadows.c: opening the shadows of a request, finding twins, and closing the shadows again.
#include "front/llvm/fortran/shadows.h"

enum { MAX_HOLDER_LEAVES = 4096 };

LLVMValueRef ct_word(ct_reader *r, uint64_t value) {
  return LLVMConstInt(LLVMInt64TypeInContext(r->context), value, false);
}

static LLVMTypeRef pointer_type(const ct_reader *r) {
  return LLVMPointerTypeInContext(r->context, 0);
}

LLVMValueRef ct_call_helper(ct_reader *r, const char *name, LLVMValueRef *args, size_t count) {
  LLVMTypeRef *params = CT_NEW_ARRAY(r->arena, LLVMTypeRef, count);
  for (size_t i = 0; i < count; i++) params[i] = LLVMTypeOf(args[i]);
  LLVMTypeRef type = LLVMFunctionType(pointer_type(r), params, (unsigned)count, false);
  name = ct_format(r->arena, "cotan_fortran_%s", name);
  LLVMValueRef helper = LLVMGetOrInsertFunction(r->module, name, strlen(name), type);
  return LLVMBuildCall2(r->builder, type, helper, args, (unsigned)count, "");
}

LLVMValueRef ct_message_at(ct_reader *r, const ct_loc *loc, const char *text) {
  return LLVMBuildGlobalString(r->builder, ct_located(r->arena, loc, "error", text), "message");
}

static LLVMValueRef load_pointer(ct_reader *r, LLVMValueRef base, uint64_t offset) {
  return ct_load_leaf(r, base, (ct_leaf){pointer_type(r), offset});
}

static LLVMValueRef variable_of(const ct_pair *pair) { return LLVMGetOperand(pair->mark, 0); }

// The place in `shadow` that `pointer` has in `original`.
static LLVMValueRef same_place(ct_reader *r, LLVMValueRef shadow, LLVMValueRef original,
                               LLVMValueRef pointer) {
  if (pointer == original) return shadow;
  LLVMTypeRef byte = LLVMInt8TypeInContext(r->context);
  LLVMValueRef offset = LLVMBuildPtrDiff2(r->builder, byte, pointer, original, "");
  return LLVMBuildGEP2(r->builder, byte, shadow, &offset, 1, "");
}

LLVMTypeRef ct_type_of_object(LLVMValueRef root) {
  if (LLVMIsAGlobalVariable(root)) return LLVMGlobalGetValueType(root);
  LLVMValueRef count = LLVMIsAAllocaInst(root) ? LLVMIsAConstantInt(LLVMGetOperand(root, 0)) : NULL;
  return count && LLVMConstIntGetZExtValue(count) == 1 ? LLVMGetAllocatedType(root) : NULL;
}

static uint64_t size_of_object(const ct_reader *r, LLVMValueRef root) {
  return ct_type_of_object(root) ? LLVMABISizeOfType(r->layout, ct_type_of_object(root)) : 0;
}

static LLVMValueRef new_room(ct_shadows *s, uint64_t size) {
  LLVMValueRef room = CT_CALL_HELPER(s->r, "room", ct_word(s->r, size));
  CT_PUSH(s->r->arena, &s->allocated, room);
  return room;
}

static LLVMValueRef room_of(const ct_shadows *s, LLVMValueRef root) {
  return ct_map_get(&s->rooms, (uintptr_t)root);
}

static LLVMValueRef make_room_for(ct_shadows *s, LLVMValueRef root) {
  if (!room_of(s, root))
    ct_map_put(s->r->arena, &s->rooms, (uintptr_t)root, new_room(s, size_of_object(s->r, root)));
  return room_of(s, root);
}

static bool is_used_outside(LLVMValueRef global, LLVMValueRef function) {
  for (LLVMUseRef use = LLVMGetFirstUse(global); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAConstantExpr(user)
            ? is_used_outside(user, function)
            : !LLVMIsAInstruction(user) ||
                  LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)) != function)
      return true;
  }
  return false;
}

// Whether the procedure may use the variable by its name.
static bool is_shared(const ct_pair *pair) {
  LLVMValueRef global = LLVMIsAGlobalVariable(pair->data.root);
  return global && !LLVMIsGlobalConstant(global) &&
         is_used_outside(global, LLVMGetBasicBlockParent(LLVMGetInstructionParent(pair->mark)));
}

static bool is_whole_object(const ct_shadows *s, const ct_pair *pair) {
  LLVMValueRef descriptor = variable_of(pair);
  int64_t size = ct_stored_integer(descriptor, CT_DESCRIPTOR_LENGTH);
  unsigned rank = ct_form_of_descriptor(s->r->module, descriptor).rank;
  for (int64_t k = 0; k < rank && size >= 0; k++) {
    int64_t at = CT_DESCRIPTOR_DIMENSIONS + k * CT_DIMENSION_BYTES;
    size = ct_stored_integer(descriptor, at + 16) == size
               ? size * ct_stored_integer(descriptor, at + 8)
               : -1;
  }
  return size > 0 && (uint64_t)size == size_of_object(s->r, pair->data.root);
}

static void open_pair(ct_shadows *s, ct_pair *pair) {
  ct_reader *r = s->r;
  LLVMValueRef root = pair->data.root, place = LLVMConstNull(pointer_type(r));
  bool lies_in_object = ct_type_of_object(root) && !ct_count_loads(&pair->data, 0);
  bool is_whole = lies_in_object && !room_of(s, root) && is_whole_object(s, pair);
  pair->is_in_room = lies_in_object && !is_whole &&
                     (room_of(s, root) || is_shared(pair) || ct_offset_after(&pair->data, 0) >= 0);
  if (pair->is_in_room)
    place = same_place(r, make_room_for(s, root), root, load_pointer(r, variable_of(pair), 0));
  LLVMValueRef message = ct_message_at(
      r, ct_llvm_location(r->arena, pair->mark),
      "the variable and the shadow of this cotan_dup must be two allocated variables of one type "
      "and shape; so must each allocatable component that the shadow has");
  pair->shadow =
      CT_CALL_HELPER(r, "open", variable_of(pair), LLVMGetOperand(pair->mark, 1), place, message);
  if (is_whole) ct_map_put(r->arena, &s->rooms, (uintptr_t)root, pair->shadow);
}

// Whether the steps from `from` on are fields and a load, and perhaps the load from a descriptor.
static bool is_held(const ct_pair *pair, unsigned from) {
  const ct_designator *d = &pair->data;
  unsigned loads = ct_count_loads(d, from);
  if (!loads || loads > 2 || ct_offset_after(d, from) < 0) return false;
  for (unsigned i = 1; i <= loads; i++)
    if (d->steps[d->count - i].kind != CT_STEP_LOAD) return false;
  return true;
}

static void hold(ct_shadows *s, LLVMValueRef room, const ct_pair *pair, unsigned from) {
  LLVMValueRef twin = pair->shadow;
  if (ct_count_loads(&pair->data, from) == 2) {
    twin = new_room(s, CT_MAX_DESCRIPTOR_BYTES);
    ct_store_leaf(s->r, twin, 0, pair->shadow);
  }
  ct_store_leaf(s->r, room, (uint64_t)ct_offset_after(&pair->data, from), twin);
}

static ct_status refuse_part(const ct_shadows *s, const ct_pair *pair) {
  return ct_refuse(s->r, ct_llvm_location(s->r->arena, pair->mark),
                   "this cotan_dup names a part of a variable that the procedure gets whole; give "
                   "cotan_dup the whole variable, or pass just this part");
}

static void name_global(ct_shadows *s, ct_ask *ask, LLVMValueRef global) {
  CT_EACH(i, ask->globals) {
    if (ask->globals.items[i].value == global) return;
  }
  ct_scalar named = {.activity = 'g', .value = global};
  CT_PUSH(s->r->arena, &named.lanes, room_of(s, global));
  CT_PUSH(s->r->arena, &ask->globals, named);
}

static ct_status check_pair(const ct_shadows *s, const ct_ask *ask, LLVMValueRef mark) {
  const ct_loc *loc = ct_llvm_location(s->r->arena, mark);
  LLVMValueRef root = ct_designate_loaded(s->r->module, LLVMGetOperand(mark, 1), 0, -1).root;
  bool is_freed = false;
  for (LLVMValueRef v = mark; (v = LLVMGetNextInstruction(v)) && !ct_marker_of_call(v).kind;)
    is_freed |= ct_is_call(v) && !strcmp(ct_name_of(LLVMGetCalledValue(v)), "free") &&
                ct_designate(s->r->module, LLVMGetOperand(v, 0), -1).root == root;
  bool is_constant = LLVMIsAGlobalVariable(root) && LLVMIsGlobalConstant(root);
  if (is_freed || (is_constant && ask->mode != CT_FORWARD))
    return ct_refuse(s->r, loc,
                     "the shadow of this cotan_dup is an expression; give it a variable");
  return CT_OK;
}

// Literals, which forward mode allows, may share their memory.
static void keep_shadows_apart(ct_shadows *s, LLVMValueRef mark) {
  ct_reader *r = s->r;
  LLVMValueRef shadow = LLVMGetOperand(mark, 1);
  LLVMValueRef root = ct_designate_loaded(r->module, shadow, 0, -1).root;
  if (LLVMIsAGlobalVariable(root) && LLVMIsGlobalConstant(root)) return;
  CT_EACH(i, s->pairs) {
    CT_CALL_HELPER(r, "check_shadows", LLVMGetOperand(s->pairs.items[i].mark, 1), shadow,
                   ct_message_at(r, ct_llvm_location(r->arena, mark),
                                 "the shadow of this cotan_dup overlaps that of an earlier one; "
                                 "give each variable a shadow of its own"));
  }
}

ct_status ct_open_shadows(ct_shadows *s, ct_llvm_values marks, ct_ask *ask) {
  CT_EACH(i, marks) {
    ct_pair pair = {.mark = marks.items[i]};
    CT_TRY(check_pair(s, ask, pair.mark));
    keep_shadows_apart(s, pair.mark);
    pair.data = ct_designate_loaded(s->r->module, variable_of(&pair), 0, -1);
    CT_PUSH(s->r->arena, &s->pairs, pair);
    if (ct_type_of_object(pair.data.root) && is_held(&pair, 0)) make_room_for(s, pair.data.root);
  }
  CT_EACH(i, s->pairs) {
    ct_pair *pair = &s->pairs.items[i];
    LLVMValueRef root = pair->data.root;
    open_pair(s, pair);
    if (ct_type_of_object(root) && is_held(pair, 0)) hold(s, room_of(s, root), pair, 0);
    if (!is_shared(pair)) continue;
    if (ct_count_loads(&pair->data, 0) && !is_held(pair, 0)) return refuse_part(s, pair);
    name_global(s, ask, root);
    pair->is_used = true;
  }
  return CT_OK;
}

typedef struct {
  LLVMValueRef pointer, descriptor;
  ct_designator path;
  bool may_be_copy;  // flang copies a section that is not contiguous
} argument;

static LLVMValueRef twin_by_path(ct_shadows *s, argument a);

// A local into which the caller has put pointers, such as those to the variables of a host.
static void fill_holder(ct_shadows *s, LLVMValueRef local) {
  ct_reader *r = s->r;
  LLVMTypeRef type = ct_type_of_object(local);
  if (!LLVMIsAAllocaInst(local) || ct_count_leaves(type, NULL) > MAX_HOLDER_LEAVES) return;
  ct_leaves leaves = ct_leaves_of(r, type);
  CT_EACH(i, leaves) {
    uint64_t offset = leaves.items[i].offset;
    if (!ct_leaf_is_pointer(leaves.items[i].type)) continue;
    ct_designator held = ct_designate_loaded(r->module, local, (int64_t)offset, -1);
    if (held.root == local) continue;
    LLVMValueRef twin = twin_by_path(s, (argument){load_pointer(r, local, offset), .path = held});
    if (!held.count && ct_type_of_object(held.root))
      ct_guard_argument(s, held.root, NULL, NULL, twin != NULL);
    if (twin) ct_store_leaf(r, make_room_for(s, local), offset, twin);
  }
}

static LLVMValueRef twin_in_object(ct_shadows *s, argument a) {
  LLVMValueRef root = a.path.root;
  if (!ct_type_of_object(root) || ct_count_loads(&a.path, 0)) return NULL;
  if (!room_of(s, root)) fill_holder(s, root);
  if (!room_of(s, root)) return NULL;
  bool has_constant_part = false;
  CT_EACH(i, s->pairs) {
    ct_pair *pair = &s->pairs.items[i];
    if (pair->data.root != root) continue;
    if (ct_count_loads(&pair->data, 0) && !is_held(pair, 0)) continue;
    has_constant_part |= pair->is_in_room;
    pair->is_used |= !ct_count_loads(&pair->data, 0) ||
                     ct_offset_after(&a.path, 0) <= ct_offset_after(&pair->data, 0);
  }
  LLVMValueRef twin = same_place(s->r, room_of(s, root), root, a.pointer);
  if (!a.may_be_copy || !has_constant_part) return twin;
  // A copy of the constant part is its own shadow. Any other copy has stopped the program.
  LLVMBuilderRef b = s->r->builder;
  LLVMValueRef at = LLVMBuildPtrDiff2(b, LLVMInt8TypeInContext(s->r->context), a.pointer, root, "");
  LLVMValueRef size = ct_word(s->r, size_of_object(s->r, root));
  return LLVMBuildSelect(b, LLVMBuildICmp(b, LLVMIntULT, at, size, ""), twin, a.pointer, "");
}

// If it is not `sure` to lie in the pair's variable, then `otherwise` is its twin.
static LLVMValueRef twin_in_pair(ct_shadows *s, ct_pair *pair, argument a, LLVMValueRef otherwise) {
  ct_reader *r = s->r;
  LLVMValueRef null = LLVMConstNull(pointer_type(r));
  LLVMValueRef message = ct_message_at(
      r, s->loc,
      "an argument of this call is not within the variable of its cotan_dup. A section that is not "
      "contiguous is copied unless the dummy argument has assumed shape; pass a contiguous array");
  pair->is_used = true;
  LLVMValueRef twin = same_place(r, pair->shadow, load_pointer(r, variable_of(pair), 0), a.pointer);
  LLVMValueRef inside =
      CT_CALL_HELPER(r, "find", variable_of(pair), a.pointer, a.descriptor ? a.descriptor : null,
                     message, ct_word(r, !otherwise));
  if (!otherwise && !a.may_be_copy) return twin;
  return LLVMBuildSelect(r->builder, LLVMBuildIsNull(r->builder, inside, ""),
                         otherwise ? otherwise : null, twin, "");
}

static LLVMValueRef twin_of_holder(ct_shadows *s, argument a, ct_pair *pair, LLVMValueRef room) {
  unsigned from = a.path.count;
  ct_step first = pair->data.steps[from];
  bool is_sized = first.kind == CT_STEP_LOAD || (first.size && !a.descriptor);
  if (!is_held(pair, from) || !is_sized) return (void)refuse_part(s, pair), room;
  if (!room) room = new_room(s, first.size + CT_MAX_DESCRIPTOR_BYTES);
  hold(s, room, pair, from);
  pair->is_used = true;
  return room;
}

static LLVMValueRef twin_by_path(ct_shadows *s, argument a) {
  LLVMValueRef twin = twin_in_object(s, a), room = NULL;
  const ct_pair *owner = NULL;
  if (twin) return twin;
  CT_EACH(i, s->pairs) {
    ct_pair *pair = &s->pairs.items[i];
    bool surely;
    int found = ct_shared_steps(&a.path, &pair->data, &surely);
    if (found < 0) continue;
    unsigned shared = (unsigned)found, own = pair->data.count;
    bool goes_deeper = ct_count_loads(&a.path, shared) > 0;
    bool may_overlap = shared + 1 == own && pair->data.steps[shared].kind == CT_STEP_INDEX;
    if (shared == own && goes_deeper) owner = pair;
    else if (shared == own && surely) return twin_in_pair(s, pair, a, NULL);
    else if (shared == a.path.count && shared < own) room = twin_of_holder(s, a, pair, room);
    else if (!goes_deeper && (shared == own || may_overlap))
      twin = twin_in_pair(s, pair, a, twin ? twin : a.pointer);
  }
  if (owner && !twin && !room)
    (void)ct_refuse(s->r, s->loc,
                    "an argument of this call is an allocatable or pointer component of a variable "
                    "that has a shadow; give that component a cotan_dup of its own");
  return room ? room : twin;
}

LLVMValueRef ct_twin_of(ct_shadows *s, LLVMValueRef pointer, LLVMValueRef descriptor) {
  LLVMValueRef twin = NULL;
  for (int arm = -1; arm < 2 && !twin; arm++) {
    argument a = {pointer, descriptor, ct_designate(s->r->module, pointer, arm), arm >= 0};
    bool is_choice = LLVMIsAPHINode(a.path.root) || LLVMIsASelectInst(a.path.root);
    twin = twin_by_path(s, a);
    if (arm < 0 && !is_choice) break;
  }
  return twin;
}

ct_status ct_close_shadows(ct_shadows *s, const ct_ask *ask) {
  ct_reader *r = s->r;
  CT_EACH(i, s->pairs) {
    const ct_pair *pair = &s->pairs.items[i];
    LLVMValueRef given = LLVMGetOperand(pair->mark, 1);
    LLVMValueRef global = LLVMIsAGlobalVariable(ct_designate_loaded(r->module, given, 0, -1).root);
    CT_CALL_HELPER(r, "close", variable_of(pair), given, pair->shadow, ct_word(r, pair->is_in_room),
                   ct_word(r, !global || !LLVMIsGlobalConstant(global)));
    if (pair->is_used) continue;
    (void)ct_refuse(r, ct_llvm_location(r->arena, pair->mark),
                    "%s does not get the variable of this cotan_dup, as an argument or by name. An "
                    "expression is constant, so pass the variable itself",
                    ask->name);
  }
  CT_EACH(i, s->allocated) CT_CALL_HELPER(r, "leave", s->allocated.items[i]);
  return r->failed ? CT_FAILED : CT_OK;
}
