// llvm.c: the part of the llvm dialect that works on raw pointers.
#include "ir/parse/dialects/dialects.h"

static void read_offset(ct_reader *r, ct_text_op *op) {
  do ct_read_keyword(r, op, "inbounds", "cotan.inbounds");
  while (ct_accept(r, "nusw") || ct_accept(r, "nuw") || ct_accept(r, "|"));
  ct_read_format(r, op, "% [$rawConstantIndices] F , &elem_type");
}

static void read_access(ct_reader *r, ct_text_op *op) {
  ct_read_keyword(r, op, "volatile", "volatile_");
  size_t count = ct_read_operands(r, op);
  if (ct_sees(r, "atomic")) ct_complain(r, op->loc, "atomic accesses are not supported");
  ct_accept(r, "invariant");
  ct_read_format(r, op, ":");
  for (size_t i = 0; i < count; i++) {
    if (i) ct_expect(r, ",");
    op->operand_types.items[i] = ct_read_type(r);
  }
  ct_read_format(r, op, "(? -> TR ?)");
}

// A string tells its own type.
static void read_global(ct_reader *r, ct_text_op *op) {
  while (ct_sees_word(r) && !ct_sees(r, "constant")) ct_read_word(r);  // linkage and the like
  ct_read_format(r, op, "?constant @sym_name (");
  const ct_attribute *value =
      ct_sees(r, ")") ? NULL : ct_add_attribute(r, op, "value", ct_read_attribute(r));
  ct_read_format(r, op, ") {}");
  if (value && value->kind == CT_ATTRIBUTE_STRING && !ct_sees(r, ":")) {
    ct_text_type *type = CT_NEW(r->arena, ct_text_type);
    *type = (ct_text_type){.kind = CT_TEXT_ARRAY, .size = value->length, .align = 1};
    ct_add_new(r, op, "global_type", CT_ATTRIBUTE_TYPE)->type = type;
  } else {
    ct_read_format(r, op, ": &global_type (? ^ ?)");
  }
}

static ct_value *take_integer(ct_import *it, bool is_signed) {
  ct_value *value = ct_take(it, CT_TEXT_SCALAR).parts[0];
  if (value->type->kind != CT_INT) ct_reject(it, "needs an integer as operand %zu", it->taken - 1);
  return ct_resize(&it->b, value, &ct_i64, is_signed);
}

static void lower_alloca(ct_import *it) {
  const ct_text_type *element = ct_required(it, "elem_type", CT_ATTRIBUTE_TYPE)->type;
  ct_value *bytes = take_integer(it, false);
  if (element->size != 1) bytes = ct_binary_imm(&it->b, CT_OP_MULI, bytes, (int64_t)element->size);
  it->operands.items[0] = ct_item_of(it, bytes);
  ct_op *op = ct_import_plainly(it, CT_OP_ALLOCA);
  if (!op->align && element->align > 1) op->align = (unsigned)element->align;
  ct_import_check(it, op);
}

// The index of one step, and its scale. Every step but the first goes into an array or a struct.
static ct_value *next_step(ct_import *it, const ct_text_type **type, int64_t number, bool is_first,
                           int64_t *scale) {
  if (!is_first && (*type)->kind == CT_TEXT_STRUCT) {
    if (number < 0 || (size_t)number >= (*type)->parts.len)
      ct_reject(it, "needs the number of a field");
    ct_value *index = ct_index(&it->b, (int64_t)(*type)->offsets.items[number]);
    *scale = 1;
    *type = (*type)->parts.items[number];
    return index;
  }
  if (!is_first && (*type)->kind != CT_TEXT_ARRAY) ct_reject(it, "has too many indices");
  if (!is_first) *type = (*type)->parts.items[0];
  *scale = (int64_t)(*type)->size;
  bool is_operand = number == INT32_MIN || number == CT_UNTOLD;
  return is_operand ? take_integer(it, true) : ct_index(&it->b, number);
}

static void lower_getelementptr(ct_import *it) {
  const ct_text_type *type = ct_required(it, "elem_type", CT_ATTRIBUTE_TYPE)->type;
  ct_numbers indices = ct_numbers_in(it, ct_required(it, "rawConstantIndices", CT_ATTRIBUTE_LIST));
  ct_value *pointer = ct_take_scalar(it, &ct_ptr);
  CT_EACH(i, indices) {
    int64_t scale;
    ct_value *index = next_step(it, &type, indices.items[i], i == 0, &scale);
    ct_op *step = ct_build(&it->b, CT_OP_OFFSET, CT_VALUES(pointer, index));
    ct_import_facts(it, step);
    step->imm = scale;
    pointer = ct_add_result(step, &ct_ptr);
  }
  ct_give(it, pointer);
}

const ct_spelling ct_llvm_ops[] = {
    {"llvm.mlir.global", .read = read_global, .regions = CT_ANY_REGIONS},
    {"llvm.mlir.constant", ct_lower_constant, .format = "( $value ) : TR"},
    {"llvm.mlir.undef", ct_lower_plainly, ": TR", .variant = CT_OP_POISON},
    {"llvm.icmp", ct_lower_plainly, .read = ct_read_compare, .variant = CT_OP_CMPI},
    {"llvm.alloca", lower_alloca, .format = "% x &elem_type F"},
    {"llvm.getelementptr", lower_getelementptr, .read = read_offset},
    {"llvm.load", ct_lower_plainly, .read = read_access, .variant = CT_OP_LOAD},
    {"llvm.store", ct_lower_plainly, .read = read_access, .variant = CT_OP_STORE},
    {"llvm.intr.fmuladd", ct_lower_plainly, "(%) F", .variant = CT_OP_FMULADD,
     .is_elementwise = true},
    {"llvm.intr.stacksave", ct_lower_plainly, ": TR", .variant = CT_OP_STACK_SAVE},
    {"llvm.intr.stackrestore", ct_lower_plainly, "% : T0", .variant = CT_OP_STACK_RESTORE},
    {0},
};
