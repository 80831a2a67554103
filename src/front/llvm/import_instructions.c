// import_instructions.c: instructions other than calls and branches, lane by lane.
#include "front/llvm/import.h"
#include "ir/bits.h"

static const ct_opcode same_ops[] = {
    [LLVMFNeg] = CT_OP_NEGF,          [LLVMAdd] = CT_OP_ADDI,
    [LLVMFAdd] = CT_OP_ADDF,          [LLVMSub] = CT_OP_SUBI,
    [LLVMFSub] = CT_OP_SUBF,          [LLVMMul] = CT_OP_MULI,
    [LLVMFMul] = CT_OP_MULF,          [LLVMUDiv] = CT_OP_DIVUI,
    [LLVMSDiv] = CT_OP_DIVSI,         [LLVMFDiv] = CT_OP_DIVF,
    [LLVMURem] = CT_OP_REMUI,         [LLVMSRem] = CT_OP_REMSI,
    [LLVMFRem] = CT_OP_REMF,          [LLVMShl] = CT_OP_SHLI,
    [LLVMLShr] = CT_OP_SHRUI,         [LLVMAShr] = CT_OP_SHRSI,
    [LLVMAnd] = CT_OP_ANDI,           [LLVMXor] = CT_OP_XORI,
    [LLVMTrunc] = CT_OP_TRUNCI,       [LLVMZExt] = CT_OP_EXTUI,
    [LLVMSExt] = CT_OP_EXTSI,         [LLVMFPToUI] = CT_OP_FPTOUI,
    [LLVMFPToSI] = CT_OP_FPTOSI,      [LLVMUIToFP] = CT_OP_UITOFP,
    [LLVMSIToFP] = CT_OP_SITOFP,      [LLVMFPTrunc] = CT_OP_TRUNCF,
    [LLVMFPExt] = CT_OP_EXTF,         [LLVMPtrToInt] = CT_OP_PTRTOINT,
    [LLVMPtrToAddr] = CT_OP_PTRTOINT, [LLVMIntToPtr] = CT_OP_INTTOPTR,
    [LLVMSelect] = CT_OP_SELECT,
};

static const int int_predicates[] = {
    [LLVMIntEQ] = CT_EQ,   [LLVMIntNE] = CT_NE,   [LLVMIntUGT] = CT_UGT, [LLVMIntUGE] = CT_UGE,
    [LLVMIntULT] = CT_ULT, [LLVMIntULE] = CT_ULE, [LLVMIntSGT] = CT_SGT, [LLVMIntSGE] = CT_SGE,
    [LLVMIntSLT] = CT_SLT, [LLVMIntSLE] = CT_SLE,
};

unsigned ct_fast_math_of(LLVMValueRef instruction) {
  return LLVMCanValueUseFastMathFlags(instruction) ? LLVMGetFastMathFlags(instruction) : 0;
}

static unsigned flags_of(LLVMValueRef instruction) {
  switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMShl:
      return (LLVMGetNSW(instruction) ? CT_NSW : 0) | (LLVMGetNUW(instruction) ? CT_NUW : 0);
    case LLVMTrunc: return LLVMGetNSW(instruction) ? CT_NSW : 0;
    case LLVMZExt: return LLVMGetNNeg(instruction) ? CT_NSW : 0;
    case LLVMSelect:
    case LLVMFPTrunc:
    case LLVMFPExt: return 0;
    default: return ct_fast_math_of(instruction);
  }
}

ct_value_vec ct_import_lanes(ct_importer *im, LLVMValueRef instruction, ct_opcode code,
                             unsigned count, int64_t imm, unsigned flags) {
  ct_value_vec operands[3], results = {0};
  for (unsigned i = 0; i < count; i++) operands[i] = ct_imported_operand(im, instruction, i);
  ct_leaf_vec leaves = ct_leaves_in(im, LLVMTypeOf(instruction));
  for (size_t lane = 0; lane < leaves.len && !im->obstacle; lane++) {
    ct_value *own[3];
    for (unsigned i = 0; i < count; i++) own[i] = operands[i].items[operands[i].len > 1 ? lane : 0];
    CT_PUSH(im->arena, &results,
            ct_compute(&im->b, code, leaves.items[lane].type, imm, flags, count, own));
  }
  return results;
}

// LLVM writes `2 * i + 1` with an `or`. One that packs fields into an integer must stay as it is.
static bool is_index_sum(LLVMValueRef instruction) {
  LLVMValueRef x = LLVMGetOperand(instruction, 0), y = LLVMGetOperand(instruction, 1);
  if (!LLVMGetIsDisjoint(instruction) || !LLVMIsAConstantInt(y) || !LLVMIsAInstruction(x))
    return false;
  if (LLVMGetTypeKind(LLVMTypeOf(y)) != LLVMIntegerTypeKind ||
      LLVMGetIntTypeWidth(LLVMTypeOf(y)) > 64)
    return false;
  LLVMOpcode code = LLVMGetInstructionOpcode(x);
  LLVMValueRef shift = code == LLVMShl ? LLVMGetOperand(x, 1) : NULL;
  bool counts = code == LLVMMul || code == LLVMAdd ||
                (shift && LLVMIsAConstantInt(shift) && LLVMConstIntGetZExtValue(shift) < 8);
  return (counts || (code == LLVMPHI && LLVMConstIntGetZExtValue(y) < 8)) &&
         LLVMConstIntGetZExtValue(y) < 128;
}

static ct_value *import_address(ct_importer *im, LLVMValueRef gep) {
  ct_builder *b = &im->b;
  ct_value *address = ct_imported_scalar(im, LLVMGetOperand(gep, 0));
  LLVMTypeRef type = LLVMGetGEPSourceElementType(gep);
  unsigned flags = LLVMIsInBounds(gep) ? CT_INBOUNDS : 0;
  for (unsigned i = 1; i < (unsigned)LLVMGetNumOperands(gep); i++) {
    ct_value *index = ct_resize(b, ct_imported_scalar(im, LLVMGetOperand(gep, i)), &ct_i64, true);
    int64_t scale = 1;
    if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
      unsigned field = (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(gep, i));
      index = ct_index(b, (int64_t)LLVMOffsetOfElement(im->layout, type, field));
      type = LLVMStructGetTypeAtIndex(type, field);
    } else {
      if (i > 1) type = LLVMGetElementType(type);
      scale = (int64_t)LLVMABISizeOfType(im->layout, type);
    }
    address = ct_compute(b, CT_OP_OFFSET, &ct_ptr, scale, flags, CT_VALUES(address, index));
  }
  return address;
}

static ct_value *import_alloca(ct_importer *im, LLVMValueRef alloca) {
  ct_builder *b = &im->b;
  ct_value *count = ct_resize(b, ct_imported_scalar(im, LLVMGetOperand(alloca, 0)), &ct_i64, false);
  int64_t each = (int64_t)LLVMABISizeOfType(im->layout, LLVMGetAllocatedType(alloca));
  ct_value *memory = ct_reserve(b, CT_OP_ALLOCA, ct_binary_imm(b, CT_OP_MULI, count, each),
                                LLVMGetAlignment(alloca));
  memory->op->origin = alloca;
  return memory;
}

static unsigned alignment_at(unsigned align, int64_t offset) {
  return offset & (align - 1) ? (unsigned)(offset & -offset) : align;
}

void ct_store_leaves(ct_importer *im, LLVMTypeRef type, ct_value_vec values, ct_value *address) {
  ct_leaf_vec leaves = ct_leaves_in(im, type);
  CT_EACH(i, values) {
    int64_t offset = leaves.items[i].offset;
    ct_store(&im->b, values.items[i], ct_field(&im->b, address, offset), alignment_at(8, offset));
  }
}

// LLVM turns an access to a float into one to an integer, where that saves a cast. Its tag stays.
static const ct_type *declared_type(ct_importer *im, LLVMValueRef access, const ct_type *type) {
  if (type != &ct_i32 && type != &ct_i64) return type;
  const char *name = ct_type_tag_of(im->arena, access);
  if (type == &ct_i32) return strcmp(name, "float") ? type : &ct_f32;
  return strcmp(name, "double") ? type : &ct_f64;
}

static bool is_from_copy(ct_importer *im, LLVMValueRef load, const ct_type *type) {
  const char *name = ct_type_tag_of(im->arena, load);
  return type->kind != CT_INT && (!*name || !strcmp(name, "omnipotent char"));
}

static ct_value_vec import_access(ct_importer *im, LLVMValueRef access) {
  bool is_store = LLVMIsAStoreInst(access);
  LLVMTypeRef type = LLVMTypeOf(is_store ? LLVMGetOperand(access, 0) : access);
  ct_leaf_vec leaves = ct_leaves_in(im, type);
  if (LLVMGetTypeKind(type) == LLVMVectorTypeKind && leaves.items[0].type->bits % 8)
    return ct_import_foreign(im, access, "a vector of bits in memory")->results;
  const ct_type *own = leaves.len == 1 ? leaves.items[0].type : NULL;
  if (own) leaves.items[0].type = declared_type(im, access, own);
  ct_value_vec stored = is_store ? ct_imported_operand(im, access, 0) : (ct_value_vec){0},
               loaded = {0};
  ct_value *address = ct_imported_scalar(im, LLVMGetOperand(access, is_store));
  bool is_ordered =
      LLVMGetVolatile(access) || LLVMGetOrdering(access) != LLVMAtomicOrderingNotAtomic;
  for (size_t i = 0; i < leaves.len && !im->obstacle; i++) {
    ct_leaf leaf = leaves.items[i];
    ct_value *at = ct_field(&im->b, address, leaf.offset);
    unsigned align = alignment_at(LLVMGetAlignment(access), leaf.offset);
    if (align == ct_stride(leaf.type)) align = 0;
    ct_value *value = is_store ? ct_reinterpret(&im->b, stored.items[i], leaf.type) : NULL;
    ct_op *op =
        is_store ? ct_store(&im->b, value, at, align) : ct_load(&im->b, leaf.type, at, align)->op;
    op->flags = is_ordered ? CT_VOLATILE : 0;
    op->origin = leaves.len == 1 ? access : NULL;
    if (!is_store && own && is_from_copy(im, access, own)) op->bits = CT_COPIED;
    if (!is_store)
      CT_PUSH(im->arena, &loaded, ct_reinterpret(&im->b, ct_result(op), own ? own : leaf.type));
  }
  for (size_t i = 0; !is_ordered && LLVMGetTypeKind(type) == LLVMVectorTypeKind && i < loaded.len;
       i++)
    ct_map_put(im->arena, &im->vector_loads, (uintptr_t)loaded.items[i], access);
  return loaded;
}

static ct_value_vec import_member(ct_importer *im, LLVMValueRef instruction) {
  LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
  size_t first = 0;
  for (unsigned i = 0; i < LLVMGetNumIndices(instruction); i++) {
    bool is_struct = LLVMGetTypeKind(type) == LLVMStructTypeKind;
    LLVMTypeRef outer = type;
    for (unsigned k = 0; k <= LLVMGetIndices(instruction)[i]; k++) {
      if (k) first += ct_leaves_in(im, type).len;
      type = is_struct ? LLVMStructGetTypeAtIndex(outer, k) : LLVMGetElementType(outer);
    }
  }
  ct_value_vec whole = {0};
  ct_append_values(im, &whole, ct_imported_operand(im, instruction, 0));
  size_t count = ct_leaves_in(im, type).len;
  if (im->obstacle || !count)
    return LLVMIsAInsertValueInst(instruction) ? whole : (ct_value_vec){0};
  if (LLVMIsAExtractValueInst(instruction))
    return (ct_value_vec){whole.items + first, count, count};
  memcpy((void *)(whole.items + first), (void *)ct_imported_operand(im, instruction, 1).items,
         count * sizeof(ct_value *));
  return whole;
}

static ct_value_vec import_element(ct_importer *im, LLVMValueRef instruction) {
  ct_builder *b = &im->b;
  bool inserts = LLVMIsAInsertElementInst(instruction);
  ct_value_vec lanes = ct_imported_operand(im, instruction, 0), results = {0};
  ct_value *element =
      inserts ? ct_imported_scalar(im, LLVMGetOperand(instruction, 1)) : lanes.items[0];
  ct_value *index = ct_imported_scalar(im, LLVMGetOperand(instruction, 1 + inserts));
  CT_EACH(i, lanes) {
    ct_value *is_here = ct_compare(b, CT_EQ, index, ct_consti(b, index->type, (int64_t)i));
    if (inserts) CT_PUSH(im->arena, &results, ct_select(b, is_here, element, lanes.items[i]));
    else element = ct_select(b, is_here, lanes.items[i], element);
  }
  return inserts ? results : ct_one_value(im, element);
}

static ct_value_vec import_shuffle(ct_importer *im, LLVMValueRef shuffle) {
  ct_value_vec both = ct_imported_operand(im, shuffle, 0), results = {0};
  ct_append_values(im, &both, ct_imported_operand(im, shuffle, 1));
  for (unsigned i = 0; i < LLVMGetNumMaskElements(shuffle) && !im->obstacle; i++) {
    int lane = LLVMGetMaskValue(shuffle, i);
    CT_PUSH(im->arena, &results,
            lane < 0 ? ct_zero(&im->b, both.items[0]->type) : both.items[lane]);
  }
  return results;
}

ct_op *ct_import_foreign(ct_importer *im, LLVMValueRef instruction, const char *text) {
  ct_value_vec operands = {0};
  unsigned count = (unsigned)LLVMGetNumOperands(instruction);
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, i);
    if (!(i + 1 == count && ct_is_call(instruction) && LLVMIsAFunction(operand)))
      ct_append_values(im, &operands, ct_imported(im, operand));
  }
  ct_op *op = ct_build(&im->b, CT_OP_FOREIGN, operands.len, operands.items);
  ct_leaf_vec leaves = ct_leaves_in(im, LLVMTypeOf(instruction));
  CT_EACH(i, leaves) ct_add_result(op, leaves.items[i].type);
  op->origin = instruction;
  op->text = text;
  op->imm = CT_TRAPS | (ct_llvm_may_read(instruction) ? CT_READS : 0) |
            (ct_llvm_has_effects(instruction) ? CT_WRITES : 0);
  return op;
}

// Counters and flags, such as the reference count of a shared pointer.
static bool updates_count(LLVMValueRef atomic) {
  if (LLVMIsAFenceInst(atomic)) return true;
  LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(atomic, 1));
  if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind) return false;
  return LLVMGetIntTypeWidth(type) <= 32 ||
         (LLVMIsAAtomicRMWInst(atomic) && LLVMGetAtomicRMWBinOp(atomic) != LLVMAtomicRMWBinOpXchg);
}

static ct_value_vec import_atomic(ct_importer *im, LLVMValueRef atomic) {
  ct_op *op = ct_import_foreign(im, atomic, "an atomic update");
  op->bits = updates_count(atomic) ? CT_OBSERVES : CT_UNKNOWN;
  return op->results;
}

ct_value_vec ct_import_instruction(ct_importer *im, LLVMValueRef instruction) {
  LLVMOpcode code = LLVMGetInstructionOpcode(instruction);
  if (code == LLVMOr && is_index_sum(instruction))
    return ct_import_lanes(im, instruction, CT_OP_ADDI, 2, 0, CT_NSW | CT_NUW);
  if (code == LLVMOr) return ct_import_or(im, instruction);
  if (code < CT_COUNT(same_ops) && same_ops[code] != CT_OP_CONSTANT)
    return ct_import_lanes(im, instruction, same_ops[code],
                           (unsigned)LLVMGetNumOperands(instruction), 0, flags_of(instruction));
  switch (code) {
    case LLVMICmp:
      return ct_import_lanes(im, instruction, CT_OP_CMPI, 2,
                             int_predicates[LLVMGetICmpPredicate(instruction)], 0);
    case LLVMFCmp:
      return ct_import_lanes(im, instruction, CT_OP_CMPF, 2, ct_float_predicate(instruction), 0);
    case LLVMFreeze: return ct_imported_operand(im, instruction, 0);
    case LLVMAlloca: return ct_one_value(im, import_alloca(im, instruction));
    case LLVMLoad:
    case LLVMStore: return import_access(im, instruction);
    case LLVMBitCast: return ct_import_bitcast(im, instruction);
    case LLVMExtractValue:
    case LLVMInsertValue: return import_member(im, instruction);
    case LLVMExtractElement:
    case LLVMInsertElement: return import_element(im, instruction);
    case LLVMShuffleVector: return import_shuffle(im, instruction);
    case LLVMCall: return ct_import_call(im, instruction);
    case LLVMFence:
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg: return import_atomic(im, instruction);
    case LLVMGetElementPtr:
      if (LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMPointerTypeKind)
        return ct_one_value(im, import_address(im, instruction));
      break;
    default: break;
  }
  im->obstacle = "uses an instruction for vectors of addresses or for another platform";
  return ct_zeros(im, LLVMTypeOf(instruction));
}
