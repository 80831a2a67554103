// fields.c: which functions a call through a field of a struct may reach.
// C libraries keep tables of operations, and most of these have one of a few types. A field is
// closed if the program gives it only named functions, or what the same field holds elsewhere. A
// call through it reaches no function that is only ever put at other offsets. Offsets are compared
// and not types, since one struct may be read as another that starts alike.
// This needs the code as clang wrote it, so each such call is labelled for the importer.
#include "front/llvm/fields.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "front/llvm/reader.h"

static const char label[] = "cotan-field";

typedef struct {
  LLVMTypeRef owner;  // null if the address is not that of a pointer in a struct
  unsigned index;
} field;

typedef struct {
  ct_arena *arena;
  LLVMTargetDataRef layout;
  ct_map open;          // by struct type: a flag for each of its fields
  uint64_t open_bytes;  // so many at the start of any struct are open too
} survey;

static field field_at(LLVMValueRef address) {
  if (!LLVMIsAGetElementPtrInst(address) || LLVMGetNumOperands(address) != 3) return (field){0};
  LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
  LLVMValueRef index = LLVMIsAConstantInt(LLVMGetOperand(address, 2));
  if (LLVMGetTypeKind(type) != LLVMStructTypeKind || LLVMIsLiteralStruct(type) || !index)
    return (field){0};
  field f = {type, (unsigned)LLVMConstIntGetZExtValue(index)};
  bool is_pointer = LLVMGetTypeKind(LLVMStructGetTypeAtIndex(type, f.index)) == LLVMPointerTypeKind;
  return is_pointer ? f : (field){0};
}

static field field_read_by(LLVMValueRef value) {
  return LLVMIsALoadInst(value) ? field_at(LLVMGetOperand(value, 0)) : (field){0};
}

static uint64_t words_before(LLVMTargetDataRef layout, field f) {
  return LLVMOffsetOfElement(layout, f.owner, f.index) / 8;
}

static unsigned bit_of(LLVMTargetDataRef layout, field f) { return words_before(layout, f) % 64; }

static bool *is_open(survey *s, field f) {
  bool *flags = ct_map_get(&s->open, (uintptr_t)f.owner);
  if (!flags) {
    flags = CT_NEW_ARRAY(s->arena, bool, LLVMCountStructElementTypes(f.owner));
    ct_map_put(s->arena, &s->open, (uintptr_t)f.owner, flags);
  }
  return &flags[f.index];
}

// clang may give a global a nameless type, which does not say whose fields it has.
static void open_all(survey *s, LLVMTypeRef type) {
  if (LLVMGetTypeKind(type) == LLVMArrayTypeKind) open_all(s, LLVMGetElementType(type));
  if (LLVMGetTypeKind(type) != LLVMStructTypeKind || LLVMIsOpaqueStruct(type)) return;
  uint64_t size = LLVMABISizeOfType(s->layout, type);
  if (LLVMIsLiteralStruct(type) && size > s->open_bytes) s->open_bytes = size;
  for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++) {
    *is_open(s, (field){type, i}) = true;
    open_all(s, LLVMStructGetTypeAtIndex(type, i));
  }
}

static bool keeps_closed(LLVMValueRef user, field f) {
  if (!LLVMIsAStoreInst(user)) return LLVMIsALoadInst(user);
  LLVMValueRef value = LLVMGetOperand(user, 0);
  field from = field_read_by(value);
  return LLVMIsAConstant(value) || (from.owner == f.owner && from.index == f.index);
}

static void note_field(survey *s, LLVMValueRef address) {
  field f = field_at(address);
  for (LLVMUseRef use = LLVMGetFirstUse(address); f.owner && use; use = LLVMGetNextUse(use))
    *is_open(s, f) |= !keeps_closed(LLVMGetUser(use), f);
}

// The address of a global's field is folded to a constant, which does not name the field.
static bool may_be_filled(LLVMValueRef address) {
  for (LLVMUseRef use = LLVMGetFirstUse(address); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (!LLVMIsALoadInst(user) && (!LLVMIsAConstantExpr(user) || may_be_filled(user))) return true;
  }
  return false;
}

static void label_call(survey *s, LLVMValueRef call) {
  field f = field_read_by(LLVMGetCalledValue(call));
  if (!f.owner || *is_open(s, f) || 8 * words_before(s->layout, f) < s->open_bytes) return;
  const char *bit = ct_format(s->arena, "%u", bit_of(s->layout, f));
  LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                           LLVMCreateStringAttribute(LLVMGetTypeContext(f.owner), label,
                                                     sizeof label - 1, bit, (unsigned)strlen(bit)));
}

void ct_label_field_calls(ct_arena *arena, LLVMModuleRef program) {
  survey s = {.arena = arena, .layout = LLVMGetModuleDataLayout(program)};
  ct_llvm_values calls = {0};
  for (LLVMValueRef g = LLVMGetFirstGlobal(program); g; g = LLVMGetNextGlobal(g))
    if (!LLVMIsGlobalConstant(g) && may_be_filled(g)) open_all(&s, LLVMGlobalGetValueType(g));
  CT_EACH_LLVM_FUNCTION(f, program) {
    CT_EACH_LLVM_BLOCK(block, f) {
      CT_EACH_LLVM_INSTRUCTION(i, block) {
        note_field(&s, i);
        if (ct_is_call(i) && LLVMIsALoadInst(LLVMGetCalledValue(i))) CT_PUSH(s.arena, &calls, i);
      }
    }
  }
  CT_EACH(i, calls) label_call(&s, calls.items[i]);
}

// A constant of a nameless type may have the fields of its base classes, at any smaller offset
// there.
static uint64_t fields_in_constant(LLVMTargetDataRef layout, field f) {
  uint64_t own = (uint64_t)1 << bit_of(layout, f);
  if (!LLVMIsLiteralStruct(f.owner)) return own;
  return words_before(layout, f) < 64 ? own | (own - 1) : UINT64_MAX;
}

uint64_t ct_fields_filled_by(LLVMTargetDataRef layout, LLVMValueRef user, LLVMValueRef function) {
  field stored = LLVMIsAStoreInst(user) ? field_at(LLVMGetOperand(user, 1)) : (field){0};
  if (stored.owner) return (uint64_t)1 << bit_of(layout, stored);
  if (!LLVMIsAConstantStruct(user)) return UINT64_MAX;
  uint64_t fields = 0;
  for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(user); i++)
    if (LLVMGetOperand(user, i) == function)
      fields |= fields_in_constant(layout, (field){LLVMTypeOf(user), i});
  return fields;
}

uint64_t ct_fields_called_by(LLVMValueRef call) {
  LLVMAttributeRef found =
      LLVMGetCallSiteStringAttribute(call, LLVMAttributeFunctionIndex, label, sizeof label - 1);
  if (!found) return UINT64_MAX;
  unsigned length = 0;
  return (uint64_t)1 << (strtoul(LLVMGetStringAttributeValue(found, &length), NULL, 10) % 64);
}
