// designators.c: following a pointer back to its variable.
#include "front/llvm/fortran/designators.h"

static ct_designator with_step(ct_designator d, ct_step step, LLVMValueRef otherwise) {
  if (d.count == CT_MAX_STEPS) return (ct_designator){.root = otherwise};
  if (step.size < d.size) step.size = d.size;
  d.size = 0;
  d.steps[d.count++] = step;
  return d;
}

// Only flang's own structs are literal, and it steps to their first field now and then.
static ct_designator designate_offset(LLVMModuleRef module, LLVMValueRef pointer, int arm) {
  ct_designator d = ct_designate(module, LLVMGetOperand(pointer, 0), arm);
  LLVMTypeRef type = LLVMGetGEPSourceElementType(pointer);
  bool in_struct = LLVMGetTypeKind(type) == LLVMStructTypeKind && LLVMGetNumOperands(pointer) > 2;
  ct_step step = {.kind = in_struct ? CT_STEP_FIELD : CT_STEP_INDEX};
  step.varies = !ct_llvm_constant_offset(module, pointer, &step.offset);
  if (in_struct) step.size = LLVMABISizeOfType(LLVMGetModuleDataLayout(module), type);
  if (!in_struct || !LLVMIsLiteralStruct(type) || step.varies || step.offset)
    return with_step(d, step, pointer);
  if (d.size < step.size) d.size = step.size;
  return d;
}

ct_designator ct_designate_loaded(LLVMModuleRef module, LLVMValueRef address, int64_t offset,
                                  int arm) {
  int64_t at = offset;
  ct_sole_write write = ct_sole_write_to(ct_fixed_base(module, address, &at), at);
  ct_designator d = {0};
  if (write.value) d = ct_designate(module, write.value, arm);
  if (write.source) d = ct_designate_loaded(module, write.source, write.offset, arm);
  // A variable starts out null or as a copy of a constant, and the run-time library then sets it.
  bool is_initial = d.root && LLVMIsAConstant(d.root) && !LLVMIsAFunction(d.root) &&
                    (!LLVMIsAGlobalVariable(d.root) || (d.count && LLVMIsGlobalConstant(d.root)));
  if (d.root && !is_initial) return d;
  d = ct_designate(module, address, arm);
  if (offset) d = with_step(d, (ct_step){.kind = CT_STEP_FIELD, .offset = offset}, address);
  return with_step(d, (ct_step){.kind = CT_STEP_LOAD}, address);
}

ct_designator ct_designate(LLVMModuleRef module, LLVMValueRef pointer, int arm) {
  pointer = ct_inserted_value(pointer);
  bool is_offset =
      LLVMIsAGetElementPtrInst(pointer) ||
      (LLVMIsAConstantExpr(pointer) && LLVMGetConstOpcode(pointer) == LLVMGetElementPtr);
  if (is_offset) return designate_offset(module, pointer, arm);
  if (LLVMIsALoadInst(pointer))
    return ct_designate_loaded(module, LLVMGetOperand(pointer, 0), 0, arm);
  bool chooses =
      LLVMIsASelectInst(pointer) || (LLVMIsAPHINode(pointer) && LLVMCountIncoming(pointer) == 2);
  if (arm < 0 || !chooses) return (ct_designator){.root = pointer};
  unsigned position = (unsigned)(LLVMGetNumOperands(pointer) - 2 + arm);
  return ct_designate(module, LLVMGetOperand(pointer, position), -1);
}

int ct_shared_steps(const ct_designator *a, const ct_designator *b, bool *surely) {
  unsigned i = 0;
  *surely = true;
  if (a->root != b->root) return -1;
  for (; i < a->count && i < b->count; i++) {
    ct_step x = a->steps[i], y = b->steps[i];
    if ((x.kind == CT_STEP_LOAD) != (y.kind == CT_STEP_LOAD)) break;
    if (x.varies || y.varies) *surely = false;
    else if (x.offset != y.offset) break;
  }
  return (int)i;
}

unsigned ct_count_loads(const ct_designator *d, unsigned from) {
  unsigned count = 0;
  for (unsigned i = from; i < d->count; i++) count += d->steps[i].kind == CT_STEP_LOAD;
  return count;
}

int64_t ct_offset_after(const ct_designator *d, unsigned from) {
  int64_t offset = 0;
  for (unsigned i = from; i < d->count && d->steps[i].kind != CT_STEP_LOAD; i++) {
    if (d->steps[i].varies) return -1;
    offset += d->steps[i].offset;
  }
  return offset;
}
