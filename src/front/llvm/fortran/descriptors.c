// descriptors.c: reading descriptors from the code that makes them, and from type information.
#include "front/llvm/fortran/descriptors.h"

#include <stdio.h>

#include "ir/tensor.h"

enum { HEADER_FIELDS = 7, MAX_COPIES = 4 };
enum { COMPONENTS_FIELD = 6, CATEGORY_FIELD = 2, KIND_FIELD = 3, OFFSET_FIELD = 6 };

static LLVMModuleRef module_holding(LLVMValueRef instruction) {
  return LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction)));
}

static uint64_t size_in(LLVMModuleRef module, LLVMTypeRef type) {
  return LLVMStoreSizeOfType(LLVMGetModuleDataLayout(module), type);
}

bool ct_is_descriptor_type(LLVMTypeRef type) {
  static const unsigned widths[HEADER_FIELDS] = {0, 64, 32, 8, 8, 8, 8};
  if (LLVMGetTypeKind(type) != LLVMStructTypeKind || !LLVMIsLiteralStruct(type) ||
      LLVMCountStructElementTypes(type) < HEADER_FIELDS)
    return false;
  for (unsigned i = 1; i < HEADER_FIELDS; i++)
    if (LLVMStructGetTypeAtIndex(type, i) !=
        LLVMIntTypeInContext(LLVMGetTypeContext(type), widths[i]))
      return false;
  return true;
}

static bool is_extent(LLVMValueRef value) {
  enum { OPERANDS = 5 };  // the descriptor, zero, its dimensions, which of them, and which field
  LLVMValueRef place = LLVMIsALoadInst(value) ? LLVMGetOperand(value, 0) : NULL;
  if (!LLVMIsAGetElementPtrInst(place) || LLVMGetNumOperands(place) != OPERANDS ||
      !ct_is_descriptor_type(LLVMGetGEPSourceElementType(place)))
    return false;
  LLVMValueRef field = LLVMIsAConstantInt(LLVMGetOperand(place, OPERANDS - 1));
  return field && LLVMConstIntGetZExtValue(field) == 1;
}

void ct_trust_narrowed_extent(LLVMBuilderRef b, LLVMValueRef cast) {
  static const char name[] = "llvm.assume";
  LLVMValueRef extent = LLVMGetOperand(cast, 0);
  if (!is_extent(extent) || LLVMGetIntTypeWidth(LLVMTypeOf(cast)) != 32) return;
  LLVMPositionBuilderBefore(b, cast);
  LLVMValueRef limit = LLVMConstInt(LLVMTypeOf(extent), INT32_MAX, false);
  LLVMValueRef fits = LLVMBuildICmp(b, LLVMIntULE, extent, limit, "");
  LLVMValueRef assume = LLVMGetIntrinsicDeclaration(
      module_holding(cast), LLVMLookupIntrinsicID(name, sizeof name - 1), NULL, 0);
  LLVMBuildCall2(b, LLVMGlobalGetValueType(assume), assume, &fits, 1, "");
}

LLVMValueRef ct_describe_array(LLVMBuilderRef b, LLVMValueRef base, const ct_type *element,
                               unsigned rank, const LLVMValueRef *extents) {
  enum { VERSION = 20240719, CODE_OF_BYTE = 7, CODE_OF_HALF = 25 };
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(base));
  LLVMTypeRef word = LLVMInt64TypeInContext(context), byte = LLVMInt8TypeInContext(context);
  unsigned code = (unsigned)__builtin_ctz(element->size);
  code = element->kind == CT_INT ? CODE_OF_BYTE + code
         : code == 1             ? CODE_OF_HALF
                                 : CODE_OF_HALF + code;
  LLVMValueRef stride = LLVMConstInt(word, element->size, false);
  LLVMValueRef leaves[HEADER_FIELDS + 3 * CT_MAX_RANK] = {base,
                                                          stride,
                                                          LLVMConstInt(
                                                              LLVMInt32TypeInContext(context),
                                                              VERSION, false),
                                                          LLVMConstInt(byte, rank, false),
                                                          LLVMConstInt(byte, code, false),
                                                          LLVMConstNull(byte),
                                                          LLVMConstNull(byte)},
                                          *next = leaves + HEADER_FIELDS;
  for (unsigned k = 0; k < rank; stride = LLVMBuildMul(b, stride, extents[k++], "")) {
    *next++ = LLVMConstInt(word, 1, false);
    *next++ = extents[k];
    *next++ = stride;
  }
  LLVMTypeRef fields[HEADER_FIELDS + 1] = {[HEADER_FIELDS] =
                                               LLVMArrayType2(LLVMArrayType2(word, 3), rank)};
  for (unsigned i = 0; i < HEADER_FIELDS; i++) fields[i] = LLVMTypeOf(leaves[i]);
  next = leaves;
  return ct_join_leaves(b, LLVMStructTypeInContext(context, fields, HEADER_FIELDS + 1, false),
                        &next);
}

LLVMValueRef ct_fixed_base(LLVMModuleRef module, LLVMValueRef pointer, int64_t *offset) {
  for (int64_t step = 0; ct_llvm_constant_offset(module, pointer, &step); *offset += step)
    pointer = LLVMGetOperand(pointer, 0);
  return pointer;
}

LLVMValueRef ct_inserted_value(LLVMValueRef value) {
  if (!LLVMIsAExtractValueInst(value)) return value;
  const unsigned *path = LLVMGetIndices(value);
  unsigned count = LLVMGetNumIndices(value);
  LLVMValueRef whole = LLVMGetOperand(value, 0);
  for (; LLVMIsAInsertValueInst(whole); whole = LLVMGetOperand(whole, 0)) {
    unsigned shared = LLVMGetNumIndices(whole) < count ? LLVMGetNumIndices(whole) : count;
    if (memcmp(LLVMGetIndices(whole), path, shared * sizeof *path) != 0) continue;
    return LLVMGetNumIndices(whole) == count ? ct_inserted_value(LLVMGetOperand(whole, 1)) : value;
  }
  for (unsigned i = 0; i < count && whole; i++)
    whole = LLVMIsAConstant(whole) ? LLVMGetAggregateElement(whole, path[i]) : NULL;
  return whole ? whole : value;
}

// The scalar at `offset` in a struct or array that is built by insertions, or null.
static LLVMValueRef part_at(LLVMModuleRef module, LLVMValueRef whole, uint64_t offset) {
  LLVMTargetDataRef layout = LLVMGetModuleDataLayout(module);
  for (; LLVMIsAInsertValueInst(whole); whole = LLVMGetOperand(whole, 0)) {
    LLVMTypeRef type = LLVMTypeOf(whole);
    uint64_t start = 0;
    for (unsigned i = 0; i < LLVMGetNumIndices(whole); i++) {
      start += ct_member_offset(layout, type, LLVMGetIndices(whole)[i]);
      type = ct_member_type(type, LLVMGetIndices(whole)[i]);
    }
    if (offset >= start && offset < start + size_in(module, type))
      return part_at(module, LLVMGetOperand(whole, 1), offset - start);
  }
  LLVMTypeRef type = LLVMTypeOf(whole);
  if (ct_count_members(type) < 0) return offset ? NULL : ct_inserted_value(whole);
  for (unsigned i = (unsigned)ct_count_members(type); LLVMIsAConstant(whole) && i-- > 0;) {
    uint64_t start = ct_member_offset(layout, type, i);
    if (start <= offset) return part_at(module, LLVMGetAggregateElement(whole, i), offset - start);
  }
  return NULL;
}

// Counts the writes to the byte at `offset` from `pointer`, and keeps the last.
static unsigned find_writes(LLVMValueRef pointer, int64_t offset, ct_sole_write *found) {
  LLVMModuleRef module = module_holding(pointer);
  unsigned count = 0;
  for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    int64_t step = 0;
    if (ct_llvm_constant_offset(module, user, &step)) {
      count += find_writes(user, offset - step, found);
    } else if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) == pointer) {
      LLVMValueRef value = LLVMGetOperand(user, 0);
      if ((uint64_t)offset >= size_in(module, LLVMTypeOf(value))) continue;
      *found = (ct_sole_write){.value = part_at(module, value, (uint64_t)offset)};
      count++;
    } else if (LLVMIsAMemCpyInst(user) && LLVMGetOperand(user, 0) == pointer) {
      LLVMValueRef length = LLVMIsAConstantInt(LLVMGetOperand(user, 2));
      if (offset < 0 || (length && offset >= LLVMConstIntGetSExtValue(length))) continue;
      *found = (ct_sole_write){.source = LLVMGetOperand(user, 1), .offset = offset};
      count++;
    }
  }
  return count;
}

ct_sole_write ct_sole_write_to(LLVMValueRef local, int64_t offset) {
  ct_sole_write found = {0};
  return LLVMIsAAllocaInst(local) && find_writes(local, offset, &found) == 1 ? found
                                                                             : (ct_sole_write){0};
}

// flang widens and narrows the small fields on their way from one descriptor to the next.
static int64_t integer_of(LLVMValueRef value) {
  while (value && (LLVMIsATruncInst(value) || LLVMIsASExtInst(value)))
    value = ct_inserted_value(LLVMGetOperand(value, 0));
  return value && LLVMIsAConstantInt(value) ? LLVMConstIntGetSExtValue(value) : -1;
}

int64_t ct_stored_integer(LLVMValueRef local, int64_t offset) {
  return integer_of(ct_sole_write_to(local, offset).value);
}

bool ct_is_type_information(LLVMValueRef global) {
  LLVMTypeRef type = LLVMGlobalGetValueType(global);
  const char *name = LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMGetStructName(type) : NULL;
  return name && ct_has_prefix(name, "_QM__fortran_type_infoTderivedtype") &&
         LLVMGetInitializer(global);
}

LLVMValueRef ct_components_of(LLVMValueRef information) {
  LLVMValueRef list = LLVMGetAggregateElement(LLVMGetInitializer(information), COMPONENTS_FIELD);
  LLVMValueRef table = LLVMIsAGlobalVariable(LLVMGetAggregateElement(list, 0));
  return table && LLVMGetInitializer(table) ? table : NULL;
}

bool ct_is_plain_component(LLVMValueRef table, unsigned i) {
  enum { GENRE_FIELD = 1, DATA = 1, POINTER = 2, DERIVED = 6 };
  LLVMValueRef row = LLVMGetAggregateElement(LLVMGetInitializer(table), i);
  int64_t genre = integer_of(LLVMGetAggregateElement(row, GENRE_FIELD));
  return genre == POINTER ||
         (genre == DATA && integer_of(LLVMGetAggregateElement(row, CATEGORY_FIELD)) != DERIVED);
}

// The information of the type _QMmTname is the global _QMmEXdtXname.
static LLVMValueRef information_for(LLVMModuleRef module, LLVMTypeRef type) {
  const char *name = LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMGetStructName(type) : NULL;
  const char *mark = name ? strrchr(name, 'T') : NULL;
  char symbol[256];
  if (!mark) return NULL;
  (void)snprintf(symbol, sizeof symbol, "%.*sEXdtX%.*s", (int)(mark - name), name,
                 (int)strcspn(mark + 1, "."), mark + 1);
  LLVMValueRef found = LLVMGetNamedGlobal(module, symbol);
  return found && ct_is_type_information(found) ? found : NULL;
}

static unsigned code_of_component(LLVMModuleRef module, LLVMTypeRef holder, uint64_t offset) {
  enum { INTEGER = 0, REAL = 2, COMPLEX = 3 };
  LLVMValueRef information = information_for(module, holder), row = NULL;
  LLVMValueRef table = information ? ct_components_of(information) : NULL;
  if (!table) return 0;
  for (unsigned i = 0; (row = LLVMGetAggregateElement(LLVMGetInitializer(table), i)); i++) {
    if (integer_of(LLVMGetAggregateElement(row, OFFSET_FIELD)) != (int64_t)offset) continue;
    int64_t category = integer_of(LLVMGetAggregateElement(row, CATEGORY_FIELD));
    int64_t kind = integer_of(LLVMGetAggregateElement(row, KIND_FIELD));
    if (kind != 4 && kind != 8) return 0;
    unsigned first = category == REAL ? CT_CODE_FLOAT : category == COMPLEX ? CT_CODE_COMPLEX : 0;
    if (category == INTEGER) first = CT_CODE_INTEGER;
    return first ? first + (kind == 8) : 0;
  }
  return 0;
}

static ct_descriptor_form form_of_type(LLVMTypeRef type) {
  unsigned count = LLVMCountStructElementTypes(type) - HEADER_FIELDS;
  LLVMTypeRef dimensions = count % 2 ? LLVMStructGetTypeAtIndex(type, HEADER_FIELDS) : NULL;
  return (ct_descriptor_form){true, count >= 2,
                              dimensions ? (unsigned)LLVMGetArrayLength2(dimensions) : 0, 0};
}

// Of the descriptor at `offset` in an object of `type`.
static ct_descriptor_form form_within(LLVMModuleRef module, LLVMTypeRef type, uint64_t offset) {
  LLVMTargetDataRef layout = LLVMGetModuleDataLayout(module);
  if (ct_is_descriptor_type(type)) return offset ? (ct_descriptor_form){0} : form_of_type(type);
  if (LLVMGetTypeKind(type) != LLVMStructTypeKind || offset >= size_in(module, type))
    return (ct_descriptor_form){0};
  unsigned i = LLVMElementAtOffset(layout, type, offset);
  LLVMTypeRef member = LLVMStructGetTypeAtIndex(type, i);
  ct_descriptor_form form =
      form_within(module, member, offset - LLVMOffsetOfElement(layout, type, i));
  if (form.is_known && ct_is_descriptor_type(member))
    form.code = code_of_component(module, type, offset);
  return form;
}

static ct_descriptor_form form_at(LLVMModuleRef module, LLVMValueRef pointer, int copies);

static unsigned code_of_local(LLVMValueRef local, int copies) {
  ct_sole_write last = {0};
  find_writes(local, CT_DESCRIPTOR_TYPE, &last);  // all that give a code give the same
  if (last.source && copies) return form_at(module_holding(local), last.source, copies - 1).code;
  return integer_of(last.value) > 0 ? (unsigned)integer_of(last.value) : 0;
}

// A dummy argument has the type that the code reads it as.
static ct_descriptor_form form_from_uses(LLVMValueRef pointer) {
  for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    LLVMTypeRef type = LLVMIsAGetElementPtrInst(user) ? LLVMGetGEPSourceElementType(user) : NULL;
    for (unsigned i = 0; LLVMIsAMemCpyInst(user) && i < 2; i++)
      if (LLVMIsAAllocaInst(LLVMGetOperand(user, i)))
        type = LLVMGetAllocatedType(LLVMGetOperand(user, i));
    if (type && ct_is_descriptor_type(type)) return form_of_type(type);
  }
  return (ct_descriptor_form){0};
}

static ct_descriptor_form form_at(LLVMModuleRef module, LLVMValueRef pointer, int copies) {
  int64_t offset = 0;
  if (LLVMIsAArgument(pointer)) return form_from_uses(pointer);
  if (LLVMIsAAllocaInst(pointer)) {
    LLVMTypeRef type = LLVMGetAllocatedType(pointer);
    ct_descriptor_form form = form_within(module, type, 0);
    if (ct_is_descriptor_type(type)) form.code = code_of_local(pointer, copies);
    return form;
  }
  if (LLVMIsAGetElementPtrInst(pointer) && ct_llvm_constant_offset(module, pointer, &offset))
    return form_within(module, LLVMGetGEPSourceElementType(pointer), (uint64_t)offset);
  LLVMValueRef global = LLVMIsAGlobalVariable(ct_fixed_base(module, pointer, &offset));
  if (!global) return (ct_descriptor_form){0};
  ct_descriptor_form form = form_within(module, LLVMGlobalGetValueType(global), (uint64_t)offset);
  if (form.is_known && !form.code && LLVMGetInitializer(global)) {
    int64_t code = integer_of(
        part_at(module, LLVMGetInitializer(global), (uint64_t)offset + CT_DESCRIPTOR_TYPE));
    form.code = code > 0 ? (unsigned)code : 0;
  }
  return form;
}

// That of class(*) changes as the program runs, and that of assumed rank has room for any.
ct_descriptor_form ct_form_of_descriptor(LLVMModuleRef module, LLVMValueRef pointer) {
  enum { ASSUMED_RANK = 15 };
  ct_descriptor_form form = form_at(module, pointer, MAX_COPIES);
  if (form.has_addendum) form.code = 0;
  return form.rank == ASSUMED_RANK ? (ct_descriptor_form){0} : form;
}
